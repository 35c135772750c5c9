//! A sample of the seeds that `make simulate` runs.

use unstick_apply_simulation::{CONFIG, Finding, PACK, Setup, Tally};

#[test]
fn no_promise_is_broken_and_far_more_is_finished_than_by_the_plain_engine() {
    let tally = Setup::new(PACK, CONFIG).unwrap().simulate_all(5000);
    assert_eq!(tally.violations(), []);
    let [ours, plain] = tally.finished;
    assert!(
        ours * 2 > tally.healable && ours > plain * 4,
        "{ours} and {plain} of {}",
        tally.healable
    );
    assert!(tally.findings[1].contains_key(&Finding::FalseSuccess));
}

#[test]
fn an_operation_that_is_polled_after_a_later_request_is_not_taken_for_done() {
    let (setup, mut tally) = (Setup::new(PACK, CONFIG).unwrap(), Tally::default());
    for seed in [202_609, 998_960] {
        setup.simulate(seed, false, &mut tally);
    }
    assert_eq!(tally.violations(), []);
}
