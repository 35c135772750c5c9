//! `unstick check`: what will get stuck, before the apply.

mod inputs;
mod library;
mod render;

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, bail, ensure};
use unstick_check::{self as check, Configuration, Fix, FixNote, Input, Plan, Report, Severity};

pub use self::library::CheckRequest;

use crate::options::Options;
use crate::setup::{self, Setup};

const FINDINGS: u8 = 1;
const COULD_NOT_RUN: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  unstick check                            Check the configuration in this directory
  unstick check --plan tfplan              Check a saved plan too
  unstick check -r --format sarif infra    Check every module under infra/, for code scanning
  unstick check --fix                      Rewrite illegal destroy-time provisioners

Exit status: 0 clean, 1 findings, 2 could not run.";

#[derive(Default, clap::Args)]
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
    let job = Job::new(args, options)?;
    let mut configuration = job.configuration()?;
    if args.fix {
        let before = configuration.context("--fix needs a configuration, and found none")?;
        job.fix(&before, |note| {
            let FixNote {
                address,
                file,
                message,
            } = note;
            let _ = writeln!(io::stderr(), "Fixed {address} in {file}. {message}");
        })?;
        configuration = job.configuration()?;
    }
    let report = job.check(configuration.as_ref())?;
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
    let threshold = args.fail_on.unwrap_or(job.setup.config.check.fail_on);
    Ok(if report.fails(threshold) { FINDINGS } else { 0 })
}

struct Job<'a> {
    args: &'a Args,
    roots: Vec<PathBuf>,
    /// The directory whose `unstick.toml` applies, and in which a saved plan is shown.
    home: PathBuf,
    setup: Setup,
}

impl<'a> Job<'a> {
    fn new(args: &'a Args, options: &Options) -> anyhow::Result<Self> {
        let given = inputs::directories(&args.directories)?;
        ensure!(
            args.plan.is_none() || given.len() == 1,
            "a plan belongs to one directory, but {} were given",
            given.len()
        );
        let home = match given.as_slice() {
            [only] => only.clone(),
            _ => PathBuf::from("."),
        };
        let mut setup = setup::load(options, &home)?;
        inputs::rebase_ignored_paths(&mut setup.config, &given);
        let roots = if args.recursive {
            inputs::beneath(&given, &args.exclude)?
        } else {
            given
        };
        Ok(Self {
            args,
            roots,
            home,
            setup,
        })
    }

    fn configuration(&self) -> anyhow::Result<Option<Configuration>> {
        self.load(self.args.plan.is_some())
    }

    /// A plan can be checked from a directory that has no configuration.
    fn load(&self, has_plan: bool) -> anyhow::Result<Option<Configuration>> {
        match inputs::configuration(&self.roots) {
            Err(error) if matches!(error.downcast_ref(), Some(check::Error::NoFiles(_))) => {
                if !has_plan {
                    bail!("{error}; give a module's directory, --recursive or --plan");
                }
                Ok(None)
            }
            loaded => loaded.map(Some),
        }
    }

    fn check(&self, configuration: Option<&Configuration>) -> anyhow::Result<Report> {
        let plan = self.args.plan.as_ref().map(|path| {
            inputs::plan(path, &self.home, &self.setup).with_context(|| path.display().to_string())
        });
        self.report(configuration, plan.transpose()?.as_ref())
    }

    fn report(
        &self,
        configuration: Option<&Configuration>,
        plan: Option<&Plan>,
    ) -> anyhow::Result<Report> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok();
        let input = Input {
            configuration,
            plan,
            now: now.and_then(|now| now.as_secs().try_into().ok()),
        };
        Ok(check::check(
            input,
            &self.setup.rules,
            &self.setup.config.check,
        )?)
    }

    /// What is declined stays a finding, which gives the reason.
    fn fix(&self, configuration: &Configuration, tell: impl Fn(&FixNote)) -> anyhow::Result<Fix> {
        let fix = check::fix(configuration, &self.setup.rules, &self.setup.config.check);
        // A symbolic link can put one file in several modules, so all are read before any is written.
        for (path, seen) in configuration
            .sources()
            .filter(|(p, _)| fix.files.contains_key(*p))
        {
            let now = fs::read_to_string(path).with_context(|| format!("cannot rewrite {path}"))?;
            ensure!(
                now.ends_with(seen),
                "{path} changed while it was being checked"
            );
        }
        for (path, text) in &fix.files {
            replace(Path::new(path), text).with_context(|| format!("cannot rewrite {path}"))?;
            fix.fixed
                .iter()
                .filter(|note| note.file == *path)
                .for_each(&tell);
        }
        Ok(fix)
    }
}

/// Replaces a file whole or not at all, keeping its permissions and any link to it.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file()
        .set_permissions(fs::metadata(&path)?.permissions())?;
    file.persist(path)?;
    Ok(())
}
