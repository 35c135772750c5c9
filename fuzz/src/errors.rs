//! One error, as text or as the JSON of a `Failure`.

use unstick_core::secrets::redact;
use unstick_core::{Action, Diagnosis, Effect, Failure, Kind, Op, Rules};

pub fn run(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let failure = serde_json::from_str(&text).unwrap_or_else(|_| Failure::from(&*text));
    let ops = [None, Some(Op::Create), Some(Op::Update), Some(Op::Delete)];
    let op = ops[data.len() % ops.len()];
    let diagnosis = Rules::builtin().classify(&failure, op);
    assert_is_safe(&diagnosis, op);
    assert!(!redact(&text).contains(['\x1b', '\r']));
}

pub fn assert_is_safe(diagnosis: &Diagnosis, op: Option<Op>) {
    if diagnosis.kind == Kind::Unknown {
        assert!(!diagnosis.healable && diagnosis.action == Action::Stop);
    }
    if op == Some(Op::Create) && diagnosis.action == Action::Retry {
        assert_eq!(diagnosis.effect, Effect::Refused);
    }
    if let Some(seconds) = diagnosis.retry_after {
        assert!(seconds.is_finite() && seconds >= 0.0);
    }
}
