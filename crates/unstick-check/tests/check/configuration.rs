use unstick_check::{Error, Input, Loader, Options, check};
use unstick_core::Rules;

use crate::{brief, load, run, try_load};

fn with_command(command: &str) -> String {
    format!(
        "resource \"terraform_data\" \"a\" {{\n  provisioner \"local-exec\" {{\n    when = destroy\n    command = {command}\n  }}\n}}\n"
    )
}

fn count(text: &str) -> usize {
    run(Some(&load(text)), None).findings.len()
}

#[test]
fn only_what_terraform_refuses_is_reported() {
    let legal = r#""${self.id} ${count.index} ${each.key} ${path.module} ${terraform.workspace} $${var.a} ${join("", [for k, v in self.input : v.x if k != ""])} %{for x in self.input}${x}%{endfor}""#;
    assert_eq!(count(&with_command(legal)), 0);
    for illegal in [
        "each.value",
        "self.input[var.a]",
        "{ (local.a) = 1 }",
        "[for x in x : x]",
        "<<-E\n  ${var.a}\n  E",
    ] {
        assert_eq!(count(&with_command(illegal)), 1, "{illegal}");
    }
    assert_eq!(
        count(&with_command("var.a").replace("when = destroy", "on_failure = continue")),
        0
    );
    assert_eq!(
        count(&with_command("var.a").replace("destroy", "\"destroy\"")),
        1
    );
}

#[test]
fn json_and_removed_blocks_are_checked() {
    let json = r#"{"resource": {"null_resource": {"a": [{
        "provisioner": [{"local-exec": {"when": "destroy", "command": "${self.id}"}},
          {"local-exec": {"when": "destroy", "environment": {"A": ["${var.a}"]}}}]
    }]}}}"#;
    let removed = with_command("var.a").replace(
        "resource \"terraform_data\" \"a\" {",
        "removed {\n  from = aws_vpc.b",
    );
    let report = run(
        Some(&try_load(&[("a.tf.json", json), ("b.tofu", &removed)]).unwrap()),
        None,
    );
    assert_eq!(
        brief(&report),
        [
            "error destroy-provisioner null_resource.a",
            "error destroy-provisioner aws_vpc.b"
        ]
    );
    assert_eq!(report.findings[0].location.as_ref().unwrap().line, 3);
    assert!(report.findings.iter().all(|finding| !finding.fixable));
}

#[test]
fn create_before_destroy_is_read_after_overrides() {
    let role = "resource \"aws_iam_role\" \"a\" {\n  name = \"x\"\n  lifecycle {\n    create_before_destroy = true\n  }\n}\n";
    assert_eq!(
        brief(&run(Some(&load(role)), None)),
        ["warning name-collision aws_iam_role.a"]
    );
    let off = role.replace("true", "false");
    let overridden = try_load(&[("main.tf", role), ("a_override.tf", &off)]).unwrap();
    assert!(run(Some(&overridden), None).findings.is_empty());
    let skipped = with_command("self.id").replacen(
        "{\n",
        "{\n lifecycle {\n create_before_destroy = true\n }\n",
        1,
    );
    assert_eq!(
        brief(&run(Some(&load(&skipped)), None)),
        ["warning skipped-provisioner terraform_data.a"]
    );
}

#[test]
fn the_loader_asks_once_for_each_local_module_and_lists_the_missing() {
    let call = |name, source| format!("module \"{name}\" {{\n  source = \"{source}\"\n}}\n");
    let (mut loader, mut asked) = (Loader::new(["./env/".to_owned()]), Vec::new());
    while let Some(directory) = loader.wanted().map(str::to_owned) {
        let text = match directory.as_str() {
            "env" => Some(call("a", "../lib") + &call("b", "./../lib/") + &call("c", "x/y/aws")),
            "lib" => Some(call("back", "../env") + &call("gone", "./gone")),
            _ => None,
        };
        loader
            .supply(text.map(|text| ("main.tf".to_owned(), text)))
            .unwrap();
        asked.push(directory);
    }
    assert_eq!(asked, ["env", "lib", "lib/gone"]);
    assert_eq!(
        run(Some(&loader.finish().unwrap()), None).missing_modules,
        ["lib/gone"]
    );
}

#[test]
fn a_syntax_error_names_its_line_without_quoting_it() {
    let error = try_load(&[("main.tf", "\nlocals { password = \"hunter2\" ! }\n")]).unwrap_err();
    assert!(error.to_string().starts_with("main.tf:2: "), "{error}");
    assert!(!error.to_string().contains("hunter2"));
    assert_eq!(
        try_load(&[(".#main.tf", "!"), ("x/a.tf", "!")]).unwrap_err(),
        Error::NoFiles(".".into())
    );
}

#[test]
fn deep_nesting_is_refused_before_the_stack_is() {
    let shapes = [
        ("(", ")"),
        ("[", "]"),
        ("{a=", "}"),
        ("\"${", "}\""),
        ("f(", ")"),
        ("a?b:", ""),
        ("a[", "]"),
    ];
    let refuse_all = move || {
        for (open, close) in shapes {
            let value = format!("{}a{}", open.repeat(50_000), close.repeat(50_000));
            assert!(
                try_load(&[("main.tf", &with_command(&value))]).is_err(),
                "{open}"
            );
        }
        assert!(try_load(&[("main.tf", &"a {\n".repeat(50_000))]).is_err());
        assert_eq!(
            count(&with_command(&("!-1 + ".repeat(50_000) + "var.a"))),
            1
        );
        assert!(try_load(&[("main.tf.json", &"[".repeat(50_000))]).is_err());
    };
    // A WASM module has 1 MB, but unoptimised frames are several times the size of its own.
    let thread = std::thread::Builder::new().stack_size(3 << 20);
    thread.spawn(refuse_all).unwrap().join().unwrap();
}

#[test]
fn comments_suppress_the_line_or_block_that_they_are_on_or_above() {
    let text = with_command("var.a");
    let marked =
        |anchor: &str, comment: &str| count(&text.replace(anchor, &format!("{comment}\n{anchor}")));
    for anchor in ["resource", "provisioner", "command"] {
        assert_eq!(
            marked(
                anchor,
                "# unstick:ignore destroy-provisioner\n# The reason."
            ),
            0,
            "{anchor}"
        );
    }
    assert_eq!(marked("resource", "// unstick:ignore"), 0);
    assert_eq!(
        count(&with_command(
            "var.a # unstick:ignore final-snapshot, destroy-provisioner"
        )),
        0
    );
    assert_eq!(marked("resource", "# unstick:ignore final-snapshot"), 1);
    assert_eq!(marked("resource", "# unstick:ignore\n"), 1);
}

#[test]
fn options_suppress_by_check_address_or_path() {
    let files = [
        ("main.tf", "module \"m\" {\n source = \"./lib\"\n}\n"),
        ("lib/a.tf", &with_command("var.a")),
    ];
    let configuration = try_load(&files).unwrap();
    let suppressed = |options: &str| {
        let input = Input {
            configuration: Some(&configuration),
            ..Input::default()
        };
        let options: Options = toml::from_str(options).unwrap();
        check(input, Rules::builtin(), &options).map(|report| report.suppressed)
    };
    assert_eq!(suppressed("ignore = ['destroy-provisioner']"), Ok(1));
    for (place, expected) in [
        ("module.m", 1),
        ("./lib/", 1),
        ("lib/a.tf", 1),
        ("li", 0),
        ("module.mm", 0),
    ] {
        assert_eq!(
            suppressed(&format!("ignore_at.destroy-provisioner = ['{place}']")),
            Ok(expected),
            "{place}"
        );
    }
    assert_eq!(
        suppressed("ignore = ['typo']"),
        Err(Error::UnknownCheck("typo".into()))
    );
}
