//! What one failed sending of a call means.

use unstick_core::resource_type::may_stop_machine;
use unstick_core::{Diagnosis, Effect, Kind, Op, Rules};
use unstick_plugin::ledger::{Exchange, HttpBody, Ledger, Response};
use unstick_plugin::{Object, Reply, VANISHED, facts};

use super::Target;
use super::evidence::{CallEvidence, Fate, diagnose};
use super::side_step::SideStep;

/// What SDKs put just before the cloud's words.
const LAYERS: [&str; 3] = ["api error ", "googleapi: ", "with error: "];

/// One sending of a call that failed.
#[derive(Clone)]
pub(crate) struct Attempt {
    /// Each error's summary and detail. They may hold secrets.
    pub errors: Vec<String>,
    pub diagnosis: Diagnosis,
    /// The cause that the provider logged but left out of the error.
    pub cause: Option<String>,
    /// The words of the cloud's last answer, if that was an error. They may hold secrets.
    pub answer: Option<String>,
    /// The resource that the provider gave back with the error.
    pub object: Option<Object>,
    pub crashed: bool,
    /// Whether the error itself names the call's first changing request as refused.
    pub names_refusal: bool,
    /// What the provider's log proves.
    pub evidence: Option<Box<CallEvidence>>,
    pub side_step: SideStep,
}

/// Of several errors, the one that is least fit for a resend.
pub(super) fn deciding_error<'a>(
    rules: &Rules,
    errors: &'a [String],
    op: Op,
) -> Option<(&'a str, Diagnosis)> {
    let diagnose = |error: &'a String| {
        (
            error.as_str(),
            rules.classify(&error.as_str().into(), Some(op)),
        )
    };
    let all: Vec<_> = errors.iter().map(diagnose).collect();
    let refused = all.iter().all(|it| it.1.effect == Effect::Refused);
    let (error, mut diagnosis) = all.into_iter().min_by_key(|it| it.1.healable)?;
    if !refused {
        diagnosis.effect = Effect::MayHaveHappened;
    }
    Some((error, diagnosis))
}

impl Attempt {
    pub fn of_crash(side_step: SideStep) -> Self {
        Self {
            errors: Vec::new(),
            diagnosis: Diagnosis::of(Kind::Transient),
            cause: None,
            answer: None,
            object: None,
            crashed: true,
            names_refusal: false,
            evidence: None,
            side_step,
        }
    }

    /// A call that was never sent. The driver cancels it, and this is what the engine then prints.
    pub fn of_withheld(mut diagnosis: Diagnosis) -> Self {
        let errors = vec!["Request cancelled".to_owned()];
        diagnosis.effect = Effect::Refused;
        Self {
            errors,
            diagnosis,
            crashed: false,
            ..Self::of_crash(SideStep::NotSeen)
        }
    }

    /// `None` if the call succeeded.
    pub fn of_reply(rules: &Rules, target: &Target, reply: Reply, ledger: &Ledger) -> Option<Self> {
        let (facts, op) = (target.facts(rules), target.op());
        let has_vanished = reply.errors.is_empty() && reply.has_failed(&target.call);
        let (error, mut diagnosis) = match has_vanished {
            true => (VANISHED, rules.classify(&VANISHED.into(), Some(op))),
            false => deciding_error(rules, &reply.errors, op)?,
        };
        let evidence = CallEvidence::of(rules, target, ledger, (error, &diagnosis));
        let fate = evidence
            .as_ref()
            .map(|it| it.fate)
            .filter(|&it| !has_vanished || it != Fate::Refused);
        let side_step = SideStep::of(rules, &target.call, ledger);
        if side_step >= SideStep::Likely
            || (op == Op::Update && may_stop_machine(target.call.type_name()))
        {
            diagnosis.effect = Effect::MayHaveHappened;
        }
        let names_refusal = fate.is_none() && diagnosis.effect == Effect::Refused;
        let last = ledger.certain().next_back().filter(|it| it.has_failed());
        diagnosis.retry_after = diagnosis
            .retry_after
            .or_else(|| diagnose(rules, last?, op).retry_after);

        let logged = facts.log.as_ref().zip(reply.object.as_ref());
        let logged = logged
            .and_then(|(it, made)| facts::logged_state(it, &made.values(), &ledger.sightings));
        let cause = logged.and_then(|it| it.message);
        let is_vague = matches!(
            diagnosis.kind,
            Kind::FailedState | Kind::WaitTimeout | Kind::Unknown
        );
        if let Some(cause) = cause.as_deref().filter(|_| is_vague)
            && let fuller = rules.classify(&cause.into(), Some(op))
            && matches!(fuller.kind, Kind::Capacity | Kind::Quota | Kind::Denied)
        {
            diagnosis = fuller;
            diagnosis.effect = Effect::MayHaveHappened;
        }
        // The provider's own resend meets what its lost request made, and that loss is the fault.
        let lost = evidence
            .as_ref()
            .filter(|it| it.fate == Fate::Unanswered && diagnosis.kind == Kind::AlreadyExists);
        if let Some(create) = lost.and_then(|it| it.first.as_ref()) {
            diagnosis = diagnose(rules, create, op);
        }
        let is_read_back = ledger.certain().next_back().is_some_and(|it| !it.is_change);
        if op == Op::Create
            && fate == Some(Fate::Accepted)
            && diagnosis.kind == Kind::NotFound
            && is_read_back
        {
            diagnosis = rules.classify(&VANISHED.into(), Some(op));
        }
        let has_made = op == Op::Create && reply.object.is_some() && fate != Some(Fate::Refused);
        diagnosis.effect = match fate {
            Some(Fate::Refused) => Effect::Refused,
            None if !has_made && !has_vanished => diagnosis.effect,
            _ => Effect::MayHaveHappened,
        };
        Some(Self {
            errors: if has_vanished {
                vec![VANISHED.to_owned()]
            } else {
                reply.errors
            },
            object: reply.object.filter(|_| has_made || op != Op::Create),
            // That a request ran the user's code does not show what became of that.
            evidence: evidence
                .filter(|_| fate.is_some_and(|it| it == Fate::Refused || !target.runs_code(rules)))
                .map(Box::new),
            answer: last.and_then(complaint_in),
            crashed: false,
            names_refusal,
            side_step,
            diagnosis,
            cause,
        })
    }

    /// Whether it is a create that reported success, but could not read back what it had made.
    pub fn has_vanished(&self) -> bool {
        self.errors == [VANISHED]
    }

    pub fn fate(&self) -> Option<Fate> {
        self.evidence.as_ref().map(|it| it.fate)
    }

    /// The cloud's own words. They may hold secrets.
    pub fn complaint(&self) -> Option<String> {
        self.cause
            .clone()
            .or_else(|| self.answer.clone())
            .or_else(|| Some(last_words(self.errors.first()?)))
    }

    /// Whether its change may have been made. A name that is taken is no sign of that.
    pub fn is_in_doubt(&self) -> bool {
        self.diagnosis.effect != Effect::Refused && self.diagnosis.kind != Kind::AlreadyExists
    }

    /// Whether the cloud gave no answer of its own, so that only a gateway can have answered.
    pub fn is_unanswered(&self) -> bool {
        matches!(self.diagnosis.kind, Kind::Transient | Kind::WaitTimeout)
            && matches!(self.diagnosis.status, None | Some(408 | 502 | 504))
    }
}

/// The words of an answer that is an error.
pub(super) fn complaint_in(exchange: &Exchange) -> Option<String> {
    match &exchange.response {
        Response::Given { body, .. } => {
            HttpBody::parse(body).complaint().as_deref().map(last_words)
        }
        _ => None,
    }
}

/// The end of an error, since each layer puts its own words before those of the cloud.
fn last_words(error: &str) -> String {
    let text = HttpBody::parse(
        error
            .find('{')
            .and_then(|at| error.get(at..))
            .unwrap_or_default(),
    )
    .complaint();
    let text = text.as_deref().unwrap_or(error);
    LAYERS
        .iter()
        .fold(text, |text, it| text.rsplit(it).next().unwrap_or(text))
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_permanent_error_outweighs_a_healable_one() {
        let is_healable = |errors: &[&str]| {
            let errors = Vec::from_iter(errors.iter().map(|&it| it.to_owned()));
            deciding_error(Rules::builtin(), &errors, Op::Create)
                .unwrap()
                .1
                .healable
        };
        assert!(is_healable(&["API rate limit exceeded"]));
        assert!(!is_healable(&[
            "API rate limit exceeded",
            "no such flavour"
        ]));
    }

    #[test]
    fn the_clouds_own_words_are_found_behind_the_providers() {
        for error in [
            "deleting Subnet (s): operation error EC2: DeleteSubnet, api error Busy: Try later.",
            r#"unexpected response code '409': {"code": "Busy", "message": "Try later."}"#,
        ] {
            assert_eq!(last_words(error), "Busy: Try later.");
        }
    }
}
