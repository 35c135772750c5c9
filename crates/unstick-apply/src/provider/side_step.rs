//! Requests with which an update only prepares for its change, such as one that stops a machine.
//! The provider undoes them at the end of the same call, but not in a later one.

use serde_json::Value;
use unstick_core::{Op, Rules};
use unstick_plugin::Call;
use unstick_plugin::ledger::{Exchange, Ledger};
use unstick_plugin::sent::Requests;
use unstick_plugin::values::{attribute_of, is_blank, pointed, squashed};

use super::evidence::{Fate, fate_of};
use super::keeping;

/// How the name of a request begins if it starts a machine, and if it takes a setting away.
const STARTS: [&str; 3] = ["start", "poweron", "resume"];
const REMOVES: [&str; 4] = ["delete", "remove", "untag", "disable"];

/// Whether a failed update sent a change that is for none of its values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(crate) enum SideStep {
    NotSeen,
    /// That was its only change, so it may have the values in a form of its own.
    Possible,
    Likely,
    /// It stopped a machine, and was not seen to start it again.
    LeftStopped,
}

impl SideStep {
    /// A doubt is enough to hold back, so a request counts even if its answer is not known, or it
    /// may be another call's.
    pub fn of(rules: &Rules, call: &Call, ledger: &Ledger) -> Self {
        if call.op() != Op::Update {
            return Self::NotSeen;
        }
        let changes = ledger.exchanges.iter().filter(|it| it.is_change);
        let mut sent = changes
            .clone()
            .filter(|it| fate_of(rules, it) != Some(Fate::Refused));
        let stops = sent.clone().enumerate().filter(|it| it.1.is_stop());
        let is_undone = |(at, stop)| sent.clone().skip(at).any(|it| undoes(it, stop));
        match stops.map(is_undone).min() {
            Some(true) => return Self::Likely,
            Some(false) => return Self::LeftStopped,
            None => {}
        }
        match sent.find(|it| !has_a_value(call, it)) {
            None => Self::NotSeen,
            Some(step) if changes.clone().all(|it| it.is_like(step)) => Self::Possible,
            Some(_) => Self::Likely,
        }
    }
}

/// Whether `request` has started the machine that `stop` stopped.
fn undoes(request: &Exchange, stop: &Exchange) -> bool {
    let machine = |it: &Exchange| Some(it.path().rsplit_once(['/', ':'])?.0.to_owned());
    request.begins_with(&STARTS) && request.result().is_some() && machine(request) == machine(stop)
}

/// Whether the resource's `values` show it to be switched on.
pub(crate) fn is_running(rules: &Rules, resource_type: &str, values: &Value) -> bool {
    let table = rules.resource(resource_type);
    table.and_then(|it| it.is_running(values)) == Some(true)
}

/// Whether the update of the values at `paths` may be meant to stop the resource.
pub(crate) fn asks_to_stop(paths: &[String]) -> bool {
    paths.iter().any(|it| it.contains("stat"))
}

fn has_a_value(call: &Call, request: &Exchange) -> bool {
    // Every request has the rest of the URL, whose words may be those of a tag by chance.
    let query = request
        .url
        .split(['?', '&'])
        .skip(1)
        .filter(|it| !it.starts_with("api-version="));
    let own = Exchange {
        url: query.fold(request.name().to_owned(), |url, it| url + " " + it),
        ..request.clone()
    };
    let (paths, planned, name) = (call.changes(), call.planned(), squashed(request.name()));
    let removes = |path: &String| {
        let mut words = attribute_of(path).split('_').filter(|it| it.len() > 3);
        is_blank(pointed(&planned, path)) && words.any(|it| name.contains(it))
    };
    is_for_any(call, &Requests::of([&own]), &paths)
        || (request.begins_with(&REMOVES) && paths.iter().any(removes))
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

#[cfg(test)]
mod tests {
    use serde_json::json;
    use unstick_plugin::Method;
    use unstick_plugin::ledger::Response;

    use super::*;

    fn after(requests: &[(&str, &str)], prior: Value, planned: Value) -> SideStep {
        let exchange = |&(url, body): &(&str, &str)| Exchange {
            method: "POST".to_owned(),
            url: url.to_owned(),
            body: body.into(),
            is_change: true,
            response: Response::Given {
                status: 200,
                retry_after: None,
                body: "".into(),
            },
            ..Exchange::default()
        };
        let ledger = Ledger {
            exchanges: requests.iter().map(exchange).collect(),
            ..Ledger::default()
        };
        let call = Call::of(Method::Apply, "acme_machine", &prior, &planned);
        SideStep::of(Rules::builtin(), &call, &ledger)
    }

    #[test]
    fn a_word_of_the_url_is_no_value() {
        let requests = [
            ("/groups/a/compute/web/quiesce?api-version=1", ""),
            (
                "/groups/a/compute/web?api-version=1",
                r#"{"size": "large"}"#,
            ),
        ];
        for (old, new) in [
            (json!({"version": "7", "team": "b1"}), json!({"team": "b1"})),
            (json!({"group": "ops", "team": "b1"}), json!({"team": "b1"})),
            (json!({"tier": "general"}), json!({"tier": "compute"})),
        ] {
            let prior = json!({"size": "small", "tags": old});
            let planned = json!({"size": "large", "tags": new});
            assert_eq!(after(&requests, prior, planned), SideStep::Likely);
        }
    }

    #[test]
    fn a_stop_counts_whatever_it_mentions() {
        for url in ["/web/powerOff", "/web:stop", "/StopInstances"] {
            let found = after(
                &[(url, "large")],
                json!({"size": "small"}),
                json!({"size": "large"}),
            );
            assert_eq!(found, SideStep::LeftStopped, "{url}");
        }
    }

    #[test]
    fn only_a_later_start_of_that_machine_undoes_a_stop() {
        for (urls, expected) in [
            (["/web/stop", "/web/start"], SideStep::Likely),
            (["/web/stop", "/db/start"], SideStep::LeftStopped),
            (["/web/start", "/web/stop"], SideStep::LeftStopped),
        ] {
            let found = after(&urls.map(|it| (it, "")), json!({"n": 1}), json!({"n": 2}));
            assert_eq!(found, expected, "{urls:?}");
        }
    }

    #[test]
    fn the_removal_of_a_setting_is_no_side_step() {
        let requests = [("/DeleteRetentionPolicy", ""), ("/Rename", "new")];
        let prior = json!({"retention_in_days": 7, "name": "old"});
        let planned = json!({"retention_in_days": 0, "name": "new"});
        assert_eq!(after(&requests, prior, planned), SideStep::NotSeen);
    }
}
