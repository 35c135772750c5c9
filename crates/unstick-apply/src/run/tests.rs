use serde_json::json;
use unstick_core::operation::Stop;
use unstick_core::{Failure, Op, Rules};

use super::*;
use crate::approval::{Approval, Basis};
use unstick_core::config::Config;

const BUSY: &str = "Error 422: Operation cannot be executed until Nodepool state is ACTIVE.";
const LOST: &str = "googleapi: Error 504: Gateway Timeout";
const DENIED: &str = "googleapi: Error 403: Permission denied on resource, forbidden";
const LOCK: &str =
    "Error acquiring the state lock\n\nError message: resource temporarily unavailable";

/// Two creates, of which `t.hook` has a provisioner, and one delete.
fn approval() -> Approval {
    let create = |name: &str| json!({"address": format!("t.{name}"), "mode": "managed", "change": {"actions": ["create"], "after": {"name": name}}});
    let delete = json!({"address": "t.old", "mode": "managed", "change": {"actions": ["delete"], "before": {"id": "old"}}});
    let plan = json!({
        "resource_changes": [create("a"), create("hook"), delete],
        "configuration": {"root_module": {"resources": [{"address": "t.hook", "provisioners": [{}]}]}},
    });
    Approval::new(
        serde_json::from_str(&plan.to_string()).unwrap(),
        Basis::default(),
    )
}

fn call(op: Op, name: &str, error: &str) -> Call {
    Call {
        resource_type: "t".to_owned(),
        op,
        id: (op != Op::Create).then(|| name.to_owned()),
        planned: json!({"name": name}),
        error: error.to_owned(),
        diagnosis: Rules::builtin().classify(&Failure::from(error), Some(op)),
        changed: false,
        crashed: false,
        yielded: false,
        ending: None,
    }
}

fn faults_with(
    output: &str,
    errors: &[(Option<&str>, &str)],
    calls: &[Call],
    state: Option<&State>,
) -> Vec<Fault> {
    let mut progress = Progress::default();
    output.lines().for_each(|line| progress.note(line));
    let error = |(address, text): &(Option<&str>, &str)| RunError {
        address: address.map(str::to_owned),
        text: (*text).to_owned(),
    };
    let errors: Vec<_> = errors.iter().map(error).collect();
    let evidence = Evidence {
        errors: &errors,
        calls,
        progress: &progress,
        approval: Some(&approval()),
        state,
        op: Op::Read,
    };
    evidence.faults(Rules::builtin())
}

fn faults(output: &str, errors: &[(Option<&str>, &str)], calls: &[Call]) -> Vec<Fault> {
    faults_with(output, errors, calls, None)
}

fn triage(mut faults: Vec<Fault>) -> Option<Vec<usize>> {
    Planner::new(Rules::builtin(), &Config::default(), 1)
        .triage(&mut faults, Leeway::Within(&approval()))
}

/// How many runs it takes, and how long, until the planner gives up on a fault that never heals.
fn exhaust(config: &str, faults: &[Fault]) -> (u32, f64) {
    let (config, approval) = (Config::parse("", config).unwrap(), approval());
    let mut planner = Planner::new(Rules::builtin(), &config, 1);
    let (mut runs, mut now) = (1, 0.0);
    loop {
        let mut faults = faults.to_vec();
        let triaged = planner.triage(&mut faults, Leeway::Within(&approval));
        let Some(retry) = triaged.and_then(|_| planner.pace(&mut faults, now)) else {
            return (runs, now);
        };
        now += retry.pause.map_or(0.0, |(_, pause)| pause.seconds);
        runs += 1;
    }
}

#[test]
fn a_call_and_its_printed_error_are_one_fault() {
    let wrapped = BUSY.replace(" until ", "\nuntil ");
    let found = faults(
        "t.old: Destroying...\nt.x: Destroying...",
        &[(None, &wrapped)],
        &[call(Op::Delete, "old", BUSY)],
    );
    assert_eq!(
        found
            .iter()
            .map(|it| it.address.as_deref())
            .collect::<Vec<_>>(),
        [Some("t.old")]
    );
}

#[test]
fn a_tainted_object_is_known_by_its_id_in_state() {
    let instance =
        |key, id| json!({"index_key": key, "status": "tainted", "attributes": {"id": id}});
    let resource = json!({"module": "module.m[0]", "type": "t", "name": "a", "instances": [instance("x", "1"), instance("y", "2")]});
    let state = serde_json::from_value(json!({"resources": [resource]})).unwrap();
    let output = "module.m[0].t.a[\"x\"]: Creating...\nmodule.m[0].t.a[\"y\"]: Creating...";
    let tainting = Call {
        changed: true,
        id: Some("2".to_owned()),
        ..call(Op::Create, "a", LOST)
    };
    let found = faults_with(output, &[], &[tainting], Some(&state));
    assert_eq!(found[0].address.as_deref(), Some("module.m[0].t.a[\"y\"]"));
}

#[test]
fn a_create_that_may_have_happened_is_looked_for_and_never_just_resent() {
    let output = "t.a: Creating...";
    assert_eq!(
        triage(faults(
            output,
            &[(Some("t.a"), LOST)],
            &[call(Op::Create, "a", LOST)]
        )),
        Some(vec![0])
    );
    assert_eq!(
        triage(faults(output, &[(Some("t.a"), LOST)], &[])),
        None,
        "nobody can look"
    );
    let refused = format!("Error creating Pool: googleapi: {BUSY}");
    assert_eq!(
        triage(faults(output, &[(Some("t.a"), &refused)], &[])),
        Some(vec![]),
        "it was refused"
    );
}

#[test]
fn a_failed_create_that_no_error_accounts_for_stops_the_run() {
    assert_eq!(
        triage(faults("t.old: Destroying...", &[(None, BUSY)], &[])),
        Some(vec![])
    );
    assert_eq!(
        triage(faults(
            "t.old: Destroying...\nt.a: Creating...",
            &[(None, BUSY)],
            &[]
        )),
        None
    );
    assert_eq!(triage(Vec::new()), None);
}

#[test]
fn a_resource_with_a_provisioner_is_not_looked_for() {
    assert_eq!(
        triage(faults(
            "t.hook: Creating...",
            &[],
            &[call(Op::Create, "hook", LOST)]
        )),
        None
    );
}

#[test]
fn one_hopeless_error_stops_them_all() {
    for hopeless in [
        DENIED,
        "the widget is mauve",
        "Failed to persist state to backend\n\nrate limit exceeded",
        "Error releasing the state lock\n\nconnection reset by peer",
        "local-exec provisioner error\n\nrate limit exceeded",
        "Saved plan is stale\n\nThe given plan file can no longer be applied",
    ] {
        assert_eq!(
            triage(faults(
                "t.old: Destroying...",
                &[(None, BUSY), (None, hopeless)],
                &[]
            )),
            None,
            "{hopeless}"
        );
    }
}

#[test]
fn patience_spent_in_flight_is_not_spent_again() {
    let spent = Call {
        ending: Some((Stop::Deadline, "gave up".to_owned())),
        ..call(Op::Delete, "old", BUSY)
    };
    assert_eq!(triage(faults("t.old: Destroying...", &[], &[spent])), None);
}

#[test]
fn without_an_approval_an_apply_is_repeated_only_for_the_lock() {
    let config = Config::default();
    let triage = |error| {
        Planner::new(Rules::builtin(), &config, 1).triage(
            &mut faults("", &[(None, error)], &[]),
            Leeway::LockOnly("why"),
        )
    };
    assert_eq!((triage(LOCK), triage(BUSY)), (Some(vec![]), None));
}

#[test]
fn every_loop_ends() {
    let busy = faults("t.old: Destroying...", &[(None, BUSY)], &[]);
    assert_eq!(
        exhaust("[resource.t]\npatience.busy = 30", &busy).1.round(),
        30.0
    );
    assert_eq!(exhaust("", &busy).1.round(), 1800.0);
    let of = |call| {
        faults(
            if matches!(call, Call { op: Op::Create, .. }) {
                "t.a: Creating..."
            } else {
                "t.old: Destroying..."
            },
            &[],
            &[call],
        )
    };
    assert_eq!(
        exhaust("", &of(call(Op::Delete, "old", "Unauthorized"))).0,
        4
    );
    assert_eq!(exhaust("", &of(call(Op::Create, "a", LOST))).0, 4);
    assert_eq!(
        exhaust(
            "",
            &of(Call {
                crashed: true,
                ..call(Op::Delete, "old", "")
            })
        ),
        (4, 0.0)
    );
    assert_eq!(
        exhaust(
            "",
            &of(Call {
                yielded: true,
                ..call(Op::Delete, "old", BUSY)
            })
        ),
        (501, 0.0)
    );
}

#[test]
fn a_blocked_delete_is_drained_unless_the_middleware_has_seen_it() {
    const BLOCKED: &str = "deleting Subnet (old): DependencyViolation: it has dependencies";
    let config = Config::parse("", "[resource.t]\ndrain = 'x'").unwrap();
    let drains = |calls: &[Call]| {
        let mut faults = faults(
            "t.old: Destroying...\nt.x: Destroying...",
            &[(None, BLOCKED)],
            calls,
        );
        Planner::new(Rules::builtin(), &config, 1)
            .pace(&mut faults, 0.0)
            .unwrap()
            .drains
    };
    assert_eq!(drains(&[]), [0]);
    assert!(drains(&[call(Op::Delete, "old", BLOCKED)]).is_empty());
}

#[test]
fn redaction_and_a_second_diagnostic_make_no_second_fault() {
    let error = format!("{BUSY} token: hush\n\nand a second diagnostic");
    let printed = unstick_core::secrets::redact(&format!("{BUSY} token: hush"));
    let errors = [(None, printed.as_str()), (None, "and a second diagnostic")];
    assert_eq!(
        faults(
            "t.old: Destroying...",
            &errors,
            &[call(Op::Delete, "old", &error)]
        )
        .len(),
        1
    );
}
