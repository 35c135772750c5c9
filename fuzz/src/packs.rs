//! TOML: a rule pack, or `unstick.toml`.

use unstick_core::config::Config;
use unstick_core::{Intent, Op, Rules};

pub fn run(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let lines = 1..=text.split('\n').count();
    match Config::parse("unstick.toml", &text) {
        Ok(config) => assert!(config.settings(None).timeout.is_none_or(f64::is_finite)),
        Err(error) => assert!(lines.contains(&error.line)),
    }
    match Rules::builtin().with_pack("pack.toml", &text) {
        Ok(rules) => use_pack(&rules, &text),
        Err(error) => assert!(lines.contains(&error.line)),
    }
}

/// The pack's own text has the words that its rules and tables look for.
fn use_pack(rules: &Rules, text: &str) {
    let op = Some(Op::Create);
    crate::errors::assert_is_safe(&rules.classify(&text.into(), op), op);
    let unsaved = rules.classify(
        &format!("Error: Failed to save state\n\n{text}")
            .as_str()
            .into(),
        op,
    );
    assert!(!unsaved.healable, "a pack overrode a final rule");
    let mut strings = text.split('"').skip(1).step_by(2).take(12);
    let resource = strings.next().unwrap_or_default();
    for state in strings {
        rules.decide(resource, state, Intent::Delete);
    }
}
