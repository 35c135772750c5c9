//! Decides whether a failed run is followed by another, and when.

use std::collections::BTreeMap;

use unstick_core::operation::{Abilities, Event, Goal, Operation, Pause, Spec, Step};
use unstick_core::{Effect, Failure, Kind, Op, Rules};

use super::Fault;
use crate::approval::Approval;
use unstick_core::config::Config;

/// Runs that one command may take, however well each fault is going.
const MAX_RUNS: u32 = 500;
/// Times that one resource may be looked for, or its provider restarted.
const MAX_REPEATS: u32 = 3;

/// The go-ahead for another run.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Retry {
    /// The sleep to take first, with the place of the fault that asks for it.
    pub pause: Option<(usize, Pause)>,
    /// The places of the faults whose `drain` command must run first.
    pub drains: Vec<usize>,
}

/// The decisions between the runs of one command. After each failure, a driver calls
/// [`triage`](Self::triage), asks the providers about the faults that it returns, marks each of
/// those as kept, as stopped, or (if its object is absent) as neither, and calls
/// [`pace`](Self::pace).
pub struct Planner<'a> {
    rules: &'a Rules,
    config: &'a Config,
    seed: u32,
    runs: u32,
    operations: BTreeMap<String, Operation>,
    repeats: BTreeMap<String, u32>,
}

/// What another run may be.
#[derive(Clone, Copy)]
pub enum Leeway<'a> {
    /// The same command, which changes no resource.
    Repeat,
    /// The same command, and only if it never got the state's lock, for the reason given.
    LockOnly(&'a str),
    /// A new plan within what is left of this approval.
    Within(&'a Approval),
}

/// What a fault needs before another run.
enum Need {
    Time,
    Inquiry,
}

impl<'a> Planner<'a> {
    /// A planner that has seen no failure. `seed` is for the jitter.
    pub fn new(rules: &'a Rules, config: &'a Config, seed: u32) -> Self {
        Self {
            rules,
            config,
            seed,
            runs: 0,
            operations: BTreeMap::new(),
            repeats: BTreeMap::new(),
        }
    }

    /// The places of the faults whose objects must be looked at, or `None` if the command must stop.
    pub fn triage(&mut self, faults: &mut [Fault], leeway: Leeway) -> Option<Vec<usize>> {
        if rule_out(faults) {
            return None;
        }
        self.runs += 1;
        let mut inquiries = Vec::new();
        for (index, fault) in faults.iter_mut().enumerate() {
            match self.need(fault, leeway) {
                Ok(Need::Time) => {}
                Ok(Need::Inquiry) => inquiries.push(index),
                Err(why) => fault.stop = Some(why),
            }
        }
        may_go_on(faults).then_some(inquiries)
    }

    fn need(&mut self, fault: &Fault, leeway: Leeway) -> Result<Need, String> {
        let (kind, crash) = (fault.diagnosis.kind, fault.is_crash());
        let changes = matches!(fault.op, Op::Create | Op::Update);
        if self.runs > MAX_RUNS {
            return Err(format!("{MAX_RUNS} runs have failed"));
        }
        if crash && self.repeat("crash", fault) > MAX_REPEATS {
            return Err("the provider keeps crashing".to_owned());
        }
        let approval = match leeway {
            Leeway::Within(approval) => approval,
            _ if fault.is_lock() => return Ok(Need::Time),
            Leeway::LockOnly(why) => return Err(why.to_owned()),
            Leeway::Repeat if kind == Kind::StaleCredentials => {
                return Err("the credentials were read in this same run".to_owned());
            }
            Leeway::Repeat => return Ok(Need::Time),
        };
        let refused = fault.diagnosis.effect == Effect::Refused && kind.healable() && !crash;
        if !changes || (refused && !fault.is_tainted()) {
            return Ok(Need::Time);
        }
        self.need_inquiry(fault, approval)
    }

    fn need_inquiry(&mut self, fault: &Fault, approval: &Approval) -> Result<Need, String> {
        let op = fault.op;
        let Some(address) = fault.address.as_ref().filter(|_| fault.call.is_some()) else {
            return Err(format!(
                "the {op} may have taken effect, and nothing can show whether it did"
            ));
        };
        if op == Op::Create && approval.has_hooks(address) {
            return Err(
                "it has a provisioner or an action, which keeping it would skip for good"
                    .to_owned(),
            );
        }
        if self.repeat("inquiry", fault) > MAX_REPEATS {
            return Err(format!("the {op} keeps failing"));
        }
        Ok(Need::Inquiry)
    }

    fn repeat(&mut self, what: &str, fault: &Fault) -> u32 {
        let count = self
            .repeats
            .entry(format!("{what} {}", key(fault)))
            .or_default();
        *count += 1;
        *count
    }

    /// When to run again, or `None` if a fault has stopped or has used up its time.
    pub fn pace(&mut self, faults: &mut [Fault], now: f64) -> Option<Retry> {
        if !may_go_on(faults) {
            return None;
        }
        // A fault that did not come back is over, and a later one starts with its whole patience.
        let mut earlier = std::mem::take(&mut self.operations);
        let mut retry = Retry::default();
        for (index, fault) in faults.iter_mut().enumerate() {
            let yielded = fault.call.as_ref().is_some_and(|(_, call)| call.yielded);
            let key = key(fault);
            if fault.kept || yielded || fault.is_crash() || self.operations.contains_key(&key) {
                continue;
            }
            let operation = earlier
                .remove(&key)
                .map_or_else(|| self.start(fault, now), Ok);
            let paced = operation.and_then(|mut operation| {
                let paced = self.advance(&mut operation, fault, index, now, &mut retry);
                self.operations.insert(key, operation);
                paced
            });
            fault.stop = paced.err();
        }
        may_go_on(faults).then_some(retry)
    }

    fn start(&self, fault: &Fault, now: f64) -> Result<Operation, String> {
        let settings = self.config.settings(fault.resource_type().as_deref());
        // A call that the middleware saw has had its drain already.
        let drain = fault.op == Op::Delete
            && fault.call.is_none()
            && fault.address.is_some()
            && settings.drain.is_some();
        let mut operation = Operation::new(Spec {
            goal: if drain { Goal::Delete } else { Goal::Call },
            call_waits: true,
            op: Some(fault.op),
            // Triage has shown that nothing changed, and the new plan is the fresh read.
            idempotent: true,
            can: Abilities {
                refresh_credentials: true,
                drain,
                ..Abilities::default()
            },
            ..settings.spec(self.seed)
        })
        .map_err(|error| error.to_string())?;
        operation.start(now);
        Ok(operation)
    }

    /// Takes `operation` from a failure to its next call, adding to `retry` what comes between.
    fn advance(
        &self,
        operation: &mut Operation,
        fault: &Fault,
        index: usize,
        now: f64,
        retry: &mut Retry,
    ) -> Result<(), String> {
        let failure = Box::new(Failure::from(fault.error.as_str()));
        let mut event = Event::Failed { failure, id: None };
        loop {
            let longest = retry.pause.as_ref().map_or(0.0, |(_, pause)| pause.seconds);
            match operation.advance(self.rules, now, event) {
                Step::Call { .. } => return Ok(()),
                Step::Finish(outcome) => return Err(outcome.summary),
                Step::Sleep(pause) if pause.seconds > longest => retry.pause = Some((index, pause)),
                Step::Drain { .. } => retry.drains.push(index),
                // The new plan is what refreshes credentials.
                _ => {}
            }
            event = Event::Ok;
        }
    }
}

/// Whether the engine's exit `code` is that of a panic, or a shell's for a signal. Then it has
/// neither saved nor unlocked the state, and what it printed is not all that went wrong.
pub fn is_abrupt_end(code: u8) -> bool {
    const PANIC: u8 = 11;
    code == PANIC || code > 128
}

/// Stops each fault that no further run could heal, and says whether there is one.
/// It needs no approval, so that a permanent error does not wait for the plan to be read.
pub fn rule_out(faults: &mut [Fault]) -> bool {
    let state_at_risk = faults.iter().any(Fault::endangers_state);
    for fault in faults.iter_mut() {
        let kind = fault.diagnosis.kind;
        let left_something = matches!(fault.op, Op::Create | Op::Update)
            && matches!(
                kind,
                Kind::WaitTimeout | Kind::FailedState | Kind::AlreadyExists
            );
        let exhausted = fault.call.as_ref().and_then(|(_, call)| call.exhausted());
        let why = if state_at_risk {
            Some("the state was not saved and unlocked, so nothing is retried")
        } else if fault.is_stale_plan() {
            Some(
                "the state has changed since the plan was made, so nothing shows how much of the plan is left",
            )
        } else if fault.is_provisioner() {
            Some("a provisioner failed, and only you know whether it can run twice")
        } else if kind.healable() || left_something || fault.is_crash() {
            exhausted
        } else if kind == Kind::WaitTimeout {
            exhausted.or(Some("it may still be under way"))
        } else if kind == Kind::Unknown {
            Some("the error is not one that unstick knows")
        } else {
            exhausted.or(Some("trying again would not help"))
        };
        fault.stop = why.map(str::to_owned);
    }
    !may_go_on(faults)
}

fn may_go_on(faults: &[Fault]) -> bool {
    !faults.is_empty() && faults.iter().all(|fault| fault.stop.is_none())
}

/// What tells a fault that has come back from a new one.
fn key(fault: &Fault) -> String {
    let id = fault.call.as_ref().and_then(|(_, call)| call.id.clone());
    let name = fault
        .address
        .clone()
        .or(id)
        .or_else(|| fault.resource_type());
    format!("{} {}", fault.op, name.unwrap_or_default())
}
