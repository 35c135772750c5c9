//! Tells a log with no errors from input that is no log, which must never pass for one.

use super::prefix::Line;
use super::signs::Sign;
use unstick_core::Op;

/// Why an input cannot be explained. The message follows the input's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NotALog {
    /// It has nothing but white space.
    #[error("is empty: a command's errors go to standard error, so capture them with `2>&1`")]
    Empty,
    /// A zip file, which a saved plan is too.
    #[error(
        "is an archive or a saved plan, not a log: unpack an archive, and give a plan to \
         `unstick check --plan`, as it is or as the output of `terraform show -json`"
    )]
    Zip,
    /// Another sort of archive.
    #[error("is an archive, not a log: give the unpacked text")]
    Compressed,
    /// A screenshot, most likely.
    #[error("is an image or a PDF, not a log: give the text itself")]
    Image,
    /// Any other bytes that are not text.
    #[error("is binary data, not a log")]
    Binary,
    /// Text with two or four bytes for each character.
    #[error("is UTF-32, or UTF-16 with no byte order mark: convert it to UTF-8")]
    WideText,
    /// The output of `show -json`, or a state file.
    #[error("is a plan or a state in JSON, not a log: give a plan to `unstick check --plan`")]
    PlanJson,
    /// What `plan` prints for people.
    #[error(
        "is the text of a plan, which has no errors to explain and lacks values that the checks \
         need. To learn what will get stuck, run `terraform plan -out=tfplan`, and check the \
         output of `terraform show -json tfplan`"
    )]
    PlanText,
    /// Text that shows neither an error nor a run.
    #[error(
        "has no error that unstick recognises, and no sign of a run that went well. If it holds an \
         error, give that error alone"
    )]
    Unrecognised,
    /// A run that has neither an error nor a closing line.
    #[error(
        "stops in the middle of a run, with no error: the run was killed or is still going, or \
         only its standard output was captured. Capture standard error too, with `2>&1`"
    )]
    Unfinished,
    /// Text that may tell of a failure, from this line on.
    #[error(
        "has no clear error, but line {0} or what follows it may be one. If so, give that error \
         alone"
    )]
    Unclear(u64),
}

/// The first bytes of an input, by which files that are not text are known.
#[derive(Debug, Default)]
pub(super) struct Head(Vec<u8>);

impl Head {
    const SIZE: usize = 4096;

    /// Takes the next bytes, and refuses a format as soon as it is certain.
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), NotALog> {
        let wanted = bytes.get(..Self::SIZE - self.0.len());
        self.0.extend_from_slice(wanted.unwrap_or(bytes));
        Err(match *self.0 {
            [b'P', b'K', 3, 4, ..] => NotALog::Zip,
            // gzip, xz and zstd.
            [0x1f, 0x8b, ..] | [0xfd, b'7', b'z', ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
                NotALog::Compressed
            }
            [0x89, b'P', b'N', b'G', ..]
            | [0xff, 0xd8, 0xff, ..]
            | [b'G', b'I', b'F', b'8', b'7' | b'9', ..]
            | [b'%', b'P', b'D', b'F', b'-', ..]
            | [
                b'R',
                b'I',
                b'F',
                b'F',
                _,
                _,
                _,
                _,
                b'W',
                b'E',
                b'B',
                b'P',
                ..,
            ] => NotALog::Image,
            [0, 1..=255, 0, 1..=255, ..] | [1..=255, 0, 1..=255, 0, ..] => NotALog::WideText,
            _ => return Ok(()),
        })
    }

    /// What PowerShell's `>` writes when there is no output.
    pub fn is_only_a_mark(&self) -> bool {
        matches!(*self.0, [0xff, 0xfe] | [0xfe, 0xff])
    }

    /// Random bytes are a tenth control characters, and a terminal's output has next to none.
    pub fn is_binary(&self) -> bool {
        let odd = self
            .0
            .iter()
            .filter(|byte| matches!(byte, 0..=6 | 0x0e..=0x1a | 0x1c..=0x1f));
        let count = odd.count();
        count > 2 && count * 32 > self.0.len()
    }
}

/// Keys that a plan or a state has near its start, in whatever order its keys are.
const PLAN_KEYS: [&str; 7] = [
    "\"format_version\"",
    "\"terraform_version\"",
    "\"resource_changes\"",
    "\"planned_values\"",
    "\"root_module\"",
    "\"provider_config\"",
    "\"applyable\"",
];

/// What the lines so far show of the input, apart from its errors.
#[derive(Debug, Default)]
pub(super) struct InputSigns {
    has_text: bool,
    /// It has lines that only a running tool prints.
    has_progress: bool,
    /// It has a shell's prompt, or a CI job's.
    has_command: bool,
    /// It has timestamps beyond its first line.
    pub is_stamped: bool,
    has_warning: bool,
    /// It shows changes or events, so any plan in it is part of a log.
    has_run: bool,
    has_success: bool,
    /// A closing line says that a run came to its end.
    has_ending: bool,
    /// A later run, or another unit's, did not.
    pub is_unfinished: bool,
    has_plan_text: bool,
    has_plan_json: bool,
}

impl InputSigns {
    pub fn note_line(&mut self, line: &Line, sign: Sign) {
        let body = line.text.trim_ascii_start();
        self.is_stamped |= self.has_text && !line.stamp.is_empty();
        self.has_text |= !body.is_empty();
        self.has_ending |= sign.is_ending();
        match sign {
            Sign::Text if !self.has_run => {
                self.has_plan_json = self.has_plan_json || is_plan_json(body);
                self.has_plan_text = self.has_plan_text || is_plan_heading(body);
            }
            Sign::Planned => self.has_plan_text = true,
            Sign::Success => self.has_success = true,
            Sign::Applied => (self.has_run, self.has_success) = (true, true),
            Sign::Summary => (self.has_run, self.has_progress) = (true, true),
            Sign::Started(_, op) if op != Op::Read => {
                (self.has_run, self.has_progress) = (true, true)
            }
            Sign::Started(..)
            | Sign::Finished(_)
            | Sign::Failed(..)
            | Sign::Heading(..)
            | Sign::Progress
            | Sign::Boundary
            | Sign::Updating
            | Sign::JobEnd
            | Sign::Initializing => self.has_progress = true,
            Sign::Command => self.has_command = true,
            Sign::Warns(_) => self.has_warning = true,
            _ => {}
        }
    }

    /// A tool that prints events has no other way to report an error.
    pub fn note_event(&mut self, sign: Sign) {
        (self.has_text, self.has_run, self.has_success) = (true, true, true);
        self.has_ending |= sign.is_ending();
    }

    /// Whether it is the output of commands, as opposed to an error on its own.
    pub fn is_log(&self) -> bool {
        self.has_progress || self.has_command || self.has_success
    }

    /// Whether its text as a whole cannot be an error, whatever words it has.
    pub fn is_benign(&self) -> bool {
        self.has_success || self.has_warning || self.has_plan_text || self.has_plan_json
    }

    pub fn is_plan_json(&self) -> bool {
        self.has_plan_json && !self.has_run
    }

    /// For an input in which no error was found: whether that means that it has none. `unclear`
    /// is a line after the last closing line that may be an error.
    pub fn verdict(&self, unclear: Option<u64>) -> Result<(), NotALog> {
        Err(match unclear {
            _ if self.is_plan_json() => NotALog::PlanJson,
            _ if self.is_unfinished => NotALog::Unfinished,
            Some(line) if self.has_ending => NotALog::Unclear(line),
            _ if self.has_plan_text && !self.has_run => NotALog::PlanText,
            _ if self.has_ending => return Ok(()),
            _ if self.has_text => NotALog::Unrecognised,
            _ => NotALog::Empty,
        })
    }
}

fn is_plan_json(body: &str) -> bool {
    match body.as_bytes().first() {
        Some(b'{') => PLAN_KEYS.iter().any(|key| body.contains(key)),
        Some(b'"') => PLAN_KEYS.iter().any(|key| body.starts_with(key)),
        _ => false,
    }
}

/// `# aws_vpc.a will be destroyed`, or the line before the first of those.
fn is_plan_heading(body: &str) -> bool {
    let endings = [
        " will be created",
        " will be destroyed",
        " will be updated in-place",
        " must be replaced",
    ];
    match body.as_bytes().first() {
        Some(b'#') => endings.iter().any(|ending| body.ends_with(ending)),
        Some(b'T' | b'O') => body.ends_with(" will perform the following actions:"),
        _ => false,
    }
}
