//! A position in the text, and the tokens that can be taken there.

const MAX_DEPTH: usize = 128;

pub struct Cursor<'a> {
    pub text: &'a str,
    /// The end of the last token taken. Looking ahead does not move it.
    pub at: usize,
    depth: usize,
    /// Whether a line break is a token, as in a body or an object, or only space, as in brackets.
    breaks_count: bool,
}

fn is_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-') || !c.is_ascii()
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            at: 0,
            depth: 0,
            breaks_count: true,
        }
    }

    fn from(&self, offset: usize) -> &'a str {
        self.text.get(offset..).unwrap_or_default()
    }

    /// The text from here, space included.
    pub fn rest(&self) -> &'a str {
        self.from(self.at)
    }

    /// Where the next token starts.
    pub fn next_start(&self) -> usize {
        let mut at = self.at;
        loop {
            let rest = self.text.as_bytes().get(at..).unwrap_or_default();
            at += match rest {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'\n', ..] if !self.breaks_count => 1,
                [b'#', ..] | [b'/', b'/', ..] => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', inside @ ..] => match memchr::memmem::find(inside, b"*/") {
                    Some(length) => length + 4,
                    None => return at,
                },
                _ => return at,
            };
        }
    }

    /// The text from the next token.
    pub fn ahead(&self) -> &'a str {
        self.from(self.next_start())
    }

    pub fn peek(&self) -> Option<u8> {
        self.ahead().bytes().next()
    }

    /// Takes the next `length` bytes after any space.
    pub fn take(&mut self, length: usize) {
        self.at = self.next_start() + length;
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.ahead().starts_with(token);
        if found {
            self.take(token.len());
        }
        found
    }

    pub fn require(&mut self, token: &str) -> Result<(), SyntaxError> {
        if self.eat(token) {
            Ok(())
        } else {
            self.expected(&format!("`{token}`"))
        }
    }

    fn name_ahead(&self) -> Option<&'a str> {
        let name = self.ahead().split(|c| !is_name(c)).next()?;
        name.starts_with(|c: char| !c.is_ascii_digit() && c != '-')
            .then_some(name)
    }

    pub fn name(&mut self, what: &str) -> Result<&'a str, SyntaxError> {
        let Some(name) = self.name_ahead() else {
            return self.expected(what);
        };
        self.take(name.len());
        Ok(name)
    }

    pub fn keyword(&mut self, word: &str) -> bool {
        self.name_ahead() == Some(word) && self.eat(word)
    }

    /// Runs `parse` one level deeper.
    pub fn nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T, SyntaxError>,
    ) -> Result<T, SyntaxError> {
        if self.depth == MAX_DEPTH {
            return self.expected(&format!("at most {MAX_DEPTH} levels of nesting"));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Runs `parse` with line breaks as tokens or as space.
    pub fn with_breaks<T>(&mut self, count: bool, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.breaks_count, count);
        let result = parse(self);
        self.breaks_count = outer;
        result
    }

    pub fn expected<T>(&self, what: &str) -> Result<T, SyntaxError> {
        Err(self.fault(self.next_start(), what))
    }

    pub fn fault(&self, offset: usize, expected: &str) -> SyntaxError {
        let before = self.text.as_bytes().get(..offset).unwrap_or_default();
        SyntaxError {
            line: memchr::memchr_iter(b'\n', before).count() + 1,
            message: format!("expected {expected}"),
        }
    }
}

/// Why a text does not parse. The message never quotes the text, which may hold a secret.
#[derive(Debug)]
pub struct SyntaxError {
    /// The line at fault, from 1.
    pub line: usize,
    /// What was expected there.
    pub message: String,
}

/// Refuses the labels of the block at `offset` if they are long, since every finding repeats them.
pub fn check_labels(labels: &[String], text: &str, offset: usize) -> Result<(), SyntaxError> {
    match labels.iter().map(String::len).sum() {
        ..=1024_usize => Ok(()),
        _ => Err(Cursor::new(text).fault(offset, "labels of at most 1 KiB")),
    }
}
