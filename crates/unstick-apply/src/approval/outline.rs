//! What the plan that is being applied does, as far as it bears on a call in flight.

use prost::Message;
use serde_json::Value;
use unstick_core::Op;
use unstick_plugin::values::{satisfies, strings_in, text_at};
use unstick_plugin::{Call, Dynamic, identity};

use super::header::PlanHeader;
use super::plan::{Plan, ResourceChange};
use super::values::could_be;

/// The actions on managed resources, and what `show -json` calls them.
const ACTIONS: [(i32, &[&str]); 7] = [
    (0, &["no-op"]),
    (1, &["create"]),
    (3, &["update"]),
    (5, &["delete"]),
    (6, &["delete", "create"]),
    (7, &["create", "delete"]),
    (9, &["create", "forget"]),
];

/// The plan's changes, which are decoded only when they are needed.
#[derive(Message)]
struct EncodedChanges {
    #[prost(message, repeated, tag = "3")]
    resources: Vec<InstanceChange>,
}

#[derive(Message)]
struct InstanceChange {
    #[prost(message, optional, tag = "9")]
    change: Option<EncodedChange>,
    #[prost(string, tag = "13")]
    address: String,
}

#[derive(Message)]
struct EncodedChange {
    #[prost(int32, tag = "1")]
    action: i32,
    /// The old values, if there are any, and then the new ones.
    #[prost(message, repeated, tag = "2")]
    values: Vec<Dynamic>,
}

/// The resources of a plan, with null for each unknown value. It may hold secrets.
#[derive(Default)]
pub struct PlanOutline(Vec<ResourceChange>);

fn id_before(change: &ResourceChange) -> Option<String> {
    text_at(&change.change.before, "id")
}

impl PlanOutline {
    /// Reads the `tfplan` entry of a plan file, if that is in the known format.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        PlanHeader::decode(bytes)?;
        let read = |InstanceChange { change, address }| {
            let EncodedChange { action, values } = change?;
            let actions = ACTIONS.iter().find(|it| it.0 == action)?.1;
            let mut read = ResourceChange {
                resource_type: crate::engine::type_at(&address)?,
                address,
                ..ResourceChange::default()
            };
            read.change.actions = actions.iter().map(|&it| it.to_owned()).collect();
            let value = |it: Option<&Dynamic>, has_none: bool| {
                it.filter(|_| !has_none)
                    .map(Dynamic::value)
                    .unwrap_or_default()
            };
            read.change.before = value(values.first(), actions == ["create"]);
            read.change.after = value(values.last(), actions == ["delete"] || actions == ["no-op"]);
            Some(read)
        };
        let changes = EncodedChanges::decode(bytes).ok()?.resources.into_iter();
        Some(Self(changes.filter_map(read).collect()))
    }

    /// That of `plan`.
    pub fn of(plan: Plan) -> Self {
        Self(plan.resource_changes)
    }

    /// The address that one of the engine's changes is for, if only one fits.
    pub(crate) fn address_of(&self, call: &Call) -> Option<&str> {
        let (op, id, planned) = (
            call.op(),
            call.prior().and_then(|it| it.id()),
            call.planned(),
        );
        let fits = |it: &&ResourceChange| match op {
            _ if it.resource_type != call.type_name() || !it.does(op.as_str()) => false,
            Op::Create => could_be(&it.change, &planned),
            _ => id_before(it) == id,
        };
        let mut fitting = Vec::from_iter(self.0.iter().filter(fits));
        if fitting.len() > 1 && op == Op::Create {
            fitting.retain(|it| satisfies(&planned, &it.change.after));
        }
        let (first, others) = fitting.split_first()?;
        others
            .iter()
            .all(|it| it.address == first.address)
            .then_some(&first.address)
    }

    /// Whether one of its creates can take the name of `doomed` before the delete of that has ended.
    pub(crate) fn may_take_name(&self, resource_type: &str, doomed: &Value) -> bool {
        may_take_name(self.0.iter(), resource_type, doomed)
    }

    /// Whether state has a resource with this id.
    pub(crate) fn manages(&self, id: &str) -> bool {
        self.0
            .iter()
            .any(|it| id_before(it).is_some_and(|own| own == id))
    }

    /// The address and id of each resource that it updates so as to use `id` no longer.
    pub(crate) fn detaches(&self, id: &str) -> impl Iterator<Item = (&str, String)> {
        let uses = move |values| strings_in(values).contains(&id);
        let updates = self.0.iter().filter(|it| it.does("update"));
        let leaving = updates.filter(move |it| uses(&it.change.before) && !uses(&it.change.after));
        leaving.filter_map(|it| Some((it.address.as_str(), id_before(it)?)))
    }

    /// The types of all that it creates or updates.
    pub(crate) fn changed_types(&self) -> impl Iterator<Item = &str> {
        let changed = self
            .0
            .iter()
            .filter(|it| it.does("create") || it.does("update"));
        changed.map(|it| it.resource_type.as_str())
    }
}

pub(super) fn may_take_name<'a>(
    changes: impl Iterator<Item = &'a ResourceChange> + Clone,
    resource_type: &str,
    doomed: &Value,
) -> bool {
    let id = text_at(doomed, "id");
    let is_doomed = |it: &ResourceChange| {
        it.resource_type == resource_type && id.is_some() && id_before(it) == id
    };
    // Where state has one object at two addresses, a create waits for only one delete of it.
    let has_one_delete = changes
        .clone()
        .filter(|it| it.does("delete") && is_doomed(it))
        .count()
        == 1;
    changes.filter(|it| it.does("create")).any(|it| {
        if it.resource_type != resource_type {
            return identity::may_take_name(&it.change.after, doomed);
        }
        let waits = has_one_delete && it.change.actions == ["delete", "create"] && is_doomed(it);
        !waits && identity::has_same_name(&it.change.after, doomed) != Some(false)
    })
}
