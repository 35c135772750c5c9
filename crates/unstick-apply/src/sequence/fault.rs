//! Joins what the engine printed with what the providers were seen to answer.

use std::sync::Arc;

use unstick_core::diagnose::EngineError;
use unstick_core::resource_type::may_stop_machine;
use unstick_core::secrets::HIDDEN;
use unstick_core::{Diagnosis, Effect, Failure, Kind, Op, Rules};

use crate::approval::Approval;
use crate::engine::{RunError, RunProgress, State, type_at};
use crate::provider::Incident;

pub(super) const THE_RUN: &str = "the run";

/// One reason why a run failed.
#[derive(Clone)]
pub(super) struct Fault {
    /// The resource, where that can be told for certain.
    pub address: Option<String>,
    /// The step that failed.
    pub op: Op,
    pub diagnosis: Diagnosis,
    /// The provider call, if the middleware saw it.
    pub incident: Option<Arc<Incident>>,
    /// Whether a provisioner ran for a step that may be this one.
    pub ran_provisioner: bool,
    /// Whether it names no resource, and may be of a delete that runs the user's code.
    may_be_code: bool,
    /// The attribute for which the provider's plan changed during the apply, if that is the error.
    pub inconsistent: Option<String>,
    /// Why it is not healed, once that is decided.
    pub stop: Option<String>,
    /// Whether its object has been verified and is kept.
    pub kept: bool,
    /// Whether it is an update whose first requests are verified, so that the rest can be planned.
    pub is_half_done: bool,
}

/// All that is known of a failed run.
pub(super) struct RunEvidence<'a> {
    /// The errors that it printed.
    pub errors: &'a [RunError],
    /// The provider calls that failed; none if unstick was not attached.
    pub incidents: &'a [Arc<Incident>],
    /// The steps that it began and finished.
    pub progress: &'a RunProgress,
    /// The approval that it ran under.
    pub approval: Option<&'a Approval>,
    /// The state that it left, if a call tainted something.
    pub state: Option<&'a State>,
    /// What an error that belongs to no step comes from: a read, or `init`.
    pub op: Op,
}

impl Fault {
    /// Only what the engine itself printed can be one of its errors.
    fn is(&self, error: EngineError) -> bool {
        self.incident.is_none() && self.diagnosis.engine_error() == Some(error)
    }

    pub fn is_lock(&self) -> bool {
        self.is(EngineError::Lock)
    }

    pub fn endangers_state(&self) -> bool {
        self.is(EngineError::StateNotSaved)
    }

    pub fn is_stale_plan(&self) -> bool {
        self.is(EngineError::StalePlan)
    }

    pub fn is_variable_mismatch(&self) -> bool {
        self.is(EngineError::VariableMismatch)
    }

    pub fn is_provisioner(&self) -> bool {
        self.is(EngineError::Provisioner)
    }

    pub fn is_crash(&self) -> bool {
        self.incident.as_ref().is_some_and(|it| it.last.crashed)
            || self.is(EngineError::ProviderCrash)
    }

    /// Whether a read was turned down for its credentials.
    pub fn is_unauthorized_read(&self) -> bool {
        self.op == Op::Read && self.diagnosis.kind == Kind::StaleCredentials
    }

    /// Whether the failed create left an object in state that the next plan would replace.
    pub fn is_tainted(&self) -> bool {
        self.op == Op::Create
            && self
                .incident
                .as_ref()
                .is_some_and(|it| it.last.object.is_some())
    }

    /// Whether that object may be somebody else's, since its name was taken.
    pub fn has_tainted_another(&self) -> bool {
        let is_unproven = self.incident.as_ref().is_some_and(|it| !it.was_accepted());
        self.is_tainted() && self.diagnosis.kind == Kind::AlreadyExists && is_unproven
    }

    pub fn gave_way(&self) -> bool {
        self.incident.as_ref().is_some_and(|it| it.gave_way())
    }

    /// Whether the failed step may have run the user's own code.
    pub fn runs_code(&self, rules: &Rules) -> bool {
        let name = match (&self.incident, &self.address) {
            (Some(incident), _) => return incident.target.runs_code(rules),
            (None, Some(address)) if self.op == Op::Read => {
                type_at(address).map(|it| format!("data.{it}"))
            }
            (None, _) => self.resource_type(),
        };
        self.may_be_code
            || name.is_some_and(|it| rules.type_facts(&it).runs_code.contains(&self.op))
    }

    pub fn resource_type(&self) -> Option<String> {
        let of_call = self
            .incident
            .as_ref()
            .map(|it| it.resource_type().to_owned());
        of_call.or_else(|| type_at(self.address.as_deref()?))
    }

    /// Its resource, by its address or else by its type and id.
    pub fn subject(&self) -> Option<&str> {
        let of_call = self.incident.as_ref().map(|it| it.subject.as_str());
        self.address.as_deref().or(of_call)
    }

    /// What failed, in a few words.
    pub fn title(&self) -> String {
        match (self.subject(), self.op) {
            (Some(subject), op) => format!("{op} {subject}"),
            _ if self.is_lock() => "the state lock".to_owned(),
            _ if self.endangers_state() => "the state".to_owned(),
            (None, Op::Init) => "init".to_owned(),
            (None, Op::Read) => THE_RUN.to_owned(),
            (None, op) => format!("a {op}"),
        }
    }

    /// What tells a fault that has come back from a new one. With no resource to go by, its rule does.
    pub fn key(&self) -> String {
        match &self.diagnosis.rule {
            Some(rule) if self.subject().is_none() => format!("{} {rule}", self.title()),
            _ => self.title(),
        }
    }

    /// A line that gives the cause which the provider logged but left out of its error.
    pub fn cause(&self) -> Option<String> {
        let cause = self.incident.as_ref()?.last.cause.as_ref()?;
        Some(format!("{} failed because: {cause}", self.title()))
    }
}

/// The letters and digits of `text`, which wrapping and framing leave alone.
fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphanumeric())
}

impl RunEvidence<'_> {
    /// The faults: one for each failed call, each other error, and each failed change that
    /// nothing accounts for.
    pub fn faults(&self, rules: &Rules) -> Vec<Fault> {
        let of_incident = |incident: &Arc<Incident>| Fault {
            incident: Some(incident.clone()),
            ..self.fault(
                self.address_of(incident),
                incident.op(),
                incident.diagnosis().clone(),
            )
        };
        let seen: Vec<_> = self.incidents.iter().map(of_incident).collect();
        let text_of =
            |it: &Arc<Incident>| it.last.errors.iter().flat_map(|it| letters(it)).collect();
        let texts: Vec<String> = self.incidents.iter().map(text_of).collect();
        let has_crash = seen.iter().any(Fault::is_crash);
        let is_of_crash = |it: &Fault| it.is_crash() || it.is(EngineError::ProviderLost);
        let unseen = self
            .errors
            .iter()
            .filter(|error| !is_among(error, &seen, &texts));
        let unseen = unseen.map(|error| self.fault_of(rules, error));
        let mut faults: Vec<_> = unseen
            .filter(|it| !(has_crash && is_of_crash(it)))
            .collect();
        // The engine reports each element of an attribute whose plan has changed.
        faults.dedup_by(|a, b| {
            a.inconsistent.is_some()
                && (&a.address, &a.inconsistent) == (&b.address, &b.inconsistent)
        });
        let deletes = self.progress.unfinished().filter(|it| it.1 == Op::Delete);
        let mut types = deletes.filter_map(|it| type_at(it.0));
        let ran_code = types.any(|it| rules.type_facts(&it).runs_code.contains(&Op::Delete));
        for fault in &mut faults {
            fault.may_be_code = ran_code && fault.op == Op::Delete && fault.address.is_none();
        }
        faults.splice(0..0, seen);
        for (address, op) in self.progress.unfinished().filter(|it| it.1 != Op::Delete) {
            let explains = |fault: &Fault| match &fault.address {
                Some(own) => own == address,
                None => fault.op == op && fault.resource_type() == type_at(address),
            };
            if !faults.iter().any(explains) {
                faults.push(self.fault(Some(address.to_owned()), op, Diagnosis::of(Kind::Unknown)));
            }
        }
        faults
    }

    fn fault(&self, address: Option<String>, op: Op, diagnosis: Diagnosis) -> Fault {
        let mut provisioned = self.progress.provisioned_deletes();
        Fault {
            ran_provisioner: op == Op::Delete
                && provisioned.any(|it| address.as_deref().is_none_or(|own| own == it)),
            address,
            op,
            diagnosis,
            incident: None,
            may_be_code: false,
            inconsistent: None,
            stop: None,
            kept: false,
            is_half_done: false,
        }
    }

    fn fault_of(&self, rules: &Rules, error: &RunError) -> Fault {
        // Rules know the engine's own errors by their heading, whatever a user's message adds.
        let text = format!("Error: {}", error.text.trim_start_matches("Error: "));
        let (address, op) = self.step_of(error);
        let mut fault = self.fault(
            address,
            op,
            rules.classify(&Failure::from(text.as_str()), Some(op)),
        );
        if fault.is_lock() {
            return self.fault(None, Op::Read, fault.diagnosis);
        }
        if op == Op::Update
            && fault
                .resource_type()
                .is_some_and(|it| may_stop_machine(&it))
        {
            fault.diagnosis.effect = Effect::MayHaveHappened;
        }
        if fault.is(EngineError::InconsistentPlan) {
            let words = || text.split_whitespace();
            let after = |word| words().skip_while(move |&it| it != word);
            fault.address = fault
                .address
                .or_else(|| Some(after("plan").find(|it| it.contains('.'))?.to_owned()));
            let path = after("value").find_map(|it| it.strip_prefix('.'));
            fault.inconsistent = path
                .and_then(|it| it.split(['.', '[', ':']).next())
                .map(str::to_owned);
            let step = fault
                .address
                .as_deref()
                .zip(self.approval)
                .and_then(|(it, approval)| approval.op_at(it));
            fault.op = step.unwrap_or(fault.op);
        }
        fault
    }

    /// The one unfinished step that `incident` can belong to.
    fn address_of(&self, incident: &Incident) -> Option<String> {
        let is_unfinished = |address: &&String| {
            self.progress
                .unfinished()
                .any(|it| it == (address, incident.op()))
        };
        if let Some(address) = incident.address.as_ref().filter(is_unfinished) {
            return Some(address.clone());
        }
        let (id, planned) = (incident.id(), incident.target.call.planned());
        let (id, made) = (id.as_deref(), incident.last.object.is_some());
        let fits = |address: &str| match (incident.op(), self.approval, self.state) {
            (Op::Create, _, Some(state)) if made => state.has_tainted(address, id),
            (Op::Create, Some(approval), _) => approval.asks_for(address, &planned),
            (_, Some(approval), _) => id.is_none_or(|id| approval.had(address, id)),
            (_, None, _) => true,
        };
        let mut steps = self.progress.unfinished().filter(|&(address, op)| {
            op == incident.op()
                && type_at(address).as_deref() == Some(incident.resource_type())
                && fits(address)
        });
        let (address, _) = steps.next()?;
        steps.next().is_none().then(|| address.to_owned())
    }

    /// The one unfinished delete whose object's id stands in `error`.
    fn delete_named_in(&self, error: &RunError) -> Option<String> {
        let approval = self.approval?;
        let words: Vec<_> = error
            .text
            .split(|c: char| c.is_whitespace() || "()'\",".contains(c))
            .collect();
        let mut steps = self.progress.unfinished().filter(|&(address, op)| {
            op == Op::Delete
                && words
                    .iter()
                    .any(|word| approval.had(address, word.trim_end_matches([':', '.'])))
        });
        let (address, _) = steps.next()?;
        steps.next().is_none().then(|| address.to_owned())
    }

    /// The engine gives no address with a failed delete.
    fn step_of(&self, error: &RunError) -> (Option<String>, Op) {
        let mut steps = self.progress.unfinished().filter(|&(address, op)| {
            error
                .address
                .as_ref()
                .map_or(op == Op::Delete, |own| own == address)
        });
        match (steps.next(), steps.next()) {
            (Some((address, op)), None) => (Some(address.to_owned()), op),
            (Some((_, op)), Some(_)) => (
                error
                    .address
                    .clone()
                    .or_else(|| self.delete_named_in(error)),
                op,
            ),
            (None, _) => (error.address.clone(), self.op),
        }
    }
}

/// Whether `error` tells of one of the calls `seen`, whose own errors have the letters `texts`.
fn is_among(error: &RunError, seen: &[Fault], texts: &[String]) -> bool {
    // The printed error has been redacted, and is the same only up to the first gap.
    let shown = error
        .text
        .trim_start_matches("Error: ")
        .split(HIDDEN)
        .next()
        .unwrap_or_default();
    let opening: String = letters(shown).take(200).collect();
    (error.address.is_some() && seen.iter().any(|fault| fault.address == error.address))
        || texts.iter().any(|text| {
            !text.is_empty()
                && !opening.is_empty()
                && (text.contains(&opening) || opening.starts_with(text))
        })
}
