//! Applies the facts of a resource type to one resource's values.

use serde_json::{Map, Value};
use unstick_core::operation::Observation;
use unstick_core::resource_type::{LogProbe, Query, TypeFacts};

use super::Sighting;
use super::template::{fill, fill_all};
use super::values::{asks_to_wait, at, is_blank, is_wait_setting, satisfies, text_at};

/// What templates and conditions can name: a resource's values, and its provider's settings.
fn scope(values: &Value, provider: &Value) -> Value {
    let mut scope = values.as_object().cloned().unwrap_or_default();
    scope.insert("provider".to_owned(), provider.clone());
    scope.into()
}

/// The id to import a resource by, given its values and its provider's.
///
/// Where the planned values are enough, the name is unique: a second create cannot succeed.
pub fn import_id(facts: &TypeFacts, values: &Value, provider: &Value) -> Option<String> {
    let scope = (!facts.import.is_empty()).then(|| scope(values, provider))?;
    facts.import.iter().find_map(|it| fill(it, &scope))
}

/// Whether any of the `conditions` holds: a path to a value that is not blank, or `path=value`.
pub fn any_holds(conditions: &[String], values: &Value, provider: &Value) -> bool {
    let holds = |scope: &Value, condition: &str| match condition.split_once('=') {
        Some((path, wanted)) => text_at(scope, path).is_some_and(|it| it == wanted),
        None => at(scope, condition).is_some_and(|it| !is_blank(it)),
    };
    let scope = (!conditions.is_empty()).then(|| scope(values, provider));
    scope.is_some_and(|scope| conditions.iter().any(|it| holds(&scope, it)))
}

/// Whether nothing rules out keeping what a failed create with this configuration left.
pub fn may_keep(facts: &TypeFacts, config: &Value) -> bool {
    // With no state to read, nothing can show that what the provider waited for has come.
    let waits_unseen = facts.inert && asks_to_wait(config);
    facts.keep != Some(false)
        && !waits_unseen
        && !any_holds(&facts.keep_unless, config, &Value::Null)
}

/// The settings in `config` that an import reads back, each with what `found` has for it.
fn read_back<'a>(
    facts: &TypeFacts,
    found: &'a Value,
    config: &Value,
) -> Vec<(String, Value, &'a Value)> {
    let mut wanted = config.clone();
    for path in &facts.ignore {
        if let Some(setting) = wanted.pointer_mut(&format!("/{}", path.replace('.', "/"))) {
            setting.take();
        }
    }
    let Value::Object(wanted) = wanted else {
        return Vec::new();
    };
    let pair = |(name, wanted): (String, Value)| {
        let renamed = facts.read_as.get(&name).and_then(|other| found.get(other));
        let found = renamed.or(found.get(&name)).unwrap_or(&Value::Null);
        (name, wanted, found)
    };
    let settings = wanted.into_iter().filter(|it| !is_wait_setting(&it.0));
    settings.map(pair).collect()
}

/// Whether `found`, just imported, has everything that `config` asks for.
pub fn matches(facts: &TypeFacts, found: &Value, config: &Value) -> bool {
    let settings = read_back(facts, found, config);
    config.is_object()
        && settings
            .iter()
            .all(|(_, wanted, found)| satisfies(found, wanted))
}

/// The settings in `config` that are missing from what an import gives. A refresh cannot tell,
/// since it repeats from state whatever it does not see.
pub fn missing(facts: &TypeFacts, config: &Value, imported: &Value) -> Vec<String> {
    let settings = read_back(facts, imported, config).into_iter();
    let lacking = settings.filter(|(_, wanted, found)| lacks(found, wanted));
    lacking.map(|(name, ..)| name).collect()
}

fn lacks(found: &Value, wanted: &Value) -> bool {
    match wanted {
        _ if is_blank(wanted) => false,
        _ if is_blank(found) => true,
        Value::Object(fields) => fields.iter().any(|(key, it)| lacks(&found[key], it)),
        // The items of a longer list may be a set, in any order.
        Value::Array(items) => match (items.as_slice(), found.as_array().map(Vec::as_slice)) {
            ([wanted], Some([found])) => lacks(found, wanted),
            (_, found) => found.is_some_and(|it| it.len() < items.len()),
        },
        _ => false,
    }
}

/// A setting in `config` for which an import gives another value. One that is missing, or that
/// the cloud only spells otherwise, does not count.
pub fn contradicted(facts: &TypeFacts, config: &Value, imported: &Value) -> Option<String> {
    let mut settings = read_back(facts, imported, config).into_iter();
    Some(
        settings
            .find(|(_, wanted, found)| contradicts(found, wanted))?
            .0,
    )
}

fn contradicts(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        _ if is_blank(found) || is_blank(wanted) => false,
        (_, Value::Object(fields)) => fields.iter().any(|(key, it)| contradicts(&found[key], it)),
        (_, Value::Array(items)) => items.len() == 1 && contradicts(&found[0], &wanted[0]),
        (Value::String(found), Value::String(wanted)) => {
            let [found, wanted] = [found, wanted].map(|it| it.to_lowercase());
            let is_document = wanted.contains(['{', '\n']);
            !(is_document || found.contains(&wanted) || wanted.contains(&found))
        }
        (Value::Number(found), Value::Number(wanted)) => found.as_f64() != wanted.as_f64(),
        _ => false,
    }
}

/// What `sightings` say of the resource with these values.
///
/// Namesakes cannot be told apart, so lines that disagree say nothing.
pub fn logged_state(
    probe: &LogProbe,
    values: &Value,
    sightings: &[Sighting],
) -> Option<Observation> {
    let subject = fill(&probe.subject, values)?;
    let is_ours = |it: &&Sighting| it.subject == subject && probe.patterns.contains(&it.pattern);
    let mut ours = sightings.iter().rev().filter(is_ours);
    let last = ours.next()?;
    ours.all(|other| other.state == last.state)
        .then(|| Observation {
            state: Some(last.state.clone()),
            message: Some(last.message.clone()).filter(|message| !message.is_empty()),
            ..Observation::default()
        })
}

/// The arguments of `query` for the resource with these values, if they have all that it needs.
pub fn arguments(query: &Query, values: &Value) -> Option<Map<String, Value>> {
    let filled = |(name, it): (&String, &Value)| Some((name.clone(), fill_all(it, values)?));
    query.arguments.iter().map(filled).collect()
}

/// The dependents in the data source's `answer`.
pub fn dependents(query: &Query, answer: &Value) -> Vec<Observation> {
    let ids = at(answer, &query.attribute).and_then(Value::as_array);
    let dependent = |id: &str| Observation {
        id: Some(id.to_owned()),
        state: query.state.clone(),
        ..Observation::default()
    };
    let ids = ids.into_iter().flatten().filter_map(Value::as_str);
    ids.map(dependent).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use unstick_core::Rules;

    use super::*;

    const POOL: &str = "google_container_node_pool";

    fn of(name: &str) -> &'static TypeFacts {
        Rules::builtin().type_facts(name)
    }

    #[test]
    fn what_is_looked_up_can_be_found_and_kept() {
        for facts in Rules::builtin().all_type_facts() {
            let is_found = facts.look || facts.log.is_some();
            assert!(!facts.look || facts.keep == Some(true), "{:?}", facts.names);
            assert!(!is_found || !facts.import.is_empty(), "{:?}", facts.names);
        }
    }

    #[test]
    fn a_generated_name_gives_no_import_id() {
        let id = |values| import_id(of(POOL), &values, &Value::Null);
        let whole = Some("projects/p/locations/l/clusters/c/nodePools/n".to_owned());
        let named = |name| json!({"project": "p", "location": "l", "cluster": "c", "name": name});
        assert_eq!(id(named(json!("n"))), whole);
        assert_eq!(
            id(json!({"cluster": "projects/p/locations/l/clusters/c", "name": "n"})),
            whole
        );
        assert_eq!(id(named(Value::Null)), None);
        assert_eq!(
            import_id(of("acme_thing"), &json!({"id": "a"}), &Value::Null),
            None
        );
    }

    #[test]
    fn a_create_with_later_steps_or_a_wait_that_no_read_shows_is_never_kept() {
        let token = "kubernetes.io/service-account-token";
        for (name, config, kept) in [
            (
                "google_container_cluster",
                json!({"remove_default_node_pool": null}),
                true,
            ),
            (
                "google_container_cluster",
                json!({"remove_default_node_pool": true}),
                false,
            ),
            ("kubernetes_secret_v1", json!({"type": "Opaque"}), true),
            ("kubernetes_secret_v1", json!({"type": token}), false),
            (
                "kubernetes_namespace_v1",
                json!({"wait_for_default_service_account": true}),
                false,
            ),
            (
                "azurerm_kubernetes_cluster",
                json!({"maintenance_window": [{"day": 1}]}),
                false,
            ),
            ("oci_containerengine_cluster", json!({}), false),
            ("acme_thing", json!({}), true),
        ] {
            assert_eq!(may_keep(of(name), &config), kept, "{name} {config}");
        }
    }

    #[test]
    fn only_what_an_import_cannot_show_is_left_out_of_a_match() {
        let config = json!({"name": "a", "labels": {"team": "x"}, "timeouts": {"create": "1m"}});
        let matching = |labels| {
            let found = json!({"name": "a", "labels": {}, "effective_labels": labels});
            matches(of("google_compute_instance"), &found, &config)
        };
        assert!(matching(json!({"team": "x"})) && !matching(json!({})));
    }

    #[test]
    fn a_setting_that_a_later_request_was_to_add_is_missed() {
        let config = json!({"name": "p", "role": "r", "rules": [{"a": 1}, {"a": 2}]});
        let check = |imported| missing(of("aws_iam_instance_profile"), &config, imported);
        let bare = json!({"name": "p", "rules": [{"a": 2}]});
        assert_eq!(check(&bare), ["role", "rules"]);
        assert!(check(&config).is_empty());
    }

    #[test]
    fn only_another_value_contradicts_a_setting() {
        let config = json!({"size": 2, "version": "1.29", "role": "r", "ports": [1, 2]});
        let check = |size| {
            let found = json!({"size": size, "version": "1.29.3", "ports": [2, 1]});
            contradicted(of(POOL), &config, &found)
        };
        assert_eq!((check(2), check(3)), (None, Some("size".to_owned())));
    }

    #[test]
    fn health_needs_a_line_that_names_this_resource() {
        let line = |id, words| {
            let line = format!("NodePool \"{id}\" has {words} with message \"\".");
            Sighting::in_line(&Sighting::patterns(Rules::builtin()), &line).unwrap()
        };
        let state = |lines: &[Sighting]| {
            logged_state(of(POOL).log.as_ref()?, &json!({"id": "a"}), lines)?.state
        };
        let (healthy, broken) = (
            line("a", "status \"RUNNING\""),
            line("a", "error state \"ERROR\""),
        );
        let other = line("b", "status \"RUNNING\"");
        assert_eq!(state(std::slice::from_ref(&other)), None);
        assert_eq!(state(&[broken.clone(), other]).unwrap(), "ERROR");
        assert_eq!(state(&[broken, healthy]), None);
    }
}
