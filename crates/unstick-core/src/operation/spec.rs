//! What the caller wants done, and what it is able to do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::OperationError;
use crate::{Kind, Op};

/// The end that an operation works towards.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// The caller's own call returns. Nothing is known of a resource.
    #[default]
    Call,
    /// The resource exists, once, and is ready.
    Create,
    /// What an earlier create with this [`token`](Spec::token) made is found, or shown not to exist.
    /// Nothing is sent. [`Outcome::adopted`](super::Outcome::adopted) tells which.
    Adopt,
    /// The resource has the new values and is ready.
    Update,
    /// The resource is gone.
    Delete,
    /// The resource is ready; nothing is sent.
    WaitReady,
    /// The resource is gone; nothing is sent.
    WaitGone,
}

/// The optional steps that the driver can carry out. The machine asks for no others.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, deny_unknown_fields)]
pub struct Abilities {
    /// [`Step::Read`](super::Step::Read).
    pub read: bool,
    /// [`Step::Find`](super::Step::Find).
    pub find: bool,
    /// [`Step::ForceDelete`](super::Step::ForceDelete).
    pub force_delete: bool,
    /// [`Step::Dependents`](super::Step::Dependents).
    pub dependents: bool,
    /// [`Step::Drain`](super::Step::Drain).
    pub drain: bool,
    /// [`Step::RefreshCredentials`](super::Step::RefreshCredentials).
    pub refresh_credentials: bool,
    /// [`Step::Save`](super::Step::Save).
    pub save: bool,
}

/// One operation's description.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// The end to reach.
    pub goal: Goal,
    /// What a [`Goal::Call`] does, if known. Reads are resent freely.
    pub op: Option<Op>,
    /// The lifecycle table's name, or a Terraform or Pulumi type.
    pub resource: Option<String>,
    /// The resource's id. For a create, it says that an earlier run already made the resource.
    pub id: Option<String>,
    /// The user's name for what is made or changed. A checkpoint with another name is refused.
    /// A create that saves checkpoints needs a name, a chosen token or an id.
    pub name: Option<String>,
    /// What the driver can do.
    pub can: Abilities,
    /// Sending the call twice does no more than sending it once.
    pub idempotent: bool,
    /// The cloud refuses a second resource with this create's name.
    pub unique_name: bool,
    /// A value unique to this create, for use as an idempotency token or a label.
    pub token: Option<String>,
    /// The user chose the token, so a checkpoint with another token is of another create.
    pub token_is_chosen: bool,
    /// Where to create, in order of preference. The next is tried when a stockout refuses one.
    pub placements: Vec<String>,
    /// The call checks and waits by itself, as a Terraform provider does: it is sent with no look
    /// beforehand, and its success ends the operation.
    pub call_waits: bool,
    /// [`Observation::values`](super::Observation::values) before an update, if already known.
    pub old_values: Option<String>,
    /// Seconds for the whole operation; an hour by default.
    pub timeout: Option<f64>,
    /// Seconds to keep retrying each kind of error, in place of the defaults.
    #[cfg_attr(feature = "typescript", tsify(type = "Partial<Record<Kind, number>>"))]
    pub patience: BTreeMap<Kind, f64>,
    /// Seeds the jitter.
    pub seed: u32,
}

impl Spec {
    /// Whether the user gave something other than a name that tells this create from any other.
    pub(super) fn has_token_or_id(&self) -> bool {
        self.token_is_chosen || self.id.is_some()
    }

    pub(super) fn validate(&self) -> Result<(), OperationError> {
        let bounded = |seconds: &f64| seconds.is_finite() && *seconds >= 0.0;
        let waits = matches!(self.goal, Goal::WaitReady | Goal::WaitGone);
        let problem = if !self
            .timeout
            .iter()
            .chain(self.patience.values())
            .all(bounded)
        {
            "timeout and patience must be finite numbers of seconds, not below zero"
        } else if self.patience.keys().any(|kind| !kind.healable()) {
            "patience can be set only for the healable kinds"
        } else if waits && !self.can.read {
            "a wait needs a way to read the resource"
        } else if self.goal == Goal::Adopt && !(self.can.find && self.token.is_some()) {
            "adopting a resource needs the token of its create, and a way to find it"
        } else if self.token.as_deref() == Some("") {
            "the token is empty"
        } else if self.name.as_deref() == Some("") {
            "the name is empty"
        } else if self.goal == Goal::Create
            && self.can.save
            && self.name.is_none()
            && !self.has_token_or_id()
        {
            "a create with a `checkpoint` needs a `name` for the resource that it makes, so that \
             the checkpoint of one resource is never taken for that of another"
        } else {
            return Ok(());
        };
        Err(OperationError::Spec(problem))
    }
}
