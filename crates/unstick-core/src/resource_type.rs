//! What is known of a Terraform resource type beyond its schema: one `[[type]]` table.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::Op;

/// The facts of one resource type. For an unlisted type, there are none.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TypeFacts {
    /// The Terraform types. A data source's begins with `data.`.
    pub names: Vec<String>,
    /// Templates of its import id. The first that can be filled is used.
    pub import: Vec<String>,
    /// Where the provider's settings that those templates need are found, if they are not written.
    pub provider_settings: BTreeMap<String, Query>,
    /// Whether its name is looked up before a create, so that a lost one can be adopted.
    pub look: bool,
    /// Whether one that a failed create left can be kept, once verified.
    pub keep: bool,
    /// Settings that give the create later steps or a wait, whose absence no plan would show:
    /// a path, or `path=value`.
    pub keep_unless: Vec<String>,
    /// Whether it has no states, so that it is ready once it exists.
    pub inert: bool,
    /// The calls that run the user's own code, such as a function, a job or a hook.
    pub runs_code: Vec<Op>,
    /// Whether its provider forbids that code to change anything, so that a new plan may run it.
    pub read_only: bool,
    /// For a create or an update: the settings, any of which makes it a single request.
    pub single_request: BTreeMap<Op, Vec<String>>,
    /// Settings that have the provider resend that request, so that an error tells only of the last.
    pub single_request_unless: Vec<String>,
    /// Settings that an import does not read back.
    pub ignore: Vec<String>,
    /// Settings that an import reads back into another attribute.
    pub read_as: BTreeMap<String, String>,
    /// Where its state is logged, if no attribute has it.
    pub log: Option<LogProbe>,
    /// The data source that has its state, if no attribute has it.
    pub state: Option<Query>,
    /// The data sources that list what can block its deletion.
    pub dependents: Vec<Query>,
}

/// The lines that a provider logs about a resource while it creates or imports it.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogProbe {
    /// A template of what the lines call the resource.
    pub subject: String,
    /// Each has `{subject}`, `{state}` and `{message}`.
    pub patterns: Vec<String>,
}

/// A read of a data source that tells something about a resource.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// The data source's type.
    pub data_source: String,
    /// Templates over the resource's values. A nested block needs all its attributes.
    #[serde(default)]
    pub arguments: serde_json::Map<String, Value>,
    /// Where the answer is: a text, or a list of ids.
    pub attribute: String,
    /// The state of every dependent that this query lists.
    pub state: Option<String>,
}
