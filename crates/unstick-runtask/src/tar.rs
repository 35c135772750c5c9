//! Walks a tar stream that is pushed in chunks. The `tar` crate pulls from a blocking reader,
//! which in WASM would mean holding the whole archive.

use super::Error;

const BLOCK: usize = 512;
const LONGEST_EXTENSION: usize = 64 << 10;

/// Takes the entries of an archive.
pub(super) trait ArchiveSink {
    /// Whether to keep this file's contents.
    fn wants(&mut self, path: &str, size: usize) -> Result<bool, Error>;
    fn file(&mut self, path: &str, contents: &[u8]);
    fn symlink(&mut self, path: &str, target: &str) -> Result<(), Error>;
}

/// What the bytes being read are.
#[derive(Debug, Default)]
enum Part {
    #[default]
    Header,
    File(String),
    /// A pax or GNU record, by its type flag, that describes the next entry.
    Extension(u8),
    Skipped,
    End,
}

#[derive(Debug, Default)]
pub(super) struct Tar {
    part: Part,
    buffer: Vec<u8>,
    /// The size of the current entry, and how much of it and its padding has been read.
    size: usize,
    read: usize,
    next_path: Option<String>,
    next_target: Option<String>,
}

impl Tar {
    pub fn push(&mut self, mut chunk: &[u8], sink: &mut impl ArchiveSink) -> Result<(), Error> {
        loop {
            let length = match self.part {
                Part::End => return Ok(()),
                Part::Header => BLOCK,
                _ => self.size.next_multiple_of(BLOCK),
            };
            let (taken, rest) = chunk.split_at(chunk.len().min(length - self.read));
            if !matches!(self.part, Part::Skipped) {
                self.buffer.extend_from_slice(taken);
            }
            self.read += taken.len();
            if self.read < length {
                return Ok(());
            }
            chunk = rest;
            self.complete(sink)?;
        }
    }

    pub fn finish(&self) -> Result<(), Error> {
        match self.part {
            Part::End => Ok(()),
            _ => Err(Error::new("the configuration archive is cut short")),
        }
    }

    fn complete(&mut self, sink: &mut impl ArchiveSink) -> Result<(), Error> {
        let bytes = std::mem::take(&mut self.buffer);
        let contents = bytes.get(..self.size).unwrap_or_default();
        self.read = 0;
        match std::mem::take(&mut self.part) {
            Part::Header => self.part = self.open(&bytes, sink)?,
            Part::File(path) => sink.file(&path, contents),
            Part::Extension(b'L') => self.next_path = Some(text(contents)),
            Part::Extension(b'K') => self.next_target = Some(text(contents)),
            Part::Extension(_) => self.read_pax(contents).ok_or_else(damaged)?,
            Part::Skipped | Part::End => {}
        }
        Ok(())
    }

    fn open(&mut self, header: &[u8], sink: &mut impl ArchiveSink) -> Result<Part, Error> {
        if header.iter().all(|&byte| byte == 0) {
            return Ok(Part::End);
        }
        let field = |start, length| header.get(start..start + length).unwrap_or_default();
        let sum = |bytes: &[u8]| bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>();
        // The checksum counts its own field as spaces.
        let checksum = sum(header) - sum(field(148, 8)) + sum(&[b' '; 8]);
        let size = octal(field(124, 12)).filter(|_| octal(field(148, 8)) == Some(checksum));
        self.size = size.ok_or_else(damaged)?;
        let flag = header.get(156).copied().unwrap_or_default();
        if matches!(flag, b'x' | b'L' | b'K') {
            let fits = self.size <= LONGEST_EXTENSION;
            return fits.then_some(Part::Extension(flag)).ok_or_else(damaged);
        }
        let path = self.next_path.take().unwrap_or_else(|| {
            let is_ustar = field(257, 6) == b"ustar\0";
            let prefix = if is_ustar { field(345, 155) } else { &[] };
            format!("{}/{}", text(prefix), text(field(0, 100)))
        });
        let target = self.next_target.take();
        let target = target.unwrap_or_else(|| text(field(157, 100)));
        match flag {
            b'0' | 0 if sink.wants(&path, self.size)? => return Ok(Part::File(path)),
            // A hard link's target is a path from the archive's root.
            b'1' => sink.symlink(&path, &format!("/{target}"))?,
            b'2' if !target.starts_with('/') => sink.symlink(&path, &target)?,
            _ => {}
        }
        Ok(Part::Skipped)
    }

    /// Each record is `LENGTH KEY=VALUE\n`, and its length counts all of that.
    fn read_pax(&mut self, mut records: &[u8]) -> Option<()> {
        while !records.is_empty() {
            let digits = records.split(|&byte| byte == b' ').next()?;
            let (record, rest) = records.split_at_checked(text(digits).parse().ok()?)?;
            let pair = record.get(digits.len() + 1..)?.strip_suffix(b"\n")?;
            if let Some(path) = pair.strip_prefix(b"path=") {
                self.next_path = Some(text(path));
            } else if let Some(target) = pair.strip_prefix(b"linkpath=") {
                self.next_target = Some(text(target));
            }
            records = rest;
        }
        Some(())
    }
}

fn damaged() -> Error {
    Error::new("the configuration archive is not a valid tar file")
}

fn text(field: &[u8]) -> String {
    let end = field.split(|&byte| byte == 0).next();
    String::from_utf8_lossy(end.unwrap_or_default()).into_owned()
}

/// A number small enough to be rounded up to a block on a 32-bit machine.
fn octal(field: &[u8]) -> Option<usize> {
    let number = i32::from_str_radix(text(field).trim_ascii(), 8).ok()?;
    number.try_into().ok()
}
