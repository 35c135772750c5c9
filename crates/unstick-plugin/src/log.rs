//! What a provider writes to its standard error.

use std::fmt::Write;

use prost::Message;
use prost::bytes::Bytes;
use serde_json::{Map, Value};
use unstick_core::Rules;

use super::template::capture;
use super::wire::Output;

/// How much a log line matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogLevel(usize);

const LEVELS: [&str; 5] = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR"];
const DEBUG: LogLevel = LogLevel(1);
const WARN: LogLevel = LogLevel(3);

impl LogLevel {
    /// The least level shown for a value of `TF_LOG`. As in Terraform, an unknown word shows all.
    pub fn shown_by(setting: &str) -> Option<Self> {
        let off = setting.is_empty() || setting.eq_ignore_ascii_case("off");
        (!off).then(|| Self::named(setting).unwrap_or(Self(0)))
    }

    fn named(word: &str) -> Option<Self> {
        LEVELS
            .iter()
            .position(|name| name.eq_ignore_ascii_case(word))
            .map(Self)
    }

    fn name(self) -> &'static str {
        LEVELS.get(self.0).unwrap_or(&"")
    }
}

/// One line of a provider's log.
pub struct LogLine {
    /// How much it matters.
    pub level: LogLevel,
    message: String,
    fields: Map<String, Value>,
}

impl LogLine {
    /// Reads a line of JSON or of plain text.
    pub fn parse(line: &str) -> Self {
        let Ok(mut fields) = serde_json::from_str::<Map<String, Value>>(line) else {
            let word = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
            return Self {
                level: word
                    .and_then(|(word, _)| LogLevel::named(word))
                    .unwrap_or(DEBUG),
                message: line.to_owned(),
                fields: Map::new(),
            };
        };
        let mut take = |key| {
            fields
                .remove(key)
                .and_then(|value| value.as_str().map(str::to_owned))
        };
        let level = take("@level")
            .and_then(|word| LogLevel::named(&word))
            .unwrap_or(DEBUG);
        let message = take("@message").unwrap_or_default();
        take("@timestamp");
        Self {
            level,
            message,
            fields,
        }
    }

    /// The warning about a `message` of what the provider printed outside its log.
    pub fn of_output(message: Bytes) -> Self {
        let data = Output::decode(message).unwrap_or_default().data;
        Self {
            level: WARN,
            message: format!("unexpected data: {}", String::from_utf8_lossy(&data).trim()),
            fields: Map::new(),
        }
    }

    /// Whether `line` opens the trace that Go prints as it crashes.
    pub fn starts_crash(line: &str) -> bool {
        let openings = [
            "panic: ",
            "fatal error: ",
            "SIGSEGV: ",
            "SIGBUS: ",
            "SIGABRT: ",
        ];
        openings.iter().any(|opening| line.starts_with(opening))
    }

    /// The line as Terraform's text log has it.
    pub fn to_text(&self, time: &str, program: &str) -> String {
        let level = format!("[{}]", self.level.name());
        let mut text = format!("{time} {level:<7} provider.{program}: {}", self.message);
        for (index, (key, value)) in self.fields.iter().enumerate() {
            let bare = value
                .as_str()
                .filter(|text| !text.contains([' ', '\n', '"']));
            let value = bare.map_or_else(|| value.to_string(), str::to_owned);
            let _ = write!(text, "{} {key}={value}", if index == 0 { ":" } else { "" });
        }
        text
    }

    /// The line as Terraform's JSON log has it.
    pub fn to_json(&self, time: &str, program: &str) -> String {
        let mut fields = self.fields.clone();
        fields.insert("@level".into(), self.level.name().to_lowercase().into());
        fields.insert("@message".into(), self.message.as_str().into());
        fields.insert("@module".into(), format!("provider.{program}").into());
        fields.insert("@timestamp".into(), time.into());
        Value::from(fields).to_string()
    }
}

/// A log line that gives a resource's state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sighting {
    pub(super) pattern: String,
    pub(super) subject: String,
    pub(super) state: String,
    pub(super) message: String,
}

impl Sighting {
    /// The forms of the lines that give a state, for all the types in `rules`.
    pub fn patterns(rules: &Rules) -> Vec<String> {
        let probes = rules.all_type_facts().filter_map(|it| it.log.as_ref());
        probes.flat_map(|it| it.patterns.iter().cloned()).collect()
    }

    /// What `line` says of a resource, if it has the form of one of the `patterns`.
    pub fn in_line(patterns: &[String], line: &str) -> Option<Self> {
        // Providers log a great deal, so a line is parsed only if it has a pattern's first words.
        let opens = |pattern: &&String| {
            pattern
                .split('"')
                .next()
                .is_some_and(|words| line.contains(words))
        };
        patterns.iter().filter(opens).find_map(|pattern| {
            let message = LogLine::parse(line).message;
            let found = capture(pattern, &message)?;
            let part = |name| found.iter().find(|part| part.0 == name).map(|part| part.1);
            // The text is quoted as Go quotes it, which for printable text is as JSON does.
            let quoted = part("message")?;
            let unquoted = serde_json::from_str(&format!("\"{quoted}\""));
            Some(Self {
                pattern: pattern.clone(),
                subject: part("subject")?.to_owned(),
                state: part("state")?.to_owned(),
                message: unquoted.unwrap_or_else(|_| quoted.to_owned()),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_state_is_seen_in_a_plain_or_a_json_line() {
        let patterns = Sighting::patterns(Rules::builtin());
        let text =
            r#"[DEBUG] NodePool "p/a" has error state "ERROR" with message "no \"stock\"."."#;
        let plain = Sighting::in_line(&patterns, &format!("2026/01/02 03:04:05 {text}")).unwrap();
        assert_eq!((&*plain.subject, &*plain.state), ("p/a", "ERROR"));
        assert_eq!(plain.message, "no \"stock\".");
        let wrapped = json!({"@level": "info", "@message": text}).to_string();
        assert_eq!(Sighting::in_line(&patterns, &wrapped), Some(plain));
        assert_eq!(
            Sighting::in_line(&patterns, "[INFO] GKE NodePool a has been created"),
            None
        );
    }

    #[test]
    fn lines_are_shown_by_level_and_in_terraforms_form() {
        let line = LogLine::parse(
            r#"{"@level":"warn","@message":"slow","@timestamp":"t","a":"b c","n":1}"#,
        );
        assert_eq!(
            line.to_text("T", "p"),
            "T [WARN]  provider.p: slow: a=\"b c\" n=1"
        );
        assert!(line.to_json("T", "p").contains(r#""@module":"provider.p""#));
        assert!(line.level >= LogLevel::shown_by("info").unwrap());
        assert!(LogLine::parse("plain").level < LogLevel::shown_by("INFO").unwrap());
        assert_eq!(LogLevel::shown_by("off"), None);
        assert_eq!(LogLevel::shown_by("1"), LogLevel::shown_by("trace"));
    }
}
