//! What a plan creates, which a delete that is sent again must not reach.

use std::collections::BTreeMap;

use prost::Message;
use serde_json::Value;
use unstick_plugin::values::text_at;
use unstick_plugin::{Dynamic, identity};

use super::header::PlanHeader;
use super::plan::{Plan, ResourceChange};

/// The actions that create or delete, and what `show -json` calls them.
const ACTIONS: [(i32, &[&str]); 5] = [
    (1, &["create"]),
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

/// One create that a plan holds.
pub struct PlannedCreate {
    /// The type of the resource.
    pub resource_type: String,
    /// The id of the object that is deleted before it begins, if any.
    pub follows: Option<String>,
    /// The values asked for, with null for each unknown.
    pub values: Value,
}

impl PlannedCreate {
    /// The creates in the `tfplan` entry of a plan file, if that is in the known format.
    pub fn all_in(bytes: &[u8]) -> Option<Vec<Self>> {
        PlanHeader::decode(bytes)?;
        let read = |InstanceChange { change, address }| {
            let EncodedChange { action, values } = change?;
            let actions = ACTIONS.iter().find(|it| it.0 == action)?.1;
            let mut read = ResourceChange {
                resource_type: crate::engine::type_at(&address)?,
                ..ResourceChange::default()
            };
            read.change.actions = actions.iter().map(|&it| it.to_owned()).collect();
            read.change.before = values.first()?.value();
            read.change.after = values.last()?.value();
            Some(read)
        };
        let changes = EncodedChanges::decode(bytes).ok()?.resources.into_iter();
        Some(Self::among(
            changes.filter_map(read).collect::<Vec<_>>().iter(),
        ))
    }

    /// The creates in `plan`.
    pub fn all_of(plan: &Plan) -> Vec<Self> {
        Self::among(plan.resource_changes.iter())
    }

    pub(super) fn among<'a>(
        changes: impl Iterator<Item = &'a ResourceChange> + Clone,
    ) -> Vec<Self> {
        let object = |it: &'a ResourceChange| (&it.resource_type, text_at(&it.change.before, "id"));
        let mut deletes = BTreeMap::<_, u32>::new();
        for change in changes.clone().filter(|it| it.does("delete")) {
            *deletes.entry(object(change)).or_default() += 1;
        }
        let create = |it: &'a ResourceChange| {
            // Where state has one object at two addresses, the create waits for only one delete of it.
            let waits =
                it.change.actions == ["delete", "create"] && deletes.get(&object(it)) == Some(&1);
            Self {
                resource_type: it.resource_type.clone(),
                follows: object(it).1.filter(|_| waits),
                values: it.change.after.clone(),
            }
        };
        changes.filter(|it| it.does("create")).map(create).collect()
    }

    /// Whether it can make something with the name of `doomed` before the delete of that has ended.
    pub(crate) fn may_take_name(&self, resource_type: &str, doomed: &Value) -> bool {
        if self.resource_type != resource_type {
            return identity::may_take_name(&self.values, doomed);
        }
        let waits = self.follows.is_some() && self.follows == text_at(doomed, "id");
        !waits && identity::has_same_name(&self.values, doomed) != Some(false)
    }
}
