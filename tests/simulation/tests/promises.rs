//! The promises hold in the simulation, and the simulation can tell when they do not.

use unstick_core::operation::Operation;
use unstick_simulation::{NaiveLoop, Violation, crash_at_every_step, simulate};

#[test]
fn the_machine_breaks_no_promise() {
    let tally = simulate::<Operation>(0..3000);
    assert_eq!(tally.violations, Default::default(), "values are seeds");
    assert!(
        tally.healable * 2 > tally.operations,
        "convergence is demanded of most operations"
    );
}

#[test]
fn a_crash_at_any_step_breaks_no_promise() {
    let tally = crash_at_every_step::<Operation>(0..40);
    assert_eq!(tally.violations, Default::default(), "values are seeds");
    assert!(tally.schedules > 1000);
}

#[test]
fn a_naive_loop_is_caught() {
    let tally = simulate::<NaiveLoop>(1..1000);
    for violation in [
        Violation::Duplicate,
        Violation::Unrecorded,
        Violation::Foreign,
        Violation::Overwrite,
        Violation::FalseSuccess,
        Violation::PermanentRetried,
        Violation::NotHealed,
    ] {
        assert!(
            tally.violations.contains_key(&violation),
            "never {violation}"
        );
    }
}

#[test]
fn a_seed_always_gives_the_same_run() {
    assert_eq!(simulate::<Operation>(1..100), simulate::<Operation>(1..100));
}

/// Each once broke a promise, too rarely for the seeds above to show it.
#[test]
fn rare_worlds_break_no_promise() {
    let restarted_after_a_rival_write = crash_at_every_step::<Operation>(220..221);
    assert_eq!(restarted_after_a_rival_write.violations, Default::default());
    for seed in [6787, 8921, 10_608, 147_868, 212_415, 313_899] {
        let tally = simulate::<Operation>(seed..seed + 1);
        assert_eq!(tally.violations, Default::default());
    }
}
