//! Finds in a run's events what failed, resource by resource.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use unstick_core::secrets::redact;
use unstick_core::{Diagnosis, Effect, Op, Rules};

use crate::ending::Ending;
use crate::inputs::field;
use crate::props::RECORD;
use crate::resend::{is_dynamic, objection};
use crate::run::{Event, Run, Step};

/// The engine's closing words, which add nothing to the errors before them.
const CLOSINGS: [&str; 3] = ["update failed", "preview failed", "destroy failed"];
/// What paces a provider's stale credentials, since its own text may have lost the evidence.
const STALE: &str = "ExpiredToken: the security token has expired";
/// What paces a create that another update has begun.
const LOCKED: &str = "the stack is currently locked by 1 lock(s)";
const WITHHELD: &str = "the error may quote a secret input: see Pulumi's own output";
const NOT_SAVED: [&str; 4] = [
    "failed to save snapshot",
    "step event returned an error",
    "snapshot integrity",
    "failed to save checkpoint",
];

/// What became of a fault. The words are those of the Terraform report.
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
pub struct Fault {
    /// The resource, unless the fault is the stack's.
    pub urn: Option<String>,
    /// The step that failed.
    pub op: Op,
    /// What it left.
    pub status: FaultStatus,
    /// What the error means.
    pub diagnosis: Diagnosis,
    /// The error, less what looks secret.
    pub message: String,
    /// Why no further run is made for it.
    pub stop: Option<String>,
    #[serde(skip)]
    pub(crate) error: String,
}

impl Fault {
    fn new(rules: &Rules, urn: Option<&str>, op: Op, error: &str) -> Self {
        Self {
            urn: urn.map(str::to_owned),
            op,
            status: FaultStatus::Failed,
            diagnosis: rules.classify(&error.into(), Some(op)),
            message: redact(error.trim()),
            stop: None,
            error: error.to_owned(),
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

    /// Events blind a secret, so it cannot be looked for in the error of a step that has one.
    fn withheld_if(mut self, secret: bool) -> Self {
        if secret && !self.message.is_empty() {
            WITHHELD.clone_into(&mut self.message);
            self.diagnosis.resources.clear();
            self.diagnosis.blockers.clear();
        }
        self
    }

    fn of_step(rules: &Rules, step: &Step, partial: bool, secret: bool, error: &str) -> Self {
        let op = step.call().unwrap_or(Op::Read);
        let ending = Ending::find(error).filter(|_| is_dynamic(&step.resource_type));
        let fault = Self::new(rules, Some(&step.urn), op, error);
        if let Some(ending) = ending {
            return fault.explained(rules, &ending);
        }
        let fault = fault.withheld_if(secret);
        let changes = matches!(op, Op::Create | Op::Update);
        let in_doubt = changes && fault.diagnosis.effect != Effect::Refused;
        let objection = objection(&step.resource_type, op, error).filter(|_| op != Op::Read);
        if partial && changes {
            // Another run would update nothing and succeed, whether or not it is healthy.
            fault.stopped(
                FaultStatus::Pending,
                "it is in state, and nothing shows that it is ready",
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

    /// The provider had the exception, so its diagnosis is better than one of the text.
    fn explained(mut self, rules: &Rules, ending: &Ending) -> Self {
        self.diagnosis = rules.classify(&ending.cause.into(), Some(self.op));
        self.diagnosis.kind = ending.kind;
        self.diagnosis.healable = ending.kind.healable();
        self.diagnosis.remedy = ending.remedy.unwrap_or(&self.diagnosis.remedy).to_owned();
        self.status = match ending.status {
            "partial" => FaultStatus::Pending,
            "failed" => FaultStatus::Failed,
            _ => FaultStatus::Unverified,
        };
        // It has already borne all that time can cure. Only new credentials need a new run.
        if ending.stop != "credentials" || self.status == FaultStatus::Unverified {
            self.stop = Some(ending.summary.to_owned());
        }
        STALE.clone_into(&mut self.error);
        self
    }

    /// A create that state lists as begun. Only time tells a live update from one that was killed.
    pub(crate) fn of_pending_create(rules: &Rules, urn: &str) -> Self {
        let mut fault = Self::new(rules, Some(urn), Op::Create, "interrupted while creating");
        fault.status = FaultStatus::Unverified;
        "another update has begun this create, and has not recorded its end"
            .clone_into(&mut fault.message);
        "If no update is running, delete what the create made and run `pulumi refresh \
            --clear-pending-creates`."
            .clone_into(&mut fault.diagnosis.remedy);
        LOCKED.clone_into(&mut fault.error);
        fault
    }

    pub(crate) fn is_lock(&self) -> bool {
        self.diagnosis.rule.as_deref() == Some("pulumi.stack-locked")
    }
}

/// The faults of a command that failed. Those that no run could heal may have a `stop` already.
pub(crate) fn faults_of(rules: &Rules, run: &Run, preview: bool) -> Vec<Fault> {
    let mut errors: BTreeMap<&str, String> = BTreeMap::new();
    let mut ended = BTreeSet::new();
    for event in &run.events {
        match event {
            Event::Error { urn, message } if !CLOSINGS.contains(&message.trim()) => {
                let text = errors.entry(urn).or_default();
                // The engine repeats a program's error, with words of its own before it.
                if message.contains(text.trim()) {
                    text.clear();
                }
                text.extend([message, "\n"]);
            }
            Event::Finished { step } | Event::Failed { step, .. } => ended.extend(step.key()),
            _ => {}
        }
    }
    let tells = |text: &String| NOT_SAVED.iter().any(|sign| text.contains(sign));
    let not_saved = errors.values().any(tells) || tells(&run.stderr);

    let secret = run.urns_with_secrets();
    let began: BTreeSet<_> = run.began().map(|step| step.urn.as_str()).collect();
    let mut faults = Vec::new();
    for event in &run.events {
        if let (Event::Failed { step, partial }, false) = (event, preview) {
            let error = errors.remove(step.urn.as_str()).unwrap_or_default();
            let secret = secret.contains(step.urn.as_str());
            faults.push(Fault::of_step(rules, step, *partial, secret, &error));
        }
    }
    for step in run.began().filter(|step| !preview && !step.is_provider()) {
        if let Some((urn, op, _)) = step.key().filter(|key| !ended.contains(key)) {
            let error = errors.remove(urn.as_str()).unwrap_or_default();
            let fault =
                Fault::new(rules, Some(&urn), op, &error).withheld_if(secret.contains(&*urn));
            faults.push(fault.stopped(FaultStatus::Unverified, "the run ended during this step"));
        }
    }
    for (urn, error) in errors {
        let fault = Fault::new(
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
        faults.push(Fault::new(rules, None, Op::Read, &run.stderr));
    }
    for fault in faults.iter_mut().filter(|_| not_saved) {
        fault.stop = Some("the state was not saved, so nothing is retried".to_owned());
    }
    faults
}

/// The resources that a provider could record as unfinished only by letting their step succeed.
pub(crate) fn unfinished(rules: &Rules, run: &Run) -> Vec<Fault> {
    let is_marked = |step: &&Step| {
        is_dynamic(&step.resource_type)
            && !field(field(&step.after, RECORD), "unfinished").is_null()
    };
    let fault = |step: &Step| {
        let op = step.call().filter(|&op| op != Op::Delete)?;
        let fault = Fault::new(rules, Some(&step.urn), op, "");
        Some(fault.stopped(FaultStatus::Pending, "it is in state, and is not ready"))
    };
    run.finished().filter(is_marked).filter_map(fault).collect()
}
