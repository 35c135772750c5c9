//! Terraform's version constraints, which are not Cargo's or npm's.

fn numbers(version: &str) -> Option<Vec<u64>> {
    let version = version.trim().trim_start_matches('v');
    let release = version.split(['-', '+']).next()?;
    release.split('.').map(|part| part.parse().ok()).collect()
}

fn padded(mut numbers: Vec<u64>) -> Vec<u64> {
    numbers.resize(3, 0);
    numbers
}

/// Whether `constraint`, or an exact version, admits nothing from `version` on.
pub fn stays_below(constraint: &str, version: &str) -> bool {
    let Some(version) = numbers(version).map(padded) else {
        return false;
    };
    constraint.split(',').map(str::trim).any(|clause| {
        let bound = clause.trim_start_matches(['<', '>', '=', '!', '~']);
        let operator = clause.strip_suffix(bound).unwrap_or_default();
        numbers(bound).is_some_and(|mut bound| match operator {
            "" | "=" | "<=" => padded(bound) < version,
            "<" => padded(bound) <= version,
            "~>" => {
                // Only the last number that is written may rise.
                bound.truncate(bound.len().saturating_sub(1).max(1));
                version.get(..bound.len()).is_some_and(|v| *bound < *v)
            }
            _ => false,
        })
    })
}

/// Whether `version` meets `constraint` for certain. A pre-release must be asked for by name.
pub fn admits(constraint: &str, version: &str) -> bool {
    let meets = |clause: &str| {
        let written = clause.trim_start_matches(['<', '>', '=', '!', '~']);
        let operator = clause.strip_suffix(written)?;
        if version.contains('-') || written.contains('-') && matches!(operator, "" | "=") {
            return Some(matches!(operator, "" | "=") && written.trim() == version);
        }
        let (bound, own) = (padded(numbers(written)?), padded(numbers(version)?));
        match operator {
            "" | "=" => Some(own == bound),
            "!=" => Some(own != bound),
            ">" => Some(own > bound),
            ">=" => Some(own >= bound),
            "<" => Some(own < bound),
            "<=" => Some(own <= bound),
            "~>" => Some(own >= bound && !stays_below(clause, version)),
            _ => None,
        }
    };
    let mut clauses = constraint.split(',').map(str::trim);
    clauses.all(|clause| clause.is_empty() || meets(clause) == Some(true))
}

#[cfg(test)]
mod tests {
    use super::{admits, stays_below};

    #[test]
    fn a_version_must_meet_every_clause() {
        for met in [
            "",
            "4.4.1",
            "= 4.4.1",
            ">= 3, < 5",
            "~> 4.3",
            "~>4.4.0",
            "~> 4",
            "!= 4.4",
        ] {
            assert!(admits(met, "4.4.1"), "{met}");
        }
        for unmet in [
            "4.4",
            "> 4.4.1",
            ">= 3, < 4",
            "~> 4.3.0",
            "~> 4.5",
            "4.4.1-rc1",
            "^4",
        ] {
            assert!(!admits(unmet, "4.4.1"), "{unmet}");
        }
        assert!(admits("5.0.0-rc1", "5.0.0-rc1") && !admits(">= 4", "5.0.0-rc1"));
    }

    #[test]
    fn only_an_upper_bound_keeps_a_version_out() {
        for below in [
            "4.3.0",
            "= 3.9",
            "< 4.4",
            "<=4.3.9",
            "~> 3.5",
            "~> 4.3.0",
            ">= 3, < 4",
        ] {
            assert!(stays_below(below, "4.4.0"), "{below}");
        }
        for open in [
            "4.4.0", ">= 3", "< 4.4.1", "~> 4.3", "~> 4.4.0", "!= 4.0", "", "4.10.0",
        ] {
            assert!(!stays_below(open, "4.4.0"), "{open}");
        }
    }
}
