//! What a seed decides: how the cloud behaves, what the client can do, and which faults occur.

use unstick_core::operation::{Abilities, Goal, Spec};

use crate::errors::Error;

/// Seconds that each operation is given.
pub const TIMEOUT: f64 = 3600.0;
/// The longest that one request takes.
pub const MAX_LATENCY: f64 = 0.5;
pub const ZONES: [&str; 2] = ["us-central1-b", "us-central1-c"];
pub const TOKEN: &str = "our-token";

/// Whose words the cloud uses for its states.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Ionos,
    Gke,
    /// A cloud with no lifecycle table.
    Unlisted,
}

/// Someone else's resource with our name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Namesake {
    /// It has existed for a long time, and is configured exactly as we would.
    Twin,
    /// Made while our create runs, with other values.
    Rival,
}

/// What a listing of the dependents gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    Complete,
    /// The dependents are of a sort that it does not look for.
    Empty,
    Denied,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stockout {
    /// The create is accepted and the resource fills later, rather than being refused.
    pub partial: bool,
    pub only_first_zone: bool,
    pub until: f64,
}

#[derive(Debug, Clone)]
pub struct World {
    pub seed: u64,
    pub dialect: Dialect,
    pub can: Abilities,
    pub unique_name: bool,
    /// The cloud honours idempotency tokens, and updates set values rather than add to them.
    pub idempotent: bool,
    /// The resource carries the create's token as a label.
    pub labelled: bool,
    /// Reads say whether the values are those asked for.
    pub compares: bool,
    pub placements: bool,
    /// Seconds by which reads trail the truth.
    pub lag: f64,
    /// Seconds that a change takes.
    pub work: f64,
    /// Seconds from the start of each operation during which requests fail at random.
    pub storm: f64,
    pub throttles: f64,
    pub losses: f64,
    pub token_life: Option<f64>,
    pub namesake: Option<Namesake>,
    pub stockout: Option<Stockout>,
    pub denied: Option<Goal>,
    /// The create ends in a failed state.
    pub create_fails: bool,
    /// Seconds of maintenance at the start of the update and the delete.
    pub busy: f64,
    pub broken_before_update: bool,
    /// Seconds into the update at which someone else changes the resource.
    pub rival_write: Option<f64>,
    pub broken_before_delete: bool,
    /// Seconds into the delete at which each dependent is gone; infinite if it stays.
    pub dependents: Vec<f64>,
    /// A blocked delete is accepted and then undone, rather than refused.
    pub reverts: bool,
    pub ignores_first_delete: bool,
    pub false_not_found: bool,
    /// Seconds into the delete from which every request gets this error, which says "not found".
    pub misrouted: Option<(f64, Error)>,
    /// The SDK sends a create again when its answer is lost, and reports only the second answer.
    pub sdk_resends: bool,
    /// Seconds between an update being accepted and beginning.
    pub update_delay: f64,
    /// Reads give a state, and neither values nor whether they match.
    pub state_only: bool,
    pub listing: Listing,
    /// Each drain removes only one dependent.
    pub drains_one: bool,
    /// Soon after the resource is gone, someone else's takes its name.
    pub successor: bool,
    /// The update runs, and is then rolled back.
    pub rolls_back: bool,
    /// The update starts from the checkpoint of another update, which was accepted.
    pub stale_checkpoint: bool,
    /// The delete has no read.
    pub blind_delete: bool,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let rng = std::cell::RefCell::new(fastrand::Rng::with_seed(seed));
        let upto = |max: f64| rng.borrow_mut().f64() * max;
        let chance = |p: f64| upto(1.0) < p;
        let sometimes = |p: f64, max: f64| chance(p).then(|| upto(max));
        let either = |p: f64, max: f64| sometimes(p, max).unwrap_or(0.0);
        let forever_or = |p: f64, max: f64| if chance(p) { f64::INFINITY } else { upto(max) };
        let dialect = match (upto(3.0)) as u8 {
            0 => Dialect::Ionos,
            1 => Dialect::Gke,
            _ => Dialect::Unlisted,
        };
        let stockout = chance(0.2).then(|| Stockout {
            partial: dialect != Dialect::Ionos && chance(0.5),
            only_first_zone: chance(0.5),
            until: forever_or(0.2, 1200.0),
        });
        let denied = [Goal::Create, Goal::Update, Goal::Delete]
            .into_iter()
            .find(|_| chance(0.02));
        let mut world = Self {
            seed,
            dialect,
            can: Abilities {
                read: true,
                find: chance(0.75),
                force_delete: chance(0.4),
                dependents: chance(0.6),
                drain: chance(0.6),
                refresh_credentials: chance(0.85),
                save: chance(0.6),
            },
            unique_name: chance(0.6),
            idempotent: chance(0.25),
            labelled: chance(0.5),
            compares: chance(0.7),
            placements: chance(0.5),
            lag: either(0.6, 25.0),
            work: 1.0 + either(0.8, 400.0),
            storm: upto(45.0),
            throttles: either(0.5, 0.6),
            losses: either(0.5, 0.6),
            token_life: sometimes(0.3, 300.0).map(|life| life + 30.0),
            namesake: chance(0.1).then(|| {
                if chance(0.5) {
                    Namesake::Twin
                } else {
                    Namesake::Rival
                }
            }),
            stockout,
            denied,
            create_fails: chance(0.03),
            busy: either(0.4, 600.0),
            broken_before_update: dialect != Dialect::Ionos && chance(0.15),
            rival_write: sometimes(0.15, 30.0),
            broken_before_delete: chance(0.15),
            dependents: (0..either(0.3, 4.0) as u8)
                .map(|_| forever_or(0.4, 200.0))
                .collect(),
            reverts: chance(0.25),
            ignores_first_delete: chance(0.1),
            false_not_found: chance(0.05),
            misrouted: sometimes(0.05, 60.0).map(|from| {
                (
                    from,
                    if chance(0.5) {
                        Error::ProxyPage
                    } else {
                        Error::NoSubscription
                    },
                )
            }),
            sdk_resends: chance(0.3),
            update_delay: either(0.2, 40.0),
            state_only: chance(0.15),
            listing: match upto(10.0) as u8 {
                0 => Listing::Empty,
                1 => Listing::Denied,
                _ => Listing::Complete,
            },
            drains_one: chance(0.3),
            successor: chance(0.3),
            rolls_back: chance(0.05),
            stale_checkpoint: chance(0.08),
            blind_delete: chance(0.1),
        };
        // Once a delete is accepted, a 404 that names nothing cannot be told from the API's own.
        if chance(0.02) {
            world.misrouted = Some((0.0, Error::ProxyJson));
        }
        // A crash during the call loses what was seen of its requests.
        world.sdk_resends &= world.unique_name || !world.can.save;
        // A state alone cannot show a rollback.
        world.rolls_back &= !world.state_only;
        world.stale_checkpoint &= world.can.save;
        world.compares &= !world.state_only;
        // A read that lags cannot show a successor in time, and a restart is a new request.
        world.successor &= world.lag == 0.0 && !world.can.save;
        if world.drains_one && world.lists() && !world.dependents.is_empty() {
            world.dependents.extend([f64::INFINITY; 5]);
        } else {
            world.drains_one = false;
        }
        world
    }

    /// Whether the client can see the dependents.
    pub fn lists(&self) -> bool {
        self.can.dependents && self.listing == Listing::Complete
    }

    pub fn spec(&self, goal: Goal, id: Option<String>) -> Spec {
        let resource = match self.dialect {
            Dialect::Ionos => Some("ionos.k8s_node_pool"),
            Dialect::Gke => Some("gcp.gke_node_pool"),
            Dialect::Unlisted => None,
        };
        let zones = ZONES.iter().take(if self.placements { 2 } else { 1 });
        Spec {
            goal,
            resource: resource.map(str::to_owned),
            id,
            name: Some("thing".to_owned()),
            can: Abilities {
                read: goal != Goal::Delete || !self.blind_delete,
                ..self.can
            },
            idempotent: self.idempotent && !(goal == Goal::Delete && self.successor),
            unique_name: self.unique_name,
            token: Some(TOKEN.to_owned()),
            placements: zones.map(|&zone| zone.to_owned()).collect(),
            timeout: Some(TIMEOUT),
            seed: self.seed as u32,
            ..Spec::default()
        }
    }
}
