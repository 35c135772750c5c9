//! Whether a failed call changed anything. A wrong `refused` makes duplicates, so each doubt counts.

use super::lex::{KEY, MUTE, STOPS, Token};
use super::pack::index::Rule;
use super::pack::schema::Cue;
use super::pack::words::{hash, hashes};
use super::request::{Request, object, request};
use super::search::{Hit, Hits};
use super::types::Failure;
use crate::{Effect, Kind, Op};

/// The most words that can name the subject of a step, as in "creating EC2 Transit Gateway:".
const MAX_SUBJECT_WORDS: usize = 16;
/// In a step's subject these mark a part of the resource: "creating maintenance config for …".
const PREPOSITIONS: [u32; 7] = hashes(["for", "of", "in", "on", "to", "from", "with"]);

/// A failure, split into words, with every pattern that was found in it.
pub(super) struct ParsedError<'a> {
    pub failure: &'a Failure,
    pub op: Option<Op>,
    pub text: &'a str,
    pub tokens: &'a [Token],
    pub statuses: &'a [(u16, Token)],
    /// The built-in pack's hits, and then those of users' packs.
    pub hits: &'a [Hits<'a>],
    /// The requests that the text names, each with its token.
    pub named: &'a [(usize, &'a str)],
}

impl ParsedError<'_> {
    pub fn has(&self, cue: Cue) -> bool {
        self.cues(cue).next().is_some()
    }

    fn cues(&self, cue: Cue) -> impl Iterator<Item = &Hit> {
        self.hits.iter().flat_map(move |hits| hits.cues(cue))
    }

    pub fn effect(&self, rule: &Rule) -> Effect {
        if (self.is_refusal(rule) || self.only_read(rule)) && self.was_first_request(rule) {
            Effect::Refused
        } else {
            Effect::MayHaveHappened
        }
    }

    /// Whether an SDK's call, made for no stated purpose, was a read: broken or not, it changed nothing.
    fn only_read(&self, rule: &Rule) -> bool {
        let mut given = self
            .failure
            .chain()
            .filter_map(|failure| failure.request.as_deref());
        let reads = given.next().and_then(request) == Some(Request::Reads);
        let all_read = reads && given.all(|name| request(name) == Some(Request::Reads));
        self.op.is_none() && rule.kind == Kind::Transient && all_read
    }

    /// Whether the request that failed was turned down, and no earlier try of it is in doubt.
    fn is_refusal(&self, rule: &Rule) -> bool {
        let throttled = rule.kind == Kind::Throttled;
        let by_kind = !matches!(
            rule.kind,
            Kind::Transient | Kind::WaitTimeout | Kind::FailedState | Kind::Unknown
        );
        let answered = self
            .statuses
            .iter()
            .all(|&(status, _)| status < 500 || throttled && status == 503);
        // A 5xx that tells of a refused connection is about the server's own request, not ours.
        let by_rule = rule.refuses_request && (answered || rule.kind != Kind::Transient);
        let refusal = rule
            .effect
            .map_or(by_rule || by_kind && answered, |effect| {
                effect == Effect::Refused
            });
        // An SDK reports only its last answer, and an earlier try may have landed.
        let told = self.failure.chain().any(|failure| failure.resent);
        let resent = (told || self.hits.iter().any(Hits::saw_resend)) && !self.is_read();
        let mut causes = self.failure.chain().skip(1);
        let broke = causes.any(|cause| cause.status.is_some_and(|status| status >= 500))
            || self
                .hits
                .iter()
                .any(|hits| hits.saw_broken_request(self.op));
        refusal && !resent && !broke
    }

    /// Whether the call changes nothing, by its stated purpose or else by every request named.
    fn is_read(&self) -> bool {
        if self.op.is_some() {
            return matches!(self.op, Some(Op::Read | Op::Init));
        }
        let mut reads = self
            .requests()
            .map(|(_, name)| request(name) == Some(Request::Reads));
        reads.next() == Some(true) && reads.all(|reads| reads)
    }

    /// The requests in the failure's fields, and then those in its text, each with its token.
    pub fn requests(&self) -> impl Iterator<Item = (usize, &str)> {
        let given = self
            .failure
            .chain()
            .filter_map(|failure| Some((0, failure.request.as_deref()?)));
        given.chain(self.named.iter().copied())
    }

    /// Whether the request that failed was the call's first changing one, or the call changes nothing.
    fn was_first_request(&self, rule: &Rule) -> bool {
        let worded = [
            (Cue::Creating, Op::Create),
            (Cue::Deleting, Op::Delete),
            (Cue::Updating, Op::Update),
        ];
        let worded = || Some(worded.iter().find(|(cue, _)| self.has(*cue))?.1);
        match self.op.or_else(worded) {
            Some(Op::Read | Op::Init) => true,
            op if self.shows_a_later_request(op) => false,
            _ if rule.effect == Some(Effect::Refused) => true,
            Some(Op::Delete) => self.answers_the_delete(rule),
            op => self.names_the_first_request(rule, op),
        }
    }

    /// Whether anything suggests a poll, a read-back or a second step.
    fn shows_a_later_request(&self, op: Option<Op>) -> bool {
        let other_step = match op {
            Some(Op::Create) => self.has(Cue::Updating) || self.has(Cue::Deleting),
            Some(Op::Update) => self.has(Cue::Deleting),
            _ => false,
        };
        let comes_later = |(_, name): (usize, &str)| match (op, request(name)) {
            (_, None) | (Some(_), Some(Request::Reads)) => true,
            (Some(Op::Create), Some(request)) => {
                matches!(request, Request::Tags | Request::Deletes)
            }
            _ => false,
        };
        // The answer to the first request may give the address of the operation that is in its way.
        let is_quoted = |&(at, _): &(usize, &str)| {
            let is_address = |token: &Token| token.text(self.text).starts_with("http");
            self.tokens.get(at).is_some_and(is_address)
                && self.cues(Cue::FirstRequest).any(|cue| cue.first < at)
        };
        other_step && !self.has(Cue::OnlyStep)
            || self.has(Cue::LaterStep)
            || self.has(Cue::Reading)
            || self.names_a_waiter()
            || self.requests().filter(|it| !is_quoted(it)).any(comes_later)
    }

    /// A delete that is sent twice makes nothing twice, so it needs less proof than a create.
    fn answers_the_delete(&self, rule: &Rule) -> bool {
        let mut chain = self.failure.chain();
        let from_sdk = chain.any(|failure| failure.status.is_some() || failure.code.is_some());
        let turns_changes_down = matches!(
            rule.kind,
            Kind::Throttled
                | Kind::Busy
                | Kind::Conflict
                | Kind::Propagation
                | Kind::InUse
                | Kind::AlreadyExists
        );
        from_sdk
            || turns_changes_down
            || self.has(Cue::Deleting)
            || self.requests().next().is_some()
    }

    /// The proof that a create, an update or a call of unknown purpose needs.
    fn names_the_first_request(&self, rule: &Rule, op: Option<Op>) -> bool {
        let suits_op =
            |name: &str| op != Some(Op::Create) || request(name) != Some(Request::Alters);
        let chain = self.failure.chain();
        let mut given = chain
            .filter_map(|failure| failure.request.as_deref())
            .peekable();
        if given.peek().is_some() {
            return given.all(suits_op);
        }
        if op == Some(Op::Update) && self.has(Cue::Creating) {
            return false;
        }
        if self.has(Cue::OnlyStep)
            || self
                .cues(Cue::FirstRequest)
                .any(|cue| self.is_proof(cue, op))
        {
            return true;
        }
        !self.named.is_empty()
            && self
                .named
                .iter()
                .all(|&(at, name)| match (object(name), self.headline(op, at)) {
                    (_, Headline::Other) => false,
                    // Any step can send a POST, so the method alone shows little. OCI gives both.
                    (None, _) if self.names_an_action() => true,
                    (None, _) => suits_op(name) && (rule.refuses_request || self.is_read()),
                    (Some(object), Headline::None) => {
                        suits_op(name) && self.type_ends_in(object, op)
                    }
                    (Some(object), Headline::Subject(words)) => {
                        let subject: String =
                            words.iter().map(|word| word.text(self.text)).collect();
                        ends_in(&subject, object) && self.type_ends_in(object, op)
                    }
                })
    }

    fn names_an_action(&self) -> bool {
        self.named.iter().any(|(_, name)| object(name).is_some())
    }

    /// Whether a vendor's wording for a first request is about the resource itself.
    fn is_proof(&self, cue: &Hit, op: Option<Op>) -> bool {
        let mut gap = cue.skipped(self.tokens);
        !self.has(Cue::Stoppable)
            && gap.clone().filter(|token| token.has(KEY)).count() <= 1
            && !gap.any(is_preposition)
            && !matches!(self.headline(op, cue.first), Headline::Other)
    }

    /// What the error, before token `end`, says that the tool was doing.
    fn headline(&self, op: Option<Op>, end: usize) -> Headline<'_> {
        let own = if op == Some(Op::Update) {
            Cue::Updating
        } else {
            Cue::Creating
        };
        let Some(step) = self.cues(own).find(|step| step.first < end) else {
            let mut opening = self.tokens.iter().take(end);
            let verb = opening.find(|token| token.word != const { hash(b"error") });
            let unknown_step = verb.is_some_and(|verb| verb.text(self.text).ends_with("ing"));
            return if unknown_step {
                Headline::Other
            } else {
                Headline::None
            };
        };
        let rest = self.tokens.get(step.end()..).unwrap_or_default();
        let last = rest
            .iter()
            .take(MAX_SUBJECT_WORDS)
            .position(|token| token.has(KEY | STOPS));
        let Some(subject) = last.and_then(|last| rest.get(..=last)) else {
            return Headline::Other;
        };
        // Words after the resource's name are a part of it: "updating Function (f) configuration".
        let (words, names) = subject.split_at(subject.iter().take_while(|t| !t.has(MUTE)).count());
        if words.iter().any(is_preposition) || names.iter().any(|token| !token.has(MUTE)) {
            return Headline::Other;
        }
        Headline::Subject(words)
    }

    /// Whether a create's resource type, if the error gives it, is the `object` of the request:
    /// the create of an `aws_route_table` goes on to send `CreateRoute`.
    fn type_ends_in(&self, object: &str, op: Option<Op>) -> bool {
        let block = self.text.split_once("line, in resource \"");
        let name = block.and_then(|(_, rest)| rest.split('"').next());
        op == Some(Op::Update) || name.is_none_or(|name| ends_in(&name.replace('_', ""), object))
    }

    /// Whether the text has a function such as `WaitForActions`, which no phrase can match.
    fn names_a_waiter(&self) -> bool {
        let bytes = self.text.as_bytes();
        let ends_wait = |at: usize| {
            let (before, after) = bytes.split_at(at);
            (before.ends_with(b"ait") || before.ends_with(b"Poll"))
                && (after.starts_with(b"For") || after.starts_with(b"Until"))
        };
        memchr::memchr2_iter(b'F', b'U', bytes).any(ends_wait)
    }
}

/// The step that an error says had failed.
enum Headline<'a> {
    None,
    /// The call's own step, with the words that name its subject.
    Subject(&'a [Token]),
    /// Another step, or one that changes only a part of the resource.
    Other,
}

fn is_preposition(token: &Token) -> bool {
    PREPOSITIONS.contains(&token.word) && !token.has(MUTE)
}

/// Compares without letter case or a plural `s`.
fn ends_in(words: &str, noun: &str) -> bool {
    let singular = |text: &str| text.trim_end_matches('s').to_ascii_lowercase();
    singular(words).ends_with(&singular(noun))
}
