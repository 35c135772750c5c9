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
    /// The digest of the code that creates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caller: Option<String>,
    /// The id that the first read gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
    /// The SDK resent the create, and the user has not been told yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resent: bool,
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
            caller: spec.caller.as_deref().map(digest),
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
        let caller = spec.caller.as_deref().map(digest);
        let identified = spec.name.is_some() || spec.token_is_chosen || spec.id.is_some();
        let other_code = self.caller.is_some() && caller.is_some() && self.caller != caller;
        match &self.name {
            Some(_) if self.name != spec.name && self.sent == Sent::No => *self = Self::new(spec),
            Some(name) if self.name != spec.name => {
                return Err(format!("it is of the operation with the name {name:?}"));
            }
            None if other_code && !identified && self.sent == Sent::Settled => {
                return Err(format!(
                    "it is of a finished create of {}, which other code made. Use one checkpoint for \
                     each resource; if this is the same resource, give the create a `name`",
                    self.id.as_deref().unwrap_or("another resource")
                ));
            }
            _ => {}
        }
        self.name.clone_from(&spec.name);
        self.caller = caller;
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

/// FNV-1a. It is stored, so it cannot be the standard hasher, which may change between releases.
pub(super) fn digest(values: &str) -> String {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!("{:016x}", values.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}
