//! A checkpoint, and then one event a line for the operation that resumes from it.

use serde_json::{Value, json};
use unstick_core::Rules;
use unstick_core::operation::{Event, Operation, Spec, Step};

pub fn run(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let (checkpoint, events) = text.split_once('\n').unwrap_or((&text, ""));
    let spec = spec_for(checkpoint, data.len());
    let Ok(mut operation) = Operation::resume(spec.clone(), checkpoint) else {
        return;
    };
    let mut events = events.lines().flat_map(serde_json::from_str::<Event>);
    let mut now = 0.0;
    let mut step = operation.start(now);
    loop {
        let event = match step {
            Step::Finish(_) => return,
            Step::Save { checkpoint } => {
                let resumed = Operation::resume(spec.clone(), &checkpoint);
                // A create that gave no id is the one thing saved that cannot be taken up.
                match resumed.map(|it| crate::json(&it.checkpoint())) {
                    Ok(again) => {
                        assert_eq!(again["operation"], crate::json(&checkpoint)["operation"])
                    }
                    Err(error) => assert!(error.to_string().contains("lacks the id"), "{error}"),
                }
                Event::Ok
            }
            Step::Sleep(pause) => {
                assert!((0.0..=3600.0).contains(&pause.seconds));
                now += pause.seconds;
                Event::Ok
            }
            _ => match events.next() {
                Some(event) => event,
                None => return drop(operation.interrupt(now, None)),
            },
        };
        step = operation.advance(Rules::builtin(), now, event);
    }
}

/// An operation that `checkpoint` could be of, with the abilities that the bits of `choice` give.
fn spec_for(checkpoint: &str, choice: usize) -> Spec {
    let saved = serde_json::from_str::<Value>(checkpoint).unwrap_or_default();
    let bit = |n: usize| choice >> n & 1 == 1;
    let spec = json!({
        "name": saved["operation"]["name"].as_str().unwrap_or("thing"),
        "goal": saved["operation"]["goal"], "resource": saved["operation"]["resource"],
        "unique_name": bit(0), "placements": ["a", "b"],
        "can": {
            "save": true, "read": bit(1), "find": bit(2), "force_delete": bit(3),
            "dependents": bit(4), "drain": bit(2), "refresh_credentials": bit(0),
        },
    });
    serde_json::from_value(spec).unwrap_or_default()
}
