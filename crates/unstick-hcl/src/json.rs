//! Reads HCL's JSON syntax, in which only a schema tells blocks from attributes.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Attribute, Block, Reference, Span};
use crate::SyntaxError;

/// How many labels a block of `kind` has within `parent`, for the blocks that the checks read.
fn label_count(parent: &str, kind: &str) -> Option<usize> {
    match (parent, kind) {
        ("", "resource" | "data" | "ephemeral") => Some(2),
        ("", "provider" | "module" | "variable" | "output") => Some(1),
        ("resource" | "removed", "provisioner") => Some(1),
        ("", "terraform" | "locals" | "removed") | ("terraform", "required_providers") => Some(0),
        ("resource" | "removed" | "provisioner", "connection") => Some(0),
        ("resource", "lifecycle") => Some(0),
        _ => None,
    }
}

/// The blocks of the `.tf.json` file with the index `file`.
pub fn parse(text: &str, file: usize) -> Result<Vec<Block>, SyntaxError> {
    // Parsing it whole first bounds the nesting and gives a fault its line.
    let fault = |line, message| Err(SyntaxError { line, message });
    match serde_json::from_str(text) {
        Ok(Value::Object(_) | Value::Array(_)) => {}
        Ok(_) => return fault(1, "expected a JSON object".to_owned()),
        Err(error) => return fault(error.line(), format!("invalid JSON: {error}")),
    }
    let mut root = Block::default();
    Reader { text, file }.fill(&mut root, text.trim())?;
    Ok(root.blocks)
}

struct Reader<'a> {
    text: &'a str,
    file: usize,
}

impl<'a> Reader<'a> {
    fn place(&self, raw: &str) -> Span {
        let start = raw.as_ptr().addr() - self.text.as_ptr().addr();
        Span::new(self.file, start..start + raw.len())
    }

    fn fill(&self, block: &mut Block, body: &'a str) -> Result<(), SyntaxError> {
        for (key, value) in members(body) {
            let name = unquote(key);
            if let Some(labels) = label_count(&block.kind, &name) {
                let header = self.place(key);
                self.open(&name, &[], labels, header, value, &mut block.blocks)?;
                continue;
            }
            let mut references = Vec::new();
            if name != "//" {
                self.references(value, &mut references);
            }
            let templated = value.contains("${") || value.contains("%{");
            let literal = serde_json::from_str(value).ok().filter(|_| !templated);
            block.attributes.push(Attribute {
                name,
                place: self.place(key),
                value: self.place(value),
                literal: literal.unwrap_or_default(),
                references,
                ..Attribute::default()
            });
        }
        Ok(())
    }

    /// Descends through `missing` levels of labels, at any of which an array repeats the block.
    fn open(
        &self,
        kind: &str,
        labels: &[String],
        missing: usize,
        header: Span,
        value: &'a str,
        into: &mut Vec<Block>,
    ) -> Result<(), SyntaxError> {
        crate::cursor::check_labels(labels, self.text, header.start)?;
        if let Some(missing) = missing.checked_sub(1) {
            for (key, value) in members(value) {
                let labels = [labels, &[unquote(key)]].concat();
                self.open(kind, &labels, missing, self.place(key), value, into)?;
            }
            return Ok(());
        }
        for body in elements(value) {
            let mut block = Block {
                kind: kind.to_owned(),
                labels: labels.to_vec(),
                header,
                whole: self.place(body),
                ..Block::default()
            };
            self.fill(&mut block, body)?;
            into.push(block);
        }
        Ok(())
    }

    fn references(&self, value: &'a str, into: &mut Vec<Reference>) {
        if !value.contains("${") && !value.contains("%{") {
            return;
        }
        if value.starts_with('[') {
            for element in elements(value) {
                self.references(element, into);
            }
        } else if value.starts_with('{') {
            for (key, member) in members(value) {
                self.references(key, into);
                self.references(member, into);
            }
        } else if let Ok(template) = crate::parse::parse_template(&unquote(value)) {
            let found = template.references(self.file);
            let place = self.place(value);
            into.extend(found.into_iter().map(|r| Reference { place, ..r }));
        }
    }
}

fn unquote(raw: &str) -> String {
    serde_json::from_str(raw).unwrap_or_default()
}

/// An array's elements, or else the value alone.
fn elements(value: &str) -> Vec<&str> {
    let elements = serde_json::from_str::<Vec<&RawValue>>(value);
    elements.map_or(vec![value], |all| all.iter().map(|e| e.get()).collect())
}

/// The keys and values of an object or an array of objects, in order and with repeats.
fn members(value: &str) -> Vec<(&str, &str)> {
    let of = |object| serde_json::Deserializer::from_str(object).deserialize_map(Members);
    elements(value).into_iter().flat_map(of).flatten().collect()
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(&'a str, &'a str)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            members.push((key.get(), value.get()));
        }
        Ok(members)
    }
}
