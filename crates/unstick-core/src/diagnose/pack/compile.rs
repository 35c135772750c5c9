//! Checks a pack's rules and builds their [`Index`].

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use toml::Spanned;

use super::index::{self, Index, Node, Rule};
use super::schema::{PackDef, Patterns, RuleDef};
use super::words::{code_parts, hash, is_code_ending, spell_out};

/// A byte offset in the pack, and what is wrong there.
pub(crate) type SpannedError = (usize, String);

const MAX_ID_BYTES: usize = 200;
const MAX_TERMS: usize = 24;
const MAX_GAPS: usize = 3;
const MAX_OPTIONAL: usize = 4;
/// A set's words count each time that it is used.
const MAX_WORDS: usize = 500_000;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Term {
    /// Any one of these words, which are sorted, with these anchors.
    Word(Vec<u32>, u8),
    /// An index into [`Node::gaps`].
    Gap(usize),
}

/// Terms, each with whether it is optional.
type Pattern = Vec<(Term, bool)>;

#[derive(Default)]
pub(crate) struct Compiler {
    pub sets: BTreeMap<String, String>,
    rules: Vec<Rule>,
    ids: BTreeMap<String, u32>,
    /// Node numbers count on from the roots.
    children: BTreeMap<(u32, Term), u32>,
    accepts: BTreeSet<(u32, u32)>,
    words: usize,
}

impl Compiler {
    pub fn with_sets(sets: &[(&str, &str)]) -> Self {
        let sets = sets
            .iter()
            .map(|(name, words)| (name.to_string(), words.to_string()));
        let mut compiler = Self::default();
        compiler.sets.extend(sets);
        compiler
    }

    /// Adds a pack. It may use the word sets of those added before it.
    pub fn add<R, S, T, C>(&mut self, pack: &PackDef<R, S, T, C>) -> Result<(), SpannedError> {
        self.sets.extend(pack.words.clone());
        for (cue, phrases) in &pack.cues {
            self.add_phrases(phrases, (*cue as u32) << 2 | index::CUE)?;
        }
        pack.rule.iter().try_for_each(|rule| self.add_rule(rule))
    }

    fn add_rule(&mut self, def: &RuleDef) -> Result<(), SpannedError> {
        check(def)?;
        let place = self.rules.len() as u32;
        if self.ids.insert(def.id.get_ref().clone(), place).is_some() {
            return Err(error_at(
                &def.id,
                format!("rule {} is defined twice", def.id),
            ));
        }
        let number = place << 2;
        self.add_phrases(&def.phrases, number | index::MATCH)?;
        self.add_phrases(&def.with, number | index::WITH)?;
        self.add_phrases(&def.unless, number | index::UNLESS)?;
        for code in &def.codes {
            let pattern = checked(code_pattern(code.get_ref())).map_err(|why| bad(code, &why))?;
            self.insert(index::CODES, &pattern, number | index::MATCH);
        }
        for status in &def.statuses {
            let term = one(hash(status.get_ref().to_string().as_bytes()));
            self.insert(index::STATUSES, &[(term, false)], number | index::MATCH);
        }
        self.rules.push(Rule {
            id: def.id.get_ref().clone().into(),
            kind: def.kind,
            tier: def.tier,
            priority: def.priority.as_ref().map(|given| *given.get_ref()),
            overrules: def.overrules.as_ref().map(|given| *given.get_ref()),
            effect: def.effect,
            refuses_request: def.refuses_request,
            engine_error: def.engine_error,
            ops: def.ops.clone().into(),
            not_ops: def.not_ops.clone().into(),
            needs_with: !def.with.is_empty(),
            remedy: def.remedy.get_ref().clone().into(),
            written: Some(written(def)),
        });
        Ok(())
    }

    fn add_phrases(&mut self, phrases: &Patterns, accept: u32) -> Result<(), SpannedError> {
        for phrase in phrases {
            let pattern = self.phrase_pattern(phrase.get_ref()).and_then(checked);
            let pattern = pattern.map_err(|why| bad(phrase, &why))?;
            self.insert(index::PHRASES, &pattern, accept);
        }
        Ok(())
    }

    fn phrase_pattern(&mut self, phrase: &str) -> Result<Pattern, String> {
        if ["\\", ".*", ".+", "(?"]
            .iter()
            .any(|sign| phrase.contains(sign))
        {
            return Err("a phrase is not a regular expression; write a gap as ` .. `".into());
        }
        let mut pattern = Pattern::new();
        let separates = |c: char| c.is_whitespace() || ",;=()[]{}<>\"`".contains(c);
        for term in phrase.split(separates) {
            match term {
                "*" => pattern.push((Term::Gap(0), false)),
                ".." => pattern.push((Term::Gap(1), false)),
                _ => self.push_term(term, &mut pattern)?,
            }
        }
        Ok(pattern)
    }

    fn push_term(&mut self, term: &str, pattern: &mut Pattern) -> Result<(), String> {
        let optional = term.ends_with('?');
        let term = term.trim_end_matches('?');
        let starts = u8::from(term.starts_with('^')) * index::STARTS;
        let ends = u8::from(term.ends_with('$')) * index::ENDS;
        let forms = self.forms(term.trim_matches(|c| "^$.:!'-/".contains(c)))?;
        let spelled: Vec<_> = forms.iter().map(|f| spell_out(f.as_bytes())).collect();
        match spelled.as_slice() {
            [] | [[None, _]] => {}
            [[Some(verb), Some(not)]] if !optional => {
                pattern.push((Term::Word([*verb].into(), starts), false));
                pattern.push((Term::Word([*not].into(), ends), false));
            }
            _ => {
                let single =
                    |spelled: &[Option<u32>; 2]| spelled[0].filter(|_| spelled[1].is_none());
                let words = spelled.iter().map(single).collect::<Option<_>>();
                let words = words.ok_or("an article or a contraction cannot be an alternative")?;
                let words = distinct(words);
                pattern.push((Term::Word(words, starts | ends), optional));
            }
        }
        Ok(())
    }

    /// Every word that `a|b~|@set` stands for.
    fn forms(&mut self, term: &str) -> Result<Vec<String>, String> {
        let mut forms = Vec::new();
        for choice in term.split('|').filter(|choice| !choice.is_empty()) {
            let words = match choice.strip_prefix('@') {
                Some(set) => (self.sets.get(set)).ok_or(format!("[words] has no set {set:?}"))?,
                None => choice,
            };
            for word in words.split_whitespace() {
                self.words += 1;
                if self.words > MAX_WORDS {
                    return Err("the pack's phrases have more than 500,000 words, with each set written out".into());
                }
                let base = word.trim_end_matches('~');
                forms.push(base.to_owned());
                if base != word {
                    let stem = base.trim_end_matches('e');
                    forms.extend([format!("{stem}ed"), format!("{stem}ing")]);
                }
            }
        }
        Ok(forms)
    }

    fn insert(&mut self, from: u32, pattern: &[(Term, bool)], accept: u32) {
        let Some(((term, optional), rest)) = pattern.split_first() else {
            self.accepts.insert((from, accept));
            return;
        };
        if *optional {
            self.insert(from, rest, accept);
        }
        let unused = index::STATUSES + 1 + self.children.len() as u32;
        let child = *self.children.entry((from, term.clone())).or_insert(unused);
        self.insert(child, rest, accept);
    }

    pub fn finish(self) -> Index {
        // One node more than is used, to end the last one's ranges.
        let mut nodes = vec![Node::default(); index::STATUSES as usize + 2 + self.children.len()];
        let mut edges = Vec::new();
        for ((from, term), &to) in &self.children {
            match term {
                Term::Word(words, anchors) => {
                    edges.extend(words.iter().map(|&word| (*from, word, to)));
                    (nodes.get_mut(to as usize).into_iter()).for_each(|n| n.anchors = *anchors);
                }
                Term::Gap(size) => {
                    let gap = (nodes.get_mut(*from as usize)).and_then(|n| n.gaps.get_mut(*size));
                    gap.into_iter().for_each(|gap| *gap = to);
                }
            }
        }
        let words = number_words(&mut edges);
        edges.sort_unstable();
        let accepts = Vec::from_iter(self.accepts);
        for (node, number) in nodes.iter_mut().zip(0..) {
            node.edges = edges.partition_point(|edge| edge.0 < number) as u32;
            node.accepts = accepts.partition_point(|accept| accept.0 < number) as u32;
        }
        let first_edge = |word| edges.partition_point(|e| (e.0, e.1) < (index::PHRASES, word));
        Index {
            rules: self.rules.into(),
            by_id: self.ids.into_values().collect(),
            first_edges: (0..=words.len() as u32)
                .map(|w| first_edge(w) as u32)
                .collect(),
            words: words.into(),
            nodes: nodes.into(),
            edge_words: edges.iter().map(|edge| edge.1).collect(),
            edge_targets: edges.iter().map(|edge| edge.2).collect(),
            accepts: accepts.iter().map(|accept| accept.1).collect(),
        }
    }
}

/// Builds the set of words, and turns each edge's word hash into its id.
fn number_words(edges: &mut [(u32, u32, u32)]) -> Vec<u32> {
    let count = distinct(edges.iter().map(|edge| edge.1).collect()).len();
    let mut words = vec![0; (count * 3 / 2 + 1).next_power_of_two()];
    for (_, word, _) in edges {
        let (Ok(at) | Err(at)) = index::slot(&words, *word);
        words.get_mut(at).into_iter().for_each(|slot| *slot = *word);
        *word = at as u32;
    }
    words
}

fn distinct(mut words: Vec<u32>) -> Vec<u32> {
    words.sort_unstable();
    words.dedup();
    words
}

fn one(word: u32) -> Term {
    Term::Word([word].into(), 0)
}

fn code_pattern(code: &str) -> Pattern {
    let mut pattern = Pattern::new();
    for piece in code.split('*').filter(|piece| !piece.is_empty()) {
        if !pattern.is_empty() {
            pattern.push((Term::Gap(1), false));
        }
        let parts = code_parts(piece.as_bytes()).filter_map(|(from, to)| piece.get(from..to));
        pattern.extend(parts.map(|part| (one(hash(part.as_bytes())), false)));
    }
    let exact = code.ends_with(char::is_alphanumeric);
    let last = code_parts(code.as_bytes())
        .last()
        .and_then(|(from, to)| code.get(from..to));
    // An exact code is matched with or without its ending, but `KeyError` is not `Key`.
    if exact && pattern.len() > 2 && last.is_some_and(|w| is_code_ending(hash(w.as_bytes()))) {
        let keeps_meaning = last.is_some_and(|word| !word.eq_ignore_ascii_case("error"));
        pattern.truncate(pattern.len() - usize::from(keeps_meaning));
    }
    if let (false, Some((Term::Word(_, anchors), _))) = (code.starts_with('*'), pattern.first_mut())
    {
        *anchors |= index::STARTS;
    }
    if let (true, Some((Term::Word(_, anchors), _))) = (exact, pattern.last_mut()) {
        *anchors |= index::ENDS;
    }
    pattern
}

fn checked(pattern: Pattern) -> Result<Pattern, String> {
    let required: Vec<_> = pattern.iter().filter(|(_, optional)| !optional).collect();
    let is_word = |end: Option<&&(Term, bool)>| matches!(end, Some((Term::Word(..), _)));
    let gaps = pattern
        .iter()
        .filter(|(term, _)| matches!(term, Term::Gap(_)));
    if !is_word(required.first()) || !is_word(required.last()) {
        Err("it must start and end with a word that is not optional".into())
    } else if required
        .windows(2)
        .any(|pair| !is_word(pair.first()) && !is_word(pair.last()))
    {
        Err("two gaps need a word between them".into())
    } else if pattern.len() > MAX_TERMS {
        Err(format!("it has more than {MAX_TERMS} words"))
    } else if gaps.count() > MAX_GAPS {
        Err(format!("it has more than {MAX_GAPS} gaps"))
    } else if pattern.len() - required.len() > MAX_OPTIONAL {
        Err(format!("it has more than {MAX_OPTIONAL} optional words"))
    } else {
        Ok(pattern)
    }
}

fn check(def: &RuleDef) -> Result<(), SpannedError> {
    let id = def.id.get_ref();
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if !(1..=MAX_ID_BYTES).contains(&id.len()) || !id.chars().all(allowed) {
        let why = format!("id {id:?} must be up to 200 letters, digits, '.', '_' and '-'");
        return Err(error_at(&def.id, why));
    }
    if def.phrases.is_empty() && def.codes.is_empty() && def.statuses.is_empty() {
        let why = format!("rule {id} needs phrases, codes or statuses");
        return Err(error_at(&def.id, why));
    }
    if def.remedy.get_ref().trim().lines().count() != 1 {
        return Err(error_at(&def.remedy, "remedy must be one line".into()));
    }
    if let Some(priority) = def.priority.as_ref().filter(|given| *given.get_ref() > 100) {
        return Err(error_at(priority, "priority must be from 0 to 100".into()));
    }
    if let (Some(priority), Some(_)) = (&def.priority, def.tier) {
        return Err(error_at(
            priority,
            "a rule has either a tier or a priority, not both".into(),
        ));
    }
    let misplaced = |given: &&Spanned<u8>| *given.get_ref() > 100 || def.kind.healable();
    if let Some(overrules) = def.overrules.as_ref().filter(misplaced) {
        let why = "overrules must be from 0 to 100, in a rule whose kind is not healable";
        return Err(error_at(overrules, why.into()));
    }
    match def
        .statuses
        .iter()
        .find(|s| !(400..600).contains(s.get_ref()))
    {
        Some(status) => Err(error_at(status, "a status must be from 400 to 599".into())),
        None => Ok(()),
    }
}

fn written(def: &RuleDef) -> Vec<(&'static str, Cow<'static, str>)> {
    let texts = [
        ("phrases", def.phrases.as_slice()),
        ("codes", &def.codes),
        ("with", &def.with),
        ("unless", &def.unless),
        ("example", def.example.as_slice()),
    ];
    let statuses = def
        .statuses
        .iter()
        .map(|s| ("statuses", s.to_string().into()));
    let texts = texts
        .into_iter()
        .flat_map(|(key, all)| all.iter().map(move |t| (key, t)));
    statuses
        .chain(texts.map(|(key, text)| (key, text.to_string().into())))
        .collect()
}

fn error_at<T>(at: &Spanned<T>, why: String) -> SpannedError {
    (at.span().start, why)
}

fn bad(pattern: &Spanned<String>, why: &str) -> SpannedError {
    error_at(pattern, format!("pattern {:?}: {why}", pattern.get_ref()))
}
