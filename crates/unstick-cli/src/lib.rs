//! The `unstick` command. It moves bytes, processes and signals, and leaves each decision to the
//! machines of `unstick-apply`.
//!
//! [`run`] hands unstick's own subcommands to `commands`, and all others to `wrapper`. There a
//! `Session` drives the `Sequence` of one command, and a `Runner` starts the engine for each of its
//! runs. The `Middleware` listens for the engine meanwhile. It has a `Plugin` for each locked
//! provider, a `Connection` for each alias and a `Provider` for each process, and drives an
//! `InFlight` for each call. Everything that unstick prints goes through the `Console`, and
//! through the `Mask` that hides secrets.

mod commands;
mod console;
mod engine;
mod mask;
#[cfg_attr(not(unix), allow(dead_code, reason = "it attaches only on Unix"))]
mod middleware;
mod options;
mod process;
mod wrapper;

use std::ffi::OsString;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use commands::check::load_plan;
use options::Options;

/// Runs the command line `args`, given without the program's name, and returns the exit code.
pub fn run(args: Vec<OsString>) -> u8 {
    dispatch(args).unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "unstick: {error:#}");
        1
    })
}

fn dispatch(args: Vec<OsString>) -> anyhow::Result<u8> {
    let (options, args) = Options::take(args)?;
    if commands::owns(&args) {
        return commands::run(&options, args);
    }
    wrapper::run(&options, args)
}

/// Locks a mutex whose contents stay usable after a panic elsewhere.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
