//! Finds out one thing about a resource, through as many questions as that takes.

use std::sync::Arc;

use serde_json::Value;
use unstick_core::config::Command;
use unstick_core::operation::{Event, Observation, Operation, Pause, Spec, Step};
use unstick_core::resource_type::Query;
use unstick_core::{Diagnosis, Kind, Op, Rules};
use unstick_plugin::candidates::{Candidate, IdOrigin, has_names_of, names_in};
use unstick_plugin::ledger::{Exchange, HttpBody, Ledger};
use unstick_plugin::values::{is_blank, mentions, text_at};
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
pub(super) enum ProbeResult {
    Present(Box<Found>),
    Absent,
    /// Its values do not give an id to look for.
    Nameless,
    Dependents(Vec<Observation>),
    Failed(Box<Diagnosis>),
    TimedOut,
}

/// A resource as a read has just shown it.
pub(super) struct Found {
    pub object: Object,
    pub seen: Observation,
    /// The id that it was imported by.
    pub candidate: Option<Candidate>,
    /// The states in the cloud's own answer. `None` if that was not logged or understood.
    pub states: Option<Vec<String>>,
    /// The creation time in that answer.
    pub created_at: Option<f64>,
}

impl Found {
    fn new(object: Object, ledger: &Ledger) -> Self {
        let values = object.values();
        let id = object
            .id()
            .and_then(|it| Some(it.rsplit(['/', ':']).next()?.to_owned()));
        let names = Vec::from_iter(id.into_iter().chain(names_in(&values).into_iter().take(1)));
        // The resource's own read comes first. The others are of its parts, or of its parent.
        let is_own = |it: &&Exchange| {
            let text = format!("{} {}", it.text(), it.result().unwrap_or_default());
            !it.is_change && names.iter().any(|name| mentions(&text, name) > 0)
        };
        let answer = ledger
            .certain()
            .filter(is_own)
            .find(|it| it.result().is_some());
        // A format may leave bodies out, but the answer to a HEAD has none.
        let answer = answer.filter(|it| it.method == "HEAD" || it.result() != Some(""));
        let body = answer
            .and_then(Exchange::result)
            .map(HttpBody::parse)
            .unwrap_or_default();
        Self {
            states: Some(body.states()).filter(|it| body.is_whole || !it.is_empty()),
            created_at: body.created_at(),
            seen: Observation::default(),
            candidate: None,
            object,
        }
    }

    fn in_state(self, seen: Option<Observation>) -> ProbeStep {
        let seen = seen.unwrap_or_default();
        ProbeStep::Done(ProbeResult::Present(Box::new(Self { seen, ..self })))
    }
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
    StateCommand(Found),
    StateQuery(Found),
    StateLog(Found),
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
    /// How many of the ids that it may have were tried in vain.
    misses: usize,
    /// Whether one of those shows that it does not exist.
    is_absent: bool,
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
            misses: 0,
            is_absent: false,
        }
    }

    pub fn start(&mut self, rules: &Rules, target: &Target) -> ProbeStep {
        match &self.aim {
            Aim::Find(values) => {
                // The engine sends only the settings that are written in the provider's block.
                let facts = target.facts(rules);
                let mut settings = facts.provider_settings.iter();
                let unwritten = settings.find(|it| target.provider.get(it.0).is_none_or(is_blank));
                let needs_it = !facts.import.is_empty()
                    && !target.has_address()
                    && target.import_id(rules, values).is_none();
                match (
                    unwritten.filter(|_| needs_it),
                    self.candidate(rules, target),
                ) {
                    (Some((name, query)), _) => {
                        let (source, arguments) = (&query.data_source, &query.arguments);
                        let question = Question::DataSource(source.clone(), arguments.clone());
                        self.ask(ProbeStage::ProviderSetting(name.clone()), question)
                    }
                    (None, Some(it)) => self.ask(ProbeStage::Import, Question::Import(it.id)),
                    (None, None) if self.is_absent => ProbeStep::Done(ProbeResult::Absent),
                    (None, None) => ProbeStep::Done(ProbeResult::Nameless),
                }
            }
            Aim::Read(object) | Aim::Observe(object) => {
                self.ask(ProbeStage::Read, Question::Read(object.clone()))
            }
            Aim::Dependents(_) => self.list(rules, target, 0, Vec::new()),
        }
    }

    /// The id that is being tried. One that the type's facts give is the only one.
    fn candidate(&self, rules: &Rules, target: &Target) -> Option<Candidate> {
        let Aim::Find(values) = &self.aim else {
            return None;
        };
        match target.import_id(rules, values) {
            Some(id) => (self.misses == 0).then_some(Candidate {
                id,
                origin: IdOrigin::Address,
            }),
            None => target.candidates.get(self.misses).cloned(),
        }
    }

    /// Goes on from an id that led to nothing, or with `is_absent` to a resource that is not there.
    fn miss(&mut self, rules: &Rules, target: &Target, is_absent: bool) -> ProbeStep {
        let Some(candidate) = self.candidate(rules, target) else {
            return ProbeStep::Done(ProbeResult::Absent);
        };
        self.is_absent |= is_absent && candidate.origin == IdOrigin::Address;
        self.misses = if self.is_absent {
            usize::MAX
        } else {
            self.misses + 1
        };
        self.start(rules, target)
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
        let (reply, ledger, stage) = match (answer, stage) {
            (Answer::TimedOut, _) => return ProbeStep::Done(ProbeResult::TimedOut),
            (Answer::Printed(text), ProbeStage::StateCommand(found)) => {
                return found.in_state(Command::state_in(&text));
            }
            (Answer::Reply(reply, ledger), stage) => (reply, ledger, stage),
            (_, stage) => {
                return self.on_error(rules, target, now, stage, Diagnosis::of(Kind::Unknown));
            }
        };
        if let Some((error, diagnosis)) = deciding_error(rules, &reply.errors, Op::Read) {
            if diagnosis.kind == Kind::NotFound && self.shows_absence(rules, target, &stage, error)
            {
                return self.miss(rules, target, true);
            }
            let is_search = matches!(stage, ProbeStage::Import | ProbeStage::Read)
                && !target.candidates.is_empty();
            // An id in the wrong form is turned down, by the provider or by the cloud.
            if is_search && !diagnosis.healable && self.candidate(rules, target).is_some() {
                return self.miss(rules, target, false);
            }
            return self.on_error(rules, target, now, stage, diagnosis);
        }
        let facts = target.facts(rules);
        let answered = |query: &Query| text_at(&reply.object.as_ref()?.values(), &query.attribute);
        match (stage, reply.object.clone()) {
            (ProbeStage::Import | ProbeStage::Read, None) => self.miss(rules, target, true),
            // Most importers only parse the id, and leave the looking to the read.
            (ProbeStage::Import, Some(stub)) => self.ask(ProbeStage::Read, Question::Read(stub)),
            (ProbeStage::Read, Some(object)) => {
                self.on_read(rules, target, Found::new(object, &ledger))
            }
            (ProbeStage::ProviderSetting(name), _) => {
                let value = facts.provider_settings.get(&name).and_then(answered);
                let settings = Arc::make_mut(&mut target.provider).as_object_mut();
                let Some((settings, value)) = settings.zip(value) else {
                    return ProbeStep::Done(ProbeResult::Nameless);
                };
                settings.insert(name, value.into());
                self.start(rules, target)
            }
            (ProbeStage::StateQuery(found), _) => {
                found.in_state(facts.state.as_ref().and_then(answered).map(in_state))
            }
            (ProbeStage::StateLog(found), _) => {
                let values = found.object.values();
                found.in_state(
                    facts
                        .log
                        .as_ref()
                        .and_then(|it| facts::logged_state(it, &values, &ledger.sightings)),
                )
            }
            (ProbeStage::StateCommand(found), _) => found.in_state(None),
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
            Aim::Find(_) => self.candidate(rules, target).map(|it| it.id),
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
            stage
            && !diagnosis.healable
        {
            return it.in_state(None);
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

    fn on_read(&mut self, rules: &Rules, target: &Target, mut found: Found) -> ProbeStep {
        let (facts, values) = (target.facts(rules), found.object.values());
        found.candidate = self.candidate(rules, target);
        if let (
            Aim::Find(wanted),
            Some(Candidate {
                origin: IdOrigin::Guess,
                ..
            }),
        ) = (&self.aim, &found.candidate)
            && !has_names_of(&values, wanted)
        {
            return self.miss(rules, target, false);
        }
        if !matches!(self.aim, Aim::Observe(_)) {
            return found.in_state(None);
        }
        if let Some(command) = target.settings.state.clone() {
            return self.ask(
                ProbeStage::StateCommand(found),
                Question::State(command, values),
            );
        }
        let table = rules.resource(target.call.type_name());
        if let Some(state) = table.and_then(|it| it.state_in(&values)) {
            return found.in_state(Some(in_state(state.to_owned())));
        }
        if let Some(question) = facts.state.as_ref().and_then(|it| query(it, &values)) {
            return self.ask(ProbeStage::StateQuery(found), question);
        }
        match facts
            .log
            .as_ref()
            .and_then(|_| target.import_id(rules, &values))
        {
            Some(id) => self.ask(ProbeStage::StateLog(found), Question::Import(id)),
            None => found.in_state(None),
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

#[cfg(test)]
mod tests {
    use serde_json::json;
    use unstick_plugin::{Call, Method, Reply};

    use super::*;

    #[test]
    fn a_subscription_that_is_not_in_the_providers_block_is_asked_for() {
        let (rules, planned) = (Rules::builtin(), json!({"name": "g"}));
        let call = Call::of(
            Method::Apply,
            "azurerm_resource_group",
            &Value::Null,
            &planned,
        );
        let mut target = Target::new(
            call,
            Arc::new(json!({"subscription_id": null})),
            Default::default(),
            0,
        );
        let mut probe = Probe::once(Aim::Find(planned));
        let first = probe.start(rules, &target);
        assert!(
            matches!(first, ProbeStep::Ask(Question::DataSource(name, _)) if name == "azurerm_client_config")
        );
        let reply = Reply {
            errors: Vec::new(),
            object: Object::of(&json!({"subscription_id": "s"})),
        };
        let next = probe.advance(
            rules,
            &mut target,
            0.0,
            Answer::Reply(reply, Ledger::default()),
        );
        assert!(
            matches!(next, ProbeStep::Ask(Question::Import(id)) if id == "/subscriptions/s/resourceGroups/g")
        );
    }
}
