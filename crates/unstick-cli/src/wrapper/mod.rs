//! Every command that is terraform's or tofu's.

mod inputs;
mod notes;
mod plan_file;
mod plans;
mod question;
mod relay;
mod report;
mod runner;
mod scratch;
mod secrets;
mod session;
mod workdir;

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use unstick_apply::engine::Arguments;

use crate::engine::Engine;
use crate::options::Options;
use inputs::InputCopies;
use report::ReportWriter;
use session::Session;
use workdir::Workdir;

/// The commands that unstick stays for. All others become the engine.
const HEALED: [&str; 5] = ["apply", "destroy", "init", "plan", "refresh"];

pub fn run(options: &Options, args: Vec<OsString>) -> anyhow::Result<u8> {
    let words: Vec<_> = args
        .iter()
        .map(|arg| arg.to_string_lossy().into_owned())
        .collect();
    let mut arguments = Arguments::parse(&words, |name| env::var(name).ok());
    let dir = arguments.chdir.as_deref().filter(|it| !it.is_empty());
    let workdir = Workdir::open(Path::new(dir.unwrap_or(".")))?;
    let setup = unstick_fs::LoadedConfig::load(&workdir.dir, &options.rules)?;
    let engine = Engine::find(&setup.config, &workdir.dir)?;
    let command = arguments.command.as_str();
    let reporter = ReportWriter::open(options.report.as_deref())?;
    if !HEALED.contains(&command) || args.iter().any(|arg| arg.to_str().is_none()) {
        reporter.write_stepped_aside(command, "unstick leaves this command to the engine")?;
        return engine.pass_through(&args);
    }
    if command != "init" && workdir.may_run_remotely(&arguments) {
        let note =
            "this backend can run operations remotely, so unstick steps aside and heals nothing";
        let _ = writeln!(std::io::stderr(), "unstick: {note}");
        reporter.write_stepped_aside(command, "the backend can run operations remotely")?;
        return engine.pass_through(&args);
    }
    let inputs = InputCopies::keep(&mut arguments, &workdir.dir)?;
    Ok(Session::new(engine, &setup, &arguments, workdir, inputs, args)?.run(reporter))
}
