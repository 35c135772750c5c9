//! Every fuzz target, in one program. `FUZZ_TARGET` chooses one; `make fuzz` runs them.
#![no_main]

mod archives;
mod checkpoints;
mod configuration;
mod errors;
mod logs;
mod packs;
mod plans;
mod plugin;
mod requests;
mod secrets;

use std::sync::LazyLock;

use unstick_check::{self as check, CheckReport, Input, ModuleTree, Options, PlanFacts};
use unstick_core::Rules;

static TARGET: LazyLock<fn(&[u8])> =
    LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
        Ok("archives") => archives::run,
        Ok("checkpoints") => checkpoints::run,
        Ok("configuration") => configuration::run,
        Ok("errors") => errors::run,
        Ok("logs") => logs::run,
        Ok("packs") => packs::run,
        Ok("plans") => plans::run,
        Ok("plugin") => plugin::run,
        Ok("requests") => requests::run,
        Ok("secrets") => secrets::run,
        other => panic!("FUZZ_TARGET names no target: {other:?}"),
    });

libfuzzer_sys::fuzz_target!(|data: &[u8]| TARGET(data));

/// `data` in pieces, of a size that changes with its length.
fn pieces(data: &[u8]) -> impl Iterator<Item = &[u8]> {
    data.chunks(1 + data.len() % 23)
}

#[track_caller]
fn json(text: &str) -> serde_json::Value {
    serde_json::from_str(text).expect("unstick writes valid JSON")
}

/// Runs every check, and writes the report in each format.
fn report(configuration: Option<&ModuleTree>, plan: Option<&PlanFacts>) -> CheckReport {
    let input = Input {
        configuration,
        plan,
        now: Some(1_800_000_000),
    };
    let report = check::check(input, Rules::builtin(), &Options::default()).unwrap();
    json(&report.to_json());
    report
}
