//! Values on their way in and out.

use std::str::FromStr;

use serde::Serialize;
use serde::de::DeserializeOwned;
use unstick_core::{Failure, UnknownName};

/// A value, or why the input was refused.
pub type Answer<T> = Result<T, String>;

pub fn refuse(error: impl ToString) -> String {
    error.to_string()
}

pub fn from_json<T: DeserializeOwned>(json: &str) -> Answer<T> {
    serde_json::from_str(json).map_err(|error| {
        // The position is in JSON that the caller never saw.
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map(|(cause, _)| cause);
        cause.unwrap_or(&message).to_owned()
    })
}

pub fn to_json(value: &impl Serialize) -> Answer<String> {
    serde_json::to_string(value).map_err(refuse)
}

pub fn word<T: FromStr<Err = UnknownName>>(given: Option<String>) -> Answer<Option<T>> {
    given.map(|word| word.parse().map_err(refuse)).transpose()
}

/// An error and then its causes, each as `[message, status, code, class, request, resent]` followed by
/// the names and values of its headers. Lists are quicker and smaller to read than a record.
pub fn failure(json: &str) -> Answer<Box<Failure>> {
    let mut cause = None;
    for link in from_json::<Vec<Vec<String>>>(json)?.into_iter().rev() {
        let mut fields = link.into_iter();
        let mut given = || fields.next().filter(|field| !field.is_empty());
        cause = Some(Box::new(Failure {
            message: given().unwrap_or_default(),
            status: given().and_then(|status| status.parse().ok()),
            code: given(),
            class: given(),
            request: given(),
            resent: given().is_some(),
            headers: std::iter::from_fn(|| fields.next().zip(fields.next())).collect(),
            cause,
            ..Failure::default()
        }));
    }
    Ok(cause.unwrap_or_default())
}
