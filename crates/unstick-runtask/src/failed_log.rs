//! Finds the log of the phase that failed, and reads it a page at a time.

use unstick_core::{Op, Rules};

use super::advice::Advice;
use super::{Error, HcpHost, comment, items_at, parse_json, text_at};
use unstick_logs::{LogFinding, LogGroups, Scanner};

const PAGE: usize = 4 << 20;
const LARGEST_LOG: usize = 512 << 20;
/// A log that opens with STX is whole once it has its ETX, which a killed agent never writes.
const STX: &[u8] = b"\x02";
const ETX: &[u8] = b"\x03";
const MOST_EMPTY_PAGES: u32 = 4;

/// The log of a failed plan or apply.
pub struct FailedLog {
    url: String,
    applied: bool,
    scanner: Scanner,
    groups: LogGroups,
    advice: Advice,
    offset: usize,
    page_start: usize,
    empty_pages: u32,
    /// How many empty pages show that no more is coming.
    patience: u32,
}

impl FailedLog {
    /// Reads an answer to `GET /runs/:id?include=plan,apply`. `None` means that neither failed,
    /// as when a policy or a run task stopped the run.
    pub fn of(run: &[u8], host: &HcpHost, rules: &Rules) -> Result<Option<Self>, Error> {
        let json = parse_json(run, "the run")?;
        let failed = |kind| {
            items_at(&json, "/included").iter().find(|phase| {
                text_at(phase, "/type") == Some(kind)
                    && text_at(phase, "/attributes/status") == Some("errored")
            })
        };
        let apply = failed("applies");
        let Some(phase) = apply.or_else(|| failed("plans")) else {
            return Ok(None);
        };
        let url = text_at(phase, "/attributes/log-read-url").filter(|url| host.may_follow(url));
        let url = url.ok_or_else(|| Error::new("the run has no secure link to its log"))?;
        Ok(Some(Self {
            url: url.to_owned(),
            applied: apply.is_some(),
            scanner: Scanner::new(rules, apply.is_none().then_some(Op::Read)),
            groups: LogGroups::default(),
            advice: Advice::default(),
            offset: 0,
            page_start: 0,
            empty_pages: 0,
            patience: 1,
        }))
    }

    /// The URL of the next page, until the log has ended; after a broken download it resumes.
    /// It is a storage link, which takes no token and is itself a secret.
    pub fn page(&self) -> Option<String> {
        let joint = if self.url.contains('?') { '&' } else { '?' };
        let url = format!("{}{joint}limit={PAGE}&offset={}", self.url, self.offset);
        (self.empty_pages < self.patience).then_some(url)
    }

    /// Takes the next bytes of the page.
    pub fn push(&mut self, mut chunk: &[u8]) -> Result<(), Error> {
        let is_first = self.offset == 0;
        self.offset = self.offset.saturating_add(chunk.len());
        if self.offset > LARGEST_LOG {
            let limit = LARGEST_LOG >> 20;
            return Err(Error(format!("the log is larger than {limit} MiB")));
        }
        if let Some(text) = chunk.strip_prefix(STX).filter(|_| is_first) {
            (chunk, self.patience) = (text, MOST_EMPTY_PAGES);
        }
        if let Some(text) = chunk.strip_suffix(ETX).filter(|_| self.patience > 1) {
            (chunk, self.patience) = (text, 0);
        }
        let findings = self.scanner.feed(chunk);
        note(findings, self.applied, &mut self.advice, &mut self.groups);
        Ok(())
    }

    /// Reports that the page was read to its end, and says whether to pause before the next.
    pub fn end_page(&mut self) -> bool {
        let was_empty = self.offset == self.page_start;
        self.empty_pages = if was_empty { self.empty_pages + 1 } else { 0 };
        self.page_start = self.offset;
        was_empty && self.empty_pages < self.patience
    }

    /// The body of the request that posts the comment.
    pub fn comment(mut self) -> String {
        let findings = self.scanner.finish();
        note(findings, self.applied, &mut self.advice, &mut self.groups);
        let advice = self.advice.at_end(self.applied);
        comment::body(self.applied, advice, &self.groups.into_vec())
    }
}

/// Advice comes from every finding, since a group keeps only its first.
fn note(findings: Vec<LogFinding>, applied: bool, advice: &mut Advice, groups: &mut LogGroups) {
    for finding in findings {
        *advice = advice.and(Advice::on(&finding, applied));
        groups.add(finding);
    }
}
