//! The scanner on each kind of log. Real engines' logs are covered in tests/e2e.
#![cfg(test)]

mod formats;
mod input;
mod limits;
mod properties;

use unstick_core::Rules;
use unstick_logs::{LogFinding, explain};

fn scan(log: &str) -> Vec<LogFinding> {
    explain(Rules::builtin(), log.as_bytes(), None).unwrap()
}

fn prefixed(log: &str, prefix: &str) -> String {
    log.lines()
        .map(|line| format!("{prefix}{line}\n"))
        .collect()
}

/// Each finding as `op address: message`, with `-` for what is not known.
fn outline(log: &str) -> Vec<String> {
    let line = |found: LogFinding| {
        let op = found.op.map_or("-", |op| op.as_str());
        let address = found.diagnosis.address.as_deref().unwrap_or("-");
        format!("{op} {address}: {}", found.message.replace('\n', " / "))
    };
    scan(log).into_iter().map(line).collect()
}

const APPLY: &str = r#"Plan: 2 to add, 0 to change, 1 to destroy.
aws_subnet.old: Destroying... [id=subnet-0a1]
aws_eip.nat["eu: a"]: Creating...
aws_vpc.main: Creating...
aws_vpc.main: Creation complete after 2s [id=vpc-0b2]
╷
│ Warning: Argument is deprecated
│
│ Error: this only looks like one: 503 Service Unavailable
╵
╷
│ Error: deleting EC2 Subnet (subnet-0a1): DependencyViolation: The subnet has dependencies
│
╵
╷
│ Error: creating EC2 EIP: AddressLimitExceeded: Too many addresses
│
│   with aws_eip.nat["eu: a"],
│   on main.tf line 7, in resource "aws_eip" "nat":
│    7: resource "aws_eip" "nat" {
│     ├────────────────
│     │ var.owner is "hunter2"
│
╵
"#;

const APPLY_ERRORS: [&str; 2] = [
    "delete aws_subnet.old: deleting EC2 Subnet (subnet-0a1): DependencyViolation: The subnet has dependencies",
    r#"create aws_eip.nat["eu: a"]: creating EC2 EIP: AddressLimitExceeded: Too many addresses"#,
];
