//! What a callback returned in place of raising: a success, a failure, or work that is not over.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Kind, Rules};

#[rustfmt::skip]
const ERROR_KEYS: [&str; 11] = [
    "error", "errors", "Error", "Errors", "ErrorCode", "Unsuccessful", "failures", "Failed",
    "FailedEntryCount", "FailedRecordCount", "UnprocessedItems",
];
#[rustfmt::skip]
const HTTP_STATUSES: [&str; 6] = [
    "/status", "/statusCode", "/status_code", "/httpStatus", "/ResponseMetadata/HTTPStatusCode",
    "/$metadata/httpStatusCode",
];
/// Keys under which APIs and SDKs put the record of a long-running operation.
#[rustfmt::skip]
const OPERATION_KEYS: [&str; 7] = [
    "operation", "action", "update", "job", "task", "ProgressEvent", "latestResponse",
];
/// Keys under which HTTP libraries put a response's body.
const BODY_KEYS: [&str; 2] = ["data", "body"];
const FAILED: [&str; 6] = [
    "failed",
    "failure",
    "error",
    "errored",
    "canceled",
    "cancelled",
];
const UNDER_WAY: [&str; 5] = ["pending", "queued", "notstarted", "inprogress", "aborting"];

/// A returned value, or one item of a returned list or tuple, as a binding has converted it.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(tag = "part", rename_all = "snake_case", deny_unknown_fields)]
pub enum ReturnedPart {
    /// An exception.
    Error,
    /// An HTTP response.
    Response {
        /// Its status.
        status: u16,
        /// The start of its body.
        body: String,
    },
    /// A process.
    Process {
        /// Its exit code, which is negative after a signal, or `None` while it runs.
        code: Option<i64>,
        /// What it printed.
        output: String,
    },
    /// Anything else. A future or a poller is an object with `done`, `status` and `error`.
    Data {
        /// The value as JSON.
        json: String,
    },
}

/// What a returned value says of the callback's work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum ReturnVerdict {
    /// Nothing says that it failed or is still going on.
    Ok,
    /// It may be under way, or may not have been done: answer [`Event::Unfinished`](super::Event).
    Unfinished,
    /// It failed.
    Failed {
        /// Which part says so, from 0.
        part: usize,
        /// The text of the error to raise in its place.
        message: String,
        /// That error's HTTP status.
        status: Option<u16>,
    },
}

/// Judges the `parts` of a returned value. `last_status` answered the callback's last request, if
/// that was seen, and tells a returned status code from an id.
pub fn judge_returned(
    rules: &Rules,
    parts: &[ReturnedPart],
    last_status: Option<u16>,
) -> ReturnVerdict {
    let mut verdict = ReturnVerdict::Ok;
    for (part, value) in parts.iter().enumerate() {
        match judge_part(rules, value, last_status) {
            Ok(true) => {}
            Ok(false) => verdict = ReturnVerdict::Unfinished,
            Err((message, status)) => {
                return ReturnVerdict::Failed {
                    part,
                    message,
                    status,
                };
            }
        }
    }
    verdict
}

/// Whether the work is over, or the text and status of its failure.
type IsOver = Result<bool, (String, Option<u16>)>;

fn judge_part(rules: &Rules, part: &ReturnedPart, last_status: Option<u16>) -> IsOver {
    let refused = |status| Err((format!("HTTP {status}"), Some(status)));
    let parse = |json| serde_json::from_str::<Value>(json).unwrap_or_default();
    match part {
        ReturnedPart::Error => Err((String::new(), None)),
        ReturnedPart::Response {
            status: status @ 300..,
            ..
        } => refused(*status),
        ReturnedPart::Response { body, .. } => judge_object(rules, &parse(body), false),
        ReturnedPart::Process {
            code: code @ (None | Some(0)),
            ..
        } => Ok(code.is_some()),
        ReturnedPart::Process {
            code: Some(code),
            output,
        } if output.is_empty() => Err((format!("the process exited with code {code}"), None)),
        ReturnedPart::Process { output, .. } => Err((output.clone(), None)),
        ReturnedPart::Data { json } => match parse(json) {
            Value::Bool(succeeded) => Ok(succeeded),
            Value::Number(number) => match (number.as_u64(), last_status) {
                (Some(it), Some(status @ 300..)) if it == u64::from(status) => refused(status),
                // It may be an exit code, an HTTP status or a count.
                (it, _) => Ok(matches!(it, Some(0 | 200..=204))),
            },
            value => judge_object(rules, &value, false),
        },
    }
}

fn judge_object(rules: &Rules, value: &Value, is_operation: bool) -> IsOver {
    let Some(object) = value.as_object() else {
        return Ok(true);
    };
    let text = |key| object.get(key).and_then(Value::as_str).unwrap_or_default();
    let flag = |key| object.get(key).and_then(Value::as_bool);
    // A resource's own record can hold the errors and failed states of its past.
    let is_record = object.contains_key("id") || object.contains_key("name");
    let is_operation = is_operation
        || flag("done").is_some()
        || text("name").starts_with("operation-")
        || text("name").contains("operations/")
        || text("kind").ends_with("#operation");
    let state = ["status", "Status", "OperationStatus"].map(text).concat();
    let state = state.replace(['_', '-', ' '], "").to_ascii_lowercase();
    let has_failed = FAILED.contains(&state.as_str());
    let error = ERROR_KEYS
        .iter()
        .filter_map(|key| object.get(*key))
        .find(|it| says_something(it));

    let code = (!is_record).then_some("/code");
    let status = HTTP_STATUSES
        .into_iter()
        .chain(code)
        .find_map(|path| error_status(value.pointer(path)?));
    if status.is_some() || flag("ok") == Some(false) || flag("success") == Some(false) {
        // An HTTP library's response holds its request too, with the credentials.
        let is_response = object.contains_key("headers");
        let message = status
            .filter(|_| is_response)
            .map_or_else(|| value.to_string(), |it| format!("HTTP {it}"));
        return Err((message, status));
    }
    let is_running = UNDER_WAY.contains(&state.as_str())
        || state == "running" && (is_operation || !is_record)
        || state.is_empty() && is_operation && flag("done") != Some(true);
    if is_operation && !is_running && (has_failed || error.is_some()) {
        let why = error.map_or(state, |it| {
            it.as_str().map_or_else(|| it.to_string(), str::to_owned)
        });
        return Err((format!("waiting for the operation to finish: {why}"), None));
    }
    let signs = usize::from(has_failed) + usize::from(error.is_some());
    if !is_operation && signs > usize::from(is_record) {
        return Err((value.to_string(), None));
    }
    // Some APIs' errors are only a code and a message. Their wording is ground enough for doubt.
    let is_bare_message = object.len() <= 3 && state.is_empty() && !text("message").is_empty();
    let kind = || {
        rules
            .classify(&value.to_string().as_str().into(), None)
            .kind
    };
    let reads_as_error = is_bare_message && !matches!(kind(), Kind::Unknown | Kind::NotFound);
    let mut is_over = !is_running && !has_failed && !reads_as_error;
    for (key, inner) in object.iter().filter(|_| !is_record && !is_operation) {
        let holds_operation = OPERATION_KEYS.contains(&key.as_str());
        if holds_operation || BODY_KEYS.contains(&key.as_str()) {
            is_over &= judge_object(rules, inner, holds_operation)?;
        }
    }
    Ok(is_over)
}

fn error_status(value: &Value) -> Option<u16> {
    let number = value.as_u64().or_else(|| value.as_str()?.parse().ok())?;
    u16::try_from(number)
        .ok()
        .filter(|it| (300..600).contains(it))
}

fn says_something(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(count) => count.as_u64() != Some(0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields.values().any(says_something),
    }
}
