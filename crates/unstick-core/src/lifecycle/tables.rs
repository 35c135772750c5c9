//! The built-in tables, with those of user packs laid over them.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use toml::Spanned;

use super::Resource;
use crate::builtin::builtin_tables;

static BUILTIN: LazyLock<Layer> = LazyLock::new(|| {
    let mut layer = Layer::default();
    let tables = builtin_tables(include_str!(concat!(env!("OUT_DIR"), "/resource.json")));
    tables.into_iter().for_each(|table| layer.add(table));
    layer
});

/// The tables of one pack.
#[derive(Debug, Default)]
struct Layer {
    tables: Vec<Resource>,
    /// Lower-case names and types, each with its place in `tables`.
    exact: BTreeMap<String, usize>,
    /// The same for keys that end in `*`, without it.
    prefixes: Vec<(String, usize)>,
}

impl Layer {
    fn add(&mut self, table: Resource) {
        let place = self.tables.len();
        for key in table.keys().map(normal) {
            match key.strip_suffix('*') {
                Some(prefix) => self.prefixes.push((prefix.to_owned(), place)),
                None => drop(self.exact.insert(key, place)),
            }
        }
        self.tables.push(table);
    }

    fn get(&self, key: &str) -> Option<&Resource> {
        self.tables.get(*self.exact.get(key)?)
    }
}

fn normal(name: &str) -> String {
    name.trim().to_ascii_lowercase()
}

/// Lifecycle tables. Cloning is cheap.
#[derive(Debug, Clone)]
pub struct Tables {
    packs: Vec<Arc<Layer>>,
}

impl Tables {
    /// The tables that ship with unstick. They are parsed when first consulted.
    pub const fn builtin() -> Self {
        Self { packs: Vec::new() }
    }

    /// These tables with a pack's laid over them. One with the name of an earlier table replaces
    /// it, under that table's types too. An error gives the byte offset of the table at fault.
    pub fn with(&self, pack: Vec<Spanned<Resource>>) -> Result<Self, (usize, String)> {
        let mut layer = Layer::default();
        for table in pack {
            let offset = table.span().start;
            let mut table = table.into_inner();
            table.check().map_err(|fault| (offset, fault))?;
            if let Some(key) = table.keys().find(|key| layer.get(&normal(key)).is_some()) {
                return Err((offset, format!("{key:?} has two tables in this pack")));
            }
            if let Some(old) = self.get(&table.name) {
                inherit(&mut table, old, &layer);
            }
            layer.add(table);
        }
        let mut tables = self.clone();
        tables.packs.push(Arc::new(layer));
        Ok(tables)
    }

    fn layers(&self) -> impl Iterator<Item = &Layer> {
        let packs = self.packs.iter().rev().map(Arc::as_ref);
        packs.chain(std::iter::once_with(|| &*BUILTIN))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Resource> {
        let key = Some(normal(name)).filter(|key| !key.is_empty())?;
        self.layers().find_map(|layer| layer.get(&key))
    }

    /// The `*` tables that cover `name`, the latest pack's first.
    pub(crate) fn families(&self, name: &str) -> impl Iterator<Item = &Resource> {
        let key = normal(name);
        self.layers().flat_map(move |layer| {
            let covering = layer.prefixes.iter().filter(|(p, _)| key.starts_with(p));
            Vec::from_iter(covering.filter_map(|(_, place)| layer.tables.get(*place)))
        })
    }

    pub(crate) fn each(&self) -> impl Iterator<Item = &Resource> {
        self.layers().flat_map(|layer| &layer.tables)
    }

    pub(crate) fn all(&self) -> Vec<&Resource> {
        let mut by_name = BTreeMap::new();
        for table in self.each() {
            by_name.entry(normal(&table.name)).or_insert(table);
        }
        by_name.into_values().collect()
    }
}

/// Fills in what a replacement leaves unsaid about where the resource and its state are found.
fn inherit(table: &mut Resource, old: &Resource, pack: &Layer) {
    let free = |key: &&String| pack.get(&normal(key)).is_none();
    if table.terraform.is_empty() {
        table.terraform = old.terraform.iter().filter(free).cloned().collect();
    }
    if table.pulumi.is_empty() {
        table.pulumi = old.pulumi.iter().filter(free).cloned().collect();
    }
    table.field = table.field.take().or_else(|| old.field.clone());
    table.attribute = table.attribute.take().or_else(|| old.attribute.clone());
}
