//! The lines that Terraform puts around an error's own words, and a terminal's escape sequences.
//!
//! Both the diagnosis of one error and the reader of whole logs take them off.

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

/// The length of the parameters and the final letter that follow a control sequence's `ESC [`.
pub fn control_sequence_length(rest: &[u8]) -> Option<usize> {
    Some(rest.iter().position(|byte| !(b' '..=b'?').contains(byte))? + 1)
}
