//! Addresses of resources and modules.

/// `module.a["k"].t.n[0]` as `module.a.t.n`.
pub fn without_keys(address: &str) -> String {
    let (mut inside, mut quoted, mut escaped) = (false, false, false);
    let outside = |&c: &char| {
        let was_inside = inside;
        inside = if quoted {
            true
        } else {
            c == '[' || (inside && c != ']')
        };
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        !was_inside && !inside
    };
    address.chars().filter(outside).collect()
}

/// `module.a["k"].module.b.t.n[0]` as the calls `a` and `b`, and `t.n`.
pub fn split_modules(address: &str) -> (Vec<String>, String) {
    let whole = without_keys(address);
    let (mut calls, mut rest) = (Vec::new(), whole.as_str());
    while let Some((call, after)) = rest
        .strip_prefix("module.")
        .and_then(|it| it.split_once('.'))
    {
        calls.push(call.to_owned());
        rest = after;
    }
    (calls, rest.to_owned())
}
