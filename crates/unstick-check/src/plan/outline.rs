//! Reads the plan's `configuration`: how providers, module calls and data sources are wired.

use super::scan::Route;
use super::{PlanFacts, text, without_keys};
use crate::configuration::{Attribute, Block, Module, Reference, qualify};

/// A place within `configuration`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutlineNode {
    Configuration,
    Providers,
    Provider,
    Module,
    Resources,
    Resource,
    Provisioners,
    Provisioner,
    Calls,
    Call,
    Outputs,
    Output,
    Arguments,
    Expression,
}

/// A block being read.
#[derive(Debug, Default)]
struct OpenBlock {
    block: Block,
    address: String,
    /// For a provider, its own key; for a resource, its provider's.
    provider_key: String,
}

#[derive(Debug, Default)]
pub struct Outline {
    /// The indexes of the modules entered.
    modules: Vec<usize>,
    drafts: Vec<OpenBlock>,
    providers: Vec<OpenBlock>,
}

impl Outline {
    /// The node that `key` opens within `node`, or what else to do with its value.
    pub fn route(&mut self, node: OutlineNode, key: &[u8]) -> Result<OutlineNode, Route> {
        let is_data = || {
            self.drafts
                .last()
                .is_some_and(|d| d.address.starts_with("data."))
        };
        Ok(match (node, key) {
            (OutlineNode::Configuration, b"provider_config") => OutlineNode::Providers,
            (OutlineNode::Configuration, b"root_module") | (OutlineNode::Call, b"module") => {
                OutlineNode::Module
            }
            (OutlineNode::Providers, _) => OutlineNode::Provider,
            (OutlineNode::Module, b"resources") => OutlineNode::Resources,
            (OutlineNode::Module, b"module_calls") => OutlineNode::Calls,
            (OutlineNode::Module, b"outputs") => OutlineNode::Outputs,
            (OutlineNode::Resources, _) => OutlineNode::Resource,
            (OutlineNode::Calls, _) => OutlineNode::Call,
            (OutlineNode::Outputs, _) => OutlineNode::Output,
            (OutlineNode::Resource, b"provisioners") => OutlineNode::Provisioners,
            (OutlineNode::Provisioners, _) => OutlineNode::Provisioner,
            (OutlineNode::Resource, b"expressions") if is_data() => OutlineNode::Arguments,
            (OutlineNode::Provider | OutlineNode::Call, b"expressions") => OutlineNode::Arguments,
            (OutlineNode::Provider, b"module_address" | b"version_constraint")
            | (OutlineNode::Resource, b"address" | b"provider_config_key")
            | (OutlineNode::Provisioner, b"type")
            | (OutlineNode::Expression, b"references") => return Err(Route::Keep),
            (OutlineNode::Expression, b"constant_value") => return Err(Route::Skip),
            (OutlineNode::Arguments | OutlineNode::Expression, _)
            | (OutlineNode::Output, b"expression") => OutlineNode::Expression,
            _ => return Err(Route::Skip),
        })
    }

    pub fn enter(
        &mut self,
        parent: OutlineNode,
        node: OutlineNode,
        key: &[u8],
        plan: &mut PlanFacts,
    ) {
        let key = String::from_utf8_lossy(key);
        let mut draft = OpenBlock::default();
        match (parent, node) {
            (_, OutlineNode::Module) => return self.enter_module(plan),
            (OutlineNode::Arguments, _) => return self.add_argument(&key),
            (OutlineNode::Output, _) => return self.add_argument("value"),
            (_, OutlineNode::Provider) => draft.provider_key = key.into_owned(),
            (_, OutlineNode::Resource) => {}
            (_, OutlineNode::Call) => draft.block = labelled("module", [&*key]),
            (_, OutlineNode::Output) => draft.block = labelled("output", [&*key]),
            _ => return,
        }
        self.drafts.push(draft);
    }

    fn enter_module(&mut self, plan: &mut PlanFacts) {
        let modules = &mut plan.outline.modules;
        let (index, mut path) = (modules.len(), Vec::new());
        let parent = self.modules.last().and_then(|&i| modules.get_mut(i));
        if let (Some(parent), Some(call)) = (parent, self.drafts.last()) {
            parent.calls.insert(call.block.label(0).to_owned(), index);
            path = [parent.path.as_slice(), &call.block.labels].concat();
        }
        modules.push(Module::at(0, path));
        self.modules.push(index);
    }

    fn add_argument(&mut self, name: &str) {
        if let Some(draft) = self.drafts.last_mut() {
            draft.block.attributes.push(argument(name, None));
        }
    }

    pub fn keep(&mut self, key: &[u8], json: &[u8]) {
        let Some(draft) = self.drafts.last_mut() else {
            return;
        };
        let block = &mut draft.block;
        match key {
            b"address" | b"module_address" => draft.address = text(json),
            b"provider_config_key" => draft.provider_key = text(json),
            b"version_constraint" => block
                .attributes
                .push(argument("version", Some(&text(json)))),
            b"type" => block.blocks.push(labelled("provisioner", [&*text(json)])),
            _ => {
                if let Some(argument) = block.attributes.last_mut() {
                    argument.references.extend(references(json));
                }
            }
        }
    }

    pub fn leave(&mut self, node: OutlineNode, plan: &mut PlanFacts) {
        match node {
            OutlineNode::Module => drop(self.modules.pop()),
            OutlineNode::Provider => self.providers.extend(self.drafts.pop()),
            OutlineNode::Configuration => self.place_providers(plan),
            OutlineNode::Resource | OutlineNode::Call | OutlineNode::Output => {
                let index = self.modules.last().copied().unwrap_or_default();
                if let Some(draft) = self.drafts.pop() {
                    add(draft, index, plan);
                }
            }
            _ => {}
        }
    }

    /// The plan lists providers apart, under keys such as `module.a:aws.west`.
    fn place_providers(&mut self, plan: &mut PlanFacts) {
        if plan.outline.modules.is_empty() {
            plan.outline.modules.push(Module::default());
        }
        for mut draft in self.providers.drain(..) {
            let local = draft.provider_key.rsplit(':').next().unwrap_or_default();
            let mut names = local.split('.');
            let mut block = labelled("provider", names.next());
            block.attributes.append(&mut draft.block.attributes);
            let alias = names.next().map(|alias| argument("alias", Some(alias)));
            block.attributes.extend(alias);
            let modules = &mut plan.outline.modules;
            let mut calls = draft.address.split('.').skip(1).step_by(2);
            let index = calls.try_fold(0, |i, call| modules.get(i)?.calls.get(call).copied());
            if let Some(module) = index.and_then(|index| modules.get_mut(index)) {
                module.add(block);
            }
        }
    }
}

/// Adds a block to its module if a check or [`PlanFacts::provisioned`] can ask for it.
fn add(mut draft: OpenBlock, module: usize, plan: &mut PlanFacts) {
    let Some(module) = plan.outline.modules.get_mut(module) else {
        return;
    };
    let block = &mut draft.block;
    if let Some(address) = draft.address.strip_prefix("data.") {
        (block.kind, block.labels) = ("data".to_owned(), split(address));
    } else if block.kind.is_empty() {
        (block.kind, block.labels) = ("resource".to_owned(), split(&draft.address));
        if block.label(0).split('_').next() != Some(&draft.provider_key) {
            let address = qualify(&module.path, &draft.address);
            plan.provider_keys.insert(address, draft.provider_key);
        }
    }
    block.attributes.retain(|a| !a.references.is_empty());
    if !block.attributes.is_empty() || !block.blocks.is_empty() {
        module.add(draft.block);
    }
}

fn split(address: &str) -> Vec<String> {
    address.split('.').map(str::to_owned).collect()
}

fn labelled<'a>(kind: &str, labels: impl IntoIterator<Item = &'a str>) -> Block {
    Block {
        kind: kind.to_owned(),
        labels: labels.into_iter().map(str::to_owned).collect(),
        ..Block::default()
    }
}

fn argument(name: &str, literal: Option<&str>) -> Attribute {
    Attribute {
        name: name.to_owned(),
        literal: literal.into(),
        ..Attribute::default()
    }
}

/// The plan follows each reference with its own prefixes, which are left out here.
fn references(json: &[u8]) -> Vec<Reference> {
    let written: Vec<String> = serde_json::from_slice(json).unwrap_or_default();
    let mut all: Vec<_> = written.iter().map(|r| split(&without_keys(r))).collect();
    all.dedup_by(|later, earlier| earlier.starts_with(later));
    let reference = |parts| Reference {
        parts,
        place: Default::default(),
    };
    all.into_iter().map(reference).collect()
}
