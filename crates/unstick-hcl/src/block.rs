//! Blocks as the checks see them, whether they came from HCL, from JSON or from a plan.

use std::sync::OnceLock;

use serde_json::Value;

use crate::{Expression, Reference, Span};

/// An argument: `name = value`.
#[derive(Debug, Default)]
pub struct Attribute {
    /// What stands before the `=`.
    pub name: String,
    /// The name and the value.
    pub place: Span,
    /// The value alone.
    pub value: Span,
    /// The value if it is a literal, or the literal strings in it; else null.
    pub literal: Value,
    /// What the value refers to.
    pub references: Vec<Reference>,
    /// The value parsed again, for the few whose members matter. Its spans start from `value`.
    pub parsed: OnceLock<Option<Box<Expression>>>,
}

impl Attribute {
    /// Terraform converts the string to a boolean.
    pub fn is_true(&self) -> bool {
        self.literal == true || self.literal == "true"
    }

    /// The references in `part` of its value.
    pub fn references_in(&self, part: Span) -> impl Iterator<Item = &Reference> {
        let all = self.references.iter();
        all.filter(move |r| part == self.value || (part.start..part.end).contains(&r.place.start))
    }
}

/// A block, such as `resource "aws_vpc" "a" { … }`.
#[derive(Debug, Default)]
pub struct Block {
    /// The first word, such as `resource`.
    pub kind: String,
    /// The words between that and the body.
    pub labels: Vec<String>,
    /// The kind and the labels.
    pub header: Span,
    /// The header and the body.
    pub whole: Span,
    /// Its own arguments.
    pub attributes: Vec<Attribute>,
    /// The blocks directly within it.
    pub blocks: Vec<Block>,
}

impl Block {
    /// Its own argument of this name.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|a| a.name == name)
    }

    /// That argument, if it is a literal string.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.attribute(name)?.literal.as_str()
    }

    /// The label at `index`, or else an empty string.
    pub fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", String::as_str)
    }

    /// The blocks of this kind directly within it.
    pub fn nested(&self, kind: &'static str) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    /// Its attributes and those of the blocks within it.
    pub fn all_attributes(&self) -> Vec<&Attribute> {
        let nested = self.blocks.iter().flat_map(Block::all_attributes);
        self.attributes.iter().chain(nested).collect()
    }

    /// The provisioners with `when = destroy`, quoted or not.
    pub fn destroy_provisioners(&self) -> impl Iterator<Item = &Block> {
        self.nested("provisioner").filter(|provisioner| {
            provisioner.attribute("when").is_some_and(|when| {
                when.literal == "destroy" || when.references.iter().any(|r| r.parts == ["destroy"])
            })
        })
    }

    /// How its own module refers to it: `aws_vpc.a`, `data.aws_vpc.a`, `var.a`, `provider.aws.b`.
    pub fn address(&self) -> String {
        let labels = self.labels.join(".");
        match (self.kind.as_str(), self.text("alias")) {
            ("resource", _) => labels,
            ("variable", _) => format!("var.{labels}"),
            ("provider", Some(alias)) => format!("provider.{labels}.{alias}"),
            ("removed", _) => self.attribute("from").map_or(labels, |from| {
                let written = from.references.first().map(|r| r.parts.join("."));
                written.unwrap_or_else(|| from.literal.as_str().unwrap_or_default().to_owned())
            }),
            (kind, _) => format!("{kind}.{labels}"),
        }
    }
}
