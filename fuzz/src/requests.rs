//! What the run task is sent, and what it fetches: the body, then a NUL and a log.

use unstick_core::Rules;
use unstick_runtask::{Callback, Comments, FailedLog, HcpHost, RunTask, errored_run};

pub fn run(data: &[u8]) {
    let host = HcpHost::parse(HcpHost::DEFAULT).unwrap();
    let mut parts = data.splitn(2, |&byte| byte == 0);
    let (body, log) = (parts.next().unwrap(), parts.next().unwrap_or_default());
    match RunTask::parse(body, &host) {
        Ok(Some(task)) => {
            assert_gets_no_token_away(&task.callback_url);
            for (_, url) in task.downloads().unwrap_or_default() {
                assert_gets_no_token_away(url);
            }
        }
        Ok(None) => {}
        Err(error) => drop(crate::json(&Callback::unchecked(&error.to_string()).body())),
    }
    if let Ok(Some(id)) = errored_run(body) {
        assert!(!id.contains(['/', '?', '#', '.', '%', '\\']));
    }
    let _ = Comments::read(body);
    let _ = HcpHost::parse(&String::from_utf8_lossy(body));
    if let Ok(Some(mut failed)) = FailedLog::of(body, &host, Rules::builtin()) {
        let url = failed.page().unwrap().to_lowercase();
        assert!(url.starts_with("https://"));
        failed.push(log).unwrap();
        failed.end_page();
        crate::json(&failed.comment());
    }
}

fn assert_gets_no_token_away(url: &str) {
    let origin = url
        .split_inclusive('/')
        .take(3)
        .collect::<String>()
        .to_lowercase();
    let own = ["https://app.terraform.io", "https://app.terraform.io:443"];
    assert!(own.contains(&origin.trim_end_matches('/')), "{url}");
}
