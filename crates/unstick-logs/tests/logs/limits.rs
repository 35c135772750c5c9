//! Each limit on a log in docs/limits.md, just within it and just past it.

use unstick_core::Kind;
use unstick_logs::LogGroups;

use crate::scan;

const CAUSE: &str = "503 Service Unavailable";

fn kinds(log: &str) -> Vec<Kind> {
    scan(log).iter().map(|found| found.diagnosis.kind).collect()
}

#[test]
fn the_rest_of_a_long_line_is_skipped() {
    let log = |length: usize| format!("Error: {} {CAUSE}\n", "a".repeat(length - CAUSE.len() - 8));
    assert_eq!(kinds(&log(1 << 20)), [Kind::Transient]);
    assert_eq!(kinds(&log((1 << 20) + CAUSE.len())), [Kind::Unknown]);
}

#[test]
fn the_middle_of_a_long_error_is_skipped() {
    let log = |half| format!("│ Error: {0} {CAUSE} {0}\n", "a".repeat(half));
    assert_eq!(kinds(&log(16_360)), [Kind::Transient]);
    assert_eq!(kinds(&log(16_384)), [Kind::Unknown]);
}

#[test]
fn an_error_with_no_closing_mark_ends() {
    let log = |lines| format!("Error: a\n{}{CAUSE}\n", "a\n".repeat(lines));
    assert_eq!(kinds(&log(118)), [Kind::Transient]);
    assert_eq!(kinds(&log(120)), [Kind::Unknown]);
}

#[test]
fn a_bare_error_may_have_any_length() {
    for length in [16_000, 16_384, 100_000, 3 << 20] {
        for padding in ["a".repeat(length), "    at a.b(c)\n".repeat(length / 14)] {
            for log in [format!("{CAUSE}\n{padding}"), format!("{padding}\n{CAUSE}")] {
                assert_eq!(kinds(&log), [Kind::Transient], "{length}");
            }
        }
    }
    assert_eq!(kinds(&"odd ".repeat(9000)), [Kind::Unknown]);
}

#[test]
fn errors_past_the_last_group_share_one() {
    let groups = |errors| {
        let (mut groups, mut found) = (LogGroups::default(), scan("Error: a").remove(0));
        for _ in 0..errors {
            found.message.push('z');
            groups.add(found.clone());
        }
        groups.into_vec().len()
    };
    assert_eq!([groups(500), groups(600)], [500, 501]);
}
