use proptest::prelude::*;
use unstick_core::Rules;
use unstick_core::secrets::redact;
use unstick_logs::{Scanner, explain};

use crate::{APPLY, APPLY_ERRORS, outline};

/// The marks that the scanner looks for, so that random logs reach every branch.
const PIECES: &str = "\n¦\n¦\n¦\r¦ ¦\t¦╷¦╵¦│ ¦é¦\x1b¦\x1b[0m¦\x1b]¦[0m¦[¦]¦{¦}¦\"¦\\¦:¦* ¦#1 ¦Error: ¦error: ¦ERROR ¦Warning: \
    ¦09:30:00 ¦2026-03-01T09:3¦time=¦ msg=¦a_b.c¦: Destroying...¦with ¦,¦on a line 1:¦##[error]¦Step #¦a:b:C (n):¦**updating failed**\
    ¦Traceback (most recent call last):¦During handling of the above exception¦1 error(s) occurred:¦{\"@level\":\"error\",\"@message\":\"\
    ¦{\"level\":\"error\",\"msg\":\"a\\nb\"}¦token=¦://¦@¦Bearer ¦Command '";

fn any_log() -> impl Strategy<Value = String> {
    let piece = proptest::sample::select(Vec::from_iter(PIECES.split('¦')));
    proptest::collection::vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn where_a_log_is_cut_makes_no_difference(log in any_log(), size in 1..20_usize) {
        let log = format!("{log}\n{APPLY}");
        let mut scanner = Scanner::new(Rules::builtin(), None);
        let mut found = Vec::from_iter(log.as_bytes().chunks(size).flat_map(|chunk| scanner.feed(chunk)));
        found.extend(scanner.finish());
        prop_assert_eq!(Ok(found), explain(Rules::builtin(), log.as_bytes(), None));
    }

    #[test]
    fn no_noise_hides_the_errors_after_it(log in any_log()) {
        let found = outline(&format!("{log}\n$ terraform apply\n{APPLY}"));
        prop_assert!(APPLY_ERRORS.iter().all(|error| found.iter().any(|f| f == error)), "{found:#?}");
    }

    #[test]
    fn redacted_text_is_safe_for_a_terminal(text in any_log()) {
        prop_assert!(!redact(&text).contains(['\x1b', '\r']));
    }
}

#[test]
fn an_error_is_reported_as_soon_as_it_ends() {
    let mut scanner = Scanner::new(Rules::builtin(), None);
    assert_eq!(scanner.feed(APPLY.as_bytes()).len(), 2);
}

#[test]
fn what_is_held_does_not_grow_with_the_log() {
    let endless: [fn(usize) -> String; 5] = [
        |_| "x".repeat(400),
        |n| format!("a_b.c[{n}]: Creating...\n"),
        |n| format!("[unit-{n}] hello\n"),
        |n| {
            format!(
                "{}│ more of one error\n",
                if n == 0 { "╷\n│ Error: x\n" } else { "" }
            )
        },
        |_| "ERROR something odd\nINFO fine\n".to_owned(),
    ];
    for piece in endless {
        let mut scanner = Scanner::new(Rules::builtin(), None);
        let mut held_after = |pieces: std::ops::Range<usize>| {
            pieces.for_each(|n| drop(scanner.feed(piece(n).as_bytes())));
            format!("{scanner:?}").len()
        };
        let (early, late) = (held_after(0..3000), held_after(3000..12_000));
        assert!(late < early + 40_000, "{early} to {late} on {}", piece(1));
    }
}
