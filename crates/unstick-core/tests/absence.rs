//! Only the resource's own absence counts as absence.

use unstick_core::{Failure, Rules};

/// Each is a resource, its id and an error. An empty resource or id is one that is not known.
fn misjudged(cases: &[(&str, &str, &str)], expected: bool) -> Vec<String> {
    let known = |text| Some(text).filter(|text: &&str| !text.is_empty());
    let wrong = cases.iter().filter(|(resource, id, text)| {
        Rules::builtin().shows_absence(&Failure::from(*text), known(*resource), known(*id))
            != expected
    });
    wrong.map(|case| format!("{case:?}")).collect()
}

#[test]
fn an_error_about_the_resource_itself_shows_its_absence() {
    #[rustfmt::skip]
    let cases = [
        ("aws.subnet", "subnet-1", "An error occurred (InvalidSubnetID.NotFound) when calling the DescribeSubnets operation: The subnet ID 'subnet-1' does not exist"),
        ("aws_eip", "eipalloc-1", "InvalidAllocationID.NotFound: The allocation ID 'eipalloc-1' does not exist"),
        ("aws.rds_instance", "db", "DBInstanceNotFound: DBInstance db not found."),
        ("aws.eks_node_group", "web", "ResourceNotFoundException: No node group found for name: web."),
        ("aws_iam_role", "ci", "NoSuchEntity: The role with name ci cannot be found."),
        ("aws_s3_bucket", "logs", "NoSuchBucket: The specified bucket does not exist"),
        ("aws_route_table", "rtb-1", "InvalidRouteTableID.NotFound: The routeTable ID 'rtb-1' does not exist"),
        ("aws.lambda_function", "f", "ResourceNotFoundException: Function not found: arn:aws:lambda:us-east-1:1:function:f"),
        ("aws.dynamodb_table", "t", "ResourceNotFoundException: Requested resource not found: Table: t not found"),
        ("aws.cloudformation_stack", "web", "Stack with id web does not exist"),
        ("gcp.gke_node_pool", "p/z/c/web", "googleapi: Error 404: Not found: projects/p/zones/z/clusters/c/nodePools/web., notFound"),
        ("gcp.instance", "vm", "404 GET https://compute.googleapis.com/compute/v1/projects/p/zones/z/instances/vm: The resource 'projects/p/zones/z/instances/vm' was not found"),
        ("google_project", "p", "googleapi: Error 404: The resource 'projects/p' was not found, notFound"),
        ("azurerm_subnet", "/subscriptions/s/resourceGroups/rg/subnets/a", "(ResourceNotFound) The Resource 'Microsoft.Network/virtualNetworks/n/subnets/a' under resource group 'rg' was not found."),
        ("azure.resource_group", "rg", "(ResourceGroupNotFound) Resource group 'rg' could not be found."),
        ("kubernetes_config_map_v1", "default/app", r#"configmaps "app" not found"#),
        ("kubernetes.namespace", "web", r#"namespaces "web" not found"#),
        ("kubernetes.workload", "web", r#"{"kind":"Status","status":"Failure","message":"deployments.apps \"web\" not found","reason":"NotFound","code":404}"#),
        ("kubernetes_manifest", "w", r#"widgets.example.com "w" not found"#),
        ("ionos.k8s_node_pool", "7", r#"404 Not Found {"httpStatus":404,"messages":[{"errorCode":"309","message":"Resource does not exist"}]}"#),
        ("", "1", "DELETE https://api.example.com/v2/droplets/1: 404 droplet not found"),
        ("", "x", "NotFound: x"),
        ("", "rtb-1", "404: Route table rtb-1 not found"),
        ("", "", "googleapi: Error 404: Requested entity was not found."),
    ];
    assert_eq!(misjudged(&cases, true), [""; 0]);
}

#[test]
fn an_error_about_anything_else_does_not() {
    #[rustfmt::skip]
    let cases = [
        ("", "x", r#"404 {"error": {"code": "SubscriptionNotFound", "message": "The subscription 's' could not be found."}}"#),
        ("azure.aks_node_pool", "web", "(ResourceGroupNotFound) Resource group 'web' could not be found."),
        ("aws.eks_node_group", "web", "(ResourceGroupNotFound) Resource group 'rg' could not be found."),
        ("azurerm_subnet", "a", "(ParentResourceNotFound) Can not perform requested operation on nested resource. Parent resource 'n' not found."),
        ("azurerm_subnet", "a", "(ResourceNotFound) The Resource 'Microsoft.Network/virtualNetworks/n' under resource group 'rg' was not found."),
        ("aws.eks_node_group", "web", "ResourceNotFoundException: No cluster found for name: prod."),
        ("aws.eks_node_group", "web", "An error occurred (ResourceNotFoundException) when calling the DescribeCluster operation: No cluster found."),
        ("aws_s3_bucket_policy", "logs", "NoSuchBucket: The specified bucket does not exist"),
        ("aws_iam_role_policy", "ci:p", "NoSuchEntity: The role with name ci cannot be found."),
        ("aws.rds_instance", "db", "KMSKeyNotFoundFault: no key"),
        ("gcp.gke_node_pool", "web", "googleapi: Error 404: Not found: projects/p/zones/z/clusters/c., notFound"),
        ("gcp.instance", "vm", "googleapi: Error 404: The resource 'projects/p' was not found, notFound"),
        ("", "", "googleapi: Error 404: The resource 'projects/p' was not found, notFound"),
        ("kubernetes_config_map", "web/web", r#"namespaces "web" not found"#),
        ("kubernetes.pod", "web", r#"pods "other" not found"#),
        ("kubernetes_manifest", "w", "404 the server could not find the requested resource"),
        ("", "db-1", "404: environment not found"),
        ("", "db-1", "DELETE https://api.example.com/environments/prod/databases/db-1: 404 environment not found"),
        ("", "x", "404 <html><h1>404 Not Found</h1>nginx</html>"),
        ("", "x", "status 404: 404 page not found"),
        ("", "x", "status 404: default backend - 404"),
        ("", "x", r#"status 404: {"message":"no Route matched with those values"}"#),
        ("", "x", r#"status 404: {"detail": "Not Found"}"#),
        ("", "x", "404 Client Error: Not Found for url: https://api.example.com/resources/x"),
        ("", "x", "unexpected status code: 404"),
        ("", "x", r#"404 {"error": "not found"}"#),
        ("", "x", r#"status 404: {"code":5,"message":"Not Found"}"#),
        ("", "x", r#"status 404: {"type":"about:blank","title":"Not Found","status":404}"#),
        ("", "x", r#"status 404: {"statusCode": 404, "message": "Resource not found"}"#),
        ("", "x", r#"status 404: {"fault":{"faultstring":"Unable to identify proxy for host: default"}}"#),
        ("", "x", r#"status 404: {"message":"Organization acme not found"}"#),
        ("oci.subnet", "x", "404-NotAuthorizedOrNotFound, Authorization failed or requested resource not found."),
        ("", "v", "View 'v' does not exist or not authorized."),
        ("", "x", "status 403: the widget does not exist"),
        ("", "x", "dial tcp: lookup api.example.com: no such host"),
    ];
    assert_eq!(misjudged(&cases, false), [""; 0]);
}

#[test]
fn a_pack_can_name_a_page_that_shows_nothing() {
    let error = Failure::from("404: the widget w1 was not found (edge cache)");
    let shows = |rules: &Rules| rules.shows_absence(&error, Some("acme_widget"), Some("w1"));
    let pack = Rules::builtin().with_pack("p", "absence.pages = ['edge cache']");
    assert!(shows(Rules::builtin()) && !shows(&pack.unwrap()));
}

#[test]
fn a_class_that_an_sdk_chose_by_the_status_shows_nothing() {
    for (status, shows) in [(Some(404), false), (None, true)] {
        let class = Some("ResourceNotFoundError".into());
        let error = Failure {
            status,
            class,
            ..Failure::default()
        };
        assert_eq!(
            Rules::builtin().shows_absence(&error, None, Some("x")),
            shows
        );
    }
}
