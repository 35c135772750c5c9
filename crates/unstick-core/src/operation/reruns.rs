//! When a whole run of Terraform or Pulumi is followed by another.

use std::collections::BTreeMap;

use super::{Abilities, Event, Goal, Operation, Pause, Spec, Step};
use crate::{Diagnosis, Op, Rules};

/// Runs that one command may take, however well each error is going.
const MAX_RUNS: u32 = 500;

/// What must come before the next run.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct BeforeRerun {
    /// The longest sleep that an error asks for, with that error's key.
    pub pause: Option<(String, Pause)>,
    /// The keys of the deletes whose drain step must run.
    pub drains: Vec<String>,
}

/// Gives each error that keeps coming back one deadline, across the runs of a command.
///
/// After each failed run, call [`add`](Self::add) for each error that is safe to try again, and
/// then [`finish`](Self::finish).
#[derive(Debug, Default)]
pub struct Reruns {
    runs: u32,
    earlier: BTreeMap<String, Operation>,
    current: BTreeMap<String, Operation>,
    next: BeforeRerun,
}

impl Reruns {
    /// Counts the error of an `op` against the deadlines in `spec`, or says why it is not retried.
    /// `key` tells an error that has come back from a new one.
    pub fn add(
        &mut self,
        rules: &Rules,
        now: f64,
        key: &str,
        (op, diagnosis): (Op, &Diagnosis),
        spec: Spec,
    ) -> Result<(), String> {
        if self.current.contains_key(key) {
            return Ok(());
        }
        self.check_count()?;
        let operation = match self.earlier.remove(key) {
            Some(operation) => operation,
            None => {
                Operation::after_send(for_reruns(op, spec), now).map_err(|it| it.to_string())?
            }
        };
        let operation = self.current.entry(key.to_owned()).or_insert(operation);
        let mut event = Event::from(diagnosis.clone());
        loop {
            let longest = self.next.pause.as_ref().map_or(0.0, |it| it.1.seconds);
            match operation.advance(rules, now, event) {
                Step::Call { .. } => return Ok(()),
                Step::Finish(outcome) => return Err(outcome.summary),
                Step::Sleep(pause) if pause.seconds > longest => {
                    self.next.pause = Some((key.to_owned(), pause));
                }
                Step::Drain { .. } => self.next.drains.push(key.to_owned()),
                // The next run is what refreshes credentials.
                _ => {}
            }
            event = Event::Ok;
        }
    }

    /// Says why not, if the command has had all its runs.
    pub fn check_count(&self) -> Result<(), String> {
        if self.runs < MAX_RUNS {
            Ok(())
        } else {
            Err(format!("{MAX_RUNS} runs have failed"))
        }
    }

    /// Ends the count of one run. An error that did not come back is forgotten.
    pub fn finish(&mut self) -> BeforeRerun {
        self.runs += 1;
        self.earlier = std::mem::take(&mut self.current);
        std::mem::take(&mut self.next)
    }
}

fn for_reruns(op: Op, spec: Spec) -> Spec {
    let drain = op == Op::Delete && spec.can.drain;
    Spec {
        goal: if drain { Goal::Delete } else { Goal::Call },
        op: Some(op),
        call_waits: true,
        // The caller has shown that nothing changed, and the next run reads everything afresh.
        idempotent: true,
        can: Abilities {
            refresh_credentials: true,
            drain,
            ..Abilities::default()
        },
        ..spec
    }
}
