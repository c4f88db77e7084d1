//! The remedies of `ferrule check`.

use super::*;

tests! {
    hosts_and_machines_that_disagree,
    an_orphan_host_is_restored_or_freed,
    addresses_that_clash,
    addresses_and_data_that_are_left_or_lost,
    a_released_host_that_still_runs,
    references_and_fields_that_cannot_be_followed => own().without(MACHINE),
    what_capm3_has_left_or_would_lose => own(),
    what_sharing_can_leave_wrong => own().sharing();
    standalone:
    every_rule_has_its_remedy_in_the_manual_and_a_test,
}

/// Follows the advice of `ferrule check`.
pub trait Checked {
    async fn findings(&self, rule: Rule) -> Vec<Value>;
    /// Waits for a finding whose advice has these words, does the deed, and waits for it to go.
    async fn mend(&self, rule: Rule, words: &str, deed: impl Future);
}

impl Checked for T {
    async fn findings(&self, rule: Rule) -> Vec<Value> {
        let flag = match rule {
            Rule::LostWithCapm3 => " --capm3",
            Rule::SharedAddressNotHeld => " -A",
            _ => "",
        };
        let mut all = self.ferrule(&format!("check -o json{flag}")).await.json().items("").to_vec();
        all.retain(|it| it["rule"] == json!(rule));
        all
    }

    async fn mend(&self, rule: Rule, words: &str, deed: impl Future) {
        let name = format!("{rule:?}");
        let found = eventually(&name, async || self.findings(rule).await.pop().ok_or("none"));
        let advice = found.await["advice"].take();
        assert!(advice.text("").contains(words), "{advice}");
        Box::pin(deed).await;
        eventually(&format!("{rule:?} to go"), async || {
            self.findings(rule).await.pop().map_or(Ok(()), Err)
        })
        .await;
    }
}

fn no_image() -> Value {
    spec(
        json!({"image": null, "customDeploy": null, "userData": null, "metaData": null, "networkData": null}),
    )
}

pub async fn free_the_orphan(t: &T, host: &str) {
    t.mend(Rule::OrphanHost, "To free it instead, which wipes it", async {
        t.patch(HOST, host, no_image()).await;
        t.host_is(host, "available").await;
        t.patch(HOST, host, spec(json!({"consumerRef": null}))).await;
    })
    .await;
    let unblock = t.annotate(HOST, host, BLOCK_MOVE, None);
    t.mend(Rule::LeftoverOnHost, "Remove that annotation", unblock).await;
}

async fn hosts_and_machines_that_disagree(t: &T) {
    t.one_running().await;
    let deployed = spec(json!({"image": {"url": IMAGE_URL}}));
    t.add_host("h1", t.held_by("m").with(deployed)).await;
    t.mend(Rule::ImageWithoutPair, "which wipes it", t.patch(HOST, "h1", no_image())).await;
    t.running("m").await;

    t.annotate(METAL3_MACHINE, "m", HOST_ANNOTATION, "h9").await;
    let name_it = t.patch(METAL3_MACHINE, "m", t.on("h0"));
    t.mend(Rule::ImageWithoutPair, "name it in the machine's annotation", name_it).await;
    t.running("m").await;

    t.add_machine("n", t.on("h9")).await;
    let follow = Box::pin(t.follow("n", "h9", Action::ForgetHost, &[]));
    t.mend(Rule::BrokenPair, "ferrule explain", follow).await;
    t.running("n").await;

    t.annotate(METAL3_MACHINE, "m", PAUSED, "").await;
    t.patch(METAL3_MACHINE, "m", finalized_by(&[])).await;
    let owner = t.get(METAL3_MACHINE, "m").await.as_owner();
    t.patch(HOST, "h0", with_metadata("ownerReferences", &[owner])).await;
    let unpause =
        t.mend(Rule::MissingFinalizer, "Unpause", t.annotate(METAL3_MACHINE, "m", PAUSED, None));
    t.mend(Rule::HostOwnedByMachine, "Nothing", unpause).await;
    t.still_runs("h0", "m").await;
}

async fn an_orphan_host_is_restored_or_freed(t: &T) {
    t.one_running().await;
    let lose = async || {
        let lost = t.move_out(&[(MACHINE, "m"), (METAL3_MACHINE, "m")]).await;
        t.settled().await;
        lost
    };
    let backup = lose().await;
    t.mend(Rule::OrphanHost, "Restore the Machine and its Metal3Machine", t.move_in(backup)).await;
    t.running("m").await;
    t.still_runs("h0", "m").await;

    lose().await;
    let protect = t.annotate(HOST, "h0", "ferrule.io/protected", "");
    t.mend(Rule::OrphanHost, "annotate the host ferrule.io/protected", protect).await;
    t.ferrule("check").await.success();
    let unprotect = t.annotate(HOST, "h0", "ferrule.io/protected", None);
    t.mend(Rule::HostKept, "remove its annotation", unprotect).await;
    free_the_orphan(t, "h0").await;
    t.nothing_is_left().await;
}

async fn addresses_that_clash(t: &T) {
    let apart = |is_apart: bool| spec(json!({"separateNetwork": is_apart}));
    t.site(3).await;
    t.apply(pool("q").with(apart(true))).await;
    t.apply(template_for("u", "eno1", "q")).await;
    for (machine, template) in [("m", "t"), ("n", "u")] {
        t.add_machine(machine, using(template)).await;
        t.running(machine).await;
    }
    t.skip_admission().await;
    t.patch(IP_POOL, "q", apart(false)).await;
    t.mend(Rule::AddressInTwoPools, "separateNetwork", t.patch(IP_POOL, "q", apart(true))).await;
    t.patch(IP_POOL, "q", apart(false)).await;
    t.mend(Rule::AddressInTwoPools, "which wipes its host", t.remove(MACHINE, "n")).await;

    t.patch(IP_POOL, "p", spec(json!({"dnsServers": ["192.0.2.10"]}))).await;
    let meant = |address: Value| spec(json!({"preAllocations": {"t-0-p": address}}));
    let preallocate = t.patch(IP_POOL, "p", meant(json!("192.0.2.10")));
    t.mend(Rule::ReservedAddressHeld, "preallocate", preallocate).await;

    // As two controllers at once would leave it.
    t.annotate(IP_POOL, "p", PAUSED, "").await;
    t.apply(ip_claim("twin", "p")).await;
    t.apply(copy_of_the_address(t, "twin", "twin").await).await;
    t.patch_status(IP_CLAIM, "twin", json!({"address": {"name": "twin"}})).await;
    t.mend(Rule::AddressHeldTwice, "delete that claim", t.delete(IP_CLAIM, "twin")).await;
    t.annotate(IP_POOL, "p", PAUSED, None).await;
    t.mend(Rule::DuplicateAddress, "no claim is bound to", t.delete(IP_ADDRESS, "twin")).await;
    t.running("m").await;

    t.patch(IP_POOL, "p", meant(Value::Null)).await;
    t.mend(Rule::ReservedAddressHeld, "which wipes its host", t.remove(MACHINE, "m")).await;
}

async fn copy_of_the_address(t: &T, name: &str, claim: &str) -> Value {
    let original = t.get(IP_ADDRESS, "p-192-0-2-10").await["spec"].take();
    with_spec(IP_ADDRESS, name, original.with(json!({"claim": {"name": claim}})))
}

async fn addresses_and_data_that_are_left_or_lost(t: &T) {
    t.one_running().await;
    let stray = copy_of_the_address(t, "stray", "nobody").await;
    t.apply(stray.with(spec(json!({"address": "192.0.2.77"})))).await;
    t.mend(Rule::OrphanAddress, "Delete it", t.delete(IP_ADDRESS, "stray")).await;

    let left = json!({"index": 7, "template": {"name": "t"}, "claim": {"name": "nobody"}});
    t.apply(with_spec(DATA, "t-7", left).with(annotated(PAUSED, ""))).await;
    t.mend(Rule::DanglingData, "Delete it", t.delete(DATA, "t-7")).await;

    t.annotate(IP_POOL, "p", PAUSED, "").await;
    let backup = t.move_out(&[(IP_ADDRESS, "p-192-0-2-10")]).await;
    t.mend(Rule::ReleasedWhileRunning, "Pause the pool", t.move_in(backup)).await;
    t.annotate(IP_POOL, "p", PAUSED, None).await;
    t.running("m").await;
    t.still_runs("h0", "m").await;

    t.annotate(DATA_TEMPLATE, "t", PAUSED, "").await;
    t.annotate(DATA_CLAIM, "m", PAUSED, "").await;
    t.move_out(&[(DATA, "t-0")]).await;
    t.mend(Rule::ReleasedWhileRunning, "which wipes the host", t.delete(MACHINE, "m")).await;
    t.annotate(DATA_TEMPLATE, "t", PAUSED, None).await;
    t.annotate(DATA_CLAIM, "m", PAUSED, None).await;
    t.nothing_is_left().await;
}

async fn a_released_host_that_still_runs(t: &T) {
    let stuck_on =
        json!({"online": true, "disablePowerOff": true, "automatedCleaningMode": "disabled"});
    let switch_off =
        |host| t.patch(HOST, host, spec(json!({"disablePowerOff": false, "online": false})));
    t.one_running().await;
    t.add_free_host("h1", spec(stuck_on.clone())).await;
    let history = json!({"operationHistory": {"deprovision": {"start": "2001-01-01T00:00:00Z"}}});
    t.patch_status(HOST, "h1", history).await;
    t.mend(Rule::HostMayStillRun, "spec.disablePowerOff and spec.online", switch_off("h1")).await;

    let marked = annotated("ferrule.io/still-running", "192.0.2.10");
    t.add_free_host("h2", spec(stuck_on).with(marked)).await;
    t.mend(Rule::AddressStillInUse, "spec.disablePowerOff and spec.online", switch_off("h2")).await;
}

async fn references_and_fields_that_cannot_be_followed(t: &T) {
    t.skip_admission().await;
    let from = |namespace: Value| spec(json!({"userData": {"name": "s", "namespace": namespace}}));
    t.apply(metal3_machine("m").with(from(json!("other")))).await;
    t.mend(Rule::CrossNamespaceReference, "remove the namespace from the reference", async {
        t.apply(secret("s", "value", "x")).await;
        t.patch(METAL3_MACHINE, "m", from(Value::Null)).await;
    })
    .await;

    // No schema that Ferrule is tested with would let this in.
    let crd = "baremetalhosts.metal3.io";
    let mut versions = t.get(CRD, crd).await["spec"]["versions"].take();
    versions[0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    t.patch(CRD, crd, spec(json!({"versions": versions}))).await;
    let odd = host("h0").with(spec(json!({"online": "maybe"}))).with(annotated(HOST_PAUSED, ""));
    eventually("the schema to change", async || t.try_apply(odd.clone()).await).await;
    t.mend(Rule::Unreadable, "Correct", t.patch(HOST, "h0", spec(json!({"online": false})))).await;
}

async fn what_capm3_has_left_or_would_lose(t: &T) {
    let deployments = Kind {
        name: "Deployment",
        api_version: "apps/v1",
        plural: "deployments",
        namespaced: true,
    };
    let labels = json!({"app": "capm3"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "c", "image": "i"}]}});
    let name = "capm3-controller-manager";
    let capm3 = json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": pod});
    let scale = |replicas: u8| t.patch(deployments, name, spec(json!({"replicas": replicas})));
    t.apply(pool("p").with(spec(json!({"excluded": ["192.0.2.50"]})))).await;
    t.apply_as(deployments, with_spec(deployments, name, capm3)).await;
    t.mend(Rule::TwoControllers, "Scale", scale(0)).await;
    let ranges = json!([{"start": "192.0.2.10", "end": "192.0.2.49"}, {"start": "192.0.2.51", "end": "192.0.2.99"}]);
    let split = t.patch(IP_POOL, "p", spec(json!({"excluded": null, "pools": ranges})));
    t.mend(Rule::LostWithCapm3, "under Switching back", split).await;

    let webhooks = "capm3-validating-webhook-configuration";
    t.apply(object(VALIDATING_WEBHOOKS, webhooks)).await;
    t.mend(Rule::UpstreamWebhook, "Delete it", t.delete(VALIDATING_WEBHOOKS, webhooks)).await;

    let moves = "clusterctl.cluster.x-k8s.io/move-hierarchy";
    t.label(CRD, "ippools.ipam.metal3.io", moves, None).await;
    t.mend(Rule::PoolLeftBehind, moves, t.label(IP_POOL, "p", moves, "")).await;

    let before_ferrule = async {
        let api_version = "coordination.k8s.io/v1";
        let lease = Kind { name: "Lease", api_version, plural: "leases", namespaced: true };
        t.in_namespace("ferrule-system").await.delete(lease, "ferrule").await;
        scale(1).await;
        t.mend(Rule::UpstreamRunning, "Scale", scale(0)).await;
    };
    t.server("ferrule-reconciler").down_during(before_ferrule).await;
}

/// The rules about leases need a provider, so `external_ipam` follows those.
async fn what_sharing_can_leave_wrong(t: &T) {
    let all @ Parties { owner, a, .. } = &Parties::start(t, 1).await;
    let matching = |text: &str| policy("teams", json!({"nameMatches": text}));
    owner.apply(matching("-(a")).await;
    a.add_machine("m", all.any()).await;
    let correct = owner.mend(Rule::PolicyInvalid, "Correct", owner.apply(matching("-(a)")));
    Box::pin(a.heed("m", NOT_SHARED, Action::AskOwner, correct)).await;
    a.running("m").await;

    let give = |secret: Value| spec(json!({"metaData": secret}));
    owner.patch(HOST, "h0", give(json!({"name": "h0-bmc"}))).await;
    let take_back = owner.patch(HOST, "h0", give(Value::Null));
    owner.mend(Rule::SharedHostExposed, "Remove that field", take_back).await;

    let share = |with: Value| owner.patch(IP_POOL, "p", spec(json!({"sharedWith": with})));
    share(Value::Null).await;
    a.condition(IP_POOL, "p", "Ready", "", NOT_SHARED).await;
    let proxy = owner.names(IP_CLAIM).await.remove(0);
    owner.patch(IP_CLAIM, &proxy, finalized_by(&["ipclaim.ipam.metal3.io"])).await;
    owner.remove(IP_CLAIM, &proxy).await;
    t.mend(Rule::SharedAddressNotHeld, "Share the pool", share(json!([a.ns]))).await;

    a.annotate(METAL3_MACHINE, "m", "clusterctl.cluster.x-k8s.io/delete-for-move", "").await;
    a.delete(METAL3_MACHINE, "m").await;
    a.follow("m", "cannot be moved", Action::ConfirmDeletion, &[]).await;
    all.retire_all().await;
}

async fn every_rule_has_its_remedy_in_the_manual_and_a_test() {
    let manual = include_str!("../../../docs/reference/check.md").replace('`', "");
    let tests = [
        include_str!("check.rs"),
        include_str!("../external_ipam.rs"),
        include_str!("../openshift/commands.rs"),
    ]
    .concat();
    for rule in Rule::ALL {
        let (name, remedy) = (format!("| {rule:?} |"), rule.remedy().replace('`', ""));
        let mut rows = manual.lines().filter(|line| line.starts_with(&name));
        assert!(
            rows.any(|row| row.contains(&remedy)),
            "docs/reference/check.md lacks {name} {remedy}"
        );
        let is_tried = |form: String| tests.contains(&form);
        assert!(
            is_tried(format!("mend(Rule::{rule:?},")) || is_tried(format!("\"{rule:?} ")),
            "{rule:?}"
        );
    }
}
