//! "No errors" is said only of input that was understood.

use serde_json::json;
use unstick_core::Rules;
use unstick_logs::{LogReader, NotALog, Scanner};

use crate::{outline, prefixed};

const INITIALIZED: &str = "Terraform has been successfully initialized!\n";
const APPLIED: &str = "a_b.c: Creating...\na_b.c: Creation complete after 1s\nApply complete!\n";

fn stamped(log: &str) -> String {
    prefixed(log, "2026-03-01T09:30:00.1234567Z ")
}

/// How many errors the wrapper would find in a run that printed `log`.
fn watched(log: &str) -> usize {
    let mut scanner = Scanner::new(Rules::builtin(), None);
    scanner.feed(log.as_bytes()).len() + scanner.finish().len()
}

/// How many errors `input` has, when it arrives a byte at a time.
fn read(input: impl AsRef<[u8]>) -> Result<usize, NotALog> {
    let (mut reader, mut count) = (LogReader::new(Rules::builtin(), None), 0);
    for byte in input.as_ref().chunks(1) {
        count += reader.feed(byte)?.len();
    }
    Ok(count + reader.finish()?.len())
}

const PLAN: &str = "a_b.c: Refreshing state... [id=1]\n\nTerraform will perform the following actions:\n\n  \
    # a_b.c will be destroyed\n  - resource \"a_b\" \"c\" {\n      - note = \"429 Too Many Requests\"\n    }\n\n\
    Plan: 0 to add, 0 to change, 1 to destroy.\n";

#[test]
fn what_is_not_text_is_named() {
    let noise = Vec::from_iter((0..9000_u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8));
    for (start, cause) in [
        (&b"\x89PNG\r\n\x1a\n"[..], NotALog::Image),
        (b"\xff\xd8\xff\xe0", NotALog::Image),
        (b"%PDF-1.7\n", NotALog::Image),
        (b"PK\x03\x04", NotALog::Zip),
        (b"\x1f\x8b", NotALog::Compressed),
        (b"E\0r\0", NotALog::WideText),
        (b"\x7fELF", NotALog::Binary),
    ] {
        assert_eq!(read([start, &noise].concat()), Err(cause));
    }
    assert_eq!(read(b"\xff\xfe"), Err(NotALog::Empty));
    for blank in ["", " \r\n\n", "\u{feff}", "\x1b[0m\n"] {
        assert_eq!(read(blank), Err(NotALog::Empty), "{blank:?}");
    }
}

#[test]
fn a_plan_is_named_however_it_is_laid_out() {
    let sorted = json!({
        "configuration": {"root_module": {"note": "503 Service Unavailable ".repeat(900)}},
        "format_version": "1.2",
        "resource_changes": [],
    });
    let state = json!({"resources": [], "terraform_version": "1.9.0"});
    for json in [
        format!("{sorted}"),
        format!("{sorted:#}"),
        format!("{state:#}"),
    ] {
        for above in [
            "",
            "$ terraform show -json plan\n",
            "PS C:\\> tofu show -json plan\r\n",
        ] {
            assert_eq!(
                read(format!("{above}{json}")),
                Err(NotALog::PlanJson),
                "{above}"
            );
        }
    }
    let fragment = PLAN.split("\n\n").nth(2).unwrap();
    for text in [
        PLAN,
        fragment,
        &format!("Initializing the backend...\n{INITIALIZED}{PLAN}"),
        &stamped(PLAN),
        &stamped(&format!("{INITIALIZED}{PLAN}Job succeeded")),
        &format!("$ terraform plan\n{PLAN}Warning: old"),
    ] {
        assert_eq!(read(text), Err(NotALog::PlanText), "{text}");
    }
}

#[test]
fn a_log_that_holds_a_plan_is_still_a_log() {
    assert_eq!(read(format!("{PLAN}Apply complete!")), Ok(0));
    assert_eq!(read(format!("{PLAN}│ Error: odd")), Ok(1));
    assert_eq!(
        read("{\n  \"format_version\": \"1.0\",\n  \"diagnostics\": []\n}"),
        Ok(0)
    );
}

#[test]
fn text_that_shows_neither_an_error_nor_a_run_is_not_called_clean() {
    for text in [
        "lorem ipsum\n".repeat(2000),
        "$ ./deploy\nsomething broke".to_owned(),
        stamped("dear diary\nit rained"),
        "Warning: 503 Service Unavailable\n\nretrying".to_owned(),
        r#"{"@level":"info","@message":"hello"}"#.to_owned(),
    ] {
        assert_eq!(read(text), Err(NotALog::Unrecognised));
    }
}

#[test]
fn an_error_with_no_heading_is_found_at_the_end_of_any_log() {
    let long = "a_b.c: Refreshing state... [id=1]\ncompiling\n".repeat(2000);
    for error in [
        "429 Too Many Requests",
        "upload failed: AccessDenied: Access Denied",
        "upload failed: a to s3://b/a An error occurred (AccessDenied) when calling the PutObject operation: Access Denied",
        "Unable to locate credentials. You can configure credentials by running \"aws configure\".",
        "The connection to the server localhost:8080 was refused - did you specify the right host or port?",
    ] {
        for before in [
            "WARNING: this is deprecated\n",
            "Warning: this is deprecated\n",
            "a_b.c: Creating...\n",
            INITIALIZED,
            APPLIED,
            PLAN,
            &long,
        ] {
            let log = format!("{before}{error}\n");
            for log in [stamped(&log), log] {
                assert_eq!(outline(&log), [format!("- -: {error}")], "{before:.40}");
            }
        }
        let job = format!("{long}{error}\n##[error]Process completed with exit code 1.\ndone\n");
        assert_eq!(outline(&stamped(&job)), [format!("- -: {error}")]);
    }
}

#[test]
fn powershell_names_the_program_before_its_error() {
    for program in ["terraform", "tofu.exe"] {
        let log = format!("a_b.c: Destroying... [id=1]\n{program} : Error: odd\n");
        assert_eq!(outline(&log), ["delete a_b.c: odd"]);
    }
}

#[test]
fn a_run_that_has_no_end_is_not_called_clean_and_has_no_invented_error() {
    let creating = "a_b.c: Creating...\na_b.c: Still creating... [10s elapsed]\n";
    for log in [
        creating.to_owned(),
        format!("{creating}Killed\n"),
        format!("{creating}a_b.c (local-exec): failed: 403 Forbidden\n"),
        format!("failed: 429 Too Many Requests\n{creating}"),
        stamped(&format!("{INITIALIZED}{PLAN}{creating}")),
        format!("{APPLIED}{creating}"),
        format!("{creating}$ terraform init\n{INITIALIZED}Job succeeded\n"),
        prefixed(creating, "[a] ") + &prefixed(APPLIED, "[b] "),
        format!("{INITIALIZED}a_b.c: Refreshing state... [id=1]\n"),
        "Initializing the backend...\n".to_owned(),
        format!("{APPLIED}Updating (dev):\n +  aws:s3:Bucket b creating (1s)\n"),
        r#"{"@level":"info","@message":"a_b.c: Creating..."}"#.to_owned(),
        r#"{"sequence":1,"resourcePreEvent":{"metadata":{"op":"create","urn":"u"}}}"#.to_owned(),
    ] {
        assert_eq!(read(&log), Err(NotALog::Unfinished), "{log}");
        assert_eq!(watched(&log), 0, "{log}");
    }
}

#[test]
fn what_may_be_an_error_after_a_success_is_pointed_at() {
    for after in [
        "npm ERR! code E401",
        "Killed",
        "* it failed",
        "The provided Etag is not the latest",
        "503 Service Unavailable\ndone",
        "{ \"id\": 1,\n  \"status\": \"Failed\"\n}",
        "curl: (7) Failed to connect: Connection refused\nready",
        &"more than is kept\n".repeat(201),
    ] {
        let log = format!("{APPLIED}{after}");
        let line = 4 + u64::from(after.starts_with('{'));
        assert_eq!(read(&log), Err(NotALog::Unclear(line)), "{after}");
        assert_eq!(watched(&log), 0, "{after}");
    }
}

#[test]
fn a_success_stays_one_whatever_words_are_around_it() {
    for after in [
        "\nOutputs:\n\nnote = \"failed: 429 Too Many Requests\"",
        "\nOutputs:\n\npage = <<EOT\nfailed: 403 Forbidden\nEOT",
        "\nWarning: Check failed\n\nfailed: 503 Service Unavailable",
        "WARNING: failed: 429 Too Many Requests",
        "rerun this command to reinitialize your working directory. If you forget, other\ncommands will detect it",
        "+ curl --fail --connect-timeout 5 localhost/error",
        "test_access_denied PASSED\n12 passed, 0 failed, errors: 0",
        "curl: (7) Failed to connect: Connection refused\nCleaning up orphan processes",
        &"as much as is kept\n".repeat(200),
    ] {
        let log = format!("failed: 429 Too Many Requests\n{APPLIED}{after}");
        for log in [stamped(&log), log] {
            assert_eq!((read(&log), watched(&log)), (Ok(0), 0), "{log}");
        }
    }
    for events in [
        r#"{"@level":"info","@message":"a_b.c: Refreshing state... [id=1]"}
           {"@level":"info","@message":"Plan: 1 to add, 0 to change, 0 to destroy."}"#,
        r#"{"sequence":1,"resourcePreEvent":{"metadata":{"op":"create","urn":"u"}}}
           {"sequence":2,"summaryEvent":{"durationSeconds":1}}"#,
    ] {
        assert_eq!(read(events), Ok(0), "{events}");
    }
}
