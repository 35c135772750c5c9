//! The looks at a call's resource, and what follows from each.

use unstick_core::operation::{Event, Observation, Stop};
use unstick_core::{Kind, Op};
use unstick_plugin::Object;
use unstick_plugin::identity::{self, Identity};

use super::{CallStage, InFlight, LOOK, Moment};
use crate::provider::attempt::Attempt;
use crate::provider::incident::Ending;
use crate::provider::probe::{Aim, Probe, ProbeResult, ProbeStep};
use crate::provider::{CallStep, has_states};

const UNREADABLE: &str = "the resource could not be read, so the call was not sent again";

/// Why a probe is out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Is the name free, just before a create?
    NameBefore,
    /// Is it taken, just after a create has failed?
    NameAfter,
    /// The same, a little later.
    Lagging,
    /// What does the cloud have of what a failed create made?
    Recording,
    /// Did a create that is in doubt make anything?
    Made,
    /// What are the resource's values and state?
    State,
    /// The same, for a delete that can go on without an answer.
    StateIfKnown,
    /// Is it still the resource that was approved, just before a delete?
    Identity,
    /// The same, before a call that an earlier run has sent. The new plan may be minutes old.
    IdentitySincePlan,
    Dependents,
}

impl InFlight {
    pub(super) fn read(&mut self, at: &mut Moment, kind: Kind) -> CallStep {
        // The operation reads before each delete, but the state matters only if that was the trouble.
        let is_optional =
            self.target.op() == Op::Delete && !matches!(kind, Kind::NotFound | Kind::WaitTimeout);
        let is_telling =
            matches!(kind, Kind::Busy | Kind::FailedState) && self.target.can_tell_state(at.rules);
        match self.target.call.prior().map(Aim::Observe) {
            Some(aim) if !is_optional => self.probe(at, Probe::patient(aim), Purpose::State),
            Some(aim) if is_telling => self.probe(at, Probe::once(aim), Purpose::StateIfKnown),
            _ => self.operate(at, Event::Seen(Observation::default())),
        }
    }

    pub(super) fn probe(
        &mut self,
        at: &mut Moment,
        mut probe: Probe,
        purpose: Purpose,
    ) -> CallStep {
        let step = probe.start(at.rules, &self.target);
        self.follow_probe(at, Box::new(probe), purpose, step)
    }

    pub(super) fn follow_probe(
        &mut self,
        at: &mut Moment,
        probe: Box<Probe>,
        purpose: Purpose,
        step: ProbeStep,
    ) -> CallStep {
        match step {
            ProbeStep::Ask(question) => {
                self.stage = CallStage::Probing(probe, purpose);
                let limit = match purpose {
                    Purpose::NameBefore
                    | Purpose::NameAfter
                    | Purpose::Lagging
                    | Purpose::Recording
                    | Purpose::Made
                    | Purpose::IdentitySincePlan => LOOK,
                    _ => self.time_left(at.now),
                };
                CallStep::Ask(question, limit)
            }
            ProbeStep::Sleep(pause) => {
                self.stage = CallStage::Probing(probe, purpose);
                self.sleep(at, pause)
            }
            ProbeStep::Done(finding) => self.on_finding(at, purpose, finding),
        }
    }

    fn on_finding(&mut self, at: &mut Moment, purpose: Purpose, finding: ProbeResult) -> CallStep {
        match (purpose, finding) {
            (Purpose::NameBefore, finding) => self.send(at, matches!(finding, ProbeResult::Absent)),
            (Purpose::IdentitySincePlan, finding) => self.on_look_since_plan(at, &finding),
            (Purpose::NameAfter | Purpose::Lagging, finding) => self.on_look_after(at, finding),
            (Purpose::Recording, finding) => self.on_recorded(at, finding),
            (Purpose::Made, ProbeResult::Present(found)) => self.on_found(at, &found),
            (Purpose::Made, ProbeResult::Absent) => {
                self.forget_lost_request();
                self.operate(at, Event::Absent)
            }
            (Purpose::Made, ProbeResult::Failed(it))
                if it.healable && it.kind != Kind::StaleCredentials =>
            {
                self.give_up_reading(at, it.kind)
            }
            (Purpose::Made, _) => self.finish(at, Ending::Failed, None),
            (Purpose::Dependents, ProbeResult::Dependents(dependents)) => {
                self.operate(at, Event::Dependents { dependents })
            }
            (Purpose::Dependents, _) => self.operate(at, Event::ListingFailed),
            (_, ProbeResult::Present(found)) => {
                self.on_read(at, purpose, Some((found.object, found.seen)))
            }
            (_, ProbeResult::Absent) => self.on_read(at, purpose, None),
            (Purpose::StateIfKnown, _) => self.operate(at, Event::Seen(Observation::default())),
            (_, ProbeResult::Failed(it)) if it.kind == Kind::StaleCredentials => {
                self.stop(at, Stop::Credentials, "the credentials went stale")
            }
            (_, ProbeResult::Failed(it)) if it.healable => self.give_up_reading(at, it.kind),
            _ => self.stop(at, Stop::NoEvidence, UNREADABLE),
        }
    }

    fn give_up_reading(&mut self, at: &mut Moment, kind: Kind) -> CallStep {
        let why = format!("the resource could not be read in time ({kind})");
        self.stop(at, Stop::Deadline, &why)
    }

    fn on_look_since_plan(&mut self, at: &mut Moment, finding: &ProbeResult) -> CallStep {
        let call = &self.target.call;
        let earlier = at.scheduler.earlier_tries(call);
        let in_doubt = earlier.iter().any(Attempt::is_in_doubt);
        let may_change = has_states(at.rules, call.type_name()) && !in_doubt;
        let why = match finding {
            ProbeResult::Present(fresh) => {
                match identity::compare(&self.target.prior(), &fresh.object.values()) {
                    Identity::Same | Identity::Alike => return self.send(at, false),
                    Identity::Changed if may_change => return self.send(at, false),
                    _ => {
                        "what has its name now may be another resource, so the call was not sent again"
                    }
                }
            }
            ProbeResult::Absent => return self.send(at, false),
            _ => UNREADABLE,
        };
        if let Some(last) = earlier.last() {
            self.withhold(at, last.diagnosis.clone(), in_doubt);
        }
        self.stop(at, Stop::NoEvidence, why)
    }

    fn on_read(
        &mut self,
        at: &mut Moment,
        purpose: Purpose,
        found: Option<(Object, Observation)>,
    ) -> CallStep {
        let (approved, fresh) = (self.target.prior(), found.as_ref().map(|it| it.0.values()));
        if self.target.op() == Op::Delete {
            let guard = self.failures.as_mut().map(|it| &mut it.guard);
            if guard.is_some_and(|it| it.note_read(&approved, fresh.as_ref())) {
                return self.finish(at, Ending::FoundGone, self.outcome_so_far(at.now));
            }
        } else if let Some(fresh) = &fresh {
            match identity::compare(&approved, fresh) {
                Identity::Replaced | Identity::Younger => {
                    let why = "another resource has its name now, so the update was not sent again";
                    return self.stop(at, Stop::NoEvidence, why);
                }
                Identity::Changed if !has_states(at.rules, self.target.call.type_name()) => {
                    let why = "its values have changed since the first try, so the update was not sent again";
                    return self.stop(at, Stop::NoEvidence, why);
                }
                _ => {}
            }
        }
        match found.zip(fresh) {
            _ if purpose == Purpose::Identity => self.prepare(at),
            Some(((_, seen), fresh)) => {
                let values = Some(self.target.call.fingerprint(&fresh));
                self.operate(at, Event::Seen(Observation { values, ..seen }))
            }
            None => self.operate(at, Event::Absent),
        }
    }
}
