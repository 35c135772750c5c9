//! `unstick check`: what will get stuck, before the apply.

mod plan;
mod render;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use unstick_check::{FixNote, Severity};
use unstick_fs::{Project, read_plan};

pub use self::plan::load_plan;
use crate::options::Options;

const FINDINGS: u8 = 1;
const COULD_NOT_RUN: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  unstick check                            Check the configuration in this directory
  unstick check --plan tfplan              Check a saved plan too
  unstick check -r --format sarif infra    Check every module under infra/, for code scanning
  unstick check --fix                      Rewrite illegal destroy-time provisioners

Exit status: 0 clean, 1 findings, 2 could not run.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Root modules to check with their local modules; a file stands for its directory [default: .]
    #[arg(value_name = "DIR")]
    directories: Vec<PathBuf>,
    /// A saved plan, or the output of `show -json`; `-` reads that from standard input
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Check every directory beneath DIR too, except hidden ones
    #[arg(long, short, conflicts_with = "plan")]
    recursive: bool,
    /// With --recursive, leave out directories of this name or path; may be repeated
    #[arg(long, value_name = "DIR", requires = "recursive")]
    exclude: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Rewrite illegal destroy-time provisioners, then report what is left
    #[arg(long)]
    fix: bool,
    /// The least severity that gives exit status 1: warning or error [default: warning]
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Sarif,
}

pub fn run(args: &Args, options: &Options) -> u8 {
    try_run(args, options).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "unstick: {error:#}");
        COULD_NOT_RUN
    })
}

fn try_run(args: &Args, options: &Options) -> anyhow::Result<u8> {
    let mut project = Project::open(&args.directories, &options.rules)?;
    ensure!(
        args.plan.is_none() || project.roots.len() == 1,
        "a plan belongs to one directory, but {} were given",
        project.roots.len()
    );
    if args.recursive {
        project.recurse(&args.exclude)?;
    }
    if args.fix {
        fix(&project)?;
    }
    let configuration = match args.plan {
        Some(_) => project.configuration_if_any()?,
        None => match project.configuration() {
            Err(error @ unstick_fs::Error::Check(unstick_check::Error::NoFiles(_))) => {
                bail!("{error}; give a module's directory, --recursive or --plan")
            }
            loaded => Some(loaded?),
        },
    };
    let plan = args.plan.as_ref().map(|path| match path.to_str() {
        Some("-") => read_plan(io::stdin(), &project.setup.rules).context("standard input"),
        _ => load_plan(path, &project),
    });
    let report = project.check(configuration.as_ref(), plan.transpose()?.as_ref())?;
    let mut out = anstream::stdout().lock();
    let printed = match args.format {
        Format::Text => out.write_all(render::text(&report, configuration.as_ref()).as_bytes()),
        Format::Json => writeln!(io::stdout(), "{}", report.to_json()),
        Format::Sarif => writeln!(io::stdout(), "{}", report.to_sarif()),
    };
    match printed.and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => bail!("cannot print: {error}"),
        _ => {}
    }
    let threshold = args.fail_on.unwrap_or(project.setup.config.check.fail_on);
    Ok(if report.fails(threshold) { FINDINGS } else { 0 })
}

fn fix(project: &Project) -> anyhow::Result<()> {
    let tell = |verb: &str, note: &FixNote| {
        let (address, file) = (&note.address, &note.file);
        let _ = writeln!(io::stderr(), "{verb} {address} in {file}. {}", note.message);
    };
    let fix = project.fix(|note| tell("Fixed", note))?;
    fix.declined
        .iter()
        .for_each(|note| tell("Did not fix", note));
    Ok(())
}
