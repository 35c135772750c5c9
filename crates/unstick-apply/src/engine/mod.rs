//! The engine, which is terraform or tofu: its command line, its configuration and its output.

mod arguments;
mod output;
mod progress;
mod run;
mod sources;
mod state;
mod variable_file;
mod variables;

pub use arguments::Arguments;
pub use output::{OutputRewriter, Tally, approval_prompt};
pub use progress::RunProgress;
pub use run::{PlanSlot, Run, RunError, RunKind, Show};
pub use sources::Sources;
pub use state::State;
pub use variables::SecretVariables;

/// The type of the resource at `address`.
pub(crate) fn type_at(address: &str) -> Option<String> {
    unstick_hcl::without_keys(address)
        .rsplit('.')
        .nth(1)
        .map(str::to_owned)
}
