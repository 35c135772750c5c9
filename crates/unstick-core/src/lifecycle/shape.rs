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

static BUILTIN: LazyLock<Shapes> = LazyLock::new(|| Shapes {
    sets: crate::diagnose::compiler().sets,
    shapes: builtin_tables(include_str!(concat!(env!("OUT_DIR"), "/shape.json"))),
});

/// The shapes of one pack.
#[derive(Debug)]
pub(crate) struct Shapes {
    /// Named sets of words, which a pattern refers to as `@name`.
    sets: BTreeMap<String, String>,
    shapes: Vec<Shape>,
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
    let mut layers = packs.iter().rev().map(Arc::as_ref).chain([&*BUILTIN]);
    let found = layers.find_map(|layer| {
        let fits = |pattern: &String| layer.fits(pattern, &words);
        let mut shapes = layer.shapes.iter();
        shapes.find(|shape| shape.patterns.iter().any(fits))
    });
    found.map_or(Phase::Unknown, |shape| shape.phase)
}

fn terms(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.trim_matches(['^', '$']).split(' ')
}

impl Shapes {
    pub fn new(
        sets: BTreeMap<String, String>,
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
        let shapes = tables.into_iter().map(Spanned::into_inner).collect();
        Ok(Self { sets, shapes })
    }

    /// A pattern is a run of words, which `^` and `$` tie to the name's start and end.
    fn fits(&self, pattern: &str, words: &[String]) -> bool {
        let length = terms(pattern).count();
        words.windows(length).enumerate().any(|(start, run)| {
            (start == 0 || !pattern.starts_with('^'))
                && (start + length == words.len() || !pattern.ends_with('$'))
                && terms(pattern)
                    .zip(run)
                    .all(|(term, word)| self.is(term, word))
        })
    }

    fn is(&self, term: &str, word: &str) -> bool {
        match term.strip_prefix('@').and_then(|set| self.sets.get(set)) {
            Some(set) => set.split_whitespace().any(|member| matches(member, word)),
            None => matches(term, word),
        }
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
