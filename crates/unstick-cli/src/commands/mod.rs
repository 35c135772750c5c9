//! The subcommands that are unstick's own. All others go to terraform or tofu.

pub mod check;
mod completions;
mod explain;
mod rules;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser, Subcommand};
use unstick_fs::LoadedConfig;

use crate::options::Options;

const ABOUT: &str = "\
Runs terraform or tofu, and finishes what they give up on.

Every command not listed below (apply, destroy, plan, init, state, ...) goes to terraform or tofu
with its arguments, prompts, output and exit code. `unstick -help` is their help.";

const EXAMPLES: &str = "\
Examples:
  unstick apply                            Plan, ask, apply, and heal what can be healed
  unstick apply tfplan --report run.json   Apply a saved plan and write what was healed
  unstick -chdir=prod destroy              Destroy, waiting for busy resources
  unstick explain ci.log                   Say what each error in a log means
  unstick check                            Find what will get stuck, before the apply

Environment:
  UNSTICK_TERRAFORM   The name or path of terraform or tofu
  UNSTICK_CONFIG      The path of unstick.toml";

#[derive(Parser)]
#[command(name = "unstick", version, about = ABOUT, after_help = EXAMPLES)]
#[command(arg_required_else_help = true)]
struct Cli {
    // `Options` has taken these two already; they are here for the help and the completions.
    /// Lay a rule pack over the built-in rules; may be repeated
    #[arg(long, global = true, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// With apply, destroy, plan, refresh or init: write what was healed, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(subcommand)]
    command: OwnCommand,
}

#[derive(Subcommand)]
enum OwnCommand {
    /// Find what will get stuck, in a configuration, a plan or both
    Check(check::Args),
    /// Say what each error in a log means, and what to do about it
    Explain(explain::Args),
    /// List the error rules, or show one
    Rules(rules::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

/// Whether `args` is for unstick itself. `--version` alone is left to the engine, because
/// wrappers such as Terragrunt parse the answer.
pub fn owns(args: &[OsString]) -> bool {
    args.first().is_none_or(|first| {
        let first = first.to_str().unwrap_or_default();
        matches!(first, "--help" | "-h" | "help" | "-V") || OwnCommand::has_subcommand(first)
    })
}

pub fn run(options: &Options, args: Vec<OsString>) -> anyhow::Result<u8> {
    let cli = match Cli::try_parse_from(["unstick".into()].into_iter().chain(args)) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return Ok(if error.use_stderr() { 2 } else { 0 });
        }
    };
    anyhow::ensure!(
        options.report.is_none(),
        "--report is for terraform's and tofu's commands; this one writes to stdout"
    );
    let rules = || LoadedConfig::load(Path::new("."), &options.rules).map(|setup| setup.rules);
    match cli.command {
        OwnCommand::Check(args) => Ok(check::run(&args, options)),
        OwnCommand::Explain(args) => explain::run(args, &rules()?),
        OwnCommand::Rules(args) => rules::run(args, &rules()?),
        OwnCommand::Completions(args) => completions::run(&args, Cli::command()),
    }
}

/// Parses one of `all`, and lists them in the help and the completions.
fn one_of<T>(all: &[T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err: std::error::Error + Send + Sync> + Copy + Send + Sync + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(|word| word.parse::<T>())
}
