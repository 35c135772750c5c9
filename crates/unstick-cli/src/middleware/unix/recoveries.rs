//! Drives a [`Recovery`] with a fresh provider, since the engine's are gone once its run has ended.

use std::sync::Arc;

use tokio::sync::watch;
use unstick_apply::provider::{Answer, Recovered, Recovery, RecoveryEvent, RecoveryStep};
use unstick_plugin::{Call, Method, Reply, newest_configuration};

use super::provider::Provider;
use super::questions::Inquiry;
use super::shared::Alias;
use super::waiter::Waiter;
use super::{Shared, lock};

/// `title` has the key of the waiting line, and what to call the resource in it.
pub async fn drive(
    shared: Arc<Shared>,
    origin: Alias,
    mut recovery: Recovery,
    title: (u64, String),
) -> Recovered {
    let call = recovery.target().call.clone();
    let cause = recovery.complaint();
    let waiter = Waiter {
        shared: &shared,
        stopped: &watch::Sender::new(false),
        key: title.0,
        title: title.1,
        gives_way: false,
    };
    let (mut step, mut provider) = (RecoveryStep::Configure, None);
    loop {
        let event = match (step, &provider) {
            (RecoveryStep::Finish(recovered), _) => return recovered,
            (RecoveryStep::Configure, _) => {
                waiter.wait(origin.configure()).await.map(|configured| {
                    let reply;
                    (provider, reply) = configured.unzip();
                    RecoveryEvent::Answered(
                        reply.map_or(Answer::Missing, |it| Answer::Reply(it, Default::default())),
                    )
                })
            }
            (RecoveryStep::Ask(question, limit), Some(provider)) => {
                let inquiry = Inquiry {
                    shared: &shared,
                    plugin: &origin.plugin,
                    provider,
                    call: &call,
                };
                waiter
                    .answer(limit, inquiry.ask(question))
                    .await
                    .map(RecoveryEvent::Answered)
            }
            (RecoveryStep::Ask(..), None) => Ok(RecoveryEvent::Answered(Answer::Missing)),
            (RecoveryStep::Sleep(pause), _) => waiter
                .sleep(&pause, cause.as_deref())
                .await
                .map(|()| RecoveryEvent::Slept),
        };
        let event = event.unwrap_or(RecoveryEvent::Interrupted);
        step = recovery.advance(&shared.host.setup.rules, shared.now(), event);
    }
}

impl Alias {
    /// A provider with the alias's newest configuration, and its reply to that. Those who ask at
    /// the same time share one.
    pub async fn configure(&self) -> Option<(Arc<Provider>, Reply)> {
        let (plugin, own) = (&self.plugin, self.configuration.as_ref()?);
        let request = newest_configuration(own, &lock(&plugin.configurations))
            .request
            .clone();
        let mut running = plugin.recovering.lock().await;
        running.retain(|(_, provider)| provider.strong_count() > 0);
        let mut same = running.iter().filter(|it| it.0 == request);
        if let Some(provider) = same.find_map(|it| it.1.upgrade()) {
            return Some((provider, Reply::default()));
        }
        let provider = plugin.take_provider().await.ok()?;
        if plugin.replay.get().is_none() {
            provider.prepare().await;
        }
        let reply = provider
            .ask(&Call::decode(Method::Configure, request.clone())?)
            .await?;
        if reply.errors.is_empty() {
            running.push((request, Arc::downgrade(&provider)));
        }
        Some((provider, reply))
    }
}
