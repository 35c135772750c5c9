//! One running provider.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use bytes::BytesMut;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::Command;
use tokio::sync::{OnceCell, oneshot, watch};
use tokio::time::timeout;
use unstick_core::resource_type::RequestLog;
use unstick_plugin::{Call, Handshake, LogLine, Method, Protocol, Sighting};

use super::grpc::{self, Body, Unary};
use super::host::Host;
use super::log::Log;
use super::log_sink::LogSink;
use super::reaper::{EXIT_GRACE, Process};

/// As long as Terraform allows.
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// A provider process. Dropping it kills it.
pub struct Provider {
    pub protocol: Protocol,
    pub log: Arc<Log>,
    sender: SendRequest<Body>,
    /// Set once it has been asked for its schema.
    prepared: OnceCell<()>,
    /// Closes once the process has exited and its trace, if any, has been shown.
    exited: watch::Receiver<()>,
    _alive: oneshot::Sender<()>,
}

impl Provider {
    pub async fn start(
        host: &Host,
        program: &Path,
        format: &Arc<RequestLog>,
    ) -> anyhow::Result<Self> {
        let name = program
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let (log, stderr) = Log::start(
            name.clone(),
            Sighting::patterns(&host.setup.rules),
            format.clone(),
        )?;
        let mut command = Command::new(program);
        if !LogSink::is_asked_for() {
            // These are megabytes of lines that nobody would read.
            command.envs(
                ["FRAMEWORK", "HELPER_SCHEMA", "MUX"].map(|it| (format!("TF_LOG_SDK_{it}"), "OFF")),
            );
        }
        command
            .envs(&format.environment)
            .current_dir(&host.setup.dir)
            .envs(Handshake::ENVIRONMENT)
            .env("PLUGIN_UNIX_SOCKET_DIR", host.reaper.dir())
            .stdout(Stdio::piped())
            .stderr(stderr);
        let mut process = host
            .reaper
            .spawn(command)
            .with_context(|| format!("cannot start {name}"))?;
        let connected = timeout(START_TIMEOUT, connect(&mut process))
            .await
            .ok()
            .flatten();
        let (protocol, sender) =
            connected.with_context(|| format!("{name} did not offer plugin protocol 5 or 6"))?;
        let log = Arc::new(log);
        tokio::spawn(log_output(sender.clone(), log.clone()));
        let (alive, dropped) = oneshot::channel();
        let (running, exited) = watch::channel(());
        let crash_log = log.clone();
        tokio::spawn(async move {
            tokio::select! {
                status = process.wait() => if !status.is_some_and(|status| status.success()) {
                    crash_log.show_crash().await;
                },
                _ = dropped => {}
            }
            drop(running);
        });
        Ok(Self {
            protocol,
            log,
            sender,
            prepared: OnceCell::new(),
            exited,
            _alive: alive,
        })
    }

    pub fn is_alive(&self) -> bool {
        !self.sender.is_closed()
    }

    /// Some providers set themselves up only when they are asked for their schema.
    pub async fn prepare(&self) {
        let ask = || async {
            if let Ok(request) = grpc::request(&Method::Schema.path(self.protocol), &[])
                && let Some(mut response) = self.forward(request).await
            {
                while let Some(Ok(_)) = response.frame().await {}
            }
        };
        self.prepared.get_or_init(ask).await;
    }

    pub fn note_prepared(&self) {
        let _ = self.prepared.set(());
    }

    /// Sends any request. `None` means that the provider is dead.
    pub async fn forward(&self, request: Request<Body>) -> Option<Response<Incoming>> {
        self.sender.clone().send_request(request).await.ok()
    }

    /// Sends a call and waits for its whole answer. `None` means that the provider is dead.
    pub async fn send(&self, call: &Call) -> Option<Unary> {
        let request = grpc::request(&call.method.path(self.protocol), &call.request).ok()?;
        let answer = match self.forward(request).await {
            Some(response) => Unary::collect(response).await.ok(),
            None => None,
        };
        if answer.is_none() {
            self.exit().await;
        }
        answer
    }

    /// Asks the provider to exit, as Terraform does, and gives it a moment to.
    pub async fn stop(&self) {
        if let Ok(request) = grpc::request("/plugin.GRPCController/Shutdown", &[]) {
            let _ = timeout(EXIT_GRACE, self.forward(request)).await;
        }
        self.exit().await;
    }

    async fn exit(&self) {
        let _ = timeout(EXIT_GRACE, self.exited.clone().changed()).await;
    }
}

/// What a provider prints once it serves comes over gRPC, and it blocks if nobody takes that.
async fn log_output(mut sender: SendRequest<Body>, log: Arc<Log>) -> Option<()> {
    let request = grpc::request("/plugin.GRPCStdio/StreamStdio", &[]).ok()?;
    let mut stream = sender.send_request(request).await.ok()?;
    let mut pending = BytesMut::new();
    loop {
        pending.extend_from_slice(stream.frame().await?.ok()?.data_ref()?);
        while let Some(message) = grpc::next_message(&mut pending) {
            log.write(&LogLine::of_output(message));
        }
    }
}

async fn connect(process: &mut Process) -> Option<(Protocol, SendRequest<Body>)> {
    let mut stdout = BufReader::new(process.stdout()?);
    let mut line = String::new();
    stdout.read_line(&mut line).await.ok()?;
    tokio::spawn(async move { tokio::io::copy_buf(&mut stdout, &mut tokio::io::sink()).await });
    let handshake = Handshake::parse(&line)?;
    let stream = UnixStream::connect(&handshake.socket).await.ok()?;
    // An old provider ignores the private directory, and nobody else is to reach it.
    let _ = std::fs::remove_file(&handshake.socket);
    let (sender, connection) = Builder::new(TokioExecutor::new())
        .handshake(TokioIo::new(stream))
        .await
        .ok()?;
    tokio::spawn(connection);
    Some((handshake.protocol, sender))
}
