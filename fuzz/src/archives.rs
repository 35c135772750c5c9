//! A configuration version, once its gzip is undone.

use std::sync::LazyLock;

use serde_json::json;
use unstick_core::Rules;
use unstick_runtask::{DownloadKind, Error, HcpHost, Inspection, Policy, RunTask};

static TASK: LazyLock<RunTask> = LazyLock::new(|| {
    let url = format!("https://{}/a", HcpHost::DEFAULT);
    let request = json!({
        "payload_version": 1, "stage": "pre_plan", "access_token": "a",
        "task_result_callback_url": url, "configuration_version_download_url": url,
        "capabilities": { "outcomes": true },
    });
    let host = HcpHost::parse(HcpHost::DEFAULT).unwrap();
    let task = RunTask::parse(request.to_string().as_bytes(), &host);
    task.unwrap().unwrap()
});

pub fn run(data: &[u8]) {
    let archive = completed(data);
    let whole = inspect([&*archive]);
    let cut = inspect(archive.chunks(100 + data.len() % 900));
    assert_eq!(whole, cut, "the cuts changed the result");
    whole.iter().for_each(|body| drop(crate::json(body)));
}

/// Random changes would rarely keep a checksum or the archive's end, so both are put back.
fn completed(data: &[u8]) -> Vec<u8> {
    let mut archive = data.to_vec();
    archive.resize(data.len().next_multiple_of(512) + 512, 0);
    for header in archive
        .chunks_mut(512)
        .filter(|it| &it[257..262] == b"ustar")
    {
        header[148..156].fill(b' ');
        let sum: u32 = header.iter().copied().map(u32::from).sum();
        header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    archive
}

fn inspect<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<String, Error> {
    let policy = Policy::new(None, Vec::new())?;
    let mut inspection = Inspection::new(&TASK, policy, Rules::builtin())?;
    inspection.begin(DownloadKind::Configuration);
    for piece in pieces {
        inspection.push(piece)?;
    }
    while inspection.digest()? {}
    Ok(inspection.finish(0)?.body())
}
