//! A pack as it is written.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::vocabulary::{Effect, Kind, Op};

pub(crate) type Patterns = Vec<Spanned<String>>;

/// One TOML file. The tables that are not error rules are read by other modules, as `R` to `C`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(
    bound = "R: Deserialize<'de>, S: Deserialize<'de>, T: Deserialize<'de>, C: Deserialize<'de>"
)]
pub(crate) struct PackDef<R, S, T, C> {
    #[serde(default)]
    pub words: BTreeMap<String, String>,
    #[serde(default)]
    pub cues: BTreeMap<Cue, Patterns>,
    #[serde(default)]
    pub rule: Vec<RuleDef>,
    #[serde(default)]
    pub resource: Vec<Spanned<R>>,
    #[serde(default)]
    pub shape: Vec<Spanned<S>>,
    #[serde(default, rename = "type")]
    pub types: Vec<Spanned<T>>,
    pub check: Option<C>,
    pub absence: Option<AbsenceSigns>,
}

/// The texts by which a "not found" shows itself not to be about the resource that was asked for.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AbsenceSigns {
    pub pages: Vec<String>,
    pub default_bodies: Vec<String>,
    pub plain: Vec<String>,
    pub hidden: Vec<String>,
    pub denials: Vec<String>,
    pub scopes: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleDef {
    pub id: Spanned<String>,
    pub kind: Kind,
    pub tier: Option<Tier>,
    pub priority: Option<Spanned<u8>>,
    pub overrules: Option<Spanned<u8>>,
    pub effect: Option<Effect>,
    #[serde(default)]
    pub refuses_request: bool,
    pub engine_error: Option<EngineError>,
    #[serde(default)]
    pub ops: Vec<Op>,
    #[serde(default)]
    pub not_ops: Vec<Op>,
    #[serde(default)]
    pub phrases: Patterns,
    #[serde(default)]
    pub codes: Patterns,
    #[serde(default)]
    pub statuses: Vec<Spanned<u16>>,
    #[serde(default)]
    pub with: Patterns,
    #[serde(default)]
    pub unless: Patterns,
    pub remedy: Spanned<String>,
    pub example: Option<Spanned<String>>,
}

/// How much a rule's match proves, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// Loose wording, a wrapper around the real cause, or a catch-all status such as 400.
    Guess,
    /// An HTTP or gRPC status, or wording that says no more than a status does.
    Status,
    /// Wording that names a cause, and that any vendor may use.
    GenericPhrase,
    /// A vendor's own sentence, or other wording that only one cause gives.
    VendorPhrase,
    /// A vendor's error code, and the sentences that come with it.
    VendorCode,
    /// An error of the tool itself, which may quote a cloud's errors.
    Engine,
}

/// An error that Terraform or OpenTofu raised itself, as opposed to one that a provider returned.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EngineError {
    /// The state lock could not be taken, for any reason, so the run did nothing.
    Lock,
    /// The run's changes may be missing from the stored state, or its lock was not released.
    StateNotSaved,
    /// State changed after the saved plan was made, so the run did nothing.
    StalePlan,
    /// A variable differs from its value in the saved plan, so the run did nothing.
    VariableMismatch,
    /// A provisioner failed.
    Provisioner,
    /// A provider's process crashed.
    ProviderCrash,
    /// A call to a provider was cut off, as the other calls are after a crash.
    ProviderLost,
    /// A provider planned one resource otherwise during the apply, so that step was not taken.
    InconsistentPlan,
}

/// Wording that decides no kind, but changes how the rest is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cue {
    /// The rest of the sentence is advice or a guess, not a report.
    Advice,
    /// The tool was waiting, or says that something was already done.
    LaterStep,
    /// The SDK sent the request more than once.
    Resent,
    /// Starts like `Resent`, but the count that follows shows one try.
    SentOnce,
    /// A provider or server says this only of a call's first changing request.
    FirstRequest,
    /// The create is this one change, though it is worded as an update.
    OnlyStep,
    /// An update of something that a provider may stop first, and start again afterwards.
    Stoppable,
    /// Has no effect. Packs that have it must still open.
    UnknownId,
    Creating,
    Updating,
    Deleting,
    Reading,
    /// What follows names the dependents.
    Blockers,
}
