//! A call to a provider that can be healed.

use prost::Message;
use prost::bytes::Bytes;
use serde_json::{Map, Value};
use unstick_core::Op;

use super::Method;
use super::values::{attribute_of, fingerprint, is_wait_setting, pointed, shows, text_at};
use super::wire::{
    ApplyRequest, ConfigureRequest, DataSourceRequest, Dynamic, Identity, ImportRequest,
    PlannedIdentity, ReadRequest,
};

/// One request. Its values are decoded only when asked for, and may hold secrets.
#[derive(Clone)]
pub struct Call {
    /// The method that it goes to.
    pub method: Method,
    /// The encoded request.
    pub request: Bytes,
    parts: ApplyRequest,
}

impl Call {
    /// Reads a request, if it is for a method that can be healed.
    pub fn decode(method: Method, request: Bytes) -> Option<Self> {
        let (bytes, mut parts) = (request.clone(), ApplyRequest::default());
        match method {
            Method::Apply | Method::Plan => parts = ApplyRequest::decode(bytes).ok()?,
            Method::Read => {
                let read = ReadRequest::decode(bytes).ok()?;
                (parts.type_name, parts.prior) = (read.type_name, read.state);
                parts.provider_meta = read.provider_meta;
            }
            Method::DataSource => {
                let read = DataSourceRequest::decode(bytes).ok()?;
                (parts.type_name, parts.planned) = (read.type_name, read.config);
            }
            Method::Import => parts.type_name = ImportRequest::decode(bytes).ok()?.type_name,
            Method::Configure => parts.planned = ConfigureRequest::decode(bytes).ok()?.config,
            Method::Schema | Method::Stop => return None,
        }
        Some(Self {
            method,
            request,
            parts,
        })
    }

    /// The call that the engine would make. `planned` stands for the configuration too, and is
    /// null for a delete or a read. The result is not encoded, so it can only be examined.
    pub fn of(method: Method, type_name: &str, prior: &Value, planned: &Value) -> Self {
        let planned = Some(Dynamic::packing(planned));
        Self {
            method,
            request: Bytes::new(),
            parts: ApplyRequest {
                type_name: type_name.to_owned(),
                prior: Some(Dynamic::packing(prior)),
                config: planned.clone(),
                planned,
                ..ApplyRequest::default()
            },
        }
    }

    fn question(&self, method: Method, request: &impl Message) -> Self {
        Self {
            method,
            request: request.encode_to_vec().into(),
            parts: ApplyRequest {
                type_name: self.parts.type_name.clone(),
                ..ApplyRequest::default()
            },
        }
    }

    /// The type of the resource or data source; empty when the provider is being configured.
    pub fn type_name(&self) -> &str {
        &self.parts.type_name
    }

    /// What the call does.
    pub fn op(&self) -> Op {
        match self.method {
            Method::Apply if is_null(&self.parts.planned) => Op::Delete,
            Method::Apply if is_null(&self.parts.prior) => Op::Create,
            Method::Apply => Op::Update,
            _ => Op::Read,
        }
    }

    /// The resource as state has it before the call.
    pub fn prior(&self) -> Option<Object> {
        let request = self.request.clone();
        let identity = match self.method {
            Method::Apply => PlannedIdentity::decode(request).ok()?.identity,
            Method::Read => ReadRequest::decode(request).ok()?.identity,
            _ => None,
        };
        Object::new(
            self.parts.prior.clone(),
            self.parts.private.clone(),
            identity,
        )
    }

    /// The values asked for, or the provider's settings, with null for each unknown.
    pub fn planned(&self) -> Value {
        self.parts
            .planned
            .as_ref()
            .map(Dynamic::value)
            .unwrap_or_default()
    }

    /// The values that the user wrote.
    pub fn config(&self) -> Value {
        self.parts
            .config
            .as_ref()
            .map(Dynamic::value)
            .unwrap_or_default()
    }

    /// Text that changes when one of the values that this update changes does.
    pub fn fingerprint(&self, values: &Value) -> String {
        fingerprint(values, &self.changes())
    }

    /// Whether `values` have what this update asks for.
    pub fn shows_in(&self, values: &Value) -> bool {
        let planned = self.planned();
        let shown = |pointer: &String| shows(pointed(values, pointer), pointed(&planned, pointer));
        self.changes().iter().all(shown)
    }

    /// JSON pointers to the values that this update changes in the cloud.
    pub fn changes(&self) -> Vec<String> {
        let prior = self.prior().map(|prior| prior.values()).unwrap_or_default();
        let planned = self.parts.planned.as_ref();
        let mut paths = planned.map_or_else(Vec::new, |it| it.changes_from(&prior));
        paths.retain(|path| !is_wait_setting(attribute_of(path)));
        paths
    }

    /// `found` with the values that this call asks for, as the provider would go on to read it.
    pub fn planned_over(&self, found: &Object) -> Option<Object> {
        let state = found.state.overlaid(self.parts.planned.as_ref()?)?;
        Some(Object {
            state,
            ..found.clone()
        })
    }

    /// A refresh of `object`, which is of this call's type.
    pub fn to_read(&self, object: &Object) -> Self {
        let request = ReadRequest {
            type_name: self.parts.type_name.clone(),
            state: Some(object.state.clone()),
            private: object.private.clone(),
            provider_meta: self.parts.provider_meta.clone(),
            identity: object.identity.clone(),
        };
        self.question(Method::Read, &request)
    }

    /// An import of this call's type. It changes nothing: only Terraform writes state.
    pub fn to_import(&self, id: &str) -> Self {
        let request = ImportRequest {
            type_name: self.parts.type_name.clone(),
            id: id.to_owned(),
        };
        self.question(Method::Import, &request)
    }

    /// A read of a data source, if its blank `config` has all these `arguments`.
    pub fn to_data_source(
        &self,
        mut config: Map<String, Value>,
        type_name: &str,
        arguments: &Map<String, Value>,
    ) -> Option<Self> {
        // A resource may be somewhere other than its provider.
        let own = self
            .prior()
            .map_or_else(|| self.planned(), |it| it.values());
        for name in ["region", "location"] {
            if let (Some(slot), Some(place)) = (config.get_mut(name), text_at(&own, name)) {
                *slot = place.into();
            }
        }
        for (name, argument) in arguments {
            config.get_mut(name)?.clone_from(argument);
        }
        let request = DataSourceRequest {
            type_name: type_name.to_owned(),
            config: Some(Dynamic::packing(&config.into())),
            provider_meta: self.parts.provider_meta.clone(),
        };
        Some(self.question(Method::DataSource, &request))
    }
}

fn is_null(value: &Option<Dynamic>) -> bool {
    value.as_ref().is_none_or(Dynamic::is_null)
}

/// A resource's values, and the provider's private notes on it.
#[derive(Clone)]
pub struct Object {
    pub(super) state: Dynamic,
    pub(super) private: Bytes,
    pub(super) identity: Option<Identity>,
}

impl Object {
    pub(super) fn new(
        state: Option<Dynamic>,
        private: Bytes,
        identity: Option<Identity>,
    ) -> Option<Self> {
        Some(Self {
            state: state.filter(|state| !state.is_null())?,
            identity: identity.filter(|it| !it.is_blank()),
            private,
        })
    }

    /// The object with these values, unless they are null.
    pub fn of(values: &Value) -> Option<Self> {
        Self::new(Some(Dynamic::packing(values)), Bytes::new(), None)
    }

    /// The values, as `show -json` writes them.
    pub fn values(&self) -> Value {
        self.state.value()
    }

    /// The `id` attribute.
    pub fn id(&self) -> Option<String> {
        text_at(&self.values(), "id")
    }

    /// The object with the values at `pointers` emptied, and `false` turned into `true`. A read
    /// puts right those that it can see.
    pub fn without(&self, pointers: &[String]) -> Option<Self> {
        Some(Self {
            state: self.state.with_zeros(pointers)?,
            ..self.clone()
        })
    }
}

impl Identity {
    pub(super) fn is_blank(&self) -> bool {
        let values = self.data.as_ref().map(Dynamic::value).unwrap_or_default();
        let mut attributes = values.as_object().into_iter().flat_map(Map::values);
        attributes.all(Value::is_null)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn apply(type_name: &str, prior: Value, planned: Value) -> Call {
        Call::of(Method::Apply, type_name, &prior, &planned)
    }

    #[test]
    fn the_op_follows_from_which_side_is_null() {
        let thing = || json!({"id": "a"});
        assert_eq!(apply("t", Value::Null, thing()).op(), Op::Create);
        assert_eq!(apply("t", thing(), thing()).op(), Op::Update);
        assert_eq!(apply("t", thing(), Value::Null).op(), Op::Delete);
    }

    #[test]
    fn an_update_is_judged_only_by_what_it_changes() {
        let call = apply(
            "t",
            json!({"size": 1, "note": "x", "seen": 1}),
            json!({"size": 2, "note": null, "seen": 1}),
        );
        let old = call.fingerprint(&call.prior().unwrap().values());
        assert_eq!(
            call.fingerprint(&json!({"size": 1, "note": "x", "seen": 9})),
            old
        );
        assert_ne!(
            call.fingerprint(&json!({"size": 3, "note": "x", "seen": 1})),
            old
        );
        assert!(call.shows_in(&json!({"size": 2, "note": ""})));
        assert!(!call.shows_in(&json!({"size": 2, "note": "x"})));
    }

    #[test]
    fn a_read_carries_the_identity_that_the_engine_sent() {
        let identity = Some(Identity {
            data: Some(Dynamic::packing(&json!({"name": "a"}))),
        });
        let parts = apply("t", json!({"id": "a"}), json!({"id": "a"})).parts;
        let planned = PlannedIdentity { identity };
        let request = [parts.encode_to_vec(), planned.encode_to_vec()].concat();
        let call = Call::decode(Method::Apply, request.into()).unwrap();
        let read = call.to_read(&call.prior().unwrap()).request;
        assert!(ReadRequest::decode(read).unwrap().identity == planned.identity);
    }
}
