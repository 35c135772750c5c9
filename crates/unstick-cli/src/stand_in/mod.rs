//! Every command that is terraform's or tofu's.

mod apply;
mod console;
mod drain;
mod engine_commands;
mod entry;
mod healing;
mod journal;
mod plan_file;
mod plans;
mod providers;
mod question;
mod relay;
mod report;
mod run;
mod scratch;
mod secrets;
mod session;
mod unhealthy;
mod workdir;

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use unstick_apply::run::{Arguments, Leeway};

use crate::engine::Engine;
use crate::options::Options;
use crate::setup;
use report::Reporter;
use session::Session;
use workdir::Workdir;

/// The commands that unstick stays for. All others become the engine.
const HEALED: [&str; 5] = ["apply", "destroy", "init", "plan", "refresh"];

pub fn run(options: &Options, args: Vec<OsString>) -> anyhow::Result<u8> {
    let words: Vec<_> = args
        .iter()
        .map(|arg| arg.to_string_lossy().into_owned())
        .collect();
    let arguments = Arguments::parse(&words, |name| env::var(name).ok());
    let workdir = Workdir::open(Path::new(
        arguments
            .chdir
            .as_deref()
            .filter(|it| !it.is_empty())
            .unwrap_or("."),
    ))?;
    let setup = setup::load(options, &workdir.dir)?;
    let engine = Engine::find(&setup.config, &workdir.dir)?;
    let command = arguments.command.as_str();
    let reporter = Reporter::open(options.report.as_deref())?;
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
    let mut session = Session::start(engine, &setup, &arguments, workdir, args)?;
    let code = match command {
        "apply" | "destroy" => apply::run(&mut session),
        "init" => session.run_as_typed(Leeway::Repeat),
        _ => {
            session.attach(&session.workdir.sources(), false);
            session.run_as_typed(Leeway::Repeat)
        }
    };
    let code = code.unwrap_or_else(|error| {
        session.console.end_waits();
        session.console.say(&format!("{error:#}"));
        1
    });
    session.finish(reporter, code);
    Ok(code)
}
