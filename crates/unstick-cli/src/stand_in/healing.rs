//! The loop between runs: look, repair, plan again, and apply that plan if it is within the approval.

use std::collections::BTreeMap;

use anyhow::ensure;
use unstick_apply::approval::Approval;
use unstick_apply::run::{Fault, Leeway, Planner, State, Tally, rule_out};
use unstick_core::Op;

use super::console::printable;
use super::drain;
use super::engine_commands::{pull_state, untaint};
use super::entry::Status;
use super::journal;
use super::plans::Plans;
use super::relay::Show;
use super::run::Ran;
use super::session::Session;
use super::unhealthy::Unhealthy;
use crate::middleware::Recovery;

/// How often new credentials are fetched for one look at a resource.
const MAX_REFRESHES: u32 = 3;

pub struct Healing<'a> {
    plans: &'a Plans,
    /// What the failed runs did.
    earlier: Tally,
    /// The ids of the objects that the next plan imports, by address.
    imports: BTreeMap<String, String>,
    unhealthy: Unhealthy,
}

impl<'a> Healing<'a> {
    pub fn new(session: &Session, plans: &'a Plans) -> anyhow::Result<Self> {
        Ok(Self {
            plans,
            earlier: Tally::default(),
            imports: BTreeMap::new(),
            unhealthy: Unhealthy::load(session)?,
        })
    }

    /// Takes the command from the end of its first apply to its exit code.
    pub fn finish(
        &mut self,
        session: &mut Session,
        mut ran: Ran,
        mut faults: Vec<Fault>,
    ) -> anyhow::Result<u8> {
        let mut planner = session.planner();
        let mut approval = None;
        while ran.failed() {
            let next = self.next_plan(session, &mut planner, &mut approval, &ran, &mut faults);
            if !matches!(next, Ok(true)) {
                ran.release(&session.console);
                let why = next.err().map(|error| format!("{error:#}"));
                session.journal.failed(
                    &faults,
                    &ran.incidents,
                    session.halted().or(why.as_deref()),
                );
                return Ok(ran.code);
            }
            let seen = journal::keys(&faults, &ran.incidents);
            let next = self.plans.next();
            (ran, faults) = self
                .plans
                .apply(session, &next, self.earlier, Show::UntilError)?;
            // Errors that the user has just seen are shown again only if they end the command.
            if !ran.failed() || !journal::keys(&faults, &ran.incidents).is_subset(&seen) {
                ran.release(&session.console);
            }
        }
        session.journal.all_healed();
        Ok(
            if self.unhealthy.is_empty() || self.verify_earlier(session, approval)? {
                ran.code
            } else {
                1
            },
        )
    }

    /// Whether the updates that earlier commands left unhealthy are healthy now.
    fn verify_earlier(
        &mut self,
        session: &mut Session,
        approval: Option<Approval>,
    ) -> anyhow::Result<bool> {
        let approval = approval.map_or_else(|| self.plans.read_approval(session), Ok)?;
        self.unhealthy.watch(session);
        let (planned, _) = session.repeat(&self.plans.plan(session, &approval)?, Leeway::Repeat)?;
        ensure!(
            !planned.failed(),
            "cannot check the resources that an earlier apply left unhealthy"
        );
        self.unhealthy.verify(session, !approval.is_targeted())
    }

    /// Heals the faults of `ran`, and says whether there is now a plan to apply.
    fn next_plan(
        &mut self,
        session: &mut Session,
        planner: &mut Planner,
        approval: &mut Option<Approval>,
        ran: &Ran,
        faults: &mut Vec<Fault>,
    ) -> anyhow::Result<bool> {
        self.unhealthy.add(faults)?;
        let never_began = faults.iter().any(Fault::is_lock);
        if never_began || rule_out(faults) || session.halted().is_some() {
            return Ok(false);
        }
        ensure!(
            !session.workdir.has_errored_state(),
            "errored.tfstate is here, so nothing is retried"
        );
        let approval = match approval {
            Some(approval) => approval,
            None => approval.insert(self.plans.read_approval(session)?),
        };
        approval.spend(&ran.progress);
        ran.progress
            .finished()
            .for_each(|(_, op)| self.earlier.count(op));
        let state = faults
            .iter()
            .any(Fault::is_tainted)
            .then(|| pull_state(session))
            .transpose()?;
        *faults = session.faults(ran, Some(approval), state.as_ref());
        // Only now may each have its address.
        self.unhealthy.add(faults)?;
        let Some(inquiries) = planner.triage(faults, Leeway::Within(approval)) else {
            return Ok(false);
        };
        session.journal.retrying(faults, &ran.incidents);
        let asked = faults
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| inquiries.contains(index));
        self.inquire(
            session,
            approval,
            ran,
            asked.map(|(_, fault)| fault).collect(),
            state.as_ref(),
        )?;
        let Some(retry) = planner.pace(faults, session.now()) else {
            return Ok(false);
        };
        for fault in retry.drains.iter().filter_map(|&index| faults.get(index)) {
            drain::run(session, approval, fault)?;
        }
        session.wait(&retry, faults, &ran.incidents);
        self.plans.plan_within(session, approval, &self.imports)?;
        Ok(true)
    }

    /// Asks the providers what became of each fault's object, and keeps those that are verified.
    fn inquire(
        &mut self,
        session: &mut Session,
        approval: &mut Approval,
        ran: &Ran,
        mut open: Vec<&mut Fault>,
        state: Option<&State>,
    ) -> anyhow::Result<()> {
        for cause in open
            .iter()
            .filter_map(|fault| journal::cause(fault, &ran.incidents))
        {
            let cause = session.mask.secrets().hide(&cause);
            session.console.say(&printable(&cause));
        }
        for refreshes in 0.. {
            let incident =
                |fault: &&mut Fault| journal::incident_of(fault, &ran.incidents).cloned();
            let incidents = open.iter().filter_map(incident).collect();
            let recoveries = session.providers.as_ref().map(|it| it.recover(incidents));
            session.console.end_waits();
            let mut stale = Vec::new();
            for (fault, recovery) in open.into_iter().zip(recoveries.unwrap_or_default()) {
                if matches!(recovery, Recovery::StaleCredentials) && refreshes < MAX_REFRESHES {
                    stale.push(fault);
                } else {
                    self.settle(session, approval, fault, recovery, state)?;
                }
            }
            if stale.is_empty() {
                break;
            }
            // Planning reads the credentials anew and hands them to the provider; the plan itself is not used.
            session.run(&self.plans.plan(session, approval)?)?;
            open = stale;
        }
        Ok(())
    }

    fn settle(
        &mut self,
        session: &mut Session,
        approval: &mut Approval,
        fault: &mut Fault,
        recovery: Recovery,
        state: Option<&State>,
    ) -> anyhow::Result<()> {
        let address = fault.address.clone().unwrap_or_default();
        if !matches!(recovery, Recovery::Pending { .. }) && session.halted().is_none() {
            self.unhealthy.forget(&address)?;
        }
        match recovery {
            Recovery::Ready => {
                if fault.is_tainted() {
                    untaint(session, &address, state)?;
                }
                approval.keep(&address, None);
                self.keep(fault);
                session.journal.kept(fault);
            }
            Recovery::Adopt { import_id } => {
                approval.keep(&address, Some(&import_id));
                self.keep(fault);
                session
                    .journal
                    .found(fault, Status::Pending, &[], Some(&import_id));
                self.imports.insert(address, import_id);
            }
            Recovery::Absent => {}
            Recovery::Pending { outcome, import_id } => {
                session.journal.found(
                    fault,
                    Status::Pending,
                    &outcome.pending,
                    import_id.as_deref(),
                );
                fault.stop = Some(outcome.summary);
            }
            Recovery::NotOurs { import_id } => {
                session
                    .journal
                    .found(fault, Status::Failed, &[], Some(&import_id));
                fault.stop = Some(
                    "its name is taken, and nothing shows that this run made what has it"
                        .to_owned(),
                );
            }
            Recovery::StaleCredentials => {
                fault.stop = Some("fresh credentials were refused too".to_owned())
            }
            Recovery::Unverified { reason } => {
                session.journal.found(fault, Status::Unverified, &[], None);
                fault.stop = Some(reason);
            }
        }
        Ok(())
    }

    fn keep(&mut self, fault: &mut Fault) {
        fault.kept = true;
        if fault.op == Op::Update || fault.is_tainted() {
            self.earlier.count(fault.op);
        }
    }
}
