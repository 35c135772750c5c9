//! The report with which a dynamic provider fails a step.
//!
//! The provider runs in another process, and only this text reaches the planner, which parses it.

use std::fmt::Write;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use unstick_core::Kind;
use unstick_core::operation::{Status, Stop};

const START: &str = "unstick: ";
const REMEDY: &str = "remedy: ";

/// How a provider's operation stopped: its outcome, and the error behind it.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct StoppedOperation {
    /// The outcome's status, unless no operation had begun.
    pub status: Option<Status>,
    /// The outcome's stop.
    pub stop: Option<Stop>,
    /// The outcome's summary.
    pub summary: String,
    /// What holds the name.
    pub existing: Option<String>,
    /// Zones or parts that are not there yet.
    pub pending: Vec<String>,
    /// What is in the way of a delete.
    pub blockers: Vec<String>,
    /// The kind of the error.
    pub kind: Option<Kind>,
    /// Its remedy.
    pub remedy: Option<String>,
    /// The error's text. May hold secrets.
    pub error: Option<String>,
}

impl StoppedOperation {
    /// `unstick: status (stop, kind): summary`, and a line for each fact.
    /// It holds no text of the error, because state stores it unencrypted.
    pub(crate) fn report(&self, status: Status, id: &str, mask: impl Fn(&str) -> String) -> String {
        let (status, stop) = (
            to_word(status),
            to_word(self.stop.unwrap_or(Stop::BadAnswer)),
        );
        let kind = self.kind.unwrap_or(Kind::Unknown);
        let mut text = format!("{START}{status} ({stop}, {kind}): {}", mask(&self.summary));
        for (label, fact) in [
            ("id: ", id.to_owned()),
            ("existing: ", self.existing.clone().unwrap_or_default()),
            ("pending: ", self.pending.join(", ")),
            ("blockers: ", mask(&self.blockers.join(", "))),
            (REMEDY, self.remedy.clone().unwrap_or_default()),
        ] {
            if !fact.is_empty() {
                let _ = write!(text, "\n  {label}{fact}");
            }
        }
        text
    }
}

/// What [`StoppedOperation::report`] wrote, found in the engine's error.
pub(crate) struct ProviderReport<'a> {
    pub status: Status,
    pub stop: Stop,
    pub kind: Kind,
    pub summary: &'a str,
    pub remedy: Option<&'a str>,
    /// The text before the report, which is the provider's own error.
    pub cause: &'a str,
}

impl<'a> ProviderReport<'a> {
    pub fn find(error: &'a str) -> Option<Self> {
        let (cause, rest) = error.rsplit_once(START)?;
        let (status, rest) = rest.split_once(" (")?;
        let (stop, rest) = rest.split_once(", ")?;
        let (kind, rest) = rest.split_once("): ")?;
        let mut lines = rest.lines();
        Some(Self {
            status: from_word(status)?,
            stop: from_word(stop)?,
            kind: kind.parse().ok()?,
            summary: lines.next()?,
            remedy: lines.find_map(|line| line.trim().strip_prefix(REMEDY)),
            cause,
        })
    }
}

fn to_word(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}

fn from_word<T: DeserializeOwned>(word: &str) -> Option<T> {
    serde_json::from_value(word.into()).ok()
}
