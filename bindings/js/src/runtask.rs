//! The run task's decisions.

use serde::{Deserialize, Serialize};
use tsify::{Ts, Tsify};
use unstick_runtask::{
    self as runtask, Callback, Comments, DownloadKind, HcpHost, Policy, RunTask,
};
use wasm_bindgen::prelude::*;

use crate::boundary::{Answer, from_js, refuse, to_js};
use crate::rules::Rules;

/// What the operator of the service chose.
#[derive(Deserialize, Tsify)]
#[serde(deny_unknown_fields)]
pub struct TaskPolicy {
    #[serde(default)]
    fail_on: Option<String>,
    ignore: Vec<String>,
}

/// What names a task, and how its result is sent.
#[derive(Serialize, Tsify)]
pub struct TaskRequest {
    id: String,
    run: String,
    stage: String,
    token: String,
    callback_url: String,
}

/// Something that a task needs.
#[derive(Serialize, Tsify)]
pub struct Download {
    source: DownloadKind,
    url: String,
}

/// The final result of a task.
#[derive(Serialize, Tsify)]
pub struct TaskResult {
    status: &'static str,
    message: String,
    body: String,
    /// The body without outcomes, for a host that has refused them.
    bare_body: String,
}

fn host(given: &str) -> Answer<HcpHost> {
    HcpHost::parse(given).map_err(refuse)
}

fn parse_policy(given: Ts<TaskPolicy>) -> Answer<Policy> {
    let TaskPolicy { fail_on, ignore } = from_js(given)?;
    Policy::new(fail_on.as_deref(), ignore).map_err(refuse)
}

fn result(callback: Callback) -> Answer<Ts<TaskResult>> {
    to_js(&TaskResult {
        status: callback.status(),
        body: callback.body(),
        bare_body: callback.bare_body(),
        message: callback.message,
    })
}

/// Checks a run task's options, and returns the origin that gets tokens.
#[wasm_bindgen]
pub fn task_origin(given: Option<String>, policy: Ts<TaskPolicy>) -> Answer<String> {
    parse_policy(policy)?;
    let given = given.as_deref().unwrap_or(HcpHost::DEFAULT);
    Ok(host(given)?.origin().to_owned())
}

/// The task in a signed request, or nothing for the registration probe.
#[wasm_bindgen]
pub fn task_read(origin: &str, body: &[u8]) -> Answer<Option<Ts<TaskRequest>>> {
    let task = RunTask::parse(body, &host(origin)?).map_err(refuse)?;
    let request = task.map(|task| TaskRequest {
        id: task.id,
        run: task.run,
        stage: task.stage,
        token: task.token,
        callback_url: task.callback_url,
    });
    request.as_ref().map(to_js).transpose()
}

/// The result of a run that could not be checked.
#[wasm_bindgen]
pub fn task_unchecked(cause: &str) -> Answer<Ts<TaskResult>> {
    result(Callback::unchecked(cause))
}

/// Whether a redirect to `url` may be followed, with no token.
#[wasm_bindgen]
pub fn task_may_follow(origin: &str, url: &str) -> Answer<bool> {
    Ok(host(origin)?.may_follow(url))
}

/// The instance's `WebAssembly.Memory`.
#[wasm_bindgen]
pub fn task_memory() -> JsValue {
    wasm_bindgen::memory()
}

/// The checking of one task.
#[wasm_bindgen]
pub struct Inspection {
    inner: runtask::Inspection,
    downloads: Vec<(DownloadKind, String)>,
}

#[wasm_bindgen]
impl Inspection {
    /// `body` is the task's request.
    #[wasm_bindgen(constructor)]
    pub fn new(rules: &Rules, origin: &str, policy: Ts<TaskPolicy>, body: &[u8]) -> Answer<Self> {
        let task = RunTask::parse(body, &host(origin)?).map_err(refuse)?;
        let task = task.ok_or("the registration probe has nothing to check")?;
        let inner = runtask::Inspection::new(&task, parse_policy(policy)?, &rules.0);
        Ok(Self {
            inner: inner.map_err(refuse)?,
            downloads: task.downloads().map_err(refuse)?.to_vec(),
        })
    }

    /// Starts the download at `index`, and returns it if there is one.
    pub fn begin(&mut self, index: usize) -> Answer<Option<Ts<Download>>> {
        let Some((source, url)) = self.downloads.get(index).cloned() else {
            return Ok(None);
        };
        self.inner.begin(source);
        to_js(&Download { source, url }).map(Some)
    }

    /// Takes bytes, and says whether more are wanted.
    pub fn push(&mut self, chunk: &[u8]) -> Answer<bool> {
        self.inner.push(chunk).map_err(refuse)
    }

    /// Reports a 404.
    pub fn absent(&mut self) -> Answer<()> {
        self.inner.absent().map_err(refuse)
    }

    /// Reports an archive that could not be decompressed.
    pub fn not_gzip(&mut self) -> Answer<()> {
        self.inner.not_gzip().map_err(refuse)
    }

    /// Whether the run should not go on beside another large one.
    pub fn is_large(&self) -> bool {
        self.inner.is_large()
    }

    /// Parses a little of what was downloaded, and says whether any is left.
    pub fn digest(&mut self) -> Answer<bool> {
        self.inner.digest().map_err(refuse)
    }

    /// The result; `now` is in seconds since the Unix epoch.
    pub fn finish(&mut self, now: f64) -> Answer<Ts<TaskResult>> {
        result(self.inner.finish(now as i64).map_err(refuse)?)
    }
}

/// The run that a notification reports as errored, if any.
#[wasm_bindgen]
pub fn errored_run(body: &[u8]) -> Answer<Option<String>> {
    runtask::errored_run(body).map_err(refuse)
}

/// Whether unstick has commented; nothing if the next page must say.
#[wasm_bindgen]
pub fn has_commented(page: &[u8]) -> Answer<Option<bool>> {
    Ok(match Comments::read(page).map_err(refuse)? {
        Comments::Found => Some(true),
        Comments::Absent => Some(false),
        Comments::More => None,
    })
}

/// The log of a failed plan or apply.
#[wasm_bindgen]
pub struct FailedLog(Option<runtask::FailedLog>);

#[wasm_bindgen]
impl FailedLog {
    /// If neither phase of `run` failed, there are no pages and no comment.
    #[wasm_bindgen(constructor)]
    pub fn new(rules: &Rules, origin: &str, run: &[u8]) -> Answer<Self> {
        let log = runtask::FailedLog::of(run, &host(origin)?, &rules.0);
        log.map(Self).map_err(refuse)
    }

    /// The URL of the next page.
    pub fn page(&self) -> Option<String> {
        self.0.as_ref()?.page()
    }

    /// Takes the next bytes of the page.
    pub fn push(&mut self, chunk: &[u8]) -> Answer<()> {
        let pushed = self.0.as_mut().map_or(Ok(()), |log| log.push(chunk));
        pushed.map_err(refuse)
    }

    /// Ends the page, and says whether to pause before the next.
    pub fn end_page(&mut self) -> bool {
        self.0.as_mut().is_some_and(runtask::FailedLog::end_page)
    }

    /// The body of the request that posts the comment.
    pub fn comment(&mut self) -> Option<String> {
        self.0.take().map(runtask::FailedLog::comment)
    }
}
