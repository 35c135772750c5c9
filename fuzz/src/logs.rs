//! A log, for `explain` and for the run that watches an apply.

use unstick_apply::engine::{OutputRewriter, RunProgress};
use unstick_core::Rules;
use unstick_core::config::Command;
use unstick_logs::{LogGroups, LogReader, explain};

pub fn run(data: &[u8]) {
    let whole = explain(Rules::builtin(), data, None);

    let mut reader = LogReader::new(Rules::builtin(), None);
    let fed = crate::pieces(data).map(|piece| reader.feed(piece));
    let streamed = Result::<Vec<_>, _>::from_iter(fed)
        .and_then(|found| Ok([found.concat(), reader.finish()?].concat()));
    assert_eq!(whole, streamed, "the cuts changed the result");
    let findings = streamed.unwrap_or_default();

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
