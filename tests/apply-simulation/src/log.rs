//! The ledger that unstick would read from a model provider's log.

use serde_json::{Value, json};
use unstick_core::Op;
use unstick_plugin::ledger::{Exchange, Ledger, Response};

use crate::cloud::Change;
use crate::scenario::{Logging, Request, Resource};
use crate::types::{Id, Wait};

/// The requests of one call.
#[derive(Clone, Default)]
pub struct Log(Vec<Exchange>);

impl std::fmt::Debug for Log {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let list = self.0.iter().map(|it| (&it.method, it.status()));
        formatter.debug_list().entries(list).finish()
    }
}

impl Log {
    /// Adds a request that has had no answer yet.
    pub fn send(&mut self, resource: &Resource, change: &Change, request: Request) {
        let [prior, planned] =
            [change.prior, change.planned].map(|it| resource.of.json(it.as_ref()));
        let member = prior["id"].as_str().or(planned["name"].as_str());
        let path = format!("/things/{}", member.unwrap_or_default());
        let differs = |name: &&str| prior[name] != planned[name];
        let settings = ["name", "zone", "size", "ports", "password"]
            .into_iter()
            .filter(differs);
        let settings = Value::from_iter(settings.map(|it| (it, planned[it].clone())));
        let (method, url, body) = match (request, change.op) {
            (Request::Change, Op::Create) if resource.of.id == Id::Generated => {
                ("POST", "/things".to_owned(), settings)
            }
            (Request::Change, Op::Delete) => ("DELETE", path, Value::Null),
            (Request::Change, _) => ("PUT", path, settings),
            (Request::LaterStep, _) => ("POST", path + "/roles", json!({"role": "admin"})),
            (Request::Poll, _) if resource.of.wait == Wait::Operation => {
                ("GET", "/operations/operation-1".to_owned(), Value::Null)
            }
            _ => ("GET", path, Value::Null),
        };
        self.push(method, url, &body);
    }

    /// Adds an accepted request with no values, such as one to stop a machine.
    pub fn act(&mut self, verb: &str) {
        self.push("POST", format!("/things/it/{verb}"), &json!({}));
        self.answer(200, &json!({}));
    }

    fn push(&mut self, method: &str, url: String, body: &Value) {
        self.0.push(Exchange {
            method: method.to_owned(),
            body: body.to_string().into(),
            is_change: method != "GET",
            is_certain: true,
            url,
            ..Exchange::default()
        });
    }

    /// Gives the last request its answer.
    pub fn answer(&mut self, status: u16, body: &Value) {
        if let Some(last) = self.0.last_mut().filter(|_| status > 0) {
            last.response = Response::Given {
                status,
                retry_after: None,
                body: body.to_string().into(),
            };
        }
    }

    pub fn ledger(&self, logging: Logging) -> Ledger {
        let mut exchanges = self.0.clone();
        for (index, exchange) in exchanges.iter_mut().enumerate() {
            match logging {
                Logging::Unpaired => exchange.response = Response::Unknown,
                Logging::Mingled => exchange.is_certain = index > 0,
                Logging::Nothing | Logging::Exact => {}
            }
        }
        exchanges.retain(|_| logging != Logging::Nothing);
        Ledger {
            exchanges,
            ..Ledger::default()
        }
    }
}
