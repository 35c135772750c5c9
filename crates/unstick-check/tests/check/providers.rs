use serde_json::{Value, json};
use unstick_check::{Input, Options, check};
use unstick_core::Rules;

use crate::{brief, change, load, plan_of, read, run, try_load};

/// 2026-01-01T00:00:00Z.
const MADE: i64 = 1_767_225_600;

fn plan_with_token(reference: &str, changes: &[Value]) -> Value {
    let uses = |reference| json!({ "references": [reference] });
    let mut plan = plan_of(changes);
    plan["timestamp"] = "2026-01-01T00:00:00Z".into();
    plan["configuration"] = json!({
        "provider_config": { "kubernetes": { "expressions": {
            "token": uses(reference),
            "host": { "references": ["module.eks.host", "module.eks"] },
        } } },
        "root_module": {
            "resources": [
                { "address": "data.aws_eks_cluster_auth.a", "expressions": { "name": uses("var.name") } },
                { "address": "kubernetes_secret.other", "provider_config_key": "kubernetes.other" },
            ],
            "module_calls": { "eks": { "module": {
                "outputs": { "host": { "expression": uses("terraform_data.cluster[0].output") } },
                "resources": [{ "address": "terraform_data.cluster", "provisioners": [{ "type": "local-exec" }] }],
            } } },
        },
    });
    plan
}

fn found_after(minutes: i64, plan: &Value) -> Vec<String> {
    let plan = read(plan);
    let input = Input {
        configuration: None,
        plan: Some(&plan),
        now: Some(MADE + minutes * 60),
    };
    brief(&check(input, Rules::builtin(), &Options::default()).unwrap())
}

fn create(address: &str) -> Value {
    change(address, "create", json!(null), json!({}))
}

const TOKEN: &str = "data.aws_eks_cluster_auth.a.token";

#[test]
fn a_frozen_token_expires_with_the_plans_age() {
    let plan = plan_with_token(TOKEN, &[create("kubernetes_secret.a")]);
    assert_eq!(
        found_after(14, &plan),
        ["warning short-lived-token provider.kubernetes"]
    );
    assert_eq!(
        found_after(15, &plan),
        ["error expired-token provider.kubernetes"]
    );
}

#[test]
fn a_token_that_is_read_in_the_apply_or_never_used_has_not_expired() {
    let mut deferred = change(
        "data.aws_eks_cluster_auth.a",
        "read",
        json!(null),
        json!({}),
    );
    deferred["mode"] = "data".into();
    let plan = plan_with_token(TOKEN, &[create("kubernetes_secret.a"), deferred]);
    assert_eq!(
        found_after(99, &plan),
        ["warning short-lived-token provider.kubernetes"]
    );
    assert!(
        found_after(
            99,
            &plan_with_token(TOKEN, &[create("kubernetes_secret.other")])
        )
        .is_empty()
    );
}

#[test]
fn a_token_behind_a_local_is_only_suspected_from_a_plan_alone() {
    let plan = plan_with_token("local.token", &[create("kubernetes_secret.a")]);
    assert_eq!(
        found_after(99, &plan),
        ["warning expired-token provider.kubernetes"]
    );
}

#[test]
fn a_replaced_resource_is_traced_through_module_outputs() {
    let cluster = |actions| {
        change(
            "module.eks.terraform_data.cluster[0]",
            actions,
            json!({}),
            json!({}),
        )
    };
    let replaced = plan_with_token("var.token", &[cluster("delete,create")]);
    assert_eq!(
        found_after(0, &replaced),
        ["warning provider-from-replaced provider.kubernetes"]
    );
    assert!(found_after(0, &plan_with_token("var.token", &[cluster("update")])).is_empty());
    let provisioned = read(&replaced).provisioned();
    assert_eq!(provisioned[0].address, "module.eks.terraform_data.cluster");
    assert!(provisioned[0].local_exec);
}

#[test]
fn a_token_is_traced_through_locals_and_variables() {
    let root = "locals {\n  t = data.google_client_config.a.access_token\n}\nmodule \"apps\" {\n  source = \"./apps\"\n  t = local.t\n}\n";
    let apps = "provider \"helm\" {\n  alias = \"b\"\n  kubernetes {\n    token = var.t\n  }\n}\n";
    let report = run(
        Some(&try_load(&[("main.tf", root), ("apps/main.tf", apps)]).unwrap()),
        None,
    );
    assert_eq!(
        brief(&report),
        ["warning short-lived-token module.apps.provider.helm.b"]
    );
    assert_eq!(report.findings[0].location.as_ref().unwrap().line, 4);
}

#[test]
fn other_attributes_ephemeral_tokens_and_cycles_are_quiet() {
    let text = "locals {\n  a = local.a\n}\nprovider \"x\" {\n  a = local.a\n  project = data.google_client_config.a.project\n  token = ephemeral.aws_eks_cluster_auth.a.token\n}\n";
    assert!(run(Some(&load(text)), None).findings.is_empty());
}

#[test]
fn a_token_has_surely_expired_only_if_it_is_surely_the_setting() {
    let plan = read(&plan_with_token("var.a", &[create("kubernetes_secret.a")]));
    let found = |setting: &str| {
        let configuration = load(&format!(
            "locals {{\n  c = {{ host = var.host, token = {TOKEN} }}\n}}\n\
             data \"http\" \"a\" {{ bearer = {TOKEN} }}\n\
             provider \"kubernetes\" {{ token = {setting} }}\n"
        ));
        let input = Input {
            configuration: Some(&configuration),
            plan: Some(&plan),
            now: Some(MADE + 3600),
        };
        brief(&check(input, Rules::builtin(), &Options::default()).unwrap()).concat()
    };
    assert_eq!(
        found("local.c.token"),
        "error expired-token provider.kubernetes"
    );
    assert_eq!(found("local.c.host"), "");
    for doubtful in ["var.on ? local.c.token : null", "data.http.a.body"] {
        assert_eq!(found(doubtful), "warning expired-token provider.kubernetes");
    }
}
