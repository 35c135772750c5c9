//! Drives a client through one resource's life, crashing it as told.

use std::collections::BTreeSet;

use unstick_core::operation::{Event, Goal, Observation, Operation, Outcome, Spec, Status, Step};

use crate::cloud::Cloud;
use crate::judge::{Ending, is_healable, judge};
use crate::world::World;
use crate::{Client, Tally, Violation};

/// Far more steps than an operation that is getting anywhere takes.
const MAX_STEPS: u32 = 20_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Crashes {
    None,
    Random,
    /// Moment `2n` is just before step `n` is carried out, and `2n + 1` just after.
    At(u32),
}

struct Run<'a> {
    cloud: Cloud<'a>,
    crashes: Crashes,
    crashes_left: u32,
    moment: u32,
    verbose: bool,
}

/// Creates, updates and deletes one resource, as far as the client gets. Returns the moments passed.
pub fn live<C: Client>(world: &World, crashes: Crashes, tally: &mut Tally, verbose: bool) -> u32 {
    let mut run = Run {
        cloud: Cloud::new(world),
        crashes,
        crashes_left: 3,
        moment: 0,
        verbose,
    };
    let mut violations = BTreeSet::new();
    let mut id = None;
    for goal in [Goal::Create, Goal::Update, Goal::Delete] {
        run.cloud.begin(goal, id.clone());
        tally.operations += 1;
        let Some(ending) = run.operate::<C>(goal, id) else {
            violations.insert(Violation::PastDeadline);
            break;
        };
        tally.healable += u64::from(is_healable(goal, &run.cloud));
        let broken = judge(goal, &ending, &mut run.cloud);
        if verbose && !broken.is_empty() {
            println!("BROKEN {goal:?} {broken:?}: {}", ending.outcome.summary);
        }
        violations.extend(broken);
        let Outcome { status, stop, .. } = ending.outcome;
        let how = stop.map_or(String::new(), |stop| format!(" {stop:?}"));
        *tally
            .endings
            .entry(format!("{goal:?} {status:?}{how}"))
            .or_default() += 1;
        if goal == Goal::Create && status != Status::Done {
            break;
        }
        id = ending.outcome.id;
    }
    tally.schedules += 1;
    for violation in violations {
        tally
            .violations
            .entry(violation)
            .or_default()
            .push(world.seed);
    }
    run.moment
}

/// The checkpoint of the update that gave the resource its present values, saved as it was accepted.
fn accepted_update(mut spec: Spec) -> Option<String> {
    spec.can.save = false;
    let (mut earlier, _) = Operation::begin(spec, None, 0.0)?;
    let values = Some("earlier".to_owned());
    earlier.next(
        0.0,
        Event::Seen(Observation {
            values,
            ..Observation::default()
        }),
    );
    earlier.next(0.0, Event::Ok);
    Some(earlier.checkpoint())
}

impl Run<'_> {
    fn crashes_now(&mut self) -> bool {
        self.moment += 1;
        let crash = match self.crashes {
            Crashes::None => false,
            // Without a checkpoint nothing is promised about a crash.
            _ if !self.cloud.world.can.save => false,
            Crashes::Random => self.crashes_left > 0 && self.cloud.rng.u8(..100) == 0,
            Crashes::At(moment) => moment + 1 == self.moment,
        };
        self.crashes_left -= u32::from(crash);
        crash
    }

    fn excuse_crash(&mut self, goal: Goal, checkpoint: Option<&str>, took_effect: bool) {
        let saved = |sent| checkpoint.is_some_and(|text| text.contains(sent));
        // A crash between saving the intent and saving the answer looks like a lost response.
        if saved(r#""sent":"maybe""#) {
            self.cloud.note_unanswered(took_effect);
        }
        // The update is over, but the next run cannot tell that it is asked for the same one.
        if goal == Goal::Update && saved(r#""sent":"settled""#) {
            self.cloud.note_unanswered(true);
        }
    }

    fn operate<C: Client>(&mut self, goal: Goal, id: Option<String>) -> Option<Ending> {
        let spec = self.cloud.world.spec(goal, id);
        let is_stale = goal == Goal::Update && self.cloud.world.stale_checkpoint;
        let mut checkpoint = is_stale.then(|| accepted_update(spec.clone())).flatten();
        let mut longest_run: f64 = 0.0;
        loop {
            let started = self.cloud.now;
            self.cloud.books.resumed |= checkpoint.is_some();
            let (mut client, mut step) = C::begin(spec.clone(), checkpoint.as_deref(), started)?;
            let mut took_effect = false;
            for taken in 0.. {
                longest_run = longest_run.max(self.cloud.now - started);
                if self.verbose {
                    println!("{:8.1}  {step:?}", self.cloud.now);
                }
                if taken == MAX_STEPS {
                    return None;
                }
                if let Step::Finish(outcome) = step {
                    return Some(Ending {
                        outcome: *outcome,
                        longest_run,
                    });
                }
                if self.crashes_now() {
                    break;
                }
                let event = self.cloud.answer(&step);
                if self.verbose && event != Event::Ok {
                    println!("{:10}  {event:?}", "");
                }
                match &step {
                    Step::Save { checkpoint: saved } => checkpoint = Some(saved.clone()),
                    Step::Call { .. } => {
                        took_effect = !matches!(event, Event::Failed { id: None, .. })
                    }
                    _ => {}
                }
                if self.crashes_now() {
                    break;
                }
                client.saw(std::mem::take(&mut self.cloud.tries));
                step = client.next(self.cloud.now, event);
            }
            // Only at these steps can a client be caught with no chance to record an answer.
            if matches!(
                step,
                Step::Call { .. } | Step::ForceDelete | Step::Save { .. }
            ) {
                self.excuse_crash(goal, checkpoint.as_deref(), took_effect);
            }
            if self.verbose {
                println!("CRASH");
            }
            self.cloud.tries.clear();
            self.cloud.restart();
        }
    }
}
