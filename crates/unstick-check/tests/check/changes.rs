use serde_json::{Value, json};

use crate::{brief, change, load, plan_of, read, run, try_load};

fn found(changes: &[Value]) -> Vec<String> {
    let report = run(None, Some(&read(&plan_of(changes))));
    report
        .findings
        .iter()
        .map(|f| format!("{} {}", f.severity, f.check))
        .collect()
}

#[test]
#[rustfmt::skip]
fn each_change_gives_its_finding_and_its_near_miss_gives_none() {
    let protected = json!({"deletion_protection": true});
    let group = json!({"name": "web", "vpc_id": "vpc-1"});
    let cases = [
        ("aws_db_instance", "delete", protected.clone(), json!(null), "error deletion-protection"),
        ("aws_db_instance", "delete,create", protected.clone(), json!({"deletion_protection": false}), "error deletion-protection"),
        ("aws_db_instance", "update", protected.clone(), protected.clone(), ""),
        ("aws_db_instance", "forget", protected.clone(), json!(null), ""),
        ("aws_launch_template", "delete", json!({"disable_api_termination": true}), json!(null), ""),
        ("google_sql_database_instance", "delete", json!({"settings": [{"deletion_protection_enabled": true}]}), json!(null), "error deletion-protection"),
        ("google_sql_database_instance", "delete", json!({"deletion_protection": true, "deletion_policy": "ABANDON"}), json!(null), ""),
        ("aws_db_instance", "delete", json!({"skip_final_snapshot": false, "final_snapshot_identifier": null}), json!(null), "error final-snapshot"),
        ("aws_db_instance", "delete", json!({"skip_final_snapshot": false, "final_snapshot_identifier": "last"}), json!(null), ""),
        ("aws_s3_bucket", "delete", json!({"force_destroy": false}), json!(null), "warning non-empty-container"),
        ("aws_s3_bucket", "delete", json!({"force_destroy": true}), json!(null), ""),
        ("aws_security_group", "create,delete", group.clone(), group.clone(), "error name-collision"),
        ("aws_security_group", "create,delete", group.clone(), json!({"name": "web"}), "warning name-collision"),
        ("aws_security_group", "create,delete", group.clone(), json!({"name": "web", "vpc_id": "vpc-2"}), ""),
        ("aws_security_group", "create,delete", group.clone(), json!({"vpc_id": "vpc-1"}), ""),
        ("aws_security_group", "delete,create", group.clone(), group, ""),
        ("aws_secretsmanager_secret", "delete,create", json!({"name": "a", "recovery_window_in_days": 30}), json!({"name": "a"}), "error name-still-held"),
        ("aws_secretsmanager_secret", "delete,create", json!({"name": "a", "recovery_window_in_days": 0}), json!({"name": "a"}), ""),
        ("oci_core_subnet", "delete", json!({}), json!(null), "warning outside-dependents"),
        ("oci_core_subnet", "create", json!(null), json!({}), ""),
        ("google_container_node_pool", "create", json!(null), json!({"location": "us-central1"}), "warning partial-create"),
        ("google_container_node_pool", "create", json!(null), json!({"location": "us-central1-a", "node_locations": ["a", "b"]}), "warning partial-create"),
        ("google_container_node_pool", "create", json!(null), json!({"location": "us-central1", "node_locations": ["a"]}), ""),
        ("google_container_node_pool", "create", json!(null), json!({"location": "us-central1-a"}), ""),
        ("aws_eks_node_group", "update", json!({"status": "CREATE_FAILED"}), json!({}), "error refused-state"),
        ("aws_acm_certificate", "update", json!({"status": "EXPIRED", "tags": {}}), json!({"status": "EXPIRED", "tags": {"a": "b"}}), "warning refused-state"),
        ("aws_eks_node_group", "delete", json!({"status": "CREATE_FAILED"}), json!(null), "warning refused-state"),
        ("aws_eks_node_group", "delete", json!({"status": "UPDATING"}), json!(null), "warning refused-state"),
        ("aws_eks_node_group", "update", json!({"status": "ACTIVE"}), json!({}), ""),
        ("aws_eks_node_group", "no-op", json!({"status": "CREATE_FAILED"}), json!({}), ""),
    ];
    for (kind, actions, before, after, expected) in cases {
        let change = change(&format!("{kind}.a"), actions, before, after);
        assert_eq!(found(std::slice::from_ref(&change)).join(", "), expected, "{change}");
    }
}

#[test]
fn a_tainted_resource_may_be_pending_unless_it_is_quick_or_broken_for_good() {
    let pending = |address, before| {
        let mut change = change(address, "delete,create", before, json!({}));
        change["action_reason"] = "replace_because_tainted".into();
        found(&[change]).contains(&"warning tainted-pending".to_owned())
    };
    assert!(pending("google_container_node_pool.a", json!({})));
    assert!(pending("helm_release.a", json!({})));
    assert!(pending(
        "aws_eks_node_group.a",
        json!({"status": "CREATING"})
    ));
    assert!(!pending(
        "aws_eks_node_group.a",
        json!({"status": "CREATE_FAILED"})
    ));
    assert!(!pending("terraform_data.a", json!({})));
}

#[test]
fn a_replacement_is_in_use_only_while_a_user_stays() {
    let certificate = change(
        "aws_acm_certificate.a",
        "delete,create",
        json!({}),
        json!({}),
    );
    let listener = |actions| change("aws_lb_listener.a", actions, json!({}), json!({}));
    assert_eq!(
        found(&[certificate.clone(), listener("update")]),
        ["warning replaced-in-use"]
    );
    assert!(found(&[certificate, listener("delete")]).is_empty());
}

#[test]
fn the_instances_of_a_subnet_get_one_warning_at_their_block() {
    let files = [
        ("main.tf", "module \"net\" {\n  source = \"./net\"\n}\n"),
        ("net/main.tf", "\nresource \"aws_subnet\" \"a\" {}\n"),
    ];
    let delete = |key| {
        let mut change = change("aws_subnet.a", "delete", json!({}), json!(null));
        change["address"] = format!(r#"module.net["x.\"]"].aws_subnet.a[{key}]"#).into();
        change
    };
    let plan = read(&plan_of(&[delete(0), delete(1)]));
    let report = run(Some(&try_load(&files).unwrap()), Some(&plan));
    assert_eq!(report.findings.len(), 1);
    let at = report.findings[0].location.as_ref().unwrap();
    assert_eq!(
        (at.file.as_str(), at.line, at.end_column),
        ("net/main.tf", 2, 26)
    );
}

#[test]
fn waiting_for_health_is_reported_by_provider_version() {
    let group = "resource \"google_compute_instance_group_manager\" \"a\" {\n  wait_for_instances = true\n}\n";
    let lock = |version| {
        format!(
            "provider \"registry.terraform.io/hashicorp/google\" {{\n  version = \"{version}\"\n}}\n"
        )
    };
    let address = "google_compute_instance_group_manager.a";
    let values = json!({"wait_for_instances": true, "status": [{"is_stable": false, "version_target": [{"is_reached": true}]}]});
    let waits = |version, actions: Option<&str>| {
        let files = [("main.tf", group), (".terraform.lock.hcl", &lock(version))];
        let plan = actions.map(|a| {
            read(&plan_of(&[change(
                address,
                a,
                values.clone(),
                values.clone(),
            )]))
        });
        let report = run(Some(&try_load(&files).unwrap()), plan.as_ref());
        let findings = report
            .findings
            .iter()
            .filter(|f| f.check == "wait-for-health");
        findings
            .map(|f| f.severity.to_string())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(waits("4.3.0", None), "warning");
    assert_eq!(waits("4.3.0", Some("update")), "error");
    assert_eq!(waits("4.4.0", Some("update")), "");
    assert_eq!(waits("5.11.0", Some("delete")), "error");
    assert_eq!(waits("5.12.0", Some("delete")), "");

    let constrained = |version| {
        let settings = format!(
            "terraform {{\n required_providers {{\n  google = {{ version = \"{version}\" }}\n }}\n}}\n"
        );
        brief(&run(Some(&load(&(settings + group))), None)).len()
    };
    assert_eq!((constrained("~> 3.50"), constrained(">= 3.50")), (1, 0));
}

#[test]
fn no_value_but_an_unmarked_state_reaches_the_report() {
    let values =
        json!({"name": "hunter2", "status": "HUNTER2_FAILED", "deletion_protection": true});
    let mut change = change("aws_eks_cluster.a", "create,delete", values.clone(), values);
    change["change"]["before_sensitive"] = json!({"status": true});
    let report = run(None, Some(&read(&plan_of(&[change]))));
    assert_eq!(report.findings.len(), 4);
    assert!(
        !(report.to_json() + &report.to_sarif())
            .to_lowercase()
            .contains("hunter2")
    );
}

#[test]
fn a_plan_that_failed_is_not_clean() {
    let plan = read(&json!({"format_version": "1.2", "planned_values": {}, "errored": true}));
    assert_eq!(brief(&run(None, Some(&plan))), ["error errored-plan "]);
}

#[test]
fn what_only_patches_or_forgets_an_object_is_not_refused() {
    let named = json!({"metadata": [{"name": "aws-auth", "namespace": "kube-system"}]});
    let replace = |address| {
        found(&[change(
            address,
            "create,delete",
            named.clone(),
            named.clone(),
        )])
    };
    assert_eq!(
        replace("kubernetes_config_map_v1.a"),
        ["error name-collision"]
    );
    assert!(replace("kubernetes_config_map_v1_data.a").is_empty());
    let delete = |skip: bool| {
        let before = json!({"deletion_protection_enabled": true, "skip_destroy": skip});
        found(&[change(
            "aws_cloudwatch_log_group.a",
            "delete",
            before,
            json!(null),
        )])
    };
    assert_eq!(delete(false), ["error deletion-protection"]);
    assert!(delete(true).is_empty());
}
