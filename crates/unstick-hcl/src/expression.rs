//! Expressions. Nothing is evaluated, so operators need no precedence.

use super::{Cursor, Expression, Fault, Kind, Step, StepKind};

const OPERATORS: [&str; 13] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "+", "-", "*", "/", "%",
];

pub fn guarded(head: Expression, names: Vec<String>, rest: Vec<Expression>) -> Kind {
    Kind::Guarded {
        head: Box::new(head),
        names,
        rest,
    }
}

impl Cursor<'_> {
    /// What was read from `start` to here.
    pub fn since(&self, start: usize, kind: Kind) -> Expression {
        Expression {
            span: start..self.at,
            kind,
        }
    }

    pub fn expression(&mut self) -> Result<Expression, Fault> {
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

    fn operation(&mut self) -> Result<Expression, Fault> {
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
        Ok(self.since(start, Kind::Group(rest)))
    }

    fn operand(&mut self) -> Result<Expression, Fault> {
        let start = self.next_start();
        while matches!(self.peek(), Some(b'!' | b'-')) {
            self.take(1);
        }
        let term = self.term()?;
        let steps = self.steps()?;
        let operand = match term.kind {
            Kind::Reference(root, _) => self.since(term.span.start, Kind::Reference(root, steps)),
            _ if steps.is_empty() => term,
            _ => {
                let indexes = steps.into_iter().filter_map(|step| match step.kind {
                    StepKind::Index(index) => Some(index),
                    _ => None,
                });
                self.since(
                    start,
                    Kind::Group([term].into_iter().chain(indexes).collect()),
                )
            }
        };
        if operand.span.start == start {
            return Ok(operand);
        }
        Ok(self.since(start, Kind::Group(vec![operand])))
    }

    fn steps(&mut self) -> Result<Vec<Step>, Fault> {
        let mut steps = Vec::new();
        loop {
            let start = self.at;
            let kind = match self.ahead().as_bytes() {
                [b'.', b'.', ..] => return Ok(steps),
                [b'.', ..] => self.dotted()?,
                [b'[', ..] => self.enclosed("]", |cursor| {
                    if cursor.eat("*") {
                        Ok(StepKind::Splat)
                    } else {
                        cursor.expression().map(StepKind::Index)
                    }
                })?,
                _ => return Ok(steps),
            };
            steps.push(Step { start, kind });
        }
    }

    fn dotted(&mut self) -> Result<StepKind, Fault> {
        self.take(1);
        if self.eat("*") {
            return Ok(StepKind::Splat);
        }
        let start = self.next_start();
        match digits(self.ahead()) {
            0 => Ok(StepKind::Name(self.name("an attribute's name")?.to_owned())),
            length => {
                self.take(length);
                Ok(StepKind::Index(self.since(start, Kind::Constant)))
            }
        }
    }

    /// Takes an opening bracket, what `parse` reads, and `closer`.
    fn enclosed<T>(
        &mut self,
        closer: &str,
        parse: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.take(1);
        self.with_breaks(false, |cursor| {
            let inside = parse(cursor)?;
            cursor.require(closer).map(|()| inside)
        })
    }

    fn term(&mut self) -> Result<Expression, Fault> {
        let start = self.next_start();
        let kind = match self.peek() {
            Some(b'"') => return self.quoted(),
            Some(b'<') => return self.heredoc(),
            Some(b'(') => Kind::Group(vec![self.enclosed(")", Self::expression)?]),
            Some(b'[') => self.enclosed("]", |cursor| {
                if cursor.keyword("for") {
                    cursor.repetition(false)
                } else {
                    cursor.list(b']').map(Kind::Tuple)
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
                Kind::Constant
            }
            _ => self.named()?,
        };
        Ok(self.since(start, kind))
    }

    fn named(&mut self) -> Result<Kind, Fault> {
        let mut name = self.name("an expression")?.to_owned();
        while self.eat("::") {
            name += "::";
            name += self.name("a function's name")?;
        }
        if self.peek() == Some(b'(') {
            return Ok(Kind::Call(
                name,
                self.enclosed(")", |cursor| cursor.list(b')'))?,
            ));
        }
        Ok(match name.as_str() {
            "true" | "false" => Kind::Bool(name == "true"),
            "null" => Kind::Constant,
            _ => Kind::Reference(name, Vec::new()),
        })
    }

    fn list(&mut self, closer: u8) -> Result<Vec<Expression>, Fault> {
        let mut items = Vec::new();
        while self.peek() != Some(closer) {
            items.push(self.expression()?);
            if closer == b')' && self.eat("...") || !self.eat(",") {
                break;
            }
        }
        Ok(items)
    }

    fn object(&mut self) -> Result<Kind, Fault> {
        let mut members = Vec::new();
        loop {
            while self.eat("\n") {}
            if self.peek() == Some(b'}') {
                break;
            }
            let mut key = self.expression()?;
            if let Kind::Reference(name, steps) = &mut key.kind
                && steps.is_empty()
            {
                key.kind = Kind::Text(std::mem::take(name));
            }
            if !self.eat(":") {
                self.require("=")?;
            }
            members.push((key, self.expression()?));
            if !self.eat(",") && !self.eat("\n") {
                break;
            }
        }
        Ok(Kind::Object(members))
    }

    /// What follows `for`: the collection, and the names that are bound.
    pub fn loop_head(&mut self) -> Result<(Expression, Vec<String>), Fault> {
        let mut names = vec![self.name("a name after `for`")?.to_owned()];
        if self.eat(",") {
            names.push(self.name("a second name after `for`")?.to_owned());
        }
        if !self.keyword("in") {
            return self.expected("`in`");
        }
        Ok((self.expression()?, names))
    }

    fn repetition(&mut self, is_object: bool) -> Result<Kind, Fault> {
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
