//! A JSON scanner that is pushed chunks of any size and holds only the values asked of it.
//!
//! serde_json pulls from a blocking reader, which an asynchronous stream in WASM cannot offer.
//! `actson` and `json-event-parser` can be pushed to, but decode every token: on a 54 MB plan they
//! take 5 and 8 times as long as this does, which checks the values that it skips only for balance.

const MAX_DEPTH: usize = 256;
/// No value or key that a check reads is this long, so longer ones are dropped.
const MAX_KEPT_BYTES: usize = 1 << 20;

/// What to do with the value that is about to start.
pub enum Route {
    /// Report its members one by one. Only for an object or array.
    Enter,
    Keep,
    Skip,
}

pub trait JsonSink {
    /// `key` is as written, without its quotes, and empty in an array. `first` opens the value.
    fn route(&mut self, key: &[u8], first: u8) -> Route;
    fn keep(&mut self, key: &[u8], json: &[u8]);
    /// The value last entered has ended.
    fn leave(&mut self);
}

#[derive(Debug, PartialEq, Eq)]
pub enum ScanError {
    /// The offset of a byte that JSON does not allow there.
    Unexpected(u64),
    TooDeep,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum ScanState {
    #[default]
    Value,
    ValueOrEnd,
    Key,
    KeyOrEnd,
    InKey,
    Colon,
    Keeping,
    Skipping,
    CommaOrEnd,
}

#[derive(Debug, Default)]
pub struct JsonScanner {
    state: ScanState,
    /// The closing bracket of each value entered.
    open: Vec<u8>,
    run: ValueScan,
    key: Vec<u8>,
    kept: Vec<u8>,
    pub offset: u64,
}

impl JsonScanner {
    pub fn is_complete(&self) -> bool {
        self.state == ScanState::CommaOrEnd && self.open.is_empty()
    }

    /// Returns what follows the end of the document.
    pub fn push<'a>(
        &mut self,
        mut bytes: &'a [u8],
        sink: &mut impl JsonSink,
    ) -> Result<&'a [u8], ScanError> {
        while let Some(&byte) = bytes.first().filter(|_| !self.is_complete()) {
            let used = match self.state {
                ScanState::InKey | ScanState::Keeping | ScanState::Skipping => {
                    self.consume(bytes, sink)
                }
                _ if byte.is_ascii_whitespace() => 1,
                _ => self.punctuate(byte, sink).map(|()| 1)?,
            };
            self.offset += used as u64;
            bytes = bytes.get(used..).unwrap_or_default();
        }
        Ok(bytes)
    }

    /// Handles a byte between keys and values.
    fn punctuate(&mut self, byte: u8, sink: &mut impl JsonSink) -> Result<(), ScanError> {
        let closer = self.open.last().copied();
        self.state = match (self.state, byte) {
            (ScanState::ValueOrEnd | ScanState::KeyOrEnd | ScanState::CommaOrEnd, _)
                if closer == Some(byte) =>
            {
                self.open.pop();
                sink.leave();
                ScanState::CommaOrEnd
            }
            (ScanState::CommaOrEnd, b',') if closer == Some(b'}') => ScanState::Key,
            (ScanState::CommaOrEnd, b',') | (ScanState::Colon, b':') => ScanState::Value,
            (ScanState::Key | ScanState::KeyOrEnd, b'"') => {
                self.key.clear();
                self.run = ValueScan::opened_by(byte);
                ScanState::InKey
            }
            (
                ScanState::Value | ScanState::ValueOrEnd,
                b'{' | b'[' | b'"' | b'-' | b'0'..=b'9' | b't' | b'f' | b'n',
            ) => self.start_value(byte, sink)?,
            _ => return Err(ScanError::Unexpected(self.offset)),
        };
        Ok(())
    }

    fn start_value(&mut self, first: u8, sink: &mut impl JsonSink) -> Result<ScanState, ScanError> {
        if self.open.last() == Some(&b']') {
            self.key.clear();
        }
        self.run = ValueScan::opened_by(first);
        Ok(match sink.route(&self.key, first) {
            Route::Enter if self.open.len() == MAX_DEPTH => return Err(ScanError::TooDeep),
            Route::Enter if first == b'{' => {
                self.open.push(b'}');
                ScanState::KeyOrEnd
            }
            Route::Enter => {
                self.open.push(b']');
                ScanState::ValueOrEnd
            }
            Route::Keep => {
                self.kept.clear();
                self.kept.push(first);
                ScanState::Keeping
            }
            Route::Skip => ScanState::Skipping,
        })
    }

    /// Takes as much of the current key or value as `bytes` holds.
    fn consume(&mut self, bytes: &[u8], sink: &mut impl JsonSink) -> usize {
        let end = self.run.end_in(bytes);
        let used = end.unwrap_or(bytes.len());
        let append = |buffer: &mut Vec<u8>| {
            let room = MAX_KEPT_BYTES - buffer.len();
            buffer.extend_from_slice(bytes.get(..used.min(room)).unwrap_or_default());
        };
        match self.state {
            ScanState::InKey => append(&mut self.key),
            ScanState::Keeping => append(&mut self.kept),
            _ => {}
        }
        if end.is_some() {
            if self.state == ScanState::Keeping && self.kept.len() < MAX_KEPT_BYTES {
                sink.keep(&self.key, &self.kept);
            }
            self.state = if self.state == ScanState::InKey {
                self.key.pop();
                ScanState::Colon
            } else {
                ScanState::CommaOrEnd
            };
        }
        used
    }
}

/// Progress through one value whose first byte has been seen.
#[derive(Debug, Default)]
struct ValueScan {
    depth: u64,
    in_string: bool,
    /// The last chunk ended on a backslash.
    escaped: bool,
}

impl ValueScan {
    fn opened_by(first: u8) -> Self {
        Self {
            depth: u64::from(matches!(first, b'{' | b'[')),
            in_string: first == b'"',
            escaped: false,
        }
    }

    /// The offset just past the value, if it ends within `bytes`.
    // Inside its large caller, this loop runs out of registers.
    #[inline(never)]
    fn end_in(&mut self, bytes: &[u8]) -> Option<usize> {
        if self.depth == 0 && !self.in_string {
            let is_scalar = |b: &u8| b.is_ascii_alphanumeric() || matches!(b, b'.' | b'+' | b'-');
            return bytes.iter().position(|byte| !is_scalar(byte));
        }
        let mut at = usize::from(std::mem::take(&mut self.escaped));
        loop {
            while self.in_string {
                at += quote_or_backslash(bytes.get(at..)?)? + 1;
                self.in_string = bytes.get(at - 1) == Some(&b'\\');
                self.escaped = self.in_string && at == bytes.len();
                at += usize::from(self.in_string);
            }
            while !self.in_string {
                if self.depth == 0 {
                    return Some(at);
                }
                let rest = bytes.get(at..)?;
                let skipped = rest
                    .iter()
                    .position(|it| matches!(it, b'"' | b'{' | b'[' | b'}' | b']'))?;
                at += skipped + 1;
                match rest.get(skipped)? {
                    b'"' => self.in_string = true,
                    b'{' | b'[' => self.depth += 1,
                    _ => self.depth -= 1,
                }
            }
        }
    }
}

/// Most strings in a plan are too short for `memchr` to repay its call, so look a word at a time.
fn quote_or_backslash(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let zero_bytes = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let hits = zero_bytes(word ^ (ONES * u64::from(b'"')))
            | zero_bytes(word ^ (ONES * u64::from(b'\\')));
        if hits != 0 {
            return Some(index * 8 + hits.trailing_zeros() as usize / 8);
        }
    }
    let found = tail.iter().position(|byte| matches!(byte, b'"' | b'\\'))?;
    Some(words.len() * 8 + found)
}
