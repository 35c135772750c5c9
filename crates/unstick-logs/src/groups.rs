//! Repeats of one error, gathered for a person to read.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;

use super::Finding;

/// Past this many, errors are told apart by their diagnosis alone.
const MOST_GROUPS: usize = 500;
const MOST_EXAMPLES: usize = 20;

/// Errors that differ only in names, numbers and ids.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Group {
    /// The first of them.
    pub first: Finding,
    /// How many there are.
    pub count: u64,
    /// The first few resources that they are about, each after its `[unit]` if it has one.
    pub addresses: Vec<String>,
    /// The first few lines at which they start.
    pub lines: Vec<u64>,
}

/// Sorts findings into groups, in constant memory.
#[derive(Debug, Default)]
pub struct Groups {
    groups: BTreeMap<u64, Group>,
}

impl Groups {
    /// Counts `finding` in its group.
    pub fn add(&mut self, finding: Finding) {
        let (broad, exact) = keys(&finding);
        let has_room = self.groups.len() < MOST_GROUPS || self.groups.contains_key(&exact);
        let address = match (&finding.unit, &finding.diagnosis.address) {
            (Some(unit), Some(address)) => Some(format!("[{unit}] {address}")),
            (Some(unit), None) => Some(format!("[{unit}]")),
            (None, address) => address.clone(),
        };
        let line = finding.line;
        let entry = self.groups.entry(if has_room { exact } else { broad });
        let group = entry.or_insert_with(|| Group {
            first: finding,
            count: 0,
            addresses: Vec::new(),
            lines: Vec::new(),
        });
        group.count += 1;
        if group.lines.len() < MOST_EXAMPLES {
            group.lines.push(line);
        }
        if group.addresses.len() < MOST_EXAMPLES {
            let new = address.filter(|address| !group.addresses.contains(address));
            group.addresses.extend(new);
        }
    }

    /// The groups, in the order of the log.
    pub fn into_vec(self) -> Vec<Group> {
        let mut groups = Vec::from_iter(self.groups.into_values());
        groups.sort_by_key(|group| group.first.line);
        groups
    }
}

fn keys(finding: &Finding) -> (u64, u64) {
    let found = &finding.diagnosis;
    let mut hasher = DefaultHasher::new();
    (
        found.kind,
        found.action,
        found.effect,
        &found.rule,
        finding.op,
    )
        .hash(&mut hasher);
    let broad = hasher.finish();
    (&found.code, found.status, &found.blockers, &found.zones).hash(&mut hasher);
    // Plain words are the error's own; names and ids have digits, quotes or brackets.
    let words = finding.message.split_whitespace();
    let words = words.map(|word| word.trim_end_matches([':', ',', '.']));
    for word in words.filter(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic())) {
        word.hash(&mut hasher);
    }
    (broad, hasher.finish())
}
