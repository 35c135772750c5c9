//! The sequence against a scripted engine, without the middleware. Whole applies with providers
//! are in `tests/apply-simulation`.

use serde_json::json;
use unstick_core::Rules;
use unstick_core::config::Config;

use super::*;
use crate::approval::Basis;
use crate::engine::{Arguments, RunError, RunKind, Sources};
use crate::unverified::Notes;

const BUSY: &str = "Error 422: Operation cannot be executed until Nodepool state is ACTIVE.";
const LOST: &str = "googleapi: Error 504: Gateway Timeout";
const LOCK: &str =
    "Error acquiring the state lock\n\nError message: resource temporarily unavailable";
const DELETING: &str = "t.old: Destroying...";

/// What a failed run prints: its progress, and its errors with their addresses.
type Printed<'a> = (&'a str, &'a [(Option<&'a str>, &'a str)]);

#[derive(Default)]
struct Script<'a> {
    config: &'a str,
    /// Every plan fails like this, if it is given, and otherwise every apply does.
    plan_fails: Option<Printed<'a>>,
    apply_fails: Printed<'a>,
    /// Whether the plan creates the name of `t.old`, which it deletes.
    reuses_name: bool,
    inputs_change: bool,
}

#[derive(Debug, Default, PartialEq)]
struct Count {
    plans: u32,
    applies: u32,
    drains: u32,
    seconds: u32,
}

/// Runs `apply -auto-approve` until it gives up.
fn play(script: &Script) -> Count {
    let config = Config::parse("", script.config).unwrap();
    let arguments = Arguments::parse(&["apply".into(), "-auto-approve".into()], |_| None);
    let mut sources = Sources::default();
    sources.add("", true);
    let given = Invocation {
        rules: Rules::builtin(),
        config: &config,
        arguments: &arguments,
        sources,
        environment: [].into(),
        is_tofu: false,
        has_local_backend: true,
        place: Default::default(),
        plan_version: None,
        directory: Directory::default(),
        single_use_input: None,
        notes: Notes::default(),
        notes_path: String::new(),
        seed: 1,
    };
    let (mut count, mut now) = (Count::default(), 0.0);
    let (mut sequence, mut step) = Sequence::start(given, now);
    loop {
        let event = match step {
            RunStep::Run(run) if matches!(run.kind, RunKind::Apply(..)) => {
                count.applies += 1;
                failure(script.apply_fails)
            }
            RunStep::Run(_) => {
                count.plans += 1;
                script
                    .plan_fails
                    .map_or_else(|| RunEvent::Ran(Box::default()), failure)
            }
            RunStep::Inspect => RunEvent::Inspected(Directory {
                inputs: Vec::from_iter(script.inputs_change.then_some(1)),
                ..Directory::default()
            }),
            RunStep::ReadPlan(_) => plan(script.reuses_name),
            RunStep::Sleep(_, pause) => {
                now += pause.seconds;
                RunEvent::Done
            }
            RunStep::Drain(..) => {
                count.drains += 1;
                RunEvent::Done
            }
            RunStep::Exit(code) => {
                assert_eq!(code, 1);
                count.seconds = now.round() as u32;
                return count;
            }
            _ => panic!("no provider is attached"),
        };
        step = sequence.advance(now, None, event);
    }
}

fn failure((progress, errors): Printed) -> RunEvent {
    let mut output = RunOutput {
        code: 1,
        ..RunOutput::default()
    };
    progress.lines().for_each(|line| output.progress.note(line));
    output
        .errors
        .extend(errors.iter().map(|&(address, text)| RunError {
            address: address.map(str::to_owned),
            text: text.to_owned(),
        }));
    RunEvent::Ran(Box::new(output))
}

fn plan(reuses_name: bool) -> RunEvent {
    let creates = json!({"name": if reuses_name { "old" } else { "new" }});
    let change = |address, change| json!({"address": address, "type": "t", "mode": "managed", "change": change});
    let changes = [
        change(
            "t.old",
            json!({"actions": ["delete"], "before": {"id": "things/old", "name": "old"}}),
        ),
        change("t.a", json!({"actions": ["create"], "after": creates})),
    ];
    let plan = serde_json::from_str(&json!({"resource_changes": changes}).to_string()).unwrap();
    RunEvent::PlanRead(Box::new((plan, Basis::default())))
}

fn applies(apply_fails: Printed) -> u32 {
    play(&Script {
        apply_fails,
        ..Script::default()
    })
    .applies
}

#[test]
fn an_error_that_keeps_coming_back_has_one_deadline() {
    let seconds = |config| {
        play(&Script {
            config,
            apply_fails: (DELETING, &[(None, BUSY)]),
            ..Script::default()
        })
        .seconds
    };
    assert_eq!(
        (seconds("[resource.t]\npatience.busy = 30"), seconds("")),
        (30, 1800)
    );
    assert_eq!(applies((DELETING, &[(None, "Unauthorized")])), 4);
}

#[test]
fn one_hopeless_error_stops_them_all() {
    for hopeless in [
        "googleapi: Error 403: Permission denied on resource, forbidden",
        "the widget is mauve",
        "Failed to persist state to backend\n\nrate limit exceeded",
        "Error releasing the state lock\n\nconnection reset by peer",
        "local-exec provisioner error\n\nrate limit exceeded",
    ] {
        assert_eq!(
            applies((DELETING, &[(None, BUSY), (None, hopeless)])),
            1,
            "{hopeless}"
        );
    }
}

#[test]
fn a_create_is_planned_again_only_if_its_first_request_was_refused() {
    let refused =
        "Error creating Topic: googleapi: Error 429: Rate limit exceeded, rateLimitExceeded";
    let tries = |error| applies(("t.a: Creating...", &[(Some("t.a"), error)]));
    assert!(tries(refused) > 1);
    assert_eq!((tries(LOST), tries("API rate limit exceeded")), (1, 1));
}

#[test]
fn a_failed_create_that_no_error_accounts_for_stops_the_command() {
    assert_eq!(
        applies(("t.old: Destroying...\nt.a: Creating...", &[(None, BUSY)])),
        1
    );
    assert_eq!(applies(("", &[])), 1);
}

#[test]
fn a_destroy_time_provisioner_runs_once() {
    let progress = "t.old: Destroying...\nt.old: Provisioning with 'local-exec'...";
    assert_eq!(applies((progress, &[(None, BUSY)])), 1);
}

#[test]
fn a_delete_in_doubt_is_not_repeated_while_the_plan_creates_its_name() {
    let tries = |name, error| {
        let apply_fails: Printed = (DELETING, &[(None, error)]);
        play(&Script {
            reuses_name: name == "old",
            apply_fails,
            ..Script::default()
        })
        .applies
    };
    assert_eq!(tries("old", LOST), 1);
    assert!(tries("new", LOST) > 1 && tries("old", BUSY) > 1);
}

#[test]
fn a_plan_is_repeated_only_with_the_same_inputs() {
    let plans = |progress, inputs_change| {
        let plan_fails: Option<Printed> = Some((progress, &[(None, LOCK)]));
        play(&Script {
            plan_fails,
            inputs_change,
            ..Script::default()
        })
        .plans
    };
    assert!(plans("", false) > 1);
    assert_eq!((plans("", true), plans("  Enter a value: ", false)), (1, 1));
}

#[test]
fn a_stale_plan_is_made_again_a_few_times() {
    let stale = "Saved plan is stale\n\nThe given plan file can no longer be applied";
    let count = play(&Script {
        apply_fails: ("", &[(None, stale)]),
        ..Script::default()
    });
    assert_eq!((count.plans, count.applies), (5, 5));
}

#[test]
fn a_blocked_delete_is_known_by_its_id_and_drained() {
    let blocked = "deleting Subnet (things/old): DependencyViolation: it has dependencies";
    let apply_fails: Printed = (DELETING, &[(None, blocked)]);
    let drains = |config| {
        play(&Script {
            config,
            apply_fails,
            ..Script::default()
        })
        .drains
    };
    assert!(drains("[resource.t]\ndrain = 'x'") > 0);
    assert_eq!(drains(""), 0);
}
