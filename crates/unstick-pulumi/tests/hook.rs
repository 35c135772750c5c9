//! The error hook, on errors in the forms that providers give them.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use unstick_core::{Op, Rules};
use unstick_pulumi::{ErrorHook, FailedStep, HookAnswer, Limits};

const QUEUE: &str = "aws:sqs/queue:Queue";
const THROTTLED: &str = "operation error SQS: CreateQueue, https response error StatusCode: 400, api error ThrottlingException: Rate exceeded";

fn failed(resource_type: &str, op: Op, error: &str) -> FailedStep {
    FailedStep {
        urn: format!("urn:pulumi:dev::app::{resource_type}::it"),
        id: String::new(),
        resource_type: resource_type.to_owned(),
        op,
        errors: vec![error.to_owned()],
        idempotent_update: false,
    }
}

fn ask(failed: &FailedStep) -> Option<HookAnswer> {
    ErrorHook::new(Limits::default())
        .unwrap()
        .on_error(Rules::builtin(), 0.0, failed)
}

fn retries(failed: &FailedStep) -> bool {
    ask(failed).is_some_and(|it| it.stop.is_none() && it.pause.is_some())
}

fn listed(error: &str) -> String {
    format!("1 error occurred:\n\t* {error}\n\n")
}

#[test]
fn a_refused_create_is_sent_again() {
    let plain = format!("creating SQS Queue (jobs): {THROTTLED}");
    for error in [listed(&plain), plain] {
        assert!(retries(&failed(QUEUE, Op::Create, &error)), "{error}");
    }
}

#[test]
fn a_create_that_may_have_made_something_is_not() {
    let refusal = listed(&format!("creating SQS Queue (jobs): {THROTTLED}"));
    for error in [
        listed(&format!(
            "creating urn:pulumi:dev::app::{QUEUE}::it: {refusal}"
        )),
        listed(&refusal),
        listed("429 Too Many Requests"),
        listed(
            "resource default/web was successfully created, but the Kubernetes API server reported that it failed to fully initialize or become live: too many requests",
        ),
        "creating SQS Queue (jobs): 503 Service Unavailable".to_owned(),
        "something nobody has seen".to_owned(),
    ] {
        assert!(!retries(&failed(QUEUE, Op::Create, &error)), "{error}");
    }
}

#[test]
fn an_update_is_sent_again_only_if_declared_idempotent() {
    let mut update = failed(QUEUE, Op::Update, "updating Queue: 429 Too Many Requests");
    assert!(!retries(&update));
    update.idempotent_update = true;
    assert!(retries(&update));
}

#[test]
fn a_delete_is_sent_again_unless_it_is_the_users_code_or_needs_credentials() {
    let error = "429 Too Many Requests";
    assert!(retries(&failed(QUEUE, Op::Delete, error)));
    assert!(!retries(&failed(
        "command:local:Command",
        Op::Delete,
        error
    )));
    assert!(ask(&failed("pulumi-python:dynamic/x:Y", Op::Delete, error)).is_none());
    assert!(!retries(&failed(QUEUE, Op::Delete, "Unauthorized")));
}

#[test]
fn a_delete_in_doubt_is_sent_again_only_to_an_id_that_is_never_reused() {
    for (id, is_resent) in [
        ("jobs", false),
        ("jobs-1a2b3c4", false),
        ("subnet-0123456789abcdef0", true),
        ("6b1c0d2e-0000-4000-8000-0123456789ab", true),
    ] {
        let step = FailedStep {
            id: id.to_owned(),
            ..failed(QUEUE, Op::Delete, "503 Service Unavailable")
        };
        assert_eq!(retries(&step), is_resent, "{id}");
    }
}

#[test]
fn patience_ends_before_the_engines_limit_hides_the_error() {
    for timeout in [None, Some(1e6)] {
        let mut hook = ErrorHook::new(Limits {
            timeout,
            ..Limits::default()
        })
        .unwrap();
        let error = "DependencyViolation: the subnet has dependencies and cannot be deleted";
        let (mut step, mut now) = (failed("aws:ec2/subnet:Subnet", Op::Delete, error), 0.0);
        while let Some(pause) = hook.on_error(Rules::builtin(), now, &step).unwrap().pause {
            now += pause.seconds;
            step.errors.push(error.to_owned());
        }
        assert!(now > 299.0 && step.errors.len() < 100, "{now}");
    }
}
