use unstick_core::{Action, Kind, Op, Rules};
use unstick_logs::{LogGroups, explain};

use crate::{APPLY, APPLY_ERRORS, outline, prefixed, scan};

const NONE: [&str; 0] = [];

#[test]
fn boxed_errors_have_their_call_and_place() {
    assert_eq!(outline(APPLY), APPLY_ERRORS);
    let found = &scan(APPLY)[1];
    assert_eq!(
        (found.line, found.location.as_deref()),
        (16, Some("main.tf:7"))
    );
    assert_eq!(found.diagnosis.kind, Kind::Quota);
}

#[test]
fn ci_prefixes_change_nothing() {
    for prefix in [
        "2026-03-01T09:30:00.1234567Z ",
        "2026-03-01T09:30:00.123456Z 01O ",
        "deploy\tRun terraform apply\t2026-03-01T09:30:00.1234567Z ",
        "[2026-03-01T09:30:00.123Z] ",
        "[09:30:00] ",
        "2026/03/01 09:30:00[TERRAFORM_CONSOLE] [INFO] ",
        "Step #4 - \"tf apply\": ",
        "#12 3.456 ",
        "\x1b_bk;t=1772357400000\x07",
        "2026-03-01T09:30:00.1234567Z 09:30:00.123 STDERR [prod/vpc] tofu: ",
        "time=2026-03-01T09:30:00Z level=stderr prefix=vpc tf-path=tofu msg=",
    ] {
        assert_eq!(
            outline(&prefixed(APPLY, prefix)),
            APPLY_ERRORS,
            "{prefix:?}"
        );
    }
}

#[test]
fn how_it_was_saved_changes_nothing() {
    let coloured = APPLY
        .replace('│', "\x1b[31m│\x1b[0m")
        .replace("Error: ", "\x1b[1;31mError: \x1b[0m");
    for log in [
        format!("\u{feff}{}", APPLY.replace('\n', "\r\n")),
        APPLY.replace('\n', "\r"),
        APPLY.replace(' ', "\u{a0}"),
        format!(
            "section_start:1772357400:apply\r\x1b[0K{}",
            APPLY.trim_end()
        ),
        coloured.replace('\x1b', ""),
        coloured.replace('\x1b', "^["),
        coloured,
    ] {
        assert_eq!(outline(&log), APPLY_ERRORS, "{log:?}");
    }
}

#[test]
fn a_box_is_found_behind_any_prefix() {
    let found = scan(&prefixed(APPLY, "deployer_1  > "));
    assert_eq!(
        Vec::from_iter(found.iter().map(|f| f.diagnosis.kind)),
        [Kind::InUse, Kind::Quota]
    );
}

#[test]
fn the_other_stream_may_cut_into_a_box() {
    let log =
        "╷\n│ Error: one\n  timeout = 30\n│ two\n╵\n##[error]Process completed with exit code 1.\n";
    assert_eq!(
        outline(&prefixed(log, "2026-03-01T09:30:00.1Z ")),
        ["- -: one / two"]
    );
}

#[test]
fn an_unboxed_error_ends_where_other_output_starts() {
    let error = "09:30:00 Error: refused\n09:30:00\n09:30:00 by policy\n";
    for next in [
        "09:30:09 503 Service Unavailable",
        "09:30:00 $ ./retry 503",
        "09:30:00 INFO 503",
        "\n\n503",
    ] {
        assert_eq!(
            outline(&format!("{error}{next}\n")),
            ["- -: refused / by policy"],
            "{next}"
        );
    }
}

#[test]
fn what_a_provisioner_printed_is_not_an_error_of_its_own() {
    let log = "a_b.c: Destroying... [id=1]\na_b.c (local-exec): Error: inner\n\n\
        Error: local-exec provisioner error\n\n  with a_b.c,\n\n\
        Error running command 'x': exit status 1. Output:\nError: 404 Not Found\n";
    assert_eq!(
        outline(log),
        ["- a_b.c: local-exec provisioner error / Error running command [redacted]"]
    );
    assert_ne!(scan(log)[0].diagnosis.action, Action::Done);
}

#[test]
fn a_wrapped_line_is_not_taken_for_a_prefix() {
    for start in ["[VDC-14-1832]", "[sg-0a1]", "[409]"] {
        assert_eq!(
            outline(&format!("Error: one\n{start} two")),
            [format!("- -: one / {start} two")]
        );
    }
    assert_eq!(outline("Error: rpc\nerror: code = Unavailable").len(), 1);
    assert_eq!(outline("Error: in state\nERROR for good").len(), 1);
    assert_eq!(
        outline("[GCE_STOCKOUT] none left"),
        ["- -: [GCE_STOCKOUT] none left"]
    );
}

#[test]
fn a_detail_may_start_like_an_error() {
    let head = "Error: one\n\n  on main.tf line 1:\n   1: x\n\n";
    assert_eq!(
        outline(&format!("{head}Error: two")),
        ["- -: one / Error: two"]
    );
    assert_eq!(
        outline(&format!("{head}\nError: two")),
        ["- -: one", "- -: two"]
    );
}

#[test]
fn a_delete_is_not_guessed() {
    let deleting = "a_b.one: Destroying... [id=1]\n";
    let cases = [
        ("a_b.two: Destroying... [id=2]\n│ Error: x", "delete -: x"),
        (
            "a_b.one: Destruction complete after 1s\n│ Error: x",
            "- -: x",
        ),
        ("a_b.two: Creating...\nError: x", "- -: x"),
        ("│ Error: Failed to save state", "- -: Failed to save state"),
        (
            "│ Error: x\n│\n│   on main.tf line 1, in output \"o\":",
            "- -: x",
        ),
        ("Initializing the backend...\n│ Error: x", "init -: x"),
        ("$ terraform plan\n│ Error: x", "- -: x"),
    ];
    for (rest, expected) in cases {
        assert_eq!(
            outline(&format!("{deleting}{rest}\n")),
            [expected],
            "{rest}"
        );
    }
}

#[test]
fn the_log_knows_the_call_better_than_the_caller() {
    let ops = |log: &str| explain(Rules::builtin(), log.as_bytes(), Some(Op::Read)).unwrap()[0].op;
    assert_eq!(
        [ops(APPLY), ops("Error: x")],
        [Some(Op::Delete), Some(Op::Read)]
    );
}

#[test]
fn terraform_0_12_names_only_the_block() {
    let log = "module.m.a_b.c[1]: Modifying... [id=1]\n\nError: x\n\n  on m/main.tf line 1, in resource \"a_b\" \"c\":\n   1: resource";
    assert_eq!(outline(log), ["update module.m.a_b.c[1]: x"]);
}

#[test]
fn terraform_0_11_lists_its_errors() {
    let log = "Error: Error applying plan:\n\n2 error(s) occurred:\n\n\
        * module.m.aws_vpc.a (destroy): 1 error(s) occurred:\n\n* aws_vpc.a: in use\n\tstatus code: 400\n\
        * aws_eip.b: too many\n\nTerraform does not automatically rollback in the face of errors.\n";
    let expected = [
        "delete module.m.aws_vpc.a: * aws_vpc.a: in use / status code: 400",
        "- aws_eip.b: * aws_eip.b: too many",
    ];
    assert_eq!(outline(log), expected);
}

#[test]
fn terragrunts_units_interleave_and_its_summary_repeats() {
    let summary = "09:30:01.000 ERROR  error occurred:\n\n* Failed to execute \"tofu apply\" in ./a\n  ╷\n  │ Error: one\n  ╵\n\n  exit status 1\n";
    let log = format!(
        "09:30:00.000 STDOUT [a] tofu: x_y.z: Destroying... [id=1]\n\
         09:30:00.000 STDERR [a] tofu: ╷\n09:30:00.000 STDERR [b] tofu: ╷\n\
         09:30:00.000 STDERR [a] tofu: │ Error: one\n09:30:00.000 STDERR [b] tofu: │ Error: two\n\
         09:30:00.000 STDERR [a] tofu: ╵\n09:30:00.000 STDERR [b] tofu: ╵\n{summary}"
    );
    assert_eq!(outline(&log), ["delete x_y.z: one", "- -: two"]);
    assert_eq!(scan(&log)[1].unit.as_deref(), Some("b"));
    assert_eq!(outline(summary), ["- -: one"]);
    let unboxed = format!("09:30:00.000 STDERR [a] tofu: Error: one\n{summary}");
    assert_eq!(Vec::from_iter(scan(&unboxed).iter().map(|f| f.line)), [1]);
}

#[test]
fn pulumi_errors_belong_to_their_heading() {
    let log = "Destroying (dev):\n -  aws:ec2:Subnet net deleting (0s) error: busy\n -  aws:ec2:Subnet net **deleting failed** error: busy\n\
        Diagnostics:\n  aws:ec2:Subnet (net):\n    warning: slow\n\
        \x20   error:   sdk-v2/provider2.go:509: sdk.helper_schema: busy: provider=aws@6\n\
        \x20   error: 1 error occurred:\n    \t* busy\n\n\
        \x20 pulumi:pulumi:Stack (app-dev):\n    error: update failed\n\nResources:\n    1 errored\n";
    assert_eq!(
        outline(log),
        ["delete aws:ec2:Subnet::net: 1 error occurred: / * busy"]
    );
}

#[test]
fn a_pulumi_log_that_is_cut_short_still_has_its_error() {
    let log = " +  aws:s3:Bucket logs **creating failed** error: odd\n +  aws:s3:Bucket b creating (1s)\n";
    assert_eq!(outline(log), ["create aws:s3:Bucket::logs: odd"]);
}

#[test]
fn the_fields_of_one_error_do_not_split_it() {
    assert_eq!(
        scan("Error type: 429\nError Message: Too many requests\nError code: 7").len(),
        1
    );
}

#[test]
fn pulumis_engine_events() {
    let log = r#"{"sequence":1,"resourcePreEvent":{"metadata":{"op":"update","urn":"urn:pulumi:d::p::a:b:C::n"}}}
{"sequence":2,"diagnosticEvent":{"urn":"urn:pulumi:d::p::a:b:C::n","message":"<{%reset%}>busy<{%reset%}>\n","severity":"error"}}
{"sequence":3,"diagnosticEvent":{"message":"update failed\n","severity":"error"}}"#;
    assert_eq!(outline(log), ["update urn:pulumi:d::p::a:b:C::n: busy"]);
}

#[test]
fn a_chain_of_exceptions_is_one_error_and_its_cause_counts() {
    let stack = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    raise AccessDenied(403)\n";
    let log = format!(
        "ERROR:root:it broke\n{stack}botocore.exceptions.ClientError: An error occurred (Throttling) when calling the ListRoles operation: Rate exceeded\n\n\
         The above exception was the direct cause of the following exception:\n\n{stack}RuntimeError: no roles\nnext step\n\
         {stack}KeyError: 'x'\n"
    );
    assert_eq!(
        outline(&log),
        ["- -: RuntimeError: no roles", "- -: KeyError: 'x'"]
    );
    assert_eq!(scan(&log)[0].diagnosis.kind, Kind::Throttled);
}

#[test]
fn json_may_be_indented_or_cut_short() {
    let indented = "{\n  \"valid\": false,\n  \"diagnostics\": [\n    {\"severity\": \"warning\", \"summary\": \"w\"},\n    {\"severity\": \"error\", \"summary\": \"x\"}\n  ]\n}\n";
    assert_eq!(outline(indented), ["- -: x"]);
    let event = r#""@level":"error","diagnostic":{"severity":"error","summary":"x"}"#;
    for array in [
        format!("[{{{event}}},{{{event}}}]"),
        format!("[\n  {{\n    {event}\n  }},\n  {{{event}}}\n]"),
    ] {
        assert_eq!(outline(&array), ["- -: x"; 2], "{array}");
    }
    assert_eq!(
        outline(r#"{"@level":"error","@message":"Error: Rate exce"#),
        ["- -: Rate exce"]
    );
}

#[test]
fn a_pasted_error_needs_no_frame() {
    for text in [
        "Throttling: Rate exceeded\n\tstatus code: 400",
        r#"{"error":{"code":429,"message":"Too many requests"}}"#,
    ] {
        assert_eq!(
            Vec::from_iter(scan(text).iter().map(|f| f.diagnosis.kind)),
            [Kind::Throttled]
        );
    }
    assert_eq!(
        outline("the flux capacitor is sad"),
        ["- -: the flux capacitor is sad"]
    );
}

#[test]
fn a_log_that_went_well_has_no_errors() {
    for log in [
        "  + message = <<-EOT\n            Error: 429 Too Many Requests\nPlan: 1 to add, 0 to change, 0 to destroy.\nApply complete!",
        "ERROR: pip's resolver is unhappy\nJob succeeded",
        "2026-03-01T09:30:00.1Z checking out\n2026-03-01T09:30:00.2Z Cleaning up orphan processes",
        "2026-03-01T09:30:00.1Z [ERROR] provider.aws: 503 Service Unavailable\nApply complete! Resources: 1 added.",
        "Updating (dev):\n +  aws:s3:Bucket timeout created (1s)\nResources:\n    + 1 created\n\nDuration: 3s",
    ] {
        assert_eq!(outline(log), NONE, "{log}");
    }
}

#[test]
fn a_failed_job_never_passes_for_a_good_one() {
    let log = format!(
        "{}##[error]Process completed with exit code 2.\n",
        "compiling\n".repeat(9000)
    );
    assert_eq!(outline(&log), ["- -: Process completed with exit code 2."]);
}

#[test]
fn repeats_are_grouped_but_different_errors_are_not() {
    let mut log = String::new();
    for n in 0..30 {
        log += &format!(
            "│ Error: creating Queue (q-{n}): Throttling: Rate exceeded\n│   with a_q.q[{n}],\n"
        );
    }
    let mut groups = LogGroups::default();
    scan(&format!("{log}│ Error: odd\n│ Error: strange\n"))
        .into_iter()
        .for_each(|f| groups.add(f));
    let groups = groups.into_vec();
    assert_eq!(
        Vec::from_iter(groups.iter().map(|group| group.count)),
        [30, 1, 1]
    );
    assert_eq!(groups[0].addresses[..2], ["a_q.q[0]", "a_q.q[1]"]);
}

#[test]
fn errors_are_found_in_a_box_that_an_encoding_has_lost() {
    let marks = ["?", "???", "\u{fffd}", "\u{fffd}\u{fffd}\u{fffd}"];
    // The box's edge in the code pages 437, 850, 866 and 1252.
    for mark in marks.into_iter().chain(["Γöé", "Ôöé", "тФВ", "â”‚"]) {
        let found = outline(&APPLY.replace(|c: char| !c.is_ascii(), mark));
        // With no top or bottom, the warning's quoted error counts as one too.
        assert_eq!(found[1..], APPLY_ERRORS, "{mark}");
    }
}

#[test]
fn a_group_never_speaks_for_an_error_that_says_something_else() {
    let count = |errors: [&str; 2]| {
        let mut groups = LogGroups::default();
        for (key, error) in ["s3", "sqs"].iter().zip(errors) {
            let log = format!("│ Error: {error}\n│   with a_b.c[\"{key}\"],\n");
            scan(&log).into_iter().for_each(|found| groups.add(found));
        }
        groups.into_vec().len()
    };
    for different in [
        [
            "not authorized to perform: s3:PutObject",
            "not authorized to perform: s3:GetObject",
        ],
        ["may not s3:PutObject", "may not ec2:PutObject"],
        ["may not s3:PutObject", "may not sqs:SendMessage"],
        ["may not 's3:TagResource'", "may not 'sqs:TagResource'"],
        [
            "denied: no grant (kms:Decrypt)",
            "denied: no grant (kms:Encrypt)",
        ],
        [
            "Quota 'N2_CPUS' exceeded",
            "Quota 'NVIDIA_T4_GPUS' exceeded",
        ],
        ["none left in us-central1.", "none left in europe-west4."],
        ["none left in us-east-1", "none left in us-east-2"],
        ["m5.2xlarge is not offered", "m5.4xlarge is not offered"],
        [
            "cannot assume arn:aws:iam::123456789012:role/application-reader",
            "cannot assume arn:aws:iam::123456789012:role/application-writer",
        ],
        ["Quota 'CPUS' exceeded", "Quota 'SSD_TOTAL_GB' exceeded"],
        [
            "The argument \"name\" is required",
            "The argument \"size\" is required",
        ],
        [
            "The zone 'projects/p/zones/us-central1-a' does not have enough resources",
            "The zone 'projects/p/zones/us-central1-b' does not have enough resources",
        ],
    ] {
        assert_eq!(count(different), 2, "{different:?}");
    }
    for alike in [
        [
            "creating Queue (one): may not use arn:aws:sqs:eu-west-1:123456789012:one",
            "creating Queue (two): may not use arn:aws:sqs:eu-west-1:123456789012:two",
        ],
        [
            "i-0a1b2c3d is busy after 5m0s, 3 tries, trace 4c45b530-4123-4f0c-838d-00000000000a",
            "i-9f8e7d6c is busy after 4m59s, 12 tries, trace b7e1a9d2-aaaa-4bcd-9e2f-3c1d5e7f9a0b",
        ],
        [
            "busy, host Uuag1LuByRx9e6j5Onimru9pO4ZVKnJ2Qz7/C1NPcfTWAtRPfTaOFg==, trace 4442587FB7D0A2F9",
            "busy, host eftixk72aD6Ap51TnqcoF8eFidJG9Z/2mkiDFu8yU9AS1ed4OpIszj7UDNEHGran, trace K2H6N7ZGQT6WHCEG",
        ],
        [
            "creating Queue (one): Rate exceeded",
            "creating Queue (two): Rate exceeded",
        ],
        [
            "creating \"app-s3\": Rate exceeded",
            "creating \"app-sqs\": Rate exceeded",
        ],
    ] {
        assert_eq!(count(alike), 1, "{alike:?}");
    }
}

#[test]
fn only_a_change_that_was_sent_may_have_taken_effect() {
    let changed =
        |log: &str, op| explain(Rules::builtin(), log.as_bytes(), op).unwrap()[0].may_have_changed;
    for log in [
        "a_b.c: Creating...\n│ Error: 504 Gateway Timeout\n│   with a_b.c,",
        "a_b.c: Modifying... [id=1]\n│ Error: odd\n│   with a_b.c,",
        "creating Queue (q): 504 Gateway Timeout",
        "timeout while waiting for state to become 'ACTIVE' (last state: 'CREATING')",
    ] {
        assert!(changed(log, None), "{log}");
    }
    for log in [
        "the flux capacitor is sad",
        "Error: 503 Service Unavailable",
        "Error: unable to create a client",
    ] {
        assert!(!changed(log, None), "{log}");
    }
    for log in [
        "│ Error: Unsupported argument\n│\n│   on main.tf line 1, in resource \"a_b\" \"c\":",
        "│ Error: Something new\n│\n│   on main.tf line 1, in locals:",
        "│ Error: Error acquiring the state lock\n│ 503 Service Unavailable",
        "│ Error: 504 Gateway Timeout\n│   with data.a_b.c,",
        "Initializing the backend...\n│ Error: 504 Gateway Timeout",
    ] {
        assert!(
            !changed(log, None) && !changed(log, Some(Op::Create)),
            "{log}"
        );
    }
}
