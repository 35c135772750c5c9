//! The machines that talk to providers: [`InFlight`] during a run, and [`Recovery`] between runs.

mod attempt;
mod delete_guard;
mod evidence;
mod grants;
mod in_flight;
mod incident;
mod keeping;
mod probe;
mod protocol;
mod recovery;
mod scheduler;
pub(crate) mod side_step;
mod target;
mod watch;

pub use in_flight::InFlight;
pub use incident::Incident;
pub use protocol::{Answer, CallEvent, CallStep, Question};
pub use recovery::{Recovered, Recovery, RecoveryEvent, RecoveryStep};
pub use scheduler::Scheduler;
pub use target::Target;
pub use watch::Watches;

/// Whether a resource of this type takes a while to go and to come, and changes while it is busy.
pub(crate) fn has_states(rules: &unstick_core::Rules, resource_type: &str) -> bool {
    rules.resource(resource_type).is_some() && !rules.type_facts(resource_type).inert
}

/// Why something was left undone after a signal.
pub const INTERRUPTED: &str = "interrupted";
pub(crate) const RAN_CODE: &str =
    "it runs your own code, which may have run already, so it is not tried again";
