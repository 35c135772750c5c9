//! Whole applies on a virtual clock: the real machines of `unstick-apply` against a model engine,
//! model providers and a model cloud. `docs/simulation.md` describes the models and the judge.
//!
//! A seed gives a `Scenario`. Its `World` is lived through twice, with unstick and with the plain
//! engine, and the `judge` reads the cloud's books of both.

#![allow(
    clippy::indexing_slicing,
    reason = "the model's indexes are its own, and a wrong one should end the run"
)]

mod clock;
mod cloud;
mod command;
mod engine;
mod errors;
mod judge;
mod log;
mod middleware;
mod plan;
mod provider;
mod scenario;
mod types;
mod world;

use std::collections::BTreeMap;
use std::error::Error;

use scenario::Scenario;
use unstick_apply::provider::{CallEvent, Question, Recovered, Target};
use unstick_apply::sequence::Invocation;
use unstick_core::Rules;
use unstick_core::config::Config;
use unstick_plugin::Reply;

/// What unstick is told of the model's types.
pub const PACK: &str = include_str!("pack.toml");
/// The user's `unstick.toml`.
pub const CONFIG: &str = "[resource.sim_network]\ndrain = \"remove-nodes\"\n";

/// What the judge can find in a seed. The first nine break the promise of the same number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    /// A permanent error was retried, delayed or hidden.
    UnknownNotStopped,
    /// A create or an update took effect twice, or the user's code ran twice.
    Twice,
    /// A delete or an update was sent again, and reached another object.
    AnotherObject,
    /// Something left state although it exists, or a command succeeded without recording it.
    Lost,
    /// Somebody else's resource was imported or untainted.
    AdoptedAnothers,
    /// A change was sent that the approved plan or the user's inputs lack.
    BeyondApproval,
    /// A command exited 0 with work undone, or with a resource unhealthy.
    FalseSuccess,
    /// A wait had no deadline or no cause, or was too long for its cause.
    Unbounded,
    /// The plain engine spared what unstick did not, or with no fault it ended otherwise.
    WorseThanPlain,
    /// One of the failures that unstick exists to heal was not healed.
    NotHealed,
    /// Excused: a kill lost a create or delete within two seconds of the run's last progress.
    KilledInGrace,
    /// Excused: a kill lost a create or delete while a provider was at work on a change.
    KilledAtWork,
    /// Excused: a killed command left no record of a change, so the next one passed.
    KilledBeforeNote,
    /// Excused: with no plan file and no middleware, a later update hid an unreadable value's loss.
    BlindUpdate,
    /// Excused: with no middleware, a successor came between a new plan's refresh and its apply.
    ReplacedAfterPlan,
    /// Excused: state had one object at two addresses, and the approved plan deleted one of them.
    TwoAddresses,
    /// Excused: the cloud had the new values, but was still at work on an operation that no log or read showed.
    OperationUnseen,
}

impl Finding {
    /// Whether it fails the simulation.
    pub fn is_violation(self) -> bool {
        self <= Self::NotHealed
    }
}

/// The places between the drivers and the machines at which a test can plant a fault.
pub struct Hooks {
    /// Alters what a command is told at its start.
    pub invocation: fn(&mut Invocation),
    /// Alters what a call in flight is told.
    pub call_event: fn(&Target, &mut CallEvent),
    /// Alters the reply to one of unstick's own questions.
    pub answer: fn(&Question, &mut Reply),
    /// Alters what a recovery has found.
    pub recovered: fn(&Target, &mut Recovered),
    /// Whether this line of the engine's output is read.
    pub reads_line: fn(&str) -> bool,
    /// Whether notes are saved after a run with these errors.
    pub saves_notes: fn(&str) -> bool,
    /// Whether a call is told what the plan does, and not that it does nothing.
    pub reads_plan: bool,
    /// Whether the calls of a command know of each other.
    pub shares_scheduler: bool,
}

/// unstick as it is simulated.
pub struct Setup {
    rules: Rules,
    config: Config,
    /// They change nothing until they are replaced.
    pub hooks: Hooks,
}

/// What was found in many seeds.
#[derive(Debug, Default)]
pub struct Tally {
    /// The seeds of each finding, for unstick and for the plain engine.
    pub findings: [BTreeMap<Finding, Vec<u64>>; 2],
    /// How many seeds have only faults that pass by themselves.
    pub healable: u64,
    /// In how many of those the first command succeeds, for unstick and for the plain engine.
    pub finished: [u64; 2],
}

impl Setup {
    /// With this rule pack and this `unstick.toml`.
    pub fn new(pack: &str, config: &str) -> Result<Self, Box<dyn Error>> {
        Ok(Self {
            rules: Rules::builtin().with_pack("pack.toml", pack)?,
            config: Config::parse("unstick.toml", config)?,
            hooks: Hooks {
                invocation: |_| {},
                call_event: |_, _| {},
                answer: |_, _| {},
                recovered: |_, _| {},
                reads_line: |_| true,
                saves_notes: |_| true,
                reads_plan: true,
                shares_scheduler: true,
            },
        })
    }

    /// Adds one seed to `tally`. If it `traces`, it prints every step.
    pub fn simulate(&self, seed: u64, traces: bool, tally: &mut Tally) {
        let scenario = Scenario::of(seed);
        let [mut ours, plain] =
            [("unstick", Some(self)), ("the plain engine", None)].map(|(tool, setup)| {
                if traces {
                    println!("{scenario:?}\n\nWith {tool}:");
                }
                judge::live(&scenario, setup, traces)
            });
        ours.compare(&scenario, &plain);
        tally.healable += u64::from(scenario.is_healable());
        for (index, history) in [ours, plain].into_iter().enumerate() {
            tally.finished[index] += u64::from(scenario.is_healable() && history.first.0);
            for finding in history.findings {
                if index == 0 && finding.is_violation() {
                    eprintln!("{finding:?} in seed {seed}");
                }
                tally.findings[index].entry(finding).or_default().push(seed);
            }
        }
    }

    /// Simulates the first so many seeds, on every core.
    pub fn simulate_all(&self, count: u64) -> Tally {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let total = std::sync::Mutex::new(Tally::default());
        let work = |first: u64| {
            let mut own = Tally::default();
            (first..count)
                .step_by(threads)
                .for_each(|seed| self.simulate(seed, false, &mut own));
            total.lock().map(|mut total| total.add(own)).is_ok()
        };
        std::thread::scope(|scope| {
            (0..threads as u64).for_each(|first| drop(scope.spawn(move || work(first))))
        });
        total.into_inner().unwrap_or_default()
    }
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.healable += other.healable;
        for (index, findings) in other.findings.into_iter().enumerate() {
            self.finished[index] += other.finished[index];
            for (finding, seeds) in findings {
                let all = self.findings[index].entry(finding).or_default();
                all.extend(seeds);
                all.sort_unstable();
            }
        }
    }

    /// unstick's violations, each with its first few seeds.
    pub fn violations(&self) -> Vec<(Finding, &[u64])> {
        let violations = self.findings[0].iter().filter(|it| it.0.is_violation());
        violations
            .map(|(finding, seeds)| (*finding, &seeds[..seeds.len().min(10)]))
            .collect()
    }
}
