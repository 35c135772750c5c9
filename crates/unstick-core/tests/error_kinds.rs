//! Errors that look like one kind and are another.

#![cfg(test)]

use serde_json::json;
use unstick_core::Op::{Create, Delete, Read, Update};
use unstick_core::{Action, Diagnosis, Failure, Kind, Op, Rules};

fn classify(text: &str, op: Op) -> Diagnosis {
    Rules::builtin().classify(&text.into(), Some(op))
}

fn expect(kind: Kind, cases: &[(Op, &str)]) {
    let answers = cases.iter().map(|(op, text)| (classify(text, *op), text));
    let wrong: Vec<_> = answers
        .filter(|(found, _)| found.kind != kind)
        .map(|(found, text)| format!("{:?}: {text}", found.rule))
        .collect();
    assert!(wrong.is_empty(), "not {kind}: {wrong:#?}");
}

/// A read that fails so must not confirm a delete either, so the kind matters too.
#[test]
fn what_this_machine_lacks_is_not_a_missing_resource() {
    for text in [
        "sh: aws: not found",
        "/bin/sh: 1: kubectl: not found",
        "./destroy.sh: line 4: az: not found",
        "bash: gcloud: command not found",
        "zsh: command not found: helm",
        "error: context \"prod\" does not exist",
        "error: cluster \"prod\" does not exist",
        "error: no server found for cluster \"prod\"",
        "error: the path \"web.yaml\" does not exist",
        "open /srv/key.json: no such file or directory",
        "Error: file key.json not found",
        "Could not find file '/srv/key.json'.",
        "Error: profile \"dev\" not found",
        "Error: deleting bucket: credentials not found",
        "environment variable TOKEN not found",
        "error: no such option: --force",
        "404 page not found",
        "there is no current context in the kubeconfig",
        "there is no active session for this profile",
    ] {
        let found = classify(text, Delete);
        assert_ne!(found.kind, Kind::NotFound, "{text}");
        assert_eq!(found.action, Action::Stop, "{text}");
    }
}

#[test]
fn a_delete_is_done_only_if_its_own_subject_is_missing() {
    for text in [
        "deleting RDS Instance (db): KMSKeyNotFoundFault: no key",
        "An error occurred (NoSuchBucket) when calling the DeleteTrail operation",
        "Error deleting Cluster: role \"drainer\" not found",
        "failed to delete server: 404: the backup policy does not exist",
    ] {
        assert_eq!(classify(text, Delete).action, Action::Inspect, "{text}");
    }
    for text in [
        "deleting RDS Instance (db): DBInstanceNotFound: no such thing",
        "An error occurred (NoSuchEntity) when calling the DeleteRole operation",
        "An error occurred (InvalidSubnetID.NotFound) when calling the DeleteSubnet operation",
        "Error deleting Cluster: cluster \"web\" not found",
        "Error deleting Topic: googleapi: Error 404: Resource not found",
        "DELETE https://api.example.com/v2/droplets/1: 404 droplet not found",
        "the file system does not exist",
    ] {
        assert_eq!(classify(text, Delete).action, Action::Done, "{text}");
    }
}

#[test]
fn a_bare_401_from_a_kubernetes_client_is_a_stale_token() {
    let status = r#"{"kind":"Status","status":"Failure","reason":"Unauthorized","code":401}"#;
    let ionos = r#"{"httpStatus":401,"messages":[{"errorCode":"315","message":"Unauthorized"}]}"#;
    for (class, message, kind) in [
        ("ApiException", status, Kind::StaleCredentials),
        ("ApiException", "Unauthorized\n", Kind::StaleCredentials),
        (
            "UnauthorizedException",
            "(401)\nReason: Unauthorized\n",
            Kind::StaleCredentials,
        ),
        (
            "ApiException",
            "HTTP-Code: 401\nMessage: Unauthorized\nBody: undefined",
            Kind::StaleCredentials,
        ),
        ("UnauthorizedException", ionos, Kind::Denied),
        ("HTTPError", "401 Client Error: Unauthorized", Kind::Denied),
    ] {
        let fields = json!({"class": class, "message": message, "status": 401});
        let failure: Failure = serde_json::from_value(fields).unwrap();
        let found = Rules::builtin().classify(&failure, Some(Delete));
        assert_eq!(found.kind, kind, "{class}: {message}");
    }
}

#[test]
fn a_host_that_cannot_exist_is_not_a_dns_blip() {
    expect(
        Kind::Invalid,
        &[
            (Read, "dial tcp: lookup sts..amazonaws.com: no such host"),
            (Read, "dial tcp: lookup -run.example.com: no such host"),
            (Read, "dial tcp: lookup <region>.example.com: no such host"),
            (Read, "dial tcp: lookup https: no such host"),
        ],
    );
    expect(
        Kind::Transient,
        &[(
            Read,
            "dial tcp: lookup a-b.example.com on 10.0.0.2:53: no such host",
        )],
    );
}

#[test]
fn a_healable_status_yields_to_what_the_message_says() {
    expect(
        Kind::Quota,
        &[
            (
                Create,
                "Error 429: the count of rules is 51, and 50 is the maximum",
            ),
            (
                Create,
                "Code=\"Conflict\" Message=\"The maximum number of plans allowed here is 10.\"",
            ),
        ],
    );
    expect(
        Kind::Invalid,
        &[
            (Delete, "409 Conflict: the default group cannot be deleted"),
            (
                Update,
                "InvalidSnapshotState: only manual snapshots may be copied",
            ),
        ],
    );
    expect(
        Kind::WaitTimeout,
        &[(
            Create,
            "ResourceNotReady: Resource is not in the state vpcAvailable",
        )],
    );
    expect(
        Kind::Throttled,
        &[(Create, "Error 429: the maximum is 5 requests per second")],
    );
}

#[test]
fn a_cause_beats_its_wrapper_and_stock_advice() {
    let causes = [
        ("status 503", Kind::Transient),
        ("status 403", Kind::Denied),
        ("ServerQuotaExceeded: 5", Kind::Quota),
    ];
    for wrapper in [
        "Unable to find the role: {}",
        "Error acquiring the state lock: {}",
        "UPDATE_ROLLBACK_COMPLETE: {}",
        "The operation completed with terminal provisioning state 'Failed'. {}",
        "An error occurred while creating it. Please retry the operation or report this.\n\n{}",
        "{}. Suggestion: Please retry again or contact support",
        "{}\n\nError: context canceled",
    ] {
        for (cause, kind) in causes {
            expect(kind, &[(Delete, &wrapper.replace("{}", cause))]);
        }
    }
}

#[test]
fn a_quoted_state_is_not_a_name() {
    expect(
        Kind::Busy,
        &[
            (Create, "409: the namespace is in 'Activating' state"),
            (Delete, "400: no cluster may be deleted in HEALING state"),
            (Update, "400: refused, since the status is \"UPDATING\""),
        ],
    );
    expect(
        Kind::Invalid,
        &[(Create, "400: no good in 'updating' today")],
    );
}

#[test]
fn a_lasting_cause_overrules_loose_signs_of_a_passing_one() {
    expect(
        Kind::Invalid,
        &[
            (Update, "IncorrectState: vm-1 is not in the 'stopped' state"),
            (Update, "400: the terminated server is not in a valid state"),
            (Update, "409: not right now, and no longer supported"),
            (Update, "409: this is done elsewhere"),
            (Create, "Internal error: unknown field size"),
            (Read, "failed to read input: EOF"),
        ],
    );
    expect(
        Kind::Quota,
        &[(Create, "Throttling: the daily sending quota is exceeded")],
    );
    expect(
        Kind::Busy,
        &[
            (Update, "it is stopping, so not in the stopped state"),
            (Update, "that is not supported while the pool is scaling"),
        ],
    );
}

#[test]
fn an_unlabelled_lower_case_code_yields_to_the_message() {
    expect(
        Kind::Quota,
        &[(Create, "forbidden: exceeded quota: rate_limit_exceeded")],
    );
    expect(
        Kind::Throttled,
        &[
            (Create, "status 403 (rate_limit_exceeded)"),
            (Create, "exceeded quota, code: rate_limit_exceeded"),
        ],
    );
}

#[test]
fn nothing_waits_for_what_only_a_person_can_change() {
    expect(
        Kind::Invalid,
        &[
            (
                Create,
                "secrets \"a\" is forbidden: unable to create new content in namespace x because it is being terminated",
            ),
            (
                Create,
                "create not allowed while custom resource definition is terminating",
            ),
            (
                Update,
                "InvalidDBInstanceState: You can't modify a stopped DB instance. Start the DB instance, and then modify it.",
            ),
            (
                Update,
                "InvalidClusterState: cannot resize a paused cluster",
            ),
            (
                Update,
                "googleapi: Error 400: Invalid request: Invalid request since instance is not running., invalid",
            ),
            (
                Read,
                "API did not recognize GroupVersionKind from manifest (CRD may not be installed)",
            ),
            (
                Delete,
                "could not delete role app: pq: role \"app\" cannot be dropped because some objects depend on it",
            ),
            (
                Delete,
                "pq: cannot drop schema app because other objects depend on it",
            ),
        ],
    );
    expect(
        Kind::FailedState,
        &[
            (
                Create,
                "release web failed, and has been uninstalled due to atomic being set: timed out waiting for the condition",
            ),
            (
                Update,
                "release web failed, and has been rolled back due to rollback-on-failure being set: failed calling webhook \"w\": connection refused",
            ),
        ],
    );
    expect(
        Kind::Propagation,
        &[(Create, "no matches for kind \"Widget\"")],
    );
    expect(
        Kind::Busy,
        &[(
            Create,
            "object is being deleted: namespaces \"a\" already exists",
        )],
    );
}

#[test]
fn lines_that_name_the_resource_do_not_hide_how_the_message_ends() {
    let checking = "error while checking readiness status of k8s node pool 1a: error while checking if k8s nodepool";
    for (message, op, kind) in [
        ("k8s creation timed out".into(), Create, Kind::WaitTimeout),
        (
            format!("{checking} is ready 1a, state FAILED"),
            Create,
            Kind::FailedState,
        ),
        (
            format!("{checking} is ready 1a, state FAILED_UPDATING"),
            Update,
            Kind::FailedState,
        ),
        (
            format!("{checking} is properly deleted, nodepool ID: 1a, state: FAILED_DESTROYING"),
            Delete,
            Kind::FailedState,
        ),
    ] {
        for lines in [
            "",
            "\nResource ID: 1a\nResource Name: pool\nConfigured timeout: 1h0m0s",
        ] {
            expect(kind, &[(op, &format!("Error: {message}{lines}"))]);
        }
    }
}

#[test]
fn a_delete_that_oci_takes_back_is_blocked() {
    let ended = |step: &str, state: &str| {
        format!(
            "During {step}, Terraform expected the resource to reach state(s): X, but the service reported unexpected state: {state}."
        )
    };
    expect(Kind::InUse, &[(Delete, &ended("deletion", "AVAILABLE"))]);
    expect(Kind::FailedState, &[(Delete, &ended("deletion", "FAILED"))]);
    assert!(!classify(&ended("creation", "AVAILABLE"), Create).healable);
}

/// A read can lag behind a create, so "not found" does not show that nothing is there.
#[test]
fn only_a_deletes_remedy_calls_a_resource_gone() {
    for rule in Rules::builtin().error_rules() {
        let claims = ["from state", "state rm", "is gone", "does not exist"];
        let is_bold = claims.iter().any(|claim| rule.remedy.contains(claim));
        assert!(!is_bold || *rule.ops == [Delete], "{}", rule.id);
        assert!(rule.remedy.ends_with('.'), "{} is no sentence", rule.id);
    }
}
