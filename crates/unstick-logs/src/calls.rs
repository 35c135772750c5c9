//! Which call an error belongs to, from the progress lines before it.

use std::collections::BTreeMap;

use unstick_core::Op;

use super::diagnostic::Diagnostic;

/// Far above any `-parallelism`. Past it, errors that name no address get none.
const MOST_CALLS: usize = 1024;
const LONGEST_ADDRESS: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct OpenCalls {
    /// Calls that began and did not succeed.
    open: BTreeMap<String, Op>,
    overflowed: bool,
    /// Diagnostics come last, so progress after one belongs to another run.
    reported: bool,
    pub initializing: bool,
    /// The resource that the next error is about, where a line before the error names it.
    pub subject: Option<String>,
}

impl OpenCalls {
    pub fn start(&mut self, address: &str, op: Op) {
        if self.reported {
            *self = Self::default();
        }
        self.initializing = false;
        self.note(address, op);
    }

    pub fn note(&mut self, address: &str, op: Op) {
        if let Some(known) = self.open.get_mut(address) {
            *known = op;
        } else if self.open.len() < MOST_CALLS && address.len() <= LONGEST_ADDRESS {
            self.open.insert(address.to_owned(), op);
        } else {
            self.overflowed = true;
        }
    }

    pub fn finish(&mut self, address: &str) {
        self.open.remove(address);
    }

    /// Another command has begun; calls that already had their errors are not its own.
    pub fn boundary(&mut self) {
        if self.reported {
            *self = Self::default();
        }
        self.initializing = false;
        self.subject = None;
    }

    /// [`about`](Self::about), for an error that ends the run.
    pub fn attribute(&mut self, error: &Diagnostic) -> (Option<String>, Option<Op>) {
        self.reported = true;
        self.about(error)
    }

    /// The address and the call, as far as the log leaves no doubt.
    pub fn about(&self, error: &Diagnostic) -> (Option<String>, Option<Op>) {
        let named = self.subject.as_deref().or(error.address);
        let (address, op) = match named {
            Some(address) => (Some(address), self.open.get(address).copied()),
            None if self.initializing => (None, Some(Op::Init)),
            None => self.infer(error),
        };
        // What a provisioner's command did says nothing about the call that it ran for.
        let op = op.filter(|_| !error.is_provisioner());
        (address.map(str::to_owned), op)
    }

    fn infer(&self, error: &Diagnostic) -> (Option<&str>, Option<Op>) {
        if self.overflowed || error.is_engines() || !error.is_terraform {
            return (None, None);
        }
        let candidates = self.open.iter().filter(|(address, op)| match &error.block {
            // Before 0.15, an error names its block but not its instance.
            Some(block) => is_instance(address, block),
            // Since then, only a failed delete has no place in the configuration.
            None => error.location.is_none() && (**op == Op::Delete || !error.is_modern),
        });
        let candidates: Vec<_> = candidates.collect();
        match candidates.as_slice() {
            [(address, op)] if error.block.is_some() || **op == Op::Delete => {
                (Some(address), Some(**op))
            }
            [(_, op), others @ ..]
                if !others.is_empty() && others.iter().all(|(_, other)| other == op) =>
            {
                (
                    None,
                    Some(**op).filter(|op| error.block.is_some() || *op == Op::Delete),
                )
            }
            _ => (None, None),
        }
    }
}

fn is_instance(address: &str, block: &str) -> bool {
    address.rsplit_once(block).is_some_and(|(module, key)| {
        (module.is_empty() || module.ends_with('.')) && (key.is_empty() || key.starts_with('['))
    })
}
