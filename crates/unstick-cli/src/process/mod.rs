//! Runs the engine as a child that stands where it would without unstick: in the terminal's
//! process group, with the user's stdin, and with each signal reaching it once.

mod script;
#[cfg(unix)]
mod unix;
#[cfg(not(unix))]
mod windows;

use std::fs::File;
use std::io;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
#[cfg(unix)]
use unix as platform;
#[cfg(not(unix))]
use windows as platform;

use crate::lock;

pub use platform::{Cleaner, exit_code, terminal_width};
pub use script::{Output, Script};

/// How soon a wait notices an interrupt.
pub const GLANCE: Duration = Duration::from_millis(50);

/// Where a child's output will end up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// On unstick's own stdout and stderr, so the child's should look like them.
    User,
    /// In unstick alone.
    Unstick,
}

/// What the signal thread acts on.
#[derive(Default)]
struct Recipients {
    child: Option<platform::Watch>,
    hook: Option<Box<dyn Fn() + Send>>,
}

/// Catches SIGINT and SIGTERM for as long as it lives.
pub struct Signals {
    interrupted: Arc<AtomicBool>,
    recipients: Arc<Mutex<Recipients>>,
    registrations: [signal_hook::SigId; 2],
    _forwarder: platform::Forwarder,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let interrupted = Arc::new(AtomicBool::new(false));
        let recipients = Arc::default();
        let register = |signal| signal_hook::flag::register(signal, Arc::clone(&interrupted));
        Ok(Self {
            registrations: [register(SIGINT)?, register(SIGTERM)?],
            _forwarder: platform::Forwarder::start(Arc::clone(&recipients))?,
            interrupted,
            recipients,
        })
    }

    pub fn interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    /// Sets what is called on each signal, once the child has had it.
    pub fn set_hook(&self, hook: Option<Box<dyn Fn() + Send>>) {
        lock(&self.recipients).hook = hook;
    }

    /// Sleeps for `seconds`, or until a signal comes.
    pub fn sleep(&self, seconds: f64) {
        let start = Instant::now();
        while !self.interrupted() && start.elapsed().as_secs_f64() < seconds {
            thread::sleep(GLANCE);
        }
    }

    /// Runs `command`, giving its stdout and stderr to two readers, which must read to the end.
    /// Where the user's are one file, so are the child's, to keep their order: `stderr` is not
    /// called. After a signal nothing is started, and the error is `Interrupted`.
    pub fn run<T>(
        &self,
        mut command: Command,
        audience: Audience,
        stdout: impl FnOnce(File) -> T,
        stderr: impl FnOnce(File) + Send,
    ) -> io::Result<(u8, T)> {
        let (out, err) = platform::connect(&mut command, audience)?;
        let mut child = {
            let mut recipients = lock(&self.recipients);
            if self.interrupted() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            let child = command.spawn()?;
            recipients.child = Some(platform::Watch::start(&child, &out, err.as_ref()));
            child
        };
        // The command holds the writing ends, and the readers would never see them close.
        drop(command);
        let read = thread::scope(|scope| {
            if let Some(err) = err {
                scope.spawn(|| stderr(err));
            }
            stdout(out)
        });
        // Before the child is reaped, so that no signal can go to a process that inherits its id.
        lock(&self.recipients).child = None;
        let status: ExitStatus = child.wait()?;
        Ok((exit_code(status), read))
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        for registration in self.registrations {
            signal_hook::low_level::unregister(registration);
        }
    }
}
