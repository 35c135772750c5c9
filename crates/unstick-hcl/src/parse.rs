//! The parser's entry points.

use crate::block::Block;
use crate::cursor::{Cursor, SyntaxError};
use crate::template;
use crate::tree::Expression;

/// The blocks of the file with the index `file`.
pub fn parse_file(text: &str, file: usize) -> Result<Vec<Block>, SyntaxError> {
    Cursor::new(text).file(file)
}

/// The expression that is the whole of `text`.
pub fn parse_expression(text: &str) -> Result<Expression, SyntaxError> {
    let mut cursor = Cursor::new(text);
    let expression = cursor.expression()?;
    match cursor.peek() {
        None => Ok(expression),
        Some(_) => cursor.expected("the end of the expression"),
    }
}

/// Where the line that holds `offset` is over, after any `{` and any comment that spans lines.
pub fn after_line(text: &str, offset: usize) -> usize {
    let mut cursor = Cursor::new(text);
    cursor.at = offset;
    cursor.eat("{");
    text.len().min(cursor.next_start() + 1)
}

/// The content of a string in HCL's JSON syntax.
pub fn parse_template(text: &str) -> Result<Expression, SyntaxError> {
    Cursor::new(text).template(0, template::End::Text)
}
