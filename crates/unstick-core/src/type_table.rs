//! The `[[type]]` tables in force, by type name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use toml::Spanned;

use crate::builtin::builtin_tables;
use crate::diagnose::pack::compile::SpannedError;
use crate::resource_type::TypeFacts;

#[derive(Debug, Default)]
pub(crate) struct TypeTable {
    /// The latest table for each name, as its pack has it.
    written: BTreeMap<String, TypeFacts>,
    /// The same, each with the facts of its families added.
    merged: BTreeMap<String, TypeFacts>,
    unlisted: TypeFacts,
}

impl TypeTable {
    pub fn builtin() -> &'static Self {
        static BUILTIN: LazyLock<TypeTable> = LazyLock::new(|| {
            let tables = builtin_tables(include_str!(concat!(env!("OUT_DIR"), "/type.json")));
            TypeTable::default().extended(tables.iter())
        });
        &BUILTIN
    }

    /// This table with a pack's laid over it.
    pub fn with(&self, pack: &[Spanned<TypeFacts>]) -> Result<Self, SpannedError> {
        let mut seen = BTreeSet::new();
        for table in pack {
            let at = table.span().start;
            check(table.get_ref()).map_err(|why| (at, why))?;
            let mut names = table.get_ref().names.iter();
            if let Some(name) = names.find(|name| !seen.insert(*name)) {
                return Err((at, format!("type {name:?} has two tables in this pack")));
            }
        }
        Ok(self.extended(pack.iter().map(Spanned::get_ref)))
    }

    pub fn get(&self, name: &str) -> &TypeFacts {
        let own = self.merged.get(name);
        let found = own.or_else(|| families(&self.merged, name).next());
        found.unwrap_or(&self.unlisted)
    }

    pub fn all(&self) -> impl Iterator<Item = &TypeFacts> {
        self.merged.values()
    }

    fn extended<'a>(&self, tables: impl Iterator<Item = &'a TypeFacts>) -> Self {
        let mut written = self.written.clone();
        for table in tables {
            for name in &table.names {
                let mut facts = table.clone();
                facts.names = vec![name.clone()];
                written.insert(name.clone(), facts);
            }
        }
        let mut merged = written.clone();
        for (name, facts) in &mut merged {
            families(&written, name).for_each(|family| inherit(facts, family));
        }
        Self {
            written,
            merged,
            unlisted: TypeFacts::default(),
        }
    }
}

/// The families that cover `name`, the narrowest first.
fn families<'a>(
    tables: &'a BTreeMap<String, TypeFacts>,
    name: &str,
) -> impl Iterator<Item = &'a TypeFacts> {
    let covers = |key: &str| key.strip_suffix('*').is_some_and(|p| name.starts_with(p));
    // `*` sorts before every letter of a name, so a family comes before those within it.
    let found = tables.iter().rev().filter(move |(key, _)| covers(key));
    found.map(|(_, family)| family)
}

/// Adds what `facts` lacks of the facts that a family can have.
fn inherit(facts: &mut TypeFacts, family: &TypeFacts) {
    for setting in &family.ignore {
        if !facts.ignore.contains(setting) {
            facts.ignore.push(setting.clone());
        }
    }
    for (setting, attribute) in family.read_as.clone() {
        facts.read_as.entry(setting).or_insert(attribute);
    }
    for (setting, query) in family.provider_settings.clone() {
        facts.provider_settings.entry(setting).or_insert(query);
    }
    if facts.grants.is_empty() {
        facts.grants.clone_from(&family.grants);
    }
    facts.requests = facts.requests.take().or_else(|| family.requests.clone());
}

fn check(table: &TypeFacts) -> Result<(), String> {
    if table.names.is_empty() {
        return Err("a [[type]] table needs `names`, with at least one type".into());
    }
    let mut inheritable = TypeFacts {
        names: table.names.clone(),
        ..TypeFacts::default()
    };
    inherit(&mut inheritable, table);
    inheritable.ignore.clone_from(&table.ignore);
    for name in &table.names {
        let stem = name.strip_suffix('*').unwrap_or(name);
        let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if name.is_empty() || !stem.chars().all(allowed) {
            return Err(format!(
                "{name:?} is neither a type, such as \"acme_pool\", nor a family, such as \"acme_*\""
            ));
        }
        if stem != name && inheritable != *table {
            return Err(format!(
                "the family {name:?} can have only `ignore`, `read_as`, `provider_settings`, `grants` and `requests`"
            ));
        }
    }
    Ok(())
}
