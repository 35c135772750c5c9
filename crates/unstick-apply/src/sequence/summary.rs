//! The record of what went wrong in one command, and of what became of it.

use std::collections::BTreeMap;
use std::time::Duration;

use unstick_core::operation::Status;
use unstick_core::secrets::Secrets;
use unstick_core::{Effect, Kind, Op};

use super::entry::{FaultStatus, SummaryEntry};
use super::fault::{Fault, THE_RUN};
use crate::engine::RunProgress;
use crate::provider::{INTERRUPTED, Incident};
use crate::unverified::Note;

const IMPORT_IF_YOURS: &str = "It is not in state. If it is yours, import it.";

/// What went wrong in one command, and what became of it.
#[derive(Default)]
pub struct Summary {
    /// One for each fault.
    pub entries: Vec<SummaryEntry>,
    /// How the last new plan departed from the approval.
    pub departures: Vec<String>,
    /// How often the engine was run to plan or to change something.
    pub runs: u32,
    /// The entries that a further run may yet heal, by key.
    open: BTreeMap<String, usize>,
    /// How the user starts the engine in this directory.
    engine: String,
}

impl Summary {
    pub(super) fn new(is_tofu: bool, chdir: Option<&str>) -> Self {
        let product = if is_tofu { "tofu" } else { "terraform" };
        let chdir = chdir.map(|dir| format!(" -chdir={}", quote(dir)));
        Self {
            engine: format!("{product}{}", chdir.unwrap_or_default()),
            ..Self::default()
        }
    }

    /// Whether there is nothing to tell.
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

    pub(super) fn healed_in_flight(&mut self, incident: &Incident) {
        let mut entry = SummaryEntry::new(
            incident.op(),
            incident
                .address
                .clone()
                .unwrap_or_else(|| incident.subject.clone()),
            incident.diagnosis(),
            Some(incident),
        );
        entry.address.clone_from(&incident.address);
        let seconds = incident.outcome.as_ref().map_or(0.0, |it| it.elapsed);
        let (attempts, time) = (entry.attempts, duration(seconds));
        entry.heal(&if incident.was_found_gone() {
            format!("a read showed that it is gone, after {time}")
        } else {
            format!("done after {attempts} attempts in {time}")
        });
        self.entries.push(entry);
    }

    /// Notes what has become of an update that an earlier command left unhealthy.
    pub(super) fn earlier_update(
        &mut self,
        note: &Note,
        status: FaultStatus,
        outcome: &str,
        next: Option<String>,
    ) {
        let entry = SummaryEntry::blank(
            Op::Update,
            note.address.clone(),
            note.kind.unwrap_or(Kind::WaitTimeout),
        );
        let outcome = format!("an earlier apply failed to update it; {outcome}");
        self.entries.push(SummaryEntry {
            status,
            address: Some(note.address.clone()),
            outcome,
            next,
            ..entry
        });
    }

    /// The entry for `fault`: that of its earlier failures if it has any, brought up to date.
    fn record(&mut self, fault: &Fault, counts: bool) -> Option<&mut SummaryEntry> {
        let title = fault.title();
        let subject = fault.subject().unwrap_or(&title).to_owned();
        let mut entry = SummaryEntry::new(
            fault.op,
            subject,
            &fault.diagnosis,
            fault.incident.as_deref(),
        );
        (entry.title, entry.address) = (title, fault.address.clone());
        entry.next = self.advice(fault);
        if let Some(id) = fault.incident.as_ref().and_then(|it| it.import_id()) {
            (entry.remedy, entry.import) = (None, Some(self.import_command(fault, id)));
            entry.next = Some(IMPORT_IF_YOURS.to_owned());
        }
        // The usual remedy is to import it or to try again, but state has this one already.
        entry.remedy.take_if(|_| {
            fault.is_tainted() && (fault.has_tainted_another() || fault.diagnosis.healable)
        });
        "the run ended before it was tried again".clone_into(&mut entry.outcome);
        let index = *self.open.entry(fault.key()).or_insert(self.entries.len());
        match self.entries.get_mut(index) {
            Some(earlier) if counts => {
                *earlier = SummaryEntry {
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

    fn import_command(&self, fault: &Fault, id: &str) -> String {
        let address = fault.address.as_deref().map_or("ADDRESS".into(), quote);
        format!("{} import {address} {}", self.engine, quote(id))
    }

    fn advice(&self, fault: &Fault) -> Option<String> {
        let address = fault.address.as_deref().map_or("ADDRESS".into(), quote);
        if fault.has_tainted_another() {
            Some(format!(
                "State now holds what had the name, as tainted, so the next apply would destroy it. If it is not yours, first run: {} state rm {address}",
                self.engine
            ))
        } else if fault.is_tainted() {
            Some(format!(
                "It is in state as tainted, so the next apply would replace it. If you find it complete and healthy, keep it with: {} untaint {address}",
                self.engine
            ))
        } else if fault.op == Op::Update
            && fault.diagnosis.effect != Effect::Refused
            && fault.diagnosis.kind != Kind::Invalid
        {
            Some("State may have its new values, so the next apply may find nothing to do. That does not show that it is healthy.".to_owned())
        } else {
            None
        }
    }

    /// Notes faults that another run is meant to heal, and returns their keys.
    pub(super) fn retrying(&mut self, faults: &[Fault]) -> Vec<String> {
        let record = |fault| self.record(fault, true).map(|_| fault.key());
        faults.iter().filter_map(record).collect()
    }

    /// Notes the faults that end the command; `why` is for those with no reason of their own.
    pub(super) fn failed(&mut self, faults: &[Fault], why: Option<&str>) {
        for fault in faults {
            // These are only the engine's words for having been stopped.
            if why == Some(INTERRUPTED) && fault.title() == THE_RUN {
                continue;
            }
            let is_healed = fault.kept && !self.open.contains_key(&fault.title());
            let outcome = fault.incident.as_deref().and_then(|it| it.outcome.as_ref());
            if let Some(entry) = (!is_healed).then(|| self.record(fault, false)).flatten() {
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
                if outcome.is_some_and(|it| it.status == Status::Unverified)
                    && entry.status == FaultStatus::Failed
                    && entry.import.is_none()
                {
                    entry.status = FaultStatus::Unverified;
                }
            }
        }
    }

    /// Notes that a read lacked credentials because the data sources `reads` are put off, if any are.
    pub(super) fn deferred(&mut self, fault: &Fault, reads: &[&str]) {
        let target = |address| format!(" -target={}", quote(address));
        let targets: String = reads.iter().copied().map(target).collect();
        let command = format!("{} apply{targets}", self.engine);
        if !reads.is_empty()
            && let Some(entry) = self.record(fault, false)
        {
            "a data source that may hold its credentials is not read until the apply"
                .clone_into(&mut entry.outcome);
            entry.remedy = Some(format!(
                "Apply what the data source waits for, with the same variables, and then run this command again: {command}"
            ));
        }
    }

    fn entry(&mut self, fault: &Fault) -> Option<&mut SummaryEntry> {
        self.entries.get_mut(*self.open.get(&fault.title())?)
    }

    /// Notes what the provider found of a fault's object.
    pub(super) fn found(
        &mut self,
        fault: &Fault,
        status: FaultStatus,
        pending: &[String],
        import_id: Option<&str>,
    ) {
        let import = import_id.map(|id| self.import_command(fault, id));
        if let Some(entry) = self.entry(fault) {
            if status == FaultStatus::Unverified && fault.op == Op::Create && !fault.is_tainted() {
                // The usual remedy is to try again, which could make a second.
                entry.remedy = None;
                entry.next = Some(
                    "Before you apply again, look for it in the cloud, and import it if it exists."
                        .to_owned(),
                );
            }
            if import.is_some() {
                entry.next = Some(
                    match status {
                        FaultStatus::Failed => IMPORT_IF_YOURS,
                        _ => "It is not in state. Import it once it is healthy.",
                    }
                    .to_owned(),
                );
            }
            (entry.status, entry.pending, entry.import) = (status, pending.to_vec(), import);
        }
    }

    /// Notes that a fault's object is verified and stays.
    pub(super) fn kept(&mut self, fault: &Fault) {
        let how = if fault.is_tainted() {
            "it was verified ready, and kept instead of replaced"
        } else {
            "it was verified ready"
        };
        if let Some(entry) = self.entry(fault) {
            entry.heal(how);
        }
        self.open.remove(&fault.title());
    }

    /// Takes back what [`kept`](Self::kept) has noted.
    pub(super) fn unkeep(&mut self, fault: &Fault) {
        let index = self
            .entries
            .iter()
            .rposition(|it| it.title == fault.title());
        if let Some((index, entry)) = index.and_then(|it| Some((it, self.entries.get_mut(it)?))) {
            entry.status = FaultStatus::Unverified;
            self.open.insert(fault.key(), index);
            let advice = self.advice(fault);
            self.entries
                .get_mut(index)
                .into_iter()
                .for_each(|it| it.next.clone_from(&advice));
        }
    }

    /// Notes the steps of a run: one that finished heals its earlier failure.
    pub(super) fn note_progress(&mut self, progress: &RunProgress) {
        if !self.open.is_empty() {
            self.healed(
                &progress
                    .finished()
                    .map(|(address, op)| format!("{op} {address}"))
                    .collect::<Vec<_>>(),
            );
        }
    }

    pub(super) fn healed(&mut self, keys: &[String]) {
        for index in keys.iter().filter_map(|key| self.open.remove(key)) {
            self.entries.get_mut(index).map(SummaryEntry::heal_by_retry);
        }
    }

    pub(super) fn all_healed(&mut self) {
        self.healed(&self.open.keys().cloned().collect::<Vec<_>>());
    }
}

/// `word` as a shell reads it back.
fn quote(word: &str) -> std::borrow::Cow<'_, str> {
    shlex::try_quote(word).unwrap_or_default()
}

/// Such as `8s`, `2m5s` or `1h`.
pub fn duration(seconds: f64) -> String {
    let whole = Duration::from_secs(seconds.round() as u64);
    humantime::format_duration(whole)
        .to_string()
        .replace(' ', "")
}
