//! What a call's ledger proves.

use unstick_core::{Diagnosis, Effect, Failure, Kind, Op, Rules};
use unstick_plugin::facts;
use unstick_plugin::ledger::{Exchange, HttpBody, Ledger, Response};
use unstick_plugin::sent::Requests;

use super::Target;

/// What became of one changing request, or of all those of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    /// Nothing was changed.
    Refused,
    Accepted,
    /// It was sent, and no answer says whether it took effect.
    Unanswered,
}

/// What the ledger of a call that failed proves. It may hold secrets.
#[derive(Clone)]
pub(crate) struct CallEvidence {
    /// Accepted if any change was, and refused only if all were.
    pub fate: Fate,
    /// The first change that was not refused, or else the first. For a create, that is the create.
    pub first: Option<Exchange>,
    /// The changes that were accepted.
    pub accepted: Requests,
    pub accepted_actions: Vec<String>,
    /// The last change and its fate, unless that was accepted.
    pub unfinished: Option<(Requests, Fate)>,
    /// Whether a read found nothing at the path of the first change, just before it.
    pub name_was_free: bool,
    /// Whether the cloud kept answering, so that it was the provider that gave up.
    pub gave_up_waiting: bool,
    /// Whether the last accepted change began an operation, which the call never saw to its end.
    pub left_running: bool,
}

/// The diagnosis of a request's answer, or of the lack of one.
pub(super) fn diagnose(rules: &Rules, exchange: &Exchange, op: Op) -> Diagnosis {
    let Response::Given {
        status,
        retry_after,
        body,
    } = &exchange.response
    else {
        return Diagnosis::of(Kind::Transient);
    };
    let headers = retry_after
        .iter()
        .map(|it| ("Retry-After".to_owned(), it.clone()));
    let failure = Failure {
        message: HttpBody::parse(body)
            .complaint()
            .unwrap_or_else(|| body.to_string()),
        status: Some(*status),
        headers: headers.collect(),
        // Which of the call's requests it is does not bear on what became of that one.
        request: Some(if op == Op::Delete { "DELETE" } else { "POST" }.to_owned()),
        ..Failure::default()
    };
    rules.classify(&failure, Some(op))
}

/// `None` if its answer is not known.
pub(super) fn fate_of(rules: &Rules, exchange: &Exchange) -> Option<Fate> {
    match exchange.response {
        Response::Unknown => None,
        Response::Given {
            status: 200..300, ..
        } => Some(Fate::Accepted),
        // A gateway sends these two, whatever became of the request.
        Response::Given {
            status: 408 | 499, ..
        } => Some(Fate::Unanswered),
        Response::Given {
            status: 400..500, ..
        } => Some(Fate::Refused),
        Response::Given { status: 500.., .. }
            if diagnose(rules, exchange, Op::Create).effect == Effect::Refused =>
        {
            Some(Fate::Refused)
        }
        _ => Some(Fate::Unanswered),
    }
}

impl CallEvidence {
    pub fn was_create_accepted(&self) -> bool {
        self.first.as_ref().is_some_and(|it| it.result().is_some())
    }

    /// `None` if the ledger proves nothing. `error` is the call's own, with its diagnosis.
    pub fn of(
        rules: &Rules,
        target: &Target,
        ledger: &Ledger,
        error: (&str, &Diagnosis),
    ) -> Option<Self> {
        let (facts, op) = (target.facts(rules), target.op());
        let format = facts.requests.as_deref().filter(|_| op != Op::Read)?;
        let mut exchanges = ledger.exchanges.clone();
        if facts::any_holds(
            &facts.no_read_back,
            &target.call.planned(),
            &target.provider,
        ) {
            exchanges.retain(|it| it.is_change);
        }
        if facts.hides_redirects && op == Op::Create {
            doubt_last(&mut exchanges, error);
        } else {
            answer_last(&mut exchanges, error);
        }
        let last = exchanges.iter().rfind(|it| it.is_certain)?;
        let changes = exchanges.iter().filter(|it| it.is_change);
        let changes = Vec::from_iter(changes.map(|it| (it, fate_of(rules, it))));
        let mut own = Vec::from_iter(changes.iter().filter(|it| it.0.is_certain));
        if let (Op::Delete, Some(&&(delete, _))) = (op, own.last()) {
            // What clears the way for a delete can be done again.
            own.retain(|it| it.0.is_like(delete));
        }
        let any = |fate| own.iter().any(|it| it.1 == Some(fate));
        let is_refused = |it: &(&Exchange, _)| {
            it.1 == Some(Fate::Refused)
                || (op == Op::Delete && it.1 == Some(Fate::Accepted) && it.0.is_certain)
        };
        // The error must be of this request, or the call has made others that are not logged.
        let explains = last.result().is_none()
            && last
                .status()
                .zip(error.1.status)
                .is_none_or(|it| it.0 == it.1);
        let failed_early = format.complete
            && last.status() != Some(404)
            && !matches!(last.response, Response::Unknown);
        // If no answer has the error's status, some answer has been taken for another's.
        let may_be_it = |it: &Exchange| it.status().is_none_or(|it| Some(it) == error.1.status);
        if error.1.status.is_some_and(|it| it >= 400) && !exchanges.iter().any(may_be_it) {
            return None;
        }
        let fate = if any(Fate::Accepted) {
            Fate::Accepted
        } else if any(Fate::Unanswered) {
            Fate::Unanswered
        } else if !ledger.is_cut
            && explains
            && changes.iter().all(is_refused)
            && (last.is_change || (failed_early && own.is_empty()))
        {
            Fate::Refused
        } else {
            return None;
        };
        let first = own
            .iter()
            .find(|it| it.1 != Some(Fate::Refused))
            .or(own.first())
            .map(|it| it.0);
        let accepted = own
            .iter()
            .filter(|it| it.1 == Some(Fate::Accepted))
            .map(|it| it.0);
        let was_free = |create: &Exchange| {
            let before = exchanges
                .iter()
                .take_while(|it| !(it.is_change && it.is_like(create)));
            let read = before
                .filter(|it| it.path() == create.path() && it.method == "GET")
                .last();
            create.method == "PUT" && read.is_some_and(|it| it.status() == Some(404))
        };
        let unfinished = own.last().filter(|it| it.1 != Some(Fate::Accepted));
        let certain = Vec::from_iter(exchanges.iter().filter(|it| it.is_certain));
        Some(Self {
            fate,
            name_was_free: first.is_some_and(was_free),
            first: first.cloned(),
            accepted_actions: accepted.clone().map(|it| it.action.clone()).collect(),
            accepted: Requests::of(accepted),
            unfinished: unfinished.map(|it| {
                let is_lost = |other: &&(&Exchange, _)| {
                    other.0.is_like(it.0)
                        && other.1 != Some(Fate::Refused)
                        && other.1 != Some(Fate::Accepted)
                };
                (
                    Requests::of([it.0]),
                    if own.iter().any(is_lost) {
                        Fate::Unanswered
                    } else {
                        Fate::Refused
                    },
                )
            }),
            gave_up_waiting: ends_in_a_wait(&certain),
            left_running: ends_in_an_operation(&certain),
        })
    }
}

/// Whether the last request was answered well, or is a poll that the provider's timeout cut short.
fn ends_in_a_wait(exchanges: &[&Exchange]) -> bool {
    match exchanges {
        [.., before, last] if last.status().is_none() => {
            !last.is_change && last.is_like(before) && before.result().is_some()
        }
        _ => exchanges.last().is_some_and(|it| it.result().is_some()),
    }
}

/// Whether the last request began an operation, or polled one that a change had begun.
fn ends_in_an_operation(exchanges: &[&Exchange]) -> bool {
    let begins_one = |it: &&Exchange| {
        let answer = it.result().filter(|_| it.is_change);
        answer.is_some_and(|it| HttpBody::parse(it).is_operation())
    };
    exchanges.last().is_some_and(|last| {
        let is_poll = !last.is_change && last.path().contains("/operations/");
        begins_one(last) || (is_poll && exchanges.iter().any(begins_one))
    })
}

/// Takes the call's error for the answer to its last request, if that is not known.
fn answer_last(exchanges: &mut [Exchange], (text, diagnosis): (&str, &Diagnosis)) {
    // Without an error status, it may be the provider's complaint about a request that worked.
    if let Some(last) = exchanges.last_mut().filter(|it| it.is_certain)
        && let (Response::Unknown, Some(status @ 400..)) = (&last.response, diagnosis.status)
    {
        last.response = Response::Given {
            status,
            retry_after: None,
            body: text.into(),
        };
    }
}

/// A create may have worked and been redirected to a read, whose error the provider then gives as its
/// own. So no status answers the create, and a failure to connect must name the create's own URL.
fn doubt_last(exchanges: &mut [Exchange], (text, diagnosis): (&str, &Diagnosis)) {
    if let Some(last) = exchanges
        .last_mut()
        .filter(|it| it.is_certain && it.is_change)
        && diagnosis.status.is_none()
        && !text.contains(&format!("\"{}\"", last.url))
    {
        last.response = Response::Missing;
    }
}
