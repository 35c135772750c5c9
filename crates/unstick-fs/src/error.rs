//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};

use unstick_core::PackError;
use unstick_core::config::ConfigError;
use unstick_logs::NotALog;

/// An input that cannot be used. The message is complete, and names the cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The named input cannot be read.
    #[error("cannot read {0}: {1}")]
    Read(String, io::Error),
    /// The file cannot be replaced.
    #[error("cannot rewrite {0}: {1}")]
    Rewrite(String, io::Error),
    /// The file was edited between the check and the rewrite.
    #[error("{0} changed while it was being checked")]
    Changed(String),
    /// A file was given in the place of a module.
    #[error("{} is not a directory or a configuration file; give a plan with --plan", .0.display())]
    NotAModule(PathBuf),
    /// A search of directories found no module.
    #[error("found no .tf, .tf.json or .tofu files")]
    NoModules,
    /// The named input is something other than a log.
    #[error("{0} {1}")]
    NotALog(String, NotALog),
    /// The caller could not take the findings.
    #[error(transparent)]
    Output(io::Error),
    /// `unstick.toml` is wrong.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// A rule pack is wrong.
    #[error(transparent)]
    Pack(#[from] PackError),
    /// A configuration or a plan is wrong.
    #[error(transparent)]
    Check(#[from] unstick_check::Error),
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read(path.display().to_string(), cause)
    }
}
