//! Drives the real `InFlight` and `Recovery`, as the command's middleware does.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use unstick_apply::approval::PlanOutline;
use unstick_apply::provider::{
    Answer, CallEvent, CallStep, InFlight, Incident, Question, Recovered, Recovery, RecoveryEvent,
    RecoveryStep, Scheduler, Target, Watches,
};
use unstick_apply::unverified::Note;
use unstick_core::Op;
use unstick_plugin::ledger::Ledger;
use unstick_plugin::{Call, Method, Object, Reply, Rewrite};

use crate::cloud::{Change, Entry};
use crate::plan::Plan;
use crate::provider::Response;
use crate::types::{Settings, Values};
use crate::world::World;
use crate::{Setup, errors};

pub struct Middleware<'a> {
    world: &'a World<'a>,
    setup: &'a Setup,
    pub scheduler: RefCell<Scheduler>,
    pub watches: RefCell<Watches<(usize, Target)>>,
    /// The plan that is being applied, if there is a file of it.
    pub plan: RefCell<Option<Plan>>,
    /// The resource of each incident.
    origins: RefCell<BTreeMap<u64, usize>>,
}

impl<'a> Middleware<'a> {
    pub fn new(world: &'a World<'a>, setup: &'a Setup, scheduler: Scheduler) -> Self {
        let (watches, plan, origins) = Default::default();
        Self {
            world,
            setup,
            scheduler: scheduler.into(),
            watches,
            plan,
            origins,
        }
    }

    fn reply(&self, resource: usize, response: &Response) -> Reply {
        let of = self.world.scenario.resources[resource].of;
        Reply {
            errors: Vec::from_iter(response.error.clone()),
            object: response
                .values
                .and_then(|it| Object::of(&of.json(Some(&it)))),
        }
    }

    pub async fn call(&self, change: Change) -> Response {
        let (world, clock, rules) = (self.world, &self.world.clock, &self.setup.rules);
        let of = world.scenario.resources[change.resource].of;
        let method = if change.op == Op::Read {
            Method::Read
        } else {
            Method::Apply
        };
        let [prior, planned] = [change.prior, change.planned].map(|it| of.json(it.as_ref()));
        let (call, settings) = (
            Call::of(method, of.name, &prior, &planned),
            self.setup.config.settings(Some(of.name)),
        );
        let seed = world.scenario.seed as u32 + change.resource as u32;
        let target = Target::new(call, Arc::new(Value::Null), settings, seed);
        let own = (!self.setup.hooks.shares_scheduler).then(RefCell::default);
        let scheduler = own.as_ref().unwrap_or(&self.scheduler);
        let (mut machine, mut step) =
            InFlight::start(rules, &mut scheduler.borrow_mut(), clock.now(), target);
        let mut last = None;
        loop {
            let gives_way = machine.is_waiting();
            let save_at = || scheduler.borrow().save_at().filter(|_| gives_way);
            let slept = |it: Option<()>| it.map_or(CallEvent::TimeToSave, |()| CallEvent::Slept);
            let mut event = match step {
                CallStep::Send => {
                    let response = world.send(&change, last.is_none()).await;
                    if response.error.is_some() {
                        scheduler.borrow_mut().set_plan(self.outline());
                    }
                    self.event_of(change.resource, machine.target(), last.insert(response))
                }
                CallStep::Ask(question, limit) => {
                    let answer = clock
                        .until(save_at, self.ask(change.resource, question, limit))
                        .await;
                    answer.map_or(CallEvent::TimeToSave, CallEvent::Answered)
                }
                CallStep::Await(_) => unreachable!("the model reports no call as still working"),
                CallStep::Drain(..) => {
                    world.drain(change.op).await;
                    CallEvent::Drained(true)
                }
                CallStep::Sleep(pause, _) => slept(clock.until(save_at, world.pause(&pause)).await),
                CallStep::HoldBack(seconds) => {
                    slept(clock.until(save_at, clock.sleep(seconds)).await)
                }
                CallStep::Finish(rewrite, incident) => {
                    return self.finish(&change, last, rewrite, incident);
                }
            };
            (self.setup.hooks.call_event)(machine.target(), &mut event);
            let before = scheduler.borrow().save_at();
            step = machine.advance(rules, &mut scheduler.borrow_mut(), clock.now(), event);
            if scheduler.borrow().save_at() != before {
                clock.poll_again();
            }
            world.count_step().await;
        }
    }

    fn ledger(&self, resource: usize, response: &Response) -> Ledger {
        response
            .log
            .ledger(self.world.scenario.resources[resource].logging)
    }

    fn outline(&self) -> Option<Arc<PlanOutline>> {
        if !self.setup.hooks.reads_plan {
            return Some(Arc::default());
        }
        let json = self
            .plan
            .borrow()
            .as_ref()
            .map(|it| it.json(self.world.scenario));
        let plan = json
            .and_then(|it| serde_json::from_value(it).ok())
            .map(PlanOutline::of);
        plan.or(self.world.scenario.destroys.then(PlanOutline::default))
            .map(Arc::new)
    }

    fn event_of(&self, resource: usize, target: &Target, response: &Response) -> CallEvent {
        if response.error.as_deref() == Some(errors::CRASH) {
            return CallEvent::Crashed(self.ledger(resource, response));
        }
        let reply = self.reply(resource, response);
        if let (None, Some(object)) = (&response.error, &reply.object) {
            self.watches
                .borrow_mut()
                .note(&target.call, object, || (resource, target.clone()));
        }
        CallEvent::Replied(reply, self.ledger(resource, response))
    }

    fn finish(
        &self,
        change: &Change,
        last: Option<Response>,
        rewrite: Option<Rewrite>,
        incident: Option<Box<Incident>>,
    ) -> Response {
        if let Some(incident) = incident {
            self.world
                .trace(|| format!("r{}: the call goes back to the engine", change.resource));
            self.origins
                .borrow_mut()
                .insert(incident.number, change.resource);
            self.scheduler.borrow_mut().record(*incident);
        }
        let cancelled = || Response {
            error: Some("Request cancelled".to_owned()),
            values: change.prior,
            ..Response::default()
        };
        let last = last.unwrap_or_else(cancelled);
        match rewrite {
            Some(Rewrite::Deleted) => Response::default(),
            Some(Rewrite::PriorValues) => Response {
                values: change.prior,
                ..last
            },
            Some(Rewrite::Made(object)) => {
                let values = object.and_then(|it| self.recorded(change, &it.values()));
                Response { values, ..last }
            }
            _ => last,
        }
    }

    /// What state gets from a failed create that unstick has recorded as having these values.
    fn recorded(&self, change: &Change, json: &Value) -> Option<Values> {
        let known = self.world.scenario.resources[change.resource]
            .of
            .parse(json);
        let mut cloud = self.world.cloud();
        let settings = Settings {
            password: known.settings.password,
            role: known.settings.role,
            guard: known.settings.guard,
            ..change.planned?.settings
        };
        let serial = cloud.find(change.resource, &known, cloud.now);
        serial
            .into_iter()
            .for_each(|it| cloud.note(change.resource, Entry::Kept(it)));
        Some(Values {
            settings,
            serial: serial.or(known.serial),
            seen: None,
        })
    }

    async fn ask(&self, resource: usize, question: Question, limit: f64) -> Answer {
        let (world, of) = (self.world, self.world.scenario.resources[resource].of);
        let response = match &question {
            Question::Import(id) => Some(Response {
                values: Some(of.stub(id)),
                ..Response::default()
            }),
            Question::Read(object) => {
                let (prior, end) = (Some(of.parse(&object.values())), world.clock.now() + limit);
                let read = Change {
                    resource,
                    op: Op::Read,
                    prior,
                    planned: None,
                };
                let response = world
                    .clock
                    .until(|| Some(end), world.call_provider(&read))
                    .await;
                world.trace(|| format!("r{resource}: unstick reads {response:?}"));
                response
            }
            Question::DataSource(..) | Question::State(..) => return Answer::Missing,
        };
        let Some((mut reply, ledger)) =
            response.map(|it| (self.reply(resource, &it), self.ledger(resource, &it)))
        else {
            return Answer::TimedOut;
        };
        (self.setup.hooks.answer)(&question, &mut reply);
        Answer::Reply(reply, ledger)
    }

    pub async fn recover(&self, incident: &Incident) -> Recovered {
        let resource = self.origins.borrow()[&incident.number];
        self.drive(
            resource,
            Recovery::of_incident(incident, self.world.clock.now()),
        )
        .await
    }

    pub async fn verify(&self, note: &Note) -> Option<Recovered> {
        let (object, (resource, target)) = self.watches.borrow_mut().take(&note.object)?;
        let recovery = Recovery::of_note(note, target, object, self.world.clock.now());
        Some(self.drive(resource, recovery).await)
    }

    async fn drive(&self, resource: usize, mut recovery: Recovery) -> Recovered {
        let (world, mut step) = (self.world, RecoveryStep::Configure);
        loop {
            let event = match step {
                RecoveryStep::Configure => {
                    RecoveryEvent::Answered(Answer::Reply(Reply::default(), Default::default()))
                }
                RecoveryStep::Ask(question, limit) => {
                    RecoveryEvent::Answered(self.ask(resource, question, limit).await)
                }
                RecoveryStep::Sleep(pause) => {
                    world.pause(&pause).await;
                    RecoveryEvent::Slept
                }
                RecoveryStep::Finish(mut recovered) => {
                    (self.setup.hooks.recovered)(recovery.target(), &mut recovered);
                    world.trace(|| format!("r{resource}: recovered as {recovered:?}"));
                    return recovered;
                }
            };
            step = recovery.advance(&self.setup.rules, world.clock.now(), event);
            world.count_step().await;
        }
    }
}
