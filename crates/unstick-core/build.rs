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
use std::path::PathBuf;
use std::{env, fs};

use pack::compile::Compiler;
use pack::index::{Index, Rule};
use pack::packed;
use pack::schema::PackDef;
use serde_json::Value;

const DATA: &str = "data";
/// Holds the word sets that the others use, so it goes first.
const LANGUAGE: &str = "common/language.toml";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={DATA}");
    let mut compiler = Compiler::default();
    let mut gathered = [("resource", vec![]), ("shape", vec![]), ("type", vec![])];
    for file in pack_files()? {
        let text = fs::read_to_string(&file)?;
        let in_file = |why: String| format!("{}: {why}", file.display());
        let pack: PackDef<Value, Value, Value> =
            toml::from_str(&text).map_err(|error| in_file(error.to_string()))?;
        compiler.add(&pack).map_err(|(_, why)| in_file(why))?;
        for ((_, all), tables) in gathered
            .iter_mut()
            .zip([pack.resource, pack.shape, pack.types])
        {
            all.extend(tables.into_iter().map(toml::Spanned::into_inner));
        }
    }
    let small = env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family.contains("wasm"));
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for (name, tables) in gathered {
        fs::write(
            out.join(format!("{name}.json")),
            serde_json::to_vec(&tables)?,
        )?;
    }
    fs::write(
        out.join("builtin_sets.rs"),
        format!("&{:?}", Vec::from_iter(&compiler.sets)),
    )?;
    fs::write(
        out.join("builtin_index.rs"),
        index_source(&compiler.finish(), small),
    )?;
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
    files.sort_by_key(|file| (!file.ends_with(LANGUAGE), file.clone()));
    Ok(files)
}

fn index_source(index: &Index, small: bool) -> String {
    let columns = packed::pack(index).map(|bytes| format!("b\"{}\"", bytes.escape_ascii()));
    format!(
        "pack::packed::unpack(Index {{ rules: const {{ {} }}, by_id: {}, words: {}, accepts: {}, \
         first_edges: Borrowed(&[]), nodes: Borrowed(&[]), edge_words: Borrowed(&[]), \
         edge_targets: Borrowed(&[]) }}, [{}])",
        slice(&index.rules, |rule| rule_source(rule, small)),
        slice(&index.by_id, u32::to_string),
        slice(&index.words, u32::to_string),
        slice(&index.accepts, u32::to_string),
        columns.join(", "),
    )
}

fn rule_source(rule: &Rule, small: bool) -> String {
    let written = if small { &[] } else { &*rule.written };
    format!(
        "Rule {{ id: Borrowed({:?}), kind: Kind::{:?}, priority: {}, overrules: {:?}, effect: {}, \
         refuses_request: {}, engine_error: {}, \
         ops: {}, not_ops: {}, needs_with: {}, remedy: Borrowed({:?}), written: {} }}",
        rule.id,
        rule.kind,
        rule.priority,
        rule.overrules,
        (rule.effect).map_or("None".into(), |effect| format!("Some(Effect::{effect:?})")),
        rule.refuses_request,
        (rule.engine_error).map_or("None".into(), |error| format!(
            "Some(EngineError::{error:?})"
        )),
        slice(&rule.ops, |op| format!("Op::{op:?}")),
        slice(&rule.not_ops, |op| format!("Op::{op:?}")),
        rule.needs_with,
        rule.remedy,
        slice(written, |(key, text)| format!(
            "({key:?}, Borrowed({text:?}))"
        )),
    )
}

fn slice<T>(items: &[T], source: impl Fn(&T) -> String) -> String {
    let items: Vec<_> = items.iter().map(source).collect();
    format!("Borrowed(&[{}])", items.join(",\n"))
}
