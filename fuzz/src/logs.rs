//! A log, for `explain` and for the run that watches an apply.

use unstick_apply::engine::{OutputRewriter, RunProgress};
use unstick_core::Rules;
use unstick_core::config::Command;
use unstick_logs::{LogGroups, Scanner, explain};

pub fn run(data: &[u8]) {
    let whole = explain(Rules::builtin(), data, None);

    let mut scanner = Scanner::new(Rules::builtin(), None);
    let mut streamed = Vec::from_iter(crate::pieces(data).flat_map(|piece| scanner.feed(piece)));
    streamed.extend(scanner.finish());
    assert!(
        whole.is_err() || whole.as_ref() == Ok(&streamed),
        "the cuts changed the result"
    );
    let findings = streamed;

    let (count, mut groups) = (findings.len() as u64, LogGroups::default());
    let lines = 1..=data.split(|&byte| byte == b'\n').count() as u64;
    for finding in findings {
        assert!(lines.contains(&finding.line));
        assert!(!finding.message.contains(['\x1b', '\r']));
        groups.add(finding);
    }
    assert_eq!(
        count,
        groups.into_vec().iter().map(|it| it.count).sum::<u64>()
    );

    let (mut progress, mut rewriter) = (RunProgress::default(), OutputRewriter::default());
    for line in String::from_utf8_lossy(data).lines() {
        Command::state_in(line);
        progress.note(line);
        rewriter.rewrite(line, line);
    }
}
