//! What one failed sending of a call means.

use unstick_core::{Diagnosis, Effect, Failure, Kind, Op, Rules};
use unstick_plugin::{Object, Reply, Sighting, facts};

use super::Target;

/// One sending of a call that failed.
#[derive(Clone)]
pub(crate) struct Attempt {
    /// Each error's summary and detail. They may hold secrets.
    pub errors: Vec<String>,
    pub diagnosis: Diagnosis,
    /// The cause that the provider logged but left out of the error.
    pub cause: Option<String>,
    /// The resource that the provider gave back with the error.
    pub object: Option<Object>,
    pub crashed: bool,
    /// Whether the error itself names the call's first changing request as refused.
    pub names_refusal: bool,
}

/// Of several errors, the one that is least fit for a resend. `request` names the one request
/// that the call is known to make.
pub(super) fn deciding_error<'a>(
    rules: &Rules,
    errors: &'a [String],
    op: Op,
    request: Option<&str>,
) -> Option<(&'a str, Diagnosis)> {
    let diagnose = |error: &'a String| {
        let mut failure = Failure::from(error.as_str());
        let diagnosis = rules.classify(&failure, Some(op));
        // Without an error status, it may be the provider's complaint about a request that worked.
        if request.is_none() || diagnosis.status.is_none_or(|status| status < 400) {
            return (error.as_str(), diagnosis);
        }
        failure.request = request.map(str::to_owned);
        (error.as_str(), rules.classify(&failure, Some(op)))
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
    pub fn of_crash() -> Self {
        Self {
            errors: Vec::new(),
            diagnosis: Diagnosis::of(Kind::Transient),
            cause: None,
            object: None,
            crashed: true,
            names_refusal: false,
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
            ..Self::of_crash()
        }
    }

    /// `None` if the reply has no error.
    pub fn of_reply(
        rules: &Rules,
        target: &Target,
        reply: Reply,
        sightings: &[Sighting],
    ) -> Option<Self> {
        if reply.errors.is_empty() {
            return None;
        }
        let (facts, op) = (target.facts(rules), target.op());
        let holds = |it: &[_]| facts::any_holds(it, &target.call.planned(), &target.provider);
        let is_single = |it: &&Vec<_>| holds(it) && !holds(&facts.single_request_unless);
        let single = facts.single_request.get(&op).filter(is_single);
        let request = single.map(|_| if op == Op::Create { "POST" } else { "PUT" });
        let (_, mut diagnosis) = deciding_error(rules, &reply.errors, op, request)?;
        let names_refusal = request.is_none() && diagnosis.effect == Effect::Refused;

        let logged = facts.log.as_ref().zip(reply.object.as_ref());
        let logged =
            logged.and_then(|(it, made)| facts::logged_state(it, &made.values(), sightings));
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
        if op == Op::Create && reply.object.is_some() {
            diagnosis.effect = Effect::MayHaveHappened;
        }
        Some(Self {
            errors: reply.errors,
            object: reply.object,
            crashed: false,
            names_refusal,
            diagnosis,
            cause,
        })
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

#[cfg(test)]
mod tests {
    use super::*;

    const THROTTLED: &str = "unexpected response code '403': API rate limit exceeded";

    fn decide(errors: &[&str], request: Option<&str>) -> Diagnosis {
        let errors: Vec<_> = errors.iter().map(|&it| it.to_owned()).collect();
        deciding_error(Rules::builtin(), &errors, Op::Create, request)
            .unwrap()
            .1
    }

    #[test]
    fn one_permanent_error_outweighs_a_healable_one() {
        assert!(decide(&[THROTTLED], None).healable);
        assert!(!decide(&[THROTTLED, "no such flavour"], None).healable);
    }

    #[test]
    fn a_bare_refusal_counts_only_for_a_call_of_one_request() {
        assert_eq!(decide(&[THROTTLED], None).effect, Effect::MayHaveHappened);
        assert_eq!(decide(&[THROTTLED], Some("POST")).effect, Effect::Refused);
    }
}
