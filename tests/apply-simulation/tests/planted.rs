//! Faults that unstick once had are put back, between the drivers and the machines or in the
//! pack. The judge must catch each.

#![cfg(test)]

use serde_json::{Value, json};
use unstick_apply::provider::{CallEvent, Question, Recovered};
use unstick_apply_simulation::Finding::*;
use unstick_apply_simulation::{CONFIG, Finding, Hooks, PACK, Setup, Tally};
use unstick_core::Op;
use unstick_plugin::ledger::Response;
use unstick_plugin::{Object, Reply};

/// Looks for a seed that has the finding, and would not have it but for the fault. `from` is one
/// that did; if the model has changed since, the search only takes longer.
fn assert_caught(finding: Finding, from: u64, planted: &Setup) {
    let sound = Setup::new(PACK, CONFIG).unwrap();
    let finds = |setup: &Setup, seed| {
        let mut tally = Tally::default();
        setup.simulate(seed, false, &mut tally);
        tally.findings[0].contains_key(&finding)
    };
    let seed = (from..from + 30_000)
        .find(|&seed| finds(planted, seed))
        .expect("no seed shows the fault");
    assert!(!finds(&sound, seed));
}

fn with(plant: fn(&mut Hooks)) -> Setup {
    let mut setup = Setup::new(PACK, CONFIG).unwrap();
    plant(&mut setup.hooks);
    setup
}

fn with_fact(fact: &str, replacement: &str) -> Setup {
    assert!(PACK.contains(fact));
    Setup::new(&PACK.replace(fact, replacement), CONFIG).unwrap()
}

fn edit(reply: &mut Reply, change: impl FnOnce(&mut Value)) {
    if let Some(mut values) = reply.object.as_ref().map(Object::values) {
        change(&mut values);
        reply.object = Object::of(&values);
    }
}

#[test]
fn an_input_that_is_read_twice() {
    assert_caught(
        BeyondApproval,
        348,
        &with(|it| it.invocation = |given| given.single_use_input = None),
    );
}

#[test]
fn any_throttle_taken_for_a_refusal() {
    let planted = with(|it| {
        it.call_event = |target, event| {
            if let (Op::Create, CallEvent::Replied(reply, _)) = (target.call.op(), event) {
                for error in reply.errors.iter_mut().filter(|it| it.contains("429")) {
                    *error = "creating Sim Network (web): operation error Sim: CreateNetwork, api error Throttling: Rate exceeded".to_owned();
                }
            }
        }
    });
    assert_caught(Twice, 455, &planted);
}

#[test]
fn the_users_code_run_again() {
    assert_caught(
        Twice,
        34,
        &with_fact(r#"runs_code = ["create", "update", "delete"]"#, ""),
    );
}

#[test]
fn a_destroy_time_provisioner_run_again() {
    assert_caught(
        Twice,
        486,
        &with(|it| it.reads_line = |line| !line.starts_with("Provisioning")),
    );
}

#[test]
fn a_delete_resent_with_no_look_at_identity() {
    let planted = with(|it| {
        it.answer = |question, reply| {
            if let (Question::Read(asked), Some(object)) = (question, &mut reply.object)
                && asked.values()["size"] != 0
            {
                *object = asked.clone();
            }
        }
    });
    assert_caught(AnotherObject, 129, &planted);
}

#[test]
fn a_delete_resent_while_the_plan_creates_its_name() {
    let planted = with(|it| it.reads_plan = false);
    assert_caught(AnotherObject, 10109, &planted);
}

#[test]
fn an_empty_token_secret_verified_ready() {
    assert_caught(
        FalseSuccess,
        1850,
        &with_fact(r#"keep_unless = ["type=token"]"#, ""),
    );
}

#[test]
fn a_role_that_only_state_has_verified_ready() {
    let planted =
        with(|it| it.answer = |_, reply| edit(reply, |values| values["role"] = json!("admin")));
    assert_caught(FalseSuccess, 423, &planted);
}

#[test]
fn somebody_elses_resource_imported() {
    let planted = with(|it| {
        it.recovered = |_, found| {
            if let Recovered::NotOurs(id) = found {
                *found = Recovered::Adopt(id.clone(), Vec::new());
            }
        }
    });
    assert_caught(AdoptedAnothers, 2143, &planted);
}

#[test]
fn somebody_elses_resource_kept_after_already_exists() {
    let planted = with(|it| {
        it.recovered = |_, found| {
            if matches!(found, Recovered::Unverified(why) if why.starts_with("its name was taken"))
            {
                *found = Recovered::Ready;
            }
        }
    });
    assert_caught(AdoptedAnothers, 9206, &planted);
}

#[test]
fn any_not_found_taken_for_absence() {
    let planted = with(|it| {
        it.answer = |_, reply| {
            if reply.errors.iter().any(|it| it.contains("404")) {
                *reply = Reply::default();
            }
        }
    });
    assert_caught(Lost, 7427, &planted);
}

#[test]
fn no_note_of_a_failed_update() {
    assert_caught(FalseSuccess, 187, &with(|it| it.saves_notes = |_| false));
}

#[test]
fn no_note_after_a_failed_state() {
    assert_caught(
        FalseSuccess,
        332,
        &with(|it| it.saves_notes = |errors| !errors.contains("FAILED")),
    );
}

#[test]
fn no_note_after_stale_credentials() {
    assert_caught(
        FalseSuccess,
        1184,
        &with(|it| it.saves_notes = |errors| !errors.contains("Expired")),
    );
}

#[test]
fn no_note_of_a_stopped_machine() {
    let planted = with(|it| {
        it.invocation = |given| {
            let notes = json!(given.notes).to_string();
            let notes = notes.replace(r#"_stopped":true"#, r#"_stopped":false"#);
            given.notes = serde_json::from_str(&notes).unwrap();
        }
    });
    assert_caught(FalseSuccess, 611, &planted);
}

#[test]
fn a_wait_that_leaves_creates_unsaved() {
    assert_caught(
        WorseThanPlain,
        6446,
        &with(|it| it.invocation = |given| given.has_local_backend = true),
    );
}

#[test]
fn a_deadline_for_each_call_to_a_dead_endpoint() {
    assert_caught(Unbounded, 6179, &with(|it| it.shares_scheduler = false));
}

#[test]
fn a_wait_for_what_nothing_will_create() {
    let config = format!("[patience]\npropagation = 90\n{CONFIG}");
    assert_caught(Unbounded, 10604, &Setup::new(PACK, &config).unwrap());
}

#[test]
fn a_denial_taken_for_a_throttle() {
    let planted = with(|it| {
        it.call_event = |_, event| {
            if let CallEvent::Replied(reply, _) = event {
                for error in reply.errors.iter_mut().filter(|it| it.contains("403")) {
                    *error = "Rate exceeded".to_owned();
                }
            }
        }
    });
    assert_caught(UnknownNotStopped, 53, &planted);
}

#[test]
fn a_machine_that_never_waits() {
    let config = format!("timeout = 0\n{CONFIG}");
    assert_caught(NotHealed, 475, &Setup::new(PACK, &config).unwrap());
}

#[test]
fn a_stopped_machine_overlooked() {
    let planted = with(|it| {
        it.call_event = |_, event| {
            if let CallEvent::Replied(_, ledger) | CallEvent::Crashed(ledger) = event {
                ledger.exchanges.retain(|it| !it.url.ends_with("/stop"));
            }
        }
    });
    assert_caught(FalseSuccess, 611, &planted);
}

#[test]
fn a_running_operation_taken_for_a_finished_update() {
    let planted = with(|it| {
        it.call_event = |_, event| {
            let CallEvent::Replied(_, ledger) = event else {
                return;
            };
            for exchange in &mut ledger.exchanges {
                if let Response::Given { body, .. } = &mut exchange.response {
                    *body = body.replace("operation-1", "").into();
                }
            }
        }
    });
    assert_caught(FalseSuccess, 33638, &planted);
}

#[test]
fn a_failed_create_recorded_without_its_guard() {
    let planted = with(|it| {
        it.answer = |_, reply| edit(reply, |values| values["skip_destroy"] = Value::Null)
    });
    assert_caught(BeyondApproval, 160, &planted);
}
