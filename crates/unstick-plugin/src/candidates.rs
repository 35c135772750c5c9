//! The ids that a resource may be imported by, for a type of which nothing is known.

use serde_json::{Value, json};
use unstick_core::resource_type::fits;
use unstick_core::secrets::is_secret_name;

use crate::identity::has_generated_id;
use crate::ledger::{Exchange, HttpBody};
use crate::sent::Requests;
use crate::values::text_at;

const MAX_FROM_ANSWER: usize = 6;
const MAX_NAMES: usize = 4;
/// The last words of the settings that an id may be made of.
const NAME_WORDS: [&str; 13] = [
    "name",
    "id",
    "arn",
    "identifier",
    "alias",
    "bucket",
    "group",
    "key",
    "repository",
    "role",
    "rule",
    "url",
    "user",
];
/// What providers join the parts of an id with.
const SEPARATORS: [&str; 5] = ["/", ":", ",", "_", "|"];

/// An id to try. Asking a provider to import it changes nothing.
#[derive(Clone, PartialEq, Eq)]
pub struct Candidate {
    /// The id.
    pub id: String,
    /// Where it is from.
    pub origin: IdOrigin,
}

/// Where a [`Candidate`] is from, which says what it proves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IdOrigin {
    /// The create or its answer has it, but another create might make a resource with another.
    Exchange,
    /// The create asked for this path, and no second resource can have it.
    Address,
    /// It is put together from the settings, or stands in the error.
    Guess,
}

/// The ids that the create of `planned` may have made or met, the likeliest first. `create` is its
/// first changing request, and `unique` has the patterns of those that choose their resource's path.
pub fn candidates(
    planned: &Value,
    create: Option<&Exchange>,
    unique: &[String],
    errors: &[String],
) -> Vec<Candidate> {
    let names = names_in(planned);
    let addresses = create
        .filter(|_| !unique.is_empty())
        .map(|it| addresses(it, planned))
        .unwrap_or_default();
    let is_chosen = |it: &Exchange| {
        unique
            .iter()
            .any(|pattern| fits(pattern, &format!("{} {}", it.method, it.url)))
    };
    let origin = match addresses.first() {
        _ if !create.is_some_and(is_chosen) => IdOrigin::Exchange,
        // The provider has drawn it, and would draw another for a second create.
        Some(id) if has_generated_id(&json!({"id": id, "settings": planned})) => IdOrigin::Exchange,
        _ => IdOrigin::Address,
    };
    let answered = create.map(in_answer).unwrap_or_default();
    let quoted = errors.iter().flat_map(|it| quoted_in(it)).take(MAX_NAMES);
    let pairs = names
        .iter()
        .flat_map(|first| names.iter().map(move |second| (first, second)));
    let joined = pairs
        .filter(|it| !std::ptr::eq(it.0, it.1))
        .flat_map(|(a, b)| SEPARATORS.map(|it| format!("{a}{it}{b}")));
    let guesses = names.iter().cloned().chain(quoted).chain(joined);
    let mut all = [
        (origin, addresses),
        (IdOrigin::Exchange, answered),
        (IdOrigin::Guess, guesses.collect()),
    ];
    if origin != IdOrigin::Address {
        all.swap(0, 1);
    }
    let mut found = Vec::<Candidate>::new();
    for (origin, ids) in all {
        for id in ids {
            if !found.iter().any(|it| it.id == id) {
                found.push(Candidate { id, origin });
            }
        }
    }
    found
}

/// The settings that an id may be made of. An id goes into a URL, so no other is tried.
pub fn names_in(values: &Value) -> Vec<String> {
    named(values).map(|it| it.1).collect()
}

/// Whether `found` is what `planned` names, and not something else that a guess has hit upon.
pub fn has_names_of(found: &Value, planned: &Value) -> bool {
    let is_shown = |(path, name): (&str, String)| {
        let [own, name] =
            [text_at(found, path)?, name].map(|it| it.trim_end_matches('.').to_lowercase());
        Some(
            own == name || own.ends_with(&format!("/{name}")) || name.ends_with(&format!("/{own}")),
        )
    };
    named(planned).filter_map(is_shown).reduce(|a, b| a && b) == Some(true)
}

fn named(values: &Value) -> impl Iterator<Item = (&str, String)> {
    let is_name = |key: &&String| {
        let last = key.rsplit('_').next().unwrap_or_default();
        NAME_WORDS.contains(&last) && (*key == "key" || (last != "key" && !is_secret_name(key)))
    };
    let keys = values
        .as_object()
        .into_iter()
        .flatten()
        .map(|it| it.0)
        .filter(is_name);
    let keys = keys.map(String::as_str).filter(|&it| it != "name");
    let paths = ["name", "metadata.0.name", "metadata.0.namespace"]
        .into_iter()
        .chain(keys);
    let texts = paths.filter_map(|it| Some((it, text_at(values, it)?)));
    texts
        .filter(|it| !it.1.contains(char::is_whitespace))
        .take(MAX_NAMES)
}

/// The path of what `create` makes: its own, or the collection's with the name after it.
fn addresses(create: &Exchange, planned: &Value) -> Vec<String> {
    let decoded = |it: &str| {
        percent_encoding::percent_decode_str(it)
            .decode_utf8_lossy()
            .into_owned()
    };
    let path = decoded(create.path());
    let query = create.url.split_once('?').unwrap_or_default().1.split('&');
    let mut parameters = query.filter_map(|it| it.split_once('='));
    let chosen = parameters.find(|it| it.0.ends_with("Id") && it.0 != "requestId");
    let named = || text_at(planned, "name").or_else(|| text_at(planned, "metadata.0.name"));
    let path = match (
        &*create.method,
        chosen.map(|it| decoded(it.1)).or_else(named),
    ) {
        ("PUT", _) => path,
        ("POST", Some(name)) if Requests::of([create]).mention(&name) && !path.contains(':') => {
            format!("{path}/{name}")
        }
        _ => return Vec::new(),
    };
    // Google's ids leave out the API's version, and those of Kubernetes all but two names.
    let parts = Vec::from_iter(path.split('/'));
    match parts[..] {
        _ if let Some((_, rest)) = path.split_once("/projects/") => {
            vec![format!("projects/{rest}")]
        }
        ["", "api" | "apis", .., "namespaces", space, _, name] => vec![format!("{space}/{name}")],
        ["", "api" | "apis", .., name] => vec![name.to_owned()],
        _ => vec![path.clone()],
    }
}

/// The ids in the answer to `create`, other than those that the request itself gave.
fn in_answer(create: &Exchange) -> Vec<String> {
    let (body, request) = (
        HttpBody::parse(create.result().unwrap_or_default()),
        Requests::of([create]),
    );
    let new = body.ids().filter(|it| !request.mention(it));
    let forms = new.take(MAX_FROM_ANSWER).flat_map(|it| {
        // Route 53 answers `/hostedzone/Z1` for `Z1`.
        let short = it
            .strip_prefix('/')
            .and_then(|it| it.split_once('/'))
            .map(|it| it.1);
        [it].into_iter().chain(short.filter(|it| !it.contains('/')))
    });
    forms.map(str::to_owned).collect()
}

fn quoted_in(error: &str) -> impl Iterator<Item = String> {
    let parts = error.split(['"', '(', ')']).skip(1).step_by(2);
    let is_id =
        |it: &&str| it.len() > 2 && !it.contains(char::is_whitespace) && !it.starts_with("http");
    parts.filter(is_id).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::Response;

    fn ids(origin: IdOrigin, planned: &Value, request: &str, answer: &str) -> Vec<String> {
        let [method, url, body] = Vec::from_iter(request.splitn(3, ' '))[..] else {
            panic!()
        };
        let create = Exchange {
            method: method.into(),
            url: url.into(),
            body: body.into(),
            response: Response::Given {
                status: 200,
                retry_after: None,
                body: answer.into(),
            },
            ..Exchange::default()
        };
        let all = candidates(planned, Some(&create), &["*".to_owned()], &[]).into_iter();
        all.filter(|it| it.origin == origin)
            .map(|it| it.id)
            .collect()
    }

    #[test]
    fn an_address_is_in_the_form_that_its_provider_imports() {
        let planned = json!({"name": "a"});
        for (request, id) in [
            (
                "PUT /subscriptions/s/things/a?api-version=1 {}",
                "/subscriptions/s/things/a",
            ),
            (
                "POST /compute/v1/projects/p/global/things {\"name\":\"a\"}",
                "projects/p/global/things/a",
            ),
            (
                "POST /v1/projects/p/secrets?secretId=b {}",
                "projects/p/secrets/b",
            ),
            ("POST /apis/apps/v1/namespaces/n/deployments \u{3}a", "n/a"),
            ("POST /api/v1/namespaces \u{3}a", "a"),
        ] {
            assert_eq!(ids(IdOrigin::Address, &planned, request, ""), [id]);
        }
    }

    #[test]
    fn an_id_that_the_request_gave_is_not_taken_for_a_new_one() {
        let answer = "<R><requestId>1</requestId><sourceId>snap-old</sourceId><snapshotId>snap-new</snapshotId></R>";
        let found = ids(
            IdOrigin::Exchange,
            &json!({}),
            "POST / Action=Copy&Source=snap-old",
            answer,
        );
        assert_eq!(found, ["snap-new"]);
    }

    #[test]
    fn no_secret_goes_into_an_id() {
        let planned = json!({"role": "r", "policy_arn": "p", "password": "x", "secret_key": "x", "value": "x"});
        let found = ids(IdOrigin::Guess, &planned, "POST / ", "");
        assert!(found.contains(&"r/p".to_owned()) && !found.concat().contains('x'));
    }
}
