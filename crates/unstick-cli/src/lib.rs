//! The `unstick` command: processes, the terminal and the provider middleware.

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
