//! Chooses the rule that best explains an error, of all those that match it.

use std::cmp::Reverse;
use std::ops::Range;

use super::effect::ParsedError;
use super::lex::{CODE_KEYS, KEY, MIXED, STOPS, Token};
use super::pack::index::Rule;
use super::pack::schema::{Cue, EngineError, Tier};
use super::pack::words::hashes;
use super::search::Hit;
use crate::{Effect, Kind, Op};

/// Decides within a tier. A narrow kind comes before the wider ones whose words it shares: "rate
/// limit exceeded" is throttling, though "limit exceeded" is a quota.
const KINDS: [Kind; 15] = [
    Kind::Capacity,
    Kind::StaleCredentials,
    Kind::Throttled,
    Kind::FailedState,
    Kind::Busy,
    Kind::InUse,
    Kind::AlreadyExists,
    Kind::Conflict,
    Kind::Propagation,
    Kind::Quota,
    Kind::Denied,
    Kind::Transient,
    Kind::NotFound,
    Kind::WaitTimeout,
    Kind::Invalid,
];

impl Tier {
    /// The priority that the tier equals, so that one pack can have both.
    pub(super) const fn strength(self) -> u8 {
        match self {
            Self::Guess => 26,
            Self::Status => 48,
            Self::GenericPhrase => 60,
            Self::VendorPhrase => 70,
            Self::VendorCode => 80,
            Self::Engine => 90,
        }
    }
}

impl Rule {
    pub(super) fn strength(&self) -> u8 {
        let tier = self.tier.unwrap_or(Tier::GenericPhrase);
        self.priority.unwrap_or(tier.strength())
    }

    pub(super) fn is_unsaved_state(&self) -> bool {
        self.engine_error == Some(EngineError::StateNotSaved) && self.tier == Some(Tier::Engine)
    }

    /// No pack may make it look safe to go on when state was not saved.
    pub(super) fn is_final(&self, layer: usize) -> bool {
        layer == 0 && self.is_unsaved_state()
    }
}

/// How good a match is. The fields are compared in order, and the greater wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_final: bool,
    /// 0 for the built-in rules, and then one for each pack.
    layer: usize,
    strength: u8,
    /// The rule's own strength, if it was lowered because the word may be a name.
    strength_if_code: u8,
    /// Whether the rule is the more careful one.
    warns: bool,
    kind: Reverse<usize>,
    /// The rule's place in its pack. The vendor-neutral rules come last, as their remedies say least.
    place: Reverse<usize>,
    /// A cause comes later than its wrapper.
    offset: u32,
}

impl Rank {
    fn of(rule: &Rule, hit: &Hit, layer: usize, background: &Background) -> Self {
        let (own, status) = (rule.strength(), Tier::Status.strength());
        let (strength, strength_if_code) = if background.contains(rule, hit) {
            (own.min(Tier::Guess.strength() - 1), 0)
        } else if own > status && background.may_be_name(hit) {
            (status, own)
        } else {
            (own, 0)
        };
        let (warns, kind, place) = match rule.tier {
            Some(_) => (
                rule.effect == Some(Effect::MayHaveHappened),
                KINDS.iter().position(|kind| *kind == rule.kind),
                hit.rule_place(),
            ),
            None => (!rule.kind.healable(), None, 0),
        };
        Self {
            is_final: rule.is_final(layer),
            layer,
            strength,
            strength_if_code,
            warns,
            kind: Reverse(kind.unwrap_or(KINDS.len())),
            place: Reverse(place),
            offset: hit.offset,
        }
    }
}

/// The best match of the rules that are `in_force` in their layers. `last_exception` is where the
/// last of a chain of exceptions starts.
pub(super) fn best_match<'a>(
    error: &ParsedError<'a>,
    last_exception: usize,
    in_force: impl Fn(&Rule, usize) -> bool,
) -> Option<(&'a Rule, Hit)> {
    let worded = [
        (Cue::Deleting, Op::Delete),
        (Cue::Creating, Op::Create),
        (Cue::Updating, Op::Update),
    ];
    let worded = || Some(worded.iter().find(|(cue, _)| error.has(*cue))?.1);
    let op = error.op.or_else(worded);
    let background = Background::new(error, last_exception);
    let (mut healable, mut permanent, mut overruled) = (None, None, None);
    for (layer, hits) in error.hits.iter().enumerate() {
        for (rule, hit) in hits.rules(op).filter(|(rule, _)| in_force(rule, layer)) {
            if rule.overrules.is_some() && !background.contains(rule, &hit) {
                overruled = overruled.max(rule.overrules.map(|priority| (layer, priority)));
            }
            let rank = Rank::of(rule, &hit, layer, &background);
            let best = if rule.kind.healable() {
                &mut healable
            } else {
                &mut permanent
            };
            if best.is_none_or(|(best, _, _)| rank >= best) {
                *best = Some((rank, rule, hit));
            }
        }
    }
    let healable = healable.filter(|(rank, ..)| Some((rank.layer, rank.strength)) > overruled);
    let best = healable
        .into_iter()
        .chain(permanent)
        .max_by_key(|(rank, ..)| *rank);
    best.map(|(_, rule, hit)| (rule, hit))
}

/// The stretches of an error in which a match counts for little.
struct Background<'a> {
    text: &'a str,
    tokens: &'a [Token],
    /// Where the last exception starts, if it was raised while another was being handled.
    last_exception: usize,
    /// What the tool was working on, as in "setting deletion protection:".
    subjects: [Range<u32>; 4],
    /// What it was waiting for, which can show a failure but never one that heals.
    awaited: Range<u32>,
}

impl<'a> Background<'a> {
    fn new(error: &ParsedError<'a>, last_exception: usize) -> Self {
        let (hits, text, tokens) = (error.hits.first(), error.text, error.tokens);
        let subject = |cue| subject(tokens.get(hits?.cue(cue)?.first..)?);
        let steps = [Cue::Creating, Cue::Updating, Cue::Deleting, Cue::Reading];
        Self {
            text,
            tokens,
            last_exception,
            subjects: steps.map(|cue| subject(cue).unwrap_or_default()),
            awaited: subject(Cue::LaterStep).unwrap_or_default(),
        }
    }

    /// Whether the match is one `lower_case` word that nothing labels as a code.
    fn may_be_name(&self, hit: &Hit) -> bool {
        if !hit.is_code() && hit.end() != hit.first + 1 {
            return false;
        }
        let at = self.tokens.partition_point(|token| token.end <= hit.offset);
        let Some(token) = self.tokens.get(at).filter(|token| token.has(MIXED)) else {
            return false;
        };
        let previous = self.tokens.get(at.wrapping_sub(1));
        let word = token.text(self.text).as_bytes();
        word.contains(&b'_')
            && !word.iter().any(u8::is_ascii_uppercase)
            && !previous.is_some_and(|key| CODE_KEYS.contains(&key.word))
    }

    fn contains(&self, rule: &Rule, hit: &Hit) -> bool {
        let handled = (hit.offset as usize) < self.last_exception;
        let in_subject = self
            .subjects
            .iter()
            .any(|subject| subject.contains(&hit.offset))
            || rule.kind.healable() && self.awaited.contains(&hit.offset);
        handled || in_subject && hit.is_phrase()
    }
}

/// What lies between the verb that opens `step` and a colon, if that is only a name for a thing.
fn subject(step: &[Token]) -> Option<Range<u32>> {
    const CLAUSES: [u32; 8] = hashes(["is", "are", "was", "has", "because", "since", "not", "it"]);
    let words = step
        .iter()
        .take(12)
        .take_while(|token| !CLAUSES.contains(&token.word));
    let last = words
        .skip(1)
        .find(|token| token.has(KEY | STOPS))
        .filter(|token| token.has(KEY))?;
    Some(step.first()?.end..last.end)
}
