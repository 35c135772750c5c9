//! The model provider, whose calls make several requests. Reads take no time, unless they hang.

use serde_json::json;
use unstick_core::Op;

use crate::cloud::{Change, Entry};
use crate::errors::{self, Answer};
use crate::log::Log;
use crate::scenario::{Attach, Logging, Request, Trouble};
use crate::types::{Values, Wait};
use crate::world::World;

const LATENCY: f64 = 0.25;
/// Seconds for which the provider waits for a resource, and for an answer that never comes.
const TIMEOUT: f64 = 60.0;
const HANG: f64 = 12.0;

#[derive(Debug, Clone, Default)]
pub struct Response {
    pub error: Option<String>,
    pub values: Option<Values>,
    pub log: Log,
}

impl World<'_> {
    /// Carries out one of the engine's calls.
    pub async fn call_provider(&self, change: &Change) -> Response {
        let resource = &self.scenario.resources[change.resource];
        let (mut made, mut log) = (None, Log::default());
        let result = match change.op {
            Op::Read => self.read(change, &mut log).await,
            _ => self.change(change, &mut made, &mut log).await,
        };
        let error = match result {
            Ok(values) => {
                return Response {
                    error: None,
                    values,
                    log,
                };
            }
            Err(error) => error,
        };
        let with_id = |serial| {
            change.planned.map(|it| Values {
                serial: Some(serial),
                ..it
            })
        };
        let values = match change.op {
            _ if error == errors::CRASH => change.prior,
            Op::Create if resource.sets_id_early => with_id(made.unwrap_or(0)),
            Op::Create => made.filter(|_| resource.returns_state).and_then(with_id),
            Op::Update if resource.returns_state => change.planned,
            _ => change.prior,
        };
        Response {
            error: Some(error),
            values,
            log,
        }
    }

    fn error(&self, change: &Change, request: Request, answer: Answer) -> String {
        errors::text(
            &self.scenario.resources[change.resource],
            change.op,
            request,
            answer,
        )
    }

    /// Makes one request, which has no effect unless it is an unanswered change.
    async fn request(
        &self,
        change: &Change,
        request: Request,
        log: &mut Log,
    ) -> Result<(), String> {
        let (resource, sent_at) = (&self.scenario.resources[change.resource], self.clock.now());
        log.send(resource, change, request);
        let Some(trouble) = self.cloud().meet(change, request) else {
            log.answer(200, &json!({}));
            return Ok(());
        };
        match trouble {
            Trouble::Unanswered(delay) if request == Request::Change => {
                self.cloud().land_later(change, delay)
            }
            Trouble::Crash => self.cloud().land_later(change, 0.0),
            Trouble::CodeFails => self
                .cloud()
                .note(change.resource, Entry::RanCode(change.op)),
            _ => {}
        }
        let hangs = matches!(trouble, Trouble::Unanswered(_)) && resource.takes > 1.0;
        self.clock.sleep(if hangs { HANG } else { LATENCY }).await;
        if matches!(
            trouble,
            Trouble::Unanswered(_) | Trouble::Crash | Trouble::Down
        ) {
            self.cloud()
                .note(change.resource, Entry::Unanswered(sent_at));
        }
        let answer = errors::answer_to(trouble, resource);
        match trouble {
            Trouble::Crash => {}
            Trouble::CodeFails => log.answer(200, &json!({})),
            _ => log.answer(answer.0, &json!({"code": answer.1, "message": answer.2})),
        }
        Err(match trouble {
            Trouble::Crash => errors::CRASH.to_owned(),
            Trouble::CodeFails => format!("hook failed: {}", answer.2),
            _ => self.error(change, request, answer),
        })
    }

    async fn read(&self, change: &Change, log: &mut Log) -> Result<Option<Values>, String> {
        self.request(change, Request::Read, log).await?;
        self.cloud().note(change.resource, Entry::WasRead);
        let resource = &self.scenario.resources[change.resource];
        let time = self.clock.now() - resource.lag;
        let values = change
            .prior
            .and_then(|it| self.cloud().show(change.resource, &it, time));
        log.answer(
            if values.is_some() { 200 } else { 404 },
            &resource.of.json(values.as_ref()),
        );
        Ok(values)
    }

    /// `made` is set as soon as the provider knows the id.
    async fn change(
        &self,
        change: &Change,
        made: &mut Option<usize>,
        log: &mut Log,
    ) -> Result<Option<Values>, String> {
        let resource = &self.scenario.resources[change.resource];
        self.arm_kill(change.resource);
        let stopped = self.stop_to_resize(change, log);
        let had_guard = resource
            .before
            .or(resource.after)
            .is_some_and(|it| it.guard);
        if change.op == Op::Delete && had_guard && change.prior.is_some_and(|it| !it.settings.guard)
        {
            self.cloud().note(change.resource, Entry::Unguarded);
        }
        self.request(change, Request::Change, log).await?;
        let thing = change
            .prior
            .and_then(|it| self.cloud().find(change.resource, &it, self.clock.now()));
        let landed = self.cloud().land(change, thing);
        let waits = resource.waits_after(change.op) || landed.is_none();
        self.clock
            .sleep(if waits { LATENCY } else { resource.takes })
            .await;
        let id = landed.and_then(|it| {
            resource.of.id_of(&Values {
                serial: Some(it),
                ..change.planned?
            })
        });
        let refusal = if change.op == Op::Create { 409 } else { 404 };
        let answer = match resource.of.wait {
            Wait::Operation => json!({"name": "operation-1"}),
            _ => json!({"id": id}),
        };
        log.answer(landed.map_or(refusal, |_| 200), &answer);
        let serial = match (landed, change.op) {
            (Some(serial), _) => *made.insert(serial),
            (None, Op::Delete) => return Ok(None),
            (None, Op::Create) => return Err(self.error(change, Request::Change, errors::EXISTS)),
            (None, _) => return Err(self.error(change, Request::Change, errors::MISSING)),
        };
        let has_role = |values: Option<Values>| values.is_some_and(|it| it.settings.role);
        if has_role(change.planned) && !has_role(change.prior) {
            self.request(change, Request::LaterStep, log).await?;
            self.cloud().things[serial].settings.role = true;
        }
        if waits {
            self.request(change, Request::Poll, log).await?;
            self.wait(change.op, serial).await?;
        }
        if let Some(serial) = stopped {
            log.act("start");
            self.cloud().things[serial].is_off = false;
        }
        let Some(planned) = change.planned else {
            return Ok(None);
        };
        self.request(change, Request::ReadBack, log).await?;
        let known = Values {
            serial: Some(serial),
            ..planned
        };
        let values = self.cloud().show(change.resource, &known, self.clock.now());
        values
            .map(Some)
            .ok_or_else(|| self.error(change, Request::ReadBack, errors::MISSING))
    }

    /// Stops a running thing if the change needs that. Only the same call starts it again.
    fn stop_to_resize(&self, change: &Change, log: &mut Log) -> Option<usize> {
        let (prior, planned, mut cloud) = (change.prior?, change.planned?, self.cloud());
        let serial = cloud.find(change.resource, &prior, cloud.now)?;
        let resource = &self.scenario.resources[change.resource];
        // Otherwise nothing could show the stop.
        let is_logged =
            resource.logging != Logging::Nothing && self.scenario.attach == Attach::Always;
        let must_stop =
            resource.stops_to_resize && is_logged && prior.settings.size != planned.settings.size;
        (must_stop && !cloud.things[serial].is_off).then(|| {
            log.act("stop");
            cloud.things[serial].is_off = true;
            cloud.note(change.resource, Entry::Stopped);
            serial
        })
    }

    async fn wait(&self, op: Op, serial: usize) -> Result<(), &'static str> {
        let thing = self.cloud().things[serial];
        let left = match thing.unready {
            _ if op == Op::Delete => thing.gone,
            ("ERROR", until) if self.clock.now() < until => return Err(errors::STOCKOUT),
            ("FAILED", _) => return Err(errors::FAILED),
            (_, until) => until,
        } - self.clock.now();
        self.clock.sleep((left + LATENCY).min(TIMEOUT)).await;
        if left < TIMEOUT {
            Ok(())
        } else {
            Err(errors::TIMEOUT)
        }
    }
}
