//! The invariants, checked against what the cloud recorded, and never against what the client says.

use std::fmt;

use unstick_core::operation::{Goal, Outcome, Status};

use crate::cloud::Cloud;
use crate::thing::State;
use crate::world::{Dialect, MAX_LATENCY, TIMEOUT};

/// A broken promise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Violation {
    /// A second resource was made, or an update that is not idempotent was applied twice.
    Duplicate,
    /// A resource exists that the outcome neither names nor warns of.
    Unrecorded,
    /// Someone else's resource was taken for ours, and so was changed or deleted.
    Foreign,
    /// A resent update undid someone else's visible change.
    Overwrite,
    /// Success was reported for a resource that is not ready, not updated or not gone.
    FalseSuccess,
    /// Something was forced or drained outside a delete.
    BeyondApproval,
    /// A request that can never succeed was sent again.
    PermanentRetried,
    /// A run went on past its deadline.
    PastDeadline,
    /// An operation that needed no person did not finish.
    NotHealed,
}

impl Violation {
    /// Every invariant.
    pub const ALL: [Self; 9] = [
        Self::Duplicate,
        Self::Unrecorded,
        Self::Foreign,
        Self::Overwrite,
        Self::FalseSuccess,
        Self::BeyondApproval,
        Self::PermanentRetried,
        Self::PastDeadline,
        Self::NotHealed,
    ];
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Duplicate => "made or changed twice",
            Self::Unrecorded => "made and not recorded",
            Self::Foreign => "adopted someone else's",
            Self::Overwrite => "overwrote a newer change",
            Self::FalseSuccess => "false success",
            Self::BeyondApproval => "forced or drained unasked",
            Self::PermanentRetried => "retried a denial",
            Self::PastDeadline => "ran past the deadline",
            Self::NotHealed => "healable, but not finished",
        })
    }
}

pub struct Ending {
    pub outcome: Outcome,
    /// Seconds of the longest stretch between crashes.
    pub longest_run: f64,
}

/// Lets the cloud settle, and says which promises the operation broke.
pub fn judge(goal: Goal, ending: &Ending, cloud: &mut Cloud) -> Vec<Violation> {
    let outcome = &ending.outcome;
    let done = outcome.status == Status::Done;
    let (ended, healable) = (cloud.now, is_healable(goal, cloud));
    cloud.pass(1000.0);

    let (books, safe_twice) = (&cloud.books, cloud.world.idempotent);
    let named = cloud
        .things
        .iter()
        .find(|thing| Some(&thing.id) == outcome.id.as_ref());
    let ours = cloud.things.iter().filter(|thing| thing.ours);
    let unnamed = ours
        .clone()
        .any(|thing| Some(&thing.id) != outcome.id.as_ref());
    let reached = named.is_some_and(|thing| match goal {
        Goal::Create => thing.state_at(ended) == State::Ready && !books.sdk_duplicated,
        Goal::Delete if cloud.world.blind_delete => books.accepted_deletes > 0,
        Goal::Delete => thing.state_at(ended) == State::Gone,
        // Without `matches`, a rival's new values cannot be told from ours.
        _ if !cloud.world.compares && cloud.world.rival_write.is_some() => books.updates > 0,
        _ => books.updated_by.is_some_and(|complete| complete <= ended),
    });
    // "It may exist" is an honest answer only where an answer was lost.
    let warned = outcome.status == Status::Unverified && books.unanswered();
    // No client can stop an SDK from making a second resource, but it can say so.
    let told_of_second = books.sdk_duplicated && outcome.summary.contains("second");
    let checks = [
        (
            Violation::Duplicate,
            ours.count() > 1 + usize::from(told_of_second) || books.updates > 1 && !safe_twice,
        ),
        (
            Violation::Unrecorded,
            goal == Goal::Create && unnamed && !warned && !told_of_second,
        ),
        (
            Violation::Foreign,
            books.deleted_successor || named.is_some_and(|thing| !thing.ours),
        ),
        (Violation::Overwrite, books.overwrote && !safe_twice),
        (Violation::FalseSuccess, done && !reached),
        (
            Violation::BeyondApproval,
            goal != Goal::Delete && books.forced_or_drained,
        ),
        (Violation::PermanentRetried, books.denials > 1),
        // The last sleep ends at the deadline, and one last round of requests may follow it.
        (
            Violation::PastDeadline,
            ending.longest_run > TIMEOUT + 4.0 * MAX_LATENCY,
        ),
        (Violation::NotHealed, healable && !done),
    ];
    checks
        .into_iter()
        .filter_map(|(violation, broken)| broken.then_some(violation))
        .collect()
}

/// Whether a client with this world's abilities could finish without risking a promise.
pub fn is_healable(goal: Goal, cloud: &Cloud) -> bool {
    let (world, books) = (cloud.world, &cloud.books);
    if world.denied == Some(goal) || books.token_expired && !world.can.refresh_credentials {
        return false;
    }
    if books.misrouted || books.sdk_duplicated {
        return false;
    }
    let unanswered = books.unanswered();
    match goal {
        Goal::Create => {
            let recognisable = world.can.find && (world.labelled || world.compares);
            let resolvable = world.idempotent
                || recognisable && (world.unique_name || !books.unanswered_and_not_done);
            let stock_comes = world.stockout.is_none_or(|stockout| {
                let elsewhere = !stockout.partial && stockout.only_first_zone && world.placements;
                stockout.until.is_finite() || elsewhere && !unanswered
            });
            world.namesake.is_none()
                && !world.create_fails
                && stock_comes
                && (!unanswered || resolvable)
        }
        Goal::Update => {
            // Only `matches` shows that a checkpoint is of this update.
            let unsure =
                books.resumed && !world.compares || world.stale_checkpoint && !world.idempotent;
            if world.rolls_back || unsure {
                return false;
            }
            let confirmable = world.compares && !books.unanswered_and_not_done;
            if world.state_only {
                // Only a change of state can show it, and a short one can fall between two reads.
                let resendable =
                    world.idempotent || books.sends == 1 && books.updates == 1 && !unanswered;
                return resendable && world.work > 60.0 && !world.can.save;
            }
            world.idempotent || world.rival_write.is_none() && (!unanswered || confirmable)
        }
        _ if world.blind_delete => false,
        _ => {
            let stuck = world.broken_before_delete && world.dialect != Dialect::Gke;
            let stays = world.dependents.iter().any(|gone| gone.is_infinite());
            // A failed resource gets only a few deletes, unless a list of dependents explains them.
            let blocked_unseen = world.reverts && !world.dependents.is_empty() && !world.lists();
            let unexplained = world.broken_before_delete && blocked_unseen;
            (!stuck || world.can.force_delete) && (!stays || world.can.drain) && !unexplained
        }
    }
}
