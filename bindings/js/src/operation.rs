//! The operation machine.

use unstick_core::operation::{self, Event, Step};
use wasm_bindgen::prelude::*;

use crate::convert::{Answer, failure, from_json, refuse, to_json};
use crate::rules::Rules;

/// One operation in progress.
#[wasm_bindgen]
pub struct Operation(operation::Operation);

#[wasm_bindgen]
impl Operation {
    /// The operation of a `Spec`, taken up from a checkpoint if there is one.
    #[wasm_bindgen(constructor)]
    pub fn new(spec: &str, checkpoint: Option<String>) -> Answer<Self> {
        let spec = from_json(spec)?;
        let machine = match checkpoint {
            Some(checkpoint) => operation::Operation::resume(spec, &checkpoint),
            None => operation::Operation::new(spec),
        };
        machine.map(Self).map_err(refuse)
    }

    /// The first `Step`.
    pub fn start(&mut self, now: f64) -> Answer<String> {
        to_json(&self.0.start(now))
    }

    /// The `Step` that follows from the `Event` of this name, whose content is `json`.
    pub fn advance(
        &mut self,
        rules: &Rules,
        now: f64,
        event: &str,
        json: &str,
        id: Option<String>,
    ) -> Answer<String> {
        let event = match event {
            "ok" => Event::Ok,
            "unfinished" => Event::Unfinished,
            "absent" => Event::Absent,
            "seen" => Event::Seen(from_json(json)?),
            "dependents" => Event::Dependents {
                dependents: from_json(json)?,
            },
            "failed" => Event::Failed {
                failure: failure(json)?,
                id,
            },
            _ => return Err(format!("there is no event {event}")),
        };
        to_json(&self.0.advance(&rules.0, now, event))
    }

    /// Tells of the `SeenRequest`s of the call whose result comes next.
    pub fn saw_requests(&mut self, json: &str) -> Answer<()> {
        self.0.saw_requests(from_json(json)?);
        Ok(())
    }

    /// Seconds from `now` to the deadline.
    pub fn time_left(&self, now: f64) -> f64 {
        self.0.time_left(now)
    }

    /// The checkpoint to store when the create in flight is known to have made `id`.
    pub fn checkpoint_with(&self, id: String) -> String {
        self.0.checkpoint_with(id)
    }

    /// The last `Step` of an operation that cannot go on.
    pub fn interrupt(&self, now: f64, made: Option<String>) -> Answer<String> {
        to_json(&Step::Finish(Box::new(self.0.interrupt(now, made))))
    }
}

/// A backoff shared by sibling calls.
#[wasm_bindgen]
#[derive(Default)]
pub struct Pace(operation::Pace);

#[wasm_bindgen]
impl Pace {
    /// A pace that holds nothing back.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes note of a sleep that one of the calls is about to begin.
    pub fn note(&mut self, kind: &str, seconds: f64, now: f64) -> Answer<()> {
        self.0.note(kind.parse().map_err(refuse)?, seconds, now);
        Ok(())
    }

    /// Seconds that a call should wait before it is sent, unless no sibling is throttled.
    pub fn admit(&mut self, now: f64, time_left: f64) -> Option<f64> {
        self.0.admit(now, time_left)
    }
}
