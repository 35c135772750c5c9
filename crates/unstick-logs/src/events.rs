//! Logs in JSON: Terraform's `-json`, Pulumi's engine events and Terragrunt's records.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Deserialize;
use serde::de::IgnoredAny;
use unstick_core::Op;

/// The fields of all three; each uses its own few.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct JsonEvent<'a> {
    #[serde(borrow, rename = "@message")]
    pub message: Cow<'a, str>,
    #[serde(borrow, rename = "@level")]
    pub severity: Cow<'a, str>,
    #[serde(borrow, rename = "type")]
    pub kind: Cow<'a, str>,
    diagnostic: Option<Problem>,
    /// `validate -json` and `pulumi preview --json`.
    diagnostics: Option<Vec<Problem>>,
    diagnostic_event: Option<Problem>,
    pub resource_pre_event: Option<PulumiStep>,
    pub res_outputs_event: Option<PulumiStep>,
    summary_event: Option<IgnoredAny>,
    pub sequence: Option<u64>,
    #[serde(borrow)]
    pub msg: Cow<'a, str>,
    #[serde(borrow)]
    pub level: Cow<'a, str>,
    #[serde(borrow, rename = "working-dir", alias = "prefix")]
    pub unit: Cow<'a, str>,
}

impl JsonEvent<'_> {
    /// Whether a tool's run printed this, as opposed to its being an API's response.
    pub fn is_known(&self) -> bool {
        !self.severity.is_empty() || self.diagnostics.is_some() || self.sequence.is_some()
    }

    /// Whether it closes a run: Pulumi's summary, or a document with all of a run's diagnostics.
    pub fn is_summary(&self) -> bool {
        self.summary_event.is_some() || self.diagnostics.is_some()
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        let single = self.diagnostic.iter().chain(&self.diagnostic_event);
        single.chain(self.diagnostics.iter().flatten())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Problem {
    severity: String,
    summary: String,
    detail: Option<String>,
    address: Option<String>,
    range: Option<Range>,
    snippet: Option<Snippet>,
    message: String,
    pub urn: Option<String>,
}

#[derive(Deserialize)]
struct Range {
    filename: String,
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: u64,
}

#[derive(Deserialize)]
struct Snippet {
    context: Option<String>,
}

impl Problem {
    /// The error as the tool prints it without JSON, so that both forms get one answer.
    pub fn error_text(&self) -> Option<String> {
        if self.severity != "error" {
            return None;
        }
        if self.summary.is_empty() {
            // Pulumi's events mark colours as `<{%reset%}>`.
            let pieces = self.message.split("<{%");
            let plain = pieces.map(|piece| piece.split_once("%}>").map_or(piece, |(_, text)| text));
            let message = String::from_iter(plain);
            let message = message.trim();
            return Some(format!("error: {}", message.trim_start_matches("error: ")));
        }
        let mut text = format!("Error: {}\n", self.summary);
        if let Some(address) = &self.address {
            let _ = write!(text, "\n  with {address},");
        }
        if let Some(Range { filename, start }) = &self.range {
            let context = self.snippet.as_ref().and_then(|s| s.context.as_ref());
            let block = context.map(|c| format!(", in {c}")).unwrap_or_default();
            let _ = writeln!(text, "\n  on {filename} line {}{block}:", start.line);
        }
        let _ = write!(text, "\n{}", self.detail.as_deref().unwrap_or_default());
        Some(text)
    }
}

#[derive(Deserialize)]
pub(super) struct PulumiStep {
    pub metadata: StepMetadata,
}

#[derive(Deserialize)]
pub(super) struct StepMetadata {
    op: String,
    pub urn: String,
}

impl StepMetadata {
    pub fn op(&self) -> Option<Op> {
        match self.op.as_str() {
            "create" | "create-replacement" => Some(Op::Create),
            "update" => Some(Op::Update),
            "delete" | "delete-replaced" => Some(Op::Delete),
            "read" | "refresh" | "import" => Some(Op::Read),
            _ => None,
        }
    }
}
