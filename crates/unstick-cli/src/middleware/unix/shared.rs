//! What every call can reach.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Instant, SystemTime};

use tokio::sync::watch;
use unstick_apply::approval::PlanOutline;
use unstick_apply::provider::{Scheduler, Target, Watches};
use unstick_plugin::ProviderConfig;

use super::host::Host;
use super::lock;
use super::plugin::Plugin;
use super::reaper::ProcessReaper;
use crate::middleware::{MiddlewareSetup, OutlineReader};

/// The provider alias that a call went to.
#[derive(Clone)]
pub struct Alias {
    pub plugin: Arc<Plugin>,
    pub configuration: Option<ProviderConfig>,
}

pub struct Shared {
    pub host: Arc<Host>,
    pub interrupted: watch::Sender<bool>,
    /// Follows [`Scheduler::save_at`].
    pub save_at: watch::Sender<Option<f64>>,
    /// Whether a provider that is taken should be replaced at once, for the run that follows.
    pub expects_run: AtomicBool,
    pub plan: Mutex<LazyLock<Option<Arc<PlanOutline>>, OutlineReader>>,
    /// Held while the user's `drain` command runs.
    pub drain: tokio::sync::Mutex<()>,
    pub watches: Mutex<Watches<(Alias, Target)>>,
    /// Of each call that failed, by its number.
    pub origins: Mutex<BTreeMap<u64, Alias>>,
    scheduler: Mutex<Scheduler>,
    started: (Instant, f64),
}

impl Shared {
    pub fn new(setup: MiddlewareSetup, scheduler: Scheduler) -> anyhow::Result<Self> {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok(Self {
            host: Arc::new(Host {
                setup,
                reaper: Arc::new(ProcessReaper::start()?),
            }),
            interrupted: watch::Sender::new(false),
            save_at: watch::Sender::new(None),
            expects_run: AtomicBool::new(false),
            drain: Default::default(),
            plan: Mutex::new(LazyLock::new(Box::new(|| None))),
            watches: Mutex::default(),
            origins: Mutex::default(),
            scheduler: Mutex::new(scheduler),
            started: (Instant::now(), since_1970.as_secs_f64()),
        })
    }

    /// Seconds since 1970, on a clock that does not run backwards.
    pub fn now(&self) -> f64 {
        self.started.1 + self.started.0.elapsed().as_secs_f64()
    }

    /// Gives the scheduler the plan, which is read when it is first needed.
    pub fn read_plan(&self) {
        let plan = (*lock(&self.plan)).clone();
        lock(&self.scheduler).set_plan(plan);
    }

    /// Lends out the scheduler with the time, and tells the waiting calls of what has changed.
    pub fn schedule<T>(&self, work: impl FnOnce(&mut Scheduler, f64) -> T) -> T {
        let mut scheduler = lock(&self.scheduler);
        let result = work(&mut scheduler, self.now());
        let due = scheduler.save_at();
        self.save_at
            .send_if_modified(|it| std::mem::replace(it, due) != due);
        result
    }
}
