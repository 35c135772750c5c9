//! Findings as annotated source.

use std::collections::BTreeMap;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use unstick_check::{CheckReport, Finding, Location, ModuleTree, Severity};

const WIDTH: usize = 92;
/// How much of a line is shown on each side of a finding. Generated JSON can be one long line.
const MAX_CONTEXT: usize = 200;

pub fn text(report: &CheckReport, configuration: Option<&ModuleTree>) -> String {
    let sources: BTreeMap<_, _> = configuration
        .into_iter()
        .flat_map(|c| c.sources())
        .collect();
    let mut text = String::new();
    for finding in &report.findings {
        text += &annotated(finding, &sources);
        text += "\n\n";
    }
    for directory in &report.missing_modules {
        text += &format!("Not checked: the local module {directory} is missing.\n");
    }
    text + &summary(report)
}

fn annotated(finding: &Finding, sources: &BTreeMap<&str, &str>) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let subject = Some(finding.address.as_str()).filter(|address| !address.is_empty());
    let title = level.primary_title(subject.unwrap_or("the plan"));
    let mut group = Group::with_title(title.id(finding.check));
    if let Some(at) = &finding.location
        && let Some((line, span)) = sources.get(&*at.file).and_then(|text| excerpt(text, at))
    {
        let snippet = Snippet::source(line).path(&at.file).line_start(at.line);
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(span)));
    } else if let Some(at) = &finding.location {
        group = group.element(Origin::path(&at.file).line(at.line).char_column(at.column));
    }
    let note = |name, text| {
        let level = Level::NOTE.with_name(name);
        level.message(textwrap::fill(text, WIDTH))
    };
    let group = group.elements([note("why", &finding.message), note("fix", &finding.remedy)]);
    Renderer::styled().render(&[group])
}

/// The finding's first line, and its span in that. A secret may be written anywhere in a command
/// or a one-line block, so all that is shown besides the span is the argument's name.
fn excerpt(text: &str, at: &Location) -> Option<(String, Range<usize>)> {
    if at.column > MAX_CONTEXT {
        return None;
    }
    let (before, rest) = text.split_at_checked(at.bytes.start)?;
    let before = before.rsplit('\n').next()?;
    let (marked, after) = rest.split_at_checked(at.bytes.len())?;
    let after = after.chars().take_while(|c| !matches!(c, '\r' | '\n'));
    let after: String = after.take(MAX_CONTEXT).collect();
    let is_name = |c: char| c.is_alphabetic() || c == '_';
    let name = before.split_inclusive('=').next().unwrap_or_default();
    // In a heredoc, `word=` is the user's text. Formatted HCL has a space before the sign.
    let is_argument = name
        .strip_suffix(" =")
        .is_some_and(|name| name.trim().chars().all(is_name));
    let (name, lead) = before.split_at_checked(if is_argument { name.len() } else { 0 })?;
    let function = lead.trim().strip_suffix('(').filter(|_| is_argument);
    let is_call = function.is_some_and(|name| name.chars().all(is_name));
    let lead = if is_call { lead.to_owned() } else { mask(lead) };
    // In JSON the span is a whole string, and within brackets a reference can have one.
    let marked = marked.lines().next()?;
    let is_header = before.is_empty() && !at.file.ends_with(".json");
    let is_plain = is_header || marked.starts_with("provisioner") || !marked.contains('"');
    let marked = if is_plain {
        marked.to_owned()
    } else {
        mask_strings(marked)
    };
    let start = name.len() + lead.len();
    let span = start..start + marked.len();
    Some((format!("{name}{lead}{marked}{}", mask(&after)), span))
}

/// Keeps only punctuation and spacing, so that columns stay where they are.
fn mask(text: &str) -> String {
    let is_kept = |c: char| c.is_whitespace() || "\"$={}()[],".contains(c);
    text.chars()
        .map(|c| if is_kept(c) { c } else { '·' })
        .collect()
}

fn mask_strings(text: &str) -> String {
    let (code, rest) = text
        .split_at_checked(text.find('"').unwrap_or(0))
        .unwrap_or_default();
    code.to_owned() + &mask(rest)
}

fn summary(report: &CheckReport) -> String {
    let count = |n: usize, noun: &str| format!("{n} {noun}{}", if n == 1 { "" } else { "s" });
    let findings = report.findings.iter();
    let errors = findings.filter(|f| f.severity == Severity::Error).count();
    let found = match report.findings.len() {
        0 => "No findings".to_owned(),
        all => format!(
            "{} and {}",
            count(errors, "error"),
            count(all - errors, "warning")
        ),
    };
    let (files, resources) = (
        count(report.files, "file"),
        count(report.resources, "resource"),
    );
    let scope = match (report.files, report.resources) {
        (0, _) => format!("a plan of {resources}"),
        (_, 0) => files,
        _ => format!("{files} and a plan of {resources}"),
    };
    match report.suppressed {
        0 => format!("{found} in {scope}.\n"),
        suppressed => format!("{found} in {scope} ({suppressed} suppressed).\n"),
    }
}
