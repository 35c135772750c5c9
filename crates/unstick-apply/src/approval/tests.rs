use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

/// A change to `t.a`, with `extra` laid over it and over its `change`.
fn change(actions: &[&str], before: Value, after: Value, extra: Value) -> Value {
    let mut it = json!({"address": "t.a", "mode": "managed", "type": "t"});
    it["change"] = json!({"actions": actions, "before": before, "after": after});
    for (key, value) in extra.as_object().into_iter().flatten() {
        it[key] = value.clone();
        it["change"][key] = value.clone();
    }
    it
}

fn create(after: Value, unknown: Value) -> Value {
    change(
        &["create"],
        json!(null),
        after,
        json!({"after_unknown": unknown}),
    )
}

fn update(before: Value, after: Value) -> Value {
    change(&["update"], before, after, json!({}))
}

fn replace(actions: [&str; 2], id: &str, reason: &str) -> Value {
    change(
        &actions,
        json!({"id": id}),
        json!({"n": 1}),
        json!({"action_reason": reason}),
    )
}

fn delete(id: &str, deposed: Option<&str>) -> Value {
    change(
        &["delete"],
        json!({"id": id}),
        json!(null),
        json!({"deposed": deposed}),
    )
}

fn no_op(id: &str) -> Value {
    change(&["no-op"], json!({"id": id}), json!({"id": id}), json!({}))
}

fn parse(plan: Value) -> Plan {
    serde_json::from_str(&plan.to_string()).unwrap()
}

fn plan(changes: &[Value]) -> Plan {
    parse(json!({"resource_changes": changes}))
}

/// The approval of `changes`, after an apply that printed `events` for `t.a`.
fn approved(changes: &[Value], events: &[&str]) -> Approval {
    let mut approval = Approval::new(plan(changes), Basis::default());
    spend(&mut approval, events);
    approval
}

fn spend(approval: &mut Approval, events: &[&str]) {
    let mut progress = RunProgress::default();
    events
        .iter()
        .for_each(|event| progress.note(&format!("t.a: {event}")));
    approval.spend(&progress, true);
}

fn departures(approval: &Approval, changes: &[Value]) -> String {
    approval
        .departures(plan(changes), &Basis::default())
        .join("; ")
}

const CREATING: &str = "Creating...";
const CREATED: &str = "Creation complete after 1s";
const MODIFYING: &str = "Modifying...";
const MODIFIED: &str = "Modifications complete after 1s";
const DESTROYING: &str = "Destroying...";
const DESTROYED: &str = "Destruction complete after 1s";
const DELETE_FIRST: [&str; 2] = ["delete", "create"];
const CREATE_FIRST: [&str; 2] = ["create", "delete"];
const TAINTED: &str = "replace_because_tainted";

#[test]
fn only_unknowns_may_differ() {
    let approval = approved(
        &[create(
            json!({"a": {"n": 1}, "l": [null]}),
            json!({"a": {"id": true}, "l": [true]}),
        )],
        &[],
    );
    let new = |after, unknown| departures(&approval, &[create(after, unknown)]);
    assert_eq!(
        new(
            json!({"a": {"n": 1, "id": "x"}, "l": [{"any": 1}]}),
            json!({})
        ),
        ""
    );
    let differs = |paths| format!("t.a differs from the approved plan in {paths}");
    assert_eq!(
        new(json!({"a": {"n": 2}, "l": [1]}), json!({})),
        differs("a.n")
    );
    assert_eq!(
        new(json!({"a": {}, "l": [1]}), json!({"a": {"n": true}})),
        differs("a.n")
    );
    assert_eq!(
        new(json!({"a": {"n": 1, "m": 1}, "l": [1, 2]}), json!({})),
        differs("a.m, l")
    );
}

#[test]
fn a_set_may_be_reordered_by_its_unknowns_but_a_known_list_may_not() {
    let approval = approved(
        &[create(
            json!({"s": ["m", null]}),
            json!({"s": [false, true]}),
        )],
        &[],
    );
    assert_eq!(
        departures(&approval, &[create(json!({"s": ["a", "m"]}), json!({}))]),
        ""
    );
    assert_ne!(
        departures(&approval, &[create(json!({"s": ["a", "b"]}), json!({}))]),
        ""
    );
    let approval = approved(&[create(json!({"s": ["m", "a"]}), json!({}))], &[]);
    assert_ne!(
        departures(&approval, &[create(json!({"s": ["a", "m"]}), json!({}))]),
        ""
    );
}

#[test]
fn a_tainted_create_does_not_become_a_replace() {
    let approval = approved(&[create(json!({"n": 1}), json!({}))], &[CREATING]);
    let found = departures(&approval, &[replace(DELETE_FIRST, "new", TAINTED)]);
    assert_eq!(found, "t.a would be replaced, which was not approved");
}

#[test]
fn a_half_done_replace_goes_on_as_a_create() {
    let approval = approved(
        &[replace(DELETE_FIRST, "old", "")],
        &[DESTROYING, DESTROYED, CREATING],
    );
    assert_eq!(
        departures(&approval, &[create(json!({"n": 1}), json!({}))]),
        ""
    );
    // The new object can have the old one's id, since many ids are names.
    assert_ne!(
        departures(&approval, &[replace(DELETE_FIRST, "old", TAINTED)]),
        ""
    );
}

#[test]
fn a_tainted_object_is_replaced_only_once() {
    let tainted = [replace(DELETE_FIRST, "same", TAINTED)];
    assert_eq!(departures(&approved(&tainted, &[DESTROYING]), &tainted), "");
    assert_ne!(
        departures(
            &approved(&tainted, &[DESTROYING, DESTROYED, CREATING]),
            &tainted
        ),
        ""
    );
}

#[test]
fn create_before_destroy_goes_on_with_the_deposed_object() {
    let approval = approved(
        &[replace(CREATE_FIRST, "old", "")],
        &[CREATING, CREATED, DESTROYING],
    );
    assert_eq!(
        departures(&approval, &[no_op("new"), delete("old", Some("1a"))]),
        ""
    );
    assert_ne!(
        departures(&approval, &[no_op("new"), delete("other", Some("1a"))]),
        ""
    );
    let both = [
        replace(CREATE_FIRST, "new", TAINTED),
        delete("old", Some("1a")),
    ];
    assert_ne!(
        departures(
            &approved(&[replace(CREATE_FIRST, "old", "")], &[CREATING]),
            &both
        ),
        ""
    );
}

#[test]
fn a_replace_keeps_its_order() {
    let approval = approved(&[replace(CREATE_FIRST, "old", "")], &[]);
    assert_ne!(
        departures(&approval, &[replace(DELETE_FIRST, "old", "")]),
        ""
    );
}

#[test]
fn a_delete_must_name_the_approved_object() {
    let approval = approved(&[delete("old", None)], &[DESTROYING]);
    assert_eq!(departures(&approval, &[delete("old", None)]), "");
    assert_eq!(
        departures(&approval, &[]),
        "",
        "a read has shown it to be gone"
    );
    assert_ne!(departures(&approval, &[delete("other", None)]), "");
}

#[test]
fn steps_are_subtracted_across_all_attempts() {
    let volatile = [replace(DELETE_FIRST, "same", "")];
    let mut approval = approved(&volatile, &[DESTROYING, DESTROYED, CREATING]);
    spend(&mut approval, &[CREATING, CREATED]);
    spend(&mut approval, &[]);
    assert_eq!(departures(&approval, &[no_op("same")]), "");
    assert_ne!(departures(&approval, &volatile), "");
    assert_ne!(
        departures(&approval, &[create(json!({"n": 1}), json!({}))]),
        ""
    );
    let change = [update(
        json!({"id": "i", "n": 1}),
        json!({"id": "i", "n": 2}),
    )];
    assert_ne!(
        departures(&approved(&change, &[MODIFYING, MODIFIED]), &change),
        ""
    );
}

#[test]
fn an_outside_deletion_is_not_repaired() {
    let found = departures(
        &approved(&[no_op("i")], &[]),
        &[create(json!({}), json!({}))],
    );
    assert_eq!(found, "t.a would be created, which was not approved");
}

#[test]
fn reads_and_drift_are_no_changes() {
    let read = change(&["read"], json!(null), json!({}), json!({"mode": "data"}));
    let new = parse(json!({"resource_changes": [read], "resource_drift": [delete("i", None)]}));
    assert!(
        approved(&[], &[])
            .departures(new, &Basis::default())
            .is_empty()
    );
}

#[test]
fn an_update_does_not_undo_somebody_elses_change() {
    let values = |n, other: Value| json!({"id": "i", "n": n, "other": other});
    let approval = approved(&[update(values(1, json!([0])), values(2, json!([0])))], &[]);
    let new = |before, after| departures(&approval, &[update(before, after)]);
    assert_eq!(
        new(values(1, json!([7])), values(2, json!([7]))),
        "",
        "it leaves `other` alone"
    );
    assert!(new(values(1, json!([7])), values(2, json!([0]))).ends_with("in other[0]"));
    assert!(new(values(1, json!([0, 7])), values(2, json!([0]))).ends_with("in other"));
    assert!(new(values(5, json!([0])), values(2, json!([0]))).ends_with("in n"));
}

#[test]
fn a_failed_update_cannot_vanish_into_state() {
    let values = |n, password| json!({"id": "i", "n": n, "password": password});
    let whole = [update(values(1, "old"), values(2, "new"))];
    let approval = approved(&whole, &[MODIFYING]);
    assert_eq!(departures(&approval, &whole), "");
    assert!(departures(&approval, &[no_op("i")]).contains("its update failed"));
    let part = [update(values(1, "new"), values(2, "new"))];
    assert!(departures(&approval, &part).ends_with("in password"));
}

#[test]
fn a_replace_is_asked_for_again_only_until_it_has_begun() {
    for reason in ["replace_by_request", "replace_by_triggers"] {
        let asked = [replace(DELETE_FIRST, "old", reason)];
        let refused = approved(&asked, &[DESTROYING]);
        assert_eq!(refused.scope(), ["-replace=t.a"]);
        assert!(departures(&refused, &[no_op("old")]).contains("its delete failed"));
        assert!(
            approved(&asked, &[DESTROYING, DESTROYED])
                .scope()
                .is_empty()
        );
    }
}

#[test]
fn a_kept_object_may_be_completed_but_not_replaced() {
    let mut approval = approved(
        &[create(json!({"n": 2, "tags": null}), json!({"id": true}))],
        &[CREATING],
    );
    let values = |n, tags| json!({"id": "i", "n": n, "tags": tags, "computed": 1});
    let completion = [update(values(1, json!({})), values(2, json!(null)))];
    assert_ne!(departures(&approval, &completion), "");
    approval.keep("t.a", None);
    assert_eq!(departures(&approval, &completion), "");
    assert_eq!(departures(&approval, &[no_op("i")]), "");
    assert_ne!(
        departures(
            &approval,
            &[update(values(1, json!(null)), values(3, json!(null)))]
        ),
        ""
    );
    assert_ne!(departures(&approval, &[replace(DELETE_FIRST, "i", "")]), "");
    assert_ne!(
        departures(&approval, &[create(json!({"n": 2}), json!({}))]),
        ""
    );
}

#[test]
fn only_the_verified_object_is_imported() {
    let mut approval = approved(&[create(json!({"n": 1}), json!({}))], &[CREATING]);
    let import = |actions: &[&str], id| {
        [change(
            actions,
            json!({"id": id}),
            json!({"n": 1}),
            json!({"importing": {"id": id}}),
        )]
    };
    assert_ne!(departures(&approval, &import(&["no-op"], "ours")), "");
    approval.keep("t.a", Some("ours"));
    assert_eq!(departures(&approval, &import(&["no-op"], "ours")), "");
    assert_ne!(departures(&approval, &import(&["no-op"], "theirs")), "");
    assert_ne!(departures(&approval, &import(&DELETE_FIRST, "ours")), "");
}

#[test]
fn what_this_code_does_not_know_is_refused() {
    let novel = [change(
        &["transmute"],
        json!({"id": "i"}),
        json!({}),
        json!({}),
    )];
    assert_ne!(departures(&approved(&novel, &[]), &novel), "");
    let invoking = || parse(json!({"action_invocations": [{}]}));
    let approval = Approval::new(invoking(), Basis::default());
    assert!(
        !approval
            .departures(invoking(), &Basis::default())
            .is_empty()
    );
    assert!(approval.has_hooks("t.a"));
}

#[test]
fn no_path_leads_into_a_sensitive_value() {
    let secret = |key: &str| {
        [change(
            &["create"],
            json!(null),
            json!({"data": {key: 1}}),
            json!({"after_sensitive": {"data": true}}),
        )]
    };
    let found = departures(&approved(&secret("hunter2"), &[]), &secret("hunter3"));
    assert_eq!(found, "t.a differs from the approved plan in data");
}

#[test]
fn what_the_plan_was_made_from_must_be_the_same() {
    let basis = Basis {
        files: [("main.tf".to_owned(), vec![1])].into(),
        ..Basis::default()
    };
    let approval = Approval::new(plan(&[]), basis.clone());
    let edits: [fn(&mut Basis); 5] = [
        |it| it.files.clear(),
        |it| {
            it.files
                .extend([(".terraform.lock.hcl".to_owned(), vec![])])
        },
        |it| it.backend = vec![1],
        |it| it.workspace = "prod".to_owned(),
        |it| it.destroy = true,
    ];
    for edit in edits {
        let mut new = basis.clone();
        edit(&mut new);
        assert_eq!(approval.departures(plan(&[]), &new).len(), 1);
    }
}

#[test]
fn given_variables_are_carried_exactly_and_ephemeral_ones_not_at_all() {
    let text = r#"{"variables": {"big": {"value": 1.00000000000000000001}, "token": {"value": "default"}}}"#;
    let basis = Basis {
        variables: vec!["big".to_owned()],
        ..Basis::default()
    };
    let approval = Approval::new(serde_json::from_str(text).unwrap(), basis.clone());
    assert_eq!(
        approval.variable_file(),
        r#"{"big":1.00000000000000000001}"#
    );
    let other = serde_json::from_str(&text.replace("01}", "02}")).unwrap();
    assert_eq!(
        approval.departures(other, &basis),
        ["var.big has changed since the approval"]
    );
}

#[test]
fn provisioners_are_found_in_every_instance_of_a_module() {
    let module =
        json!({"resources": [{"address": "t.a", "provisioners": [{}]}, {"address": "t.b"}]});
    let root = json!({"module_calls": {"m": {"module": module}}});
    let approval = Approval::new(
        parse(json!({"configuration": {"root_module": root}})),
        Basis::default(),
    );
    assert!(approval.has_hooks(r#"module.m["x]\".y"].t.a[0]"#));
    assert!(!approval.has_hooks("module.m.t.b") && !approval.has_hooks("t.a"));
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![(0..3).prop_map(Value::from), "[ab]".prop_map(Value::from)];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map("[ab]", inner, 0..3).prop_map(|it| json!(it)),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn known_values_pass_exactly_when_they_are_equal(old in values(), ours in values(), theirs in values()) {
        let object = |value: &Value| json!({"id": "i", "v": value});
        for make in [|_, after| create(after, json!({})), update] {
            let approval = approved(&[make(object(&old), object(&ours))], &[]);
            prop_assert_eq!(departures(&approval, &[make(object(&old), object(&ours))]), "");
            let passes = departures(&approval, &[make(object(&old), object(&theirs))]).is_empty();
            prop_assert_eq!(passes, ours == theirs);
        }
    }
}
