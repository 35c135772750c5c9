//! Whether what a failed create left is ours, and whether it can be kept.

use serde_json::Value;
use unstick_core::Rules;
use unstick_plugin::candidates::{IdOrigin, names_in};
use unstick_plugin::sent::{Requests, write_only};
use unstick_plugin::values::{
    attribute_of, is_blank, is_local_setting, pointed, satisfies, text_at,
};
use unstick_plugin::{facts, identity};

use super::Target;
use super::evidence::{CallEvidence, Fate};
use super::incident::LostRequest;
use super::probe::Found;

/// Seconds by which the cloud's clock may differ from ours: where a look saw the resource appear,
/// and where its creation time is the only evidence.
pub(super) const SKEW: [f64; 2] = [300.0, 2.0];
pub(super) const INCOMPLETE: &str =
    "unstick cannot tell whether a failed create of this resource did all its work";

/// Whether the create of `target` made `found`.
pub(super) fn is_ours(
    rules: &Rules,
    target: &Target,
    lost: &LostRequest,
    evidence: Option<&CallEvidence>,
    found: &Found,
) -> bool {
    let (facts, config, values) = (
        target.facts(rules),
        target.call.config(),
        found.object.values(),
    );
    let created_at = identity::created_at(&values).or(found.created_at);
    let is_during = |skew: f64| {
        created_at.map(|it| (lost.sent_at - skew..=lost.failed_at + skew).contains(&it))
    };
    let create = evidence.and_then(|it| it.first.as_ref());
    let is_asked_for = |name: &String| create.is_some_and(|it| Requests::of([it]).mention(name));
    let origin = found.candidate.as_ref().map(|it| it.origin);
    if let Some(evidence) = evidence.filter(|it| it.was_create_accepted()) {
        // What was accepted may have been a step before the create.
        let is_last_step =
            evidence.unfinished.is_none() && names_in(&values).iter().any(is_asked_for);
        let is_named = matches!(origin, Some(IdOrigin::Answer | IdOrigin::Address));
        // Where the cloud chooses the ids, it allows namesakes.
        let answer = create.and_then(|it| it.result()).unwrap_or_default();
        let is_namesake = !is_named
            && identity::has_generated_id(&values)
            && found.object.id().is_some_and(|id| !answer.contains(&id));
        return !is_namesake
            && (is_named || is_last_step || is_during(SKEW[1]) == Some(true))
            && is_during(SKEW[0]) != Some(false)
            && facts::contradicted(facts, &config, &values).is_none();
    }
    // A name that the provider has made up is as good as a token.
    let has_token = text_at(&config, "name").is_none()
        && text_at(&values, "name").is_some_and(|it| it.len() >= 26 && is_asked_for(&it));
    // What later requests were to add cannot be there yet.
    let mut asked = config.clone();
    for path in evidence
        .map(|it| unsent(rules, target, it, &config))
        .unwrap_or_default()
    {
        asked.pointer_mut(&path).map(Value::take);
    }
    let saw_it_appear = lost.name_was_free && lost.appeared;
    let skew = if saw_it_appear { SKEW[0] } else { SKEW[1] };
    (has_token || is_during(skew).unwrap_or(saw_it_appear))
        && facts::matches(facts, &values, &asked)
        && facts::contradicted(facts, &config, &values).is_none()
}

/// JSON pointers to the settings that the cloud may lack, since no accepted request had them.
pub(super) fn unsent(
    rules: &Rules,
    target: &Target,
    evidence: &CallEvidence,
    values: &Value,
) -> Vec<String> {
    let (config, ignored) = (target.call.config(), &target.facts(rules).ignore);
    let mut paths = sent(evidence).lack(&config);
    paths.retain(|path| {
        let is_ignored = ignored.iter().any(|it| {
            path.strip_prefix('/')
                .is_some_and(|path| path.replace('/', ".").starts_with(it))
        });
        !is_ignored && !is_blank(pointed(values, path))
    });
    paths
}

/// The requests that have shaped a resource which is ours.
fn sent(evidence: &CallEvidence) -> Requests {
    match evidence.fate {
        Fate::Unanswered => Requests::of(&evidence.first),
        _ => evidence.accepted.clone(),
    }
}

/// Why the resource with these fresh `values` cannot be kept, if it cannot. `is_truthful` says that
/// state lacks whatever the cloud does, so that a plan shows it.
pub(super) fn why_not_kept(
    target: &Target,
    rules: &Rules,
    evidence: &CallEvidence,
    values: &Value,
    is_truthful: bool,
) -> Option<String> {
    let (config, sent) = (target.call.config(), sent(evidence));
    let unsent = unsent(rules, target, evidence, &config);
    let mut missing = unsent.clone();
    missing.retain(|path| !satisfies(pointed(values, path), pointed(&config, path)));
    let is_left_undone = |(request, _): &(Requests, Fate)| {
        let is_in_it = |path: &String| request.carry(&config, path) || request.mention_key(path);
        evidence.fate == Fate::Accepted && !missing.iter().any(is_in_it)
    };
    let steps = &target.facts(rules).keep_after;
    if let Some(path) = write_only(&config, &target.call.planned())
        .iter()
        .find(|it| !sent.carry(&config, it))
    {
        Some(format!(
            "nothing shows that the cloud has its write-only setting `{}`",
            attribute_of(path)
        ))
    } else if let Some(name) = lost_secret(target, values) {
        Some(format!(
            "its secret `{name}` may be given only once, and has been lost"
        ))
    } else if !steps
        .iter()
        .all(|it| evidence.accepted_actions.contains(it))
    {
        Some(INCOMPLETE.to_owned())
    } else if evidence
        .unfinished
        .as_ref()
        .is_some_and(|it| is_left_undone(it) && !has_landed(&it.0, &unsent, &config, values))
    {
        Some(
            "one of the steps of its create failed, and no plan would show that it is missing"
                .to_owned(),
        )
    } else {
        let path = missing
            .iter()
            .find(|it| !is_truthful && !is_local_setting(it, pointed(&config, it)))?;
        Some(format!(
            "it exists, but the cloud does not show its setting `{}`",
            attribute_of(path)
        ))
    }
}

/// A secret that the cloud may have given only in its answer to the create, if `values` have none.
fn lost_secret<'a>(target: &'a Target, values: &Value) -> Option<&'a String> {
    let secrets = &target.generated_secrets;
    secrets
        .first()
        .filter(|_| secrets.iter().all(|it| values.get(it).is_none_or(is_blank)))
}

/// Whether a step that failed had a setting of its own, which now reads back.
fn has_landed(step: &Requests, unsent: &[String], config: &Value, values: &Value) -> bool {
    let reads_back = |path: &&String| satisfies(pointed(values, path), pointed(config, path));
    unsent
        .iter()
        .filter(reads_back)
        .any(|path| step.carry(config, path))
}
