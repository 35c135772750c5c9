//! Reads the packs in `data/*/`: compiles their error rules into static tables, and gathers their
//! other tables as JSON.

#![expect(
    dead_code,
    reason = "the script uses only part of the modules that it shares"
)]

#[path = "src/diagnose/pack/mod.rs"]
mod pack;
#[path = "src/vocabulary.rs"]
mod vocabulary;

use std::error::Error;
use std::fmt::Debug;
use std::path::PathBuf;
use std::{env, fs};

use pack::compile::Compiler;
use pack::index::{Index, Rule};
use pack::schema::PackDef;
use serde_json::Value;

const DATA: &str = "data";
/// Holds the word sets that the others use, so it goes first.
const LANGUAGE: &str = "common/language.toml";
/// Goes last, so that a vendor's rule wins a tie.
const GENERIC: &str = "common/errors.toml";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={DATA}");
    let mut compiler = Compiler::default();
    let mut gathered = [("resource", vec![]), ("shape", vec![]), ("type", vec![])];
    let (mut checks, mut absence) = (Vec::new(), Vec::new());
    for file in pack_files()? {
        let text = fs::read_to_string(&file)?;
        let in_file = |why: String| format!("{}: {why}", file.display());
        let pack: PackDef<Value, Value, Value, Value> =
            toml::from_str(&text).map_err(|error| in_file(error.to_string()))?;
        if let Some(rule) = pack
            .rule
            .iter()
            .find(|it| it.tier.is_none() || it.overrules.is_some())
        {
            let why = format!(
                "the built-in rule {} needs a tier, and cannot have `overrules`",
                rule.id
            );
            return Err(in_file(why).into());
        }
        compiler.add(&pack).map_err(|(_, why)| in_file(why))?;
        checks.extend(pack.check);
        absence.extend(pack.absence.map(serde_json::to_value).transpose()?);
        for ((_, all), tables) in gathered
            .iter_mut()
            .zip([pack.resource, pack.shape, pack.types])
        {
            all.extend(tables.into_iter().map(toml::Spanned::into_inner));
        }
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for (name, tables) in gathered
        .into_iter()
        .chain([("check", checks), ("absence", absence)])
    {
        fs::write(
            out.join(format!("{name}.json")),
            serde_json::to_vec(&tables)?,
        )?;
    }
    fs::write(
        out.join("builtin_sets.rs"),
        format!("&{:?}", Vec::from_iter(&compiler.sets)),
    )?;
    let index = compiler.finish();
    fs::write(out.join("builtin_index.rs"), index_source(&index))?;
    fs::write(out.join("builtin_written.rs"), written_source(&index))?;
    Ok(())
}

fn pack_files() -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for folder in fs::read_dir(DATA)? {
        let folder = folder?.path();
        if folder.is_dir() {
            for file in fs::read_dir(folder)? {
                files.push(file?.path());
            }
        }
    }
    files.retain(|file| file.extension().is_some_and(|ending| ending == "toml"));
    files.sort_by_key(|file| {
        (
            !file.ends_with(LANGUAGE),
            file.ends_with(GENERIC),
            file.clone(),
        )
    });
    Ok(files)
}

fn index_source(index: &Index) -> String {
    let numbers = |column| slice(column, u32::to_string);
    format!(
        "Index {{ rules: const {{ {} }}, by_id: {}, words: {}, first_edges: {}, nodes: {}, \
         edge_words: {}, edge_targets: {}, accepts: {} }}",
        slice(&index.rules, rule_source),
        numbers(&index.by_id),
        numbers(&index.words),
        numbers(&index.first_edges),
        slice(&index.nodes, |node| format!("{node:?}")),
        numbers(&index.edge_words),
        numbers(&index.edge_targets),
        numbers(&index.accepts),
    )
}

fn rule_source(rule: &Rule) -> String {
    format!(
        "Rule {{ id: Borrowed({:?}), kind: Kind::{:?}, tier: {}, priority: None, overrules: None, \
         effect: {}, refuses_request: {}, engine_error: {}, ops: {}, not_ops: {}, needs_with: {}, \
         remedy: Borrowed({:?}), written: None }}",
        rule.id,
        rule.kind,
        variant("Tier", rule.tier),
        variant("Effect", rule.effect),
        rule.refuses_request,
        variant("EngineError", rule.engine_error),
        slice(&rule.ops, |op| format!("Op::{op:?}")),
        slice(&rule.not_ops, |op| format!("Op::{op:?}")),
        rule.needs_with,
        rule.remedy,
    )
}

fn written_source(index: &Index) -> String {
    let entries = index.rules.iter().map(|rule| {
        let written = rule.written.as_deref().unwrap_or_default();
        format!("({:?}, &{written:?})", rule.id)
    });
    format!("&[{}]", Vec::from_iter(entries).join(",\n"))
}

fn variant(enumeration: &str, value: Option<impl Debug>) -> String {
    value.map_or("None".into(), |it| format!("Some({enumeration}::{it:?})"))
}

fn slice<T>(items: &[T], source: impl Fn(&T) -> String) -> String {
    let items: Vec<_> = items.iter().map(source).collect();
    format!("Borrowed(&[{}])", items.join(",\n"))
}
