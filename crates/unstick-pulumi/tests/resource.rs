//! What a dynamic resource sends, stores and shows.

#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "a test fails by panicking"
)]

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use unstick_core::Op;
use unstick_pulumi::{
    DynamicProvider, DynamicResource, Props, ProviderRead, ResourceAction, StoppedOperation,
};

fn of<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn provider() -> DynamicProvider {
    of(json!({"methods": ["send_update"], "attributes": {"token": "plum attribute"}}))
}

fn call(olds: &Props, news: Value) -> DynamicResource {
    let id = if olds.is_empty() { "" } else { "it-1" };
    // The engine gives the host its secrets in clear.
    let clear =
        |(name, it): (&String, &Value)| (name.clone(), it.get("value").unwrap_or(it).clone());
    let olds = olds.iter().map(clear).collect();
    DynamicResource::new(provider(), id.into(), &olds, Some(&of(news)), "t".into())
}

fn stored(inputs: Value) -> Props {
    call(&Props::new(), inputs).finished().outputs
}

fn seen(values: Value) -> ProviderRead {
    of(json!({"values": values}))
}

fn stopped(status: &str) -> StoppedOperation {
    of(json!({"status": status, "stop": "deadline"}))
}

#[test]
fn a_failed_create_is_kept_unless_it_made_nothing() {
    for (status, accepted, id, kept) in [
        ("failed", false, None, None),
        ("unverified", false, None, Some("unverified-t")),
        ("failed", true, None, Some("unverified-t")),
        ("partial", true, Some("it-1"), Some("it-1")),
    ] {
        let mut create = call(&Props::new(), json!({"size": 1}));
        if accepted {
            create.accept();
        }
        if let Some(id) = id {
            create.made(id.into());
        }
        let state = create.failed(Op::Create, &stopped(status)).keep;
        assert_eq!(state.map(|it| it.id).as_deref(), kept, "{status}");
    }
}

#[test]
fn an_update_that_never_showed_is_not_passed_by_the_next_run() {
    let news = json!({"size": 1, "password": "new"});
    let mut update = call(&stored(json!({"size": 1, "password": "old"})), news.clone());
    update.accept();
    assert_eq!(update.see(seen(json!({}))), None);
    let unseen = of(json!({"status": "unverified", "stop": "no_evidence"}));
    let kept = update.failed(Op::Update, &unseen).keep.unwrap();
    assert_eq!(
        call(&kept.outputs, news).task(Op::Update),
        ResourceAction::Operate
    );
}

#[test]
fn values_that_an_update_does_not_change_are_no_sign_of_it() {
    let olds = stored(json!({"size": 1, "password": "old"}));
    let news = json!({"size": 1, "password": "new"});
    let mut update = call(&olds, news.clone());
    assert_eq!(update.see(seen(json!({"size": 1}))), None);
    let doubt = update.failed(Op::Update, &stopped("unverified")).keep;

    let mut again = call(&doubt.unwrap().outputs, news);
    again.see(seen(json!({"size": 1})));
    assert!(again.task(Op::Update) == ResourceAction::Operate && !again.is_updated());
    again.accept();
    assert_eq!(again.see(seen(json!({"size": 1}))), Some(true));
}

#[test]
fn an_accepted_update_that_shows_late_is_not_sent_twice() {
    let mut update = call(&stored(json!({"size": 1})), json!({"size": 2}));
    update.see(seen(json!({"size": 1})));
    update.accept();
    let kept = update.failed(Op::Update, &stopped("unverified")).keep;
    let olds = kept.unwrap().outputs;
    assert_eq!(olds["size"]["value"], 1);
    for (size, is_updated) in [(1, false), (2, true)] {
        let mut again = call(&olds, json!({"size": 2}));
        again.see(seen(json!({"size": size})));
        assert_eq!(again.is_updated(), is_updated);
    }
}

#[test]
fn an_input_is_masked_however_it_is_quoted() {
    let inputs = json!({"a": "plum's \"é\" /+", "b": ["plum one\nplum two"], "c": "one\nplum 3"});
    for (quoted, masked) in [
        ("plum's \"é\" /+", "<a>"),
        (r#"plum's \"é\" /+"#, "<a>"),
        (r#"plum's \"\u00e9\" /+"#, "<a>"),
        (r#"plum\'s "é" /+"#, "<a>"),
        ("plum%27s%20%22%C3%A9%22%20%2F%2B", "<a>"),
        ("plum's%20%22%C3%A9%22%20/+", "<a>"),
        ("plum%27s+%22%C3%A9%22+%2F%2B", "<a>"),
        ("line 2: plum two", "line 2: <b>"),
        ("plum one\nplum 3", "<b><c>"),
        ("plum attribute", "<token>"),
    ] {
        let stopped = StoppedOperation {
            error: Some(quoted.to_owned()),
            summary: format!("blocked by {quoted}"),
            blockers: vec![quoted.to_owned()],
            ..stopped("failed")
        };
        let failure = call(&Props::new(), inputs.clone()).failed(Op::Delete, &stopped);
        assert_eq!(failure.cause, masked);
        assert!(!failure.reason.contains("plum"), "{}", failure.reason);
    }
}
