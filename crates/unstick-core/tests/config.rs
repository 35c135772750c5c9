//! Reading `unstick.toml`.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use unstick_core::config::*;
use unstick_core::{Kind, Op};

fn error(text: &str) -> String {
    Config::parse("unstick.toml", text).unwrap_err().to_string()
}

#[test]
fn a_type_overrides_the_top_level() {
    let text = r#"
        timeout = "1h30m"
        patience = { busy = 60, throttled = "2m" }
        [resource.aws_subnet]
        patience.busy = "500ms"
        drain = ["./drain", "--all"]
        state = "echo $UNSTICK_ID"
    "#;
    let config = Config::parse("unstick.toml", text).unwrap();
    let subnet = config.settings(Some("aws_subnet"));
    assert_eq!(subnet.timeout, Some(5400.0));
    assert_eq!(
        subnet.patience,
        [(Kind::Busy, 0.5), (Kind::Throttled, 120.0)].into()
    );
    assert_eq!(
        subnet.state,
        Some(Command::Shell("echo $UNSTICK_ID".into()))
    );
    assert!(matches!(subnet.drain, Some(Command::Program(words)) if words.len() == 2));
    let vpc = config.settings(Some("aws_vpc"));
    assert_eq!((vpc.patience[&Kind::Busy], vpc.drain), (60.0, None));
}

#[test]
fn only_plain_values_of_a_fitting_size_reach_a_command() {
    let values =
        serde_json::json!({"id": 7, "on": true, "tags": {}, "nul": "\0", "big": "x".repeat(5000)});
    let attributes = values.as_object().unwrap().iter();
    let blockers = ["a".into(), "b".into()];
    let all = Command::environment("t", Op::Delete, attributes, &blockers);
    let lines: Vec<_> = all
        .iter()
        .map(|(name, it)| format!("{}={it}", name.trim_start_matches("UNSTICK_")))
        .collect();
    assert_eq!(
        lines,
        [
            "ATTR_ID=7",
            "ATTR_ON=true",
            "BLOCKERS=a\nb",
            "ID=7",
            "OP=delete",
            "TYPE=t"
        ]
    );
}

#[test]
fn a_state_is_read_as_tools_print_it() {
    for output in ["ACTIVE", "\"ACTIVE\"\n", "\u{feff}\r\n ACTIVE \r\n"] {
        assert_eq!(Command::state_in(output).unwrap().state.unwrap(), "ACTIVE");
    }
    let explained = Command::state_in("ERROR\nno stock\n").unwrap();
    assert_eq!(explained.message.unwrap(), "no stock");
    assert_eq!(Command::state_in("\n"), None);
    assert_eq!(Command::state_in("{\"token\": \"x\"}"), None);
}

#[test]
fn mistakes_name_the_file_and_line() {
    assert!(error("\n\ntimeot = 3").starts_with("unstick.toml:3: unknown field `timeot`"));
    assert!(error("[resource.a]\ndrian = 'x'").starts_with("unstick.toml:2: unknown field"));
    assert!(error("[patience]\nbusyy = 1").starts_with("unstick.toml:2: unknown variant"));
    assert!(error("timeout = 'soon'").contains("such as \"90s\""));
    assert!(error("timeout = -1").contains("such as \"90s\""));
    assert!(error("timeout = inf").contains("up to a year"));
    assert!(error("[resource.a]\nstate = 1").contains("a shell command"));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let clean = Config::parse("f", "timeout = 5\n[check]\nignore = ['a']\n");
    assert_eq!(
        Config::parse("f", "\u{feff}timeout = 5\r\n[check]\r\nignore = ['a']\r\n"),
        clean
    );
}
