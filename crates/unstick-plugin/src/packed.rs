//! Terraform's values, which travel as MessagePack, as JSON.

use rmpv::Value as Packed;
use serde_json::Value;

use super::values::changed_paths;
use super::wire::Dynamic;

const NIL: u8 = 0xc0;

impl Dynamic {
    pub(super) fn null() -> Self {
        Self::packing(&Value::Null)
    }

    pub(super) fn packing(value: &Value) -> Self {
        Self::encoding(&pack(value))
    }

    fn encoding(packed: &Packed) -> Self {
        let mut msgpack = Vec::new();
        // Writing to a vector cannot fail.
        let _ = rmpv::encode::write_value(&mut msgpack, packed);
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
        let planned = self.value_with(&unknown);
        let mut paths = changed_paths(prior, &planned);
        paths.retain(|path| planned.pointer(path) != Some(&unknown));
        paths
    }

    /// The value with what is at each JSON pointer set to the zero of its type, or flipped if it is a boolean.
    pub(super) fn with_zeros(&self, pointers: &[String]) -> Option<Self> {
        let mut packed = rmpv::decode::read_value(&mut &*self.msgpack).ok()?;
        for pointer in pointers {
            let mut steps = pointer.split('/').skip(1);
            let value = steps.try_fold(&mut packed, child)?;
            *value = match value {
                Packed::Boolean(flag) => (!*flag).into(),
                Packed::String(_) => "".into(),
                Packed::Integer(_) | Packed::F32(_) | Packed::F64(_) => 0.into(),
                _ => Packed::Nil,
            };
        }
        Some(Self::encoding(&packed))
    }

    /// The object with each attribute that `planned` knows and does not leave null.
    pub(super) fn overlaid(&self, planned: &Self) -> Option<Self> {
        let [own, planned] =
            [self, planned].map(|it| rmpv::decode::read_value(&mut &*it.msgpack).ok());
        let (Packed::Map(mut own), Packed::Map(planned)) = (own?, planned?) else {
            return None;
        };
        for (name, mut value) in planned {
            forget_unknowns(&mut value);
            if let Some(field) = own.iter_mut().find(|it| it.0 == name && !value.is_nil()) {
                field.1 = value;
            }
        }
        Some(Self::encoding(&Packed::Map(own)))
    }
}

fn forget_unknowns(packed: &mut Packed) {
    match packed {
        Packed::Ext(..) => *packed = Packed::Nil,
        Packed::Array(items) => items.iter_mut().for_each(forget_unknowns),
        Packed::Map(fields) => fields.iter_mut().for_each(|it| forget_unknowns(&mut it.1)),
        _ => {}
    }
}

fn child<'a>(packed: &'a mut Packed, step: &str) -> Option<&'a mut Packed> {
    let key = step.replace("~1", "/").replace("~0", "~");
    match packed {
        Packed::Array(items) => match items.as_mut_slice() {
            [Packed::Binary(_), value] => child(value, step),
            items => items.get_mut(step.parse::<usize>().ok()?),
        },
        Packed::Map(fields) => {
            let field = fields.iter_mut().find(|it| it.0.as_str() == Some(&key));
            field.map(|it| &mut it.1)
        }
        _ => None,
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::values::satisfies;

    #[test]
    fn unknowns_are_null_and_dynamic_values_lose_their_type() {
        let typed = Packed::Array(vec![Packed::Binary(b"\"string\"".into()), "x".into()]);
        let fields = vec![
            ("id".into(), Packed::Ext(0, vec![0])),
            ("any".into(), typed),
        ];
        assert_eq!(
            Dynamic::encoding(&Packed::Map(fields)).value(),
            json!({"id": null, "any": "x"})
        );
    }

    #[test]
    fn a_removal_is_a_change_and_an_unknown_is_not() {
        let planned = Dynamic::encoding(&Packed::Map(vec![
            ("etag".into(), Packed::Ext(0, vec![0])),
            ("note".into(), Packed::Nil),
            ("tags".into(), pack(&json!({"a/b": "2", "same": "1"}))),
        ]));
        let prior = json!({"etag": "e", "note": "n", "tags": {"a/b": "1", "same": "1"}});
        let pointers = planned.changes_from(&prior);
        assert_eq!(pointers, ["/note", "/tags/a~1b"]);
    }

    #[test]
    fn only_the_values_pointed_at_become_zero() {
        let packed = Dynamic::packing(&json!({"a": [{"b/c": "x", "n": 2}], "kept": 1}));
        let pointers = ["/a/0/b~1c".to_owned(), "/a/0/n".to_owned()];
        assert_eq!(
            packed.with_zeros(&pointers).unwrap().value(),
            json!({"a": [{"b/c": "", "n": 0}], "kept": 1})
        );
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
