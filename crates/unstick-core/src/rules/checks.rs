//! What `unstick check` asks of the rules.

use std::sync::LazyLock;

use super::Rules;
use crate::builtin::builtin_tables;
use crate::check_facts::{CheckFacts, ExpiringToken, FixFacts, Hazard};

impl Rules {
    /// The newest pack first, and the built-in ones last.
    fn check_facts(&self) -> impl Iterator<Item = &CheckFacts> {
        static BUILTIN: LazyLock<Vec<CheckFacts>> =
            LazyLock::new(|| builtin_tables(include_str!(concat!(env!("OUT_DIR"), "/check.json"))));
        let users = self.checks.iter().rev().map(|facts| &**facts);
        users.chain(BUILTIN.iter())
    }

    fn fix_facts(&self, name: &str) -> impl Iterator<Item = &FixFacts> {
        let all = self.check_facts().flat_map(|facts| &facts.fix);
        all.filter(move |facts| facts.types.covers(name))
    }

    /// Every hazard, those of users' packs first.
    pub fn hazards(&self) -> impl Iterator<Item = &Hazard> {
        self.check_facts().flat_map(|facts| &facts.hazard)
    }

    /// Every token that expires, those of users' packs first.
    pub fn expiring_tokens(&self) -> impl Iterator<Item = &ExpiringToken> {
        self.check_facts().flat_map(|facts| &facts.token)
    }

    /// Whether the type is known to have an `id` that a replacement changes and an update keeps.
    pub fn has_stable_id(&self, name: &str) -> bool {
        self.fix_facts(name).find_map(|facts| facts.stable_id) == Some(true)
    }

    /// Whether the provider of the type `name` is known not to mark `attribute` as sensitive.
    pub fn is_not_sensitive(&self, name: &str, attribute: &str) -> bool {
        let mut listed = self.fix_facts(name).flat_map(|facts| &facts.not_sensitive);
        // The engine prints every id in its progress lines.
        attribute == "id" || listed.any(|listed| listed == attribute)
    }
}
