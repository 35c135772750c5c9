//! Telling a provider's instances (its aliases) apart across runs, which the protocol does not.

use prost::Message;
use prost::bytes::Bytes;
use serde_json::Value;
use unstick_core::secrets::is_credential_name;

use super::wire::ConfigureRequest;

/// The call that configured one instance of a provider. It holds credentials.
#[derive(Clone, PartialEq, Eq)]
pub struct ProviderConfig {
    /// Tells one run of Terraform from another.
    pub run: u64,
    /// The request, as Terraform sent it.
    pub request: Bytes,
}

impl ProviderConfig {
    /// The provider block's values.
    pub fn values(&self) -> Value {
        let config = ConfigureRequest::decode(self.request.clone())
            .ok()
            .and_then(|request| request.config);
        config.map(|config| config.value()).unwrap_or_default()
    }

    fn without_credentials(&self) -> Value {
        let mut values = self.values();
        strip(&mut values);
        values
    }
}

fn strip(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(strip),
        Value::Object(fields) => {
            fields.retain(|key, _| !is_credential_name(key));
            fields.values_mut().for_each(strip);
        }
        _ => {}
    }
}

/// The latest configuration in `history` of the instance that `own` configured.
///
/// That is one which differs only in its credentials. Where two instances in a run differ only in
/// theirs, they may be two accounts and nothing says which is which, so `own` is the answer.
pub fn newest_configuration<'a>(
    own: &'a ProviderConfig,
    history: &'a [ProviderConfig],
) -> &'a ProviderConfig {
    let settings = own.without_credentials();
    let alike: Vec<_> = history
        .iter()
        .filter(|other| other.without_credentials() == settings)
        .collect();
    let has_twin = |one: &ProviderConfig| {
        alike
            .iter()
            .any(|other| other.run == one.run && other.values() != one.values())
    };
    match alike.last() {
        Some(newest) if !has_twin(own) && !has_twin(newest) => newest,
        _ => own,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::wire::Dynamic;
    use super::*;

    fn configured(run: u64, host: &str, token: &str) -> ProviderConfig {
        let config = Some(Dynamic::packing(&json!({"host": host, "token": token})));
        let request = ConfigureRequest { config }.encode_to_vec().into();
        ProviderConfig { run, request }
    }

    fn token(history: &[ProviderConfig]) -> Value {
        newest_configuration(&history[0], history).values()["token"].clone()
    }

    #[test]
    fn a_renewed_token_is_found_among_other_aliases() {
        let history = [
            configured(1, "a", "old"),
            configured(2, "a", "new"),
            configured(2, "b", "other"),
        ];
        assert_eq!(token(&history), "new");
    }

    #[test]
    fn aliases_that_differ_only_in_credentials_are_never_mixed_up() {
        let history = [
            configured(1, "a", "mine"),
            configured(2, "a", "new"),
            configured(2, "a", "theirs"),
        ];
        assert_eq!(token(&history), "mine");
        let history = [
            configured(1, "a", "mine"),
            configured(1, "a", "theirs"),
            configured(2, "a", "new"),
        ];
        assert_eq!(token(&history), "mine");
    }
}
