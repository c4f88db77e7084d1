//! Going back to CAPM3.

use tokio::process::Command;

use ferrule_harness::*;

tests! {
    check_lists_what_capm3_would_lose_and_fails,
}

/// Whether `ferrule check` passes, and its report.
async fn check(t: &T, args: &[&str]) -> (bool, String) {
    let mut command = Command::from(ferrule());
    command.args(["check", "-n", &t.ns, "--kubeconfig"]).arg(t.sandbox.kubeconfig()).args(args);
    let output = command.output().await.unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

async fn check_lists_what_capm3_would_lose_and_fails(t: &T) {
    t.one_running().await;
    t.settled().await;
    let (passed, text) = check(t, &["--capm3"]).await;
    assert!(passed && text.contains("CAPM3 would lose nothing."), "{text}");

    t.annotate(HOST, "h0", "ferrule.io/protected", "").await;
    t.patch(METAL3_CLUSTER, "c", json!({"spec": {"maxConcurrentDeprovisions": 0}})).await;
    t.patch(IP_POOL, "p", json!({"spec": {"excluded": ["192.0.2.50"], "reuseDelaySeconds": 0}}))
        .await;
    let limited = json!({"template": {"spec": {"maxConcurrentDeprovisions": 2}}});
    t.apply(with_spec(METAL3_CLUSTER_TEMPLATE, "class", limited)).await;
    let keys = json!([{"key": "a", "name": "p"}, {"key": "b", "name": "p", "slot": "second"}]);
    let slotted = json!({"metaData": {"ipAddressesFromIPPool": keys}});
    t.apply(with_spec(DATA_TEMPLATE.v1beta1(), "older", slotted)).await;
    assert!(check(t, &[]).await.0);

    let (passed, text) = check(t, &["--capm3", "-o", "json"]).await;
    let findings: Vec<Value> = serde_json::from_str(&text).unwrap();
    let mut lost: Vec<_> = (findings.iter())
        .filter(|it| it["rule"] == "LostWithCapm3")
        .map(|it| ["/objects/0/kind", "/objects/0/name", "/field"].map(|at| it.text(at)))
        .collect();
    lost.sort_unstable();
    let expected = [
        ["BareMetalHost", "h0", "metadata.annotations[ferrule.io/protected]"],
        ["IPPool", "p", "spec.excluded"],
        ["Metal3Cluster", "c", "spec.maxConcurrentDeprovisions"],
        ["Metal3ClusterTemplate", "class", "spec.template.spec.maxConcurrentDeprovisions"],
        ["Metal3DataTemplate", "older", "spec.metaData.ipAddressesFromPool[1].slot"],
    ];
    assert_eq!((passed, &lost[..]), (false, &expected[..]));

    let (passed, text) = check(t, &["--capm3"]).await;
    let line = format!("LostWithCapm3: IPPool {}/p: spec.excluded: CAPM3 would hand", t.ns);
    assert!(!passed && text.contains(&line) && !text.contains("lose nothing"), "{text}");
    t.annotate(HOST, "h0", "ferrule.io/protected", None).await;
}
