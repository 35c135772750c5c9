//! The middleware itself: one socket for each provider, and one process for each configured alias.

mod attempt;
mod command;
mod eyes;
mod grpc;
mod heal;
mod hold;
mod janitor;
mod log;
mod package;
mod plugin;
mod provider;
mod proxy;
mod recover;
mod salvage;
mod spool;
mod watches;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Context;
use serde_json::{Map, Value, json};
use tokio::net::UnixListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use unstick_plugin::Slots;

use self::janitor::Janitor;
use self::plugin::Plugin;
use self::recover::Trace;
use self::watches::Watches;
use super::{Incident, Recovery, Setup};
use crate::process::lock;

/// What every call can reach.
struct Shared {
    setup: Setup,
    janitor: Arc<Janitor>,
    started: Instant,
    interrupted: watch::Sender<bool>,
    calls: AtomicU64,
    /// Whether a provider that is taken should be replaced at once, for the run that follows.
    expects_run: AtomicBool,
    slots: Mutex<Slots>,
    watches: Watches,
    incidents: Mutex<Vec<Incident>>,
    /// What [`Middleware::recover`] needs of each failed create and update.
    traces: Mutex<BTreeMap<u64, Arc<Trace>>>,
}

impl Shared {
    fn next_call(&self) -> u64 {
        self.calls.fetch_add(1, Ordering::Relaxed)
    }

    fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }
}

/// One for the whole command: every run that is given [`Middleware::reattach`] goes through it.
pub struct Middleware {
    shared: Arc<Shared>,
    plugins: Vec<Arc<Plugin>>,
    listeners: JoinSet<()>,
    reattach: String,
}

impl Middleware {
    /// Verifies the locked providers and listens for Terraform. The error says why it cannot attach.
    pub async fn start(setup: Setup) -> anyhow::Result<Self> {
        let shared = Arc::new(Shared {
            janitor: Arc::new(Janitor::start()?),
            started: Instant::now(),
            interrupted: watch::Sender::new(false),
            calls: AtomicU64::new(0),
            expects_run: AtomicBool::new(false),
            slots: Mutex::new(Slots::new(setup.parallelism, setup.saves_late)),
            watches: Watches::default(),
            incidents: Mutex::default(),
            traces: Mutex::default(),
            setup,
        });
        let mut middleware = Self {
            shared,
            plugins: Vec::new(),
            listeners: JoinSet::new(),
            reattach: String::new(),
        };
        match middleware.listen().await {
            Ok(()) => Ok(middleware),
            Err(error) => {
                middleware.shutdown().await;
                Err(error)
            }
        }
    }

    async fn listen(&mut self) -> anyhow::Result<()> {
        let mut starting = JoinSet::new();
        for locked in package::locked(&self.shared.setup.dir)? {
            starting.spawn(Plugin::start(self.shared.clone(), locked));
        }
        let mut reattach = Map::new();
        while let Some(plugin) = starting.join_next().await {
            let plugin = Arc::new(plugin??);
            let socket = self
                .shared
                .janitor
                .dir()
                .join(self.plugins.len().to_string());
            let listener = UnixListener::bind(&socket).context("cannot listen on a socket")?;
            let entry = json!({
                "Protocol": "grpc",
                "ProtocolVersion": plugin.protocol as u8,
                "Pid": std::process::id(),
                // Keeps Terraform from ever killing that process.
                "Test": true,
                "Addr": {"Network": "unix", "String": socket.to_string_lossy()},
            });
            reattach.insert(plugin.source.clone(), entry);
            self.listeners
                .spawn(proxy::accept(self.shared.clone(), plugin.clone(), listener));
            self.plugins.push(plugin);
        }
        self.reattach = Value::from(reattach).to_string();
        Ok(())
    }

    /// The value for `TF_REATTACH_PROVIDERS`.
    pub fn reattach(&self) -> &str {
        &self.reattach
    }

    /// Ends every wait, now and from now on: held calls return their last error.
    pub fn interrupt(&self) {
        self.shared.interrupted.send_replace(true);
    }

    /// Says whether the next run will be followed by another, whose providers can start meanwhile.
    pub fn expect_another_run(&self, expected: bool) {
        self.shared.expects_run.store(expected, Ordering::Relaxed);
    }

    /// The calls that failed since this was last called, healed ones included.
    pub fn take_incidents(&self) -> Vec<Incident> {
        let mut incidents = std::mem::take(&mut *lock(&self.shared.incidents));
        let overtaken = lock(&self.shared.slots).end_run();
        for incident in &mut incidents {
            incident.call.yielded |= overtaken.contains(&incident.number);
        }
        incidents
    }

    /// Finds out what became of a failed create or update, waiting for it to be ready.
    pub async fn recover(&self, incident: &Incident) -> Recovery {
        let trace = lock(&self.shared.traces).get(&incident.number).cloned();
        match trace {
            Some(trace) => recover::recover(&self.shared, &trace).await,
            None => recover::unverified("it is not a failed create or update"),
        }
    }

    /// Keeps what the next refresh of this object shows, for [`Middleware::verify`].
    pub fn watch(&self, object: &str) {
        self.shared.watches.add(object);
    }

    /// Waits for a watched object to be ready. It is absent if no refresh has found it.
    pub async fn verify(&self, object: &str) -> Recovery {
        match self.shared.watches.take(object) {
            Some(trace) => recover::recover(&self.shared, &trace).await,
            None => Recovery::Absent,
        }
    }

    /// Stops the providers and removes the sockets.
    pub async fn shutdown(mut self) {
        self.interrupt();
        self.listeners.shutdown().await;
        for plugin in &self.plugins {
            plugin.drop_common_provider().await;
        }
        lock(&self.shared.traces).clear();
        self.shared.janitor.finish().await;
    }
}
