//! Tells by its first bytes that an input is not a log, which would otherwise pass for a clean one.

/// The first bytes of an input.
#[derive(Debug, Default)]
pub struct Opening(Vec<u8>);

impl Opening {
    /// Takes the next bytes. An error says what the input is, in words that follow its name.
    pub fn check(&mut self, bytes: &[u8]) -> Result<(), &'static str> {
        let head = &mut self.0;
        head.extend(bytes.iter().take(4 - head.len()));
        match **head {
            [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4] => {
                Err("is an archive or a saved plan, not a log: pipe in the unpacked text")
            }
            [0, 1..=255, 0, 1..=255] | [1..=255, 0, 1..=255, 0] => {
                Err("is UTF-32, or UTF-16 with no byte order mark: convert it to UTF-8")
            }
            _ => Ok(()),
        }
    }
}
