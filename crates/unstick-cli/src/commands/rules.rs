//! `unstick rules`: the error rules in force.

use std::fmt::Write as _;
use std::io::{ErrorKind, Write as _};

use anyhow::bail;
use serde_json::{Value, json};
use unstick_core::diagnose::Rule;
use unstick_core::{Kind, Rules};

const EXAMPLES: &str = "\
Examples:
  unstick rules aws                        List the rules whose ids start so
  unstick rules --kind busy                List the rules of one kind
  unstick rules gcp.stockout > mine.toml   Start a rule pack from a built-in rule";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A rule to show in full, or the start of the ids to list, such as `aws`
    id: Option<String>,
    /// List only the rules of this kind
    #[arg(long, ignore_case = true, value_parser = super::one_of(Kind::ALL, Kind::as_str))]
    kind: Option<Kind>,
    /// Print one JSON object per rule, per line
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, rules: &Rules) -> anyhow::Result<u8> {
    let asked = args.id.unwrap_or_default().to_lowercase();
    let mut chosen = rules.error_rules();
    chosen.retain(|rule| rule.id.to_lowercase().starts_with(&asked));
    chosen.retain(|rule| args.kind.is_none_or(|kind| kind == rule.kind));
    let exact = chosen.iter().find(|rule| rule.id.to_lowercase() == asked);
    let text = match exact {
        _ if chosen.is_empty() => bail!("no rule matches {asked:?}; `unstick rules` lists them"),
        Some(rule) if args.json => format!("{}\n", as_json(rule)),
        Some(rule) => as_pack(rule)?,
        None if args.json => chosen
            .iter()
            .map(|rule| as_json(rule).to_string() + "\n")
            .collect(),
        None => table(&chosen)?,
    };
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(0),
    }
}

fn table(rules: &[&Rule]) -> Result<String, std::fmt::Error> {
    let width = rules
        .iter()
        .map(|rule| rule.id.len())
        .max()
        .unwrap_or_default();
    let mut text = format!("{:width$}  {:17}  REMEDY\n", "ID", "KIND");
    for rule in rules {
        writeln!(
            text,
            "{:width$}  {:17}  {}",
            rule.id, rule.kind, rule.remedy
        )?;
    }
    Ok(text)
}

/// The rule's fields under their names in a pack, without those that are not set.
fn fields(rule: &Rule) -> Vec<(&'static str, Value)> {
    let statuses = rule
        .written("statuses")
        .filter_map(|status| status.parse::<u16>().ok());
    let list = |key| (key, rule.written(key).collect());
    let mut fields = vec![
        ("id", json!(rule.id)),
        ("kind", json!(rule.kind)),
        ("tier", json!(rule.tier)),
        ("priority", json!(rule.priority)),
        ("overrules", json!(rule.overrules)),
        ("effect", json!(rule.effect)),
        (
            "refuses_request",
            json!(rule.refuses_request.then_some(true)),
        ),
        ("engine_error", json!(rule.engine_error)),
        ("ops", json!(rule.ops)),
        ("not_ops", json!(rule.not_ops)),
        list("phrases"),
        list("codes"),
        ("statuses", statuses.collect()),
        list("with"),
        list("unless"),
        ("remedy", json!(rule.remedy)),
        ("example", json!(rule.written("example").next())),
    ];
    fields.retain(|(_, value)| !value.is_null() && *value != json!([]));
    fields
}

fn as_json(rule: &Rule) -> Value {
    fields(rule).into_iter().collect()
}

/// The rule as a pack that can be copied and changed. JSON's strings and arrays are TOML too.
fn as_pack(rule: &Rule) -> Result<String, std::fmt::Error> {
    let mut text = String::from("[[rule]]\n");
    for (key, value) in fields(rule) {
        writeln!(text, "{key} = {value:#}")?;
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_is_shown_as_a_pack_that_loads() {
        let builtin = Rules::builtin();
        for rule in builtin.error_rules() {
            let loaded = builtin
                .with_pack("shown.toml", &as_pack(rule).unwrap())
                .unwrap();
            let same = loaded.error_rules().into_iter().find(|it| it.id == rule.id);
            assert_eq!(fields(same.unwrap()), fields(rule));
        }
    }

    #[test]
    fn an_unknown_id_is_an_error() {
        let args = Args {
            id: Some("nothing".into()),
            kind: None,
            json: false,
        };
        assert!(
            run(args, Rules::builtin())
                .unwrap_err()
                .to_string()
                .contains("no rule")
        );
    }
}
