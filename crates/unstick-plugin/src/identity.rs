//! Whether two sets of values are of one resource, or of two that had the same name in turn.

use serde_json::Value;

use super::values::{
    attribute_of, changed_paths, is_blank, mentions, pointed, strings_in, text_at,
};

/// Attributes that the cloud sets once, to a value that no later resource gets.
const UNIQUE: [&str; 8] = [
    "uid",
    "metadata.0.uid",
    "object.metadata.uid",
    "live_uid",
    "unique_id",
    "guid",
    "generated_id",
    "numeric_id",
];
const CREATED: [&str; 12] = [
    "create_date",
    "create_time",
    "created",
    "created_at",
    "created_date",
    "created_time",
    "creation_date",
    "creation_time",
    "creation_timestamp",
    "date_created",
    "metadata.0.creation_timestamp",
    "time_created",
];
const NAMES: [&str; 3] = ["name", "metadata.0.name", "manifest.metadata.name"];
const NAMESPACES: [&str; 2] = ["metadata.0.namespace", "manifest.metadata.namespace"];
/// Words in the names of attributes that change while the resource stays the same.
const VOLATILE: [&str; 12] = [
    "count",
    "etag",
    "fingerprint",
    "generation",
    "last",
    "modified",
    "operation",
    "resource_version",
    "state",
    "status",
    "time",
    "update",
];

/// What a fresh read shows of the resource that was approved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Identity {
    /// It has the same unique id or creation time.
    Same,
    /// It has another unique id, so the approved resource is gone.
    Replaced,
    /// It has another creation time.
    Younger,
    /// Nothing identifies it, and it has other settings.
    Changed,
    /// Nothing identifies it, and nothing tells it apart.
    Alike,
}

/// Compares the `approved` values with those that a `fresh` read by the same id gives.
pub fn compare(approved: &Value, fresh: &Value) -> Identity {
    // A short value is more likely a setting, such as a user's numeric id.
    let text = |values, path| text_at(values, path).filter(|it| it.len() >= 6);
    let agree = |paths: &[&'static str]| {
        let pair = |&path: &&'static str| Some(text(approved, path)? == text(fresh, path)?);
        paths.iter().filter_map(pair).reduce(|a, b| a && b)
    };
    match (agree(&UNIQUE), agree(&CREATED)) {
        (Some(false), _) => Identity::Replaced,
        (None, Some(false)) => Identity::Younger,
        (Some(true), _) | (None, Some(true)) => Identity::Same,
        (None, None) if has_generated_id(approved) => Identity::Same,
        (None, None) if has_other_settings(approved, fresh) => Identity::Changed,
        (None, None) => Identity::Alike,
    }
}

/// Lists, and values that are now empty, change as a resource's dependents leave.
fn has_other_settings(approved: &Value, fresh: &Value) -> bool {
    changed_paths(approved, fresh).iter().any(|path| {
        let now = pointed(fresh, path);
        let is_label = ["tags", "labels"]
            .iter()
            .any(|it| attribute_of(path).contains(it));
        let is_volatile = !is_label && VOLATILE.iter().any(|word| path.contains(word));
        !is_blank(now) && !now.is_array() && !is_volatile
    })
}

/// Whether the cloud chose the id, so that no later resource can have it. Only the forms that
/// clouds are known to draw at random count: providers make others by hashing the settings.
pub fn has_generated_id(values: &Value) -> bool {
    let Some(name) = name(values) else {
        return false;
    };
    let is_hex = |part: &str| part.bytes().all(|it| it.is_ascii_hexdigit());
    let is_uuid = name.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && name.split('-').all(is_hex);
    let is_amazons = name.rsplit_once('-').is_some_and(|(kind, part)| {
        let is_long = part.len() == 17 || (part.len() == 8 && part.parse::<u32>().is_err());
        is_long && is_hex(part) && !kind.contains(|it: char| it.is_ascii_digit())
    });
    // A name that the user chose can have a random part too, and is then among the other values.
    let mut attributes = values.as_object().into_iter().flatten();
    let is_chosen = attributes.any(|(key, value)| {
        let is_link = matches!(key.as_str(), "id" | "arn" | "self_link");
        !is_link && has_word(value, &name)
    });
    (name.starts_with("ocid1.") || is_uuid || is_amazons) && !is_chosen
}

/// The last part of the id, which is the resource's name where the id is made from that.
fn name(values: &Value) -> Option<String> {
    let named = || text_at(values, "name").or_else(|| text_at(values, "manifest.metadata.name"));
    let id = text_at(values, "id").or_else(named)?;
    let last = id.trim_end_matches('/').rsplit(['/', ':']).next()?;
    Some(last.to_owned()).filter(|it| !it.is_empty())
}

/// Whether a create with the `planned` values asks for the name of `resource`, which is of the
/// same type. `None` if the values do not tell.
pub fn has_same_name(planned: &Value, resource: &Value) -> Option<bool> {
    let plain =
        |values, path: &str| Some(text_at(values, path)?.trim_end_matches('.').to_lowercase());
    let (id, last) = (plain(resource, "id"), name(resource)?.to_lowercase());
    let agrees = |path: &str| {
        let own = plain(resource, path)?;
        let is_in_id = id.as_ref().is_none_or(|it| it.contains(&own));
        (own == last || (NAMES.contains(&path) && is_in_id)).then_some(())?;
        Some(mentions(&plain(planned, path)?, &own) > 0)
    };
    let attributes = resource.as_object()?.keys().map(String::as_str);
    let is_named = attributes
        .chain(NAMES)
        .filter_map(agrees)
        .reduce(|a, b| a || b)?;
    let differs = |path: &&str| {
        plain(planned, path)
            .zip(plain(resource, path))
            .is_some_and(|it| it.0 != it.1)
    };
    Some(is_named && !NAMESPACES.iter().any(differs))
}

/// Whether a create of another type, with the `planned` values, may make something with the name
/// of `resource`. A manifest can, for example.
pub fn may_take_name(planned: &Value, resource: &Value) -> bool {
    name(resource).is_none_or(|name| has_word(planned, &name))
}

/// Whether `name` stands as a word of its own in any text within `value`.
fn has_word(value: &Value, name: &str) -> bool {
    strings_in(value).iter().any(|it| mentions(it, name) > 0)
}

/// When the resource was created, in seconds since 1970, if its values say.
pub fn created_at(values: &Value) -> Option<f64> {
    let parse = |path: &&str| text_at(values, path)?.parse::<jiff::Timestamp>().ok();
    let time = CREATED.iter().find_map(parse)?;
    Some(time.as_duration().as_secs_f64())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_unique_id_outweighs_everything_else() {
        let map = |uid, data| json!({"id": "ns/a", "metadata": [{"uid": uid}], "data": data});
        assert_eq!(
            compare(&map("uid-one", "x"), &map("uid-one", "y")),
            Identity::Same
        );
        assert_eq!(
            compare(&map("uid-one", "x"), &map("uid-two", "x")),
            Identity::Replaced
        );
        let disk = |time| json!({"id": "a", "creation_timestamp": time});
        assert_eq!(compare(&disk("monday"), &disk("friday")), Identity::Younger);
    }

    #[test]
    fn with_no_identity_only_settings_count() {
        let nic = json!({"id": "a", "vm": "v", "etag": "1", "size": 1, "users": [1, 2]});
        let with = |key: &str, value| {
            let mut fresh = nic.clone();
            fresh[key] = value;
            compare(&nic, &fresh)
        };
        for (key, value) in [
            ("vm", json!("")),
            ("etag", json!("2")),
            ("users", json!([1])),
        ] {
            assert_eq!(with(key, value), Identity::Alike, "{key}");
        }
        assert_eq!(with("size", json!(2)), Identity::Changed);
        assert_eq!(with("labels", json!({"state": "new"})), Identity::Changed);
    }

    #[test]
    fn a_name_with_a_random_part_is_not_a_generated_id() {
        assert!(has_generated_id(&json!({"id": "subnet-0a1b2c3d4e5f60718"})));
        for hashed in [
            "sgrule-3265920565",
            "sgrule-32659205",
            "r-rtb-0a1b2c3d1080289494",
        ] {
            assert!(!has_generated_id(&json!({"id": hashed})), "{hashed}");
        }
        assert!(!has_generated_id(
            &json!({"id": "logs-0a1b2c3d", "bucket": "logs-0a1b2c3d"})
        ));
        assert!(!has_generated_id(
            &json!({"id": "/subscriptions/0a1b2c3d-1/groups/web"})
        ));
    }

    #[test]
    fn a_name_is_found_in_a_document_but_not_inside_another_name() {
        let old = json!({"id": "default/app"});
        assert!(may_take_name(
            &json!({"yaml": "metadata:\n  name: app\n"}),
            &old
        ));
        assert!(!may_take_name(&json!({"name": "app-2"}), &old));
    }

    #[test]
    fn only_what_the_id_is_made_from_tells_names_apart() {
        let record = json!({"id": "Z1_www.example.test_A", "name": "www.example.test"});
        let named = |name| has_same_name(&json!({"name": name}), &record);
        assert_eq!(named(json!("WWW.example.test.")), Some(true));
        assert_eq!(named(json!("api.example.test")), Some(false));
        assert_eq!(named(Value::Null), None);
        let rule = json!({"id": "sgrule-3265920565", "name": "https", "port": 443});
        assert_eq!(has_same_name(&json!({"name": "web"}), &rule), None);
        let map = |space, name| json!({"id": format!("{space}/{name}"), "metadata": [{"namespace": space, "name": name, "labels": {"app": "web"}}]});
        for (space, name, is_same) in [("a", "web", true), ("b", "web", false), ("a", "db", false)]
        {
            assert_eq!(
                has_same_name(&map(space, name), &map("a", "web")),
                Some(is_same)
            );
        }
    }

    #[test]
    fn a_creation_time_may_have_an_offset() {
        let values = json!({"creation_timestamp": "1970-01-01T00:00:10.500-01:00"});
        assert_eq!(created_at(&values), Some(3610.5));
    }
}
