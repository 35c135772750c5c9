//! The operation machine, with its steps and events as dicts.

use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};
use unstick_core::operation::{self, ProgressReport, Step};

use crate::convert::{guard, invalid, word};
use crate::rules::Rules;

/// A step, with its report under the key `progress`.
fn step<'py>(py: Python<'py>, step: &Step) -> PyResult<Bound<'py, PyAny>> {
    let dict = pythonize(py, step)?;
    dict.set_item("progress", pythonize(py, &step.progress())?)?;
    Ok(dict)
}

#[pyfunction]
pub fn progress_made(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    Ok(pythonize(py, &ProgressReport::made())?)
}

#[pyfunction]
pub fn progress_paced(py: Python<'_>, seconds: f64) -> PyResult<Bound<'_, PyAny>> {
    Ok(pythonize(py, &ProgressReport::paced(seconds))?)
}

/// One operation in progress.
#[pyclass(module = "unstick._native")]
pub struct Operation(operation::Operation);

#[pymethods]
impl Operation {
    #[new]
    fn new(spec: &Bound<'_, PyAny>, checkpoint: Option<&str>) -> PyResult<Self> {
        guard(|| {
            let spec = depythonize(spec).map_err(invalid)?;
            let machine = match checkpoint {
                Some(checkpoint) => operation::Operation::resume(spec, checkpoint).map_err(invalid),
                None => operation::Operation::new(spec).map_err(invalid),
            };
            machine.map(Self)
        })
    }

    fn start<'py>(&mut self, py: Python<'py>, now: f64) -> PyResult<Bound<'py, PyAny>> {
        guard(|| step(py, &self.0.start(now)))
    }

    fn advance<'py>(
        &mut self,
        rules: &Rules,
        now: f64,
        event: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        guard(|| {
            let next = self.0.advance(&rules.0, now, depythonize(event)?);
            step(event.py(), &next)
        })
    }

    fn saw_requests(&mut self, requests: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0.saw_requests(depythonize(requests)?);
        Ok(())
    }

    fn time_left(&self, now: f64) -> f64 {
        self.0.time_left(now)
    }

    fn checkpoint_with(&self, id: String) -> PyResult<String> {
        guard(|| Ok(self.0.checkpoint_with(id)))
    }

    fn interrupt<'py>(
        &self,
        py: Python<'py>,
        now: f64,
        made: Option<String>,
    ) -> PyResult<Bound<'py, PyAny>> {
        guard(|| Ok(pythonize(py, &self.0.interrupt(now, made))?))
    }
}

/// A backoff shared by sibling calls.
#[pyclass(module = "unstick._native")]
pub struct Pace(operation::Pace);

#[pymethods]
impl Pace {
    #[new]
    fn new() -> Self {
        Self(operation::Pace::default())
    }

    fn note(&mut self, kind: &str, seconds: f64, now: f64) -> PyResult<()> {
        self.0.note(word(kind)?, seconds, now);
        Ok(())
    }

    fn admit(&mut self, now: f64, time_left: f64) -> Option<f64> {
        self.0.admit(now, time_left)
    }
}
