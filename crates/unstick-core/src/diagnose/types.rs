//! The question and the answer of a diagnosis.

use serde::{Deserialize, Serialize};

use super::EngineError;
use crate::{Action, Effect, Kind};

/// An error as a caller has it: text alone, or the fields of an SDK's exception too.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, deny_unknown_fields)]
pub struct Failure {
    /// The error's text, or a response body.
    pub message: String,
    /// The HTTP status.
    pub status: Option<u16>,
    /// The vendor's error code, a gRPC code's name, or an errno's name such as `ECONNRESET`.
    pub code: Option<String>,
    /// The exception's class name, such as `ReadTimeout`.
    pub class: Option<String>,
    /// Response headers, in any letter case.
    pub headers: Vec<(String, String)>,
    /// The HTTP method or API action (`DescribeSubnets`) of the request that failed.
    pub request: Option<String>,
    /// The client had already sent a request for this call, and then retried or was redirected.
    pub resent: bool,
    /// This error is the ending of another unstick operation, such as an `OperationError`. That
    /// operation has already done its retries and may have made changes, so it is not repeated.
    pub ends_operation: bool,
    /// The error that this one wraps.
    pub cause: Option<Box<Failure>>,
}

impl Failure {
    /// This failure, and then its causes.
    pub(crate) fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |failure| failure.cause.as_deref())
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        let found = self
            .headers
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// How many bytes of it are read as text.
    pub(super) fn size(&self) -> usize {
        let fields = [&self.code, &self.class].into_iter().flatten();
        self.message.len() + fields.map(String::len).sum::<usize>()
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Self {
        Self {
            message: message.to_owned(),
            ..Self::default()
        }
    }
}

/// What an error means, and what to do about it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct Diagnosis {
    /// What went wrong.
    pub kind: Kind,
    /// Whether the same call can succeed later. This alone never permits a resend.
    pub healable: bool,
    /// Whether the failed call changed anything.
    pub effect: Effect,
    /// The right response.
    pub action: Action,
    /// Seconds that the server asked the caller to wait.
    pub retry_after: Option<f64>,
    /// The HTTP status, given or found in the text.
    pub status: Option<u16>,
    /// The vendor's error code, given or found in the text.
    pub code: Option<String>,
    /// The id that the vendor's support asks for.
    pub request_id: Option<String>,
    /// The Terraform address or Pulumi URN.
    pub address: Option<String>,
    /// Cloud ids that the error names.
    pub resources: Vec<String>,
    /// The dependents that block a delete.
    pub blockers: Vec<String>,
    /// The zones that the error names.
    pub zones: Vec<String>,
    /// The id of the rule that fired.
    pub rule: Option<String>,
    /// The rule's own words that matched; never free text from the error, which may hold secrets.
    pub evidence: Option<String>,
    /// One line that a person can act on.
    pub remedy: String,
    #[serde(skip)]
    pub(super) engine_error: Option<EngineError>,
}

impl Diagnosis {
    /// Which of the engine's own errors this is, going by its title. It does not depend on the
    /// rule that decided the kind, so no pack can hide it. It is not serialised.
    pub fn engine_error(&self) -> Option<EngineError> {
        self.engine_error
    }

    /// Whether a delete that failed in this way may have removed its resource. An obstacle shows
    /// that the resource is still there, and stale credentials remove nothing.
    pub fn may_have_deleted(&self) -> bool {
        self.effect != Effect::Refused && matches!(self.kind, Kind::Transient | Kind::Throttled)
    }

    /// A failure that is known from what happened, such as a crash, and has no text to diagnose.
    pub fn of(kind: Kind) -> Self {
        Self {
            kind,
            healable: kind.healable(),
            ..super::unknown("")
        }
    }
}
