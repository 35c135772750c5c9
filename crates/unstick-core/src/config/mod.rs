//! `unstick.toml`: deadlines, rule packs and commands.

mod check;

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};
use serde_json::Value;

use crate::operation::{Observation, Spec};
use crate::{Kind, Op};

pub use check::{CheckOptions, CheckOverrides, Severity};

/// A configuration file that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {message}")]
pub struct ConfigError {
    /// The name that the file was loaded under.
    pub file: String,
    /// The line at fault, from 1.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}

/// The contents of `unstick.toml`. The default is what applies when there is no file.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The name or path of terraform or tofu.
    pub engine: Option<String>,
    /// Paths of rule packs, relative to the file.
    pub rules: Vec<String>,
    /// What `unstick check` leaves out.
    pub check: CheckOptions,
    /// The directory that holds the file, where its commands run. Whoever read the file sets it.
    #[serde(skip)]
    pub directory: Option<std::path::PathBuf>,
    timeout: Option<Seconds>,
    patience: BTreeMap<Kind, Seconds>,
    resource: BTreeMap<String, ResourceSettings>,
}

/// A `[resource.TYPE]` table.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ResourceSettings {
    timeout: Option<Seconds>,
    patience: BTreeMap<Kind, Seconds>,
    state: Option<Command>,
    drain: Option<Command>,
}

/// A command of the user's. Values reach it as environment variables, never as text.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a shell command, or a list of a program and its arguments"
)]
pub enum Command {
    /// A line for the system's shell.
    Shell(String),
    /// A program and its arguments.
    Program(Vec<String>),
}

impl Command {
    /// The program and its arguments.
    pub fn words(&self) -> Vec<&str> {
        match self {
            Self::Shell(line) if cfg!(windows) => vec!["cmd", "/C", line],
            // An attribute that is missing must not become an empty filter.
            Self::Shell(line) => vec!["/bin/sh", "-uc", line],
            Self::Program(words) => words.iter().map(String::as_str).collect(),
        }
    }

    /// The variables that tell a command of its resource, whose `attributes` are not marked as
    /// sensitive.
    pub fn environment<'a>(
        resource_type: &str,
        op: Op,
        attributes: impl Iterator<Item = (&'a String, &'a Value)>,
        blockers: &[String],
    ) -> BTreeMap<String, String> {
        /// Systems limit the size of an environment, and a longer value is not a name or an id.
        const LONGEST_VALUE: usize = 4096;
        let variable = |(name, value): (&String, &Value)| {
            let text = match value {
                Value::String(text) => text.clone(),
                Value::Bool(_) | Value::Number(_) => value.to_string(),
                _ => return None,
            };
            let fits = text.len() <= LONGEST_VALUE && !text.contains('\0');
            fits.then(|| (format!("UNSTICK_ATTR_{}", name.to_uppercase()), text))
        };
        let mut all: BTreeMap<_, _> = attributes.filter_map(variable).collect();
        let own = [
            ("UNSTICK_TYPE", resource_type.to_owned()),
            ("UNSTICK_OP", op.as_str().to_owned()),
            (
                "UNSTICK_ID",
                all.get("UNSTICK_ATTR_ID").cloned().unwrap_or_default(),
            ),
            ("UNSTICK_BLOCKERS", blockers.join("\n")),
        ];
        all.extend(own.map(|(name, value)| (name.to_owned(), value)));
        all
    }

    /// What a `state` command's `output` says: the state on its first line, and then why.
    ///
    /// A state is shown to the user, so a line that is not a few plain words is not taken for one.
    pub fn state_in(output: &str) -> Option<Observation> {
        const LONGEST_STATE: usize = 80;
        let output = output.trim_start_matches('\u{feff}').trim();
        let (first, rest) = output.split_once('\n').unwrap_or((output, ""));
        let state = first.trim().trim_matches('"');
        let plain = |letter: char| letter.is_ascii_alphanumeric() || "_-./ ".contains(letter);
        let is_state = (1..=LONGEST_STATE).contains(&state.len()) && state.chars().all(plain);
        is_state.then(|| Observation {
            state: Some(state.to_owned()),
            message: Some(rest.trim().to_owned()).filter(|rest| !rest.is_empty()),
            ..Observation::default()
        })
    }
}

/// What applies to one resource type, with the file's top level filled in.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Settings {
    /// Seconds for one operation, if the default is overridden.
    pub timeout: Option<f64>,
    /// Seconds to bear each kind of error, where the default is overridden.
    pub patience: BTreeMap<Kind, f64>,
    /// Prints the resource's state.
    pub state: Option<Command>,
    /// Removes what blocks the resource's deletion.
    pub drain: Option<Command>,
}

impl Settings {
    /// An operation with these deadlines. `seed` is for the jitter.
    pub fn spec(&self, seed: u32) -> Spec {
        Spec {
            timeout: self.timeout,
            patience: self.patience.clone(),
            seed,
            ..Spec::default()
        }
    }
}

impl Config {
    /// The file's name.
    pub const FILE: &str = "unstick.toml";

    /// Of `ancestors`, a directory and then its parents, the one whose file applies. `holds` says
    /// whether a directory has an entry of some name.
    ///
    /// The file can name commands, so the search never leaves the repository. Without one it looks
    /// only at the directory itself, and not at a parent such as /tmp that others can write to.
    pub fn find<D>(
        ancestors: impl Iterator<Item = D> + Clone,
        holds: impl Fn(&D, &str) -> bool,
    ) -> Option<D> {
        let depth = ancestors.clone().position(|each| holds(&each, ".git"));
        let mut within = ancestors.take(depth.unwrap_or(0) + 1);
        within.find(|each| holds(each, Self::FILE))
    }

    /// Reads the TOML `text`; `file` names it in errors.
    pub fn parse(file: &str, text: &str) -> Result<Self, ConfigError> {
        crate::toml_file::parse(text).map_err(|(offset, message)| ConfigError {
            file: file.to_owned(),
            line: crate::toml_file::line_at(text, offset),
            message,
        })
    }

    /// The settings for a resource type, or with `None` for what belongs to no resource.
    pub fn settings(&self, resource_type: Option<&str>) -> Settings {
        let own = resource_type.and_then(|name| self.resource.get(name));
        let own = own.cloned().unwrap_or_default();
        let patience = self.patience.iter().chain(&own.patience);
        Settings {
            timeout: own.timeout.or(self.timeout).map(|seconds| seconds.0),
            patience: patience.map(|(&kind, seconds)| (kind, seconds.0)).collect(),
            state: own.state,
            drain: own.drain,
        }
    }
}

/// A duration, written as a number of seconds or as text such as `1h30m`.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Seconds(f64);

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SecondsVisitor)
    }
}

struct SecondsVisitor;

impl Visitor<'_> for SecondsVisitor {
    type Value = Seconds;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "a duration of up to a year, such as \"90s\" or \"1h30m\", or a number of seconds",
        )
    }

    fn visit_i64<E: de::Error>(self, seconds: i64) -> Result<Seconds, E> {
        self.visit_f64(seconds as f64)
    }

    fn visit_f64<E: de::Error>(self, seconds: f64) -> Result<Seconds, E> {
        const YEAR: f64 = 366.0 * 86_400.0;
        if (0.0..=YEAR).contains(&seconds) {
            Ok(Seconds(seconds))
        } else {
            Err(E::invalid_value(de::Unexpected::Float(seconds), &self))
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Seconds, E> {
        match humantime::parse_duration(text) {
            Ok(duration) => self.visit_f64(duration.as_secs_f64()),
            Err(_) => Err(E::invalid_value(de::Unexpected::Str(text), &self)),
        }
    }
}
