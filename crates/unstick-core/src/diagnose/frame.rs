//! Strips what surrounds an error: colour, boxes, timestamps, source excerpts and stack frames.

use std::borrow::Cow;

use memchr::memchr;

use super::layout::{
    Heading, address_line, block_address, excerpt_heading, is_excerpt, split_stamp, without_colour,
};

/// The longest `, in resource "a" "b":` that is looked for.
const MAX_HEADING: usize = 300;

/// An error's own words on one line. A newline is left only between paragraphs.
#[derive(Default)]
pub(super) struct Plain {
    pub text: String,
    /// From Terraform's `with ADDRESS,` line, or else the block that its excerpt is in.
    pub address: Option<String>,
    /// Where the last exception starts, if it was raised while another was being handled.
    pub last_exception: usize,
}

/// What the previous lines have opened.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Prose,
    Excerpt,
    /// A Python frame with this indent: deeper lines are its source.
    Frame(usize),
}

impl Plain {
    pub fn push_message(&mut self, message: &str) {
        let message = without_escapes(message);
        let start = self.text.len();
        let mut within = Within::Prose;
        for line in message.lines().map(without_margin).flat_map(boxed_lines) {
            let words = line.trim_ascii();
            let indent = line.len() - line.trim_ascii_start().len();
            within = match within {
                Within::Frame(depth) if indent > depth => continue,
                Within::Excerpt if is_excerpt(words) => continue,
                _ => self.push_line(words, indent),
            };
        }
        self.end_paragraph();
        self.lift_locations(start);
    }

    /// Takes out, from `start` on, each location that re-wrapping has run into the prose.
    fn lift_locations(&mut self, start: usize) {
        if self.text.get(start..).and_then(inline_location).is_none() {
            return;
        }
        let text = self.text.split_off(start);
        let mut rest = text.as_str();
        while let Some((before, block, after)) = inline_location(rest) {
            let (before, address) = without_address(before);
            let address = address.map(String::from).or_else(|| block_address(block));
            self.address = self.address.take().or(address);
            self.text.extend([before, "\n"]);
            self.push_block(block);
            rest = without_source(after);
        }
        self.text.push_str(rest);
    }

    /// Adds one of a failure's fields in the form that an SDK would print it.
    pub fn push_field(&mut self, key: &str, value: &str) {
        self.text.extend([key, "=\"", value.trim(), "\"\n"]);
    }

    fn push_line(&mut self, line: &str, indent: usize) -> Within {
        if line.starts_with("File \"") && line.contains("\", line ") {
            return Within::Frame(indent);
        }
        if let Some(Heading { block, .. }) = excerpt_heading(line) {
            self.address = self.address.take().or_else(|| block_address(block));
            self.end_paragraph();
            self.push_block(block);
            return Within::Excerpt;
        }
        if let Some(address) = address_line(line) {
            self.address = Some(address.to_owned());
            self.end_paragraph();
        } else if line.starts_with("During handling of the above exception") {
            self.last_exception = self.text.len();
        } else if line.is_empty() || is_stack_frame(line) {
            self.end_paragraph();
        } else {
            if is_trailer(line) {
                self.end_paragraph();
            }
            self.text.extend([line, " "]);
        }
        Within::Prose
    }

    /// The sort of block that an excerpt is in, and a resource's type, are not the user's words.
    fn push_block(&mut self, block: &str) {
        let mut pieces = block.split('"');
        match (pieces.next(), pieces.next()) {
            (Some(sort @ (", in resource " | ", in data ")), Some(kind)) => {
                self.text.extend(["line", sort, "\"", kind, "\"\n"]);
            }
            (Some(", in provider " | ", in ephemeral "), _) => {}
            _ => self.text.push_str("configuration block\n"),
        }
    }

    fn end_paragraph(&mut self) {
        if self.text.ends_with(' ') {
            self.text.pop();
            self.text.push('\n');
        }
    }
}

/// Drops colour codes, undoes JSON's escapes, and makes quotes and spaces ASCII.
fn without_escapes(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let special = |byte: &u8| matches!(byte, 0x1b | b'\\' | 0xc2 | 0xe2 | 0xef);
    if !bytes.iter().fold(false, |any, byte| any | special(byte)) {
        return text.into();
    }
    let quoted_colour = text
        .contains("\\u001b")
        .then(|| text.replace("\\u001b", "\x1b"));
    let mut uncoloured = String::new();
    let mut rest = without_colour(quoted_colour.as_deref().unwrap_or(text), &mut uncoloured);
    let mut plain = String::with_capacity(rest.len());
    while let Some(at) = rest.as_bytes().iter().position(special) {
        let (before, from) = rest.split_at(at);
        let (length, replacement) = unescape(from);
        plain.extend([before, replacement]);
        rest = from.get(length..).unwrap_or_default();
    }
    plain.push_str(rest);
    plain.into()
}

/// The length of the escape or character that starts `text`, and what stands for it.
fn unescape(text: &str) -> (usize, &str) {
    match text.as_bytes() {
        [b'\\', b'u', b'0', b'0', b'2', b'7', ..] => (6, "'"),
        [b'\\', b'u', b'0', b'0', b'2', b'2', ..] => (6, "\""),
        [b'\\', b'u', b'0', b'0', b'3', b'c' | b'e', ..] => (6, " "),
        [b'\\', b'n' | b'r' | b't', ..] => (2, " "),
        [b'\\', b'"' | b'\'' | b'\\', ..] => (1, ""),
        _ => {
            let first = text.chars().next().unwrap_or(' ');
            let replacement = match first {
                '‘' | '’' => "'",
                '“' | '”' => "\"",
                '│' | '┃' | '├' => "|",
                '\u{feff}' | '\u{200b}' => "",
                '\u{a0}' | '\u{2010}'..='\u{2bff}' => " ",
                _ => text.get(..first.len_utf8()).unwrap_or_default(),
            };
            (first.len_utf8(), replacement)
        }
    }
}

/// Drops a CI timestamp and the side of Terraform's box.
fn without_margin(line: &str) -> &str {
    let line = after_stamp(line).unwrap_or(line);
    let line = line.strip_prefix("##[error]").unwrap_or(line);
    line.trim_ascii_start().strip_prefix('|').unwrap_or(line)
}

/// The lines of a box that was flattened onto one line, or else that line.
fn boxed_lines(line: &str) -> impl Iterator<Item = &str> {
    let third_side = memchr::memchr_iter(b'|', line.as_bytes()).nth(2);
    let flattened = third_side.is_some() && !is_excerpt(line.trim_ascii()) && line.contains(" | ");
    line.splitn(if flattened { usize::MAX } else { 1 }, " |")
}

/// The text before `on main.tf line 3`, the block named after it, and the text after that.
fn inline_location(text: &str) -> Option<(&str, &str, &str)> {
    if !text.contains(" line ") {
        return None;
    }
    text.match_indices(" line ").find_map(|(at, word)| {
        let (before, file) = text.get(..at)?.rsplit_once(' ')?;
        let before = before.strip_suffix("on").filter(|_| file.contains(".tf"))?;
        let block = (text.get(at + word.len()..)?).trim_start_matches(|c: char| c.is_ascii_digit());
        let end = block.bytes().take(MAX_HEADING).position(|b| b == b':')?;
        let (block, after) = block.split_at_checked(end + 1)?;
        (end == 0 || block.starts_with(", in ")).then_some((before.trim_end(), block, after))
    })
}

/// Splits a closing `with ADDRESS,` off `text`.
fn without_address(text: &str) -> (&str, Option<&str>) {
    let found = text.rfind("with ").and_then(|at| {
        let (before, line) = text.split_at_checked(at)?;
        Some((before.trim_end(), Some(address_line(line)?)))
    });
    found.unwrap_or((text, None))
}

/// Drops a leading `3: resource "a" "b" {` or `3: name = value`, whose end no line break marks.
fn without_source(text: &str) -> &str {
    let text = text.trim_start();
    if !is_excerpt(text) {
        return text;
    }
    let (mut quoted, mut words, mut assigned) = (false, 0, false);
    let end = text.as_bytes().windows(2).position(|pair| {
        quoted ^= matches!(pair, [b'"', _]);
        let word_ends = !quoted && matches!(pair, [last, b' '] if *last != b' ');
        words += usize::from(word_ends);
        let last = assigned || words == 5 || matches!(pair, [b'{', _]);
        assigned |= word_ends && matches!(pair, [b'=', _]);
        word_ends && last || matches!(pair, [_, b'\n'])
    });
    end.and_then(|end| text.get(end + 1..)).unwrap_or_default()
}

/// What follows a leading `2024-05-01T10:00:00.123Z` or `[10:00:00]`.
fn after_stamp(line: &str) -> Option<&str> {
    let rest = match line.strip_prefix('[') {
        Some(inside) => split_stamp(inside)?.1.strip_prefix(']')?,
        None => split_stamp(line)?.1,
    };
    rest.strip_prefix(' ').or(rest.is_empty().then_some(rest))
}

/// A frame of a JavaScript, Java or .NET stack, or the heading of a Python one.
fn is_stack_frame(line: &str) -> bool {
    let Some(frame) = line.strip_prefix("at ") else {
        return line.starts_with("Traceback (most recent call last)");
    };
    let place = frame.trim_end_matches([')', '{', ' ']);
    let file = place.trim_end_matches(|c: char| c.is_ascii_digit());
    let numbered = file.len() < place.len() && file.ends_with(':');
    numbered && (memchr(b'/', file.as_bytes()).is_some() || file.contains('('))
}

/// A line such as `Resource ID: 1`, which a provider adds after the message's last word.
fn is_trailer(line: &str) -> bool {
    const LABELS: [&str; 4] = [
        "Resource ID: ",
        "Resource Name: ",
        "Configured timeout: ",
        "Request ID: ",
    ];
    LABELS.iter().any(|label| line.starts_with(label))
}
