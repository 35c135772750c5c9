//! Whole logs.

use tsify::Ts;
use unstick_logs::{LogFinding, LogGroup, LogGroups, LogReader, NotALog};
use wasm_bindgen::prelude::*;

use crate::boundary::{Answer, to_js, word};
use crate::rules::Rules;

/// Finds the errors in a log that arrives in pieces.
#[wasm_bindgen]
pub struct Scanner {
    reader: Option<LogReader>,
    /// If it is there, findings go into it and are not returned.
    groups: Option<LogGroups>,
    refusal: Option<NotALog>,
}

#[wasm_bindgen]
impl Scanner {
    /// `op` stands in wherever the log does not show which call failed.
    #[wasm_bindgen(constructor)]
    pub fn new(rules: &Rules, op: Option<String>, grouped: bool) -> Answer<Self> {
        Ok(Self {
            reader: Some(LogReader::new(&rules.0, word(op)?)),
            groups: grouped.then(LogGroups::default),
            refusal: None,
        })
    }

    /// The findings that this piece completes.
    pub fn feed(&mut self, chunk: &[u8]) -> Answer<Vec<Ts<LogFinding>>> {
        let found = self.reader.as_mut().map(|reader| reader.feed(chunk));
        self.answer(found)
    }

    /// The findings that were still open.
    pub fn finish(&mut self) -> Answer<Vec<Ts<LogFinding>>> {
        let found = self.reader.take().map(LogReader::finish);
        self.answer(found)
    }

    /// The groups of a log that has been finished.
    pub fn groups(&mut self) -> Answer<Vec<Ts<LogGroup>>> {
        let groups = self.groups.take().unwrap_or_default().into_vec();
        groups.iter().map(to_js).collect()
    }

    /// Whether the input was refused for being a plan's JSON.
    pub fn is_plan(&self) -> bool {
        self.refusal == Some(NotALog::PlanJson)
    }

    fn answer(
        &mut self,
        found: Option<Result<Vec<LogFinding>, NotALog>>,
    ) -> Answer<Vec<Ts<LogFinding>>> {
        let found = found
            .transpose()
            .inspect_err(|why| self.refusal = Some(*why));
        let mut found = found
            .map_err(|why| format!("the input {why}"))?
            .unwrap_or_default();
        if let Some(groups) = &mut self.groups {
            found.drain(..).for_each(|finding| groups.add(finding));
        }
        found.iter().map(to_js).collect()
    }
}
