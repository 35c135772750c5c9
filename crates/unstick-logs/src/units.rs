//! Hands each line to the unit that printed it, since parallel units interleave.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use unstick_core::diagnose::layout::without_colour;

use super::LogFinding;
use super::events::JsonEvent;
use super::lines::LONGEST_LINE;
use super::prefix::{Level, Line};
use super::report::Findings;
use super::signs;
use super::unit::UnitReader;

const MOST_UNITS: usize = 256;
const LONGEST_UNIT: usize = 512;

#[derive(Debug)]
pub(super) struct Units {
    main: UnitReader,
    units: BTreeMap<String, UnitReader>,
    document: Option<Document>,
    out: Findings,
}

/// An indented JSON object that is still being read.
#[derive(Debug)]
struct Document {
    line: u64,
    depth: usize,
    text: String,
}

impl Units {
    pub fn new(out: Findings) -> Self {
        Self {
            main: UnitReader::default(),
            units: BTreeMap::new(),
            document: None,
            out,
        }
    }

    pub fn read(&mut self, number: u64, text: &str) {
        let line = Line {
            number,
            text,
            ..Line::default()
        };
        let line = self.peel(line);
        self.read_document(&line);
        let body = line.text.trim_ascii_start();
        // `jq --slurp` makes an array of the events.
        if body.starts_with("[{\"@")
            && let Ok(events) = serde_json::from_str::<Vec<&RawValue>>(body)
        {
            for event in events {
                self.read_json(&Line {
                    text: event.get(),
                    ..line
                });
            }
        } else if !(body.starts_with("{\"") && self.read_json(&line)) {
            self.read_text(&line);
        }
    }

    fn peel<'a>(&self, raw: Line<'a>) -> Line<'a> {
        let line = raw.peeled(true);
        // A new label in the middle of an error is a wrapped line that starts with a bracket.
        let is_new = || !self.units.contains_key(line.unit);
        if !line.unit.is_empty() && line.level == Level::None && self.main.is_in_error() && is_new()
        {
            return raw.peeled(false);
        }
        line
    }

    fn read_text(&mut self, line: &Line) {
        let (stream, out) = self.stream(line.unit);
        let was_echoing = out.echoing;
        stream.read(line, out);
        // An error must have been reported before its repeat can be known for one.
        if out.echoing && !was_echoing {
            let streams = self.units.values_mut().chain([&mut self.main]);
            streams
                .filter(|stream| !stream.is_in_box())
                .for_each(|stream| stream.close(&mut self.out));
        }
    }

    fn read_document(&mut self, line: &Line) {
        let (depth, body) = (signs::indent(line.text), line.text.trim_ascii_start());
        if let Some(mut document) = self.document.take() {
            document.text.push_str(body);
            if depth > document.depth && document.text.len() < LONGEST_LINE {
                self.document = Some(document);
                return;
            }
            if body.starts_with('}') {
                self.read_json(&Line {
                    number: document.line,
                    text: &document.text,
                    ..*line
                });
            }
        }
        if body == "{" && depth <= 4 {
            self.document = Some(Document {
                line: line.number,
                depth,
                text: body.to_owned(),
            });
        }
    }

    /// Whether the line was a tool's event.
    fn read_json(&mut self, line: &Line) -> bool {
        let Ok(event) = serde_json::from_str::<JsonEvent>(line.text.trim_end_matches(',')) else {
            // A log that was cut in the middle of an error still has that error.
            let rest = line.text.strip_prefix(r#"{"@level":"error","@message":""#);
            let (stream, out) = self.stream(line.unit);
            return rest.inspect(|text| stream.whole(text, line, out)).is_some();
        };
        if event.is_known() {
            let (stream, out) = self.stream(line.unit);
            stream.read_event(&event, line, out);
            return true;
        }
        let level = Level::named(&event.level.to_ascii_uppercase());
        let Some(mut level) = level.filter(|_| !event.msg.is_empty()) else {
            return false;
        };
        let mut plain = String::new();
        for text in event.msg.lines() {
            let text = without_colour(text, &mut plain).trim_ascii_end();
            let line = Line {
                level,
                text,
                unit: &event.unit,
                ..*line
            };
            if !(text.starts_with("{\"@") && self.read_json(&line)) {
                self.read_text(&line);
            }
            level = if level == Level::Error {
                Level::None
            } else {
                level
            };
        }
        true
    }

    fn stream(&mut self, unit: &str) -> (&mut UnitReader, &mut Findings) {
        if unit.is_empty() || unit.len() > LONGEST_UNIT {
            return (&mut self.main, &mut self.out);
        }
        if !self.units.contains_key(unit) {
            if self.units.len() == MOST_UNITS {
                self.close_oldest();
            }
            self.units.insert(unit.to_owned(), UnitReader::named(unit));
        }
        (
            self.units.get_mut(unit).unwrap_or(&mut self.main),
            &mut self.out,
        )
    }

    /// Drops the quieter half at once, so that a log of endless labels stays linear.
    fn close_oldest(&mut self) {
        let mut last_lines = Vec::from_iter(self.units.values().map(|stream| stream.last_line));
        let median = *last_lines.select_nth_unstable(MOST_UNITS / 2).1;
        self.units.retain(|_, stream| {
            if stream.last_line <= median {
                stream.finish(&mut self.out);
            }
            stream.last_line > median
        });
    }

    fn close_all(&mut self) {
        let mut streams = Vec::from_iter(self.units.values_mut().chain([&mut self.main]));
        streams.sort_by_cached_key(|stream| stream.last_line);
        streams.into_iter().for_each(|s| s.finish(&mut self.out));
    }

    pub fn take(&mut self) -> Vec<LogFinding> {
        self.out.take()
    }

    /// Ends every open error, and hands over what is to be reported.
    pub fn finish(mut self) -> Findings {
        self.close_all();
        self.out
    }
}
