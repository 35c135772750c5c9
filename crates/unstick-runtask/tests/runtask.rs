//! The run task's decisions. bindings/js/test/runtask drives the whole service.

#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "tests may panic"
)]

use serde_json::{Value, json};
use unstick_core::Rules;
use unstick_runtask::{
    Callback, DownloadKind, Error, FailedLog, HcpHost, Inspection, Policy, RunTask,
};

const ILLEGAL: &str = r#"resource "terraform_data" "NAME" {
  provisioner "local-exec" {
    when    = destroy
    command = var.key
  }
}
"#;

#[test]
fn only_the_host_gets_tokens() {
    let host = HcpHost::parse(" TFE.example.com/ ").unwrap();
    assert!(host.owns("https://tfe.example.com/api/v2/x?y=@z"));
    assert!(host.owns("HTTPS://tfe.EXAMPLE.com:443/api"));
    for url in [
        "http://tfe.example.com/api",
        "https://tfe.example.com:8443/api",
        "https://tfe.example.com.example.net/api",
        "https://tfe.example.com@example.net/api",
        "https://tfe.example.com:443@example.net/api",
        "https://example.net\\@tfe.example.com/api",
        "https://example.net#tfe.example.com/",
        "https://example.net/https://tfe.example.com/",
        "//tfe.example.com/api",
    ] {
        assert!(!host.owns(url), "{url}");
    }
}

#[test]
fn plain_http_is_for_loopback_alone() {
    let (real, local) = (
        HcpHost::parse(HcpHost::DEFAULT),
        HcpHost::parse("http://[::1]:81"),
    );
    let (real, local) = (real.unwrap(), local.unwrap());
    assert!(real.may_follow("https://storage.example.net/a"));
    assert!(!real.may_follow("http://storage.example.net/a"));
    assert!(!real.may_follow("http://127.0.0.1:82/a"));
    assert!(local.may_follow("http://127.0.0.1:82/a"));
    assert!(!local.may_follow("http://127.0.0.1.example.net/a"));
    for given in [
        "",
        "http://example.com",
        "example.com/app",
        "ftp://localhost",
    ] {
        assert!(HcpHost::parse(given).is_err(), "{given}");
    }
}

fn archive(files: &[(&str, &str)], links: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (path, text) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(text.len() as u64);
        builder
            .append_data(&mut header, path, text.as_bytes())
            .unwrap();
    }
    for (path, target) in links {
        let mut header = tar::Header::new_ustar();
        header.set_entry_type(tar::EntryType::Symlink);
        header.set_size(0);
        builder.append_link(&mut header, path, target).unwrap();
    }
    builder.into_inner().unwrap()
}

fn inspect(archive: &[u8], directory: &str, chunk: usize) -> Result<Callback, Error> {
    let request = json!({
        "payload_version": 1,
        "stage": "pre_plan",
        "access_token": "token",
        "capabilities": { "outcomes": true },
        "task_result_callback_url": "https://tfe.example.com/callback",
        "configuration_version_download_url": "https://tfe.example.com/download",
        "workspace_working_directory": directory,
    });
    let task = RunTask::parse(
        request.to_string().as_bytes(),
        &HcpHost::parse("tfe.example.com")?,
    )?;
    let policy = Policy::new(None, Vec::new())?;
    let mut inspection = Inspection::new(&task.unwrap(), policy, Rules::builtin())?;
    inspection.begin(DownloadKind::Configuration);
    for piece in archive.chunks(chunk) {
        inspection.push(piece)?;
    }
    while inspection.digest()? {}
    inspection.finish(0)
}

#[test]
fn where_an_archive_is_cut_makes_no_difference() {
    let deep = "directory/".repeat(14);
    let (real, link) = (format!("{deep}shared.tf"), format!("{deep}app/main.tf"));
    let files = [("notes.md", "text"), ("empty.tf", ""), (&real, ILLEGAL)];
    let bytes = archive(&files, &[(&link, "../shared.tf")]);
    let results = [1, 7, 512, 513, 1 << 20].map(|n| inspect(&bytes, &format!("{deep}app"), n));
    for result in &results {
        assert_eq!(result, &results[0]);
    }
    let message = &results[0].as_ref().unwrap().message;
    assert_eq!(message, "1 error and 0 warnings in 1 file.");
}

#[test]
fn links_that_loop_or_leave_are_left_out() {
    let links = [
        ("a.tf", "b.tf"),
        ("b.tf", "a.tf"),
        ("c.tf", "../main.tf"),
        ("d.tf", "/main.tf"),
    ];
    let result = inspect(&archive(&[("main.tf", "")], &links), "", 512);
    assert_eq!(
        result.unwrap().message,
        "0 errors and 0 warnings in 1 file."
    );
}

#[test]
fn a_damaged_archive_is_refused() {
    let whole = archive(&[("main.tf", ILLEGAL)], &[]);
    for at in 0..512 {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x41;
        // The checksum does not cover the end of its own field.
        assert!(inspect(&damaged, "", 100).is_err() || at == 155, "{at}");
        assert!(inspect(&whole[..at * 3], "", 100).is_err(), "{at}");
    }
}

#[test]
fn a_file_and_a_runs_modules_have_a_size() {
    let (full, over) = ("#".repeat(1 << 20), "#".repeat((1 << 20) + 1));
    let read = |files: &[(&str, &str)]| inspect(&archive(files, &[]), "", 1 << 16);
    let four = ["a.tf", "b.tf", "c.tf", "d.tf"].map(|name| (name, full.as_str()));
    read(&four).unwrap();
    let error = read(&[&four[..], &[("e.tf", "#")]].concat()).unwrap_err();
    assert!(error.to_string().contains("larger than 4 MiB"));
    let error = read(&[("a.tf", &over)]).unwrap_err();
    assert!(error.to_string().contains("larger than 1 MiB"));
}

#[test]
fn only_so_many_links_are_followed() {
    let message = |count: usize| {
        let names = Vec::from_iter((0..=count).map(|n| format!("d/{n}.tf")));
        let mut links = Vec::from_iter(
            names
                .windows(2)
                .map(|it| (&*it[0], it[1].trim_start_matches("d/"))),
        );
        links[0] = ("a.tf", "d/1.tf");
        let files = [("b.tf", ""), (&names[count], "")];
        inspect(&archive(&files, &links), "", 512).unwrap().message
    };
    assert!(message(32).ends_with("in 2 files."));
    assert!(message(33).ends_with("in 1 file."));
}

#[test]
fn an_archive_of_too_many_files_is_refused() {
    let text = "#".repeat(1 << 20);
    let names = Vec::from_iter((0..17).map(|n| format!("{n}.tf")));
    let files = Vec::from_iter(names.iter().map(|name| (name.as_str(), text.as_str())));
    let error = inspect(&archive(&files, &[]), "", 1 << 16).unwrap_err();
    assert!(error.to_string().contains(".terraformignore"), "{error}");
}

#[test]
fn a_callback_stays_within_the_limits() {
    let long = ILLEGAL.replace("var.key", &format!("var.k{}", "_".repeat(2000)));
    let block = |n| long.replace("NAME", &format!("r{n}{}", "_".repeat(1000)));
    let text = String::from_iter((0..260).map(block));
    let callback = inspect(&archive(&[("main.tf", &text)], &[]), "", 1 << 16).unwrap();
    assert!(callback.message.ends_with("The first 250 are listed."));
    let body: Value = serde_json::from_str(&callback.body()).unwrap();
    let outcomes = body["data"]["relationships"]["outcomes"]["data"].as_array();
    assert_eq!(outcomes.unwrap().len(), 250);
    for outcome in outcomes.unwrap() {
        let length = |key: &str| outcome["attributes"][key].as_str().unwrap().len();
        assert!(length("description") <= 1000 && length("body") <= 10_000);
    }
    assert!(Callback::unchecked(&"é".repeat(2000)).message.len() <= 1000);
}

#[test]
fn a_result_without_outcomes_names_its_findings() {
    let callback = inspect(&archive(&[("main.tf", ILLEGAL)], &[]), "", 512).unwrap();
    assert!(callback.bare_body().contains("terraform_data.NAME: "));
    assert_eq!(callback.message, "1 error and 0 warnings in 1 file.");
}

/// The comment on an apply that failed with `error` in the middle of `action`, if it was in one.
fn comment_on(action: Option<&str>, error: &str) -> String {
    let link = "https://storage.example.com/log";
    let apply =
        json!({"type": "applies", "attributes": {"status": "errored", "log-read-url": link}});
    let run = json!({ "included": [apply] }).to_string();
    let host = HcpHost::parse("tfe.example.com").unwrap();
    let log = FailedLog::of(run.as_bytes(), &host, Rules::builtin());
    let mut log = log.unwrap().unwrap();
    let address = action.map(|_| "example_pool.a");
    let hook = json!({"resource": {"addr": address}, "action": action});
    let diagnostic =
        json!({"severity": "error", "summary": error, "detail": "", "address": address});
    let hooks = action.map(|action| {
        let verb = if action == "delete" {
            "Destroying"
        } else {
            "Creating"
        };
        let message = format!("example_pool.a: {verb}...");
        json!({"@level": "info", "@message": message, "type": "apply_start", "hook": hook})
    });
    let last = json!({"@level": "error", "type": "diagnostic", "diagnostic": diagnostic});
    for line in hooks.into_iter().chain([last]) {
        log.push(format!("{line}\n").as_bytes()).unwrap();
    }
    let body: Value = serde_json::from_str(&log.comment()).unwrap();
    let text = body["data"]["attributes"]["body"].as_str();
    text.unwrap().to_owned()
}

#[test]
fn advice_follows_the_kind_and_what_may_have_been_made() {
    const BUSY: &str = "422 Operation cannot be executed until Nodepool state is ACTIVE.";
    const IN_USE: &str =
        "DependencyViolation: The subnet 'subnet-1' has dependencies and cannot be deleted.";
    const REFUSED: &str = "operation error EC2: RunInstances, https response error StatusCode: 500, api error InsufficientInstanceCapacity: We currently do not have sufficient capacity";
    const STOCKOUT: &str = "Error waiting for creating GKE NodePool: [GCE_STOCKOUT]: The zone 'zones/us-central1-b' does not have enough resources available to fulfill the request.";
    let (create, delete) = (Some("create"), Some("delete"));
    for (action, error, kind, rerun, import) in [
        (delete, BUSY, "busy", "Yes, once", "No."),
        (delete, IN_USE, "in use", "Only after", "No."),
        (create, REFUSED, "capacity", "Yes, once", "No."),
        (create, STOCKOUT, "capacity", "Only after", "Possibly"),
        (
            create,
            "local-exec provisioner error",
            "invalid",
            "No,",
            "No.",
        ),
        (
            None,
            "execution halted",
            "wait timeout",
            "Only after",
            "Possibly",
        ),
        (None, "Plugin did not respond", "invalid", "No,", "Possibly"),
        (
            None,
            "Error acquiring the state lock",
            "busy",
            "Yes, once",
            "No.",
        ),
    ] {
        let comment = comment_on(action, error);
        for expected in [
            format!("**{kind}**"),
            format!("help?** {rerun}"),
            "Refresh first?** No.".to_owned(),
            format!("Import first?** {import}"),
        ] {
            assert!(comment.contains(&expected), "{expected} in {comment}");
        }
    }
}

#[test]
fn an_ignored_path_starts_from_the_file_that_names_it() {
    let settings = "[check.ignore_at]\ndestroy-provisioner = [\"modules\"]";
    let calls =
        "module \"own\" { source = \"./modules\" }\nmodule \"top\" { source = \"../modules\" }";
    let files = [
        ("app/unstick.toml", settings),
        ("app/main.tf", calls),
        ("app/modules/main.tf", ILLEGAL),
        ("modules/main.tf", ILLEGAL),
    ];
    let result = inspect(&archive(&files, &[]), "app", 512).unwrap();
    assert_eq!(
        result.message,
        "1 error and 0 warnings in 3 files (1 suppressed)."
    );
}
