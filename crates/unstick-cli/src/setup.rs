//! Finds and reads `unstick.toml` and the rule packs.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
use unstick_check::MAX_FILE_BYTES;
use unstick_core::Rules;
use unstick_core::config::Config;

use crate::options::Options;

/// What every command works with.
pub struct Setup {
    pub config: Config,
    pub rules: Rules,
}

/// Loads the configuration that applies in `directory`, and the packs that it and `options` name.
pub fn load(options: &Options, directory: &Path) -> anyhow::Result<Setup> {
    let mut config = Config::default();
    if let Some(path) = find_config(directory) {
        config = Config::parse(&path.to_string_lossy(), &read(&path)?)?;
        config.directory = std::path::absolute(&path)?.parent().map(Path::to_owned);
    }
    let base = config.directory.clone().unwrap_or_default();
    let listed = config.rules.iter().map(|pack| base.join(pack));
    let mut rules = Rules::builtin().clone();
    for pack in listed.chain(options.rules.iter().cloned()) {
        rules = rules.with_pack(&pack.to_string_lossy(), &read(&pack)?)?;
    }
    Ok(Setup { config, rules })
}

fn find_config(directory: &Path) -> Option<PathBuf> {
    if let Some(path) = env::var_os("UNSTICK_CONFIG").filter(|path| !path.is_empty()) {
        return Some(path.into());
    }
    let directory = fs::canonicalize(directory).ok()?;
    let home = Config::find(directory.ancestors(), |each, name| each.join(name).exists())?;
    Some(home.join(Config::FILE))
}

/// A file's text, or enough of it for a parser to refuse it as too large. The parser also judges
/// bytes that are not UTF-8, which Terraform accepts within comments.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let (mut bytes, enough) = (Vec::new(), MAX_FILE_BYTES as u64 + 4);
    fs::File::open(path)
        .and_then(|file| file.take(enough).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()))
}
