//! The message in a plan file, for what `show -json` leaves out: the backend, the mode and the targets.

use std::collections::BTreeMap;

use prost::Message;
use serde_json::Value;

use super::Basis;
use unstick_plugin::Dynamic;

/// The only version of the message that Terraform has written since 0.12.
const FORMAT: u64 = 3;
const DESTROY_MODE: i32 = 1;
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

/// The `tfplan` entry of a plan file. It may hold secrets, so it has no `Debug`.
pub struct PlanHeader(Fields);

impl PlanHeader {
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
