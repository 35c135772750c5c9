//! Turns the lines of a log into records of requests and answers.

use std::borrow::Cow;
use std::sync::Arc;

use memchr::memmem::Finder;
use serde_json::{Map, Value};
use unstick_core::resource_type::{LineRole, RequestLine, RequestLog};

use crate::template::capture;

/// Bytes that are kept of a body.
const MAX_BODY: usize = 1 << 17;
/// What terraform-plugin-go logs first for each call.
const CALL_BEGINS: &str = "\"@message\":\"Received request\"";
const CALL_ID: &str = "tf_req_id";

pub(super) enum LogRecord {
    /// The provider has begun a call, and gives it this id.
    Call {
        id: String,
        rpc: String,
        type_name: String,
    },
    Http(LineRole, HttpMessage),
}

/// What is logged of a request or an answer. What is not logged is empty.
#[derive(Default)]
pub(super) struct HttpMessage {
    pub call_id: String,
    pub key: String,
    pub method: String,
    pub url: String,
    pub action: String,
    pub status: String,
    pub retry_after: String,
    pub body: String,
}

impl HttpMessage {
    fn set(&mut self, name: &str, value: &str) {
        let field = match name {
            "key" => &mut self.key,
            "method" => &mut self.method,
            "url" => &mut self.url,
            "action" => &mut self.action,
            "status" => &mut self.status,
            "retry_after" => &mut self.retry_after,
            "body" => return self.add_to_body(value),
            _ => return,
        };
        value.trim().clone_into(field);
    }

    fn add_to_body(&mut self, text: &str) {
        let room = MAX_BODY.saturating_sub(self.body.len());
        self.body.push_str(text.get(..room).unwrap_or(text));
    }
}

/// The part of an HTTP dump that the next line is of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MessagePart {
    StartLine,
    Headers,
    Body,
}

pub(super) struct LineReader {
    format: Arc<RequestLog>,
    /// For each form, the longest text that its lines must have.
    markers: Vec<Finder<'static>>,
    call_marker: Finder<'static>,
    dump: Option<(LineRole, HttpMessage, MessagePart)>,
}

impl LineReader {
    pub fn new(format: Arc<RequestLog>) -> Self {
        let marker = |form: &RequestLine| {
            let literals = form.message.split(['{', '}']).step_by(2);
            Finder::new(literals.max_by_key(|it| it.len()).unwrap_or_default()).into_owned()
        };
        Self {
            markers: format.lines.iter().map(marker).collect(),
            call_marker: Finder::new(CALL_BEGINS),
            dump: None,
            format,
        }
    }

    pub fn begins_call(&self, line: &str) -> bool {
        self.call_marker.find(line.as_bytes()).is_some()
    }

    /// Adds the records that `line` completes.
    pub fn read(&mut self, line: &str, records: &mut Vec<LogRecord>) {
        if !starts_entry(line) && self.dump.is_some() {
            return self.add_to_dump(line);
        }
        records.extend(self.flush());
        let is_marked = |it: &Finder| it.find(line.as_bytes()).is_some();
        if !self.begins_call(line) && !self.markers.iter().any(is_marked) {
            return;
        }
        match serde_json::from_str(line) {
            Ok(fields) => self.read_json(&fields, records),
            Err(_) => self.open_dump(line),
        }
    }

    /// The dump that is being read, since no more of it will come.
    pub fn flush(&mut self) -> Option<LogRecord> {
        let (role, message, _) = self.dump.take()?;
        Some(LogRecord::Http(role, message))
    }

    fn read_json(&mut self, fields: &Map<String, Value>, records: &mut Vec<LogRecord>) {
        let text = |name: &str| match fields.get(name) {
            Some(Value::String(text)) => Cow::Borrowed(text.as_str()),
            other => other.map(Value::to_string).unwrap_or_default().into(),
        };
        let words = text("@message");
        let is_its_form = |it: &&RequestLine| !it.fields.is_empty() && it.message == words;
        if let Some(form) = self.format.lines.iter().find(is_its_form) {
            let mut message = HttpMessage {
                call_id: text(CALL_ID).into(),
                ..HttpMessage::default()
            };
            form.fields
                .iter()
                .for_each(|(name, field)| message.set(name, &text(field)));
            records.push(LogRecord::Http(form.is, message));
        } else if words == "Received request" {
            let [id, rpc, type_name] =
                [CALL_ID, "tf_rpc", "tf_resource_type"].map(|it| text(it).into());
            records.push(LogRecord::Call { id, rpc, type_name });
        } else {
            // Older SDKs wrap a whole dump in one message.
            let mut lines = words.lines();
            self.open_dump(lines.next().unwrap_or_default());
            lines.for_each(|line| self.add_to_dump(line));
            records.extend(self.flush());
        }
    }

    fn open_dump(&mut self, line: &str) {
        let mut forms = self.format.lines.iter().filter(|it| it.fields.is_empty());
        self.dump = forms.find_map(|form| {
            let mut message = HttpMessage::default();
            for (name, value) in capture(&form.message, line)? {
                message.set(name, value);
            }
            let part = match form.is {
                LineRole::Body => MessagePart::Body,
                _ if message.method.is_empty() && message.status.is_empty() => {
                    MessagePart::StartLine
                }
                _ => MessagePart::Headers,
            };
            Some((form.is, message, part))
        });
    }

    fn add_to_dump(&mut self, line: &str) {
        let Some((_, message, part)) = &mut self.dump else {
            return;
        };
        let mut words = line.splitn(3, ' ');
        match (*part, words.next(), words.next()) {
            // Some dumps stand between rules.
            _ if line.starts_with("---") => {}
            (MessagePart::StartLine, Some(first), Some(second)) => {
                if first.starts_with("HTTP/") {
                    message.set("status", second);
                } else {
                    message.set("method", first);
                    message.set("url", second);
                }
                *part = MessagePart::Headers;
            }
            (MessagePart::Headers, Some("Retry-After:"), Some(seconds)) => {
                message.set("retry_after", seconds)
            }
            (MessagePart::Headers, ..) if line.is_empty() => *part = MessagePart::Body,
            // The sizes of a chunked body's chunks are no part of it.
            (MessagePart::Body, ..)
                if line.len() > 6 || !line.bytes().all(|it| it.is_ascii_hexdigit()) =>
            {
                message.add_to_body(line.trim_start());
            }
            _ => {}
        }
    }
}

/// Whether `line` opens an entry of the log, with a date, a level or as JSON.
fn starts_entry(line: &str) -> bool {
    let levels = ["TRACE", "VERBOSE", "DEBUG", "INFO", "WARN", "ERROR", "ERR"];
    let is_dated = |it: &str| {
        matches!(
            it.as_bytes(),
            [b'2', _, _, _, b'/' | b'-', _, _, b'/' | b'-', ..]
        )
    };
    let after_level = |it: &'_ str| {
        levels
            .iter()
            .find_map(|level| it.strip_prefix(level)?.chars().next())
    };
    line.starts_with("{\"@")
        || is_dated(line)
        || line.strip_prefix('[').and_then(after_level) == Some(']')
        || after_level(line) == Some(' ')
}
