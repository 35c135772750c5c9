//! The requests that an error names, and what each does.

use super::lex::{KEY, MIXED, MUTE, Token};
use super::pack::words::{code_parts, hash, hashes};

/// What a named request does, going by its verb.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Request {
    Reads,
    Creates,
    /// `PUT`, `PutItem`: the first request of a create and of an update alike.
    Writes,
    /// Changes what exists.
    Alters,
    Tags,
    Deletes,
}

#[rustfmt::skip]
const READS: [u32; 12] = hashes([
    "get", "head", "describe", "list", "read", "lookup", "search", "query", "scan", "wait",
    "watch", "options",
]);
#[rustfmt::skip]
const CREATES: [u32; 10] = hashes([
    "create", "run", "allocate", "request", "insert", "launch", "import", "copy", "restore", "provision",
]);
const DELETES: [u32; 5] = hashes(["delete", "terminate", "release", "deregister", "destroy"]);
const TAGS: [u32; 5] = hashes(["tag", "untag", "tagging", "label", "tags"]);

pub(super) fn request(name: &str) -> Option<Request> {
    let name = name
        .split_whitespace()
        .next()?
        .rsplit(['.', '#', ':'])
        .next()?;
    let parts = code_parts(name.as_bytes()).filter_map(|(from, to)| name.get(from..to));
    let mut words = parts
        .map(|part| hash(part.as_bytes()))
        .filter(|w| !const { hashes(["batch", "begin"]) }.contains(w));
    let verb = words.next()?;
    let (nouns, last) = words.fold((0, verb), |(count, _), word| (count + 1, word));
    Some(match verb {
        _ if READS.contains(&verb) => Request::Reads,
        _ if TAGS.contains(&verb) || TAGS.contains(&last) => Request::Tags,
        _ if CREATES.contains(&verb) => Request::Creates,
        _ if DELETES.contains(&verb) => Request::Deletes,
        _ if const { hashes(["put", "post"]) }.contains(&verb) && nouns <= 1 => Request::Writes,
        _ => Request::Alters,
    })
}

/// Whether the request of this name, an API action or an HTTP method, changes nothing.
pub(crate) fn only_reads(name: &str) -> bool {
    request(name) == Some(Request::Reads)
}

/// The requests that the text names, in the forms that the SDKs print.
pub(super) fn named_requests<'a>(
    text: &'a str,
    tokens: &'a [Token],
) -> impl Iterator<Item = (usize, &'a str)> {
    const METHODS: [u32; 6] = hashes(["get", "head", "post", "put", "patch", "delete"]);
    const OPERATION: u32 = hash(b"operation");
    tokens.iter().enumerate().filter_map(move |(at, token)| {
        let word = || token.text(text);
        let is_long = token.end - token.start > 12;
        let name = match (token.word, tokens.get(at + 1..)?) {
            // botocore: "calling the CreateVpc operation"
            (verb, [name, next, ..])
                if verb == const { hash(b"calling") } && next.word == OPERATION =>
            {
                name
            }
            // OCI: "Operation Name: GetInstance"
            (OPERATION, [key, name, ..]) if key.word == const { hash(b"name") } => name,
            // AWS for Go: "operation error Route 53: GetChange, …"
            (OPERATION, [key, rest @ ..]) if key.word == const { hash(b"error") } => {
                rest.get(rest.iter().take(6).position(|t| t.has(KEY))? + 1)?
            }
            (method, [url, ..]) if METHODS.contains(&method) && !token.has(MUTE) => {
                let target = url.text(text);
                let is_url =
                    target.starts_with("http") || text.get(token.end as usize..)?.starts_with(" /");
                return is_url.then_some((at, word()));
            }
            // Only a poll has the address of a long-running operation.
            _ if is_long && word().starts_with("http") && word().contains("/operations/") => {
                return Some((at, "GET"));
            }
            // Azure: "network.SubnetsClient#Get"
            _ if is_long && token.has(MIXED) && word().contains("Client#") => token,
            _ => return None,
        };
        Some((at, name.text(text)))
    })
}

/// The last word of an API action, which names what it acts on: `Zone` in `CreateHostedZone`.
/// An HTTP method has none, and neither has Azure's `SubnetsClient#CreateOrUpdate`.
pub(super) fn object(name: &str) -> Option<&str> {
    let (from, to) = code_parts(name.as_bytes()).skip(1).last()?;
    name.get(from..to).filter(|_| !name.contains('#'))
}
