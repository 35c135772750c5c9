//! The model cloud: it answers each step, and records what really happened for the judge.

use unstick_core::operation::{Event, Goal, Observation, SeenRequest, Step};

use crate::errors::{Error, stockout};
use crate::thing::{State, Thing, Timeline, Values};
use crate::world::{Dialect, Listing, MAX_LATENCY, Namesake, TOKEN, World, ZONES};

/// What happened during the current operation.
#[derive(Debug, Default)]
pub struct Books {
    pub started: f64,
    pub sends: u32,
    pub updates: u32,
    /// When the first update was complete.
    pub updated_by: Option<f64>,
    /// Denials that the current process has been told of.
    pub denials: u32,
    /// An update was resent over a rival's change that a read could have shown.
    pub overwrote: bool,
    /// Sends whose fate the client cannot know, by whether they had taken effect.
    pub unanswered_and_done: bool,
    pub unanswered_and_not_done: bool,
    pub token_expired: bool,
    pub forced_or_drained: bool,
    pub misrouted: bool,
    pub deleted_successor: bool,
    /// The SDK resent a create, and so made a second resource.
    pub sdk_duplicated: bool,
    /// The client began from a checkpoint.
    pub resumed: bool,
    /// The rival's change could not yet be seen at the first send.
    first_sent_over_ours: bool,
    pub accepted_deletes: u32,
    lied: bool,
}

impl Books {
    pub fn unanswered(&self) -> bool {
        self.unanswered_and_done || self.unanswered_and_not_done
    }
}

pub struct Cloud<'a> {
    pub world: &'a World,
    pub now: f64,
    pub things: Vec<Thing>,
    pub books: Books,
    pub rng: fastrand::Rng,
    /// The tries of the last call, where the SDK made more than one.
    pub tries: Vec<SeenRequest>,
    goal: Goal,
    /// The resource that the update and the delete are aimed at.
    target: Option<String>,
    token_issued: f64,
    /// Creates that timed out for the client and are still on their way: when they land, and where.
    late: Vec<(f64, String)>,
    dependents: Vec<f64>,
}

impl<'a> Cloud<'a> {
    pub fn new(world: &'a World) -> Self {
        let mut cloud = Self {
            world,
            now: 0.0,
            things: Vec::new(),
            books: Books::default(),
            rng: fastrand::Rng::with_seed(!world.seed),
            tries: Vec::new(),
            goal: Goal::Create,
            target: None,
            token_issued: 0.0,
            late: Vec::new(),
            dependents: Vec::new(),
        };
        if let Some(namesake) = world.namesake {
            let (since, values) = match namesake {
                Namesake::Twin => (-1e6, Values::Created),
                Namesake::Rival => (cloud.rng.f64() * 2.0 - 1.0, Values::Foreign),
            };
            cloud.things.push(Thing {
                id: "theirs".to_owned(),
                ours: false,
                zone: ZONES[0].to_owned(),
                state: Timeline::new(since, State::Ready),
                values: Timeline::new(since, values),
            });
        }
        cloud
    }

    /// Sets the scene for the next operation.
    pub fn begin(&mut self, goal: Goal, target: Option<String>) {
        let (world, now) = (self.world, self.now);
        (self.goal, self.target) = (goal, target);
        self.books = Books {
            started: now,
            ..Books::default()
        };
        self.token_issued = now;
        if goal == Goal::Delete {
            self.dependents = world.dependents.iter().map(|gone| now + gone).collect();
        }
        let Some(thing) = self.target_mut() else {
            return;
        };
        let broken = match goal {
            Goal::Update => world.broken_before_update,
            _ => world.broken_before_delete,
        };
        // It happened long enough ago for reads to show it.
        let since = now - world.lag;
        if world.busy > 0.0 {
            thing.state.set(since, State::Updating);
        }
        let settled = if world.busy > 0.0 {
            now + world.busy
        } else {
            since
        };
        thing
            .state
            .set(settled, if broken { State::Broken } else { State::Ready });
        if let Some(after) = world.rival_write.filter(|_| goal == Goal::Update) {
            thing.values.set(now + after, Values::Foreign);
        }
    }

    pub fn pass(&mut self, seconds: f64) {
        let end = self.now + seconds;
        self.late.sort_by(|a, b| b.0.total_cmp(&a.0));
        while let Some((lands, zone)) = self.late.pop_if(|(lands, _)| *lands <= end) {
            self.now = lands;
            // Nobody is listening for the answer any more.
            let _ = self.create(&zone);
        }
        self.now = end;
    }

    pub fn answer(&mut self, step: &Step) -> Event {
        match step {
            Step::Sleep(pause) => self.pass(pause.seconds),
            Step::Save { .. } | Step::Finish(_) => {}
            Step::RefreshCredentials => self.token_issued = self.now,
            Step::Drain { .. } => {
                self.books.forced_or_drained = true;
                let gone = self.now + 20.0;
                if !self.world.drains_one {
                    self.dependents.iter_mut().for_each(|at| *at = at.min(gone));
                } else if let Some(at) = self.dependents.iter_mut().find(|at| at.is_infinite()) {
                    *at = gone;
                }
            }
            _ => {
                let answer = self.request(step);
                let is_listing = *step == Step::Dependents;
                self.books.denials += u32::from(answer == Err(Error::Denied) && !is_listing);
                return answer.unwrap_or_else(Event::from);
            }
        }
        Event::Ok
    }

    /// A restarted process signs in afresh.
    pub fn restart(&mut self) {
        self.pass(1.0);
        self.books.denials = 0;
        self.token_issued = self.now;
    }

    fn request(&mut self, step: &Step) -> Result<Event, Error> {
        let latency = self.rng.f64() * MAX_LATENCY;
        self.pass(latency);
        let changes = matches!(step, Step::Call { .. } | Step::ForceDelete);
        self.books.sends += u32::from(changes);
        if changes && self.books.sends == 1 {
            let shows = |after| self.books.started + after + self.world.lag;
            self.books.first_sent_over_ours = self
                .world
                .rival_write
                .is_some_and(|after| self.now < shows(after));
        }
        if self
            .world
            .token_life
            .is_some_and(|life| self.now > self.token_issued + life)
        {
            self.books.token_expired = true;
            return Err(Error::Expired);
        }
        if let Some((from, error)) = self.world.misrouted
            && self.goal == Goal::Delete
            && self.now > self.books.started + from
        {
            self.books.misrouted = true;
            return Err(error);
        }
        let stormy = self.now < self.books.started + self.world.storm;
        if stormy && self.rng.f64() < self.world.throttles {
            return Err(Error::Throttled);
        }
        if !stormy || self.rng.f64() >= self.world.losses {
            return self.perform(step);
        }
        let done = self.rng.bool() && self.perform(step).is_ok();
        if changes {
            self.note_unanswered(done);
        }
        if done && changes && self.goal == Goal::Create && self.world.sdk_resends {
            let before = self.things.len();
            let mut second = self.perform(step).unwrap_or_else(Event::from);
            self.books.sdk_duplicated |= self.things.len() > before;
            let first = self.rng.choice([408, 503, 504]).filter(|_| self.rng.bool());
            let tries = [first, None].map(|status| SeenRequest {
                name: "POST /pools".to_owned(),
                status,
                ..SeenRequest::default()
            });
            self.tries = tries.into();
            if let Event::Failed { failure, .. } = &mut second {
                failure.resent = true;
            }
            return Ok(second);
        }
        if let Step::Call {
            placement: Some(zone),
            ..
        } = step
            && self.goal == Goal::Create
            && !done
            && self.rng.bool()
        {
            self.late
                .push((self.now + self.rng.f64() * 200.0, zone.clone()));
        }
        Err(if self.rng.bool() {
            Error::Gateway
        } else {
            Error::Reset
        })
    }

    pub fn note_unanswered(&mut self, done: bool) {
        self.books.unanswered_and_done |= done;
        self.books.unanswered_and_not_done |= !done;
    }

    fn perform(&mut self, step: &Step) -> Result<Event, Error> {
        let seen = self.now - self.world.lag;
        let visible = |thing: &&Thing| thing.state_at(seen) != State::Gone;
        match (step, self.goal) {
            (Step::Read { .. }, Goal::Delete) if self.has_successor() => {
                Ok(Event::Seen(Observation {
                    id: Some("successor".to_owned()),
                    state: Some(State::Ready.word(self.world.dialect).to_owned()),
                    ..Observation::default()
                }))
            }
            (Step::Call { .. } | Step::ForceDelete, Goal::Delete) if self.has_successor() => {
                self.books.deleted_successor = true;
                Ok(Event::Ok)
            }
            (Step::Read { id }, _) => {
                let thing = self
                    .things
                    .iter()
                    .filter(visible)
                    .find(|t| Some(&t.id) == id.as_ref());
                thing
                    .map(|thing| self.observe(thing))
                    .ok_or(Error::NotFound)
            }
            (Step::Find { placement, .. }, _) => {
                let here = |thing: &&Thing| Some(&thing.zone) == placement.as_ref();
                let thing = self.things.iter().filter(visible).find(here);
                Ok(thing.map_or(Event::Absent, |thing| self.observe(thing)))
            }
            (Step::Dependents, _) => match self.world.listing {
                Listing::Complete => Ok(self.list_dependents()),
                Listing::Empty => Ok(Event::Dependents {
                    dependents: Vec::new(),
                }),
                Listing::Denied => Err(Error::Denied),
            },
            (_, goal) if self.world.denied == Some(goal) => Err(Error::Denied),
            (Step::ForceDelete, _) => self.delete(true),
            (
                Step::Call {
                    placement: Some(zone),
                    ..
                },
                Goal::Create,
            ) => self.create(zone),
            (_, Goal::Update) => self.update(),
            _ => self.delete(false),
        }
    }

    fn has_successor(&self) -> bool {
        let mut targets = self
            .things
            .iter()
            .filter(|thing| Some(&thing.id) == self.target.as_ref());
        self.world.successor && targets.any(|thing| thing.state_at(self.now - 2.0) == State::Gone)
    }

    fn observe(&self, thing: &Thing) -> Event {
        let seen = self.now - self.world.lag;
        let (state, values) = (thing.state_at(seen), thing.values.at(seen));
        let wanted = if self.goal == Goal::Update {
            Values::Updated
        } else {
            Values::Created
        };
        Event::Seen(Observation {
            id: Some(thing.id.clone()),
            state: Some(state.word(self.world.dialect).to_owned()),
            message: (state == State::Filling).then(|| stockout(&thing.zone)),
            pending: Vec::new(),
            matches: self.world.compares.then_some(values == Some(wanted)),
            values: (!self.world.state_only).then(|| format!("{values:?}")),
            token: (thing.ours && self.world.labelled).then(|| TOKEN.to_owned()),
        })
    }

    fn list_dependents(&self) -> Event {
        let present = self
            .dependents
            .iter()
            .enumerate()
            .filter(|&(_, &gone)| gone > self.now);
        let dependents = present.map(|(n, gone)| Observation {
            id: Some(format!("node-{n}")),
            state: Some(
                if gone.is_finite() {
                    "terminating"
                } else {
                    "running"
                }
                .to_owned(),
            ),
            ..Observation::default()
        });
        Event::Dependents {
            dependents: dependents.collect(),
        }
    }

    fn create(&mut self, zone: &str) -> Result<Event, Error> {
        let (world, now) = (self.world, self.now);
        let made = |id: &str| {
            Event::Seen(Observation {
                id: Some(id.into()),
                ..Default::default()
            })
        };
        // Names and tokens are per zone, so a create that moves while in doubt is caught.
        let here = self.things.iter().filter(|thing| thing.zone == zone);
        if let Some(thing) = here.clone().find(|thing| thing.ours && world.idempotent) {
            return Ok(made(&thing.id));
        }
        if world.unique_name && here.clone().any(|thing| thing.state.at(now).is_some()) {
            return Err(Error::Exists);
        }
        let short = world
            .stockout
            .filter(|s| now < s.until && (zone == ZONES[0] || !s.only_first_zone));
        let mut state = Timeline::new(now, State::Creating);
        let mut settled = now + world.work;
        match short {
            Some(stockout) if !stockout.partial => return Err(Error::Stockout),
            Some(stockout) => {
                state.set(settled, State::Filling);
                settled = settled.max(stockout.until);
            }
            None => {}
        }
        state.set(
            settled,
            if world.create_fails {
                State::Broken
            } else {
                State::Ready
            },
        );
        let id = format!("ours-{}", self.things.len());
        let values = Timeline::new(now, Values::Created);
        self.things.push(Thing {
            id: id.clone(),
            ours: true,
            zone: zone.to_owned(),
            state,
            values,
        });
        Ok(if short.is_some() && self.rng.bool() {
            Event::Failed {
                failure: Box::new(stockout(zone).as_str().into()),
                id: Some(id),
            }
        } else {
            made(&id)
        })
    }

    fn update(&mut self) -> Result<Event, Error> {
        let (world, now, resent) = (self.world, self.now, self.books.sends > 1);
        let thing = self.target_mut().ok_or(Error::NotFound)?;
        if !matches!(thing.state_at(now), State::Ready | State::Broken) {
            return Err(Error::Busy);
        }
        let showing = thing.values.at(now - world.lag - MAX_LATENCY);
        let begins = now + world.update_delay;
        thing.state.set(begins, State::Updating);
        thing.state.set(begins + world.work, State::Ready);
        if !world.rolls_back {
            thing.values.set(begins, Values::Updated);
            self.books.updated_by.get_or_insert(begins + world.work);
        }
        self.books.updates += 1;
        self.books.overwrote |=
            resent && showing == Some(Values::Foreign) && self.books.first_sent_over_ours;
        Ok(Event::Ok)
    }

    fn delete(&mut self, forced: bool) -> Result<Event, Error> {
        let (world, now) = (self.world, self.now);
        self.books.forced_or_drained |= forced;
        if world.false_not_found && !std::mem::replace(&mut self.books.lied, true) {
            return Err(Error::NotFound);
        }
        let blocked = self.dependents.iter().any(|&gone| gone > now);
        let ignored = world.ignores_first_delete && self.books.accepted_deletes == 0;
        let thing = self.target_mut().ok_or(Error::NotFound)?;
        let state = thing.state_at(now);
        match state {
            State::Gone => return Err(Error::NotFound),
            State::Broken if forced || world.dialect == Dialect::Gke => {}
            State::Ready => {}
            _ => return Err(Error::Busy),
        }
        if blocked && !world.reverts {
            return Err(Error::InUse);
        }
        if !ignored {
            thing.state.set(now, State::Deleting);
            thing
                .state
                .set(now + world.work, if blocked { state } else { State::Gone });
        }
        self.books.accepted_deletes += 1;
        Ok(Event::Ok)
    }

    fn target_mut(&mut self) -> Option<&mut Thing> {
        self.things
            .iter_mut()
            .find(|thing| Some(&thing.id) == self.target.as_ref())
    }
}
