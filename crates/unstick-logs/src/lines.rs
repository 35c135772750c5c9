//! Chunks of bytes to numbered lines without colour.

use std::borrow::Cow;
use std::sync::LazyLock;

use bstr::ByteSlice;
use memchr::memmem::Finder;
use unstick_core::diagnose::layout::control_sequence_length;

/// What a line has beyond this is skipped. A `-json` diagnostic is one line, and can be long.
pub(super) const LONGEST_LINE: usize = 1 << 20;
const BLOCK: usize = 1 << 16;
const ESCAPE: u8 = 0x1b;
static RESET: LazyLock<Finder> = LazyLock::new(|| Finder::new("[0m"));
/// What editors and web pages show in place of ESC.
const STAND_INS: [&str; 4] = ["^[", "\u{fffd}", "←", "␛"];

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
        let is_coloured = memchr::memchr(ESCAPE, lines.as_bytes()).is_some()
            || RESET.find(lines.as_bytes()).is_some();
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

/// `line` without escape sequences, even those whose ESC a web page or clipboard has dropped.
pub(super) fn without_colour<'a>(line: &'a str, plain: &'a mut String) -> &'a str {
    let bytes = line.as_bytes();
    let opener = match memchr::memchr(ESCAPE, bytes) {
        Some(_) => ESCAPE,
        None if RESET.find(bytes).is_some() => b'[',
        None => return line,
    };
    plain.clear();
    let mut rest = line;
    while let Some(at) = memchr::memchr(opener, rest.as_bytes()) {
        let (before, sequence) = rest.split_at(at);
        if let Some(after) = after_sequence(sequence) {
            plain.push_str(before);
            let mut marks = STAND_INS.iter().filter(|_| opener != ESCAPE);
            let mark = marks.find(|mark| plain.ends_with(*mark));
            plain.truncate(plain.len() - mark.map_or(0, |mark| mark.len()));
            rest = after;
        } else {
            let (kept, after) = rest.split_at(at + 1);
            plain.push_str(kept.trim_end_matches('\x1b'));
            rest = after;
        }
    }
    plain.push_str(rest);
    plain
}

fn after_sequence(text: &str) -> Option<&str> {
    let length = match text.as_bytes() {
        [ESCAPE, b'[', rest @ ..] => 2 + control_sequence_length(rest)?,
        // Links, titles and Buildkite's timestamps.
        [ESCAPE, b']' | b'_', rest @ ..] => match memchr::memchr2(0x07, ESCAPE, rest) {
            Some(end) if rest.get(end) == Some(&ESCAPE) => end + 4,
            Some(end) => end + 3,
            None => text.len(),
        },
        [b'[', rest @ ..] => {
            let end = rest.iter().position(|b| !matches!(b, b'0'..=b'9' | b';'))?;
            (end > 0 && rest.get(end) == Some(&b'm')).then_some(end + 2)?
        }
        _ => return None,
    };
    text.get(length..)
}
