//! Copies of the inputs that can be read only once, such as `-var-file=<(sops -d prod.tfvars)`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
use unstick_apply::engine::Arguments;

use super::scratch::Scratch;

/// The variables that name the engine's own configuration file. The first that is set counts.
pub const CLI_CONFIG_VARIABLES: [&str; 2] = ["TF_CLI_CONFIG_FILE", "TERRAFORM_CONFIG"];

#[derive(Default)]
pub struct InputCopies {
    /// Each copy has a directory of its own, since a file's name says what format it has.
    copies: Vec<Scratch>,
    /// The variables of the environment that must name a copy.
    pub environment: Vec<(&'static str, PathBuf)>,
}

/// Whether a second reader of `path` may get something else than the first.
pub fn is_single_use(path: &Path) -> bool {
    let is_descriptor = ["/dev/fd", "/dev/stdin", "/dev/tty", "/proc"]
        .iter()
        .any(|it| path.starts_with(it));
    #[cfg(unix)]
    let is_pipe = |it: &fs::Metadata| std::os::unix::fs::FileTypeExt::is_fifo(&it.file_type());
    #[cfg(not(unix))]
    let is_pipe = |it: &fs::Metadata| !it.is_file();
    fs::metadata(path).is_ok_and(|it| !it.is_dir() && (is_pipe(&it) || is_descriptor))
}

impl InputCopies {
    /// Reads each such input now, and has `arguments` name the copy.
    pub fn keep(arguments: &mut Arguments, dir: &Path) -> anyhow::Result<Self> {
        let mut inputs = Self::default();
        loop {
            let next = arguments
                .input_files()
                .find(|it| is_single_use(&dir.join(it)));
            let Some(file) = next.map(str::to_owned) else {
                break;
            };
            let copy = inputs.copy(&dir.join(&file))?;
            arguments.replace_file(&file, &copy.to_string_lossy());
        }
        for name in CLI_CONFIG_VARIABLES {
            if let Some(file) = env::var_os(name)
                .map(PathBuf::from)
                .filter(|it| is_single_use(it))
            {
                let copy = inputs.copy(&file)?;
                inputs.environment.push((name, copy));
            }
        }
        Ok(inputs)
    }

    fn copy(&mut self, file: &Path) -> anyhow::Result<PathBuf> {
        let scratch = Scratch::new()?;
        let copy = scratch.path(&file.file_name().unwrap_or_default().to_string_lossy());
        let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        fs::write(&copy, bytes)
            .with_context(|| format!("cannot keep a copy of {}", file.display()))?;
        self.copies.push(scratch);
        Ok(copy)
    }
}
