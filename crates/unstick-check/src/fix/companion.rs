//! Moves a resource's destroy-time provisioners to a companion resource after it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::hoist::CompanionInputs;
use super::{BlockToFix, Edit, splice, takes_keyword};
use crate::configuration::{Block, File, qualify};
use unstick_hcl as hcl;

/// A type of resource that can be the companion.
struct Holder {
    kind: &'static str,
    /// How a provisioner names the recorded values.
    input: &'static str,
    advice: &'static str,
}

const TERRAFORM_DATA: Holder = Holder {
    kind: "terraform_data",
    input: "self.input",
    advice: "It needs Terraform 1.4.",
};

/// For Terraform before 1.4. `triggers` holds only strings, and a change to it runs the provisioners,
/// so the values are JSON under a key whose changes are ignored.
const NULL_RESOURCE: Holder = Holder {
    kind: "null_resource",
    input: "jsondecode(self.triggers.input)",
    advice: "Run `init` for the null provider, pinned below 3.2 while on Terraform 0.12 or 0.13.",
};

pub fn rewrite(
    subject: BlockToFix<'_>,
    file: &File,
    taken: &mut BTreeSet<String>,
) -> Result<(Vec<Edit>, String), String> {
    check_preconditions(subject)?;
    let resource = subject.block;
    let is_old = subject.configuration.stays_below(subject.module, "1.4.0");
    let holder = if is_old {
        NULL_RESOURCE
    } else {
        TERRAFORM_DATA
    };
    let mut inputs = CompanionInputs::new(subject, holder.input);
    let (mut edits, mut moved) = (Vec::new(), Vec::new());
    for (block, stays) in blocks_to_carry(resource) {
        let attributes = block.all_attributes().into_iter();
        let rewritten = attributes.filter(|a| !takes_keyword(&a.name)).map(|a| {
            let text = inputs.rewrite(&a.name, subject.configuration.text(a.value))?;
            Ok((a.value.start..a.value.end, text))
        });
        let rewritten = rewritten.collect::<Result<_, String>>()?;
        let lines = lines_of(file, resource, block);
        moved.push(splice(&file.text, lines.clone(), rewritten));
        edits.extend((!stays).then(|| (lines, String::new())));
    }

    let name = free_name(subject, holder.kind, taken);
    let layout = Layout::of(file, resource);
    let end = hcl::after_line(&file.text, resource.whole.end);
    let last_line_is_open = !file.slice(0, end).ends_with('\n');
    let gap = layout.newline.repeat(1 + usize::from(last_line_is_open));
    let id = subject.instance() + ".id";
    let arguments = if is_old {
        layout.triggers(&id, &inputs.values)
    } else {
        layout.input(&id, &inputs.values)
    };
    let companion = layout.companion(subject, [holder.kind, &name], arguments, &moved);
    edits.push((end..end, gap + &companion));

    let result = splice(&file.text, resource.whole.start..end, edits.clone());
    if !hcl::parse_file(&result, 0).is_ok_and(|blocks| blocks.len() == 2) {
        return Err("its layout would not survive the move".to_owned());
    }
    let message = format!(
        "Moved its destroy-time provisioners to {}. {} Apply once before any destroy or \
         replacement: until that resource is in the state, they do not run.",
        qualify(&subject.module.path, &format!("{}.{name}", holder.kind)),
        holder.advice
    );
    Ok((edits, message))
}

fn check_preconditions(subject: BlockToFix<'_>) -> Result<(), String> {
    let (module, address, kind) = (
        subject.module,
        subject.block.address(),
        subject.block.label(0),
    );
    let reason = if module.declarations(&address).count() > 1 {
        "an override file also declares the resource".to_owned()
    } else if module.is_created_first(&address) {
        "under `create_before_destroy`, its own or a dependent's, it would run before the \
         replacement exists"
            .to_owned()
    } else if !subject.rules.has_stable_id(kind) {
        format!("{kind} is not known to have an `id` that changes only when it is replaced")
    } else if subject.configuration.stays_below(module, "0.12.20") {
        "the rewrite needs Terraform 0.12.20: raise `required_version` first".to_owned()
    } else {
        return Ok(());
    };
    Err(reason)
}

/// The blocks that the companion needs, in order, each with whether the resource keeps it too.
fn blocks_to_carry(resource: &Block) -> Vec<(&Block, bool)> {
    let mut blocks: Vec<_> = resource
        .destroy_provisioners()
        .map(|b| (b, false))
        .collect();
    if blocks
        .iter()
        .any(|(block, _)| block.label(0) != "local-exec")
    {
        let others_remain = resource.nested("provisioner").count() > blocks.len();
        blocks.extend(resource.nested("connection").map(|b| (b, others_remain)));
    }
    blocks.sort_by_cached_key(|(block, _)| block.whole.start);
    blocks
}

/// The whole lines of `block`, with the comments and blank lines that lead up to it.
fn lines_of(file: &File, resource: &Block, block: &Block) -> Range<usize> {
    let (attributes, blocks, start) = (&resource.attributes, &resource.blocks, block.whole.start);
    let attribute = attributes.get(
        attributes
            .partition_point(|a| a.place.end <= start)
            .wrapping_sub(1),
    );
    let sibling = blocks.get(
        blocks
            .partition_point(|b| b.whole.end <= start)
            .wrapping_sub(1),
    );
    let previous = attribute
        .map(|a| a.place.end)
        .max(sibling.map(|b| b.whole.end));
    let next_line = |offset| hcl::after_line(&file.text, offset);
    next_line(previous.unwrap_or(resource.header.end))..next_line(block.whole.end)
}

fn free_name(subject: BlockToFix<'_>, kind: &str, taken: &mut BTreeSet<String>) -> String {
    let mut name = format!("{}_destroy", subject.block.label(1));
    let is_declared = |name: &str| {
        let mut blocks = subject.module.declarations(&format!("{kind}.{name}"));
        blocks.next().is_some()
    };
    while is_declared(&name) || !taken.insert(name.clone()) {
        name = format!("{}_{name}", subject.block.label(0));
    }
    name
}

/// The file's own line ending and indentation.
struct Layout<'a> {
    newline: &'static str,
    indent: &'a str,
}

impl<'a> Layout<'a> {
    fn of(file: &'a File, resource: &Block) -> Self {
        let line = |block: &Block| file.line(file.line_of(block.whole.start));
        let first = resource.blocks.first().map_or("", line);
        let indent = first.strip_suffix(first.trim_start());
        Self {
            newline: if line(resource).ends_with("\r\n") {
                "\r\n"
            } else {
                "\n"
            },
            indent: indent.filter(|indent| !indent.is_empty()).unwrap_or("  "),
        }
    }

    /// `template` with the file's line ending for each line break, and its indentation for each tab.
    fn lay(&self, template: &str) -> String {
        template
            .replace('\n', self.newline)
            .replace('\t', self.indent)
    }

    /// The aligned lines of an object's members, at `depth`.
    fn entries(&self, values: &[(String, String)], depth: usize) -> String {
        let (indent, newline) = (self.indent.repeat(depth), self.newline);
        // `format!` panics on a width of 65,536.
        let width = values
            .iter()
            .map(|(key, _)| key.len().min(200))
            .max()
            .unwrap_or(0);
        let entry =
            |(key, value): &(String, String)| format!("{indent}{key:width$} = {value}{newline}");
        values.iter().map(entry).collect()
    }

    /// The arguments of a `terraform_data`.
    fn input(&self, id: &str, values: &[(String, String)]) -> String {
        self.lay(&format!("\ttriggers_replace = {id}\n\n\tinput = {{\n"))
            + &self.entries(values, 2)
            + &self.lay("\t}\n")
    }

    /// The arguments of a `null_resource`.
    fn triggers(&self, id: &str, values: &[(String, String)]) -> String {
        self.lay(&format!("\ttriggers = {{\n\t\tid = {id}\n\t\tinput = jsonencode({{\n"))
            + &self.entries(values, 3)
            + &self.lay(
                "\t\t})\n\t}\n\n\
                 \t# A changed input would run the provisioners. To record one, `terraform taint` this.\n\
                 \tlifecycle {\n\t\tignore_changes = [triggers[\"input\"]]\n\t}\n",
            )
    }

    fn companion(
        &self,
        subject: BlockToFix<'_>,
        [kind, name]: [&str; 2],
        arguments: String,
        moved: &[String],
    ) -> String {
        let Self { newline, indent } = self;
        let mut sections = Vec::new();
        let repetition = ["count", "for_each"].map(|name| subject.block.attribute(name));
        for attribute in repetition.into_iter().flatten() {
            let value = subject.configuration.text(attribute.value);
            sections.push(format!("{indent}{} = {value}{newline}", attribute.name));
        }
        sections.push(arguments);
        let without_gap = |lines: &String| {
            let lines = lines.split_inclusive('\n');
            lines.skip_while(|line| line.trim().is_empty()).collect()
        };
        sections.extend(moved.iter().map(without_gap));
        format!(
            "# Is destroyed before {}, and runs its destroy-time provisioners.{newline}\
             resource \"{kind}\" \"{name}\" {{{newline}{}}}{newline}",
            subject.block.address(),
            sections.join(newline)
        )
    }
}
