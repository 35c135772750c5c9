//! Serves Terraform's connections, forwarding every call that cannot be healed unread.

use std::convert::Infallible;
use std::sync::Arc;

use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http2::Builder;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::{UnixListener, UnixStream};
use unstick_plugin::{Call, Method};

use super::connection::Connection;
use super::grpc::{self, Body, Code, Unary, WatchedBody};
use super::panic_guard::{Latest, unless_it_panics};
use super::plugin::Plugin;
use super::{Shared, calls};

pub async fn accept(shared: Arc<Shared>, plugin: Arc<Plugin>, listener: UnixListener) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely; Terraform reconnects.
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            continue;
        };
        let pid = stream.peer_cred().ok().and_then(|peer| peer.pid());
        let connection = Connection::new(shared.clone(), plugin.clone(), pid);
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
                self.plugin.clone().warm_up();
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
        let mut watcher =
            (method == Some(Method::Schema)).then(|| self.plugin.clone().schema_watcher());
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
            WatchedBody {
                body: Some(body),
                watch,
            }
            .boxed_unsync()
        }))
    }
}
