//! What the rest of the command gives the middleware, and what it gets back.

use std::path::PathBuf;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use unstick_apply::run::Call;
use unstick_core::config::Config;
use unstick_core::operation::{Outcome, Pause};
use unstick_core::{Op, Rules};

use crate::mask::Mask;

/// What the middleware needs to start.
pub struct Setup {
    /// The root module's directory, after `-chdir`. Providers and commands run in it.
    pub dir: PathBuf,
    /// `TF_DATA_DIR`, or `.terraform`. A relative path starts from `dir`.
    pub data_dir: PathBuf,
    /// The error rules and lifecycle tables.
    pub rules: Rules,
    /// The user's deadlines and commands.
    pub config: Config,
    /// How many calls Terraform makes at once.
    pub parallelism: usize,
    /// Whether a long wait should end the run, so that the engine saves what it has made.
    pub saves_late: bool,
    /// Told of the secrets that pass through.
    pub mask: Arc<Mask>,
    /// Told of every wait and of how it ended. It must not block.
    pub notices: Arc<dyn Fn(Notice) + Send + Sync>,
}

/// Progress of one held call or recovery. An id or a blocker in it may hold a secret.
#[derive(Debug, Clone)]
pub struct Notice {
    /// The same for every notice about one call.
    pub call: u64,
    /// The resource's type, and its id if it has one that is not sensitive.
    pub subject: String,
    /// What the call does.
    pub op: Op,
    /// What happened.
    pub progress: Progress,
}

/// What happened to a held call. Each ends with `Over`.
#[derive(Debug, Clone)]
pub enum Progress {
    /// It sleeps.
    Waiting(Pause),
    /// The user's drain command is running.
    Draining,
    /// It waits no more, healed or not.
    Over,
}

/// A provider call that failed at least once.
#[derive(Clone)]
pub struct Incident {
    /// As in [`Notice::call`].
    pub(super) number: u64,
    /// As in [`Notice::subject`].
    pub subject: String,
    /// What it asked for, and how it failed.
    pub call: Call,
    /// The cause that the provider logged but left out of the error.
    pub cause: Option<String>,
    /// Whether Terraform saw the call succeed.
    pub healed: bool,
    /// How healing in flight ended. `None` if the failure went to Terraform at once.
    pub outcome: Option<Outcome>,
}

/// Tells one object from another without giving its id away.
pub fn object_key(resource_type: &str, id: &str) -> String {
    format!("{:x}", Sha256::digest(format!("{resource_type} {id}")))
}

/// What became of the resource of a failed create or update.
#[derive(Debug, Clone)]
pub enum Recovery {
    /// It is in state and verified ready, so a tainted object may be kept.
    Ready,
    /// It is not in state, but is ours and verified ready.
    Adopt {
        /// The id to import it by.
        import_id: String,
    },
    /// It is ours, but was not ready by the deadline or is broken for good.
    Pending {
        /// What is pending, and why the wait ended.
        outcome: Box<Outcome>,
        /// The id to import it by, if it is not in state.
        import_id: Option<String>,
    },
    /// Something holds the name, and nothing shows that it is ours.
    NotOurs {
        /// The id to import it by, for the user to approve.
        import_id: String,
    },
    /// It does not exist, and creating it again cannot make a second one.
    Absent,
    /// The provider's credentials are stale. Run a plan attached, then ask again.
    StaleCredentials,
    /// Nothing could show what became of it.
    Unverified {
        /// Why not, in a sentence.
        reason: String,
    },
}
