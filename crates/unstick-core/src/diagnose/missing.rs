//! What a "not found" is about: the resource itself, something else, or nothing that it names.

use std::sync::{Arc, LazyLock};

use super::lex::{self, CODE, ENCLOSED, KEY, MIXED, MUTE, STOPS, Token};
use super::pack::index::{ENDS, STARTS};
use super::pack::schema::AbsenceSigns;
use super::pack::words::{code_parts, hash};
use crate::builtin::builtin_tables;
use crate::{Diagnosis, Failure, Kind};

/// How many words may name a thing.
const MAX_WORDS: usize = 12;

/// Words that name no sort of thing.
#[rustfmt::skip]
const GENERAL: &[&str] = &[
    "resource", "entity", "object", "item", "thing", "requested", "specified", "given", "provided", "referenced",
    "invalid", "id", "identifier", "uuid", "arn", "name", "named", "it", "this", "that", "is", "was", "are", "were",
    "has", "have", "been", "already", "does", "do", "did", "could", "can", "be", "not", "no", "such", "longer",
    "found", "find", "exist", "non", "existent", "nonexistent", "error", "exception", "fault", "api", "http", "client",
    "status", "code", "message", "reason", "failed", "unable", "gone", "v1", "v2", "v3", "we", "you", "sorry",
    "request", "requesting", "when", "returned", "response", "responded", "received", "got", "unexpected",
];

/// Words that end the name of a thing, as "in" does in "the pool in cluster a".
#[rustfmt::skip]
const PREPOSITIONS: &[&str] = &[
    "in", "under", "for", "of", "from", "on", "at", "with", "within", "by", "to", "matching", "because",
];

static BUILTIN: LazyLock<Vec<AbsenceSigns>> =
    LazyLock::new(|| builtin_tables(include_str!(concat!(env!("OUT_DIR"), "/absence.json"))));

/// One list of signs, from the built-in packs and from users' `packs`.
fn signs(
    packs: &[Arc<AbsenceSigns>],
    list: fn(&AbsenceSigns) -> &Vec<String>,
) -> impl Iterator<Item = &String> {
    BUILTIN
        .iter()
        .chain(packs.iter().map(Arc::as_ref))
        .flat_map(list)
}

fn is_scope(packs: &[Arc<AbsenceSigns>], sort: &str) -> bool {
    signs(packs, |it| &it.scopes).any(|it| it.eq_ignore_ascii_case(sort))
}

/// What an error says of one resource's absence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Absence {
    /// The API says that this resource does not exist.
    Shown,
    /// The API gives this answer both for what is absent and for what the user may not see.
    OrHidden,
    /// It is a "not found" that could as well come from a wrong address.
    Unclear,
    /// It is another error, or it is about something else.
    NotShown,
}

/// What `failure`, with its `diagnosis` as a read, says of the resource that has these type `names`.
pub(crate) fn absence(
    packs: &[Arc<AbsenceSigns>],
    failure: &Failure,
    diagnosis: &Diagnosis,
    names: &[&str],
    id: Option<&str>,
) -> Absence {
    let refused = matches!(diagnosis.status, Some(401 | 403 | 500..));
    if refused || !matches!(diagnosis.kind, Kind::NotFound | Kind::Denied) {
        return Absence::NotShown;
    }
    let text = super::flatten(failure).text;
    let lower = text.to_ascii_lowercase();
    let has = |list| signs(packs, list).any(|it| lower.contains(&it.to_ascii_lowercase()));
    if has(|it| &it.hidden) {
        return Absence::OrHidden;
    }
    if diagnosis.kind != Kind::NotFound || has(|it| &it.pages) || has(|it| &it.denials) {
        return Absence::NotShown;
    }
    let mut target = Sought {
        sorts: names.iter().copied().filter_map(sort_of).collect(),
        id,
        packs,
    };
    let requests = failure.chain().filter_map(|it| it.request.as_deref());
    // A read may ask for a parent first, so a request names the sort only if nothing else does.
    if target.sorts.is_empty() {
        target.sorts.extend(requests.filter_map(object_of));
    }
    match target.judge(&text) {
        Some(absence) => absence,
        None if is_from_api(packs, failure, diagnosis, &text) => Absence::Shown,
        None => Absence::Unclear,
    }
}

/// The sort in a table's or a type's name, without its cloud.
fn sort_of(name: &str) -> Option<String> {
    let own = match name.rsplit_once(':') {
        Some((_, class)) => class,
        None => name.split_once(['.', '_']).map_or(name, |(_, rest)| rest),
    };
    Some(nouns(parts(own)).concat()).filter(|sort| !sort.is_empty() && !name.ends_with('*'))
}

/// Whether the error says what was being deleted, and that something else is missing.
pub(super) fn is_another_thing(text: &str, request: Option<&str>) -> bool {
    let sorts = Vec::from_iter(request.and_then(object_of));
    Sought {
        sorts,
        id: None,
        packs: &[],
    }
    .judge(text)
        == Some(Absence::NotShown)
}

/// Whether a "not found" that names nothing is still the word of something that looked for a resource.
fn is_from_api(
    packs: &[Arc<AbsenceSigns>],
    failure: &Failure,
    diagnosis: &Diagnosis,
    text: &str,
) -> bool {
    let letters = |text: &str| {
        let prose = text.split_whitespace().filter(|word| !word.contains("://"));
        String::from_iter(prose)
            .replace(['_', '-'], "")
            .to_ascii_lowercase()
    };
    let whole = letters(text);
    // Spring's default body repeats the path that it has no route for.
    let mut defaults = signs(packs, |it| &it.default_bodies);
    if defaults.any(|body| whole.contains(&letters(body))) || whole.contains(r#""path":"/"#) {
        return false;
    }
    // SDKs choose an exception's class, and some its code, by the status alone, which any proxy can send.
    let said = failure
        .chain()
        .flat_map(|it| [it.code.as_deref().unwrap_or_default(), &it.message]);
    let said = letters(&Vec::from_iter(said).join(" "));
    let is_http = diagnosis.status.is_some() || said.contains('{');
    !is_http || signs(packs, |it| &it.plain).any(|sign| said.contains(&letters(sign)))
}

/// The resource that was asked for.
struct Sought<'a> {
    /// Names of its sort, with no separators: `eksnodegroup`.
    sorts: Vec<String>,
    id: Option<&'a str>,
    packs: &'a [Arc<AbsenceSigns>],
}

/// What one code or phrase says is missing.
#[derive(Default)]
struct Subject<'a> {
    words: Vec<String>,
    name: Option<&'a str>,
}

/// How a subject's sort relates to the target's.
#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Same,
    Holds,
    Differs,
    /// One of the two sorts is not known.
    Unknown,
}

impl Sought<'_> {
    /// `None` if the text names neither a sort of thing nor a particular one.
    fn judge(mut self, text: &str) -> Option<Absence> {
        let tokens = lex::tokens(text);
        if self.sorts.is_empty() {
            self.sorts = sorts_in_headline(text, &tokens);
        }
        let subjects = (0..tokens.len()).filter_map(|at| self.subject_at(text, &tokens, at));
        let found = Vec::from_iter(subjects.map(|it| (self.relation(&it), self.is_named(&it), it)));
        let related = |relation| found.iter().any(|(it, ..)| *it == relation);
        let named = |answer| found.iter().any(|(_, it, _)| *it == Some(answer));
        if related(Relation::Holds) {
            Some(Absence::NotShown)
        } else if named(true) {
            Some(Absence::Shown)
        } else if named(false) && related(Relation::Same) {
            // The error may give the name of what the caller knows by its id.
            Some(Absence::Unclear)
        } else if named(false) || related(Relation::Differs) && !related(Relation::Same) {
            Some(Absence::NotShown)
        } else if !related(Relation::Same)
            && found.iter().any(|(.., it)| self.begins_with_scope(it))
        {
            // "Organization acme" is a scope and its name, but "route table" is a sort.
            Some(Absence::Unclear)
        } else {
            let names_a_sort = |it: &Subject| !nouns(it.words.iter().cloned()).is_empty();
            // If it is not known what sort was sought, the one that is missing may be its parent.
            let is_own = |it: &Subject| !self.sorts.is_empty() || self.path_has(text, it);
            let subject = found
                .iter()
                .map(|(.., it)| it)
                .find(|it| names_a_sort(it))?;
            Some(match is_own(subject) {
                true => Absence::Shown,
                false => Absence::Unclear,
            })
        }
    }

    /// Whether `text` has a path that gives the resource this subject's sort, as `/droplets/1` does.
    fn path_has(&self, text: &str, subject: &Subject) -> bool {
        let words = nouns(subject.words.iter().cloned());
        text.split_whitespace().any(|word| {
            let mut segments = word.trim_end_matches([':', '/', ',', '.']).rsplit('/');
            segments.next() == self.id
                && segments.next().and_then(|it| parts(it).last()).as_ref() == words.last()
        })
    }

    fn begins_with_scope(&self, subject: &Subject) -> bool {
        let words = nouns(subject.words.iter().cloned());
        words.first().is_some_and(|word| is_scope(self.packs, word))
    }

    fn is_named(&self, subject: &Subject) -> Option<bool> {
        let last = |path: &str| {
            let mut segments = path.trim_end_matches(['/', '.']).rsplit(['/', ':']);
            segments.next().unwrap_or_default().to_ascii_lowercase()
        };
        Some(last(subject.name?) == last(self.id?))
    }

    fn relation(&self, subject: &Subject) -> Relation {
        let words = nouns(subject.words.iter().cloned());
        let Some(head) = words.last() else {
            return Relation::Unknown;
        };
        let sort = words.concat();
        let own = |fits: &dyn Fn(&str) -> bool| self.sorts.iter().any(|own| fits(own));
        if own(&|own| own.ends_with(&sort)) {
            Relation::Same
        } else if is_scope(self.packs, &sort) || own(&|own| own.contains(&sort)) {
            // A bucket holds its bucket policy, though the two have the same id.
            Relation::Holds
        } else if self.sorts.is_empty() {
            Relation::Unknown
        } else if own(&|own| own.ends_with(head)) {
            Relation::Same
        } else {
            Relation::Differs
        }
    }

    /// The subject of the code or phrase of absence that begins at token `at`, if one does.
    fn subject_at<'t>(&self, text: &'t str, tokens: &[Token], at: usize) -> Option<Subject<'t>> {
        let (before, from) = tokens.split_at_checked(at)?;
        let first = from.first().filter(|token| !token.has(MUTE))?;
        let code = Vec::from_iter(parts(first.text(text)));
        let marks = ["notfound", "nosuch", "notexist", "nonexistent"];
        if first.has(CODE) && marks.iter().any(|mark| code.concat().contains(mark)) {
            // A class's own name comes after its module's.
            let own = first.text(text).rsplit(['#', ':']).next()?;
            let own = own.rsplit('.').take(2).collect::<Vec<_>>();
            let named = own.into_iter().map(|it| Vec::from_iter(parts(it)));
            let mut named = named.filter(|words| !nouns(words.iter().cloned()).is_empty());
            let words = named.next().unwrap_or_default();
            let is_module =
                first.text(text).starts_with(char::is_lowercase) && first.text(text).contains('.');
            return Some(Subject {
                words: if is_module { Vec::new() } else { words },
                name: None,
            });
        }
        let after = |phrases: &[&str]| {
            phrases.iter().find_map(|phrase| {
                let words = Vec::from_iter(phrase.split(' ').map(|word| hash(word.as_bytes())));
                let (run, rest) = from.split_at_checked(words.len())?;
                let fits = run.iter().map(|token| token.word).eq(words);
                fits.then_some((run.last()?, rest))
            })
        };
        let follows_subject = [
            "not found",
            "not be found",
            "not be located",
            "not exist",
            "no longer exists",
            "been deleted",
            "was deleted",
            "already deleted",
            "is gone",
        ];
        if let Some((last, rest)) = after(&follows_subject) {
            let mut subject = self.subject(text, clause_ending(before));
            // "Function not found: arn:…"
            let next = rest.first().filter(|_| last.has(KEY));
            if let Some(next) = next.filter(|next| next.has(MIXED | MUTE) && !next.has(KEY | CODE))
            {
                let named = self.subject(text, std::slice::from_ref(next));
                subject.name = subject.name.or(named.name);
                subject.words.extend(
                    named
                        .words
                        .into_iter()
                        .filter(|_| before.is_empty() || first.has(STARTS)),
                );
            }
            return Some(subject);
        }
        let (last, rest) = after(&["no such", "not find", "to find", "not locate", "to locate"])
            .or_else(|| after(&["no"]).filter(|_| first.has(STARTS)))?;
        let clause = clause_starting(if last.has(ENDS) { &[] } else { rest });
        Some(self.subject(text, clause))
    }

    /// The sort and name that `clause` begins with.
    fn subject<'t>(&self, text: &'t str, clause: &[Token]) -> Subject<'t> {
        let mut subject = Subject::default();
        let mut sort_ended = false;
        for token in clause {
            let word = token.text(text);
            if word.contains("://")
                || word.bytes().all(|byte| byte.is_ascii_digit()) && Some(word) != self.id
            {
                continue;
            }
            let is_plain_id =
                Some(word) == self.id && (clause.len() == 1 || !subject.words.is_empty());
            // Kubernetes adds the API group to a sort, as in `deployments.apps`.
            let is_sort = !token.has(MUTE)
                && !word.contains(['-', '/', ':', '_'])
                && subject.words.is_empty();
            if is_plain_id || token.has(MUTE | MIXED) && !is_sort {
                subject.name = Some(word);
                // A path has the sort before the name, as in `projects/p/clusters/c`.
                if let (true, Some(sort)) = (
                    nouns(subject.words.iter().cloned()).is_empty(),
                    word.rsplit('/').nth(1),
                ) {
                    subject.words = parts(sort).collect();
                }
                break;
            }
            let words = Vec::from_iter(parts(word.split('.').next().unwrap_or(word)));
            if sort_ended && !nouns(words.iter().cloned()).is_empty() {
                break;
            }
            sort_ended |= PREPOSITIONS.iter().any(|it| it.eq_ignore_ascii_case(word));
            if !sort_ended {
                subject.words.extend(words);
            }
        }
        subject
    }
}

/// The clause that `tokens` end with. A name in brackets does not end one.
fn clause_ending(tokens: &[Token]) -> &[Token] {
    let mut start = tokens.len();
    while let Some(previous) = start.checked_sub(1).and_then(|at| tokens.get(at)) {
        let bracketed =
            previous.has(ENCLOSED) || tokens.get(start).is_some_and(|it| it.has(ENCLOSED));
        let ends = previous.has(KEY | STOPS | CODE) && previous.has(ENDS)
            || previous.has(ENDS) && !bracketed;
        if ends || tokens.len() - start == MAX_WORDS {
            break;
        }
        start -= 1;
    }
    tokens.get(start..).unwrap_or_default()
}

/// The sentence that `tokens` begin with.
fn clause_starting(tokens: &[Token]) -> &[Token] {
    let end = tokens
        .iter()
        .take(MAX_WORDS)
        .position(|it| it.has(STOPS) || it.has(ENDS) && !it.has(KEY));
    let length = end.map_or(MAX_WORDS, |last| last + 1).min(tokens.len());
    tokens.get(..length).unwrap_or_default()
}

/// The sorts in "deleting RDS Instance (db):" and "calling the DeleteSubnet operation".
fn sorts_in_headline(text: &str, tokens: &[Token]) -> Vec<String> {
    let sort_after = |(at, token): (usize, &Token)| {
        let rest = tokens.get(at + 1..).filter(|_| !token.has(MUTE | ENDS))?;
        match token.text(text).to_ascii_lowercase().as_str() {
            "calling" => object_of(rest.first()?.text(text)),
            "deleting" | "delete" | "reading" | "retrieving" => {
                let last = rest.iter().take(MAX_WORDS).position(|it| it.has(ENDS))?;
                let words = rest
                    .iter()
                    .take(last + 1)
                    .take_while(|it| !it.has(MUTE) && !it.text(text).contains(['/', ':', '-']));
                Some(nouns(words.flat_map(|it| parts(it.text(text)))).concat())
            }
            _ => None,
        }
    };
    let sorts = tokens.iter().enumerate().filter_map(sort_after);
    sorts.filter(|sort| !sort.is_empty()).collect()
}

/// The sort that a request such as `DescribeSubnets` is about. A method or an address names none.
fn object_of(request: &str) -> Option<String> {
    let sort = nouns(parts(request).skip(1)).concat();
    (!sort.is_empty() && !request.contains([' ', '/'])).then_some(sort)
}

/// The words of a code or name, in lower case and in the singular.
fn parts(name: &str) -> impl Iterator<Item = String> {
    let parts = code_parts(name.as_bytes()).filter_map(|(from, to)| name.get(from..to));
    parts.map(|part| {
        let part = part.to_ascii_lowercase();
        if GENERAL.contains(&part.as_str()) || part.ends_with("ss") || part.len() < 4 {
            return part;
        }
        let stem = (part.strip_suffix("ies").map(|stem| format!("{stem}y")))
            .or_else(|| part.strip_suffix("sses").map(|stem| format!("{stem}ss")))
            .or_else(|| part.strip_suffix('s').map(String::from));
        stem.unwrap_or(part)
    })
}

/// The words that name a sort of thing. A scope of two words, such as "resource group", becomes one.
fn nouns(words: impl Iterator<Item = String>) -> Vec<String> {
    let mut joined: Vec<String> = Vec::new();
    for word in words {
        match joined.last_mut() {
            Some(last) if is_scope(&[], &format!("{last}{word}")) => last.push_str(&word),
            _ => joined.push(word),
        }
    }
    joined.retain(|word| !GENERAL.contains(&word.as_str()));
    joined
}
