//! Questions about the resource of a call, put to a configured provider. None changes anything.

use serde_json::Value;
use unstick_core::config::Command;
use unstick_core::operation::Observation;
use unstick_core::{Kind, Op};
use unstick_plugin::{Call, Facts, Object, Query};

use super::Shared;
use super::plugin::Plugin;
use super::provider::Provider;

/// A question that the provider answered with an error.
pub struct Refusal {
    pub error: String,
    pub kind: Kind,
}

pub struct Eyes<'a> {
    pub shared: &'a Shared,
    pub plugin: &'a Plugin,
    pub provider: &'a Provider,
    pub call: &'a Call,
    /// The provider block's values.
    pub settings: Value,
}

impl Eyes<'_> {
    pub fn facts(&self) -> &'static Facts {
        Facts::of(self.call.type_name())
    }

    /// The id under which the create's resource would be found, if its name is unique.
    pub fn import_id(&self) -> Option<String> {
        self.facts().import_id(&self.call.planned(), &self.settings)
    }

    pub async fn ask(&self, question: &Call) -> Result<Option<Object>, Refusal> {
        let message = self
            .provider
            .send(question)
            .await
            .and_then(|answer| answer.message());
        let Some(reply) = message.and_then(|message| question.reply(message)) else {
            return Err(Refusal {
                error: "the provider gave no answer".to_owned(),
                kind: Kind::Unknown,
            });
        };
        if reply.errors.is_empty() {
            return Ok(reply.object);
        }
        let (error, diagnosis) = reply.verdict(&self.shared.setup.rules, Op::Read, None);
        Err(Refusal {
            error,
            kind: diagnosis.kind,
        })
    }

    /// What has the import id, if anything does.
    pub async fn find(&self, import_id: &str) -> Result<Option<Object>, Refusal> {
        let found = match self.ask(&self.call.to_import(import_id)).await {
            // Most importers only parse the id, and leave the looking to the read.
            Ok(Some(stub)) => self.ask(&self.call.to_read(&stub)).await,
            other => other,
        };
        match found {
            Err(refusal) if refusal.kind == Kind::NotFound => Ok(None),
            found => found,
        }
    }

    /// Whether anything can tell this type's state.
    pub fn can_tell_state(&self, command: Option<&Command>) -> bool {
        let table = self.shared.setup.rules.resource(self.call.type_name());
        let exposed = table.is_some_and(|table| {
            let prior = self.call.prior().map(|prior| prior.values());
            table.attribute.is_some()
                || prior.is_some_and(|values| table.state_in(&values).is_some())
        });
        exposed || command.is_some() || self.facts().log.is_some() || self.facts().state.is_some()
    }

    /// The resource's fresh values and its state, or `None` if it does not exist.
    pub async fn observe(
        &self,
        object: &Object,
        command: Option<&Command>,
    ) -> Result<Option<(Value, Observation)>, Refusal> {
        let Some(fresh) = self.ask(&self.call.to_read(object)).await? else {
            return Ok(None);
        };
        let values = fresh.values();
        let seen = match self.state(&values, command).await {
            Err(refusal) if refusal.kind.healable() => return Err(refusal),
            // The import asks the cloud, where a read may come from the provider's cache.
            Err(refusal)
                if refusal.kind == Kind::NotFound
                    && self.call.op() == Op::Delete
                    && self.facts().state.is_none() =>
            {
                return Ok(None);
            }
            // Any other probe that fails for good says nothing of the resource, not even that it is gone.
            seen => seen.ok().flatten().unwrap_or_default(),
        };
        Ok(Some((
            values,
            Observation {
                id: fresh.id(),
                ..seen
            },
        )))
    }

    async fn state(
        &self,
        values: &Value,
        command: Option<&Command>,
    ) -> Result<Option<Observation>, Refusal> {
        if let Some(command) = command {
            return Ok(self.run_state(command, values).await);
        }
        let table = self.shared.setup.rules.resource(self.call.type_name());
        let exposed = table.and_then(|table| table.state_in(values).map(str::to_owned));
        let facts = self.facts();
        let state = match (exposed, &facts.state, &facts.log) {
            (None, Some(query), _) => query.state_in(&self.query(query, values).await?),
            (None, None, Some(probe)) => {
                let Some(import_id) = facts.import_id(values, &self.settings) else {
                    return Ok(None);
                };
                let position = self.provider.log.position();
                self.ask(&self.call.to_import(&import_id)).await?;
                return Ok(
                    probe.observe(values, &self.provider.log.sightings_since(position).await)
                );
            }
            (exposed, ..) => exposed,
        };
        Ok(Some(Observation {
            state,
            ..Observation::default()
        }))
    }

    /// What depends on the resource, as far as the provider's data sources can say.
    pub async fn dependents(&self, values: &Value) -> Vec<Observation> {
        let mut found: Vec<Observation> = Vec::new();
        for query in &self.facts().dependents {
            // Those with no state, such as an instance's interfaces, would hide that it is leaving.
            let answer = self.query(query, values).await.unwrap_or_default();
            let listed = query.dependents_in(&answer).into_iter();
            let explained = found.iter().any(|dependent| dependent.state.is_some());
            found.extend(listed.filter(|dependent| dependent.state.is_some() || !explained));
        }
        found
    }

    async fn query(&self, query: &Query, values: &Value) -> Result<Value, Refusal> {
        let question = self
            .plugin
            .schema
            .get()
            .and_then(|schema| query.to_call(self.call, values, schema));
        let answer = match question {
            Some(question) => self.ask(&question).await?,
            None => None,
        };
        Ok(answer.map(|answer| answer.values()).unwrap_or_default())
    }
}
