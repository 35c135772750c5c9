//! `.terraform.lock.hcl`.

use serde_json::Value;

use crate::parse_file;

/// A lock file that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the lock file is not valid: {0}")]
pub struct LockError(String);

/// One provider's entry in the lock file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Locked {
    /// The source address, as `host/namespace/type`.
    pub source: String,
    /// The selected version.
    pub version: String,
    /// The checksums that its package may have.
    pub hashes: Vec<String>,
}

impl Locked {
    /// Whether a file of this name in the package is one that Terraform would run.
    pub fn is_executable(&self, file_name: &str) -> bool {
        let provider_type = self.source.rsplit('/').next().unwrap_or_default();
        let rest = file_name.strip_prefix("terraform-provider-");
        let rest = rest.and_then(|rest| rest.strip_prefix(provider_type));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.']))
    }
}

/// The providers that the lock file `text` selects.
pub fn parse_lock_file(text: &str) -> Result<Vec<Locked>, LockError> {
    let blocks = parse_file(text.trim_start_matches('\u{feff}'), 0)
        .map_err(|fault| LockError(format!("line {}: {}", fault.line, fault.message)))?;
    let entries = blocks
        .iter()
        .filter(|block| block.kind == "provider")
        .map(|block| {
            let hashes = block.attribute("hashes").map(|hashes| &hashes.literal);
            entry(block.label(0), block.text("version")?, hashes)
        });
    let entries: Option<Vec<Locked>> = entries.collect();
    entries.ok_or_else(|| LockError("a provider lacks a proper address or version".to_owned()))
}

fn entry(source: &str, version: &str, hashes: Option<&Value>) -> Option<Locked> {
    // Both become a path, which must stay inside the providers' directory.
    let plain =
        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.contains(['/', '\\']);
    let proper = source.split('/').count() == 3 && source.split('/').all(plain) && plain(version);
    let hashes = hashes.and_then(Value::as_array).into_iter().flatten();
    proper.then(|| Locked {
        source: source.to_owned(),
        version: version.to_owned(),
        hashes: hashes
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOCK: &str = "# Maintained automatically.\n\nprovider \"example.com/acme/cloud\" {\n  version = \"1.2.3\"\n  hashes = [\n    \"h1:a=\",\n    \"zh:b\",\n  ]\n}\n";

    #[test]
    fn entries_are_read_however_the_file_was_saved() {
        let clean = parse_lock_file(LOCK).unwrap();
        assert_eq!(clean[0].source, "example.com/acme/cloud");
        assert_eq!(clean[0].version, "1.2.3");
        assert_eq!(clean[0].hashes, ["h1:a=", "zh:b"]);
        let saved = format!("\u{feff}{}", LOCK.replace('\n', "\r\n"));
        assert_eq!(parse_lock_file(&saved).unwrap(), clean);
    }

    #[test]
    fn an_entry_cannot_point_outside_the_providers_directory() {
        assert!(parse_lock_file(&LOCK.replace("acme", "..")).is_err());
        assert!(parse_lock_file(&LOCK.replace("1.2.3", "1/../..")).is_err());
        assert!(parse_lock_file("provider {").is_err());
    }

    #[test]
    fn the_executable_is_named_for_the_provider() {
        let locked = parse_lock_file(LOCK).unwrap().remove(0);
        assert!(locked.is_executable("terraform-provider-cloud_v1.2.3_x5"));
        assert!(locked.is_executable("terraform-provider-cloud"));
        assert!(!locked.is_executable("terraform-provider-cloudy"));
        assert!(!locked.is_executable("LICENSE.txt"));
    }
}
