//! Reads the plan's `configuration`: how providers, module calls and data sources are wired.

use super::scan::Route;
use super::{Plan, text, without_keys};
use crate::configuration::{Attribute, Block, Module, Reference, qualify};

/// A place within `configuration`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Node {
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
    pub fn route(&mut self, node: Node, key: &[u8]) -> Result<Node, Route> {
        let is_data = || {
            self.drafts
                .last()
                .is_some_and(|d| d.address.starts_with("data."))
        };
        Ok(match (node, key) {
            (Node::Configuration, b"provider_config") => Node::Providers,
            (Node::Configuration, b"root_module") | (Node::Call, b"module") => Node::Module,
            (Node::Providers, _) => Node::Provider,
            (Node::Module, b"resources") => Node::Resources,
            (Node::Module, b"module_calls") => Node::Calls,
            (Node::Module, b"outputs") => Node::Outputs,
            (Node::Resources, _) => Node::Resource,
            (Node::Calls, _) => Node::Call,
            (Node::Outputs, _) => Node::Output,
            (Node::Resource, b"provisioners") => Node::Provisioners,
            (Node::Provisioners, _) => Node::Provisioner,
            (Node::Resource, b"expressions") if is_data() => Node::Arguments,
            (Node::Provider | Node::Call, b"expressions") => Node::Arguments,
            (Node::Provider, b"module_address" | b"version_constraint")
            | (Node::Resource, b"address" | b"provider_config_key")
            | (Node::Provisioner, b"type")
            | (Node::Expression, b"references") => return Err(Route::Keep),
            (Node::Expression, b"constant_value") => return Err(Route::Skip),
            (Node::Arguments | Node::Expression, _) | (Node::Output, b"expression") => {
                Node::Expression
            }
            _ => return Err(Route::Skip),
        })
    }

    pub fn enter(&mut self, parent: Node, node: Node, key: &[u8], plan: &mut Plan) {
        let key = String::from_utf8_lossy(key);
        let mut draft = OpenBlock::default();
        match (parent, node) {
            (_, Node::Module) => return self.enter_module(plan),
            (Node::Arguments, _) => return self.add_argument(&key),
            (Node::Output, _) => return self.add_argument("value"),
            (_, Node::Provider) => draft.provider_key = key.into_owned(),
            (_, Node::Resource) => {}
            (_, Node::Call) => draft.block = labelled("module", [&*key]),
            (_, Node::Output) => draft.block = labelled("output", [&*key]),
            _ => return,
        }
        self.drafts.push(draft);
    }

    fn enter_module(&mut self, plan: &mut Plan) {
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

    pub fn leave(&mut self, node: Node, plan: &mut Plan) {
        match node {
            Node::Module => drop(self.modules.pop()),
            Node::Provider => self.providers.extend(self.drafts.pop()),
            Node::Configuration => self.place_providers(plan),
            Node::Resource | Node::Call | Node::Output => {
                let index = self.modules.last().copied().unwrap_or_default();
                if let Some(draft) = self.drafts.pop() {
                    add(draft, index, plan);
                }
            }
            _ => {}
        }
    }

    /// The plan lists providers apart, under keys such as `module.a:aws.west`.
    fn place_providers(&mut self, plan: &mut Plan) {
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

/// Adds a block to its module if a check or [`Plan::provisioned`] can ask for it.
fn add(mut draft: OpenBlock, module: usize, plan: &mut Plan) {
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
