//! The only library of unstick that reads and writes the disk. The command and Python share it.
//!
//! [`LoadedConfig`] is the `unstick.toml` that applies in a directory, with its rule packs. A [`Project`]
//! is some root modules under one setup, and can be loaded, checked and fixed. [`open_plan`] and
//! [`read_plan`] give the plan to check with it, and [`read_log`] finds the errors in a log. Every
//! decision is made by `unstick-check` and `unstick-logs`.

mod callers;
mod error;
mod files;
mod project;
mod setup;
mod streams;

pub use error::Error;
pub use project::Project;
pub use setup::LoadedConfig;
pub use streams::{OpenedPlan, open_plan, read_log, read_plan};
