//! A machine's data through deletion, replacement, pause, move and restore.

use ferrule_harness::*;

tests! {
    data_in_use_outlives_its_own_deletion,
    data_that_is_removed_by_force_comes_back_with_its_address,
    every_cascade_mode_keeps_the_address_until_the_host_is_deprovisioned,
    a_successor_waits_out_its_predecessors_objects,
    a_secret_is_adopted_only_if_it_is_nobodys,
    a_deleted_template_names_its_users_and_goes_after_them,
    a_paused_template_or_cluster_gives_no_index,
    a_running_machine_keeps_its_data_through_a_move_and_a_restore,
}

const ADDRESS: &str = "p-192-0-2-10";
const FOREIGN: &str = "example.com/hold";

async fn one_machine(t: &T) {
    t.site(1).await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;
}

fn data_claim(name: &str) -> Value {
    object(DATA_CLAIM, name).with(json!({"spec": {"template": {"name": "t"}}}))
}

async fn rendered_address(t: &T) -> String {
    t.secret("m-networkdata", "networkData").await.text("/networks/0/ip_address").to_owned()
}

/// Requires that the next claim is not given the first machine's address.
async fn address_is_held(t: &T) {
    assert_eq!(t.lease(ip_claim("probe", "p")).await, "192.0.2.11");
    t.remove(IP_CLAIM, "probe").await;
}

async fn data_in_use_outlives_its_own_deletion(t: &T) {
    one_machine(t).await;
    let secret = t.get(SECRET, "m-networkdata").await;
    for (kind, name) in [(IP_CLAIM, "t-0-p"), (DATA, "t-0"), (DATA_CLAIM, "m")] {
        t.delete(kind, name).await;
    }
    for (kind, name) in [(DATA, "t-0"), (DATA_CLAIM, "m")] {
        t.condition(kind, name, "Ready", "Deleting", "until host h0 is deprovisioned").await;
    }
    t.stays_quiet().await;
    address_is_held(t).await;
    assert_eq!(t.get(SECRET, "m-networkdata").await, secret);
    t.running("m").await;

    t.delete(MACHINE, "m").await;
    t.nothing_is_left().await;
}

async fn data_that_is_removed_by_force_comes_back_with_its_address(t: &T) {
    one_machine(t).await;
    let (data, text) =
        (t.get(DATA, "t-0").await, t.secret_text("m-networkdata", "networkData").await);
    t.delete(SECRET, "m-networkdata").await;
    assert_eq!(t.secret_text("m-networkdata", "networkData").await, text);

    t.remove_by_force(DATA, "t-0").await;
    t.wait(DATA, "t-0", |it| it.uid() != data.uid() && it.at("/status/ready") == true).await;
    t.settled().await;
    assert_eq!(t.secret_text("m-networkdata", "networkData").await, text);
    address_is_held(t).await;

    t.delete(MACHINE, "m").await;
    t.nothing_is_left().await;
}

async fn every_cascade_mode_keeps_the_address_until_the_host_is_deprovisioned(t: &T) {
    t.site(1).await;
    for policy in [Foreground, Orphan] {
        t.add_machine("m", json!({})).await;
        t.running("m").await;
        t.annotate(HOST, "h0", SIM_HOLD, "deprovisioning").await;
        for (kind, name) in [(METAL3_MACHINE, "m"), (DATA_CLAIM, "m"), (DATA, "t-0")] {
            t.delete_with(kind, name, policy.clone()).await;
        }
        t.delete(MACHINE, "m").await;
        t.host_is("h0", "deprovisioning").await;
        t.condition(DATA, "t-0", "Ready", "Deleting", "until host h0 is deprovisioned").await;
        address_is_held(t).await;

        t.annotate(HOST, "h0", SIM_HOLD, None).await;
        t.nothing_is_left().await;
    }
}

async fn a_successor_waits_out_its_predecessors_objects(t: &T) {
    t.site(1).await;
    // What CAPM3 leaves of a machine `m` when something slows its deletion down.
    let spec = json!({"index": 0, "claim": {"name": "m"}, "template": {"name": "t"}});
    t.apply(object(DATA, "t-0").with(json!({"spec": spec})).with(finalized_by(&[FOREIGN]))).await;
    t.delete(DATA, "t-0").await;
    t.lease(ip_claim("t-1-p", "p").with(finalized_by(&[FOREIGN]))).await;
    let old = t.get(IP_CLAIM, "t-1-p").await;
    t.delete(IP_CLAIM, "t-1-p").await;

    t.add_machine("m", json!({})).await;
    t.wait_eq(DATA_CLAIM, "m", "/status/renderedData/name", "t-1").await;
    t.condition(DATA, "t-1", "Ready", "WaitingForAddress", "t-1-p, of an earlier machine").await;
    t.patch(DATA, "t-0", finalized_by(&[])).await;
    t.patch(IP_CLAIM, "t-1-p", finalized_by(&["ipclaim.ipam.metal3.io"])).await;
    t.running("m").await;
    // So a late release of the old lease cannot touch the new one.
    assert_ne!(t.get(IP_ADDRESS, ADDRESS).await.annotation(LEASE), old.annotation(LEASE));
}

async fn a_secret_is_adopted_only_if_it_is_nobodys(t: &T) {
    t.site(1).await;
    t.apply(object(CONFIG_MAP, "owner")).await;
    let owned =
        json!({"metadata": {"ownerReferences": [t.get(CONFIG_MAP, "owner").await.as_owner()]}});
    t.apply(secret("m-metadata", "metaData", "by: hand").with(owned)).await;
    // An earlier machine's, whose address is not this one's.
    let stale = secret("m-networkdata", "networkData", "networks: [{ip_address: 192.0.2.77}]");
    t.apply(stale.with(labelled("ferrule.io/machine", "m"))).await;
    // A live claim that has no owner is adopted too, with its address.
    t.lease(ip_claim("t-0-p", "p").with(annotated("ipAddress", "192.0.2.42"))).await;

    t.add_machine("m", json!({})).await;
    t.condition(DATA, "t-0", "Ready", "SecretInUse", "m-metadata").await;
    t.patch(SECRET, "m-metadata", json!({"metadata": {"ownerReferences": null}})).await;
    t.running("m").await;
    assert_eq!(t.secret("m-metadata", "metaData").await, json!({"by": "hand"}));
    assert_eq!(rendered_address(t).await, "192.0.2.42");
    for (kind, name) in [(SECRET, "m-metadata"), (IP_CLAIM, "t-0-p")] {
        assert_eq!(t.get(kind, name).await.owners(), ["Metal3Data/t-0*"]);
    }
}

async fn a_deleted_template_names_its_users_and_goes_after_them(t: &T) {
    one_machine(t).await;
    t.apply(template("unused")).await;
    t.condition(DATA_TEMPLATE, "unused", "Ready", "Ready", "").await;
    t.remove(DATA_TEMPLATE, "unused").await;

    t.delete(DATA_TEMPLATE, "t").await;
    t.delete(IP_POOL, "p").await;
    t.condition(DATA_TEMPLATE, "t", "Ready", "Deleting", "data of m ").await;
    t.condition(IP_POOL, "p", "Ready", "Deleting", ADDRESS).await;
    t.delete(CLUSTER, "c").await;
    t.nothing_is_left().await;
    t.gone(DATA_TEMPLATE, "t").await;
    t.gone(IP_POOL, "p").await;
}

async fn a_paused_template_or_cluster_gives_no_index(t: &T) {
    t.apply(cluster("c").with(json!({"spec": {"paused": true}}))).await;
    t.apply(template("t").with(annotated(PAUSED, ""))).await;
    t.condition(DATA_TEMPLATE, "t", "Paused", "Paused", "").await;
    t.apply(data_claim("a").with(labelled(CLUSTER_LABEL, "c"))).await;
    t.apply(data_claim("b")).await;
    t.settled().await;
    assert!(t.names(DATA).await.is_empty());

    t.annotate(DATA_TEMPLATE, "t", PAUSED, None).await;
    t.wait_eq(DATA_TEMPLATE, "t", "/status/indexes", json!([{"name": "b", "index": 0}])).await;
    t.patch(CLUSTER, "c", json!({"spec": {"paused": false}})).await;
    t.wait_eq(DATA_CLAIM, "a", "/status/renderedData/name", "t-1").await;
}

async fn a_running_machine_keeps_its_data_through_a_move_and_a_restore(t: &T) {
    t.site(1).await;
    t.patch(IP_POOL, "p", json!({"spec": {"clusterName": "c"}})).await;
    // Neither the lowest index nor the lowest address, which starting afresh would give too.
    t.apply(data_claim("gap")).await;
    t.exists(DATA, "t-0").await;
    t.lease(ip_claim("gap", "p")).await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;
    t.remove(DATA_CLAIM, "gap").await;
    t.remove(IP_CLAIM, "gap").await;
    let chain = [
        (DATA_TEMPLATE, "t"),
        (IP_POOL, "p"),
        (DATA_CLAIM, "m"),
        (DATA, "t-1"),
        (IP_CLAIM, "t-1-p"),
        (IP_ADDRESS, "p-192-0-2-11"),
        (SECRET, "m-metadata"),
        (SECRET, "m-networkdata"),
    ];

    for lost in [json!({}), json!({"ownerReferences": null})] {
        t.patch(CLUSTER, "c", json!({"spec": {"paused": true}})).await;
        t.condition(IP_POOL, "p", "Paused", "Paused", "").await;
        let before = t.move_out(&chain).await;
        t.move_in(before.iter().map(|it| it.clone().with(json!({"metadata": lost}))).collect())
            .await;
        t.patch(CLUSTER, "c", json!({"spec": {"paused": false}})).await;

        t.wait_eq(DATA_CLAIM, "m", "/status/renderedData/name", "t-1").await;
        t.wait_eq(DATA, "t-1", "/status/ready", true).await;
        assert_eq!(t.address_of(IP_CLAIM, "t-1-p").await.name(), "p-192-0-2-11");
        for ((kind, name), old) in chain.into_iter().zip(&before) {
            t.wait(kind, name, |new| new.owners() == old.owners()).await;
        }
        assert_eq!(rendered_address(t).await, "192.0.2.11");
    }
    let created = |kind| t.writes().iter().filter(|it| it.is(kind) && it.verb == "create").count();
    assert_eq!([DATA, IP_CLAIM, IP_ADDRESS, SECRET].map(created), [2, 1, 2, 2]);
    t.delete(MACHINE, "m").await;
    t.nothing_is_left().await;
}
