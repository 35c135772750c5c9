//! What CI systems, Terragrunt and loggers put before each line.

use unstick_core::diagnose::layout::split_stamp;

/// The level that a logger gave a line.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Level {
    #[default]
    None,
    Debug,
    Info,
    Warning,
    Error,
    /// Terragrunt relays the engine's two streams under these.
    Stdout,
    Stderr,
}

impl Level {
    pub fn named(word: &str) -> Option<Self> {
        Some(match word {
            "TRACE" | "DEBUG" | "DEBU" => Self::Debug,
            "INFO" => Self::Info,
            "WARN" | "WARNING" => Self::Warning,
            "ERROR" | "ERRO" | "FATAL" | "FATA" | "CRITICAL" => Self::Error,
            "STDOUT" => Self::Stdout,
            "STDERR" => Self::Stderr,
            _ => return None,
        })
    }
}

/// One line of a log, taken apart.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Line<'a> {
    pub number: u64,
    /// The timestamp, if any.
    pub stamp: &'a str,
    pub level: Level,
    /// Who printed the line, where several share the log.
    pub unit: &'a str,
    /// What the program printed, with its indentation.
    pub text: &'a str,
}

impl<'a> Line<'a> {
    /// Takes the prefixes off `self.text`. They nest, as Terragrunt's does within GitLab's.
    /// `labels` says whether a leading `[word]` may name a unit.
    pub fn peeled(mut self, labels: bool) -> Self {
        self.text = self.text.trim_start_matches('\u{feff}').trim_ascii_end();
        for _ in 0..8 {
            let rest = match self.text.as_bytes().first() {
                None | Some(b' ' | b'\t' | b'{') => None,
                Some(b'0'..=b'9') => self.timestamp(),
                Some(b'[') => self.bracket(labels),
                Some(_) => self.word(),
            };
            let Some(rest) = rest else { break };
            self.text = rest;
        }
        self
    }

    /// The timestamp's second of the day.
    pub fn second(&self) -> Option<u32> {
        let (before, after) = self.stamp.split_once(':')?;
        let hour = before.get(before.len().checked_sub(2)?..);
        let parts = [hour, after.get(..2), after.get(3..5)];
        let add = |sum: u32, part: Option<&str>| Some(sum * 60 + part?.parse::<u32>().ok()?);
        parts.into_iter().try_fold(0, add)
    }

    /// The outermost is the log's own; a later one may be part of a message.
    fn note(&mut self, stamp: &'a str) {
        if self.stamp.is_empty() {
            self.stamp = stamp;
        }
    }

    fn timestamp(&mut self) -> Option<&'a str> {
        let (stamp, rest) = split_stamp(self.text)?;
        self.note(stamp);
        let rest = unspaced(rest);
        // GitLab follows the time with the stream's number, and `+` on a continued line.
        match rest.as_bytes() {
            [b'0', b'0'..=b'9', b'O' | b'E'] => Some(""),
            [b'0', b'0'..=b'9', b'O' | b'E', b' ' | b'+', ..] => rest.get(4..),
            _ => Some(rest),
        }
    }

    fn bracket(&mut self, labels: bool) -> Option<&'a str> {
        let (inside, rest) = self.text.get(1..)?.split_once(']')?;
        if let Some(level) = Level::named(inside.trim_ascii_end()) {
            self.level = level;
        } else if split_stamp(inside).is_some() {
            self.note(inside);
        } else if labels && self.is_unit(inside, rest) {
            self.unit = inside;
        } else {
            return None;
        }
        Some(unspaced(rest))
    }

    /// Units are paths, whereas `[VDC-14-1832]` and `[409]` are error codes.
    fn is_unit(&self, label: &str, rest: &str) -> bool {
        let is_relayed =
            matches!(self.level, Level::Stdout | Level::Stderr) || rest.starts_with(" [");
        let is_path = || label.starts_with(|c: char| c.is_ascii_lowercase()) || label.contains('/');
        (rest.is_empty() || rest.starts_with(' '))
            && (is_relayed || is_path() && !label.contains([' ', '"', '=', '{']))
    }

    fn word(&mut self) -> Option<&'a str> {
        let text = self.text;
        let end = text.bytes().position(|byte| !byte.is_ascii_alphabetic());
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        match (word, rest.as_bytes().first()) {
            ("tofu" | "terraform", Some(b':')) if self.level != Level::None => {
                Some(unspaced(rest.get(1..)?))
            }
            ("time", Some(b'=')) => self.logfmt(),
            // Cloud Build.
            ("Step", Some(b' ')) if rest.starts_with(" #") => {
                let (step, rest) = text.split_once(':')?;
                self.unit = step;
                Some(unspaced(rest))
            }
            // Docker's build steps: `#12 3.456 `.
            ("", Some(b'#')) => {
                let numeric = |c: char| c.is_ascii_digit() || c == '.';
                let seconds = rest
                    .get(1..)?
                    .trim_start_matches(numeric)
                    .strip_prefix(' ')?;
                let rest = seconds.trim_start_matches(numeric);
                (seconds.len() - rest.len() > 3).then(|| unspaced(rest))
            }
            _ => self
                .level(word, rest)
                .or_else(|| after_program(rest))
                .or_else(|| self.columns()),
        }
    }

    fn level(&mut self, word: &str, rest: &'a str) -> Option<&'a str> {
        let level = Level::named(word)?;
        let rest = match rest.as_bytes().first() {
            None => rest,
            Some(b' ') if word.len() == 6 => unspaced(rest),
            Some(b' ') => rest.trim_ascii_start(),
            // logrus: `ERRO[0004] `.
            Some(b'[') => unspaced(rest.split_once(']')?.1),
            // Python's default: `INFO:root:`. After `ERROR:` comes a message of its own.
            Some(b':') if level != Level::Error => rest.get(1..)?,
            Some(_) => return None,
        };
        self.level = level;
        Some(rest)
    }

    /// `gh run view --log`: job, step and the stamped line, between tabs.
    fn columns(&mut self) -> Option<&'a str> {
        let (job, rest) = self
            .text
            .split_at(memchr::memchr(b'\t', self.text.as_bytes())?);
        let (_step, rest) = rest.get(1..)?.split_once('\t')?;
        let rest = rest.trim_start_matches('\u{feff}');
        split_stamp(rest)?;
        self.unit = job;
        Some(rest)
    }

    /// `time=… level=… prefix=… msg=…`
    fn logfmt(&mut self) -> Option<&'a str> {
        let (fields, message) = self.text.split_once(" msg=")?;
        for (key, value) in fields.split(' ').filter_map(|field| field.split_once('=')) {
            match key {
                "time" => self.note(value),
                "level" => self.level = Level::named(&value.to_ascii_uppercase())?,
                "prefix" => self.unit = value,
                _ => {}
            }
        }
        let unquoted = message.strip_prefix('"');
        Some(unquoted.map_or(message, |text| text.trim_end_matches('"')))
    }
}

/// PowerShell puts `terraform : ` before the first line that a program writes to standard error.
fn after_program(rest: &str) -> Option<&str> {
    let message = rest
        .strip_prefix(".exe")
        .unwrap_or(rest)
        .strip_prefix(" : ")?;
    let (label, _) = message.split_once(": ")?;
    label.eq_ignore_ascii_case("error").then_some(message)
}

fn unspaced(text: &str) -> &str {
    text.strip_prefix(' ').unwrap_or(text)
}
