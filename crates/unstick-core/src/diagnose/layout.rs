//! What stands around an error's own words: Terraform's lines, colour codes and timestamps.
//!
//! Both the diagnosis of one error and the reader of whole logs take them off.

use std::sync::LazyLock;

use memchr::memmem::Finder;

const ESCAPE: u8 = 0x1b;
static RESET: LazyLock<Finder> = LazyLock::new(|| Finder::new("[0m"));
/// What editors and web pages show in place of ESC.
const STAND_INS: [&str; 4] = ["^[", "\u{fffd}", "←", "␛"];

/// `on main.tf line 3, in resource "a" "b":`, which comes before a source excerpt.
#[derive(Debug, Clone, Copy)]
pub struct Heading<'a> {
    /// The file's path.
    pub file: &'a str,
    /// The line's number.
    pub line: &'a str,
    /// All that follows the number.
    pub block: &'a str,
}

/// The heading that `line` is, if any.
pub fn excerpt_heading(line: &str) -> Option<Heading<'_>> {
    let (file, rest) = line.strip_prefix("on ")?.split_once(" line ")?;
    let (line, block) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
    let whole = block.starts_with([',', ':']) && block.ends_with(':');
    (!line.is_empty() && whole).then_some(Heading { file, line, block })
}

/// The address of the resource or data source that a [`Heading::block`] names.
pub fn block_address(block: &str) -> Option<String> {
    let mut pieces = block.split('"');
    let (mode, kind, name) = (pieces.next()?, pieces.next()?, pieces.nth(1)?);
    match mode {
        ", in resource " => Some([kind, ".", name].concat()),
        ", in data " => Some(["data.", kind, ".", name].concat()),
        _ => None,
    }
}

/// The address in `with aws_subnet.a,`.
pub fn address_line(line: &str) -> Option<&str> {
    let address = line.strip_prefix("with ")?.strip_suffix(',')?;
    let unkeyed = address.split('[').next()?;
    (address.contains('.') && !unkeyed.contains(' ')).then_some(address)
}

/// A numbered source line, or the values that Terraform prints under it.
pub fn is_excerpt(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    line.starts_with('|') || (rest.len() < line.len() && rest.starts_with(':'))
}

/// Whether [`without_colour`] may find anything to take out of `text`.
pub fn has_colour(text: &str) -> bool {
    memchr::memchr(ESCAPE, text.as_bytes()).is_some() || RESET.find(text.as_bytes()).is_some()
}

/// `line` without escape sequences, even those whose ESC a web page or clipboard has dropped.
pub fn without_colour<'a>(line: &'a str, plain: &'a mut String) -> &'a str {
    let bytes = line.as_bytes();
    let opener = match position(ESCAPE, line) {
        Some(_) => ESCAPE,
        None if RESET.find(bytes).is_some() => b'[',
        None => return line,
    };
    plain.clear();
    let mut rest = line;
    while let Some(at) = position(opener, rest) {
        let (before, sequence) = rest.split_at(at);
        if let Some(after) = after_sequence(sequence) {
            plain.push_str(before);
            if opener != ESCAPE {
                let mark = STAND_INS.iter().find(|mark| plain.ends_with(*mark));
                plain.truncate(plain.len() - mark.map_or(0, |mark| mark.len()));
            }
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

/// Escape sequences come in runs and at the ends of a line, where they need no search.
fn position(byte: u8, text: &str) -> Option<usize> {
    match text.as_bytes() {
        [] => None,
        [first, ..] if *first == byte => Some(0),
        bytes => memchr::memchr(byte, bytes),
    }
}

fn after_sequence(text: &str) -> Option<&str> {
    let length = match text.as_bytes() {
        [ESCAPE, b'[', rest @ ..] => 3 + rest.iter().position(|b| !(b' '..=b'?').contains(b))?,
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

/// Splits off a leading time of day, with any date before it and any fraction and zone after it.
#[inline]
pub fn split_stamp(text: &str) -> Option<(&str, &str)> {
    let bytes = text.as_bytes();
    let time = match bytes {
        [_, _, b':', _, _, b':', ..] => 0,
        [
            _,
            _,
            _,
            _,
            b'-' | b'/',
            _,
            _,
            b'-' | b'/',
            _,
            _,
            b'T' | b' ',
            _,
            _,
            b':',
            ..,
        ] => 11,
        _ => return None,
    };
    let belongs = |b: &&u8| matches!(b, b'0'..=b'9' | b':' | b'.' | b',' | b'+' | b'-' | b'Z');
    let length = bytes.iter().skip(time).take_while(belongs).count();
    text.split_at_checked(time + length).filter(|_| length >= 8)
}
