//! Serves Terraform's connections, forwarding every call that cannot be healed unread.

use std::convert::Infallible;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http2::Builder;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::Value;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;
use unstick_plugin::{Call, Configuration, Method};

use super::grpc::{self, Body, Code, Relay, Unary};
use super::panic_guard::{Latest, unless_it_panics};
use super::plugin::Plugin;
use super::provider::Provider;
use super::shared::Origin;
use super::{Shared, calls, lock};

/// One instance of a provider: Terraform opens a connection for each alias, in each phase.
///
/// It closes none until it exits, so only those that it configures get a process of their own.
pub struct Connection {
    pub shared: Arc<Shared>,
    pub plugin: Arc<Plugin>,
    /// The call that configured it, and the values in that.
    configuration: OnceLock<(Configuration, Arc<Value>)>,
    /// Whether Terraform has told this instance to stop.
    pub stopped: watch::Sender<bool>,
    /// Terraform's process id.
    run: u64,
    /// Whether it was asked for the schema, as it is if the provider cannot work before that.
    needs_schema: AtomicBool,
    own: OnceLock<Arc<Provider>>,
}

pub async fn accept(shared: Arc<Shared>, plugin: Arc<Plugin>, listener: UnixListener) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely; Terraform reconnects.
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            continue;
        };
        let pid = stream.peer_cred().ok().and_then(|peer| peer.pid());
        let connection = Connection {
            shared: shared.clone(),
            plugin: plugin.clone(),
            configuration: OnceLock::new(),
            stopped: watch::Sender::new(false),
            run: pid.unwrap_or_default().unsigned_abs().into(),
            needs_schema: AtomicBool::new(false),
            own: OnceLock::new(),
        };
        tokio::spawn(Arc::new(connection).serve(stream));
    }
}

impl Connection {
    async fn serve(self: Arc<Self>, stream: UnixStream) {
        let service = service_fn(|request| {
            let connection = self.clone();
            async move {
                let response = connection.respond(request).await;
                Ok::<_, Infallible>(response.unwrap_or_else(|| Code::Unavailable.response()))
            }
        });
        let mut server = Builder::new(TokioExecutor::new());
        server.max_concurrent_streams(None).auto_date_header(false);
        let _ = server.serve_connection(TokioIo::new(stream), service).await;
        self.stopped.send_replace(true);
        if let Some(provider) = self.own.get() {
            provider.stop().await;
        }
    }

    /// The process to send `method` to.
    async fn provider(&self, method: Option<Method>) -> Option<Arc<Provider>> {
        if let Some(own) = self.own.get() {
            return Some(own.clone());
        }
        let found = match method {
            Some(Method::Configure) => {
                let taken = self.plugin.take_provider(&self.shared).await;
                if self.shared.expects_run.load(Ordering::Relaxed) {
                    self.plugin.clone().warm_up(self.shared.clone());
                }
                taken.map(|taken| self.own.get_or_init(|| taken).clone())
            }
            _ => self.plugin.common_provider(&self.shared).await,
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

    /// `None` means that the provider is dead.
    async fn respond(&self, request: Request<Incoming>) -> Option<Response<Body>> {
        // These streams belong to a process, not to a connection. They are left open, or gRPC
        // would take a quiet connection for idle, and replace it with one that is not configured.
        if ["/plugin.GRPCStdio/", "/plugin.GRPCBroker/"]
            .iter()
            .any(|service| request.uri().path().starts_with(service))
        {
            return std::future::pending().await;
        }
        let method = Method::at(request.uri().path());
        if method == Some(Method::Stop) {
            self.stopped.send_replace(true);
            if self.own.get().is_none() {
                return Some(Unary::of(&[]).into_response());
            }
        }
        if let (Some(Method::Schema), Some(replay)) = (method, self.plugin.replay.get()) {
            if self.own.get().is_none() {
                self.plugin.clone().warm_up(self.shared.clone());
            }
            return Some(grpc::response(replay.clone().boxed_unsync()));
        }
        let provider = self.provider(method).await?;
        let request = match method {
            None | Some(Method::Schema | Method::Stop) => request.map(BodyExt::boxed_unsync),
            Some(method) => {
                let (head, body) = request.into_parts();
                let framed = body.collect().await.ok()?.to_bytes();
                match grpc::unframe(framed.clone())
                    .and_then(|message| Call::decode(method, message))
                {
                    Some(call) => {
                        self.remember(&call);
                        let latest = Latest::default();
                        return latest
                            .backing(calls::drive(self, &provider, call, &latest))
                            .await;
                    }
                    None => Request::from_parts(head, grpc::body(framed)),
                }
            }
        };
        let mut watcher = (method == Some(Method::Schema))
            .then(|| self.plugin.clone().schema_watcher(&self.shared));
        let process = provider.clone();
        let watch = move |data: &_| {
            // The process must outlive the stream, whoever has taken it meanwhile.
            let _ = &process;
            watcher.take_if(|watcher| unless_it_panics(|| watcher(data)).is_none());
        };
        let response = provider.forward(request).await?;
        if method == Some(Method::Schema) {
            provider.note_prepared();
        }
        Some(response.map(|body| {
            Relay {
                body: Some(body),
                watch,
            }
            .boxed_unsync()
        }))
    }

    /// The values of the provider's block.
    pub fn settings(&self) -> Arc<Value> {
        self.configuration
            .get()
            .map(|it| it.1.clone())
            .unwrap_or_default()
    }

    pub fn origin(&self) -> Origin {
        Origin {
            plugin: self.plugin.clone(),
            configuration: self.configuration.get().map(|it| it.0.clone()),
        }
    }

    /// Has those of the `values` of `call`'s resource hidden that the provider marks as sensitive.
    pub fn note_secrets(&self, call: &Call, values: impl FnOnce() -> Value) {
        let schema = self.plugin.schema.get();
        if let Some(found) = schema.and_then(|it| it.sensitive_values(call, values)) {
            self.shared.setup.mask.learn(move |it| it.add(&found));
        }
    }

    fn remember(&self, call: &Call) {
        if call.method == Method::Configure {
            let settings = call.planned();
            self.note_secrets(call, || settings.clone());
            let values = Arc::new(settings.clone());
            self.shared
                .setup
                .mask
                .learn(move |it| it.add_named(&settings));
            // A slice would keep the connection's whole read buffer alive.
            let request = bytes::Bytes::copy_from_slice(&call.request);
            let configuration = Configuration {
                run: self.run,
                request,
            };
            lock(&self.plugin.configurations).push(configuration.clone());
            let _ = self.configuration.set((configuration, values));
        }
    }
}
