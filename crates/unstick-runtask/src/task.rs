//! A run task's request, and what its stage calls for.

use serde::Serialize;
use serde_json::Value;

use super::{Error, HcpHost, parse_json, text_at};

/// The token of the request that HCP Terraform sends when a task is registered.
const PROBE_TOKEN: &str = "test-token";

/// Something to download.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "snake_case")]
pub enum DownloadKind {
    /// The configuration version: a tar archive, once the driver has undone its gzip.
    Configuration,
    /// The plan, as JSON.
    Plan,
}

/// One stage of one run, to be checked. It holds a token, so it is not `Debug`.
#[derive(Clone)]
pub struct RunTask {
    /// Names the result; a redelivery has the same one.
    pub id: String,
    /// The run.
    pub run: String,
    /// `pre_plan`, `post_plan`, `pre_apply` or `post_apply`.
    pub stage: String,
    /// The bearer token for `callback_url` and for the first request of each download.
    pub token: String,
    /// Where the result goes. The host owns it.
    pub callback_url: String,
    pub(super) directory: String,
    pub(super) takes_outcomes: bool,
    downloads: Result<Vec<(DownloadKind, String)>, Error>,
}

impl RunTask {
    /// Reads a request whose signature is good. `None` is the registration probe.
    ///
    /// This fails only if no callback is possible. Any other fault waits for [`Self::downloads`],
    /// so that the run hears of it.
    pub fn parse(body: &[u8], host: &HcpHost) -> Result<Option<Self>, Error> {
        let json = parse_json(body, "the request")?;
        let token = required(&json, "/access_token")?;
        if token == PROBE_TOKEN {
            return Ok(None);
        } else if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::new("access_token is not a bearer token"));
        }
        let text = |pointer| text_at(&json, pointer).unwrap_or_default().to_owned();
        Ok(Some(Self {
            id: text("/task_result_id"),
            run: text("/run_id"),
            stage: text("/stage"),
            token: token.to_owned(),
            callback_url: owned_url(&json, "/task_result_callback_url", host)?,
            directory: text("/workspace_working_directory"),
            takes_outcomes: json.pointer("/capabilities/outcomes") == Some(&Value::Bool(true)),
            downloads: downloads(&json, host),
        }))
    }

    /// What to download, in order. The host owns every URL.
    pub fn downloads(&self) -> Result<&[(DownloadKind, String)], Error> {
        self.downloads.as_deref().map_err(Error::clone)
    }
}

fn downloads(json: &Value, host: &HcpHost) -> Result<Vec<(DownloadKind, String)>, Error> {
    const CONFIGURATION: &str = "/configuration_version_download_url";
    if json.get("payload_version").and_then(Value::as_u64) != Some(1) {
        return Err(Error::new("payload_version is not 1"));
    }
    let needs_plan = match required(json, "/stage")? {
        "post_plan" | "pre_apply" => true,
        // After a successful apply the plan is spent; only the configuration bears on the next run.
        "pre_plan" | "post_apply" => false,
        _ => return Err(Error::new("the stage is not one that unstick knows")),
    };
    let mut downloads = Vec::new();
    if text_at(json, CONFIGURATION).is_some() {
        downloads.push((
            DownloadKind::Configuration,
            owned_url(json, CONFIGURATION, host)?,
        ));
    }
    if needs_plan {
        downloads.push((
            DownloadKind::Plan,
            owned_url(json, "/plan_json_api_url", host)?,
        ));
    }
    Ok(downloads)
}

fn required<'a>(json: &'a Value, pointer: &str) -> Result<&'a str, Error> {
    let name = pointer.trim_start_matches('/');
    text_at(json, pointer).ok_or_else(|| Error(format!("the request has no {name}")))
}

fn owned_url(json: &Value, pointer: &str, host: &HcpHost) -> Result<String, Error> {
    let url = required(json, pointer)?;
    if host.owns(url) {
        return Ok(url.to_owned());
    }
    let (name, origin) = (pointer.trim_start_matches('/'), host.origin());
    Err(Error(format!(
        "{name} is not on {origin}, the only host that is set to get tokens"
    )))
}
