//! The parts of an error's text that Terraform itself adds.

use unstick_core::diagnose::layout::{self, Heading};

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

    /// Whether it can be the error of a create, update or delete, going by who raised it.
    pub fn may_be_a_calls(&self) -> bool {
        // Since 0.15, a resource's error names its address, and any other only its place.
        let is_configurations = self.is_modern && self.location.is_some() && self.address.is_none();
        let is_read = self
            .address
            .is_some_and(|it| it.starts_with("data.") || it.contains(".data."));
        !(is_configurations || is_read || self.is_engines() || self.is_provisioner())
    }

    /// Whether its first line has a word such as "creating", `DeleteSubnet` or `POST`.
    pub fn names_a_change(&self) -> bool {
        let summary = self.summary().to_ascii_lowercase();
        summary
            .split(|c: char| !c.is_ascii_alphabetic())
            .any(|word| {
                matches!(word, "post" | "put" | "patch")
                    || ["creat", "updat", "delet", "modify"]
                        .iter()
                        .any(|verb| word.starts_with(verb))
            })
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
        if let Some(address) = layout::address_line(body) {
            self.address = Some(address).filter(|name| !name.contains("provider[\""));
            return true;
        }
        let Some(Heading { file, line, block }) = layout::excerpt_heading(body) else {
            return false;
        };
        self.location.get_or_insert(format!("{file}:{line}"));
        self.block = layout::block_address(block).or(self.block.take());
        true
    }
}

/// A line of a source excerpt, also where an encoding has lost the characters that draw its edge.
pub(super) fn is_excerpt(body: &str) -> bool {
    layout::is_excerpt(body)
        || body.starts_with(['├', '│', '?', '\u{fffd}'])
        || signs::after_garbled(body).is_some()
        || body == "(source code not available)"
}
