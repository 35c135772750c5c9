//! Decides whether a failed run is followed by another, and when.

use std::collections::BTreeMap;

use unstick_core::operation::{Abilities, Reruns, Spec};
use unstick_core::{Effect, Kind, Op, Rules};

use super::context::Context;
use super::fault::Fault;
use super::protocol::RunStep;
use crate::provider::RAN_CODE;

/// Times that one resource may be looked for, or its provider restarted.
const MAX_REPEATS: u32 = 3;

pub(super) const NOT_OURS: &str =
    "its name is taken, and nothing shows that this run made what has it";

/// The go-ahead for another run.
pub(super) struct NextRun {
    /// The sleep to take first.
    pub sleep: Option<RunStep>,
    /// The places of the faults whose `drain` command must run first.
    pub drains: Vec<usize>,
}

/// What another run may be.
#[derive(Clone, Copy)]
pub(super) enum RetryScope<'a> {
    /// The same command, which changes no resource.
    SameRun,
    /// The same command, and only if it never got the state's lock, for the reason given.
    LockOnly(&'a str),
    /// A new plan within what is left of the approval.
    NewPlan,
}

/// What a fault needs before another run.
enum Need {
    Time,
    Recovery,
}

/// After each failure, [`triage`](Self::triage) names the faults whose objects must be looked at.
/// Once each of those is kept, stopped or found absent, [`pace`](Self::pace) says when to run again.
#[derive(Default)]
pub(super) struct Planner {
    reruns: Reruns,
    repeats: BTreeMap<String, u32>,
}

impl Planner {
    /// The places of the faults whose objects must be looked at, or `None` if the command must stop.
    pub fn triage(
        &mut self,
        context: &Context,
        faults: &mut [Fault],
        scope: RetryScope,
    ) -> Option<Vec<usize>> {
        if rule_out(context.given.rules, faults) {
            return None;
        }
        let mut to_recover = Vec::new();
        for (index, fault) in faults.iter_mut().enumerate() {
            match self.need(context, fault, scope) {
                Ok(Need::Time) => {}
                Ok(Need::Recovery) => to_recover.push(index),
                Err(why) => fault.stop = Some(why),
            }
        }
        may_go_on(faults).then_some(to_recover)
    }

    fn need(
        &mut self,
        context: &Context,
        fault: &Fault,
        scope: RetryScope,
    ) -> Result<Need, String> {
        let (kind, op) = (fault.diagnosis.kind, fault.op);
        self.reruns.check_count()?;
        if fault.is_crash() && self.repeat("crash", fault) > MAX_REPEATS {
            return Err("the provider keeps crashing".to_owned());
        }
        match scope {
            RetryScope::NewPlan => {}
            _ if fault.is_lock() => return Ok(Need::Time),
            RetryScope::LockOnly(why) => return Err(why.to_owned()),
            RetryScope::SameRun if kind == Kind::StaleCredentials => {
                return Err("the credentials were read in this same run".to_owned());
            }
            RetryScope::SameRun => return Ok(Need::Time),
        }
        if let Some(attribute) = &fault.inconsistent
            && self.repeat(attribute, fault) > MAX_REPEATS
        {
            return Err("the provider's plan keeps changing".to_owned());
        }
        let refused = fault.diagnosis.effect == Effect::Refused && kind.healable();
        if !matches!(op, Op::Create | Op::Update) || refused || fault.inconsistent.is_some() {
            return Ok(Need::Time);
        }
        let Some(address) = fault.address.as_ref().filter(|_| fault.incident.is_some()) else {
            return Err(format!(
                "the {op} may have taken effect, and nothing can show whether it did"
            ));
        };
        if op == Op::Create
            && context
                .approval
                .as_ref()
                .is_none_or(|it| it.has_hooks(address))
        {
            return Err("it has a provisioner or an action, which would never run if the resource were kept".to_owned());
        }
        let id = fault
            .incident
            .as_ref()
            .and_then(|it| it.id())
            .filter(|_| fault.is_tainted());
        let resource_type = fault.resource_type().unwrap_or_default();
        // A read that lags can still show a deleted resource, and only a state would give that away.
        let rules = context.given.rules;
        let may_linger = rules.type_facts(&resource_type).inert
            || fault
                .incident
                .as_ref()
                .is_some_and(|it| !it.target.can_tell_state(rules));
        if let (Some(id), Some(approval)) = (id, &context.approval)
            && approval.will_delete(&resource_type, &id, may_linger)
        {
            return Err(
                "it has the id of a resource that the plan deletes, so it may be that old one"
                    .to_owned(),
            );
        }
        if self.repeat("recovery", fault) > MAX_REPEATS {
            return Err(format!("the {op} keeps failing"));
        }
        Ok(Need::Recovery)
    }

    fn repeat(&mut self, what: &str, fault: &Fault) -> u32 {
        let count = self
            .repeats
            .entry(format!("{what} {}", fault.key()))
            .or_default();
        *count += 1;
        *count
    }

    /// When to run again, or `None` if a fault has stopped or has used up its time.
    pub fn pace(&mut self, context: &Context, faults: &mut [Fault]) -> Option<NextRun> {
        if !may_go_on(faults) {
            return None;
        }
        let given = &context.given;
        // A call that gave way goes on waiting in the next run.
        let needs_time = |it: &&mut Fault| {
            !(it.kept
                || it.gave_way()
                || it.is_crash()
                || it.is_half_done
                || it.inconsistent.is_some())
        };
        for fault in faults.iter_mut().filter(needs_time) {
            let settings = given.config.settings(fault.resource_type().as_deref());
            // A call that the middleware saw has had its drain already.
            let drain =
                fault.incident.is_none() && fault.address.is_some() && settings.drain.is_some();
            let spec = Spec {
                can: Abilities {
                    drain,
                    ..Abilities::default()
                },
                ..settings.spec(given.seed)
            };
            let error = (fault.op, &fault.diagnosis);
            fault.stop = self
                .reruns
                .add(given.rules, context.now, &fault.key(), error, spec)
                .err();
        }
        let rerun = self.reruns.finish();
        let place = |key: &String| faults.iter().position(|it| it.key() == *key);
        let sleep = rerun.pause.and_then(|(key, mut pause)| {
            let fault = faults.get(place(&key)?)?;
            if fault.is_lock() {
                "its holder to release it".clone_into(&mut pause.reason);
            }
            Some(RunStep::Sleep(fault.title(), pause))
        });
        let drains = rerun.drains.iter().filter_map(place).collect();
        may_go_on(faults).then_some(NextRun { sleep, drains })
    }
}

/// Stops each fault that no further run could heal, and says whether there is one.
pub(super) fn rule_out(rules: &Rules, faults: &mut [Fault]) -> bool {
    let state_at_risk = faults.iter().any(Fault::endangers_state);
    for fault in faults.iter_mut() {
        let (kind, changes) = (
            fault.diagnosis.kind,
            matches!(fault.op, Op::Create | Op::Update),
        );
        let left_something = changes
            && matches!(
                kind,
                Kind::WaitTimeout | Kind::FailedState | Kind::AlreadyExists
            );
        let was_waiting = fault.op == Op::Delete && fault.gave_way();
        let may_pass = kind.healable()
            || left_something
            || was_waiting
            || fault.is_crash()
            || fault.inconsistent.is_some();
        let exhausted = fault.incident.as_ref().and_then(|it| it.exhausted());
        let why = if state_at_risk {
            Some("the state was not saved and unlocked, so nothing is retried")
        } else if fault.is_stale_plan() {
            Some(
                "the state has changed since the plan was made, so nothing shows how much of the plan is left",
            )
        } else if fault
            .incident
            .as_ref()
            .is_some_and(|it| it.has_met_another())
        {
            Some(NOT_OURS)
        } else if fault.is_provisioner() {
            Some("a provisioner failed, and only you know whether it can run twice")
        } else if may_pass && fault.ran_provisioner {
            Some("a destroy-time provisioner has run, and another try would run it again")
        } else if may_pass && !changes && fault.runs_code(rules) {
            Some(RAN_CODE)
        } else if may_pass {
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
