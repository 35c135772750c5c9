//! Text with `{path}` placeholders, as the per-type facts write it.

use serde_json::Value;

use super::values::text_at;

/// `template` with each `{path}` replaced from `scope`, if all are known.
///
/// `{path}` takes only a plain name and `{path*}` only a link, so that an attribute which may hold
/// either picks the right template. `{id}` takes both.
pub(super) fn fill(template: &str, scope: &Value) -> Option<String> {
    let mut parts = template.split('{');
    let mut filled = parts.next()?.to_owned();
    for part in parts {
        let (placeholder, literal) = part.split_once('}')?;
        let path = placeholder.trim_end_matches('*');
        let text = text_at(scope, path)?;
        if path != "id" && text.contains('/') != placeholder.ends_with('*') {
            return None;
        }
        filled.extend([&text, literal]);
    }
    Some(filled)
}

/// `template` with every string in it filled.
pub(super) fn fill_all(template: &Value, scope: &Value) -> Option<Value> {
    match template {
        Value::String(text) => fill(text, scope).map(Value::from),
        Value::Array(items) => items.iter().map(|item| fill_all(item, scope)).collect(),
        Value::Object(fields) => {
            let field = |(key, item): (&String, _)| Some((key.clone(), fill_all(item, scope)?));
            fields.iter().map(field).collect()
        }
        other => Some(other.clone()),
    }
}

/// What each placeholder of `pattern` stands for in `line`, which must end as the pattern does.
pub(super) fn capture<'a>(pattern: &'a str, line: &'a str) -> Option<Vec<(&'a str, &'a str)>> {
    let mut parts = pattern.split('{');
    let (_, mut rest) = line.split_once(parts.next()?)?;
    let mut parts = parts.peekable();
    let mut found = Vec::new();
    while let Some(part) = parts.next() {
        let (name, literal) = part.split_once('}')?;
        let (text, after) = match parts.peek() {
            Some(_) => rest.split_once(literal)?,
            None => (rest.trim_end().strip_suffix(literal)?, ""),
        };
        found.push((name, text));
        rest = after;
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_template_is_filled_only_from_known_values_of_the_right_shape() {
        let scope =
            json!({"name": "a", "cluster": "projects/p/c", "zone": null, "meta": [{"n": 1}]});
        assert_eq!(
            fill("{cluster*}/pools/{name}", &scope).unwrap(),
            "projects/p/c/pools/a"
        );
        assert_eq!(fill("{meta.0.n}", &scope).unwrap(), "1");
        for template in ["{cluster}/{name}", "{name*}", "{zone}/{name}", "{missing}"] {
            assert_eq!(fill(template, &scope), None, "{template}");
        }
    }

    #[test]
    fn the_last_placeholder_runs_to_the_end_of_the_line() {
        let found = capture(
            "Pool \"{id}\" says \"{message}\".",
            "[DEBUG] Pool \"a\" says \"x\". y\".\n",
        );
        assert_eq!(found.unwrap(), [("id", "a"), ("message", "x\". y")]);
        assert_eq!(capture("Pool \"{id}\".", "Pool a."), None);
    }
}
