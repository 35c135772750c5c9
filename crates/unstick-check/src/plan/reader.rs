//! Follows the structure of `show -json`, and says what else the input is when it is not that.

use unstick_core::Rules;

use super::change::{ChangeAction, PlannedChanges, Side};
use super::margin::Margin;
use super::outline::{self, Outline};
use super::scan::{JsonScanner, JsonSink, Route, ScanError};
use super::{PlanFacts, text};
use crate::Error;

const HEAD: usize = 4;
const HOW: &str = "give the output of `terraform show -json PLANFILE`";

/// Reads the output of `show -json` from chunks of any size.
#[derive(Debug)]
pub struct PlanFactsReader {
    scanner: JsonScanner,
    builder: Builder,
    /// The first bytes, by which other formats are known.
    head: Vec<u8>,
    above: Margin,
    below: Margin,
}

impl PlanFactsReader {
    /// A reader that keeps what `rules` need.
    pub fn new(rules: &Rules) -> Self {
        let builder = Builder {
            plan: PlanFacts::default(),
            path: Vec::new(),
            changes: PlannedChanges::new(rules),
            outline: Outline::default(),
            seen: InputKind::Nothing,
            fault: None,
        };
        Self {
            scanner: JsonScanner::default(),
            builder,
            head: Vec::new(),
            above: Margin::default(),
            below: Margin::default(),
        }
    }

    /// Takes the next bytes.
    pub fn push(&mut self, mut chunk: &[u8]) -> Result<(), Error> {
        if self.head.len() < HEAD {
            let (head, rest) = chunk.split_at(chunk.len().min(HEAD - self.head.len()));
            self.head.extend_from_slice(head);
            if self.head.len() < HEAD {
                return Ok(());
            }
            self.scan_head()?;
            chunk = rest;
        }
        self.scan(chunk)
    }

    /// The plan, once every byte is in.
    pub fn finish(mut self) -> Result<PlanFacts, Error> {
        if self.head.len() < HEAD {
            self.scan_head()?;
        }
        self.scan(&[])?;
        let message = match (self.builder.seen, self.scanner.is_complete()) {
            (InputKind::Plan, true) => return Ok(self.builder.plan),
            (InputKind::Nothing, _) if self.above.is_blank() => format!("the plan is empty; {HOW}"),
            (InputKind::Nothing, _) => self.not_json(),
            (_, false) => format!(
                "the plan is truncated: it ends after {} bytes, in the middle of its JSON",
                self.scanner.offset
            ),
            (InputKind::Version, true) => format!("this shows a state, not a plan; {HOW}"),
            (InputKind::Json, true) => format!("this JSON is not a Terraform plan; {HOW}"),
        };
        Err(Error::Plan(message))
    }

    fn scan_head(&mut self) -> Result<(), Error> {
        let head = self.head.clone();
        let what = match head.as_slice() {
            [b'P', b'K', 3, 4] => "a binary saved plan, not JSON",
            [0x1f, 0x8b, ..] => "compressed with gzip",
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "UTF-16 text, not UTF-8",
            [0xef, 0xbb, 0xbf, rest @ ..] | rest => return self.scan(rest),
        };
        self.builder.refuse(what);
        self.scan(&[])
    }

    /// A fault is final: every later call returns it again.
    fn scan(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if self.builder.fault.is_none()
            && let Err(message) = self.scan_between_margins(bytes)
        {
            self.builder.fault.get_or_insert(message);
        }
        self.builder
            .fault
            .clone()
            .map_or(Ok(()), |m| Err(Error::Plan(m)))
    }

    fn scan_between_margins(&mut self, mut bytes: &[u8]) -> Result<(), String> {
        if self.builder.seen == InputKind::Nothing {
            match self.above.skip(bytes) {
                Some(json) => bytes = json,
                None if self.above.is_full() => return Err(self.not_json()),
                None => return Ok(()),
            }
        }
        let rest = self.scanner.push(bytes, &mut self.builder);
        let rest = rest.map_err(|fault| match fault {
            ScanError::Unexpected(_)
                if self.builder.seen == InputKind::Json && !self.above.is_blank() =>
            {
                self.not_json()
            }
            ScanError::Unexpected(at) => format!("the plan is not valid JSON at byte {at}"),
            ScanError::TooDeep => "the plan is nested too deeply".to_owned(),
        })?;
        // A second plan would go unchecked.
        if self.below.skip(rest).is_some() || self.below.is_full() {
            let at = self.scanner.offset;
            return Err(format!(
                "more JSON or a long text follows the plan's JSON at byte {at}"
            ));
        }
        Ok(())
    }

    fn not_json(&self) -> String {
        format!("this is {}; {HOW}", self.above.describe())
    }
}

/// The strongest sign so far of what the input is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum InputKind {
    Nothing,
    Json,
    Version,
    Plan,
}

#[derive(Debug, Clone, Copy)]
enum PlanNode {
    Root,
    Changes,
    Entry,
    Change,
    Values(Side),
    Outline(outline::OutlineNode),
}

#[derive(Debug)]
struct Builder {
    plan: PlanFacts,
    path: Vec<PlanNode>,
    changes: PlannedChanges,
    outline: Outline,
    seen: InputKind,
    fault: Option<String>,
}

impl Builder {
    fn refuse(&mut self, what: &str) {
        self.fault.get_or_insert(format!("this is {what}; {HOW}"));
    }

    fn route_root(&mut self, key: &[u8], first: u8) -> Result<PlanNode, Route> {
        match key {
            b"resource_changes" | b"planned_values" => self.seen = InputKind::Plan,
            b"format_version" => self.seen = self.seen.max(InputKind::Version),
            b"lineage" | b"serial" => self.refuse("a state file, not a plan"),
            b"encrypted_data" => self.refuse("an encrypted plan or state"),
            b"@level" | b"@message" => self.refuse("the log of `plan -json`, not a plan"),
            _ => {}
        }
        match (key, first) {
            (b"resource_changes", b'[') => Ok(PlanNode::Changes),
            (b"resource_changes", first) if first != b'n' => {
                self.refuse("not a Terraform plan: resource_changes is not a list");
                Err(Route::Skip)
            }
            (b"configuration", _) => Ok(PlanNode::Outline(outline::OutlineNode::Configuration)),
            (b"format_version" | b"timestamp" | b"errored", _) => Err(Route::Keep),
            _ => Err(Route::Skip),
        }
    }

    /// The node that `key` opens, or what else to do with its value.
    fn next(&mut self, key: &[u8], first: u8) -> Result<PlanNode, Route> {
        let Some(&node) = self.path.last() else {
            self.seen = InputKind::Json;
            return Ok(PlanNode::Root);
        };
        let side = |side| {
            let wanted = self.changes.wants_values();
            wanted.then_some(PlanNode::Values(side)).ok_or(Route::Skip)
        };
        match (node, key) {
            (PlanNode::Root, _) => self.route_root(key, first),
            (PlanNode::Changes, _) if first == b'{' => Ok(PlanNode::Entry),
            (PlanNode::Changes, _) => {
                self.refuse("not a Terraform plan: a change is not an object");
                Err(Route::Skip)
            }
            (PlanNode::Entry, b"change") => Ok(PlanNode::Change),
            (PlanNode::Entry, b"address" | b"type" | b"mode" | b"provider_name")
            | (PlanNode::Entry, b"deposed" | b"action_reason")
            | (PlanNode::Change, b"actions") => Err(Route::Keep),
            (PlanNode::Change, b"before") => side(Side::Before),
            (PlanNode::Change, b"after") => side(Side::After),
            (PlanNode::Change, b"before_sensitive") => side(Side::Sensitive),
            (PlanNode::Values(_), _) if self.changes.wants(key) => Err(Route::Keep),
            (PlanNode::Outline(node), _) => self.outline.route(node, key).map(PlanNode::Outline),
            _ => Err(Route::Skip),
        }
    }

    fn keep_in_root(&mut self, key: &[u8], json: &[u8]) {
        match key {
            b"errored" => self.plan.errored = json == b"true",
            b"timestamp" => self.plan.made = seconds(&text(json)),
            _ if json.starts_with(b"\"0.") || json.starts_with(b"\"1.") => {}
            _ => {
                let message = "the plan's format_version is not 0.x or 1.x, which unstick reads";
                self.fault.get_or_insert(message.to_owned());
            }
        }
    }
}

impl JsonSink for Builder {
    fn route(&mut self, key: &[u8], first: u8) -> Route {
        match self.next(key, first) {
            Ok(node) if matches!(first, b'{' | b'[') => {
                if let (Some(&PlanNode::Outline(parent)), PlanNode::Outline(node)) =
                    (self.path.last(), node)
                {
                    self.outline.enter(parent, node, key, &mut self.plan);
                }
                self.path.push(node);
                Route::Enter
            }
            Ok(_) => Route::Skip,
            Err(route) => route,
        }
    }

    fn keep(&mut self, key: &[u8], json: &[u8]) {
        let entry = &mut self.changes.entry;
        match (self.path.last(), key) {
            (Some(PlanNode::Root), _) => self.keep_in_root(key, json),
            (Some(PlanNode::Outline(_)), _) => self.outline.keep(key, json),
            (Some(&PlanNode::Values(side)), _) => self.changes.keep(side, key, json),
            (_, b"address") => entry.address = text(json),
            (_, b"type") => self.changes.set_type(text(json)),
            (_, b"mode") => entry.is_data = json != b"\"managed\"",
            (_, b"provider_name") => {
                entry.provider = text(json).rsplit('/').take(1).collect();
            }
            (_, b"deposed") => entry.deposed = !text(json).is_empty(),
            (_, b"action_reason") => entry.tainted = json == b"\"replace_because_tainted\"",
            _ => entry.action = ChangeAction::parse(json),
        }
    }

    fn leave(&mut self) {
        match self.path.pop() {
            Some(PlanNode::Entry) if self.changes.close(&mut self.plan).is_none() => {
                self.refuse("not a Terraform plan: a change lacks its address, type or actions");
            }
            Some(PlanNode::Outline(node)) => self.outline.leave(node, &mut self.plan),
            _ => {}
        }
    }
}

fn seconds(timestamp: &str) -> Option<i64> {
    let time = humantime::parse_rfc3339(timestamp).ok()?;
    let since_epoch = time.duration_since(std::time::UNIX_EPOCH).ok()?;
    since_epoch.as_secs().try_into().ok()
}
