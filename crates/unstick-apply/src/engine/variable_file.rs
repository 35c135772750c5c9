//! The strings in a file of variables.

use serde_json::{Map, Value};
use unstick_hcl as hcl;

/// The variables of a `.tfvars` or `.tfvars.json` file, as far as they are strings.
pub(super) fn values_in(text: &str) -> Map<String, Value> {
    let text = text.trim_start_matches('\u{feff}');
    let values = serde_json::from_str(text).ok().or_else(|| {
        let object = hcl::parse_expression(&format!("{{\n{text}\n}}")).ok()?;
        literals(&object).as_object().cloned()
    });
    values.unwrap_or_default()
}

/// The strings in `expression`, with the names that its objects give them.
pub(super) fn literals(expression: &hcl::Expression) -> Value {
    let named = |(name, it)| (name, literals(it));
    let members: Value = expression.members().map(named).collect();
    match expression.text() {
        Some(text) => text.replace("\\n", "\n").into(),
        None if members.as_object().is_some_and(|it| !it.is_empty()) => members,
        None => expression.children().into_iter().map(literals).collect(),
    }
}
