//! Logs, configurations and plans, read as the command reads them.

use std::io::{self, Cursor, Read};
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyIterator;
use pythonize::{depythonize, pythonize};
use unstick_check as check;
use unstick_fs::{Project, read_log, read_plan};
use unstick_logs::LogReader;

use crate::convert::{guard, invalid, word};
use crate::rules::Rules;

pyo3::import_exception!(unstick._check, CheckError);

fn unchecked(error: impl std::fmt::Display) -> PyErr {
    CheckError::new_err(format!("{error:#}"))
}

/// The module in `directory` under its `unstick.toml`, with `overrides` laid over that.
fn open(directory: Option<PathBuf>, overrides: &Bound<'_, PyAny>) -> PyResult<Project> {
    let overrides = depythonize(overrides).map_err(invalid)?;
    let mut project = Project::open(directory.as_slice(), &[]).map_err(unchecked)?;
    project.setup.config.check.overlay(overrides);
    Ok(project)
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
        let has_directory = directory.is_some();
        let mut project = open(directory, overrides)?;
        if let Some(rules) = rules {
            project.setup.rules = rules.0.clone();
        }
        let answer = py.detach(|| {
            let plan = match (plan, plan_file) {
                (Some(json), _) => Some(read_plan(json, &project.setup.rules).map_err(unchecked)?),
                (_, Some(path)) => {
                    Some(unstick_cli::load_plan(&path, &project).map_err(unchecked)?)
                }
                _ => None,
            };
            let configuration = match plan {
                None => project.configuration().map(Some),
                Some(_) if has_directory => project.configuration_if_any(),
                // A program's working directory need have nothing to do with the plan.
                Some(_) => Ok(None),
            };
            let report = configuration.and_then(|it| project.check(it.as_ref(), plan.as_ref()));
            let report = report.map_err(unchecked)?;
            let fails = report.fails(project.setup.config.check.fail_on);
            Ok::<_, PyErr>((report, fails))
        })?;
        Ok(pythonize(py, &answer)?)
    })
}

/// Rewrites the configuration in `directory`, and returns the `Fix`.
#[pyfunction]
pub fn fix<'py>(directory: PathBuf, overrides: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    guard(|| {
        let py = overrides.py();
        let project = open(Some(directory), overrides)?;
        let fix = py.detach(|| project.fix(|_| {})).map_err(unchecked)?;
        Ok(pythonize(py, &fix)?)
    })
}

/// A `Report`'s findings as SARIF.
#[pyfunction]
pub fn to_sarif(findings: &Bound<'_, PyAny>) -> PyResult<String> {
    guard(|| {
        let report = check::CheckReport {
            findings: depythonize(findings).map_err(invalid)?,
            ..check::CheckReport::default()
        };
        Ok(report.to_sarif())
    })
}

/// Every `LogFinding` in the log whose bytes `chunks` yields.
#[pyfunction]
pub fn explain<'py>(
    rules: &Rules,
    op: Option<&str>,
    chunks: Bound<'py, PyIterator>,
) -> PyResult<Bound<'py, PyAny>> {
    guard(|| {
        let (py, mut found) = (chunks.py(), Vec::new());
        let reader = LogReader::new(&rules.0, op.map(word).transpose()?);
        let log = Chunks(chunks.unbind(), Cursor::default());
        let keep = |more| {
            found.extend(more);
            Ok(())
        };
        // An exception of the iterator's comes back out of the I/O error as it was.
        let read = py.detach(|| read_log(reader, log, "the input", keep));
        read.map_err(|error| match error {
            unstick_fs::Error::Read(_, cause) => PyErr::from(cause),
            other => invalid(other),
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
