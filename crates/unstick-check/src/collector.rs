//! Gathers one check's findings, and leaves out those that are suppressed.

use std::collections::BTreeSet;

use crate::configuration::{Block, ModuleTree, Span};
use crate::finding::Finding;
use crate::{Options, Severity, suppress};

/// A finding before suppression.
#[derive(Default)]
pub struct Draft<'a> {
    pub address: String,
    pub message: String,
    /// These two default to the check's own.
    pub severity: Option<Severity>,
    pub remedy: Option<String>,
    pub fixable: bool,
    /// The blocks around it, outermost first. The first one's header is its default place.
    pub owners: Vec<&'a Block>,
    pub place: Option<Span>,
    /// Orders findings that have no place, or the same one, as the plan orders their changes.
    pub position: usize,
}

pub struct Collector<'a> {
    /// The id, the usual severity and the usual remedy of the check.
    pub id: &'static str,
    pub severity: Severity,
    pub remedy: &'static str,
    pub configuration: &'a ModuleTree,
    pub options: &'a Options,
    /// Each finding after its position.
    pub found: &'a mut Vec<(usize, Finding)>,
    pub suppressed: &'a mut usize,
    /// The file and offset of each finding.
    pub places: BTreeSet<(usize, usize)>,
}

impl Collector<'_> {
    /// Reports `draft` unless it is suppressed, and says whether it did.
    pub fn add(&mut self, draft: Draft<'_>) -> bool {
        let header = draft.owners.first().map(|block| block.header);
        let place = draft.place.or(header).unwrap_or_default();
        let file = self.configuration.file(place);
        let path = file.map(|file| file.path.as_str());
        if suppress::by_option(self.options, self.id, &draft.address, path)
            || suppress::by_comment(self.configuration, self.id, place, &draft.owners)
        {
            *self.suppressed += 1;
            return false;
        }
        self.places.insert((place.file, place.start));
        let finding = Finding {
            check: self.id,
            severity: draft.severity.unwrap_or(self.severity),
            address: draft.address,
            location: file.map(|file| file.locate(place)),
            message: draft.message,
            remedy: draft.remedy.unwrap_or_else(|| self.remedy.to_owned()),
            fixable: draft.fixable,
        };
        self.found.push((draft.position, finding));
        true
    }

    /// Whether the check already has a finding at `place`.
    pub fn has_reported(&self, place: Span) -> bool {
        self.places.contains(&(place.file, place.start))
    }
}
