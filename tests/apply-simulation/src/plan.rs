//! The model engine's state and plans, and the JSON in which unstick reads them.

use serde_json::{Value, json};
use unstick_apply::approval::Basis;
use unstick_core::Op;

use crate::cloud::Change;
use crate::scenario::Scenario;
use crate::types::{Settings, Values};

/// One object in state.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Instance {
    pub resource: usize,
    pub values: Values,
    pub is_tainted: bool,
    pub is_deposed: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    pub serial: u32,
    pub instances: Vec<Instance>,
}

/// What a plan is made from. The user gives the default.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Inputs {
    /// It is added to each size. With a negative one, no resource is asked for.
    pub variable: i8,
    /// The same for an edit of the configuration.
    pub revision: u8,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub resource: usize,
    pub before: Option<Instance>,
    pub after: Option<Values>,
    pub ops: &'static [Op],
    pub is_imported: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Plan {
    pub items: Vec<Item>,
    /// The state as it was refreshed, with what is imported.
    pub state: State,
    pub inputs: Inputs,
    /// The providers' token, which was read from a data source.
    pub token: u32,
}

impl Instance {
    pub fn new(resource: usize, values: Values) -> Self {
        Self {
            resource,
            values,
            is_tainted: false,
            is_deposed: false,
        }
    }

    fn deposed_key(&self) -> Option<String> {
        self.values
            .serial
            .filter(|_| self.is_deposed)
            .map(|it| format!("{it:08}"))
    }
}

impl Scenario {
    pub fn address(&self, resource: usize) -> String {
        format!("{}.r{resource}", self.resources[resource].of.name)
    }

    pub fn resource_at(&self, address: &str) -> Option<usize> {
        (0..self.resources.len()).find(|it| self.address(*it) == address)
    }

    /// What the configuration asks for in the command with this number.
    pub fn wanted(&self, resource: usize, command: u32, inputs: Inputs) -> Option<Settings> {
        let resource = &self.resources[resource];
        let settings = resource.after?;
        let more = u8::try_from(inputs.variable).ok()? + inputs.revision;
        let size = settings.size + more + 3 * u8::from(resource.is_resized && command > 0);
        Some(Settings { size, ..settings })
    }
}

impl State {
    pub fn current(&self, resource: usize) -> Option<&Instance> {
        self.instances
            .iter()
            .find(|it| it.resource == resource && !it.is_deposed)
    }

    /// As `state pull` prints it.
    pub fn json(&self, scenario: &Scenario) -> Value {
        let resource = |it: &Instance| {
            let of = scenario.resources[it.resource].of;
            json!({"type": of.name, "name": format!("r{}", it.resource), "instances": [{
                "status": it.is_tainted.then_some("tainted"),
                "deposed": it.deposed_key(),
                "attributes": {"id": of.id_of(&it.values)},
            }]})
        };
        json!({"lineage": "sim", "resources": Vec::from_iter(self.instances.iter().map(resource))})
    }
}

impl Item {
    pub fn new(
        resource: usize,
        before: Option<Instance>,
        wanted: Option<Settings>,
        creates_first: bool,
    ) -> Self {
        let ops: &[Op] = match (before, wanted) {
            (None, None) => &[],
            (None, Some(_)) => &[Op::Create],
            (Some(_), None) => &[Op::Delete],
            (Some(old), Some(new)) => {
                match old.is_tainted || !old.values.settings.can_become(new) {
                    true if creates_first => &[Op::Create, Op::Delete],
                    true => &[Op::Delete, Op::Create],
                    false if old.values.settings == new => &[],
                    false => &[Op::Update],
                }
            }
        };
        let kept = before
            .filter(|_| !ops.contains(&Op::Create))
            .map(|it| it.values);
        let after = wanted.map(|settings| Values {
            settings,
            ..kept.unwrap_or_default()
        });
        Self {
            resource,
            before,
            after,
            ops,
            is_imported: false,
        }
    }

    pub fn change(&self, op: Op) -> Change {
        let prior = self.before.filter(|_| op != Op::Create).map(|it| it.values);
        let planned = self.after.filter(|_| op != Op::Delete);
        Change {
            resource: self.resource,
            op,
            prior,
            planned,
        }
    }

    fn json(&self, scenario: &Scenario) -> Value {
        let of = scenario.resources[self.resource].of;
        let mut actions = Vec::from_iter(self.ops.iter().map(|it| it.as_str()));
        actions.extend(self.ops.is_empty().then_some("no-op"));
        let is_tainted = self.ops.len() == 2 && self.before.is_some_and(|it| it.is_tainted);
        let before = self.before.map(|it| it.values);
        let unknown = json!({"id": true, "uid": true, "created_at": true, "status": true});
        json!({
            "address": scenario.address(self.resource),
            "mode": "managed",
            "type": of.name,
            "deposed": self.before.and_then(|it| it.deposed_key()),
            "action_reason": if is_tainted { "replace_because_tainted" } else { "" },
            "change": {
                "actions": actions,
                "before": of.json(before.as_ref()),
                "after": of.json(self.after.as_ref()),
                "after_unknown": self.ops.contains(&Op::Create).then_some(unknown),
                "importing": before.filter(|_| self.is_imported).map(|it| json!({"id": of.id_of(&it)})),
            },
        })
    }
}

impl Plan {
    /// Whether the plan deletes the object of `resource` at another address.
    pub fn has_two_addresses(&self, resource: usize) -> bool {
        let serial = self.state.current(resource).map(|it| it.values.serial);
        let deletes = |it: &&Item| it.resource != resource && it.ops.contains(&Op::Delete);
        self.items
            .iter()
            .filter(deletes)
            .any(|it| it.before.map(|it| it.values.serial) == serial)
    }

    /// As `show -json` prints it.
    pub fn json(&self, scenario: &Scenario) -> Value {
        let provisioned = (0..scenario.resources.len())
            .filter(|it| scenario.resources[*it].has_destroy_provisioner);
        let blocks =
            provisioned.map(|it| json!({"address": scenario.address(it), "provisioners": [{}]}));
        let mut json = json!({
            "variables": {"more": {"value": self.inputs.variable}},
            "configuration": {"root_module": {"resources": Vec::from_iter(blocks)}},
        });
        json["resource_changes"] = self.items.iter().map(|it| it.json(scenario)).collect();
        json
    }

    pub fn basis(&self, scenario: &Scenario) -> Basis {
        Basis {
            files: [("main.tf".to_owned(), vec![self.inputs.revision])].into(),
            variables: vec!["more".to_owned()],
            destroy: scenario.destroys,
            ..Basis::default()
        }
    }
}
