//! The decisions of an HCP Terraform run task, and of its comments on failed runs.
//!
//! A driver verifies a request's signature, reads it with [`RunTask::parse`], streams the downloads
//! that the task names into an [`Inspection`], and sends the resulting [`Callback`]. For a
//! notification it goes from [`errored_run`] to [`FailedLog`], whose comment it posts unless
//! [`Comments`] finds an earlier one.

mod advice;
mod archive;
mod callback;
mod comment;
mod failed_log;
mod host;
mod inspection;
mod markdown;
mod notification;
mod tar;
mod task;

pub use callback::Callback;
pub use failed_log::FailedLog;
pub use host::HcpHost;
pub use inspection::{Inspection, Policy};
pub use notification::{Comments, errored_run};
pub use task::{DownloadKind, RunTask};

use serde_json::Value;

/// Why a request or a download cannot be used. It holds no token, link or plan value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl From<unstick_check::Error> for Error {
    fn from(error: unstick_check::Error) -> Self {
        Self(error.to_string())
    }
}

fn parse_json(bytes: &[u8], what: &str) -> Result<Value, Error> {
    serde_json::from_slice(bytes).map_err(|_| Error(format!("{what} is not JSON")))
}

/// The text at a JSON pointer. Null, absent and empty all mean that there is none.
fn text_at<'a>(json: &'a Value, pointer: &str) -> Option<&'a str> {
    let text = json.pointer(pointer)?.as_str();
    text.filter(|text| !text.is_empty())
}

fn items_at<'a>(json: &'a Value, pointer: &str) -> &'a [Value] {
    let items = json.pointer(pointer).and_then(Value::as_array);
    items.map_or(&[], Vec::as_slice)
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
