//! One call's requests and their answers.

use std::sync::Arc;

use crate::Sighting;
use crate::values::squashed;

/// Bytes and exchanges that one ledger may hold.
const MAX_BYTES: usize = 1 << 20;
const MAX_EXCHANGES: usize = 256;
/// So many of the first exchanges are always kept: they show whether the name was free.
const OPENING: usize = 8;
/// How the name of a request that stops a machine begins.
const STOPS: [&str; 5] = ["stop", "poweroff", "shutdown", "deallocate", "suspend"];

/// What a provider logged during one call.
#[derive(Clone, Default)]
pub struct Ledger {
    /// The requests that may be the call's, oldest first. Some reads may have been left out.
    pub exchanges: Vec<Exchange>,
    /// Whether a change had to be left out.
    pub is_cut: bool,
    /// The states that the provider logged meanwhile, of any resource.
    pub sightings: Vec<Sighting>,
}

/// One request, and what became of it.
#[derive(Clone, Default)]
pub struct Exchange {
    /// Tells it from the provider's other requests.
    pub number: u64,
    /// The HTTP method.
    pub method: String,
    /// The URL, or its path and query.
    pub url: String,
    /// The API's name for the request, if it has one.
    pub action: String,
    /// The start of its body.
    pub body: Arc<str>,
    /// Whether it may change something.
    pub is_change: bool,
    /// Whether it can only be this call's.
    pub is_certain: bool,
    /// Its answer.
    pub response: Response,
}

/// What the log shows of the answer to a request.
#[derive(Clone, Default)]
pub enum Response {
    /// None has come.
    #[default]
    Missing,
    /// It is not logged, or cannot be told from the answers to other requests.
    Unknown,
    /// It has come.
    Given {
        /// The HTTP status.
        status: u16,
        /// The `Retry-After` header.
        retry_after: Option<String>,
        /// The start of its body.
        body: Arc<str>,
    },
}

/// `url` from its path on.
pub(super) fn target_of(url: &str) -> &str {
    let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
    rest.map_or(url, |it| {
        it.find('/').and_then(|at| it.get(at..)).unwrap_or("/")
    })
}

impl Exchange {
    /// The URL's path.
    pub fn path(&self) -> &str {
        target_of(&self.url).split('?').next().unwrap_or_default()
    }

    /// What it does: the action, or else the last part of the path, with its `/`. The other parts
    /// have names that the user chose.
    pub fn name(&self) -> &str {
        let path = self.path();
        let last_part = path.get(path.rfind('/').unwrap_or(0)..).unwrap_or(path);
        if self.action.is_empty() {
            last_part
        } else {
            &self.action
        }
    }

    /// Whether its name begins with one of `verbs`.
    pub fn begins_with(&self, verbs: &[&str]) -> bool {
        // Google puts the verb after a colon, as in `/instances/web:stop`.
        let name = squashed(self.name().rsplit(':').next().unwrap_or_default());
        verbs.iter().any(|it| name.starts_with(it))
    }

    /// Whether it stops a machine.
    pub fn is_stop(&self) -> bool {
        self.method == "POST" && self.begins_with(&STOPS)
    }

    /// The action, the URL and the body, with percent-encoding undone.
    pub fn text(&self) -> String {
        let is_form = self.body.starts_with("Action=");
        let text = format!("{} {}\n{}", self.action, self.url, self.body);
        let text = if is_form {
            text.replace('+', " ")
        } else {
            text
        };
        percent_encoding::percent_decode_str(&text)
            .decode_utf8_lossy()
            .into_owned()
    }

    /// The answer's status, if it is known.
    pub fn status(&self) -> Option<u16> {
        match self.response {
            Response::Given { status, .. } => Some(status),
            _ => None,
        }
    }

    /// The answer's body, if the request succeeded.
    pub fn result(&self) -> Option<&str> {
        match &self.response {
            Response::Given {
                status: 200..300,
                body,
                ..
            } => Some(body),
            _ => None,
        }
    }

    /// Whether it was answered with an error. For a read, "not found" is a result like any other.
    pub fn has_failed(&self) -> bool {
        self.status()
            .is_some_and(|it| it >= 400 && (self.is_change || it != 404))
    }

    /// Whether `other` asks the same of the same resource.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.method, &self.url, &self.action) == (&other.method, &other.url, &other.action)
    }

    fn size(&self) -> usize {
        self.body.len() + self.result().map_or(0, str::len)
    }
}

impl Ledger {
    /// The exchanges that can only be the call's.
    pub fn certain(&self) -> impl DoubleEndedIterator<Item = &Exchange> + Clone {
        self.exchanges.iter().filter(|it| it.is_certain)
    }

    /// Whether one of those was answered with an error, other than a read that found nothing.
    pub fn has_error(&self) -> bool {
        self.certain().any(Exchange::has_failed)
    }

    pub(super) fn push(&mut self, exchange: Exchange) {
        self.exchanges.push(exchange);
        while self.exchanges.len() > MAX_EXCHANGES
            || (self.exchanges.len() > OPENING + 2
                && self.exchanges.iter().map(Exchange::size).sum::<usize>() > MAX_BYTES)
        {
            let is_spare = |pair: &[Exchange]| match pair {
                [it, next] => {
                    !it.is_change
                        || (it.is_like(next)
                            && it.status() == next.status()
                            && it.result().is_none())
                }
                _ => false,
            };
            let spare = self.exchanges.windows(2).skip(OPENING).position(is_spare);
            self.is_cut |= spare.is_none();
            self.exchanges.remove(OPENING + spare.unwrap_or(0));
        }
    }
}
