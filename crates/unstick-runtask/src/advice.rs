//! Whether a new run will help, and what must come before it.

use unstick_core::{Action, Effect, Kind, Op};

use unstick_logs::LogFinding;

const STATE_NOT_SAVED: &str = "terraform.state-not-saved";
const PROVIDER_CRASH: &str = "terraform.provider-crash";

/// From the most hopeful to the least: a run gets the worst of its errors' answers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum RerunOutlook {
    #[default]
    NoErrors,
    Helps,
    AfterWaiting,
    AfterSteps,
    Unknown,
    Useless,
    Harmful,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Import {
    #[default]
    No,
    /// The create may have been carried out.
    IfItWasMade,
    /// The name is taken, perhaps by someone else's resource.
    IfItIsYours,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Advice {
    rerun: RerunOutlook,
    refresh: bool,
    pub import: Import,
}

impl Advice {
    /// `applied` is false for a failed plan, which cannot have made anything.
    pub fn on(finding: &LogFinding, applied: bool) -> Self {
        let found = &finding.diagnosis;
        let rule = found.rule.as_deref().unwrap_or_default();
        // An interruption or a crash names no resource, and can cut any create short.
        let cut_short =
            rule == PROVIDER_CRASH || matches!(found.kind, Kind::WaitTimeout | Kind::Transient);
        let may_be_create = match finding.op {
            Some(op) => op == Op::Create,
            // Only a delete has dependents in its way.
            None if found.kind == Kind::InUse => false,
            None => finding.may_have_changed || cut_short,
        };
        let import = match (found.kind, found.effect) {
            // A provisioner runs only for a resource that state has.
            _ if rule.starts_with("terraform.") && rule.contains("provisioner") => Import::No,
            _ if !applied || !may_be_create && finding.op.is_some() => Import::No,
            (Kind::AlreadyExists, _) => Import::IfItIsYours,
            (_, Effect::MayHaveHappened) if may_be_create => Import::IfItWasMade,
            _ => Import::No,
        };
        let vanished = found.kind == Kind::NotFound
            && applied
            && (finding.op == Some(Op::Delete) || found.action == Action::Refresh);
        let refresh = vanished || found.kind == Kind::StaleCredentials;
        let rerun = match found.kind {
            _ if rule == STATE_NOT_SAVED => RerunOutlook::Harmful,
            Kind::Unknown => RerunOutlook::Unknown,
            _ if refresh || import == Import::IfItIsYours => RerunOutlook::AfterSteps,
            Kind::WaitTimeout | Kind::InUse => RerunOutlook::AfterSteps,
            _ if !found.healable => RerunOutlook::Useless,
            _ if import != Import::No => RerunOutlook::AfterSteps,
            Kind::Busy | Kind::Capacity => RerunOutlook::AfterWaiting,
            _ => RerunOutlook::Helps,
        };
        Self {
            rerun,
            refresh,
            import,
        }
    }

    /// An apply that fails without a word was cut off, perhaps in the middle of a create.
    pub fn at_end(mut self, applied: bool) -> Self {
        if applied && self.rerun == RerunOutlook::NoErrors {
            self.import = Import::IfItWasMade;
        }
        self
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            rerun: self.rerun.max(other.rerun),
            refresh: self.refresh || other.refresh,
            import: self.import.max(other.import),
        }
    }

    pub fn rerun(self) -> &'static str {
        match self.rerun {
            RerunOutlook::Helps => "Yes.",
            RerunOutlook::AfterWaiting => "Yes, once the cloud is ready for it.",
            RerunOutlook::AfterSteps => "Only after the steps below.",
            RerunOutlook::NoErrors | RerunOutlook::Unknown => {
                "Unknown: unstick does not recognise the cause."
            }
            RerunOutlook::Useless => "No, not until the cause is fixed.",
            RerunOutlook::Harmful => {
                "No. Do not start one: the state was not saved, so it would repeat changes. Recover the errored state first."
            }
        }
    }

    pub fn refresh(self) -> &'static str {
        match self.rerun {
            RerunOutlook::Harmful => "No.",
            _ if self.refresh => "Yes: start a refresh-only run and apply it.",
            RerunOutlook::NoErrors | RerunOutlook::Unknown => "Nothing shows a need.",
            _ => "No.",
        }
    }

    pub fn import(self) -> &'static str {
        match (self.import, self.rerun) {
            (_, RerunOutlook::Harmful) => "Only what the recovered state lacks.",
            (Import::IfItIsYours, _) => "Yes, if what already exists is yours.",
            (Import::IfItWasMade, _) => {
                "Possibly: a create may have made something that state lacks."
            }
            (Import::No, RerunOutlook::NoErrors | RerunOutlook::Unknown) => "Nothing shows a need.",
            (Import::No, _) => "No.",
        }
    }
}
