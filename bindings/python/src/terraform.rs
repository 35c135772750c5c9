//! Logs, configurations and plans, read as the command reads them.

use std::io::{self, Cursor, Read};
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyIterator;
use pythonize::{depythonize, pythonize};
use unstick_check as check;
use unstick_cli::CheckRequest;
use unstick_logs::Scanner;

use crate::convert::{guard, invalid, word};
use crate::rules::Rules;

pyo3::import_exception!(unstick._check, CheckError);

fn unchecked(error: impl std::fmt::Display) -> PyErr {
    CheckError::new_err(format!("{error:#}"))
}

/// The `Report`, and whether it fails.
#[pyfunction(name = "check")]
pub fn check_paths<'py>(
    directory: Option<PathBuf>,
    plan: Option<&[u8]>,
    plan_file: Option<PathBuf>,
    rules: Option<&Rules>,
    overrides: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    guard(|| {
        let py = overrides.py();
        let request = CheckRequest {
            directory,
            plan,
            plan_file,
            rules: rules.map(|rules| &rules.0),
            overrides: depythonize(overrides).map_err(invalid)?,
        };
        let answer = py.detach(|| request.check()).map_err(unchecked)?;
        Ok(pythonize(py, &answer)?)
    })
}

/// Rewrites the configuration in `directory`, and returns the `Fix`.
#[pyfunction]
pub fn fix<'py>(directory: PathBuf, overrides: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    guard(|| {
        let py = overrides.py();
        let request = CheckRequest {
            directory: Some(directory),
            overrides: depythonize(overrides).map_err(invalid)?,
            ..CheckRequest::default()
        };
        let fix = py.detach(|| request.fix()).map_err(unchecked)?;
        Ok(pythonize(py, &fix)?)
    })
}

/// A `Report`'s findings as SARIF.
#[pyfunction]
pub fn to_sarif(findings: &Bound<'_, PyAny>) -> PyResult<String> {
    guard(|| {
        let report = check::Report {
            findings: depythonize(findings).map_err(invalid)?,
            ..check::Report::default()
        };
        Ok(report.to_sarif())
    })
}

/// Every `Finding` in the log whose bytes `chunks` yields.
#[pyfunction]
pub fn explain<'py>(
    rules: &Rules,
    op: Option<&str>,
    chunks: Bound<'py, PyIterator>,
) -> PyResult<Bound<'py, PyAny>> {
    guard(|| {
        let (py, mut found) = (chunks.py(), Vec::new());
        let scanner = Scanner::new(&rules.0, op.map(word).transpose()?);
        let log = Chunks(chunks.unbind(), Cursor::default());
        let keep = |more| {
            found.extend(more);
            Ok(())
        };
        // An exception of the iterator's comes back out of the I/O error as it was.
        py.detach(|| unstick_cli::scan_log(scanner, log, "the input", keep))
            .map_err(|error| {
                error
                    .downcast::<io::Error>()
                    .map_or_else(invalid, PyErr::from)
            })?;
        Ok(pythonize(py, &found)?)
    })
}

struct Chunks(Py<PyIterator>, Cursor<Vec<u8>>);

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.1.read(buffer)? {
                0 if !buffer.is_empty() => {}
                length => return Ok(length),
            }
            let next = Python::attach(|py| {
                let chunk = self.0.bind(py).clone().next();
                chunk.map(|chunk| Ok::<_, PyErr>(chunk?.extract::<&[u8]>()?.to_vec()))
            });
            let Some(chunk) = next else { return Ok(0) };
            self.1 = Cursor::new(chunk.map_err(io::Error::other)?);
        }
    }
}
