//! The comment on a failed run. It quotes no error text, which can echo a secret, and which the
//! run's page shows anyway.

use super::advice::{Advice, Import};
use super::count;
use super::markdown::{code, prose};
use serde_json::json;
use unstick_logs::LogGroup;

/// How every comment starts, and how an earlier one is known.
pub(super) const SIGNATURE: &str = "**unstick diagnosis:**";

const MOST_GROUPS: usize = 10;
const MOST_NAMES: usize = 5;
const LONGEST_NAME: usize = 200;
const LONGEST_REMEDY: usize = 600;

pub(super) fn body(applied: bool, advice: Advice, groups: &[LogGroup]) -> String {
    let phase = if applied { "apply" } else { "plan" };
    let errors = match groups.iter().map(|group| group.count as usize).sum() {
        0 => "no error in its log".to_owned(),
        total => count(total, "error"),
    };
    let mut text = format!(
        "{SIGNATURE} the {phase} failed with {errors}.\n\n\
         - **Will a new run help?** {}\n- **Refresh first?** {}\n- **Import first?** {}",
        advice.rerun(),
        advice.refresh(),
        advice.import(),
    );
    for group in groups.iter().take(MOST_GROUPS) {
        text += &describe(group, applied);
    }
    if groups.len() > MOST_GROUPS {
        text += "\n\nThere are more; `unstick explain` on the log lists them all.";
    }
    json!({ "data": { "type": "comments", "attributes": { "body": text } } }).to_string()
}

fn describe(group: &LogGroup, applied: bool) -> String {
    let (first, found) = (&group.first, &group.first.diagnosis);
    let mut text = format!("\n\n**{}**", found.kind.as_str().replace('_', " "));
    if let Some(op) = first.op.filter(|_| applied) {
        text += &format!(" on {op}");
    }
    if group.count > 1 {
        text += &format!(", {} times", group.count);
    }
    text += &format!(" (log line {})\n", first.line);
    text += &names("Resource", &group.addresses);
    text += &names("Declared at", &group.locations);
    text += &names("Blocked by", &found.blockers);
    text += &names("Zone", &found.zones);
    if Advice::on(first, applied).import == Import::IfItWasMade {
        text += "\n- First look for it in the cloud. If it exists and state lacks it, add an `import` block. If state has it as tainted, a new run will replace it.";
    }
    text + "\n- Remedy: " + &prose(&found.remedy, LONGEST_REMEDY)
}

fn names(label: &str, names: &[String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    let shown = names.iter().take(MOST_NAMES);
    let shown = Vec::from_iter(shown.map(|name| code(name, LONGEST_NAME))).join(", ");
    let more = if names.len() > MOST_NAMES {
        ", …"
    } else {
        ""
    };
    format!("\n- {label}: {shown}{more}")
}
