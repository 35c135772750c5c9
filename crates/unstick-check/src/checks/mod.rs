//! The checks, one in each file. To add one, write its file and list it here.

mod deletion_protection;
mod destroy_provisioner;
mod errored_plan;
mod expired_token;
mod final_snapshot;
mod name_collision;
mod name_still_held;
mod non_empty_container;
mod outside_dependents;
mod partial_create;
mod provider_from_replaced;
mod refused_state;
mod replaced_in_use;
mod short_lived_token;
mod skipped_provisioner;
mod tainted_pending;
mod wait_for_health;

use crate::definition::Check;

/// Every check, in the order of the manual.
pub fn catalog() -> &'static [Check] {
    &[
        refused_state::CHECK,
        tainted_pending::CHECK,
        partial_create::CHECK,
        wait_for_health::CHECK,
        destroy_provisioner::CHECK,
        skipped_provisioner::CHECK,
        outside_dependents::CHECK,
        short_lived_token::CHECK,
        expired_token::CHECK,
        provider_from_replaced::CHECK,
        deletion_protection::CHECK,
        non_empty_container::CHECK,
        name_collision::CHECK,
        name_still_held::CHECK,
        replaced_in_use::CHECK,
        final_snapshot::CHECK,
        errored_plan::CHECK,
    ]
}

pub fn find(id: &str) -> Option<&'static Check> {
    catalog().iter().find(|check| check.id == id)
}

pub fn ids() -> String {
    Vec::from_iter(catalog().iter().map(|check| check.id)).join(", ")
}
