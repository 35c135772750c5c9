//! The last lines that nothing accounts for, among which may be an error with no heading.

use super::prefix::{Level, Line};
use super::signs::{self, Sign};

const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 4096;

/// These only tell that a line reports a failure. What it means is for the rules to say.
const FAILURE_WORDS: [&str; 21] = [
    "aborted",
    "cannot",
    "could not",
    "denied",
    "err",
    "error",
    "exceeded",
    "exception",
    "failed",
    "failure",
    "fatal",
    "forbidden",
    "killed",
    "no such",
    "not found",
    "refused",
    "terminated",
    "timed out",
    "too many",
    "unable",
    "unauthorized",
];

/// The text since the last line that said that something ended well.
#[derive(Debug, Default)]
pub(super) struct Tail {
    /// A ring, whose newest line is just before `next`.
    lines: Vec<(u64, String)>,
    next: usize,
    /// The first line that there was no room for.
    pub dropped: Option<u64>,
    /// How many of the lines came after the last step or command.
    recent: usize,
    in_heredoc: bool,
}

impl Tail {
    /// Takes a line that is no part of an error or of a warning's detail.
    pub fn note(&mut self, line: &Line, sign: Sign) {
        match sign {
            Sign::Text | Sign::Opens(..) | Sign::Bullet(_) => self.push(line),
            Sign::Started(..) | Sign::Finished(_) | Sign::Progress | Sign::Command => {
                self.recent = 0;
            }
            _ if sign.is_ending() => *self = Self::default(),
            _ => {}
        }
    }

    fn push(&mut self, line: &Line) {
        let text = line.text;
        let is_indented = text.starts_with("  ") || text.starts_with('\t');
        if text.is_empty() || is_indented && !is_failed_member(text) {
            return;
        }
        // An output's value can say anything.
        if self.in_heredoc || text.ends_with("<<EOT") {
            self.in_heredoc = text != "EOT";
            return;
        }
        if !matches!(line.level, Level::None | Level::Stderr | Level::Error) {
            return;
        }
        // The oldest line's buffer is used again, since this runs for most lines of a CI log.
        if self.lines.len() < MOST_LINES {
            self.lines.push(Default::default());
        } else if self.dropped.is_none() {
            self.dropped = self.lines.first().map(|(number, _)| *number);
        }
        if let Some((number, kept)) = self.lines.get_mut(self.next) {
            *number = line.number;
            kept.clear();
            kept.push_str(start_of(text));
        }
        self.next = (self.next + 1) % MOST_LINES;
        self.recent += 1;
    }

    /// The lines that may be messages, the last first.
    pub fn messages(&self) -> impl Iterator<Item = (u64, &str)> {
        self.last(MOST_LINES)
    }

    /// Those of them that are among the `count` with which the last command ended.
    pub fn closing(&self, count: usize) -> impl Iterator<Item = (u64, &str)> {
        self.last(count.min(self.recent))
    }

    fn last(&self, count: usize) -> impl Iterator<Item = (u64, &str)> {
        let (newer, older) = self.lines.split_at(self.next);
        let lines = older.iter().chain(newer).rev().take(count);
        lines
            .map(|(number, text)| (*number, text.as_str()))
            .filter(|(_, text)| is_message(text))
    }
}

fn start_of(text: &str) -> &str {
    let mut starts = (0..=LONGEST_LINE.min(text.len())).rev();
    starts.find_map(|end| text.get(..end)).unwrap_or_default()
}

/// `"status": "Failed"`, at the top of an API's answer.
fn is_failed_member(text: &str) -> bool {
    let body = text.trim_ascii_start();
    body.starts_with('"')
        && signs::indent(text) <= 4
        && body.contains("\":")
        && tells_of_failure(body)
}

/// Not an output's value, a command that the shell echoed, or what a provisioner printed.
fn is_message(text: &str) -> bool {
    let is_value = text.split(' ').nth(1) == Some("=");
    let is_provisioners =
        signs::split_address(text).is_some_and(|(_, rest)| rest.starts_with(" ("));
    !(is_value || is_provisioners || text.starts_with("+ "))
}

/// Whether `text` has a word for failure, other than in a name, a path or a count of none.
pub(super) fn tells_of_failure(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '/');
    let mut found = FAILURE_WORDS.iter().flat_map(|it| text.match_indices(it));
    found.any(|(at, word)| {
        let (before, rest) = text.split_at(at);
        let after = rest.split_at(word.len()).1;
        let is_none = matches!(before.split_whitespace().next_back(), Some("0" | "no"))
            || after.trim_start_matches([':', '=', ' ']).starts_with('0');
        !(before.ends_with(in_name) || after.starts_with(in_name) || is_none)
    })
}
