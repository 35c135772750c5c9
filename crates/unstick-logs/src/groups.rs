//! Repeats of one error, gathered for a person to read.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;
use unstick_core::secrets::HIDDEN;

use super::LogFinding;

/// Past this many, errors are told apart by their diagnosis alone.
const MOST_GROUPS: usize = 500;
const MOST_NAMES: usize = 4;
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
        groups.sort_by_cached_key(|group| group.first.line);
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
    hash_wording(finding, &mut hasher);
    (broad, hasher.finish())
}

/// Hashes the message without its numbers, its ids and the resource's own names. Whatever is in
/// doubt counts, since a group that is split says nothing false.
fn hash_wording(finding: &LogFinding, hasher: &mut impl Hasher) {
    let address = finding.diagnosis.address.as_deref().unwrap_or_default();
    let key = address.strip_suffix(']').and_then(|it| it.rsplit_once('['));
    let key = key.map(|(_, key)| key.trim_matches('"'));
    let mut names = Vec::from_iter(finding.diagnosis.request_id.as_deref());
    let mut in_opening = true;
    for word in finding.message.split_whitespace() {
        // Providers write `creating Queue (name): `.
        let name = word
            .trim_end_matches(':')
            .strip_prefix('(')
            .and_then(|it| it.strip_suffix(')'));
        let name = name.filter(|_| in_opening || word.ends_with(':'));
        in_opening &= !word.ends_with(':');
        if name.is_some() || is_base64(word) {
            names.extend(name.filter(|_| names.len() < MOST_NAMES));
            continue;
        }
        // A bare word that equals the key, such as a region, may be what the error is about.
        let is_name = word.contains(['"', '\'', '/']) || word.starts_with("arn:");
        let mut pieces = word.split_inclusive(is_separator).peekable();
        while let Some(piece) = pieces.next() {
            let part = piece.trim_end_matches(is_separator);
            let is_service = piece.ends_with(':')
                && pieces
                    .peek()
                    .is_some_and(|it| it.starts_with(char::is_alphabetic));
            let is_own =
                names.contains(&part) || is_name && key.is_some_and(|key| has_key(part, key));
            if !(is_number(part) || is_id(part) || is_own && !is_service) {
                part.hash(hasher);
            }
        }
    }
}

fn is_separator(c: char) -> bool {
    !c.is_alphanumeric() && !matches!(c, '-' | '_')
}

/// `app-red`, for the key `red`.
fn has_key(part: &str, key: &str) -> bool {
    part.split_once(key).is_some_and(|(before, after)| {
        !(key.is_empty()
            || before.ends_with(char::is_alphanumeric)
            || after.starts_with(char::is_alphanumeric))
    })
}

/// A count, a duration, or a piece of a time or of an IP address.
fn is_number(part: &str) -> bool {
    !part.starts_with(char::is_alphabetic)
        && part
            .chars()
            .all(|c| c.is_ascii_digit() || "-hmsTZ".contains(c))
}

/// `i-0a1b2c3d` says only where, whereas `N2_CPUS` and `us-east-1` say what went wrong.
fn is_id(part: &str) -> bool {
    part.split(['-', '_']).any(|run| {
        let digits = run.bytes().filter(u8::is_ascii_digit).count();
        let is_hex = run.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hex && run.len() >= 8 || run.len() >= 16 && digits >= 3
    })
}

/// A long token, or what redaction has left of one.
fn is_base64(word: &str) -> bool {
    let word = word.trim_matches([',', '.', '"', '(', ')']);
    let is_url_safe = !word.contains('/');
    let belongs =
        |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c) || is_url_safe && "-_".contains(c);
    let kinds = [
        u8::is_ascii_digit,
        u8::is_ascii_lowercase,
        u8::is_ascii_uppercase,
    ];
    let is_mixed = || kinds.iter().all(|is| word.as_bytes().iter().any(is));
    (word.contains(HIDDEN) || word.len() > 40 && is_mixed())
        && word.split(HIDDEN).flat_map(str::chars).all(belongs)
}
