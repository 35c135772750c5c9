//! A quick look at configuration files, taken before every run.
//!
//! It errs towards finding things: a false find only makes unstick do less.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::RunProgress;
use unstick_core::{Op, Rules};
use unstick_hcl::Locked;
use unstick_hcl::without_keys;
use unstick_hcl::{self as hcl, version};
use unstick_hcl::{Block, json};

/// What a configuration holds that changes how it can be run.
#[derive(Clone, Default)]
pub struct Sources {
    /// Whether the root module has a file.
    pub(super) has_root: bool,
    /// Whether a `local-exec` provisioner might start a Terraform of its own.
    has_local_exec: bool,
    /// Whether OpenTofu may encrypt its plans.
    pub has_encryption: bool,
    /// The root module's ephemeral variables, each with whether it lacks both a default and a
    /// value in a file.
    pub ephemeral: BTreeMap<String, bool>,
    /// The sensitive and the ephemeral variables of every module, with their defaults.
    pub(crate) sensitive: BTreeMap<String, Vec<Value>>,
    /// The types of all the data sources.
    data_types: BTreeSet<String>,
    /// Whether a file is read from standard input or from another descriptor.
    reads_descriptor: bool,
    /// The data sources that are named in a root file with a provider block.
    near_providers: BTreeSet<String>,
    /// Each version constraint, after the end of its provider's address: `/aws`, `/hashicorp/aws`.
    constraints: BTreeSet<(String, String)>,
    /// Whether a file that may hold a constraint could not be read.
    has_unread: bool,
}

impl Sources {
    /// Whether a file of this name is configuration.
    pub fn reads(name: &str) -> bool {
        let name = name.strip_suffix(".json").unwrap_or(name);
        !name.starts_with('.') && (name.ends_with(".tf") || name.ends_with(".tofu"))
    }

    /// Takes in one configuration file.
    pub fn add(&mut self, text: &str, in_root: bool) {
        self.has_root |= in_root;
        self.has_local_exec |= mentions(text, "local-exec");
        self.has_encryption |= in_root && mentions(text, "key_provider");
        let is_descriptor = |line: &str| {
            line.contains("file")
                && ["\"/dev/stdin\"", "\"/dev/fd/"]
                    .iter()
                    .any(|it| line.contains(it))
        };
        self.reads_descriptor |= text.contains("\"/dev/") && text.lines().any(is_descriptor);
        let data_type = |line: &str| {
            let mut words = line
                .split([' ', '\t', '"', '\u{feff}'])
                .filter(|it| !it.is_empty());
            (words.next()? == "data").then(|| words.next().map(str::to_owned))?
        };
        self.data_types.extend(text.lines().filter_map(data_type));
        if in_root && mentions(text, "provider \"") {
            let words = text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
            let block = |word: &str| word.split('.').take(3).collect::<Vec<_>>().join(".");
            self.near_providers
                .extend(words.filter(|it| it.starts_with("data.")).map(block));
        }
        let constrains = ["required_providers", "provider \"", "\"provider\""]
            .iter()
            .any(|word| mentions(text, word));
        let words = ["ephemeral", "sensitive", "\"data\":"];
        if !(constrains || words.iter().any(|word| mentions(text, word))) {
            return;
        }
        let text = text.trim_start_matches('\u{feff}');
        let is_json = text.trim_start().starts_with(['{', '[']);
        let blocks = if is_json {
            json::parse(text, 0)
        } else {
            hcl::parse_file(text, 0)
        };
        self.has_unread |= constrains && blocks.is_err();
        for block in blocks.iter().flatten() {
            self.add_block(block, in_root);
        }
    }

    fn add_block(&mut self, block: &Block, in_root: bool) {
        let mut constrain = |source: &str, constraint: Option<&str>| {
            let entry = |it: &str| (format!("/{}", source.to_lowercase()), it.to_owned());
            self.constraints.extend(constraint.map(entry));
        };
        match block.kind.as_str() {
            "provider" => constrain(block.label(0), block.text("version")),
            "data" => drop(self.data_types.insert(block.label(0).to_owned())),
            "terraform" => {
                for entry in block
                    .nested("required_providers")
                    .flat_map(|it| &it.attributes)
                {
                    let value = &entry.literal;
                    let source = value.get("source").and_then(Value::as_str);
                    let constraint = value.get("version").unwrap_or(value).as_str();
                    constrain(source.unwrap_or(&entry.name), constraint);
                }
            }
            "variable" => {
                let (name, default) = (block.label(0), block.attribute("default"));
                let ephemeral = block.attribute("ephemeral").is_some();
                if ephemeral || block.attribute("sensitive").is_some_and(|it| it.is_true()) {
                    let known = self.sensitive.entry(name.to_owned()).or_default();
                    known.extend(default.map(|it| it.literal.clone()));
                }
                if ephemeral && in_root {
                    self.ephemeral.insert(name.to_owned(), default.is_none());
                }
            }
            _ => {}
        }
    }

    /// Takes in a file of variables that the engine will read.
    pub fn add_variable_file(&mut self, text: &str) {
        for name in super::variable_file::values_in(text).keys() {
            self.ephemeral
                .entry(name.clone())
                .and_modify(|it| *it = false);
        }
    }

    /// Why the configuration must not be planned a second time, if it must not.
    pub fn why_one_plan(&self, rules: &Rules) -> Option<String> {
        let has_effects = |name: &&String| {
            let facts = rules.type_facts(&format!("data.{name}"));
            facts.runs_code.contains(&Op::Read) && !facts.read_only
        };
        match self.data_types.iter().find(has_effects) {
            Some(name) => Some(format!(
                "the data source {name} runs your own code, and another plan would run it again"
            )),
            None => self.reads_descriptor.then(|| {
                "the configuration reads a file descriptor, which can be read only once".to_owned()
            }),
        }
    }

    /// Why unstick must not stand between the engine and the `locked` providers, if it must not.
    /// `cli_configs` are the texts of the engine's own configuration files.
    /// Provisioners do not count if the engine `only_plans`.
    pub fn why_not_attached(
        &self,
        only_plans: bool,
        locked: &[Locked],
        is_attached: bool,
        mut cli_configs: impl Iterator<Item = String>,
    ) -> Option<String> {
        let why = if self.has_local_exec && !only_plans {
            "a Terraform started by a local-exec provisioner would inherit the providers"
        } else if is_attached {
            "TF_REATTACH_PROVIDERS is already set"
        } else if cli_configs.any(|text| mentions(&text, "dev_overrides")) {
            "the CLI configuration has dev_overrides"
        } else {
            return self.version_conflict(locked);
        };
        Some(why.to_owned())
    }

    /// Why the configuration may not allow the `locked` providers, if it may not. The engine
    /// does not check the version of one that is attached.
    fn version_conflict(&self, locked: &[Locked]) -> Option<String> {
        if self.has_unread && !locked.is_empty() {
            return Some("a file that may hold version constraints cannot be read".to_owned());
        }
        locked.iter().find_map(
            |Locked {
                 source, version, ..
             }| {
                let address = format!("/{source}");
                let mut own = self
                    .constraints
                    .iter()
                    .filter(|it| address.ends_with(&it.0));
                let (_, unmet) = own.find(|it| !version::admits(&it.1, version))?;
                Some(format!(
                    "{source} is locked to {version}, but the configuration asks for {unmet}"
                ))
            },
        )
    }

    /// The data sources that a provider may lack its credentials from, since `plan` put off
    /// their reads. To target one is to apply what it waits for.
    pub fn deferred_credentials<'a>(&self, plan: &'a RunProgress) -> Vec<&'a str> {
        let is_near = |address: &&str| self.near_providers.contains(&without_keys(address));
        let (near, others): (Vec<_>, _) = plan.deferred().partition(is_near);
        if near.is_empty() { others } else { near }
    }

    /// The ephemeral variables that the engine will ask for unless they are given.
    pub(super) fn required_ephemeral(&self) -> BTreeSet<&str> {
        self.ephemeral
            .iter()
            .filter(|it| *it.1)
            .map(|it| it.0.as_str())
            .collect()
    }
}

/// Whether `word` stands in HCL `text`, on a line that is not a comment.
fn mentions(text: &str, word: &str) -> bool {
    let is_code = |line: &&str| !line.starts_with('#') && !line.starts_with("//");
    text.contains(word)
        && text
            .lines()
            .map(str::trim_start)
            .filter(is_code)
            .any(|line| line.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_is_no_provisioner() {
        let mut sources = Sources::default();
        sources.add("  # no local-exec here\n", true);
        assert!(!sources.has_local_exec);
        sources.add("provisioner \"local-exec\" {}", false);
        assert!(sources.has_local_exec);
    }

    #[test]
    fn ephemeral_variables_are_found_in_both_syntaxes() {
        let mut sources = Sources::default();
        sources.add(
            "\u{feff}variable \"a\" {\r\n ephemeral = true\r\n}\r\nvariable \"b\" {}\r\n",
            true,
        );
        sources.add(
            r#"{"variable": {"c": {"ephemeral": true, "default": 1}}}"#,
            true,
        );
        assert_eq!(
            sources.ephemeral,
            [("a".to_owned(), true), ("c".to_owned(), false)].into()
        );
    }

    #[test]
    fn a_deferred_read_that_a_provider_names_is_preferred() {
        let mut plan = RunProgress::default();
        plan.note("  # data.a.policy will be read during apply\n");
        plan.note(r#"{"type":"planned_change","change":{"resource":{"addr":"data.a.auth[0]"},"action":"read"}}"#);
        let mut sources = Sources::default();
        assert_eq!(sources.deferred_credentials(&plan).len(), 2);
        sources.add("provider \"k\" { token = data.a.auth[0].token }", true);
        assert_eq!(sources.deferred_credentials(&plan), ["data.a.auth[0]"]);
    }

    #[test]
    fn a_constraint_is_found_however_it_is_written() {
        let conflicts = |text: &str| {
            let mut sources = Sources::default();
            sources.add(text, false);
            let locked = Locked {
                source: "example.com/acme/cloud".into(),
                version: "1.0.0".into(),
                hashes: Vec::new(),
            };
            sources.version_conflict(&[locked]).is_some()
        };
        let required = |entry| format!("terraform {{\nrequired_providers {{\n{entry}\n}}\n}}");
        for text in [
            &required(
                "c = { source = \"Acme/cloud\", version = \"2\", configuration_aliases = [c.b] }",
            ),
            &required("cloud = \"2\""),
            "provider \"cloud\" { version = \"2\" }",
            r#"{"terraform": [{"required_providers": {"cloud": {"version": "2"}}}]}"#,
        ] {
            assert!(conflicts(text), "{text}");
            assert!(!conflicts(&text.replace('2', "1")), "{text}");
        }
        assert!(!conflicts(&required(
            "cloud = { source = \"other/cloud\", version = \"2\" }"
        )));
    }
}
