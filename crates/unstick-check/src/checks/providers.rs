//! Checks of where providers get their settings.

use std::collections::{BTreeMap, BTreeSet};

use super::{Context, Draft};
use crate::Severity;
use crate::catalog::{Token, facts};
use crate::configuration::{Attribute, Block, Module, Place, qualify};
use crate::plan::{Action, Plan, without_keys};

/// Settings that have no bearing on reaching the API.
const COSMETIC: [&str; 3] = ["default_tags", "default_labels", "tags"];

/// A module that calls itself would make the trace of a setting endless.
const MAX_CALLS: usize = 64;
const MAX_STEPS: usize = 10_000;

/// What the plan does, as far as providers go.
struct Effects<'a> {
    plan: &'a Plan,
    /// The blocks that lose an object, and how.
    removed: BTreeMap<String, Action>,
    /// The keys of the providers that have a change to make.
    busy: BTreeSet<&'a str>,
}

impl<'a> Effects<'a> {
    fn of(plan: &'a Plan) -> Self {
        let (mut removed, mut busy) = (BTreeMap::new(), BTreeSet::new());
        for change in &plan.changes {
            let block = without_keys(&change.address);
            let key = plan.provider_keys.get(&block).map(String::as_str);
            busy.extend(key.or(change.resource_type.split('_').next()));
            if change.action.deletes() && !change.deposed {
                removed.insert(block, change.action);
            }
        }
        Self {
            plan,
            removed,
            busy,
        }
    }
}

pub fn check(context: &mut Context<'_>, plan: Option<&Plan>, now: Option<i64>) {
    let effects = std::cell::LazyCell::new(|| plan.map(Effects::of));
    let mut seen = BTreeSet::new();
    for (module, block) in context.written.blocks().chain(context.planned.blocks()) {
        if block.kind != "provider" {
            continue;
        }
        let address = qualify(&module.path, &block.address());
        let origins = origins(context, module, block);
        if origins.is_empty() || !seen.insert((module.root, address.clone())) {
            continue;
        }
        let effects = effects.as_ref().filter(|_| module.root == 0);
        let token = token(module, block, &origins, effects, now);
        let replaced = effects.and_then(|effects| replaced(&origins, effects));
        for mut draft in token.into_iter().chain(replaced) {
            draft.address.clone_from(&address);
            draft.owners.push(block);
            context.add(draft);
        }
    }
}

/// A resource or data source that a provider's setting comes from.
struct Origin {
    /// Its address from the root.
    address: String,
    token: Option<&'static Token>,
    /// Whether the setting may not hold its value: the way to it is a guess at what a local holds,
    /// or leads through a data source or an expression that has other references to choose from.
    guessed: bool,
    /// The provider's own reference that leads to it.
    place: Place,
}

/// Follows a provider's references through locals, variables, outputs and data sources.
fn origins(context: &Context<'_>, module: &Module, provider: &Block) -> Vec<Origin> {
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
        if let Some(origin) = origin(&path, &words, place) {
            origins.push(Origin { guessed, ..origin });
        } else if words.first() == Some(&"local") && context.written.file(reference.place).is_none()
        {
            origins.extend(guesses(context.module(module.root, &path), provider, place));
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

fn origin(path: &[String], words: &[&str], place: Place) -> Option<Origin> {
    let (address, token) = match words {
        ["data", source, name, rest @ ..] => {
            let mut tokens = facts().token.iter().filter(|token| token.source == *source);
            let token = tokens.find(|t| rest.first().is_none_or(|used| t.attribute == *used));
            (format!("data.{source}.{name}"), token)
        }
        [kind, name, ..] if kind.contains('_') => (format!("{kind}.{name}"), None),
        _ => return None,
    };
    Some(Origin {
        address: qualify(path, &address),
        token,
        guessed: false,
        place,
    })
}

/// A plan leaves out locals. One that a provider takes as its token most likely holds the token
/// that the same module reads.
fn guesses(module: Option<&Module>, provider: &Block, place: Place) -> Option<Origin> {
    let module = module?;
    let mut references = provider.attribute("token")?.references.iter();
    references.find(|reference| reference.words().first() == Some(&"local"))?;
    module.of_kind("data").find_map(|data| {
        let found = origin(&module.path, &["data", data.label(0), data.label(1)], place)?;
        found.token.map(|_| Origin {
            guessed: true,
            ..found
        })
    })
}

/// The expressions behind a reference made in the module at `path`, and the module they are in.
fn definitions<'a>(
    context: &Context<'a>,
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

fn token(
    module: &Module,
    provider: &Block,
    origins: &[Origin],
    effects: Option<&Effects<'_>>,
    now: Option<i64>,
) -> Option<Draft<'static>> {
    let tokens = origins
        .iter()
        .filter_map(|origin| Some((origin, origin.token?)));
    let (origin, token) = tokens.min_by_key(|(origin, token)| (origin.guessed, token.minutes))?;
    if effects.is_some_and(|effects| !effects.busy.contains(key(module, provider).as_str())) {
        return None;
    }
    let (source, minutes) = (&origin.address, token.minutes);
    let lasts = if token.adjustable {
        "usually lasts"
    } else {
        "lasts at most"
    };
    let takes = if origin.guessed {
        "seems to take"
    } else {
        "takes"
    };
    let opening = format!("It {takes} a token from {source}, which {lasts} {minutes} minutes.");
    let frozen = effects.filter(|effects| !effects.plan.deferred.contains(source));
    let age = frozen.and_then(|effects| Some(now?.saturating_sub(effects.plan.made?) / 60));
    let draft = match age.filter(|age| *age >= minutes) {
        Some(age) => Draft {
            check: "expired-token",
            severity: (token.adjustable || origin.guessed).then_some(Severity::Warning),
            message: format!("{opening} The token is frozen in this plan, made {age} minutes ago."),
            remedy: Some(format!("Plan again and apply at once. {}", token.remedy)),
            ..Draft::default()
        },
        None => Draft {
            check: "short-lived-token",
            message: format!(
                "{opening} It is read once, so a late or long apply fails as unauthorized."
            ),
            remedy: Some(token.remedy.clone()),
            ..Draft::default()
        },
    };
    Some(Draft {
        place: Some(origin.place),
        ..draft
    })
}

fn replaced(origins: &[Origin], effects: &Effects<'_>) -> Option<Draft<'static>> {
    let mut origins = origins.iter();
    let (origin, action) = origins.find_map(|o| Some((o, effects.removed.get(&o.address)?)))?;
    let fate = match action {
        Action::Delete => "destroys. If the apply stops once that is gone",
        _ => "replaces. While that is unknown or gone",
    };
    Some(Draft {
        check: "provider-from-replaced",
        message: format!(
            "It is configured from {}, which this plan {fate}, the provider has nothing to connect \
             to and cannot read or delete its resources.",
            origin.address
        ),
        place: Some(origin.place),
        ..Draft::default()
    })
}
