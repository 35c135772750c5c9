//! The checks, through their public interface.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "these are tests"
)]

mod changes;
mod configuration;
mod docs;
mod fix;
mod limits;
mod providers;
mod reader;

use serde_json::{Value, json};
use unstick_check::{
    CheckReport, Error, Input, ModuleTree, Options, PlanFacts, PlanFactsReader, check,
};
use unstick_core::Rules;

fn try_load(files: &[(&str, &str)]) -> Result<ModuleTree, Error> {
    let files = files
        .iter()
        .map(|(path, text)| (path.to_string(), text.to_string()));
    ModuleTree::from_files(".", files)
}

fn load(text: &str) -> ModuleTree {
    try_load(&[("main.tf", text)]).unwrap()
}

fn try_read(bytes: &[u8], chunk: usize) -> Result<PlanFacts, Error> {
    let mut reader = PlanFactsReader::new(Rules::builtin());
    bytes
        .chunks(chunk)
        .try_for_each(|chunk| reader.push(chunk))?;
    reader.finish()
}

fn read(plan: &Value) -> PlanFacts {
    try_read(plan.to_string().as_bytes(), usize::MAX).unwrap()
}

fn change(address: &str, actions: &str, before: Value, after: Value) -> Value {
    let kind = address.split('[').next().unwrap().rsplit('.').nth(1);
    let actions: Vec<_> = actions.split(',').collect();
    json!({
        "address": address, "mode": "managed", "type": kind,
        "change": { "actions": actions, "before": before, "after": after },
    })
}

fn plan_of(changes: &[Value]) -> Value {
    json!({ "format_version": "1.2", "resource_changes": changes })
}

fn run(configuration: Option<&ModuleTree>, plan: Option<&PlanFacts>) -> CheckReport {
    let input = Input {
        configuration,
        plan,
        now: None,
    };
    check(input, Rules::builtin(), &Options::default()).unwrap()
}

/// Each finding as `severity check address`.
fn brief(report: &CheckReport) -> Vec<String> {
    let findings = report.findings.iter();
    findings
        .map(|f| format!("{} {} {}", f.severity, f.check, f.address))
        .collect()
}
