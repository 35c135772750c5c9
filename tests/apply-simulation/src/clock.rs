//! The virtual clock. Every task is polled at each moment that one of them has asked for.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

pub type Task<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

#[derive(Default)]
pub struct Clock {
    now: Cell<f64>,
    next: Cell<f64>,
}

impl Clock {
    pub fn now(&self) -> f64 {
        self.now.get()
    }

    pub fn skip(&self, seconds: f64) {
        self.now.set(self.now() + seconds);
    }

    /// Whether `time` has come. If not, the tasks are polled again then.
    pub fn has_reached(&self, time: f64) -> bool {
        if time > self.now() {
            self.next.set(self.next.get().min(time));
        }
        time <= self.now()
    }

    /// Has the tasks polled again at once, since one may be watching what another has changed.
    pub fn poll_again(&self) {
        self.next.set(self.now());
    }

    pub async fn sleep(&self, seconds: f64) {
        let end = self.now() + seconds;
        self.until(|| Some(end), std::future::pending::<()>()).await;
    }

    /// The result of `work`, unless the time that `end` gives comes first.
    pub async fn until<T>(
        &self,
        end: impl Fn() -> Option<f64>,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let mut work = pin!(work);
        poll_fn(|context| match work.as_mut().poll(context) {
            Poll::Ready(result) => Poll::Ready(Some(result)),
            Poll::Pending if end().is_some_and(|it| self.has_reached(it)) => Poll::Ready(None),
            Poll::Pending => Poll::Pending,
        })
        .await
    }

    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            self.next.set(f64::INFINITY);
            if let Poll::Ready(result) = work.as_mut().poll(&mut Context::from_waker(Waker::noop()))
            {
                return result;
            }
            self.now.set(self.next.get());
        }
    }
}

/// Takes the first of the `tasks` to end out of them. `None` if there are none.
pub async fn first<T>(tasks: &mut Vec<Task<'_, T>>) -> Option<T> {
    poll_fn(|context| {
        for index in 0..tasks.len() {
            if let Poll::Ready(result) = tasks[index].as_mut().poll(context) {
                drop(tasks.remove(index));
                return Poll::Ready(Some(result));
            }
        }
        if tasks.is_empty() {
            Poll::Ready(None)
        } else {
            Poll::Pending
        }
    })
    .await
}

/// The results of all the `work` in its own order, with at most `slots` under way at once.
pub async fn all<T>(slots: usize, work: impl Iterator<Item = impl Future<Output = T>>) -> Vec<T> {
    let mut queue = work
        .enumerate()
        .map(|(index, it)| Box::pin(async move { (index, it.await) }) as Task<(usize, T)>);
    let (mut running, mut results) = (Vec::from_iter(queue.by_ref().take(slots)), Vec::new());
    while let Some(result) = first(&mut running).await {
        results.push(result);
        running.extend(queue.next());
    }
    results.sort_by_key(|it| it.0);
    results.into_iter().map(|it| it.1).collect()
}
