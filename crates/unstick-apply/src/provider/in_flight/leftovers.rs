//! Gets what a failed create has made into state at once.

use unstick_core::operation::Pause;
use unstick_core::{Kind, Op};
use unstick_plugin::Object;
use unstick_plugin::candidates::{Candidate, candidates};
use unstick_plugin::identity::{self, Identity};

use super::looks::Purpose;
use super::{CallStage, Failures, InFlight, Moment};
use crate::provider::CallStep;
use crate::provider::attempt::Attempt;
use crate::provider::evidence::{CallEvidence, Fate};
use crate::provider::incident::{Ending, Leftover, LostRequest};
use crate::provider::keeping;
use crate::provider::probe::{Aim, Found, Probe, ProbeResult};

/// Seconds within which a create that fails is taken to have been a single exchange.
const BRIEF: f64 = 5.0;
/// Seconds for which reads may lag behind a create that was accepted.
const LAG: f64 = 20.0;

impl InFlight {
    /// Lists where to look for what `last` may have made or met. Says when it was sent, if it may
    /// have made something that the provider did not give back.
    pub(super) fn note_lost_create(
        &mut self,
        at: &Moment,
        last: &Attempt,
        sent_at: f64,
        was_free: bool,
    ) -> Option<LostRequest> {
        (self.target.op() == Op::Create && last.object.is_none()).then_some(())?;
        let (evidence, format) = (
            last.evidence.as_deref(),
            &self.target.facts(at.rules).requests,
        );
        let unique = format.as_ref().map_or(&[][..], |it| &it.unique_names);
        let create = evidence.and_then(|it| it.first.as_ref());
        self.target.candidates =
            candidates(&self.target.call.planned(), create, unique, &last.errors);
        let is_brief = last.diagnosis.kind == Kind::Transient && at.now - sent_at <= BRIEF;
        let is_lost = evidence.is_some() || (was_free && (last.is_unanswered() || is_brief));
        (is_lost && last.is_in_doubt()).then_some(LostRequest {
            sent_at,
            failed_at: at.now,
            name_was_free: was_free || evidence.is_some_and(|it| it.name_was_free),
            appeared: false,
        })
    }

    /// The first step after a create has failed.
    pub(super) fn find_leftover(&mut self, at: &mut Moment) -> CallStep {
        let Some(Failures { last, lost, .. }) = self.failures.as_deref() else {
            return self.report_failure(at);
        };
        match last.object.clone() {
            Some(object) if last.fate() == Some(Fate::Accepted) => self.record(at, object, false),
            None if lost.is_some() || last.diagnosis.kind == Kind::AlreadyExists => {
                let aim = Aim::Find(self.target.call.planned());
                self.probe(at, Probe::once(aim), Purpose::NameAfter)
            }
            _ => self.report_failure(at),
        }
    }

    pub(super) fn on_look_after(&mut self, at: &mut Moment, finding: ProbeResult) -> CallStep {
        let Some(Failures { last, lost, .. }) = self.failures.as_deref_mut() else {
            return self.report_failure(at);
        };
        match (finding, lost) {
            (ProbeResult::Present(found), lost) => {
                lost.iter_mut().for_each(|it| it.appeared = true);
                self.on_found(at, &found)
            }
            // Some providers answer only once the resource is at rest.
            (ProbeResult::TimedOut, Some(lost)) => {
                lost.appeared = true;
                self.finish(at, Ending::Failed, None)
            }
            (ProbeResult::Absent | ProbeResult::Nameless, Some(lost))
                if may_lag(last) && at.now - lost.failed_at < LAG =>
            {
                let (aim, waited) = (
                    Aim::Find(self.target.call.planned()),
                    at.now - lost.failed_at,
                );
                self.stage = CallStage::Probing(Box::new(Probe::once(aim)), Purpose::Lagging);
                CallStep::Sleep(
                    Pause {
                        seconds: (waited / 2.0).max(0.5),
                        reason: "what was made to become visible".to_owned(),
                        kind: None,
                        waited,
                        limit: LAG,
                    },
                    None,
                )
            }
            (ProbeResult::Absent, _) => {
                self.forget_lost_request();
                self.report_failure(at)
            }
            _ => self.report_failure(at),
        }
    }

    /// Something has the name of a create that gave nothing back.
    pub(super) fn on_found(&mut self, at: &mut Moment, found: &Found) -> CallStep {
        let Some(Failures {
            last,
            lost,
            leftover,
            ..
        }) = self.failures.as_deref_mut()
        else {
            return self.finish(at, Ending::Failed, None);
        };
        let evidence = last.evidence.as_deref();
        let is_ours =
            lost.is_some_and(|it| keeping::is_ours(at.rules, &self.target, &it, evidence, found));
        if let Some(Candidate { id, .. }) = found.candidate.clone() {
            *leftover = if is_ours {
                Leftover::Likely(id)
            } else {
                Leftover::Foreign(id)
            };
        }
        // The next plan destroys what is tainted, so that takes proof. What is only likely to be
        // ours is imported between runs, once it is verified.
        let is_proven = is_ours && evidence.is_some_and(CallEvidence::was_create_accepted);
        match self
            .target
            .call
            .planned_over(&found.object)
            .filter(|_| is_proven)
        {
            Some(seeded) => {
                // An import lacks the provider's own settings, which a delete must heed.
                last.object = Some(seeded.clone());
                *leftover = Leftover::Recorded;
                self.record(at, seeded, true)
            }
            None => self.finish(at, Ending::Failed, None),
        }
    }

    /// Reads `object` without the settings of the step that failed, since a read repeats what it cannot see.
    fn record(&mut self, at: &mut Moment, object: Object, needs_read: bool) -> CallStep {
        let Some(Failures { last, leftover, .. }) = self.failures.as_deref_mut() else {
            return self.finish(at, Ending::Failed, None);
        };
        let evidence = last.evidence.as_deref().filter(|_| !last.has_vanished());
        let unsent = evidence
            .map(|it| keeping::failed_to_send(at.rules, &self.target, it, &object.values()));
        match unsent.unwrap_or_default() {
            unsent if unsent.is_empty() && !needs_read => *leftover = Leftover::Recorded,
            unsent => {
                if let Some(emptied) = object.without(&unsent) {
                    return self.probe(at, Probe::once(Aim::Read(emptied)), Purpose::Recording);
                }
            }
        }
        self.finish(at, Ending::Failed, None)
    }

    pub(super) fn on_recorded(&mut self, at: &mut Moment, finding: ProbeResult) -> CallStep {
        if let (Some(Failures { last, leftover, .. }), ProbeResult::Present(found)) =
            (self.failures.as_deref_mut(), finding)
            && let Some(made) = &last.object
            && made.id() == found.object.id()
            && !matches!(
                identity::compare(&made.values(), &found.object.values()),
                Identity::Replaced | Identity::Younger
            )
        {
            (last.object, *leftover) = (Some(found.object), Leftover::Recorded);
        }
        self.finish(at, Ending::Failed, None)
    }

    /// The name was free after the request, so whatever takes it later may be anybody's.
    pub(super) fn forget_lost_request(&mut self) {
        if let Some(failures) = &mut self.failures {
            failures.lost = None;
        }
    }
}

/// Whether the cloud accepted the create, and nothing says that it then came to nothing.
fn may_lag(last: &Attempt) -> bool {
    let kind = last.diagnosis.kind;
    last.evidence
        .as_deref()
        .is_some_and(CallEvidence::was_create_accepted)
        && kind != Kind::Capacity
        && (kind.healable() || kind == Kind::NotFound)
}
