//! The facts that must outlive a crash, and their stored form.

use serde::{Deserialize, Serialize};

use super::{Goal, OperationError, Spec};
use crate::Kind;

const VERSION: u32 = 1;

/// How far the changing request got.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Sent {
    /// Never sent, or refused every time.
    #[default]
    No,
    /// In flight, or failed in a way that does not rule it out.
    Maybe,
    /// The cloud took it.
    Accepted,
    /// It was seen to its end. After an update, a later run may be of the same one or of a new one.
    Settled,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    pub goal: Goal,
    pub resource: Option<String>,
    pub id: Option<String>,
    pub token: Option<String>,
    pub placement: Option<String>,
    pub sent: Sent,
    pub name_was_free: bool,
    pub adopted: bool,
    /// The digest of the values before an update.
    pub old_values: Option<String>,
    /// The kind of error that left the resource unfinished.
    pub cause: Option<Kind>,
    pub pending: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The create is identified by its token or id, and has no name. A checkpoint of release 0.1.0
    /// has neither this mark nor a name, so it takes the name of the first run that opens it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unnamed: bool,
    /// The id that the first read gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
    /// The SDK resent the create, and the user has not been told yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resent: bool,
    /// The update was refused, so the next send is a resend even if it is another run's first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,
}

#[derive(Serialize, Deserialize)]
struct Checkpoint<R> {
    version: u32,
    elapsed: f64,
    operation: R,
}

impl Record {
    pub fn new(spec: &Spec) -> Self {
        let made = spec.goal == Goal::Create && spec.id.is_some();
        Self {
            goal: spec.goal,
            resource: spec.resource.clone(),
            id: spec.id.clone(),
            token: spec.token.clone(),
            placement: spec.placements.first().cloned(),
            sent: if made { Sent::Accepted } else { Sent::No },
            old_values: spec.old_values.as_deref().map(digest),
            name: spec.name.clone(),
            unnamed: is_unnamed(spec),
            ..Self::default()
        }
    }

    pub fn made(&mut self, id: String) {
        self.id = Some(id);
        self.sent = Sent::Accepted;
    }

    pub fn encode(&self, elapsed: f64) -> String {
        let checkpoint = Checkpoint {
            version: VERSION,
            elapsed,
            operation: self,
        };
        // Strings, numbers and unit variants always serialise.
        serde_json::to_string(&checkpoint).unwrap_or_default()
    }

    /// The record in `text` and the time that it had used, if it is of the operation `spec`.
    pub fn decode(text: &str, spec: &Spec) -> Result<(Self, f64), OperationError> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let refuse = |why: String| OperationError::Checkpoint(why);
        let damaged = |error| refuse(format!("it is not a whole unstick checkpoint ({error})"));
        let text = text.trim_start_matches('\u{feff}');

        let Header { version } = serde_json::from_str(text).map_err(damaged)?;
        if version != VERSION {
            return Err(refuse(format!(
                "it has format {version}, and this release reads {VERSION}"
            )));
        }
        let Checkpoint::<Self> {
            elapsed,
            mut operation,
            ..
        } = serde_json::from_str(text).map_err(damaged)?;
        let other_id = spec.id.is_some() && operation.id != spec.id;
        if operation.goal != spec.goal || operation.resource != spec.resource || other_id {
            return Err(refuse("it is of another operation or resource".to_owned()));
        }
        operation.fit_name(spec).map_err(refuse)?;
        if spec.goal == Goal::Create {
            operation
                .fit_create(spec)
                .map_err(|why| refuse(why.to_owned()))?;
        }
        Ok((operation, elapsed.max(0.0)))
    }

    /// Two creates have no id to tell them apart, and nor have two updates of one resource.
    fn fit_name(&mut self, spec: &Spec) -> Result<(), String> {
        let mismatch = match &self.name {
            Some(name) if self.name != spec.name => {
                Some(format!("it is of the operation with the name {name:?}"))
            }
            None if self.unnamed && !spec.has_token_or_id() => Some(
                "it is of a create that was given a `token` or an `id`, and this one has neither"
                    .to_owned(),
            ),
            _ => None,
        };
        match mismatch {
            Some(_) if self.sent == Sent::No => *self = Self::new(spec),
            Some(why) => return Err(why),
            None => (self.name, self.unnamed) = (spec.name.clone(), is_unnamed(spec)),
        }
        Ok(())
    }

    fn fit_create(&mut self, spec: &Spec) -> Result<(), &'static str> {
        let other_token = spec.token_is_chosen && self.token != spec.token;
        match self.sent {
            // Nothing was made, so the caller's present choices hold.
            Sent::No => {
                let listed = |placement| spec.placements.contains(placement);
                if other_token || !self.placement.as_ref().is_some_and(listed) {
                    *self = Self::new(spec);
                }
                Ok(())
            }
            _ if other_token => Err("it is of a create with another token"),
            Sent::Accepted | Sent::Settled if self.id.is_none() => {
                Err("it lacks the id of what was made")
            }
            _ => Ok(()),
        }
    }
}

fn is_unnamed(spec: &Spec) -> bool {
    spec.goal == Goal::Create && spec.name.is_none() && spec.has_token_or_id()
}

/// FNV-1a. It is stored, so it cannot be the standard hasher, which may change between releases.
pub(super) fn digest(values: &str) -> String {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!("{:016x}", values.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}
