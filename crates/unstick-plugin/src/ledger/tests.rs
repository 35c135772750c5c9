//! The built-in formats, on lines in the form that each provider writes.

use serde_json::json;
use unstick_core::Rules;

use super::*;
use crate::Method;

/// The ledgers of creates of `resource_type` with these names, which are all open during `log`.
/// Each exchange is its method and status, in brackets if it may be another call's.
fn read(resource_type: &str, names: &[&str], log: &[String]) -> Vec<String> {
    let format = Rules::builtin().type_facts(resource_type).requests.clone();
    let mut ledgers = Ledgers::new(format.unwrap());
    let open = |name: &&str| {
        let signature = Signature::of_values(resource_type, &[json!({"name": name})]);
        let call = ledgers.open(Method::Apply, resource_type, signature);
        let line = json!({"@message": "Received request", "tf_req_id": name, "tf_rpc": "ApplyResourceChange", "tf_resource_type": resource_type});
        ledgers.read(&line.to_string());
        call
    };
    let calls = Vec::from_iter(names.iter().map(open));
    log.iter()
        .flat_map(|it| it.lines())
        .for_each(|it| ledgers.read(it));
    let show = |it: &Exchange| {
        let text = match it.response {
            Response::Given { status, .. } => format!("{} {status}", it.method),
            Response::Missing => format!("{} none", it.method),
            Response::Unknown => format!("{} ?", it.method),
        };
        if it.is_certain {
            text
        } else {
            format!("({text})")
        }
    };
    let close = |call| Vec::from_iter(ledgers.close(call).exchanges.iter().map(show)).join(", ");
    calls.into_iter().map(close).collect()
}

fn google(request: &str, body: &str) -> String {
    format!(
        "2026/01/02 03:04:05 [DEBUG] Google API Request Details:\n---[ REQUEST ]---\n{request} HTTP/1.1\nHost: h\n\n{body}\n---"
    )
}

fn google_answer(status: u16, body: &str) -> String {
    format!(
        "2026/01/02 03:04:05 [DEBUG] Google API Response Details:\n---[ RESPONSE ]---\nHTTP/1.1 {status} X\n\n{body}\n---"
    )
}

fn azure(request: &str) -> String {
    format!("[DEBUG] AzureRM Request:\n{request} HTTP/1.1\nHost: h\n\n")
}

fn azure_answer(path: &str, status: u16) -> String {
    format!("[DEBUG] AzureRM Response for https://h{path}:\nHTTP/2.0 {status} X\n\n{{}}")
}

#[test]
fn a_stop_may_be_any_disks_whatever_name_it_has() {
    let log = [azure("POST /virtualMachines/web/powerOff")];
    let with = |resource_type| read(resource_type, &["web", "data"], &log);
    assert_eq!(with("azurerm_managed_disk"), ["(POST none)"; 2]);
    assert_eq!(with("azurerm_public_ip"), ["POST none", ""]);
}

#[test]
fn an_id_ties_a_request_to_its_call() {
    let sent = |id| {
        json!({"@message": "HTTP Request Sent", "tf_req_id": id, "http.method": "POST", "rpc.method": "EC2/CreateVpc"}).to_string()
    };
    let got = |id, status| {
        json!({"@message": "HTTP Response Received", "tf_req_id": id, "http.status_code": status, "rpc.method": "EC2/CreateVpc"}).to_string()
    };
    let log = [
        sent("a"),
        sent("b"),
        sent("a"),
        sent("other"),
        got("b", 200),
        got("a", 429),
    ];
    assert_eq!(
        read("aws_vpc", &["a", "b"], &log),
        ["POST none, POST 429", "POST 200"]
    );
}

#[test]
fn a_url_ties_an_answer_to_its_request_and_a_silent_resend_is_seen() {
    let log = [
        azure("PUT /subnets/a"),
        azure("PUT /subnets/a-2"),
        "[DEBUG] PUT https://h/subnets/a (status: 502): retrying in 1s (3 left)".to_owned(),
        azure_answer("/subnets/a-2", 201),
        azure_answer("/subnets/a", 409),
        azure("GET /operations/1"),
    ];
    let ledgers = read("azurerm_subnet", &["a", "a-2"], &log);
    assert_eq!(
        ledgers,
        ["PUT 502, PUT 409, (GET none)", "PUT 201, (GET none)"]
    );
}

#[test]
fn an_answer_that_names_nobody_proves_nothing() {
    let creates =
        ["a", "b"].map(|it| google("POST /networks", &format!("{{\n \"name\": \"{it}\"\n}}")));
    let with = |first, second| {
        let answers = [google_answer(429, first), google_answer(200, second)];
        read(
            "google_compute_network",
            &["a", "b"],
            &[creates.clone(), answers].concat(),
        )
    };
    assert_eq!(with("{}", "{}"), ["POST ?", "POST ?"]);
    assert_eq!(with("{}", "networks/a"), ["POST 200", "POST ?"]);
    assert_eq!(with("networks/b", "{}"), ["POST 200", "POST 429"]);
}

#[test]
fn a_request_of_namesakes_is_certain_for_neither() {
    let log = [azure("PUT /subnets/a"), azure_answer("/subnets/a", 409)];
    assert_eq!(read("azurerm_subnet", &["a", "a"], &log), ["(PUT 409)"; 2]);
}

#[test]
fn each_other_format_is_read() {
    let oci = "DEBUG 2026/01/02 03:04:05.6 client.go:1: Dump Request POST /vcns HTTP/1.1\nHost: h\n\n{}\nDEBUG 2026/01/02 03:04:05.7 client.go:2: Dump Response HTTP/1.1 429 Too Many\n\n{}";
    let openstack = "2026/01/02 03:04:05 [DEBUG] OpenStack Request URL: POST http://h/networks\n2026/01/02 03:04:05 [DEBUG] OpenStack Response Code: 429";
    let other =
        [google("POST /things", ""), google_answer(429, "")].map(|it| it.replace("Google", "Acme"));
    let wrapped = other
        .clone()
        .map(|it| json!({"@level": "debug", "@message": it}).to_string());
    for (resource_type, log) in [
        ("oci_core_vcn", vec![oci.to_owned()]),
        ("openstack_network", vec![openstack.to_owned()]),
        ("acme_thing", other.to_vec()),
        ("acme_thing", wrapped.to_vec()),
    ] {
        assert_eq!(
            read(resource_type, &["a"], &log),
            ["POST 429"],
            "{resource_type}"
        );
    }
}

#[test]
fn a_long_wait_pushes_out_polls_and_never_the_create() {
    let mut log = vec![azure("PUT /subnets/a"), azure_answer("/subnets/a", 201)];
    (0..2000).for_each(|_| log.extend([azure("GET /subnets/a"), azure_answer("/subnets/a", 200)]));
    let ledger = read("azurerm_subnet", &["a"], &log).concat();
    assert!(ledger.starts_with("PUT 201") && ledger.split(',').count() == 256);
}

#[test]
fn a_body_gives_the_resources_own_state_and_time() {
    let xml = "<R><item><part><state>failed</state></part><state>pending</state><createTime>1970-01-01T00:01:00Z</createTime></item><ne";
    let body = HttpBody::parse(xml);
    assert_eq!(
        (body.states(), body.created_at(), body.is_whole),
        (vec!["pending".to_owned()], Some(60.0), false)
    );
    let body = HttpBody::parse(
        r#"{"creationTime": 1700000000000, "properties": {"state": "Off", "provisioningState": "Succeeded"}}"#,
    );
    assert_eq!(
        (body.states(), body.created_at()),
        (vec!["Succeeded".to_owned()], Some(1.7e9))
    );
}
