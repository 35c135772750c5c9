//! What a provider answered, and the few ways in which the engine is told something else.

use prost::Message;
use prost::bytes::Bytes;
use unstick_core::Op;

use super::wire::{
    ApplyResponse, ConfigureResponse, Diagnostic, Dynamic, Identity, ImportResponse, PlanResponse,
    ReadResponse,
};
use super::{Call, Method, Object};

const ERROR: i32 = 1;
/// What the engine says of a create that succeeds and gives nothing back.
pub const VANISHED: &str = "Root object was present, but now absent";

/// What a provider answered.
#[derive(Clone, Default)]
pub struct Reply {
    /// Each error's summary and detail.
    pub errors: Vec<String>,
    /// The resource that it gave back, if any.
    pub object: Option<Object>,
}

impl Reply {
    /// Whether `call` has failed. So has a create that gives nothing back, though it has no error.
    pub fn has_failed(&self, call: &Call) -> bool {
        !self.errors.is_empty() || (self.object.is_none() && call.op() == Op::Create)
    }

    /// Reads the provider's `response` to `call`.
    pub fn decode(call: &Call, response: Bytes) -> Option<Self> {
        let (diagnostics, object) = match call.method {
            Method::Apply => {
                let it = ApplyResponse::decode(response).ok()?;
                (
                    it.diagnostics,
                    Object::new(it.state, it.private, it.identity),
                )
            }
            Method::Read | Method::DataSource => {
                let it = ReadResponse::decode(response).ok()?;
                (
                    it.diagnostics,
                    Object::new(it.state, it.private, it.identity),
                )
            }
            Method::Import => {
                let imported = ImportResponse::decode(response).ok()?;
                // An importer may bring along resources of other types, such as a group's rules.
                let mut resources = imported.resources.into_iter();
                let own = resources.find(|it| it.type_name == call.type_name());
                let object = own.and_then(|it| Object::new(it.state, it.private, it.identity));
                (imported.diagnostics, object)
            }
            Method::Plan => (PlanResponse::decode(response).ok()?.diagnostics, None),
            _ => (ConfigureResponse::decode(response).ok()?.diagnostics, None),
        };
        let errors = diagnostics.iter().filter(|it| it.severity == ERROR);
        Some(Self {
            errors: errors.map(text).collect(),
            object,
        })
    }
}

fn text(diagnostic: &Diagnostic) -> String {
    let [summary, detail] =
        [&diagnostic.summary, &diagnostic.detail].map(|part| String::from_utf8_lossy(part));
    format!("{summary}\n\n{detail}").trim().to_owned()
}

/// A change to the provider's last response, before the engine gets it.
#[derive(Clone)]
pub enum Rewrite {
    /// A delete succeeds, since a read has shown that the resource is gone.
    Deleted,
    /// A refused update leaves the old values in state. The SDK would put the new ones there.
    PriorValues,
    /// A failed create has no identity of nothing but nulls. Once stored, such an identity fails
    /// every later plan with "Unexpected Identity Change".
    NoBlankIdentity,
    /// A create gives back what it is known to have made, or nothing if it is known to have made nothing.
    Made(Option<Object>),
    /// A delete that unstick has cancelled fails with this error, and leaves state as it is.
    Cancelled(String),
}

impl Rewrite {
    /// The new form of the `response` to `call`, or `None` if it stays as it is.
    pub fn apply(self, call: &Call, response: Bytes) -> Option<Bytes> {
        let mut applied = ApplyResponse::decode(response).ok()?;
        match self {
            Self::Deleted => {
                applied = ApplyResponse {
                    state: Some(Dynamic::null()),
                    ..ApplyResponse::default()
                };
            }
            Self::PriorValues => applied.state = Some(call.prior()?.state),
            Self::Made(object) => {
                // With no error, the engine would hold a read's values to the letter of the plan.
                if !applied.diagnostics.iter().any(|it| it.severity == ERROR) {
                    applied.fail(VANISHED.to_owned());
                }
                applied.hold(object);
            }
            Self::Cancelled(why) => {
                applied.hold(call.prior());
                applied.fail(why);
            }
            Self::NoBlankIdentity => drop(applied.identity.take().filter(Identity::is_blank)?),
        }
        Some(applied.encode_to_vec().into())
    }
}

impl ApplyResponse {
    fn fail(&mut self, summary: String) {
        self.diagnostics.push(Diagnostic {
            severity: ERROR,
            summary: summary.into(),
            ..Diagnostic::default()
        });
    }

    fn hold(&mut self, object: Option<Object>) {
        (self.state, self.private, self.identity) = match object {
            Some(it) => (Some(it.state), it.private, it.identity),
            None => (Some(Dynamic::null()), Bytes::new(), None),
        };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn response(severity: i32, identity: Option<Value>) -> Bytes {
        let diagnostic = Diagnostic {
            severity,
            summary: "no".into(),
            ..Diagnostic::default()
        };
        let applied = ApplyResponse {
            state: Some(Dynamic::packing(&json!({"size": 2}))),
            diagnostics: vec![diagnostic],
            identity: identity.map(|it| Identity {
                data: Some(Dynamic::packing(&it)),
            }),
            ..ApplyResponse::default()
        };
        applied.encode_to_vec().into()
    }

    fn update() -> Call {
        Call::of(Method::Apply, "t", &json!({"size": 1}), &json!({"size": 2}))
    }

    #[test]
    fn a_warning_is_no_failure() {
        let errors = |severity| {
            Reply::decode(&update(), response(severity, None))
                .unwrap()
                .errors
        };
        assert_eq!((errors(1).len(), errors(2).len()), (1, 0));
    }

    #[test]
    fn a_refused_update_keeps_its_error_and_the_old_values() {
        let rewritten = Rewrite::PriorValues.apply(&update(), response(ERROR, None));
        let reply = Reply::decode(&update(), rewritten.unwrap()).unwrap();
        assert_eq!(reply.errors, ["no"]);
        assert_eq!(reply.object.unwrap().values(), json!({"size": 1}));
    }

    #[test]
    fn only_an_identity_of_nulls_is_dropped() {
        let with = |it| Rewrite::NoBlankIdentity.apply(&update(), response(ERROR, Some(it)));
        assert_eq!(with(json!({"name": null})), Some(response(ERROR, None)));
        assert_eq!(with(json!({"name": "a"})), None);
    }
}
