//! What the requests that a driver saw during a call add to the call's own result.

use serde::Deserialize;

use crate::Failure;
use crate::diagnose::only_reads;

/// One request that a driver saw the call make.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, deny_unknown_fields)]
pub struct SeenRequest {
    /// The API action (`CreateVpc`), or the HTTP method and path.
    pub name: String,
    /// The status of its answer, if one came and could be seen.
    pub status: Option<u16>,
    /// The SDK sent it as another try of the request before it.
    pub resend: bool,
    /// It carries an idempotency token.
    pub has_token: bool,
}

impl SeenRequest {
    fn verb(&self) -> &str {
        self.name.split(' ').next().unwrap_or_default()
    }

    fn may_have_changed_something(&self) -> bool {
        let signs_in = self.name.ends_with("/token") || self.name.starts_with("AssumeRole");
        let refused = matches!(self.status, Some(400..500 | 503));
        !only_reads(self.verb()) && !signs_in && !refused
    }
}

/// Names the request of a failure that does not name its own, and says whether an earlier request
/// of the same call may have changed something.
pub(super) fn complete(failure: &mut Failure, requests: &[SeenRequest]) -> bool {
    let named = failure.chain().find_map(|it| it.request.clone());
    let answered = failure.chain().any(|it| it.status.is_some());
    let is_method = |name: &str| name.bytes().all(|byte| byte.is_ascii_uppercase());
    let failed = |last: &SeenRequest| {
        let comparable = named
            .as_deref()
            .filter(|it| is_method(it) && is_method(last.verb()));
        last.status.is_none_or(|status| status >= 300)
            && comparable.is_none_or(|it| it == last.verb())
    };
    let earlier = match requests.split_last() {
        Some((last, earlier)) if failed(last) => {
            if named.is_none() && (answered || last.status.is_some()) {
                failure.request = Some(last.verb().to_owned());
            }
            earlier
        }
        _ => requests,
    };
    earlier.iter().any(SeenRequest::may_have_changed_something)
}

/// Whether the SDK resent a request that may already have taken effect.
pub(super) fn may_have_run_twice(requests: &[SeenRequest]) -> bool {
    let mut pairs = requests.iter().zip(requests.iter().skip(1));
    pairs.any(|(first, next)| next.resend && !next.has_token && first.may_have_changed_something())
}
