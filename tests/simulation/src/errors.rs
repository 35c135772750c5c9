//! The model cloud's errors, worded as real clouds word them, so that the real rules diagnose them.

use unstick_core::Failure;
use unstick_core::operation::Event;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Error {
    Throttled,
    Gateway,
    Reset,
    Expired,
    Denied,
    Exists,
    NotFound,
    ProxyPage,
    ProxyJson,
    NoSubscription,
    Busy,
    InUse,
    Stockout,
}

pub fn stockout(zone: &str) -> String {
    format!(
        "[GCE_STOCKOUT]: Instance 'node-1' creation failed: The zone 'projects/demo/zones/{zone}' \
         does not have enough resources available to fulfill the request."
    )
}

impl From<Error> for Event {
    fn from(error: Error) -> Self {
        let (status, code, message) = match error {
            Error::Throttled => (429, "", "Too Many Requests"),
            Error::Gateway => (504, "", "Gateway Timeout"),
            Error::Reset => (0, "ECONNRESET", "connection reset by peer"),
            Error::Expired => (400, "ExpiredToken", "The provided token has expired."),
            Error::Denied => (403, "AccessDenied", "The caller does not have permission."),
            Error::Exists => (409, "alreadyExists", "The pool already exists."),
            Error::NotFound => (404, "notFound", "The resource was not found."),
            Error::ProxyPage => (404, "", "<html><h1>404 Not Found</h1>nginx</html>"),
            Error::ProxyJson => (404, "", r#"{"status":404,"error":"Not Found"}"#),
            Error::NoSubscription => (
                404,
                "SubscriptionNotFound",
                "The subscription 's' could not be found.",
            ),
            Error::Busy => (
                422,
                "",
                "[VDC-14-1832] Operation cannot be executed until Nodepool state is ACTIVE.",
            ),
            Error::InUse => (
                400,
                "DependencyViolation",
                "It has dependencies and cannot be deleted.",
            ),
            Error::Stockout => (
                500,
                "InsufficientInstanceCapacity",
                "An error occurred (InsufficientInstanceCapacity) when calling the RunInstances operation: Insufficient capacity.",
            ),
        };
        let retry_after = (error == Error::Throttled).then(|| ("Retry-After".into(), "2".into()));
        let failure = Failure {
            message: message.to_owned(),
            status: (status != 0).then_some(status),
            code: (!code.is_empty()).then(|| code.to_owned()),
            // Each call to the model cloud is a single request.
            request: Some("POST".into()),
            headers: retry_after.into_iter().collect(),
            ..Failure::default()
        };
        Event::Failed {
            failure: Box::new(failure),
            id: None,
        }
    }
}
