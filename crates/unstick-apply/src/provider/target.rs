//! One of the engine's calls, with the settings that bear on it.

use std::sync::Arc;

use serde_json::Value;
use unstick_core::config::Settings;
use unstick_core::resource_type::TypeFacts;
use unstick_core::{Op, Rules};
use unstick_plugin::candidates::{Candidate, IdOrigin};
use unstick_plugin::{Call, Method, facts};

/// One of the engine's calls, with the settings that bear on it.
#[derive(Clone)]
pub struct Target {
    /// The call.
    pub call: Call,
    /// The values of the provider's block.
    pub provider: Arc<Value>,
    /// The user's deadlines and commands for the call's type.
    pub settings: Settings,
    /// Seeds the jitter.
    pub seed: u32,
    /// The type's secret attributes that only the cloud can set.
    pub generated_secrets: Vec<String>,
    /// The ids that what a failed create made or met may have.
    pub(crate) candidates: Vec<Candidate>,
}

impl Target {
    /// A target whose type has no secret attributes.
    pub fn new(call: Call, provider: Arc<Value>, settings: Settings, seed: u32) -> Self {
        Self {
            call,
            provider,
            settings,
            seed,
            generated_secrets: Vec::new(),
            candidates: Vec::new(),
        }
    }

    /// Whether a second create could not make a second resource.
    pub(crate) fn has_address(&self) -> bool {
        self.candidates
            .iter()
            .any(|it| it.origin == IdOrigin::Address)
    }

    pub(crate) fn facts<'a>(&self, rules: &'a Rules) -> &'a TypeFacts {
        match self.call.method {
            Method::DataSource => rules.type_facts(&format!("data.{}", self.call.type_name())),
            _ => rules.type_facts(self.call.type_name()),
        }
    }

    pub(crate) fn op(&self) -> Op {
        self.call.op()
    }

    /// Whether the call runs the user's own code.
    pub(crate) fn runs_code(&self, rules: &Rules) -> bool {
        self.facts(rules).runs_code.contains(&self.op())
    }

    /// The resource's values before the call, or null.
    pub fn prior(&self) -> Value {
        self.call.prior().map(|it| it.values()).unwrap_or_default()
    }

    /// The id to import the resource by, once it has these values.
    pub(crate) fn import_id(&self, rules: &Rules, values: &Value) -> Option<String> {
        facts::import_id(self.facts(rules), values, &self.provider)
    }

    /// Whether anything can tell the state of a resource of this type.
    pub(crate) fn can_tell_state(&self, rules: &Rules) -> bool {
        let table = rules.resource(self.call.type_name());
        let exposed =
            table.is_some_and(|it| it.attribute.is_some() || it.state_in(&self.prior()).is_some());
        let facts = self.facts(rules);
        exposed || self.settings.state.is_some() || facts.log.is_some() || facts.state.is_some()
    }
}
