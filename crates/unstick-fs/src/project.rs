//! Root modules on disk, under their `unstick.toml`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use unstick_check::{self as check, CheckReport, Fix, FixNote, Input, ModuleTree, PlanFacts};

use crate::callers::decline_for_callers;
use crate::error::Error;
use crate::files::{load_modules, modules_beneath, portable, replace};
use crate::setup::LoadedConfig;

/// What to check, and the settings to check it under.
pub struct Project {
    /// The root modules' directories.
    pub roots: Vec<PathBuf>,
    /// The directory whose `unstick.toml` applies, and in which a saved plan is shown.
    pub home: PathBuf,
    /// That file and the rule packs.
    pub setup: LoadedConfig,
}

impl Project {
    /// The modules at `paths`, where a file stands for its directory and none for the current one.
    pub fn open(paths: &[PathBuf], packs: &[PathBuf]) -> Result<Self, Error> {
        let roots = directories(paths)?;
        let home = match roots.as_slice() {
            [only] => only.clone(),
            _ => PathBuf::from("."),
        };
        let mut setup = LoadedConfig::load(&home, packs)?;
        if let Some(base) = &setup.config.directory {
            let spelled = Vec::from_iter(roots.iter().map(|root| portable(root)));
            let real_path = |path: &str| fs::canonicalize(path).ok().map(|it| portable(&it));
            check::rebase_ignored_paths(
                &mut setup.config.check,
                &portable(base),
                &spelled,
                real_path,
            );
        }
        Ok(Self { roots, home, setup })
    }

    /// Takes every module at or beneath the roots for a root, except hidden and `excluded` ones.
    pub fn recurse(&mut self, excluded: &[PathBuf]) -> Result<(), Error> {
        let all = self
            .roots
            .iter()
            .flat_map(|top| modules_beneath(top, excluded));
        let found = all.collect::<Result<BTreeSet<_>, _>>()?;
        if found.is_empty() {
            return Err(Error::NoModules);
        }
        self.roots = found.into_iter().collect();
        Ok(())
    }

    /// Reads the roots and the local modules that they call.
    pub fn configuration(&self) -> Result<ModuleTree, Error> {
        load_modules(&self.roots)
    }

    /// The same for a plan, which can be checked from a directory that has no configuration.
    pub fn configuration_if_any(&self) -> Result<Option<ModuleTree>, Error> {
        match self.configuration() {
            Err(Error::Check(check::Error::NoFiles(_))) => Ok(None),
            loaded => loaded.map(Some),
        }
    }

    /// Runs every check.
    pub fn check(
        &self,
        configuration: Option<&ModuleTree>,
        plan: Option<&PlanFacts>,
    ) -> Result<CheckReport, Error> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok();
        let now = now.and_then(|now| now.as_secs().try_into().ok());
        let input = Input {
            configuration,
            plan,
            now,
        };
        Ok(check::check(
            input,
            &self.setup.rules,
            &self.setup.config.check,
        )?)
    }

    /// Rewrites illegal destroy-time provisioners, and tells of each once its file is written.
    pub fn fix(&self, tell: impl Fn(&FixNote)) -> Result<Fix, Error> {
        let configuration = self.configuration()?;
        let mut fix = check::fix(&configuration, &self.setup.rules, &self.setup.config.check);
        decline_for_callers(&mut fix, &self.home, &self.setup.rules);
        // A symbolic link can put one file in several modules, so all are read before any is written.
        for (path, seen) in configuration
            .sources()
            .filter(|(path, _)| fix.files.contains_key(*path))
        {
            let now =
                fs::read_to_string(path).map_err(|cause| Error::Rewrite(path.to_owned(), cause))?;
            if !now.ends_with(seen) {
                return Err(Error::Changed(path.to_owned()));
            }
        }
        for (path, text) in &fix.files {
            replace(Path::new(path), text).map_err(|cause| Error::Rewrite(path.clone(), cause))?;
            fix.fixed
                .iter()
                .filter(|note| note.file == *path)
                .for_each(&tell);
        }
        Ok(fix)
    }
}

/// The directories that `paths` stand for, each once.
fn directories(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut directories = BTreeSet::new();
    for path in paths {
        if fs::metadata(path).map_err(Error::reading(path))?.is_dir() {
            directories.insert(path.clone());
        } else if ModuleTree::reads(&portable(path)) {
            directories.extend(Path::new(".").join(path).parent().map(Path::to_owned));
        } else {
            return Err(Error::NotAModule(path.clone()));
        }
    }
    directories.extend(paths.is_empty().then(|| PathBuf::from(".")));
    Ok(directories.into_iter().collect())
}
