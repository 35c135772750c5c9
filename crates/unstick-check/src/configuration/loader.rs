//! Decides which directories make up a configuration, and parses them.

use std::collections::{BTreeMap, VecDeque};

use super::{Block, File, LOCK_FILE, Module, ModuleTree};
use crate::Error;
use unstick_hcl::{self as hcl, SyntaxError, json};

/// The largest configuration file that is read.
pub const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_MODULE_DEPTH: usize = 64;
/// Only overrides and `terraform` blocks share an address, and each lookup goes through them all.
const MAX_DECLARATIONS: usize = 256;

/// Asks for the directories of a configuration, one at a time.
#[derive(Debug, Default)]
pub struct Loader {
    configuration: ModuleTree,
    known: BTreeMap<String, usize>,
    /// The directories still to read, each with its module's index.
    queue: VecDeque<(String, usize)>,
}

impl Loader {
    /// Starts from the root modules in these directories. Paths use `/`.
    pub fn new(roots: impl IntoIterator<Item = String>) -> Self {
        let mut loader = Self::default();
        for root in roots {
            let index = loader.configuration.modules.len();
            loader.want(normalize(&root), index, Vec::new());
        }
        loader
    }

    /// The directory to read next.
    pub fn wanted(&self) -> Option<&str> {
        self.queue.front().map(|(directory, _)| directory.as_str())
    }

    /// Takes the `(name, text)` of each file in the wanted directory, and none if it is missing.
    pub fn supply(
        &mut self,
        files: impl IntoIterator<Item = (String, String)>,
    ) -> Result<(), Error> {
        let Some((directory, index)) = self.queue.pop_front() else {
            return Ok(());
        };
        let files = files
            .into_iter()
            .filter(|(name, _)| ModuleTree::reads(name));
        let ordered = sorted(files.map(|(name, text)| ((is_override(&name), name), text)));
        let slot = self.configuration.modules.get_mut(index);
        let mut module = slot.map(std::mem::take).unwrap_or_default();
        let already_read = self.configuration.files.len();
        for ((_, name), text) in ordered {
            let file = File::new(normalize(&format!("{directory}/{name}")), text);
            if module.path.len() > MAX_MODULE_DEPTH {
                return Err(refuse(
                    &file,
                    1,
                    format!("modules are nested more than {MAX_MODULE_DEPTH} deep"),
                ));
            }
            let blocks = parse(&file, self.configuration.files.len())?;
            if name == LOCK_FILE {
                module.locked.extend(blocks.iter().filter_map(locked));
            } else {
                for block in blocks {
                    let (is_named, at) = (
                        !block.labels.is_empty() || block.kind == "terraform",
                        block.header.start,
                    );
                    if module.add(block) > MAX_DECLARATIONS && is_named {
                        let message =
                            format!("this block is declared more than {MAX_DECLARATIONS} times");
                        return Err(refuse(&file, file.line_of(at) + 1, message));
                    }
                }
                self.configuration.files.push(file);
            }
        }
        if self.configuration.files.len() == already_read {
            if module.path.is_empty() {
                return Err(Error::NoFiles(directory));
            }
            self.configuration.missing.push(directory.clone());
        }
        self.follow_calls(&directory, index, module);
        Ok(())
    }

    /// The configuration. Directories that were never supplied count as missing.
    pub fn finish(mut self) -> Result<ModuleTree, Error> {
        while self.wanted().is_some() {
            self.supply([])?;
        }
        Ok(self.configuration)
    }

    fn follow_calls(&mut self, directory: &str, index: usize, mut module: Module) {
        let sources = module.of_kind("module").filter_map(|call| {
            let source = module.argument(&call.address(), "source")?;
            let source = source.literal.as_str()?.replace('\\', "/");
            let is_local = source.starts_with("./") || source.starts_with("../");
            is_local.then(|| (call.label(0).to_owned(), source))
        });
        for (name, source) in sorted(sources) {
            let path = [module.path.as_slice(), std::slice::from_ref(&name)].concat();
            let target = normalize(&format!("{directory}/{source}"));
            let callee = self.want(target, module.root, path);
            if let Some(callee) = self.configuration.modules.get_mut(callee) {
                callee.callers.push((index, name.clone()));
            }
            module.calls.insert(name, callee);
        }
        if let Some(slot) = self.configuration.modules.get_mut(index) {
            *slot = module;
        }
    }

    fn want(&mut self, directory: String, root: usize, path: Vec<String>) -> usize {
        let modules = &mut self.configuration.modules;
        *self.known.entry(directory.clone()).or_insert_with(|| {
            self.queue.push_back((directory, modules.len()));
            modules.push(Module::at(root, path));
            modules.len() - 1
        })
    }
}

fn parse(file: &File, index: usize) -> Result<Vec<Block>, Error> {
    let parsed = if file.text.len() > MAX_FILE_BYTES {
        let message = format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20);
        Err(SyntaxError { line: 1, message })
    } else if file.is_json() {
        json::parse(&file.text, index)
    } else {
        hcl::parse_file(&file.text, index)
    };
    parsed.map_err(|SyntaxError { line, message }| {
        if file.text.contains('\0') {
            return refuse(
                file,
                1,
                "the file is not UTF-8 text, as Terraform requires".to_owned(),
            );
        }
        refuse(file, line, message)
    })
}

fn refuse(file: &File, line: usize, message: String) -> Error {
    let file = file.path.clone();
    Error::Syntax {
        file,
        line,
        message,
    }
}

fn is_override(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

fn locked(provider: &Block) -> Option<(String, String)> {
    let name = provider.label(0).rsplit('/').next()?;
    Some((name.to_owned(), provider.text("version")?.to_owned()))
}

/// `path` without `.`, empty or needless `..` parts. `std::path` does not resolve the last.
pub fn normalize(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    match (path.starts_with('/'), parts.is_empty()) {
        (true, _) => format!("/{}", parts.join("/")),
        (false, true) => ".".to_owned(),
        (false, false) => parts.join("/"),
    }
}

/// `collect` would add a whole sort to the WebAssembly module for each type of entry.
fn sorted<K: Ord, V>(entries: impl Iterator<Item = (K, V)>) -> BTreeMap<K, V> {
    let mut map = BTreeMap::new();
    map.extend(entries);
    map
}
