//! The questions that rules answer.

use wasm_bindgen::prelude::*;

use crate::convert::{self, Answer, refuse, to_json, word};

/// The built-in rules, with any packs laid over them.
#[wasm_bindgen]
pub struct Rules(pub(crate) unstick_core::Rules);

#[wasm_bindgen]
impl Rules {
    /// The built-in rules.
    pub fn builtin() -> Self {
        Self(unstick_core::Rules::builtin().clone())
    }

    /// Lays a pack over these rules, or returns the `[line, message]` of its fault.
    pub fn add_pack(&mut self, file: &str, text: &str) -> Answer<Option<String>> {
        match self.0.with_pack(file, text) {
            Ok(rules) => self.0 = rules,
            Err(error) => return to_json(&(error.line, error.message)).map(Some),
        }
        Ok(None)
    }

    /// The `Diagnosis` of a `Failure`.
    pub fn classify(&self, failure: &str, op: Option<String>) -> Answer<String> {
        to_json(&self.0.classify(&*convert::failure(failure)?, word(op)?))
    }

    /// Whether the call that ended in a `Failure` is worth repeating and safe to repeat.
    pub fn may_resend(&self, failure: &str, op: Option<String>, idempotent: bool) -> Answer<bool> {
        Ok(self
            .0
            .may_resend(&*convert::failure(failure)?, word(op)?, idempotent))
    }

    /// Refuses a mistyped table's name.
    pub fn check_resource(&self, resource: &str) -> Answer<()> {
        self.0.check_resource(resource).map_err(refuse)
    }

    /// What a state permits.
    pub fn decide(&self, resource: &str, state: &str, intent: &str) -> Answer<String> {
        let intent = intent.parse().map_err(refuse)?;
        self.check_resource(resource)?;
        Ok(self.0.decide(resource, state, intent).decision.to_string())
    }
}
