//! The report as SARIF.

use serde_json::{Value, json};

use super::{CheckReport, Finding, catalog};

impl CheckReport {
    /// The report as SARIF 2.1.0.
    pub fn to_sarif(&self) -> String {
        let rules = catalog().iter().map(|check| {
            json!({
                "id": check.id,
                "shortDescription": { "text": check.summary },
                "fullDescription": { "text": check.summary },
                "help": { "text": check.remedy },
                "defaultConfiguration": { "level": check.severity },
            })
        });
        let driver = json!({
            "name": "unstick",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": rules.collect::<Value>(),
        });
        let log = json!({
            "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": driver },
                "columnKind": "unicodeCodePoints",
                "results": self.findings.iter().map(result).collect::<Value>(),
            }],
        });
        serde_json::to_string_pretty(&log).unwrap_or_default()
    }
}

fn result(finding: &Finding) -> Value {
    let mut location = serde_json::Map::new();
    let mut text = format!("{} {}", finding.message, finding.remedy);
    if !finding.address.is_empty() {
        let logical = json!([{ "fullyQualifiedName": finding.address, "kind": "resource" }]);
        location.insert("logicalLocations".into(), logical);
        text = format!("{}: {text}", finding.address);
    }
    if let Some(at) = &finding.location {
        let physical = json!({
            "artifactLocation": { "uri": uri(&at.file) },
            "region": {
                "startLine": at.line,
                "startColumn": at.column,
                "endLine": at.end_line,
                "endColumn": at.end_column,
            },
        });
        location.insert("physicalLocation".into(), physical);
    }
    json!({
        "ruleId": finding.check,
        "level": finding.severity,
        // In SARIF's plain text, brackets can make a link, and an instance key is the user's text.
        "message": { "text": text.replace("](", "\\](") },
        "locations": [location],
    })
}

fn uri(path: &str) -> String {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(path, ESCAPED))
}
