//! Where providers get their settings, which several checks ask.

use std::collections::BTreeSet;

use unstick_core::check_facts::ExpiringToken;

use crate::collector::Draft;
use crate::configuration::{Attribute, Block, Module, Span, qualify};
use crate::context::CheckContext;
use crate::plan::{ChangeAction, PlanFacts};

/// Settings that have no bearing on reaching the API.
const COSMETIC: [&str; 3] = ["default_tags", "default_labels", "tags"];

/// A module that calls itself would make the trace of a setting endless.
const MAX_CALLS: usize = 64;
const MAX_STEPS: usize = 10_000;

/// A `provider` block whose settings come from resources or data sources.
pub struct DependentProvider<'a> {
    module: &'a Module,
    block: &'a Block,
    address: String,
    origins: Vec<SettingOrigin<'a>>,
}

/// Each such provider once, from the files if they were given and else from the plan.
pub fn of<'a>(context: &CheckContext<'a>) -> Vec<DependentProvider<'a>> {
    let blocks = context.written.blocks().chain(context.planned.blocks());
    let providers = blocks.filter(|(_, block)| block.kind == "provider");
    let providers = providers.map(|(module, block)| DependentProvider {
        module,
        block,
        address: qualify(&module.path, &block.address()),
        origins: origins(context, module, block),
    });
    let mut seen = BTreeSet::new();
    providers
        .filter(|it| !it.origins.is_empty() && seen.insert((it.module.root, it.address.clone())))
        .collect()
}

/// A token that expires, as one provider takes it.
pub struct TokenUse<'a> {
    pub origin: &'a SettingOrigin<'a>,
    pub token: &'a ExpiringToken,
    /// The plan's age in minutes, if the token is frozen in it and has run out.
    pub expired_at_age: Option<i64>,
}

impl TokenUse<'_> {
    pub fn describe(&self) -> String {
        let lasts = if self.token.adjustable {
            "usually lasts"
        } else {
            "lasts at most"
        };
        let takes = if self.origin.guessed {
            "seems to take"
        } else {
            "takes"
        };
        let (source, minutes) = (&self.origin.address, self.token.minutes);
        format!("It {takes} a token from {source}, which {lasts} {minutes} minutes.")
    }
}

impl<'a> DependentProvider<'a> {
    /// The start of a finding about the setting that comes from `origin`.
    pub fn draft(&self, origin: &SettingOrigin<'_>) -> Draft<'a> {
        Draft {
            address: self.address.clone(),
            owners: vec![self.block],
            place: Some(origin.place),
            position: usize::MAX,
            ..Draft::default()
        }
    }

    /// The token that runs out first, unless the plan gives the provider nothing to do.
    pub fn token(&self, context: &CheckContext<'a>) -> Option<TokenUse<'_>> {
        let tokens = self
            .origins
            .iter()
            .filter_map(|origin| Some((origin, origin.token?)));
        let (origin, token) =
            tokens.min_by_key(|(origin, token)| (origin.guessed, token.minutes))?;
        let plan = self.plan(context);
        if plan.is_some_and(|plan| !plan.uses_provider(&key(self.module, self.block))) {
            return None;
        }
        let frozen = plan.filter(|plan| !plan.deferred.contains(&origin.address));
        let age = frozen.and_then(|plan| Some(context.now?.saturating_sub(plan.made?) / 60));
        Some(TokenUse {
            origin,
            token,
            expired_at_age: age.filter(|age| *age >= token.minutes),
        })
    }

    /// The first of its origins that the plan destroys or replaces, and how.
    pub fn removed_origin(
        &self,
        context: &CheckContext<'a>,
    ) -> Option<(&SettingOrigin<'a>, ChangeAction)> {
        let plan = self.plan(context)?;
        self.origins
            .iter()
            .find_map(|origin| Some((origin, plan.removal_of(&origin.address)?)))
    }

    /// The plan belongs to the first root.
    fn plan(&self, context: &CheckContext<'a>) -> Option<&'a PlanFacts> {
        context.plan.filter(|_| self.module.root == 0)
    }
}

/// A resource or data source that a provider's setting comes from.
pub struct SettingOrigin<'a> {
    /// Its address from the root.
    pub address: String,
    token: Option<&'a ExpiringToken>,
    /// Whether the setting may not hold its value: the way to it is a guess at what a local holds,
    /// or leads through a data source or an expression that has other references to choose from.
    pub guessed: bool,
    /// The provider's own reference that leads to it.
    place: Span,
}

/// Follows a provider's references through locals, variables, outputs and data sources.
fn origins<'a>(
    context: &CheckContext<'a>,
    module: &Module,
    provider: &Block,
) -> Vec<SettingOrigin<'a>> {
    let blocks = provider
        .blocks
        .iter()
        .filter(|b| !COSMETIC.contains(&&*b.kind));
    let settings = provider
        .attributes
        .iter()
        .chain(blocks.flat_map(Block::all_attributes));
    let settings = settings.filter(|setting| !COSMETIC.contains(&&*setting.name));
    let mut pending: Vec<_> = settings
        .flat_map(|setting| {
            let guessed = setting.references.len() > 1;
            let references = setting.references.iter();
            references
                .map(move |reference| (module.path.clone(), reference, reference.place, guessed))
        })
        .collect();
    pending.reverse();
    let (mut visited, mut origins) = (BTreeSet::new(), Vec::new());
    while let Some((path, reference, place, guessed)) = pending.pop() {
        if path.len() > MAX_CALLS
            || visited.len() == MAX_STEPS
            || !visited.insert((path.clone(), &reference.parts, guessed))
        {
            continue;
        }
        let words = reference.words();
        if let Some(origin) = origin(context, &path, &words, place) {
            origins.push(SettingOrigin { guessed, ..origin });
        } else if words.first() == Some(&"local") && context.written.file(reference.place).is_none()
        {
            origins.extend(guesses(
                context,
                context.module(module.root, &path),
                provider,
                place,
            ));
        }
        let (path, definitions) = definitions(context, module.root, path, &words);
        let (fields, guessed) = match words.as_slice() {
            ["var" | "local", _, fields @ ..] | ["module", _, _, fields @ ..] => (fields, guessed),
            _ => (&[][..], true),
        };
        for definition in definitions {
            let part = context.written.member(definition, fields);
            let guessed = guessed || definition.references_in(part).count() > 1;
            for reference in definition.references_in(part) {
                pending.push((path.clone(), reference, place, guessed));
            }
        }
    }
    origins
}

fn origin<'a>(
    context: &CheckContext<'a>,
    path: &[String],
    words: &[&str],
    place: Span,
) -> Option<SettingOrigin<'a>> {
    let (address, token) = match words {
        ["data", source, name, rest @ ..] => {
            let mut tokens = context
                .rules
                .expiring_tokens()
                .filter(|token| token.source == *source);
            let token = tokens.find(|t| rest.first().is_none_or(|used| t.attribute == *used));
            (format!("data.{source}.{name}"), token)
        }
        [kind, name, ..] if kind.contains('_') => (format!("{kind}.{name}"), None),
        _ => return None,
    };
    Some(SettingOrigin {
        address: qualify(path, &address),
        token,
        guessed: false,
        place,
    })
}

/// A plan leaves out locals. One that a provider takes as its token most likely holds the token
/// that the same module reads.
fn guesses<'a>(
    context: &CheckContext<'a>,
    module: Option<&Module>,
    provider: &Block,
    place: Span,
) -> Option<SettingOrigin<'a>> {
    let module = module?;
    let mut references = provider.attribute("token")?.references.iter();
    references.find(|reference| reference.words().first() == Some(&"local"))?;
    module.of_kind("data").find_map(|data| {
        let found = origin(
            context,
            &module.path,
            &["data", data.label(0), data.label(1)],
            place,
        )?;
        found.token.map(|_| SettingOrigin {
            guessed: true,
            ..found
        })
    })
}

/// The expressions behind a reference made in the module at `path`, and the module they are in.
fn definitions<'a>(
    context: &CheckContext<'a>,
    root: usize,
    mut path: Vec<String>,
    words: &[&str],
) -> (Vec<String>, Vec<&'a Attribute>) {
    let call = match words {
        ["var", ..] => path.pop(),
        ["module", call, ..] => {
            path.push((*call).to_owned());
            None
        }
        _ => None,
    };
    let module = context.module(root, &path);
    let found = module.map(|module| match (words, call) {
        (["var", name, ..], Some(call)) => {
            Vec::from_iter(module.argument(&format!("module.{call}"), name))
        }
        (["local", name, ..], _) => Vec::from_iter(module.local(name)),
        (["module", _, name, ..], _) => {
            Vec::from_iter(module.argument(&format!("output.{name}"), "value"))
        }
        (["data", source, name, ..], _) => {
            let blocks = module.declarations(&format!("data.{source}.{name}"));
            let arguments = blocks.flat_map(Block::all_attributes);
            arguments.filter(|a| a.name != "provider").collect()
        }
        _ => Vec::new(),
    });
    (path, found.unwrap_or_default())
}

/// The provider's key in a plan: `aws`, `aws.west` or `module.a:aws`.
fn key(module: &Module, provider: &Block) -> String {
    let address = provider.address();
    let local = address.strip_prefix("provider.").unwrap_or_default();
    match qualify(&module.path, "").strip_suffix('.') {
        Some(module) => format!("{module}:{local}"),
        None => local.to_owned(),
    }
}
