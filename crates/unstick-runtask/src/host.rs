//! Where requests may go, and which of them may carry a token.

use super::Error;

/// The one HCP Terraform or Terraform Enterprise installation that gets tokens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HcpHost {
    origin: String,
}

impl HcpHost {
    /// HCP Terraform's host.
    pub const DEFAULT: &'static str = "app.terraform.io";

    /// Reads `name`, `name:port` or `https://name`. Plain `http://` is for loopback alone.
    pub fn parse(given: &str) -> Result<Self, Error> {
        let given = given.trim().trim_end_matches('/');
        let scheme = if given.contains("://") {
            ""
        } else {
            "https://"
        };
        let url = format!("{scheme}{given}");
        match split(&url) {
            Some((origin, "")) if is_secure(&origin) || is_loopback(&origin) => Ok(Self { origin }),
            _ => Err(Error::new(
                "the host must be a name such as app.terraform.io, with no path; http:// is allowed only for loopback",
            )),
        }
    }

    /// The scheme, name and port.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// Whether a request to `url` may carry a token.
    pub fn owns(&self, url: &str) -> bool {
        split(url).is_some_and(|(origin, _)| origin == self.origin)
    }

    /// Whether a storage link that this host gave out may be fetched, with no token.
    pub fn may_follow(&self, url: &str) -> bool {
        split(url).is_some_and(|(origin, _)| {
            is_secure(&origin) || is_loopback(&origin) && is_loopback(&self.origin)
        })
    }
}

/// The origin of `url` and the rest. Anything that URL parsers could read in two ways (user
/// names, backslashes, escapes, spaces) is refused rather than interpreted.
fn split(url: &str) -> Option<(String, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._:[]".contains(&byte);
    if authority.is_empty() || !authority.bytes().all(plain) {
        return None;
    }
    let origin = format!("{scheme}://{authority}").to_ascii_lowercase();
    let default_port = if is_secure(&origin) { ":443" } else { ":80" };
    let origin = origin.strip_suffix(default_port).unwrap_or(&origin);
    Some((origin.to_owned(), path))
}

fn is_secure(origin: &str) -> bool {
    origin.starts_with("https://")
}

fn is_loopback(origin: &str) -> bool {
    let names = ["http://127.0.0.1", "http://localhost", "http://[::1]"];
    let mut ports = names.iter().filter_map(|name| origin.strip_prefix(name));
    ports.any(|port| port.is_empty() || port.starts_with(':'))
}
