//! A sample of the seeds that `make simulate` runs.

use unstick_apply_simulation::{CONFIG, Finding, PACK, Setup};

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
