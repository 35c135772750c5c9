//! Finds every pattern of one pack that an error has.

use super::lex::{CODE, KEY, MUTE, STOPS, Token};
use super::pack::index::{self, ENDS, Index, Rule, STARTS};
use super::pack::schema::{Cue, Tier};
use super::pack::words::{code_parts, hash, hashes, is_code_ending};
use crate::{Kind, Op};

/// How many words `*` and `..` pass over.
const GAPS: [usize; 2] = [2, 9];
const NO_WORD: u32 = u32::MAX;
const NEGATIONS: [u32; 4] = hashes(["not", "no", "never", "longer"]);

/// An error as the three runs of tokens that the trie's roots are for.
pub(super) struct Streams<'a> {
    pub prose: &'a [Token],
    code_parts: Vec<Token>,
    status: Option<Token>,
}

impl<'a> Streams<'a> {
    pub fn new(text: &str, prose: &'a [Token], status: Option<Token>) -> Self {
        let mut parts = Vec::with_capacity(32);
        for code in prose.iter().filter(|token| token.has(CODE)) {
            push_parts(text, code, &mut parts);
        }
        Self {
            prose,
            code_parts: parts,
            status,
        }
    }

    fn of(&self, root: u32) -> &[Token] {
        match root {
            index::PHRASES => self.prose,
            index::CODES => &self.code_parts,
            _ => self.status.as_slice(),
        }
    }
}

fn push_parts(text: &str, code: &Token, parts: &mut Vec<Token>) {
    let bytes = code.text(text).as_bytes();
    let mut previous_end = 0;
    let first = parts.len();
    for (from, to) in code_parts(bytes) {
        let word = hash(bytes.get(from..to).unwrap_or_default());
        // In `botocore.exceptions.ReadTimeoutError` and `Client.Throttling`, each piece is a code.
        let piece = matches!(bytes.get(previous_end), Some(b'.' | b':' | b'#'));
        let flags = if from == 0 || piece { STARTS } else { 0 };
        let ending = to == bytes.len() && parts.len() > first && is_code_ending(word);
        if let (true, Some(last)) = (ending, parts.last_mut()) {
            last.flags |= ENDS;
        }
        let (start, end) = (code.start + from as u32, code.start + to as u32);
        parts.push(Token {
            word,
            start,
            end,
            flags,
        });
        previous_end = to;
    }
    if let Some(last) = parts.last_mut() {
        last.flags |= ENDS | STOPS;
    }
}

/// One pattern, found.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    accept: u32,
    root: u32,
    /// The index of its first token.
    pub first: usize,
    /// Which tokens from there on are the pattern's own words.
    matched: u64,
    /// Where its first token is in the text.
    pub offset: u32,
}

impl Hit {
    /// The pattern's words as the error spells them, without what lay in its gaps.
    pub fn evidence(&self, text: &str, streams: &Streams) -> String {
        let mut evidence = String::with_capacity(48);
        if self.root == index::STATUSES {
            evidence.push_str("status");
        }
        let tokens = streams.of(self.root).iter().skip(self.first);
        let mut skipped = false;
        for (token, place) in tokens.zip(0..u64::BITS - self.matched.leading_zeros()) {
            if self.matched >> place & 1 == 0 {
                skipped = true;
                continue;
            }
            let joined = evidence.is_empty() || token.start == token.end;
            let before = text.as_bytes().get((token.start as usize).wrapping_sub(1));
            evidence.push_str(match before {
                _ if std::mem::take(&mut skipped) => " … ",
                _ if joined => "",
                Some(b'_') if self.root == index::CODES => "_",
                Some(b'-') if self.root == index::CODES => "-",
                _ if self.root == index::CODES => "",
                _ => " ",
            });
            evidence.push_str(token.text(text));
        }
        evidence
    }

    /// The index of the token after its last.
    pub fn end(&self) -> usize {
        self.first + (u64::BITS - self.matched.leading_zeros()) as usize
    }

    /// The tokens of `prose` that lie in the phrase's gaps.
    pub fn skipped<'a>(&self, prose: &'a [Token]) -> impl Iterator<Item = &'a Token> + Clone {
        let matched = self.matched;
        let span = prose.get(self.first..self.end()).unwrap_or_default();
        let tokens = span.iter().zip(0..);
        tokens.filter_map(move |(token, place)| (matched >> place & 1 == 0).then_some(token))
    }

    /// Where its rule is among those of the pack.
    pub fn rule_place(&self) -> usize {
        self.accept as usize >> 2
    }

    pub fn is_phrase(&self) -> bool {
        self.root == index::PHRASES
    }

    pub fn is_code(&self) -> bool {
        self.root == index::CODES
    }
}

/// Every pattern of one pack that an error has.
pub(super) struct Hits<'a> {
    index: &'a Index,
    all: Vec<Hit>,
    /// The `with` and `unless` patterns among them, sorted.
    conditions: Vec<u32>,
}

impl<'a> Hits<'a> {
    pub fn find(index: &'a Index, streams: &Streams) -> Self {
        let mut walk = Walk {
            index,
            tokens: &[],
            ids: Vec::new(),
            hits: Vec::with_capacity(24),
        };
        walk.ids.reserve(streams.prose.len());
        for root in [index::PHRASES, index::CODES, index::STATUSES] {
            walk.scan(root, streams.of(root));
        }
        let is_condition = |accept: &u32| matches!(accept & 3, index::WITH | index::UNLESS);
        let mut conditions: Vec<_> = walk
            .hits
            .iter()
            .map(|h| h.accept)
            .filter(is_condition)
            .collect();
        conditions.sort_unstable();
        Self {
            index,
            all: walk.hits,
            conditions,
        }
    }

    /// The first place where the error has `cue`.
    pub fn cue(&self, cue: Cue) -> Option<&Hit> {
        self.cues(cue).next()
    }

    /// Every place where the error has `cue`, in order.
    pub fn cues(&self, cue: Cue) -> impl Iterator<Item = &Hit> {
        let accept = (cue as u32) << 2 | index::CUE;
        self.all.iter().filter(move |hit| hit.accept == accept)
    }

    /// Whether any layer of the caller's stack says that it sent the request more than once.
    pub fn saw_resend(&self) -> bool {
        let mut once = self.cues(Cue::SentOnce).map(|hit| hit.first).peekable();
        self.cues(Cue::Resent).any(|hit| {
            while once.next_if(|first| *first < hit.first).is_some() {}
            once.peek() != Some(&hit.first)
        })
    }

    /// The rules that match under `op`, each with its place.
    pub fn rules(&self, op: Option<Op>) -> impl Iterator<Item = (&'a Rule, Hit)> {
        let matches = self.all.iter().filter(|hit| hit.accept & 3 == index::MATCH);
        matches.filter_map(move |hit| {
            let rule = self.index.rules.get(hit.rule_place())?;
            let has = |role| self.conditions.binary_search(&(hit.accept | role)).is_ok();
            let among = |ops: &[Op]| op.is_some_and(|op| ops.contains(&op));
            let for_op = (rule.ops.is_empty() || among(&rule.ops)) && !among(&rule.not_ops);
            let holds = for_op && (!rule.needs_with || has(index::WITH)) && !has(index::UNLESS);
            holds.then_some((rule, *hit))
        })
    }

    /// Whether a connection or a server failed on the way, whatever the final answer was.
    pub fn saw_broken_request(&self, op: Option<Op>) -> bool {
        self.rules(op).any(|(rule, hit)| {
            let firm = hit.root != index::STATUSES && rule.strength() > Tier::Status.strength();
            firm && rule.kind == Kind::Transient && rule.effect.is_none() && !rule.refuses_request
        })
    }
}

/// Whether the word after `token` is denied, not stated.
fn negates(token: &Token) -> bool {
    !token.has(ENDS) && NEGATIONS.contains(&token.word)
}

struct Walk<'a> {
    index: &'a Index,
    tokens: &'a [Token],
    /// Each token's word id.
    ids: Vec<u32>,
    hits: Vec<Hit>,
}

impl<'a> Walk<'a> {
    fn scan(&mut self, root: u32, tokens: &'a [Token]) {
        let words = &*self.index.words;
        let id = |token: &Token| match index::slot(words, token.word) {
            Ok(id) if !token.has(MUTE) => id as u32,
            _ => NO_WORD,
        };
        self.tokens = tokens;
        self.ids.clear();
        self.ids.extend(tokens.iter().map(id));
        let (mut advice, mut negated) = (false, false);
        for (first, token) in tokens.iter().enumerate() {
            let before = self.hits.len();
            let from = Hit {
                accept: 0,
                root,
                first,
                matched: 0,
                offset: token.start,
            };
            self.step(root, first, from);
            if self.hits.len() > before {
                advice |= self.sift(before, advice || negated);
            }
            advice &= !token.has(STOPS | KEY);
            negated = negates(token);
        }
    }

    /// Drops the matches from `start` on if they are `void`, and says whether advice opens here.
    fn sift(&mut self, start: usize, void: bool) -> bool {
        let advice = (Cue::Advice as u32) << 2 | index::CUE;
        let opens = self.hits.iter().skip(start).any(|hit| hit.accept == advice);
        // What makes unstick more careful still counts.
        let counts = |hit: &Hit| match hit.accept & 3 {
            index::MATCH => self
                .index
                .rules
                .get(hit.rule_place())
                .is_some_and(|rule| rule.is_unsaved_state() || rule.priority == Some(100)),
            role => role != index::WITH,
        };
        if void {
            let kept: Vec<_> = self.hits.drain(start..).filter(counts).collect();
            self.hits.extend(kept);
        }
        opens
    }

    /// Follows the edges out of `node` that the token at `at` takes. Most tokens take none, and
    /// then cost no call.
    #[inline(always)]
    fn step(&mut self, node: u32, at: usize, mut hit: Hit) {
        let (Some(&id), Some(token)) = (self.ids.get(at), self.tokens.get(at)) else {
            return;
        };
        if id == NO_WORD {
            return;
        }
        hit.matched |= 1 << ((at - hit.first) & 63);
        for &target in self.targets(node, id).unwrap_or_default() {
            self.enter(target, at, token, hit);
        }
    }

    #[inline(always)]
    fn targets(&self, node: u32, id: u32) -> Option<&'a [u32]> {
        let index = self.index;
        if node == index::PHRASES {
            let [from, to] = *index.first_edges.get(id as usize..)?.first_chunk()?;
            return index.edge_targets.get(from as usize..to as usize);
        }
        let [this, next] = index.nodes.get(node as usize..)?.first_chunk()?;
        let words = index
            .edge_words
            .get(this.edges as usize..next.edges as usize)?;
        if id < *words.first()? || id > *words.last()? {
            return None;
        }
        let skip = words.partition_point(|&word| word < id);
        let count = words
            .iter()
            .skip(skip)
            .take_while(|&&word| word == id)
            .count();
        index
            .edge_targets
            .get(this.edges as usize + skip..)?
            .get(..count)
    }

    #[inline(never)]
    fn enter(&mut self, node: u32, at: usize, token: &Token, hit: Hit) {
        let index = self.index;
        let Some([this, next]) = index
            .nodes
            .get(node as usize..)
            .and_then(<[_]>::first_chunk)
        else {
            return;
        };
        if token.flags & this.anchors != this.anchors {
            return;
        }
        let accepts = index
            .accepts
            .get(this.accepts as usize..next.accepts as usize);
        for &accept in accepts.unwrap_or_default() {
            self.hits.push(Hit { accept, ..hit });
        }
        if token.has(STOPS) && hit.root == index::CODES {
            return;
        }
        if this.edges < next.edges {
            self.step(node, at + 1, hit);
        }
        for (&gap, limit) in this.gaps.iter().zip(GAPS).filter(|(gap, _)| **gap != 0) {
            let within = self.tokens.iter().skip(at).take(limit + 1);
            for skipped in 0..within.take_while(|token| !token.has(STOPS)).count() {
                if skipped == 0 || !self.tokens.get(at + skipped).is_some_and(negates) {
                    self.step(gap, at + 1 + skipped, hit);
                }
            }
        }
    }
}
