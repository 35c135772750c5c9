//! `interface FEATURE FILE` prints the seconds that one use takes in Rust, and its answer.

use std::error::Error;
use std::hint::black_box;

use unstick_benches::seconds;
use unstick_check::{Input, ModuleTree, Options, PlanFactsReader, check};
use unstick_core::operation::{Abilities, Event, Goal, Observation, Operation, Spec, Step};
use unstick_core::{Failure, Intent, Op, Rules};
use unstick_logs::explain;

type Answer = Result<String, Box<dyn Error>>;

/// Deletes a resource whose first `refusals` deletes fail, with no time spent asleep.
fn delete(refusals: u32) -> Answer {
    let mut operation = Operation::new(Spec {
        goal: Goal::Delete,
        id: Some("a".into()),
        can: Abilities {
            read: true,
            ..Abilities::default()
        },
        timeout: Some(1e6),
        ..Spec::default()
    })?;
    let (mut now, mut gone) = (0.0, false);
    let mut step = operation.start(now);
    loop {
        let event = match step {
            Step::Finish(outcome) => return Ok(outcome.attempts.to_string()),
            Step::Call { attempt, .. } if attempt <= refusals => Event::Failed {
                failure: Box::new("Another operation is in progress".into()),
                id: None,
            },
            Step::Read { .. } if gone => Event::Absent,
            Step::Read { .. } => Event::Seen(Observation {
                state: Some("ACTIVE".into()),
                ..Observation::default()
            }),
            Step::Sleep(pause) => {
                now += pause.seconds;
                Event::Ok
            }
            _ => {
                gone = true;
                Event::Ok
            }
        };
        step = operation.advance(Rules::builtin(), now, event);
    }
}

fn findings(configuration: Option<&ModuleTree>, plan: Option<&str>) -> Answer {
    let read = |text: &str| {
        let mut reader = PlanFactsReader::new(Rules::builtin());
        reader.push(text.as_bytes())?;
        reader.finish()
    };
    let plan = plan.map(read).transpose()?;
    let input = Input {
        configuration,
        plan: plan.as_ref(),
        now: None,
    };
    let report = check(input, Rules::builtin(), &Options::default())?;
    Ok(report.findings.len().to_string())
}

fn run(feature: &str, text: &str) -> Answer {
    let rules = Rules::builtin();
    Ok(match feature {
        "classify" => {
            let diagnosis = rules.classify(&Failure::from(text), Some(Op::Create));
            diagnosis.kind.to_string()
        }
        "decide" => {
            let verdict = rules.decide("aws.eks_node_group", text, Intent::Delete);
            verdict.decision.to_string()
        }
        "delete" => delete(text.parse()?)?,
        "explain" => explain(rules, text.as_bytes(), None)?.len().to_string(),
        "configuration" => {
            let files = [("main.tf".to_owned(), text.to_owned())];
            findings(Some(&ModuleTree::from_files(".", files)?), None)?
        }
        "plan" => findings(None, Some(text))?,
        _ => return Err(format!("no feature {feature}").into()),
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, feature, path] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: interface FEATURE FILE".into());
    };
    let text = std::fs::read_to_string(path)?;
    let answer = run(feature, &text)?;
    println!("{} {answer}", seconds(|| run(feature, black_box(&text))));
    Ok(())
}
