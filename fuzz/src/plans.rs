//! The output of `show -json`, for the checks and for the approval.

use serde_json::Value;
use unstick_apply::approval::{Approval, Basis};
use unstick_check::{CheckReport, Error, PlanFactsReader};
use unstick_core::Rules;

pub fn run(data: &[u8]) {
    let whole = read([data]);
    let cut = read(crate::pieces(data));
    assert_eq!(whole, cut, "the cuts changed the result");

    if serde_json::from_slice::<Value>(data).is_ok()
        && let Err(Error::Plan(message)) = &whole
    {
        let faults = ["not valid JSON", "truncated", "other text follows"];
        let disagrees = faults.iter().any(|fault| message.contains(fault));
        assert!(!disagrees, "serde_json reads it, but {message}");
    }

    let plan = || serde_json::from_slice(data).ok();
    if let Some((approved, again)) = plan().zip(plan()) {
        let approval = Approval::new(approved, Basis::default());
        approval.scope();
        crate::json(&approval.variable_file());
        approval.departures(again, &Basis::default());
    }
}

fn read<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<CheckReport, Error> {
    let mut reader = PlanFactsReader::new(Rules::builtin());
    for piece in pieces {
        reader.push(piece)?;
    }
    let plan = reader.finish()?;
    plan.provisioned();
    Ok(crate::report(None, Some(&plan)))
}
