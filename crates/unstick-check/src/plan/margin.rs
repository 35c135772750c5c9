//! The lines around a plan's JSON, such as the prompt above one that was copied from a terminal.

/// A prompt, a CI job's notes and the engine's warnings are short. More than this is no margin.
const MOST_BYTES: usize = 16 << 10;
/// The text of a plan has JSON of its own, but indents it further than this.
const DEEPEST: usize = 4;

/// Text that is passed over, up to a line that opens a JSON object.
#[derive(Debug, Default)]
pub struct Margin {
    text: Vec<u8>,
}

impl Margin {
    /// Takes `bytes` in, and returns the rest of them from where an object opens.
    pub fn skip<'a>(&mut self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        for (at, &byte) in bytes.iter().enumerate() {
            if byte == b'{' && self.is_at_line_start() {
                return bytes.get(at..);
            }
            if self.is_full() {
                break;
            }
            self.text.push(byte);
        }
        None
    }

    fn is_at_line_start(&self) -> bool {
        let mut line = self
            .text
            .iter()
            .rev()
            .take_while(|byte| !b"\r\n".contains(byte));
        let is_indent =
            line.by_ref().take(DEEPEST).all(u8::is_ascii_whitespace) && line.next().is_none();
        // The first member of an indented array is no document of its own.
        self.is_blank() || is_indent && self.text.trim_ascii() != b"["
    }

    pub fn is_full(&self) -> bool {
        self.text.len() >= MOST_BYTES
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    /// What the input is, if it has nothing but this text.
    pub fn describe(&self) -> &'static str {
        let text = String::from_utf8_lossy(&self.text);
        let signs = [
            " will perform the following actions",
            "to destroy.",
            " will be ",
            "No changes.",
        ];
        if signs.iter().any(|sign| text.contains(sign)) {
            "the text that `plan` prints, not JSON"
        } else if text.trim_start().starts_with('[') && text.trim_end().ends_with(']') {
            "not a JSON object"
        } else {
            "not JSON"
        }
    }
}
