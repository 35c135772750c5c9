//! The waiting of one call or recovery: bounded, interruptible, and announced.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;
use unstick_core::Op;
use unstick_core::config::Settings;
use unstick_core::operation::{Pause, Spec};

use super::{Shared, lock};
use crate::middleware::{Notice, Progress};

/// Seconds that a question may take before the wait for its answer is announced. It always gets them.
const PROMPT: f64 = 10.0;

/// Why a wait ended early.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    Interrupted,
    TimedOut,
}

pub struct Hold<'a> {
    shared: &'a Shared,
    stopped: &'a watch::Sender<bool>,
    pub call: u64,
    pub subject: String,
    pub settings: Settings,
    op: Op,
    since: f64,
    announced: AtomicBool,
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

/// `work`'s result, unless the user interrupts or Terraform stops the provider first.
pub async fn unless_stopped<T>(
    shared: &Shared,
    stopped: &watch::Sender<bool>,
    work: impl Future<Output = T>,
) -> Result<T, Cut> {
    let (mut all, mut one) = (shared.interrupted.subscribe(), stopped.subscribe());
    tokio::select! {
        biased;
        _ = all.wait_for(|set| *set) => Err(Cut::Interrupted),
        _ = one.wait_for(|set| *set) => Err(Cut::Interrupted),
        result = work => Ok(result),
    }
}

impl<'a> Hold<'a> {
    pub fn new(
        shared: &'a Shared,
        stopped: &'a watch::Sender<bool>,
        call: u64,
        resource_type: &str,
        subject: String,
        op: Op,
    ) -> Self {
        Self {
            settings: shared.setup.config.settings(Some(resource_type)),
            since: shared.now(),
            announced: AtomicBool::new(false),
            shared,
            stopped,
            call,
            subject,
            op,
        }
    }

    /// An operation's description, with the user's deadlines in it.
    pub fn spec(&self) -> Spec {
        let seed = RandomState::new().hash_one(self.call) as u32;
        self.settings.spec(seed)
    }

    pub fn announce(&self, progress: Progress) {
        self.announced.store(true, Ordering::Relaxed);
        let subject = self.subject.clone();
        (self.shared.setup.notices)(Notice {
            call: self.call,
            subject,
            op: self.op,
            progress,
        });
    }

    pub async fn pause(&self, pause: Pause) -> Result<(), Cut> {
        let length = seconds(pause.seconds);
        let announced = async {
            self.announce(Progress::Waiting(pause));
            sleep(length).await;
        };
        unless_stopped(self.shared, self.stopped, announced).await
    }

    /// Waits for `work` until the deadline, or for `patience` if that is sooner.
    pub async fn bounded<T>(
        &self,
        patience: Option<f64>,
        work: impl Future<Output = T>,
    ) -> Result<T, Cut> {
        let work = tokio::time::timeout(seconds(self.time_left(patience)), work);
        unless_stopped(self.shared, self.stopped, work)
            .await?
            .map_err(|_| Cut::TimedOut)
    }

    /// As [`Hold::bounded`], for a question that a provider answers only once the resource is at rest.
    pub async fn ask<T>(
        &self,
        patience: Option<f64>,
        question: impl Future<Output = T>,
    ) -> Result<T, Cut> {
        let limit = self.time_left(patience);
        let mut answer = std::pin::pin!(self.bounded(patience, question));
        if let Ok(answer) = tokio::time::timeout(seconds(PROMPT), &mut answer).await {
            return answer;
        }
        self.announce(Progress::Waiting(Pause {
            seconds: limit - PROMPT,
            reason: "the resource to settle, so that its state can be read".to_owned(),
            kind: None,
            waited: PROMPT,
            limit,
        }));
        answer.await
    }

    fn time_left(&self, patience: Option<f64>) -> f64 {
        let left = self.spec().deadline() - (self.shared.now() - self.since);
        patience
            .map_or(left, |patience| patience.min(left))
            .max(PROMPT)
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        lock(&self.shared.slots).release(self.call);
        if *self.announced.get_mut() {
            self.announce(Progress::Over);
        }
    }
}
