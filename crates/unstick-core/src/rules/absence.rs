//! Whether an error shows that a resource is absent.

use super::Rules;
use crate::diagnose::{self, Absence};
use crate::{Failure, Op};

impl Rules {
    /// Whether `failure` says that this very resource is absent. A missing parent, a web server's
    /// 404 page, an unknown route and a denied read do not.
    ///
    /// `resource` is a table's name, or a Terraform or Pulumi type.
    pub fn shows_absence(
        &self,
        failure: &Failure,
        resource: Option<&str>,
        id: Option<&str>,
    ) -> bool {
        self.absence(failure, resource, id) == Absence::Shown
    }

    pub(crate) fn absence(
        &self,
        failure: &Failure,
        resource: Option<&str>,
        id: Option<&str>,
    ) -> Absence {
        let diagnosis = self.classify(failure, Some(Op::Read));
        let names = resource.map(|it| self.names_of(it)).unwrap_or_default();
        diagnose::absence(&self.absence, failure, &diagnosis, &names, id)
    }

    /// A table can cover several types, so one type does not take the names of the others.
    fn names_of<'a>(&'a self, resource: &'a str) -> Vec<&'a str> {
        let mut names = vec![resource];
        if let Some(table) = self.resource(resource) {
            names.push(&table.name);
            if table.name.eq_ignore_ascii_case(resource) {
                names.extend(table.terraform.iter().map(String::as_str));
            }
        }
        names
    }
}
