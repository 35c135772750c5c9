//! What was healed and what was not: as text, as JSON and as a GitHub step summary.

use std::fmt::Write as _;
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::iter::repeat;
use std::path::Path;

use anyhow::Context;
use serde::Serialize;
use unstick_core::Kind;

use unstick_apply::sequence::{FaultStatus, Summary, SummaryEntry};

use crate::console::printable;

/// Entries of each sort that a summary lists. The JSON has them all.
const MAX_LISTED: usize = 20;

#[derive(Default, Serialize)]
pub struct RunReport {
    version: u32,
    command: String,
    /// Null when unstick stepped aside.
    exit_code: Option<u8>,
    seconds: f64,
    runs: u32,
    not_attached: Option<String>,
    faults: Vec<SummaryEntry>,
    departures: Vec<String>,
}

impl RunReport {
    pub fn new(
        command: &str,
        exit_code: u8,
        seconds: f64,
        not_attached: Option<String>,
        summary: Summary,
    ) -> Self {
        Self {
            version: 1,
            command: command.to_owned(),
            exit_code: Some(exit_code),
            seconds: (seconds * 1000.0).round() / 1000.0,
            runs: summary.runs,
            not_attached,
            faults: summary.entries,
            departures: summary.departures,
        }
    }

    /// The headings of the summary, each with its items, each with its lines.
    /// `private` adds what may hold a secret, and is for the same eyes as the engine's own errors.
    fn sections(&self, private: bool) -> Vec<(String, Vec<Vec<String>>)> {
        // To an error that it does not know, or a typo that the engine points at, it has nothing to add.
        let told = self.faults.iter().filter(|it| {
            let is_typo = it.rule.as_deref() == Some("terraform.configuration");
            !(it.kind == Kind::Unknown || is_typo)
                || it.next.is_some()
                || it.status != FaultStatus::Failed
        });
        let (healed, mut failed): (Vec<_>, Vec<_>) =
            told.partition(|it| it.status == FaultStatus::Healed);
        // No report has the import commands, so none is left out here.
        failed.sort_by_key(|it| it.import.is_none());
        let listed = MAX_LISTED.max(failed.iter().filter(|it| it.import.is_some()).count());
        let items = |entries: &[&SummaryEntry]| {
            let followers = entries.iter().skip(1).map(Some);
            let item = |(entry, follower): (&&SummaryEntry, Option<&&SummaryEntry>)| {
                let same = |it: &&SummaryEntry| it.remedy == entry.remedy && it.next == entry.next;
                lines(
                    entry,
                    private,
                    entry.import.is_some() || !follower.is_some_and(same),
                )
            };
            let shown = entries
                .iter()
                .zip(followers.take(listed - 1).chain(repeat(None)));
            shown.map(item).collect::<Vec<_>>()
        };
        let hampered = self.not_attached.iter().filter(|_| {
            failed.iter().any(|it| {
                it.kind.healable() || it.kind == Kind::WaitTimeout || it.kind == Kind::FailedState
            })
        });
        let mut sections = vec![
            (format!("healed {}", count(healed.len())), items(&healed)),
            (
                format!("did not heal {}", count(failed.len())),
                items(&failed),
            ),
            (
                "the new plan departs from the approved one".to_owned(),
                self.departures.iter().map(|it| vec![it.clone()]).collect(),
            ),
            (
                "could not heal in flight".to_owned(),
                hampered.map(|why| vec![why.clone()]).collect(),
            ),
        ];
        sections.retain(|(_, items)| !items.is_empty());
        for (_, items) in sections
            .iter_mut()
            .filter(|(_, items)| items.len() > listed)
        {
            let more = items.len() - listed;
            items.truncate(listed);
            items.push(vec![format!(
                "and {more} more; --report FILE lists them all"
            )]);
        }
        sections
    }

    /// The summary for the terminal; empty if there is nothing to say.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for (heading, items) in self.sections(true) {
            let _ = writeln!(text, "\nunstick: {heading}");
            for lines in items {
                let lines: Vec<_> = lines.iter().map(|line| printable(line)).collect();
                let _ = writeln!(text, "  - {}", lines.join("\n    "));
            }
        }
        text
    }

    fn to_markdown(&self) -> String {
        let mut text = String::new();
        for (heading, items) in self.sections(false) {
            let _ = writeln!(text, "\n### unstick {}: {heading}\n", self.command);
            for lines in items {
                let lines: Vec<_> = lines.iter().map(|line| escape(line)).collect();
                let _ = writeln!(text, "- {}", lines.join("\n  - "));
            }
        }
        text
    }
}

fn count(faults: usize) -> String {
    format!("{faults} {}", if faults == 1 { "fault" } else { "faults" })
}

/// A run of faults with the same advice has it once, so only its last `advises`.
fn lines(entry: &SummaryEntry, private: bool, advises: bool) -> Vec<String> {
    let status = match entry.status {
        FaultStatus::Pending => ", pending",
        FaultStatus::Unverified => ", unverified",
        FaultStatus::Healed | FaultStatus::Failed => "",
    };
    let list = |items: &[String]| (!items.is_empty()).then(|| items.join(", "));
    let details = [
        ("Cause: ", entry.cause.clone().filter(|_| private)),
        ("Pending: ", list(&entry.pending)),
        (
            "Blocked by: ",
            list(&entry.blockers).filter(|_| entry.status != FaultStatus::Healed),
        ),
        ("Remedy: ", entry.remedy.clone().filter(|_| advises)),
        ("", entry.next.clone().filter(|_| advises)),
        ("  ", entry.import.clone().filter(|_| private)),
    ];
    let first = format!(
        "{} ({}{status}): {}",
        entry.title, entry.kind, entry.outcome
    );
    let details = details
        .into_iter()
        .filter_map(|(label, text)| Some(format!("{label}{}", text?)));
    [first].into_iter().chain(details).collect()
}

/// Markdown that shows `text` and does nothing else.
fn escape(text: &str) -> String {
    let escaped = |c: char| {
        c.is_ascii_punctuation()
            .then_some('\\')
            .into_iter()
            .chain([c])
    };
    printable(text).trim().chars().flat_map(escaped).collect()
}

/// Where the report goes.
pub struct ReportWriter(Option<File>);

impl ReportWriter {
    /// Opens the file now, so that a bad path is found before anything is applied.
    pub fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let open = |path| {
            create_private(path)
                .with_context(|| format!("cannot write the report to {}", Path::display(path)))
        };
        path.map(open).transpose().map(Self)
    }

    pub fn write_stepped_aside(self, command: &str, why: &str) -> anyhow::Result<()> {
        self.write(&RunReport {
            version: 1,
            command: command.to_owned(),
            not_attached: Some(why.to_owned()),
            ..RunReport::default()
        })
    }

    pub fn write(self, report: &RunReport) -> anyhow::Result<()> {
        if let Some(mut file) = self.0 {
            let json = serde_json::to_string_pretty(report)? + "\n";
            file.write_all(json.as_bytes())
                .context("cannot write the report")?;
        }
        let markdown = report.to_markdown();
        if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY")
            .filter(|it| !it.is_empty() && !markdown.is_empty())
        {
            let file = OpenOptions::new().append(true).create(true).open(path);
            file.and_then(|mut file| file.write_all(markdown.as_bytes()))
                .context("cannot write the step summary")?;
        }
        Ok(())
    }
}

fn create_private(path: &Path) -> std::io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.open(path)?;
    #[cfg(unix)]
    if file.metadata()?.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    Ok(file)
}
