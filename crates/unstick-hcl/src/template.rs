//! Quoted strings and heredocs.

use super::expression::guarded;
use crate::cursor::Cursor;
use crate::{Expression, ExpressionKind, SyntaxError};

/// What ends a template.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End<'a> {
    Quote,
    Heredoc(&'a str),
    Text,
}

/// What a run of parts stopped at.
#[derive(PartialEq, Eq)]
enum Terminator<'a> {
    End,
    Directive(&'a str),
}

impl<'a> Cursor<'a> {
    pub fn quoted(&mut self) -> Result<Expression, SyntaxError> {
        self.take(1);
        self.template(self.at - 1, End::Quote)
    }

    pub fn heredoc(&mut self) -> Result<Expression, SyntaxError> {
        let start = self.next_start();
        if !self.eat("<<-") && !self.eat("<<") {
            return self.expected("an expression");
        }
        let marker = self.name("a heredoc's marker")?;
        if !self.rest().starts_with('\n') && !self.rest().starts_with("\r\n") {
            return self.expected("a line break after the heredoc's marker");
        }
        self.template(start, End::Heredoc(marker))
    }

    /// Reads the rest of the template that opened at `start`.
    pub fn template(&mut self, start: usize, end: End<'a>) -> Result<Expression, SyntaxError> {
        let mut parts = Vec::new();
        if self.parts(start, end, &mut parts)? != Terminator::End {
            return self.expected("an `if` or `for` before this directive");
        }
        let kind = match parts.as_mut_slice() {
            [
                Expression {
                    kind: ExpressionKind::Text(text),
                    ..
                },
            ] if !matches!(end, End::Heredoc(_)) => ExpressionKind::Text(std::mem::take(text)),
            _ => ExpressionKind::Template(parts),
        };
        Ok(self.since(start, kind))
    }

    fn parts(
        &mut self,
        opened: usize,
        end: End<'a>,
        into: &mut Vec<Expression>,
    ) -> Result<Terminator<'a>, SyntaxError> {
        loop {
            let (start, mut text) = (self.at, String::new());
            let is_over = self.literal(end, &mut text);
            let is_over = is_over.map_err(|what| self.fault(opened, what))?;
            into.push(self.since(start, ExpressionKind::Text(text)));
            if is_over {
                return Ok(Terminator::End);
            }
            let (start, is_directive) = (self.at, self.rest().starts_with('%'));
            self.at += 2 + usize::from(self.rest().get(2..3) == Some("~"));
            if !is_directive {
                into.push(self.braced(Self::expression)?);
                continue;
            }
            let kind = match self.with_breaks(false, |cursor| cursor.name("a directive"))? {
                "if" => {
                    let condition = self.braced(Self::expression)?;
                    guarded(condition, Vec::new(), self.governed(opened, end, "endif")?)
                }
                "for" => {
                    let (collection, names) = self.braced(Self::loop_head)?;
                    guarded(collection, names, self.governed(opened, end, "endfor")?)
                }
                other => return self.braced(|_| Ok(Terminator::Directive(other))),
            };
            into.push(self.since(start, kind));
        }
    }

    /// Takes what `parse` reads and the `}` after it.
    fn braced<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<T, SyntaxError> {
        self.with_breaks(false, |cursor| {
            let inside = parse(cursor)?;
            cursor.eat("~");
            cursor.require("}").map(|()| inside)
        })
    }

    /// The parts under a directive, up to `closer`.
    fn governed(
        &mut self,
        opened: usize,
        end: End<'a>,
        closer: &str,
    ) -> Result<Vec<Expression>, SyntaxError> {
        self.nested(|cursor| {
            let (start, mut parts) = (cursor.at, Vec::new());
            let mut stop = cursor.parts(opened, end, &mut parts)?;
            if closer == "endif" && stop == Terminator::Directive("else") {
                stop = cursor.parts(opened, end, &mut parts)?;
            }
            if stop != Terminator::Directive(closer) {
                return Err(cursor.fault(start, &format!("`%{{{closer}}}`")));
            }
            Ok(vec![cursor.since(start, ExpressionKind::Template(parts))])
        })
    }

    /// Reads text up to a `${` or `%{`, or through the template's end, and says whether it ended.
    fn literal(&mut self, end: End<'_>, text: &mut String) -> Result<bool, &'static str> {
        loop {
            let rest = self.rest();
            let plain = rest
                .bytes()
                .position(|b| matches!(b, b'$' | b'%' | b'"' | b'\\' | b'\n'));
            let (plain, rest) = rest
                .split_at_checked(plain.unwrap_or(rest.len()))
                .unwrap_or_default();
            *text += plain;
            self.at += plain.len();
            let (length, meaning) = match (rest.as_bytes(), end) {
                ([], End::Text) => return Ok(true),
                ([], End::Heredoc(_)) => return Err("a closing marker for this heredoc"),
                ([] | [b'\n', ..], End::Quote) => return Err("a closing quote on the same line"),
                ([b'$' | b'%', b'{', ..], _) => return Ok(false),
                ([b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..], _) => (3, rest.get(1..3)),
                ([b'"', ..], End::Quote) => {
                    self.at += 1;
                    return Ok(true);
                }
                // Escapes other than these are kept as they are written.
                ([b'\\', b'"' | b'\\', ..], End::Quote) => (2, rest.get(1..2)),
                ([b'\n', ..], End::Heredoc(marker)) => {
                    let line = rest.split('\n').nth(1).unwrap_or_default();
                    if line.trim() == marker {
                        self.at += 1 + line.trim_end().len();
                        return Ok(true);
                    }
                    (1, rest.get(..1))
                }
                _ => (1, rest.get(..1)),
            };
            *text += meaning.unwrap_or_default();
            self.at += length;
        }
    }
}
