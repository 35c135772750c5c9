//! The middleware itself: one socket for each provider, and one process for each configured alias.

mod calls;
mod connection;
mod grpc;
mod host;
mod log;
mod log_sink;
mod package;
mod panic_guard;
mod plugin;
mod provider;
mod proxy;
mod questions;
mod reaper;
mod recoveries;
mod shared;
mod spool;
mod waiter;

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use anyhow::Context;
use serde_json::{Value, json};
use tokio::net::UnixListener;
use tokio::runtime::Runtime;
use tokio::task::JoinSet;
use unstick_apply::provider::{Incident, Recovered, Recovery, Scheduler};
use unstick_apply::unverified::Note;

use self::plugin::Plugin;
use self::shared::Shared;
use super::{MiddlewareSetup, OutlineReader};
use crate::lock;

/// One for the whole command: every run that is given [`Middleware::reattach`] goes through it.
pub struct Middleware {
    shared: Arc<Shared>,
    /// Each with its socket.
    plugins: Vec<(Arc<Plugin>, PathBuf)>,
    listeners: JoinSet<()>,
    runtime: Arc<Runtime>,
}

impl Middleware {
    /// Verifies the locked providers and listens for the engine. The error says why it cannot attach.
    pub fn start(setup: MiddlewareSetup, scheduler: Scheduler) -> anyhow::Result<Self> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = Arc::new(builder.worker_threads(2).enable_all().build()?);
        let mut middleware = Self {
            shared: Arc::new(runtime.block_on(async { Shared::new(setup, scheduler) })?),
            plugins: Vec::new(),
            listeners: JoinSet::new(),
            runtime: runtime.clone(),
        };
        match runtime.block_on(middleware.listen()) {
            Ok(()) => Ok(middleware),
            Err(error) => {
                middleware.shutdown();
                Err(error)
            }
        }
    }

    async fn listen(&mut self) -> anyhow::Result<()> {
        let mut starting = JoinSet::new();
        for locked in package::locked(&self.shared.host.setup.dir)? {
            starting.spawn(Plugin::start(self.shared.host.clone(), locked));
        }
        while let Some(plugin) = starting.join_next().await {
            let plugin = Arc::new(plugin??);
            let socket = self
                .shared
                .host
                .reaper
                .dir()
                .join(self.plugins.len().to_string());
            let listener = UnixListener::bind(&socket).context("cannot listen on a socket")?;
            self.listeners
                .spawn(proxy::accept(self.shared.clone(), plugin.clone(), listener));
            self.plugins.push((plugin, socket));
        }
        Ok(())
    }

    /// The value for `TF_REATTACH_PROVIDERS`, unless there is no provider.
    pub fn reattach(&self) -> Option<String> {
        self.plugins.first()?;
        let _inside = self.runtime.enter();
        let pid = self.shared.host.reaper.expendable_pid().ok()?;
        let entry = |(plugin, socket): &(Arc<Plugin>, PathBuf)| {
            let entry = json!({
                "Protocol": "grpc",
                "ProtocolVersion": plugin.protocol as u8,
                "Pid": pid,
                // Keeps the engine from shutting the provider down.
                "Test": true,
                "Addr": {"Network": "unix", "String": socket.to_string_lossy()},
            });
            (plugin.source.clone(), entry)
        };
        Some(
            self.plugins
                .iter()
                .map(entry)
                .collect::<Value>()
                .to_string(),
        )
    }

    /// What ends every wait, then and from then on: waiting calls return their last error.
    pub fn interrupter(&self) -> Box<dyn Fn() + Send> {
        let interrupted = self.shared.interrupted.clone();
        Box::new(move || _ = interrupted.send_replace(true))
    }

    /// Gets ready for a run that is to `watch` these objects. If `another_follows`, the providers
    /// for that one are started meanwhile.
    pub fn begin_run(&self, plan: OutlineReader, watch: &[String], another_follows: bool) {
        *lock(&self.shared.plan) = LazyLock::new(plan);
        watch
            .iter()
            .for_each(|key| lock(&self.shared.watches).add(key));
        self.shared
            .expects_run
            .store(another_follows, Ordering::Relaxed);
    }

    /// The calls that failed in the run, healed ones included.
    pub fn end_run(&self) -> Vec<Incident> {
        self.shared.expects_run.store(false, Ordering::Relaxed);
        self.shared.schedule(|scheduler, _| scheduler.end_run())
    }

    /// Finds out what became of each failed create or update, waiting for all at once.
    pub fn recover(&self, incidents: &[Arc<Incident>]) -> Vec<Recovered> {
        let spawn = |incident: &Arc<Incident>| {
            let origin = lock(&self.shared.origins).get(&incident.number).cloned()?;
            let recovery = Recovery::of_incident(incident, self.shared.now());
            let title = (
                incident.number,
                format!(
                    "{} {}",
                    incident.target.call.op(),
                    incident.address.as_ref().unwrap_or(&incident.subject)
                ),
            );
            Some(self.runtime.spawn(recoveries::drive(
                self.shared.clone(),
                origin,
                recovery,
                title,
            )))
        };
        let tasks: Vec<_> = incidents.iter().map(spawn).collect();
        let answers = tasks
            .into_iter()
            .map(|task| self.runtime.block_on(task?).ok());
        let failed = || Recovered::Unverified("asking the provider failed".to_owned());
        answers.map(|it| it.unwrap_or_else(failed)).collect()
    }

    /// Verifies the update of an earlier command, if the last run has seen its object.
    pub fn verify(&self, note: &Note) -> Option<Recovered> {
        let (object, (origin, target)) = lock(&self.shared.watches).take(&note.object)?;
        let recovery = Recovery::of_note(note, target, object, self.shared.now());
        let driving = recoveries::drive(
            self.shared.clone(),
            origin,
            recovery,
            (0, format!("update {}", note.address)),
        );
        Some(self.runtime.block_on(driving))
    }

    /// Stops the providers and removes the sockets.
    pub fn shutdown(mut self) {
        self.shared.interrupted.send_replace(true);
        self.runtime.block_on(async {
            self.listeners.shutdown().await;
            for (plugin, _) in &self.plugins {
                plugin.drop_common_provider().await;
            }
            self.shared.host.reaper.finish().await;
        });
    }
}
