//! The two clients under test.

use unstick_core::operation::{
    Event, Goal, Operation, Outcome, Pause, SeenRequest, Spec, Status, Step, Stop,
};
use unstick_core::{Decision, Intent, Rules};

/// Something that speaks the operation machine's protocol.
pub trait Client: Sized {
    /// Begins, or begins again after a crash. `None` if the checkpoint is refused.
    fn begin(spec: Spec, checkpoint: Option<&str>, now: f64) -> Option<(Self, Step)>;
    /// Takes note of the requests of the call whose result comes next.
    fn saw(&mut self, _requests: Vec<SeenRequest>) {}
    /// The next step.
    fn next(&mut self, now: f64, event: Event) -> Step;
}

impl Client for Operation {
    fn begin(spec: Spec, checkpoint: Option<&str>, now: f64) -> Option<(Self, Step)> {
        let mut operation = match checkpoint {
            Some(checkpoint) => Self::resume(spec, checkpoint).ok()?,
            None => Self::new(spec).ok()?,
        };
        let step = operation.start(now);
        Some((operation, step))
    }

    fn saw(&mut self, requests: Vec<SeenRequest>) {
        self.saw_requests(requests);
    }

    fn next(&mut self, now: f64, event: Event) -> Step {
        self.advance(Rules::builtin(), now, event)
    }
}

/// The loop that people write: on any error sleep and try again, until the timeout. It takes
/// "already exists" for its own work and "not found" for a finished delete, refreshes an expired
/// token, and polls until the resource is ready or gone.
pub struct NaiveLoop {
    spec: Spec,
    started: f64,
    asking: Step,
    asleep: bool,
}

impl Client for NaiveLoop {
    fn begin(spec: Spec, _checkpoint: Option<&str>, now: f64) -> Option<(Self, Step)> {
        let placement = spec.placements.first().cloned();
        let asking = Step::Call {
            attempt: 1,
            token: spec.token.clone(),
            placement,
        };
        Some((
            Self {
                spec,
                started: now,
                asking: asking.clone(),
                asleep: false,
            },
            asking,
        ))
    }

    fn next(&mut self, now: f64, event: Event) -> Step {
        if std::mem::take(&mut self.asleep) {
            return self.asking.clone();
        }
        let deleting = self.spec.goal == Goal::Delete;
        let code = match &event {
            Event::Failed { failure, .. } => failure.code.clone().unwrap_or_default(),
            _ => String::new(),
        };
        match (&self.asking, event) {
            _ if deleting && code == "notFound" => return self.finish(None),
            _ if code == "ExpiredToken" && self.spec.can.refresh_credentials => {
                self.asleep = true;
                return Step::RefreshCredentials;
            }
            (Step::Call { placement, .. }, _) if code == "alreadyExists" => {
                self.asking = Step::Find {
                    token: None,
                    placement: placement.clone(),
                };
            }
            (Step::Read { .. }, Event::Seen(seen)) if !deleting => {
                let state = seen.state.unwrap_or_default();
                if Rules::builtin().decide("", &state, Intent::Use).decision == Decision::Proceed {
                    return self.finish(None);
                }
            }
            (_, Event::Seen(seen)) => {
                self.spec.id = seen.id;
                self.asking = Step::Read {
                    id: self.spec.id.clone(),
                };
            }
            (_, Event::Ok) => {
                self.asking = Step::Read {
                    id: self.spec.id.clone(),
                }
            }
            _ => {}
        }
        let (waited, limit) = (now - self.started, self.spec.timeout.unwrap_or_default());
        if waited >= limit {
            return self.finish(Some(Stop::Deadline));
        }
        self.asleep = true;
        let seconds = (limit - waited).min(10.0);
        Step::Sleep(Pause {
            seconds,
            reason: String::new(),
            kind: None,
            waited,
            limit,
        })
    }
}

impl NaiveLoop {
    fn finish(&self, stop: Option<Stop>) -> Step {
        Step::Finish(Box::new(Outcome {
            status: if stop.is_none() {
                Status::Done
            } else {
                Status::Failed
            },
            stop,
            summary: String::new(),
            id: self.spec.id.clone(),
            existing: None,
            state: None,
            pending: Vec::new(),
            blockers: Vec::new(),
            placement: None,
            adopted: false,
            diagnosis: None,
            failure: None,
            attempts: 0,
            elapsed: 0.0,
        }))
    }
}
