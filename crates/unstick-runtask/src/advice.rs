//! Whether a new run will help, and what must come before it.

use unstick_core::{Action, Effect, Kind, Op};

use unstick_logs::LogFinding;

const STATE_NOT_SAVED: &str = "terraform.state-not-saved";
const PROVIDER_CRASH: &str = "terraform.provider-crash";

/// From the most hopeful to the least: a run gets the worst of its errors' answers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Rerun {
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
    rerun: Rerun,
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
            _ if rule == STATE_NOT_SAVED => Rerun::Harmful,
            Kind::Unknown => Rerun::Unknown,
            _ if refresh || import == Import::IfItIsYours => Rerun::AfterSteps,
            Kind::WaitTimeout | Kind::InUse => Rerun::AfterSteps,
            _ if !found.healable => Rerun::Useless,
            _ if import != Import::No => Rerun::AfterSteps,
            Kind::Busy | Kind::Capacity => Rerun::AfterWaiting,
            _ => Rerun::Helps,
        };
        Self {
            rerun,
            refresh,
            import,
        }
    }

    /// An apply that fails without a word was cut off, perhaps in the middle of a create.
    pub fn at_end(mut self, applied: bool) -> Self {
        if applied && self.rerun == Rerun::NoErrors {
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
            Rerun::Helps => "Yes.",
            Rerun::AfterWaiting => "Yes, once the cloud is ready for it.",
            Rerun::AfterSteps => "Only after the steps below.",
            Rerun::NoErrors | Rerun::Unknown => "Unknown: unstick does not recognise the cause.",
            Rerun::Useless => "No, not until the cause is fixed.",
            Rerun::Harmful => {
                "No. Do not start one: the state was not saved, so it would repeat changes. Recover the errored state first."
            }
        }
    }

    pub fn refresh(self) -> &'static str {
        match self.rerun {
            Rerun::Harmful => "No.",
            _ if self.refresh => "Yes: start a refresh-only run and apply it.",
            Rerun::NoErrors | Rerun::Unknown => "Nothing shows a need.",
            _ => "No.",
        }
    }

    pub fn import(self) -> &'static str {
        match (self.import, self.rerun) {
            (_, Rerun::Harmful) => "Only what the recovered state lacks.",
            (Import::IfItIsYours, _) => "Yes, if what already exists is yours.",
            (Import::IfItWasMade, _) => {
                "Possibly: a create may have made something that state lacks."
            }
            (Import::No, Rerun::NoErrors | Rerun::Unknown) => "Nothing shows a need.",
            (Import::No, _) => "No.",
        }
    }
}
