//! What the requests that a driver saw during a call add to the call's own result.

use serde::Deserialize;

use crate::diagnose::only_reads;
use crate::{Failure, Kind, Op, Rules};

/// Parameters and headers that make a second request harmless, without case or separators.
const TOKENS: [&str; 6] = [
    "clienttoken",
    "clientrequesttoken",
    "idempotencytoken",
    "idempotencykey",
    "callerreference",
    "repeatabilityrequestid",
];

/// One request that a driver saw the call make, or one process that it saw the call start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, deny_unknown_fields)]
pub struct SeenRequest {
    /// The API action (`CreateVpc`), the HTTP method and path, or a process's command line.
    pub name: String,
    /// The names of its headers, and the start of its body.
    pub content: String,
    /// The status of its answer, if one came.
    pub status: Option<u16>,
    /// The start of an error's body, if it could be seen.
    pub answer: String,
    /// It is a process, which may make any number of requests.
    pub process: bool,
    /// Another thread made it, which may or may not have been working for this call.
    pub elsewhere: bool,
}

impl SeenRequest {
    /// The API action, or else the HTTP method. AWS's query APIs name the action in the body.
    fn verb(&self) -> &str {
        let mut fields = self.content.split(['&', '\n']);
        let action = fields.find_map(|field| field.strip_prefix("Action="));
        let action = action.filter(|_| self.name == "POST /");
        action.unwrap_or_else(|| self.name.split(' ').next().unwrap_or_default())
    }

    /// Whether it only fetches credentials: from an OAuth server, EC2's metadata service or STS.
    fn signs_in(&self) -> bool {
        let is_oauth = self.content.contains("grant_type") || self.name.contains("/oauth");
        is_oauth && self.name.ends_with("/token")
            || self.name == "PUT /latest/api/token"
            || self.verb().starts_with("AssumeRole")
    }

    fn was_refused(&self, rules: &Rules) -> bool {
        match self.status {
            // A proxy sends these after it has passed the request on.
            Some(408 | 499) => false,
            Some(503) => {
                let answer = Failure {
                    status: self.status,
                    ..self.answer.as_str().into()
                };
                rules.classify(&answer, Some(Op::Create)).kind == Kind::Throttled
            }
            status => matches!(status, Some(400..500)),
        }
    }

    fn may_have_changed_something(&self, rules: &Rules) -> bool {
        self.process || !only_reads(self.verb()) && !self.signs_in() && !self.was_refused(rules)
    }

    fn has_token(&self) -> bool {
        let content = self.content.replace(['-', '_'], "").to_ascii_lowercase();
        TOKENS.iter().any(|token| content.contains(token))
    }

    /// Whether it is the one request that `failure` answers.
    fn failed_with(&self, failure: &Failure) -> bool {
        if self.process {
            return is_one_aws_command(&self.name, failure);
        }
        let is_method = |name: &&str| name.bytes().all(|byte| byte.is_ascii_uppercase());
        let named = failure.chain().find_map(|it| it.request.as_deref());
        let comparable = named.filter(|it| is_method(it) == is_method(&self.verb()));
        self.status.is_none_or(|status| status >= 300)
            && comparable.is_none_or(|it| it == self.verb())
    }
}

/// Whether `command` is one call of the AWS CLI, for the very action that `failure` names. Any
/// other program may have made requests before the one that it reports.
fn is_one_aws_command(command: &str, failure: &Failure) -> bool {
    let script = command
        .split_once("sh -c ")
        .filter(|(shell, _)| !shell.contains(' '));
    let mut words = script
        .map_or(command, |(_, script)| script)
        .split_whitespace();
    let program = words
        .next()
        .and_then(|path| path.rsplit(['/', '\\']).next());
    let is_named = |word: &str| {
        let phrase = format!("calling the {} operation", word.replace('-', ""));
        failure
            .chain()
            .any(|it| it.message.to_ascii_lowercase().contains(&phrase))
    };
    matches!(program, Some("aws" | "aws.exe"))
        && !command.contains([';', '&', '|', '\n', '`', '('])
        && words.any(is_named)
}

/// Names the request of a failure that does not name its own, and says whether another request of
/// the same call may have changed something.
pub(super) fn complete(rules: &Rules, failure: &mut Failure, requests: &[SeenRequest]) -> bool {
    let status = failure.chain().find_map(|it| it.status);
    let own = || {
        requests
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, it)| !it.elsewhere)
    };
    // Of requests made side by side, the last may still be on its way when another is refused.
    let answered_another = status.is_some() && own().any(|(_, it)| it.status == status);
    let failed = own().next().filter(|(_, last)| {
        last.failed_with(failure) && (last.status.is_some() || !answered_another)
    });
    // gRPC answers with a code and no HTTP status.
    let has_code = failure.chain().any(|it| it.code.is_some());
    let is_rpc_answer = |it: &SeenRequest| has_code && !it.name.contains(' ');
    if let Some((_, last)) = failed
        && !last.process
        && failure.chain().all(|it| it.request.is_none())
        && (status.is_some() || last.status.is_some() || is_rpc_answer(last))
    {
        failure.request = Some(last.verb().to_owned());
    }
    let mut others = requests
        .iter()
        .enumerate()
        .filter(|(at, _)| Some(*at) != failed.map(|it| it.0));
    others.any(|(_, it)| it.may_have_changed_something(rules))
}

/// Whether a request that may have taken effect was followed by another try of it, whoever sent that.
pub(super) fn may_have_run_twice(rules: &Rules, requests: &[SeenRequest]) -> bool {
    let own = Vec::from_iter(requests.iter().filter(|it| !it.process && !it.elsewhere));
    own.iter().enumerate().any(|(at, first)| {
        let is_repeat = |next: &&SeenRequest| {
            next.name == first.name && next.verb() == first.verb() && !next.has_token()
        };
        // A second PUT or DELETE goes to the same address, so it makes no second resource.
        first.status.is_none_or(|status| status >= 400)
            && !matches!(first.verb(), "PUT" | "PATCH" | "DELETE")
            && first.may_have_changed_something(rules)
            && own.iter().skip(at + 1).any(is_repeat)
    })
}
