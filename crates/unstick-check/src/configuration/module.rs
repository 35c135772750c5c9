//! The blocks of one directory, indexed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::{Attribute, Block, Reference};

#[derive(Debug, Default)]
pub struct Module {
    /// Its top-level blocks, those of override files last.
    pub blocks: Vec<Block>,
    /// The root module and the chain of calls by which it was first reached.
    pub root: usize,
    pub path: Vec<String>,
    /// The module behind each call that could be followed.
    pub calls: BTreeMap<String, usize>,
    /// The modules that call it, each with the name of its call.
    pub callers: Vec<(usize, String)>,
    /// The provider versions in its lock file, by the last part of their source address.
    pub locked: BTreeMap<String, String>,
    declarations: BTreeMap<String, Vec<usize>>,
    locals: BTreeMap<String, (usize, usize)>,
    created_first: OnceLock<BTreeSet<String>>,
}

impl Module {
    pub fn at(root: usize, path: Vec<String>) -> Self {
        Self {
            root,
            path,
            ..Self::default()
        }
    }

    /// Adds `block`, and says how many have its address.
    pub fn add(&mut self, block: Block) -> usize {
        let (index, mut count) = (self.blocks.len(), 1);
        if block.kind == "locals" {
            for (position, local) in block.attributes.iter().enumerate() {
                self.locals.insert(local.name.clone(), (index, position));
            }
        } else {
            let declarations = self.declarations.entry(block.address());
            let declarations = declarations.or_default();
            declarations.push(index);
            count = declarations.len();
        }
        self.blocks.push(block);
        count
    }

    /// The block with this address, then those that override it.
    pub fn declarations(&self, address: &str) -> impl DoubleEndedIterator<Item = &Block> + use<'_> {
        let indexes = self.declarations.get(address).into_iter().flatten();
        indexes.filter_map(|&index| self.blocks.get(index))
    }

    /// An argument of the block with this address, after overrides.
    pub fn argument(&self, address: &str, name: &str) -> Option<&Attribute> {
        let mut blocks = self.declarations(address).rev();
        blocks.find_map(|block| block.attribute(name))
    }

    /// An argument of `block`, unless an override has the last word on it.
    pub fn own_argument<'a>(&self, block: &'a Block, name: &str) -> Option<&'a Attribute> {
        let last = self.argument(&block.address(), name)?;
        block.attribute(name).filter(|own| own.place == last.place)
    }

    pub fn creates_before_destroy(&self, address: &str) -> bool {
        let blocks = self.declarations(address).rev();
        let mut lifecycles = blocks.flat_map(|block| block.nested("lifecycle"));
        let setting = lifecycles.find_map(|block| block.attribute("create_before_destroy"));
        setting.is_some_and(Attribute::is_true)
    }

    /// Whether the resource has `create_before_destroy`, or inherits it from a dependent here.
    pub fn is_created_first(&self, address: &str) -> bool {
        let spread = || {
            let mut pending: Vec<_> = self.of_kind("resource").map(Block::address).collect();
            pending.retain(|address| self.creates_before_destroy(address));
            let mut reached = BTreeSet::new();
            while let Some(address) = pending.pop() {
                if reached.insert(address.clone()) {
                    self.push_dependencies(&address, &mut pending);
                }
            }
            reached
        };
        self.created_first.get_or_init(spread).contains(address)
    }

    /// Adds the addresses that the block or local at `address` refers to.
    fn push_dependencies(&self, address: &str, into: &mut Vec<String>) {
        let local = address
            .strip_prefix("local.")
            .and_then(|name| self.local(name));
        let mut attributes = Vec::from_iter(local);
        for block in self.declarations(address) {
            attributes.append(&mut block.all_attributes());
        }
        for Reference { parts, .. } in attributes.iter().flat_map(|a| &a.references) {
            let length = 2 + usize::from(parts.first().is_some_and(|root| root == "data"));
            // Which of a module's inputs lie behind an output is not known here.
            if parts.first().is_some_and(|root| root != "module") {
                into.extend(parts.get(..length).map(|parts| parts.join(".")));
            }
        }
    }

    pub fn local(&self, name: &str) -> Option<&Attribute> {
        let &(block, position) = self.locals.get(name)?;
        self.blocks.get(block)?.attributes.get(position)
    }

    pub fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    /// Its `terraform` blocks.
    pub fn settings(&self) -> impl Iterator<Item = &Block> {
        self.declarations("terraform.")
    }

    /// Its version constraints on the provider `name`.
    pub fn constraints(&self, name: &str) -> Vec<&str> {
        let required = self.settings().flat_map(|t| t.nested("required_providers"));
        let entries = required.filter_map(|block| block.attribute(name));
        let in_provider = self.argument(&format!("provider.{name}"), "version");
        let values = entries.chain(in_provider).map(|entry| &entry.literal);
        values
            .filter_map(|value| value.get("version").unwrap_or(value).as_str())
            .collect()
    }
}

/// `address` as seen from the root, for something in the module at `path`.
pub fn qualify(path: &[String], address: &str) -> String {
    let calls = path.iter().flat_map(|call| ["module.", call, "."]);
    calls.chain([address]).collect()
}
