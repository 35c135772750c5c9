//! The little that is kept of a provider's schema, which can run to tens of megabytes.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message;
use prost::bytes::{Buf, Bytes, BytesMut};
use prost::encoding::{WireType, decode_key, decode_varint};
use serde_json::{Map, Value, json};
use unstick_core::Rules;
use unstick_core::secrets::is_secret_name;

use super::wire::{Attribute, Block, Capabilities, SchemaEntry, TypeSchema};
use super::{Call, Method};

const PROVIDER: u32 = 1;
const RESOURCE_SCHEMAS: u32 = 2;
const DATA_SOURCE_SCHEMAS: u32 = 3;
const DIAGNOSTICS: u32 = 4;
const CAPABILITIES: u32 = 6;

/// Each type's sensitive attributes, and the shape of the data sources used as probes.
#[derive(Debug, Default)]
pub struct Schema {
    /// By the field of the message that describes the type, and its name.
    sensitive: BTreeMap<(u32, String), Vec<String>>,
    /// The secret attributes of each resource type that only the cloud can set.
    generated_secrets: BTreeMap<String, Vec<String>>,
    blank_configs: BTreeMap<String, Map<String, Value>>,
    is_optional: bool,
    has_diagnostics: bool,
}

impl Schema {
    /// Whether the provider marks a resource's top-level attribute as sensitive.
    pub fn is_sensitive(&self, resource_type: &str, attribute: &str) -> bool {
        let names = self
            .sensitive
            .get(&(RESOURCE_SCHEMAS, resource_type.to_owned()));
        names.is_some_and(|names| names.iter().any(|name| name == attribute))
    }

    /// The secret attributes of a resource that only the cloud can set.
    pub fn generated_secrets(&self, resource_type: &str) -> &[String] {
        self.generated_secrets
            .get(resource_type)
            .map_or(&[], Vec::as_slice)
    }

    /// The sensitive ones of the `values` of what `call` is about. For most types there are none,
    /// and the values are not asked for.
    pub fn sensitive_values(&self, call: &Call, values: impl FnOnce() -> Value) -> Option<Value> {
        let field = match call.method {
            Method::Configure => PROVIDER,
            Method::DataSource => DATA_SOURCE_SCHEMAS,
            _ => RESOURCE_SCHEMAS,
        };
        let names = self.sensitive.get(&(field, call.type_name().to_owned()))?;
        let mut values = values();
        let take = |name| Some(values.get_mut::<&String>(name)?.take());
        Some(names.iter().filter_map(take).collect())
    }

    /// Whether the provider's other processes work without being asked for it.
    pub fn is_reusable(&self) -> bool {
        self.is_optional && !self.has_diagnostics
    }

    /// A data source's configuration with nothing set. Providers insist on every attribute.
    pub fn blank_config(&self, data_source: &str) -> Option<Map<String, Value>> {
        self.blank_configs.get(data_source).cloned()
    }

    fn add(&mut self, field: u32, body: Bytes, wanted: &BTreeSet<String>) -> Option<()> {
        let (type_name, schema) = match field {
            PROVIDER => (String::new(), TypeSchema::decode(body).ok()?),
            RESOURCE_SCHEMAS | DATA_SOURCE_SCHEMAS => {
                let entry = SchemaEntry::decode(body).ok()?;
                (entry.type_name, entry.schema?)
            }
            CAPABILITIES => {
                self.is_optional = Capabilities::decode(body).ok()?.schema_is_optional;
                return None;
            }
            _ => {
                self.has_diagnostics |= field == DIAGNOSTICS;
                return None;
            }
        };
        let block = schema.block?;
        let sensitive = block.attributes.iter().filter(|it| it.sensitive);
        let names: Vec<_> = sensitive.map(|it| it.name.clone()).collect();
        let is_generated = |it: &&Attribute| {
            it.computed && !it.optional && (it.sensitive || is_secret_name(&it.name))
        };
        let generated = Vec::from_iter(
            block
                .attributes
                .iter()
                .filter(is_generated)
                .map(|it| it.name.clone()),
        );
        if field == RESOURCE_SCHEMAS && !generated.is_empty() {
            self.generated_secrets.insert(type_name.clone(), generated);
        }
        if field == DATA_SOURCE_SCHEMAS && wanted.contains(&type_name) {
            self.blank_configs.insert(type_name.clone(), blank(block));
        }
        if !names.is_empty() {
            self.sensitive.insert((field, type_name), names);
        }
        Some(())
    }
}

fn blank(block: Block) -> Map<String, Value> {
    let attributes = block
        .attributes
        .into_iter()
        .map(|attribute| (attribute.name, Value::Null));
    let blocks = block.blocks.into_iter().map(|block| match block.nesting {
        2 | 3 => (block.name, json!([])),
        4 => (block.name, json!({})),
        _ => (block.name, Value::Null),
    });
    attributes.chain(blocks).collect()
}

/// Reads the schema's message as it streams past, holding one type at a time.
#[derive(Debug)]
pub struct SchemaReader {
    pending: BytesMut,
    schema: Schema,
    /// The data sources that are used as probes.
    wanted: BTreeSet<String>,
}

impl SchemaReader {
    /// A reader that keeps the shape of the data sources which `rules` use as probes.
    pub fn new(rules: &Rules) -> Self {
        let queries = rules.all_type_facts().flat_map(|facts| {
            let settings = facts.provider_settings.values();
            settings.chain(&facts.state).chain(&facts.dependents)
        });
        Self {
            pending: BytesMut::new(),
            schema: Schema::default(),
            wanted: queries.map(|it| it.data_source.clone()).collect(),
        }
    }

    /// Takes the message's next bytes.
    pub fn push(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        while let Some((field, header, length)) = next_field(&self.pending) {
            self.pending.advance(header);
            let body = self.pending.split_to(length).freeze();
            self.schema.add(field, body, &self.wanted);
        }
    }

    /// The schema, unless the message was cut short.
    pub fn finish(self) -> Option<Schema> {
        self.pending.is_empty().then_some(self.schema)
    }
}

/// The number, header length and body length of the first field, once all of it is there.
fn next_field(bytes: &[u8]) -> Option<(u32, usize, usize)> {
    let mut rest = bytes;
    let (field, wire_type) = decode_key(&mut rest).ok()?;
    let number = usize::try_from(decode_varint(&mut rest).ok()?).ok()?;
    let length = if wire_type == WireType::LengthDelimited {
        number
    } else {
        0
    };
    (rest.len() >= length).then_some((field, bytes.len() - rest.len(), length))
}

#[cfg(test)]
mod tests {
    use super::super::wire::NestedBlock;
    use super::*;

    fn message() -> Vec<u8> {
        let attribute = |name: &str, sensitive| Attribute {
            name: name.into(),
            sensitive,
            ..Attribute::default()
        };
        let block = Block {
            attributes: vec![attribute("id", false), attribute("password", true)],
            blocks: vec![NestedBlock {
                name: "filter".into(),
                nesting: 3,
            }],
        };
        let mut bytes = Vec::new();
        for (field, name) in [
            (2, "acme_user"),
            (3, "aws_instances"),
            (3, "acme_users"),
            (7, "f"),
        ] {
            let schema = Some(TypeSchema {
                block: Some(block.clone()),
            });
            let entry = SchemaEntry {
                type_name: name.into(),
                schema,
            };
            prost::encoding::message::encode(field, &entry, &mut bytes);
        }
        bytes
    }

    #[test]
    fn the_result_does_not_depend_on_where_the_stream_is_cut() {
        for size in [1, 7, 1000] {
            let mut reader = SchemaReader::new(Rules::builtin());
            message().chunks(size).for_each(|chunk| reader.push(chunk));
            let schema = reader.finish().unwrap();
            assert!(schema.is_sensitive("acme_user", "password"));
            assert!(!schema.is_sensitive("acme_user", "id"));
            let blank = Value::from(schema.blank_config("aws_instances").unwrap());
            assert_eq!(blank, json!({"id": null, "password": null, "filter": []}));
            assert_eq!(schema.blank_config("acme_users"), None);
        }
    }

    #[test]
    fn a_schema_is_reused_only_if_the_provider_allows_it_and_has_no_complaint() {
        let is_reusable = |more: &[u8]| {
            let mut reader = SchemaReader::new(Rules::builtin());
            reader.push(&[&message(), more].concat());
            reader.finish().unwrap().is_reusable()
        };
        assert!(is_reusable(b"\x32\x02\x10\x01"));
        assert!(!is_reusable(b"\x32\x02\x08\x01"));
        assert!(!is_reusable(b"\x22\x02\x08\x01\x32\x02\x10\x01"));
    }

    #[test]
    fn half_a_schema_is_none() {
        let mut reader = SchemaReader::new(Rules::builtin());
        reader.push(&message()[..20]);
        assert!(reader.finish().is_none());
    }
}
