//! The questions that rules answer.

use serde::Serialize;
use tsify::{Ts, Tsify};
use unstick_core::operation::{ReturnVerdict, ReturnedPart, judge_returned};
use unstick_core::{Diagnosis, Failure, PackError};
use wasm_bindgen::prelude::*;

use crate::boundary::{Answer, from_js, refuse, to_js, word};

/// Why a pack cannot be used.
#[derive(Serialize, Tsify)]
pub struct PackFault {
    line: usize,
    message: String,
}

/// The built-in rules, with any packs laid over them.
#[wasm_bindgen]
pub struct Rules(pub(crate) unstick_core::Rules);

#[wasm_bindgen]
impl Rules {
    /// The built-in rules.
    pub fn builtin() -> Self {
        Self(unstick_core::Rules::builtin().clone())
    }

    /// Lays a pack over these rules, or returns its fault.
    pub fn add_pack(&mut self, file: &str, text: &str) -> Answer<Option<Ts<PackFault>>> {
        match self.0.with_pack(file, text) {
            Ok(rules) => self.0 = rules,
            Err(PackError { line, message, .. }) => {
                return to_js(&PackFault { line, message }).map(Some);
            }
        }
        Ok(None)
    }

    /// What a failure means.
    pub fn classify(&self, failure: Ts<Failure>, op: Option<String>) -> Answer<Ts<Diagnosis>> {
        to_js(&self.0.classify(&from_js(failure)?, word(op)?))
    }

    /// Whether the call that ended in this failure is worth repeating and safe to repeat.
    pub fn may_resend(
        &self,
        failure: Ts<Failure>,
        op: Option<String>,
        idempotent: bool,
    ) -> Answer<bool> {
        Ok(self.0.may_resend(&from_js(failure)?, word(op)?, idempotent))
    }

    /// What the parts of a callback's value say of its work.
    pub fn judge_returned(
        &self,
        parts: Vec<Ts<ReturnedPart>>,
        last_status: Option<u16>,
    ) -> Answer<Ts<ReturnVerdict>> {
        let parts: Vec<_> = parts.into_iter().map(from_js).collect::<Answer<_>>()?;
        to_js(&judge_returned(&self.0, &parts, last_status))
    }

    /// Refuses a mistyped table's name.
    pub fn check_resource(&self, resource: &str) -> Answer<()> {
        self.0.check_resource(resource).map_err(refuse)
    }

    /// What a state permits.
    #[wasm_bindgen(unchecked_return_type = "Decision")]
    pub fn decide(&self, resource: &str, state: &str, intent: &str) -> Answer<String> {
        let intent = intent.parse().map_err(refuse)?;
        let verdict = self.0.check_and_decide(resource, state, intent);
        Ok(verdict.map_err(refuse)?.decision.to_string())
    }
}
