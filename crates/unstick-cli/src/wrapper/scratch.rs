//! Files that hold secrets, or that must not outlive the command.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::{Builder, NamedTempFile, TempDir};

use crate::process::Cleaner;

/// A directory that only the user can enter, for plans and variables.
pub struct Scratch {
    directory: TempDir,
    _cleaner: Cleaner,
}

impl Scratch {
    pub fn new() -> anyhow::Result<Self> {
        let mut builder = Builder::new();
        builder.prefix("unstick-");
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let directory = builder
            .tempdir()
            .context("cannot make a private directory for the plan")?;
        Ok(Self {
            _cleaner: Cleaner::start(directory.path()),
            directory,
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }
}

/// Import blocks, which the engine reads only from the root module's own directory.
pub struct ImportFile {
    file: NamedTempFile,
    _cleaner: Cleaner,
}

impl ImportFile {
    pub fn new(directory: &Path, blocks: &str) -> io::Result<Self> {
        let mut file = Builder::new()
            .prefix("unstick-import-")
            .suffix(".tf")
            .tempfile_in(directory)?;
        let cleaner = Cleaner::start(file.path());
        file.write_all(blocks.as_bytes())?;
        Ok(Self {
            file,
            _cleaner: cleaner,
        })
    }

    pub fn name(&self) -> Option<&str> {
        self.file.path().file_name()?.to_str()
    }
}
