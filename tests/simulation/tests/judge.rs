//! The judge catches the machine once it is given a fault that the naive loop does not have.

use unstick_core::operation::{Event, Goal, Operation, SeenRequest, Spec, Status, Step};
use unstick_simulation::{Client, Violation, simulate};

const OVERSLEEPS: u8 = 0;
const DRAINS_UNASKED: u8 = 1;
const HIDES_THE_ID: u8 = 2;
const NEVER_SAVES_THE_ID: u8 = 3;
const TRUSTS_ANY_404: u8 = 4;
const MISSES_THE_SDKS_RESEND: u8 = 5;
const TRUSTS_A_READY_STATE: u8 = 6;
const TRUSTS_ANY_CHECKPOINT: u8 = 7;
const IGNORES_THE_ID: u8 = 8;

struct Faulty<const FAULT: u8> {
    machine: Operation,
    /// Whether every read is said to show the update's values.
    is_credulous: bool,
    goal: Goal,
    id: Option<String>,
}

impl<const FAULT: u8> Client for Faulty<FAULT> {
    fn begin(spec: Spec, checkpoint: Option<&str>, now: f64) -> Option<(Self, Step)> {
        let (goal, id) = (spec.goal, spec.id.clone());
        // The model makes the other update's checkpoint in no time.
        let is_anothers =
            goal == Goal::Update && checkpoint.is_some_and(|it| it.contains(r#""elapsed":0.0,"#));
        let (machine, step) = Operation::begin(spec, checkpoint, now)?;
        let is_credulous = FAULT == TRUSTS_ANY_CHECKPOINT && is_anothers;
        let faulty = Self {
            machine,
            is_credulous,
            goal,
            id,
        };
        Some((faulty, step))
    }

    fn saw(&mut self, requests: Vec<SeenRequest>) {
        if FAULT != MISSES_THE_SDKS_RESEND {
            self.machine.saw(requests);
        }
    }

    fn next(&mut self, now: f64, mut event: Event) -> Step {
        match (FAULT, &mut event) {
            (TRUSTS_ANY_404, Event::Failed { failure, .. }) if failure.status == Some(404) => {
                failure.code = Some("notFound".into());
                failure.message = "The resource was not found.".into();
            }
            (MISSES_THE_SDKS_RESEND, Event::Failed { failure, .. }) => failure.resent = false,
            (IGNORES_THE_ID, Event::Seen(seen)) if self.goal == Goal::Delete => {
                seen.id.clone_from(&self.id);
            }
            (_, Event::Seen(seen)) if self.is_credulous => seen.matches = Some(true),
            _ => {}
        }
        let mut step = self.machine.next(now, event);
        match (FAULT, &mut step) {
            (OVERSLEEPS, Step::Sleep(pause)) => pause.seconds *= 100.0,
            (DRAINS_UNASKED, Step::RefreshCredentials) => step = Step::Drain { blockers: vec![] },
            (HIDES_THE_ID, Step::Finish(outcome)) if outcome.status == Status::Partial => {
                (outcome.status, outcome.id) = (Status::Unverified, None);
            }
            (TRUSTS_A_READY_STATE, Step::Call { .. }) if self.goal == Goal::Update => {
                self.is_credulous = true;
            }
            (NEVER_SAVES_THE_ID, Step::Save { checkpoint }) if checkpoint.contains("create") => {
                *checkpoint = checkpoint.replace("accepted", "maybe");
            }
            _ => {}
        }
        step
    }
}

fn caught<const FAULT: u8>(violation: Violation) -> bool {
    let tally = simulate::<Faulty<FAULT>>(0..1000);
    tally.violations.contains_key(&violation)
}

#[test]
fn sleeping_past_the_deadline() {
    assert!(caught::<OVERSLEEPS>(Violation::PastDeadline));
}

#[test]
fn draining_outside_a_delete() {
    assert!(caught::<DRAINS_UNASKED>(Violation::BeyondApproval));
}

#[test]
fn calling_a_known_resource_unverified() {
    assert!(caught::<HIDES_THE_ID>(Violation::Unrecorded));
}

#[test]
fn a_checkpoint_that_never_learns_of_the_resource() {
    assert!(caught::<NEVER_SAVES_THE_ID>(Violation::NotHealed));
}

#[test]
fn taking_a_proxys_404_for_absence() {
    assert!(caught::<TRUSTS_ANY_404>(Violation::FalseSuccess));
}

#[test]
fn not_seeing_that_the_sdk_resent() {
    assert!(caught::<MISSES_THE_SDKS_RESEND>(Violation::Duplicate));
}

#[test]
fn calling_an_update_done_that_has_not_begun_or_was_rolled_back() {
    assert!(caught::<TRUSTS_A_READY_STATE>(Violation::FalseSuccess));
}

#[test]
fn trusting_the_checkpoint_of_another_update() {
    assert!(caught::<TRUSTS_ANY_CHECKPOINT>(Violation::FalseSuccess));
}

#[test]
fn deleting_a_successor() {
    assert!(caught::<IGNORES_THE_ID>(Violation::Foreign));
}
