use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{brief, change, plan_of, run, try_read};

const FOUND: [&str; 1] = ["error deletion-protection aws_lb.a"];

fn plan(noise: &str) -> serde_json::Value {
    let before =
        json!({ noise: [noise, { "]": noise }], "enable_deletion_protection": true, "z": -1.5e3 });
    let mut plan = plan_of(&[change("aws_lb.a", "delete", before.clone(), json!(null))]);
    plan["planned_values"] = before;
    plan
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn chunks_layout_and_tricky_strings_change_nothing(
        noise in r#"[\\"{}\[\],:é\n a]{0,24}"#, chunk in 1..40usize, pretty: bool, bom: bool,
    ) {
        let plan = plan(&noise);
        let text = if pretty { format!("{plan:#}\n").replace('\n', "\r\n") } else { plan.to_string() };
        let text = if bom { format!("\u{feff}{text}") } else { text };
        let plan = try_read(text.as_bytes(), chunk).unwrap();
        prop_assert_eq!(brief(&run(None, Some(&plan))), FOUND);
    }

    #[test]
    fn damage_never_panics(at in 0..300usize, byte: u8, chunk in 1..40usize) {
        let mut bytes = plan("x").to_string().into_bytes();
        let at = at % bytes.len();
        bytes[at] = byte;
        if let Ok(plan) = try_read(&bytes, chunk) {
            prop_assert!(run(None, Some(&plan)).findings.len() <= 1);
        }
    }
}

#[test]
fn every_prefix_of_a_plan_is_called_truncated() {
    let text = plan("\\\"").to_string();
    for end in 1..text.len() {
        let error = try_read(&text.as_bytes()[..end], 7)
            .unwrap_err()
            .to_string();
        assert!(error.contains("truncated"), "{end}: {error}");
    }
}

#[test]
fn other_input_is_named() {
    let deep = format!(
        r#"{{"configuration":{{"provider_config":{{"a":{{"expressions":{}"#,
        "[".repeat(9999)
    );
    let cases: [(&[u8], &str); 14] = [
        (b"", "empty"),
        (b" \n\n\n\n", "empty"),
        (b"PK\x03\x04\x14\x00", "binary saved plan"),
        (b"\xff\xfe{\x00}\x00", "UTF-16"),
        (b"Terraform will perform the following actions:", "not JSON"),
        (
            br#"{"version":4,"terraform_version":"1.9.0","serial":1}"#,
            "state file",
        ),
        (br#"{"format_version":"1.0","values":{}}"#, "shows a state"),
        (
            b"{\"@level\":\"info\"}\n{\"@level\":\"info\"}\n",
            "log of `plan -json`",
        ),
        (b"[1]", "not a JSON object"),
        (b"{}", "not a Terraform plan"),
        (br#"{"resource_changes":[{"address":"a.b"}]}"#, "lacks"),
        (br#"{"resource_changes":["a.b"]}"#, "not an object"),
        (
            br#"{"format_version":"2.0","resource_changes":[]}"#,
            "format_version",
        ),
        (deep.as_bytes(), "nested too deeply"),
    ];
    for (input, cause) in cases {
        let error = try_read(input, 3).unwrap_err().to_string();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn huge_or_deep_values_that_no_check_reads_are_passed_over() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let text = plan(&"x".repeat(2 << 20))
        .to_string()
        .replace("-1500.0", &deep);
    let plan = try_read(text.as_bytes(), 4096).unwrap();
    assert_eq!(brief(&run(None, Some(&plan))), FOUND);
}

#[test]
fn a_terminals_lines_around_the_plan_are_passed_over() {
    let plan = plan("x");
    for (above, below) in [
        ("$ terraform show -json tfplan\n", "\n$ "),
        (
            "[me@host infra]$ tofu show -json ${PLAN}\r\n",
            "[me@host infra]$ ",
        ),
        (
            "[command]/bin/terraform-bin show -json\n",
            "\n::debug::stdout: {}\n",
        ),
    ] {
        for text in [
            format!("{above}{plan}{below}"),
            format!("{above}{plan:#}{below}"),
        ] {
            for chunk in [1, 4096] {
                let read = try_read(text.as_bytes(), chunk).unwrap();
                assert_eq!(brief(&run(None, Some(&read))), FOUND);
            }
        }
    }
    for (text, cause) in [
        (format!("{plan}\n{plan}"), "more JSON"),
        (format!("{plan}{plan}"), "more JSON"),
        (format!("{:#}", json!([plan])), "not a JSON object"),
        (
            "  # a_b.c will be created\n            {\n".repeat(900),
            "the text that `plan` prints",
        ),
    ] {
        let error = try_read(text.as_bytes(), 7).unwrap_err().to_string();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}
