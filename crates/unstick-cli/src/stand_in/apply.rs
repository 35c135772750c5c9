//! `apply` and `destroy`. Healing between runs needs the approved plan, so a bare command is run
//! as a plan, the engine's own question, and the apply of that plan.

use std::{env, fs};

use unstick_apply::run::{Fault, Leeway, Retelling, Tally};

use super::healing::Healing;
use super::plan_file::PlanFile;
use super::plans::{Plans, may_encrypt};
use super::question::ask;
use super::relay::Show;
use super::run::Run;
use super::session::{LOCK_ONLY, Session};
use super::unhealthy::Unhealthy;

/// How often a bare command starts over because another run wrote the state after its plan.
const MAX_STARTS: u32 = 5;

pub fn run(session: &mut Session) -> anyhow::Result<u8> {
    let arguments = session.arguments;
    let mut sources = session.workdir.sources();
    let saved = arguments
        .saved_plan()
        .map(|path| session.workdir.dir.join(path));
    if let Some(mut plan) = saved.as_deref().and_then(|path| PlanFile::open(path).ok()) {
        // The engine reports a damaged plan better than unstick could.
        let _ = plan.add_sources(&mut sources);
    }
    let bar = arguments.bar_to_planning(&sources, |name| env::var(name).ok());
    let is_unreadable = saved.is_some() && may_encrypt(&sources);
    let has_errored = session.workdir.has_errored_state();
    session.attach(&sources, bar.is_none() && !is_unreadable && !has_errored);
    if has_errored {
        session.console.say("errored.tfstate is here, so the stored state may lack what an earlier run made; push it with `state push` if nobody has, then remove it");
    }
    if let Some(why) = bar {
        let mut unhealthy = Unhealthy::load(session)?;
        unhealthy.watch(session);
        let code = session.run_as_typed(Leeway::LockOnly(&why))?;
        let is_healthy = code != 0 || unhealthy.verify(session, false)?;
        return Ok(if is_healthy { code } else { 1 });
    }
    let plans = Plans::new(session, sources)?;
    let mut healing = Healing::new(session, &plans)?;
    let Some(saved) = saved else {
        return plan_and_apply(session, &mut healing, &plans);
    };
    // The user's file may be overwritten while the apply runs. If it cannot be read, the engine says so.
    let _ = fs::copy(saved, plans.approved());
    plans.learn_secrets(session);
    let (ran, faults) = session.repeat(&Run::AS_TYPED, LOCK_ONLY)?;
    healing.finish(session, ran, faults)
}

fn plan_and_apply(
    session: &mut Session,
    healing: &mut Healing,
    plans: &Plans,
) -> anyhow::Result<u8> {
    let (arguments, approved) = (session.arguments, plans.approved());
    let mut flags = arguments.for_plan();
    flags.extend([
        "-detailed-exitcode".to_owned(),
        format!("-out={}", approved.display()),
    ]);
    let mut plan = Run::of("plan", flags, Show::All);
    for start in 1.. {
        session
            .providers
            .as_ref()
            .inspect(|it| it.expect_another_run(true));
        let (planned, faults) = session.repeat(&plan, Leeway::Repeat)?;
        session
            .providers
            .as_ref()
            .inspect(|it| it.expect_another_run(false));
        plans.learn_secrets(session);
        if planned.failed() {
            return Ok(session.give_up(&planned, &faults));
        }
        if planned.has_changes && !arguments.is_on("auto-approve") && !ask(session) {
            break;
        }
        let (mut ran, faults) = plans.apply(session, &approved, Tally::default(), Show::All)?;
        ran.release(&session.console);
        // The engine's own apply holds the lock from its plan on, and would have met no such error.
        if start == MAX_STARTS || !faults.iter().any(Fault::is_stale_plan) {
            return healing.finish(session, ran, faults);
        }
        session
            .console
            .say("another run changed the state after this plan was made; planning again");
        plan.retelling = Some(Retelling {
            opened: true,
            ..Retelling::default()
        });
    }
    Ok(1)
}
