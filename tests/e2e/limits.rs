//! What is too large is refused, and what cannot be read is skipped.

use http::{Request, header::CONTENT_TYPE};
use kube::api::{DeleteParams, ListParams};

use ferrule_harness::*;

tests! {
    an_oversized_template_is_refused_or_else_named_by_its_machine,
    objects_that_cannot_be_read_are_reported_and_stop_no_watch => own().without(MACHINE_DEPLOYMENT),
}

async fn an_oversized_template_is_refused_or_else_named_by_its_machine(t: &T) {
    let with_strings = |name, count| {
        let string = |number| json!({"key": format!("k{number}"), "value": "x".repeat(10_000)});
        let strings: Vec<_> = (0..count).map(string).collect();
        template(name).with(json!({"spec": {"metaData": {"strings": strings}}}))
    };
    t.site(2).await;
    let refusal = t.try_apply(with_strings("huge", 110)).await.unwrap_err();
    assert!(refusal.contains("spec: Forbidden: may not be larger than 1048576 bytes"), "{refusal}");

    t.apply(with_strings("large", 90)).await;
    t.skip_admission().await;
    t.apply(with_strings("huge", 110)).await;
    for name in ["large", "huge"] {
        t.add_machine(name, json!({"spec": {"dataTemplate": {"name": name}}})).await;
    }
    t.blocked("huge", "WaitingForMetal3Data", "is larger than the limit of 1048576 bytes").await;
    t.running("large").await;
    assert_eq!(t.names(IP_CLAIM).await, ["large-0-p"]);
}

async fn objects_that_cannot_be_read_are_reported_and_stop_no_watch(t: &T) {
    let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = json!({
        "name": MACHINE_DEPLOYMENT.version(), "served": true, "storage": true,
        "schema": {"openAPIV3Schema": anything},
    });
    t.apply(Sandbox::crd(MACHINE_DEPLOYMENT).with(json!({"spec": {"versions": [version]}}))).await;
    let create = async |name: &str, replicas: &str| {
        let body = with_spec(MACHINE_DEPLOYMENT, name, json!({"replicas": "?"})).to_string();
        let api = MACHINE_DEPLOYMENT.api(&t.client, &t.ns);
        // As text: this client could not read the reply either.
        let send = async || {
            let request =
                Request::post(api.resource_url()).header(CONTENT_TYPE, "application/json");
            t.client
                .request_text(request.body(body.replace("\"?\"", replicas).into()).unwrap())
                .await
        };
        eventually("the kind to be served", send).await;
    };
    let is_reported = async |name: &str, times| {
        eventually(&format!("a report of {name}"), async || {
            let log = t.log();
            let reports = log.iter().filter(|it| it.contains("unreadable") && it.contains(name));
            (reports.count() >= times).then_some(()).ok_or_else(|| log.join("\n"))
        })
        .await;
    };

    create("mistyped", "\"many\"").await;
    is_reported("mistyped", 1).await;
    create("bottomless", &("[".repeat(500) + &"]".repeat(500))).await;
    is_reported("bottomless", 1).await;
    // Machines are served only once this kind is listed.
    t.server("ferrule-reconciler").kill().await;
    is_reported("bottomless", 2).await;
    t.one_running().await;

    let api = MACHINE_DEPLOYMENT.api(&t.client, &t.ns);
    // Its reply cannot be read.
    drop(api.delete_collection(&DeleteParams::default(), &ListParams::default()).await);
}
