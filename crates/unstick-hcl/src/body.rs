//! Blocks and attributes.

use crate::cursor::{Cursor, SyntaxError, check_labels};
use crate::{Attribute, Block, Span};

impl Cursor<'_> {
    pub fn file(&mut self, file: usize) -> Result<Vec<Block>, SyntaxError> {
        let mut root = Block::default();
        self.lines(file, &mut root)?;
        match self.peek() {
            None => Ok(root.blocks),
            Some(_) => self.expected("an argument or a block"),
        }
    }

    /// Reads one attribute or block a line, up to a `}` or the end.
    fn lines(&mut self, file: usize, into: &mut Block) -> Result<(), SyntaxError> {
        loop {
            while self.eat("\n") {}
            if matches!(self.peek(), None | Some(b'}')) {
                return Ok(());
            }
            let start = self.next_start();
            let name = self.name("an argument or a block")?.to_owned();
            if self.peek() == Some(b'=') {
                into.attributes.push(self.attribute(file, start, name)?);
            } else {
                into.blocks
                    .push(self.nested(|cursor| cursor.block(file, start, name))?);
            }
            if !matches!(self.peek(), None | Some(b'\n')) {
                return self.expected("the end of the line");
            }
        }
    }

    fn attribute(
        &mut self,
        file: usize,
        start: usize,
        name: String,
    ) -> Result<Attribute, SyntaxError> {
        self.require("=")?;
        let value = self.expression()?;
        Ok(Attribute {
            name,
            place: Span::new(file, start..self.at),
            literal: value.literal(),
            references: value.references(file),
            value: Span::new(file, value.span),
            ..Attribute::default()
        })
    }

    fn block(&mut self, file: usize, start: usize, kind: String) -> Result<Block, SyntaxError> {
        let mut block = Block {
            kind,
            ..Block::default()
        };
        while self.peek() != Some(b'{') {
            block.labels.push(self.label()?);
        }
        check_labels(&block.labels, self.text, start)?;
        block.header = Span::new(file, start..self.at);
        self.take(1);
        if self.eat("\n") {
            self.lines(file, &mut block)?;
        } else if self.peek() != Some(b'}') {
            let start = self.next_start();
            let name = self.name("an argument")?.to_owned();
            block.attributes.push(self.attribute(file, start, name)?);
        }
        if self.peek().is_none() {
            return Err(self.fault(start, "a `}` to close this block"));
        }
        self.require("}")?;
        block.whole = Span::new(file, start..self.at);
        Ok(block)
    }

    fn label(&mut self) -> Result<String, SyntaxError> {
        if self.peek() != Some(b'"') {
            return self.name("`=`, a label or `{`").map(str::to_owned);
        }
        match self.quoted()?.text() {
            Some(label) => Ok(label.to_owned()),
            None => self.expected("a label with no interpolation"),
        }
    }
}
