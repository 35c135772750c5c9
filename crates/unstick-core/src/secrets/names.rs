//! What a name says about its value. Case and separators make no difference.
//!
//! Three questions share these words, each wider than the last, since a wrong "yes" costs less:
//! [`is_secret_name`], [`is_credential_name`] and [`may_name_secret`].

/// A name that ends in one of these holds a secret.
#[rustfmt::skip]
const SECRET: &[&str] = &[
    "accesskey", "accountkey", "apikey", "authorization", "clientkey", "cookie", "credential",
    "passphrase", "passwd", "password", "privatekey", "pwd", "secret", "secretkey",
    "secretstring", "sig", "signature", "token",
];
/// A setting that ends in one of these proves who calls, though in a sentence the word is prose.
const CREDENTIAL: &[&str] = &["credentials", "clientcertificate", "clientcertificatedata"];
/// A name that has one of these often holds a secret.
#[rustfmt::skip]
const SUSPECT: &[&str] = &[
    "auth", "bearer", "cert", "certificate", "cred", "creds", "dsn", "jwt", "key", "keys",
    "kubeconfig", "licence", "license", "pass", "pat", "pem", "pfx", "psk", "pw", "sas",
    "sensitive", "webhook", "connectionstring",
];
/// A name that ends in one of these says where or which something is.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "address", "arn", "dir", "directory", "endpoint", "file", "filename", "host", "hostname",
    "id", "ids", "ip", "location", "name", "names", "namespace", "ocid", "path", "port",
    "project", "region", "user", "username", "version", "zone",
];

/// Whether a field of this name holds a secret, surely enough to hide its value in any text.
pub fn is_secret_name(name: &str) -> bool {
    // As a word of its own, since "bypass" ends so too.
    let last_word = name.rsplit_once(['_', '-']).map_or("", |(_, last)| last);
    last_word.eq_ignore_ascii_case("pass") || ends_in(name, SECRET)
}

/// Whether a provider's setting of this name says who calls, and not which cloud, account or
/// cluster is called. A `kubeconfig` or a CA certificate names the cluster, so it is not one.
pub fn is_credential_name(name: &str) -> bool {
    is_secret_name(name) || ends_in(name, CREDENTIAL) || name == "exec"
}

/// Whether anything in the name suggests a secret, for when a value is better left alone.
pub fn may_name_secret(name: &str) -> bool {
    let words = words_of(name);
    let joined = words.concat();
    // A short word turns up inside longer ones by chance.
    let has = |secret: &&str| {
        words.iter().any(|word| word == secret) || secret.len() > 4 && joined.contains(secret)
    };
    SECRET.iter().chain(CREDENTIAL).chain(SUSPECT).any(has) && !is_harmless_name(name)
}

/// Whether the name is that of an id, a place or a public key, whatever else it mentions.
pub fn is_harmless_name(name: &str) -> bool {
    let words = words_of(name);
    match *Vec::from_iter(words.iter().map(String::as_str)) {
        [.., "public", "key"] => true,
        // In Vault, a "secret id" is the secret.
        [.., "secret", "id"] | [] => false,
        [.., last] => HARMLESS.contains(&last),
    }
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    let letters = || name.bytes().rev().filter(u8::is_ascii_alphanumeric);
    endings.iter().any(|ending| {
        let tail = letters().take(ending.len()).map(|b| b.to_ascii_lowercase());
        tail.eq(ending.bytes().rev())
    })
}

/// The words of a name in snake, kebab or camel case, in lower case.
fn words_of(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for c in name.chars() {
        if after_lower && c.is_ascii_uppercase() {
            spaced.push('_');
        }
        after_lower = c.is_ascii_lowercase();
        spaced.push(c.to_ascii_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_ascii_alphabetic());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_question_is_wider_than_the_last() {
        for (name, answers) in [
            ("db_password", [true, true, true]),
            ("secretAccessKey", [true, true, true]),
            ("client_key", [true, true, true]),
            ("credentials", [false, true, true]),
            ("client_certificate", [false, true, true]),
            ("kubeconfig", [false, false, true]),
            ("cluster_ca_certificate", [false, false, true]),
            ("kms_key_id", [false, false, false]),
            ("bypass", [false, false, false]),
        ] {
            let given = [is_secret_name, is_credential_name, may_name_secret].map(|is| is(name));
            assert_eq!(given, answers, "{name}");
        }
    }
}
