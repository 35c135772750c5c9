//! The record of what went wrong in one command, and of what became of it.

use std::collections::{BTreeMap, BTreeSet};

use unstick_apply::run::{Fault, Progress};
use unstick_core::operation::Status as Ending;
use unstick_core::secrets::Secrets;
use unstick_core::{Kind, Op};

use super::entry::{Entry, Status};
use crate::middleware::Incident;
use crate::process::INTERRUPTED;

const THE_RUN: &str = "the run";

pub fn incident_of<'a>(fault: &Fault, incidents: &'a [Incident]) -> Option<&'a Incident> {
    incidents.get(fault.call.as_ref()?.0)
}

fn subject(fault: &Fault, incidents: &[Incident]) -> Option<String> {
    fault
        .address
        .clone()
        .or_else(|| Some(incident_of(fault, incidents)?.subject.clone()))
}

/// What failed, in a few words.
pub fn title(fault: &Fault, incidents: &[Incident]) -> String {
    match (subject(fault, incidents), fault.op) {
        (Some(subject), op) => format!("{op} {subject}"),
        _ if fault.is_lock() => "the state lock".to_owned(),
        _ if fault.endangers_state() => "the state".to_owned(),
        (None, Op::Init) => "init".to_owned(),
        (None, Op::Read) => THE_RUN.to_owned(),
        (None, op) => format!("a {op}"),
    }
}

/// What tells a fault that has come back from a new one. With no resource to go by, its rule does.
fn key(fault: &Fault, incidents: &[Incident]) -> String {
    let title = title(fault, incidents);
    match &fault.diagnosis.rule {
        Some(rule) if subject(fault, incidents).is_none() => format!("{title} {rule}"),
        _ => title,
    }
}

pub fn keys(faults: &[Fault], incidents: &[Incident]) -> BTreeSet<(String, Kind)> {
    faults
        .iter()
        .map(|fault| (key(fault, incidents), fault.diagnosis.kind))
        .collect()
}

/// A line that gives the cause which the provider logged but left out of its error.
pub fn cause(fault: &Fault, incidents: &[Incident]) -> Option<String> {
    let cause = incident_of(fault, incidents)?.cause.as_ref()?;
    Some(format!(
        "{} failed because: {cause}",
        title(fault, incidents)
    ))
}

pub struct Journal {
    pub entries: Vec<Entry>,
    /// Why calls were not healed in flight, if they were not.
    pub not_attached: Option<String>,
    /// How the last new plan departed from the approval.
    pub departures: Vec<String>,
    /// The entries that a further run may yet heal, by key.
    open: BTreeMap<String, usize>,
    /// How the user starts the engine in this directory.
    engine: String,
}

impl Journal {
    pub fn new(product: &str, chdir: Option<&str>) -> Self {
        let chdir = chdir
            .map(|dir| format!(" -chdir={}", quote(dir)))
            .unwrap_or_default();
        let engine = format!("{product}{chdir}");
        Self {
            entries: Vec::new(),
            not_attached: None,
            departures: Vec::new(),
            open: BTreeMap::new(),
            engine,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.departures.is_empty()
    }

    /// Takes the secrets out of all that came from a provider or a cloud.
    pub fn hide(&mut self, secrets: &Secrets) {
        self.entries.iter_mut().for_each(|it| it.hide(secrets));
        for departure in &mut self.departures {
            *departure = secrets.mask(departure);
        }
    }

    pub fn healed_in_flight(&mut self, incident: &Incident) {
        let mut entry = Entry::new(
            incident.call.op,
            incident.subject.clone(),
            &incident.call.diagnosis,
            Some(incident),
        );
        let seconds = incident.outcome.as_ref().map_or(0.0, |it| it.elapsed);
        entry.heal(&format!(
            "done after {} attempts in {}",
            entry.attempts,
            super::console::duration(seconds)
        ));
        self.entries.push(entry);
    }

    /// Notes what has become of an update that an earlier command left unhealthy.
    pub fn earlier_update(
        &mut self,
        address: &str,
        status: Status,
        outcome: &str,
        next: Option<String>,
    ) {
        let entry = Entry::blank(Op::Update, address.to_owned(), Kind::WaitTimeout);
        let outcome = format!("an earlier apply left it unhealthy; {outcome}");
        self.entries.push(Entry {
            status,
            address: Some(address.to_owned()),
            outcome,
            next,
            ..entry
        });
    }

    /// The entry for `fault`: that of its earlier failures if it has any, brought up to date.
    fn record(
        &mut self,
        fault: &Fault,
        incidents: &[Incident],
        counts: bool,
    ) -> Option<&mut Entry> {
        let title = title(fault, incidents);
        let subject = subject(fault, incidents).unwrap_or_else(|| title.clone());
        let mut entry = Entry::new(
            fault.op,
            subject,
            &fault.diagnosis,
            incident_of(fault, incidents),
        );
        (entry.title, entry.address) = (title, fault.address.clone());
        entry.next = self.advice(fault);
        "the run ended before it was tried again".clone_into(&mut entry.outcome);
        let index = *self
            .open
            .entry(key(fault, incidents))
            .or_insert(self.entries.len());
        match self.entries.get_mut(index) {
            Some(earlier) if counts => {
                *earlier = Entry {
                    attempts: earlier.attempts + entry.attempts,
                    ..entry
                }
            }
            Some(earlier) if earlier.kind != entry.kind => *earlier = entry,
            Some(_) => {}
            None => self.entries.push(entry),
        }
        self.entries.get_mut(index)
    }

    fn advice(&self, fault: &Fault) -> Option<String> {
        if fault.is_tainted() {
            let address = fault.address.as_deref().map_or("ADDRESS".into(), quote);
            Some(format!(
                "It is in state as tainted, so the next apply would replace it. To keep it once it is healthy, run: {} untaint {address}",
                self.engine
            ))
        } else if fault.is_unhealthy_update() {
            Some("State has its new values, so the next apply may find nothing to do. That does not show that it is healthy.".to_owned())
        } else {
            None
        }
    }

    /// Notes faults that another run is meant to heal, and returns their keys.
    pub fn retrying(&mut self, faults: &[Fault], incidents: &[Incident]) -> Vec<String> {
        let record = |fault| {
            self.record(fault, incidents, true)
                .map(|_| key(fault, incidents))
        };
        faults.iter().filter_map(record).collect()
    }

    /// Notes the faults that end the command; `why` is for those with no reason of their own.
    pub fn failed(&mut self, faults: &[Fault], incidents: &[Incident], why: Option<&str>) {
        for fault in faults {
            // These are only the engine's words for having been stopped.
            if why == Some(INTERRUPTED) && title(fault, incidents) == THE_RUN {
                continue;
            }
            let is_healed = fault.kept && !self.open.contains_key(&title(fault, incidents));
            let outcome = incident_of(fault, incidents).and_then(|it| it.outcome.as_ref());
            if let Some(entry) = (!is_healed)
                .then(|| self.record(fault, incidents, false))
                .flatten()
            {
                let fallback = if faults.len() > 1 {
                    "another error stops the run"
                } else {
                    "it was not tried again"
                };
                let reason = if why == Some(INTERRUPTED) {
                    why
                } else {
                    fault.stop.as_deref().or(why)
                };
                reason.unwrap_or(fallback).clone_into(&mut entry.outcome);
                if outcome.is_some_and(|it| it.status == Ending::Unverified)
                    && entry.status == Status::Failed
                    && entry.import.is_none()
                {
                    entry.status = Status::Unverified;
                }
            }
        }
    }

    /// Notes that a read lacked credentials because the data sources `reads` are put off, if any are.
    pub fn deferred(&mut self, fault: &Fault, incidents: &[Incident], reads: &[&str]) {
        let target = |address| format!(" -target={}", quote(address));
        let targets: String = reads.iter().copied().map(target).collect();
        let command = format!("{} apply{targets}", self.engine);
        if !reads.is_empty()
            && let Some(entry) = self.record(fault, incidents, false)
        {
            "a data source that may hold its credentials is not read until the apply"
                .clone_into(&mut entry.outcome);
            entry.remedy = Some(format!(
                "Apply what the data source waits for, with the same variables, and then run this command again: {command}"
            ));
        }
    }

    fn entry(&mut self, fault: &Fault) -> Option<&mut Entry> {
        self.entries.get_mut(*self.open.get(&title(fault, &[]))?)
    }

    /// Notes what the provider found of a fault's object.
    pub fn found(
        &mut self,
        fault: &Fault,
        status: Status,
        pending: &[String],
        import_id: Option<&str>,
    ) {
        let address = quote(fault.address.as_deref().unwrap_or_default());
        let import = import_id.map(|id| format!("{} import {address} {}", self.engine, quote(id)));
        if let Some(entry) = self.entry(fault) {
            if import.is_some() {
                entry.next = Some(
                    match status {
                        Status::Failed => "It is not in state. If it is yours, import it.",
                        _ => "It is not in state. Import it once it is healthy.",
                    }
                    .to_owned(),
                );
            }
            (entry.status, entry.pending, entry.import) = (status, pending.to_vec(), import);
        }
    }

    /// Notes that a fault's object is verified and stays.
    pub fn kept(&mut self, fault: &Fault) {
        let how = if fault.is_tainted() {
            "it was verified ready, and kept instead of replaced"
        } else {
            "it was verified ready"
        };
        if let Some(entry) = self.entry(fault) {
            entry.heal(how);
        }
        self.open.remove(&title(fault, &[]));
    }

    /// Notes the steps of a run: one that finished heals its earlier failure.
    pub fn note_progress(&mut self, progress: &Progress) {
        if !self.open.is_empty() {
            self.healed(
                &progress
                    .finished()
                    .map(|(address, op)| format!("{op} {address}"))
                    .collect::<Vec<_>>(),
            );
        }
    }

    pub fn healed(&mut self, keys: &[String]) {
        for index in keys.iter().filter_map(|key| self.open.remove(key)) {
            self.entries.get_mut(index).map(Entry::heal_by_retry);
        }
    }

    pub fn all_healed(&mut self) {
        self.healed(&self.open.keys().cloned().collect::<Vec<_>>());
    }
}

/// `word` as a shell reads it back.
fn quote(word: &str) -> std::borrow::Cow<'_, str> {
    shlex::try_quote(word).unwrap_or_default()
}
