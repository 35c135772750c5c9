//! What a single line says for itself.

use unstick_core::Op;

use super::prefix::{Level, Line};

/// The edge of Terraform's box, also as people retype it, and as an encoding that lacks it leaves it.
const BARS: [&str; 6] = ["│", "|", "???", "?", "\u{fffd}\u{fffd}\u{fffd}", "\u{fffd}"];

/// Errors that only say that something else failed.
const CONSEQUENCES: [&str; 17] = [
    "Process completed with exit code",
    "Terraform exited with code",
    "OpenTofu exited with code",
    "Terragrunt exited with code",
    "Bash exited with code",
    "PowerShell exited with code",
    "The process '",
    "Job failed: exit ",
    "Job failed: command terminated with exit code",
    "script returned exit code",
    "exit status ",
    "terraform invocation failed",
    "tofu invocation failed",
    "Unable to determine underlying exit code",
    "Program failed with an unhandled exception",
    "an unhandled error occurred: Program exited",
    "an unhandled error occurred: program exited",
];

/// The same, where they are the whole message; with more after them, that is the cause.
const BARE_CONSEQUENCES: [&str; 5] = [
    "update failed",
    "preview failed",
    "destroy failed",
    "refresh failed",
    "Run failed",
];

/// How an error is laid out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Style {
    /// In Terraform's box, or as exactly delimited.
    Boxed,
    /// `Error: …` and the paragraphs after it.
    #[default]
    Plain,
    /// A `* …` item of a list of errors.
    Bullet,
    /// A Python traceback, with those chained to it.
    Traceback,
    /// A line that looks like an error, but of a sort that healthy programs also print.
    Logged,
    /// An early copy of an error that is normally printed again.
    Aside,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign<'a> {
    /// Nothing of note.
    Text,
    BoxTop,
    BoxBottom,
    /// The first line of an error, from where its text starts.
    Opens(Style, &'a str),
    /// The first line of a warning.
    Warns(Style),
    /// An error that only says that something else failed.
    Consequence,
    /// Terragrunt is about to repeat what the engine printed.
    Echo,
    /// Before Terraform 0.12: a list of errors follows.
    ListHeader,
    /// An item of such a list.
    Bullet(&'a str),
    /// Pulumi: the type and name that the next messages are about.
    Heading(&'a str, &'a str),
    /// Pulumi: this call on this type and name failed.
    Failed(&'a str, &'a str, Op),
    /// A call on this address has begun.
    Started(&'a str, Op),
    /// The call on this address has succeeded.
    Finished(&'a str),
    /// Any other line about a call.
    Progress,
    Initializing,
    /// A plan has been made, and has changes.
    Planned,
    /// An apply or a destroy has ended well.
    Applied,
    /// Any other command has ended well.
    Success,
    /// Pulumi has begun an update or a destroy.
    Updating,
    /// Pulumi has come to its summary, which it prints after any errors.
    Summary,
    /// GitHub has come to the end of a job, having marked any step that failed.
    JobEnd,
    /// Another section of the output starts.
    Boundary,
    /// Another command starts.
    Command,
}

impl Sign<'_> {
    /// Whether a run that printed no error before this line had none.
    pub fn is_ending(self) -> bool {
        matches!(
            self,
            Self::Planned | Self::Applied | Self::Success | Self::Summary | Self::JobEnd
        )
    }
}

/// What follows the box's edge, if `text` has one.
pub(super) fn inside_box(text: &str) -> Option<&str> {
    let body = text.trim_ascii_start();
    let body = body.strip_prefix("##[error]").unwrap_or(body);
    let known = BARS.iter().find_map(|bar| body.strip_prefix(bar));
    let known = known
        .or_else(|| after_garbled(body).filter(|rest| rest.is_empty() || rest.starts_with(' ')));
    // Whatever stands before the edge is a prefix that we do not know.
    let rest = known.or_else(|| {
        let (_, edge) = body.split_at(memchr::memchr(0xe2, body.as_bytes())?);
        edge.strip_prefix('│')
    })?;
    Some(rest.strip_prefix(' ').unwrap_or(rest))
}

/// What follows a box character that Windows PowerShell's `>` has made three characters of.
pub(super) fn after_garbled(text: &str) -> Option<&str> {
    let mut rest = text.chars();
    let is_garbled = (0..3).all(|_| rest.next().is_some_and(|c| !c.is_ascii()));
    is_garbled.then_some(rest.as_str())
}

pub(super) fn indent(text: &str) -> usize {
    text.len() - text.trim_ascii_start().len()
}

fn starts(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

pub(super) fn read<'a>(line: &Line<'a>) -> Sign<'a> {
    let body = line.text.trim_ascii_start();
    // Deeper than this is a plan's attribute or heredoc, which can say anything.
    let deep = indent(line.text) > 5;
    if body.is_empty() || (deep && body.is_ascii()) {
        return Sign::Text;
    }
    let sign = if deep { None } else { by_first_word(body) };
    let sign = sign.or_else(|| boxed(body));
    let sign = sign.or_else(|| progress(body)).or_else(|| pulumi(body));
    sign.unwrap_or_else(|| match line.level {
        // TF_LOG's lines are the engine's own notes; what matters is printed again as a diagnostic.
        Level::Error if starts(body, &["provider", "vertex ", "Attach"]) => Sign::Text,
        Level::Error => opens(Style::Logged, body, body),
        Level::Warning => Sign::Warns(Style::Logged),
        _ if is_exception(body) => Sign::Opens(Style::Logged, body),
        _ => Sign::Text,
    })
}

fn boxed(body: &str) -> Option<Sign<'_>> {
    if body.ends_with('╷') {
        return Some(Sign::BoxTop);
    } else if body.ends_with('╵') {
        return Some(Sign::BoxBottom);
    }
    let inside = inside_box(body)?;
    Some(match inside.trim_ascii_start() {
        text if text.starts_with("Error:") => Sign::Opens(Style::Boxed, text),
        text if text.starts_with("Warning:") => Sign::Warns(Style::Boxed),
        // The members of a Python exception group.
        text if is_exception(text) => Sign::Opens(Style::Logged, text),
        _ => return None,
    })
}

fn by_first_word(body: &str) -> Option<Sign<'_>> {
    let is = |prefixes: &[&str]| starts(body, prefixes);
    Some(match body.as_bytes().first()? {
        b'E' | b'e' => return error(body),
        b'0'..=b'9' => return count(body),
        b'#' | b':' => return workflow_command(body),
        b'*' if is(&["* Failed to execute \""]) => Sign::Echo,
        b'*' => Sign::Bullet(body.strip_prefix("* ")?),
        b'W' | b'w' if is(&["Warning:", "warning:"]) => Sign::Warns(Style::Plain),
        b'T' if is(&["Traceback (most recent call last)"]) => Sign::Opens(Style::Traceback, ""),
        b'A' if is(&["An error occurred ("]) => Sign::Opens(Style::Plain, body),
        b'a' if is(&["aws: [ERROR]"]) => Sign::Opens(Style::Plain, body),
        b'p' if is(&["panic: "]) => Sign::Opens(Style::Plain, body),
        b'f' if is(&["fatal: "]) => Sign::Opens(Style::Logged, body),
        b'F' if is(&["Failed to execute \""]) => Sign::Echo,
        b'I' if is(&[
            "Initializing the backend",
            "Initializing modules",
            "Initializing provider",
        ]) =>
        {
            Sign::Initializing
        }
        b'A' if is(&["Apply complete!"]) => Sign::Applied,
        b'D' if is(&["Destroy complete!"]) => Sign::Applied,
        b'N' if is(&["No changes."]) => Sign::Success,
        b'P' if is(&["Plan: "]) => Sign::Planned,
        b'C' if is(&["Changes to Outputs:"]) => Sign::Planned,
        b'T' if is(&["This is a refresh-only plan"]) => Sign::Planned,
        b'I' if is(&["Import successful!"]) => Sign::Success,
        b'U' | b'D' if is(&["Updating (", "Destroying ("]) && body.ends_with([':', ')']) => {
            Sign::Updating
        }
        b'R' if body == "Resources:" => Sign::Summary,
        b'C' if body == "Cleaning up orphan processes" => Sign::JobEnd,
        b'S' if is(&["Success!"]) => Sign::Success,
        b'F' if body == "Finished: SUCCESS" => Sign::Success,
        b'J' if is(&["Job succeeded"]) => Sign::Success,
        b'T' | b'O' | b'H' if body.ends_with("successfully initialized!") => Sign::Success,
        b'T' if is(&["Terraform does not automatically rollback"]) => Sign::Boundary,
        b'D' if is(&["Diagnostics:", "Duration: "]) => Sign::Boundary,
        b'O' if is(&["Outputs:", "Operation failed: failed running"]) => Sign::Boundary,
        b'R' if is(&["Releasing state lock"]) => Sign::Boundary,
        b'A' if is(&["Acquiring state lock"]) => Sign::Boundary,
        b'U' if is(&["Uploading artifacts"]) => Sign::Boundary,
        b'C' if is(&["Cleaning up "]) => Sign::Boundary,
        b's' if is(&["section_start:", "section_end:"]) => Sign::Boundary,
        b'[' if is(&["[Pipeline] "]) => Sign::Command,
        b'$' if is(&["$ "]) => Sign::Command,
        b'm' if is(&["make: ***", "make["]) => Sign::Boundary,
        _ => return None,
    })
}

pub(super) fn is_consequence(message: &str) -> bool {
    // Pulumi's command provider puts the command and its output after the exit status.
    starts(message, &CONSEQUENCES) && !message.contains(": running ")
        || BARE_CONSEQUENCES.contains(&message)
}

fn opens<'a>(style: Style, message: &str, text: &'a str) -> Sign<'a> {
    let message = message.trim_ascii_start();
    if is_consequence(message) {
        Sign::Consequence
    } else if starts(message, &["Run failed: ", "Module ", "Unit "]) && style == Style::Logged {
        Sign::Echo
    } else {
        Sign::Opens(style, text)
    }
}

fn error(body: &str) -> Option<Sign<'_>> {
    let old = body.strip_prefix("Error: ").unwrap_or(body);
    let lists = [
        "Error applying plan:",
        "Error running plan:",
        "Error refreshing state:",
    ];
    if starts(old, &lists) && (old.ends_with("plan:") || old.ends_with(" occurred:")) {
        return Some(Sign::ListHeader);
    }
    Some(match body.split_once(':') {
        // Pulumi logs a bridged provider's error once as it happens, and then reports it.
        Some(("error", rest)) if rest.contains("sdk.helper_schema:") => {
            Sign::Opens(Style::Aside, body)
        }
        Some(("Error" | "error", rest)) => opens(Style::Plain, rest, body),
        Some(("ERROR", rest)) if rest.starts_with(" (") => Sign::Opens(Style::Plain, body),
        Some(("ERROR", rest)) => opens(Style::Logged, rest, body),
        Some(("error occurred", "")) => Sign::ListHeader,
        Some((head, _)) if head.starts_with("Error from server") => Sign::Opens(Style::Plain, body),
        Some((head, _)) if head.starts_with("Error ") && !is_field(head) => {
            Sign::Opens(Style::Logged, body)
        }
        _ => return None,
    })
}

/// `Error code` or `Error Message`, which label a part of an error and start none.
fn is_field(head: &str) -> bool {
    head.matches(' ').count() == 1 && !head.ends_with("ing")
}

/// `2 error(s) occurred:`
fn count(body: &str) -> Option<Sign<'_>> {
    let rest = body.trim_start_matches(|c: char| c.is_ascii_digit());
    (rest.starts_with(" error") && rest.ends_with(" occurred:")).then_some(Sign::ListHeader)
}

/// GitHub Actions and Azure Pipelines.
fn workflow_command(body: &str) -> Option<Sign<'_>> {
    let (command, message) = match body.strip_prefix("##[") {
        Some(rest) => rest.split_once(']')?,
        None => body.strip_prefix("::")?.split_once("::")?,
    };
    match command.split(' ').next()? {
        "error" if inside_box(message).is_some() || message.ends_with(['╷', '╵']) => None,
        "error" => {
            let cause = message.strip_prefix("Error: ").unwrap_or(message);
            Some(opens(Style::Plain, cause, message))
        }
        "group" if message.starts_with("Run ") => Some(Sign::Command),
        "warning" => Some(Sign::Warns(Style::Logged)),
        _ => Some(Sign::Boundary),
    }
}

/// `botocore.exceptions.ClientError: …`
fn is_exception(body: &str) -> bool {
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_');
    let name = memchr::memchr(b':', body.as_bytes()).and_then(|end| body.get(..end));
    name.is_some_and(|name| {
        (name.ends_with("Error") || name.ends_with("Exception")) && name.bytes().all(in_name)
    })
}

/// The address that `text` starts with, and the rest. Keys in quotes may hold anything.
pub(super) fn split_address(text: &str) -> Option<(&str, &str)> {
    let bytes = text.as_bytes();
    bytes.first().filter(|first| first.is_ascii_lowercase())?;
    // Most addresses have no quoted key, and their end is found at once.
    let plain = memchr::memchr3(b':', b' ', b'"', bytes).unwrap_or(bytes.len());
    let plain = memchr::memchr2(b',', b'/', bytes.get(..plain)?).unwrap_or(plain);
    let (mut quoted, mut escaped) = (false, false);
    let keyed = bytes.get(plain..)?.iter().position(|&byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        !quoted && matches!(byte, b':' | b' ' | b',' | b'/')
    })?;
    Some(text.split_at(plain + keyed)).filter(|(address, _)| address.contains('.'))
}

/// `aws_subnet.a: Destroying... [id=…]`
pub(super) fn progress(body: &str) -> Option<Sign<'_>> {
    let (address, rest) = split_address(body)?;
    let rest = match rest.strip_prefix(" (deposed") {
        Some(rest) => rest.split_once(')')?.1,
        None => rest,
    };
    let rest = rest.strip_prefix(": ")?;
    let end = rest.bytes().position(|byte| !byte.is_ascii_alphabetic())?;
    Some(match rest.split_at(end) {
        ("Creating", rest) if rest.starts_with("...") => Sign::Started(address, Op::Create),
        ("Modifying", rest) if rest.starts_with("...") => Sign::Started(address, Op::Update),
        ("Destroying", rest) if rest.starts_with("...") => Sign::Started(address, Op::Delete),
        ("Reading", rest) if rest.starts_with("...") => Sign::Started(address, Op::Read),
        ("Still", rest) if rest.starts_with(" creating") => Sign::Started(address, Op::Create),
        ("Still", rest) if rest.starts_with(" modifying") => Sign::Started(address, Op::Update),
        ("Still", rest) if rest.starts_with(" destroying") => Sign::Started(address, Op::Delete),
        (_, rest) if rest.starts_with(" complete") => Sign::Finished(address),
        ("Still" | "Refreshing" | "Provisioning" | "Importing" | "Preparing", _) => Sign::Progress,
        _ => return None,
    })
}

fn pulumi(body: &str) -> Option<Sign<'_>> {
    let is_type = |word: &str| word.matches(':').count() >= 2 && !word.contains(' ');
    if let Some(heading) = body.strip_suffix("):") {
        let (kind, name) = heading.split_once(" (")?;
        return is_type(kind).then_some(Sign::Heading(kind, name));
    }
    // ` -  aws:ec2:Subnet private **deleting failed** error: …`
    let (row, status) = body.split_at(memchr::memchr(b'*', body.as_bytes())?);
    let op = match status.strip_prefix("**")?.split_once(" failed**")?.0 {
        "creating" | "creating replacement" => Op::Create,
        "updating" => Op::Update,
        "deleting" | "deleting original" => Op::Delete,
        "reading" | "refreshing" | "importing" => Op::Read,
        _ => return Some(Sign::Progress),
    };
    let mut words = row.split_whitespace().skip_while(|word| !is_type(word));
    Some(Sign::Failed(words.next()?, words.next()?, op))
}
