//! Finds in a run's events what failed, resource by resource.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use unstick_core::operation::{Status, Stop};
use unstick_core::resource_type::may_stop_machine;
use unstick_core::secrets::redact;
use unstick_core::{Diagnosis, Effect, Kind, Op, Rules};

use crate::events::{CommandOutput, EngineEvent, EngineStep};
use crate::inputs::field;
use crate::props::RECORD;
use crate::report::ProviderReport;
use crate::resend::{is_dynamic, is_never_reused, objection};

/// The engine's closing words, which add nothing to the errors before them.
const CLOSINGS: [&str; 3] = ["update failed", "preview failed", "destroy failed"];
const WITHHELD: &str = "the error may quote a secret input: see Pulumi's own output";
const NOT_SAVED: [&str; 4] = [
    "failed to save snapshot",
    "step event returned an error",
    "snapshot integrity",
    "failed to save checkpoint",
];

/// What a failed step left behind. The words are those of the Terraform report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultStatus {
    /// The resource is in state, and is not ready.
    Pending,
    /// The change may have been made, and nothing shows whether it was.
    Unverified,
    /// The step is still to be done.
    Failed,
}

/// One reason why a run failed.
#[derive(Debug, Clone, Serialize)]
pub struct StackFault {
    /// The resource, unless the fault is the stack's.
    pub urn: Option<String>,
    /// The step that failed.
    pub op: Op,
    /// What it left behind.
    pub status: FaultStatus,
    /// What the error means.
    pub diagnosis: Diagnosis,
    /// The error's text, without what looks like a secret.
    pub message: String,
    /// Why no further run is made for it.
    pub stop: Option<String>,
    /// The kind whose backoff and patience apply, where that is not the diagnosis's own.
    #[serde(skip)]
    pub(crate) retry_as: Option<Kind>,
}

impl StackFault {
    fn new(rules: &Rules, urn: Option<&str>, op: Op, error: &str) -> Self {
        Self {
            urn: urn.map(str::to_owned),
            op,
            status: FaultStatus::Failed,
            diagnosis: rules.classify(&error.into(), Some(op)),
            message: redact(error.trim()),
            stop: None,
            retry_as: None,
        }
    }

    fn stopped(self, status: FaultStatus, why: &str) -> Self {
        let stop = Some(why.to_owned());
        Self {
            status,
            stop,
            ..self
        }
    }

    /// The engine's events show a placeholder for each secret, so its value is not known here and
    /// cannot be masked. The whole error of a step that has a secret is therefore left out.
    fn withheld_if(mut self, secret: bool) -> Self {
        if secret && !self.message.is_empty() {
            WITHHELD.clone_into(&mut self.message);
            self.diagnosis.resources.clear();
            self.diagnosis.blockers.clear();
        }
        self
    }

    fn of_step(rules: &Rules, step: &EngineStep, partial: bool, secret: bool, error: &str) -> Self {
        let op = step.call().unwrap_or(Op::Read);
        let report = ProviderReport::find(error).filter(|_| is_dynamic(&step.resource_type));
        let fault = Self::new(rules, Some(&step.urn), op, error);
        if let Some(report) = report {
            return fault.with_report(rules, &report);
        }
        let fault = fault.withheld_if(secret);
        let changes = matches!(op, Op::Create | Op::Update);
        let in_doubt = match op {
            Op::Delete => fault.diagnosis.may_have_deleted() && !is_never_reused(&step.id),
            Op::Update if may_stop_machine(&step.resource_type) => true,
            _ => changes && fault.diagnosis.effect != Effect::Refused,
        };
        let objection = objection(&step.resource_type, op, error).filter(|_| op != Op::Read);
        if partial && changes {
            // Another run would update nothing and succeed, whether or not it is healthy.
            fault.stopped(
                FaultStatus::Pending,
                "the resource is in state, and nothing shows that it is ready",
            )
        } else if !fault.diagnosis.healable {
            fault
        } else if let Some(why) = objection {
            fault.stopped(FaultStatus::Unverified, why)
        } else if in_doubt {
            let why = format!("the {op} may have taken effect, and nothing shows whether it did");
            fault.stopped(FaultStatus::Unverified, &why)
        } else {
            fault
        }
    }

    /// Takes the diagnosis from a dynamic provider's report. The provider saw the exception's fields,
    /// so it knew more than the engine's text shows.
    fn with_report(mut self, rules: &Rules, report: &ProviderReport) -> Self {
        self.diagnosis = rules.classify(&report.cause.into(), Some(self.op));
        self.diagnosis.kind = report.kind;
        self.diagnosis.healable = report.kind.healable();
        self.diagnosis.remedy = report.remedy.unwrap_or(&self.diagnosis.remedy).to_owned();
        self.status = match report.status {
            Status::Partial => FaultStatus::Pending,
            Status::Failed => FaultStatus::Failed,
            _ => FaultStatus::Unverified,
        };
        // The provider has already retried every error that waiting can heal. Another run helps
        // only if it brings new credentials.
        if report.stop == Stop::Credentials && self.status != FaultStatus::Unverified {
            self.retry_as = Some(Kind::StaleCredentials);
        } else {
            self.stop = Some(report.summary.to_owned());
        }
        self
    }

    /// A create that state lists as begun and not ended. Another update may still be at work on it,
    /// or may have been killed. Only waiting shows which, so it is retried as a busy stack is.
    pub(crate) fn of_pending_create(urn: &str) -> Self {
        let mut diagnosis = Diagnosis::of(Kind::WaitTimeout);
        diagnosis.remedy =
            "If no update is running, delete what the create made and run `pulumi refresh \
            --clear-pending-creates`."
                .to_owned();
        Self {
            urn: Some(urn.to_owned()),
            op: Op::Create,
            status: FaultStatus::Unverified,
            diagnosis,
            message: "another update has begun this create, and has not recorded its end"
                .to_owned(),
            stop: None,
            retry_as: Some(Kind::Busy),
        }
    }

    pub(crate) fn is_pending_create(&self) -> bool {
        self.retry_as == Some(Kind::Busy)
    }

    pub(crate) fn is_lock(&self) -> bool {
        self.diagnosis.rule.as_deref() == Some("pulumi.stack-locked")
    }
}

/// The faults of a command that failed. Those that another run could make worse have a `stop`.
pub(crate) fn faults_of(rules: &Rules, run: &CommandOutput, preview: bool) -> Vec<StackFault> {
    let mut errors: BTreeMap<&str, String> = BTreeMap::new();
    let mut ended = BTreeSet::new();
    for event in &run.events {
        match event {
            EngineEvent::Error { urn, message } if !CLOSINGS.contains(&message.trim()) => {
                let text = errors.entry(urn).or_default();
                // The engine repeats a program's error, with words of its own before it.
                if message.contains(text.trim()) {
                    text.clear();
                }
                text.extend([message, "\n"]);
            }
            EngineEvent::Finished { step } | EngineEvent::Failed { step, .. } => {
                ended.extend(step.key())
            }
            _ => {}
        }
    }
    let tells = |text: &String| NOT_SAVED.iter().any(|sign| text.contains(sign));
    let not_saved = errors.values().any(tells) || tells(&run.stderr);

    let secret = run.urns_with_secrets();
    let began: BTreeSet<_> = run.began().map(|step| step.urn.as_str()).collect();
    let mut faults = Vec::new();
    for event in &run.events {
        if let (EngineEvent::Failed { step, partial }, false) = (event, preview) {
            let error = errors.remove(step.urn.as_str()).unwrap_or_default();
            let secret = secret.contains(step.urn.as_str());
            faults.push(StackFault::of_step(rules, step, *partial, secret, &error));
        }
    }
    for step in run.began().filter(|step| !preview && !step.is_provider()) {
        if let Some((urn, op, _)) = step.key().filter(|key| !ended.contains(key)) {
            let error = errors.remove(urn.as_str()).unwrap_or_default();
            let fault =
                StackFault::new(rules, Some(&urn), op, &error).withheld_if(secret.contains(&*urn));
            faults.push(fault.stopped(FaultStatus::Unverified, "the run ended during this step"));
        }
    }
    for (urn, error) in errors {
        let fault = StackFault::new(
            rules,
            Some(urn).filter(|it| !it.is_empty()),
            Op::Read,
            &error,
        );
        // A resource that fails its check has no step, so nothing shows that it has no secret.
        let unseen = !urn.is_empty() && !began.contains(urn);
        faults.push(fault.withheld_if(unseen || secret.contains(urn)));
    }
    if faults.is_empty() {
        faults.push(StackFault::new(rules, None, Op::Read, &run.stderr));
    }
    for fault in faults.iter_mut().filter(|_| not_saved) {
        fault.stop = Some("the state was not saved, so nothing is retried".to_owned());
    }
    faults
}

/// The dynamic resources whose step succeeded although they are not ready. Where the host cannot
/// both fail a step and keep its resource, the provider lets the step pass and marks the outputs.
pub(crate) fn unfinished(rules: &Rules, run: &CommandOutput) -> Vec<StackFault> {
    let is_marked = |step: &&EngineStep| {
        is_dynamic(&step.resource_type)
            && !field(field(&step.after, RECORD), "unfinished").is_null()
    };
    let fault = |step: &EngineStep| {
        let op = step.call().filter(|&op| op != Op::Delete)?;
        let fault = StackFault::new(rules, Some(&step.urn), op, "");
        Some(fault.stopped(
            FaultStatus::Pending,
            "the resource is in state, and is not ready",
        ))
    };
    run.finished().filter(is_marked).filter_map(fault).collect()
}
