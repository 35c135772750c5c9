//! Catches a mistyped table's name, which would otherwise drop that table's guards in silence.

use super::Rules;
use crate::{Intent, Verdict};

/// How alike two names must be, from 0 to 1, for one to be suggested for the other.
const SUGGESTED: f64 = 0.5;
/// How alike to a table a name of no known form must be to count as a misspelling of it.
const MISSPELT: f64 = 0.85;

/// A name that is neither a lifecycle table nor a Terraform or Pulumi type.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "there is no lifecycle table named {given:?}. {}For a resource with no table, give its Terraform \
     or Pulumi type, or its cloud's table (such as \"gcp.*\"), or leave the resource out",
    suggestion.as_ref().map_or(String::new(), |name| format!("Did you mean {name:?}? "))
)]
pub struct UnknownTable {
    /// The name as it was given.
    pub given: String,
    /// The table whose name or type is closest to it.
    pub suggestion: Option<String>,
}

impl Rules {
    /// Refuses a `resource` that has the form of a table's name and is not one. A Terraform or
    /// Pulumi type is allowed whether or not a table lists it.
    pub fn check_resource(&self, resource: &str) -> Result<(), UnknownTable> {
        let name = resource.trim();
        let is_pulumi = name.matches(':').count() >= 2;
        let is_terraform = name.contains('_') && !name.contains(['.', ':', '/', ' ']);
        if is_pulumi || name.is_empty() || (!is_terraform && self.is_table(name)) {
            return Ok(());
        }
        if is_terraform {
            let table = self.respelt(name).filter(|_| !self.is_table(name));
            return table.map_or(Ok(()), |table| {
                Err(UnknownTable {
                    given: resource.to_owned(),
                    suggestion: Some(table.to_owned()),
                })
            });
        }
        let closest = self.closest(name);
        if !name.contains('.') && closest.is_none_or(|(likeness, _)| likeness < MISSPELT) {
            return Ok(());
        }
        let suggestion = closest.filter(|(likeness, _)| *likeness >= SUGGESTED);
        Err(UnknownTable {
            given: resource.to_owned(),
            suggestion: suggestion.map(|(_, table)| table.to_owned()),
        })
    }

    /// What [`decide`](Self::decide) says, for a `resource` that a user has typed.
    pub fn check_and_decide(
        &self,
        resource: &str,
        state: &str,
        intent: Intent,
    ) -> Result<Verdict, UnknownTable> {
        let verdict = self.decide(resource, state, intent);
        if !verdict.listed {
            self.check_resource(resource)?;
        }
        Ok(verdict)
    }

    /// A cloud's built-in table covers every misspelling too, so it counts only by its own name.
    fn is_table(&self, name: &str) -> bool {
        let builtin = || Self::builtin().tables.families(name);
        let mut families = self.tables.families(name);
        self.resource(name).is_some()
            || families.any(|family| {
                family.name.eq_ignore_ascii_case(name) || builtin().all(|it| it.name != family.name)
            })
    }

    /// The table whose name `name` is, with `_` for its dot or without its cloud. A name that is
    /// only like a table's may be a real type, as `aws_ecs_cluster` is like `aws_eks_cluster`.
    fn respelt(&self, name: &str) -> Option<&str> {
        let is_it = |table: &&str| {
            let Some(start) = table.len().checked_sub(name.len()) else {
                return false;
            };
            let (cloud, own) = table.as_bytes().split_at(start);
            let fold = |it: &u8| {
                if *it == b'.' {
                    b'_'
                } else {
                    it.to_ascii_lowercase()
                }
            };
            matches!(cloud.last(), None | Some(b'.'))
                && own.iter().map(fold).eq(name.as_bytes().iter().map(fold))
        };
        self.tables.each().map(|it| &*it.name).filter(is_it).min()
    }

    fn closest(&self, name: &str) -> Option<(f64, &str)> {
        let fold = |name: &str| {
            name.replace(|c: char| !c.is_alphanumeric(), "")
                .to_lowercase()
        };
        let given = fold(name);
        let scored = self.resources().into_iter().flat_map(|table| {
            let keys = table.keys().filter(|key| !key.ends_with('*'));
            keys.map(|key| {
                (
                    strsim::normalized_damerau_levenshtein(&given, &fold(key)),
                    &*table.name,
                )
            })
        });
        scored.max_by(|a, b| a.0.total_cmp(&b.0))
    }
}
