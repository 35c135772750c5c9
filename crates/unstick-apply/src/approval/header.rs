//! The message in a plan file, for what `show -json` leaves out: the backend, the mode and the targets.

use std::collections::BTreeMap;

use prost::Message;
use serde_json::Value;

use super::Basis;
use super::plan::ResourceChange;
use unstick_plugin::values::text_at;
use unstick_plugin::{Dynamic, identity};

/// The only version of the message that Terraform has written since 0.12.
const FORMAT: u64 = 3;
const DESTROY_MODE: i32 = 1;
/// The actions that create or delete, and what `show -json` calls them.
const ACTIONS: [(i32, &[&str]); 5] = [
    (1, &["create"]),
    (5, &["delete"]),
    (6, &["delete", "create"]),
    (7, &["create", "delete"]),
    (9, &["create", "forget"]),
];

#[derive(Message)]
struct Fields {
    #[prost(uint64, tag = "1")]
    version: u64,
    #[prost(btree_map = "string, message", tag = "2")]
    variables: BTreeMap<String, Dynamic>,
    #[prost(string, repeated, tag = "5")]
    targets: Vec<String>,
    #[prost(string, repeated, tag = "6")]
    excludes: Vec<String>,
    #[prost(message, optional, tag = "13")]
    backend: Option<Backend>,
    #[prost(string, tag = "14")]
    engine_version: String,
    #[prost(int32, tag = "17")]
    mode: i32,
}

#[derive(Message)]
struct Backend {
    #[prost(bytes = "vec", tag = "1")]
    kind: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    config: Vec<u8>,
    #[prost(string, tag = "3")]
    workspace: String,
}

/// The plan's changes, which are decoded only when they are needed.
#[derive(Message)]
struct Changes {
    #[prost(message, repeated, tag = "3")]
    resources: Vec<InstanceChange>,
}

#[derive(Message)]
struct InstanceChange {
    #[prost(message, optional, tag = "9")]
    change: Option<Change>,
    #[prost(string, tag = "13")]
    address: String,
}

#[derive(Message)]
struct Change {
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
        Header::decode(bytes)?;
        let read = |InstanceChange { change, address }| {
            let Change { action, values } = change?;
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
        let changes = Changes::decode(bytes).ok()?.resources.into_iter();
        Some(Self::among(
            changes.filter_map(read).collect::<Vec<_>>().iter(),
        ))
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

/// The `tfplan` entry of a plan file. It may hold secrets, so it has no `Debug`.
pub struct Header(Fields);

impl Header {
    /// Reads the entry, if it is in the known format.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let fields = Fields::decode(bytes).ok()?;
        (fields.version == FORMAT).then_some(Self(fields))
    }

    /// The version of the engine that made the plan.
    pub fn engine_version(&self) -> &str {
        &self.0.engine_version
    }

    /// The root module's variables, less the ephemeral ones.
    pub fn variables(&self) -> impl Iterator<Item = (&str, Value)> {
        let all = self.0.variables.iter();
        all.map(|(name, it)| (name.as_str(), it.value()))
    }

    /// What the plan was made from, given the digests of its `files`. `None` if it names no backend.
    pub fn into_basis(self, files: BTreeMap<String, Vec<u8>>) -> Option<Basis> {
        let Self(fields) = self;
        let backend = fields.backend?;
        Some(Basis {
            files,
            variables: fields.variables.into_keys().collect(),
            backend: [backend.kind, backend.config].concat(),
            workspace: backend.workspace,
            destroy: fields.mode == DESTROY_MODE,
            targets: fields.targets,
            excludes: fields.excludes,
        })
    }
}
