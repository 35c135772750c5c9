//! What is known of each resource type beyond its schema. The data is in `types/`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;
use unstick_core::operation::Observation;

use super::template::{fill, fill_all};
use super::value::{at, is_blank, satisfies, text_at};
use super::{Call, Schema, Sighting};

const FILES: [&str; 5] = [
    include_str!("../types/aws.toml"),
    include_str!("../types/azure.toml"),
    include_str!("../types/google.toml"),
    include_str!("../types/kubernetes.toml"),
    include_str!("../types/others.toml"),
];

// A file that does not parse fails the tests, so there is no error to hand to a user.
static TYPES: LazyLock<BTreeMap<String, Facts>> = LazyLock::new(|| {
    FILES
        .iter()
        .flat_map(|text| parse(text).unwrap_or_default())
        .collect()
});
static UNLISTED: LazyLock<Facts> = LazyLock::new(Facts::default);
static LOG_PATTERNS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let probes = TYPES.values().filter_map(|facts| facts.log.as_ref());
    probes
        .flat_map(|probe| &probe.patterns)
        .map(String::as_str)
        .collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    ignore: Vec<String>,
    #[serde(default)]
    read_as: BTreeMap<String, String>,
    #[serde(rename = "type")]
    types: Vec<Facts>,
}

fn parse(text: &str) -> Result<Vec<(String, Facts)>, toml::de::Error> {
    let file: File = toml::from_str(text)?;
    let mut found = Vec::new();
    for mut facts in file.types {
        facts.ignore.extend(file.ignore.iter().cloned());
        facts.read_as.extend(file.read_as.clone());
        found.extend(facts.names.iter().map(|name| (name.clone(), facts.clone())));
    }
    Ok(found)
}

/// What is known of one resource type. For an unlisted type, nothing.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Facts {
    names: Vec<String>,
    /// Templates of its import id. The first that can be filled is used.
    import: Vec<String>,
    /// Whether its name is looked up before a create, so that a lost one can be adopted.
    pub look: bool,
    /// Whether one that a failed create left can be kept, once verified.
    keep: bool,
    /// Settings that give the create later steps, whose absence no plan would show.
    keep_unless: Vec<String>,
    /// Whether it has no states, so that it is ready once it exists.
    pub inert: bool,
    /// Settings that an import does not read back.
    ignore: Vec<String>,
    /// Settings that an import reads back into another attribute.
    read_as: BTreeMap<String, String>,
    /// Where its state is logged, if no attribute has it.
    pub log: Option<LogProbe>,
    /// The data source that has its state, if no attribute has it.
    pub state: Option<Query>,
    /// The data sources that list what can block its deletion.
    pub dependents: Vec<Query>,
}

impl Facts {
    /// The facts of a resource type.
    pub fn of(resource_type: &str) -> &'static Self {
        TYPES.get(resource_type).unwrap_or_else(|| &UNLISTED)
    }

    pub(super) fn log_patterns() -> impl Iterator<Item = &'static str> {
        LOG_PATTERNS.iter().copied()
    }

    pub(super) fn queries(data_source: &str) -> bool {
        let mut all = TYPES
            .values()
            .flat_map(|facts| facts.state.iter().chain(&facts.dependents));
        all.any(|query| query.data_source == data_source)
    }

    /// The id to import a resource by, given its values and its provider's.
    ///
    /// Where the planned values are enough, the name is unique: a second create cannot succeed.
    pub fn import_id(&self, values: &Value, provider: &Value) -> Option<String> {
        let mut scope = values
            .as_object()
            .filter(|_| !self.import.is_empty())?
            .clone();
        scope.insert("provider".to_owned(), provider.clone());
        let scope = Value::from(scope);
        self.import
            .iter()
            .find_map(|template| fill(template, &scope))
    }

    /// Whether what a failed create with this configuration left may be kept.
    pub fn may_keep(&self, config: &Value) -> bool {
        self.keep
            && self
                .keep_unless
                .iter()
                .all(|path| at(config, path).is_none_or(is_blank))
    }

    /// Whether `found`, just imported, has everything that `config` asks for.
    pub fn matches(&self, found: &Value, config: &Value) -> bool {
        let mut wanted = config.clone();
        for path in &self.ignore {
            if let Some(setting) = wanted.pointer_mut(&format!("/{}", path.replace('.', "/"))) {
                setting.take();
            }
        }
        let has = |(name, wanted): (&String, &Value)| {
            let renamed = self.read_as.get(name).and_then(|other| found.get(other));
            satisfies(renamed.or(found.get(name)).unwrap_or(&Value::Null), wanted)
        };
        wanted
            .as_object()
            .is_some_and(|wanted| wanted.iter().all(has))
    }
}

/// The lines that a provider logs about a resource while it creates or imports it.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogProbe {
    /// A template of what the lines call the resource.
    subject: String,
    /// Each has `{subject}`, `{state}` and `{message}`.
    patterns: Vec<String>,
}

impl LogProbe {
    /// What `sightings` say of the resource with these values.
    ///
    /// Namesakes cannot be told apart, so lines that disagree say nothing.
    pub fn observe(&self, values: &Value, sightings: &[Sighting]) -> Option<Observation> {
        let subject = fill(&self.subject, values)?;
        let is_ours = |seen: &&Sighting| {
            seen.subject == subject && self.patterns.iter().any(|own| own == seen.pattern)
        };
        let mut ours = sightings.iter().rev().filter(is_ours);
        let last = ours.next()?;
        ours.all(|other| other.state == last.state)
            .then(|| Observation {
                state: Some(last.state.clone()),
                message: Some(last.message.clone()).filter(|message| !message.is_empty()),
                ..Observation::default()
            })
    }
}

/// A read of a data source that tells something about a resource.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    data_source: String,
    /// Templates over the resource's values. A nested block needs all its attributes.
    arguments: Value,
    /// Where the answer is: a state, or a list of ids.
    attribute: String,
    /// The state of every dependent that this query lists.
    state: Option<String>,
}

impl Query {
    /// The read to send about `call`'s resource, if the provider's version has what it needs.
    pub fn to_call(&self, call: &Call, values: &Value, schema: &Schema) -> Option<Call> {
        let mut config = schema.blank_config(&self.data_source)?;
        // A resource may be somewhere other than its provider.
        for name in ["region", "location"] {
            if let (Some(slot), Some(place)) = (config.get_mut(name), text_at(values, name)) {
                *slot = place.into();
            }
        }
        for (name, argument) in fill_all(&self.arguments, values)?.as_object()? {
            config.get_mut(name)?.clone_from(argument);
        }
        Some(call.to_data_source(&self.data_source, &config.into()))
    }

    /// The state in the data source's `answer`.
    pub fn state_in(&self, answer: &Value) -> Option<String> {
        text_at(answer, &self.attribute)
    }

    /// The dependents in the data source's `answer`.
    pub fn dependents_in(&self, answer: &Value) -> Vec<Observation> {
        let ids = at(answer, &self.attribute)
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        let dependent = |id: &str| Observation {
            id: Some(id.to_owned()),
            state: self.state.clone(),
            ..Observation::default()
        };
        ids.filter_map(Value::as_str).map(dependent).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const POOL: &str = "google_container_node_pool";

    #[test]
    fn every_file_parses_and_every_type_is_listed_once() {
        let listed: usize = FILES.iter().map(|text| parse(text).unwrap().len()).sum();
        assert_eq!(listed, TYPES.len());
        for (name, facts) in TYPES.iter() {
            assert!(!facts.look || facts.keep, "{name} is looked up for nothing");
            assert!(
                !(facts.look || facts.log.is_some()) || !facts.import.is_empty(),
                "{name}"
            );
        }
    }

    #[test]
    fn a_generated_name_gives_no_import_id() {
        let id = |values| Facts::of(POOL).import_id(&values, &Value::Null);
        let named =
            json!({"id": null, "project": "p", "location": "l", "cluster": "c", "name": "n"});
        assert_eq!(
            id(named).unwrap(),
            "projects/p/locations/l/clusters/c/nodePools/n"
        );
        let linked = json!({"cluster": "projects/p/locations/l/clusters/c", "name": "n"});
        assert_eq!(
            id(linked).unwrap(),
            "projects/p/locations/l/clusters/c/nodePools/n"
        );
        assert_eq!(
            id(json!({"project": "p", "location": "l", "cluster": "c", "name": null})),
            None
        );
        assert_eq!(
            Facts::of("acme_thing").import_id(&json!({"id": "a"}), &Value::Null),
            None
        );
    }

    #[test]
    fn an_import_id_can_come_partly_from_the_provider() {
        let facts = Facts::of("azurerm_resource_group");
        let id = facts.import_id(&json!({"name": "g"}), &json!({"subscription_id": "s"}));
        assert_eq!(id.unwrap(), "/subscriptions/s/resourceGroups/g");
    }

    #[test]
    fn a_create_with_hidden_later_steps_is_never_kept() {
        let cluster = Facts::of("google_container_cluster");
        assert!(cluster.may_keep(&json!({"remove_default_node_pool": null})));
        assert!(!cluster.may_keep(&json!({"remove_default_node_pool": true})));
        assert!(!Facts::of("acme_thing").may_keep(&json!({})));
    }

    #[test]
    fn only_what_an_import_cannot_show_is_left_out_of_a_match() {
        let facts = Facts::of("google_compute_instance");
        let config = json!({"name": "a", "labels": {"team": "x"}, "timeouts": {"create": "1m"}});
        assert!(facts.matches(
            &json!({"name": "a", "labels": {}, "effective_labels": {"team": "x"}}),
            &config
        ));
        assert!(!facts.matches(
            &json!({"name": "a", "labels": {}, "effective_labels": {}}),
            &config
        ));
    }

    #[test]
    fn health_needs_a_line_that_names_this_resource() {
        let line = |id, words| {
            Sighting::in_line(&format!("NodePool \"{id}\" has {words} with message \"\".")).unwrap()
        };
        let state = |lines: &[Sighting]| {
            let probe = Facts::of(POOL).log.as_ref().unwrap();
            probe
                .observe(&json!({"id": "a"}), lines)
                .and_then(|seen| seen.state)
        };
        let (healthy, broken) = (
            line("a", "status \"RUNNING\""),
            line("a", "error state \"ERROR\""),
        );
        assert_eq!(state(&[line("b", "status \"RUNNING\"")]), None);
        assert_eq!(
            state(&[broken.clone(), line("b", "status \"RUNNING\"")]).unwrap(),
            "ERROR"
        );
        assert_eq!(state(&[broken, healthy]), None);
    }
}
