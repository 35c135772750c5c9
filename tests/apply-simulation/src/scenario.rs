//! All that a seed decides: the configuration, the command, and the faults that lie in wait.

use fastrand::Rng;
use unstick_core::Op;

use crate::types::{FIREWALL, Id, Settings, TYPES, Type, Wait};

pub const FOREVER: f64 = f64::INFINITY;

#[derive(Debug, Clone, Copy)]
pub struct Resource {
    pub of: &'static Type,
    /// What the cloud has at the start.
    pub before: Option<Settings>,
    /// What the configuration asks for.
    pub after: Option<Settings>,
    pub is_tainted: bool,
    /// Whether state lacks it at the start, and the configuration has an `import` block.
    pub is_imported: bool,
    /// Whether the user changes its size after the first command.
    pub is_resized: bool,
    pub creates_first: bool,
    pub depends_on: Option<usize>,
    pub has_destroy_provisioner: bool,
    /// Whether its provider's errors name the request that failed.
    pub names_requests: bool,
    /// Whether a create that fails halfway gives state back, and a failed update the planned values.
    pub returns_state: bool,
    /// Whether a create gives state back even if its first request failed.
    pub sets_id_early: bool,
    pub logging: Logging,
    /// Whether its provider stops it for a change of size, and starts it again in the same call.
    pub stops_to_resize: bool,
    /// Seconds by which reads lag.
    pub lag: f64,
    /// Seconds that a change takes.
    pub takes: f64,
}

/// What a provider's log shows of its requests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Logging {
    Nothing,
    Exact,
    /// No answer can be told from the answers to other requests.
    Unpaired,
    /// The first request of a call may be another call's.
    Mingled,
}

/// The parts of a provider's call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Request {
    Change,
    /// The cloud's work on a change that it has accepted.
    Work,
    LaterStep,
    Poll,
    ReadBack,
    /// A refresh, by the engine or by unstick.
    Read,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trouble {
    Throttled,
    Busy,
    InUse,
    /// Something that the request needs is not visible.
    Invisible,
    Expired,
    Down,
    Denied,
    Unheard,
    /// A proxy's 404, or a missing parent.
    Misrouted,
    /// No answer comes, and the change lands after so many seconds.
    Unanswered(f64),
    Crash,
    /// The user's code runs, and fails with words that read like a refusal.
    CodeFails,
    Stockout,
    Slow,
    Broken,
}

/// What somebody else does, so many seconds after a fault begins.
#[derive(Debug, Clone, Copy)]
pub struct Rival {
    pub delay: f64,
    /// Whether they change the resource that is there, rather than make their own.
    pub edits: bool,
    /// Whether theirs has the same settings as ours.
    pub copies: bool,
}

/// It begins when its request is first made, in whichever command, so both tools meet it.
#[derive(Debug, Clone, Copy)]
pub struct Fault {
    pub resource: usize,
    /// For a read, the change that must have been sent first.
    pub op: Op,
    pub request: Request,
    pub trouble: Trouble,
    pub lasts: f64,
    pub rival: Option<Rival>,
}

/// What becomes of the first command's inputs once they have been read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Steady,
    VariablesEdited,
    ConfigurationEdited,
    /// The variables come through a pipe. Their defaults ask for no resources.
    ReadOnce,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attach {
    Always,
    OnlyToPlans,
    Never,
}

/// Somebody else holds the state's lock when one of the first command's runs starts.
#[derive(Debug, Clone, Copy)]
pub struct Lock {
    pub run: u32,
    pub lasts: f64,
    pub writes_state: bool,
}

#[derive(Debug, Clone)]
pub struct Scenario {
    pub seed: u64,
    pub resources: Vec<Resource>,
    pub faults: Vec<Fault>,
    pub parallelism: usize,
    pub has_local_backend: bool,
    pub saves_plan: bool,
    pub destroys: bool,
    pub attach: Attach,
    pub input: Input,
    pub lock: Option<Lock>,
    /// A kill comes so many seconds after the first change of this resource is sent.
    pub kill: Option<(usize, f64)>,
    /// Seconds between commands.
    pub pause: f64,
}

const LOGGING: [Logging; 7] = {
    use Logging::*;
    [Nothing, Nothing, Exact, Exact, Exact, Unpaired, Mingled]
};

fn pick<T: Copy>(rng: &mut Rng, all: &[T]) -> T {
    all[rng.usize(..all.len())]
}

fn one_in(rng: &mut Rng, count: u8) -> bool {
    rng.u8(..count) == 0
}

impl Scenario {
    pub fn of(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mut resources =
            Vec::from_iter((0..rng.usize(1..=3)).map(|it| Resource::random(rng, it)));
        let last = resources[resources.len() - 1];
        if last.after.is_none() && last.of.id != Id::Generated && rng.bool() {
            // A rename: the plan creates the name that it deletes, in no order.
            let (before, after, size) = (None, last.before, rng.u8(1..=2));
            let after = after.map(|it| Settings { size, ..it });
            resources.push(Resource {
                before,
                after,
                depends_on: None,
                ..last
            });
        }
        let destroys = one_in(rng, 12) && !resources.iter().any(|it| it.is_imported);
        for resource in resources.iter_mut().filter(|_| destroys) {
            resource.after = None;
        }
        let count = pick(rng, &[0, 1, 1, 1, 1, 1, 2, 2, 2, 3]);
        let edits = [
            Input::VariablesEdited,
            Input::ConfigurationEdited,
            Input::ReadOnce,
        ];
        let detached = [Attach::OnlyToPlans, Attach::Never];
        Self {
            faults: (0..count).map(|_| Fault::random(rng, &resources)).collect(),
            parallelism: pick(rng, &[1, 2, 10, 10]),
            has_local_backend: rng.bool(),
            saves_plan: one_in(rng, 4),
            attach: if one_in(rng, 6) {
                pick(rng, &detached)
            } else {
                Attach::Always
            },
            input: if one_in(rng, 8) {
                pick(rng, &edits)
            } else {
                Input::Steady
            },
            lock: one_in(rng, 10).then(|| Lock {
                run: rng.u32(..4),
                lasts: 20.0 * rng.f64(),
                writes_state: one_in(rng, 3),
            }),
            kill: one_in(rng, 5).then(|| {
                (
                    rng.usize(..resources.len()),
                    pick(rng, &[3.0, 15.0, 90.0]) * rng.f64(),
                )
            }),
            pause: pick(rng, &[60.0, 3600.0]),
            seed,
            resources,
            destroys,
        }
    }
}

impl Resource {
    fn random(rng: &mut Rng, index: usize) -> Self {
        let (name, password, role) = (index as u8, u8::from(one_in(rng, 4)), one_in(rng, 4));
        let extra = &mut rng.clone().fork();
        let old = Settings {
            name,
            zone: 1,
            size: 1,
            ports: 1,
            password,
            role,
            guard: one_in(extra, 4),
        };
        let of = match &TYPES[rng.usize(..TYPES.len())] {
            of if of.name == "sim_widget" && extra.bool() => &FIREWALL,
            of => of,
        };
        let updates = [
            Settings { size: 2, ..old },
            Settings { ports: 0, ..old },
            Settings { password: 2, ..old },
            Settings {
                size: 2,
                password: 2,
                role: true,
                ..old
            },
        ];
        let change = rng.u8(..16);
        let (before, after) = match change {
            0..=4 => (None, Some(old)),
            5..=8 => (Some(old), Some(pick(rng, &updates))),
            9..=11 => (Some(old), None),
            12 => (Some(old), Some(Settings { zone: 2, ..old })),
            13 => (
                Some(old),
                Some(Settings {
                    name: name + 10,
                    ..old
                }),
            ),
            _ => (Some(old), Some(old)),
        };
        Self {
            is_tainted: change == 14,
            is_imported: change == 15 && rng.bool(),
            is_resized: one_in(rng, 8),
            creates_first: change == 13,
            depends_on: (index > 0 && change != 13 && one_in(rng, 3)).then(|| rng.usize(..index)),
            has_destroy_provisioner: one_in(rng, 10),
            names_requests: !one_in(rng, 3),
            returns_state: !one_in(rng, 3),
            sets_id_early: of.id != Id::Generated && one_in(rng, 8),
            lag: if one_in(rng, 6) {
                20.0 * rng.f64()
            } else {
                0.0
            },
            takes: 0.3 + pick(rng, &[1.0, 1.0, 25.0]) * rng.f64(),
            stops_to_resize: one_in(extra, 4),
            logging: pick(&mut rng.clone(), &LOGGING),
            of,
            before,
            after,
        }
    }

    /// The changes that the first plan has for it.
    pub fn ops(&self) -> &'static [Op] {
        match (self.before, self.after) {
            (None, None) => &[],
            (None, Some(_)) => &[Op::Create],
            (Some(_), None) => &[Op::Delete],
            (Some(old), Some(new)) if self.is_tainted || !old.can_become(new) => {
                &[Op::Create, Op::Delete]
            }
            (old, new) if old == new => &[],
            _ => &[Op::Update],
        }
    }

    pub fn waits_after(&self, op: Op) -> bool {
        match self.of.wait {
            Wait::Token => op == Op::Create,
            wait => wait != Wait::Nothing,
        }
    }
}

impl Settings {
    /// Whether an update can make the change.
    pub fn can_become(self, new: Self) -> bool {
        (self.name, self.zone) == (new.name, new.zone)
    }
}

impl Fault {
    fn random(rng: &mut Rng, resources: &[Resource]) -> Self {
        use Trouble::*;
        let index = rng.usize(..resources.len());
        let resource = &resources[index];
        let is_idle = resource.ops().is_empty() || one_in(rng, 15);
        let op = if is_idle {
            Op::Read
        } else {
            pick(rng, resource.ops())
        };
        let waits = resource.waits_after(op);
        let request = match rng.u8(..12) {
            _ if is_idle => Request::Read,
            0 => Request::Read,
            1 if op != Op::Delete && resource.after.is_some_and(|it| it.role) => Request::LaterStep,
            2 if op != Op::Delete => Request::ReadBack,
            3 if waits => Request::Poll,
            4..=6 if waits => Request::Work,
            _ => Request::Change,
        };
        let common = [
            Throttled,
            Throttled,
            Expired,
            Down,
            Denied,
            Unheard,
            Misrouted,
            Unanswered(FOREVER),
        ];
        let late = Unanswered(30.0 * rng.f64());
        let trouble = match (request, op) {
            (Request::Work, Op::Delete) => Slow,
            (Request::Work, _) if resource.of.wait == Wait::Status => {
                pick(rng, &[Slow, Stockout, Broken])
            }
            (Request::Work, _) => Slow,
            (Request::Change, _) if resource.of.runs_code && one_in(rng, 3) => CodeFails,
            (Request::Change, _) if one_in(rng, 3) => {
                pick(rng, &[Unanswered(0.0), Unanswered(0.0), late, Crash])
            }
            (Request::Change, Op::Create) if one_in(rng, 4) => pick(rng, &[Invisible, Stockout]),
            (Request::Change, Op::Update) if one_in(rng, 4) => Busy,
            (Request::Change, Op::Delete) if rng.bool() => pick(rng, &[Busy, InUse]),
            _ => pick(rng, &common),
        };
        let lasts = match (trouble, request) {
            (Unanswered(_) | Crash | Expired, _) => 0.0,
            (Broken, _) => FOREVER,
            (Slow | Stockout, Request::Work) => pick(rng, &[90.0, 90.0, 200.0, FOREVER]),
            (Busy, _) if op == Op::Delete && one_in(rng, 8) => FOREVER,
            (Down | Invisible | Denied | Unheard | Misrouted | InUse, _) if one_in(rng, 4) => {
                FOREVER
            }
            _ => pick(rng, &[0.0, 4.0, 15.0, 50.0]),
        };
        let has_rival = request == Request::Change && resource.lag == 0.0 && one_in(rng, 4);
        // Otherwise nothing could tell a copy from ours.
        let can_tell = !resource.sets_id_early && (op == Op::Create || resource.of.id != Id::Name);
        let rival = has_rival.then(|| Rival {
            delay: 0.01 + pick(rng, &[0.0, 3.0, 15.0]) * rng.f64(),
            edits: op == Op::Update && rng.bool(),
            copies: rng.bool() && can_tell,
        });
        let rival = rival.filter(|it| it.edits || resource.of.id != Id::Generated);
        Self {
            resource: index,
            op,
            request,
            trouble,
            lasts,
            rival,
        }
    }
}
