//! The operation machine.

use tsify::Ts;
use unstick_core::operation::{self, Event, Outcome, ProgressReport, SeenRequest, Spec, Step};
use wasm_bindgen::prelude::*;

use crate::boundary::{Answer, from_js, refuse, to_js};
use crate::rules::Rules;

/// One operation in progress.
#[wasm_bindgen]
pub struct Operation {
    machine: operation::Operation,
    /// Kept so that it is put into words only if somebody listens.
    step: Option<Step>,
}

#[wasm_bindgen]
impl Operation {
    /// The operation of `spec`, taken up from a checkpoint if there is one.
    #[wasm_bindgen(constructor)]
    pub fn new(spec: Ts<Spec>, checkpoint: Option<String>) -> Answer<Self> {
        let spec = from_js(spec)?;
        let machine = match checkpoint {
            Some(checkpoint) => operation::Operation::resume(spec, &checkpoint),
            None => operation::Operation::new(spec),
        };
        let machine = machine.map_err(refuse)?;
        Ok(Self {
            machine,
            step: None,
        })
    }

    /// The first step.
    pub fn start(&mut self, now: f64) -> Answer<Ts<Step>> {
        to_js(self.step.insert(self.machine.start(now)))
    }

    /// The step that follows from `event`.
    pub fn advance(&mut self, rules: &Rules, now: f64, event: Ts<Event>) -> Answer<Ts<Step>> {
        let step = self.machine.advance(&rules.0, now, from_js(event)?);
        to_js(self.step.insert(step))
    }

    /// What to report of the latest step, if anything.
    pub fn progress(&self) -> Answer<Option<Ts<ProgressReport>>> {
        let progress = self.step.as_ref().and_then(Step::progress);
        progress.as_ref().map(to_js).transpose()
    }

    /// Tells of the requests of the call whose result comes next.
    pub fn saw_requests(&mut self, requests: Vec<Ts<SeenRequest>>) -> Answer<()> {
        let requests = requests.into_iter().map(from_js).collect::<Answer<_>>()?;
        self.machine.saw_requests(requests);
        Ok(())
    }

    /// Seconds from `now` to the deadline.
    pub fn time_left(&self, now: f64) -> f64 {
        self.machine.time_left(now)
    }

    /// The checkpoint to store when the create in flight is known to have made `id`.
    pub fn checkpoint_with(&self, id: String) -> String {
        self.machine.checkpoint_with(id)
    }

    /// The outcome of an operation that cannot go on.
    pub fn interrupt(&self, now: f64, made: Option<String>) -> Answer<Ts<Outcome>> {
        to_js(&self.machine.interrupt(now, made))
    }
}

/// What to report once the id of a new resource is known.
#[wasm_bindgen]
pub fn progress_made() -> Answer<Ts<ProgressReport>> {
    to_js(&ProgressReport::made())
}

/// What to report before a wait that a `Pace` asks for.
#[wasm_bindgen]
pub fn progress_paced(seconds: f64) -> Answer<Ts<ProgressReport>> {
    to_js(&ProgressReport::paced(seconds))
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
    pub fn note(
        &mut self,
        #[wasm_bindgen(unchecked_param_type = "Kind")] kind: &str,
        seconds: f64,
        now: f64,
    ) -> Answer<()> {
        self.0.note(kind.parse().map_err(refuse)?, seconds, now);
        Ok(())
    }

    /// Seconds that a call should wait before it is sent, unless no sibling is throttled.
    pub fn admit(&mut self, now: f64, time_left: f64) -> Option<f64> {
        self.0.admit(now, time_left)
    }
}
