//! The model providers' errors, worded as real ones are, so that the real rules diagnose them.

use unstick_core::Op;

use crate::scenario::{Request, Resource, Trouble};

pub const TIMEOUT: &str = "timeout while waiting for state to become 'ACTIVE' (timeout: 1m0s)";
pub const FAILED: &str = "unexpected state 'FAILED', wanted target 'ACTIVE'";
pub const STOCKOUT: &str = "[GCE_STOCKOUT]: Instance 'node-1' creation failed: The zone 'projects/demo/zones/us-central1-b' does not have enough resources available to fulfill the request.";
const UNHEARD: &str = "the flux capacitor said no";
pub const CRASH: &str = "Plugin did not respond\n\nThe plugin encountered an error, and failed to respond to the plugin.(*GRPCProvider).ApplyResourceChange call.";

/// The status, code and message of an answer. With no status, there was no answer.
pub type Answer = (u16, &'static str, &'static str);

pub const EXISTS: Answer = (409, "AlreadyExists", "The resource already exists.");
pub const MISSING: Answer = (404, "NotFound", "The resource was not found.");

pub fn answer_to(trouble: Trouble, resource: &Resource) -> Answer {
    match trouble {
        Trouble::Throttled | Trouble::CodeFails => (429, "Throttling", "Rate exceeded"),
        Trouble::Busy => (
            422,
            "",
            "[VDC-14-1832] Operation cannot be executed until Nodepool state is ACTIVE.",
        ),
        Trouble::InUse => (
            400,
            "DependencyViolation",
            "It has dependencies and cannot be deleted.",
        ),
        Trouble::Invisible => (
            400,
            "InvalidParameterValueException",
            "The role defined for the function cannot be assumed by Lambda.",
        ),
        Trouble::Expired => (
            400,
            "ExpiredToken",
            "The security token included in the request is expired",
        ),
        Trouble::Down => (0, "", "dial tcp 192.0.2.1:443: connect: connection refused"),
        Trouble::Denied => (403, "AccessDenied", "The caller does not have permission."),
        Trouble::Misrouted if resource.returns_state => (404, "", "404 page not found"),
        Trouble::Misrouted => (
            404,
            "ResourceGroupNotFound",
            "Resource group 'main' could not be found.",
        ),
        Trouble::Unanswered(_) if resource.returns_state => {
            (504, "GatewayTimeout", "Gateway Timeout")
        }
        Trouble::Unanswered(_) => (
            0,
            "",
            "read tcp 192.0.2.2:5000->192.0.2.1:443: read: connection reset by peer",
        ),
        Trouble::Stockout => (
            500,
            "InsufficientInstanceCapacity",
            "Insufficient capacity.",
        ),
        _ => (0, "", UNHEARD),
    }
}

/// The error for one request of a call that does `op`.
pub fn text(
    resource: &Resource,
    op: Op,
    request: Request,
    (status, code, message): Answer,
) -> String {
    let noun = resource.of.noun;
    let (doing, verb) = match (request, op) {
        _ if message == UNHEARD || (!resource.names_requests && status == 0) => {
            return message.to_owned();
        }
        _ if !resource.names_requests => {
            return format!("unexpected response code '{status}': {code} {message}");
        }
        (Request::Change, Op::Create) => ("creating", "Create"),
        (Request::Change, Op::Update) => ("updating", "Update"),
        (Request::Change, _) => ("deleting", "Delete"),
        (Request::LaterStep, _) => ("attaching role to", "AttachRoleTo"),
        (Request::Poll | Request::Work, _) => ("waiting for", "Describe"),
        (Request::ReadBack | Request::Read, _) => ("reading", "Describe"),
    };
    let opening = format!("{doing} Sim {noun} (web): operation error Sim: {verb}{noun}");
    match status {
        0 => format!("{opening}, request send failed, Post \"https://sim.example/\": {message}"),
        _ => format!(
            "{opening}, https response error StatusCode: {status}, api error {code}: {message}"
        ),
    }
}
