//! A configuration: root modules and the local modules that they call.

mod file;
mod loader;
mod module;

use std::collections::BTreeMap;

pub(super) use file::{File, MARKER};
pub(super) use loader::normalize;
pub use loader::{Loader, MAX_FILE_BYTES};
pub(super) use module::{Module, qualify};
pub(crate) use unstick_hcl::{Attribute, Block, Reference, Span};

use super::Error;
use unstick_hcl as hcl;

const LOCK_FILE: &str = ".terraform.lock.hcl";

/// A resource block that has provisioners.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Provisioned {
    /// Its address without instance keys. A module that is called twice is listed under one call.
    pub address: String,
    /// Its type.
    pub resource_type: String,
    /// Its name.
    pub name: String,
    /// Whether any of them is `local-exec`.
    pub local_exec: bool,
}

/// Modules, parsed.
#[derive(Debug, Default)]
pub struct ModuleTree {
    pub(super) files: Vec<File>,
    /// The first is the first root.
    pub(super) modules: Vec<Module>,
    pub(super) missing: Vec<String>,
}

impl ModuleTree {
    /// Whether a file of this name or path is part of a configuration.
    pub fn reads(path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let endings = [".tf", ".tf.json", ".tofu", ".tofu.json"];
        name == LOCK_FILE || !name.starts_with('.') && endings.iter().any(|e| name.ends_with(e))
    }

    /// The module in `root` and the local modules that it calls, out of `(path, text)` pairs.
    /// Other files are not parsed.
    pub fn from_files(
        root: &str,
        files: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, Error> {
        let mut directories = BTreeMap::<_, Vec<_>>::new();
        for (path, text) in files {
            let name = path.rsplit('/').next().unwrap_or_default().to_owned();
            let directory = directories.entry(normalize(&format!("{path}/..")));
            directory.or_default().push((name, text));
        }
        let mut loader = Loader::new([root.to_owned()]);
        while let Some(directory) = loader.wanted() {
            let files = directories.remove(directory);
            loader.supply(files.unwrap_or_default())?;
        }
        loader.finish()
    }

    /// The path and text of each file, without any byte order mark.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files
            .iter()
            .map(|f| (f.path.as_str(), f.text.as_str()))
    }

    /// The resources that have provisioners, those in `removed` blocks included.
    pub fn provisioned(&self) -> Vec<Provisioned> {
        let blocks = self.blocks();
        let blocks = blocks.filter(|(_, block)| block.nested("provisioner").next().is_some());
        let describe = |(module, block): (&Module, &Block)| {
            let address = qualify(&module.path, &block.address());
            let mut parts = address.rsplit('.').map(str::to_owned);
            let mut provisioners = block.nested("provisioner");
            Provisioned {
                name: parts.next().unwrap_or_default(),
                resource_type: parts.next().unwrap_or_default(),
                local_exec: provisioners.any(|p| p.label(0) == "local-exec"),
                address: address.clone(),
            }
        };
        blocks.map(describe).collect()
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = (&Module, &Block)> {
        let modules = self.modules.iter();
        modules.flat_map(|module| module.blocks.iter().map(move |block| (module, block)))
    }

    pub(super) fn file(&self, place: Span) -> Option<&File> {
        self.files.get(place.file)
    }

    pub(super) fn text(&self, place: Span) -> &str {
        self.file(place)
            .map_or("", |file| file.slice(place.start, place.end))
    }

    /// The member of an object literal that `fields` name, or as near to it as can be told.
    pub(super) fn member(&self, definition: &Attribute, fields: &[&str]) -> Span {
        let value = definition.value;
        let parse = || hcl::parse_expression(self.text(value)).ok().map(Box::new);
        let whole = fields
            .first()
            .and_then(|_| definition.parsed.get_or_init(parse).as_deref());
        let Some(mut part) = whole else {
            return value;
        };
        for field in fields {
            match part.members().rfind(|(key, _)| key == field) {
                Some((_, inner)) => part = inner,
                None => break,
            }
        }
        Span::new(
            value.file,
            value.start + part.span.start..value.start + part.span.end,
        )
    }

    /// Whether the `required_version` of `module` or its root admits nothing from `version` on.
    pub(super) fn stays_below(&self, module: &Module, version: &str) -> bool {
        let modules = self.modules.get(module.root).into_iter().chain([module]);
        let settings = modules.flat_map(Module::settings);
        let mut constraints = settings.filter_map(|block| block.text("required_version"));
        constraints.any(|constraint| hcl::version::stays_below(constraint, version))
    }

    /// The module that the calls in `path` lead to from `root`.
    pub(super) fn module_at(&self, root: usize, path: &[String]) -> Option<&Module> {
        let mut calls = path.iter();
        calls.try_fold(self.modules.get(root)?, |module, call| {
            self.modules.get(*module.calls.get(call)?)
        })
    }
}
