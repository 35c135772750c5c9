//! One locked provider, and what all its processes share.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use bytes::Bytes;
use unstick_core::resource_type::RequestLog;
use unstick_hcl::Locked;
use unstick_plugin::{Call, Method, Protocol, ProviderConfig, Schema};

use super::host::Host;
use super::package;
use super::provider::Provider;
use super::spool::{Recorder, Replay};

pub struct Plugin {
    pub source: String,
    pub protocol: Protocol,
    pub schema: OnceLock<Schema>,
    /// The whole schema, if a process works without being asked for it.
    pub replay: OnceLock<Replay>,
    /// Every configuration that Terraform has sent, oldest first.
    pub configurations: Mutex<Vec<ProviderConfig>>,
    /// The processes that recoveries share, by the request that configured each.
    pub recovering: tokio::sync::Mutex<Vec<(Bytes, Weak<Provider>)>>,
    host: Arc<Host>,
    program: PathBuf,
    format: Arc<RequestLog>,
    /// Answers what needs no configuration, for every connection, until one takes it to configure.
    common: tokio::sync::Mutex<Option<Arc<Provider>>>,
}

impl Plugin {
    pub async fn start(host: Arc<Host>, locked: Locked) -> anyhow::Result<Self> {
        let source = locked.source.clone();
        let data_dir = host.setup.dir.join(&host.setup.data_dir);
        let program =
            tokio::task::spawn_blocking(move || package::verified_program(&data_dir, &locked))
                .await??;
        let format = host.setup.rules.request_log(&source);
        // Terraform must be told the protocol beforehand, and only a running provider says which.
        let first = Provider::start(&host, &program, &format).await?;
        let protocol = first.protocol;
        Ok(Self {
            source,
            protocol,
            schema: OnceLock::new(),
            replay: OnceLock::new(),
            configurations: Mutex::default(),
            recovering: tokio::sync::Mutex::default(),
            host,
            program,
            format,
            common: tokio::sync::Mutex::new(Some(Arc::new(first))),
        })
    }

    /// The process that is not configured.
    pub async fn common_provider(&self) -> anyhow::Result<Arc<Provider>> {
        let mut common = self.common.lock().await;
        let provider = match common.take().filter(|provider| provider.is_alive()) {
            Some(provider) => provider,
            None => Arc::new(Provider::start(&self.host, &self.program, &self.format).await?),
        };
        Ok(common.insert(provider).clone())
    }

    /// Starts the process that is not configured, without waiting for it.
    pub fn warm_up(self: Arc<Self>) {
        tokio::spawn(async move { self.common_provider().await.ok() });
    }

    /// A process to configure, which nobody else will be given.
    pub async fn take_provider(&self) -> anyhow::Result<Arc<Provider>> {
        let common = self.common.lock().await.take();
        match common.filter(|provider| provider.is_alive()) {
            Some(provider) => Ok(provider),
            None => Ok(Arc::new(
                Provider::start(&self.host, &self.program, &self.format).await?,
            )),
        }
    }

    /// Whether the schema shows an attribute not to be sensitive.
    pub fn is_public(&self, resource_type: &str, attribute: &str) -> bool {
        self.schema
            .get()
            .is_some_and(|schema| !schema.is_sensitive(resource_type, attribute))
    }

    /// What to call the resource with this id. A name may come from a sensitive variable, which
    /// providers are not told of, so none is used.
    pub fn subject(&self, call: &Call, id: Option<&str>) -> String {
        let type_name = call.type_name();
        match (call.method, id.filter(|_| self.is_public(type_name, "id"))) {
            (Method::Configure, _) => format!("provider {}", self.source),
            (Method::DataSource, _) => format!("data.{type_name}"),
            (_, Some(id)) => format!("{type_name} {}", id.escape_debug()),
            (_, None) => type_name.to_owned(),
        }
    }

    pub async fn drop_common_provider(&self) {
        self.common.lock().await.take();
    }

    /// Something to show the pieces of a schema's response to. It keeps the first whole one.
    pub fn schema_watcher(self: Arc<Self>) -> impl FnMut(&Bytes) + use<> {
        let is_first = self.schema.get().is_none();
        let mut recorder =
            is_first.then(|| Recorder::new(self.host.reaper.dir(), &self.host.setup.rules));
        move |data| {
            let whole = recorder.take_if(|it| it.push(data));
            if let Some((schema, replay)) = whole.and_then(Recorder::finish) {
                let _ = self.schema.set(schema);
                replay.map(|it| self.replay.set(it));
            }
        }
    }
}
