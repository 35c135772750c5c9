//! Tells access that is yet to take effect from access that nobody has given.

use unstick_core::resource_type::fits;
use unstick_core::{Diagnosis, Kind, Rules};
use unstick_plugin::Call;
use unstick_plugin::values::{mentions, strings_in, text_at};

use crate::approval::PlanOutline;

/// Seconds for which a grant may still be on its way.
const FRESH: f64 = 600.0;
/// The settings of a grant that say who may do what, or to what.
const SUBJECTS: [&str; 16] = [
    "account_id",
    "bucket",
    "function_name",
    "group",
    "key_id",
    "key_vault_id",
    "member",
    "metadata.0.name",
    "name",
    "object_id",
    "principal_id",
    "role",
    "scope",
    "service",
    "service_account_id",
    "user",
];

/// The APIs, roles and permissions that this command has made or changed.
#[derive(Default)]
pub(super) struct Grants(Vec<(f64, Vec<String>)>);

fn is_grant(rules: &Rules, resource_type: &str) -> bool {
    let patterns = &rules.type_facts(resource_type).grants;
    patterns.iter().any(|it| fits(it, resource_type))
}

impl Grants {
    /// Takes note of a create or update that has succeeded.
    pub fn note(&mut self, rules: &Rules, call: &Call, now: f64) {
        if is_grant(rules, call.type_name()) {
            let planned = call.planned();
            let subjects = SUBJECTS.iter().filter_map(|it| text_at(&planned, it));
            self.0.push((now, subjects.collect()));
        }
    }

    /// Makes a 403 a matter of time if this command has just granted what it is about, and a
    /// denial if this command grants nothing.
    pub fn judge(
        &self,
        rules: &Rules,
        call: &Call,
        error: &str,
        diagnosis: &mut Diagnosis,
        plan: Option<&PlanOutline>,
        now: f64,
    ) {
        if !matches!(diagnosis.status, Some(403)) && diagnosis.kind != Kind::Denied {
            return;
        }
        let planned = call.planned();
        let texts = [vec![error], strings_in(&planned)].concat();
        let is_named = |subject: &String| texts.iter().any(|it| mentions(it, subject) > 0);
        let is_granted = self
            .0
            .iter()
            .any(|it| now - it.0 < FRESH && it.1.iter().any(is_named));
        let may_grant = plan.is_some_and(|it| {
            it.changed_types()
                .any(|it| it != call.type_name() && is_grant(rules, it))
        });
        let kind = match diagnosis.kind {
            Kind::Denied if is_granted => Kind::Propagation,
            Kind::Propagation if self.0.is_empty() && !may_grant => Kind::Denied,
            _ => return,
        };
        let known = Diagnosis::of(kind);
        (diagnosis.kind, diagnosis.healable, diagnosis.action) =
            (kind, known.healable, known.action);
    }
}
