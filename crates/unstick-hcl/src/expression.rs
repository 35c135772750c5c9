//! Expressions. Nothing is evaluated, so operators need no precedence.

use crate::cursor::Cursor;
use crate::{Accessor, AccessorKind, Expression, ExpressionKind, SyntaxError};

const OPERATORS: [&str; 13] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "+", "-", "*", "/", "%",
];

pub fn guarded(head: Expression, names: Vec<String>, rest: Vec<Expression>) -> ExpressionKind {
    ExpressionKind::Guarded {
        head: Box::new(head),
        names,
        rest,
    }
}

impl Cursor<'_> {
    /// What was read from `start` to here.
    pub fn since(&self, start: usize, kind: ExpressionKind) -> Expression {
        Expression {
            span: start..self.at,
            kind,
        }
    }

    pub fn expression(&mut self) -> Result<Expression, SyntaxError> {
        self.nested(|cursor| {
            let condition = cursor.operation()?;
            if !cursor.eat("?") {
                return Ok(condition);
            }
            let yes = cursor.expression()?;
            cursor.require(":")?;
            let branches = vec![yes, cursor.expression()?];
            Ok(cursor.since(
                condition.span.start,
                guarded(condition, Vec::new(), branches),
            ))
        })
    }

    fn operation(&mut self) -> Result<Expression, SyntaxError> {
        let first = self.operand()?;
        let (start, mut rest, mut is_logical) = (first.span.start, Vec::new(), false);
        loop {
            let ahead = self.ahead();
            let Some(operator) = OPERATORS.into_iter().find(|o| ahead.starts_with(o)) else {
                break;
            };
            self.take(operator.len());
            is_logical |= matches!(operator, "&&" | "||");
            rest.push(self.operand()?);
        }
        if rest.is_empty() {
            return Ok(first);
        }
        if is_logical {
            return Ok(self.since(start, guarded(first, Vec::new(), rest)));
        }
        rest.insert(0, first);
        Ok(self.since(start, ExpressionKind::Group(rest)))
    }

    fn operand(&mut self) -> Result<Expression, SyntaxError> {
        let start = self.next_start();
        while matches!(self.peek(), Some(b'!' | b'-')) {
            self.take(1);
        }
        let term = self.term()?;
        let steps = self.steps()?;
        let operand = match term.kind {
            ExpressionKind::Reference(root, _) => {
                self.since(term.span.start, ExpressionKind::Reference(root, steps))
            }
            _ if steps.is_empty() => term,
            _ => {
                let indexes = steps.into_iter().filter_map(|step| match step.kind {
                    AccessorKind::Index(index) => Some(index),
                    _ => None,
                });
                self.since(
                    start,
                    ExpressionKind::Group([term].into_iter().chain(indexes).collect()),
                )
            }
        };
        if operand.span.start == start {
            return Ok(operand);
        }
        Ok(self.since(start, ExpressionKind::Group(vec![operand])))
    }

    fn steps(&mut self) -> Result<Vec<Accessor>, SyntaxError> {
        let mut steps = Vec::new();
        loop {
            let start = self.at;
            let kind = match self.ahead().as_bytes() {
                [b'.', b'.', ..] => return Ok(steps),
                [b'.', ..] => self.dotted()?,
                [b'[', ..] => self.enclosed("]", |cursor| {
                    if cursor.eat("*") {
                        Ok(AccessorKind::Splat)
                    } else {
                        cursor.expression().map(AccessorKind::Index)
                    }
                })?,
                _ => return Ok(steps),
            };
            steps.push(Accessor { start, kind });
        }
    }

    fn dotted(&mut self) -> Result<AccessorKind, SyntaxError> {
        self.take(1);
        if self.eat("*") {
            return Ok(AccessorKind::Splat);
        }
        let start = self.next_start();
        match digits(self.ahead()) {
            0 => Ok(AccessorKind::Name(
                self.name("an attribute's name")?.to_owned(),
            )),
            length => {
                self.take(length);
                Ok(AccessorKind::Index(
                    self.since(start, ExpressionKind::Constant),
                ))
            }
        }
    }

    /// Takes an opening bracket, what `parse` reads, and `closer`.
    fn enclosed<T>(
        &mut self,
        closer: &str,
        parse: impl FnOnce(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<T, SyntaxError> {
        self.take(1);
        self.with_breaks(false, |cursor| {
            let inside = parse(cursor)?;
            cursor.require(closer).map(|()| inside)
        })
    }

    fn term(&mut self) -> Result<Expression, SyntaxError> {
        let start = self.next_start();
        let kind = match self.peek() {
            Some(b'"') => return self.quoted(),
            Some(b'<') => return self.heredoc(),
            Some(b'(') => ExpressionKind::Group(vec![self.enclosed(")", Self::expression)?]),
            Some(b'[') => self.enclosed("]", |cursor| {
                if cursor.keyword("for") {
                    cursor.repetition(false)
                } else {
                    cursor.list(b']').map(ExpressionKind::Tuple)
                }
            })?,
            Some(b'{') => self.enclosed("}", |cursor| {
                if cursor.keyword("for") {
                    cursor.repetition(true)
                } else {
                    cursor.with_breaks(true, Self::object)
                }
            })?,
            Some(b'0'..=b'9') => {
                self.take(number(self.ahead()));
                ExpressionKind::Constant
            }
            _ => self.named()?,
        };
        Ok(self.since(start, kind))
    }

    fn named(&mut self) -> Result<ExpressionKind, SyntaxError> {
        let mut name = self.name("an expression")?.to_owned();
        while self.eat("::") {
            name += "::";
            name += self.name("a function's name")?;
        }
        if self.peek() == Some(b'(') {
            return Ok(ExpressionKind::Call(
                name,
                self.enclosed(")", |cursor| cursor.list(b')'))?,
            ));
        }
        Ok(match name.as_str() {
            "true" | "false" => ExpressionKind::Bool(name == "true"),
            "null" => ExpressionKind::Constant,
            _ => ExpressionKind::Reference(name, Vec::new()),
        })
    }

    fn list(&mut self, closer: u8) -> Result<Vec<Expression>, SyntaxError> {
        let mut items = Vec::new();
        while self.peek() != Some(closer) {
            items.push(self.expression()?);
            if closer == b')' && self.eat("...") || !self.eat(",") {
                break;
            }
        }
        Ok(items)
    }

    fn object(&mut self) -> Result<ExpressionKind, SyntaxError> {
        let mut members = Vec::new();
        loop {
            while self.eat("\n") {}
            if self.peek() == Some(b'}') {
                break;
            }
            let mut key = self.expression()?;
            if let ExpressionKind::Reference(name, steps) = &mut key.kind
                && steps.is_empty()
            {
                key.kind = ExpressionKind::Text(std::mem::take(name));
            }
            if !self.eat(":") {
                self.require("=")?;
            }
            members.push((key, self.expression()?));
            if !self.eat(",") && !self.eat("\n") {
                break;
            }
        }
        Ok(ExpressionKind::Object(members))
    }

    /// What follows `for`: the collection, and the names that are bound.
    pub fn loop_head(&mut self) -> Result<(Expression, Vec<String>), SyntaxError> {
        let mut names = vec![self.name("a name after `for`")?.to_owned()];
        if self.eat(",") {
            names.push(self.name("a second name after `for`")?.to_owned());
        }
        if !self.keyword("in") {
            return self.expected("`in`");
        }
        Ok((self.expression()?, names))
    }

    fn repetition(&mut self, is_object: bool) -> Result<ExpressionKind, SyntaxError> {
        let (collection, names) = self.loop_head()?;
        self.require(":")?;
        let mut body = vec![self.expression()?];
        if is_object {
            self.require("=>")?;
            body.push(self.expression()?);
            self.eat("...");
        }
        if self.keyword("if") {
            body.push(self.expression()?);
        }
        Ok(guarded(collection, names, body))
    }
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// The length of the number that `text` starts with.
fn number(text: &str) -> usize {
    let parts: [&[&str]; 2] = [&["."], &["e", "e+", "e-", "E", "E+", "E-"]];
    parts.iter().fold(digits(text), |length, marks| {
        let rest = text.get(length..).unwrap_or_default();
        let with = |mark: &&str| {
            let count = digits(rest.strip_prefix(mark)?);
            (count > 0).then_some(mark.len() + count)
        };
        length + marks.iter().find_map(with).unwrap_or(0)
    })
}
