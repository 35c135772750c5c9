//! Which notifications call for a comment, and whether the run already has it.

use serde_json::Value;

use super::comment::SIGNATURE;
use super::{Error, items_at, parse_json, text_at};

/// The id of the run that a signed notification reports as errored. It is safe in a URL's path.
/// The verification request, other triggers and cancelled runs give `None`.
pub fn errored_run(body: &[u8]) -> Result<Option<String>, Error> {
    let json = parse_json(body, "the notification")?;
    let errored = items_at(&json, "/notifications").iter().any(|event| {
        text_at(event, "/trigger") == Some("run:errored")
            && text_at(event, "/run_status").is_none_or(|status| status == "errored")
    });
    let is_id = |id: &&str| id.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
    match text_at(&json, "/run_id").filter(is_id) {
        _ if !errored => Ok(None),
        Some(id) => Ok(Some(id.to_owned())),
        None => Err(Error::new("the notification has no valid run_id")),
    }
}

/// What one page of a run's comments shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comments {
    /// unstick has commented already.
    Found,
    /// It has not on this page, and there is another.
    More,
    /// It has not, and this is the last page.
    Absent,
}

impl Comments {
    /// Reads an answer to `GET /runs/:id/comments`.
    pub fn read(body: &[u8]) -> Result<Self, Error> {
        let json = parse_json(body, "the list of comments")?;
        let Some(comments) = json.get("data").and_then(Value::as_array) else {
            return Err(Error::new("the list of comments has no data"));
        };
        let mut bodies = comments
            .iter()
            .filter_map(|c| text_at(c, "/attributes/body"));
        let next = json.pointer("/meta/pagination/next-page");
        Ok(if bodies.any(|body| body.starts_with(SIGNATURE)) {
            Self::Found
        } else if next.is_some_and(Value::is_number) || text_at(&json, "/links/next").is_some() {
            Self::More
        } else {
            Self::Absent
        })
    }
}
