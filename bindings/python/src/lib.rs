//! The native part of the Python package. It converts values, and decides nothing.
//!
//! `Rules` classifies errors and states, and `Operation` is the machine that the package's driver
//! steps through, with `Pace` shared among operations. The `Pulumi*` classes wrap `unstick-pulumi`.
//! `explain`, `check` and `fix` do what the commands of those names do, and `run` is the command.

mod convert;
mod operation;
mod pulumi;
mod rules;
mod terraform;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `unstick` command and returns its exit code.
#[pyfunction]
fn run(py: Python<'_>, args: Vec<OsString>) -> PyResult<u8> {
    convert::guard(|| Ok(py.detach(|| unstick_cli::run(args))))
}

/// Lets the tests see what a bug in Rust looks like from Python. A release build lacks it.
#[cfg(debug_assertions)]
#[pyfunction]
#[expect(clippy::panic, reason = "the panic is what is tested")]
fn panic_for_test() -> PyResult<()> {
    convert::guard(|| panic!("on purpose"))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        operation::Operation, operation::Pace, operation::progress_made, operation::progress_paced,
        pulumi::PulumiHook, pulumi::PulumiPlanner, pulumi::PulumiResource, pulumi::pulumi_check,
        pulumi::pulumi_diff, rules::Rules, run, terraform::check_paths, terraform::explain,
        terraform::fix, terraform::to_sarif,
    };

    #[cfg(debug_assertions)]
    #[pymodule_export]
    use super::panic_for_test;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
