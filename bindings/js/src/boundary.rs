//! Values on their way in and out.

use std::str::FromStr;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tsify::{Ts, Tsify};
use unstick_core::UnknownName;
use wasm_bindgen::prelude::*;

// These are in ts/json.ts. Unlike tsify's own conversions, they give JavaScript camelCase keys.
#[wasm_bindgen(js_namespace = imports)]
extern "C" {
    #[wasm_bindgen(js_name = toJson)]
    fn to_json(record: JsValue) -> String;

    #[wasm_bindgen(js_name = fromJson)]
    fn from_json(json: &str) -> JsValue;
}

/// A value, or why the input was refused.
pub type Answer<T> = Result<T, String>;

pub fn refuse(error: impl ToString) -> String {
    error.to_string()
}

pub fn from_js<T: Tsify + DeserializeOwned>(record: Ts<T>) -> Answer<T> {
    serde_json::from_str(&to_json(record.into())).map_err(|error| {
        // The position is in JSON that the caller never saw.
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map(|(cause, _)| cause);
        cause.unwrap_or(&message).to_owned()
    })
}

pub fn to_js<T: Tsify + Serialize>(record: &T) -> Answer<Ts<T>> {
    let json = serde_json::to_string(record).map_err(refuse)?;
    Ok(Ts::new_unchecked(from_json(&json)))
}

/// A word that the user typed, such as an op.
pub fn word<T: FromStr<Err = UnknownName>>(given: Option<String>) -> Answer<Option<T>> {
    given.map(|word| word.parse().map_err(refuse)).transpose()
}
