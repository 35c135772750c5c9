//! The questions that rules answer.

use pyo3::prelude::*;
use pythonize::pythonize;

use crate::convert::{self, guard, invalid, word};

pyo3::import_exception!(unstick._rules, PackError);

/// The built-in rules, with any packs laid over them.
#[pyclass(frozen, module = "unstick._native")]
pub struct Rules(pub unstick_core::Rules);

#[pymethods]
impl Rules {
    #[new]
    fn builtin() -> PyResult<Self> {
        guard(|| Ok(Self(unstick_core::Rules::builtin().clone())))
    }

    fn with_pack(&self, file: &str, text: &str) -> PyResult<Self> {
        guard(|| match self.0.with_pack(file, text) {
            Ok(rules) => Ok(Self(rules)),
            Err(error) => Err(PackError::new_err((error.file, error.line, error.message))),
        })
    }

    fn classify<'py>(
        &self,
        failure: &Bound<'py, PyAny>,
        op: Option<&str>,
    ) -> PyResult<Bound<'py, PyAny>> {
        guard(|| {
            let op = op.map(word).transpose()?;
            let diagnosis = self.0.classify(&convert::failure(failure)?, op);
            Ok(pythonize(failure.py(), &diagnosis)?)
        })
    }

    fn may_resend(
        &self,
        failure: &Bound<'_, PyAny>,
        op: Option<&str>,
        idempotent: bool,
    ) -> PyResult<bool> {
        guard(|| {
            let op = op.map(word).transpose()?;
            Ok(self
                .0
                .may_resend(&convert::failure(failure)?, op, idempotent))
        })
    }

    fn judge_returned<'py>(
        &self,
        parts: &Bound<'py, PyAny>,
        last_status: Option<u16>,
    ) -> PyResult<Bound<'py, PyAny>> {
        guard(|| {
            let converted: Vec<_> = pythonize::depythonize(parts)?;
            let verdict = unstick_core::operation::judge_returned(&self.0, &converted, last_status);
            Ok(pythonize::pythonize(parts.py(), &verdict)?)
        })
    }

    fn check_resource(&self, resource: &str) -> PyResult<()> {
        guard(|| self.0.check_resource(resource).map_err(invalid))
    }

    fn decide(&self, resource: &str, state: &str, intent: &str) -> PyResult<&'static str> {
        guard(|| {
            let verdict = self.0.check_and_decide(resource, state, word(intent)?);
            Ok(verdict.map_err(invalid)?.decision.as_str())
        })
    }
}
