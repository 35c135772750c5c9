//! What the tables and shapes decide, and the reference that is generated from them.
#![cfg(test)]

use std::fmt::Write;

use proptest::prelude::*;
use serde_json::json;
use unstick_core::Decision::{Done, Fail, Force, Proceed, Wait};
use unstick_core::lifecycle::Resource;
use unstick_core::{Decision, Intent, Phase, Rules};

/// The decisions on update, delete and use.
fn permits(rules: &Rules, resource: &str, state: &str) -> [Decision; 3] {
    [Intent::Update, Intent::Delete, Intent::Use]
        .map(|intent| rules.decide(resource, state, intent).decision)
}

fn phase(resource: &str, state: &str) -> Phase {
    Rules::builtin().decide(resource, state, Intent::Use).phase
}

#[test]
fn the_states_that_get_stuck() {
    #[rustfmt::skip]
    let cases = [
        ("ionos.k8s_node_pool", "ACTIVE", [Proceed, Proceed, Proceed]),
        ("ionos.k8s_node_pool", "DEPLOYING", [Wait, Wait, Wait]),
        ("ionos.k8s_node_pool", "FAILED_MAINTENANCE", [Fail, Force, Fail]),
        ("ionoscloud_k8s_cluster", "TERMINATED", [Fail, Wait, Fail]),
        ("google_container_node_pool", "RUNNING_WITH_ERROR", [Proceed, Proceed, Fail]),
        ("gcp:container/nodePool:NodePool", "STOPPING", [Fail, Wait, Fail]),
        ("gcp.instance_group_manager", "UNSTABLE", [Proceed, Proceed, Wait]),
        ("gcp.instance_group_manager", "ROLLING_OUT", [Proceed, Proceed, Wait]),
        ("gcp.instance", "TERMINATED", [Proceed, Proceed, Fail]),
        ("gcp.sql_instance", "PENDING_DELETE", [Fail, Wait, Fail]),
        ("oci.instance", "TERMINATED", [Fail, Done, Fail]),
        ("oci_core_subnet", "TERMINATING", [Fail, Wait, Fail]),
        ("aws_eks_node_group", "CREATE_FAILED", [Fail, Proceed, Fail]),
        ("aws_db_instance", "storage-full", [Proceed, Proceed, Fail]),
        ("aws_db_instance", "incompatible-restore", [Fail, Fail, Fail]),
        ("aws.elasticache_cluster", "rebooting cluster nodes", [Wait, Wait, Wait]),
        ("aws.ecs_service", "INACTIVE", [Fail, Done, Fail]),
        ("aws.cloudformation_stack", "ROLLBACK_COMPLETE", [Fail, Proceed, Fail]),
        ("azurerm_kubernetes_cluster", "Failed", [Proceed, Proceed, Fail]),
        ("azure.virtual_machine", "PowerState/deallocated", [Proceed, Proceed, Fail]),
        ("azure.virtual_machine", "ProvisioningState/failed/AllocationFailed", [Proceed, Proceed, Fail]),
        ("azure.scale_set", "ProvisioningState/creating/osProvisioningComplete", [Proceed, Proceed, Wait]),
        ("kubernetes.pod", "ErrImagePull", [Proceed, Proceed, Wait]),
        ("helm_release", "superseded", [Proceed, Proceed, Fail]),
        ("kubernetes_namespace_v1", "Terminating", [Fail, Wait, Fail]),
        ("kubernetes_deployment_v1", "InProgress", [Proceed, Proceed, Wait]),
        ("helm_release", "pending-upgrade", [Wait, Proceed, Wait]),
    ];
    for (resource, state, expected) in cases {
        assert_eq!(
            permits(Rules::builtin(), resource, state),
            expected,
            "{resource} {state}"
        );
        assert!(Rules::builtin().decide(resource, state, Intent::Use).listed);
    }
}

#[test]
fn a_create_waits_for_the_name_to_be_free() {
    let create = |state| {
        Rules::builtin()
            .decide("oci.subnet", state, Intent::Create)
            .decision
    };
    assert_eq!(
        ["AVAILABLE", "TERMINATING", "TERMINATED"].map(create),
        [Done, Wait, Proceed]
    );
}

#[test]
fn only_failures_that_stock_can_clear_refill() {
    let refills = |resource, state| {
        Rules::builtin()
            .decide(resource, state, Intent::Use)
            .refills
    };
    assert!(refills("gcp.gke_node_pool", "ERROR"));
    assert!(refills("", "ERROR"));
    assert!(!refills("gcp.gke_cluster", "ERROR"));
    assert!(!refills("aws.eks_node_group", "CREATE_FAILED"));
    assert!(!refills("", "CREATING"));
}

#[test]
fn spelling_does_not_matter() {
    for state in [
        "create_failed",
        "CreateFailed",
        " create-failed\r\n",
        "NodegroupStatus.CREATE_FAILED",
    ] {
        let verdict = Rules::builtin().decide(" AWS.EKS_Node_Group", state, Intent::Update);
        assert!(verdict.listed && verdict.decision == Fail, "{state:?}");
    }
}

#[test]
fn names_alone() {
    #[rustfmt::skip]
    let cases = [
        (Phase::Ready, "ACTIVE InService running CREATE_COMPLETE CLUSTER_STATE_RUNNING ProvisioningState/succeeded"),
        (Phase::Changing, "FROBNICATING UpdateInProgress PENDING_CREATE DELETING_SNAPSHOT FAILING_OVER CANCELLING_DELETION"),
        (Phase::Deleting, "Terminating DELETE_IN_PROGRESS pending-deletion shutting-down"),
        (Phase::Failed, "DELETE_FAILED DEPLOYFAILED ACTIVE_BUT_UPDATE_FAILED ROLLBACK_COMPLETE TIMED_OUT"),
        (Phase::Gone, "DELETED terminated DELETE_COMPLETE NotFound"),
        (Phase::Stopped, "STOPPED Inactive"),
        (Phase::Unknown, "NOT_ACTIVE SOURCE_DELETED NO_ERROR STATE_UNSPECIFIED WARNING BANANA 7"),
    ];
    for (expected, states) in cases {
        for state in states.split(' ') {
            assert_eq!(phase("", state), expected, "{state}");
        }
    }
    assert_eq!(permits(Rules::builtin(), "", ""), [Fail; 3]);
}

#[test]
fn a_clouds_own_words_beat_their_shape() {
    assert_eq!(phase("google_tpu_v2_vm", "TERMINATED"), Phase::Stopped);
    assert_eq!(phase("azurerm_redis_cache", "Running"), Phase::Changing);
    assert_eq!(
        permits(Rules::builtin(), "kubernetes_manifest", "InProgress"),
        [Proceed, Proceed, Wait]
    );
}

#[test]
fn a_state_is_read_from_terraforms_attributes() {
    let read = |name, values| {
        let table = Rules::builtin().resource(name).unwrap();
        table
            .state_in(&values)
            .map(str::to_owned)
            .unwrap_or_default()
    };
    assert_eq!(
        read("aws_db_instance", json!({"status": "stopped"})),
        "stopped"
    );
    assert_eq!(
        read("google_container_node_pool", json!({"status": "RUNNING"})),
        ""
    );
    let group = |stable: bool, reached: bool| {
        let status = json!([{"is_stable": stable, "version_target": [{"is_reached": reached}]}]);
        read(
            "google_compute_instance_group_manager",
            json!({"status": status}),
        )
    };
    assert_eq!(
        [group(true, true), group(true, false)],
        ["STABLE", "OUTDATED"]
    );
    assert_eq!(
        [group(false, true), group(false, false)],
        ["UNSTABLE", "ROLLING_OUT"]
    );
}

fn pack(name: &str, states: &str) -> Result<Rules, unstick_core::PackError> {
    let text = format!("# Ours\n[[resource]]\nname = {name:?}\nstates = [{states}]\n");
    Rules::builtin().with_pack("ours.toml", &text)
}

#[test]
fn a_pack_replaces_a_table_under_all_its_names() {
    let states = r#"{ names = ["FAILED"], phase = "failed", delete = "fail" }"#;
    let rules = pack("ionos.k8s_node_pool", states).unwrap();
    assert_eq!(
        permits(&rules, "ionoscloud_k8s_node_pool", "FAILED"),
        [Fail; 3]
    );
    assert_eq!(rules.resources().len(), Rules::builtin().resources().len());
}

#[test]
fn an_unsafe_table_is_refused_with_its_line() {
    #[rustfmt::skip]
    let cases = [
        ("acme.db", r#"{ names = ["UP"], phase = "ready", delete = "force" }"#, "failed states"),
        ("acme.*", r#"{ names = ["BAD"], phase = "failed", delete = "force" }"#, "one named resource"),
        ("acme.db", r#"{ names = ["UP"], phase = "ready", delete = "done" }"#, "only for phase"),
        ("acme.db", r#"{ names = ["UP", "up"], phase = "ready" }"#, "twice"),
        ("acme.db", "", "no states"),
    ];
    for (name, states, expected) in cases {
        let error = pack(name, states).unwrap_err();
        assert!(
            error.message.contains(expected) && error.line == 2,
            "{error}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_unlisted_state_is_never_forced(
        resource in "|ionos\\.k8s_node_pool|ionoscloud_lan|google_x|\\PC{0,9}",
        state in "((FAILED|ERROR|DELETE|ACTIVE|NOT|STATE|\\PC{0,4})[_./ ]?){0,4}",
    ) {
        let verdict = Rules::builtin().decide(&resource, &state, Intent::Delete);
        prop_assert!(verdict.listed || verdict.decision != Force);
    }
}

fn code(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| format!("`{word}`"))).join(", ")
}

fn section(page: &mut String, table: &Resource) -> std::fmt::Result {
    writeln!(page, "\n## `{}`\n", table.name)?;
    writeln!(page, "- Terraform: {}", code(&table.terraform))?;
    writeln!(page, "- Pulumi: {}", code(&table.pulumi))?;
    if let Some(field) = &table.field {
        writeln!(page, "- State in the API: `{field}`")?;
    }
    if let Some(attribute) = &table.attribute {
        writeln!(page, "- State in Terraform: `{attribute}`")?;
    }
    writeln!(
        page,
        "\n| States | Phase | Update | Delete | Note |\n|---|---|---|---|---|"
    )?;
    for group in &table.states {
        let [update, delete] = [Intent::Update, Intent::Delete].map(|i| group.decision(i));
        let refills = if group.refills { " (refills)" } else { "" };
        let (names, note) = (
            code(&group.names),
            group.note.as_deref().unwrap_or_default(),
        );
        writeln!(
            page,
            "| {names} | {}{refills} | {update} | {delete} | {note} |",
            group.phase
        )?;
    }
    Ok(())
}

#[test]
fn the_reference_is_current() {
    let mut page =
        "# Lifecycle reference\n\nEvery built-in table; [Lifecycle](lifecycle.md) explains them. \
        `make lifecycle-reference` generates this page.\n"
            .to_owned();
    for table in Rules::builtin().resources() {
        section(&mut page, table).unwrap();
    }
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/lifecycle-reference.md"
    );
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page,
        "run `make lifecycle-reference`"
    );
}

#[test]
fn a_tables_name_in_the_form_of_a_type_is_refused() {
    for (given, meant) in [
        ("rds_instance", Some("aws.rds_instance")),
        ("aws_rds_instance", Some("aws.rds_instance")),
        ("ionos_k8s_node_pool", Some("ionos.k8s_node_pool")),
        ("aws_dax_cluster", None),
        ("oci_load_balancer", None),
        ("acme_widget", None),
    ] {
        let refusal = Rules::builtin().check_resource(given).err();
        assert_eq!(refusal.and_then(|it| it.suggestion).as_deref(), meant);
    }
}
