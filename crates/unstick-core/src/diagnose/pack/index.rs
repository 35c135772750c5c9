//! A compiled pack: its rules, and one trie of words that holds all their patterns.

use std::borrow::Cow;

use super::schema::{EngineError, Tier};
use crate::vocabulary::{Effect, Kind, Op};

/// What marks one kind of error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    /// Unique, such as `aws.throttled`.
    pub id: Cow<'static, str>,
    /// What an error that matches is.
    pub kind: Kind,
    /// Of the rules of one pack that match, the one in the highest tier wins.
    pub tier: Option<Tier>,
    /// A number that a user's pack may give in place of a tier.
    pub priority: Option<u8>,
    /// While the rule matches, its pack's healable rules up to this priority do not count.
    pub overrules: Option<u8>,
    /// The effect of the whole call, where this error alone shows it.
    pub effect: Option<Effect>,
    /// Whether the one request that failed changed nothing, though it got a 5xx or no answer.
    pub refuses_request: bool,
    /// The engine's error that the rule marks, when its match is the error's title.
    pub engine_error: Option<EngineError>,
    /// The operations that the rule is for; all, if empty.
    pub ops: Cow<'static, [Op]>,
    /// The operations that the rule is not for.
    pub not_ops: Cow<'static, [Op]>,
    /// Whether one of the rule's `with` phrases must match too.
    pub(crate) needs_with: bool,
    /// One line that a person can act on.
    pub remedy: Cow<'static, str>,
    /// Its patterns and example, each after its key. A built-in rule's are in a table of their own.
    pub(crate) written: Option<Vec<(&'static str, Cow<'static, str>)>>,
}

/// The trie's roots.
pub(crate) const PHRASES: u32 = 0;
pub(crate) const CODES: u32 = 1;
pub(crate) const STATUSES: u32 = 2;

/// The word must start, or end, a clause or a code.
pub(crate) const STARTS: u8 = 1;
pub(crate) const ENDS: u8 = 2;

/// What a finished pattern means: the low two bits of an entry in [`Index::accepts`].
pub(crate) const MATCH: u32 = 0;
pub(crate) const WITH: u32 = 1;
pub(crate) const UNLESS: u32 = 2;
pub(crate) const CUE: u32 = 3;

/// A node's edges and accepts run up to those of the next node.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Node {
    pub edges: u32,
    pub accepts: u32,
    /// The nodes reached over `*` and over `..`, or 0.
    pub gaps: [u32; 2],
    pub anchors: u8,
}

#[derive(Debug, Clone)]
pub(crate) struct Index {
    pub rules: Cow<'static, [Rule]>,
    /// Places in `rules`, sorted by the rule's id.
    pub by_id: Cow<'static, [u32]>,
    /// An open-addressed set of word hashes. A word's slot is its id.
    pub words: Cow<'static, [u32]>,
    /// For each word id, its first edge out of [`PHRASES`], where a search would be slowest.
    pub first_edges: Cow<'static, [u32]>,
    pub nodes: Cow<'static, [Node]>,
    /// The word id of each edge, sorted within a node.
    pub edge_words: Cow<'static, [u32]>,
    pub edge_targets: Cow<'static, [u32]>,
    pub accepts: Cow<'static, [u32]>,
}

/// Where `word` is in the set, or the free slot where it would go.
pub(crate) fn slot(words: &[u32], word: u32) -> Result<usize, usize> {
    let mask = words.len().wrapping_sub(1);
    let mut at = (word ^ (word >> 15)) as usize & mask;
    loop {
        match words.get(at) {
            None | Some(0) => return Err(at),
            Some(&found) if found == word => return Ok(at),
            Some(_) => at = (at + 1) & mask,
        }
    }
}
