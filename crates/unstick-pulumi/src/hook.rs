//! Answers the engine's error hook: whether to send a failed step again, and after how long.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::{Deserialize, Serialize};
use unstick_core::operation::{Event, Goal, Operation, OperationError, Pause, Spec, Step};
use unstick_core::{Diagnosis, Op, Rules};

use crate::limits::Limits;
use crate::resend::{is_dynamic, is_never_reused, objection};

/// The engine's 100th failure is replaced by a message of its own, which hides the cause.
const MAX_FAILURES: usize = 99;

/// A step that has failed, as the hook is told of it.
#[derive(Clone, Deserialize)]
pub struct FailedStep {
    /// The resource.
    pub urn: String,
    /// Its id. A create has none.
    pub id: String,
    /// Its type.
    pub resource_type: String,
    /// The step.
    pub op: Op,
    /// Every error of this step so far, newest first. May hold secrets.
    pub errors: Vec<String>,
    /// Whether the user has declared that updates of this type can be repeated.
    pub idempotent_update: bool,
}

/// The hook's answer.
#[derive(Debug, Clone, Serialize)]
pub struct HookAnswer {
    /// What the newest error means.
    pub diagnosis: Diagnosis,
    /// Why the step is not sent again, or `None` if it is.
    pub stop: Option<String>,
    /// The sleep to take first. The engine would resend at once.
    pub pause: Option<Pause>,
}

/// Decides, for each failed step of one run, whether the engine sends it again.
pub struct ErrorHook {
    limits: Limits,
    operations: BTreeMap<(String, String, Op), Operation>,
}

impl ErrorHook {
    /// A hook that has seen no failure.
    pub fn new(limits: Limits) -> Result<Self, OperationError> {
        limits.validate()?;
        let operations = BTreeMap::new();
        Ok(Self { limits, operations })
    }

    /// What to do about `failed`; `None` for a dynamic provider, which does its own healing.
    pub fn on_error(&mut self, rules: &Rules, now: f64, failed: &FailedStep) -> Option<HookAnswer> {
        let error = failed.errors.first()?;
        if is_dynamic(&failed.resource_type) {
            return None;
        }
        let diagnosis = rules.classify(&error.as_str().into(), Some(failed.op));
        let (pause, stop) = match self.decide(rules, now, failed, error, diagnosis.clone()) {
            Ok(pause) => (pause, None),
            Err(why) => (None, Some(why)),
        };
        Some(HookAnswer {
            diagnosis,
            stop,
            pause,
        })
    }

    fn decide(
        &mut self,
        rules: &Rules,
        now: f64,
        failed: &FailedStep,
        error: &str,
        diagnosis: Diagnosis,
    ) -> Result<Option<Pause>, String> {
        let spec = Spec {
            goal: match failed.op {
                Op::Create => Goal::Create,
                Op::Update => Goal::Update,
                _ => Goal::Call,
            },
            op: Some(failed.op),
            idempotent: match failed.op {
                Op::Update => failed.idempotent_update,
                Op::Delete => is_never_reused(&failed.id),
                _ => false,
            },
            call_waits: true,
            // Resources that fail together must not all be retried at the same moment.
            seed: self
                .limits
                .seed
                .wrapping_add(u32::try_from(self.operations.len()).unwrap_or_default()),
            ..self.limits.spec()
        };
        let key = (failed.urn.clone(), failed.id.clone(), failed.op);
        let operation = match self.operations.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Operation::after_send(spec, now).map_err(|it| it.to_string())?)
            }
        };
        let mut step = operation.advance(rules, now, diagnosis.into());
        let mut pause = None;
        if let Step::Sleep(sleep) = step {
            pause = Some(sleep);
            step = operation.advance(rules, now, Event::Ok);
        }
        // The hook can only sleep, so the one other step is the next call.
        if let Step::Finish(outcome) = step {
            return Err(outcome.summary);
        }
        if let Some(why) = objection(&failed.resource_type, failed.op, error) {
            return Err(why.to_owned());
        }
        if failed.errors.len() >= MAX_FAILURES {
            return Err("Pulumi allows no more attempts".to_owned());
        }
        Ok(pause)
    }
}
