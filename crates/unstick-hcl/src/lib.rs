//! A parser of HCL's native syntax, which keeps positions and references but evaluates nothing.
//!
//! It is here because `hcl-edit` refuses files that Terraform loads and that well-known modules
//! have: a repeated key in an object, and an operator after a line break in `{for …}`.

mod address;
mod block;
mod body;
mod cursor;
mod expression;
pub mod json;
mod lock;
mod template;
mod tree;
pub mod version;

pub use address::without_keys;
pub use block::{Attribute, Block, Place, Reference};
use cursor::Cursor;
pub use lock::{LockError, Locked, parse_lock_file};
pub use tree::{Expression, Kind, Step, StepKind};

/// Why a text does not parse. The message never quotes the text, which may hold a secret.
#[derive(Debug)]
pub struct Fault {
    pub line: usize,
    pub message: String,
}

/// Refuses the labels of the block at `offset` if they are long, since every finding repeats them.
pub fn check_labels(labels: &[String], text: &str, offset: usize) -> Result<(), Fault> {
    match labels.iter().map(String::len).sum() {
        ..=1024_usize => Ok(()),
        _ => Err(Cursor::new(text).fault(offset, "labels of at most 1 KiB")),
    }
}

/// The blocks of the file with the index `file`.
pub fn parse_file(text: &str, file: usize) -> Result<Vec<Block>, Fault> {
    Cursor::new(text).file(file)
}

pub fn parse_expression(text: &str) -> Result<Expression, Fault> {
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
pub fn parse_template(text: &str) -> Result<Expression, Fault> {
    Cursor::new(text).template(0, template::End::Text)
}
