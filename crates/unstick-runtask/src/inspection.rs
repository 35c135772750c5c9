//! Takes a task's downloads as streams, and gives its result.

use std::mem::take;

use unstick_core::Rules;

use super::archive::{Archive, clean, parent};
use super::tar::Tar;
use super::{Callback, DownloadKind, Error, RunTask};
use unstick_check::{self as check, Input, Loader, ModuleTree, Options, PlanFactsReader, Severity};
use unstick_core::config::Config;

/// The most bytes of a plan, or of an archive once it is decompressed.
const LARGEST_DOWNLOAD: usize = 512 << 20;
/// Parsed modules take about ten times the size of their text.
const MOST_PARSED: usize = 4 << 20;
/// Up to these sizes a run holds so little memory that many can be checked at once.
const SMALL_PLAN: usize = 4 << 20;
const SMALL_ARCHIVE: usize = 2 << 20;
const SMALL_CONFIGURATION: usize = 256 << 10;

/// What the operator of the service chose.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Policy {
    fail_on: Severity,
    ignore: Vec<String>,
}

impl Policy {
    /// Findings of `fail_on` (by default, errors) fail a run; the checks in `ignore` are off.
    pub fn new(fail_on: Option<&str>, ignore: Vec<String>) -> Result<Self, Error> {
        let fail_on = fail_on.map_or(Ok(Severity::Error), str::parse);
        if let Some(id) = ignore.iter().find(|id| !is_check(id)) {
            return Err(check::Error::UnknownCheck(id.clone()).into());
        }
        let fail_on = fail_on.map_err(Error)?;
        Ok(Self { fail_on, ignore })
    }
}

fn is_check(id: &str) -> bool {
    check::catalog().iter().any(|check| check.id == id)
}

#[derive(Debug, Default)]
enum Reading {
    #[default]
    Nothing,
    Archive(Tar, Archive),
    Modules(Archive, Loader),
    Plan(Box<PlanFactsReader>),
}

/// The checking of one task. For each download: [`begin`](Self::begin), [`push`](Self::push) until
/// it ends or is not wanted, then [`digest`](Self::digest) until that is done.
#[derive(Debug)]
pub struct Inspection {
    rules: Rules,
    policy: Policy,
    directory: String,
    takes_outcomes: bool,
    has_plan: bool,
    reading: Reading,
    received: usize,
    parsed: usize,
    is_large: bool,
    options: Options,
    configuration: Option<ModuleTree>,
    /// Why the plan is checked without its configuration.
    gap: Option<Error>,
}

impl Inspection {
    /// Fails if the task cannot be checked at all.
    pub fn new(task: &RunTask, policy: Policy, rules: &Rules) -> Result<Self, Error> {
        let mut downloads = task.downloads()?.iter();
        Ok(Self {
            rules: rules.clone(),
            policy,
            directory: clean(&task.directory),
            takes_outcomes: task.takes_outcomes,
            has_plan: downloads.any(|(source, _)| *source == DownloadKind::Plan),
            reading: Reading::Nothing,
            received: 0,
            parsed: 0,
            is_large: false,
            options: Options::default(),
            configuration: None,
            gap: None,
        })
    }

    /// Starts a download, or starts it again after it broke off.
    pub fn begin(&mut self, source: DownloadKind) {
        self.received = 0;
        self.reading = match source {
            DownloadKind::Configuration => Reading::Archive(Tar::default(), Archive::default()),
            DownloadKind::Plan => Reading::Plan(Box::new(PlanFactsReader::new(&self.rules))),
        };
    }

    /// Takes the next bytes, and says whether more are wanted.
    pub fn push(&mut self, chunk: &[u8]) -> Result<bool, Error> {
        self.received = self.received.saturating_add(chunk.len());
        let within_limit = |what: &str| match self.received {
            ..=LARGEST_DOWNLOAD => Ok(()),
            _ => Err(Error(format!(
                "the {what} is larger than {} MiB",
                LARGEST_DOWNLOAD >> 20
            ))),
        };
        match &mut self.reading {
            Reading::Plan(reader) => {
                within_limit("plan")?;
                reader.push(chunk)?;
                self.is_large |= self.received > SMALL_PLAN;
            }
            Reading::Archive(tar, archive) => {
                let read = within_limit("configuration archive");
                let read = read.and_then(|()| tar.push(chunk, archive));
                self.is_large |= archive.kept > SMALL_ARCHIVE;
                read.or_else(|error| self.do_without(error))?;
            }
            Reading::Nothing | Reading::Modules(..) => {}
        }
        Ok(!matches!(self.reading, Reading::Nothing))
    }

    /// Reports that the host does not have the download that was begun.
    pub fn absent(&mut self) -> Result<(), Error> {
        match self.reading {
            Reading::Plan(_) => Err(Error::new("the plan was not found (HTTP 404)")),
            _ => self.do_without(Error::new("the configuration was not found (HTTP 404)")),
        }
    }

    /// Reports that the archive that was begun could not be decompressed.
    pub fn not_gzip(&mut self) -> Result<(), Error> {
        let cause = "the configuration archive is not a whole gzip file";
        self.do_without(Error::new(cause))
    }

    /// Whether this run holds so much memory that it should not go on beside another such.
    pub fn is_large(&self) -> bool {
        self.is_large
    }

    /// Parses one more module of an archive that has ended, and says whether any are left. The
    /// driver can serve other requests in between.
    pub fn digest(&mut self) -> Result<bool, Error> {
        let step = match take(&mut self.reading) {
            Reading::Archive(tar, archive) => {
                self.options = read_options(&archive, &self.directory)?;
                let loader = Loader::new([self.directory.clone()]);
                tar.finish().map(|()| Reading::Modules(archive, loader))
            }
            Reading::Modules(archive, loader) => self.load_module(archive, loader),
            other => Ok(other),
        };
        match step {
            Ok(reading) => self.reading = reading,
            Err(error) => self.do_without(error)?,
        }
        Ok(matches!(self.reading, Reading::Modules(..)))
    }

    fn load_module(&mut self, archive: Archive, mut loader: Loader) -> Result<Reading, Error> {
        let Some(directory) = loader.wanted() else {
            self.configuration = Some(loader.finish()?);
            return Ok(Reading::Nothing);
        };
        let files = archive.list(directory)?;
        self.parsed += files.iter().map(|(_, text)| text.len()).sum::<usize>();
        self.is_large |= self.parsed > SMALL_CONFIGURATION;
        if self.parsed > MOST_PARSED {
            let limit = MOST_PARSED >> 20;
            return Err(Error(format!("its modules are larger than {limit} MiB")));
        }
        loader.supply(files)?;
        Ok(Reading::Modules(archive, loader))
    }

    /// A plan outlines its own configuration, so it can still be checked without the files.
    fn do_without(&mut self, error: Error) -> Result<(), Error> {
        self.reading = Reading::Nothing;
        if !self.has_plan {
            return Err(error);
        }
        self.gap = Some(error);
        Ok(())
    }

    /// Runs the checks; `now` is in seconds since the Unix epoch.
    pub fn finish(&mut self, now: i64) -> Result<Callback, Error> {
        let plan = match take(&mut self.reading) {
            Reading::Plan(reader) => Some(reader.finish()?),
            _ => None,
        };
        if plan.is_none() && self.configuration.is_none() {
            return Ok(Callback::nothing_to_check());
        }
        let input = Input {
            configuration: self.configuration.as_ref(),
            plan: plan.as_ref(),
            now: Some(now),
        };
        self.options.ignore.append(&mut self.policy.ignore);
        let report = check::check(input, &self.rules, &self.options)?;
        let (fail_on, gap) = (self.policy.fail_on, self.gap.as_ref());
        Ok(Callback::of(&report, fail_on, gap, self.takes_outcomes))
    }
}

fn read_options(archive: &Archive, directory: &str) -> Result<Options, Error> {
    let Some((path, text)) = archive.settings(directory)? else {
        return Ok(Options::default());
    };
    let config = Config::parse(&path, text).map_err(|error| Error(error.to_string()))?;
    let mut options = config.check;
    let (home, roots) = (format!("./{}", parent(&path)), [format!("./{directory}")]);
    let real_path = |path: &str| archive.holds(path).then(|| format!("/{}", clean(path)));
    check::rebase_ignored_paths(&mut options, &home, &roots, real_path);
    Ok(options)
}
