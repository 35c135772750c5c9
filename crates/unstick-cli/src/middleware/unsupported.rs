//! Without Unix sockets there is no private place to listen, so the middleware steps aside.

use std::sync::Arc;

use unstick_apply::provider::{Incident, Recovered, Scheduler};
use unstick_apply::unverified::Note;

use super::{MiddlewareSetup, OutlineReader};

/// Cannot be started on this platform.
pub enum Middleware {}

impl Middleware {
    pub fn start(_: MiddlewareSetup, _: Scheduler) -> anyhow::Result<Self> {
        anyhow::bail!("healing in flight needs Unix sockets")
    }

    pub fn interrupter(&self) -> Box<dyn Fn() + Send> {
        match *self {}
    }

    pub fn begin_run(&self, _: OutlineReader, _: &[String], _: bool) {}

    pub fn reattach(&self) -> Option<String> {
        match *self {}
    }

    pub fn end_run(&self) -> Vec<Incident> {
        match *self {}
    }

    pub fn recover(&self, _: &[Arc<Incident>]) -> Vec<Recovered> {
        match *self {}
    }

    pub fn verify(&self, _: &Note) -> Option<Recovered> {
        match *self {}
    }

    pub fn shutdown(self) {}
}
