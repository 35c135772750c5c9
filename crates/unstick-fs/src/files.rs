//! Single files and directories.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use unstick_check::{Loader, MAX_FILE_BYTES, ModuleTree};
use walkdir::{DirEntry, WalkDir};

use crate::error::Error;

/// `path` with `/` between its parts, as the checks take it.
pub fn portable(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// A file's text, or enough of it for a parser to refuse it as too large. The parser also judges
/// bytes that are not UTF-8, which Terraform accepts within comments.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let (mut bytes, enough) = (Vec::new(), MAX_FILE_BYTES as u64 + 4);
    File::open(path)
        .and_then(|file| file.take(enough).read_to_end(&mut bytes))
        .map_err(Error::reading(path))?;
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()))
}

/// The directory of each configuration file beneath `top`, except in hidden and `excluded` ones.
pub fn modules_beneath(
    top: &Path,
    excluded: &[PathBuf],
) -> impl Iterator<Item = Result<PathBuf, Error>> {
    let is_wanted = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.depth() == 0
            || !(is_hidden || excluded.iter().any(|path| entry.path().ends_with(path)))
    };
    let entries = WalkDir::new(top).into_iter().filter_entry(is_wanted);
    entries.filter_map(|entry| match entry.map(DirEntry::into_path) {
        Ok(path) if ModuleTree::reads(&portable(&path)) && path.is_file() => {
            Some(Ok(path.parent()?.to_owned()))
        }
        Ok(_) => None,
        Err(error) => Some(Err(Error::reading(top)(error.into()))),
    })
}

/// Reads the modules in `roots`, and the local modules that they call.
pub fn load_modules(roots: &[PathBuf]) -> Result<ModuleTree, Error> {
    let mut loader = Loader::new(roots.iter().map(|root| portable(root)));
    while let Some(directory) = loader.wanted() {
        loader.supply(module_files(Path::new(directory))?)?;
    }
    Ok(loader.finish()?)
}

/// The name and text of each configuration file in `directory`, and none if it is missing.
fn module_files(directory: &Path) -> Result<Vec<(String, String)>, Error> {
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(Error::reading(directory))?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.map_err(Error::reading(directory))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if ModuleTree::reads(&name) && path.is_file() {
            files.push((name.to_string(), read_text(&path)?));
        }
    }
    Ok(files)
}

/// Replaces a file whole or not at all, keeping its permissions and any link to it.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file()
        .set_permissions(fs::metadata(&path)?.permissions())?;
    file.persist(path)?;
    Ok(())
}
