//! Where secrets are learnt from: a `.tfvars` file, a `-var`, a state file or a plan file's header.

use unstick_apply::approval::PlanHeader;
use unstick_apply::engine::SecretVariables;
use unstick_apply::engine::Sources;
use unstick_core::secrets::Secrets;

pub fn run(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let (mut secrets, sources) = (Secrets::default(), Sources::default());
    secrets.add_variable_file(&sources, &text);
    secrets.add_state(data);
    if let Some(header) = PlanHeader::decode(data) {
        header.variables().for_each(|(_, it)| secrets.add(&it));
    }
    secrets.hide(&text);

    secrets.add_typed_variable(&sources, "password", &text);
    if text.trim().len() >= 4 {
        assert_eq!(secrets.mask(text.trim()), "[redacted]");
    }
}
