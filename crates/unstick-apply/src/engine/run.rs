//! One run of the engine, and the words that start it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Arguments, OutputRewriter};

/// One of the two plan files that a command keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PlanSlot {
    /// The plan that the user approved.
    Approved,
    /// The latest plan of what is left of it.
    Next,
}

/// What a run is for. It may hold secrets, so it has no `Debug`.
#[derive(Clone, PartialEq, Eq)]
pub enum RunKind {
    /// The command line as the user typed it.
    AsTyped,
    /// The plan that the user is asked to approve.
    Plan,
    /// A plan of what is left.
    PlanAgain {
        /// The approved variables, as the text of a `.tfvars.json` file.
        variables: String,
        /// Whether it needs the user's variable flags too, since a plan holds no ephemeral variable.
        with_flags: bool,
        /// The flags that give it the approved mode and targets.
        scope: Vec<String>,
        /// The ids of the objects that it imports, by address.
        imports: BTreeMap<String, String>,
    },
    /// The apply of a plan file, with or without the user's variable flags.
    Apply(PlanSlot, bool),
    /// Keeps the tainted object at this address.
    Untaint(String),
    /// Takes that back.
    Taint(String),
}

/// How much of a run's output the user sees as it comes. The rest is held back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Show {
    /// Everything.
    All,
    /// All but the errors, which may be those that the user has just seen.
    UntilError,
    /// Nothing.
    Nothing,
}

/// One run of the engine, yet to be started.
#[derive(Clone)]
pub struct Run {
    /// What it is for.
    pub kind: RunKind,
    /// How much of its output is shown.
    pub show: Show,
    /// Makes its output pass for that of the user's command.
    pub rewriter: Option<OutputRewriter>,
    /// The keys of the objects whose refresh is to be kept.
    pub watch: Vec<String>,
}

/// An error that the engine printed.
#[derive(Clone)]
pub struct RunError {
    /// The resource that it names.
    pub address: Option<String>,
    /// Its summary and detail. May hold secrets.
    pub text: String,
}

impl Run {
    pub(crate) fn new(kind: RunKind, show: Show) -> Self {
        Self {
            kind,
            show,
            rewriter: None,
            watch: Vec::new(),
        }
    }

    /// The plan that the run applies, if the command keeps it.
    pub fn applies(&self) -> Option<PlanSlot> {
        match self.kind {
            RunKind::Apply(slot, _) => Some(slot),
            RunKind::AsTyped => Some(PlanSlot::Approved),
            _ => None,
        }
    }

    /// The plan that the run writes.
    pub fn writes(&self) -> Option<PlanSlot> {
        match self.kind {
            RunKind::Plan => Some(PlanSlot::Approved),
            RunKind::PlanAgain { .. } => Some(PlanSlot::Next),
            _ => None,
        }
    }

    /// Whether it needs the middleware even where provisioners rule that out. Such a run only
    /// plans, and is the command's last.
    pub fn attaches_alone(&self) -> bool {
        self.writes().is_some() && !self.watch.is_empty()
    }

    /// The subcommand and its arguments, or `None` for the command line as it was typed.
    /// `path` gives a plan's file, and `variables` is the file of the approved variables.
    pub fn words(
        &self,
        arguments: &Arguments,
        is_tofu: bool,
        path: impl Fn(PlanSlot) -> String,
        variables: &str,
    ) -> Option<Vec<String>> {
        let given = |wanted: bool| arguments.variables().into_iter().filter(move |_| wanted);
        let (command, mut words) = match &self.kind {
            RunKind::AsTyped => return None,
            RunKind::Plan => {
                let mut words = arguments.for_plan();
                words.push("-detailed-exitcode".to_owned());
                words.push(format!("-out={}", path(PlanSlot::Approved)));
                ("plan", words)
            }
            RunKind::PlanAgain {
                with_flags, scope, ..
            } => {
                let mut words = arguments.for_new_plan();
                words.extend(given(*with_flags));
                words.push(format!("-var-file={variables}"));
                words.extend(scope.iter().cloned());
                words.push(format!("-out={}", path(PlanSlot::Next)));
                ("plan", words)
            }
            RunKind::Apply(slot, with_flags) => {
                let mut words = arguments.for_apply();
                words.extend(given(*with_flags).chain([path(*slot)]));
                ("apply", words)
            }
            RunKind::Untaint(address) | RunKind::Taint(address) => {
                let mut words = arguments.locking();
                // OpenTofu lets variables into backends, and then needs them for any command.
                words.extend(given(is_tofu).chain(["-no-color".to_owned(), address.clone()]));
                (
                    if matches!(self.kind, RunKind::Taint(_)) {
                        "taint"
                    } else {
                        "untaint"
                    },
                    words,
                )
            }
        };
        words.insert(0, command.to_owned());
        Some(words)
    }

    /// The `import` blocks that the run needs in the root module. An id stays text, whatever it holds.
    pub fn import_blocks(&self) -> String {
        let RunKind::PlanAgain { imports, .. } = &self.kind else {
            return String::new();
        };
        let block = |(address, id): (&String, &String)| {
            let id = Value::from(id.as_str()).to_string();
            let id = id.replace("${", "$${").replace("%{", "%%{");
            format!("import {{\n  to = {address}\n  id = {id}\n}}\n")
        };
        imports.iter().map(block).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_id_is_never_a_template() {
        let kind = RunKind::PlanAgain {
            variables: String::new(),
            with_flags: false,
            scope: Vec::new(),
            imports: [("t.n[\"k\"]".to_owned(), "a\"\n${file(\"x\")}".to_owned())].into(),
        };
        let block = Run::new(kind, Show::Nothing).import_blocks();
        assert!(block.contains(r#"id = "a\"\n$${file(\"x\")}""#), "{block}");
    }
}
