//! What an error means.
//!
//! A [`Failure`] loses its frame (`frame`), is split into words (`lex`), and is searched for the
//! patterns of every [`Rule`] (`search`). The match in the highest [`Tier`] gives the kind (`rank`).
//! Whether the call changed anything is decided apart from that (`effect`). Both go into the
//! [`Diagnosis`], with the status, ids and zones that the error states (`facts`).

mod case;
mod delay;
mod effect;
mod facts;
mod frame;
pub mod layout;
mod lex;
mod missing;
pub(crate) mod pack;
mod rank;
mod request;
mod search;
mod types;

pub(crate) use missing::{Absence, absence};
pub use pack::index::Rule;
pub use pack::schema::{EngineError, Tier};
pub(crate) use request::only_reads;
pub use types::{Diagnosis, Failure};

use std::sync::Arc;

use crate::{Action, Effect, Kind, Op};
use effect::ParsedError;
use frame::Plain;
use pack::compile::Compiler;
use pack::index::Index;
use pack::schema::Cue;
use search::{Hits, Streams};

/// The most bytes of one error, with its causes, that are diagnosed. A larger one is `unknown`.
pub const MAX_ERROR_BYTES: usize = 1 << 20;

static BUILTIN: Index = {
    use pack::index::Node;
    use std::borrow::Cow::Borrowed;
    include!(concat!(env!("OUT_DIR"), "/builtin_index.rs"))
};

/// The patterns and example of each built-in rule, by id. Only listings need them, so they are
/// apart from [`BUILTIN`], and a program that lists no rules does not carry them.
static BUILTIN_WRITTEN: &[(&str, &[(&str, &str)])] =
    include!(concat!(env!("OUT_DIR"), "/builtin_written.rs"));

/// The built-in word sets, by name.
pub(crate) static BUILTIN_SETS: &[(&str, &str)] =
    include!(concat!(env!("OUT_DIR"), "/builtin_sets.rs"));

impl Rule {
    /// What the pack has under `phrases`, `codes`, `statuses`, `with`, `unless` or `example`.
    pub fn written(&self, key: &str) -> impl Iterator<Item = &str> {
        let entries: Vec<(&str, &str)> = match &self.written {
            Some(own) => own.iter().map(|(key, text)| (*key, &**text)).collect(),
            None => {
                let found = BUILTIN_WRITTEN.iter().find(|(id, _)| *id == self.id);
                found.map_or(Vec::new(), |(_, entries)| entries.to_vec())
            }
        };
        let under_key = entries.into_iter().filter(move |(found, _)| *found == key);
        under_key.map(|(_, text)| text)
    }
}

/// A compiler for a user's pack, which may use the built-in word sets.
pub(crate) fn compiler() -> Compiler {
    Compiler::with_sets(BUILTIN_SETS)
}

/// `packs` are users', oldest first.
pub(crate) fn classify(packs: &[Arc<Index>], failure: &Failure, op: Option<Op>) -> Diagnosis {
    if failure.chain().map(Failure::size).sum::<usize>() > MAX_ERROR_BYTES {
        return unknown("The error is over 1 MiB, so it was not read. Pass one error at a time.");
    }
    let plain = flatten(failure);
    let text = plain.text.as_str();
    let tokens = lex::tokens(text);
    let statuses = facts::statuses(text, &tokens);
    let streams = Streams::new(text, &tokens, statuses.last().map(|(_, token)| *token));
    let hits: Vec<_> = layers(packs)
        .map(|index| Hits::find(index, &streams))
        .collect();
    let error = ParsedError {
        failure,
        op,
        text,
        tokens: &tokens,
        statuses: &statuses,
        hits: &hits,
        named: &Vec::from_iter(request::named_requests(text, &tokens)),
    };
    let best = rank::best_match(&error, plain.last_exception, |rule, layer| {
        in_force(rule, layer, packs)
    });

    let mut diagnosis = match best {
        Some((rule, hit)) => recognised(&error, rule, hit.evidence(text, &streams)),
        None => unknown("No rule knows this error. Read it, and add a rule if it can be healed."),
    };
    let matches = hits.iter().flat_map(|hits| hits.rules(op));
    let known_codes = matches.filter(|(_, hit)| hit.is_code());
    let fired_code = known_codes
        .max_by_key(|(rule, _)| rule.strength())
        .map(|(_, hit)| hit.offset);
    add_facts(&mut diagnosis, &error, fired_code);
    diagnosis.engine_error = engine_error(&error);
    diagnosis.address = plain
        .address
        .clone()
        .or_else(|| facts::address(text, &tokens).map(String::from));
    diagnosis
}

/// Only the title counts, since a provisioner's output can quote the errors of another run.
fn engine_error(error: &ParsedError) -> Option<EngineError> {
    let is_label = |token: &&lex::Token| {
        token.word == const { pack::words::hash(b"error") }
            || token.text(error.text).starts_with("terraform-provider-")
    };
    let title = error.tokens.iter().take_while(is_label).count();
    let matches = error.hits.iter().flat_map(|hits| hits.rules(error.op));
    let mut in_title = matches.filter(|(_, hit)| hit.is_phrase() && hit.first <= title);
    in_title.find_map(|(rule, _)| rule.engine_error)
}

/// The failure and its causes as one text, outermost first, as a tool would print them.
fn flatten(failure: &Failure) -> Plain {
    let mut plain = Plain::default();
    plain.text.reserve(failure.size() + 32);
    for failure in failure.chain() {
        if let Some(class) = &failure.class {
            plain.push_field("class", class);
        }
        let start = plain.text.len();
        plain.push_message(&case::unshouted(&failure.message));
        if let Some(message) = plain.text.get_mut(start..) {
            case::restore(message, &BUILTIN.words);
        }
        if let Some(code) = &failure.code {
            plain.push_field("code", code);
        }
        if let Some(status) = failure.status {
            plain.push_field("status", &status.to_string());
        }
    }
    plain
}

pub(crate) fn rules_in_force(packs: &[Arc<Index>]) -> Vec<&Rule> {
    let all = layers(packs).enumerate().flat_map(|(layer, index)| {
        index
            .rules
            .iter()
            .filter(move |rule| in_force(rule, layer, packs))
    });
    let mut rules: Vec<_> = all.collect();
    rules.sort_unstable_by_key(|rule| &rule.id);
    rules
}

fn layers(packs: &[Arc<Index>]) -> impl Iterator<Item = &Index> {
    std::iter::once(&BUILTIN).chain(packs.iter().map(Arc::as_ref))
}

/// Whether no newer pack has a rule with the same id.
fn in_force(rule: &Rule, layer: usize, packs: &[Arc<Index>]) -> bool {
    rule.is_final(layer)
        || !packs
            .iter()
            .skip(layer)
            .any(|newer| defines(newer, &rule.id))
}

fn defines(index: &Index, id: &str) -> bool {
    let found = index
        .by_id
        .binary_search_by_key(&Some(id), |&at| Some(&*index.rules.get(at as usize)?.id));
    found.is_ok()
}

fn recognised(error: &ParsedError, rule: &Rule, evidence: String) -> Diagnosis {
    let effect = error.effect(rule);
    let (action, remedy) = match action(rule.kind, error.op, effect) {
        Action::Done if missing::is_another_thing(error.text, error.failure.request.as_deref()) => {
            (
                Action::Inspect,
                "What is missing may not be what was being deleted. Check whether that still exists.",
            )
        }
        Action::Done => (
            Action::Done,
            "It is already gone. Confirm that with a read, and carry on.",
        ),
        action => (action, &*rule.remedy),
    };
    Diagnosis {
        kind: rule.kind,
        healable: rule.kind.healable(),
        effect,
        action,
        rule: Some(rule.id.to_string()),
        evidence: Some(evidence),
        ..unknown(remedy)
    }
}

fn action(kind: Kind, op: Option<Op>, effect: Effect) -> Action {
    let may_duplicate = op == Some(Op::Create) && effect == Effect::MayHaveHappened;
    match kind {
        Kind::Throttled | Kind::Transient | Kind::Propagation if may_duplicate => Action::Inspect,
        Kind::Throttled | Kind::Transient | Kind::Propagation => Action::Retry,
        Kind::Busy | Kind::Capacity => Action::Wait,
        Kind::Conflict | Kind::StaleCredentials => Action::Refresh,
        Kind::InUse => Action::Drain,
        Kind::AlreadyExists => Action::Adopt,
        Kind::NotFound if op == Some(Op::Delete) => Action::Done,
        Kind::WaitTimeout => Action::Inspect,
        _ => Action::Stop,
    }
}

fn add_facts(diagnosis: &mut Diagnosis, error: &ParsedError, fired_code: Option<u32>) {
    let ParsedError {
        failure,
        text,
        tokens,
        ..
    } = *error;
    let mut headers = failure.chain().flat_map(|failure| &failure.headers);
    let header_id = headers.find(|(name, _)| facts::is_request_id_header(name));
    let given_code = failure.chain().find_map(|failure| failure.code.as_deref());
    let given_status = failure.chain().find_map(|failure| failure.status);
    diagnosis.status = given_status.or(error.statuses.last().map(|(status, _)| *status));
    diagnosis.code = given_code
        .or_else(|| facts::code(text, tokens, fired_code))
        .map(String::from);
    diagnosis.request_id = header_id
        .map(|(_, id)| id.as_str())
        .or_else(|| facts::request_id(text, tokens))
        .map(String::from);
    diagnosis.retry_after = failure
        .chain()
        .find_map(delay::from_headers)
        .or_else(|| delay::from_text(text, tokens));
    diagnosis.resources = facts::resources(text, tokens);
    diagnosis.zones = facts::zones(text, tokens);
    let listed = error.hits.iter().find_map(|hits| hits.cue(Cue::Blockers));
    if let (Kind::InUse, Some(listed)) = (diagnosis.kind, listed) {
        diagnosis.blockers = facts::blockers(text, tokens, listed.first);
    }
}

fn unknown(remedy: &str) -> Diagnosis {
    Diagnosis {
        kind: Kind::Unknown,
        healable: false,
        effect: Effect::MayHaveHappened,
        action: Action::Stop,
        retry_after: None,
        status: None,
        code: None,
        request_id: None,
        address: None,
        resources: Vec::new(),
        blockers: Vec::new(),
        zones: Vec::new(),
        rule: None,
        evidence: None,
        remedy: remedy.to_owned(),
        engine_error: None,
    }
}
