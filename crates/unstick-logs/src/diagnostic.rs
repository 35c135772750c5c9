//! The parts of an error's text that Terraform itself adds.

use super::signs;

/// The engine's own errors that can follow a failed delete and, like it, name no resource.
const ENGINE_ERRORS: [&str; 9] = [
    "Failed to save state",
    "Failed to persist state",
    "Failed to serialize state",
    "Failed to write state",
    "Error saving state",
    "Error releasing the state lock",
    "Error acquiring the state lock",
    "execution halted",
    "operation canceled",
];

#[derive(Debug, Default)]
pub(super) struct Diagnostic<'a> {
    /// The text without the label, the place and the source excerpt.
    pub message: String,
    pub address: Option<&'a str>,
    /// `main.tf:12`
    pub location: Option<String>,
    /// `aws_subnet.private`, from the excerpt's heading.
    pub block: Option<String>,
    pub is_terraform: bool,
    /// From Terraform 0.15 or later, for certain.
    pub is_modern: bool,
}

impl<'a> Diagnostic<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut parsed = Self {
            is_terraform: text.starts_with("Error:"),
            ..Self::default()
        };
        let label = ["Error:", "error:"]
            .iter()
            .find_map(|l| text.strip_prefix(l));
        let mut in_excerpt = false;
        for line in label.unwrap_or(text).lines() {
            let body = line.trim();
            if parsed.place(body) {
                in_excerpt = true;
            } else if !(body.is_empty() || in_excerpt && is_excerpt(body)) {
                in_excerpt = false;
                parsed.message.push_str(body);
                parsed.message.push('\n');
            }
        }
        parsed.message.pop();
        parsed
    }

    pub fn summary(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// Whether the engine itself failed, in a way that can follow any call's error.
    pub fn is_engines(&self) -> bool {
        ENGINE_ERRORS
            .iter()
            .any(|own| self.summary().starts_with(own))
    }

    /// Pulumi's Automation API quotes a run's output, whose errors are found on their own.
    pub fn quotes_a_run(&self) -> bool {
        !self.is_modern && self.message.contains("\nstdout:") && self.message.contains("code: ")
    }

    pub fn is_provisioner(&self) -> bool {
        self.summary().ends_with("provisioner error")
            || self.message.contains("Error running command '")
    }

    /// Reads `with aws_subnet.a,` or `on main.tf line 3, in resource "aws_subnet" "a":`.
    fn place(&mut self, body: &'a str) -> bool {
        if let Some(rest) = body.strip_prefix("with ") {
            if let Some((address, ",")) = signs::split_address(rest) {
                self.address = Some(address).filter(|name| !name.contains("provider[\""));
                return true;
            }
            return false;
        }
        let heading = body
            .strip_prefix("on ")
            .and_then(|rest| rest.strip_suffix(':'));
        let Some((file, rest)) = heading.and_then(|rest| rest.split_once(" line ")) else {
            return false;
        };
        let (number, block) = rest.split_once(", in ").unwrap_or((rest, ""));
        if number.parse::<u32>().is_err() {
            return false;
        }
        self.location.get_or_insert(format!("{file}:{number}"));
        if let ["resource ", kind, " ", name, ""] = *Vec::from_iter(block.split('"')) {
            self.block = Some(format!("{kind}.{name}"));
        }
        true
    }
}

/// A numbered source line, or the values that Terraform prints under it.
pub(super) fn is_excerpt(body: &str) -> bool {
    let after_number = body.trim_start_matches(|c: char| c.is_ascii_digit());
    (after_number.len() < body.len() && after_number.starts_with(':'))
        || body.starts_with(['├', '│', '|', '?', '\u{fffd}'])
        || signs::after_garbled(body).is_some()
        || body == "(source code not available)"
}
