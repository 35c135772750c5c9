//! A call to a provider that can be healed, and its reply.

use prost::Message;
use prost::bytes::Bytes;
use serde_json::Value;
use unstick_core::{Diagnosis, Effect, Kind, Op, Rules};

use super::Method;
use super::value::{fingerprint, satisfies, text_at};
use super::wire::{
    ApplyRequest, ApplyResponse, ConfigureRequest, ConfigureResponse, DataSourceRequest,
    Diagnostic, Dynamic, ImportRequest, ImportResponse, PlanResponse, ReadRequest, ReadResponse,
};

const ERROR: i32 = 1;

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

    fn new(method: Method, request: &impl Message) -> Self {
        Self {
            method,
            request: request.encode_to_vec().into(),
            parts: ApplyRequest::default(),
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
        Object::new(self.parts.prior.clone(), self.parts.private.clone())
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
        let shows = |pointer: &String| {
            let [found, wanted] =
                [values, &planned].map(|side| side.pointer(pointer).unwrap_or(&Value::Null));
            match wanted {
                Value::Null => super::value::is_blank(found),
                _ => satisfies(found, wanted),
            }
        };
        self.changes().iter().all(shows)
    }

    fn changes(&self) -> Vec<String> {
        let prior = self.prior().map(|prior| prior.values()).unwrap_or_default();
        let planned = self.parts.planned.as_ref();
        planned
            .map(|planned| planned.changes_from(&prior))
            .unwrap_or_default()
    }

    /// A refresh of `object`, which is of this call's type.
    pub fn to_read(&self, object: &Object) -> Self {
        let request = ReadRequest {
            type_name: self.parts.type_name.clone(),
            state: Some(object.state.clone()),
            private: object.private.clone(),
            provider_meta: self.parts.provider_meta.clone(),
        };
        Self::new(Method::Read, &request)
    }

    /// An import of this call's type. It changes nothing: only Terraform writes state.
    pub fn to_import(&self, id: &str) -> Self {
        let request = ImportRequest {
            type_name: self.parts.type_name.clone(),
            id: id.to_owned(),
        };
        let mut import = Self::new(Method::Import, &request);
        import.parts.type_name = request.type_name;
        import
    }

    pub(super) fn to_data_source(&self, type_name: &str, config: &Value) -> Self {
        let request = DataSourceRequest {
            type_name: type_name.to_owned(),
            config: Some(Dynamic::packing(config)),
            provider_meta: self.parts.provider_meta.clone(),
        };
        Self::new(Method::DataSource, &request)
    }

    /// Reads the provider's reply to this call.
    pub fn reply(&self, response: Bytes) -> Option<Reply> {
        let (diagnostics, object) = match self.method {
            Method::Apply => {
                let applied = ApplyResponse::decode(response).ok()?;
                (
                    applied.diagnostics,
                    Object::new(applied.state, applied.private),
                )
            }
            Method::Read | Method::DataSource => {
                let read = ReadResponse::decode(response).ok()?;
                (read.diagnostics, Object::new(read.state, read.private))
            }
            Method::Import => {
                let imported = ImportResponse::decode(response).ok()?;
                // An importer may bring along resources of other types, such as a group's rules.
                let mut resources = imported.resources.into_iter();
                let first = resources.find(|it| it.type_name == self.parts.type_name);
                (
                    imported.diagnostics,
                    first.and_then(|first| Object::new(first.state, first.private)),
                )
            }
            Method::Plan => (PlanResponse::decode(response).ok()?.diagnostics, None),
            _ => (ConfigureResponse::decode(response).ok()?.diagnostics, None),
        };
        let errors = diagnostics
            .iter()
            .filter(|diagnostic| diagnostic.severity == ERROR);
        Some(Reply {
            errors: errors.map(text).collect(),
            object,
        })
    }
}

fn is_null(value: &Option<Dynamic>) -> bool {
    value.as_ref().is_none_or(Dynamic::is_null)
}

fn text(diagnostic: &Diagnostic) -> String {
    let [summary, detail] =
        [&diagnostic.summary, &diagnostic.detail].map(|part| String::from_utf8_lossy(part));
    format!("{summary}\n\n{detail}").trim().to_owned()
}

/// A resource's values, and the provider's private notes on it.
#[derive(Clone)]
pub struct Object {
    state: Dynamic,
    private: Bytes,
}

impl Object {
    fn new(state: Option<Dynamic>, private: Bytes) -> Option<Self> {
        let state = state.filter(|state| !state.is_null())?;
        Some(Self { state, private })
    }

    /// The values, as `show -json` writes them.
    pub fn values(&self) -> Value {
        self.state.value()
    }

    /// The `id` attribute.
    pub fn id(&self) -> Option<String> {
        text_at(&self.values(), "id")
    }
}

/// What a provider answered.
#[derive(Clone)]
pub struct Reply {
    /// Each error's summary and detail.
    pub errors: Vec<String>,
    /// The resource that it gave back, if any.
    pub object: Option<Object>,
}

impl Reply {
    /// What stands for the reply of a provider that died. The words are those that Terraform prints.
    pub fn of_crash() -> Self {
        let error = "Plugin did not respond\n\nThe plugin encountered an error, and failed to respond to the call.";
        Self {
            errors: vec![error.to_owned()],
            object: None,
        }
    }

    /// The error that decides what happens next, and its meaning.
    ///
    /// Of several, that is the one least fit for a resend. `cause` is what the provider logged about
    /// the resource, and it decides when it explains a failed state.
    pub fn verdict(&self, rules: &Rules, op: Op, cause: Option<&str>) -> (String, Diagnosis) {
        let diagnose = |text: &str| (text.to_owned(), rules.classify(&text.into(), Some(op)));
        let all = self.errors.iter().map(|error| diagnose(error));
        let worst = all.min_by_key(|(_, found)| (found.healable, found.effect == Effect::Refused));
        let worst = worst.unwrap_or_else(|| diagnose(""));
        let vague = matches!(
            worst.1.kind,
            Kind::FailedState | Kind::WaitTimeout | Kind::Unknown
        );
        let explains = |(_, found): &(String, Diagnosis)| {
            vague && matches!(found.kind, Kind::Capacity | Kind::Quota | Kind::Denied)
        };
        let (text, mut diagnosis) = cause.map(diagnose).filter(explains).unwrap_or(worst);
        if op == Op::Create && self.object.is_some() {
            diagnosis.effect = Effect::MayHaveHappened;
        }
        (text, diagnosis)
    }

    /// The response to a delete whose resource a read has shown to be gone.
    pub fn encode_deleted() -> Bytes {
        let state = Some(Dynamic::null());
        ApplyResponse {
            state,
            ..ApplyResponse::default()
        }
        .encode_to_vec()
        .into()
    }

    /// A failed create's `response` less its identity, if that has nothing but nulls.
    ///
    /// Once stored, such an identity fails every later plan with "Unexpected Identity Change".
    pub fn without_blank_identity(response: Bytes) -> Option<Bytes> {
        let mut applied = ApplyResponse::decode(response).ok()?;
        let identity = applied.identity.take()?.data?.value();
        let blank = identity.as_object()?.values().all(Value::is_null);
        blank.then(|| applied.encode_to_vec().into())
    }
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::json;

    use super::super::wire::Identity;
    use super::*;

    pub fn apply(type_name: &str, prior: Value, planned: Value) -> Call {
        let request = ApplyRequest {
            type_name: type_name.into(),
            prior: Some(Dynamic::packing(&prior)),
            planned: Some(Dynamic::packing(&planned)),
            config: Some(Dynamic::packing(&planned)),
            ..ApplyRequest::default()
        };
        Call::decode(Method::Apply, request.encode_to_vec().into()).unwrap()
    }

    fn response(state: Value, diagnostics: &[(i32, &'static str)]) -> ApplyResponse {
        let diagnostic = |&(severity, summary): &(i32, &'static str)| Diagnostic {
            severity,
            summary: summary.into(),
            ..Diagnostic::default()
        };
        ApplyResponse {
            state: Some(Dynamic::packing(&state)),
            diagnostics: diagnostics.iter().map(diagnostic).collect(),
            ..ApplyResponse::default()
        }
    }

    fn verdict(
        state: Value,
        diagnostics: &[(i32, &'static str)],
        cause: Option<&str>,
    ) -> Option<Diagnosis> {
        let call = apply("t", Value::Null, json!({"name": "a"}));
        let reply = call
            .reply(response(state, diagnostics).encode_to_vec().into())
            .unwrap();
        (!reply.errors.is_empty()).then(|| reply.verdict(Rules::builtin(), Op::Create, cause).1)
    }

    const THROTTLED: &str =
        "Error creating Topic: googleapi: Error 429: Rate limit exceeded, rateLimitExceeded";

    #[test]
    fn the_op_follows_from_which_side_is_null() {
        let thing = || json!({"id": "a"});
        assert_eq!(apply("t", Value::Null, thing()).op(), Op::Create);
        assert_eq!(apply("t", thing(), thing()).op(), Op::Update);
        assert_eq!(apply("t", thing(), Value::Null).op(), Op::Delete);
    }

    #[test]
    fn a_warning_is_no_failure() {
        assert_eq!(verdict(json!({"id": "a"}), &[(2, THROTTLED)], None), None);
    }

    #[test]
    fn one_permanent_error_outweighs_a_healable_one() {
        assert!(
            verdict(Value::Null, &[(1, THROTTLED)], None)
                .unwrap()
                .healable
        );
        assert!(
            !verdict(Value::Null, &[(1, THROTTLED), (1, "no such flavour")], None)
                .unwrap()
                .healable
        );
    }

    #[test]
    fn a_create_that_returned_a_resource_was_not_refused() {
        let found = verdict(json!({"id": "a"}), &[(1, THROTTLED)], None).unwrap();
        assert_eq!(found.effect, Effect::MayHaveHappened);
    }

    #[test]
    fn a_logged_cause_explains_a_failed_state() {
        let error = [(1, "NodePool a was created in the error state \"ERROR\"")];
        let cause = "[GCE_STOCKOUT]: The zone 'projects/p/zones/us-central1-b' does not have enough resources available to fulfill the request.";
        assert_eq!(
            verdict(json!({"id": "a"}), &error, Some(cause))
                .unwrap()
                .kind,
            Kind::Capacity
        );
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
    fn only_an_identity_of_nulls_is_dropped() {
        let with = |identity: Value| {
            let identity = Some(Identity {
                data: Some(Dynamic::packing(&identity)),
            });
            let applied = ApplyResponse {
                identity,
                ..response(json!({"id": "a"}), &[(1, "x")])
            };
            Reply::without_blank_identity(applied.encode_to_vec().into())
        };
        let bare = response(json!({"id": "a"}), &[(1, "x")]).encode_to_vec();
        assert_eq!(with(json!({"name": null})), Some(bare.into()));
        assert_eq!(with(json!({"name": "a"})), None);
    }
}
