use std::{env, fs};

use unstick_check::{Input, Options, catalog, check, fix};
use unstick_core::Rules;
use unstick_core::config::Config;

use crate::{load, run};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/checks.md");
const MARKER: &str = "<!-- Generated from checks.toml by `make check-docs`. -->\n";

#[test]
fn the_reference_is_current() {
    let page = fs::read_to_string(PAGE).unwrap();
    let mut wanted = format!("{}{MARKER}", page.split(MARKER).next().unwrap());
    for c in catalog() {
        wanted += &format!(
            "\n### `{}`\n\n{} Severity: {}. Needs: {}.\n\n**Remedy.** {}\n",
            c.id, c.summary, c.severity, c.needs, c.remedy
        );
    }
    if env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(PAGE, wanted).unwrap();
    }
    assert!(
        page == wanted,
        "docs/checks.md is stale: run `make check-docs`"
    );
}

#[test]
fn the_examples_do_what_the_page_says() {
    let page = fs::read_to_string(PAGE).unwrap();
    let snippets = |language| {
        let blocks = page.split("```").skip(1).step_by(2);
        blocks
            .filter_map(|block| block.strip_prefix(language))
            .collect::<Vec<_>>()
    };
    let hcl = snippets("hcl\n");
    assert_eq!(
        fix(&load(hcl[1]), &Options::default()).files["main.tf"],
        hcl[2]
    );
    let report = run(Some(&load(hcl[0])), None);
    assert_eq!((report.findings.len(), report.suppressed), (0, 1));
    let config = Config::parse("unstick.toml", snippets("toml\n")[0]).unwrap();
    check(Input::default(), Rules::builtin(), &config.check).unwrap();
}
