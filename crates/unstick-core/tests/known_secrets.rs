//! Hiding the values that are known to be secret.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use unstick_core::secrets::*;

fn knowing(value: Value) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.add(&value);
    secrets
}

#[test]
fn a_secret_is_hidden_in_every_form() {
    let secrets = knowing(json!(["Open \"sesame\"/7", "first-line\nsecond-line"]));
    for form in [
        "Open \"sesame\"/7",
        "open \\\"sesame\\\"/7",
        "Open%20%22sesame%22%2F7",
        "Open+%22sesame%22%2f7",
        "4f70656e2022736573616d65222f37",
        "second-line",
    ] {
        assert_eq!(secrets.mask(&format!("é {form}!")), "é [redacted]!");
    }
    for prefix in ["", "a", "ab"] {
        let encoded = BASE64_STANDARD.encode(format!("{prefix}Open \"sesame\"/7"));
        let masked = secrets.mask(&encoded);
        assert!(masked.replace(HIDDEN, "").len() <= 8, "{masked}");
    }
}

#[test]
fn each_languages_quoting_is_known() {
    let secrets = knowing(json!("it's <é> \"/"));
    for form in [
        r#"it's <\u00e9> \"/"#,
        r#"it's \u003cé\u003e \"/"#,
        r#"it\'s <é> "/"#,
        "it%27s%20%3C%C3%A9%3E%20%22/",
        "it's%20%3C%C3%A9%3E%20%22/",
    ] {
        assert_eq!(secrets.mask(form), HIDDEN, "{form}");
    }
}

#[test]
fn a_secret_that_is_part_of_another_has_forms_of_its_own() {
    let secrets = knowing(json!(["login Tr0ub/4dor", "Tr0ub/4dor", 739_154]));
    assert_eq!(secrets.mask("Tr0ub%2F4dor 739154"), "[redacted] [redacted]");
}

#[test]
fn secrets_that_overlap_leave_nothing_and_short_ones_change_nothing() {
    let secrets = knowing(json!(["abcdef", "defghi", "a", 10, true, "the resource"]));
    assert_eq!(
        secrets.mask("abcdefghi a 10 resource"),
        "[redacted] a 10 resource"
    );
}

#[test]
fn state_says_what_is_sensitive() {
    let name = |name| json!({"type": "get_attr", "value": name});
    let index = json!({"type": "index", "value": {"value": 1, "type": "number"}});
    let state = json!({
        "outputs": {"a": {"value": "first", "sensitive": true}, "b": {"value": "plain"}},
        "resources": [{"instances": [{
            "attributes": {"list": ["plain", "second"], "any": {"value": "third", "type": "string"}},
            "sensitive_attributes": [[name("list"), index], [name("any")]],
        }]}],
    });
    let mut secrets = Secrets::default();
    secrets.add_state(state.to_string().as_bytes());
    let masked = secrets.mask("first second third plain string");
    assert_eq!(masked.replace("[redacted] ", ""), "plain string");
}
