//! Takes secrets out of error text before it is shown.

use super::names::is_secret_name;

/// What stands in the place of a secret.
pub const HIDDEN: &str = "[redacted]";

/// A command line and its output can hold any value, in no form that gives it away.
const COMMANDS: [&str; 7] = [
    "Error running command",
    "error executing \"",
    ": running \"",
    "Command '",
    "Command \"",
    "Command failed:",
    "Error Message:",
];

/// How well-known tokens start.
const TOKEN_STARTS: [&str; 17] = [
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "eyJ",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "hvs.",
    "pul-",
    "sk-",
    "k8s-aws-v1.",
];

/// `text` without what is likely to be secret: the command and output of a provisioner, private
/// keys, passwords in URLs, the values of fields such as `token`, and anything shaped like a key.
/// Control characters go too, so the result is safe for a terminal.
///
/// A secret that looks like an ordinary word in an ordinary sentence cannot be recognised.
pub fn redact(text: &str) -> String {
    let marks = COMMANDS.iter().chain(&["-----BEGIN"]);
    let cut = marks
        .filter_map(|mark| Some(text.find(mark)? + mark.trim_end_matches(['"', '\'', ' ']).len()))
        .min();
    let (mut rest, hidden) = text.split_at(cut.unwrap_or(text.len()));
    let mut out = String::with_capacity(rest.len());
    while let Some(start) = rest.find(in_word) {
        let (gap, from_word) = rest.split_at(start);
        let (word, after) = split_word(from_word);
        out.push_str(gap);
        out.push_str(if is_token(word) { HIDDEN } else { word });
        rest = after;
        let secret = user_info(after)
            .or_else(|| secret_element(word, after))
            .or_else(|| secret_value(word, after));
        if let Some((separator, after)) = secret {
            out.extend([separator, HIDDEN]);
            rest = after;
        }
    }
    out.push_str(rest);
    if !hidden.is_empty() {
        out.extend([" ", HIDDEN]);
    }
    out.retain(|c| !c.is_control() || c == '\n' || c == '\t');
    out
}

fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.' | '+' | '~')
}

/// A slash ends a word, except within the 40 characters of an AWS secret key.
fn split_word(text: &str) -> (&str, &str) {
    let in_key = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'/' | b'+');
    let key = text.split_at(text.bytes().take(41).take_while(in_key).count());
    if key.0.len() == 40 && is_random(key.0) {
        return key;
    }
    text.split_at(text.find(|c| !in_word(c)).unwrap_or(text.len()))
}

fn is_random(run: &str) -> bool {
    let count = |is: fn(&u8) -> bool| run.bytes().filter(is).count();
    run.len() >= 24
        && count(u8::is_ascii_digit) >= 2
        && count(u8::is_ascii_uppercase) >= run.len() / 6
        && count(u8::is_ascii_lowercase) >= run.len() / 6
}

fn is_token(word: &str) -> bool {
    if word.len() < 20 {
        return false;
    }
    TOKEN_STARTS.iter().any(|start| word.starts_with(start))
        || word.contains(".atlasv1.")
        || word.split(['.', '-', '_']).any(is_random)
}

/// After a URL's scheme: `://`, and what follows `user:password`.
fn user_info(after: &str) -> Option<(&str, &str)> {
    let rest = after.strip_prefix("://")?;
    let authority = rest.split(['/', ' ', '\n', '"']).next()?;
    // What follows the colon is no port, so it is a password, and may hold a slash.
    let not_a_port = |(_, port): (&str, &str)| port.contains(|c: char| c.is_ascii_alphabetic());
    let span = match authority
        .rsplit_once(':')
        .filter(|&parts| not_a_port(parts))
    {
        Some(_) => rest.split([' ', '\n', '"']).next()?,
        None => authority,
    };
    Some(("://", rest.get(span.rfind('@')?..)?))
}

/// After an XML tag's name: `>`, and what follows the element's secret text.
fn secret_element<'a>(name: &str, after: &'a str) -> Option<(&'a str, &'a str)> {
    let text = after.strip_prefix('>').filter(|_| is_secret_name(name))?;
    let rest = text.get(text.find(['<', '>'])?..)?;
    rest.strip_prefix("</")?
        .starts_with(name)
        .then_some((">", rest))
}

/// If `name` introduces a secret: what stands between the two, and what follows the secret.
fn secret_value<'a>(name: &str, after: &'a str) -> Option<(&'a str, &'a str)> {
    let value = after.trim_start_matches(['"', '\'', '\\', ' ', ':', '=']);
    let (separator, _) = after.split_at(after.len() - value.len());
    let is_scheme = matches!(name, "Bearer" | "Basic") && separator == " ";
    let is_field = separator.contains([':', '=']) || name.starts_with("--");
    if !(is_scheme || is_field && is_secret_name(name)) {
        return None;
    }
    let is_header = name.eq_ignore_ascii_case("authorization") || name.ends_with("ookie");
    let end = match separator.chars().last() {
        Some(quote @ ('"' | '\'')) => closing(value, quote),
        _ if is_header => value.find('\n'),
        _ => value.find([' ', '\n', '&', ';', ',', '"', '\'']),
    };
    let (secret, rest) = value.split_at(end.unwrap_or(value.len()));
    let may_be_prose =
        is_scheme || separator == ": " && rest.starts_with(' ') && name != "password";
    let hide = !(secret.is_empty() || may_be_prose && is_plain(secret));
    hide.then_some((separator, rest))
}

fn closing(value: &str, quote: char) -> Option<usize> {
    let mut escaped = false;
    value.find(|c| {
        let closes = c == quote && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    })
}

/// The start of a sentence, as in `ExpiredToken: The token…` or `fetching token: 400 Bad Request`.
fn is_plain(word: &str) -> bool {
    let word = word.trim_end_matches([':', '.']);
    word.len() <= 3 || word.len() < 16 && word.bytes().all(|byte| byte.is_ascii_alphabetic())
}
