//! What the working directory and the environment say of how a command can be run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use sha2::{Digest, Sha256};
use unstick_apply::approval::Basis;
use unstick_apply::engine::{Arguments, Sources};
use unstick_apply::sequence::Directory;
use unstick_hcl::parse_lock_file;

use super::inputs::{CLI_CONFIG_VARIABLES, InputCopies, is_single_use};
use super::plan_file::PlanArchive;

/// The root module's directory, and the engine's data directory.
pub struct Workdir {
    pub dir: PathBuf,
    pub data_dir: PathBuf,
    /// What `init` recorded of the backend, when the command started.
    backend: Vec<u8>,
    /// The workspace that the command is for.
    pub workspace: String,
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

pub fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

pub fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

impl Workdir {
    pub fn open(dir: &Path) -> std::io::Result<Self> {
        let dir = std::path::absolute(dir)?;
        let data_dir = dir.join(variable("TF_DATA_DIR").unwrap_or(".terraform".into()));
        let mut workdir = Self {
            dir,
            data_dir,
            backend: Vec::new(),
            workspace: String::new(),
        };
        workdir.backend = workdir.read_backend();
        workdir.workspace = workdir.selected_workspace();
        Ok(workdir)
    }

    fn read_backend(&self) -> Vec<u8> {
        fs::read(self.data_dir.join("terraform.tfstate")).unwrap_or_default()
    }

    /// The directory as it is now, as far as it bears on a command with these `arguments`.
    pub fn inspect(&self, arguments: &Arguments) -> Directory {
        let digest = |files: BTreeSet<PathBuf>| {
            let files = files.iter().filter(|it| self.dir.join(it).is_file());
            files.flat_map(|it| self.digest(it)).collect()
        };
        let named = arguments.input_files().map(PathBuf::from);
        Directory {
            backend: self.read_backend(),
            inputs: digest(match arguments.saved_plan() {
                Some(plan) => [plan.into()].into(),
                None => self.files().into_iter().collect(),
            }),
            variables: digest(self.automatic_variable_files().chain(named).collect()),
            has_errored_state: self.dir.join("errored.tfstate").exists(),
        }
    }

    /// The files of variables that the engine reads without being told to.
    fn automatic_variable_files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        entries(&self.dir).filter(|file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let name = name.trim_end_matches(".json");
            name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
        })
    }

    /// The texts of the files of variables that the engine reads, other than pipes.
    pub fn variable_files(&self, arguments: &Arguments) -> Vec<String> {
        let named = arguments.values("var-file").map(|it| self.dir.join(it));
        let files = self.automatic_variable_files().chain(named);
        files
            .filter(|it| it.is_file())
            .map(|it| text_of(&it))
            .collect()
    }

    /// What to call a pipe that is read with no flag to name it, if there is one.
    pub fn single_use_input(&self, arguments: &Arguments) -> Option<String> {
        if let Some(file) = self.automatic_variable_files().find(|it| is_single_use(it)) {
            return Some(file.file_name()?.to_string_lossy().into_owned());
        }
        let flags = arguments.values("var").filter_map(|it| it.split_once('='));
        let flags = flags.map(|(name, value)| (name.to_owned(), value.into()));
        let environment = env::vars_os().filter_map(|(name, value)| {
            Some((name.to_str()?.strip_prefix("TF_VAR_")?.to_owned(), value))
        });
        let mut variables = flags.chain(environment);
        let (name, _) = variables.find(|it| is_single_use(&self.dir.join(&it.1)))?;
        Some(format!("the file that var.{name} names"))
    }

    fn backend_type(&self) -> Option<String> {
        Some(
            self.backend_record()
                .pointer("/backend/type")?
                .as_str()?
                .to_owned(),
        )
    }

    /// What `init` recorded of the backend, or null.
    pub fn backend_record(&self) -> Value {
        serde_json::from_slice(&self.backend).unwrap_or_default()
    }

    pub fn has_local_backend(&self) -> bool {
        self.backend_type().is_none_or(|it| it == "local")
    }

    /// Whether the backend may run the command on another machine. Only its server knows, but
    /// a remote run saves a bookmark in place of a plan, so a real plan file is a local run's.
    pub fn may_run_remotely(&self, arguments: &Arguments) -> bool {
        let is_local = |plan| PlanArchive::open(&self.dir.join(plan)).is_ok();
        matches!(self.backend_type().as_deref(), Some("cloud" | "remote"))
            && variable("TF_FORCE_LOCAL_BACKEND").is_none()
            && !arguments.saved_plan().is_some_and(is_local)
    }

    /// `workspace select` in another terminal can change this at any time.
    pub fn selected_workspace(&self) -> String {
        let named = env::var("TF_WORKSPACE")
            .ok()
            .filter(|name| !name.is_empty());
        let name = named.unwrap_or_else(|| text_of(&self.data_dir.join("environment")));
        Some(name.trim())
            .filter(|name| !name.is_empty())
            .unwrap_or("default")
            .to_owned()
    }

    /// Tells one content of `file` from another. A missing file is an empty one.
    fn digest(&self, file: &Path) -> Vec<u8> {
        Sha256::digest(fs::read(self.dir.join(file)).unwrap_or_default()).to_vec()
    }

    /// The configuration files of the root module and of every installed one, by relative path.
    fn files(&self) -> Vec<PathBuf> {
        let manifest = text_of(&self.data_dir.join("modules/modules.json"));
        let manifest: Value = serde_json::from_str(&manifest).unwrap_or_default();
        let modules = manifest
            .get("Modules")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        let directories = modules
            .filter_map(|module| module.get("Dir")?.as_str())
            .filter(|&it| it != ".");
        let in_directory = |directory: &str| {
            let names = entries(&self.dir.join(directory))
                .filter_map(|file| Some(file.file_name()?.to_str()?.to_owned()));
            names
                .filter(|name| Sources::reads(name))
                .map(|name| Path::new(directory).join(name))
                .collect::<Vec<_>>()
        };
        directories
            .chain([""])
            .collect::<BTreeSet<_>>()
            .into_iter()
            .flat_map(in_directory)
            .collect()
    }

    pub fn sources(&self) -> Sources {
        let mut sources = Sources::default();
        for file in self.files() {
            sources.add(
                &text_of(&self.dir.join(&file)),
                file.components().count() == 1,
            );
        }
        sources
    }

    /// What a plan made now with `arguments` would be made from, but for its variables and for
    /// the root module's file `own`. It serves where the plan file is encrypted and cannot tell.
    pub fn basis(&self, arguments: &Arguments, own: Option<&str>) -> Basis {
        let files = self
            .files()
            .into_iter()
            .chain([".terraform.lock.hcl".into()]);
        let digest = |file: PathBuf| (file.display().to_string(), self.digest(&file));
        Basis {
            files: files
                .filter(|file| file.to_str() != own)
                .map(digest)
                .collect(),
            variables: Vec::new(),
            backend: self.read_backend(),
            workspace: self.workspace.clone(),
            destroy: arguments.destroys(),
            targets: arguments.values("target").map(str::to_owned).collect(),
            excludes: arguments.values("exclude").map(str::to_owned).collect(),
        }
    }

    /// Why unstick must not stand between the engine and its providers, if it must not.
    pub fn why_not_attached(
        &self,
        sources: &Sources,
        inputs: &InputCopies,
        only_plans: bool,
    ) -> Option<String> {
        // The middleware says what is wrong with a lock file that cannot be read.
        let locked = parse_lock_file(&text_of(&self.dir.join(".terraform.lock.hcl")));
        sources.why_not_attached(
            only_plans,
            &locked.unwrap_or_default(),
            variable("TF_REATTACH_PROVIDERS").is_some(),
            cli_config_files(inputs).iter().map(|file| text_of(file)),
        )
    }
}

fn cli_config_files(inputs: &InputCopies) -> Vec<PathBuf> {
    let copy = |name| {
        inputs
            .environment
            .iter()
            .find(|it| it.0 == name)
            .map(|it| it.1.clone())
    };
    if let Some(file) = CLI_CONFIG_VARIABLES
        .into_iter()
        .find_map(|it| copy(it).or_else(|| variable(it)))
    {
        return vec![file];
    }
    let home = env::home_dir().unwrap_or_default();
    let tofu = variable("XDG_CONFIG_HOME")
        .unwrap_or_else(|| home.join(".config"))
        .join("opentofu");
    let extra = entries(&home.join(".terraform.d")).chain(entries(&tofu));
    let extra = extra.filter(|file| {
        file.to_string_lossy()
            .trim_end_matches(".json")
            .ends_with(".tfrc")
    });
    extra
        .chain([
            home.join(".terraformrc"),
            home.join(".tofurc"),
            tofu.join("tofurc"),
        ])
        .collect()
}
