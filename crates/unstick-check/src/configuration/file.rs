//! One configuration file's text, and positions in it.

use std::sync::OnceLock;

use super::Span;
use crate::Location;

/// Starts a comment that turns a check off.
pub const MARKER: &str = "unstick:ignore";
const BOM: char = '\u{feff}';
/// How many bytes apart characters are counted in advance. Generated JSON can be one long line.
const STRIDE: usize = 256;

#[derive(Debug)]
pub struct File {
    pub path: String,
    /// The text after any byte order mark.
    pub text: String,
    /// Whether a comment in it may turn a check off.
    pub has_marker: bool,
    has_bom: bool,
    line_starts: Vec<usize>,
    /// How many characters come before each stride.
    counts: OnceLock<Vec<usize>>,
}

impl File {
    pub fn new(path: String, mut text: String) -> Self {
        let has_bom = text.starts_with(BOM);
        if has_bom {
            text.remove(0);
        }
        let ends = memchr::memchr_iter(b'\n', text.as_bytes());
        let line_starts = [0].into_iter().chain(ends.map(|end| end + 1)).collect();
        Self {
            path,
            has_marker: text.contains(MARKER),
            text,
            has_bom,
            line_starts,
            counts: OnceLock::new(),
        }
    }

    pub fn is_json(&self) -> bool {
        self.path.ends_with(".json")
    }

    /// `text` as this file would be saved with it.
    pub fn saved(&self, mut text: String) -> String {
        if self.has_bom {
            text.insert(0, BOM);
        }
        text
    }

    pub fn slice(&self, start: usize, end: usize) -> &str {
        self.text.get(start..end).unwrap_or_default()
    }

    /// The line that holds `offset`, from 0.
    pub fn line_of(&self, offset: usize) -> usize {
        let after = self.line_starts.partition_point(|&start| start <= offset);
        after.saturating_sub(1)
    }

    pub fn line_start(&self, line: usize) -> usize {
        let start = self.line_starts.get(line);
        start.copied().unwrap_or(self.text.len())
    }

    /// The text of a line, with its ending.
    pub fn line(&self, line: usize) -> &str {
        self.slice(self.line_start(line), self.line_start(line + 1))
    }

    fn characters_before(&self, offset: usize) -> usize {
        let (bytes, stride) = (self.text.as_bytes(), offset / STRIDE);
        let count = |bytes: &[u8]| bytes.iter().filter(|&byte| byte & 0xc0 != 0x80).count();
        let counts = self.counts.get_or_init(|| {
            let (mut counts, mut sum) = (vec![0], 0);
            for stride in bytes.chunks(STRIDE) {
                sum += count(stride);
                counts.push(sum);
            }
            counts
        });
        counts.get(stride).unwrap_or(&0) + bytes.get(stride * STRIDE..offset).map_or(0, count)
    }

    pub fn locate(&self, place: Span) -> Location {
        let position = |offset| {
            let line = self.line_of(offset);
            let column =
                self.characters_before(offset) - self.characters_before(self.line_start(line));
            (line + 1, column + 1)
        };
        let ((line, column), (end_line, end_column)) = (position(place.start), position(place.end));
        Location {
            file: self.path.clone(),
            line,
            column,
            end_line,
            end_column,
            bytes: place.start..place.end,
        }
    }
}
