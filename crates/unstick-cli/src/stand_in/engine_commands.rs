//! The engine's own means of looking at and repairing state.

use std::path::Path;

use anyhow::{Context, ensure};
use unstick_apply::approval::Plan;
use unstick_apply::run::State;

use super::relay::Show;
use super::run::Run;
use super::session::{LOCK_ONLY, Session};

pub fn show_plan(session: &Session, path: &Path) -> anyhow::Result<Plan> {
    query(session, &["show", "-json"], Some(path))
}

pub fn pull_state(session: &Session) -> anyhow::Result<State> {
    query(session, &["state", "pull"], None).context("the state cannot be read")
}

/// OpenTofu lets variables into backends and module sources, and then needs them for any command.
fn query<T: serde::de::DeserializeOwned>(
    session: &Session,
    command: &[&str],
    path: Option<&Path>,
) -> anyhow::Result<T> {
    let with = |flags: Vec<String>| {
        let words = command.iter().map(|&word| word.to_owned()).chain(flags);
        session.query(
            &words
                .chain(path.map(|it| it.display().to_string()))
                .collect::<Vec<_>>(),
        )
    };
    with(Vec::new()).or_else(|error| match early_variables(session) {
        flags if flags.is_empty() => Err(error),
        flags => with(flags),
    })
}

fn early_variables(session: &Session) -> Vec<String> {
    if session.engine.is_tofu() {
        session.arguments.variables()
    } else {
        Vec::new()
    }
}

/// `state` is the one in which the object was seen tainted, before the wait for it.
pub fn untaint(session: &mut Session, address: &str, state: Option<&State>) -> anyhow::Result<()> {
    let unchanged = !session.workdir.backend_changed()
        && state
            .is_some_and(|it| pull_state(session).is_ok_and(|now| now.has_same_at(it, address)));
    ensure!(
        unchanged,
        "{}",
        session
            .halted()
            .unwrap_or("the state has changed while unstick waited")
    );
    let flags = [
        session.arguments.locking(),
        early_variables(session),
        vec!["-no-color".to_owned(), address.to_owned()],
    ];
    let (ran, _) = session.repeat(
        &Run::of("untaint", flags.concat(), Show::Nothing),
        LOCK_ONLY,
    )?;
    ensure!(!ran.failed(), "it is ready, but could not be untainted");
    Ok(())
}
