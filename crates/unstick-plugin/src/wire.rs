//! The parts of plugin protocols 5 and 6 that are decoded. The two number these fields alike.

use prost::Message;
use prost::bytes::Bytes;

/// A plugin protocol's major version.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    /// The SDK's, and that of most large providers.
    V5 = 5,
    /// The plugin framework's.
    V6 = 6,
}

/// The line that a provider prints once it listens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Handshake {
    /// The protocol that it chose.
    pub protocol: Protocol,
    /// The path of its socket.
    pub socket: String,
}

impl Handshake {
    /// What a provider needs in its environment to start serving.
    pub const ENVIRONMENT: [(&str, &str); 2] = [
        (
            "TF_PLUGIN_MAGIC_COOKIE",
            "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
        ),
        ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
    ];

    /// Reads `line`, if it offers plain gRPC on a Unix socket.
    pub fn parse(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.trim().split('|').collect();
        let (["1", version, "unix", socket, "grpc"]
        | ["1", version, "unix", socket, "grpc", "", ..]) = fields.as_slice()
        else {
            return None;
        };
        let protocol = match *version {
            "5" => Protocol::V5,
            "6" => Protocol::V6,
            _ => return None,
        };
        let socket = (*socket).to_owned();
        Some(Self { protocol, socket })
    }
}

/// The methods that are looked into. Every other is forwarded unread.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// Lists the provider's types.
    Schema,
    /// Gives the provider its settings and credentials.
    Configure,
    /// Plans one resource.
    Plan,
    /// Creates, updates or deletes one resource.
    Apply,
    /// Refreshes one resource.
    Read,
    /// Reads a data source.
    DataSource,
    /// Finds a resource by its import id.
    Import,
    /// Tells the provider that the user has interrupted.
    Stop,
}

/// Each method's name in protocols 5 and 6.
const NAMES: [(Method, &str, &str); 8] = [
    (Method::Schema, "GetSchema", "GetProviderSchema"),
    (Method::Configure, "Configure", "ConfigureProvider"),
    (Method::Plan, "PlanResourceChange", "PlanResourceChange"),
    (Method::Apply, "ApplyResourceChange", "ApplyResourceChange"),
    (Method::Read, "ReadResource", "ReadResource"),
    (Method::DataSource, "ReadDataSource", "ReadDataSource"),
    (Method::Import, "ImportResourceState", "ImportResourceState"),
    (Method::Stop, "Stop", "StopProvider"),
];

impl Method {
    /// The method at a gRPC path.
    pub fn at(path: &str) -> Option<Self> {
        let found = match path.rsplit_once('/')? {
            ("/tfplugin5.Provider", name) => NAMES.iter().find(|entry| entry.1 == name),
            ("/tfplugin6.Provider", name) => NAMES.iter().find(|entry| entry.2 == name),
            _ => None,
        };
        found.map(|entry| entry.0)
    }

    /// Whether `name` is the method's in either protocol.
    pub(crate) fn is_called(self, name: &str) -> bool {
        NAMES
            .iter()
            .any(|it| it.0 == self && (it.1 == name || it.2 == name))
    }

    /// The method's gRPC path.
    pub fn path(self, protocol: Protocol) -> String {
        let found = NAMES.iter().find(|entry| entry.0 == self);
        let name = found.map_or("", |&(_, five, six)| match protocol {
            Protocol::V5 => five,
            Protocol::V6 => six,
        });
        format!("/tfplugin{}.Provider/{name}", protocol as u8)
    }
}

/// Declares a message as `tag name: kind`, with none of the fields that are not needed.
macro_rules! message {
    ($name:ident { $($tag:literal $field:ident: $type:ty as ($($kind:tt)+),)+ }) => {
        #[derive(Clone, PartialEq, Message)]
        pub(crate) struct $name {
            $(#[prost($($kind)+, tag = $tag)] pub $field: $type,)+
        }
    };
}

/// A value in one of the protocol's two encodings.
#[derive(Clone, PartialEq, Message)]
pub struct Dynamic {
    /// The value as MessagePack.
    #[prost(bytes = "bytes", tag = "1")]
    pub msgpack: Bytes,
    /// The value as JSON.
    #[prost(bytes = "bytes", tag = "2")]
    pub json: Bytes,
}

message!(Identity {
    "1" data: Option<Dynamic> as (message, optional),
});
message!(Diagnostic {
    "1" severity: i32 as (int32),
    "2" summary: Bytes as (bytes = "bytes"),
    "3" detail: Bytes as (bytes = "bytes"),
    "4" attribute: Option<Bytes> as (bytes = "bytes", optional),
});
message!(ConfigureRequest {
    "2" config: Option<Dynamic> as (message, optional),
});
message!(ConfigureResponse {
    "1" diagnostics: Vec<Diagnostic> as (message, repeated),
});
// A plan's request has the same first six fields.
message!(ApplyRequest {
    "1" type_name: String as (string),
    "2" prior: Option<Dynamic> as (message, optional),
    "3" planned: Option<Dynamic> as (message, optional),
    "4" config: Option<Dynamic> as (message, optional),
    "5" private: Bytes as (bytes = "bytes"),
    "6" provider_meta: Option<Dynamic> as (message, optional),
});
// A plan's request has something else under this number.
message!(PlannedIdentity {
    "7" identity: Option<Identity> as (message, optional),
});
message!(ApplyResponse {
    "1" state: Option<Dynamic> as (message, optional),
    "2" private: Bytes as (bytes = "bytes"),
    "3" diagnostics: Vec<Diagnostic> as (message, repeated),
    "4" legacy_type_system: bool as (bool),
    "5" identity: Option<Identity> as (message, optional),
});
message!(PlanResponse {
    "4" diagnostics: Vec<Diagnostic> as (message, repeated),
});
message!(ReadRequest {
    "1" type_name: String as (string),
    "2" state: Option<Dynamic> as (message, optional),
    "3" private: Bytes as (bytes = "bytes"),
    "4" provider_meta: Option<Dynamic> as (message, optional),
    "6" identity: Option<Identity> as (message, optional),
});
// A data source's response has the same first two fields, and no third unless it may defer.
message!(ReadResponse {
    "1" state: Option<Dynamic> as (message, optional),
    "2" diagnostics: Vec<Diagnostic> as (message, repeated),
    "3" private: Bytes as (bytes = "bytes"),
    "5" identity: Option<Identity> as (message, optional),
});
message!(DataSourceRequest {
    "1" type_name: String as (string),
    "2" config: Option<Dynamic> as (message, optional),
    "3" provider_meta: Option<Dynamic> as (message, optional),
});
message!(ImportRequest {
    "1" type_name: String as (string),
    "2" id: String as (string),
});
message!(Imported {
    "1" type_name: String as (string),
    "2" state: Option<Dynamic> as (message, optional),
    "3" private: Bytes as (bytes = "bytes"),
    "4" identity: Option<Identity> as (message, optional),
});
message!(ImportResponse {
    "1" resources: Vec<Imported> as (message, repeated),
    "2" diagnostics: Vec<Diagnostic> as (message, repeated),
});
message!(Output {
    "2" data: Bytes as (bytes = "bytes"),
});
message!(Capabilities {
    "2" schema_is_optional: bool as (bool),
});
message!(SchemaEntry {
    "1" type_name: String as (string),
    "2" schema: Option<TypeSchema> as (message, optional),
});
message!(TypeSchema {
    "2" block: Option<Block> as (message, optional),
});
message!(Block {
    "2" attributes: Vec<Attribute> as (message, repeated),
    "3" blocks: Vec<NestedBlock> as (message, repeated),
});
message!(Attribute {
    "1" name: String as (string),
    "5" optional: bool as (bool),
    "6" computed: bool as (bool),
    "7" sensitive: bool as (bool),
});
message!(NestedBlock {
    "1" name: String as (string),
    "3" nesting: i32 as (int32),
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_name_the_same_methods_in_both_protocols() {
        for (method, ..) in NAMES {
            for protocol in [Protocol::V5, Protocol::V6] {
                assert_eq!(Method::at(&method.path(protocol)), Some(method));
            }
        }
        assert_eq!(Method::at("/tfplugin5.Provisioner/Stop"), None);
        assert_eq!(Method::at("/tfplugin6.Provider/InvokeAction"), None);
    }

    #[test]
    fn only_plain_grpc_on_a_unix_socket_is_accepted() {
        let found = Handshake::parse("1|6|unix|/tmp/p1|grpc|\n").unwrap();
        assert_eq!((found.protocol, &*found.socket), (Protocol::V6, "/tmp/p1"));
        assert!(Handshake::parse("1|5|unix|/tmp/p1|grpc").is_some());
        for line in [
            "",
            "1|4|unix|/tmp/p1|grpc|",
            "1|5|tcp|127.0.0.1:1|grpc|",
            "1|5|unix|/tmp/p1|netrpc|",
            "1|5|unix|/tmp/p1|grpc|MIIC",
        ] {
            assert_eq!(Handshake::parse(line), None, "{line}");
        }
    }
}
