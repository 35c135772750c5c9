//! Deterministic simulation: a client creates, updates and deletes one resource in a seeded model
//! cloud, and the cloud's own record of what happened says whether any promise was broken.
//!
//! A seed picks a `World`: how the cloud behaves, what the client can do, and which faults occur.
//! A [`Client`] is either the real operation machine or the [`NaiveLoop`] that it is compared with.
//! The model `Cloud` answers the client's steps, and the judge then names each [`Violation`].
//! [`simulate`] does this for many seeds, and counts the results in a [`Tally`].

mod client;
mod cloud;
mod errors;
mod judge;
mod run;
mod thing;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;

pub use client::{Client, NaiveLoop};
pub use judge::Violation;
use run::{Crashes, live};
use world::World;

/// What happened over many schedules.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Lives of one resource.
    pub schedules: u64,
    /// Creates, updates and deletes.
    pub operations: u64,
    /// Operations that could finish with no person involved.
    pub healable: u64,
    /// For each invariant, the seed of every schedule that broke it.
    pub violations: BTreeMap<Violation, Vec<u64>>,
    /// How many operations ended in each way.
    pub endings: BTreeMap<String, u64>,
}

/// Runs the world of each seed with the client `C`, crashing it at random.
pub fn simulate<C: Client>(seeds: Range<u64>) -> Tally {
    let mut tally = Tally::default();
    for seed in seeds {
        live::<C>(&World::new(seed), Crashes::Random, &mut tally, false);
    }
    tally
}

/// Runs each world many times over, with a crash just before and just after each of its steps.
pub fn crash_at_every_step<C: Client>(seeds: Range<u64>) -> Tally {
    let mut tally = Tally::default();
    for world in seeds.map(World::new).filter(|world| world.can.save) {
        for moment in 0..live::<C>(&world, Crashes::None, &mut tally, false) {
            live::<C>(&world, Crashes::At(moment), &mut tally, false);
        }
    }
    tally
}

/// Runs one world, printing each step and its answer. Its crashes are random, unless a single one
/// breaks a promise.
pub fn trace<C: Client>(seed: u64) -> Tally {
    let (world, mut tally) = (World::new(seed), Tally::default());
    println!("{world:#?}");
    let breaks = |crashes: &Crashes| {
        let mut tally = Tally::default();
        live::<C>(&world, *crashes, &mut tally, false);
        !tally.violations.is_empty()
    };
    let moments = live::<C>(&world, Crashes::None, &mut Tally::default(), false);
    let single = (0..moments)
        .filter(|_| world.can.save)
        .map(Crashes::At)
        .find(breaks);
    live::<C>(&world, single.unwrap_or(Crashes::Random), &mut tally, true);
    tally
}
