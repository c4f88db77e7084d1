//! Node reuse: a released host is kept for its group, for as long as that exists.

use ferrule_harness::*;

tests! {
    a_machine_deployment_gets_its_host_back,
    a_control_plane_of_any_kind_gets_its_host_back,
    nothing_is_kept_without_node_reuse_or_for_a_deleted_cluster,
    a_ready_host_in_the_domain_comes_first_among_those_kept,
}

const DOMAIN: &str = "infrastructure.cluster.x-k8s.io/failure-domain";

const HARBOR_CONTROL_PLANE: Kind = Kind {
    name: "HarborControlPlane",
    api_version: "controlplane.cluster.x-k8s.io/v1alpha7",
    plural: "harborcontrolplanes",
    namespaced: true,
};

fn owned_by(owner: &Value) -> Value {
    with_metadata("ownerReferences", &[owner.as_owner()])
}

/// A MachineDeployment, its MachineSet and their template. Returns a patch for a Machine of theirs.
pub async fn deployment(t: &T, name: &str, node_reuse: bool) -> Value {
    t.add_deployment("c", name, json!({"nodeReuse": node_reuse})).await
}

/// Runs a machine and deletes it. Returns its host as it was left.
async fn run_and_delete(t: &T, name: &str, in_group: &Value) -> Value {
    t.add_machine_with(name, in_group.clone(), no_template()).await;
    t.running(name).await;
    let host = t.host_of(name).await;
    t.delete(MACHINE, name).await;
    t.gone(MACHINE, name).await;
    t.get(HOST, &host).await
}

/// Replaces a machine on the only host, `h0`, with one that could also take another.
async fn roll(t: &T, in_group: &Value, label: &str) {
    let kept = run_and_delete(t, "old", in_group).await;
    assert_eq!(kept.label(REUSE_LABEL), Some(label));
    let consumer =
        ["apiVersion", "kind", "name"].map(|it| kept["spec"]["consumerRef"][it].text(""));
    assert_eq!(consumer, [CLUSTER.api_version, "Cluster", "c"]);
    t.add_machine("stranger", no_template()).await;
    t.blocked("stranger", NO_HOST, "reserved for another group").await;
    t.delete(MACHINE, "stranger").await;
    t.gone(MACHINE, "stranger").await;

    t.add_host("h1", json!({})).await;
    t.host_is("h1", "available").await;
    t.add_machine_with("new", in_group.clone(), no_template()).await;
    let new = t.running("new").await;
    assert_eq!(t.host_of("new").await, "h0");
    assert_eq!(
        new.condition("AssociateBareMetalHost")["reason"],
        "AssociateBareMetalHostViaNodeReuseSuccess"
    );
    assert_eq!(t.get(HOST, "h0").await.label(REUSE_LABEL), None);
    t.delete(MACHINE, "new").await;
    t.gone(MACHINE, "new").await;
    assert_eq!(t.get(HOST, "h0").await.label(REUSE_LABEL), Some(label));
}

async fn is_freed(t: &T, host: &str) {
    t.wait(HOST, host, |it| {
        it.label(REUSE_LABEL).is_none() && it.at("/spec/consumerRef").is_null()
    })
    .await;
}

async fn a_machine_deployment_gets_its_host_back(t: &T) {
    t.site(1).await;
    roll(t, &deployment(t, "workers", true).await, "md-workers").await;
    t.delete(MACHINE_DEPLOYMENT, "workers").await;
    is_freed(t, "h0").await;
}

async fn a_control_plane_of_any_kind_gets_its_host_back(t: &T) {
    let kind = HARBOR_CONTROL_PLANE;
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    t.apply(object(CRD, &format!("{}.{}", kind.plural, kind.group())).with(json!({"spec": {
        "group": kind.group(),
        "scope": "Namespaced",
        "names": {"kind": kind.name, "plural": kind.plural},
        "versions": [{"name": kind.version(), "served": true, "storage": true, "schema": schema}],
    }})))
    .await;
    t.site(1).await;
    t.apply(machine_template("masters", json!({"nodeReuse": true}))).await;
    let template =
        json!({"spec": {"infrastructureRef": reference(METAL3_MACHINE_TEMPLATE, "masters")}});
    let owner = t
        .apply_as(kind, object(kind, "harbor").with(json!({"spec": {"machineTemplate": template}})))
        .await;
    let in_group = owned_by(&owner).with(labelled("cluster.x-k8s.io/control-plane", ""));
    roll(t, &in_group, "cp-harbor").await;

    // As CAPM3 left a host before v1.6. It outlasts a look at whether its group exists.
    let old = json!({"spec": {"consumerRef": null}}).with(labelled(REUSE_LABEL, "kcp-harbor"));
    t.patch(HOST, "h0", old).await;
    t.settled().await;
    assert_eq!(run_and_delete(t, "newer", &in_group).await.name(), "h0");
    t.delete(kind, "harbor").await;
    is_freed(t, "h0").await;
}

async fn nothing_is_kept_without_node_reuse_or_for_a_deleted_cluster(t: &T) {
    t.site(1).await;
    let host = run_and_delete(t, "m", &deployment(t, "plain", false).await).await;
    assert_eq!((host.label(REUSE_LABEL), host.at("/spec/consumerRef")), (None, &Value::Null));

    t.add_machine_with("last", deployment(t, "workers", true).await, no_template()).await;
    t.running("last").await;
    t.delete(CLUSTER, "c").await;
    t.nothing_is_left().await;
    assert!(!t.writes_to(HOST, "h0").iter().any(|write| write.body.label(REUSE_LABEL).is_some()));
}

async fn a_ready_host_in_the_domain_comes_first_among_those_kept(t: &T) {
    t.site(1).await;
    let in_west =
        deployment(t, "workers", true).await.with(json!({"spec": {"failureDomain": "west"}}));
    let kept = |domain| labelled(REUSE_LABEL, "md-workers").with(labelled(DOMAIN, domain));
    t.add_host("h1", kept("west").with(annotated(SIM_HOLD, "inspecting"))).await;
    t.add_host("h2", kept("east")).await;
    t.add_host("h3", kept("west")).await;
    for (host, state) in [("h1", "inspecting"), ("h2", "available"), ("h3", "available")] {
        t.host_is(host, state).await;
    }
    for (name, host) in [("a", "h3"), ("b", "h2")] {
        t.add_machine_with(name, in_west.clone(), no_template()).await;
        assert_eq!(t.host_of(name).await, host);
    }
    // The last waits for its group's host rather than take the free one.
    t.add_machine_with("d", in_west, no_template()).await;
    t.blocked("d", "WaitingForReusedHost", "h1").await;
    t.annotate(HOST, "h1", SIM_HOLD, None).await;
    assert_eq!(t.host_of("d").await, "h1");
}
