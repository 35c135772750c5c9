//! What the engine's events say of one preview, update or destroy.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;
use unstick_core::Op;

use crate::props::{PROVIDER, holds_a_secret};

/// One step of the engine. The engine puts a placeholder for each secret in its values.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EngineStep {
    /// The resource.
    pub urn: String,
    /// Its type.
    pub resource_type: String,
    /// The engine's word, such as `create-replacement`.
    pub op: String,
    /// Whether a provider manages the resource. It is false for a component.
    pub custom: bool,
    /// Its provider, as `urn::id`.
    pub provider: String,
    /// The id that it had before.
    pub id: String,
    /// The inputs asked for; of a delete, those that it had.
    pub inputs: Value,
    /// The outputs that it had before.
    pub before: Value,
    /// The outputs that it has now.
    pub after: Value,
    /// The properties that differ.
    pub diffs: Vec<String>,
}

impl EngineStep {
    /// The call that the step makes. The engine's `replace` is only a label for two other steps.
    pub(crate) fn call(&self) -> Option<Op> {
        match self.op.as_str() {
            "create" | "create-replacement" | "import" | "import-replacement" => Some(Op::Create),
            "update" => Some(Op::Update),
            "delete" | "delete-replaced" => Some(Op::Delete),
            _ => None,
        }
    }

    pub(crate) fn key(&self) -> Option<ChangeKey> {
        let op = self.call().filter(|_| self.custom)?;
        let id = if op == Op::Create { "" } else { &self.id };
        Some((self.urn.clone(), op, id.to_owned()))
    }

    /// A dynamic provider's code does not count. It is always marked secret, and no error quotes it.
    fn has_a_secret(&self) -> bool {
        let objects = [&self.inputs, &self.before].map(Value::as_object);
        let mut fields = objects.into_iter().flatten().flatten();
        fields.any(|(name, value)| name != PROVIDER && holds_a_secret(value))
    }

    pub(crate) fn is_provider(&self) -> bool {
        self.resource_type.starts_with("pulumi:providers:")
    }
}

/// A change to one object: the URN, the call, and the id that it is made on.
pub(crate) type ChangeKey = (String, Op, String);

/// One of the engine's events.
#[derive(Clone, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case", deny_unknown_fields)]
pub enum EngineEvent {
    /// A step is planned, or has begun.
    Began {
        /// The step.
        step: EngineStep,
    },
    /// A step has succeeded.
    Finished {
        /// The step.
        step: EngineStep,
    },
    /// A step has failed.
    Failed {
        /// The step.
        step: EngineStep,
        /// Whether it left a change in state.
        partial: bool,
    },
    /// An error was printed.
    Error {
        /// The resource that it names, if any.
        urn: String,
        /// Its text. May hold secrets.
        message: String,
    },
}

/// The output of one preview, update or destroy.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommandOutput {
    /// Its events, in order.
    pub events: Vec<EngineEvent>,
    /// What it wrote to standard error. May hold secrets.
    pub stderr: String,
}

impl CommandOutput {
    pub(crate) fn began(&self) -> impl Iterator<Item = &EngineStep> {
        self.events.iter().filter_map(|event| match event {
            EngineEvent::Began { step } => Some(step),
            _ => None,
        })
    }

    pub(crate) fn finished(&self) -> impl Iterator<Item = &EngineStep> {
        self.events.iter().filter_map(|event| match event {
            EngineEvent::Finished { step } => Some(step),
            _ => None,
        })
    }

    /// The resources that have a secret, or whose provider has one.
    pub(crate) fn urns_with_secrets(&self) -> BTreeSet<&str> {
        let own = self.began().filter(|step| step.has_a_secret());
        let mut urns: BTreeSet<_> = own.map(|step| step.urn.as_str()).collect();
        for step in self.began() {
            let provider = step.provider.rsplit_once("::");
            if provider.is_some_and(|(urn, _)| urns.contains(urn)) {
                urns.insert(&step.urn);
            }
        }
        urns
    }
}

/// A step that state lists as begun and not ended.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PendingStep {
    /// The resource.
    pub urn: String,
    /// The engine's word, such as `creating`.
    pub verb: String,
}
