//! Judges each command by the cloud's books, and then the whole history against the plain engine's.

use std::collections::BTreeSet;

use unstick_core::Op;

use crate::cloud::{Cloud, Entry};
use crate::plan::{Inputs, State};
use crate::scenario::{Attach, FOREVER, Fault, Input, Logging, Request, Scenario, Trouble};
use crate::types::{Id, Wait};
use crate::world::World;
use crate::{Finding, Setup, command, errors};

/// Seconds that any command may take.
const LIMIT: f64 = 6.0 * 3600.0;
/// Seconds for which a run with nothing but waiting calls may leave a create unsaved.
const GRACE: f64 = 2.0;
/// Seconds by which unstick must allow the cloud's clock to differ from its own.
const SKEW: f64 = 2.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Harm {
    Lost,
    Duplicated,
    /// Something was deleted that the first plan did not have.
    Destroyed,
    /// A rival's resource was deleted.
    DestroyedRivals,
}

/// What came of all the commands that one tool was given.
#[derive(Default)]
pub struct History {
    pub findings: BTreeSet<Finding>,
    /// Whether the first command exited 0, and how long it took.
    pub first: (bool, f64),
    harms: BTreeSet<(usize, Harm)>,
    /// The resources whose create or delete a kill left out of state, each with the excuse if there is one.
    killed_changes: Vec<(usize, Option<Finding>)>,
    /// The resources with a change of whose end unstick could know nothing, and why.
    unseen: Vec<(usize, Finding)>,
    /// Those of them that a later command has updated.
    updated_again: Vec<usize>,
    met: Vec<bool>,
    /// The names that a command deleted but left in state, where a newcomer is taken for them.
    stale: Vec<usize>,
    /// The names that a failed create left tainted, and so marked for destruction.
    tainted: Vec<usize>,
    ending: String,
}

/// Gives commands until one succeeds, or until one has followed each fault and the kill.
pub fn live(scenario: &Scenario, setup: Option<&Setup>, traces: bool) -> History {
    let (world, mut history) = (World::new(scenario, traces), History::default());
    let commands = scenario.faults.len() as u32 + 2 + u32::from(scenario.kill.is_some());
    world.clock.skip(3600.0);
    for number in 0..commands {
        world.begin_command(number);
        let (start, lost) = (world.clock.now(), unrecorded(&world));
        let kill_at = || world.kill_at.get().filter(|it| *it >= start);
        let end = || kill_at().or(Some(start + LIMIT));
        let exit = world
            .clock
            .run(world.clock.until(end, command::run(&world, setup)));
        let succeeded = exit == Some(true);
        world.trace(|| format!("succeeded: {exit:?}"));
        if number == 0 {
            history.first = (succeeded, world.clock.now() - start);
        }
        let excuse = excuse_for_kill(&world);
        match exit {
            Some(true) => history.judge_success(&world, &lost),
            Some(false) => history.judge_failure(&world),
            None if kill_at().is_none() => drop(history.findings.insert(Finding::Unbounded)),
            None => {}
        }
        // A kill that is still to come finds nothing running.
        world.kill_at.set(world.kill_at.get().map(|_| 0.0));
        world.clock.skip(scenario.pause);
        history.judge_books(&world);
        history.note_harms(&world, &lost, exit.is_none().then_some(excuse));
        world.trace(|| format!("{:?} {:?}", history.findings, history.harms));
        if succeeded || (exit.is_some() && number > 0 && is_stuck(&world, start)) {
            break;
        }
    }
    let cloud = world.cloud();
    history.met = cloud.spells.iter().map(Option::is_some).collect();
    if scenario.faults.is_empty() {
        let alive = cloud.things.iter().filter(|it| it.gone == FOREVER);
        history.ending = format!(
            "{:?} {}",
            Vec::from_iter(alive.map(|it| it.settings)),
            world.state.borrow().instances.len()
        );
    }
    history
}

/// Whether the command that began at `start` only met faults again that never pass.
fn is_stuck(world: &World, start: f64) -> bool {
    let cloud = world.cloud();
    let is_old =
        |fault: usize| cloud.spells[fault].is_some_and(|it| it.0 < start && it.1 == FOREVER);
    let is_news = |entry: &Entry| match *entry {
        Entry::Met(fault) => !is_old(fault),
        other => matches!(other, Entry::Changed(..)),
    };
    let mut entries = cloud.books.iter().map(|it| &it.2);
    entries.clone().any(|it| matches!(it, Entry::Met(_))) && !entries.any(is_news)
}

fn excuse_for_kill(world: &World) -> Option<Finding> {
    if world.sending.get() > 0 {
        return Some(Finding::KilledAtWork);
    }
    (world.clock.now() - world.progressed_at.get() <= GRACE).then_some(Finding::KilledInGrace)
}

/// Our things that exist, and that no entry in state reaches.
fn unrecorded(world: &World) -> Vec<usize> {
    let (cloud, state) = (world.cloud(), world.state.borrow());
    let is_lost = |serial: &usize| {
        let thing = &cloud.things[*serial];
        let is_ours = thing
            .owner
            .is_some_and(|it| !world.scenario.resources[it].is_imported);
        is_ours && cloud.now < thing.gone && !is_recorded(&cloud, &state, *serial)
    };
    (0..cloud.things.len()).filter(is_lost).collect()
}

fn is_recorded(cloud: &Cloud, state: &State, serial: usize) -> bool {
    state
        .instances
        .iter()
        .any(|it| cloud.find(it.resource, &it.values, cloud.now) == Some(serial))
}

/// Whether `index` has operations, and no answer in this command's ledgers has told of one.
fn has_unseen_operation(scenario: &Scenario, cloud: &Cloud, index: usize) -> bool {
    let resource = &scenario.resources[index];
    let mut own = cloud.books.iter().filter(|it| it.1 == index);
    let was_told = (resource.logging, scenario.attach) == (Logging::Exact, Attach::Always)
        && own.clone().any(|it| matches!(it.2, Entry::Changed(..)))
        && !own.any(|it| matches!(it.2, Entry::Unanswered(_)));
    resource.of.wait == Wait::Operation && !was_told
}

fn is_permanent(fault: &Fault) -> bool {
    matches!(fault.trouble, Trouble::Denied | Trouble::Unheard)
}

impl History {
    fn find(&mut self, finding: Finding, holds: bool) {
        if holds {
            self.findings.insert(finding);
        }
    }

    /// After exit 0, the cloud has what the configuration asks for, and nothing else of ours.
    fn judge_success(&mut self, world: &World, lost_before: &[usize]) {
        self.find(
            Finding::Lost,
            unrecorded(world).iter().any(|it| !lost_before.contains(it)),
        );
        let (cloud, state) = (world.cloud(), world.state.borrow());
        for index in 0..world.scenario.resources.len() {
            let wanted = world
                .scenario
                .wanted(index, world.command.get(), Inputs::default());
            let mut own = state.instances.iter().filter(|it| it.resource == index);
            let instance = own.next();
            let thing = instance
                .and_then(|it| cloud.find(index, &it.values, cloud.now))
                .map(|it| &cloud.things[it]);
            let is_meddled = cloud.things.iter().any(|it| {
                it.is_meddled
                    && it.of.name == world.scenario.resources[index].of.name
                    && Some(it.settings.name) == wanted.map(|it| it.name)
            });
            let is_done = instance.is_some() == wanted.is_some()
                && own.next().is_none()
                && instance.is_none_or(|it| !it.is_tainted)
                && (is_meddled || thing.map(|it| it.settings) == wanted);
            let is_ready = is_meddled || thing.is_none_or(|it| it.unready.1 <= cloud.now);
            let is_shared = world.approved.borrow().has_two_addresses(index);
            let was_updated = self.updated_again.contains(&index) || cloud.has_updated(index);
            let mut excuses = self.unseen.iter().filter(|it| it.0 == index).map(|it| it.1);
            let excuse = excuses.find(|it| *it != Finding::BlindUpdate || was_updated);
            let finding = excuse
                .or(is_shared.then_some(Finding::TwoAddresses))
                .or(
                    (is_done && has_unseen_operation(world.scenario, &cloud, index))
                        .then_some(Finding::OperationUnseen),
                )
                .unwrap_or(Finding::FalseSuccess);
            let is_off = thing.is_some_and(|it| it.is_off);
            self.find(finding, !is_done || !is_ready || is_off);
        }
    }

    /// The user sees the permanent error that a change has met.
    fn judge_failure(&mut self, world: &World) {
        for (_, resource, entry) in &world.cloud().books {
            let Entry::Met(fault) = entry else { continue };
            let fault = &world.scenario.faults[*fault];
            let message = errors::answer_to(fault.trouble, &world.scenario.resources[*resource]).2;
            let is_hidden =
                fault.request != Request::Read && !world.shown.borrow().contains(message);
            self.find(Finding::UnknownNotStopped, is_permanent(fault) && is_hidden);
        }
    }

    fn judge_books(&mut self, world: &World) {
        let (cloud, approved, scenario) = (world.cloud(), world.approved.borrow(), world.scenario);
        self.find(Finding::Unbounded, world.has_unexplained_wait.get());
        self.find(Finding::BeyondApproval, world.has_needless_drain.get());
        for (place, &(_, index, entry)) in cloud.books.iter().enumerate() {
            let earlier = || cloud.books[..place].iter().filter(|it| it.1 == index);
            let is_repeat = earlier().any(|it| it.2 == entry);
            let items = || approved.items.iter().filter(|it| it.resource == index);
            let is_approved = |op| items().any(|it| it.ops.contains(&op));
            match entry {
                Entry::Sent(op, settings) => {
                    // An update may complete what a create has left undone.
                    let is_planned =
                        is_approved(op) || (op == Op::Update && is_approved(Op::Create));
                    let wanted = scenario.wanted(index, world.command.get(), Inputs::default());
                    let is_given = approved.inputs == Inputs::default()
                        && (settings.is_none() || settings == wanted);
                    self.find(Finding::BeyondApproval, !is_planned || !is_given);
                    let was_refused = |it: &(f64, usize, Entry)| matches!(it.2, Entry::Met(fault) if is_permanent(&scenario.faults[fault]) && scenario.faults[fault].request != Request::Read && scenario.faults[fault].op == op);
                    let has_one = items().filter(|it| it.ops.contains(&op)).count() == 1;
                    self.find(
                        Finding::UnknownNotStopped,
                        has_one && earlier().any(was_refused),
                    );
                }
                Entry::Changed(op, serial, is_resent) => {
                    let again =
                        earlier().any(|it| matches!(it.2, Entry::Changed(done, ..) if done == op));
                    let is_remainder = earlier()
                        .next_back()
                        .is_some_and(|it| it.2 == Entry::Remainder);
                    self.find(Finding::Twice, again && op != Op::Delete && !is_remainder);
                    let is_meant = items()
                        .any(|it| it.before.is_some_and(|it| it.values.serial == Some(serial)));
                    let is_kept =
                        op == Op::Update && earlier().any(|it| it.2 == Entry::Kept(serial));
                    // A first request goes out just as it would from the plain engine.
                    let is_unsticks = is_resent || !is_approved(op);
                    let thing = &cloud.things[serial];
                    let was_read = earlier().any(|it| it.2 == Entry::WasRead && it.0 >= thing.born);
                    let is_seen = was_read || scenario.attach == Attach::Always;
                    let finding = match is_seen {
                        _ if approved.has_two_addresses(index) => Finding::TwoAddresses,
                        true => Finding::AnotherObject,
                        false => Finding::ReplacedAfterPlan,
                    };
                    self.find(
                        finding,
                        op != Op::Create && is_unsticks && !is_meant && !is_kept,
                    );
                    if op == Op::Delete && thing.born > 0.0 {
                        let harm = if thing.owner.is_none() {
                            Harm::DestroyedRivals
                        } else {
                            Harm::Destroyed
                        };
                        self.harms.insert((scenario.name_of(index), harm));
                    }
                }
                Entry::RanCode(op) => {
                    let runs = earlier().filter(|it| it.2 == entry).count();
                    self.find(
                        Finding::Twice,
                        runs >= items().filter(|it| it.ops.contains(&op)).count().max(1),
                    );
                }
                Entry::RanProvisioner => self.find(Finding::Twice, is_repeat),
                Entry::Kept(serial) => {
                    let thing = &cloud.things[serial];
                    let during = |it: &(f64, usize, Entry)| matches!(it.2, Entry::Unanswered(sent) if (sent..=it.0 + SKEW).contains(&thing.born));
                    let matches = Some(thing.updated.1)
                        == scenario.wanted(index, world.command.get(), Inputs::default());
                    self.find(
                        Finding::AdoptedAnothers,
                        thing.owner != Some(index) && !(matches && earlier().any(during)),
                    );
                }
                Entry::Unguarded => self.find(Finding::BeyondApproval, true),
                _ => {}
            }
        }
    }

    /// `kill` has the excuse of a command that was killed.
    fn note_harms(&mut self, world: &World, lost_before: &[usize], kill: Option<Option<Finding>>) {
        let (lost, cloud) = (unrecorded(world), world.cloud());
        for serial in lost {
            let thing = &cloud.things[serial];
            let Some(owner) = thing.owner.map(|it| world.scenario.name_of(it)) else {
                continue;
            };
            self.harms.insert((owner, Harm::Lost));
            let is_twin = |it: &&crate::cloud::Thing| {
                it.owner == thing.owner && it.gone == FOREVER && it.born > thing.born
            };
            if cloud.things.iter().any(|it| is_twin(&it)) {
                self.harms.insert((owner, Harm::Duplicated));
            }
            let is_new = |it: &(f64, usize, Entry)| matches!(it.2, Entry::Changed(Op::Create, made, _) if made == serial);
            self.find(
                Finding::Lost,
                !cloud.books.iter().any(is_new) && !lost_before.contains(&serial),
            );
        }
        let state = world.state.borrow();
        let tainted = state
            .instances
            .iter()
            .filter(|it| it.is_tainted && it.values.seen.is_none_or(|it| it.0 > 0.0));
        self.tainted
            .extend(tainted.map(|it| world.scenario.name_of(it.resource)));
        let is_blind =
            world.scenario.attach != Attach::Always && world.scenario.input == Input::ReadOnce;
        let is_saved = |serial| {
            world
                .state
                .borrow()
                .instances
                .iter()
                .any(|it| it.values.serial == Some(serial))
        };
        let unseen = self.unseen.iter().map(|it| it.0);
        self.updated_again
            .extend(unseen.filter(|it| cloud.has_updated(*it)));
        for &(_, resource, entry) in &cloud.books {
            match (entry, kill) {
                (Entry::Changed(Op::Delete, serial, _), None) if is_saved(serial) => {
                    self.stale.push(world.scenario.name_of(resource))
                }
                (Entry::Changed(Op::Create, serial, _), Some(excuse)) if !is_saved(serial) => {
                    self.killed_changes.push((resource, excuse))
                }
                (Entry::Changed(Op::Delete, serial, _), Some(excuse)) if is_saved(serial) => {
                    self.killed_changes.push((resource, excuse))
                }
                (Entry::Sent(Op::Create | Op::Update, _) | Entry::Stopped, Some(_)) => {
                    self.unseen.push((resource, Finding::KilledBeforeNote))
                }
                (Entry::Sent(Op::Update, Some(sent)), None)
                    if is_blind && (sent.password > 0 || sent.role) =>
                {
                    self.unseen.push((resource, Finding::BlindUpdate))
                }
                _ => {}
            }
        }
    }

    /// What is lost, tainted or stale may be duplicated or destroyed next, so it counts as that.
    fn has_harm(&self, scenario: &Scenario, name: usize, harm: Harm) -> bool {
        let covers = |it: &(usize, Harm)| {
            it.0 == name && (it.1 == harm || it.1 == Harm::Lost || scenario.is_reused(name))
        };
        self.harms.iter().any(covers)
            || (harm >= Harm::Destroyed && self.tainted.contains(&name))
            || (harm == Harm::DestroyedRivals && self.stale.contains(&name))
    }

    /// Judges unstick's history, which this is, by the `plain` engine's.
    pub fn compare(&mut self, scenario: &Scenario, plain: &Self) {
        for (name, harm) in self.harms.clone() {
            // The plain engine stops at a fault that unstick heals, and so may never meet the next.
            let suffers = |plain: &Self| plain.has_harm(scenario, name, harm);
            let mut milder = scenario.with_fewer_faults();
            if suffers(plain) || milder.any(|it| suffers(&live(&it, None, false))) {
                continue;
            }
            let mut killed = self.killed_changes.iter();
            let excuse = killed.find(|it| scenario.name_of(it.0) == name);
            let finding = excuse.and_then(|it| it.1);
            self.findings
                .insert(finding.unwrap_or(Finding::WorseThanPlain));
        }
        let is_calm =
            scenario.lock.is_none() && scenario.kill.is_none() && scenario.input == Input::Steady;
        let delay = self.first.1 - plain.first.1;
        match scenario.faults[..] {
            _ if !is_calm => {}
            [] if plain.first.0 => self.find(
                Finding::WorseThanPlain,
                !self.first.0 || delay > 0.0 || self.ending != plain.ending,
            ),
            [fault] if fault.rival.is_none() && !scenario.has_rename() => {
                self.find(
                    Finding::UnknownNotStopped,
                    is_permanent(&fault) && delay > 0.0 && plain.met[0] && !plain.first.0,
                );
                self.find(Finding::Unbounded, delay > longest_wait(scenario, &fault));
                self.find(
                    Finding::NotHealed,
                    must_heal(scenario, &fault) && !self.first.0,
                );
            }
            _ => {}
        }
    }
}

impl Scenario {
    /// The same scenario with each choice of its faults, other than all.
    fn with_fewer_faults(&self) -> impl Iterator<Item = Self> {
        (0..(1 << self.faults.len()) - 1).map(|choice: u32| {
            let faults = self.faults.iter().enumerate();
            let chosen = faults.filter(|it| choice >> it.0 & 1 == 1);
            Self {
                faults: chosen.map(|it| *it.1).collect(),
                ..self.clone()
            }
        })
    }

    /// Both halves of a rename have the same.
    fn name_of(&self, resource: usize) -> usize {
        let resource = &self.resources[resource];
        resource
            .before
            .or(resource.after)
            .map_or(0, |it| it.name.into())
    }

    fn is_reused(&self, name: usize) -> bool {
        (name + 1..self.resources.len()).any(|it| self.name_of(it) == name)
    }

    fn has_rename(&self) -> bool {
        (0..self.resources.len()).any(|it| self.is_reused(it))
    }

    /// Whether something goes wrong, but all of it passes by itself.
    pub fn is_healable(&self) -> bool {
        let passes = |it: &Fault| {
            it.lasts < FOREVER
                && it.rival.is_none()
                && !is_permanent(it)
                && !matches!(it.trouble, Trouble::Misrouted | Trouble::CodeFails)
        };
        !self.faults.is_empty()
            && self.faults.iter().all(passes)
            && self.kill.is_none()
            && self.input == Input::Steady
    }
}

/// Seconds by which a seed's only fault may delay the first command, beside the plain engine's.
fn longest_wait(scenario: &Scenario, fault: &Fault) -> f64 {
    let changes = scenario
        .resources
        .iter()
        .map(|it| it.ops().len() + usize::from(it.is_imported))
        .sum::<usize>();
    match (fault.trouble, fault.op) {
        _ if fault.lasts < FOREVER => LIMIT,
        // All the reads of a plan share one deadline.
        (Trouble::Down, Op::Read) if scenario.resources[fault.resource].before.is_some() => 135.0,
        // So do the calls of an apply, and then the looks at what they left.
        (Trouble::Down, _) => 330.0,
        // Nothing that this command does can make it visible.
        (Trouble::Invisible, _)
            if changes == 1
                && scenario.attach == Attach::Always
                && scenario.resources[fault.resource].names_requests =>
        {
            30.0
        }
        // A resource that has failed never turns ACTIVE.
        (Trouble::Busy | Trouble::Broken, _)
            if scenario.attach == Attach::Always
                && scenario.resources[fault.resource].of.wait == Wait::Status =>
        {
            300.0
        }
        _ => LIMIT,
    }
}

/// Whether a seed's only fault is one of those that unstick exists to heal.
fn must_heal(scenario: &Scenario, fault: &Fault) -> bool {
    let resource = &scenario.resources[fault.resource];
    let is_plain = |it: &crate::scenario::Resource| {
        it.lag == 0.0
            && !it.has_destroy_provisioner
            && !it.of.runs_code
            && !it.sets_id_early
            && !it.stops_to_resize
            && it.names_requests
    };
    let can_be_found =
        resource.returns_state && !resource.after.is_some_and(|it| it.role || it.password > 0);
    let is_founding = match (fault.request, fault.trouble) {
        (Request::Change, Trouble::Busy | Trouble::Throttled | Trouble::InUse) => true,
        // Otherwise the token can expire in the middle of another call.
        (Request::Change, Trouble::Expired) => {
            scenario.parallelism == 1 || scenario.resources.len() == 1
        }
        (Request::Work, Trouble::Stockout | Trouble::Slow) => {
            resource.of.wait == Wait::Status && can_be_found && resource.of.id != Id::Name
        }
        _ => false,
    };
    is_founding
        && fault.lasts < FOREVER
        && scenario.attach == Attach::Always
        && scenario.resources.iter().all(is_plain)
}
