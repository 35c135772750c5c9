//! The lines of one error, and where they end.

use unstick_core::Failure;

use super::diagnostic::is_excerpt;
use super::prefix::{Level, Line};
use super::signs::{self, Sign, Style};

/// Of a longer error, this much of the start and of the end is kept.
const KEPT_AT_EACH_END: usize = 8 << 10;
/// An error with no closing mark is taken to end after this many lines.
const MOST_OPEN_LINES: u32 = 120;
/// An error is printed at once, so a line that comes this much later is not part of it.
const LONGEST_PAUSE_SECONDS: u32 = 2;
const MOST_CAUSES: usize = 8;
const CHAINS: [&str; 2] = [
    "During handling of the above exception",
    "The above exception was the direct cause",
];

/// What a line is to the open error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    Part,
    /// Other output in the middle of the error.
    Foreign,
    /// The error ended before this line.
    Past,
}

#[derive(Debug, Default)]
pub(super) struct Frame {
    pub style: Style,
    pub line: u64,
    pub text: String,
    /// A warning is followed to its end only so that its text is not taken for an error.
    pub warning: bool,
    /// The box's top was seen, so only its bottom ends it.
    pub topped: bool,
    /// This may be no error but more of a provisioner's output.
    pub maybe_output: bool,
    /// Terragrunt is repeating errors.
    pub echoed: bool,
    /// Earlier exceptions of a chain, the root first.
    causes: Vec<String>,
    indent: usize,
    level: Level,
    second: Option<u32>,
    lines: u32,
    /// Blank or foreign lines since the last line of text.
    gap: u32,
    has_paragraphs: bool,
}

impl Frame {
    pub fn open(style: Style, text: &str, line: &Line) -> Self {
        let mut frame = Self {
            style,
            line: line.number,
            indent: signs::indent(line.text),
            level: line.level,
            second: line.second(),
            ..Self::default()
        };
        frame.push(text);
        frame
    }

    /// Takes `line` in if it is part of the error.
    pub fn offer(&mut self, line: &Line, sign: Sign) -> Fit {
        if self.style == Style::Boxed {
            return self.offer_boxed(line, sign);
        }
        if self.level == Level::Stderr && line.level == Level::Stdout {
            return Fit::Foreign;
        }
        if self.lines > MOST_OPEN_LINES || self.is_another_record(line) {
            return Fit::Past;
        }
        if line.text.is_empty() {
            self.gap += 1;
            return if self.gap > 4 { Fit::Past } else { Fit::Part };
        }
        if self.style == Style::Traceback {
            return self.offer_traceback(line, sign);
        }
        if !self.continues(line, sign) {
            return Fit::Past;
        }
        let margin = self.indent.min(signs::indent(line.text));
        self.push(line.text.get(margin..).unwrap_or_default());
        Fit::Part
    }

    fn is_another_record(&self, line: &Line) -> bool {
        let late = |(then, now): (u32, u32)| {
            (now + 86_400).abs_diff(then) % 86_400 > LONGEST_PAUSE_SECONDS
        };
        // Wrapping can bring the word ERROR to the start of a line.
        let wrapped = line.level == Level::Error
            && self.style == Style::Plain
            && self.level == Level::None
            && self.gap == 0
            && line.stamp.is_empty();
        self.second.zip(line.second()).is_some_and(late)
            || (line.level != Level::None && line.level != self.level && !wrapped)
    }

    fn continues(&self, line: &Line, sign: Sign) -> bool {
        let body = line.text.trim_ascii_start();
        let depth = signs::indent(line.text);
        let deeper = depth > self.indent;
        let wants_more = self.text.ends_with(':');
        let terraform = self.style == Style::Plain;
        let has_detail = terraform || self.style == Style::Bullet;
        match sign {
            Sign::Text if self.gap > 1 => deeper && body.starts_with(['w', 'o']) || wants_more,
            Sign::Text if self.gap == 1 => {
                deeper || wants_more || (has_detail && depth == self.indent)
            }
            Sign::Text => line.level != Level::Info || self.style != Style::Logged,
            Sign::Bullet(_) | Sign::ListHeader => {
                (terraform || wants_more) && line.level != Level::Error
            }
            Sign::Opens(Style::Logged, _) if has_detail => self.gap < 2,
            Sign::Opens(Style::Traceback, _) | Sign::Warns(_) if self.is_provisioner() => {
                self.gap == 0
            }
            // A detail comes one blank line after the excerpt, and the next diagnostic two.
            Sign::Opens(..) | Sign::Warns(_) if self.gap == 1 && self.ends_in_excerpt() => true,
            // Terraform leaves a blank line before each diagnostic, so one without is quoted output.
            Sign::Opens(Style::Plain | Style::Logged, _) => {
                let is_wrapped = body.starts_with("error:") && self.text.starts_with("Error:");
                let is_spaced = self.has_paragraphs && self.text.starts_with("Error:");
                self.gap == 0 && (deeper || wants_more || is_wrapped || is_spaced)
            }
            _ => false,
        }
    }

    /// Whether the line just taken in may be another program's. Terraform sets a warning's detail
    /// apart, but nothing marks the end of other tools' warnings.
    pub fn may_have_overrun(&self) -> bool {
        self.warning && self.style != Style::Boxed && !self.has_paragraphs
    }

    fn ends_in_excerpt(&self) -> bool {
        let last = self.text.rsplit_once('\n').map(|(_, last)| last);
        self.style == Style::Plain
            && last.is_some_and(|last| last.starts_with(' ') && is_excerpt(last.trim_start()))
    }

    /// Terragrunt drops the blank lines that tell a provisioner's output from the next error.
    pub fn may_run_on(&self) -> bool {
        self.style == Style::Plain
            && !self.has_paragraphs
            && (self.maybe_output || self.is_provisioner())
    }

    fn is_provisioner(&self) -> bool {
        self.text
            .lines()
            .next()
            .is_some_and(|first| first.ends_with("provisioner error"))
    }

    fn offer_boxed(&mut self, line: &Line, sign: Sign) -> Fit {
        let inside = signs::inside_box(line.text);
        let nested = inside.is_some_and(|text| text.ends_with(['╷', '╵']));
        match (inside, sign) {
            (_, Sign::BoxTop | Sign::BoxBottom) if !nested => Fit::Past,
            (Some(_), Sign::Opens(Style::Boxed, _) | Sign::Warns(_)) if !self.topped => Fit::Past,
            (Some(text), _) => {
                self.gap = 0;
                self.push(text);
                Fit::Part
            }
            // Pasting wraps long lines. In a stamped log, a bare line is the other stream's.
            (None, Sign::Text | Sign::Bullet(_) | Sign::Opens(Style::Logged, _))
                if self.gap == 0
                    && line.stamp.is_empty()
                    && !line.text.is_empty()
                    && self.lines < MOST_OPEN_LINES =>
            {
                self.push(line.text);
                Fit::Part
            }
            (None, Sign::Opens(..) | Sign::Warns(_) | Sign::Consequence | Sign::Echo) => Fit::Past,
            _ if self.gap > MOST_OPEN_LINES => Fit::Past,
            _ => {
                self.gap += 1;
                Fit::Foreign
            }
        }
    }

    /// The text is empty while the stack is being printed, and then holds the exception.
    fn offer_traceback(&mut self, line: &Line, sign: Sign) -> Fit {
        let body = line.text.trim_ascii_start();
        if CHAINS.iter().any(|chain| body.starts_with(chain)) {
            if self.causes.len() == MOST_CAUSES {
                self.causes.pop();
            }
            self.causes.push(std::mem::take(&mut self.text));
            self.lines = 0;
        } else if self.text.is_empty() {
            let stack = signs::indent(line.text) > self.indent || body.starts_with(['.', '^', '~']);
            if !stack && !body.starts_with("Traceback (") && !body.starts_with("File \"") {
                self.push(body);
            }
        } else if self.gap == 0
            && matches!(sign, Sign::Text | Sign::Bullet(_))
            && is_detail(&self.text, line.text, self.indent)
        {
            self.push(body);
        } else {
            return Fit::Past;
        }
        self.gap = 0;
        Fit::Part
    }

    pub fn push(&mut self, text: &str) {
        if !self.text.is_empty() {
            self.text.push_str(if self.gap > 0 { "\n\n" } else { "\n" });
            self.has_paragraphs |= self.gap > 0;
        }
        self.gap = 0;
        self.lines = self.lines.saturating_add(1);
        self.text.push_str(text);
        cut_middle(&mut self.text);
    }

    /// The error, with each exception of a chain as the cause of the next.
    pub fn into_failure(self) -> Option<Failure> {
        if self.warning {
            return None;
        }
        let texts = self.causes.into_iter().chain([self.text]);
        texts
            .filter(|text| !text.is_empty())
            .fold(None, |cause, message| {
                Some(Failure {
                    message,
                    cause: cause.map(Box::new),
                    ..Failure::default()
                })
            })
    }
}

/// Keeps only the start and the end of a long `text`.
pub(super) fn cut_middle(text: &mut String) {
    let length = text.len();
    if length > 4 * KEPT_AT_EACH_END {
        let boundary = |from| (from..length).find(|at| text.is_char_boundary(*at));
        let middle = boundary(KEPT_AT_EACH_END).zip(boundary(length - KEPT_AT_EACH_END));
        if let Some((start, end)) = middle {
            text.replace_range(start..end, "\n…\n");
        }
    }
}

/// Nothing marks the end of an exception's message, so only lines that look like more of one count:
/// indented ones, `Reason: Conflict`, brackets, and whatever follows an unfinished line.
fn is_detail(so_far: &str, text: &str, margin: usize) -> bool {
    let body = text.trim_ascii_start();
    let field = body
        .split_once(':')
        .is_some_and(|(name, _)| name.len() < 24);
    signs::indent(text) > margin
        || field
        || body.starts_with(['{', '}', '[', ']', '<', '>', '(', '"', '\''])
        || so_far.ends_with([':', ',', '{', '['])
}
