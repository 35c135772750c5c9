//! The whole input, kept in case it is one error with no frame around it.

use super::frame::cut_middle;
use super::prefix::Line;

/// Past this size, text that looks like a log is not also read as one error.
const SHORT: usize = 16 << 10;
/// The most of an error that is diagnosed.
const LONGEST: usize = 1 << 20;
/// A long error is an API's answer on a few lines. Text of more lines may be anything.
const FEW_LINES: usize = 120;

#[derive(Debug, Default)]
pub(super) struct Paste {
    pub first_line: u64,
    pub text: String,
    bytes: usize,
    lines: usize,
}

impl Paste {
    pub fn push(&mut self, line: &Line) {
        if self.text.is_empty() {
            if line.text.is_empty() {
                return;
            }
            self.first_line = line.number;
        }
        self.text.extend([line.text, "\n"]);
        self.bytes += line.text.len() + 1;
        self.lines += 1;
        if self.lines > FEW_LINES || self.text.len() > LONGEST {
            cut_middle(&mut self.text);
        }
    }

    pub fn is_short(&self) -> bool {
        self.bytes <= SHORT
    }

    /// Whether it can be taken for an error even if no rule knows it.
    pub fn has_an_errors_size(&self) -> bool {
        self.is_short() || self.lines <= FEW_LINES
    }
}
