//! Decides whether a failed `up` or `destroy` is followed by another, and when.

use serde::Serialize;
use unstick_core::operation::{OperationError, ProgressReport, Reruns, Step};
use unstick_core::{Diagnosis, Kind, Rules};

use crate::approval::ApprovedPreview;
use crate::events::{CommandOutput, PendingStep};
use crate::fault::{StackFault, faults_of, unfinished};
use crate::limits::Limits;
use crate::props::{Props, differing};

const PENDING_CREATE: &str = "another update to finish a create (if it was killed, see `pulumi \
    refresh --clear-pending-creates`)";

/// What to do before the next preview and run.
#[derive(Debug, Clone, Default, Serialize)]
pub struct StackRetry {
    /// The sleep to take first, with its length in `seconds`.
    pub sleep: Option<ProgressReport>,
    /// The refresh of credentials to make next, if they are stale.
    pub credentials: Option<ProgressReport>,
    /// Whether the resources must be read afresh, since an update is to be sent again.
    pub refresh: bool,
    /// Whether a refresh or destroy must run the program. If it does not, providers are given the
    /// old credentials that are stored in state.
    pub run_program: bool,
    /// The URNs that are still to be replaced, or `None` before the first preview.
    pub replace: Option<Vec<String>>,
}

/// The planner's judgement of one preview or run.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Review {
    /// What went wrong.
    pub faults: Vec<StackFault>,
    /// How a preview goes beyond the first.
    pub departures: Vec<String>,
    /// How to try again. If it is `None`, any fault or departure ends the command.
    pub retry: Option<StackRetry>,
}

/// The decisions between the runs of one `up` or `destroy`, each of which follows a preview.
pub struct StackPlanner {
    limits: Limits,
    approval: Option<ApprovedPreview>,
    config: Props,
    reruns: Reruns,
    /// The faults of the last run, if it found the stack locked.
    lock: Option<Vec<StackFault>>,
}

impl StackPlanner {
    /// A planner that has seen no preview.
    pub fn new(limits: Limits) -> Result<Self, OperationError> {
        limits.validate()?;
        Ok(Self {
            limits,
            approval: None,
            config: Props::new(),
            reruns: Reruns::default(),
            lock: None,
        })
    }

    /// Judges the steps that state lists as begun and not ended. A preview does not show them.
    pub fn review_state(&mut self, rules: &Rules, now: f64, pending: &[PendingStep]) -> Review {
        // Pulumi would only warn of a pending create, and then create a second resource.
        let creates = pending.iter().filter(|step| step.verb == "creating");
        let creates: Vec<_> = creates
            .map(|step| StackFault::of_pending_create(&step.urn))
            .collect();
        match self.lock.clone() {
            _ if !creates.is_empty() => self.review(rules, now, creates),
            // The update that holds the lock is still at work, so a preview would soon be stale.
            Some(faults) if !pending.is_empty() => self.review(rules, now, faults),
            _ => Review::default(),
        }
    }

    /// Takes the first preview as what the user approved, and compares each later one with it.
    pub fn previewed(&mut self, preview: &CommandOutput) -> Review {
        let departures = self.approval.as_ref().map(|it| it.departures(preview));
        self.approval
            .get_or_insert_with(|| ApprovedPreview::new(preview));
        Review {
            departures: departures.unwrap_or_default(),
            ..Review::default()
        }
    }

    /// Judges a preview that failed.
    pub fn preview_failed(&mut self, rules: &Rules, now: f64, preview: &CommandOutput) -> Review {
        self.review(rules, now, faults_of(rules, preview, true))
    }

    /// Takes `config` as the approved configuration, which a preview shows only in part.
    pub fn approve_config(&mut self, config: Props) {
        self.config = config;
    }

    /// How `config` departs from the approved one, in sentences that name keys and never values.
    pub fn review_config(&self, config: &Props) -> Vec<String> {
        let changed = differing(
            self.config.keys().chain(config.keys()),
            &self.config,
            config,
        );
        let say = |name| format!("the configuration has changed since the preview in {name}");
        changed.into_iter().map(say).collect()
    }

    /// Judges a run that failed.
    pub fn failed(&mut self, rules: &Rules, now: f64, run: &CommandOutput) -> Review {
        if let Some(approval) = &mut self.approval {
            approval.spend(run);
        }
        let mut faults = faults_of(rules, run, false);
        faults.extend(unfinished(rules, run));
        self.review(rules, now, faults)
    }

    /// Judges a run that succeeded.
    pub fn succeeded(&self, rules: &Rules, run: &CommandOutput) -> Review {
        Review {
            faults: unfinished(rules, run),
            ..Review::default()
        }
    }

    fn review(&mut self, rules: &Rules, now: f64, mut faults: Vec<StackFault>) -> Review {
        self.lock = faults
            .iter()
            .all(StackFault::is_lock)
            .then(|| faults.clone());
        // A fault that has no `stop` changed nothing, or left what a later run can finish.
        for fault in faults.iter_mut().filter(|fault| fault.stop.is_none()) {
            let diagnosis = fault
                .retry_as
                .map_or(fault.diagnosis.clone(), Diagnosis::of);
            // One URN can have two deletes, and the permanent error of either must end the runs.
            let key = format!("{:?} {} {}", fault.urn, fault.op, diagnosis.healable);
            let error = (fault.op, &diagnosis);
            fault.stop = self
                .reruns
                .add(rules, now, &key, error, self.limits.spec())
                .err();
        }
        let sleep = self.reruns.finish().pause.and_then(|(_, mut pause)| {
            if faults.iter().all(StackFault::is_pending_create) {
                PENDING_CREATE.clone_into(&mut pause.reason);
            }
            Step::Sleep(pause).progress()
        });
        let is_stale = |fault: &StackFault| fault.diagnosis.kind == Kind::StaleCredentials;
        let credentials = faults.iter().any(is_stale);
        let refresh = self
            .approval
            .as_ref()
            .is_some_and(ApprovedPreview::needs_a_read);
        let retry = faults
            .iter()
            .all(|it| it.stop.is_none())
            .then(|| StackRetry {
                sleep,
                credentials: Step::RefreshCredentials.progress().filter(|_| credentials),
                refresh,
                run_program: credentials || refresh,
                replace: self.approval.as_ref().map(ApprovedPreview::replacements),
            });
        Review {
            faults,
            retry,
            departures: Vec::new(),
        }
    }
}
