//! Expressions, told apart only as far as finding and moving references needs.

use std::ops::Range;

use serde_json::Value;

use crate::{Place, Reference};

#[derive(Debug)]
pub struct Expression {
    pub span: Range<usize>,
    pub kind: Kind,
}

#[derive(Debug)]
pub enum Kind {
    Bool(bool),
    /// A number or `null`.
    Constant,
    /// A string with no interpolation, a literal part of a template, or a bare object key.
    Text(String),
    Template(Vec<Expression>),
    /// A name and the steps from it.
    Reference(String, Vec<Step>),
    Call(String, Vec<Expression>),
    Object(Vec<(Expression, Expression)>),
    Tuple(Vec<Expression>),
    /// Anything else whose parts are all evaluated, such as parentheses or arithmetic.
    Group(Vec<Expression>),
    /// A conditional, a `for` or a logical operation: `head` decides whether `rest` is evaluated,
    /// with `names` bound.
    Guarded {
        head: Box<Expression>,
        names: Vec<String>,
        rest: Vec<Expression>,
    },
}

#[derive(Debug)]
pub struct Step {
    /// The end of what it steps from.
    pub start: usize,
    pub kind: StepKind,
}

#[derive(Debug)]
pub enum StepKind {
    Name(String),
    Index(Expression),
    Splat,
}

impl Step {
    pub fn name(&self) -> Option<&str> {
        match &self.kind {
            StepKind::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn index(&self) -> Option<&Expression> {
        match &self.kind {
            StepKind::Index(index) => Some(index),
            _ => None,
        }
    }
}

impl Expression {
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The names in a reference, and none for any other expression.
    pub fn words(&self) -> Vec<&str> {
        let Kind::Reference(root, steps) = &self.kind else {
            return Vec::new();
        };
        [root.as_str()]
            .into_iter()
            .chain(steps.iter().filter_map(Step::name))
            .collect()
    }

    /// An object's members whose keys are not computed.
    pub fn members(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)> {
        let members = match &self.kind {
            Kind::Object(members) => members.as_slice(),
            _ => &[],
        };
        members
            .iter()
            .filter_map(|(key, value)| Some((key.text()?, value)))
    }

    /// A boolean, a string, or the strings in an object or a tuple; else null.
    pub fn literal(&self) -> Value {
        match &self.kind {
            Kind::Bool(flag) => Value::Bool(*flag),
            Kind::Object(_) => self
                .members()
                .filter_map(|(k, v)| Some((k, v.text()?)))
                .collect(),
            Kind::Tuple(items) => items.iter().filter_map(Self::text).collect(),
            _ => self.text().into(),
        }
    }

    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Bool(_) | Kind::Constant | Kind::Text(_) => Vec::new(),
            Kind::Template(parts)
            | Kind::Call(_, parts)
            | Kind::Tuple(parts)
            | Kind::Group(parts) => parts.iter().collect(),
            Kind::Reference(_, steps) => steps.iter().filter_map(Step::index).collect(),
            Kind::Object(members) => members
                .iter()
                .flat_map(|(key, value)| [key, value])
                .collect(),
            Kind::Guarded { head, rest, .. } => [&**head].into_iter().chain(rest).collect(),
        }
    }

    /// The references in it, but for the names that its own `for`s bind.
    pub fn references(&self, file: usize) -> Vec<Reference> {
        let mut found = Vec::new();
        self.collect(file, &mut Vec::new(), &mut found);
        found
    }

    fn collect<'a>(&'a self, file: usize, bound: &mut Vec<&'a String>, found: &mut Vec<Reference>) {
        match &self.kind {
            Kind::Reference(root, _) if !bound.contains(&root) => found.push(Reference {
                parts: self.words().into_iter().map(str::to_owned).collect(),
                place: Place::new(file, self.span.clone()),
            }),
            Kind::Guarded { head, names, rest } => {
                head.collect(file, bound, found);
                bound.extend(names);
                rest.iter()
                    .for_each(|part| part.collect(file, bound, found));
                return bound.truncate(bound.len() - names.len());
            }
            _ => {}
        }
        for child in self.children() {
            child.collect(file, bound, found);
        }
    }
}
