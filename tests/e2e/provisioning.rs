//! The main job: a machine from creation to deletion.

use std::collections::BTreeSet;

use futures::future::join_all;
use k8s_openapi::api::authorization::v1::SelfSubjectAccessReview;

use ferrule_harness::*;

tests! {
    a_machine_gets_a_host_an_address_and_a_provider_id,
    objects_have_the_names_finalizers_and_owners_of_capm3,
    a_host_gets_its_image_only_once_each_names_the_other,
    deleting_a_cluster_leaves_nothing,
    an_address_is_held_until_its_host_is_deprovisioned,
    a_machine_gets_an_ipv6_address,
    a_dhcp_template_needs_no_pool,
    a_metadata_template_renders_one_secret,
    twenty_machines_racing_for_ten_hosts_share_nothing,
    the_reconciler_has_only_the_rights_that_it_needs,
    a_settled_or_waiting_system_is_silent => own(),
}

const MACHINE_FINALIZER: &str = "metal3machine.infrastructure.cluster.x-k8s.io";
const CLAIM_FINALIZER: &str = "metal3dataclaim.infrastructure.cluster.x-k8s.io";
const DATA_FINALIZER: &str = "metal3data.infrastructure.cluster.x-k8s.io";

/// Machine `m` with the Metal3Machine `infra`, so that a mix-up of the two shows. Returns the latter.
async fn one_machine(t: &T) -> Value {
    t.site(1).await;
    t.apply(metal3_machine("infra")).await;
    t.apply(machine("m").with(json!({"spec": {"infrastructureRef": {"name": "infra"}}}))).await;
    t.running("m").await
}

/// Where the first successful write to `kind` that `matches` comes among `writes`.
fn first(writes: &[Write], kind: Kind, matches: impl Fn(&Write) -> bool) -> usize {
    let found =
        writes.iter().position(|write| write.is(kind) && write.succeeded() && matches(write));
    found.unwrap_or_else(|| panic!("no such write to a {}: {writes:#?}", kind.name))
}

async fn a_machine_gets_a_host_an_address_and_a_provider_id(t: &T) {
    let infra = one_machine(t).await;
    let ns = &t.ns;

    let cluster = t.get(METAL3_CLUSTER, "c").await;
    assert_eq!(cluster.at("/status/initialization/provisioned"), true);
    assert_eq!(cluster.condition("BaremetalInfrastructureReady")["reason"], "Ready");
    assert_eq!(cluster.condition("Ready")["status"], "True");

    let host = t.get(HOST, "h0").await;
    let consumer = ["apiVersion", "kind", "name", "namespace"]
        .map(|field| host["spec"]["consumerRef"][field].text(""));
    assert_eq!(consumer, [METAL3_MACHINE.api_version, "Metal3Machine", "infra", ns]);
    let checksum = format!("{IMAGE_URL}.sha256sum");
    let image = json!({"url": IMAGE_URL, "checksum": checksum, "checksumType": "sha256", "format": "qcow2"});
    assert_eq!((host.at("/spec/image"), host.at("/spec/online")), (&image, &json!(true)));
    let secrets =
        ["userData", "metaData", "networkData"].map(|field| host["spec"][field].text("/name"));
    assert_eq!(secrets, ["m-bootstrap", "infra-metadata", "infra-networkdata"]);

    let meta_data = json!({"machine": "m", "providerid": format!("{ns}/h0/infra")});
    assert_eq!(t.secret("infra-metadata", "metaData").await, meta_data);
    let network_data = json!({
        "links": [{"type": "phy", "id": "eno1", "mtu": 1500, "ethernet_mac_address": "00:00:5e:00:53:00"}],
        "networks": [{
            "type": "ipv4", "id": "lan", "link": "eno1",
            "ip_address": "192.0.2.10", "netmask": "255.255.255.0", "routes": [],
        }],
        "services": [],
    });
    assert_eq!(t.secret("infra-networkdata", "networkData").await, network_data);

    let provider_id = format!("metal3://{ns}/h0/infra");
    for object in [&infra, &t.node_of("m").await, &t.get(MACHINE, "m").await] {
        assert_eq!(object.text("/spec/providerID"), provider_id, "on the {}", object["kind"]);
    }
    assert_eq!(infra.at("/status/initialization/provisioned"), true);
    assert_eq!(
        *infra.at("/status/addresses/0"),
        json!({"type": "InternalIP", "address": "192.0.2.10"})
    );
    for (condition, status, reason) in [
        ("AssociateBareMetalHost", "True", "AssociateBareMetalHostSuccess"),
        ("AssociateMetal3MachineMetaData", "True", "AssociateMetal3MachineMetaDataSuccess"),
        ("Metal3DataReady", "True", "Metal3DataSecretsReady"),
        ("Ready", "True", "Ready"),
        ("Paused", "False", "NotPaused"),
    ] {
        let found = infra.condition(condition);
        assert_eq!((found.text("/status"), found.text("/reason")), (status, reason), "{condition}");
    }
}

async fn objects_have_the_names_finalizers_and_owners_of_capm3(t: &T) {
    let infra = one_machine(t).await;
    assert_eq!(infra.annotation("metal3.io/BareMetalHost"), Some(format!("{}/h0", t.ns).as_str()));
    let in_cluster: [(_, _, &[&str], &[&str]); 10] = [
        (METAL3_CLUSTER, "c", &["metal3cluster.infrastructure.cluster.x-k8s.io"], &["Cluster/c"]),
        (METAL3_MACHINE, "infra", &[MACHINE_FINALIZER], &["Machine/m*"]),
        (DATA_CLAIM, "infra", &[CLAIM_FINALIZER, MACHINE_FINALIZER], &["Metal3Machine/infra*"]),
        (
            DATA,
            "t-0",
            &[DATA_FINALIZER, CLAIM_FINALIZER],
            &["Metal3DataClaim/infra*", "Metal3Machine/infra"],
        ),
        (IP_CLAIM, "t-0-p", &["ipclaim.ipam.metal3.io", DATA_FINALIZER], &["Metal3Data/t-0*"]),
        (IP_ADDRESS, "p-192-0-2-10", &["ipaddress.ipam.metal3.io"], &["IPPool/p", "IPClaim/t-0-p"]),
        (SECRET, "infra-metadata", &[], &["Metal3Data/t-0*"]),
        (SECRET, "infra-networkdata", &[], &["Metal3Data/t-0*"]),
        (HOST, "h0", &[], &[]),
        (SECRET, "h0-bmc", &[], &[]),
    ];
    for (kind, name, finalizers, owners) in in_cluster {
        let object = t.get(kind, name).await;
        assert_eq!(object.label(CLUSTER_LABEL), Some("c"), "{} {name}", kind.name);
        assert_eq!(object.finalizers(), finalizers, "{} {name}", kind.name);
        assert_eq!(object.owners(), owners, "{} {name}", kind.name);
    }
    assert_eq!(
        t.get(SECRET, "infra-metadata").await["type"],
        "infrastructure.cluster.x-k8s.io/secret"
    );
    assert_eq!(t.get(DATA_CLAIM, "infra").await.text("/status/renderedData/name"), "t-0");
    assert_eq!(t.get(IP_CLAIM, "t-0-p").await.text("/status/address/name"), "p-192-0-2-10");

    let pool = t.wait_eq(IP_POOL, "p", "/status/indexes", json!({"t-0-p": "192.0.2.10"})).await;
    assert_eq!(pool.finalizers(), ["ippool.ipam.metal3.io"]);
    let template = t
        .wait_eq(DATA_TEMPLATE, "t", "/status/indexes", json!([{"name": "infra", "index": 0}]))
        .await;
    assert_eq!(template.finalizers(), ["metal3datatemplate.infrastructure.cluster.x-k8s.io"]);
}

async fn a_host_gets_its_image_only_once_each_names_the_other(t: &T) {
    one_machine(t).await;
    let writes = t.writes();
    let created = |write: &Write| write.verb == "create";
    let finalizer =
        first(&writes, METAL3_MACHINE, |write| write.body.to_string().contains(MACHINE_FINALIZER));
    let claim = first(&writes, HOST, |write| write.body.at("/spec/consumerRef").is_object());
    let annotation = first(&writes, METAL3_MACHINE, |write| {
        write.body.annotation("metal3.io/BareMetalHost").is_some()
    });
    let address = first(&writes, IP_ADDRESS, created);
    let rendered =
        first(&writes, SECRET, |write| created(write) && write.name == "infra-networkdata");
    let image = first(&writes, HOST, |write| write.body.at("/spec/image").is_object());
    let node = first(&writes, NODE, |write| write.body.at("/spec/providerID").is_string());
    let ready = first(&writes, METAL3_MACHINE, |write| {
        write.body.at("/status/initialization/provisioned") == true
    });
    for order in [
        &[finalizer, claim, annotation, image, node, ready][..],
        &[finalizer, address, rendered, image],
    ] {
        assert!(order.is_sorted_by(|a, b| a < b), "{order:?} in {writes:#?}");
    }
    assert!(claim < first(&writes, SECRET, |write| write.name == "h0-bmc"));
    for guarded in [claim, annotation, image] {
        assert_ne!(
            writes[guarded].body.text("/metadata/resourceVersion"),
            "",
            "{:#?}",
            writes[guarded]
        );
    }
    assert!(writes.iter().all(|write| write.verb != "update" && write.code != 403), "{writes:#?}");
}

async fn deleting_a_cluster_leaves_nothing(t: &T) {
    t.site(1).await;
    let before = t.get(HOST, "h0").await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;

    t.delete(CLUSTER, "c").await;
    t.gone(CLUSTER, "c").await;
    t.nothing_is_left().await;
    assert_eq!(t.get(METAL3_CLUSTER, "c").await, Value::Null);
    let after = t.get(HOST, "h0").await;
    for part in ["/spec", "/metadata/labels", "/metadata/annotations", "/metadata/ownerReferences"]
    {
        assert_eq!(after.at(part), before.at(part), "{part}");
    }
    let secrets = t.wait_all(SECRET, |secrets| secrets.len() == 1).await;
    assert_eq!((secrets[0].name(), secrets[0].label(CLUSTER_LABEL)), ("h0-bmc", None));

    for (kind, name) in [(IP_POOL, "p"), (DATA_TEMPLATE, "t")] {
        t.delete(kind, name).await;
        t.gone(kind, name).await;
    }
}

async fn an_address_is_held_until_its_host_is_deprovisioned(t: &T) {
    one_machine(t).await;
    t.annotate(HOST, "h0", SIM_HOLD, "deprovisioning").await;
    t.delete(MACHINE, "m").await;
    t.host_is("h0", "deprovisioning").await;
    t.stays_quiet().await;
    assert_eq!(t.get(HOST, "h0").await.text("/spec/consumerRef/name"), "infra");
    let address = t.get(IP_ADDRESS, "p-192-0-2-10").await;
    assert!(address.is_object() && !address.is_deleting(), "{address}");

    t.annotate(HOST, "h0", SIM_HOLD, None).await;
    t.nothing_is_left().await;
}

async fn a_machine_gets_an_ipv6_address(t: &T) {
    t.add_cluster("c", json!({})).await;
    t.add_hosts(1).await;
    let ranges = json!([{"start": "2001:db8:7::a0", "end": "2001:db8:7::af"}]);
    let spec = json!({"prefix": 64, "gateway": "2001:db8:7::1", "dnsServers": ["2001:db8::53"], "pools": ranges});
    t.apply(pool("six").with(json!({"spec": spec}))).await;
    let route = json!({"network": "::", "gateway": {"fromPoolRef": {"name": "six"}}});
    let network =
        json!({"id": "lan", "link": "eno1", "fromPoolRef": {"name": "six"}, "routes": [route]});
    let network_data = json!({"networks": {"ipv4": null, "ipv6": [network]}, "services": {"dnsFromIPPool": "six"}});
    t.apply(template("t").with(json!({"spec": {"networkData": network_data}}))).await;
    t.add_machine("m", json!({})).await;

    assert_eq!(t.running("m").await.text("/status/addresses/0/address"), "2001:db8:7::a0");
    assert_eq!(t.names(IP_ADDRESS).await, ["six-2001-db8-7--a0"]);
    let rendered = t.secret("m-networkdata", "networkData").await;
    let network = json!({
        "type": "ipv6", "id": "lan", "link": "eno1",
        "ip_address": "2001:db8:7::a0", "netmask": "ffff:ffff:ffff:ffff::",
        "routes": [{"network": "::", "netmask": "::", "gateway": "2001:db8:7::1", "services": []}],
    });
    assert_eq!(rendered["networks"], json!([network]));
    assert_eq!(rendered["services"], json!([{"type": "dns", "address": "2001:db8::53"}]));
}

/// Provisions machine `m` on host `h0` from a template with this spec, and returns the host.
async fn provision_with(t: &T, spec: Value) -> Value {
    t.add_cluster("c", json!({})).await;
    t.add_host("h0", labelled("example.com/row", "07")).await;
    t.apply(object(DATA_TEMPLATE, "t").with(json!({"spec": spec}))).await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;
    assert!(t.list(IP_CLAIM).await.is_empty());
    t.get(HOST, "h0").await
}

async fn a_dhcp_template_needs_no_pool(t: &T) {
    let link = json!({"type": "phy", "id": "back", "mtu": 9000, "macAddress": {"fromHostInterface": "eno2"}});
    let networks = json!({"ipv4DHCP": [{"id": "storage", "link": "back"}]});
    let host = provision_with(
        t,
        json!({"networkData": {"links": {"ethernets": [link]}, "networks": networks}}),
    )
    .await;

    let expected = json!({
        "links": [{"type": "phy", "id": "back", "mtu": 9000, "ethernet_mac_address": "02:00:5e:00:53:00"}],
        "networks": [{"type": "ipv4_dhcp", "id": "storage", "link": "back", "routes": []}],
        "services": [],
    });
    assert_eq!(t.secret("m-networkdata", "networkData").await, expected);
    assert!(host.at("/spec/metaData").is_null() && t.get(SECRET, "m-metadata").await.is_null());
}

async fn a_metadata_template_renders_one_secret(t: &T) {
    let meta_data = json!({
        "indexes": [{"key": "local-hostname", "prefix": format!("{}-", t.ns), "offset": 7}],
        "strings": [{"key": "monitored", "value": "no"}],
        "namespaces": [{"key": "tenant"}],
        "fromHostInterfaces": [{"key": "pxe", "fromBootMAC": true}],
        "fromLabels": [{"key": "row", "object": "baremetalhost", "label": "example.com/row"}],
    });
    let host = provision_with(t, json!({"metaData": meta_data})).await;

    let hostname = format!("{}-7", t.ns);
    let expected = json!({
        "local-hostname": hostname,
        "monitored": "no",
        "tenant": t.ns,
        "pxe": "00:00:5e:00:53:00",
        "row": "07",
        "providerid": format!("{}/h0/m", t.ns),
    });
    assert_eq!(t.secret("m-metadata", "metaData").await, expected);
    assert_eq!(t.node_of("m").await.name(), hostname);
    assert!(
        host.at("/spec/networkData").is_null() && t.get(SECRET, "m-networkdata").await.is_null()
    );
}

async fn twenty_machines_racing_for_ten_hosts_share_nothing(t: &T) {
    t.site(10).await;
    join_all((0..20).map(async |number| t.add_machine(&format!("m{number}"), json!({})).await))
        .await;

    let is_ready = |machine: &Value| machine.condition("Ready")["status"] == "True";
    let machines = t
        .wait_all(METAL3_MACHINE, |all| {
            all.iter().filter(|machine| is_ready(machine)).count() >= 10
        })
        .await;
    let (ready, waiting): (Vec<_>, Vec<_>) = machines.into_iter().partition(is_ready);
    let (mut hosts, mut addresses) = (BTreeSet::new(), BTreeSet::new());
    for machine in &ready {
        let host = t.get(HOST, &t.host_of(machine.name()).await).await;
        assert_eq!(host.text("/spec/consumerRef/name"), machine.name());
        let network_data = t.secret(host.text("/spec/networkData/name"), "networkData").await;
        addresses.insert(network_data.text("/networks/0/ip_address").to_owned());
        hosts.insert(host.name().to_owned());
    }
    assert_eq!((hosts.len(), waiting.len()), (10, 10));
    assert_eq!(addresses, (10..20).map(|last| format!("192.0.2.{last}")).collect());
    for machine in &waiting {
        t.condition(
            METAL3_MACHINE,
            machine.name(),
            "AssociateBareMetalHost",
            "AssociateBareMetalHostFailed",
            "10",
        )
        .await;
    }
    assert_eq!(t.list(IP_ADDRESS).await.len(), 10);

    let images = t
        .writes()
        .into_iter()
        .filter(|w| w.is(HOST) && w.succeeded() && w.body.at("/spec/image").is_object());
    assert_eq!(images.count(), 10);
}

async fn the_reconciler_has_only_the_rights_that_it_needs(t: &T) {
    t.add_cluster("c", json!({})).await;
    t.wait_eq(CLUSTER, "c", "/status/initialization/infrastructureProvisioned", true).await;
    let users: BTreeSet<_> = t.writes().into_iter().map(|write| write.user).collect();
    assert_eq!(
        users,
        ["system:serviceaccount:ferrule-system:ferrule-reconciler".to_owned()].into()
    );

    let reviews = kube::Api::<SelfSubjectAccessReview>::all(t.sandbox.reconciler_client().await);
    for (verb, kind, expected) in [
        ("patch", HOST, true),
        ("create", IP_ADDRESS, true),
        ("update", HOST, false),
        ("create", HOST, false),
        ("delete", HOST, false),
        ("delete", MACHINE, false),
        ("patch", CLUSTER, false),
        ("delete", METAL3_MACHINE, false),
        ("patch", NODE, false),
        ("create", POD, false),
        ("patch", CRD, false),
        ("create", CLUSTER_ROLE_BINDING, false),
    ] {
        let question = json!({"verb": verb, "group": kind.group(), "resource": kind.plural, "namespace": t.ns});
        let review = serde_json::from_value(
            json!({"metadata": {}, "spec": {"resourceAttributes": question}}),
        )
        .unwrap();
        let answer = reviews.create(&kube::api::PostParams::default(), &review).await.unwrap();
        assert_eq!(answer.status.unwrap().allowed, expected, "{verb} {}", kind.plural);
    }
}

async fn a_settled_or_waiting_system_is_silent(t: &T) {
    t.site(0).await;
    t.apply(template("lost").with(
        json!({"spec": {"metaData": {"ipAddressesFromPool": [{"key": "ip", "name": "absent"}]}}}),
    ))
    .await;
    for (host, patch, template) in [
        ("h0", json!({}), "t"),
        ("h1", annotated(SIM_HOLD, "provisioning"), "t"),
        ("h2", annotated(SIM_KUBELET, "off"), "t"),
        ("h3", json!({}), "lost"),
    ] {
        t.add_host(host, patch).await;
        t.add_machine(&format!("on-{host}"), json!({"spec": {"dataTemplate": {"name": template}}}))
            .await;
        assert_eq!(t.host_of(&format!("on-{host}")).await, host);
    }
    t.add_machine("hostless", json!({})).await;
    t.running("on-h0").await;
    t.host_is("h1", "provisioning").await;
    t.host_is("h2", "provisioned").await;
    t.condition(METAL3_MACHINE, "on-h3", "Metal3DataReady", "WaitingForMetal3Data", "absent").await;
    t.condition(
        METAL3_MACHINE,
        "hostless",
        "AssociateBareMetalHost",
        "AssociateBareMetalHostFailed",
        "",
    )
    .await;
    t.stays_quiet().await;

    // Nor does a new process find anything to write, and the simulated neighbours are quiet too.
    let (writes, lines) = (t.audit().len(), t.log().len());
    assert!(writes > 0 && lines > 0, "the test does not see what the reconciler does");
    t.server("ferrule-reconciler").kill().await;
    eventually("the new reconciler to log", async || {
        (t.log().len() > lines).then_some(()).ok_or("nothing")
    })
    .await;
    t.stays_quiet().await;
    let since = t.audit().split_off(writes);
    assert!(since.is_empty(), "{since:#?}");
}
