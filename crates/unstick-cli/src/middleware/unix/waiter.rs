//! The waits of one call or recovery: announced, bounded, and ended by an interrupt.

use std::future::pending;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use unstick_apply::provider::Answer;
use unstick_core::operation::Pause;

use super::Shared;

/// Seconds that a question may take before the wait for its answer is announced.
const PROMPT: f64 = 10.0;

/// Why a wait ended early.
pub enum Cut {
    Interrupted,
    TimeToSave,
}

pub struct Waiter<'a> {
    pub shared: &'a Shared,
    /// Set when the engine tells the provider to stop.
    pub stopped: &'a watch::Sender<bool>,
    /// Tells its waiting line from others.
    pub key: u64,
    pub title: String,
    /// Whether its waits end when state must be saved.
    pub gives_way: bool,
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

impl Waiter<'_> {
    pub async fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T, Cut> {
        let (mut all, mut one) = (
            self.shared.interrupted.subscribe(),
            self.stopped.subscribe(),
        );
        tokio::select! {
            biased;
            _ = all.wait_for(|set| *set) => Err(Cut::Interrupted),
            _ = one.wait_for(|set| *set) => Err(Cut::Interrupted),
            result = work => Ok(result),
            () = self.time_to_save(), if self.gives_way => Err(Cut::TimeToSave),
        }
    }

    async fn time_to_save(&self) {
        let mut save_at = self.shared.save_at.subscribe();
        loop {
            let due = *save_at.borrow_and_update();
            let has_come = async {
                match due {
                    Some(time) => sleep(seconds(time - self.shared.now())).await,
                    None => pending().await,
                }
            };
            tokio::select! {
                biased;
                _ = save_at.changed() => {}
                () = has_come => return,
            }
        }
    }

    pub fn announce(&self, pause: &Pause, cause: Option<&str>) {
        self.shared
            .host
            .setup
            .console
            .pause(self.key, &self.title, pause, cause);
    }

    pub async fn sleep(&self, pause: &Pause, cause: Option<&str>) -> Result<(), Cut> {
        self.announce(pause, cause);
        self.wait(sleep(seconds(pause.seconds))).await
    }

    /// Waits for at most `limit`. Some providers answer only once the resource is at rest.
    pub async fn answer(
        &self,
        limit: f64,
        answer: impl Future<Output = Answer>,
    ) -> Result<Answer, Cut> {
        let bounded = async {
            timeout(seconds(limit), answer)
                .await
                .unwrap_or(Answer::TimedOut)
        };
        let mut answer = Box::pin(self.wait(bounded));
        if let Ok(answer) = timeout(seconds(PROMPT), &mut answer).await {
            return answer;
        }
        let pause = Pause {
            seconds: limit - PROMPT,
            reason: "the resource to settle, so that its state can be read".to_owned(),
            kind: None,
            waited: PROMPT,
            limit,
        };
        self.announce(&pause, None);
        answer.await
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.shared.host.setup.console.end_wait(self.key);
    }
}
