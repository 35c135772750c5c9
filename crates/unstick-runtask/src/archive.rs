//! The files of a configuration version that the checks read. Nothing is written to disk.

use std::collections::BTreeMap;
use std::iter::successors;

use super::Error;
use super::tar::ArchiveSink;
use unstick_check::ModuleTree;
use unstick_core::config::Config;

const MOST_KEPT: usize = 16 << 20;
/// Parsing a file takes many times its size, and a Worker has 128 MB.
const LARGEST_FILE: usize = 1 << 20;
/// What an entry costs besides its text, so that empty files count too.
const OVERHEAD: usize = 128;
const MOST_LINKS_FOLLOWED: usize = 32;

/// Paths have no leading or trailing slash, and the root is empty.
#[derive(Debug, Default)]
pub(super) struct Archive {
    files: BTreeMap<String, String>,
    links: BTreeMap<String, String>,
    /// The files that were too large to keep. They matter only if a module holds them.
    oversized: BTreeMap<String, String>,
    pub kept: usize,
}

impl Archive {
    /// The `(name, text)` of the configuration files in `directory`.
    pub fn list(&self, directory: &str) -> Result<Vec<(String, String)>, Error> {
        let Some(directory) = self.resolve(directory) else {
            return Ok(Vec::new());
        };
        let prefix = join(&directory, "");
        let mut found = Vec::new();
        for entries in [&self.files, &self.links, &self.oversized] {
            let paths = entries.range(prefix.clone()..).map(|(path, _)| path);
            let names = paths.map_while(|path| path.strip_prefix(&prefix));
            for name in names.filter(|name| !name.contains('/') && ModuleTree::reads(name)) {
                let text = self.read(&join(&directory, name))?;
                found.extend(text.map(|text| (name.to_owned(), text.to_owned())));
            }
        }
        Ok(found)
    }

    /// The path and text of the `unstick.toml` in `directory`, or else the nearest above it.
    pub fn settings(&self, directory: &str) -> Result<Option<(String, &str)>, Error> {
        let ancestors = successors(Some(directory), |d| (!d.is_empty()).then(|| parent(d)));
        // The archive leaves `.git` out, but all of it comes from one repository.
        let holds = |directory: &&str, name: &str| match name {
            Config::FILE => !matches!(self.read(&join(directory, name)), Ok(None)),
            _ => directory.is_empty(),
        };
        let Some(path) = Config::find(ancestors, holds).map(|home| join(home, Config::FILE)) else {
            return Ok(None);
        };
        Ok(self.read(&path)?.map(|text| (path, text)))
    }

    /// Whether any file that was kept is at or beneath `path`.
    pub fn holds(&self, path: &str) -> bool {
        self.resolve(path).is_some_and(|real| {
            let prefix = join(&real, "");
            [&self.files, &self.links].iter().any(|kept| {
                let next = kept.range(prefix.clone()..).next();
                kept.contains_key(&real) || next.is_some_and(|(each, _)| each.starts_with(&prefix))
            })
        })
    }

    fn read(&self, path: &str) -> Result<Option<&str>, Error> {
        let real = self.resolve(path).unwrap_or_default();
        if self.oversized.contains_key(&real) {
            let limit = LARGEST_FILE >> 20;
            return Err(Error(format!("{path} is larger than {limit} MiB")));
        }
        Ok(self.files.get(&real).map(String::as_str))
    }

    /// `path` with its links followed; `None` if it leaves the archive or goes round in a circle.
    fn resolve(&self, path: &str) -> Option<String> {
        let mut pending = Vec::from_iter(path.rsplit('/'));
        let (mut real, mut followed) = (String::new(), 0);
        while let Some(part) = pending.pop() {
            match part {
                "" | "." => {}
                ".." if real.is_empty() => return None,
                ".." => real.truncate(parent(&real).len()),
                name => match self.links.get(&join(&real, name)) {
                    None => real = join(&real, name),
                    Some(_) if followed == MOST_LINKS_FOLLOWED => return None,
                    Some(target) => {
                        followed += 1;
                        if target.starts_with('/') {
                            real.clear();
                        }
                        pending.extend(target.rsplit('/'));
                    }
                },
            }
        }
        Some(real)
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Error> {
        self.kept += bytes + OVERHEAD;
        if self.kept > MOST_KEPT {
            let limit = MOST_KEPT >> 20;
            return Err(Error(format!(
                "the archive holds more than {limit} MiB of Terraform files; leave some out with .terraformignore"
            )));
        }
        Ok(())
    }
}

impl ArchiveSink for Archive {
    fn wants(&mut self, path: &str, size: usize) -> Result<bool, Error> {
        let is_read = ModuleTree::reads(path) || path.rsplit('/').next() == Some(Config::FILE);
        if !is_read || path.split('/').any(|part| part == ".terraform") {
            return Ok(false);
        } else if size > LARGEST_FILE {
            self.oversized.insert(clean(path), String::new());
            return self.charge(path.len()).map(|()| false);
        }
        self.charge(path.len() + size).map(|()| true)
    }

    fn file(&mut self, path: &str, contents: &[u8]) {
        let text = String::from_utf8_lossy(contents).into_owned();
        self.files.insert(clean(path), text);
    }

    fn symlink(&mut self, path: &str, target: &str) -> Result<(), Error> {
        self.links.insert(clean(path), target.to_owned());
        self.charge(path.len() + target.len())
    }
}

/// `path` in the form that the archive's keys have.
pub(super) fn clean(path: &str) -> String {
    let parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
    Vec::from_iter(parts).join("/")
}

pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

fn join(directory: &str, name: &str) -> String {
    let slash = if directory.is_empty() { "" } else { "/" };
    format!("{directory}{slash}{name}")
}
