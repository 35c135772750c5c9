//! Terraform's values, which travel as MessagePack, as JSON; and comparisons between them.

use rmpv::Value as Packed;
use serde_json::{Map, Value};

use super::wire::Dynamic;

const NIL: u8 = 0xc0;

impl Dynamic {
    pub(super) fn null() -> Self {
        Self::packing(&Value::Null)
    }

    pub(super) fn packing(value: &Value) -> Self {
        let mut msgpack = Vec::new();
        // Writing to a vector cannot fail.
        let _ = rmpv::encode::write_value(&mut msgpack, &pack(value));
        Self {
            msgpack: msgpack.into(),
            ..Self::default()
        }
    }

    /// A value that cannot be decoded is not null: it may be a resource.
    pub(super) fn is_null(&self) -> bool {
        match (&*self.msgpack, self.json.trim_ascii()) {
            ([], json) => json.is_empty() || json == b"null",
            (msgpack, _) => msgpack == [NIL],
        }
    }

    /// The value as JSON, with null for each unknown.
    pub fn value(&self) -> Value {
        self.value_with(&Value::Null)
    }

    fn value_with(&self, unknown: &Value) -> Value {
        if self.msgpack.is_empty() {
            return serde_json::from_slice(&self.json).unwrap_or_default();
        }
        let packed = rmpv::decode::read_value(&mut &*self.msgpack);
        packed.map_or(Value::Null, |packed| unpack(packed, unknown))
    }

    /// JSON pointers to the known values that differ from `prior`.
    pub(super) fn changes_from(&self, prior: &Value) -> Vec<String> {
        // No value of Terraform's is a string with a noncharacter in it.
        let unknown = Value::from("\u{ffff}");
        let mut pointers = Vec::new();
        changes(
            prior,
            &self.value_with(&unknown),
            &unknown,
            "",
            &mut pointers,
        );
        pointers
    }
}

fn pack(value: &Value) -> Packed {
    match value {
        Value::Null => Packed::Nil,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.as_f64().map_or(Packed::Nil, Packed::from),
        },
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Packed::Array(items.iter().map(pack).collect()),
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, item)| (key.as_str().into(), pack(item)));
            Packed::Map(fields.collect())
        }
    }
}

fn unpack(packed: Packed, unknown: &Value) -> Value {
    match packed {
        Packed::Nil | Packed::Binary(_) => Value::Null,
        Packed::Ext(..) => unknown.clone(),
        Packed::Boolean(flag) => flag.into(),
        Packed::Integer(whole) => whole
            .as_i64()
            .map_or_else(|| whole.as_u64().into(), Value::from),
        Packed::F32(number) => number.into(),
        Packed::F64(number) => number.into(),
        Packed::String(text) => text.into_str().into(),
        // An attribute of dynamic type travels as its type, in binary, and then its value.
        Packed::Array(mut items) if matches!(items.as_slice(), [Packed::Binary(_), _]) => items
            .pop()
            .map_or(Value::Null, |item| unpack(item, unknown)),
        Packed::Array(items) => items
            .into_iter()
            .map(|item| unpack(item, unknown))
            .collect(),
        Packed::Map(fields) => {
            let field =
                |(key, item): (Packed, _)| Some((key.as_str()?.to_owned(), unpack(item, unknown)));
            Value::Object(fields.into_iter().filter_map(field).collect())
        }
    }
}

fn changes(prior: &Value, planned: &Value, unknown: &Value, at: &str, found: &mut Vec<String>) {
    match (prior, planned) {
        _ if planned == unknown || prior == planned => {}
        (Value::Object(old), Value::Object(new)) => {
            let added = new.keys().filter(|key| !old.contains_key(*key));
            for key in old.keys().chain(added) {
                let [old, new] = [old, new].map(|side| side.get(key).unwrap_or(&Value::Null));
                let step = key.replace('~', "~0").replace('/', "~1");
                changes(old, new, unknown, &format!("{at}/{step}"), found);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                changes(old, new, unknown, &format!("{at}/{index}"), found);
            }
        }
        _ => found.push(at.to_owned()),
    }
}

/// The value at a dotted path such as `status.0.is_stable`.
pub(super) fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    })
}

/// The string, number or boolean at a dotted path, unless it is empty.
pub(super) fn text_at(value: &Value, path: &str) -> Option<String> {
    match at(value, path)? {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string()),
        _ => None,
    }
}

/// Whether a value says nothing. The SDK does not tell null from a type's zero value.
pub(super) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
    }
}

/// Text that changes when a value at one of `pointers` does.
pub(super) fn fingerprint(value: &Value, pointers: &[String]) -> String {
    let said = |pointer: &String| {
        value
            .pointer(pointer)
            .filter(|found| !is_blank(found))
            .cloned()
    };
    let values = pointers
        .iter()
        .map(|pointer| said(pointer).unwrap_or_default());
    values.collect::<Value>().to_string()
}

/// Whether `found` has everything that `wanted` sets. It may have more.
pub(super) fn satisfies(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (_, Value::Null) => true,
        (_, Value::Object(wanted)) => has_fields(found, wanted),
        (_, Value::Array(wanted)) if wanted.is_empty() => true,
        // Sets arrive in any order.
        (Value::Array(found), Value::Array(wanted)) => {
            let present = |wanted| found.iter().any(|found| satisfies(found, wanted));
            found.len() == wanted.len() && wanted.iter().all(present)
        }
        (Value::String(found), Value::String(wanted)) => same_text(found, wanted),
        _ => found == wanted || (is_blank(found) && is_blank(wanted)),
    }
}

fn has_fields(found: &Value, wanted: &Map<String, Value>) -> bool {
    let has = |(key, wanted)| satisfies(found.get::<&String>(key).unwrap_or(&Value::Null), wanted);
    wanted.iter().all(has)
}

/// Clouds give a reference back as a longer or shorter link, and a JSON document respaced.
fn same_text(one: &str, other: &str) -> bool {
    let links_to = |link: &str, name: &str| {
        let start = link.strip_suffix(name).filter(|start| start.ends_with('/'));
        !name.is_empty()
            && start
                .is_some_and(|start| start.contains("projects/") || name.starts_with("projects/"))
    };
    let document = |text| serde_json::from_str::<Map<String, Value>>(text).ok();
    one == other
        || links_to(one, other)
        || links_to(other, one)
        || document(one).is_some_and(|one| Some(one) == document(other))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn dynamic(packed: &Packed) -> Dynamic {
        let mut msgpack = Vec::new();
        rmpv::encode::write_value(&mut msgpack, packed).unwrap();
        Dynamic {
            msgpack: msgpack.into(),
            ..Dynamic::default()
        }
    }

    #[test]
    fn unknowns_are_null_and_dynamic_values_lose_their_type() {
        let typed = Packed::Array(vec![Packed::Binary(b"\"string\"".into()), "x".into()]);
        let fields = vec![
            ("id".into(), Packed::Ext(0, vec![0])),
            ("any".into(), typed),
        ];
        assert_eq!(
            dynamic(&Packed::Map(fields)).value(),
            json!({"id": null, "any": "x"})
        );
    }

    #[test]
    fn a_removal_is_a_change_and_an_unknown_is_not() {
        let planned = dynamic(&Packed::Map(vec![
            ("etag".into(), Packed::Ext(0, vec![0])),
            ("note".into(), Packed::Nil),
            ("tags".into(), pack(&json!({"a/b": "2", "same": "1"}))),
        ]));
        let prior = json!({"etag": "e", "note": "n", "tags": {"a/b": "1", "same": "1"}});
        let pointers = planned.changes_from(&prior);
        assert_eq!(pointers, ["/note", "/tags/a~1b"]);
        assert_eq!(fingerprint(&prior, &pointers), r#"["n","1"]"#);
    }

    #[test]
    fn a_match_needs_every_value_that_was_set() {
        let wanted = json!({"size": 2, "note": null, "ports": [80, 443], "tags": {"team": "a"}});
        let found = json!({"size": 2, "note": "x", "ports": [443, 80], "tags": {"team": "a", "by": "cloud"}});
        assert!(satisfies(&found, &wanted));
        for (key, other) in [
            ("size", json!(3)),
            ("ports", json!([80, 443, 22])),
            ("tags", Value::Null),
        ] {
            let mut found = found.clone();
            found[key] = other;
            assert!(!satisfies(&found, &wanted), "{key}");
        }
    }

    #[test]
    fn links_and_documents_match_in_any_spelling() {
        assert!(same_text(
            "https://example.com/v1/projects/p/networks/n",
            "n"
        ));
        assert!(same_text(
            "https://example.com/v1/projects/p/networks/n",
            "projects/p/networks/n"
        ));
        assert!(same_text("{\"a\": 1}", "{\"a\":1}"));
        assert!(!same_text("projects/p/networks/main", "n"));
        assert!(!same_text("theirs/nginx", "nginx"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_bytes_decode_without_a_panic(bytes: Vec<u8>) {
            let value = Dynamic { msgpack: bytes.into(), ..Dynamic::default() }.value();
            prop_assert!(satisfies(&value, &value));
        }
    }
}
