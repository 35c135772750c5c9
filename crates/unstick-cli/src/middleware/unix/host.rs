//! What it takes to start a provider.

use std::sync::Arc;

use super::reaper::ProcessReaper;
use crate::middleware::MiddlewareSetup;

pub struct Host {
    pub setup: MiddlewareSetup,
    pub reaper: Arc<ProcessReaper>,
}
