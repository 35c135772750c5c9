//! What a state's name alone says.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use toml::Spanned;

use crate::Phase;
use crate::builtin::builtin_tables;
use crate::diagnose::pack::compile::SpannedError;

/// Anything longer is a message, whose words could be about anything.
const LONGEST_NAME: usize = 100;

static BUILTIN: LazyLock<Shapes> = LazyLock::new(|| {
    let shapes = builtin_tables(include_str!(concat!(env!("OUT_DIR"), "/shape.json")));
    Shapes::compile(&crate::diagnose::compiler().sets, &shapes)
});

/// The shapes of one pack, as patterns in the order to try them.
#[derive(Debug)]
pub(crate) struct Shapes(Vec<WordRun>);

/// A run of words, which `^` and `$` tie to the name's start and end.
#[derive(Debug)]
struct WordRun {
    phase: Phase,
    is_at_start: bool,
    is_at_end: bool,
    /// For each word, what it may be.
    choices: Vec<Vec<String>>,
}

/// One `[[shape]]` table.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Shape {
    phase: Phase,
    patterns: Vec<String>,
}

/// The phase of the first shape that fits `state`, trying the latest of the `packs` first.
pub(crate) fn phase(packs: &[Arc<Shapes>], state: &str) -> Phase {
    if state.len() > LONGEST_NAME {
        return Phase::Unknown;
    }
    let words = words(state);
    let layers = packs.iter().rev().map(Arc::as_ref).chain([&*BUILTIN]);
    let found = layers.flat_map(|it| &it.0).find(|it| it.fits(&words));
    found.map_or(Phase::Unknown, |it| it.phase)
}

fn terms(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.trim_matches(['^', '$']).split(' ')
}

impl Shapes {
    pub fn new(
        sets: &BTreeMap<String, String>,
        tables: Vec<Spanned<Shape>>,
    ) -> Result<Self, SpannedError> {
        let is_valid = |term: &str| match term.strip_prefix('@') {
            Some(set) => sets.contains_key(set),
            None => {
                words(term).concat() == term.strip_prefix('*').unwrap_or(term) && !term.is_empty()
            }
        };
        for table in &tables {
            let mut all = table.get_ref().patterns.iter().flat_map(|p| terms(p));
            if let Some(term) = all.find(|term| !is_valid(term)) {
                let why = format!(
                    "{term:?} in a shape is neither a lower-case word nor a set in [words]"
                );
                return Err((table.span().start, why));
            }
        }
        let shapes = Vec::from_iter(tables.into_iter().map(Spanned::into_inner));
        Ok(Self::compile(sets, &shapes))
    }

    /// `sets` has the named sets of words, which a pattern refers to as `@name`.
    fn compile(sets: &BTreeMap<String, String>, shapes: &[Shape]) -> Self {
        let choices = |term: &str| {
            let set = term.strip_prefix('@').and_then(|name| sets.get(name));
            let members = set.map_or(term, String::as_str).split_whitespace();
            members.map(str::to_owned).collect()
        };
        let runs = shapes.iter().flat_map(|shape| {
            shape.patterns.iter().map(|pattern| WordRun {
                phase: shape.phase,
                is_at_start: pattern.starts_with('^'),
                is_at_end: pattern.ends_with('$'),
                choices: terms(pattern).map(choices).collect(),
            })
        });
        Self(runs.collect())
    }
}

impl WordRun {
    fn fits(&self, words: &[String]) -> bool {
        let length = self.choices.len();
        words.windows(length).enumerate().any(|(start, run)| {
            let mut pairs = self.choices.iter().zip(run);
            (start == 0 || !self.is_at_start)
                && (start + length == words.len() || !self.is_at_end)
                && pairs.all(|(choices, word)| choices.iter().any(|it| matches(it, word)))
        })
    }
}

fn matches(term: &str, word: &str) -> bool {
    let ending = term.strip_prefix('*');
    ending.map_or(term == word, |ending| word.ends_with(ending))
}

/// Splits `CREATE_FAILED`, `create-failed` and `CreateFailed` alike into lower-case words.
fn words(state: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for letter in state.chars() {
        if !letter.is_alphanumeric() || (after_lower && letter.is_ascii_uppercase()) {
            spaced.push(' ');
        }
        if letter.is_alphanumeric() {
            spaced.push(letter.to_ascii_lowercase());
        }
        after_lower = letter.is_ascii_lowercase();
    }
    let mut words = Vec::from_iter(spaced.split_whitespace().map(str::to_owned));
    // Protocol buffers repeat the enum's name in each value: `CLUSTER_STATE_RUNNING`.
    let before_last = words.split_last().map_or(&[][..], |(_, before)| before);
    if let Some(label) = before_last
        .iter()
        .position(|word| word == "state" || word == "status")
    {
        words.drain(..=label);
    }
    words
}
