//! What a module is passed by callers that were not among the modules to fix.
//!
//! A variable is as sensitive as the value that a caller gives it. A pre-commit hook, or a user
//! in the module's own directory, names no caller, so the repository is searched for them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use unstick_check::{self as check, Fix, Options};
use unstick_core::Rules;

use crate::files::{load_modules, modules_beneath, portable};

/// Takes out of `fix` each file that has a resource which is declined once its callers are known.
pub fn decline_for_callers(fix: &mut Fix, home: &Path, rules: &Rules) {
    let real = |path: &str| fs::canonicalize(path).ok().map(|it| portable(&it));
    let changed = Vec::from_iter(
        fix.files
            .keys()
            .filter_map(|path| Some((path.clone(), real(path)?))),
    );
    let Some(repository) = repository_of(home).filter(|_| !changed.is_empty()) else {
        return;
    };
    // A module that does not load cannot be applied either, so it passes nothing.
    let modules = BTreeSet::from_iter(modules_beneath(&repository, &[]).flatten()).into_iter();
    for configuration in modules.filter_map(|module| load_modules(&[module]).ok()) {
        let reaches = |(path, _): (&str, &str)| changed.iter().any(|(_, real)| real == path);
        if !configuration.sources().any(reaches) {
            continue;
        }
        for refusal in check::fix(&configuration, rules, &Options::default()).declined {
            let Some((file, _)) = changed.iter().find(|(_, real)| *real == refusal.file) else {
                continue;
            };
            let (_, own) = unstick_hcl::split_modules(&refusal.address);
            let is_it = |note: &check::FixNote| {
                note.file == *file && unstick_hcl::split_modules(&note.address).1 == own
            };
            if fix.fixed.iter().any(is_it) {
                fix.files.remove(file);
                for mut note in fix.fixed.extract_if(.., |note| note.file == *file) {
                    note.message = format!(
                        "Its file was left as it is, for the sake of {}. {}",
                        refusal.address, refusal.message
                    );
                    fix.declined.push(note);
                }
            }
        }
    }
}

fn repository_of(directory: &Path) -> Option<PathBuf> {
    let directory = fs::canonicalize(directory).ok()?;
    let found = directory
        .ancestors()
        .find(|each| each.join(".git").exists());
    found.map(Path::to_owned)
}
