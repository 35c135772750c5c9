//! Suppression by option and by comment.

use super::Options;
use super::configuration::{Block, MARKER, ModuleTree, Span, normalize};

const MAX_COMMENT_LINES: usize = 200;

/// Whether `options` turn `check` off for this address or file.
pub fn by_option(options: &Options, check: &str, address: &str, file: Option<&str>) -> bool {
    let beneath = |whole: &str, part: &str, separators: &[char]| {
        let rest = whole.strip_prefix(part);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(separators))
    };
    let mut places = options.ignore_at.get(check).into_iter().flatten();
    options.ignore.iter().any(|id| id == check)
        || places.any(|place| {
            beneath(address, place, &['.', '['])
                || beneath(&unstick_hcl::without_keys(address), place, &['.'])
                || file.is_some_and(|file| !place.is_empty() && holds(&normalize(place), file))
        })
}

/// Whether `file` is at or beneath `path`. Both are normalised, and may start with `..`.
fn holds(path: &str, file: &str) -> bool {
    let climb = |path: &str| path.split('/').take_while(|part| *part == "..").count();
    if path.split('/').all(|part| matches!(part, "." | "..")) {
        return !file.starts_with('/') && climb(file) <= climb(path);
    }
    let rest = file.strip_prefix(path.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether a comment on or just above `place`, or the header of one of `owners`, turns `check` off.
pub fn by_comment(configuration: &ModuleTree, check: &str, place: Span, owners: &[&Block]) -> bool {
    let mut json_comments = owners.iter().filter_map(|block| block.text("//"));
    let mut places = owners.iter().map(|block| block.header).chain([place]);
    json_comments.any(|comment| names(comment, check))
        || places.any(|place| near(configuration, check, place))
}

fn near(configuration: &ModuleTree, check: &str, place: Span) -> bool {
    let Some(file) = configuration
        .file(place)
        .filter(|file| file.has_marker && !file.is_json())
    else {
        return false;
    };
    let line = file.line_of(place.start);
    let is_comment = |text: &&str| ["#", "//", "/*"].iter().any(|m| text.starts_with(m));
    let above = (0..line)
        .rev()
        .take(MAX_COMMENT_LINES)
        .map(|line| file.line(line).trim_start());
    let mut lines = above.take_while(is_comment).chain([file.line(line)]);
    lines.any(|text| names(text, check))
}

/// A marker with no id after it names every check.
fn names(comment: &str, check: &str) -> bool {
    comment.split_once(MARKER).is_some_and(|(_, rest)| {
        let words = rest.split(|c: char| !c.is_alphanumeric() && c != '-');
        let mut words = words.filter(|word| !word.is_empty()).peekable();
        words.peek().is_none() || words.any(|word| word.eq_ignore_ascii_case(check))
    })
}
