//! The checks of a configuration and a plan.

use serde::Serialize;
use tsify::{Ts, Tsify};
use unstick_check::{
    self as check, CheckReport, Finding, Fix, Input, Loader, ModuleTree, PlanFactsReader,
};
use unstick_core::config::{CheckOverrides, Config};
use wasm_bindgen::prelude::*;

use crate::boundary::{Answer, from_js, refuse, to_js};
use crate::rules::Rules;

/// The result of a check.
#[derive(Serialize, Tsify)]
pub struct CheckResult {
    #[serde(flatten)]
    report: CheckReport,
    /// Whether any finding is at least as severe as `failOn`.
    fails: bool,
}

/// What an unstick.toml says of checks.
#[derive(Serialize, Tsify)]
pub struct CheckSettings {
    overrides: CheckOverrides,
    /// The paths of its rule packs.
    packs: Vec<String>,
}

#[wasm_bindgen]
extern "C" {
    /// A directory and then its parents.
    #[wasm_bindgen(typescript_type = "{ holds(depth: number, name: string): boolean }")]
    pub type Ancestors;

    #[wasm_bindgen(method)]
    fn holds(this: &Ancestors, depth: usize, name: &str) -> bool;

    /// The files around an unstick.toml.
    #[wasm_bindgen(typescript_type = "{ realPath(path: string): string | undefined }")]
    pub type Paths;

    #[wasm_bindgen(method, js_name = realPath)]
    fn real_path(this: &Paths, path: &str) -> Option<String>;
}

/// Which of `count` ancestors has the unstick.toml that applies.
#[wasm_bindgen]
pub fn find_settings(ancestors: &Ancestors, count: usize) -> Option<usize> {
    Config::find(0..count, |depth, name| ancestors.holds(*depth, name))
}

/// Findings as SARIF.
#[wasm_bindgen]
pub fn to_sarif(findings: Vec<Ts<Finding>>) -> Answer<String> {
    let report = CheckReport {
        findings: findings.into_iter().map(from_js).collect::<Answer<_>>()?,
        ..CheckReport::default()
    };
    Ok(report.to_sarif())
}

/// Lays each of `overrides` over those before it.
fn options(overrides: Vec<Ts<CheckOverrides>>) -> Answer<check::Options> {
    let mut options = check::Options::default();
    for each in overrides {
        options.overlay(from_js(each)?);
    }
    Ok(options)
}

/// Reads an unstick.toml for the module in `root`.
#[wasm_bindgen]
pub fn settings(
    file: &str,
    text: &str,
    home: &str,
    root: String,
    paths: &Paths,
) -> Answer<Ts<CheckSettings>> {
    let Config {
        mut check, rules, ..
    } = Config::parse(file, text).map_err(refuse)?;
    check::rebase_ignored_paths(&mut check, home, &[root], |path| paths.real_path(path));
    let overrides = CheckOverrides {
        ignore: check.ignore,
        ignore_at: check.ignore_at,
        fail_on: Some(check.fail_on),
    };
    to_js(&CheckSettings {
        overrides,
        packs: rules,
    })
}

/// Gathers a configuration, a plan or both, and checks them.
#[wasm_bindgen]
pub struct Checker {
    rules: unstick_core::Rules,
    loader: Option<Loader>,
    files: Vec<(String, String)>,
    configuration: Option<ModuleTree>,
    plan: Option<PlanFactsReader>,
}

#[wasm_bindgen]
impl Checker {
    /// A checker that has been given nothing.
    #[wasm_bindgen(constructor)]
    pub fn new(rules: &Rules) -> Self {
        Self {
            rules: rules.0.clone(),
            loader: None,
            files: Vec::new(),
            configuration: None,
            plan: None,
        }
    }

    /// Whether a file of this name is part of a configuration.
    pub fn reads(name: &str) -> bool {
        ModuleTree::reads(name)
    }

    /// Keeps a file for the next `load` or `supply`.
    pub fn add_file(&mut self, path: String, text: String) {
        self.files.push((path, text));
    }

    /// Takes the files as a whole configuration, whose root module is in `root`.
    pub fn load(&mut self, root: &str) -> Answer<()> {
        let files = std::mem::take(&mut self.files);
        self.configuration = Some(ModuleTree::from_files(root, files).map_err(refuse)?);
        Ok(())
    }

    /// Takes the files as those of `directory`, and returns the directory to read next.
    pub fn supply(&mut self, directory: String) -> Answer<Option<String>> {
        let begin = || Loader::new([directory]);
        let mut loader = self.loader.take().unwrap_or_else(begin);
        let files = std::mem::take(&mut self.files);
        loader.supply(files).map_err(refuse)?;
        let wanted = loader.wanted().map(str::to_owned);
        match wanted {
            Some(_) => self.loader = Some(loader),
            None => self.configuration = Some(loader.finish().map_err(refuse)?),
        }
        Ok(wanted)
    }

    /// Takes the next bytes of the plan.
    pub fn push_plan(&mut self, chunk: &[u8]) -> Answer<()> {
        let reader = self
            .plan
            .get_or_insert_with(|| PlanFactsReader::new(&self.rules));
        reader.push(chunk).map_err(refuse)
    }

    /// The rewrites of the configuration.
    pub fn fix(&self, overrides: Vec<Ts<CheckOverrides>>) -> Answer<Ts<Fix>> {
        let configuration = self
            .configuration
            .as_ref()
            .ok_or("found no configuration")?;
        to_js(&check::fix(
            configuration,
            &self.rules,
            &options(overrides)?,
        ))
    }

    /// Checks what it has been given; `now` is in seconds since the Unix epoch.
    pub fn finish(
        &mut self,
        overrides: Vec<Ts<CheckOverrides>>,
        now: f64,
    ) -> Answer<Ts<CheckResult>> {
        let options = options(overrides)?;
        let plan = self.plan.take().map(PlanFactsReader::finish);
        let plan = plan.transpose().map_err(refuse)?;
        let input = Input {
            configuration: self.configuration.as_ref(),
            plan: plan.as_ref(),
            now: Some(now as i64),
        };
        let report = check::check(input, &self.rules, &options).map_err(refuse)?;
        let fails = report.fails(options.fail_on);
        to_js(&CheckResult { report, fails })
    }
}
