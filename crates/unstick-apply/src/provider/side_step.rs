//! Requests with which an update only prepares for its change, such as one that stops a machine.
//! The provider undoes them at the end of the same call, but not in a later one.

use unstick_core::{Op, Rules};
use unstick_plugin::Call;
use unstick_plugin::ledger::Ledger;
use unstick_plugin::sent::Requests;
use unstick_plugin::values::{is_blank, pointed};

use super::evidence::{Fate, fate_of};
use super::keeping;

/// Whether a failed update sent a change that has none of its values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SideStep {
    NotSeen,
    /// That was its only change, so it may have the values in a form of its own.
    Alone,
    BesideOthers,
}

impl SideStep {
    /// A doubt is enough to hold back, so a request counts even if its answer is not known, or it
    /// may be another call's.
    pub fn of(rules: &Rules, call: &Call, ledger: &Ledger) -> Self {
        if call.op() != Op::Update {
            return Self::NotSeen;
        }
        let (paths, changes) = (
            call.changes(),
            ledger.exchanges.iter().filter(|it| it.is_change),
        );
        let mut sent = changes
            .clone()
            .filter(|it| fate_of(rules, it) != Some(Fate::Refused));
        match sent.find(|it| !is_for_any(call, &Requests::of([*it]), &paths)) {
            None => Self::NotSeen,
            Some(step) if changes.clone().all(|it| it.is_like(step)) => Self::Alone,
            Some(_) => Self::BesideOthers,
        }
    }
}

/// Whether `step` sends the new value at one of `paths`, or takes away the old one.
pub(super) fn is_for_any(call: &Call, step: &Requests, paths: &[String]) -> bool {
    let (prior, planned) = (
        call.prior().map(|it| it.values()).unwrap_or_default(),
        call.planned(),
    );
    paths.iter().any(|it| {
        keeping::is_for(step, &planned, it)
            || (is_blank(pointed(&planned, it)) && step.mention_key(it))
            || step.carry(&prior, it)
    })
}
