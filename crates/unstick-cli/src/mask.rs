//! The secrets that one command knows of, for everything that speaks for it.

use std::sync::{Mutex, MutexGuard};

use unstick_core::secrets::Secrets;

use crate::lock;

type SecretSource = Box<dyn FnOnce(&mut Secrets) + Send>;

#[derive(Default)]
pub struct Mask {
    secrets: Mutex<Secrets>,
    unread: Mutex<Vec<SecretSource>>,
}

impl Mask {
    /// Adds a source of secrets. It is read only once there is something to hide them in, so a
    /// command that meets no fault does not pay for it.
    pub fn learn(&self, source: impl FnOnce(&mut Secrets) + Send + 'static) {
        lock(&self.unread).push(Box::new(source));
    }

    pub fn secrets(&self) -> MutexGuard<'_, Secrets> {
        let mut secrets = lock(&self.secrets);
        let unread = std::mem::take(&mut *lock(&self.unread));
        unread.into_iter().for_each(|source| source(&mut secrets));
        secrets
    }
}
