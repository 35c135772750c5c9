//! Sits between the engine and its providers, and drives the machines that heal their calls.

#[cfg(unix)]
mod unix;
#[cfg(not(unix))]
mod unsupported;

use std::path::PathBuf;
use std::sync::Arc;

#[cfg(unix)]
pub use unix::Middleware;
use unstick_apply::approval::PlanOutline;
use unstick_core::Rules;
use unstick_core::config::Config;
#[cfg(not(unix))]
pub use unsupported::Middleware;

use crate::console::Console;
use crate::mask::Mask;

/// What the middleware needs to start.
pub struct MiddlewareSetup {
    /// The root module's directory, after `-chdir`. Providers and commands run in it.
    pub dir: PathBuf,
    /// `TF_DATA_DIR`, or `.terraform`. A relative path starts from `dir`.
    pub data_dir: PathBuf,
    pub rules: Rules,
    pub config: Config,
    /// Told of the secrets that pass through.
    pub mask: Arc<Mask>,
    pub console: Arc<Console>,
}

/// Reads the plan that is being applied, if that can be known.
pub type OutlineReader = Box<dyn FnOnce() -> Option<Arc<PlanOutline>> + Send>;
