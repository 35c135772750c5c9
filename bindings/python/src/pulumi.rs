//! Pulumi's dynamic providers, error hook and repeated runs.

use pyo3::prelude::*;
use pythonize::{depythonize, pythonize};
use unstick_pulumi::{DynamicProvider, DynamicResource, Props};

use crate::convert::{guard, invalid, word};
use crate::rules::Rules;

type Any<'py> = Bound<'py, PyAny>;

/// The failures of a dynamic provider's `check`.
#[pyfunction]
pub fn pulumi_check<'py>(provider: &Any<'py>, news: &Any<'py>) -> PyResult<Any<'py>> {
    guard(|| {
        let (py, provider) = (provider.py(), depythonize::<DynamicProvider>(provider)?);
        Ok(pythonize(py, &provider.check(&depythonize(news)?))?)
    })
}

/// A dynamic provider's `diff`.
#[pyfunction]
pub fn pulumi_diff<'py>(
    provider: &Any<'py>,
    olds: &Any<'py>,
    news: &Any<'py>,
) -> PyResult<Any<'py>> {
    guard(|| {
        let (py, provider) = (provider.py(), depythonize::<DynamicProvider>(provider)?);
        let diff = provider.diff(&depythonize(olds)?, &depythonize(news)?);
        Ok(pythonize(py, &diff)?)
    })
}

/// One of the engine's calls on one dynamic resource.
#[pyclass(module = "unstick._native")]
pub struct PulumiResource(DynamicResource);

#[pymethods]
impl PulumiResource {
    #[new]
    fn new(
        provider: &Any<'_>,
        id: String,
        olds: &Any<'_>,
        news: &Any<'_>,
        token: String,
    ) -> PyResult<Self> {
        guard(|| {
            let (provider, olds) = (depythonize(provider)?, depythonize(olds)?);
            let news: Option<Props> = depythonize(news)?;
            let resource = DynamicResource::new(provider, id, &olds, news.as_ref(), token);
            Ok(Self(resource))
        })
    }

    fn id(&self) -> &str {
        self.0.id()
    }

    fn token(&self) -> &str {
        self.0.token()
    }

    fn props<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        Ok(pythonize(py, &self.0.props())?)
    }

    fn task<'py>(&self, py: Python<'py>, op: &str) -> PyResult<Any<'py>> {
        Ok(pythonize(py, &self.0.task(word(op)?))?)
    }

    fn may_lag(&self) -> bool {
        self.0.may_lag()
    }

    fn is_updated(&self) -> PyResult<bool> {
        guard(|| Ok(self.0.is_updated()))
    }

    fn made(&mut self, id: String) {
        self.0.made(id);
    }

    fn accept(&mut self) {
        self.0.accept();
    }

    fn learn(&mut self, outputs: &Any<'_>) -> PyResult<()> {
        let outputs = depythonize(outputs)?;
        guard(|| {
            self.0.learn(&outputs);
            Ok(())
        })
    }

    fn see(&mut self, seen: &Any<'_>) -> PyResult<Option<bool>> {
        guard(|| Ok(self.0.see(depythonize(seen)?)))
    }

    fn compare(&self, seen: &Any<'_>) -> PyResult<Option<bool>> {
        guard(|| Ok(self.0.compare(&depythonize(seen)?)))
    }

    fn finished<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        guard(|| Ok(pythonize(py, &self.0.finished())?))
    }

    fn refreshed<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        guard(|| Ok(pythonize(py, &self.0.refreshed())?))
    }

    fn failed<'py>(&mut self, op: &str, stopped: &Any<'py>) -> PyResult<Any<'py>> {
        guard(|| {
            let failure = self.0.failed(word(op)?, &depythonize(stopped)?);
            Ok(pythonize(stopped.py(), &failure)?)
        })
    }

    fn mask(&self, text: &str) -> PyResult<String> {
        guard(|| Ok(self.0.mask_progress(text)))
    }
}

/// The failing steps of one run.
#[pyclass(module = "unstick._native")]
pub struct PulumiHook(unstick_pulumi::ErrorHook);

#[pymethods]
impl PulumiHook {
    #[new]
    fn new(limits: &Any<'_>) -> PyResult<Self> {
        let limits = depythonize(limits).map_err(invalid)?;
        guard(|| {
            unstick_pulumi::ErrorHook::new(limits)
                .map(Self)
                .map_err(invalid)
        })
    }

    fn on_error<'py>(&mut self, rules: &Rules, now: f64, failed: &Any<'py>) -> PyResult<Any<'py>> {
        guard(|| {
            let verdict = self.0.on_error(&rules.0, now, &depythonize(failed)?);
            Ok(pythonize(failed.py(), &verdict)?)
        })
    }
}

/// The decisions between the runs of one `up` or `destroy`.
#[pyclass(module = "unstick._native")]
pub struct PulumiPlanner(unstick_pulumi::StackPlanner);

#[pymethods]
impl PulumiPlanner {
    #[new]
    fn new(limits: &Any<'_>) -> PyResult<Self> {
        let limits = depythonize(limits).map_err(invalid)?;
        guard(|| {
            unstick_pulumi::StackPlanner::new(limits)
                .map(Self)
                .map_err(invalid)
        })
    }

    fn approve_config(&mut self, config: &Any<'_>) -> PyResult<()> {
        self.0.approve_config(depythonize(config)?);
        Ok(())
    }

    fn review_config(&self, config: &Any<'_>) -> PyResult<Vec<String>> {
        guard(|| Ok(self.0.review_config(&depythonize(config)?)))
    }

    fn review_state<'py>(
        &mut self,
        rules: &Rules,
        now: f64,
        pending: &Any<'py>,
    ) -> PyResult<Any<'py>> {
        guard(|| {
            let (py, pending) = (pending.py(), depythonize::<Vec<_>>(pending)?);
            Ok(pythonize(
                py,
                &self.0.review_state(&rules.0, now, &pending),
            )?)
        })
    }

    fn review<'py>(
        &mut self,
        rules: &Rules,
        now: f64,
        run: &Any<'py>,
        preview: bool,
        failed: bool,
    ) -> PyResult<Any<'py>> {
        guard(|| {
            let (py, rules, run) = (run.py(), &rules.0, depythonize(run)?);
            let review = match (preview, failed) {
                (true, true) => self.0.preview_failed(rules, now, &run),
                (true, false) => self.0.previewed(&run),
                (false, true) => self.0.failed(rules, now, &run),
                (false, false) => self.0.succeeded(rules, &run),
            };
            Ok(pythonize(py, &review)?)
        })
    }
}
