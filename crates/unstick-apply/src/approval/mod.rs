//! Whether a new plan lies within what is left of the approved one.

mod basis;
mod header;
mod outline;
mod plan;
#[cfg(test)]
mod tests;
mod values;

use std::collections::{BTreeMap, BTreeSet};

pub use basis::Basis;
pub use header::PlanHeader;
pub use outline::PlanOutline;
pub use plan::Plan;
use plan::{ResourceChange, Variable};
use serde_json::Value;
use unstick_core::Op;
use unstick_hcl::without_keys;
use unstick_plugin::identity::{self, Identity};
use unstick_plugin::values::{
    attribute_of, changed_paths, is_local_setting, is_wait_setting, pointed,
};
use values::ChangeRelation;

use crate::engine::RunProgress;

/// What has become of one address since the approval.
#[derive(Default)]
struct History {
    done: Vec<Op>,
    failed: BTreeSet<Op>,
    /// The object of its failed create or update was verified, and is kept.
    kept: bool,
    import_id: Option<String>,
    /// A delete of it failed in a way that does not rule out its having taken effect.
    may_be_deleted: bool,
    has_states: bool,
    /// Its call stopped between two requests, and never got to the values at these pointers.
    unsent: Option<Vec<String>>,
    /// The computed attributes for which its provider's plan changed during an apply.
    inconsistent: Vec<String>,
}

/// The approved plan, less the steps that have been taken.
pub struct Approval {
    basis: Basis,
    changes: BTreeMap<String, Vec<ResourceChange>>,
    variables: BTreeMap<String, Variable>,
    provisioned: Vec<String>,
    /// The attributes that the configuration sets, by address without instance keys.
    settings: BTreeMap<String, Vec<String>>,
    invokes_actions: bool,
    history: BTreeMap<String, History>,
}

impl Approval {
    /// The approval of `plan`, which was made from `basis`.
    pub fn new(mut plan: Plan, basis: Basis) -> Self {
        let variables = std::mem::take(&mut plan.variables);
        let blocks = plan.blocks();
        let provisioned = blocks.iter().filter(|it| !it.1.provisioners.is_empty());
        Self {
            provisioned: provisioned.map(|it| it.0.clone()).collect(),
            settings: blocks
                .into_iter()
                .map(|(address, it)| (address, it.expressions.keys().cloned().collect()))
                .collect(),
            invokes_actions: !plan.action_invocations.is_empty(),
            changes: plan.into_changes(),
            history: BTreeMap::new(),
            variables,
            basis,
        }
    }

    /// Subtracts what one apply did. `deletes_were_refused` says that none of those that failed
    /// can have taken effect.
    pub fn spend(&mut self, progress: &RunProgress, deletes_were_refused: bool) {
        for (address, op) in progress.finished() {
            let history = self.history.entry(address.to_owned()).or_default();
            history.done.push(op);
            history.failed.remove(&op);
        }
        for (address, op) in progress.unfinished() {
            let history = self.history.entry(address.to_owned()).or_default();
            history.failed.insert(op);
            history.may_be_deleted |= op == Op::Delete && !deletes_were_refused;
        }
    }

    /// Notes that the object at `address` changes by itself while it is busy, and takes a while to
    /// go and to come. Other settings are then no sign of another resource.
    pub(crate) fn note_states(&mut self, address: &str) {
        self.history
            .entry(address.to_owned())
            .or_default()
            .has_states = true;
    }

    /// Notes that the object of a failed create or update is verified and stays; with an
    /// `import_id`, that the next plan imports it.
    pub fn keep(&mut self, address: &str, import_id: Option<&str>) {
        let history = self.history.entry(address.to_owned()).or_default();
        history.kept = true;
        history.failed.retain(|&op| op == Op::Delete);
        history.import_id = import_id.map(str::to_owned);
    }

    /// Notes that the failed call at `address` is verified to have set all its values but `unsent`.
    pub(crate) fn resume(&mut self, address: &str, unsent: &[String]) {
        self.history.entry(address.to_owned()).or_default().unsent = Some(unsent.to_vec());
    }

    /// Notes that the engine has named `attribute` as one whose plan changed during the apply. It
    /// may then differ in a new plan, unless the configuration sets it.
    pub(crate) fn note_inconsistent(&mut self, address: &str, attribute: &str) {
        let settings = self.settings.get(&without_keys(address));
        if settings.is_some_and(|it| !it.iter().any(|it| it == attribute)) {
            let history = self.history.entry(address.to_owned()).or_default();
            history.inconsistent.push(attribute.to_owned());
        }
    }

    /// Whether the approved change at `address` is a create or an update.
    pub(crate) fn op_at(&self, address: &str) -> Option<Op> {
        let change = self.current(address)?;
        [Op::Create, Op::Update]
            .into_iter()
            .find(|it| change.does(it.as_str()))
    }

    /// Whether keeping the object at `address` would skip a provisioner or an action for good.
    pub(crate) fn has_hooks(&self, address: &str) -> bool {
        self.invokes_actions || self.provisioned.contains(&without_keys(address))
    }

    /// Whether the create or update at `address` could be the one that asked for `values`.
    pub(crate) fn asks_for(&self, address: &str, values: &Value) -> bool {
        self.current(address)
            .is_some_and(|it| values::could_be(&it.change, values))
    }

    /// Whether `id` is that of an object that was at `address` at the time of the approval.
    pub(crate) fn had(&self, address: &str, id: &str) -> bool {
        let mut objects = self.changes.get(address).into_iter().flatten();
        objects.any(|it| it.change.before.get("id").is_some_and(|own| own == id))
    }

    /// The address of the object whose type and id are those that `is_it` asks for.
    pub(crate) fn address_of(&self, is_it: impl Fn(&str, &str) -> bool) -> Option<String> {
        let mut current = self
            .changes
            .values()
            .flatten()
            .filter(|it| it.deposed.is_none());
        let found = current.find(|it| {
            let id = it.change.before.get("id").and_then(Value::as_str);
            id.is_some_and(|id| is_it(&it.resource_type, id))
        });
        found.map(|it| it.address.clone())
    }

    /// Whether the plan has yet to delete an object with this type and `id`, or with `or_has`,
    /// whether it has such a delete at all.
    pub(crate) fn will_delete(&self, resource_type: &str, id: &str, or_has: bool) -> bool {
        self.changes.values().flatten().any(|it| {
            let history = self.history.get(&it.address);
            it.does("delete")
                && it.resource_type == resource_type
                && it.change.before.get("id").is_some_and(|own| own == id)
                && (or_has || history.is_none_or(|it| !it.done.contains(&Op::Delete)))
        })
    }

    /// The top-level attributes of the object at `address`, as approved, less the sensitive ones.
    pub fn public_values(&self, address: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.current(address).into_iter().flat_map(|it| {
            let values = it.change.before.as_object().into_iter().flatten();
            values.filter(|(name, _)| {
                it.change
                    .before_sensitive
                    .get(name)
                    .is_none_or(|flag| flag != true)
            })
        })
    }

    /// The values of the object at `address` before and after the approved change.
    pub(crate) fn values_at(&self, address: &str) -> Option<(&Value, &Value)> {
        self.current(address)
            .map(|it| (&it.change.before, &it.change.after))
    }

    /// JSON pointers to the known values that the approved update at `address` changes.
    pub(crate) fn changes_at(&self, address: &str) -> Vec<String> {
        let Some(ResourceChange { change, .. }) = self.current(address) else {
            return Vec::new();
        };
        let mut paths = changed_paths(&change.before, &change.after);
        paths.retain(|it| {
            change.after_unknown.pointer(it) != Some(&true.into())
                && !is_wait_setting(attribute_of(it))
        });
        paths
    }

    /// Whether the object at `address` is still there after the approved plan.
    pub(crate) fn keeps(&self, address: &str) -> bool {
        self.current(address)
            .is_some_and(|it| it.does("no-op") || it.does("update"))
    }

    /// Whether the plan covers only a part of the configuration.
    pub fn is_targeted(&self) -> bool {
        !(self.basis.targets.is_empty() && self.basis.excludes.is_empty())
    }

    /// The approved values of the variables, as a `.tfvars.json` file.
    pub fn variable_file(&self) -> String {
        // An ephemeral variable shows its default, not the value that it was given.
        let given = self
            .variables
            .iter()
            .filter(|(name, _)| self.basis.variables.contains(name));
        let values = given.map(|(name, it)| (name, &it.value));
        serde_json::to_string(&values.collect::<BTreeMap<_, _>>()).unwrap_or_default()
    }

    /// The flags that give a new plan the approved mode and targets, and each replacement that
    /// is still to come but whose cause a new plan would not see.
    pub fn scope(&self) -> Vec<String> {
        let asked_for = |it: &&ResourceChange| {
            let history = self.history.get(&it.address);
            matches!(
                &*it.action_reason,
                "replace_by_request" | "replace_by_triggers"
            ) && history.is_none_or(|it| it.done.is_empty() && !it.kept)
        };
        let replaces = self.changes.values().flatten().filter(asked_for);
        let mut flags = Vec::from_iter(self.basis.destroy.then(|| "-destroy".to_owned()));
        flags.extend(self.basis.targets.iter().map(|it| format!("-target={it}")));
        flags.extend(
            self.basis
                .excludes
                .iter()
                .map(|it| format!("-exclude={it}")),
        );
        flags.extend(replaces.map(|it| format!("-replace={}", it.address)));
        flags
    }

    /// Each way in which `plan` departs from the approval, in words that hold no values.
    /// It may be applied only if there is none.
    pub fn departures(&self, plan: Plan, basis: &Basis) -> Vec<String> {
        let mut found = self.basis.differences(basis);
        let text = |it: &Variable| it.value.as_ref().map(|value| value.get().to_owned());
        for (name, approved) in &self.variables {
            if plan.variables.get(name).map(text) != Some(text(approved)) {
                found.push(format!("var.{name} has changed since the approval"));
            }
        }
        if self.invokes_actions || !plan.action_invocations.is_empty() {
            found.push("a plan that invokes actions cannot be resumed".to_owned());
        }
        let changes = plan.into_changes();
        let none = History::default();
        for (address, new) in &changes {
            let history = self.history.get(address).unwrap_or(&none);
            let reasons = new.iter().flat_map(|change| self.excesses(change, history));
            found.extend(reasons.map(|reason| format!("{address} {reason}")));
        }
        for (address, history) in &self.history {
            let new = changes.get(address).map_or(&[][..], Vec::as_slice);
            let (before, after) = new.first().map_or((&Value::Null, &Value::Null), |it| {
                (&it.change.before, &it.change.after)
            });
            let unsent = history
                .unsent
                .iter()
                .flatten()
                .filter(|_| !history.done.contains(&Op::Update));
            let mut names = unsent
                .filter(|it| history.kept || !is_local_setting(it, pointed(after, it)))
                .map(|it| attribute_of(it));
            if let Some(name) = names.find(|&it| before.get(it) == after.get(it)) {
                found.push(format!(
                    "{address} never got its setting {name}, yet the new plan leaves that out"
                ));
            }
            let dropped = history
                .failed
                .iter()
                .filter(|&&op| self.is_dropped(address, op, new));
            found.extend(dropped.map(|op| {
                format!("{address}: its {op} failed, yet the new plan leaves it out, and nothing shows that it took effect")
            }));
        }
        found
    }

    fn current(&self, address: &str) -> Option<&ResourceChange> {
        self.changes
            .get(address)?
            .iter()
            .find(|it| it.deposed.is_none())
    }

    /// Whether a step that failed is missing from the new plan, with no read to show why.
    fn is_dropped(&self, address: &str, op: Op, new: &[ResourceChange]) -> bool {
        if new.iter().any(|it| it.does(op.as_str())) {
            return false;
        }
        let approved = self.changes.get(address).into_iter().flatten();
        let mut doomed = approved.filter(|it| it.does("delete"));
        op != Op::Delete || doomed.any(|it| new.iter().any(|now| it.has_same_object(now)))
    }

    fn excesses(&self, new: &ResourceChange, history: &History) -> Vec<String> {
        let approved = self.current(&new.address);
        let mut found = Vec::new();
        if let Some(importing) = &new.change.importing {
            let adopted = history
                .import_id
                .as_ref()
                .is_some_and(|id| importing.get("id").is_some_and(|it| it == id));
            if !adopted && approved.and_then(|it| it.change.importing.as_ref()) != Some(importing) {
                found.push("would be imported, which was not approved".to_owned());
            }
        }
        for action in &new.change.actions {
            found.extend(match action.as_str() {
                "no-op" | "read" => None,
                "create" => excess_of_create(approved, new, history),
                "update" => excess_of_update(approved, new, history),
                _ => self.excess_of_removal(action, new, history),
            });
        }
        // The first says it all: a replace that was not approved is not a create too many as well.
        found.truncate(1);
        found
    }

    /// Judges a delete, a forget, or an action that a later Terraform has and this code does not.
    fn excess_of_removal(
        &self,
        action: &str,
        new: &ResourceChange,
        history: &History,
    ) -> Option<String> {
        let all = self
            .changes
            .get(&new.address)
            .map_or(&[][..], Vec::as_slice);
        let deposed = all.iter().filter(|it| it.deposed.is_some()).count();
        let deletes = history.done.iter().filter(|&&op| op == Op::Delete).count();
        let covers = |it: &ResourceChange| {
            let unspent = match (&it.deposed, &new.deposed) {
                (Some(_), _) => it.deposed == new.deposed,
                // Half-way through `create_before_destroy`, the old object is deposed.
                (None, Some(_)) => it.change.actions == ["create", action],
                // What a failed create left can have the old object's id.
                (None, None) => {
                    deletes <= deposed
                        && !history.kept
                        && (it.is_tainted() || !new.is_tainted())
                        && it.change.actions == new.change.actions
                }
            };
            it.does(action) && it.has_same_object(new) && unspent
        };
        let verb = match action {
            "delete" if new.is_replace() => "replaced",
            "delete" => "destroyed",
            _ => "removed from state",
        };
        let known = matches!(action, "delete" | "forget");
        let Some(approved) = all.iter().find(|it| known && covers(it)) else {
            return Some(format!("would be {verb}, which {}", why_not(history)));
        };
        if history.may_be_deleted && self.may_be_successor(approved, new) {
            return Some(format!(
                "would be {verb}, but its first delete may have taken effect, and what has its name now may be another resource"
            ));
        }
        let is_changed =
            identity::compare(&approved.change.before, &new.change.before) == Identity::Changed;
        (history.failed.contains(&Op::Delete) && is_changed && !history.has_states).then(|| {
            format!("would be {verb}, but its settings have changed since its first delete, so it may be another resource")
        })
    }

    /// Whether the object that `new` deletes may have taken the name of the `approved` one.
    fn may_be_successor(&self, approved: &ResourceChange, new: &ResourceChange) -> bool {
        let before = &approved.change.before;
        !identity::has_generated_id(before)
            && (identity::compare(before, &new.change.before) == Identity::Changed
                || outline::may_take_name(
                    self.changes.values().flatten(),
                    &approved.resource_type,
                    before,
                ))
    }
}

fn why_not(history: &History) -> &'static str {
    if history.done.is_empty() {
        "was not approved"
    } else {
        "is not in what is left of the approval"
    }
}

fn excess_of_create(
    approved: Option<&ResourceChange>,
    new: &ResourceChange,
    history: &History,
) -> Option<String> {
    let unspent = !history.kept && !history.done.contains(&Op::Create);
    match approved.filter(|it| it.does("create") && unspent) {
        Some(approved) => excess_of_values(approved, new, ChangeRelation::Create, history),
        None => {
            let verb = if new.is_replace() {
                "replaced"
            } else {
                "created"
            };
            Some(format!("would be {verb}, which {}", why_not(history)))
        }
    }
}

fn excess_of_update(
    approved: Option<&ResourceChange>,
    new: &ResourceChange,
    history: &History,
) -> Option<String> {
    let relation = match (history.kept, history.failed.contains(&Op::Update)) {
        (true, _) if new.change.importing.is_some() => ChangeRelation::Import,
        (true, _) => ChangeRelation::Completion,
        (false, true) if history.unsent.is_none() => ChangeRelation::FailedUpdate,
        (false, _) => ChangeRelation::Update,
    };
    let covers = |it: &&ResourceChange| {
        // A kept update was seen to be whole, so what differs now is somebody else's change.
        let same = match history.kept {
            true => it.does("create"),
            false => it.does("update") && it.has_same_object(new),
        };
        same && !history.done.contains(&Op::Update)
    };
    match approved.filter(covers) {
        Some(approved) => excess_of_values(approved, new, relation, history),
        None => Some(format!("would be updated, which {}", why_not(history))),
    }
}

fn excess_of_values(
    approved: &ResourceChange,
    new: &ResourceChange,
    relation: ChangeRelation,
    history: &History,
) -> Option<String> {
    let mut paths = values::differences(&approved.change, &new.change, relation);
    paths.retain(|path| {
        !history
            .inconsistent
            .iter()
            .any(|it| path.split(['.', '[']).next() == Some(it))
    });
    (!paths.is_empty()).then(|| format!("differs from the approved plan in {}", paths.join(", ")))
}
