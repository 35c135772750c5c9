//! Finds terraform or tofu.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, ensure};
use unstick_core::config::Config;

/// Counts how many unsticks stand above a process. Provisioners may nest a few; a script named
/// terraform that calls unstick would nest without end.
const DEPTH: &str = "UNSTICK_DEPTH";
const MAX_DEPTH: u32 = 8;

/// The terraform or tofu that does the work.
pub struct Engine {
    path: PathBuf,
    depth: u32,
}

impl Engine {
    /// The one that the user names, else the one on `PATH` that `directory` was set up with.
    pub fn find(config: &Config, directory: &Path) -> anyhow::Result<Self> {
        let depth = env::var(DEPTH)
            .ok()
            .and_then(|it| it.parse().ok())
            .unwrap_or(0);
        ensure!(
            depth < MAX_DEPTH,
            "unstick keeps starting itself; set UNSTICK_TERRAFORM to the path of the real terraform or tofu"
        );
        let from_env = env::var_os("UNSTICK_TERRAFORM").filter(|name| !name.is_empty());
        let path = match (from_env, &config.engine) {
            (Some(name), _) => locate(&name, Path::new(".")).with_context(|| {
                format!(
                    "cannot find {}, which UNSTICK_TERRAFORM names",
                    name.display()
                )
            })?,
            (None, Some(name)) => locate(
                name.as_ref(),
                config.directory.as_deref().unwrap_or(directory),
            )
            .with_context(|| {
                format!("cannot find {name}, which unstick.toml names as the engine")
            })?,
            (None, None) => {
                let names = if is_tofu_project(directory) {
                    ["tofu", "terraform"]
                } else {
                    ["terraform", "tofu"]
                };
                names.iter().find_map(|name| locate(name.as_ref(), directory)).context(
                    "found neither terraform nor tofu on PATH; install one, or set UNSTICK_TERRAFORM to its path",
                )?
            }
        };
        Ok(Self {
            path: std::path::absolute(path)?,
            depth,
        })
    }

    pub fn is_tofu(&self) -> bool {
        let says_tofu = |path: &Path| {
            path.file_name()
                .is_some_and(|it| it.to_string_lossy().contains("tofu"))
        };
        says_tofu(&self.path) || fs::canonicalize(&self.path).is_ok_and(|path| says_tofu(&path))
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.env(DEPTH, (self.depth + 1).to_string());
        command
    }

    /// Leaves the command wholly to the engine: on Unix, this process becomes it.
    pub fn pass_through(&self, args: &[OsString]) -> anyhow::Result<u8> {
        let mut command = self.command();
        command.args(args);
        #[cfg(unix)]
        let result = Err(std::os::unix::process::CommandExt::exec(&mut command));
        #[cfg(not(unix))]
        let result = crate::process::Signals::catch().and_then(|_caught| command.status());
        let status = result.with_context(|| format!("cannot run {}", self.path.display()))?;
        Ok(crate::process::exit_code(status))
    }
}

fn locate(name: &OsStr, base: &Path) -> Option<PathBuf> {
    let base = std::path::absolute(base).ok()?;
    which::which_in_all(name, env::var_os("PATH"), base)
        .ok()?
        .find(|path| !is_unstick(path))
}

/// Whether `path` is a link to unstick, or a copy of it. Inside Python the running program is
/// the interpreter, so only the name tells there.
fn is_unstick(path: &Path) -> bool {
    let size = |path: &Path| fs::metadata(path).ok().map(|it| it.len());
    fs::canonicalize(path).is_ok_and(|path| path.file_stem() == Some("unstick".as_ref()))
        || env::current_exe().is_ok_and(|own| size(&own) == size(path))
}

fn is_tofu_project(directory: &Path) -> bool {
    let lock = fs::read_to_string(directory.join(".terraform.lock.hcl")).unwrap_or_default();
    let mut files = fs::read_dir(directory).into_iter().flatten().flatten();
    lock.contains("registry.opentofu.org/")
        || files.any(|file| file.path().extension() == Some("tofu".as_ref()))
}
