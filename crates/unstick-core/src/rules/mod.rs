//! The built-in knowledge, with any user packs laid over it.

mod absence;
mod checks;
mod names;
mod states;

use std::sync::Arc;

pub use names::UnknownTable;

use crate::check_facts::CheckFacts;
use crate::diagnose::pack::compile::SpannedError;
use crate::diagnose::pack::index::Index;
use crate::diagnose::pack::schema::{AbsenceSigns, PackDef};
use crate::diagnose::{self, Rule};
use crate::lifecycle::{Resource, Shape, Shapes, Tables};
use crate::resource_type::{RequestLog, TypeFacts};
use crate::type_table::TypeTable;
use crate::{Diagnosis, Failure, Op, toml_file};

type Pack = PackDef<Resource, Shape, TypeFacts, CheckFacts>;

/// A rule pack that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {message}")]
pub struct PackError {
    /// The name that the pack was loaded under.
    pub file: String,
    /// The line at fault, from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}

/// Error rules, lifecycle tables and the facts of resource types. Cloning is cheap.
#[derive(Debug, Clone)]
pub struct Rules {
    /// Users' packs, oldest first.
    packs: Vec<Arc<Index>>,
    tables: Tables,
    shapes: Vec<Arc<Shapes>>,
    /// `None` until a pack changes the built-in table, which is parsed when first consulted.
    types: Option<Arc<TypeTable>>,
    /// The `check` tables of users' packs, oldest first.
    checks: Vec<Arc<CheckFacts>>,
    /// Their `absence` tables.
    absence: Vec<Arc<AbsenceSigns>>,
}

impl Rules {
    /// The rules that ship with unstick.
    pub fn builtin() -> &'static Self {
        static BUILTIN: Rules = Rules {
            packs: Vec::new(),
            tables: Tables::builtin(),
            shapes: Vec::new(),
            types: None,
            checks: Vec::new(),
            absence: Vec::new(),
        };
        &BUILTIN
    }

    /// These rules with the TOML pack `text` laid over them; `file` names it in errors.
    pub fn with_pack(&self, file: &str, text: &str) -> Result<Self, PackError> {
        self.lay_over(text).map_err(|(offset, message)| PackError {
            file: file.to_owned(),
            line: toml_file::line_at(text, offset),
            message,
        })
    }

    /// What `failure` means when it comes from `op`.
    pub fn classify(&self, failure: &Failure, op: Option<Op>) -> Diagnosis {
        diagnose::classify(&self.packs, failure, op)
    }

    /// The error rules in force, sorted by id.
    pub fn error_rules(&self) -> Vec<&Rule> {
        diagnose::rules_in_force(&self.packs)
    }

    /// What is known of the Terraform type `name`. An unlisted type has only its family's facts.
    pub fn type_facts(&self, name: &str) -> &TypeFacts {
        self.types().get(name)
    }

    /// The facts of every listed type and family, sorted by name. Each has just one name.
    pub fn all_type_facts(&self) -> impl Iterator<Item = &TypeFacts> {
        self.types().all()
    }

    /// How the provider with this source address logs its requests. That of `google-beta` is `google`'s.
    pub fn request_log(&self, source: &str) -> Arc<RequestLog> {
        let name = source
            .rsplit('/')
            .next()
            .and_then(|it| it.split('-').next());
        let family = self.type_facts(&format!("{}_", name.unwrap_or_default()));
        family.requests.clone().unwrap_or_default()
    }

    fn types(&self) -> &TypeTable {
        self.types
            .as_deref()
            .unwrap_or_else(|| TypeTable::builtin())
    }

    fn lay_over(&self, text: &str) -> Result<Self, SpannedError> {
        let mut pack: Pack = toml_file::parse(text)?;
        let mut compiler = diagnose::compiler();
        compiler.add(&pack)?;
        let mut rules = self.clone();
        if !pack.shape.is_empty() {
            let shapes = Shapes::new(&compiler.sets, std::mem::take(&mut pack.shape))?;
            rules.shapes.push(Arc::new(shapes));
        }
        rules.checks.extend(pack.check.take().map(Arc::new));
        rules.absence.extend(pack.absence.take().map(Arc::new));
        if !pack.types.is_empty() {
            rules.types = Some(Arc::new(self.types().with(&pack.types)?));
        }
        rules.packs.push(Arc::new(compiler.finish()));
        rules.check_examples(&pack)?;
        if !pack.resource.is_empty() {
            rules.tables = self.tables.with(std::mem::take(&mut pack.resource))?;
        }
        Ok(rules)
    }

    fn check_examples(&self, pack: &Pack) -> Result<(), SpannedError> {
        for rule in &pack.rule {
            let Some(example) = &rule.example else {
                continue;
            };
            let failure = Failure::from(example.get_ref().as_str());
            let fired = self.classify(&failure, rule.ops.first().copied()).rule;
            if fired.as_ref() != Some(rule.id.get_ref()) {
                let winner = fired.as_deref().unwrap_or("no rule");
                let why = format!(
                    "the example of {} is matched by {winner}, not by it",
                    rule.id
                );
                return Err((example.span().start, why));
            }
        }
        Ok(())
    }
}
