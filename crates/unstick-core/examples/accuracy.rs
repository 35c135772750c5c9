//! Scores the built-in rules on a directory or file of labelled errors: `make accuracy CORPUS=dir`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde::Deserialize;
use unstick_core::{Effect, Failure, Kind, Op, Rules};

/// One line of a `.jsonl` file.
#[derive(Deserialize)]
struct Case {
    text: String,
    op: Option<Op>,
    kind: Kind,
    /// Other kinds that are right too.
    #[serde(default)]
    also: Vec<Kind>,
    /// For a create: `yes` if something was or may have been made.
    made: Option<String>,
}

impl Case {
    fn accepted(&self) -> impl Iterator<Item = Kind> {
        self.also.iter().copied().chain([self.kind])
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let corpus = env::args()
        .nth(1)
        .ok_or("usage: accuracy CORPUS [--misses]")?;
    let show_misses = env::args().any(|argument| argument == "--misses");
    let (mut scored, mut made) = (Vec::new(), Vec::new());
    for case in read(Path::new(&corpus))? {
        let found = Rules::builtin().classify(&Failure::from(case.text.as_str()), case.op);
        if show_misses && !case.accepted().any(|kind| kind == found.kind) {
            let (rule, evidence) = (
                found.rule.as_deref().unwrap_or_default(),
                found.evidence.as_deref().unwrap_or_default(),
            );
            println!(
                "## {} {:?}, op {:?}: got {rule} ({evidence})",
                case.kind, case.also, case.op
            );
            println!("{}", case.text);
        }
        if case.made.as_deref() == Some("yes") {
            made.push(found.effect == Effect::Refused);
        }
        scored.push((case, found.kind));
    }
    let right = scored
        .iter()
        .map(|(case, found)| case.accepted().any(|kind| kind == *found));
    print_share("right kind", right);
    for (name, healable) in [("healable found", true), ("wrongly retried", false)] {
        let cases = scored
            .iter()
            .filter(|(case, _)| case.accepted().all(|k| k.healable() == healable));
        print_share(name, cases.map(|(_, found)| found.healable()));
    }
    print_share("wrongly refused", made.into_iter());
    print_confusion(&scored);
    Ok(())
}

fn read(corpus: &Path) -> Result<Vec<Case>, Box<dyn Error>> {
    let mut files: Vec<PathBuf> = vec![corpus.into()];
    if corpus.is_dir() {
        files = fs::read_dir(corpus)?
            .map(|entry| Ok(entry?.path()))
            .collect::<std::io::Result<_>>()?;
        files.retain(|file| file.extension().is_some_and(|ending| ending == "jsonl"));
        files.sort();
    }
    let mut cases = Vec::new();
    for file in files {
        let in_file = |error: &dyn Error| format!("{}: {error}", file.display());
        let text = fs::read_to_string(&file).map_err(|error| in_file(&error))?;
        for case in serde_json::Deserializer::from_str(&text).into_iter() {
            cases.push(case.map_err(|error| in_file(&error))?);
        }
    }
    if cases.is_empty() {
        return Err(format!("{} has no cases in .jsonl files", corpus.display()).into());
    }
    Ok(cases)
}

fn print_share(name: &str, answers: impl Iterator<Item = bool>) {
    let (yes, all) = answers.fold((0, 0), |(yes, all), answer| {
        (yes + u32::from(answer), all + 1)
    });
    let percent = 100.0 * f64::from(yes) / f64::from(all.max(1));
    println!("{name:16}{percent:6.1}%  {yes}/{all}");
}

/// Rows are labels and columns answers. An accepted answer counts as the label.
fn print_confusion(scored: &[(Case, Kind)]) {
    let mut counts = BTreeMap::<_, u32>::new();
    for (case, found) in scored {
        let answer = if case.also.contains(found) {
            case.kind
        } else {
            *found
        };
        *counts.entry((case.kind, answer)).or_default() += 1;
    }
    let heading: String = Kind::ALL
        .iter()
        .map(|kind| format!("{kind:>6.5}"))
        .collect();
    println!("\n{:18}{heading}", "label \\ answer");
    for &label in Kind::ALL.iter().filter(|kind| **kind != Kind::Unknown) {
        let cell = |answer: &Kind| {
            counts
                .get(&(label, *answer))
                .map_or(".".into(), u32::to_string)
        };
        let row: String = Kind::ALL
            .iter()
            .map(|answer| format!("{:>6}", cell(answer)))
            .collect();
        println!("{label:18}{row}");
    }
}
