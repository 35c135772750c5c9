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
