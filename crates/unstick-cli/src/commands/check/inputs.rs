//! Reads configurations and plans from disk.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use unstick_check::{Configuration, Loader, Plan, PlanReader};
use unstick_core::Rules;
use unstick_core::config::Config;
use walkdir::{DirEntry, WalkDir};

use crate::engine::Engine;
use crate::setup::{self, Setup};

const CHUNK: usize = 128 << 10;

/// The directories that `paths` stand for, each once.
pub fn directories(paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let mut directories = BTreeSet::new();
    for path in paths {
        let kind = fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?;
        if kind.is_dir() {
            directories.insert(path.clone());
            continue;
        }
        ensure!(
            Configuration::reads(&portable(path)),
            "{} is not a directory or a configuration file; give a plan with --plan",
            path.display()
        );
        directories.extend(Path::new(".").join(path).parent().map(Path::to_owned));
    }
    directories.extend(paths.is_empty().then(|| PathBuf::from(".")));
    Ok(directories.into_iter().collect())
}

/// Every directory at or beneath `tops` that has a configuration.
pub fn beneath(tops: &[PathBuf], excluded: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let is_left_out = |entry: &DirEntry| {
        entry.file_name().as_encoded_bytes().starts_with(b".")
            || excluded.iter().any(|path| entry.path().ends_with(path))
    };
    let mut found = BTreeSet::new();
    for top in tops {
        let entries = WalkDir::new(top).into_iter();
        for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_left_out(entry)) {
            let path = entry?.into_path();
            if Configuration::reads(&portable(&path)) && path.is_file() {
                found.extend(path.parent().map(Path::to_owned));
            }
        }
    }
    ensure!(!found.is_empty(), "found no .tf, .tf.json or .tofu files");
    Ok(found.into_iter().collect())
}

fn portable(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// Paths in `unstick.toml` start from its directory, and those of findings from what was typed.
pub fn rebase_ignored_paths(config: &mut Config, given: &[PathBuf]) {
    let Some(base) = config
        .directory
        .as_ref()
        .and_then(|d| d.canonicalize().ok())
    else {
        return;
    };
    for places in config.check.ignore_at.values_mut() {
        let (paths, addresses): (Vec<_>, _) = places.drain(..).partition(|p| base.join(p).exists());
        *places = addresses;
        for path in paths {
            let wanted = base.join(path).canonicalize().unwrap_or_default();
            places.extend(
                given
                    .iter()
                    .filter_map(|directory| as_seen_from(directory, &wanted)),
            );
        }
    }
}

/// The absolute path `wanted`, spelled from `directory`. One that holds it gives `directory`.
fn as_seen_from(directory: &Path, wanted: &Path) -> Option<String> {
    let here = directory.canonicalize().ok()?;
    let way = if here.starts_with(wanted) {
        PathBuf::new()
    } else {
        pathdiff::diff_paths(wanted, here)?
    };
    Some(portable(&directory.join(way)))
}

pub fn configuration(roots: &[PathBuf]) -> anyhow::Result<Configuration> {
    let mut loader = Loader::new(roots.iter().map(|root| portable(root)));
    while let Some(directory) = loader.wanted() {
        loader.supply(files_in(directory)?)?;
    }
    Ok(loader.finish()?)
}

fn files_in(directory: &str) -> anyhow::Result<Vec<(String, String)>> {
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.with_context(|| format!("cannot read {directory}"))?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if Configuration::reads(&name) && path.is_file() {
            files.push((name.to_string(), setup::read(&path)?));
        }
    }
    Ok(files)
}

/// Reads JSON as it is, and a saved plan through the engine's `show`, run in `directory`.
pub fn plan(path: &Path, directory: &Path, setup: &Setup) -> anyhow::Result<Plan> {
    if path.as_os_str() == "-" {
        return stream(io::stdin(), &setup.rules);
    }
    let mut file = BufReader::new(File::open(path).context("cannot read the plan")?);
    if !file
        .fill_buf()
        .context("cannot read the plan")?
        .starts_with(b"PK\x03\x04")
    {
        return stream(file, &setup.rules);
    }
    let engine =
        Engine::find(&setup.config, directory).context("a binary saved plan needs `show -json`")?;
    let mut errors = tempfile::tempfile()?;
    let mut show = engine.command();
    show.args(["show", "-json", "-no-color"])
        .arg(std::path::absolute(path)?);
    show.current_dir(directory).stdin(Stdio::null());
    let mut child = show
        .stdout(Stdio::piped())
        .stderr(errors.try_clone()?)
        .spawn()?;
    let plan = child.stdout.take().map(|json| stream(json, &setup.rules));
    let status = child.wait()?;
    errors.rewind()?;
    let errors = io::read_to_string(errors).unwrap_or_default();
    if !status.success() && !errors.trim().is_empty() {
        bail!(
            "`show -json` cannot read this binary saved plan in {}. Run `init` there with the \
             engine that made it, or give its JSON.\n{}",
            directory.display(),
            errors.trim()
        );
    }
    plan.context("`show -json` gave no output")?
}

pub fn stream(input: impl Read, rules: &Rules) -> anyhow::Result<Plan> {
    // PowerShell's `>` writes UTF-16.
    let input = DecodeReaderBytesBuilder::new().build(input);
    let mut input = BufReader::with_capacity(CHUNK, input);
    let mut reader = PlanReader::new(rules);
    loop {
        let chunk = input.fill_buf().context("cannot read the plan")?;
        if chunk.is_empty() {
            return Ok(reader.finish()?);
        }
        reader.push(chunk)?;
        let used = chunk.len();
        input.consume(used);
    }
}
