//! "No errors" is said only of input that was understood.

use serde_json::json;
use unstick_core::Rules;
use unstick_logs::{LogReader, NotALog};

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
        &format!("$ terraform plan\n{PLAN}Warning: old"),
    ] {
        assert_eq!(read(text), Err(NotALog::PlanText), "{text}");
    }
}

#[test]
fn a_log_that_holds_a_plan_is_still_a_log() {
    assert_eq!(read(format!("{PLAN}Apply complete!")), Ok(0));
    assert_eq!(
        read(format!(
            "Terraform has been successfully initialized!\n{PLAN}"
        )),
        Ok(0)
    );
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
    ] {
        assert_eq!(read(text), Err(NotALog::Unrecognised));
    }
}
