//! Finds out one thing about a resource, through as many questions as that takes.

use std::sync::Arc;

use serde_json::Value;
use unstick_core::config::Command;
use unstick_core::operation::{Event, Observation, Operation, Pause, Spec, Step};
use unstick_core::resource_type::Query;
use unstick_core::{Diagnosis, Kind, Op, Rules};
use unstick_plugin::values::{is_blank, text_at};
use unstick_plugin::{Object, facts};

use super::attempt::deciding_error;
use super::{Answer, Question, Target};

/// What is to be found out.
#[derive(Clone)]
pub(super) enum Aim {
    /// What has the name that goes with these values, read with no help from state.
    Find(Value),
    /// The object's fresh values.
    Read(Object),
    /// Those, and its state.
    Observe(Object),
    /// What depends on the resource with these values.
    Dependents(Value),
}

/// What was found out.
#[expect(
    clippy::large_enum_variant,
    reason = "each is used at once, and never stored"
)]
pub(super) enum ProbeResult {
    Present(Object, Observation),
    Absent,
    /// Its values do not give an id to look for.
    Nameless,
    Dependents(Vec<Observation>),
    Failed(Box<Diagnosis>),
    TimedOut,
}

pub(super) enum ProbeStep {
    Ask(Question),
    /// Sleep, and then call [`Probe::start`] again.
    Sleep(Pause),
    Done(ProbeResult),
}

/// The question that is out.
enum ProbeStage {
    ProviderSetting(String),
    Import,
    Read,
    StateCommand(Object),
    StateQuery(Object),
    StateLog(Object),
    Dependents(usize, Vec<Observation>),
}

enum Retries {
    Never,
    NoneYet,
    Going(Box<Operation>),
}

pub(super) struct Probe {
    aim: Aim,
    stage: ProbeStage,
    retries: Retries,
}

impl Probe {
    /// A probe that asks again after an error that can pass.
    pub fn patient(aim: Aim) -> Self {
        Self {
            retries: Retries::NoneYet,
            ..Self::once(aim)
        }
    }

    pub fn once(aim: Aim) -> Self {
        Self {
            aim,
            stage: ProbeStage::Read,
            retries: Retries::Never,
        }
    }

    pub fn start(&mut self, rules: &Rules, target: &Target) -> ProbeStep {
        match &self.aim {
            Aim::Find(values) => {
                if let Some(id) = target.import_id(rules, values) {
                    return self.ask(ProbeStage::Import, Question::Import(id));
                }
                // The engine sends only the settings that are written in the provider's block.
                let mut settings = target.facts(rules).provider_settings.iter();
                match settings.find(|it| target.provider.get(it.0).is_none_or(is_blank)) {
                    Some((name, query)) => {
                        let (source, arguments) = (&query.data_source, &query.arguments);
                        let question = Question::DataSource(source.clone(), arguments.clone());
                        self.ask(ProbeStage::ProviderSetting(name.clone()), question)
                    }
                    None => ProbeStep::Done(ProbeResult::Nameless),
                }
            }
            Aim::Read(object) | Aim::Observe(object) => {
                self.ask(ProbeStage::Read, Question::Read(object.clone()))
            }
            Aim::Dependents(_) => self.list(rules, target, 0, Vec::new()),
        }
    }

    fn ask(&mut self, stage: ProbeStage, question: Question) -> ProbeStep {
        self.stage = stage;
        ProbeStep::Ask(question)
    }

    pub fn advance(
        &mut self,
        rules: &Rules,
        target: &mut Target,
        now: f64,
        answer: Answer,
    ) -> ProbeStep {
        let stage = std::mem::replace(&mut self.stage, ProbeStage::Read);
        let (reply, sightings) = match (answer, &stage) {
            (Answer::TimedOut, _) => return ProbeStep::Done(ProbeResult::TimedOut),
            (Answer::Printed(text), ProbeStage::StateCommand(object)) => {
                return present(object, Command::state_in(&text));
            }
            (Answer::Reply(reply, sightings), _) => (reply, sightings),
            _ => return self.on_error(rules, target, now, stage, Diagnosis::of(Kind::Unknown)),
        };
        if let Some((error, diagnosis)) = deciding_error(rules, &reply.errors, Op::Read, None) {
            if diagnosis.kind == Kind::NotFound && self.shows_absence(rules, target, &stage, error)
            {
                return ProbeStep::Done(ProbeResult::Absent);
            }
            return self.on_error(rules, target, now, stage, diagnosis);
        }
        let facts = target.facts(rules);
        let answered = |query: &Query| text_at(&reply.object.as_ref()?.values(), &query.attribute);
        match (stage, reply.object.clone()) {
            (ProbeStage::Import | ProbeStage::Read, None) => ProbeStep::Done(ProbeResult::Absent),
            // Most importers only parse the id, and leave the looking to the read.
            (ProbeStage::Import, Some(stub)) => self.ask(ProbeStage::Read, Question::Read(stub)),
            (ProbeStage::Read, Some(object)) => self.on_read(rules, target, object),
            (ProbeStage::ProviderSetting(name), _) => {
                let value = facts.provider_settings.get(&name).and_then(answered);
                let settings = Arc::make_mut(&mut target.provider).as_object_mut();
                let Some((settings, value)) = settings.zip(value) else {
                    return ProbeStep::Done(ProbeResult::Nameless);
                };
                settings.insert(name, value.into());
                self.start(rules, target)
            }
            (ProbeStage::StateQuery(object), _) => present(
                &object,
                facts.state.as_ref().and_then(answered).map(in_state),
            ),
            (ProbeStage::StateLog(object), _) => {
                let logged = |probe| facts::logged_state(probe, &object.values(), &sightings);
                present(&object, facts.log.as_ref().and_then(logged))
            }
            (ProbeStage::StateCommand(object), _) => present(&object, None),
            (ProbeStage::Dependents(index, mut found), answer) => {
                let answer = answer.map(|it| it.values()).unwrap_or_default();
                let listed = facts.dependents.get(index).into_iter();
                let listed = listed.flat_map(|query| facts::dependents(query, &answer));
                // Those with no state, such as an instance's interfaces, would hide that it is leaving.
                let explained = found.iter().any(|it| it.state.is_some());
                found.extend(listed.filter(|it| it.state.is_some() || !explained));
                self.list(rules, target, index + 1, found)
            }
        }
    }

    /// A data source that finds nothing says nothing of the resource. An import asks the cloud,
    /// where a read may come from the provider's cache.
    fn shows_absence(
        &self,
        rules: &Rules,
        target: &Target,
        stage: &ProbeStage,
        error: &str,
    ) -> bool {
        let id = match &self.aim {
            Aim::Find(values) => target.import_id(rules, values),
            Aim::Read(object) | Aim::Observe(object) => object.id(),
            Aim::Dependents(_) => None,
        };
        let is_own = match stage {
            ProbeStage::Import | ProbeStage::Read => true,
            ProbeStage::StateLog(_) => target.op() == Op::Delete,
            _ => false,
        };
        is_own && rules.shows_absence(&error.into(), Some(target.call.type_name()), id.as_deref())
    }

    fn on_error(
        &mut self,
        rules: &Rules,
        target: &Target,
        now: f64,
        stage: ProbeStage,
        diagnosis: Diagnosis,
    ) -> ProbeStep {
        if let ProbeStage::StateCommand(it) | ProbeStage::StateQuery(it) | ProbeStage::StateLog(it) =
            &stage
            && !diagnosis.healable
        {
            return present(it, None);
        }
        if matches!(self.retries, Retries::NoneYet) {
            let spec = Spec {
                op: Some(Op::Read),
                ..target.settings.spec(target.seed)
            };
            let operation = Operation::after_send(spec, now);
            self.retries = operation.map_or(Retries::Never, |it| Retries::Going(Box::new(it)));
        } else if let Retries::Going(operation) = &mut self.retries {
            // The sleep is over, and this error answers the question that followed it.
            operation.advance(rules, now, Event::Ok);
        }
        if let Retries::Going(operation) = &mut self.retries
            && let Step::Sleep(pause) = operation.advance(rules, now, diagnosis.clone().into())
        {
            return ProbeStep::Sleep(pause);
        }
        ProbeStep::Done(ProbeResult::Failed(Box::new(diagnosis)))
    }

    fn on_read(&mut self, rules: &Rules, target: &Target, object: Object) -> ProbeStep {
        if !matches!(self.aim, Aim::Observe(_)) {
            return present(&object, None);
        }
        let (facts, values) = (target.facts(rules), object.values());
        if let Some(command) = target.settings.state.clone() {
            return self.ask(
                ProbeStage::StateCommand(object),
                Question::State(command, values),
            );
        }
        let table = rules.resource(target.call.type_name());
        if let Some(state) = table.and_then(|it| it.state_in(&values)) {
            return present(&object, Some(in_state(state.to_owned())));
        }
        if let Some(question) = facts.state.as_ref().and_then(|it| query(it, &values)) {
            return self.ask(ProbeStage::StateQuery(object), question);
        }
        match facts
            .log
            .as_ref()
            .and_then(|_| target.import_id(rules, &values))
        {
            Some(id) => self.ask(ProbeStage::StateLog(object), Question::Import(id)),
            None => present(&object, None),
        }
    }

    fn list(
        &mut self,
        rules: &Rules,
        target: &Target,
        index: usize,
        found: Vec<Observation>,
    ) -> ProbeStep {
        let (Aim::Dependents(values), Some(next)) =
            (&self.aim, target.facts(rules).dependents.get(index))
        else {
            return ProbeStep::Done(ProbeResult::Dependents(found));
        };
        match query(next, values) {
            Some(question) => self.ask(ProbeStage::Dependents(index, found), question),
            None => ProbeStep::Done(ProbeResult::Nameless),
        }
    }
}

fn query(query: &Query, values: &Value) -> Option<Question> {
    let arguments = facts::arguments(query, values)?;
    Some(Question::DataSource(query.data_source.clone(), arguments))
}

fn in_state(state: String) -> Observation {
    Observation {
        state: Some(state),
        ..Observation::default()
    }
}

fn present(object: &Object, seen: Option<Observation>) -> ProbeStep {
    ProbeStep::Done(ProbeResult::Present(
        object.clone(),
        seen.unwrap_or_default(),
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use unstick_plugin::{Call, Method, Reply};

    use super::*;

    #[test]
    fn a_subscription_that_is_not_in_the_providers_block_is_asked_for() {
        let (rules, planned) = (Rules::builtin(), json!({"name": "g"}));
        let mut target = Target {
            call: Call::of(
                Method::Apply,
                "azurerm_resource_group",
                &Value::Null,
                &planned,
            ),
            provider: Arc::new(json!({"subscription_id": null})),
            settings: Default::default(),
            seed: 0,
        };
        let mut probe = Probe::once(Aim::Find(planned));
        let first = probe.start(rules, &target);
        assert!(
            matches!(first, ProbeStep::Ask(Question::DataSource(name, _)) if name == "azurerm_client_config")
        );
        let reply = Reply {
            errors: Vec::new(),
            object: Object::of(&json!({"subscription_id": "s"})),
        };
        let next = probe.advance(rules, &mut target, 0.0, Answer::Reply(reply, Vec::new()));
        assert!(
            matches!(next, ProbeStep::Ask(Question::Import(id)) if id == "/subscriptions/s/resourceGroups/g")
        );
    }
}
