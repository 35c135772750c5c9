//! Sees through a provider's own retries: says what it waits for, and clears a blocked delete.

use unstick_core::operation::{Pause, Stop};
use unstick_core::{Diagnosis, Intent, Kind, Op, Phase};
use unstick_plugin::Rewrite;
use unstick_plugin::ledger::Ledger;

use super::retries::is_managed;
use super::{InFlight, LOOK, Moment};
use crate::provider::attempt::complaint_in;
use crate::provider::evidence::diagnose;
use crate::provider::probe::{Aim, Probe, ProbeResult, ProbeStep};
use crate::provider::{CallEvent, CallStep};

/// Seconds between listings of the dependents, and for what a drain has removed to leave.
const RELIST: f64 = 10.0;
const REST: f64 = 30.0;
const MAX_DRAINS: u32 = 3;
/// How many blockers a line names.
const NAMED: usize = 3;

/// What is known of a call that the provider keeps resending.
pub(super) struct Oversight {
    since: f64,
    /// The cloud's last answer.
    diagnosis: Diagnosis,
    words: Option<String>,
    blockers: Vec<String>,
    listing: Option<Probe>,
    listed_at: f64,
    drains: u32,
    drained_at: f64,
}

impl InFlight {
    /// The step that follows from `event`, while the provider is still at work.
    pub(super) fn oversee(&mut self, at: &mut Moment, event: CallEvent) -> CallStep {
        let step = match (event, self.oversight.as_deref_mut()) {
            (CallEvent::StillWorking(ledger), _) => return self.on_still_working(at, &ledger),
            (
                CallEvent::Answered(answer),
                Some(Oversight {
                    listing: Some(probe),
                    ..
                }),
            ) => probe.advance(at.rules, &mut self.target, at.now, answer),
            (CallEvent::Drained(succeeded), Some(oversight)) => {
                // One that failed may have done half of its work, so it is not repeated.
                oversight.drains = if succeeded {
                    oversight.drains + 1
                } else {
                    MAX_DRAINS
                };
                oversight.drained_at = at.now;
                return self.announce(at);
            }
            _ => return CallStep::Await(None),
        };
        self.follow_listing(at, step)
    }

    fn on_still_working(&mut self, at: &mut Moment, ledger: &Ledger) -> CallStep {
        let op = self.target.op();
        let mut answered = ledger.certain().rev().filter(|it| it.status().is_some());
        // A provider may read between its tries.
        let change = answered
            .clone()
            .find(|it| it.is_change)
            .filter(|it| it.has_failed());
        let failed = change.or(answered.next()).filter(|it| it.has_failed());
        let Some(exchange) = failed else {
            return CallStep::Await(None);
        };
        let (diagnosis, words) = (diagnose(at.rules, exchange, op), complaint_in(exchange));
        let is_blocked = op == Op::Delete && diagnosis.kind == Kind::InUse;
        let oversight = self.oversight.get_or_insert_with(|| {
            Box::new(Oversight {
                since: at.now,
                diagnosis: diagnosis.clone(),
                words: None,
                blockers: Vec::new(),
                listing: None,
                listed_at: f64::NEG_INFINITY,
                drains: 0,
                drained_at: f64::NEG_INFINITY,
            })
        });
        (oversight.diagnosis, oversight.words) = (diagnosis, words);
        if !is_blocked || at.now - oversight.listed_at < RELIST {
            return self.announce(at);
        }
        oversight.listed_at = at.now;
        let probe = oversight
            .listing
            .insert(Probe::once(Aim::Dependents(self.target.prior())));
        let step = probe.start(at.rules, &self.target);
        self.follow_listing(at, step)
    }

    fn follow_listing(&mut self, at: &mut Moment, step: ProbeStep) -> CallStep {
        let listed = match step {
            ProbeStep::Ask(question) => return CallStep::Ask(question, LOOK),
            ProbeStep::Done(ProbeResult::Dependents(listed)) => listed,
            _ => Vec::new(),
        };
        let (Some(oversight), Some(id)) = (
            self.oversight.as_deref_mut(),
            self.target.call.prior().and_then(|it| it.id()),
        ) else {
            return CallStep::Await(None);
        };
        let phase = |state: &String| at.rules.decide("", state, Intent::Delete).phase;
        let stays = |state: &Option<String>| {
            !matches!(
                state.as_ref().map(phase),
                Some(Phase::Deleting | Phase::Gone)
            )
        };
        let are_leaving = !listed.is_empty() && !listed.iter().any(|it| stays(&it.state));
        oversight.blockers = match listed.is_empty() {
            true => oversight.diagnosis.blockers.clone(),
            false => listed
                .into_iter()
                .filter(|it| are_leaving || stays(&it.state))
                .filter_map(|it| it.id)
                .collect(),
        };
        let blockers = oversight.blockers.clone();
        if let Some(address) = at.scheduler.note_stuck(self.number, &id, &blockers) {
            let mut diagnosis = oversight.diagnosis.clone();
            diagnosis.blockers = blockers;
            return self.cancel(at, diagnosis, &address);
        }
        let is_due = oversight.drains < MAX_DRAINS && at.now - oversight.drained_at >= REST;
        match self.target.settings.drain.clone() {
            Some(command) if is_due && !are_leaving && !is_managed(at, &blockers) => {
                CallStep::Drain(command, blockers, self.target.settings.spec(0).deadline())
            }
            _ => self.announce(at),
        }
    }

    /// Ends a delete that waits for `address`, which the plan changes only after the delete.
    fn cancel(&mut self, at: &mut Moment, mut diagnosis: Diagnosis, address: &str) -> CallStep {
        let why = format!(
            "{address} still uses it, and this plan updates that only after the delete, so the wait cannot end"
        );
        diagnosis.remedy = format!(
            "If it is being replaced, give it `lifecycle {{ create_before_destroy = true }}`, and a name that differs from the old one. If it is being removed, first apply the change to {address} alone."
        );
        self.withhold(at, diagnosis, false);
        let error = format!("unstick stopped this delete: {why}");
        if let Some(failures) = &mut self.failures {
            failures.last.errors = vec![error.clone()];
            failures.last.answer = self.oversight.take().and_then(|it| it.words);
        }
        match self.stop(at, Stop::Blocked, &why) {
            CallStep::Finish(_, incident) => {
                CallStep::Finish(Some(Rewrite::Cancelled(error)), incident)
            }
            other => other,
        }
    }

    fn announce(&self, at: &Moment) -> CallStep {
        CallStep::Await(self.oversight.as_deref().map(|it| {
            let more = it
                .blockers
                .len()
                .checked_sub(NAMED + 1)
                .map(|it| format!("{} more", it + 1));
            let names = Vec::from_iter(it.blockers.iter().take(NAMED).cloned().chain(more));
            let reason = match names.is_empty() {
                true => "the provider, which keeps retrying".to_owned(),
                false => format!("{} to go away", names.join(", ")),
            };
            let pause = Pause {
                seconds: 0.0,
                reason,
                kind: Some(it.diagnosis.kind).filter(|&it| it != Kind::Unknown),
                waited: at.now - it.since,
                // It is the provider's own timeout that ends this wait.
                limit: f64::INFINITY,
            };
            (pause, it.words.clone())
        }))
    }
}
