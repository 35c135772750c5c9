//! One fault, as the summary and the report tell of it.

use serde::Serialize;
use unstick_core::secrets::Secrets;
use unstick_core::{Diagnosis, Kind, Op};

use crate::middleware::Incident;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Healed,
    /// It exists, but is not ready.
    Pending,
    /// Nothing could show what became of it.
    Unverified,
    Failed,
}

/// One fault. What is serialised holds no text of an error and no value of an attribute, other
/// than a name or id that the provider does not mark as sensitive.
#[derive(Serialize)]
pub struct Entry {
    pub status: Status,
    pub op: Op,
    pub subject: String,
    pub address: Option<String>,
    pub kind: Kind,
    pub rule: Option<String>,
    /// How it was healed, or why it was not.
    pub outcome: String,
    pub attempts: u32,
    pub pending: Vec<String>,
    pub blockers: Vec<String>,
    pub remedy: Option<String>,
    /// What the user can do about what it left.
    pub next: Option<String>,
    /// The cause that the provider logged but left out of its error.
    #[serde(skip)]
    pub cause: Option<String>,
    /// The command that imports what was found. An import id may be made of sensitive values.
    #[serde(skip)]
    pub import: Option<String>,
    #[serde(skip)]
    pub title: String,
}

impl Entry {
    pub fn blank(op: Op, subject: String, kind: Kind) -> Self {
        Self {
            status: Status::Failed,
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

    pub fn new(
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
            cause: incident.and_then(|it| it.cause.clone()),
            ..Self::blank(op, subject, diagnosis.kind)
        }
    }

    /// An address is the user's own text, and commands with one must still work.
    pub fn hide(&mut self, secrets: &Secrets) {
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
        self.import = self.import.as_deref().map(|it| secrets.mask(it));
    }

    pub fn heal(&mut self, how: &str) {
        self.status = Status::Healed;
        how.clone_into(&mut self.outcome);
        (self.remedy, self.next, self.import) = (None, None, None);
        self.pending.clear();
        self.cause = None;
    }

    pub fn heal_by_retry(&mut self) {
        if self.status == Status::Healed {
            return;
        }
        self.attempts += 1;
        self.heal(&match (self.import.is_some(), self.kind) {
            (true, _) => {
                "the create had gone through, so what it made was verified and imported".to_owned()
            }
            (_, Kind::StaleCredentials) => {
                "planned again with fresh credentials, within the approval".to_owned()
            }
            _ => format!("succeeded on attempt {}", self.attempts),
        });
    }
}
