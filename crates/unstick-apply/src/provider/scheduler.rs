//! How the provider calls of one command bear on each other.
//!
//! A call that waits keeps its `-parallelism` slot, and so may hold up the very work that it waits
//! for. It also keeps the run from ending, and an engine that is killed loses what it has made but
//! not yet saved. And many calls may wait for one cause, which deserves only one deadline.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use unstick_core::operation::{Pace, Pause};
use unstick_core::{Kind, Op};
use unstick_plugin::{Call, identity};

use super::Incident;
use super::attempt::Attempt;
use super::grants::Grants;
use super::incident::Ending;
use crate::approval::PlanOutline;

/// Seconds that an obstacle gets to go away by itself before queued work gets its slot.
const SLOT_GRACE: f64 = 3.0;
/// Seconds for which a run that has only failed calls left may keep a create unsaved.
const SAVE_GRACE: f64 = 2.0;

/// What a call does, and the type and id of its object.
type CallKey = (Op, String, Option<String>);

fn change_key(call: &Call) -> CallKey {
    let id = call.prior().and_then(|it| it.id());
    (call.op(), call.type_name().to_owned(), id)
}

/// What the calls of one command share.
#[derive(Default)]
pub struct Scheduler {
    /// How many waiting calls it takes to stall the engine, if one of them may then give way.
    slots: Option<usize>,
    parallelism: usize,
    saves_late: bool,
    calls: u64,
    /// How many creates, updates and deletes have succeeded.
    changes: u64,
    /// The count of changes when each object last gave its slot back.
    gave_way_at: BTreeMap<String, u64>,
    /// The causes that a call has waited for until its deadline.
    spent: BTreeSet<String>,
    paces: BTreeMap<String, Pace>,
    /// The updates and deletes that failed in earlier runs.
    earlier: BTreeMap<CallKey, Vec<Attempt>>,
    /// Whether a plan has found that one of those deletes freed a name, which no apply has saved.
    has_freed_name: bool,
    grants: Grants,
    run: CurrentRun,
}

#[derive(Default)]
struct CurrentRun {
    /// The plan that is being applied, once a call has needed it and if it can be read.
    plan: Option<Arc<PlanOutline>>,
    /// The calls whose provider keeps resending a delete that is blocked.
    stuck: BTreeSet<u64>,
    /// The updates that have been sent, by their object's id.
    updated: BTreeSet<String>,
    /// The calls that are on their first try.
    working: BTreeMap<u64, Op>,
    /// The calls that have failed, or that hold back for one that has.
    waiting: BTreeSet<u64>,
    /// Since when all open calls have been waiting ones.
    idle_since: Option<f64>,
    /// Whether the stored state may lack a resource that was made, or have a name that was freed.
    has_unsaved: bool,
    /// Whether a call has gone back to the engine with an error, so that the run fails anyway.
    is_lost: bool,
    /// The deletes that were given up as blocked, each with whether another has succeeded since.
    blocked: BTreeMap<u64, bool>,
    /// The deletes that are under way or have failed, so that state still has their objects.
    deletes: BTreeMap<u64, Call>,
    /// The calls that have failed at least once.
    failed: BTreeSet<u64>,
    incidents: Vec<Incident>,
}

impl Scheduler {
    /// `saves_late` says that the engine does not save state after every step, and
    /// `may_plan_again` that a failed run can be followed by another.
    pub fn new(parallelism: usize, saves_late: bool, may_plan_again: bool) -> Self {
        Self {
            slots: may_plan_again.then_some(parallelism),
            parallelism,
            saves_late,
            ..Self::default()
        }
    }

    /// When each waiting call must go back to the engine, so that the run ends and saves state.
    /// It changes whenever a call begins, fails or ends.
    pub fn save_at(&self) -> Option<f64> {
        let grace = if self.run.is_lost { 0.0 } else { SAVE_GRACE };
        let since = self.run.idle_since.filter(|_| self.run.has_unsaved)?;
        Some(since + grace)
    }

    /// Takes the plan that is being applied. The driver gives it before it reports a failure or a
    /// call that is still working, so that a run with neither never reads it.
    pub fn set_plan(&mut self, plan: Option<Arc<PlanOutline>>) {
        self.run.plan = plan;
    }

    /// The address that a change is for, if the plan tells.
    pub fn address_of(&self, call: &Call) -> Option<&str> {
        self.plan()?.address_of(call)
    }

    pub(super) fn plan(&self) -> Option<&PlanOutline> {
        self.run.plan.as_deref()
    }

    pub(super) fn grants(&mut self) -> (&mut Grants, Option<&PlanOutline>) {
        (&mut self.grants, self.run.plan.as_deref())
    }

    pub(super) fn note_update(&mut self, call: &Call) {
        self.run.updated.extend(call.prior().and_then(|it| it.id()));
    }

    /// Notes that the delete `call`, of the object with this `id`, is blocked by `blockers`. Returns
    /// the address of one that the plan detaches only after this delete, if there is one.
    pub(super) fn note_stuck(
        &mut self,
        call: u64,
        id: &str,
        blockers: &[String],
    ) -> Option<String> {
        self.run.stuck.insert(call);
        let CurrentRun {
            working,
            waiting,
            stuck,
            updated,
            ..
        } = &self.run;
        // With a slot free and nothing else to wait for, the engine would have begun it by now.
        let is_idle = working.keys().all(|it| stuck.contains(it))
            && working.len() + waiting.len() < self.parallelism;
        let mut detached = self.plan()?.detaches(id);
        let late = detached.find(|it| blockers.contains(&it.1) && !updated.contains(&it.1));
        late.filter(|_| is_idle && waiting.iter().all(|it| stuck.contains(it)))
            .map(|it| it.0.to_owned())
    }

    /// Keeps an incident for [`end_run`](Self::end_run).
    pub fn record(&mut self, incident: Incident) {
        self.run.incidents.push(incident);
    }

    /// Ends a run of the engine, and returns the calls that failed in it, healed ones included.
    pub fn end_run(&mut self) -> Vec<Incident> {
        let mut run = std::mem::take(&mut self.run);
        for incident in &mut run.incidents {
            // A delete that succeeded later may have removed its blocker.
            if run.blocked.get(&incident.number) == Some(&true) {
                incident.ending = Ending::GaveWay;
            }
            if !incident.is_healed() && matches!(incident.op(), Op::Update | Op::Delete) {
                let tries = self.earlier.entry(change_key(&incident.target.call));
                tries.or_default().push(incident.last.clone());
            }
        }
        run.incidents
    }

    pub(super) fn begin(&mut self, op: Op) -> u64 {
        self.calls += 1;
        self.run.has_unsaved |= op != Op::Read && std::mem::take(&mut self.has_freed_name);
        self.note_working(self.calls, op);
        self.calls
    }

    pub(super) fn note_working(&mut self, call: u64, op: Op) {
        self.run.waiting.remove(&call);
        self.run.working.insert(call, op);
        self.run.idle_since = None;
    }

    pub(super) fn note_failure(&mut self, call: u64, now: f64) {
        self.run.failed.insert(call);
        self.note_waiting(call, now);
    }

    pub(super) fn note_waiting(&mut self, call: u64, now: f64) {
        self.run.working.remove(&call);
        self.run.waiting.insert(call);
        self.note_idleness(now);
    }

    /// Notes that a call goes back to the engine. `made` says whether it leaves a new resource.
    pub(super) fn end(&mut self, call: u64, op: Op, succeeded: bool, made: bool, now: f64) {
        let deleted = succeeded.then(|| self.run.deletes.remove(&call)).flatten();
        let deleted = deleted.and_then(|it| Some(it.prior()?.values()));
        self.run.working.remove(&call);
        self.run.waiting.remove(&call);
        self.run.is_lost |= !succeeded;
        // A refresh does not find a create again, and may take a newcomer for what was deleted.
        let frees_name = || deleted.is_some_and(|it| !identity::has_generated_id(&it));
        self.run.has_unsaved |= self.saves_late && (made || frees_name());
        self.changes += u64::from(succeeded && op != Op::Read);
        if succeeded && op == Op::Delete {
            self.run.blocked.values_mut().for_each(|it| *it = true);
        }
        if succeeded {
            // The engine may be about to start what depended on it.
            self.run.idle_since = None;
        }
        self.note_idleness(now);
    }

    fn note_idleness(&mut self, now: f64) {
        let is_idle = self.run.working.is_empty() && !self.run.waiting.is_empty();
        self.run.idle_since = is_idle.then(|| self.run.idle_since.unwrap_or(now));
    }

    pub(super) fn has_unsaved(&self) -> bool {
        self.run.has_unsaved
    }

    /// The failures in earlier runs of an update or delete that `call` sends again.
    pub(super) fn earlier_tries(&self, call: &Call) -> &[Attempt] {
        let key = (!self.earlier.is_empty()).then(|| change_key(call));
        key.and_then(|it| self.earlier.get(&it))
            .map_or(&[], Vec::as_slice)
    }

    /// Notes that a refresh, which `read` is, has found its object gone.
    pub(super) fn note_gone(&mut self, read: &Call) {
        let (_, resource_type, id) = change_key(read);
        self.has_freed_name |= self.earlier.contains_key(&(Op::Delete, resource_type, id))
            && read
                .prior()
                .is_some_and(|it| !identity::has_generated_id(&it.values()));
    }

    pub(super) fn note_delete(&mut self, number: u64, call: &Call) {
        self.run.deletes.insert(number, call.clone());
    }

    /// Whether `create` asks for the name of something whose delete has not succeeded. If that
    /// delete fails, state has the new resource at both addresses, and the next plan destroys it.
    /// Until one of the two calls has failed, they go out just as they would without unstick.
    pub(super) fn is_deleting_name_of(&self, create: &Call, has_failed: bool) -> bool {
        let deletes = self.run.deletes.iter();
        let deletes = deletes
            .filter(|it| has_failed || self.run.failed.contains(it.0))
            .map(|it| it.1);
        let same_type = deletes.filter(|it| it.type_name() == create.type_name());
        let mut doomed = same_type.filter_map(|it| Some(it.prior()?.values()));
        doomed.any(|it| {
            !identity::has_generated_id(&it)
                && identity::has_same_name(&create.planned(), &it) == Some(true)
        })
    }

    pub(super) fn note_blocked(&mut self, call: u64) {
        self.run.blocked.insert(call, false);
    }

    /// Whether this command has changed anything, or is at work on a change.
    pub(super) fn has_changes(&self) -> bool {
        self.changes > 0 || self.run.working.values().any(|&op| op != Op::Read)
    }

    /// Whether the call about `object` should give its slot to queued work rather than make this
    /// pause. An object does so again only after another change, so there is an end to it.
    pub(super) fn needs_slot(&mut self, object: impl FnOnce() -> String, pause: &Pause) -> bool {
        matches!(pause.kind, Some(Kind::InUse | Kind::Propagation))
            && pause.waited >= SLOT_GRACE
            && self.slots.is_some_and(|all| self.run.waiting.len() >= all)
            && self.gave_way_at.insert(object(), self.changes) != Some(self.changes)
    }

    /// The backoff that all calls to the provider of `resource_type` share.
    pub(super) fn pace(&mut self, resource_type: &str) -> &mut Pace {
        let provider = resource_type.split('_').next().unwrap_or_default();
        self.paces.entry(provider.to_owned()).or_default()
    }

    /// Notes that a call has given up on `cause`, so that no other need wait for it as long again.
    pub(super) fn note_spent(&mut self, cause: String) {
        self.spent.insert(cause);
    }

    /// Notes that a call got past `cause`, so that the others may yet.
    pub(super) fn note_cured(&mut self, cause: &str) {
        self.spent.remove(cause);
    }

    pub(super) fn is_spent(&self, cause: &str) -> bool {
        self.spent.contains(cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause(kind: Kind, waited: f64) -> Pause {
        Pause {
            seconds: 1.0,
            reason: String::new(),
            kind: Some(kind),
            waited,
            limit: 60.0,
        }
    }

    fn fail(scheduler: &mut Scheduler, now: f64) {
        let call = scheduler.begin(Op::Delete);
        scheduler.note_waiting(call, now);
    }

    fn create(scheduler: &mut Scheduler, now: f64) {
        let call = scheduler.begin(Op::Create);
        scheduler.end(call, Op::Create, true, true, now);
    }

    #[test]
    fn a_slot_is_given_back_once_all_are_held_and_again_only_after_progress() {
        let mut scheduler = Scheduler::new(2, false, true);
        let gives = |it: &mut Scheduler, kind| it.needs_slot(String::new, &pause(kind, SLOT_GRACE));
        fail(&mut scheduler, 0.0);
        assert!(!gives(&mut scheduler, Kind::InUse));
        fail(&mut scheduler, 0.0);
        assert!(
            !gives(&mut scheduler, Kind::Busy),
            "it waits for the cloud alone"
        );
        assert!(gives(&mut scheduler, Kind::InUse));
        assert!(!gives(&mut scheduler, Kind::InUse));
        create(&mut scheduler, 1.0);
        assert!(gives(&mut scheduler, Kind::InUse));
    }

    #[test]
    fn a_run_is_ended_only_if_that_saves_a_create() {
        for saves_late in [true, false] {
            let mut scheduler = Scheduler::new(10, saves_late, false);
            fail(&mut scheduler, 0.0);
            assert_eq!(scheduler.save_at(), None);
            create(&mut scheduler, 5.0);
            assert_eq!(scheduler.save_at(), saves_late.then_some(5.0 + SAVE_GRACE));
            scheduler.begin(Op::Create);
            assert_eq!(scheduler.save_at(), None, "the run would go on");
        }
    }
}
