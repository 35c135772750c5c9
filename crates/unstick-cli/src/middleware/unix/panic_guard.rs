//! Keeps a bug in unstick from costing Terraform a provider's reply, and with it a resource.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Mutex;
use std::task::Poll;

use http::Response;

use super::grpc::{Body, Unary};
use super::lock;

/// What the provider last answered to one of Terraform's calls.
#[derive(Default)]
pub struct Latest(Mutex<Option<Unary>>);

impl Latest {
    /// Awaits `send`. Until that answers, no earlier answer is the truth.
    pub async fn record(&self, send: impl Future<Output = Option<Unary>>) -> Option<Unary> {
        *lock(&self.0) = None;
        let answer = send.await;
        lock(&self.0).clone_from(&answer);
        answer
    }

    /// The last answer. There is none if the provider died.
    pub fn last(&self) -> Option<Unary> {
        lock(&self.0).clone()
    }

    /// The response of `work` or, if it panics, the provider's own.
    pub async fn backing(
        &self,
        work: impl Future<Output = Option<Response<Body>>>,
    ) -> Option<Response<Body>> {
        let mut work = pin!(work);
        poll_fn(|context| {
            unless_it_panics(|| work.as_mut().poll(context))
                .unwrap_or_else(|| Poll::Ready(lock(&self.0).take().map(Unary::into_response)))
        })
        .await
    }
}

/// What `work` gives. A panic has been printed by the time that this returns `None`.
pub fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;

    use super::*;

    #[tokio::test]
    async fn a_panic_hands_back_the_last_answer() {
        let latest = Latest::default();
        let response = latest.backing(async {
            latest.record(async { Some(Unary::of(b"refused")) }).await;
            latest.record(async { Some(Unary::of(b"made")) }).await;
            panic!("a bug")
        });
        let body = response.await.unwrap().into_body().collect().await.unwrap();
        assert!(body.to_bytes().ends_with(b"made"));
    }

    #[tokio::test]
    async fn an_old_answer_never_stands_for_a_resend() {
        let latest = Latest::default();
        let response = latest.backing(async {
            latest.record(async { Some(Unary::of(b"refused")) }).await;
            latest.record(async { panic!("a bug") }).await;
            Some(Unary::of(b"made").into_response())
        });
        assert!(response.await.is_none());
    }
}
