//! The user's `drain` command, for a blocked delete that the middleware did not see.

use std::thread;

use anyhow::{Context, bail};
use unstick_apply::approval::Approval;
use unstick_apply::run::Fault;
use unstick_core::config::Command;

use super::session::Session;
use crate::process::{GLANCE, Output, Script};

pub fn run(session: &Session, approval: &Approval, fault: &Fault) -> anyhow::Result<()> {
    let resource_type = fault.resource_type().unwrap_or_default();
    let address = fault.address.as_deref().unwrap_or_default();
    let config = &session.setup.config;
    let settings = config.settings(Some(&resource_type));
    let environment = Command::environment(
        &resource_type,
        fault.op,
        approval.public_values(address),
        &fault.diagnosis.blockers,
    );
    session
        .console
        .say(&format!("delete {address}: running the drain command"));
    let mut script = Script::start(
        settings.drain.as_ref().context("no drain command is set")?,
        config.directory.as_ref().unwrap_or(&session.workdir.dir),
        environment,
        Output::Shown,
        session.mask.clone(),
    )?;
    let deadline = session.now() + settings.spec(0).deadline();
    while session.halted().is_none() && session.now() < deadline {
        if let Some(ending) = script.poll() {
            return ending.map(drop).context("the drain command failed");
        }
        thread::sleep(GLANCE);
    }
    bail!("the drain command did not finish in time")
}
