//! Rewrites destroy-time provisioners that Terraform refuses.
//!
//! A resource that only names itself gets `self`. Otherwise its destroy-time provisioners move to
//! a `terraform_data` resource that depends on it, and so is destroyed first, and that records in
//! `input` the values they need; before Terraform 1.4, to a `null_resource`. Edits splice the text,
//! so everything else stays byte for byte.

mod companion;
mod hoist;
mod secrets;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::Serialize;
use unstick_core::Rules;

use super::configuration::{Block, Module, ModuleTree, Reference, qualify};
use super::{Options, suppress};

/// The check whose findings are rewritten.
pub(crate) const CHECK_ID: &str = "destroy-provisioner";

/// What became of one resource.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct FixNote {
    /// The resource.
    pub address: String,
    /// The file that declares it.
    pub file: String,
    /// What was done and what the user must do next, or why nothing was done.
    pub message: String,
}

/// The rewrites of a configuration.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct Fix {
    /// The new text of each changed file, by path.
    pub files: BTreeMap<String, String>,
    /// The resources that were rewritten.
    pub fixed: Vec<FixNote>,
    /// The resources that have no safe rewrite.
    pub declined: Vec<FixNote>,
}

type Edit = (Range<usize>, String);

/// A resource block to rewrite.
#[derive(Clone, Copy)]
struct BlockToFix<'a> {
    configuration: &'a ModuleTree,
    rules: &'a Rules,
    module: &'a Module,
    block: &'a Block,
}

/// Rewrites each illegal destroy-time provisioner that is not suppressed and has a safe rewrite.
pub fn fix(configuration: &ModuleTree, rules: &Rules, options: &Options) -> Fix {
    let mut fix = Fix::default();
    let mut edits = BTreeMap::<_, Vec<Edit>>::new();
    for module in &configuration.modules {
        let mut taken = BTreeSet::new();
        for block in &module.blocks {
            let Some(file) = configuration.file(block.header) else {
                continue;
            };
            let address = qualify(&module.path, &block.address());
            let is_reported = |&(holder, reference): &(&Block, &Reference)| {
                !suppress::by_option(options, CHECK_ID, &address, Some(&file.path))
                    && !suppress::by_comment(
                        configuration,
                        CHECK_ID,
                        reference.place,
                        &[block, holder],
                    )
            };
            if !illegal_references(block).iter().any(is_reported) {
                continue;
            }
            let subject = BlockToFix {
                configuration,
                rules,
                module,
                block,
            };
            let (list, message) = match subject.rewrite(&mut taken) {
                Ok((made, message)) => {
                    edits.entry(block.header.file).or_default().extend(made);
                    (&mut fix.fixed, message)
                }
                Err(reason) => (
                    &mut fix.declined,
                    format!("Not rewritten, because {reason}."),
                ),
            };
            let file = file.path.clone();
            list.push(FixNote {
                address,
                file,
                message,
            });
        }
    }
    for (index, edits) in edits {
        if let Some(file) = configuration.files.get(index) {
            let text = splice(&file.text, 0..file.text.len(), edits);
            fix.files.insert(file.path.clone(), file.saved(text));
        }
    }
    fix
}

/// Why [`fix`] would decline `block`.
pub(super) fn obstacle(
    configuration: &ModuleTree,
    rules: &Rules,
    module: &Module,
    block: &Block,
) -> Option<String> {
    let subject = BlockToFix {
        configuration,
        rules,
        module,
        block,
    };
    subject.rewrite(&mut BTreeSet::new()).err()
}

/// Whether Terraform or OpenTofu allows this reference in a destroy-time provisioner.
fn is_legal(words: &[&str]) -> bool {
    matches!(
        words,
        ["self" | "path" | "terraform" | "tofu", ..] | ["count", "index"] | ["each", "key"]
    )
}

/// `when` and `on_failure` take keywords, which only look like references.
fn takes_keyword(attribute: &str) -> bool {
    matches!(attribute, "when" | "on_failure")
}

/// The references that Terraform refuses, each with the provisioner or connection that has it.
pub(super) fn illegal_references(resource: &Block) -> Vec<(&Block, &Reference)> {
    let mut holders = Vec::new();
    for provisioner in resource.destroy_provisioners() {
        holders.push(provisioner);
        holders.extend(provisioner.nested("connection"));
    }
    if !holders.is_empty() {
        holders.extend(resource.nested("connection"));
    }
    let references = holders.into_iter().flat_map(|holder| {
        let attributes = holder.attributes.iter().filter(|a| !takes_keyword(&a.name));
        attributes
            .flat_map(|a| &a.references)
            .map(move |r| (holder, r))
    });
    references.filter(|(_, r)| !is_legal(&r.words())).collect()
}

impl BlockToFix<'_> {
    /// The edits and what to tell the user, or a reason that follows "because".
    fn rewrite(self, taken: &mut BTreeSet<String>) -> Result<(Vec<Edit>, String), String> {
        let file = self.configuration.file(self.block.header);
        let Some(file) = file.filter(|file| !file.is_json()) else {
            return Err("JSON files are not rewritten".to_owned());
        };
        if self.block.kind != "resource" {
            return Err("a `removed` block has no resource left to depend on".to_owned());
        }
        if let Some(edits) = self.with_self() {
            return Ok((edits, "Now refers to itself as `self`.".to_owned()));
        }
        companion::rewrite(self, file, taken)
    }

    /// How another resource with the same `count` or `for_each` names the matching instance.
    fn instance(self) -> String {
        let address = self.block.address();
        match ["count", "for_each"].map(|name| self.module.argument(&address, name)) {
            [Some(_), _] => address + "[count.index]",
            [_, Some(_)] => address + "[each.key]",
            _ => address,
        }
    }

    /// The edits in place, if every illegal reference is to the instance itself.
    fn with_self(self) -> Option<Vec<Edit>> {
        let instance = self.instance();
        let edit = |(_, reference): (&Block, &Reference)| {
            let rest = self
                .configuration
                .text(reference.place)
                .strip_prefix(&instance)?;
            let start = reference.place.start;
            let range = start..start + instance.len();
            rest.starts_with('.').then(|| (range, "self".to_owned()))
        };
        illegal_references(self.block)
            .into_iter()
            .map(edit)
            .collect()
    }
}

/// The part of `text` in `range`, after `edits`, which do not overlap.
fn splice(text: &str, range: Range<usize>, mut edits: Vec<Edit>) -> String {
    edits.sort_by_cached_key(|(range, _)| range.start);
    let (mut result, mut done) = (String::new(), range.start);
    for (range, replacement) in edits {
        result += text.get(done..range.start).unwrap_or_default();
        result += &replacement;
        done = range.end;
    }
    result + text.get(done..range.end).unwrap_or_default()
}
