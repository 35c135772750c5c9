//! The model cloud: what really exists, which faults are under way, and its books.

use unstick_core::Op;

use crate::scenario::{FOREVER, Request, Rival, Scenario, Trouble};
use crate::types::{Id, Settings, Type, Values, Wait};

/// Something that exists, or did. Its place in the cloud's list is its serial number.
#[derive(Debug, Clone, Copy)]
pub struct Thing {
    pub of: &'static Type,
    /// The resource that it was made for; `None` for a rival's.
    pub owner: Option<usize>,
    pub settings: Settings,
    pub born: f64,
    pub gone: f64,
    /// Its state until it is ready, and when that is.
    pub unready: (&'static str, f64),
    /// When it was last updated, and its settings until then.
    pub updated: (f64, Settings),
    /// Whether a rival has made, changed or removed it.
    pub is_meddled: bool,
    /// No read shows this.
    pub is_off: bool,
}

/// One entry in the books, which are opened anew for each command.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Entry {
    /// A request met the fault with this number.
    Met(usize),
    Sent(Op, Option<Settings>),
    /// A change took effect on this thing, and whether its request had been sent before.
    Changed(Op, usize, bool),
    /// The next update asks for nothing but what a later step adds.
    Remainder,
    RanCode(Op),
    RanProvisioner,
    /// A provider stopped the resource's thing.
    Stopped,
    /// A delete was sent without the guard that the user had set.
    Unguarded,
    WasRead,
    /// A create that was sent at this time failed with no answer.
    Unanswered(f64),
    /// unstick imported or untainted this thing.
    Kept(usize),
}

/// A change that a provider asks for.
#[derive(Debug, Clone, Copy)]
pub struct Change {
    pub resource: usize,
    pub op: Op,
    pub prior: Option<Values>,
    pub planned: Option<Values>,
}

#[derive(Debug, Clone, Copy)]
enum Due {
    /// A late change, with the thing that it was accepted for.
    Landing(Change, Option<usize>),
    Rival(Change, Rival),
}

pub struct Cloud {
    scenario: Scenario,
    pub now: f64,
    pub things: Vec<Thing>,
    /// Each entry has its time and resource.
    pub books: Vec<(f64, usize, Entry)>,
    /// When each fault began, and when it ends.
    pub spells: Vec<Option<(f64, f64)>>,
    /// The token that providers have now. Each plan gets the next.
    pub token: u32,
    /// The token that each fault has made expire.
    expired: Vec<Option<u32>>,
    /// The fault that hits every resource. Only the first can, as only it begins at the same
    /// moment for both tools.
    general: Option<usize>,
    ever_sent: Vec<(usize, Op)>,
    due: Vec<(f64, Due)>,
}

impl Cloud {
    pub fn new(scenario: &Scenario) -> Self {
        let mut cloud = Self {
            scenario: scenario.clone(),
            now: 0.0,
            things: Vec::new(),
            books: Vec::new(),
            spells: vec![None; scenario.faults.len()],
            token: 0,
            expired: vec![None; scenario.faults.len()],
            general: None,
            ever_sent: Vec::new(),
            due: Vec::new(),
        };
        for (index, resource) in scenario.resources.iter().enumerate() {
            resource
                .before
                .map(|it| cloud.make(resource.of, Some(index), it));
        }
        cloud
    }

    pub fn note(&mut self, resource: usize, entry: Entry) {
        self.books.push((self.now, resource, entry));
    }

    /// Whether an update of `resource` has taken effect in this command.
    pub fn has_updated(&self, resource: usize) -> bool {
        let mut own = self.books.iter().filter(|it| it.1 == resource);
        own.any(|it| matches!(it.2, Entry::Changed(Op::Update, ..)))
    }

    /// Brings about what has come due.
    pub fn catch_up(&mut self, now: f64) {
        self.due.sort_by(|a, b| b.0.total_cmp(&a.0));
        while let Some((time, due)) = self.due.pop_if(|it| it.0 <= now) {
            self.now = time;
            match due {
                Due::Landing(change, thing) => drop(self.land(&change, thing)),
                Due::Rival(change, rival) => self.meddle(&change, rival),
            }
        }
        self.now = now;
    }

    /// The thing that a request with these values reaches at `time`.
    pub fn find(&self, resource: usize, values: &Values, time: f64) -> Option<usize> {
        let of = self.scenario.resources[resource].of;
        let is_it = |(serial, thing): &(usize, &Thing)| match of.id {
            _ if thing.of.name != of.name || !(thing.born..thing.gone).contains(&time) => false,
            Id::Generated => values.serial == Some(*serial),
            _ => thing.settings.name == values.settings.name,
        };
        self.things.iter().enumerate().find(is_it).map(|it| it.0)
    }

    /// What a refresh of `known` gives, if it sees the cloud as it was at `time`.
    pub fn show(&self, resource: usize, known: &Values, time: f64) -> Option<Values> {
        let serial = self.find(resource, known, time)?;
        let thing = &self.things[serial];
        let (settings, status) = match thing.unready {
            _ if time < thing.updated.0 => (thing.updated.1, "ACTIVE"),
            (status, until) if time < until => (thing.settings, status),
            _ => (thing.settings, "ACTIVE"),
        };
        let (password, role) = (
            known.settings.password,
            settings.role || known.settings.role,
        );
        let settings = Settings {
            password,
            role,
            guard: known.settings.guard,
            ..settings
        };
        Some(Values {
            settings,
            serial: Some(serial),
            seen: Some((thing.born, status)),
        })
    }

    /// The trouble that a request meets, if any.
    pub fn meet(&mut self, change: &Change, request: Request) -> Option<Trouble> {
        let now = self.now;
        if request == Request::Change {
            self.ever_sent.push((change.resource, change.op));
            self.note(
                change.resource,
                Entry::Sent(change.op, change.planned.map(|it| it.settings)),
            );
        }
        let faults = &self.scenario.faults;
        let is_for = |index: &usize| {
            let fault = &faults[*index];
            let is_due = match request {
                Request::Read => {
                    fault.op == Op::Read || self.ever_sent.contains(&(fault.resource, fault.op))
                }
                _ => fault.op == change.op,
            };
            fault.resource == change.resource && fault.request == request && is_due
        };
        let goes_on = |index: &usize| {
            let lasts = self.spells[*index].is_some_and(|it| now < it.1);
            match faults[*index].trouble {
                _ if request == Request::Work => false,
                _ if faults[*index].resource != change.resource && self.general != Some(*index) => {
                    false
                }
                Trouble::Expired => self.expired[*index] == Some(self.token),
                Trouble::Down | Trouble::Misrouted => lasts,
                _ => lasts && is_for(index),
            }
        };
        // A lost answer waits for a create that can succeed, or one tool would get off lightly.
        let is_taken = || {
            change.op == Op::Create
                && change
                    .planned
                    .is_some_and(|it| self.find(change.resource, &it, now).is_some())
        };
        let begins = |index: &usize| {
            let is_lost = matches!(
                faults[*index].trouble,
                Trouble::Unanswered(_) | Trouble::Crash
            );
            self.spells[*index].is_none()
                && is_for(index)
                && !(is_lost && request == Request::Change && is_taken())
        };
        let index = (0..faults.len())
            .find(goes_on)
            .or_else(|| (0..faults.len()).find(begins))?;
        let fault = faults[index];
        if self.spells[index].is_none() {
            let is_engines = request != Request::Read
                || (fault.op == Op::Read
                    && self.ever_sent.is_empty()
                    && self.scenario.resources[fault.resource].before.is_some());
            if matches!(fault.trouble, Trouble::Down | Trouble::Expired)
                && is_engines
                && self.spells.iter().all(Option::is_none)
            {
                self.general = Some(index);
            }
            self.spells[index] = Some((now, now + fault.lasts));
            self.due.extend(
                fault
                    .rival
                    .map(|it| (now + it.delay, Due::Rival(*change, it))),
            );
            let thing = change
                .prior
                .and_then(|it| self.find(change.resource, &it, now));
            match (fault.trouble, thing) {
                (Trouble::Expired, _) => self.expired[index] = Some(self.token),
                (Trouble::Busy, Some(thing)) if self.things[thing].of.wait == Wait::Status => {
                    let status = if fault.lasts == FOREVER {
                        "FAILED"
                    } else {
                        "UPDATING"
                    };
                    let until = self.things[thing].unready.1.max(now + fault.lasts);
                    self.things[thing].unready = (status, until);
                }
                _ => {}
            }
        }
        self.note(change.resource, Entry::Met(index));
        Some(fault.trouble)
    }

    /// Accepts a change that takes effect after `delay`.
    pub fn land_later(&mut self, change: &Change, delay: f64) {
        let thing = change
            .prior
            .or(change.planned)
            .and_then(|it| self.find(change.resource, &it, self.now));
        if thing.is_some() == change.prior.is_some() {
            self.due
                .push((self.now + delay, Due::Landing(*change, thing)));
        }
        self.catch_up(self.now);
    }

    /// Makes a change to `thing`, or creates one. `None` if the name is taken, or nothing is there.
    pub fn land(&mut self, change: &Change, thing: Option<usize>) -> Option<usize> {
        let (resource, now) = (self.scenario.resources[change.resource], self.now);
        let planned = change.planned.unwrap_or_default();
        let serial = match change.op {
            Op::Create if self.find(change.resource, &planned, now).is_some() => return None,
            Op::Create => self.make(
                resource.of,
                Some(change.resource),
                Settings {
                    role: false,
                    ..planned.settings
                },
            ),
            _ => thing.filter(|it| now < self.things[*it].gone)?,
        };
        let with_role = |it: Values| Settings {
            role: true,
            guard: true,
            ..it.settings
        };
        if change.op == Op::Update && change.prior.map(with_role) == change.planned.map(with_role) {
            self.note(change.resource, Entry::Remainder);
        }
        let is_same_request = |it: &&(f64, usize, Entry)| {
            it.1 == change.resource && matches!(it.2, Entry::Sent(op, _) if op == change.op)
        };
        let is_resent = self.books.iter().filter(is_same_request).count() > 1;
        self.note(
            change.resource,
            Entry::Changed(change.op, serial, is_resent),
        );
        if resource.of.runs_code {
            self.note(change.resource, Entry::RanCode(change.op));
        }
        let (mut status, mut takes) = (
            if change.op == Op::Create {
                "DEPLOYING"
            } else {
                "UPDATING"
            },
            0.0,
        );
        if resource.waits_after(change.op) {
            let trouble = self.meet(change, Request::Work);
            takes = match self.books.last() {
                Some(&(_, _, Entry::Met(fault))) => self.scenario.faults[fault].lasts,
                _ => resource.takes,
            };
            status = match trouble {
                Some(Trouble::Stockout) => "ERROR",
                Some(Trouble::Broken) => "FAILED",
                _ => status,
            };
        }
        let thing = &mut self.things[serial];
        if change.op == Op::Delete {
            thing.gone = thing.gone.min(now + takes);
            thing.unready = ("DESTROYING", FOREVER);
            return Some(serial);
        }
        if let Some(prior) = change.prior {
            thing.updated = (now, thing.settings);
            // A provider sends only what differs from state, and the password is no exception.
            let sends_password = prior.settings.password != planned.settings.password;
            let password = if sends_password {
                planned.settings
            } else {
                thing.settings
            }
            .password;
            thing.settings = Settings {
                password,
                role: thing.settings.role,
                ..planned.settings
            };
        }
        if resource.waits_after(change.op) && thing.gone == FOREVER {
            thing.unready = (status, now + takes);
        }
        Some(serial)
    }

    /// Removes the dependents that block deletes.
    pub fn drain(&mut self) {
        for (fault, spell) in self.scenario.faults.iter().zip(&mut self.spells) {
            if let (Trouble::InUse, Some(spell)) = (fault.trouble, spell) {
                spell.1 = self.now;
            }
        }
    }

    fn make(&mut self, of: &'static Type, owner: Option<usize>, settings: Settings) -> usize {
        let (born, is_meddled) = (self.now, owner.is_none());
        let (unready, updated) = (("", 0.0), (0.0, settings));
        self.things.push(Thing {
            of,
            owner,
            settings,
            born,
            gone: FOREVER,
            unready,
            updated,
            is_meddled,
            is_off: false,
        });
        self.things.len() - 1
    }

    fn meddle(&mut self, change: &Change, rival: Rival) {
        let values = change.prior.or(change.planned).unwrap_or_default();
        match self
            .find(change.resource, &values, self.now)
            .map(|it| &mut self.things[it])
        {
            Some(thing) if rival.edits => {
                (thing.settings.size, thing.settings.ports, thing.is_meddled) = (7, 3, true);
                return;
            }
            // Its replacement would take minutes, which the model does not have a rival spend.
            Some(thing) if (thing.of.id, thing.of.wait) == (Id::Name, Wait::Status) => return,
            Some(thing) if change.op != Op::Create && thing.born == 0.0 => {
                (thing.gone, thing.is_meddled) = (self.now, true)
            }
            None if !rival.edits => {}
            _ => return,
        }
        let size = if rival.copies {
            values.settings.size
        } else {
            40 + self.things.len() as u8
        };
        self.make(
            self.scenario.resources[change.resource].of,
            None,
            Settings {
                size,
                ..values.settings
            },
        );
    }
}
