//! Finds the secrets among what a command is given.

use std::env;
use std::path::Path;

use unstick_apply::engine::{SecretVariables, Sources};

use super::plan_file::PlanArchive;
use super::runner::Runner;
use super::workdir::{entries, text_of};
use crate::mask::Mask;

/// Those in the environment, in the variables and in the files of variables.
pub fn learn_inputs(runner: &Runner, sources: &Sources) {
    let (arguments, dir) = (runner.arguments.clone(), runner.workdir.dir.clone());
    let sources = sources.clone();
    runner.mask.learn(move |secrets| {
        secrets.add_defaults(&sources);
        for (name, value) in env::vars_os() {
            secrets.add_environment(&sources, &name.to_string_lossy(), &value.to_string_lossy());
        }
        for (name, text) in arguments.values("var").filter_map(|it| it.split_once('=')) {
            secrets.add_typed_variable(&sources, name, text);
        }
        let found = entries(&dir).filter(|file| {
            let name = file.to_string_lossy();
            name.trim_end_matches(".json").ends_with(".tfvars")
        });
        let named = arguments.values("var-file").map(|file| dir.join(file));
        // A pipe has been emptied by the engine, and opening it again could block.
        for file in found.chain(named).filter(|file| file.is_file()) {
            secrets.add_variable_file(&sources, &text_of(&file));
        }
    });
}

/// Those in a plan: its variables, and the state that it starts from.
pub fn learn_plan(mask: &Mask, sources: &Sources, path: &Path) {
    let (Ok(mut plan), sources) = (PlanArchive::open(path), sources.clone()) else {
        return;
    };
    mask.learn(move |secrets| {
        for (name, value) in plan.header().iter().flat_map(|it| it.variables()) {
            secrets.add_variable(&sources, name, &value);
        }
        secrets.add_state(&plan.state().unwrap_or_default());
    });
}
