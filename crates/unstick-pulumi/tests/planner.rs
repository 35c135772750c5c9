//! Which failures merit another run, and which previews lie within the first.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use serde_json::{Value, json};
use unstick_core::Rules;
use unstick_pulumi::{
    CommandOutput, EngineEvent, EngineStep, Limits, PendingStep, Review, StackPlanner,
};

const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const THROTTLED: &str = "Error creating Thing: googleapi: Error 429: Rate Limit Exceeded";

fn step(op: &str, inputs: Value) -> EngineStep {
    EngineStep {
        urn: "urn:pulumi:dev::app::x:y:Z::logs".to_owned(),
        resource_type: "x:y:Z".to_owned(),
        op: op.to_owned(),
        custom: true,
        id: "1".to_owned(),
        inputs,
        ..EngineStep::default()
    }
}

fn run(events: impl IntoIterator<Item = EngineEvent>) -> CommandOutput {
    CommandOutput {
        events: events.into_iter().collect(),
        stderr: String::new(),
    }
}

fn preview(planner: &mut StackPlanner, steps: &[EngineStep]) -> Vec<String> {
    let events = steps
        .iter()
        .map(|step| EngineEvent::Began { step: step.clone() });
    planner.previewed(&run(events)).departures
}

fn approved(steps: &[EngineStep]) -> StackPlanner {
    let mut planner = StackPlanner::new(Limits::default()).unwrap();
    assert!(preview(&mut planner, steps).is_empty());
    planner
}

fn failure(step: &EngineStep, partial: bool, error: &str) -> CommandOutput {
    let (urn, message) = (step.urn.clone(), error.to_owned());
    run([
        EngineEvent::Began { step: step.clone() },
        EngineEvent::Error { urn, message },
        EngineEvent::Failed {
            step: step.clone(),
            partial,
        },
    ])
}

fn judge(planner: &mut StackPlanner, run: &CommandOutput) -> Review {
    planner.failed(Rules::builtin(), 0.0, run)
}

#[test]
fn only_unknowns_and_drawn_suffixes_may_differ() {
    for (old, new, within) in [
        (json!(UNKNOWN), json!({"any": 1}), true),
        (json!("a"), json!(UNKNOWN), false),
        (json!("logs-0a1b2c3"), json!("logs-ffee001"), true),
        (
            json!("arn:s3:::logs-0a1b2c3d/*"),
            json!("arn:s3:::logs-99999999/*"),
            true,
        ),
        (json!("blogs-0a1b2c3"), json!("blogs-ffee001"), false),
        (json!("image:0a1b2c3"), json!("image:ffee001"), false),
        (json!("logs-0a1b2c3d4e"), json!("logs-0a1b2c3d4f"), false),
        (json!([1]), json!([1, 2]), false),
        (json!({}), json!({"token": "é"}), false),
    ] {
        let mut planner = approved(&[step("create", json!({"value": old}))]);
        let found = preview(&mut planner, &[step("create", json!({"value": new}))]);
        assert_eq!(found.is_empty(), within, "{old} {new}");
    }
}

#[test]
fn a_step_is_spent_once_and_on_one_object() {
    let [create, delete] = ["create-replacement", "delete-replaced"].map(|op| step(op, json!({})));
    let mut planner = approved(&[create.clone(), delete.clone()]);
    let mut half = failure(&delete, false, "429 Too Many Requests");
    half.events.push(EngineEvent::Finished {
        step: create.clone(),
    });
    assert_eq!(
        judge(&mut planner, &half).retry.unwrap().replace,
        Some(vec![])
    );
    assert!(preview(&mut planner, &[step("delete", Value::Null)]).is_empty());

    let other = EngineStep {
        id: "2".to_owned(),
        ..delete
    };
    let steps = [create, other, step("update", json!({}))];
    assert_eq!(preview(&mut planner, &steps).len(), 3);
}

#[test]
fn a_provider_may_get_new_credentials_but_no_new_target() {
    let provider = |op, inputs| EngineStep {
        resource_type: "pulumi:providers:aws".to_owned(),
        ..step(op, inputs)
    };
    let mut planner = approved(&[provider("same", json!({"token": "a", "region": "x"}))]);
    for (region, departures) in [("x", 0), ("y", 1)] {
        let new = provider("update", json!({"token": "b", "region": region}));
        assert_eq!(preview(&mut planner, &[new]).len(), departures);
    }
}

#[test]
fn a_kubeconfig_may_get_a_new_token_but_no_new_cluster() {
    let yaml = |server: &str, token: &str| {
        format!(
            "clusters:\n- cluster:\n    server: {server}\nusers:\n- user:\n    token: {token}\n"
        )
    };
    let json = |server: &str, token: &str| {
        json!({"clusters": [{"server": server}], "users": [{"token": token}]}).to_string()
    };
    for (old, new, departures) in [
        (yaml("a", "1"), yaml("a", "2"), 0),
        (yaml("a", "1"), yaml("b", "1"), 1),
        (json("a", "1"), json("a", "2"), 0),
        (json("a", "1"), json("b", "2"), 1),
        ("dev.yaml".to_owned(), "prod.yaml".to_owned(), 1),
    ] {
        let provider = |op, kubeconfig: &str| EngineStep {
            resource_type: "pulumi:providers:kubernetes".to_owned(),
            ..step(op, json!({"kubeconfig": kubeconfig}))
        };
        let mut planner = approved(&[provider("same", &old)]);
        assert_eq!(
            preview(&mut planner, &[provider("update", &new)]).len(),
            departures,
            "{new}"
        );
    }
}

#[test]
fn a_failed_update_needs_a_read_that_shows_the_old_values() {
    let update = |size: u32| EngineStep {
        before: json!({"size": size}),
        ..step("update", json!({"size": 2}))
    };
    let mut planner = approved(&[update(1)]);
    let refusal = failure(
        &update(1),
        false,
        &THROTTLED.replace("creating", "updating"),
    );
    assert!(judge(&mut planner, &refusal).retry.unwrap().refresh);
    assert!(preview(&mut planner, &[update(1)]).is_empty());
    assert_eq!(preview(&mut planner, &[update(9)]).len(), 1);
    assert_eq!(preview(&mut planner, &[]).len(), 1);
}

#[test]
fn no_run_follows_an_update_that_may_have_stopped_a_machine() {
    let update = EngineStep {
        resource_type: "gcp:compute/instance:Instance".to_owned(),
        ..step("update", json!({"size": 2}))
    };
    let refusal = failure(&update, false, &THROTTLED.replace("creating", "updating"));
    assert!(judge(&mut approved(&[update]), &refusal).retry.is_none());
}

#[test]
fn no_run_follows_a_doubt() {
    let create = step("create", json!({}));
    let retries = |run: &CommandOutput| {
        judge(&mut approved(std::slice::from_ref(&create)), run)
            .retry
            .is_some()
    };
    let refused = failure(&create, false, THROTTLED);
    assert!(retries(&refused));
    assert!(!retries(&failure(&create, true, THROTTLED)));
    assert!(!retries(&failure(&create, false, "504 Gateway Timeout")));
    let stderr = "error: failed to save snapshot: 503".to_owned();
    assert!(!retries(&CommandOutput {
        stderr,
        ..refused.clone()
    }));
    let mut cut_short = refused;
    let step = EngineStep {
        urn: "other".to_owned(),
        ..create.clone()
    };
    cut_short.events.push(EngineEvent::Began { step });
    assert!(!retries(&cut_short));
}

#[test]
fn a_dynamic_provider_is_run_again_only_for_credentials_and_not_for_ever() {
    let dynamic = |op| EngineStep {
        resource_type: "pulumi-python:dynamic:Resource".to_owned(),
        ..step(op, json!({}))
    };
    let create = dynamic("create");
    let mut planner = approved(std::slice::from_ref(&create));
    for error in [THROTTLED, "unstick: failed (deadline, throttled): gave up"] {
        assert!(
            judge(&mut planner, &failure(&create, false, error))
                .retry
                .is_none()
        );
    }
    let stale = failure(
        &create,
        true,
        "unstick: partial (credentials, stale_credentials): stale",
    );
    assert!(
        judge(&mut planner, &stale)
            .retry
            .unwrap()
            .credentials
            .is_some()
    );
    assert!(preview(&mut planner, &[dynamic("update")]).is_empty());
    assert_eq!(preview(&mut planner, &[create]).len(), 1);
    assert!((0..5).any(|_| judge(&mut planner, &stale).retry.is_none()));
}

fn pending(verb: &str) -> [PendingStep; 1] {
    let (urn, verb) = (step("", Value::Null).urn, verb.to_owned());
    [PendingStep { urn, verb }]
}

#[test]
fn a_pending_update_is_waited_for_only_behind_a_lock() {
    let waits = |planner: &mut StackPlanner| {
        let review = planner.review_state(Rules::builtin(), 0.0, &pending("updating"));
        assert_eq!(review.faults.is_empty(), review.retry.is_none());
        review.retry.is_some()
    };
    for stderr in [
        "error: the stack is currently locked by 1 lock(s)",
        "error: [409] Conflict: Another update is currently in progress.",
    ] {
        let mut planner = approved(&[]);
        assert!(!waits(&mut planner));
        let locked = CommandOutput {
            events: Vec::new(),
            stderr: stderr.to_owned(),
        };
        assert!(judge(&mut planner, &locked).retry.is_some());
        assert!(waits(&mut planner));
    }
}

#[test]
fn nothing_runs_while_a_create_is_pending() {
    let (mut planner, pending) = (approved(&[]), pending("creating"));
    let first = planner.review_state(Rules::builtin(), 0.0, &pending);
    assert!(first.retry.is_some());
    let last = planner.review_state(Rules::builtin(), 1e5, &pending);
    let urns: Vec<_> = last.faults.iter().map(|it| it.urn.as_ref()).collect();
    assert!(last.retry.is_none() && urns == [Some(&pending[0].urn)]);
}

#[test]
fn a_changed_configuration_is_named_without_its_values() {
    let config = |value: Value| serde_json::from_value(value).unwrap();
    let mut planner = approved(&[]);
    planner.approve_config(config(json!({"same": "a", "gone": "plum"})));
    let found = planner.review_config(&config(json!({"same": "a", "new": "plum"})));
    let names: Vec<_> = found.iter().flat_map(|it| it.rsplit(' ').next()).collect();
    assert!(names == ["gone", "new"] && !found.concat().contains("plum"));
}

#[test]
fn a_permanent_error_ends_the_runs_though_another_delete_of_that_urn_can_heal() {
    let old = step("delete-replaced", json!({}));
    let new = EngineStep {
        id: "2".to_owned(),
        ..step("delete", json!({}))
    };
    let mut both = failure(&old, false, "503 Service Unavailable");
    both.events.push(EngineEvent::Failed {
        step: new.clone(),
        partial: false,
    });
    assert!(judge(&mut approved(&[old, new]), &both).retry.is_none());
}

#[test]
fn no_run_follows_a_delete_by_name_that_may_have_landed() {
    let delete = step("delete", Value::Null);
    let mut planner = approved(std::slice::from_ref(&delete));
    let lost = failure(&delete, false, "503 Service Unavailable");
    assert!(judge(&mut planner, &lost).retry.is_none());
}
