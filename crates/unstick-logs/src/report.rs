//! Which errors are reported, and as what.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hasher};

use unstick_core::{Failure, Kind, Op, Rules};

use super::Finding;
use super::context::Context;
use super::diagnostic::Diagnostic;
use super::frame::{Frame, Style};
use super::prefix::Line;
use unstick_core::secrets::redact;

/// Input up to this size with no frame in it is taken for one pasted error.
const LONGEST_PASTE: usize = 16 << 10;
const LONGEST_MESSAGE: usize = 2000;
const MOST_DOUBTFUL: usize = 32;
const MOST_REMEMBERED: usize = 4096;

#[derive(Debug)]
pub(super) struct Reporter {
    rules: Rules,
    op: Option<Op>,
    ready: Vec<Finding>,
    found: bool,
    /// Lines that may be errors. They are reported if nothing clearer is, and the log ends badly.
    doubtful: Vec<Finding>,
    /// The first line that said only that something failed.
    consequence: Option<(u64, String)>,
    /// The input so far and its first line, while it is short.
    paste: Option<(u64, String)>,
    /// Terragrunt repeats errors at the end; these tell which are not new.
    remembered: BTreeSet<u64>,
    pub echoing: bool,
    /// The input has lines that only a running tool prints.
    pub is_log: bool,
    /// The input has timestamps beyond its first line.
    is_stamped: bool,
    /// The input shows a run that went well, or holds a warning and so no bare error.
    pub is_benign: bool,
}

impl Reporter {
    pub fn new(rules: Rules, op: Option<Op>) -> Self {
        Self {
            rules,
            op,
            ready: Vec::new(),
            found: false,
            doubtful: Vec::new(),
            consequence: None,
            paste: Some((0, String::new())),
            remembered: BTreeSet::new(),
            echoing: false,
            is_log: false,
            is_stamped: false,
            is_benign: false,
        }
    }

    pub fn take(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.ready)
    }

    pub fn keep(&mut self, line: &Line) {
        let Some((first, text)) = &mut self.paste else {
            return;
        };
        self.is_stamped |= !text.is_empty() && !line.stamp.is_empty();
        if text.len() + line.text.len() > LONGEST_PASTE {
            self.paste = None;
        } else if !(text.is_empty() && line.text.is_empty()) {
            *first = if text.is_empty() { line.number } else { *first };
            text.push_str(line.text);
            text.push('\n');
        }
    }

    pub fn success(&mut self) {
        self.is_benign = true;
        self.doubtful.clear();
    }

    pub fn consequence(&mut self, line: &Line) {
        let text = line.text.trim().trim_start_matches("##[error]");
        self.consequence
            .get_or_insert_with(|| (line.number, text.to_owned()));
    }

    pub fn report(&mut self, frame: Frame, context: &mut Context, unit: &str) {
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
            Style::Logged | Style::Traceback => (context.subject.clone(), None),
            Style::Aside => context.about(&parts),
            _ => context.attribute(&parts),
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
            self.paste = None;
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
        op: Option<Op>,
    ) -> Finding {
        let op = op.or(self.op);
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
        Finding {
            diagnosis,
            line,
            op,
            unit: None,
            location: parts.location.clone(),
            message,
        }
    }

    fn whole(&self, line: u64, text: &str) -> Finding {
        self.diagnose(&text.into(), &Diagnostic::parse(text), line, None)
    }

    /// With no clear error found, the best that the input offers.
    pub fn finish(mut self) -> Vec<Finding> {
        if self.found {
            return self.ready;
        }
        let failed = self.consequence.is_some() || !self.doubtful.is_empty();
        let paste = self
            .paste
            .take()
            .filter(|(_, text)| !text.is_empty() && !self.is_benign);
        let paste = paste.map(|(line, text)| self.whole(line, text.trim_end()));
        let known = |finding: &Finding| finding.diagnosis.kind != Kind::Unknown;
        match paste {
            Some(paste) if known(&paste) && (failed || !self.is_log) => vec![paste],
            _ if !self.doubtful.is_empty() => self.doubtful,
            Some(paste) if !self.is_log && !self.is_stamped && !failed => vec![paste],
            _ => Vec::from_iter(
                self.consequence
                    .take()
                    .map(|(line, text)| self.whole(line, &text)),
            ),
        }
    }
}
