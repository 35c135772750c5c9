//! Keeps a delete that is sent again from reaching a later resource of the same name.

use serde_json::Value;
use unstick_plugin::identity::{self, Identity};

const ANOTHER: &str =
    "what has its name now may be another resource, so the delete was not sent again";
const REUSED: &str = "the delete may have taken effect, and this plan may create something of the same name, so the delete was not sent again";

/// What must happen before the delete is sent again.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Clearance {
    Send,
    /// The approved resource is gone, so nothing is sent.
    Gone,
    NeedsRead,
    Refused(&'static str),
}

#[derive(Debug, Clone, Copy, Default)]
enum LastRead {
    /// There has been none since the last sleep or send.
    #[default]
    Stale,
    Absent,
    Present(Identity),
}

/// What is known of the resource that a failed delete is for.
#[derive(Debug, Default)]
pub(super) struct DeleteGuard {
    last_read: LastRead,
    was_absent: bool,
}

impl DeleteGuard {
    /// Notes the values that a read gave, if any. The result says whether it found a successor.
    pub fn note_read(&mut self, approved: &Value, fresh: Option<&Value>) -> bool {
        let identity = fresh.map(|fresh| identity::compare(approved, fresh));
        self.last_read = identity.map_or(LastRead::Absent, LastRead::Present);
        self.was_absent |= fresh.is_none();
        identity == Some(Identity::Replaced)
    }

    pub fn note_time_passed(&mut self) {
        self.last_read = LastRead::Stale;
    }

    /// `in_doubt` says that an earlier delete may have taken effect. `has_states` says that the
    /// resource takes a while to go and to come, and changes while it is busy.
    pub fn clearance(
        &self,
        approved: &Value,
        in_doubt: bool,
        has_states: bool,
        name_is_reused: impl FnOnce() -> bool,
    ) -> Clearance {
        if identity::has_generated_id(approved) {
            return Clearance::Send;
        }
        let identity = match self.last_read {
            LastRead::Stale => return Clearance::NeedsRead,
            LastRead::Absent if in_doubt => return Clearance::Gone,
            // One read can lag, so the delete itself must agree that nothing is there.
            LastRead::Absent => return Clearance::Send,
            LastRead::Present(identity) => identity,
        };
        let is_approved = match identity {
            Identity::Same => true,
            Identity::Alike => !self.was_absent,
            Identity::Changed => has_states && !in_doubt && !self.was_absent,
            Identity::Replaced | Identity::Younger => false,
        };
        if !is_approved {
            Clearance::Refused(ANOTHER)
        } else if in_doubt && name_is_reused() {
            Clearance::Refused(REUSED)
        } else {
            Clearance::Send
        }
    }
}
