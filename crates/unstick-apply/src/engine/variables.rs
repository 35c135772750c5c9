//! Which input variables are secret.

use serde_json::Value;
use unstick_core::secrets::{Secrets, is_secret_name};
use unstick_hcl as hcl;

use super::Sources;
use super::variable_file::{literals, values_in};

/// Teaches [`Secrets`] the values of a configuration's input variables.
pub trait SecretVariables {
    /// Takes in an input variable's value, which is secret if its declaration or its name says so.
    fn add_variable(&mut self, sources: &Sources, name: &str, value: &Value);

    /// The same for a value from `-var` or `TF_VAR_`, which is a string or else an expression.
    fn add_typed_variable(&mut self, sources: &Sources, name: &str, text: &str);

    /// Takes in the variables of a `.tfvars` or `.tfvars.json` file.
    fn add_variable_file(&mut self, sources: &Sources, text: &str);

    /// Takes in the defaults of the sensitive variables.
    fn add_defaults(&mut self, sources: &Sources);

    /// Takes in an environment variable.
    fn add_environment(&mut self, sources: &Sources, name: &str, text: &str);
}

impl SecretVariables for Secrets {
    fn add_variable(&mut self, sources: &Sources, name: &str, value: &Value) {
        if sources.sensitive.contains_key(name) || is_secret_name(name) {
            self.add(value);
        } else {
            self.add_named(value);
        }
    }

    fn add_typed_variable(&mut self, sources: &Sources, name: &str, text: &str) {
        self.add_variable(sources, name, &text.into());
        if text.trim_start().starts_with(['[', '{'])
            && let Ok(expression) = hcl::parse_expression(text)
        {
            self.add_variable(sources, name, &literals(&expression));
        }
    }

    fn add_variable_file(&mut self, sources: &Sources, text: &str) {
        for (name, value) in &values_in(text) {
            self.add_variable(sources, name, value);
        }
    }

    fn add_defaults(&mut self, sources: &Sources) {
        let defaults = sources.sensitive.values().flatten();
        defaults.for_each(|value| self.add(value));
    }

    fn add_environment(&mut self, sources: &Sources, name: &str, text: &str) {
        match name.strip_prefix("TF_VAR_") {
            Some(variable) => self.add_typed_variable(sources, variable, text),
            // The working directory.
            None if matches!(name, "PWD" | "OLDPWD") => {}
            None => self.add_named(&Value::from_iter([(name, text)])),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_secret_by_its_declaration_or_its_name() {
        let mut sources = Sources::default();
        sources.add(
            "variable \"a\" {\n sensitive = true\n default = \"zero\"\n}",
            true,
        );
        let mut secrets = Secrets::default();
        secrets.add_defaults(&sources);
        secrets.add_variable_file(
            &sources,
            "\u{feff}# note\r\na = { b = [\"first\"] }\r\nc = \"plain\"\r\nd = <<E\r\nlong\r\nE\r\n",
        );
        secrets.add_variable_file(&sources, r#"{"db": {"password": "second"}}"#);
        secrets.add_environment(&sources, "TF_VAR_a", "[\"third\"]");
        secrets.add_environment(&sources, "GOOGLE_CREDENTIALS", "fourth");
        secrets.add_environment(&sources, "PWD", "plain");
        let masked = secrets.mask("zero first second third fourth plain");
        assert_eq!(masked.replace("[redacted] ", ""), "plain");
    }
}
