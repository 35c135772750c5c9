//! Decides whether a value may be copied into state. When in doubt, it may not.
//!
//! Marking the copy as sensitive is no way out: `terraform_data` repeats `input` in `output` without
//! the mark, and plans print that. So every attribute behind a value must be known not to have one.

use std::borrow::Cow;
use std::collections::BTreeSet;

use unstick_core::secrets::{is_harmless_name, may_name_secret};

use super::BlockToFix;
use crate::configuration::{Attribute, Block, Module, ModuleTree, Span};

/// The functions whose first argument is a path and whose result is a file's content.
const FILE_READERS: [&str; 3] = ["file", "filebase64", "templatefile"];
/// How many references are followed back from one value.
const MAX_STEPS: usize = 10_000;

/// What the provisioner does with a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Plain,
    /// It is the path of a file, whatever its name suggests.
    Path,
    /// It follows a word such as `--password` in a command.
    Suspect,
    Secret,
}

impl Use {
    /// The use of a value given to the argument or key `name`.
    pub fn under(name: &str) -> Self {
        // A host key is the server's public one.
        let is_public = name.ends_with("host_key");
        if matches!(
            name,
            "source" | "destination" | "script" | "scripts" | "working_dir"
        ) {
            Self::Path
        } else if may_name_secret(name) && !is_public {
            Self::Secret
        } else {
            Self::Plain
        }
    }

    /// The use of an argument of `function`, in a call with this use.
    pub fn as_argument(self, function: &str, position: usize) -> Self {
        match function {
            "sensitive" => Self::Secret,
            _ if position == 0 && FILE_READERS.contains(&function) => Self::Path,
            _ => self,
        }
    }

    /// The use of a value that follows `text` in a template with this use.
    pub fn after(self, text: &str, is_login: bool) -> Self {
        let is_flag = is_login || text.trim_end_matches(['"', '\'']).ends_with(" -p");
        if self == Self::Plain && (is_flag || names(text).next_back().is_some_and(may_name_secret))
        {
            Self::Suspect
        } else {
            self
        }
    }
}

/// Whether a value between these texts is the password in `user:password@host` or `-u user:password`.
pub fn completes_login(before: &str, after: &str) -> bool {
    let flag = || before.rsplit(' ').nth(1);
    before.ends_with(':') && (after.starts_with('@') || matches!(flag(), Some("-u" | "--user")))
}

fn names(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let names = text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-'));
    names.filter(|name| !name.is_empty())
}

fn calls(text: &str, functions: &[&str]) -> bool {
    let before_parenthesis = text.split('(').rev().skip(1).map(str::trim_end);
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let mut called = before_parenthesis.filter_map(|text| text.rsplit(|c| !is_name(c)).next());
    called.any(|name| functions.contains(&name))
}

pub fn reads_file(text: &str) -> bool {
    calls(text, &FILE_READERS)
}

/// Refuses an expression that moves whole, if the text between its references may be a secret.
pub fn check_text(text: &str) -> Result<(), String> {
    if calls(text, &["sensitive"]) || mentions_secret(text) {
        return Err(
            "a `try` or `can` seems to hold a secret, and would be copied into state".into(),
        );
    }
    Ok(())
}

/// References are left out, because the names in one are judged together.
fn mentions_secret(text: &str) -> bool {
    let pieces = text.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
    pieces
        .filter(|piece| !piece.contains('.'))
        .any(may_name_secret)
        || has_login(text)
}

/// Refuses the reference `words`, spelled `written`, if it may hold a secret.
pub fn check(
    subject: BlockToFix<'_>,
    words: &[&str],
    written: &str,
    purpose: Use,
) -> Result<(), String> {
    if matches!(
        words,
        ["count", "index"] | ["each", "key"] | ["path" | "terraform" | "tofu", ..]
    ) {
        return Ok(());
    }
    let harmless = words.last().is_some_and(|name| is_harmless_name(name));
    let mut keys = written.split('"').skip(1).step_by(2);
    let why = match purpose {
        Use::Secret => Some("is used as a secret".into()),
        Use::Suspect if !harmless => Some("is used as a secret".into()),
        Use::Plain | Use::Suspect if keys.any(may_name_secret) => {
            Some("is named like a secret".into())
        }
        _ => Trace::new(subject, purpose != Use::Path).run(words),
    };
    why.map_or(Ok(()), |why| {
        Err(format!(
            "`{}` {why} and would be copied into state, where plans print it: keep it in a file \
             that the provisioner reads with `file()`, or in the environment",
            words.join(".")
        ))
    })
}

/// Follows a reference back to everything that its value is made of.
struct Trace<'a> {
    subject: BlockToFix<'a>,
    by_name: bool,
    pending: Vec<(&'a Module, Vec<String>)>,
}

/// Words that follow a reference's name, and say why it may be a secret.
type Reason = Cow<'static, str>;

impl<'a> Trace<'a> {
    fn new(subject: BlockToFix<'a>, by_name: bool) -> Self {
        Self {
            subject,
            by_name,
            pending: Vec::new(),
        }
    }

    fn run(mut self, words: &[&str]) -> Option<Reason> {
        let start = words.iter().map(|&word| word.to_owned()).collect();
        self.pending.push((self.subject.module, start));
        let mut visited = BTreeSet::new();
        while let Some((module, parts)) = self.pending.pop() {
            if visited.len() == MAX_STEPS {
                return Some("draws on too many values to rule out a secret,".into());
            }
            let words: Vec<_> = parts.iter().map(String::as_str).collect();
            if visited.insert((std::ptr::from_ref(module), parts.clone()))
                && let Err(why) = self.step(module, &words)
            {
                return Some(why);
            }
        }
        None
    }

    fn step(&mut self, module: &'a Module, words: &[&str]) -> Result<(), Reason> {
        let harmless = words.last().is_some_and(|name| is_harmless_name(name));
        let (configuration, own) = (self.subject.configuration, self.subject.block);
        match words {
            ["count", ..] | ["each", "key"] | ["path" | "terraform" | "tofu", ..] => Ok(()),
            ["ephemeral", ..] => Err("is ephemeral".into()),
            _ if self.by_name && !harmless && words.iter().any(|name| may_name_secret(name)) => {
                Err("is named like a secret, or comes from a value that is,".into())
            }
            ["var", name, fields @ ..] => self.variable(module, name, fields),
            ["local", name, fields @ ..] => self.follow(module, module.local(name), fields),
            ["each", _, fields @ ..] => {
                let fields = [&["*"], fields].concat();
                self.follow(module, own.attribute("for_each"), &fields)
            }
            ["module", call, name, fields @ ..] => match callee(configuration, module, call) {
                Some(callee) => {
                    let output = format!("output.{name}");
                    refuse_marked(callee, &output)?;
                    self.follow(callee, callee.argument(&output, "value"), fields)
                }
                None => {
                    Err("comes from a module that was not read, so it may be sensitive,".into())
                }
            },
            ["self", rest @ ..] => self.attribute(module, &own.address(), rest),
            ["data", kind, name, rest @ ..] => {
                self.attribute(module, &format!("data.{kind}.{name}"), rest)
            }
            [kind, name, rest @ ..] => self.attribute(module, &format!("{kind}.{name}"), rest),
            _ => Err("draws on a whole object, which may hold a secret,".into()),
        }
    }

    fn variable(&mut self, module: &'a Module, name: &str, fields: &[&str]) -> Result<(), Reason> {
        let address = format!("var.{name}");
        refuse_marked(module, &address)?;
        for argument in ["type", "default"] {
            let declared = module.argument(&address, argument);
            declared.map_or(Ok(()), |declared| self.inspect(declared, fields).map(drop))?;
        }
        let modules = &self.subject.configuration.modules;
        for (caller, call) in &module.callers {
            if let Some(caller) = modules.get(*caller) {
                self.follow(
                    caller,
                    caller.argument(&format!("module.{call}"), name),
                    fields,
                )?;
            }
        }
        Ok(())
    }

    fn attribute(
        &mut self,
        module: &'a Module,
        address: &str,
        path: &[&str],
    ) -> Result<(), Reason> {
        let Some((&name, fields)) = path.split_first() else {
            return Err("draws on a whole object, which may hold a secret,".into());
        };
        let harmless = path.last().is_some_and(|name| is_harmless_name(name));
        let kind = address.rsplit('.').nth(1).unwrap_or_default();
        if !self.subject.rules.is_not_sensitive(kind, name) {
            return Err(format!(
                "holds the `{name}` of {kind}, which its provider may mark as sensitive (no pack \
                 lists it under `not_sensitive`),"
            )
            .into());
        }
        let is_secret_store = names(address).any(may_name_secret) && !harmless;
        // The id of a random string is the string.
        if self.by_name && (is_secret_store || kind == "random_string") {
            return Err("may be a secret".into());
        }
        let argument = if name == "output" { "input" } else { name };
        // An attribute is as sensitive as whatever the configuration puts in it.
        let definition = module.argument(address, argument);
        let mut sources = Vec::from_iter(definition.map(|it| (it, fields)));
        let nested = module.declarations(address).flat_map(|block| &block.blocks);
        let sets = |block: &&Block| {
            block.kind == name || block.kind == "dynamic" && block.label(0) == name
        };
        for block in nested.filter(sets) {
            // `metadata[0].name` draws on that one argument. Anything else may draw on them all.
            match fields
                .split_first()
                .and_then(|(first, rest)| Some((block.attribute(first)?, rest)))
            {
                Some(source) if block.kind == name => sources.push(source),
                _ => sources.extend(block.all_attributes().into_iter().map(|it| (it, &[][..]))),
            }
        }
        for (definition, fields) in sources {
            self.follow(module, Some(definition), fields)?;
            // Here `each` is this resource's, and not that of the one being rewritten.
            if definition
                .references
                .iter()
                .any(|it| it.words().starts_with(&["each", "value"]))
            {
                self.follow(module, module.argument(address, "for_each"), &[])?;
            }
        }
        Ok(())
    }

    fn follow(
        &mut self,
        module: &'a Module,
        definition: Option<&Attribute>,
        fields: &[&str],
    ) -> Result<(), Reason> {
        let Some(definition) = definition else {
            return Ok(());
        };
        let part = self.inspect(definition, fields)?;
        let inside = definition.references_in(part);
        self.pending
            .extend(inside.map(|r| (module, r.parts.clone())));
        Ok(())
    }

    /// Looks at the text of the part of `definition` that `fields` select, and returns its place.
    fn inspect(&self, definition: &Attribute, fields: &[&str]) -> Result<Span, Reason> {
        let configuration = self.subject.configuration;
        let part = configuration.member(definition, fields);
        let text = configuration.text(part);
        let selects_harmless = fields.last().is_some_and(|name| is_harmless_name(name));
        if reads_file(text) {
            Err("holds a file's content".into())
        } else if calls(text, &["sensitive"]) {
            Err("is sensitive".into())
        } else if self.by_name && !selects_harmless && mentions_secret(text) {
            Err("seems to hold a secret".into())
        } else {
            Ok(part)
        }
    }
}

/// Whether `text` has a URL with a user and password.
fn has_login(text: &str) -> bool {
    let mut authorities = text
        .split("://")
        .skip(1)
        .filter_map(|url| url.split('/').next());
    authorities.any(|host| {
        host.split_once('@')
            .is_some_and(|(login, _)| login.contains(':'))
    })
}

fn callee<'a>(configuration: &'a ModuleTree, module: &Module, call: &str) -> Option<&'a Module> {
    let callee = configuration.modules.get(*module.calls.get(call)?)?;
    (!callee.blocks.is_empty()).then_some(callee)
}

fn refuse_marked(module: &Module, address: &str) -> Result<(), Reason> {
    let is_set = |flag| {
        module
            .argument(address, flag)
            .is_some_and(Attribute::is_true)
    };
    if is_set("sensitive") || is_set("ephemeral") {
        return Err("is sensitive or ephemeral, or comes from a value that is,".into());
    }
    Ok(())
}
