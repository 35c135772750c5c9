//! The errors that an operation has met, and which of them explains its outcome.

use crate::{Diagnosis, Kind};

/// A diagnosis, with the position of its error among all that the driver has reported.
#[derive(Debug, Clone)]
pub(super) struct NumberedError {
    pub diagnosis: Diagnosis,
    /// `None` if the diagnosis is of a state's description, and the driver reported no error.
    pub index: Option<u32>,
}

/// The last error of the call itself, or the error that explains why the operation stops.
#[derive(Debug, Clone, Default)]
pub(super) enum LastError {
    #[default]
    None,
    /// The call must not be sent again before the backoff for this error.
    NeedsBackoff(NumberedError),
    /// The backoff has been taken, or none is needed.
    Handled(NumberedError),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Errors {
    count: u32,
    pub last: LastError,
    /// An error that the call got past. It is reported with a success, but explains no later stop.
    healed: Option<NumberedError>,
}

impl Errors {
    /// Gives the driver's newest error its number. Each error must be numbered exactly once.
    pub fn number(&mut self, diagnosis: Diagnosis) -> NumberedError {
        self.count += 1;
        NumberedError {
            diagnosis,
            index: Some(self.count - 1),
        }
    }

    pub fn note_failed_call(&mut self, diagnosis: Diagnosis) {
        self.last = LastError::NeedsBackoff(self.number(diagnosis));
    }

    /// Makes `error` the one that the outcome reports.
    pub fn blame(&mut self, error: NumberedError) {
        self.last = LastError::Handled(error);
    }

    pub fn last(&self) -> Option<&NumberedError> {
        match &self.last {
            LastError::None => None,
            LastError::NeedsBackoff(error) | LastError::Handled(error) => Some(error),
        }
    }

    pub fn last_kind(&self) -> Option<Kind> {
        self.last().map(|error| error.diagnosis.kind)
    }

    pub fn needs_backoff(&self) -> bool {
        matches!(self.last, LastError::NeedsBackoff(_))
    }

    /// The error whose backoff is due, if there is one. From now on it counts as handled.
    pub fn take_backoff(&mut self) -> Option<NumberedError> {
        let error = self.last().filter(|_| self.needs_backoff()).cloned()?;
        self.blame(error.clone());
        Some(error)
    }

    /// The call was accepted, so its earlier error is over.
    pub fn mark_healed(&mut self) {
        self.healed = self.last().cloned().or(self.healed.take());
        self.last = LastError::None;
    }

    /// Lets a successful outcome report the last error that was healed.
    pub fn recall_healed(&mut self) {
        if let (None, Some(healed)) = (self.last(), self.healed.clone()) {
            self.blame(healed);
        }
    }
}
