//! Joins what the engine printed with what the providers were seen to answer.

use serde_json::Value;
use unstick_core::operation::Stop;
use unstick_core::{Diagnosis, Effect, Failure, Kind, Op, Rules};

use super::{Progress, State};
use crate::approval::Approval;
use unstick_core::secrets::HIDDEN;
use unstick_hcl::without_keys;

/// An error that the engine printed.
#[derive(Clone)]
pub struct RunError {
    /// The resource that it names.
    pub address: Option<String>,
    /// Its summary and detail. May hold secrets.
    pub text: String,
}

/// A provider call whose failure reached the engine. It has values, but no address.
#[derive(Clone)]
pub struct Call {
    /// The type of the resource or data source.
    pub resource_type: String,
    /// What the call does.
    pub op: Op,
    /// The object's id.
    pub id: Option<String>,
    /// The values asked for, with null for each unknown. May hold secrets.
    pub planned: Value,
    /// The error's summary and detail. May hold secrets.
    pub error: String,
    /// What the error means.
    pub diagnosis: Diagnosis,
    /// Whether the failure left a change in state.
    pub changed: bool,
    /// Whether the provider died during the call.
    pub crashed: bool,
    /// Whether it was handed back only to let queued work run.
    pub yielded: bool,
    /// Why healing in flight gave up, if it did, with the same in words.
    pub ending: Option<(Stop, String)>,
}

impl Call {
    /// Why healing in flight gave up, where neither a new plan nor a look would fare better.
    pub(super) fn exhausted(&self) -> Option<&str> {
        let (stop, summary) = self.ending.as_ref()?;
        let another_run_helps = matches!(
            stop,
            Stop::Credentials | Stop::UnsafeToResend | Stop::NotOurs | Stop::Permanent
        );
        (!(another_run_helps || self.yielded || self.crashed || self.changed)).then_some(summary)
    }
}

/// One reason why a run failed.
#[derive(Clone)]
pub struct Fault {
    /// The resource, where that can be told for certain.
    pub address: Option<String>,
    /// The step that failed.
    pub op: Op,
    /// What the error means.
    pub diagnosis: Diagnosis,
    /// The provider call, with its place in [`Evidence::calls`].
    pub call: Option<(usize, Call)>,
    /// Why it is not healed, once that is decided.
    pub stop: Option<String>,
    /// Whether its object has been verified and is kept.
    pub kept: bool,
    pub(super) error: String,
}

/// All that is known of a failed run.
pub struct Evidence<'a> {
    /// The errors that it printed.
    pub errors: &'a [RunError],
    /// The provider calls that failed; none if unstick was not attached.
    pub calls: &'a [Call],
    /// The steps that it began and finished.
    pub progress: &'a Progress,
    /// The approval that it ran under.
    pub approval: Option<&'a Approval>,
    /// The state that it left, if a call tainted something.
    pub state: Option<&'a State>,
    /// What an error that belongs to no step comes from: a read, or `init`.
    pub op: Op,
}

impl Fault {
    /// Whether the state's lock could not be taken, so that the run did nothing.
    pub fn is_lock(&self) -> bool {
        is_lock(&self.error)
    }

    /// Whether the run's changes may be missing from the stored state, or its lock is left.
    pub fn endangers_state(&self) -> bool {
        let titles = [
            "Failed to save state",
            "Failed to persist state",
            "Error releasing the state lock",
        ];
        titles.iter().any(|title| self.has_title(title))
    }

    /// Whether state changed between the plan and its apply, so that the run did nothing.
    pub fn is_stale_plan(&self) -> bool {
        self.has_title("Saved plan is stale")
    }

    /// Whether the engine compared the plan's variables with the environment's or a tfvars file's,
    /// and did nothing because they differ.
    pub fn is_variable_mismatch(&self) -> bool {
        self.has_title("Mismatch between input and plan variable value")
            || self.has_title("Can't change variable when applying a saved plan")
    }

    /// Whether a read was turned down for its credentials.
    pub fn is_unauthorized_read(&self) -> bool {
        self.op == Op::Read && self.diagnosis.kind == Kind::StaleCredentials
    }

    /// Whether the failed create left an object in state that the next plan would replace.
    pub fn is_tainted(&self) -> bool {
        self.op == Op::Create && self.call.as_ref().is_some_and(|(_, call)| call.changed)
    }

    /// Whether an update's values are in state, though the resource did not become healthy.
    pub fn is_unhealthy_update(&self) -> bool {
        self.op == Op::Update
            && matches!(
                self.diagnosis.kind,
                Kind::WaitTimeout | Kind::FailedState | Kind::Capacity
            )
            && self.diagnosis.effect == Effect::MayHaveHappened
    }

    /// The type of the resource.
    pub fn resource_type(&self) -> Option<String> {
        let of_call = self
            .call
            .as_ref()
            .map(|(_, call)| call.resource_type.clone());
        of_call.or_else(|| type_at(self.address.as_deref()?))
    }

    pub(super) fn is_provisioner(&self) -> bool {
        self.error
            .lines()
            .next()
            .is_some_and(|title| title.contains("provisioner error"))
    }

    pub(super) fn is_crash(&self) -> bool {
        self.call.as_ref().is_some_and(|(_, call)| call.crashed) || tells_of_crash(&self.error)
    }

    fn has_title(&self, title: &str) -> bool {
        has_title(&self.error, title)
    }
}

fn has_title(error: &str, title: &str) -> bool {
    error.trim_start_matches("Error: ").starts_with(title)
}

fn is_lock(error: &str) -> bool {
    has_title(error, "Error acquiring the state lock") || has_title(error, "Error locking state")
}

fn tells_of_crash(error: &str) -> bool {
    has_title(error, "Plugin did not respond") || error.contains("plugin crashed!")
}

fn type_at(address: &str) -> Option<String> {
    without_keys(address).rsplit('.').nth(1).map(str::to_owned)
}

/// The letters and digits of `text`, which wrapping and framing leave alone.
fn letters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphanumeric())
}

impl Evidence<'_> {
    /// The faults: one for each failed call, each other error, and each failed change that
    /// nothing accounts for.
    pub fn faults(&self, rules: &Rules) -> Vec<Fault> {
        let from_call = |(index, call): (usize, &Call)| Fault {
            address: self.address_of(call),
            op: call.op,
            diagnosis: call.diagnosis.clone(),
            call: Some((index, call.clone())),
            stop: None,
            kept: false,
            error: call.error.clone(),
        };
        let from_text = |address: Option<String>, op, error: &str| Fault {
            diagnosis: rules.classify(&Failure::from(error), Some(op)),
            address,
            op,
            call: None,
            stop: None,
            kept: false,
            error: error.to_owned(),
        };
        let seen: Vec<_> = self.calls.iter().enumerate().map(from_call).collect();
        let texts: Vec<String> = self
            .calls
            .iter()
            .map(|call| letters(&call.error).collect())
            .collect();
        let unseen = self
            .errors
            .iter()
            .filter(|error| !is_among(error, &seen, &texts));
        let unseen = unseen.map(|error| {
            let (address, op) = self.step_of(error);
            // Rules know the engine's own errors by their heading, whatever a user's message adds.
            let text = error.text.trim_start_matches("Error: ");
            from_text(address, op, &format!("Error: {text}"))
        });
        let mut faults: Vec<_> = unseen.collect();
        faults.splice(0..0, seen);
        for (address, op) in self.progress.unfinished().filter(|it| it.1 != Op::Delete) {
            let explains = |fault: &Fault| match &fault.address {
                Some(own) => own == address,
                None => fault.op == op && fault.resource_type() == type_at(address),
            };
            if !faults.iter().any(explains) {
                faults.push(from_text(Some(address.to_owned()), op, ""));
            }
        }
        faults
    }

    /// The one unfinished step that `call` can belong to.
    fn address_of(&self, call: &Call) -> Option<String> {
        let id = call.id.as_deref();
        let fits = |address: &str| match (call.op, self.approval, self.state) {
            (Op::Create, _, Some(state)) if call.changed => state.has_tainted(address, id),
            (Op::Create, Some(approval), _) => {
                !call.changed && approval.asks_for(address, &call.planned)
            }
            (_, Some(approval), _) => id.is_none_or(|id| approval.had(address, id)),
            (_, None, _) => true,
        };
        let mut steps = self.progress.unfinished().filter(|&(address, op)| {
            op == call.op && type_at(address).as_ref() == Some(&call.resource_type) && fits(address)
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
        if is_lock(&error.text) {
            return (None, Op::Read);
        }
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
    let after_crash = tells_of_crash(&error.text)
        || ["Request cancelled", "Plugin error"]
            .iter()
            .any(|title| has_title(&error.text, title));
    (error.address.is_some() && seen.iter().any(|fault| fault.address == error.address))
        || texts.iter().any(|text| {
            !text.is_empty()
                && !opening.is_empty()
                && (text.contains(&opening) || opening.starts_with(text))
        })
        || (after_crash && seen.iter().any(Fault::is_crash))
}
