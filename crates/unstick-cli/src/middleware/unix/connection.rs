//! One of the engine's connections, and the provider process that serves it.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use tokio::sync::watch;
use unstick_plugin::{Call, Method, ProviderConfig};

use super::plugin::Plugin;
use super::provider::Provider;
use super::shared::Alias;
use super::{Shared, lock};

/// One instance of a provider: Terraform opens a connection for each alias, in each phase.
///
/// It closes none until it exits, so only those that it configures get a process of their own.
pub struct Connection {
    pub shared: Arc<Shared>,
    pub plugin: Arc<Plugin>,
    /// The call that configured it, and the values in that.
    configuration: OnceLock<(ProviderConfig, Arc<Value>)>,
    /// Whether Terraform has told this instance to stop.
    pub stopped: watch::Sender<bool>,
    /// Terraform's process id.
    run: u64,
    /// Whether it was asked for the schema, as it is if the provider cannot work before that.
    needs_schema: AtomicBool,
    pub own: OnceLock<Arc<Provider>>,
}

impl Connection {
    pub fn new(shared: Arc<Shared>, plugin: Arc<Plugin>, pid: Option<i32>) -> Self {
        Self {
            shared,
            plugin,
            configuration: OnceLock::new(),
            stopped: watch::Sender::new(false),
            run: pid.unwrap_or_default().unsigned_abs().into(),
            needs_schema: AtomicBool::new(false),
            own: OnceLock::new(),
        }
    }

    /// The process to send `method` to.
    pub async fn provider(&self, method: Option<Method>) -> Option<Arc<Provider>> {
        if let Some(own) = self.own.get() {
            return Some(own.clone());
        }
        let found = match method {
            Some(Method::Configure) => {
                let taken = self.plugin.take_provider().await;
                if self.shared.expects_run.load(Ordering::Relaxed) {
                    self.plugin.clone().warm_up();
                }
                taken.map(|taken| self.own.get_or_init(|| taken).clone())
            }
            _ => self.plugin.common_provider().await,
        };
        let complain = |error: &_| drop(writeln!(std::io::stderr(), "unstick: {error:#}"));
        let provider = found.inspect_err(complain).ok()?;
        if method == Some(Method::Schema) {
            self.needs_schema.store(true, Ordering::Relaxed);
        } else if self.needs_schema.load(Ordering::Relaxed) && self.plugin.replay.get().is_none() {
            provider.prepare().await;
        }
        Some(provider)
    }

    /// The values of the provider's block.
    pub fn settings(&self) -> Arc<Value> {
        self.configuration
            .get()
            .map(|it| it.1.clone())
            .unwrap_or_default()
    }

    pub fn origin(&self) -> Alias {
        Alias {
            plugin: self.plugin.clone(),
            configuration: self.configuration.get().map(|it| it.0.clone()),
        }
    }

    /// Has those of the `values` of `call`'s resource hidden that the provider marks as sensitive.
    pub fn note_secrets(&self, call: &Call, values: impl FnOnce() -> Value) {
        let schema = self.plugin.schema.get();
        if let Some(found) = schema.and_then(|it| it.sensitive_values(call, values)) {
            self.shared.host.setup.mask.learn(move |it| it.add(&found));
        }
    }

    pub fn remember(&self, call: &Call) {
        if call.method == Method::Configure {
            let settings = call.planned();
            self.note_secrets(call, || settings.clone());
            let values = Arc::new(settings.clone());
            self.shared
                .host
                .setup
                .mask
                .learn(move |it| it.add_named(&settings));
            // A slice would keep the connection's whole read buffer alive.
            let request = bytes::Bytes::copy_from_slice(&call.request);
            let configuration = ProviderConfig {
                run: self.run,
                request,
            };
            lock(&self.plugin.configurations).push(configuration.clone());
            let _ = self.configuration.set((configuration, values));
        }
    }
}
