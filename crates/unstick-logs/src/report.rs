//! Which errors are reported, and as what.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hasher};

use unstick_core::{Action, Diagnosis, Effect, Failure, Kind, Op, Rules};

use super::LogFinding;
use super::calls::OpenCalls;
use super::diagnostic::Diagnostic;
use super::frame::Frame;
use super::input::{InputSigns, NotALog};
use super::paste::Paste;
use super::prefix::Line;
use super::signs::{Sign, Style};
use super::tail::{Tail, tells_of_failure};
use unstick_core::secrets::redact;

const LONGEST_MESSAGE: usize = 2000;
const MOST_DOUBTFUL: usize = 32;
/// How far before a step's failure its cause is looked for.
const CLOSING_LINES: usize = 5;
const MOST_REMEMBERED: usize = 4096;

#[derive(Debug)]
pub(super) struct Findings {
    rules: Rules,
    op: Option<Op>,
    ready: Vec<LogFinding>,
    found: bool,
    /// Lines that may be errors. They are reported if nothing clearer is, and the log ends badly.
    doubtful: Vec<LogFinding>,
    /// The first line that said only that something failed.
    consequence: Option<(u64, String)>,
    /// The input so far, while it may be one error.
    paste: Option<Paste>,
    /// Kept only for a reader that may guess, and while there is no clear error.
    tail: Option<Tail>,
    /// Terragrunt repeats errors at the end; these tell which are not new.
    remembered: BTreeSet<u64>,
    pub echoing: bool,
    pub input: InputSigns,
}

impl Findings {
    pub fn new(rules: Rules, op: Option<Op>, tail: Option<Tail>) -> Self {
        Self {
            rules,
            op,
            ready: Vec::new(),
            found: false,
            doubtful: Vec::new(),
            consequence: None,
            paste: Some(Paste::default()),
            tail,
            remembered: BTreeSet::new(),
            echoing: false,
            input: InputSigns::default(),
        }
    }

    pub fn take(&mut self) -> Vec<LogFinding> {
        std::mem::take(&mut self.ready)
    }

    pub fn keep(&mut self, line: &Line) {
        let Some(paste) = &mut self.paste else {
            return;
        };
        paste.push(line);
        if !paste.is_short()
            && (self.input.is_log() || self.input.is_stamped || self.input.is_benign())
        {
            self.paste = None;
        }
    }

    pub fn note_in_tail(&mut self, line: &Line, sign: Sign) {
        if let (Some(tail), None) = (&mut self.tail, &self.consequence) {
            tail.note(line, sign);
        }
    }

    pub fn success(&mut self) {
        self.doubtful.clear();
    }

    pub fn consequence(&mut self, line: &Line) {
        let text = line.text.trim().trim_start_matches("##[error]");
        self.consequence
            .get_or_insert_with(|| (line.number, text.to_owned()));
    }

    pub fn report(&mut self, frame: Frame, calls: &mut OpenCalls, unit: &str) {
        let Frame {
            style,
            line,
            echoed,
            maybe_output,
            ..
        } = frame;
        let Some(failure) = frame.into_failure() else {
            return;
        };
        let mut parts = Diagnostic::parse(&failure.message);
        parts.is_modern = style == Style::Boxed;
        if !self.remember(&parts) && echoed {
            return;
        }
        let (address, op) = match style {
            Style::Logged | Style::Traceback => (calls.subject.clone(), None),
            Style::Aside => calls.about(&parts),
            _ => calls.attribute(&parts),
        };
        let placed = op.is_some() || parts.location.is_some() || parts.is_engines();
        if maybe_output && !placed {
            return;
        }
        let mut finding = self.diagnose(&failure, &parts, line, op);
        finding.diagnosis.address = match finding.diagnosis.address.take() {
            Some(urn) if urn.starts_with("urn:pulumi:") => Some(urn),
            named => address.or(named),
        };
        finding.unit = Some(unit.to_owned()).filter(|unit| !unit.is_empty());
        let unknown = finding.diagnosis.kind == Kind::Unknown;
        if !(style == Style::Aside || parts.quotes_a_run() || style == Style::Logged && unknown) {
            self.found = true;
            (self.paste, self.tail) = (None, None);
            self.ready.push(finding);
        } else if self.doubtful.len() < MOST_DOUBTFUL {
            self.doubtful.push(finding);
        }
    }

    /// Whether the error is new.
    fn remember(&mut self, parts: &Diagnostic) -> bool {
        let mut hasher = DefaultHasher::new();
        hasher.write(parts.summary().as_bytes());
        hasher.write(parts.address.unwrap_or_default().as_bytes());
        if self.remembered.len() == MOST_REMEMBERED {
            self.remembered.pop_first();
        }
        self.remembered.insert(hasher.finish())
    }

    fn diagnose(
        &self,
        failure: &Failure,
        parts: &Diagnostic,
        line: u64,
        shown: Option<Op>,
    ) -> LogFinding {
        let op = shown.or(self.op);
        let mut message = redact(&parts.message);
        let mut diagnosis = self.rules.classify(failure, op);
        if message != parts.message {
            let is_hidden = |it: &String| parts.message.contains(it) && !message.contains(it);
            diagnosis.resources.retain(|it| !is_hidden(it));
            diagnosis.blockers.retain(|it| !is_hidden(it));
            diagnosis.code.take_if(|it| is_hidden(it));
        }
        if let Some((end, _)) = message.char_indices().nth(LONGEST_MESSAGE) {
            message.replace_range(end.., "…");
        }
        if parts.is_provisioner() {
            // These would be words from the command's output.
            (diagnosis.code, diagnosis.request_id) = (None, None);
            diagnosis.resources.clear();
            diagnosis.blockers.clear();
        }
        LogFinding {
            may_have_changed: may_have_changed(&diagnosis, parts, shown, self.op),
            diagnosis,
            line,
            op,
            unit: None,
            location: parts.location.clone(),
            message,
        }
    }

    fn whole(&self, line: u64, text: &str) -> LogFinding {
        self.diagnose(&text.into(), &Diagnostic::parse(text), line, None)
    }

    pub fn has_clear_error(&self) -> bool {
        self.found
    }

    /// With no clear error found, the best that the input offers.
    pub fn finish(mut self) -> Result<Vec<LogFinding>, NotALog> {
        if self.found {
            return Ok(self.ready);
        }
        let failed = self.consequence.is_some() || !self.doubtful.is_empty();
        let paste = self.paste.take();
        let paste = paste.filter(|paste| !paste.text.is_empty() && !self.input.is_benign());
        if let Some(paste) = paste {
            let found = self.whole(paste.first_line, paste.text.trim_end());
            let is_log = self.input.is_log();
            let is_error = if found.diagnosis.kind == Kind::Unknown {
                !failed && !is_log && !self.input.is_stamped && paste.has_an_errors_size()
            } else {
                failed || !is_log
            };
            if is_error {
                return Ok(vec![found]);
            }
        }
        if !self.doubtful.is_empty() {
            return Ok(self.doubtful);
        }
        let tail = self.tail.take().unwrap_or_default();
        // A tool that gets over a failure goes on printing, so only its last words count.
        let mut closing = tail.closing(if failed { CLOSING_LINES } else { 1 });
        let found = closing.find_map(|(line, text)| self.bare_error(line, text));
        let consequence = || {
            self.consequence
                .as_ref()
                .map(|(line, text)| self.whole(*line, text))
        };
        if let Some(found) = found.or_else(consequence) {
            return Ok(vec![found]);
        }
        let last = tail.closing(1).next().map(|(line, _)| line);
        let mut messages = tail.messages();
        let unclear = messages.find(|&(line, text)| self.may_be_an_error(text, last == Some(line)));
        let unclear = unclear.map(|(line, _)| line).or(tail.dropped);
        self.input.verdict(unclear).map(|()| Vec::new())
    }

    /// A phrase counts only in the last line: rules also match the advice that `init` prints.
    fn may_be_an_error(&self, text: &str, is_last: bool) -> bool {
        let found = self.rules.classify(&text.into(), self.op);
        let has_code = found.code.is_some() || found.status.is_some();
        tells_of_failure(text) || (has_code || is_last) && found.kind != Kind::Unknown
    }

    /// Rules assume that they are given an error, so the line must also say that it is one.
    fn bare_error(&self, line: u64, text: &str) -> Option<LogFinding> {
        let is_failure = !self.input.is_plan_json() && tells_of_failure(text);
        let found = is_failure.then(|| self.whole(line, text));
        found.filter(|found| found.diagnosis.kind != Kind::Unknown)
    }
}

/// Whether a call that changes something was made and may have taken effect. `shown` is the call
/// as the log shows it, and `assumed` as the caller gave it.
fn may_have_changed(
    found: &Diagnosis,
    parts: &Diagnostic,
    shown: Option<Op>,
    assumed: Option<Op>,
) -> bool {
    let changes = |op| matches!(op, Op::Create | Op::Update | Op::Delete);
    let was_called = match (shown, assumed) {
        (Some(op), _) => changes(op),
        _ if !parts.may_be_a_calls() || found.kind == Kind::Invalid => false,
        (None, Some(op)) => changes(op),
        // Only a change is waited for, or leaves a resource in a failed state.
        _ if matches!(found.kind, Kind::WaitTimeout | Kind::FailedState) => true,
        _ => found.healable && parts.names_a_change(),
    };
    was_called && found.effect == Effect::MayHaveHappened && found.action != Action::Done
}
