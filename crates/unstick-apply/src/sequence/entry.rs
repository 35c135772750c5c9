//! One fault, as the summary and the report tell of it.

use serde::Serialize;
use unstick_core::secrets::Secrets;
use unstick_core::{Diagnosis, Kind, Op};

use crate::provider::Incident;

/// What became of a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultStatus {
    /// It is over.
    Healed,
    /// It exists, but is not ready.
    Pending,
    /// Nothing could show what became of it.
    Unverified,
    /// It stands.
    Failed,
}

/// One fault. What is serialised holds no text of an error and no value of an attribute, other
/// than a name or id that the provider does not mark as sensitive.
#[derive(Serialize)]
pub struct SummaryEntry {
    /// What became of it.
    pub status: FaultStatus,
    /// The step that failed.
    pub op: Op,
    /// The resource's address, or else its type and id.
    pub subject: String,
    /// The resource's address, if it is known.
    pub address: Option<String>,
    /// The kind of its error.
    pub kind: Kind,
    /// The rule that knew the error.
    pub rule: Option<String>,
    /// How it was healed, or why it was not.
    pub outcome: String,
    /// How often the step was tried.
    pub attempts: u32,
    /// Zones or parts that are missing.
    pub pending: Vec<String>,
    /// Dependents that are in the way.
    pub blockers: Vec<String>,
    /// What the user can do about the error.
    pub remedy: Option<String>,
    /// What the user can do about what it left.
    pub next: Option<String>,
    /// The cloud's own words.
    #[serde(skip)]
    pub cause: Option<String>,
    /// The command that imports what was found. An import id may be made of sensitive values.
    #[serde(skip)]
    pub import: Option<String>,
    /// What failed, in a few words.
    #[serde(skip)]
    pub title: String,
}

impl SummaryEntry {
    pub(super) fn blank(op: Op, subject: String, kind: Kind) -> Self {
        Self {
            status: FaultStatus::Failed,
            title: format!("{op} {subject}"),
            op,
            subject,
            address: None,
            kind,
            rule: None,
            outcome: String::new(),
            attempts: 1,
            pending: Vec::new(),
            blockers: Vec::new(),
            remedy: None,
            next: None,
            cause: None,
            import: None,
        }
    }

    pub(super) fn new(
        op: Op,
        subject: String,
        diagnosis: &Diagnosis,
        incident: Option<&Incident>,
    ) -> Self {
        let outcome = incident.and_then(|it| it.outcome.as_ref());
        let seen_blockers = outcome.map(|it| &it.blockers).filter(|it| !it.is_empty());
        Self {
            rule: diagnosis.rule.clone(),
            attempts: outcome.map_or(1, |it| it.attempts.max(1)),
            pending: outcome.map(|it| it.pending.clone()).unwrap_or_default(),
            blockers: seen_blockers.unwrap_or(&diagnosis.blockers).clone(),
            remedy: Some(diagnosis.remedy.clone()).filter(|it| !it.is_empty()),
            cause: incident.and_then(|it| it.last.complaint()),
            ..Self::blank(op, subject, diagnosis.kind)
        }
    }

    /// An address is the user's own text, and commands with one must still work.
    pub(super) fn hide(&mut self, secrets: &Secrets) {
        let names = [&mut self.subject, &mut self.title];
        let names = names.into_iter().filter(|_| self.address.is_none());
        let lists = self.pending.iter_mut().chain(&mut self.blockers);
        for text in names
            .chain(lists)
            .chain(&mut self.cause)
            .chain([&mut self.outcome])
        {
            *text = secrets.hide(text);
        }
        self.cause = self.cause.as_deref().map(shortened);
        self.import = self.import.as_deref().map(|it| secrets.mask(it));
    }

    pub(super) fn heal(&mut self, how: &str) {
        self.status = FaultStatus::Healed;
        how.clone_into(&mut self.outcome);
        (self.remedy, self.next, self.import) = (None, None, None);
        self.pending.clear();
    }

    pub(super) fn heal_by_retry(&mut self) {
        if self.status == FaultStatus::Healed {
            return;
        }
        self.attempts += 1;
        self.heal(&match (self.import.is_some(), self.kind) {
            (true, _) => {
                "the create had gone through, so what it made was verified and imported".to_owned()
            }
            (_, Kind::Invalid) if self.rule.as_deref() == Some("terraform.inconsistent-plan") => {
                "planned again, and only a value that the provider computes had changed".to_owned()
            }
            (_, Kind::StaleCredentials) => {
                "planned again with fresh credentials, within the approval".to_owned()
            }
            _ => format!("succeeded on attempt {}", self.attempts),
        });
    }
}

/// The start of `text`, on one line. Its secrets must be hidden first, or they are no longer known.
pub fn shortened(text: &str) -> String {
    const MAX_WORDS: usize = 40;
    let words = Vec::from_iter(text.split_whitespace());
    match words.split_at_checked(MAX_WORDS) {
        Some((first, [_, ..])) => format!("{} …", first.join(" ")),
        _ => words.join(" "),
    }
}
