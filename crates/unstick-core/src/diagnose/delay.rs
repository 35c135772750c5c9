//! How long the server asked the caller to wait, in seconds.

use super::lex::Token;
use super::pack::words::{hash, hashes};
use super::types::Failure;

pub(super) fn from_headers(failure: &Failure) -> Option<f64> {
    let millis = ["retry-after-ms", "x-ms-retry-after-ms"]
        .iter()
        .find_map(|n| failure.header(n));
    if let Some(millis) = millis.and_then(number) {
        return Some(millis / 1000.0);
    }
    let value = failure.header("retry-after")?;
    // With no clock here, a date counts from the server's own.
    let until = || Some(date(value)? - date(failure.header("date")?)?);
    number(value).or_else(|| Some(until()?.max(0.0)))
}

/// From `Retry-After: 5`, `"retryDelay": "30s"` or `try again in 2 minutes`.
pub(super) fn from_text(text: &str, tokens: &[Token]) -> Option<f64> {
    const KEYS: [u32; 4] = hashes([
        "retry-after",
        "retryafter",
        "retrydelay",
        "retryafterseconds",
    ]);
    const VERBS: [u32; 4] = hashes(["retry", "again", "reset", "available"]);
    const LINKS: [u32; 2] = hashes(["after", "in"]);
    tokens.iter().enumerate().find_map(|(at, token)| {
        let keyed = KEYS.contains(&token.word);
        let worded =
            LINKS.contains(&token.word) && VERBS.contains(&tokens.get(at.wrapping_sub(1))?.word);
        if !keyed && !worded {
            return None;
        }
        let value = tokens.get(at + 1)?.text(text);
        let digits = value
            .bytes()
            .take_while(|b| b.is_ascii_digit() || *b == b'.')
            .count();
        let (amount, rest) = value.split_at_checked(digits)?;
        if !rest.is_empty() {
            return go_duration(value);
        }
        // A bare `retryDelay` is one SDK's own backoff, in milliseconds.
        let in_seconds = keyed && token.word != const { hash(b"retrydelay") };
        let unit = tokens.get(at + 2).and_then(|next| unit(next.text(text)));
        Some(number(amount)? * unit.or(in_seconds.then_some(1.0))?)
    })
}

/// `1m30s`.
fn go_duration(mut text: &str) -> Option<f64> {
    let mut total = 0.0;
    while !text.is_empty() {
        let (amount, rest) = text.split_at(text.find(char::is_alphabetic)?);
        let (name, rest) = rest.split_at(rest.find(char::is_numeric).unwrap_or(rest.len()));
        total += number(amount)? * unit(name)?;
        text = rest;
    }
    Some(total)
}

fn unit(name: &str) -> Option<f64> {
    const UNITS: [([u32; 3], f64); 4] = [
        (hashes(["ms", "msec", "millisecond"]), 0.001),
        (hashes(["s", "sec", "second"]), 1.0),
        (hashes(["m", "min", "minute"]), 60.0),
        (hashes(["h", "hr", "hour"]), 3600.0),
    ];
    let word = hash(name.as_bytes());
    UNITS
        .iter()
        .find(|(names, _)| names.contains(&word))
        .map(|(_, seconds)| *seconds)
}

/// A plain decimal, with no sign or exponent.
fn number(text: &str) -> Option<f64> {
    let text = text.trim();
    let is_plain = text.bytes().all(|b| b.is_ascii_digit() || b == b'.');
    text.parse()
        .ok()
        .filter(|n: &f64| is_plain && n.is_finite())
}

fn date(text: &str) -> Option<f64> {
    let time = httpdate::parse_http_date(text.trim()).ok()?;
    Some(
        time.duration_since(std::time::UNIX_EPOCH)
            .ok()?
            .as_secs_f64(),
    )
}
