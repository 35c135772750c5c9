//! One `[[resource]]` table.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Decision, Intent, Phase};

/// The states of one kind of resource. A name or type that ends in `*` covers a whole family.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resource {
    /// The cloud and its own name for the resource, such as `ionos.k8s_node_pool`.
    pub name: String,
    /// Its Terraform types.
    #[serde(default)]
    pub terraform: Vec<String>,
    /// Its Pulumi types.
    #[serde(default)]
    pub pulumi: Vec<String>,
    /// Where the cloud's API has the state.
    pub field: Option<String>,
    /// Where Terraform has the state, as a dotted path, if the provider exposes it.
    pub attribute: Option<String>,
    /// The states, grouped by what they permit.
    pub states: Vec<States>,
}

/// States that permit the same things.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct States {
    /// The cloud's words. Letter case and separators do not matter.
    pub names: Vec<String>,
    /// Their broad meaning, which settles every intent that is not given below.
    pub phase: Phase,
    update: Option<Decision>,
    delete: Option<Decision>,
    /// Whether the failure clears by itself when a stockout caused it and stock returns.
    #[serde(default)]
    pub refills: bool,
    /// For a resource with flags in place of a state: the Terraform attributes that mean this one.
    #[serde(default)]
    pub when: BTreeMap<String, bool>,
    /// What a person should know about these states.
    pub note: Option<String>,
}

impl States {
    /// What these states permit.
    pub fn decision(&self, intent: Intent) -> Decision {
        let given = match intent {
            Intent::Update => self.update,
            Intent::Delete => self.delete,
            Intent::Create | Intent::Use => None,
        };
        given.unwrap_or(super::usual(self.phase, intent))
    }

    fn check(&self, in_family: bool) -> Result<(), &'static str> {
        let (update, delete) = (self.update, self.delete);
        let failed = self.phase == Phase::Failed;
        let fault = if self.names.is_empty() || self.names.iter().any(|name| same(name, "")) {
            "`names` needs at least one state, each with a letter or digit"
        } else if matches!(update, Some(Decision::Force | Decision::Done)) {
            "`update` must be \"proceed\", \"wait\" or \"fail\""
        } else if delete == Some(Decision::Force) && (!failed || in_family) {
            "`delete = \"force\"` is only for the failed states of one named resource"
        } else if delete == Some(Decision::Done) && self.phase != Phase::Gone {
            "`delete = \"done\"` is only for phase \"gone\""
        } else if self.refills && !failed {
            "`refills` is only for phase \"failed\""
        } else {
            return Ok(());
        };
        Err(fault)
    }
}

impl Resource {
    /// The group that lists `state`.
    pub fn find(&self, state: &str) -> Option<&States> {
        let lists = |group: &&States| group.names.iter().any(|name| same(name, state));
        self.states.iter().find(lists)
    }

    /// The state that Terraform's attribute `values` show, if the provider exposes one.
    pub fn state_in<'a>(&'a self, values: &'a Value) -> Option<&'a str> {
        let at = |path: &str| values.pointer(&format!("/{}", path.replace('.', "/")));
        if let Some(path) = &self.attribute {
            return at(path)?.as_str().filter(|state| !state.is_empty());
        }
        let holds = |(path, flag): (&String, &bool)| at(path) == Some(&Value::Bool(*flag));
        let mut groups = self.states.iter();
        let group = groups.find(|group| !group.when.is_empty() && group.when.iter().all(holds))?;
        group.names.first().map(String::as_str)
    }

    /// Whether Terraform's attribute `values` show it to be switched on. `None` if they would look
    /// the same either way.
    pub fn is_running(&self, values: &Value) -> Option<bool> {
        let phase = self.find(self.state_in(values)?)?.phase;
        let can_stop = self.states.iter().any(|it| it.phase == Phase::Stopped);
        can_stop.then_some(phase == Phase::Ready)
    }

    /// Every name that the table answers to.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        let types = self.terraform.iter().chain(&self.pulumi);
        std::iter::once(&self.name).chain(types).map(String::as_str)
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let name = &self.name;
        if self.keys().any(|key| key.trim().is_empty()) {
            return Err("a resource's name and types cannot be empty".to_owned());
        }
        if self.states.is_empty() {
            return Err(format!("resource {name:?} lists no states"));
        }
        let in_family = self.keys().any(|key| key.ends_with('*'));
        let mut seen = std::collections::BTreeSet::new();
        for group in &self.states {
            let names = &group.names;
            let checked = group.check(in_family);
            checked.map_err(|fault| format!("resource {name:?}, states {names:?}: {fault}"))?;
            if let Some(state) = names.iter().find(|s| !seen.insert(Vec::from_iter(fold(s)))) {
                return Err(format!("resource {name:?} lists state {state:?} twice"));
            }
        }
        Ok(())
    }
}

/// SDKs spell one state as `CREATE_FAILED`, `create-failed` or `CreateFailed`.
fn fold(state: &str) -> impl Iterator<Item = u8> {
    let letters = state.bytes();
    letters
        .filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
        .map(|byte| byte.to_ascii_lowercase())
}

fn same(a: &str, b: &str) -> bool {
    fold(a).eq(fold(b))
}
