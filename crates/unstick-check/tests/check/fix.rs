use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use unstick_check::{Fix, Options, Severity, fix};
use unstick_core::Rules;

use crate::{load, run, try_load};

fn fix_text(text: &str) -> Fix {
    fix(&load(text), Rules::builtin(), &Options::default())
}

/// The rewritten text, which must be legal and need no second rewrite.
fn fixed(text: &str) -> String {
    let result = fix_text(text);
    assert_eq!(result.declined, []);
    let new = result.files["main.tf"].clone();
    assert_eq!(run(Some(&load(&new)), None).findings, []);
    assert_eq!(fix_text(&new), Fix::default());
    new
}

fn server(arguments: &str) -> String {
    format!(
        "resource \"aws_instance\" \"a\" {{\n  provisioner \"local-exec\" {{\n    when = destroy\n    {arguments}\n  }}\n}}\n"
    )
}

#[test]
fn a_resource_that_names_itself_is_fixed_in_place() {
    let counted = |reference| {
        server(&format!("command = {reference}")).replacen("{\n", "{\n  count = 2\n", 1)
    };
    assert_eq!(
        fixed(&counted("aws_instance.a[count.index].id")),
        counted("self.id")
    );
    assert!(fixed(&counted("aws_instance.a[0].id")).contains("terraform_data"));
}

#[test]
fn comments_layout_line_endings_and_the_bom_are_kept() {
    let (before, after) = (include_str!("fix/before.tf"), include_str!("fix/after.tf"));
    assert_eq!(fixed(before), after);
    let windows =
        |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n").replace("  ", "\t"));
    assert_eq!(
        fixed(&windows(before)).replace([' ', '\t'], ""),
        windows(after).replace([' ', '\t'], "")
    );
    assert!(fixed(server("command = var.a").trim_end()).contains("}\n\n# Is destroyed"));
}

#[test]
#[rustfmt::skip]
fn expressions_keep_their_meaning() {
    let others = "locals {\n  key = file(var.key_path)\n  db = { host = \"h\", password = \"p\" }\n}\ndata \"local_file\" \"k\" {\n  filename = var.ssh_key\n}\n";
    let cases = [
        ("!var.on ? aws_eip.b[0].id : -var.n", "!self.input.on ? self.input.b_id : -self.input.n", "try(aws_eip.b[0].id, null)"),
        ("try(var.a.b, self.id)", "self.input.a_b", "try(var.a.b, aws_instance.a.id)"),
        ("[for n in var.list : var.ips[n].v4]", "[for n in self.input.list : self.input.ips[n].v4]", "= var.ips\n"),
        ("var.ips[self.id]", "self.input.ips", "var.ips[aws_instance.a.id]"),
        ("\"${var.a} ${local.a} ${var.a}\"", "\"${self.input.a} ${self.input.a_2} ${self.input.a}\"", "a_2 = local.a"),
        ("templatefile(var.t, { a = aws_eip.b[*].id })", "templatefile(self.input.t, { a = self.input.b_id })", "aws_eip.b[*].id"),
        ("\"curl http://${var.a}:${var.b}/\"", "\"curl http://${self.input.a}:${self.input.b}/\"", "= var.b"),
        ("local.key", "file(self.input.key_path)", "= var.key_path"),
        ("data.local_file.k.content", "file(self.input.ssh_key)", "= var.ssh_key"),
        ("local.db.host", "self.input.db_host", "= local.db.host"),
        ("\"kubectl delete secret ${var.name}\"", "\"kubectl delete secret ${self.input.name}\"", "= var.name"),
    ];
    for (before, after, input) in cases {
        let new = fixed(&(server(&format!("command = {before}")) + others));
        assert!(new.contains(&format!("command = {after}\n")) && new.contains(input), "{new}");
    }
}

#[test]
fn no_secret_is_copied_into_state() {
    let others = r#"
        variable "a" { sensitive = true }
        variable "e" { ephemeral = true }
        variable "db" { type = object({ host = string, password = string }) }
        locals {
          b = "x${var.a}"
          c = { inner = file("k") }
          url = "postgres://app:hunter2@db/app"
          marked = sensitive("x")
        }
        resource "terraform_data" "t" { input = var.a }
        module "remote" { source = "a/b/c" }
    "#;
    let references = [
        "var.a",
        "file(var.a)",
        "nonsensitive(var.a)",
        "try(local.x, var.a)",
        "var.e",
        "local.b",
        "local.c.inner",
        "local.url",
        "local.marked",
        "jsonencode(var.db)",
        "var.adminPassword",
        "var.settings[\"api_token\"]",
        "tls_private_key.k.private_key_pem",
        "random_password.p.result",
        "data.aws_ssm_parameter.p.value",
        "ephemeral.x_y.z.id",
        "terraform_data.t.output",
        "module.remote.out",
        "jsonencode(aws_db_instance.d)",
        "\"${var.x} ${self.user_data}\"",
        "\"mysql --password='${var.x}'\"",
        "\"psql postgres://app:${var.x}@db/app\"",
        "\"curl -u ${var.user}:${var.x} host\"",
        "sensitive(var.x)",
    ];
    let commands = references.map(|reference| format!("command = {reference}"));
    let slots = [
        "environment = { DB_PASS = var.x }",
        "connection {\n private_key = var.x\n}",
    ];
    for arguments in commands.iter().map(String::as_str).chain(slots) {
        let result = fix_text(&(server(arguments) + others));
        assert!(result.files.is_empty(), "{arguments}");
        assert!(
            result.declined[0].message.contains("copied into state"),
            "{result:?}"
        );
    }
}

#[test]
fn what_a_provider_or_a_module_may_mark_as_sensitive_is_not_copied() {
    let others = r#"
        locals { seed = upper(random_bytes.s.hex) }
        module "near" { source = "./near" }
        module "far" { source = "a/b/c" }
        resource "aws_vpc" "tagged" { tags = { a = random_bytes.s.hex } }
        resource "aws_vpc" "each" {
          for_each = { a = random_bytes.s.hex }
          tags     = { a = each.value }
        }
        resource "kubernetes_service" "nested" {
          metadata {
            name      = random_bytes.s.hex
            namespace = "plain"
          }
        }
        resource "kubernetes_service" "dynamic" {
          dynamic "metadata" {
            for_each = [1]
            content { name = local.seed }
          }
        }
    "#;
    let near = "output \"name\" { value = random_bytes.s.hex }\noutput \"ip\" { value = aws_eip.a.public_ip }";
    let fix_command = |command: &str| {
        let main = server(&format!("command = {command}")) + others;
        let configuration = try_load(&[("main.tf", &main), ("near/main.tf", near)]).unwrap();
        fix(&configuration, Rules::builtin(), &Options::default())
    };
    for command in [
        "random_bytes.s.hex",
        "acme_pool.a.name",
        "aws_redshiftserverless_namespace.a.admin_username",
        "data.acme_pool.a.endpoint",
        "data.terraform_remote_state.a.outputs.name",
        "\"${var.a} ${self.anything}\"",
        "file(acme_pool.a.path)",
        "try(var.a, local.seed)",
        "var.names[local.seed]",
        "module.near.name",
        "module.far.name",
        "file(module.far.path)",
        "aws_vpc.tagged.tags.a",
        "aws_vpc.each[\"a\"].tags.a",
        "kubernetes_service.nested.metadata[0].name",
        "kubernetes_service.nested.metadata",
        "kubernetes_service.dynamic.metadata[0].name",
    ] {
        let result = fix_command(command);
        assert!(result.files.is_empty(), "{command}");
        assert!(
            result.declined[0].message.contains("sensitive"),
            "{result:?}"
        );
    }
    for command in [
        "random_id.s.hex",
        "acme_pool.a.id",
        "data.aws_vpc.a.cidr_block",
        "module.near.ip",
        "kubernetes_service.nested.metadata[0].namespace",
    ] {
        assert_eq!(fix_command(command).declined, [], "{command}");
    }
}

#[test]
fn a_secret_that_a_caller_passes_in_is_not_copied() {
    let root = "module \"m\" {\n  source = \"./m\"\n  x = file(\"id_rsa\")\n}\n";
    let configuration = try_load(&[("main.tf", root), ("m/main.tf", &server("command = var.x"))]);
    let result = fix(
        &configuration.unwrap(),
        Rules::builtin(),
        &Options::default(),
    );
    assert!(result.files.is_empty() && result.declined[0].message.contains("file's content"));
}

#[test]
fn what_has_no_safe_rewrite_is_declined_with_the_reason() {
    let plain = server("command = var.a");
    let cases = [
        (
            plain.replacen("{\n", "{\n lifecycle { create_before_destroy = true }\n", 1),
            "create_before_destroy",
        ),
        (plain.replace("aws_instance", "kubernetes_manifest"), "`id`"),
        (
            plain.clone() + "terraform { required_version = \"~> 0.11.0\" }\n",
            "required_version",
        ),
        (server("command = try(file(var.a), \"\")"), "`try`"),
    ];
    for (text, reason) in cases {
        let result = fix_text(&text);
        assert!(
            result.files.is_empty() && result.declined[0].message.contains(reason),
            "{result:?}"
        );
        let report = run(Some(&load(&text)), None);
        assert!(
            report
                .findings
                .iter()
                .any(|f| !f.fixable && f.remedy.contains(reason))
        );
    }
}

#[test]
fn companions_get_free_names_and_suppressed_blocks_stay() {
    let plain = server("command = var.a");
    let new = fixed(&(plain.clone() + &plain.replace("aws_instance", "aws_eip")));
    assert!(new.contains("\"a_destroy\"") && new.contains("\"aws_eip_a_destroy\""));
    assert_eq!(
        fix_text(&format!("# unstick:ignore\n{plain}")),
        Fix::default()
    );
}

#[test]
fn comments_and_references_that_span_lines_stay_whole() {
    let text = server("command = \"${var\n.a}\"")
        .replacen("{\n", "{\n  ami = 1 /* a\n  b */\n", 1)
        .replace("  }\n}\n", "  } /* c\n  d */\n} /* e\nf */\n");
    let new = fixed(&text);
    assert!(
        new.contains("ami = 1 /* a\n  b */\n} /* e\nf */\n"),
        "{new}"
    );
    assert!(new.ends_with("  } /* c\n  d */\n}\n"), "{new}");
    assert!(new.contains("a = (var\n.a)"), "{new}");
}

#[test]
fn create_before_destroy_is_inherited_from_dependents_only() {
    let with_eip = |command: &str, instance: &str| {
        server(command)
            + "locals {\n  id = aws_instance.a.id\n}\nresource \"aws_eip\" \"b\" {\n"
            + &format!("  instance = {instance}\n")
            + "  lifecycle { create_before_destroy = true }\n}\n"
    };
    let inherited = fix_text(&with_eip("command = var.a", "local.id"));
    assert!(inherited.declined[0].message.contains("a dependent's"));
    let legal = load(&with_eip("command = self.id", "local.id"));
    assert_eq!(
        run(Some(&legal), None).findings[0].check,
        "skipped-provisioner"
    );
    fixed(&with_eip("command = aws_eip.b.id", "var.other"));
}

#[test]
fn the_required_version_decides_the_companion_and_the_severity() {
    for (constraint, companion, severity) in [
        ("~> 0.12.0", "null_resource", Severity::Warning),
        ("~> 0.12", "null_resource", Severity::Error),
        ("< 1.4", "null_resource", Severity::Error),
        (">= 0.12", "terraform_data", Severity::Error),
    ] {
        let settings = format!("terraform {{ required_version = \"{constraint}\" }}\n");
        let text = settings + &server("command = var.a");
        assert_eq!(run(Some(&load(&text)), None).findings[0].severity, severity);
        assert!(fixed(&text).contains(&format!("resource \"{companion}\" \"a_destroy\"")));
    }
}

const SCRAPS: [&str; 16] = [
    "",
    "\n",
    "\r\n",
    "é",
    "\"",
    "${",
    "}",
    "[",
    ".",
    ".*",
    "/* a\nb */",
    "#",
    "<<E\n",
    "%{if a}",
    " ? a.b : ",
    "\\",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_is_refused_or_rewritten_into_a_legal_one(
        damage in prop::collection::vec((0..1000usize, 0..3usize, 0..SCRAPS.len()), 1..3),
    ) {
        let mut text: Vec<_> = include_str!("fix/before.tf").chars().collect();
        for (at, cut, scrap) in damage {
            let at = at % (text.len() - cut);
            text.splice(at..at + cut, SCRAPS[scrap].chars());
        }
        let text = String::from_iter(text);
        if let Ok(configuration) = try_load(&[("main.tf", &text)]) {
            run(Some(&configuration), None);
            for new in fix(&configuration, Rules::builtin(), &Options::default()).files.values() {
                prop_assert_eq!(run(Some(&load(new)), None).findings, [], "{}", new);
            }
        }
    }
}
