//! The built-in data is in the format of users' packs, and a pack can hold all that it does.
#![allow(clippy::unwrap_used, reason = "these are tests")]

use std::fs;

use unstick_core::diagnose::EngineError;
use unstick_core::{Intent, Op, Phase, Rules};

fn with(pack: &str) -> Rules {
    Rules::builtin().with_pack("pack.toml", pack).unwrap()
}

fn refusal(pack: &str) -> String {
    let loaded = Rules::builtin().with_pack("pack.toml", pack);
    loaded.unwrap_err().to_string()
}

#[test]
fn the_builtin_files_together_are_a_valid_pack() {
    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/data")).unwrap();
    let folders = folders.map(|entry| entry.unwrap().path());
    let files = folders
        .filter(|path| path.is_dir())
        .flat_map(|path| fs::read_dir(path).unwrap());
    let mut files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    files.sort_by_key(|file| (file.ends_with("common/errors.toml"), file.clone()));
    let texts = files.iter().map(|file| fs::read_to_string(file).unwrap());
    // TOML allows one `[words]` table, and a pack may use the built-in sets anyway.
    let tables = texts.filter_map(|text| Some(text.get(text.find("\n[[")?..)?.to_owned()));
    let rules = with(&tables.collect::<String>());
    assert!(rules.all_type_facts().eq(Rules::builtin().all_type_facts()));
    assert_eq!(rules.resources(), Rules::builtin().resources());
}

#[test]
fn a_family_adds_to_its_listed_types_and_stands_for_the_rest() {
    let rules = with(
        "[[type]]\nnames = ['acme_*']\nignore = ['timeouts']\nread_as = { a = 'x', b = 'y' }\n\
         [[type]]\nnames = ['acme_db_*']\nignore = ['password']\n\
         [[type]]\nnames = ['acme_pool']\nkeep = true\nignore = ['size']\nread_as = { a = 'z' }",
    );
    let pool = rules.type_facts("acme_pool");
    assert_eq!(pool.keep, Some(true));
    assert_eq!(pool.ignore, ["size", "timeouts"]);
    assert_eq!(Vec::from_iter(pool.read_as.values()), ["z", "y"]);
    assert_eq!(rules.type_facts("acme_disk").ignore, ["timeouts"]);
    assert_eq!(
        rules.type_facts("acme_db_user").ignore,
        ["password", "timeouts"]
    );
    assert_eq!(rules.type_facts("zeta_pool").names, ["*"]);
}

#[test]
fn a_later_table_replaces_an_earlier_one_for_that_name_only() {
    let first = with(
        "[[type]]\nnames = ['acme_pool', 'acme_pond']\nkeep = true\n\
         [[type]]\nnames = ['acme_*']\nignore = ['timeouts']",
    );
    let pack = "[[type]]\nnames = ['acme_pool']\nlook = true";
    let second = first.with_pack("second.toml", pack).unwrap();
    let pool = second.type_facts("acme_pool");
    assert!(pool.look && pool.keep.is_none() && second.type_facts("acme_pond").keep.is_some());
    assert_eq!(pool.ignore, ["timeouts"]);
}

#[test]
fn a_bad_table_is_refused_with_its_line() {
    for (table, line, cause) in [
        ("[[type]]\nkeep = true", 2, "needs `names`"),
        ("[[type]]\nnames = ['a b']", 2, "neither a type"),
        ("[[type]]\nnames = ['a_*']\nkeep = true", 2, "can have only"),
        (
            "[[type]]\nnames = ['a']\nkeap = true",
            4,
            "unknown field `keap`",
        ),
        (
            "[[type]]\nnames = ['a']\n[[type]]\nnames = ['a']",
            4,
            "two tables",
        ),
        (
            "[[shape]]\nphase = 'ready'\npatterns = ['@none']",
            2,
            "nor a set",
        ),
        (
            "[[shape]]\nphase = 'ready'\npatterns = ['UP']",
            2,
            "lower-case",
        ),
    ] {
        let refusal = refusal(&format!("\n{table}"));
        let placed = refusal.starts_with(&format!("pack.toml:{line}: "));
        assert!(placed && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_packs_shapes_come_before_the_builtin_ones() {
    let phase = |rules: &Rules| rules.decide("", "HUMMING", Intent::Use).phase;
    let pack =
        "[words]\nfine = 'humming purring'\n[[shape]]\nphase = 'ready'\npatterns = ['^@fine$']";
    assert_eq!(phase(Rules::builtin()), Phase::Changing);
    assert_eq!(phase(&with(pack)), Phase::Ready);
}

#[test]
fn the_engines_errors_are_known_by_their_titles_whatever_a_pack_says() {
    use EngineError::*;
    let hiding = with(
        "[[rule]]\nid = 'terraform.state-lock'\nkind = 'transient'\npriority = 100\n\
         phrases = ['error']\nremedy = 'Try again.'",
    );
    for (text, expected) in [
        (
            "Error acquiring the state lock\n\nError message: AccessDenied",
            Some(Lock),
        ),
        (
            "Error locking state: Error acquiring the state lock",
            Some(Lock),
        ),
        (
            "Failed to save state\n\nError saving state: 503",
            Some(StateNotSaved),
        ),
        ("Failed to persist state to backend", Some(StateNotSaved)),
        (
            "Error releasing the state lock\n\nError message: EOF",
            Some(StateNotSaved),
        ),
        ("Saved plan is stale", Some(StalePlan)),
        (
            "Mismatch between input and plan variable value",
            Some(VariableMismatch),
        ),
        (
            "Can't change variable when applying a saved plan",
            Some(VariableMismatch),
        ),
        ("remote-exec provisioner error", Some(Provisioner)),
        (
            "local-exec provisioner error\n\nOutput: Error: Saved plan is stale",
            Some(Provisioner),
        ),
        (
            "Plugin did not respond\n\nThe plugin encountered an error",
            Some(ProviderCrash),
        ),
        (
            "The terraform-provider-acme_v1.2.3_x5 plugin crashed!",
            Some(ProviderCrash),
        ),
        (
            "Request cancelled\n\nThe plugin6.(*GRPCProvider).ReadResource request was cancelled.",
            Some(ProviderLost),
        ),
        (
            "Plugin error\n\nThe plugin returned an unexpected error",
            Some(ProviderLost),
        ),
        ("creating run: Error acquiring the state lock", None),
        ("creating pool: request cancelled", None),
    ] {
        for rules in [Rules::builtin(), &hiding] {
            for text in [
                text.to_owned(),
                format!("Error: {text}"),
                format!("╷\n│ Error: {text}"),
            ] {
                let diagnosis = rules.classify(&text.as_str().into(), Some(Op::Create));
                assert_eq!(diagnosis.engine_error(), expected, "{text}");
            }
        }
    }
}
