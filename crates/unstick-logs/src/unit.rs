//! One program's output: its open error and the calls that it has under way.

use unstick_core::Op;
use unstick_core::diagnose::layout::without_colour;

use super::calls::OpenCalls;
use super::events::JsonEvent;
use super::frame::{Fit, Frame};
use super::prefix::{Level, Line};
use super::report::Findings;
use super::signs::{self, Sign, Style};

#[derive(Debug, Default)]
pub(super) struct UnitReader {
    pub last_line: u64,
    unit: String,
    frame: Option<Frame>,
    calls: OpenCalls,
    /// A box has just opened.
    topped: bool,
    /// Bullets are errors here.
    listing: bool,
    run: OpenRun,
}

/// What has begun and has had no closing line.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum OpenRun {
    #[default]
    None,
    Reading,
    /// Only the end of an apply closes this, and not that of a later command or of the job.
    Changing,
}

impl OpenRun {
    fn after(self, sign: Sign) -> Self {
        match sign {
            Sign::Started(_, op) if op != Op::Read => Self::Changing,
            Sign::Updating => Self::Changing,
            Sign::Applied | Sign::Summary => Self::None,
            _ if self == Self::Changing => self,
            Sign::Started(..) | Sign::Progress | Sign::Initializing => Self::Reading,
            _ if sign.is_ending() => Self::None,
            _ => self,
        }
    }
}

impl UnitReader {
    pub fn named(unit: &str) -> Self {
        Self {
            unit: unit.to_owned(),
            ..Self::default()
        }
    }

    pub fn read(&mut self, line: &Line, out: &mut Findings) {
        self.last_line = line.number;
        let sign = signs::read(line);
        if !matches!(
            sign,
            Sign::Started(..)
                | Sign::Finished(_)
                | Sign::Progress
                | Sign::Boundary
                | Sign::Command
                | Sign::Updating
                | Sign::Summary
                | Sign::JobEnd
        ) {
            out.keep(line);
        }
        let run_on =
            matches!(sign, Sign::Opens(..)) && self.frame.as_ref().is_some_and(Frame::may_run_on);
        let fit = self.frame.as_mut().map(|frame| frame.offer(line, sign));
        // A line within an error may quote anything.
        let own = if fit == Some(Fit::Part) {
            Sign::Text
        } else {
            sign
        };
        out.input.note_line(line, own);
        if fit != Some(Fit::Part) || self.frame.as_ref().is_some_and(Frame::may_have_overrun) {
            out.note_in_tail(line, sign);
        }
        match fit {
            Some(Fit::Part) => return,
            Some(Fit::Foreign) => return self.track(sign, out),
            Some(Fit::Past) => self.close_before(sign, out),
            None => {}
        }
        if matches!(line.level, Level::Stdout | Level::Stderr) {
            out.echoing = false;
        }
        match sign {
            Sign::Text => {}
            Sign::BoxTop | Sign::BoxBottom => self.topped = sign == Sign::BoxTop,
            Sign::Opens(style, text) => self.open(style, text, line, out).maybe_output = run_on,
            Sign::Warns(style) => self.open(style, "Warning", line, out).warning = true,
            Sign::Consequence => out.consequence(line),
            Sign::Echo => {
                out.echoing = true;
                out.consequence(line);
            }
            Sign::ListHeader => self.listing = true,
            Sign::Bullet(text) => self.bullet(text, line, out),
            Sign::Failed(kind, name, _) => {
                self.track(sign, out);
                // The log may end before the diagnostics that repeat this.
                if let Some((_, error)) = line.text.split_once("failed** error: ") {
                    self.calls.subject = Some(format!("{kind}::{name}"));
                    self.open(Style::Aside, error, line, out);
                    self.close(out);
                    self.calls.subject = None;
                }
            }
            _ => self.track(sign, out),
        }
    }

    fn track(&mut self, sign: Sign, out: &mut Findings) {
        self.run = self.run.after(sign);
        match sign {
            Sign::Started(address, op) => self.calls.start(address, op),
            Sign::Finished(address) => self.calls.finish(address),
            Sign::Failed(kind, name, op) => self.calls.start(&format!("{kind}::{name}"), op),
            Sign::Heading(kind, name) => {
                let is_stack = kind == "pulumi:pulumi:Stack";
                self.calls.subject = (!is_stack).then(|| format!("{kind}::{name}"));
            }
            Sign::Progress => self.calls.initializing = false,
            Sign::Boundary | Sign::Updating | Sign::Summary | Sign::JobEnd => self.calls.boundary(),
            Sign::Command => self.calls = OpenCalls::default(),
            Sign::Initializing => {
                self.calls = OpenCalls::default();
                self.calls.initializing = true;
            }
            Sign::Applied | Sign::Success | Sign::Planned => {
                self.calls.boundary();
                out.success();
            }
            _ => return,
        }
        self.listing = false;
        out.echoing = false;
    }

    fn open(&mut self, style: Style, text: &str, line: &Line, out: &Findings) -> &mut Frame {
        let mut frame = Frame::open(style, text, line);
        frame.topped = std::mem::take(&mut self.topped);
        frame.echoed = out.echoing;
        self.frame.insert(frame)
    }

    /// Before 0.12, an item names its resource, or heads a nested list that is about it.
    fn bullet(&mut self, text: &str, line: &Line, out: &mut Findings) {
        let named = signs::split_address(text).filter(|(address, rest)| {
            address.contains('_') && (rest.starts_with(": ") || rest.starts_with(" (destroy): "))
        });
        if !self.listing && named.is_none() {
            return;
        }
        self.listing = true;
        if let Some((address, rest)) = named {
            if rest.starts_with(" (destroy)") {
                self.calls.note(address, Op::Delete);
            }
            self.calls.subject.get_or_insert(address.to_owned());
        }
        if out.echoing || signs::is_consequence(text) {
            out.consequence(line);
        } else if !text.ends_with(" occurred:") {
            self.open(Style::Bullet, line.text.trim_start(), line, out);
        }
    }

    fn close_before(&mut self, next: Sign, out: &mut Findings) {
        // `logging.exception` prints a line of its own just before the traceback.
        let introduces = |frame: &Frame| frame.style == Style::Logged && !frame.text.contains('\n');
        if matches!(next, Sign::Opens(Style::Traceback, _)) {
            self.frame.take_if(|frame| introduces(frame));
        }
        self.close(out);
    }

    pub fn is_in_error(&self) -> bool {
        self.frame.is_some()
    }

    pub fn is_in_box(&self) -> bool {
        self.frame.as_ref().is_some_and(|frame| frame.topped)
    }

    pub fn close(&mut self, out: &mut Findings) {
        let Some(frame) = self.frame.take() else {
            return;
        };
        let style = frame.style;
        out.report(frame, &mut self.calls, &self.unit);
        if style == Style::Bullet {
            self.calls.subject = None;
        }
    }

    /// There will be no more lines.
    pub fn finish(&mut self, out: &mut Findings) {
        self.close(out);
        out.input.is_unfinished |= self.run != OpenRun::None;
    }

    pub fn read_event(&mut self, event: &JsonEvent, line: &Line, out: &mut Findings) {
        self.last_line = line.number;
        self.close(out);
        let sign = if event.is_summary() {
            Sign::Summary
        } else {
            signs::read(&Line {
                text: &event.message,
                ..Line::default()
            })
        };
        out.input.note_event(sign);
        if sign.is_ending() {
            out.note_in_tail(line, sign);
        }
        if let Some(step) = &event.resource_pre_event
            && let Some(op) = step.metadata.op()
        {
            self.calls.start(&step.metadata.urn, op);
            self.run = self.run.after(Sign::Started(&step.metadata.urn, op));
        }
        if let Some(step) = &event.res_outputs_event {
            self.calls.finish(&step.metadata.urn);
        }
        for problem in event.problems() {
            if let Some(text) = problem.error_text() {
                let urn = problem.urn.as_ref();
                self.calls.subject = urn
                    .filter(|u| !u.contains("::pulumi:pulumi:Stack::"))
                    .cloned();
                self.whole(&text, line, out);
                self.calls.subject = None;
            }
        }
        if event.problems().next().is_some() {
            return;
        }
        if event.severity == "error" && event.message.starts_with("Error") {
            self.whole(&event.message, line, out);
        } else if event.kind == "version" {
            self.calls = OpenCalls::default();
        } else {
            self.track(sign, out);
        }
    }

    /// Reports an error that came in one piece.
    pub fn whole(&mut self, text: &str, line: &Line, out: &mut Findings) {
        self.close(out);
        let mut plain = String::new();
        let text = without_colour(text, &mut plain);
        let first = Line {
            text: text.lines().next().unwrap_or_default(),
            ..*line
        };
        let style = match signs::read(&first) {
            Sign::Consequence if first.text.len() == text.len() => return out.consequence(&first),
            Sign::Opens(Style::Aside, _) => Style::Aside,
            _ => Style::Boxed,
        };
        self.open(style, text, line, out);
        self.close(out);
    }
}
