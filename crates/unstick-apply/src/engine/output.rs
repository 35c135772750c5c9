//! Makes several runs read as the one command that the user typed.

use std::borrow::Cow;

use serde_json::Value;
use unstick_core::Op;

/// The engine's question before an apply, in its words and colours. `product` is its name.
pub fn approval_prompt(product: &str, workspace: &str, destroy: bool) -> String {
    let place = match workspace {
        "default" => String::new(),
        name => format!(" in workspace \"{name}\""),
    };
    let (question, effect, rule) = if destroy {
        (
            "Do you really want to destroy all resources",
            "will destroy all your managed infrastructure, as shown above.",
            "There is no undo. Only 'yes' will be accepted to confirm.",
        )
    } else {
        (
            "Do you want to perform these actions",
            "will perform the actions described above.",
            "Only 'yes' will be accepted to approve.",
        )
    };
    format!(
        "\x1b[0m\x1b[1m\n{question}{place}?\x1b[0m\n  {product} {effect}\n  {rule}\n\n  \x1b[1mEnter a value:\x1b[0m \x1b[0m"
    )
}

/// How many resources were added, changed and destroyed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally([u64; 3]);

impl Tally {
    /// Counts one finished step.
    pub fn count(&mut self, op: Op) {
        let [added, changed, destroyed] = &mut self.0;
        match op {
            Op::Create => *added += 1,
            Op::Update => *changed += 1,
            _ => *destroyed += 1,
        }
    }
}

/// How the output of applying a plan file must change to pass for that of the user's command.
#[derive(Debug, Clone, Default)]
pub struct OutputRewriter {
    /// The command is `destroy`, which has its own last line and shows no outputs.
    pub destroy: bool,
    /// An earlier run has printed the message that opens a `-json` stream.
    pub opened: bool,
    /// An earlier run has printed the `-json` messages that list the plan.
    pub planned: bool,
    /// What earlier runs did, for the last line to include.
    pub earlier: Tally,
    /// The last line has been printed.
    pub ended: bool,
}

const COMPLETE: &str = "Apply complete! Resources: ";

impl OutputRewriter {
    /// What to print for `line`, which is `plain` without its colours.
    pub fn rewrite<'a>(&mut self, line: &'a str, plain: &str) -> Option<Cow<'a, str>> {
        if plain.starts_with("{\"@level\"") {
            return self.rewrite_json(line);
        }
        if self.ended && self.destroy {
            // A colour that was left on must still be turned off.
            return line.starts_with("\x1b[0m").then_some("\x1b[0m".into());
        }
        let Some(counts) = plain.trim_end().strip_prefix(COMPLETE) else {
            return Some(line.into());
        };
        self.ended = true;
        Some(
            line.replacen(plain.trim_end(), &self.last_line(counts), 1)
                .into(),
        )
    }

    fn rewrite_json<'a>(&mut self, line: &'a str) -> Option<Cow<'a, str>> {
        let is = |kind: &str| {
            line.trim_end()
                .trim_end_matches('}')
                .rsplit_once("\"type\":\"")
                .is_some_and(|it| it.1.starts_with(kind))
        };
        if (self.opened && is("version\""))
            || (self.planned && is("planned_change\""))
            || (self.destroy && self.ended && is("outputs\""))
        {
            return None;
        }
        let summary = is("change_summary\"")
            .then(|| self.rewrite_summary(line))
            .flatten();
        Some(summary.map_or(line.into(), Cow::Owned))
    }

    fn rewrite_summary(&mut self, line: &str) -> Option<String> {
        let mut message: Value = serde_json::from_str(line).ok()?;
        let text = message.get_mut("@message")?;
        *text = self
            .last_line(text.as_str()?.strip_prefix(COMPLETE)?)
            .into();
        self.ended = true;
        let changes = message.get_mut("changes")?;
        for (name, earlier) in ["add", "change", "remove"].into_iter().zip(self.earlier.0) {
            let count = changes.get_mut(name)?;
            *count = (count.as_u64()? + earlier).into();
        }
        if self.destroy {
            *changes.get_mut("operation")? = "destroy".into();
        }
        Some(format!("{message}\n"))
    }

    /// `counts` is such as "1 imported, 2 added, 0 changed, 0 destroyed."
    fn last_line(&self, counts: &str) -> String {
        let (counts, rest) = counts.split_once('.').unwrap_or((counts, ""));
        let total = |part: &str| {
            let (number, verb) = part.split_once(' ')?;
            let mut verbs = ["added", "changed", "destroyed"]
                .into_iter()
                .zip(self.earlier.0);
            let (_, earlier) = verbs.find(|it| it.0 == verb)?;
            Some(format!("{} {verb}", number.parse::<u64>().ok()? + earlier))
        };
        let parts = counts
            .split(", ")
            .map(|part| total(part).unwrap_or_else(|| part.to_owned()));
        if self.destroy {
            let parts: Vec<_> = parts
                .skip_while(|part| !part.ends_with("destroyed"))
                .collect();
            format!("Destroy complete! Resources: {}.{rest}", parts.join(", "))
        } else {
            format!("{COMPLETE}{}.{rest}", parts.collect::<Vec<_>>().join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewrite(mut rewriter: OutputRewriter, output: &str) -> String {
        let lines = output.split_inclusive('\n');
        lines
            .filter_map(|line| rewriter.rewrite(line, line))
            .collect()
    }

    #[test]
    fn the_last_line_counts_every_run() {
        let earlier = Tally([2, 0, 1]);
        let output =
            "Apply complete! Resources: 1 imported, 1 added, 0 changed, 0 destroyed.\nOutputs:\n";
        assert_eq!(
            rewrite(
                OutputRewriter {
                    earlier,
                    ..OutputRewriter::default()
                },
                output
            ),
            "Apply complete! Resources: 1 imported, 3 added, 0 changed, 1 destroyed.\nOutputs:\n"
        );
        assert_eq!(
            rewrite(
                OutputRewriter {
                    earlier,
                    destroy: true,
                    ..OutputRewriter::default()
                },
                output
            ),
            "Destroy complete! Resources: 1 destroyed.\n"
        );
    }
}
