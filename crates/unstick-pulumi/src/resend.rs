//! Reasons not to resend a step that are particular to Pulumi.

use unstick_core::Op;

/// What providers say of a create that made something. The first is the Terraform bridge's.
const MADE: [&str; 4] = [
    "creating urn:pulumi:",
    "successfully created",
    "was created",
    "failed to initialize",
];

pub(crate) fn is_dynamic(resource_type: &str) -> bool {
    let (package, rest) = resource_type.split_once(':').unwrap_or_default();
    package.starts_with("pulumi-") && rest.starts_with("dynamic")
}

/// Why a step must not be repeated even if `error` reads as a refusal.
pub(crate) fn objection(resource_type: &str, op: Op, error: &str) -> Option<&'static str> {
    if resource_type.starts_with("command:") || (is_dynamic(resource_type) && op != Op::Delete) {
        Some("it runs your own code, and only you know whether that can run twice")
    } else if op == Op::Create && may_be_partial(error) {
        Some("the create may have made something, and another would make a second")
    } else {
        None
    }
}

/// The engine prints a partial create's reasons as a list, but some providers list plain errors
/// too. A list counts as plain only if its one entry names the create itself.
fn may_be_partial(error: &str) -> bool {
    let error = error.to_ascii_lowercase();
    let names_the_create = ["creating ", "to create "]
        .iter()
        .any(|it| error.contains(it));
    MADE.iter().any(|sign| error.contains(sign))
        || error.contains(" errors occurred:")
        || match error.matches("1 error occurred:").count() {
            0 => false,
            1 => !names_the_create,
            _ => true,
        }
}

/// Whether the cloud made `id` up, as it does a UUID or `subnet-0123456789abcdef0`, so that no later
/// resource can have it. Pulumi's own suffix for a name has only seven digits.
pub(crate) fn is_never_reused(id: &str) -> bool {
    let is_hex =
        |part: &str, length| part.len() == length && part.bytes().all(|it| it.is_ascii_hexdigit());
    let parts = Vec::from_iter(id.rsplit('/').next().unwrap_or_default().split('-'));
    let is_uuid = parts.len() == 5
        && parts
            .iter()
            .zip([8, 4, 4, 4, 12])
            .all(|(part, n)| is_hex(part, n));
    is_uuid || matches!(parts[..], [_, .., digits] if is_hex(digits, 17))
}
