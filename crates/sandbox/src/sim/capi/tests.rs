use super::*;
use crate::kind::{CLUSTER, MACHINE, METAL3_CLUSTER, METAL3_MACHINE, NODE, SECRET};
use crate::sim::HOLD;
use crate::sim::world::World;

fn settle(world: &mut World) {
    world.settle(&Capi { workload_kubeconfig: "generated".into() });
}

fn new_cluster() -> World {
    let mut world = World::default();
    let held = json!({"metadata": {"finalizers": ["provider"]}});
    world.put(
        CLUSTER,
        "c",
        &json!({"spec": {"infrastructureRef": {"kind": "Metal3Cluster", "name": "c"}}}),
    );
    world.put(METAL3_CLUSTER, "c", &held);
    let infra = json!({"kind": "Metal3Machine", "name": "m"});
    let spec = json!({"clusterName": "c", "infrastructureRef": infra, "bootstrap": {"configRef": {"name": "boot"}}});
    world.put(MACHINE, "m", &json!({"spec": spec}));
    world.put(METAL3_MACHINE, "m", &held);
    world
}

fn provision(world: &mut World) {
    let status =
        json!({"initialization": {"provisioned": true}, "addresses": [{"address": "192.0.2.9"}]});
    world.put(
        METAL3_CLUSTER,
        "c",
        &json!({"spec": {"controlPlaneEndpoint": {"host": "192.0.2.1"}}, "status": status}),
    );
    world.put(METAL3_MACHINE, "m", &json!({"spec": {"providerID": "id"}, "status": status}));
    world.put(NODE, "n", &json!({"spec": {"providerID": "id"}}));
    settle(world);
}

#[test]
fn adopts_the_providers_objects_and_waits_for_them() {
    let mut world = new_cluster();
    settle(&mut world);
    for (kind, name, owner) in
        [(METAL3_CLUSTER, "c", "uid-c"), (METAL3_MACHINE, "m", "uid-m"), (MACHINE, "m", "uid-c")]
    {
        let metadata = &world.read(kind, name)["metadata"];
        assert_eq!(metadata.text("/ownerReferences/0/uid"), owner);
        assert_eq!(metadata["labels"][CLUSTER_LABEL], "c");
    }
    assert!(world.read(CLUSTER, "c")["status"].is_null() && world.read(SECRET, "boot").is_null());
}

#[test]
fn mirrors_what_the_provider_reports() {
    let mut world = new_cluster();
    provision(&mut world);
    assert_eq!(world.read(CLUSTER, "c").text("/spec/controlPlaneEndpoint/host"), "192.0.2.1");
    assert_eq!(world.read(SECRET, "c-kubeconfig").text("/stringData/value"), "generated");
    let fields = [
        "/spec/bootstrap/dataSecretName",
        "/spec/providerID",
        "/status/addresses/0/address",
        "/status/nodeRef/name",
    ];
    assert_eq!(
        fields.map(|field| world.read(MACHINE, "m").text(field)),
        ["boot", "id", "192.0.2.9", "n"]
    );
}

#[test]
fn keeps_a_kubeconfig_that_is_there() {
    let mut world = new_cluster();
    world.put(SECRET, "c-kubeconfig", &json!({"stringData": {"value": "mine"}}));
    provision(&mut world);
    assert_eq!(world.read(SECRET, "c-kubeconfig").text("/stringData/value"), "mine");
}

#[test]
fn withholds_the_secrets_that_are_held() {
    let mut world = new_cluster();
    world.annotate(CLUSTER, "c", HOLD, Some("kubeconfig"));
    world.annotate(MACHINE, "m", HOLD, Some("bootstrap"));
    provision(&mut world);
    assert_eq!(world.keys(SECRET).count(), 0);
}

#[test]
fn replaces_an_owner_reference_that_a_restore_left_stale() {
    let mut world = new_cluster();
    let stale = json!({"kind": "Machine", "name": "m", "uid": "old", "controller": true});
    world.put(METAL3_MACHINE, "m", &json!({"metadata": {"ownerReferences": [stale]}}));
    settle(&mut world);
    let owners = world.read(METAL3_MACHINE, "m").list("/metadata/ownerReferences");
    assert_eq!(owners, [world.read(MACHINE, "m").as_owner(true)]);
}

#[test]
fn deletes_in_order_and_not_while_paused() {
    let mut world = new_cluster();
    provision(&mut world);
    let released = json!({"metadata": {"finalizers": []}});
    let objects =
        [(METAL3_MACHINE, "m"), (NODE, "n"), (MACHINE, "m"), (METAL3_CLUSTER, "c"), (CLUSTER, "c")];
    let mut after = |kind, name, patch: &Value| {
        world.put(kind, name, patch);
        settle(&mut world);
        objects.map(|(kind, name)| match world.read(kind, name) {
            Value::Null => "gone",
            object if object.is_deleting() => "going",
            _ => "there",
        })
    };
    let paused = json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}, "spec": {"paused": true}});
    assert_eq!(after(CLUSTER, "c", &paused), ["there", "there", "there", "there", "going"]);
    assert_eq!(
        after(CLUSTER, "c", &json!({"spec": {"paused": null}})),
        ["going", "there", "going", "there", "going"]
    );
    assert_eq!(after(METAL3_MACHINE, "m", &released), ["gone", "there", "gone", "going", "going"]);
    assert_eq!(after(METAL3_CLUSTER, "c", &released), ["gone", "there", "gone", "gone", "gone"]);
}

#[test]
fn a_machine_deleted_from_a_live_cluster_takes_its_node() {
    let mut world = new_cluster();
    provision(&mut world);
    world.put(METAL3_MACHINE, "m", &json!({"metadata": {"finalizers": []}}));
    world.delete(MACHINE, "m");
    settle(&mut world);
    assert!(world.read(NODE, "n").is_null() && world.read(MACHINE, "m").is_null());
}

#[test]
fn only_a_cluster_with_a_topology_controls_its_infrastructure() {
    for (topology, controller) in [(Value::Null, false), (json!({"version": "v1.34.3"}), true)] {
        let mut world = new_cluster();
        world.put(CLUSTER, "c", &json!({"spec": {"topology": topology}}));
        settle(&mut world);
        let owners = world.read(METAL3_CLUSTER, "c").list("/metadata/ownerReferences");
        assert_eq!(owners, [world.read(CLUSTER, "c").as_owner(controller)]);
    }
}

#[test]
fn a_machine_takes_over_both_failure_domains() {
    let mut world = new_cluster();
    let domains =
        json!({"spec": {"failureDomain": "wanted"}, "status": {"failureDomain": "actual"}});
    world.put(METAL3_MACHINE, "m", &domains);
    provision(&mut world);
    let fields = ["/spec/failureDomain", "/status/failureDomain"];
    assert_eq!(fields.map(|field| world.read(MACHINE, "m").text(field)), ["wanted", "actual"]);
}
