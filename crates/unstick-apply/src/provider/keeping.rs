//! Whether what a failed create left is ours, and whether it can be kept.

use serde_json::Value;
use unstick_core::Rules;
use unstick_plugin::candidates::{IdOrigin, names_in};
use unstick_plugin::sent::{Requests, write_only};
use unstick_plugin::values::{
    attribute_of, is_blank, is_local_setting, pointed, satisfies, strings_in, text_at,
};
use unstick_plugin::{facts, identity};

use super::Target;
use super::evidence::{CallEvidence, Fate};
use super::incident::LostRequest;
use super::probe::Found;

/// Seconds by which the cloud's clock may differ from ours: where a look saw the resource appear,
/// and where its creation time is the only evidence.
pub(super) const SKEW: [f64; 2] = [300.0, 2.0];
pub(super) const HIDDEN_STEP: &str =
    "one of its later requests failed, and no plan would show that this step is missing";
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
    if let Some(evidence) = evidence.filter(|it| it.was_create_accepted()) {
        let ids = [found.object.id(), found.candidate.clone().map(|it| it.id)];
        let is_its_id = |id: &str| ids.iter().flatten().any(|it| it.eq_ignore_ascii_case(id));
        let is_named = target
            .candidates
            .iter()
            .any(|it| it.origin != IdOrigin::Guess && is_its_id(&it.id));
        // Where paths name no resource, what was accepted may have been a step before the create.
        let has_paths = facts
            .requests
            .as_ref()
            .is_some_and(|it| !it.unique_names.is_empty());
        let is_last_step = !has_paths
            && evidence.unfinished.is_none()
            && names_in(&values).iter().any(is_asked_for);
        // Where the cloud chooses the ids, it allows namesakes.
        let exchange = create
            .map(|it| it.text() + it.result().unwrap_or_default())
            .unwrap_or_default();
        let is_namesake = identity::has_generated_id(&values)
            && found.object.id().is_some_and(|id| !exchange.contains(&id));
        return !is_namesake
            && (is_named || is_last_step || is_during(SKEW[1]) == Some(true))
            && is_during(SKEW[0]) != Some(false)
            && facts::contradicted(facts, &config, &values).is_none();
    }
    let has_token =
        text_at(&values, "name").is_some_and(|it| is_made_up(&it, &config) && is_asked_for(&it));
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

/// Whether `name` ends in the 26 digits that a provider draws, which are as good as a token.
fn is_made_up(name: &str, config: &Value) -> bool {
    let ending = name.len().checked_sub(26).and_then(|at| name.get(at..));
    ending.is_some_and(|ending| {
        ending.bytes().all(|it| it.is_ascii_hexdigit())
            && !strings_in(config).iter().any(|it| it.contains(ending))
    })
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

/// JSON pointers to the settings that the failed step was to send, and that `values` have. State
/// may safely lack these alone: any other may be the provider's own, such as `skip_destroy`.
pub(super) fn failed_to_send(
    rules: &Rules,
    target: &Target,
    evidence: &CallEvidence,
    values: &Value,
) -> Vec<String> {
    let (config, mut paths) = (
        target.call.config(),
        unsent(rules, target, evidence, values),
    );
    let step = evidence.unfinished.as_ref().map(|it| &it.0);
    paths.retain(|path| {
        step.is_some_and(|it| is_for(it, &config, path))
            && !is_local_setting(path, pointed(&config, path))
    });
    paths
}

/// JSON pointers to the settings that a new plan must still give a resource, or why it cannot be kept.
///
/// A read repeats what it cannot see. So `in_cloud` is from a read that was not told the unsent
/// settings, and `in_state` from the read that a new plan would make.
pub(super) fn left_to_do(
    target: &Target,
    rules: &Rules,
    evidence: &CallEvidence,
    in_cloud: &Value,
    in_state: &Value,
) -> Result<Vec<String>, String> {
    let (config, sent) = (target.call.config(), sent(evidence));
    let unsent = unsent(rules, target, evidence, &config);
    let steps = &target.facts(rules).keep_after;
    let failed_step = evidence
        .unfinished
        .as_ref()
        .filter(|_| evidence.fate == Fate::Accepted)
        .map(|it| &it.0);
    let is_hidden = |step: &Requests| {
        steps.iter().any(|it| step.mention(it))
            || !unsent.iter().any(|it| is_for(step, &config, it))
    };
    if let Some(path) = write_only(&config, &target.call.planned())
        .iter()
        .find(|it| !sent.carry(&config, it))
    {
        return Err(format!(
            "nothing shows that the cloud has its write-only setting `{}`",
            attribute_of(path)
        ));
    }
    if let Some(name) = lost_secret(target, in_state) {
        return Err(format!(
            "its secret `{name}` may be given only once, and has been lost"
        ));
    }
    let was_accepted = |action: &String| evidence.accepted_actions.contains(action);
    if !steps.iter().all(was_accepted) {
        return Err(INCOMPLETE.to_owned());
    }
    if failed_step.is_some_and(is_hidden) {
        return Err(HIDDEN_STEP.to_owned());
    }
    let has = |values, path: &str| satisfies(pointed(values, path), pointed(&config, path));
    let is_local = |path: &str| {
        is_local_setting(path, pointed(&config, path))
            && !failed_step.is_some_and(|step| step.mention_key(path))
    };
    let mut missing = unsent.clone();
    missing.retain(|it| !has(in_cloud, it) && !is_local(it));
    match missing.iter().find(|it| has(in_state, it)) {
        Some(path) => Err(format!(
            "it exists, but the cloud does not show its setting `{}`",
            attribute_of(path)
        )),
        None => Ok(missing),
    }
}

/// Whether `step` is there to send what `values` have at `pointer`.
pub(super) fn is_for(step: &Requests, values: &Value, pointer: &str) -> bool {
    // A switch is often the name of the request, as in `EnableKeyRotation`.
    let is_switch = pointed(values, pointer).is_boolean() && pointer.matches('/').count() == 1;
    step.carry(values, pointer) || (is_switch && step.mention_key(pointer))
}

/// A secret that the cloud may have given only in its answer to the create, if `values` have none.
fn lost_secret<'a>(target: &'a Target, values: &Value) -> Option<&'a String> {
    let secrets = &target.generated_secrets;
    secrets
        .first()
        .filter(|_| secrets.iter().all(|it| values.get(it).is_none_or(is_blank)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_long_name_that_the_user_chose_is_no_token() {
        let drawn = "terraform-20270105043000123400000001";
        assert!(is_made_up(drawn, &json!({"name": null})));
        assert!(!is_made_up(drawn, &json!({"repository_id": drawn})));
        assert!(!is_made_up(
            "payments-production-container-images",
            &json!({})
        ));
    }
}
