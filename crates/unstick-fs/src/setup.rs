//! Finds and reads `unstick.toml` and the rule packs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use unstick_core::Rules;
use unstick_core::config::Config;

use crate::error::Error;
use crate::files::read_text;

/// What every command works with.
pub struct LoadedConfig {
    /// The contents of `unstick.toml`, or the defaults if there is none.
    pub config: Config,
    /// The built-in rules, with the user's packs laid over them.
    pub rules: Rules,
}

impl LoadedConfig {
    /// Loads the `unstick.toml` that applies in `directory`, the packs that it names, and `packs`.
    pub fn load(directory: &Path, packs: &[PathBuf]) -> Result<Self, Error> {
        let mut config = Config::default();
        if let Some(path) = find_config(directory) {
            config = Config::parse(&path.to_string_lossy(), &read_text(&path)?)?;
            let path = std::path::absolute(&path).map_err(Error::reading(&path))?;
            config.directory = path.parent().map(Path::to_owned);
        }
        let base = config.directory.clone().unwrap_or_default();
        let listed = config.rules.iter().map(|pack| base.join(pack));
        let mut rules = Rules::builtin().clone();
        for pack in listed.chain(packs.iter().cloned()) {
            rules = rules.with_pack(&pack.to_string_lossy(), &read_text(&pack)?)?;
        }
        Ok(Self { config, rules })
    }
}

fn find_config(directory: &Path) -> Option<PathBuf> {
    if let Some(path) = env::var_os("UNSTICK_CONFIG").filter(|path| !path.is_empty()) {
        return Some(path.into());
    }
    let directory = fs::canonicalize(directory).ok()?;
    let home = Config::find(directory.ancestors(), |each, name| each.join(name).exists())?;
    Some(home.join(Config::FILE))
}
