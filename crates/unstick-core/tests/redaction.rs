//! What `redact` hides, and what it leaves.

use unstick_core::secrets::redact;

#[test]
fn secrets_go() {
    for text in [
        "Error running command 'echo hunter2': exit status 1. Output: hunter2",
        "CalledProcessError: Command '['mysql', '-phunter2']' returned non-zero exit status 1",
        "exit status 1: running \"login hunter2\":\nhunter2",
        "dial postgres://admin:hunter2@db.example/app: refused",
        "Get \"https://example.test/blob?sv=1&sig=hunter2&se=2\": EOF",
        r#"body: {"client_secret": "my hunter2", "name": "a"}"#,
        r#"body: {\"adminPassword\":\"hunter2\"}"#,
        r#"body: {"password": "a\"hunter2"}"#,
        "AWS_SECRET_ACCESS_KEY=hunter2 was refused",
        "password: hunter2 was refused",
        "token: hunter2 was refused",
        "dial postgres://admin:a/hunter2@db:5432 refused",
        "dial postgres://admin:p@ss/hunter2@db:5432 refused",
        "TF_VAR_db_pass=hunter2 was refused",
        "<SecretAccessKey>my hunter2</SecretAccessKey>",
        "helm --password hunter2 failed",
        "Authorization: Basic hunter2",
        "Authorization: token hunter2",
        "sent Bearer hunter2",
        "bad key -----BEGIN PRIVATE KEY-----\nhunter2",
        "saw ghp_hunter2aaaaaaaaaaaaaaaaaaaa",
        "saw Zm9vYmFyQUJDRDEyhunter2MzQ1Njc4OTBxd2Vy",
        "saw wJa1r/hunter2/K7MDENG/bPxRfiCYEXAMPLEKEY",
    ] {
        let shown = redact(text);
        assert!(
            !shown.contains("hunter2") && shown.contains("[redacted]"),
            "{shown}"
        );
    }
}

#[test]
fn what_explains_an_error_stays() {
    for text in [
        "ExpiredToken: The security token included in the request is expired",
        "cannot fetch token: 400 Bad Request",
        "InvalidPassword: The password does not meet the policy",
        "bypass=true, and <token> is missing from https://registry.test:443/app@sha256",
        "Bearer token is malformed",
        "request id: 4c45b530-4123-4f0c-838d-04ab76c06b55",
        "Delete \"https://container.example/v1/projects/p/zones/us-central1-a/nodePools/pool-1?alt=json\": EOF",
        "arn:aws:iam::123456789012:role/deploy@prod is not allowed Client.InvalidParameterCombination",
        "/subscriptions/0a1/resourceGroups/RG1/providers/Microsoft.Network/virtualNetworks/Net1",
    ] {
        assert_eq!(redact(text), text);
    }
}
