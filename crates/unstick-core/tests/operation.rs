//! Single stories of the operation machine. `tests/simulation` covers their combinations.

use unstick_core::operation::{
    Abilities, Event, Goal, Observation, Operation, Outcome, Pace, Spec, Status, Step, Stop,
};
use unstick_core::{Diagnosis, Failure, Kind, Op, Rules};

const BUSY: &str = "422 Unprocessable Entity [VDC-14-1832] Operation cannot be executed until \
                    Nodepool state is ACTIVE.";
const STOCKOUT: &str = "[GCE_STOCKOUT]: Instance 'a' creation failed: The zone \
                        'projects/p/zones/us-central1-b' does not have enough resources available \
                        to fulfill the request.";
const POOL: &str = "ionos.k8s_node_pool";

fn fails(text: &str) -> Event {
    Event::Failed {
        failure: Box::new(text.into()),
        id: None,
    }
}

fn http(status: u16, headers: &[(&str, &str)]) -> Event {
    let headers = headers
        .iter()
        .map(|&(name, value)| (name.into(), value.into()))
        .collect();
    let failure = Failure {
        status: Some(status),
        request: Some("POST".into()),
        headers,
        ..Failure::default()
    };
    Event::Failed {
        failure: Box::new(failure),
        id: None,
    }
}

fn thing(id: &str, state: &str) -> Observation {
    Observation {
        id: Some(id.into()),
        state: Some(state.into()),
        ..Observation::default()
    }
}

fn state(state: &str) -> Event {
    Event::Seen(thing("a", state))
}

fn spec(goal: Goal, resource: &str) -> Spec {
    let can = Abilities {
        read: true,
        ..Abilities::default()
    };
    Spec {
        goal,
        resource: Some(resource.into()),
        can,
        ..Spec::default()
    }
}

/// Runs on a virtual clock. `cloud` answers every step but sleeps, given the time.
fn run(spec: Spec, mut cloud: impl FnMut(&Step, f64) -> Event) -> Outcome {
    let Ok(mut operation) = Operation::new(spec) else {
        unreachable!("the spec is valid")
    };
    let (mut step, mut now) = (operation.start(0.0), 0.0);
    loop {
        let event = match step {
            Step::Finish(outcome) => return *outcome,
            Step::Sleep(pause) => {
                now += pause.seconds;
                Event::Ok
            }
            _ => cloud(&step, now),
        };
        step = operation.advance(Rules::builtin(), now, event);
    }
}

#[test]
fn a_deploying_pool_is_deleted_once_soon_after_it_permits_it() {
    let mut deleted = false;
    let outcome = run(spec(Goal::Delete, POOL), |step, now| match step {
        Step::Call { .. } => {
            deleted = true;
            Event::Ok
        }
        _ if deleted => Event::Absent,
        _ => state(if now < 100.0 { "DEPLOYING" } else { "ACTIVE" }),
    });
    assert_eq!((outcome.status, outcome.attempts), (Status::Done, 1));
    assert!(
        (100.0..125.0).contains(&outcome.elapsed),
        "{}",
        outcome.elapsed
    );
}

#[test]
fn a_failed_pool_gets_three_deletes_and_no_long_wait() {
    let outcome = run(spec(Goal::Delete, POOL), |step, _| match step {
        Step::Call { .. } => fails(BUSY),
        _ => state("FAILED"),
    });
    assert_eq!((outcome.stop, outcome.attempts), (Some(Stop::State), 3));
    assert!(outcome.elapsed < 5.0);
}

#[test]
fn a_pool_that_never_fills_is_returned_with_its_pending_zone() {
    let outcome = run(
        spec(Goal::Create, "gcp.gke_node_pool"),
        |step, _| match step {
            Step::Call { .. } => Event::Failed {
                failure: Box::new(STOCKOUT.into()),
                id: Some("a".into()),
            },
            _ => state("ERROR"),
        },
    );
    assert_eq!((outcome.status, outcome.attempts), (Status::Partial, 1));
    assert_eq!(
        (outcome.id.as_deref(), outcome.pending),
        (Some("a"), vec!["us-central1-b".into()])
    );
    assert!(outcome.elapsed > 1000.0);
}

#[test]
fn a_failed_state_without_a_stockout_is_not_waited_on() {
    let outcome = run(spec(Goal::Create, "gcp.gke_node_pool"), |_, _| {
        state("ERROR")
    });
    assert_eq!(
        (outcome.status, outcome.stop),
        (Status::Partial, Some(Stop::State))
    );
    assert_eq!(outcome.elapsed, 0.0);
}

#[test]
fn an_unhealthy_group_is_updated_first_and_must_then_recover() {
    for (recovers, status) in [(true, Status::Done), (false, Status::Unverified)] {
        let mut sent = None;
        let outcome = run(
            spec(Goal::Update, "gcp.instance_group_manager"),
            |step, now| {
                if let Step::Call { .. } = step {
                    sent = Some(now);
                    return Event::Ok;
                }
                state(if recovers && now > 60.0 {
                    "STABLE"
                } else {
                    "UNSTABLE"
                })
            },
        );
        assert_eq!((sent, outcome.status), (Some(0.0), status));
    }
}

#[test]
fn dependents_that_stay_are_named_at_once() {
    let mut spec = spec(Goal::Delete, "aws.subnet");
    spec.can.dependents = true;
    let outcome = run(spec, |step, _| match step {
        Step::Call { .. } => fails("DependencyViolation: The subnet has dependencies"),
        Step::Dependents => Event::Dependents {
            dependents: vec![thing("i-1", "running"), thing("i-2", "terminated")],
        },
        _ => state("available"),
    });
    assert_eq!(
        (outcome.stop, outcome.blockers),
        (Some(Stop::Blocked), vec!["i-1".into()])
    );
    assert_eq!(outcome.elapsed, 0.0);
}

#[test]
fn a_read_with_no_state_does_not_show_health() {
    let outcome = run(spec(Goal::WaitReady, POOL), |_, _| {
        Event::Seen(Observation::default())
    });
    assert_eq!(
        (outcome.status, outcome.stop),
        (Status::Unverified, Some(Stop::NoEvidence))
    );
}

#[test]
fn an_unknown_error_costs_no_retry_and_no_delay() {
    let spec = Spec {
        op: Some(Op::Read),
        ..Spec::default()
    };
    let outcome = run(spec, |_, _| fails("the flux is wibbling"));
    assert_eq!(
        (outcome.stop, outcome.attempts, outcome.elapsed),
        (Some(Stop::Permanent), 1, 0.0)
    );
}

#[test]
fn a_call_that_may_have_happened_is_repeated_only_when_that_is_harmless() {
    for (op, idempotent, repeated) in [
        (None, false, false),
        (Some(Op::Create), false, false),
        (Some(Op::Update), false, false),
        (Some(Op::Create), true, true),
        (Some(Op::Read), false, true),
        (Some(Op::Delete), false, false),
        (Some(Op::Delete), true, true),
    ] {
        let outcome = run(
            Spec {
                op,
                idempotent,
                ..Spec::default()
            },
            |_, _| http(504, &[]),
        );
        assert_eq!(
            outcome.attempts > 1,
            repeated,
            "{op:?}, idempotent: {idempotent}"
        );
    }
}

#[test]
fn retry_after_is_honoured_or_ends_the_call_at_once() {
    let throttled = |after: &'static str| {
        run(Spec::default(), move |_, now| {
            if now == 0.0 {
                http(429, &[("Retry-After", after)])
            } else {
                Event::Ok
            }
        })
    };
    assert_eq!(
        (throttled("42").status, throttled("42").elapsed),
        (Status::Done, 42.0)
    );
    assert_eq!(
        (throttled("9000").stop, throttled("9000").elapsed),
        (Some(Stop::Deadline), 0.0)
    );
}

#[test]
fn each_kind_has_its_own_patience() {
    let patience = [(Kind::Busy, 10.0)].into();
    let outcome = run(
        Spec {
            patience,
            op: Some(Op::Delete),
            ..Spec::default()
        },
        |_, _| fails(BUSY),
    );
    assert_eq!(
        (outcome.stop, outcome.elapsed.round()),
        (Some(Stop::Deadline), 10.0)
    );
}

#[test]
fn credentials_that_stay_stale_are_refreshed_only_a_few_times() {
    let mut spec = Spec {
        op: Some(Op::Read),
        ..Spec::default()
    };
    spec.can.refresh_credentials = true;
    let outcome = run(spec, |step, _| match step {
        Step::RefreshCredentials => Event::Ok,
        _ => fails("ExpiredToken: The security token included in the request is expired"),
    });
    assert_eq!(
        (outcome.stop, outcome.attempts),
        (Some(Stop::Credentials), 4)
    );
}

#[test]
fn nothing_is_sent_if_the_intent_cannot_be_saved() {
    let mut spec = spec(Goal::Create, POOL);
    (spec.can.save, spec.name) = (true, Some("pool".into()));
    let outcome = run(spec, |_, _| fails("No space left on device"));
    assert_eq!((outcome.stop, outcome.attempts), (Some(Stop::NotSaved), 0));
}

/// Users have checkpoints of this form on disk, so this text must never need to change.
const FORMAT_1: &str = r#"{"version":1,"elapsed":12.5,"operation":{"goal":"create","resource":"gcp.gke_node_pool","id":"pool-1","token":"t","placement":"us-central1-b","sent":"accepted","name_was_free":true,"adopted":false,"old_values":null,"cause":"capacity","pending":["us-central1-b"]}}"#;

#[test]
fn a_format_1_checkpoint_opens_whole() {
    for text in [FORMAT_1.to_owned(), format!("\u{feff}{FORMAT_1}\r\n")] {
        let mut operation =
            Operation::resume(spec(Goal::Create, "gcp.gke_node_pool"), &text).unwrap();
        assert_eq!(operation.checkpoint(), FORMAT_1);
        assert_eq!(
            operation.start(0.0),
            Step::Read {
                id: Some("pool-1".into())
            }
        );
    }
}

#[test]
fn a_checkpoint_that_does_not_fit_is_refused_with_the_cause() {
    for (goal, text, cause) in [
        (Goal::Delete, FORMAT_1.to_owned(), "another operation"),
        (
            Goal::Create,
            FORMAT_1.replace(r#""version":1"#, r#""version":2"#),
            "format 2",
        ),
        (Goal::Create, FORMAT_1.replace("}}", ""), "not a whole"),
    ] {
        let error = Operation::resume(spec(goal, "gcp.gke_node_pool"), &text).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn an_unbounded_wait_is_refused() {
    for timeout in [f64::INFINITY, f64::NAN, -1.0] {
        assert!(
            Operation::new(Spec {
                timeout: Some(timeout),
                ..Spec::default()
            })
            .is_err()
        );
    }
}

#[test]
fn one_throttled_call_holds_its_siblings_and_lets_them_go_in_turn() {
    let mut pace = Pace::default();
    pace.note(Kind::Busy, 4.0, 0.0);
    assert_eq!(pace.admit(1.0, 60.0), None);
    pace.note(Kind::Throttled, 4.0, 0.0);
    let [first, second] = [(); 2].map(|()| pace.admit(1.0, 60.0).unwrap());
    assert!(3.0 < first && first < second && second < 3.5);
    assert_eq!(pace.admit(4.0, 60.0), None);

    let mut hurried = Operation::new(Spec {
        timeout: Some(1.5),
        ..Spec::default()
    })
    .unwrap();
    hurried.start(0.0);
    assert_eq!(pace.admit(1.0, hurried.time_left(1.0)), Some(0.5));
    assert_eq!(pace.admit(2.0, hurried.time_left(2.0)), Some(0.0));
}

fn resumed(spec: Spec, checkpoint: &str) -> Step {
    let Ok(mut operation) = Operation::resume(spec, checkpoint) else {
        unreachable!("the checkpoint fits")
    };
    operation.start(0.0)
}

fn with_values(values: &str) -> Event {
    Event::Seen(Observation {
        values: Some(values.into()),
        ..thing("a", "ACTIVE")
    })
}

#[test]
fn an_interruption_tells_how_far_the_change_got() {
    let mut spec = spec(Goal::Create, POOL);
    (spec.can.save, spec.name) = (true, Some("pool".into()));
    let mut operation = Operation::new(spec).unwrap();
    operation.start(0.0);
    let mut statuses = Vec::new();
    for event in [Event::Ok, state("DEPLOYING"), Event::Ok, state("ACTIVE")] {
        let outcome = operation.interrupt(1.0, None);
        assert_eq!(outcome.stop, Some(Stop::Interrupted));
        statuses.push(outcome.status);
        operation.advance(Rules::builtin(), 1.0, event);
    }
    use Status::{Failed, Partial, Unverified};
    assert_eq!(statuses, [Failed, Unverified, Partial, Partial]);
    assert_eq!(operation.interrupt(2.0, None).status, Status::Done);
}

#[test]
fn an_id_that_is_known_before_the_create_returns_is_kept() {
    let mut operation = Operation::new(spec(Goal::Create, POOL)).unwrap();
    operation.start(0.0);
    let (outcome, id) = (operation.interrupt(1.0, Some("a".into())), Some("a".into()));
    assert_eq!((outcome.status, &outcome.id), (Status::Partial, &id));
    let checkpoint = operation.checkpoint_with("a".into());
    assert_eq!(
        resumed(spec(Goal::Create, POOL), &checkpoint),
        Step::Read { id }
    );
}

#[test]
fn an_update_that_never_shows_is_not_a_success() {
    for (shows_at, status) in [(30.0, Status::Done), (f64::MAX, Status::Unverified)] {
        let outcome = run(spec(Goal::Update, POOL), |step, now| match step {
            Step::Call { .. } => Event::Ok,
            _ => with_values(if now < shows_at { "old" } else { "new" }),
        });
        assert_eq!(outcome.status, status);
        assert!(outcome.elapsed >= 30.0);
    }
}

#[test]
fn a_resumed_update_does_not_believe_a_read_of_the_old_values() {
    let mut first = Operation::new(spec(Goal::Update, POOL)).unwrap();
    first.start(0.0);
    first.advance(Rules::builtin(), 0.0, with_values("old"));
    first.advance(Rules::builtin(), 0.0, Event::Ok);
    let mut second = Operation::resume(spec(Goal::Update, POOL), &first.checkpoint()).unwrap();
    second.start(0.0);
    let step = second.advance(Rules::builtin(), 0.0, with_values("old"));
    assert!(matches!(step, Step::Sleep(_)), "{step:?}");
}

#[test]
fn a_healed_error_is_not_blamed_for_a_later_stop() {
    for (end, kind) in [("ACTIVE", Some(Kind::Throttled)), ("FAILED", None)] {
        let outcome = run(spec(Goal::Create, POOL), |step, _| match step {
            Step::Call { attempt: 1, .. } => http(429, &[]),
            _ => state(end),
        });
        assert_eq!(outcome.diagnosis.map(|diagnosis| diagnosis.kind), kind);
    }
}

#[test]
fn no_further_placement_is_tried_after_the_deadline() {
    let mut spec = spec(Goal::Create, POOL);
    (spec.placements, spec.timeout) = (vec!["a".into(), "b".into()], Some(60.0));
    let mut operation = Operation::new(spec).unwrap();
    operation.start(0.0);
    let no_stock = "An error occurred (InsufficientInstanceCapacity) when calling the RunInstances \
                    operation: Insufficient capacity.";
    let step = operation.advance(Rules::builtin(), 61.0, fails(no_stock));
    assert!(matches!(step, Step::Finish(outcome) if outcome.stop == Some(Stop::Deadline)));
}

#[test]
fn a_refused_create_is_not_resumed_in_a_placement_that_was_withdrawn() {
    let placed = |zone: &str| Spec {
        placements: vec![zone.into()],
        ..spec(Goal::Create, POOL)
    };
    let checkpoint = Operation::new(placed("old")).unwrap().checkpoint();
    let step = resumed(placed("new"), &checkpoint);
    assert!(matches!(step, Step::Call { placement: Some(zone), .. } if zone == "new"));
}

#[test]
fn a_checkpoint_of_another_token_or_with_no_id_is_refused() {
    let chosen = |token: &str| Spec {
        token: Some(token.into()),
        token_is_chosen: true,
        ..spec(Goal::Create, "gcp.gke_node_pool")
    };
    assert!(Operation::resume(chosen("t"), FORMAT_1).is_ok());
    assert!(Operation::resume(chosen("other"), FORMAT_1).is_err());
    let no_id = FORMAT_1.replace(r#""id":"pool-1","#, "");
    assert!(Operation::resume(chosen("t"), &no_id).is_err());
}

#[test]
fn a_change_whose_last_save_fails_is_not_reported_as_unmade() {
    for (goal, status) in [
        (Goal::Create, Status::Partial),
        (Goal::Update, Status::Unverified),
    ] {
        let mut spec = spec(goal, POOL);
        (spec.can.save, spec.name) = (true, Some("pool".into()));
        let outcome = run(spec, |step, _| match step {
            Step::Save { checkpoint } if checkpoint.contains("settled") => fails("No space left"),
            Step::Save { .. } => Event::Ok,
            _ => Event::Seen(Observation {
                matches: Some(true),
                ..thing("a", "ACTIVE")
            }),
        });
        assert_eq!(
            (outcome.status, outcome.stop),
            (status, Some(Stop::NotSaved))
        );
    }
}

#[test]
fn a_state_that_may_only_mean_switched_off_does_not_stand_in_for_the_delete() {
    for (resource, word, attempts) in [
        ("", "TERMINATED", 1),
        ("", "DELETED", 0),
        ("aws_instance", "terminated", 0),
    ] {
        let outcome = run(spec(Goal::Delete, resource), |step, _| match step {
            Step::Call { .. } => Event::Ok,
            _ => state(word),
        });
        assert_eq!(
            (outcome.status, outcome.attempts),
            (Status::Done, attempts),
            "{resource} {word}"
        );
    }
}

#[test]
fn the_wait_for_a_delete_does_not_use_up_the_patience_for_an_earlier_error() {
    let mut sends = 0;
    let outcome = run(spec(Goal::Delete, POOL), |step, now| match step {
        Step::Call { attempt, .. } => {
            sends = *attempt;
            if sends % 2 == 1 {
                http(503, &[])
            } else {
                Event::Ok
            }
        }
        _ if sends == 4 => Event::Absent,
        _ if sends == 2 && now < 400.0 => state("DESTROYING"),
        _ => state("ACTIVE"),
    });
    assert_eq!((outcome.status, outcome.attempts), (Status::Done, 4));
}

const IN_USE: &str = "DependencyViolation: The subnet has dependencies";
const OCI_404: &str =
    "404-NotAuthorizedOrNotFound, Authorization failed or requested resource not found.";

#[test]
fn a_not_found_of_something_else_ends_no_delete_and_no_wait() {
    let missing = "(ResourceGroupNotFound) Resource group 'rg' could not be found.";
    for error in [
        missing,
        "404 page not found",
        "unexpected status code: 404",
        OCI_404,
    ] {
        for goal in [Goal::Delete, Goal::WaitGone] {
            let outcome = run(spec(goal, POOL), |_, _| fails(error));
            assert_ne!(outcome.status, Status::Done, "{goal:?} {error}");
            assert_eq!(outcome.elapsed, 0.0);
        }
    }
    let outcome = run(spec(Goal::WaitReady, POOL), |_, _| {
        fails("unexpected status code: 404")
    });
    assert_eq!(outcome.stop, Some(Stop::NoEvidence));
    // Nor does a read that hides the same error.
    let outcome = run(spec(Goal::Delete, POOL), |step, _| match step {
        Step::Call { .. } => fails(missing),
        _ => Event::Absent,
    });
    assert_eq!(outcome.stop, Some(Stop::Permanent));
}

#[test]
fn an_ambiguous_404_ends_a_delete_that_was_accepted() {
    for (error, call_waits) in [
        (OCI_404, false),
        ("unexpected status code: 404", false),
        (OCI_404, true),
    ] {
        let mut sent = false;
        let spec = Spec {
            call_waits,
            ..spec(Goal::Delete, "oci.subnet")
        };
        let outcome = run(spec, |step, _| match step {
            Step::Call { .. } => {
                sent = true;
                if call_waits {
                    Diagnosis::of(Kind::WaitTimeout).into()
                } else {
                    Event::Ok
                }
            }
            _ if sent => fails(error),
            _ => state("AVAILABLE"),
        });
        assert_eq!(outcome.status, Status::Done, "{error}");
    }
}

#[test]
fn an_ambiguous_404_for_what_can_be_read_is_a_denial() {
    let outcome = run(spec(Goal::Delete, "oci.subnet"), |step, _| match step {
        Step::Call { .. } => fails(OCI_404),
        _ => state("AVAILABLE"),
    });
    assert_eq!(
        (outcome.diagnosis.unwrap().kind, outcome.elapsed),
        (Kind::Denied, 0.0)
    );
}

#[test]
fn an_update_is_done_only_once_it_has_begun_and_ended() {
    for (begins, status) in [(20.0, Status::Done), (f64::MAX, Status::Unverified)] {
        let outcome = run(spec(Goal::Update, POOL), |step, now| match step {
            Step::Call { .. } => Event::Ok,
            _ => state(if (begins..600.0).contains(&now) {
                "UPDATING"
            } else {
                "ACTIVE"
            }),
        });
        assert_eq!(outcome.status, status);
        assert_eq!(outcome.elapsed >= 600.0, status == Status::Done);
    }
}

#[test]
fn a_later_resource_of_the_same_name_is_left_alone() {
    for (goal, status) in [
        (Goal::Delete, Status::Done),
        (Goal::Update, Status::Unverified),
    ] {
        let spec = Spec {
            idempotent: true,
            ..spec(goal, POOL)
        };
        let outcome = run(spec, |step, now| match step {
            Step::Call { .. } => {
                fails("Throttling: when calling the ChangePool operation: Rate exceeded")
            }
            _ => Event::Seen(thing(if now == 0.0 { "first" } else { "second" }, "ACTIVE")),
        });
        assert_eq!((outcome.status, outcome.attempts), (status, 1), "{goal:?}");
    }
    // The name changes hands during the sleep between a read and the next delete.
    let outcome = run(spec(Goal::Delete, POOL), |step, now| match step {
        Step::Call { .. } => fails(BUSY),
        _ => Event::Seen(thing(if now == 0.0 { "first" } else { "second" }, "ACTIVE")),
    });
    assert_eq!((outcome.status, outcome.attempts), (Status::Done, 1));
}

#[test]
fn drains_go_on_while_blockers_leave_and_no_longer() {
    for (leaving, drains_wanted) in [(true, 12), (false, 3)] {
        let mut spec = spec(Goal::Delete, "oci.subnet");
        spec.can.drain = true;
        let (mut drains, mut deleted) = (0, false);
        let outcome = run(spec, |step, _| match step {
            Step::Drain { .. } => {
                drains += 1;
                Event::Ok
            }
            Step::Call { .. } if drains == 12 => {
                deleted = true;
                Event::Ok
            }
            Step::Call { .. } => fails(&format!(
                "409-Conflict, The Subnet references the VNIC ocid1.vnic.oc1.iad.abuwcljr{}. You must remove the reference to proceed.",
                if leaving { drains } else { 0 }
            )),
            _ if deleted => Event::Absent,
            _ => state("AVAILABLE"),
        });
        assert_eq!(
            (outcome.status == Status::Done, drains),
            (leaving, drains_wanted)
        );
    }
}

#[test]
fn a_drain_runs_when_the_listing_is_empty_or_fails() {
    let empty = Event::Dependents {
        dependents: Vec::new(),
    };
    let broken =
        [Kind::Denied, Kind::NotFound, Kind::Transient].map(|kind| Diagnosis::of(kind).into());
    for listing in broken.into_iter().chain([empty, http(403, &[])]) {
        let mut spec = spec(Goal::Delete, "aws.subnet");
        (spec.can.dependents, spec.can.drain, spec.call_waits) = (true, true, true);
        let mut drains = 0;
        let outcome = run(spec, |step, _| match step {
            Step::Dependents => listing.clone(),
            Step::Drain { .. } => {
                drains += 1;
                Event::Ok
            }
            Step::Call { .. } if drains == 0 => fails(IN_USE),
            Step::Call { .. } => Event::Ok,
            _ => state("available"),
        });
        assert_eq!((outcome.status, drains), (Status::Done, 1), "{listing:?}");
    }
}

#[test]
fn a_name_that_is_taken_after_the_sdk_resent_may_be_ours() {
    for (resent, status) in [(false, Status::Failed), (true, Status::Unverified)] {
        let failure = Box::new(Failure {
            resent,
            ..Failure::from("DBInstanceAlreadyExists: it already exists")
        });
        let outcome = run(spec(Goal::Create, POOL), |_, _| Event::Failed {
            failure: failure.clone(),
            id: None,
        });
        assert_eq!(outcome.status, status);
    }
}

#[test]
fn a_mistyped_table_is_refused_with_the_right_name() {
    let check = |name| Rules::builtin().check_resource(name);
    for (given, meant) in [
        ("aws.db_instance", "aws.rds_instance"),
        ("gce.instance", "gcp.instance"),
        ("gcp.gke_nodepool", "gcp.gke_node_pool"),
        ("aws-rds-instance", "aws.rds_instance"),
        ("aws/rds_instance", "aws.rds_instance"),
    ] {
        assert_eq!(check(given).unwrap_err().suggestion.as_deref(), Some(meant));
    }
    for name in [
        "AWS.subnet",
        "gcp.*",
        "aws_sqs_queue",
        "acme:index/widget:Widget",
        "external",
        "",
    ] {
        assert_eq!(check(name), Ok(()));
    }
    let pack = "[[resource]]\nname = 'acme.*'\nstates = [{ names = ['UP'], phase = 'ready' }]";
    let ours = Rules::builtin().with_pack("acme.toml", pack).unwrap();
    assert!(check("acme.widget").is_err() && ours.check_resource("acme.widget").is_ok());
}

#[test]
fn the_error_of_another_operation_is_not_retried_however_it_is_wrapped() {
    let throttle = Failure {
        status: Some(429),
        request: Some("POST".into()),
        ..Failure::default()
    };
    let wrap = |cause, ends_operation| Failure {
        ends_operation,
        cause: Some(Box::new(cause)),
        ..Failure::default()
    };
    for nested in [false, true] {
        let failure = wrap(wrap(throttle.clone(), nested), false);
        assert_eq!(Rules::builtin().may_resend(&failure, None, true), !nested);
        let call = Spec {
            idempotent: true,
            ..Spec::default()
        };
        for spec in [call, spec(Goal::Create, POOL)] {
            let outcome = run(spec, |_, _| Event::Failed {
                failure: Box::new(failure.clone()),
                id: None,
            });
            assert_eq!(outcome.attempts == 1, nested);
        }
    }
}

#[test]
fn a_checkpoint_serves_only_the_create_that_it_identifies() {
    let mut anonymous = spec(Goal::Create, "gcp.gke_node_pool");
    (anonymous.can.save, anonymous.token) = (true, Some("t".into()));
    let error = Operation::new(anonymous.clone()).unwrap_err();
    assert!(error.to_string().contains("needs a `name`"), "{error}");

    let mut creates = [(); 4].map(|()| anonymous.clone());
    creates[0].name = Some("web".into());
    creates[1].name = Some("db".into());
    (creates[2].token, creates[2].token_is_chosen) = (Some("chosen".into()), true);
    creates[3].id = Some("pool-3".into());
    for (first, made) in creates.iter().enumerate() {
        let operation = Operation::new(made.clone()).unwrap();
        let checkpoint = operation.checkpoint_with(format!("pool-{first}"));
        for (second, spec) in creates.iter().enumerate() {
            let opens = Operation::resume(spec.clone(), &checkpoint).is_ok();
            assert_eq!(opens, first == second, "{first} then {second}");
        }
    }

    let released = Operation::resume(creates[0].clone(), FORMAT_1).unwrap();
    assert!(Operation::resume(creates[1].clone(), &released.checkpoint()).is_err());
}

#[test]
fn adopting_sends_nothing_and_takes_only_what_carries_the_token() {
    let carrying = |token: &str| {
        Event::Seen(Observation {
            token: Some(token.into()),
            ..thing("a", "DEPLOYING")
        })
    };
    for (found, stop, id) in [
        (carrying("ours"), None, Some("a")),
        (carrying("theirs"), Some(Stop::NotOurs), None),
        (Event::Absent, None, None),
        (
            fails("unexpected status code: 404"),
            Some(Stop::NoEvidence),
            None,
        ),
    ] {
        let mut spec = spec(Goal::Adopt, POOL);
        assert!(Operation::new(spec.clone()).is_err());
        (spec.can.find, spec.token) = (true, Some("ours".into()));
        let outcome = run(spec, |step, _| {
            assert!(matches!(step, Step::Find { .. }), "{step:?}");
            found.clone()
        });
        assert_eq!((outcome.stop, outcome.id.as_deref()), (stop, id));
        assert_eq!(outcome.adopted, id.is_some());
    }
}

#[test]
fn a_failed_listing_is_done_without_and_a_failed_drain_ends_the_delete() {
    let mut spec = spec(Goal::Delete, "aws.subnet");
    (spec.can.dependents, spec.can.drain) = (true, true);
    let outcome = run(spec, |step, _| match step {
        Step::Call { .. } => fails("DependencyViolation: it has dependencies"),
        Step::Dependents => Event::ListingFailed,
        Step::Drain { .. } => Event::DrainFailed,
        _ => state("available"),
    });
    assert_eq!(outcome.summary, "the drain step failed");
    assert_eq!(outcome.diagnosis.map(|it| it.kind), Some(Kind::InUse));
}

#[test]
fn what_was_made_before_its_wait_failed_is_waited_for_again() {
    let spec = spec(Goal::Create, POOL);
    let (mut operation, step) =
        Operation::after_failed_wait(spec, 0.0, Some("a".into()), None).unwrap();
    assert_eq!(
        step,
        Step::Read {
            id: Some("a".into())
        }
    );
    let step = operation.advance(Rules::builtin(), 1.0, state("ACTIVE"));
    assert!(matches!(step, Step::Finish(outcome) if outcome.status == Status::Done));
}

#[test]
fn an_update_that_is_rolled_back_is_not_a_success() {
    let outcome = run(spec(Goal::Update, POOL), |step, now| match step {
        Step::Call { .. } => Event::Ok,
        _ if (0.1..60.0).contains(&now) => state("UPDATING"),
        _ => with_values("old"),
    });
    assert_eq!(outcome.status, Status::Unverified);
}

#[test]
fn the_checkpoint_of_one_update_does_not_finish_another() {
    for (read, idempotent) in [(true, false), (false, false), (true, true), (false, true)] {
        let mut spec = Spec {
            idempotent,
            ..spec(Goal::Update, POOL)
        };
        let mut first = Operation::new(spec.clone()).unwrap();
        first.start(0.0);
        first.advance(Rules::builtin(), 0.0, with_values("1"));
        first.advance(Rules::builtin(), 0.0, Event::Ok);
        spec.can.read = read;
        let mut second = Operation::resume(spec, &first.checkpoint()).unwrap();
        let mut step = second.start(0.0);
        while matches!(step, Step::Read { .. }) {
            step = second.advance(Rules::builtin(), 0.0, with_values("2"));
        }
        match step {
            Step::Finish(outcome) => assert!(!idempotent && outcome.status == Status::Unverified),
            step => assert!(idempotent && matches!(step, Step::Call { .. })),
        }
        if read && idempotent {
            second.advance(Rules::builtin(), 0.0, Event::Ok);
            let step = second.advance(Rules::builtin(), 0.0, with_values("2"));
            assert!(matches!(step, Step::Sleep(_)), "{step:?}");
        }
    }
}

#[test]
fn a_delete_with_no_answer_and_no_read_is_sent_again_only_if_idempotent() {
    for (idempotent, ending) in [(false, (Status::Unverified, 1)), (true, (Status::Done, 2))] {
        let spec = Spec {
            goal: Goal::Delete,
            idempotent,
            ..Spec::default()
        };
        let outcome = run(spec, |_, now| {
            if now == 0.0 {
                http(504, &[])
            } else {
                Event::Ok
            }
        });
        assert_eq!((outcome.status, outcome.attempts), ending);
    }
}

#[test]
fn drains_go_on_while_time_lasts_if_nothing_names_the_blockers() {
    for (blockers, status) in [(6, Status::Done), (1000, Status::Failed)] {
        let mut spec = spec(Goal::Delete, "aws.subnet");
        spec.can.drain = true;
        let (mut left, mut gone) = (blockers, false);
        let outcome = run(spec, |step, _| match step {
            Step::Call { .. } if left > 0 => fails("DependencyViolation: it has dependencies"),
            Step::Read { .. } if gone => Event::Absent,
            Step::Read { .. } => state("available"),
            _ => {
                gone = left == 0;
                left -= 1;
                Event::Ok
            }
        });
        assert_eq!(outcome.status, status);
        assert!(outcome.elapsed < 400.0);
    }
}

#[test]
fn a_delete_is_in_doubt_only_if_its_error_leaves_that_open() {
    for (error, is_resent) in [
        (
            "Error waiting for Deleting Subnetwork: The subnetwork resource is already being used by 'vm'",
            true,
        ),
        ("Unauthorized", true),
        ("429 Too Many Requests", true),
        (
            "Error waiting for Deleting Subnetwork: 429 Too Many Requests",
            false,
        ),
        ("connection reset by peer", false),
    ] {
        let mut spec = Spec {
            op: Some(Op::Delete),
            ..Spec::default()
        };
        spec.can.refresh_credentials = true;
        let outcome = run(spec, |step, _| match step {
            Step::Call { .. } => fails(error),
            _ => Event::Ok,
        });
        assert_eq!(outcome.attempts > 1, is_resent, "{error}");
    }
}
