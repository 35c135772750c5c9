//! Remembers, from one command to the next, each update that was sent but never became healthy.
//! State has its new values, so the next plan is empty and the next apply would pass unchecked.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use unstick_apply::run::Fault;

use super::entry::Status;
use super::session::Session;
use crate::middleware::{Recovery, object_key};

#[derive(PartialEq, Eq, Serialize, Deserialize)]
struct Note {
    workspace: String,
    address: String,
    /// Its [`object_key`].
    object: String,
}

pub struct Unhealthy {
    path: PathBuf,
    workspace: String,
    notes: Vec<Note>,
}

impl Unhealthy {
    pub fn load(session: &Session) -> anyhow::Result<Self> {
        let path = session.workdir.data_dir.join("unstick-unhealthy.json");
        let notes = fs::read(&path).map_or(Ok(Vec::new()), |json| serde_json::from_slice(&json));
        let notes = notes.with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self {
            path,
            workspace: session.workdir.workspace.clone(),
            notes,
        })
    }

    fn save(&self) -> anyhow::Result<()> {
        let write = || {
            if self.notes.is_empty() {
                return fs::remove_file(&self.path);
            }
            let mut file = tempfile::NamedTempFile::new_in(self.path.with_file_name(""))?;
            file.write_all(&serde_json::to_vec_pretty(&self.notes)?)?;
            file.persist(&self.path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn here(&self) -> impl Iterator<Item = &Note> {
        self.notes
            .iter()
            .filter(|note| note.workspace == self.workspace)
    }

    pub fn is_empty(&self) -> bool {
        self.here().next().is_none()
    }

    /// Notes the updates among `faults` that were left waiting for health.
    pub fn add(&mut self, faults: &[Fault]) -> anyhow::Result<()> {
        let known = self.notes.len();
        for fault in faults.iter().filter(|fault| fault.is_unhealthy_update()) {
            if let (Some(address), Some((_, call))) = (&fault.address, &fault.call)
                && let Some(id) = &call.id
                && let object = object_key(&call.resource_type, id)
                && !self
                    .here()
                    .any(|note| note.address == *address && note.object == object)
            {
                self.notes.push(Note {
                    workspace: self.workspace.clone(),
                    address: address.clone(),
                    object,
                });
            }
        }
        if self.notes.len() == known {
            Ok(())
        } else {
            self.save()
        }
    }

    pub fn forget(&mut self, address: &str) -> anyhow::Result<()> {
        let known = self.notes.len();
        self.notes
            .retain(|note| note.workspace != self.workspace || note.address != address);
        if self.notes.len() == known {
            Ok(())
        } else {
            self.save()
        }
    }

    /// Has the next plan's refresh keep what [`verify`](Self::verify) needs.
    pub fn watch(&self, session: &Session) {
        if let Some(providers) = &session.providers {
            self.here().for_each(|note| providers.watch(&note.object));
        }
    }

    /// Waits for each noted resource, and says whether all are healthy or gone. A plan that is
    /// not `complete` may have left one out.
    pub fn verify(&mut self, session: &mut Session, complete: bool) -> anyhow::Result<bool> {
        let ask = |note: &Note| {
            let unattached = Recovery::Unverified {
                reason: "no provider is attached".to_owned(),
            };
            let answer = session.providers.as_ref().map(|it| it.verify(&note.object));
            (note.address.clone(), answer.unwrap_or(unattached))
        };
        let answers: Vec<_> = self.here().map(ask).collect();
        session.console.end_waits();
        let mut healthy = true;
        for (address, answer) in answers {
            let (status, outcome) = match answer {
                Recovery::Ready => (Status::Healed, "it is now verified healthy".to_owned()),
                Recovery::Pending { outcome, .. } => (Status::Pending, outcome.summary),
                Recovery::Unverified { reason } => (Status::Unverified, reason),
                Recovery::StaleCredentials => {
                    (Status::Pending, "the credentials went stale".to_owned())
                }
                _ if complete => {
                    self.forget(&address)?;
                    continue;
                }
                _ => continue,
            };
            healthy &= status == Status::Healed;
            // What cannot be verified is reported once, or no apply could ever succeed again.
            let stays = status == Status::Pending || session.halted().is_some();
            let next = stays.then(|| {
                format!(
                    "Each apply waits for it, until it is healthy or {} is removed.",
                    self.path.display()
                )
            });
            session
                .journal
                .earlier_update(&address, status, &outcome, next);
            if !stays {
                self.forget(&address)?;
            }
        }
        Ok(healthy)
    }
}
