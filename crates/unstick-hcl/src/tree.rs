//! Expressions, told apart only as far as finding and moving references needs.

use std::ops::Range;

use serde_json::Value;

use crate::{Reference, Span};

/// A node of an expression.
#[derive(Debug)]
pub struct Expression {
    /// Its offsets in the parsed text.
    pub span: Range<usize>,
    /// What it is, with its parts.
    pub kind: ExpressionKind,
}

/// The sorts of expression.
#[derive(Debug)]
pub enum ExpressionKind {
    /// `true` or `false`.
    Bool(bool),
    /// A number or `null`.
    Constant,
    /// A string with no interpolation, a literal part of a template, or a bare object key.
    Text(String),
    /// A string with interpolations or directives.
    Template(Vec<Expression>),
    /// A name and the steps from it.
    Reference(String, Vec<Accessor>),
    /// A function's name and arguments.
    Call(String, Vec<Expression>),
    /// Keys and values.
    Object(Vec<(Expression, Expression)>),
    /// A list in brackets.
    Tuple(Vec<Expression>),
    /// Anything else whose parts are all evaluated, such as parentheses or arithmetic.
    Group(Vec<Expression>),
    /// A conditional, a `for` or a logical operation: `head` decides whether `rest` is evaluated,
    /// with `names` bound.
    Guarded {
        /// The condition or the collection.
        head: Box<Expression>,
        /// The variables of a `for`.
        names: Vec<String>,
        /// The parts that depend on `head`.
        rest: Vec<Expression>,
    },
}

/// One step of a reference into a value.
#[derive(Debug)]
pub struct Accessor {
    /// The end of what it steps from.
    pub start: usize,
    /// What it selects.
    pub kind: AccessorKind,
}

/// The ways to step into a value.
#[derive(Debug)]
pub enum AccessorKind {
    /// `.name`
    Name(String),
    /// `[index]`
    Index(Expression),
    /// `[*]` or `.*`
    Splat,
}

impl Accessor {
    /// The name, if it steps by one.
    pub fn name(&self) -> Option<&str> {
        match &self.kind {
            AccessorKind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The index, if it steps by one.
    pub fn index(&self) -> Option<&Expression> {
        match &self.kind {
            AccessorKind::Index(index) => Some(index),
            _ => None,
        }
    }
}

impl Expression {
    /// The string, if it is a literal one.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            ExpressionKind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The names in a reference, and none for any other expression.
    pub fn words(&self) -> Vec<&str> {
        let ExpressionKind::Reference(root, steps) = &self.kind else {
            return Vec::new();
        };
        [root.as_str()]
            .into_iter()
            .chain(steps.iter().filter_map(Accessor::name))
            .collect()
    }

    /// An object's members whose keys are not computed.
    pub fn members(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)> {
        let members = match &self.kind {
            ExpressionKind::Object(members) => members.as_slice(),
            _ => &[],
        };
        members
            .iter()
            .filter_map(|(key, value)| Some((key.text()?, value)))
    }

    /// A boolean, a string, or the strings in an object or a tuple; else null.
    pub fn literal(&self) -> Value {
        match &self.kind {
            ExpressionKind::Bool(flag) => Value::Bool(*flag),
            ExpressionKind::Object(_) => self
                .members()
                .filter_map(|(k, v)| Some((k, v.text()?)))
                .collect(),
            ExpressionKind::Tuple(items) => items.iter().filter_map(Self::text).collect(),
            _ => self.text().into(),
        }
    }

    /// The expressions directly within it.
    pub fn children(&self) -> Vec<&Self> {
        match &self.kind {
            ExpressionKind::Bool(_) | ExpressionKind::Constant | ExpressionKind::Text(_) => {
                Vec::new()
            }
            ExpressionKind::Template(parts)
            | ExpressionKind::Call(_, parts)
            | ExpressionKind::Tuple(parts)
            | ExpressionKind::Group(parts) => parts.iter().collect(),
            ExpressionKind::Reference(_, steps) => {
                steps.iter().filter_map(Accessor::index).collect()
            }
            ExpressionKind::Object(members) => members
                .iter()
                .flat_map(|(key, value)| [key, value])
                .collect(),
            ExpressionKind::Guarded { head, rest, .. } => {
                [&**head].into_iter().chain(rest).collect()
            }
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
            ExpressionKind::Reference(root, _) if !bound.contains(&root) => found.push(Reference {
                parts: self.words().into_iter().map(str::to_owned).collect(),
                place: Span::new(file, self.span.clone()),
            }),
            ExpressionKind::Guarded { head, names, rest } => {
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
