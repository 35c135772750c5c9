//! Each limit of docs/limits.md, just within it and just past it.

use serde_json::json;
use unstick_check::{MAX_FILE_BYTES, ModuleTree, Options, fix};
use unstick_core::Rules;

use crate::{load, run, try_load, try_read};

/// Asserts that the files for `limit` load, and that those for one more are refused for `cause`.
#[track_caller]
fn assert_limit(limit: usize, cause: &str, files: impl Fn(usize) -> Vec<(String, String)>) {
    ModuleTree::from_files(".", files(limit)).unwrap();
    let error = ModuleTree::from_files(".", files(limit + 1)).unwrap_err();
    assert!(error.to_string().contains(cause), "{error}");
}

fn file(name: &str, text: impl ToString) -> Vec<(String, String)> {
    vec![(name.to_owned(), text.to_string())]
}

fn illegal(command: &str) -> String {
    format!(
        "resource \"terraform_data\" \"a\" {{\n  provisioner \"local-exec\" {{\n    when = destroy\n    command = {command}\n  }}\n}}\n"
    )
}

#[test]
fn a_file_has_a_size() {
    assert_limit(MAX_FILE_BYTES, "larger than 16 MiB", |n| {
        file("a.tf", "#".repeat(n))
    });
}

#[test]
fn a_file_has_a_depth() {
    assert_limit(128, "128 levels", |n| {
        file("a.tf", "a {\n".repeat(n) + &"}\n".repeat(n))
    });
    assert_limit(127, "recursion limit", |n| {
        file("a.tf.json", "[".repeat(n) + &"]".repeat(n))
    });
}

#[test]
fn labels_have_a_length() {
    let name = |n| "a".repeat(n);
    assert_limit(1024, "1 KiB", |n| {
        file("a.tf", format!("output \"{}\" {{}}", name(n)))
    });
    assert_limit(1024, "1 KiB", |n| {
        file("a.tf.json", json!({ "output": { name(n): {} } }))
    });
}

#[test]
fn only_so_many_blocks_share_an_address() {
    assert_limit(256, "256 times", |n| {
        file("a.tf", "terraform {}\n".repeat(n))
    });
    load(&"moved {}\nlocals {}\n".repeat(300));
}

#[test]
fn modules_have_a_depth() {
    let call = "module \"m\" { source = \"./m\" }";
    let module = |depth| ("m/".repeat(depth) + "a.tf", call.to_owned());
    assert_limit(64, "more than 64 deep", |n| (0..=n).map(module).collect());
}

#[test]
fn a_value_that_cannot_be_traced_to_its_end_is_not_copied() {
    let declined = |locals: usize| {
        let chain = (0..locals).map(|n| format!("v{n} = local.v{}\n", n + 1));
        let text = format!(
            "locals {{\n{}}}\n{}",
            String::from_iter(chain),
            illegal("local.v0")
        );
        fix(&load(&text), Rules::builtin(), &Options::default()).declined
    };
    assert_eq!(declined(9_999), []);
    assert!(declined(10_000)[0].message.contains("too many values"));
}

#[test]
fn only_so_deep_an_expression_is_rewritten() {
    let declined = |n| {
        let text = illegal(&format!("{}var.a{}", "[".repeat(n), "]".repeat(n)));
        fix(&load(&text), Rules::builtin(), &Options::default()).declined
    };
    assert_eq!(declined(63), []);
    assert!(declined(64)[0].message.contains("64 levels"));
}

#[test]
fn a_marker_counts_only_so_far_above() {
    let found = |lines| {
        let text = format!(
            "# unstick:ignore\n{}{}",
            "#\n".repeat(lines),
            illegal("var.a")
        );
        run(Some(&load(&text)), None).findings.len()
    };
    assert_eq!([found(199), found(200)], [0, 1]);
}

#[test]
fn columns_count_characters_on_a_long_line() {
    let text = illegal(&format!("\"{}${{var.a}}\"", "é".repeat(1000)));
    let report = run(Some(&load(&text)), None);
    let at = report.findings[0].location.as_ref().unwrap();
    assert_eq!((at.line, at.column, at.end_column), (4, 1018, 1023));
}

#[test]
fn utf_16_is_named() {
    for (name, text) in [
        ("a.tf", "\u{fffd}\u{fffd}a\0 \0{\0}\0"),
        ("a.tf.json", "{\0}\0"),
    ] {
        let error = try_load(&[(name, text)]).unwrap_err();
        assert!(error.to_string().contains("not UTF-8"), "{error}");
    }
}

#[test]
fn a_plan_has_a_depth() {
    let read = |modules| {
        let open = r#"{"module_calls":{"m":{"module":"#.repeat(modules);
        let root = format!("{open}{{}}{}", "}}}".repeat(modules));
        let plan = format!(r#"{{"resource_changes":[],"configuration":{{"root_module":{root}}}}}"#);
        try_read(plan.as_bytes(), 4096)
    };
    read(84).unwrap();
    assert!(read(85).unwrap_err().to_string().contains("too deeply"));
}

#[test]
fn a_reference_of_any_length_is_rewritten() {
    let text = illegal(&format!("var.{}", "a".repeat(70_000)));
    assert_eq!(
        fix(&load(&text), Rules::builtin(), &Options::default())
            .fixed
            .len(),
        1
    );
}
