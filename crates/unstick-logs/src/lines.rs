//! Chunks of bytes to numbered lines without colour.

use std::borrow::Cow;

use bstr::ByteSlice;
use unstick_core::diagnose::layout::{has_colour, without_colour};

/// What a line has beyond this is skipped. A `-json` diagnostic is one line, and can be long.
pub(super) const LONGEST_LINE: usize = 1 << 20;
const BLOCK: usize = 1 << 16;

#[derive(Debug, Default)]
pub(super) struct Lines {
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
    /// How many line feeds have been read.
    read: u64,
    /// The last line was handed on before its line feed came.
    has_ended: bool,
    plain: String,
}

impl Lines {
    /// A carriage return also ends a line, as progress bars use it, but does not count as one.
    pub fn feed(&mut self, chunk: &[u8], mut each: impl FnMut(u64, &str)) {
        // Many lines are decoded at once, which is much quicker, but no more than stay in cache.
        for block in chunk.chunks(BLOCK) {
            let Some((first, last)) = line_ends(block) else {
                self.hold(block);
                continue;
            };
            let (whole, tail) = block.split_at(last + 1);
            let (head, middle) = whole.split_at(first);
            self.hold(head);
            if !self.partial.is_empty() {
                self.finish(&mut each);
                self.has_ended = true;
            }
            self.split(&text(middle), &mut each);
            self.hold(tail);
        }
    }

    pub fn finish(&mut self, mut each: impl FnMut(u64, &str)) {
        if !self.partial.is_empty() {
            let line = text(&self.partial);
            each(self.read + 1, without_colour(&line, &mut self.plain));
            self.partial.clear();
        }
    }

    fn split(&mut self, lines: &str, mut each: impl FnMut(u64, &str)) {
        let is_coloured = has_colour(lines);
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', lines.as_bytes()) {
            let line = lines.get(start..end).unwrap_or_default();
            if is_coloured && !line.is_empty() {
                each(self.read + 1, without_colour(line, &mut self.plain));
            } else if !(line.is_empty() && self.has_ended) {
                each(self.read + 1, line);
            }
            self.has_ended = lines.as_bytes().get(end) == Some(&b'\r');
            self.read += u64::from(!self.has_ended);
            start = end + 1;
        }
    }

    fn hold(&mut self, bytes: &[u8]) {
        let room = LONGEST_LINE - self.partial.len();
        self.partial.extend(bytes.get(..room).unwrap_or(bytes));
    }
}

/// The places of the first and the last line end.
fn line_ends(bytes: &[u8]) -> Option<(usize, usize)> {
    memchr::memchr2(b'\n', b'\r', bytes).zip(memchr::memrchr2(b'\n', b'\r', bytes))
}

fn text(bytes: &[u8]) -> Cow<'_, str> {
    let text = bytes.to_str_lossy();
    // A web page keeps a log's layout with no-break spaces.
    match memchr::memchr(0xc2, bytes) {
        Some(_) => text.replace('\u{a0}', " ").into(),
        None => text,
    }
}
