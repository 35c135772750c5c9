//! The words in which a driver tells its user what an operation is doing.

use serde::Serialize;

use super::Step;
use crate::Kind;

/// One progress report. It holds unstick's own words, ids and states, and never an error's text.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct ProgressReport {
    /// The name of the [`Step`] that is about to be taken, or `made`.
    pub step: &'static str,
    /// What is happening, in words.
    pub message: String,
    /// The kind of error that is being healed, or that ended the operation.
    pub kind: Option<Kind>,
    /// The length of a sleep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    /// Seconds that this wait has lasted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waited: Option<f64>,
    /// Seconds after which this wait is given up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<f64>,
}

impl ProgressReport {
    fn new(step: &'static str, message: impl Into<String>, kind: Option<Kind>) -> Self {
        Self {
            step,
            message: message.into(),
            kind,
            seconds: None,
            waited: None,
            limit: None,
        }
    }

    /// The report for the moment when the id of a new resource becomes known.
    pub fn made() -> Self {
        Self::new("made", "the cloud accepted the create", None)
    }

    /// The report for a wait that [`Pace::admit`](super::Pace::admit) asks for.
    pub fn paced(seconds: f64) -> Self {
        let message = format!("waiting {seconds:.1}s because another call is throttled");
        Self {
            seconds: Some(seconds),
            ..Self::new("sleep", message, Some(Kind::Throttled))
        }
    }
}

impl Step {
    /// What to report before this step is taken. Reads and saves are not reported.
    pub fn progress(&self) -> Option<ProgressReport> {
        Some(match self {
            Self::Call { attempt, .. } => {
                ProgressReport::new("call", format!("attempt {attempt}"), None)
            }
            Self::ForceDelete => ProgressReport::new("force_delete", "forcing the delete", None),
            Self::Drain { blockers } if blockers.is_empty() => {
                ProgressReport::new("drain", "draining its dependents", None)
            }
            Self::Drain { blockers } => {
                ProgressReport::new("drain", format!("draining {}", blockers.join(", ")), None)
            }
            Self::RefreshCredentials => ProgressReport::new(
                "refresh_credentials",
                "refreshing credentials",
                Some(Kind::StaleCredentials),
            ),
            Self::Sleep(pause) => {
                let message = format!(
                    "waiting for {} ({:.0}s of at most {:.0}s)",
                    pause.reason, pause.waited, pause.limit
                );
                ProgressReport {
                    seconds: Some(pause.seconds),
                    waited: Some(pause.waited),
                    limit: Some(pause.limit),
                    ..ProgressReport::new("sleep", message, pause.kind)
                }
            }
            Self::Finish(outcome) => {
                let kind = outcome.diagnosis.as_ref().map(|diagnosis| diagnosis.kind);
                ProgressReport::new("finish", &outcome.summary, kind)
            }
            Self::Read { .. } | Self::Find { .. } | Self::Dependents | Self::Save { .. } => {
                return None;
            }
        })
    }
}
