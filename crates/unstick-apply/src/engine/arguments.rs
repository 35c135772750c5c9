//! Terraform's command line, as far as needed to split one `apply` into a plan and its apply.

use super::Sources;

/// Which of the two runs takes a flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Shapes the first plan. Later plans take the same from the approved plan itself.
    Scope,
    /// Sets variables.
    Variable,
    /// Shapes the output or the pace of every run.
    Both,
    /// Means something to the apply only.
    Apply,
}

/// Each flag that can be split, with whether it takes a value. Any other flag, such as
/// `-state-out` or `-refresh-only`, keeps the command in one piece.
const FLAGS: &[(&str, Role, bool)] = &[
    ("auto-approve", Role::Apply, false),
    ("backup", Role::Apply, true),
    ("compact-warnings", Role::Both, false),
    ("consolidate-errors", Role::Both, false),
    ("consolidate-warnings", Role::Both, false),
    ("deprecation", Role::Both, true),
    ("destroy", Role::Scope, false),
    ("exclude", Role::Scope, true),
    ("exclude-file", Role::Scope, true),
    ("input", Role::Both, false),
    ("json", Role::Both, false),
    ("lock", Role::Both, false),
    ("lock-timeout", Role::Both, true),
    ("no-color", Role::Both, false),
    ("parallelism", Role::Both, true),
    ("refresh", Role::Scope, false),
    ("replace", Role::Scope, true),
    ("show-sensitive", Role::Both, false),
    ("target", Role::Scope, true),
    ("target-file", Role::Scope, true),
    ("var", Role::Variable, true),
    ("var-file", Role::Variable, true),
];

/// The flags whose value is a file that the engine reads in each run.
const FILE_FLAGS: [&str; 4] = ["backend-config", "exclude-file", "target-file", "var-file"];
/// Flags of other commands, or that cannot be split, which take a value. It may be the next word.
const OTHER_VALUED_FLAGS: [&str; 9] = [
    "backend-config",
    "from-module",
    "generate-config-out",
    "lockfile",
    "out",
    "plugin-dir",
    "state",
    "state-out",
    "test-directory",
];

#[derive(Debug, Clone, PartialEq, Eq)]
struct Flag {
    name: String,
    value: Option<String>,
    role: Option<Role>,
    /// Whether it came from `TF_CLI_ARGS`, where other users cannot see it.
    is_private: bool,
}

impl Flag {
    fn word(&self) -> String {
        match &self.value {
            Some(value) => format!("-{}={value}", self.name),
            None => format!("-{}", self.name),
        }
    }

    /// The flag's value as Go reads a boolean.
    fn truth(&self) -> Option<bool> {
        match self.value.as_deref() {
            None | Some("1" | "t" | "T" | "true" | "TRUE" | "True") => Some(true),
            Some("0" | "f" | "F" | "false" | "FALSE" | "False") => Some(false),
            Some(_) => None,
        }
    }
}

/// A command line, with `TF_CLI_ARGS` and `TF_CLI_ARGS_<command>` merged in.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Arguments {
    /// The value of `-chdir`.
    pub chdir: Option<String>,
    /// The subcommand; empty if there is none, or if only help or the version is asked for.
    pub command: String,
    flags: Vec<Flag>,
    operands: Vec<String>,
    malformed: bool,
    /// Whether the engine may split `TF_CLI_ARGS` into other words than these.
    is_ambiguous: bool,
    /// Whether a file that it names has been replaced by a copy.
    is_rewritten: bool,
}

impl Arguments {
    /// Reads `words` as the engine would; `env` looks up an environment variable.
    pub fn parse(words: &[String], env: impl Fn(&str) -> Option<String>) -> Self {
        let mut arguments = Self::default();
        let mut words = words.iter().cloned().peekable();
        while let Some(global) = words.next_if(|word| word.starts_with('-')) {
            match global.strip_prefix("-chdir=") {
                Some(directory) => arguments.chdir = Some(directory.to_owned()),
                None => return arguments,
            }
        }
        let command = words.next().unwrap_or_default();
        let mut merged = Vec::new();
        for name in [format!("TF_CLI_ARGS_{command}"), "TF_CLI_ARGS".to_owned()] {
            let text = env(&name).unwrap_or_default();
            arguments.is_ambiguous |= is_ambiguous(&text);
            match shlex::split(&text) {
                Some(extra) => merged.extend(extra),
                None => arguments.malformed = true,
            }
        }
        let typed = words.len();
        merged.extend(words);
        let asks = |word: &String| {
            matches!(
                word.as_str(),
                "-h" | "-help" | "--help" | "-v" | "-version" | "--version"
            )
        };
        if !merged.iter().any(asks) {
            arguments.command = command;
            arguments.read_flags(merged, typed);
        }
        arguments
    }

    /// The last `typed` words are from the command line.
    fn read_flags(&mut self, words: Vec<String>, typed: usize) {
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let is_private = words.len() >= typed;
            // The engine takes these two from anywhere; all other flags end at the first operand.
            let anywhere = word == "-no-color" || word == "-compact-warnings";
            let body = word.strip_prefix("--").or_else(|| word.strip_prefix('-'));
            let Some(body) = body.filter(|_| anywhere || self.operands.is_empty()) else {
                self.operands.push(word);
                continue;
            };
            let (name, value) = match body.split_once('=') {
                Some((name, value)) => (name, Some(value.to_owned())),
                None => (body, None),
            };
            let known = FLAGS.iter().find(|(known, ..)| *known == name);
            let takes_value = known.map_or(OTHER_VALUED_FLAGS.contains(&name), |it| it.2);
            let flag = Flag {
                name: name.to_owned(),
                value: value.or_else(|| takes_value.then(|| words.next()).flatten()),
                role: known.map(|&(_, role, _)| role),
                is_private,
            };
            self.malformed |= if takes_value {
                flag.value.is_none()
            } else {
                flag.truth().is_none()
            };
            self.flags.push(flag);
        }
    }

    /// The last setting of the boolean flag `name`.
    fn switch(&self, name: &str) -> Option<bool> {
        self.flags.iter().rfind(|flag| flag.name == name)?.truth()
    }

    /// Whether the boolean flag `name` is on.
    pub fn is_on(&self, name: &str) -> bool {
        self.switch(name) == Some(true)
    }

    /// Every value given for the flag `name`.
    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let flags = self.flags.iter().filter(move |flag| flag.name == name);
        flags.filter_map(|flag| flag.value.as_deref())
    }

    /// The files that the flags name for the engine to read.
    pub fn input_files(&self) -> impl Iterator<Item = &str> {
        let named = self
            .flags
            .iter()
            .filter(|it| FILE_FLAGS.contains(&it.name.as_str()));
        let is_setting = |it: &&Flag| {
            it.name == "backend-config" && it.value.as_ref().is_some_and(|it| it.contains('='))
        };
        named
            .filter(move |it| !is_setting(it))
            .filter_map(|it| it.value.as_deref())
    }

    /// Has every run read `copy` in place of `file`.
    pub fn replace_file(&mut self, file: &str, copy: &str) {
        let names = |it: &&mut Flag| {
            FILE_FLAGS.contains(&it.name.as_str()) && it.value.as_deref() == Some(file)
        };
        for flag in self.flags.iter_mut().filter(names) {
            flag.value = Some(copy.to_owned());
            self.is_rewritten = true;
        }
    }

    /// The subcommand and its arguments, if they are no longer those that were typed.
    pub fn rewritten(&self) -> Option<Vec<String>> {
        let words = self
            .flags
            .iter()
            .map(Flag::word)
            .chain(self.operands.iter().cloned());
        self.is_rewritten
            .then(|| [self.command.clone()].into_iter().chain(words).collect())
    }

    /// Whether the command refreshes every resource of the backend's state that it covers.
    pub fn refreshes(&self) -> bool {
        self.saved_plan().is_none()
            && self.switch("refresh") != Some(false)
            && self.values("state").next().is_none()
    }

    /// The saved plan that an `apply` is given.
    pub fn saved_plan(&self) -> Option<&str> {
        self.operands
            .first()
            .filter(|_| self.command == "apply")
            .map(String::as_str)
    }

    /// Whether the command destroys everything.
    pub fn destroys(&self) -> bool {
        self.command == "destroy" || self.is_on("destroy")
    }

    /// Why this `apply` or `destroy` must go to the engine in one piece, if it must.
    pub fn why_one_piece(
        &self,
        sources: &Sources,
        env: impl Fn(&str) -> Option<String>,
    ) -> Option<String> {
        let bare = self.saved_plan().is_none();
        let input_off =
            env("TF_INPUT").is_some_and(|it| it == "0" || it.eq_ignore_ascii_case("false"));
        let prompts =
            bare && !input_off && !self.is_on("json") && self.switch("input") != Some(false);
        let is_given = |name: &str| {
            let mut given = self.values("var").filter_map(|it| it.split_once('='));
            env(&format!("TF_VAR_{name}")).is_some() || given.any(|it| it.0 == name)
        };
        if let Some(flag) = self.foreign_flag() {
            Some(format!(
                "unstick makes no new plan for a command with {flag}"
            ))
        } else if self.is_ambiguous {
            Some(
                "TF_CLI_ARGS has a character that only single quotes keep from being special"
                    .to_owned(),
            )
        } else if self.is_invalid() || (bare && !sources.has_root) {
            Some("there is no plan to apply".to_owned())
        } else if prompts && !sources.required_ephemeral().into_iter().all(is_given) {
            Some("an ephemeral variable that is typed in cannot be given to another run".to_owned())
        } else {
            None
        }
    }

    /// The flag that keeps the command from being run as a plan and its apply, if any.
    fn foreign_flag(&self) -> Option<String> {
        let flag = self.flags.iter().find(|flag| flag.role.is_none())?;
        Some(format!("-{}", flag.name))
    }

    /// Whether the engine will turn this `apply` or `destroy` down, and should say why itself.
    fn is_invalid(&self) -> bool {
        let unapproved = self.saved_plan().is_none() && !self.is_on("auto-approve");
        self.malformed
            || self.operands.len() > usize::from(self.command == "apply")
            || (self.is_on("json") && unapproved)
            || (self.command == "destroy" && self.switch("destroy").is_some())
    }

    fn words(&self, roles: &[Role]) -> Vec<String> {
        let taken = |flag: &&Flag| flag.role.is_some_and(|role| roles.contains(&role));
        self.flags.iter().filter(taken).map(Flag::word).collect()
    }

    /// The flags of the plan that the user is asked to approve.
    pub fn for_plan(&self) -> Vec<String> {
        let mut words = self.words(&[Role::Scope, Role::Variable, Role::Both]);
        words.extend((self.command == "destroy").then(|| "-destroy".to_owned()));
        words
    }

    /// The flags of a later plan, less its scope and variables. It always refreshes, and never prompts.
    pub fn for_new_plan(&self) -> Vec<String> {
        let mut words = self.words(&[Role::Both]);
        words.push("-input=false".to_owned());
        words
    }

    /// The flags that apply a plan file.
    pub fn for_apply(&self) -> Vec<String> {
        self.words(&[Role::Both, Role::Apply])
    }

    /// The `-var` and `-var-file` flags.
    pub fn variables(&self) -> Vec<String> {
        self.words(&[Role::Variable])
    }

    /// Takes out of a run's `words` the variables that came from the environment, and returns them
    /// as a value for `TF_CLI_ARGS_<command>`: any user can read a process's arguments.
    pub fn take_private(&self, words: &mut Vec<String>) -> Option<String> {
        let is_private = |flag: &&Flag| {
            flag.is_private && (flag.role == Some(Role::Variable) || flag.name == "backend-config")
        };
        let take = |word| Some(words.remove(words.iter().position(|it| *it == word)?));
        let private = self.flags.iter().filter(is_private).map(Flag::word);
        let taken: Vec<_> = private.filter_map(take).collect();
        let joined = shlex::try_join(taken.iter().map(String::as_str));
        joined.ok().filter(|it| !it.is_empty())
    }

    /// The flags that say how to lock the state.
    pub fn locking(&self) -> Vec<String> {
        let flags = self
            .flags
            .iter()
            .filter(|flag| flag.name.starts_with("lock"));
        flags.map(Flag::word).collect()
    }
}

/// The engine's splitter knows no comments, stops at an operator, and drops every backslash.
fn is_ambiguous(text: &str) -> bool {
    let (mut quote, mut chars) = (None, text.chars());
    while let Some(next) = chars.next() {
        match (quote, next) {
            (Some(open), _) if open == next => quote = None,
            (Some('\''), _) => {}
            (_, '\\') if !matches!(chars.next(), Some('"' | '\\')) => return true,
            (None, '"' | '\'') => quote = Some(next),
            (None, '#' | ';' | '&' | '|' | '<' | '>') => return true,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_with(line: &str, env: &[(&str, &str)]) -> Arguments {
        let lookup = |name: &str| {
            env.iter()
                .find(|(key, _)| *key == name)
                .map(|it| it.1.to_owned())
        };
        Arguments::parse(&shlex::split(line).unwrap(), lookup)
    }

    fn parse(line: &str) -> Arguments {
        parse_with(line, &[])
    }

    #[test]
    fn each_flag_goes_to_the_runs_that_take_it() {
        let it = parse(
            "-chdir=d destroy --var 'a=b c' -target x.y -auto-approve -lock=false -refresh=false",
        );
        assert_eq!((it.chdir.as_deref(), it.is_invalid()), (Some("d"), false));
        let plan = [
            "-var=a=b c",
            "-target=x.y",
            "-lock=false",
            "-refresh=false",
            "-destroy",
        ];
        assert_eq!(it.for_plan(), plan);
        assert_eq!(it.for_apply(), ["-auto-approve", "-lock=false"]);
        assert_eq!(it.for_new_plan(), ["-lock=false", "-input=false"]);
    }

    #[test]
    fn the_command_line_outranks_the_environment() {
        let env = [
            ("TF_CLI_ARGS", "-var 'a=2'"),
            ("TF_CLI_ARGS_apply", "-var=a=1 -auto-approve"),
            ("TF_CLI_ARGS_plan", "-destroy"),
        ];
        let it = parse_with("apply -var a=3 -auto-approve=false", &env);
        assert_eq!(it.for_plan(), ["-var=a=1", "-var=a=2", "-var=a=3"]);
        assert!(!it.is_on("auto-approve"));
        let mut words = it.for_plan();
        let private = it.take_private(&mut words).unwrap();
        assert_eq!(shlex::split(&private).unwrap(), ["-var=a=1", "-var=a=2"]);
        assert_eq!(words, ["-var=a=3"]);
    }

    #[test]
    fn words_that_the_engine_splits_otherwise_are_left_to_it() {
        for text in [r#"-var "a=C:\new""#, "-var=a=x;y", "-var=a=1 # note"] {
            assert!(is_ambiguous(text), "{text}");
        }
        assert!(!is_ambiguous(r#"-var 'a=C:\new;#' -var "b=[\"x;\"]""#));
    }

    #[test]
    fn a_flag_value_is_not_a_saved_plan() {
        assert_eq!(parse("apply -var-file prod.tfvars").saved_plan(), None);
        let it = parse("apply -parallelism 3 tfplan -no-color");
        assert_eq!((it.saved_plan(), it.is_invalid()), (Some("tfplan"), false));
    }

    #[test]
    fn mistakes_are_left_for_the_engine_to_report() {
        for line in [
            "apply -json",
            "apply a b",
            "apply tfplan -auto-approve",
            "apply -auto-approve=yes",
            "apply -var",
            "destroy tfplan",
            "destroy -destroy",
        ] {
            assert!(parse(line).is_invalid(), "{line}");
        }
        assert!(parse_with("apply", &[("TF_CLI_ARGS", "'open")]).is_invalid());
        assert_eq!(
            parse("apply -state-out=x").foreign_flag().unwrap(),
            "-state-out"
        );
    }

    #[test]
    fn a_command_that_prompts_for_an_ephemeral_variable_stays_in_one_piece() {
        let mut sources = Sources::default();
        sources.add("variable \"t\" { ephemeral = true }", true);
        let barred = |line| parse(line).why_one_piece(&sources, |_| None).is_some();
        assert!(barred("apply -var=tt=1"));
        assert!(!barred("apply -var=t=1") && !barred("apply -input=false") && !barred("apply p"));
    }

    #[test]
    fn a_file_is_replaced_wherever_it_is_named() {
        let env = [("TF_CLI_ARGS_init", "-backend-config /dev/fd/3")];
        let mut it = parse_with(
            "init -backend-config=a=b --var-file=/dev/fd/3 -upgrade",
            &env,
        );
        assert_eq!(Vec::from_iter(it.input_files()), ["/dev/fd/3"; 2]);
        it.replace_file("/dev/fd/3", "/copy");
        let typed = [
            "init",
            "-backend-config=/copy",
            "-backend-config=a=b",
            "-var-file=/copy",
            "-upgrade",
        ];
        assert_eq!(it.rewritten().unwrap(), typed);
    }

    #[test]
    fn asking_for_help_is_no_command() {
        for line in [
            "apply -help",
            "-help apply",
            "-version",
            "destroy --help",
            "",
        ] {
            assert_eq!(parse(line).command, "", "{line}");
        }
    }
}
