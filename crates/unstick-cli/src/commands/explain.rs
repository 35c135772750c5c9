//! `unstick explain`: what each error in a log means.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Read, Write};
use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, bail};
use unstick_core::{Action, Kind, Op, Rules};
use unstick_fs::read_log;
use unstick_logs::{LogGroup, LogGroups, LogReader};

const WIDTH: usize = 100;
const QUOTED_LINES: usize = 6;
const LISTED: usize = 5;
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

const EXAMPLES: &str = "\
Examples:
  unstick explain ci.log                   Say what each error in a log means
  gh run view --log | unstick explain      The same for a log on standard input
  unstick explain --op delete -            Paste one error of a delete
  unstick explain --json ci.log            Print one JSON object for each error";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A log, or one error; `-` or nothing reads standard input
    file: Option<PathBuf>,
    /// The call that failed, where the log does not show it
    #[arg(long, ignore_case = true, value_parser = super::one_of(Op::ALL, Op::as_str))]
    op: Option<Op>,
    /// Print one JSON object per error, per line, as each is found
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, rules: &Rules) -> anyhow::Result<u8> {
    let (name, input): (String, Box<dyn Read>) = match &args.file {
        Some(path) if path.as_os_str() != "-" => {
            let name = path.display().to_string();
            let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
            (name, Box::new(file))
        }
        None if io::stdin().is_terminal() => {
            bail!("give `explain` a log file, pipe one in, or use `-` to paste an error")
        }
        _ => ("standard input".to_owned(), Box::new(io::stdin())),
    };
    let reader = LogReader::new(rules, args.op);
    let outcome = if args.json {
        print_json(reader, input, &name)
    } else {
        print_groups(reader, input, &name)
    };
    match outcome {
        Err(unstick_fs::Error::Output(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(0),
        outcome => Ok(outcome.map(|()| 0)?),
    }
}

fn print_json(reader: LogReader, input: impl Read, name: &str) -> Result<(), unstick_fs::Error> {
    let mut out = BufWriter::new(io::stdout().lock());
    read_log(reader, input, name, |findings| {
        for finding in findings {
            serde_json::to_writer(&mut out, &finding)?;
            writeln!(out)?;
        }
        out.flush()
    })
}

fn print_groups(reader: LogReader, input: impl Read, name: &str) -> Result<(), unstick_fs::Error> {
    let mut groups = LogGroups::default();
    read_log(reader, input, name, |findings| {
        findings.into_iter().for_each(|finding| groups.add(finding));
        Ok(())
    })?;
    write_groups(&groups.into_vec()).map_err(unstick_fs::Error::Output)
}

fn write_groups(groups: &[LogGroup]) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    for group in groups {
        write_group(&mut out, group)?;
    }
    writeln!(out, "{}", summary(groups))?;
    out.flush()
}

fn write_group(out: &mut impl Write, group: &LogGroup) -> io::Result<()> {
    let LogGroup { first, count, .. } = group;
    let found = &first.diagnosis;
    let (colour, outlook) = match found.action {
        Action::Done => (AnsiColor::Green, "nothing is left to do"),
        _ if found.healable => (AnsiColor::Yellow, "can clear without a person"),
        _ if found.kind == Kind::Unknown => (AnsiColor::Magenta, "no rule knows this error"),
        _ => (AnsiColor::Red, "needs a person"),
    };
    let kind = colour.on_default().bold();
    let during = first.op.map(|op| format!(" on {op}")).unwrap_or_default();
    let times = if *count > 1 {
        format!(", {count} times")
    } else {
        String::new()
    };
    writeln!(
        out,
        "{kind}{}{kind:#}{BOLD}{during}{times}{BOLD:#}: {outlook}",
        found.kind
    )?;

    let quoted = textwrap::wrap(&first.message, WIDTH - 4);
    for line in quoted.iter().take(QUOTED_LINES) {
        writeln!(out, "  {DIM}│{DIM:#} {line}")?;
    }
    if quoted.len() > QUOTED_LINES {
        writeln!(out, "  {DIM}│ …{DIM:#}")?;
    }
    for (label, value) in facts(group).iter().filter(|(_, value)| !value.is_empty()) {
        let value = value.replace(char::is_control, " ");
        let options = textwrap::Options::new(WIDTH - 12).break_words(false);
        let value = textwrap::wrap(
            &value,
            options.word_splitter(textwrap::WordSplitter::NoHyphenation),
        );
        writeln!(
            out,
            "  {DIM}{label:<9}{DIM:#} {}",
            value.join(&format!("\n{:12}", ""))
        )?;
    }
    writeln!(out)
}

fn facts(group: &LogGroup) -> [(&'static str, String); 9] {
    let found = &group.first.diagnosis;
    let lines = Vec::from_iter(group.lines.iter().take(LISTED).map(u64::to_string));
    let more = if group.count > LISTED as u64 {
        ", …"
    } else {
        ""
    };
    let noun = if group.count == 1 { "line" } else { "lines" };
    let sources = match listed(&group.locations) {
        none if none.is_empty() => none,
        places => format!("; {places}"),
    };
    let request = found.request_id.clone().filter(|_| group.count == 1);
    let effect = if group.first.may_have_changed {
        "The change may have been made all the same: look before sending it again."
    } else {
        ""
    };
    [
        ("resource", listed(&group.addresses)),
        (
            "where",
            format!("log {noun} {}{more}{}", lines.join(", "), sources),
        ),
        ("blockers", listed(&found.blockers)),
        ("zones", listed(&found.zones)),
        (
            "wait",
            found
                .retry_after
                .map(|s| format!("{s} s, as the server asks"))
                .unwrap_or_default(),
        ),
        ("request", request.unwrap_or_default()),
        ("rule", found.rule.clone().unwrap_or_default()),
        ("caution", effect.to_owned()),
        ("remedy", found.remedy.clone()),
    ]
}

fn listed(items: &[String]) -> String {
    match items.get(..LISTED) {
        Some(shown) if items.len() > LISTED => format!("{}, …", shown.join(", ")),
        _ => items.join(", "),
    }
}

fn summary(groups: &[LogGroup]) -> String {
    let total: u64 = groups.iter().map(|group| group.count).sum();
    let clears = |group: &&LogGroup| {
        group.first.diagnosis.healable || group.first.diagnosis.action == Action::Done
    };
    let clearing: u64 = groups.iter().filter(clears).map(|group| group.count).sum();
    match (total, total - clearing) {
        (0, _) => "No errors found.".to_owned(),
        (1, _) => "1 error.".to_owned(),
        (_, 0) => format!("{total} errors; none needs a person."),
        (_, 1) => format!("{total} errors; 1 needs a person."),
        (_, stuck) => format!("{total} errors; {stuck} need a person."),
    }
}
