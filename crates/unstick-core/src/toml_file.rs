//! Reads a user's TOML file, which may be of any size, depth or encoding.

use serde::de::DeserializeOwned;
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use crate::diagnose::pack::compile::SpannedError;

/// The built-in data together is a twentieth of this.
const MAX_BYTES: usize = 4 << 20;
const MAX_DEPTH: usize = 64;

/// The `T` that `text` describes.
pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, SpannedError> {
    if text.len() > MAX_BYTES {
        return Err((0, "the file is larger than 4 MiB".into()));
    }
    // These are what is left of another encoding that was read as UTF-8.
    if let Some(at) = text.find(['\0', '\u{fffd}']) {
        return Err((at, "the file is not UTF-8 text, as TOML requires".into()));
    }
    if let Some(at) = too_deep_at(text) {
        return Err((at, "there are more than 64 levels of nesting".into()));
    }
    toml::from_str(text).map_err(|error| {
        let at = error.span().map_or(0, |span| span.start);
        (at, error.message().to_owned())
    })
}

/// The line, from 1, that has the byte at `offset`.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&b| b == b'\n').count()
}

/// `toml` limits brackets and dotted keys apart, so together they can overflow the stack.
fn too_deep_at(text: &str) -> Option<usize> {
    use TokenKind::*;
    let (mut open, mut depth) = (Vec::new(), 0);
    let deepest = Source::new(text).lex().find(|token| {
        match token.kind() {
            Dot => depth += 1,
            LeftCurlyBracket | LeftSquareBracket => {
                depth += 1;
                open.push(depth);
            }
            RightCurlyBracket | RightSquareBracket => _ = open.pop(),
            Comma => depth = open.last().copied().unwrap_or(0),
            Newline if open.is_empty() => depth = 0,
            _ => {}
        }
        depth > MAX_DEPTH
    });
    deepest.map(|token| token.span().start())
}
