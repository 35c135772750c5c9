//! A wrong `refused` makes duplicates, and a wrong `may_have_happened` heals nothing.

#![cfg(test)]

use serde_json::json;
use unstick_core::Op::{Create, Delete, Update};
use unstick_core::{Effect, Failure, Op, Rules};

/// Answers that are refusals when they come from the first changing request.
const REFUSALS: [&str; 7] = [
    "ThrottlingException: Rate exceeded",
    "googleapi: Error 429: Too many requests, rateLimitExceeded",
    "StatusCode=409 Code=\"AnotherOperationInProgress\"",
    "InvalidParameterValueException: The role cannot be assumed",
    "ExpiredToken: The token has expired",
    "AccessDenied: not authorized",
    "ConcurrentModificationException: try again",
];

fn effect(failure: impl Into<Failure>, op: Option<Op>) -> Effect {
    Rules::builtin().classify(&failure.into(), op).effect
}

fn expect_with_every_refusal(frames: &[&str], ops: &[Option<Op>], expected: Effect) {
    let mut wrong = Vec::new();
    for (frame, refusal) in frames
        .iter()
        .flat_map(|frame| REFUSALS.map(|text| (frame, text)))
    {
        let text = frame.replace("{}", refusal);
        let ops = ops
            .iter()
            .filter(|op| effect(text.as_str(), **op) != expected);
        wrong.extend(ops.map(|op| format!("{op:?} {text}")));
    }
    assert!(wrong.is_empty(), "not {expected}: {wrong:#?}");
}

#[test]
fn the_first_request_of_a_create_is_refused() {
    let frames = [
        "Error: Error creating Topic: googleapi: Error 400: {}",
        "error: 1 error occurred:\n\t* error creating NodePool: googleapi: Error 400: {}",
        "Error applying IAM policy for topic \"t\": Error setting IAM policy: {}",
        "creating EC2 Instance: operation error EC2: RunInstances, {}",
        "creating EKS Node Group (c:g): operation error EKS: CreateNodegroup, {}",
        "creating IAM Role Policy (p): operation error IAM: PutRolePolicy, {}",
        "creating Route 53 Hosted Zone (z): operation error Route 53: CreateHostedZone, {}",
        "creating SQS Queue (q)\n\noperation error SQS: CreateQueue, {}\n\non main.tf line 1, in resource \"aws_sqs_queue\" \"q\":",
        "An error occurred when calling the CreateQueue operation: {}",
        "An error occurred when calling the PutParameter operation (reached max retries: 0): {}",
        "creating Subnet (Subscription: \"s\"): performing CreateOrUpdate: unexpected status 409 with error: AnotherOperationInProgress: Follow it at https://example.com/locations/l/operations/1",
        "creating Subnet (Subscription: \"s\"\nSubnet Name: \"waiting-for\"): performing CreateOrUpdate: unexpected status 409 with error: {}",
        "{}\nOperation Name: CreateSubnet\nRequest Target: POST https://iaas.example.com/subnets",
        "Failed to create deployment: {}",
        "admission webhook \"policy\" denied the request: {}",
        "error creating k8s node pool: 422 Unprocessable Entity: {}",
    ];
    expect_with_every_refusal(&frames, &[Some(Create), None], Effect::Refused);
}

#[test]
fn the_first_request_of_an_update_or_delete_is_refused() {
    let update = [
        "updating RDS DB Instance (d): operation error RDS: ModifyDBInstance, {}",
        "Error updating Topic \"t\": googleapi: Error 400: {}",
        "Failed to update Config Map: {}",
    ];
    expect_with_every_refusal(&update, &[Some(Update), None], Effect::Refused);
    let delete = [
        "deleting EC2 Subnet (s): operation error EC2: DeleteSubnet, {}",
        "Could not delete API object: {}",
    ];
    expect_with_every_refusal(&delete, &[Some(Delete), None], Effect::Refused);
    assert_eq!(effect("Rate exceeded", Some(Delete)), Effect::Refused);
}

#[test]
fn a_change_that_names_no_first_request_may_have_happened() {
    let frames = [
        "{}",
        "Could not create API object: unexpected response code '403': {}",
        "Error creating Droplet: it failed: {}",
        "Error updating Droplet: it failed: {}",
        "googleapi: Error 400: {}",
        "POST https://api.example.com/projects/7/share: {}",
        "creating Subnet \"s\": network.SubnetsClient#CreateOrUpdate: {}",
    ];
    let ops = [Some(Create), Some(Update), None];
    expect_with_every_refusal(&frames, &ops, Effect::MayHaveHappened);
}

#[test]
fn a_request_for_a_second_thing_is_not_the_first() {
    let frames = [
        "creating/updating default maintenance config for Kubernetes Cluster (Subscription: \"s\"): unexpected status 429 with error: {}",
        "creating Auditing Policy for Database (Subscription: \"s\"): performing CreateOrUpdate: unexpected status 409: {}",
        "recovering Vault (Subscription: \"s\"): performing CreateOrUpdate: unexpected status 409: {}",
        "creating RDS Cluster (c): operation error RDS: CreateDBInstance, {}",
        "creating Load Balancer (b): creating Listener: operation error ELB: CreateListener, {}",
        "creating Route in Route Table (rtb-1): operation error EC2: CreateRoute, {}",
        "operation error EC2: CreateRoute, {}\n\non main.tf line 1, in resource \"aws_route_table\" \"t\":",
        "updating Lambda Function (f) code: operation error Lambda: UpdateFunctionCode, {}",
        "Error creating default object for bucket b: googleapi: Error 400: {}",
        "Error creating Project: billing: googleapi: Error 400: {}",
    ];
    expect_with_every_refusal(&frames, &[Some(Create), None], Effect::MayHaveHappened);
}

#[test]
fn what_ran_the_users_code_is_not_refused() {
    let frames = [
        "invoking Lambda Function (f): {\"errorMessage\": \"An error occurred when calling the CreateQueue operation: {}\"}",
        "Lambda function (f) returned error: (operation error SQS: CreateQueue, {})",
        "installation failed: admission webhook \"w\" denied the request: {}",
        "Error upgrading chart: admission webhook \"w\" denied the request: {}",
        "cannot patch \"web\" with kind ConfigMap: admission webhook \"w\" denied the request: {}",
        "failed to create resource: admission webhook \"w\" denied the request: {}",
        "1 error occurred:\n\t* admission webhook \"w\" denied the request: {}",
    ];
    let ops = [Some(Create), Some(Update), None];
    expect_with_every_refusal(&frames, &ops, Effect::MayHaveHappened);
}

#[test]
fn a_change_that_never_reached_its_server_is_refused() {
    let refused = "\"https://10.0.0.1/x\": dial tcp 10.0.0.1:443: connect: connection refused";
    let webhook =
        "Internal error occurred: failed calling webhook \"w\": failed to call webhook: Post";
    for (start, op, expected) in [
        ("Post", Create, Effect::Refused),
        ("Could not create API object: Post", Create, Effect::Refused),
        ("Patch", Update, Effect::Refused),
        (webhook, Create, Effect::Refused),
        (webhook, Update, Effect::Refused),
        (
            "PATCH for resource \"a/b\" failed to apply: Patch",
            Create,
            Effect::Refused,
        ),
        (
            "500 Internal Server Error: Post",
            Create,
            Effect::MayHaveHappened,
        ),
        ("Patch", Create, Effect::MayHaveHappened),
        (
            "Could not create API object: Get",
            Create,
            Effect::MayHaveHappened,
        ),
    ] {
        let text = format!("{start} {refused}");
        assert_eq!(effect(text.as_str(), Some(op)), expected, "{text}");
    }
}

#[test]
fn a_given_request_proves_what_a_headline_cannot() {
    let message = "Could not create API object: unexpected response code '429': slow down";
    for (request, op) in [("POST", Create), ("PUT", Create), ("PUT", Update)] {
        let mut failure = Failure::from(message);
        failure.request = Some(request.into());
        assert_eq!(effect(failure, Some(op)), Effect::Refused);
    }
}

#[test]
fn a_packs_rule_can_declare_a_refusal() {
    let pack = "[[rule]]\nid = 'a'\nkind = 'busy'\nphrases = ['is sealed']\neffect = 'refused'\nremedy = 'Wait.'";
    let rules = Rules::builtin().with_pack("pack.toml", pack).unwrap();
    let effect = |text: &str| rules.classify(&text.into(), Some(Create)).effect;
    assert_eq!(effect("503: it is sealed"), Effect::Refused);
    assert_eq!(
        effect("waiting for it: it is sealed"),
        Effect::MayHaveHappened
    );
}

#[test]
fn nothing_from_a_wait_or_a_read_back_is_refused() {
    let frames = [
        "waiting for EKS Cluster (c) create: {}",
        "Error: Error waiting to create Network: Error waiting for Creating Network: {}",
        "creating Function (f): waiting for completion: {}",
        "creating Cluster: polling after CreateOrUpdate: {}",
        "creating Cluster: error while retrieving operation: {}",
        "reading SQS Queue (q): {}",
        "Error when reading or editing Topic \"t\": {}",
        "Error creating Topic: unable to read it back: {}",
        "listing tags for Queue (q): {}",
        "tagging resource (q): {}",
        "client.WaitForActions: {}",
        "Error: INSTALLATION FAILED: {}",
        "Waiter InstanceRunning failed: {}",
        "timeout while waiting for state to become 'ready' (last error: {})",
        "The cluster was created, but the next call failed: {}",
        "Resource handler returned message: \"{}\"",
        "creating Disk: StatusCode=200 -- Original Error: {}",
        "Code=\"DeploymentFailed\" Details: {}",
        "Code=\"Canceled\" Message=\"Operation was canceled.\" {}",
        "Operation [op-1] finished with error: {}",
    ];
    expect_with_every_refusal(
        &frames,
        &[Some(Create), Some(Update), None],
        Effect::MayHaveHappened,
    );
}

#[test]
fn a_read_during_a_change_is_not_its_first_request() {
    let frames = [
        "An error occurred when calling the DescribeSubnets operation: {}",
        "creating Queue: operation error SQS: GetQueueAttributes, {}",
        "Get \"https://api.example.com/v1/things/1\": {}",
        "GET https://api.example.com/v2/actions/1: {}",
        "[GET /things/1][429] {}",
        "creating Subnet: network.SubnetsClient#Get: {}",
        "{}\nOperation Name: GetInstance",
        "<HttpError 429 when requesting https://x.googleapis.com/v1/projects/p/operations/op-1 returned \"{}\">",
    ];
    expect_with_every_refusal(
        &frames,
        &[Some(Create), Some(Update)],
        Effect::MayHaveHappened,
    );
}

#[test]
fn a_later_step_of_a_create_is_not_refused() {
    let frames = [
        "setting Lambda Function (f) concurrency: {}",
        "Error putting S3 ACL: {}",
        "creating IAM Role (r): operation error IAM: AttachRolePolicy, {}",
        "creating EC2 VPC: operation error EC2: CreateTags, {}",
        "creating EC2 VPC: modifying attribute: {}",
        "creating Security Group: revoking default egress rule: {}",
        "An error occurred when calling the ModifyVpcAttribute operation: {}",
        "An error occurred when calling the PutBucketTagging operation: {}",
        "PATCH https://api.example.com/repos/a/b: {}",
        "Error: unable to attach the volume: {}",
        "Error creating Instance: Error deleting default user: {}",
        "Error: could not start the server: {}",
    ];
    expect_with_every_refusal(&frames, &[Some(Create)], Effect::MayHaveHappened);
}

#[test]
fn an_answer_after_a_broken_try_is_not_refused() {
    let frames = [
        "Error creating Topic: googleapi: Error 400: connection reset by peer; then: {}",
        "Error creating Topic: googleapi: Error 400: first try: 502 Bad Gateway; second try: {}",
    ];
    expect_with_every_refusal(&frames, &[Some(Create), None], Effect::MayHaveHappened);
    let resent = "An error occurred (OperationAborted) when calling the CreateBucket operation (reached max retries: 4)";
    assert_eq!(effect(resent, Some(Create)), Effect::MayHaveHappened);
}

#[test]
fn a_change_that_the_sdk_sent_again_is_not_refused() {
    let frames = [
        "creating Queue: operation error SQS: CreateQueue, exceeded maximum number of attempts, 25, {}",
        "An error occurred when calling the CreateQueue operation (reached max retries: 1): {}",
        "An error occurred when calling the CreateQueue operation (reached max retries: 13): {}",
        "POST https://api.example.com/things giving up after 2 attempt(s): {}",
        "Error creating Topic: googleapi: Error 400: after 3 attempts: (reached max retries: 0): {}",
        "Error creating Topic: googleapi: Error 400: {} (SDK Attempt Count: 4)",
        "Error creating Topic: googleapi: Error 400: Timeout of 60s exceeded, last exception: {}",
    ];
    expect_with_every_refusal(&frames, &[Some(Create), None], Effect::MayHaveHappened);
    let no_stock = "(InsufficientInstanceCapacity) when calling the RunInstances operation (reached max retries: 4)";
    assert_eq!(effect(no_stock, Some(Create)), Effect::MayHaveHappened);
}

#[test]
fn a_single_try_and_a_resent_read_are_refused() {
    let once = [
        "creating Queue: operation error SQS: CreateQueue, exceeded maximum number of attempts, 1, {}",
        "An error occurred when calling the CreateQueue operation (reached max retries: 0): {}",
        "Error creating Topic: googleapi: Error 400: {} (SDK Attempt Count: 1)",
    ];
    expect_with_every_refusal(&once, &[Some(Create), None], Effect::Refused);
    let read =
        ["An error occurred when calling the ListQueues operation (reached max retries: 4): {}"];
    expect_with_every_refusal(&read, &[Some(Op::Read), None], Effect::Refused);
}

#[test]
fn what_does_not_show_a_refusal_may_have_happened() {
    for text in [
        "Error: Unauthorized",
        "ExpiredToken: The token has expired",
        "dial tcp 10.0.0.1:443: connect: connection refused",
        "Error creating Topic: googleapi: Error 503: backend unavailable",
        "Post \"https://api.example.com/things\": context deadline exceeded",
        "Post \"https://api.example.com/things\": EOF",
        "Error creating NodePool: [GCE_STOCKOUT]: no resources",
        "Provider produced inconsistent result after apply: Root object was present, but now absent.",
        "Error creating Thing: status 500: already in progress",
        "Error creating gateway: InvalidGatewayID.NotFound: The gateway ID 'igw-1' does not exist",
    ] {
        assert_eq!(
            effect(text, Some(Create)),
            Effect::MayHaveHappened,
            "{text}"
        );
    }
}

#[test]
fn an_sdks_fields_decide() {
    use Effect::{MayHaveHappened, Refused};
    for (fields, op, expected) in [
        (json!({"status": 429}), None, MayHaveHappened),
        (json!({"status": 429}), Some(Create), MayHaveHappened),
        (json!({"status": 429}), Some(Delete), Refused),
        (
            json!({"status": 429, "request": "POST"}),
            Some(Create),
            Refused,
        ),
        (
            json!({"status": 429, "request": "GET"}),
            Some(Create),
            MayHaveHappened,
        ),
        (
            json!({"status": 429, "request": "DescribeVpcs"}),
            None,
            Refused,
        ),
        (
            json!({"status": 429, "request": "get_instance"}),
            Some(Update),
            MayHaveHappened,
        ),
        (
            json!({"status": 429, "request": "compute.instances.insert"}),
            Some(Create),
            Refused,
        ),
        (
            json!({"status": 429, "request": "POST", "cause": {"status": 504}}),
            Some(Create),
            MayHaveHappened,
        ),
        (
            json!({"status": 429, "request": "POST", "cause": {"class": "ReadTimeout"}}),
            Some(Create),
            MayHaveHappened,
        ),
        (
            json!({"status": 503, "code": "RequestLimitExceeded", "request": "CreateVpc"}),
            Some(Create),
            Refused,
        ),
        (
            json!({"status": 500, "code": "InsufficientInstanceCapacity", "request": "RunInstances"}),
            Some(Create),
            Refused,
        ),
        (
            json!({"status": 500, "code": "InternalError", "message": "Out of host capacity.", "request": "launch_instance"}),
            Some(Create),
            Refused,
        ),
        (
            json!({"status": 500, "request": "POST"}),
            None,
            MayHaveHappened,
        ),
        (json!({"status": 500, "request": "GET"}), None, Refused),
        (
            json!({"status": 500, "request": "GET"}),
            Some(Create),
            MayHaveHappened,
        ),
        (
            json!({"code": "ECONNREFUSED", "request": "POST"}),
            Some(Create),
            Refused,
        ),
        (
            json!({"code": "ECONNRESET", "request": "POST"}),
            Some(Create),
            MayHaveHappened,
        ),
        (
            json!({"class": "WaiterError", "code": "Throttling"}),
            Some(Create),
            MayHaveHappened,
        ),
    ] {
        let failure: Failure = serde_json::from_value(fields.clone()).unwrap();
        assert_eq!(effect(failure, op), expected, "{fields} under {op:?}");
    }
}

#[test]
fn the_update_of_a_machine_may_follow_its_stop() {
    let frames = [
        "updating Linux Virtual Machine (Name: \"web\"): performing Update: unexpected status 409 with error: {}",
        "updating Managed Disk (Name: \"data\"): performing Update: unexpected status 409 with error: {}",
        "Error updating instance: googleapi: Error 400: {}",
    ];
    expect_with_every_refusal(&frames, &[Some(Update), None], Effect::MayHaveHappened);
}
