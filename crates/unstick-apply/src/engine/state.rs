//! The little that healing needs from `state pull`.

use serde::Deserialize;
use serde_json::Value;

use unstick_hcl::without_keys;

/// A state snapshot, without its values.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct State {
    lineage: String,
    resources: Vec<StoredResource>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
struct StoredResource {
    module: Option<String>,
    #[serde(rename = "type")]
    resource_type: String,
    name: String,
    instances: Vec<Instance>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Instance {
    index_key: Option<Value>,
    status: Option<String>,
    deposed: Option<String>,
    attributes: Attributes,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Attributes {
    id: Value,
}

impl State {
    /// Whether the object at `address` is tainted and has this `id`.
    pub(crate) fn has_tainted(&self, address: &str, id: Option<&str>) -> bool {
        self.at(address).is_some_and(|it| {
            it.status.as_deref() == Some("tainted") && it.attributes.id.as_str() == id
        })
    }

    /// Whether `earlier` is a version of this state, with the same object at `address`.
    pub fn has_same_at(&self, earlier: &Self, address: &str) -> bool {
        self.lineage == earlier.lineage && self.at(address) == earlier.at(address)
    }

    fn at(&self, address: &str) -> Option<&Instance> {
        let block = without_keys(address);
        let named =
            |it: &&StoredResource| block.ends_with(&format!("{}.{}", it.resource_type, it.name));
        self.resources.iter().filter(named).find_map(|resource| {
            let mut current = resource.instances.iter().filter(|it| it.deposed.is_none());
            current.find(|it| resource.address_of(it) == address)
        })
    }
}

impl StoredResource {
    fn address_of(&self, instance: &Instance) -> String {
        let module = self
            .module
            .as_ref()
            .map(|it| format!("{it}."))
            .unwrap_or_default();
        let key = instance
            .index_key
            .as_ref()
            .map(|it| format!("[{it}]"))
            .unwrap_or_default();
        format!("{module}{}.{}{key}", self.resource_type, self.name)
    }
}
