//! Keeps the notes of unverified updates in step with what each apply does.

use unstick_core::Op;
use unstick_core::resource_type::may_stop_machine;
use unstick_plugin::values::{is_local_setting, pointed, text_at};

use super::context::Context;
use super::entry::FaultStatus;
use super::fault::Fault;
use super::protocol::Notice;
use super::repeat::Ended;
use crate::engine::type_at;
use crate::provider::Recovered;
use crate::provider::side_step::{SideStep, asks_to_stop, is_running};
use crate::unverified::{Health, Note, Notes, digest, is_rejection, object_key};

const STOPPED: &str =
    "it may have stopped a machine, and no read shows that machine running; start it if it is off";

/// Makes a change to the notes, and has them saved if it is one.
fn edit(context: &mut Context, change: impl FnOnce(&mut Notes, &Context)) {
    let mut notes = context.given.notes.clone();
    change(&mut notes, context);
    if notes != context.given.notes {
        context.given.notes.clone_from(&notes);
        context.notices.push(Notice::SaveNotes(notes));
    }
}

pub(super) fn open_notes(context: &Context) -> Vec<Note> {
    context
        .given
        .notes
        .of(&context.given.place)
        .cloned()
        .collect()
}

/// Forgets the updates that the approved plan shows to be undone: that plan has whatever is left to do.
pub(super) fn note_approval(context: &mut Context) {
    edit(context, |notes, context| {
        let (place, Some(approval)) = (&context.given.place, &context.approval) else {
            return;
        };
        notes.readdress(place, |object| {
            approval.address_of(|it, id| object_key(it, id) == object)
        });
        for note in Vec::from_iter(notes.of(place).cloned()) {
            let Some((before, _)) = approval.values_at(&note.address) else {
                continue;
            };
            let resource_type = type_at(&note.address).unwrap_or_default();
            let runs = is_running(context.given.rules, &resource_type, before);
            if runs {
                notes.note_running(place, &note.address);
            }
            if note.is_undone(before) && (runs || !note.may_be_stopped) {
                notes.forget(place, &note.address);
            }
        }
    });
}

/// Takes in the steps that an apply finished, and the updates that it failed.
pub(super) fn note_apply(context: &mut Context, ended: &Ended) {
    edit(context, |notes, context| {
        let place = &context.given.place;
        let is_noted = !notes.is_empty();
        for (address, op) in ended.progress.finished().filter(|_| is_noted) {
            if op == Op::Update {
                let approval = context.approval.as_ref();
                let sent = approval
                    .map(|it| it.changes_at(address))
                    .unwrap_or_default();
                notes.note_update(place, address, &sent);
            } else if op == Op::Create {
                notes.forget(place, address);
            }
        }
        let failed = ended.faults.iter().filter(|it| it.op == Op::Update);
        failed
            .map(|it| note_of(context, it))
            .filter(Note::is_open)
            .for_each(|it| notes.add(it));
    });
}

fn note_of(context: &Context, fault: &Fault) -> Note {
    let resource_type = fault.resource_type().unwrap_or_default();
    let address = fault
        .address
        .clone()
        .unwrap_or_else(|| resource_type.clone());
    let approval = context.approval.as_ref();
    let known = match (
        &fault.incident,
        approval.and_then(|it| it.values_at(&address)),
    ) {
        (Some(incident), _) => {
            let (call, before) = (&incident.target.call, incident.target.prior());
            let left = incident.left_in_state().unwrap_or_else(|| before.clone());
            let mut changed = call.changes();
            changed.retain(|path| pointed(&left, path) != pointed(&before, path));
            Some((before, call.planned(), changed))
        }
        (None, Some((before, after))) => {
            let changed = approval
                .map(|it| it.changes_at(&address))
                .unwrap_or_default();
            Some((before.clone(), after.clone(), changed))
        }
        (None, None) => None,
    };
    let mut note = Note {
        place: context.given.place.clone(),
        kind: Some(fault.diagnosis.kind),
        address,
        object: String::new(),
        health: Health::Required,
        changed: Default::default(),
        before: None,
        may_be_stopped: false,
    };
    match known {
        Some((before, after, mut changed)) => {
            let asked = fault.incident.as_ref().map(|it| it.target.call.changes());
            let asked = asked.unwrap_or_else(|| changed.clone());
            changed.retain(|path| !is_local_setting(path, pointed(&after, path)));
            note.object = text_at(&before, "id")
                .map_or_else(String::new, |id| object_key(&resource_type, &id));
            note.health = Health::after(
                context.given.rules,
                &resource_type,
                &after,
                &fault.diagnosis,
            );
            let last = fault.incident.as_ref().map(|it| &it.last);
            let is_unseen = last.is_none_or(|it| it.evidence.is_none())
                && may_stop_machine(&resource_type)
                && is_running(context.given.rules, &resource_type, &before);
            note.may_be_stopped = !asks_to_stop(&asked)
                && (is_unseen || last.is_some_and(|it| it.side_step == SideStep::LeftStopped));
            let sent = |path: &String| (path.clone(), digest(&after, [path]));
            note.changed = changed.iter().map(sent).collect();
            note.before = Some(digest(&before, note.changed.keys()));
        }
        None if is_rejection(&fault.diagnosis) => note.health = Health::NotInQuestion,
        // Even a refused update can leave its values in state, and nothing says which they are.
        None => {}
    }
    note
}

/// Notes that the update of `fault` has been verified in this same command.
pub(super) fn note_verified(context: &mut Context, fault: &Fault) {
    let Some((address, incident)) = fault.address.as_ref().zip(fault.incident.as_ref()) else {
        return;
    };
    edit(context, |notes, context| {
        let (place, target) = (&context.given.place, &incident.target);
        notes.note_verified(place, address, &target.call.changes());
        // One that was running is verified only if it still is.
        if is_running(
            context.given.rules,
            incident.resource_type(),
            &target.prior(),
        ) {
            notes.note_running(place, address);
        }
    });
}

/// Takes in what became of each open note, and says whether all are settled. `is_complete` says
/// that the last run refreshed everything, so that an object which it did not see is gone.
pub(super) fn conclude(
    context: &mut Context,
    answers: Vec<Option<Recovered>>,
    is_complete: bool,
) -> bool {
    let (mut settled, is_targeted) = (true, context.is_targeted());
    for (note, answer) in open_notes(context).into_iter().zip(answers) {
        let (status, outcome) = match answer {
            Some(_) if note.may_be_stopped => (FaultStatus::Unverified, STOPPED.to_owned()),
            Some(Recovered::Ready) => {
                (FaultStatus::Healed, "the update is now verified".to_owned())
            }
            Some(Recovered::Pending(outcome, _)) => (FaultStatus::Pending, outcome.summary),
            Some(Recovered::StaleCredentials) => (
                FaultStatus::Pending,
                "the credentials went stale".to_owned(),
            ),
            Some(Recovered::Unverified(why)) => (FaultStatus::Unverified, why),
            _ if is_targeted => continue,
            _ if is_complete && context.is_gone(&note) => {
                edit(context, |notes, _| notes.remove(&note));
                continue;
            }
            _ => (
                FaultStatus::Unverified,
                "this command could not read it".to_owned(),
            ),
        };
        let next = (status != FaultStatus::Healed).then(|| {
            let or = if note.may_be_stopped { "" } else { " or updated again" };
            format!(
                "Each apply fails until it is verified{or}. If you have checked it yourself, remove its entry from {}.",
                context.given.notes_path
            )
        });
        context
            .summary
            .earlier_update(&note, status, &outcome, next);
        if status == FaultStatus::Healed {
            edit(context, |notes, _| notes.remove(&note));
        } else {
            settled = false;
        }
    }
    settled
}

impl Context<'_> {
    fn is_targeted(&self) -> bool {
        let flags = ["target", "target-file", "exclude", "exclude-file"];
        let is_given = |flag: &&str| self.given.arguments.values(flag).next().is_some();
        self.approval
            .as_ref()
            .map_or_else(|| flags.iter().any(is_given), |it| it.is_targeted())
    }

    /// Whether a refresh that did not see the note's object shows it to be gone. One with no id
    /// is never seen, so only the plan can tell.
    fn is_gone(&self, note: &Note) -> bool {
        !note.object.is_empty()
            || self
                .approval
                .as_ref()
                .is_some_and(|it| !it.keeps(&note.address))
    }
}
