//! Where things are written in a configuration.

use std::ops::Range;

/// A stretch of one of a configuration's files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    /// The file's index, as it was given to the parser.
    pub file: usize,
    /// The offset of the first byte.
    pub start: usize,
    /// The offset after the last byte.
    pub end: usize,
}

impl Span {
    /// A range of the file with the index `file`.
    pub fn new(file: usize, Range { start, end }: Range<usize>) -> Self {
        Self { file, start, end }
    }
}

/// The default is in no file, like everything that comes from a plan.
impl Default for Span {
    fn default() -> Self {
        Self::new(usize::MAX, 0..0)
    }
}

/// A reference such as `aws_subnet.a[0].id`, without its indexes.
#[derive(Debug, Clone)]
pub struct Reference {
    /// Its names, in order.
    pub parts: Vec<String>,
    /// Where it is written.
    pub place: Span,
}

impl Reference {
    /// Its names, for matching against a pattern.
    pub fn words(&self) -> Vec<&str> {
        self.parts.iter().map(String::as_str).collect()
    }
}
