//! Repeats of one error, gathered for a person to read.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;

use super::LogFinding;

/// Past this many, errors are told apart by their diagnosis alone.
const MOST_GROUPS: usize = 500;
const MOST_EXAMPLES: usize = 20;

/// Errors that differ only in numbers, ids and their own resources' names.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct LogGroup {
    /// The first of them.
    pub first: LogFinding,
    /// How many there are.
    pub count: u64,
    /// The first few resources that they are about, each after its `[unit]` if it has one.
    pub addresses: Vec<String>,
    /// The first few lines at which they start.
    pub lines: Vec<u64>,
    /// The first few places in the configuration that they name.
    pub locations: Vec<String>,
}

/// Sorts findings into groups, in constant memory.
#[derive(Debug, Default)]
pub struct LogGroups {
    groups: BTreeMap<u64, LogGroup>,
}

impl LogGroups {
    /// Counts `finding` in its group.
    pub fn add(&mut self, mut finding: LogFinding) {
        let (broad, exact) = keys(&finding);
        let has_room = self.groups.len() < MOST_GROUPS || self.groups.contains_key(&exact);
        let address = match (&finding.unit, &finding.diagnosis.address) {
            (Some(unit), Some(address)) => Some(format!("[{unit}] {address}")),
            (Some(unit), None) => Some(format!("[{unit}]")),
            (None, address) => address.clone(),
        };
        let (line, location) = (finding.line, finding.location.clone());
        if !has_room {
            // The first error's own words would be wrong for the rest of its group.
            finding.message = "Various errors of this kind. Each has its own message.".to_owned();
            let found = &mut finding.diagnosis;
            (found.blockers, found.zones, found.resources) = Default::default();
            (found.code, found.status, found.retry_after) = (None, None, None);
        }
        let entry = self.groups.entry(if has_room { exact } else { broad });
        let group = entry.or_insert_with(|| LogGroup {
            first: finding,
            count: 0,
            addresses: Vec::new(),
            lines: Vec::new(),
            locations: Vec::new(),
        });
        group.count += 1;
        if group.lines.len() < MOST_EXAMPLES {
            group.lines.push(line);
        }
        for (listed, item) in [
            (&mut group.addresses, address),
            (&mut group.locations, location),
        ] {
            let new = item.filter(|item| listed.len() < MOST_EXAMPLES && !listed.contains(item));
            listed.extend(new);
        }
    }

    /// The groups, in the order of the log.
    pub fn into_vec(self) -> Vec<LogGroup> {
        let mut groups = Vec::from_iter(self.groups.into_values());
        groups.sort_by_key(|group| group.first.line);
        groups
    }
}

fn keys(finding: &LogFinding) -> (u64, u64) {
    let found = &finding.diagnosis;
    let mut hasher = DefaultHasher::new();
    (
        found.kind,
        found.action,
        found.effect,
        &found.rule,
        finding.op,
        finding.may_have_changed,
    )
        .hash(&mut hasher);
    let broad = hasher.finish();
    (&found.code, found.status, &found.blockers, &found.zones).hash(&mut hasher);
    found.retry_after.map(f64::to_bits).hash(&mut hasher);
    let key = found
        .address
        .as_deref()
        .and_then(|it| it.rsplit('"').nth(1));
    for word in finding
        .message
        .split_whitespace()
        .filter(|word| !is_name(word, key))
    {
        // `s3:PutObject` and `'SSD_TOTAL_GB'` say what went wrong, and `i-0a1b` only where.
        let parts = word.split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_'));
        for part in parts.filter(|part| !part.is_empty() && !has_digit(part)) {
            part.hash(&mut hasher);
        }
    }
    (broad, hasher.finish())
}

fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

/// Whether `word` names the resource: in brackets as providers put it, by the `for_each` key in its
/// address, or as a long id.
fn is_name(word: &str, key: Option<&str>) -> bool {
    let bare = word.trim_end_matches([':', ',', '.']);
    let has_key = |key: &str| {
        let is_edge = |text: Option<char>| !text.is_some_and(char::is_alphanumeric);
        let around = word.split_once(key).filter(|_| !key.is_empty());
        around.is_some_and(|(before, after)| {
            is_edge(before.chars().last()) && is_edge(after.chars().next())
        })
    };
    bare.starts_with('(') && bare.ends_with(')')
        || key.is_some_and(has_key)
        || word.len() > 40 && has_digit(word)
}
