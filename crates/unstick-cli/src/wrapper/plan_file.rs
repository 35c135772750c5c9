//! Reads from a plan file what `show -json` leaves out: the configuration's text, the lock file,
//! the backend and the targets. A plan file is a zip of those and of one protobuf message.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Context;
use sha2::{Digest, Sha256};
use unstick_apply::approval::{Basis, PlanHeader, PlanOutline};
use unstick_apply::engine::Sources;
use zip::ZipArchive;

const ROOT_MODULE: &str = "tfconfig/m-/";

pub struct PlanArchive(ZipArchive<io::BufReader<File>>);

impl PlanArchive {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        // To open a pipe is to take its contents from the engine.
        anyhow::ensure!(path.is_file(), "it is not a file");
        let archive = ZipArchive::new(io::BufReader::new(File::open(path)?));
        Ok(Self(archive.ok().context(
            "it is encrypted, or in a format that unstick does not know",
        )?))
    }

    fn read(&mut self, name: &str) -> anyhow::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.0.by_name(name)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn names(&self, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        self.0
            .file_names()
            .filter(|name| wanted(name))
            .map(str::to_owned)
            .collect()
    }

    /// Adds the configuration that the plan carries, which is the one that its apply uses.
    pub fn add_sources(&mut self, sources: &mut Sources) -> anyhow::Result<()> {
        for name in self.names(|name| name.starts_with("tfconfig/m-")) {
            sources.add(
                &String::from_utf8_lossy(&self.read(&name)?),
                name.starts_with(ROOT_MODULE),
            );
        }
        Ok(())
    }

    pub fn header(&mut self) -> anyhow::Result<PlanHeader> {
        PlanHeader::decode(&self.read("tfplan")?)
            .context("it is in a format that unstick does not know")
    }

    pub fn outline(&mut self) -> Option<PlanOutline> {
        PlanOutline::decode(&self.read("tfplan").ok()?)
    }

    /// The state that the plan starts from, with the data sources that it has read.
    pub fn state(&mut self) -> anyhow::Result<Vec<u8>> {
        self.read("tfstate")
    }

    /// What the plan was made from, less the root module's file `own`, which unstick put there.
    pub fn basis(&mut self, own: Option<&str>) -> anyhow::Result<Basis> {
        let mut files = BTreeMap::new();
        for name in
            self.names(|name| name.starts_with("tfconfig/m-") || name == ".terraform.lock.hcl")
        {
            let shown = name
                .strip_prefix(ROOT_MODULE)
                .map_or_else(|| name.replace("tfconfig/m-", "module."), str::to_owned);
            if own != Some(&shown) {
                files.insert(shown, Sha256::digest(self.read(&name)?).to_vec());
            }
        }
        self.header()?
            .into_basis(files)
            .context("it names no backend")
    }
}
