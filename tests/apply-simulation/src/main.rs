//! `unstick-apply-simulation SEEDS` compares unstick with the plain engine; `trace SEED` shows one.

use std::collections::BTreeSet;
use std::error::Error;
use std::process::ExitCode;

use unstick_apply_simulation::{CONFIG, PACK, Setup, Tally};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let args = Vec::from_iter(std::env::args().skip(1));
    let (setup, mut tally) = (Setup::new(PACK, CONFIG)?, Tally::default());
    match (args.as_slice(), args.last().and_then(|it| it.parse().ok())) {
        ([word, _], Some(seed)) if word == "trace" => setup.simulate(seed, true, &mut tally),
        ([_], Some(count)) => tally = setup.simulate_all(count),
        _ => {
            eprintln!(
                "usage: unstick-apply-simulation SEEDS | unstick-apply-simulation trace SEED"
            );
            return Ok(ExitCode::from(2));
        }
    }
    let row = |name: &str, [ours, plain]: [u64; 2]| println!("{name:<28}{ours:>12}{plain:>12}");
    println!("{:<28}{:>12}{:>12}", "Seeds", "unstick", "plain");
    row("Healable", [tally.healable; 2]);
    row("Healable and finished", tally.finished);
    for finding in BTreeSet::from_iter(tally.findings.iter().flat_map(|it| it.keys())) {
        let counts = tally
            .findings
            .each_ref()
            .map(|it| it.get(finding).map_or(0, Vec::len) as u64);
        let note = if finding.is_violation() {
            ""
        } else {
            "Excused: "
        };
        row(&format!("{note}{finding:?}"), counts);
    }
    let violations = tally.violations();
    println!("Kinds of violation by unstick: {}", violations.len());
    Ok(ExitCode::from(u8::from(!violations.is_empty())))
}
