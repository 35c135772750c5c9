//! Whole logs.

use unstick_logs as logs;
use wasm_bindgen::prelude::*;

use crate::convert::{Answer, to_json, word};
use crate::rules::Rules;

/// Finds the errors in a log that arrives in pieces.
#[wasm_bindgen]
pub struct Scanner(Option<logs::Scanner>, logs::Opening);

#[wasm_bindgen]
impl Scanner {
    /// `op` stands in wherever the log does not show which call failed.
    #[wasm_bindgen(constructor)]
    pub fn new(rules: &Rules, op: Option<String>) -> Answer<Self> {
        let scanner = logs::Scanner::new(&rules.0, word(op)?);
        Ok(Self(Some(scanner), logs::Opening::default()))
    }

    /// The findings that this piece completes.
    pub fn feed(&mut self, chunk: &[u8]) -> Answer<String> {
        self.1
            .check(chunk)
            .map_err(|what| format!("the input {what}"))?;
        let findings = self.0.as_mut().map(|scanner| scanner.feed(chunk));
        to_json(&findings.unwrap_or_default())
    }

    /// The findings that were still open.
    pub fn finish(&mut self) -> Answer<String> {
        to_json(&self.0.take().map(logs::Scanner::finish).unwrap_or_default())
    }
}
