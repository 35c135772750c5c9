use std::collections::BTreeSet;
use std::{env, fs};

use serde_json::json;
use unstick_check::{Input, Options, PlanFactsReader, catalog, check, fix};
use unstick_core::Rules;
use unstick_core::config::Config;

use crate::{change, load, plan_of, run, try_read};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/checks.md");
const MARKER: &str = "<!-- Generated from the checks' source by `make check-docs`. -->\n";

#[test]
fn the_reference_is_current() {
    let page = fs::read_to_string(PAGE).unwrap();
    let mut wanted = format!("{}{MARKER}", page.split(MARKER).next().unwrap());
    for c in catalog() {
        wanted += &format!(
            "\n### `{}`\n\n{} Severity: {}. Needs: {}.\n\n**Remedy.** {}\n",
            c.id, c.summary, c.severity, c.needs, c.remedy
        );
        for (language, text) in [("hcl", c.example.configuration), ("json", c.example.plan)] {
            wanted.extend(text.map(|text| format!("\n```{language}\n{text}\n```\n")));
        }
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
fn each_check_reports_its_own_example() {
    for c in catalog() {
        let configuration = c.example.configuration.map(load);
        let plan = c
            .example
            .plan
            .map(|json| try_read(json.as_bytes(), 64).unwrap());
        let input = Input {
            configuration: configuration.as_ref(),
            plan: plan.as_ref(),
            now: Some(2_000_000_000),
        };
        let report = check(input, Rules::builtin(), &Options::default()).unwrap();
        assert!(report.findings.iter().any(|f| f.check == c.id), "{}", c.id);
    }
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
        fix(&load(hcl[1]), Rules::builtin(), &Options::default()).files["main.tf"],
        hcl[2]
    );
    let report = run(Some(&load(hcl[0])), None);
    assert_eq!((report.findings.len(), report.suppressed), (0, 1));
    let config = Config::parse("unstick.toml", snippets("toml\n")[0]).unwrap();
    check(Input::default(), Rules::builtin(), &config.check).unwrap();

    let pack = snippets("toml\n")[1];
    let rules = Rules::builtin().with_pack("acme.toml", pack).unwrap();
    let mut reader = PlanFactsReader::new(&rules);
    let delete = change(
        "acme_pool.a",
        "delete",
        json!({"locked": true}),
        json!(null),
    );
    reader
        .push(plan_of(&[delete]).to_string().as_bytes())
        .unwrap();
    let configuration = load(
        &(hcl[1].replace("aws_instance", "acme_pool")
            + "provider \"acme\" { token = data.acme_login.a.token }"),
    );
    let input = Input {
        configuration: Some(&configuration),
        plan: Some(&reader.finish().unwrap()),
        now: None,
    };
    let report = check(input, &rules, &Options::default()).unwrap();
    let checks = BTreeSet::from_iter(report.findings.iter().map(|f| f.check));
    assert_eq!(
        checks,
        [
            "deletion-protection",
            "destroy-provisioner",
            "short-lived-token"
        ]
        .into()
    );
    assert_eq!(
        fix(&configuration, &rules, &Options::default()).fixed.len(),
        1
    );

    let mistyped = pack.replace("deletion-protection", "deletion-protected");
    let error = rules.with_pack("acme.toml", &mistyped).unwrap_err();
    assert!(error.message.contains("`deletion-protection`"), "{error}");
}
