//! A `.tf` or `.tf.json` file, checked and fixed; and the same text as a lock file.

use unstick_apply::engine::SecretVariables;
use unstick_apply::engine::Sources;
use unstick_check::{Error, ModuleTree, Options, fix};
use unstick_core::Rules;
use unstick_core::secrets::Secrets;
use unstick_hcl::parse_lock_file;

pub fn run(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let mut sources = Sources::default();
    sources.add(&text, true);
    let locked = parse_lock_file(&text).unwrap_or_default();
    sources.why_not_attached(false, &locked, false, std::iter::empty());
    let mut secrets = Secrets::default();
    secrets.add_variable_file(&sources, &text);
    secrets.add_state(data);
    secrets.hide(&text);

    let is_json = text.starts_with(['{', '[']);
    let name = if is_json { "main.tf.json" } else { "main.tf" };
    let Ok(configuration) = load(name, &text) else {
        return;
    };
    configuration.provisioned();
    let report = crate::report(Some(&configuration), None);
    if !report.findings.is_empty() {
        crate::json(&report.to_sarif());
    }

    for fixed in fix(&configuration, Rules::builtin(), &Options::default())
        .files
        .values()
    {
        let again = load(name, fixed).expect("the rewritten file parses");
        let again = fix(&again, Rules::builtin(), &Options::default());
        assert!(again.files.is_empty(), "one rewrite was not enough");
    }
}

fn load(name: &str, text: &str) -> Result<ModuleTree, Error> {
    ModuleTree::from_files(".", [(name.to_owned(), text.to_owned())])
}
