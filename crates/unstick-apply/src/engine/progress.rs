//! Which steps an apply began and finished, read from its output.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use unstick_core::Op;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Count {
    begun: u32,
    done: u32,
}

/// The steps of one apply.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RunProgress {
    steps: BTreeMap<(String, Op), Count>,
    deferred: BTreeSet<String>,
    /// The addresses at which a provisioner has started.
    provisioned: BTreeSet<String>,
    has_prompted: bool,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow, alias = "change")]
    hook: Hook<'a>,
}

#[derive(Deserialize)]
struct Hook<'a> {
    #[serde(borrow)]
    resource: HookResource<'a>,
    action: Option<Op>,
}

#[derive(Deserialize)]
struct HookResource<'a> {
    #[serde(borrow)]
    addr: Cow<'a, str>,
}

const PHRASES: [(&str, Op, bool); 6] = [
    ("Creating...", Op::Create, false),
    ("Creation complete after", Op::Create, true),
    ("Modifying...", Op::Update, false),
    ("Modifications complete after", Op::Update, true),
    ("Destroying...", Op::Delete, false),
    ("Destruction complete after", Op::Delete, true),
];

impl RunProgress {
    /// Takes note of one line of output, plain or `-json`, with its colours removed.
    pub fn note(&mut self, line: &str) {
        if line.starts_with('{') {
            let Ok(Message { kind, hook }) = serde_json::from_str(line) else {
                return;
            };
            let address = hook.resource.addr;
            match (&*kind, hook.action) {
                ("planned_change", Some(Op::Read)) => {
                    _ = self.deferred.insert(address.into_owned())
                }
                ("provision_start", _) => _ = self.provisioned.insert(address.into_owned()),
                ("apply_start" | "apply_complete", Some(op)) if op != Op::Read => {
                    self.count(&address, op, kind == "apply_complete");
                }
                _ => {}
            }
        } else if line.trim_start().starts_with("Enter a value:") {
            self.has_prompted = true;
        } else if let Some(heading) = line.trim_end().strip_prefix("  # ") {
            let address = heading.strip_suffix(" will be read during apply");
            self.deferred.extend(address.map(str::to_owned));
        } else if let Some((address, event)) = split_event(line) {
            if event.starts_with("Provisioning with") {
                self.provisioned.insert(address.to_owned());
            } else if let Some(&(_, op, done)) = PHRASES.iter().find(|it| event.starts_with(it.0)) {
                self.count(address, op, done);
            }
        }
    }

    /// Whether the engine asked for a value.
    pub(crate) fn has_prompted(&self) -> bool {
        self.has_prompted
    }

    /// The addresses whose delete did not finish, although a provisioner ran.
    pub(crate) fn provisioned_deletes(&self) -> impl Iterator<Item = &str> {
        let is_failed = |address: &&String| {
            let count = self.steps.get(&((*address).clone(), Op::Delete));
            count.is_some_and(|it| it.begun > it.done)
        };
        self.provisioned
            .iter()
            .filter(is_failed)
            .map(String::as_str)
    }

    fn count(&mut self, address: &str, op: Op, done: bool) {
        let count = self.steps.entry((address.to_owned(), op)).or_default();
        *(if done {
            &mut count.done
        } else {
            &mut count.begun
        }) += 1;
    }

    /// The data sources that a plan could not read yet.
    pub(super) fn deferred(&self) -> impl Iterator<Item = &str> {
        self.deferred.iter().map(String::as_str)
    }

    /// Whether no step was begun.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Each finished step. An address can have several deletes, of deposed objects.
    pub fn finished(&self) -> impl Iterator<Item = (&str, Op)> {
        self.steps.iter().flat_map(|((address, op), count)| {
            std::iter::repeat_n((address.as_str(), *op), count.done as usize)
        })
    }

    /// Each step that was begun and did not finish.
    pub(crate) fn unfinished(&self) -> impl Iterator<Item = (&str, Op)> {
        let steps = self
            .steps
            .iter()
            .filter(|(_, count)| count.begun > count.done);
        steps.map(|((address, op), _)| (address.as_str(), *op))
    }
}

/// Splits `ADDRESS: event`. A provisioner's output, which follows `ADDRESS (local-exec):`, is
/// no event, whatever it says.
fn split_event(line: &str) -> Option<(&str, &str)> {
    let (mut quoted, mut escaped) = (false, false);
    let end = line.find(|c| {
        let ends = !quoted && (c == ':' || c == ' ');
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        ends
    })?;
    let (address, rest) = line.split_at_checked(end)?;
    let event = match rest.strip_prefix(" (deposed object ") {
        Some(deposed) => deposed.split_once("): ")?.1,
        None => rest.strip_prefix(": ")?,
    };
    address.contains('.').then_some((address, event))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(output: &str) -> RunProgress {
        let mut progress = RunProgress::default();
        output.lines().for_each(|line| progress.note(line));
        progress
    }

    #[test]
    fn keys_may_hold_anything() {
        let progress = read(concat!(
            "m.a[\"x: Creating... \\\" y\"]: Modifying... [id=1]\n",
            "m.b (deposed object 1a2b): Destroying... [id=2]\n",
            "m.b: Destruction complete after 0s\n",
        ));
        let unfinished: Vec<_> = progress.unfinished().collect();
        assert_eq!(unfinished, [("m.a[\"x: Creating... \\\" y\"]", Op::Update)]);
        assert_eq!(
            progress.finished().collect::<Vec<_>>(),
            [("m.b", Op::Delete)]
        );
    }

    #[test]
    fn a_provisioner_cannot_finish_a_step() {
        let progress = read("m.a: Creating...\nm.a (local-exec): m.a: Creation complete after 1s");
        assert_eq!(progress.finished().count(), 0);
    }

    #[test]
    fn json_says_the_same_as_text() {
        let line =
            r#"{"type":"apply_start","hook":{"resource":{"addr":"m.a[\"k\"]"},"action":"create"}}"#;
        assert_eq!(read(line), read("m.a[\"k\"]: Creating..."));
    }
}
