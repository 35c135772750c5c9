//! What is known of a Terraform resource type beyond its schema: one `[[type]]` table.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::Op;
use crate::diagnose::BUILTIN_SETS;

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
    /// Whether one that a failed create left can be kept, once verified. If this is not said, it can
    /// where the provider's log shows what was sent.
    pub keep: Option<bool>,
    /// The actions of a create whose result no read shows. It is kept only if each was accepted.
    pub keep_after: Vec<String>,
    /// Settings that give the create later steps or a wait, whose absence no plan would show:
    /// a path, or `path=value`.
    pub keep_unless: Vec<String>,
    /// Settings that give an update such a step, so that one which failed cannot be verified.
    pub update_unless: Vec<String>,
    /// Whether it has no states, so that it is ready once it exists.
    pub inert: bool,
    /// The calls that run the user's own code, such as a function, a job or a hook.
    pub runs_code: Vec<Op>,
    /// Whether its provider forbids that code to change anything, so that a new plan may run it.
    pub read_only: bool,
    /// Settings with which its provider reads after a change only if that has failed.
    pub no_read_back: Vec<String>,
    /// Whether its provider may follow a redirect and log neither that nor the request that follows.
    pub hides_redirects: bool,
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
    /// In a family: the types that enable an API or give access. Each may begin or end with `*`.
    pub grants: Vec<String>,
    /// In a family: how its provider logs its requests.
    pub requests: Option<Arc<RequestLog>>,
}

/// How a provider logs its HTTP requests and their answers.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RequestLog {
    /// The variables that switch the log on.
    pub environment: BTreeMap<String, String>,
    /// The forms of its lines. The first that fits counts.
    pub lines: Vec<RequestLine>,
    /// Whether the provider is known to log every request.
    pub complete: bool,
    /// The actions, or else the paths, for which a POST changes nothing.
    /// Each may begin or end with `*`.
    pub reads: Vec<String>,
    /// The creates that choose their resource's path, so that there can be no second: patterns of
    /// the method, a space and the URL.
    pub unique_names: Vec<String>,
    /// Whether the provider waits for a resource only if a setting named `wait…` asks it to.
    pub waits_only_if_asked: bool,
}

/// One form of line in a [`RequestLog`].
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RequestLine {
    /// What it tells of.
    pub is: LineRole,
    /// With `fields`, the message of a JSON line. Without, the end of a line of text, with any of
    /// `{method}`, `{url}`, `{status}` and `{body}`. An HTTP dump may follow that.
    pub message: String,
    /// The JSON fields that hold `method`, `url`, `action`, `status`, `retry_after` and `body`, and
    /// the `key` that a request shares with its answer.
    #[serde(default)]
    pub fields: BTreeMap<String, String>,
}

/// What a [`RequestLine`] tells of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LineRole {
    /// A request is sent.
    Request,
    /// An answer has come.
    Answer,
    /// A request has failed, and is sent again with no line of its own.
    Resend,
    /// The body of the request or answer that was logged last.
    Body,
}

/// Whether an update of this Terraform or Pulumi type may begin by stopping a machine. Its error
/// cannot then show that the request which failed was the first.
pub fn may_stop_machine(resource_type: &str) -> bool {
    let name = resource_type.to_ascii_lowercase();
    let set = BUILTIN_SETS.iter().filter(|it| it.0 == "machine");
    set.flat_map(|it| it.1.split(' '))
        .any(|word| name.contains(word))
}

/// Whether `name` fits `pattern`, which may begin or end with `*`.
pub fn fits(pattern: &str, name: &str) -> bool {
    let stem = pattern.trim_matches('*');
    match (pattern.starts_with('*'), pattern.ends_with('*')) {
        (true, true) => name.contains(stem),
        (true, false) => name.ends_with(stem),
        (false, true) => name.starts_with(stem),
        (false, false) => name == stem,
    }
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
