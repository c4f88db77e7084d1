//! From a template to a machine's Secrets.

use futures::{StreamExt, stream};

use ferrule_harness::*;

tests! {
    a_misspelled_field_is_refused_by_name,
    slots_give_several_addresses_from_one_pool,
    one_template_gives_each_bonded_host_its_fixed_address
        => own().arg("--enable-bmh-name-based-preallocation"),
    data_names_what_it_waits_for,
    exactly_the_pools_used_are_claimed_and_all_are_released,
    output_that_would_break_cloud_init_is_refused_or_mended,
    an_event_says_that_the_bootstrap_data_replaces_user_data,
    long_and_ambiguous_names_still_work,
}

fn using(template: &str) -> Value {
    json!({"spec": {"dataTemplate": {"name": template}}})
}

fn network(id: &str, rest: Value) -> Value {
    json!({"id": id, "link": "eno1"}).with(rest)
}

async fn a_misspelled_field_is_refused_by_name(t: &T) {
    let with_vlans = |vlans: Value| {
        template("t").with(json!({"spec": {"networkData": {"links": {"vlans": vlans}}}}))
    };
    let vlan = |id, field: &str, link| json!({"id": id, field: 7, "vlanLink": link, "macAddress": {"fromHostInterface": "eno1"}});
    let misspelled = with_vlans(json!([vlan("a", "vlanId", "eno1")]));
    let error = t.try_apply(misspelled.clone()).await.unwrap_err();
    assert!(error.contains("vlanId"), "{error}");
    // A client that asks for no strict validation has the field dropped, and gets no VLAN 0 either.
    let (api, object) =
        (DATA_TEMPLATE.api(&t.client, &t.ns), serde_json::from_value(misspelled).unwrap());
    let error =
        api.create(&kube::api::PostParams::default(), &object).await.unwrap_err().to_string();
    assert!(error.contains("vlanID"), "{error}");

    // One VLAN id may be used on two parents, and one route network with two prefixes.
    let route = |prefix| json!({"network": "10.0.0.0", "prefix": prefix, "gateway": {"string": "192.0.2.1"}});
    let dhcp = json!([{"id": "dhcp", "link": "a", "routes": [route(8), route(16)]}]);
    let repeats = with_vlans(json!([vlan("a", "vlanID", "eno1"), vlan("b", "vlanID", "a")]));
    t.apply(repeats.with(json!({"spec": {"networkData": {"networks": {"ipv4DHCP": dhcp}}}}))).await;
}

/// Applies an example that has the template `name` and two hosts, and runs machine `m` on one.
async fn run_example(t: &T, yaml: &str, name: &str) -> String {
    t.add_cluster("c", json!({})).await;
    t.apply_yaml(yaml).await;
    t.add_machine("m", using(name)).await;
    t.running("m").await;
    t.host_of("m").await
}

async fn slots_give_several_addresses_from_one_pool(t: &T) {
    let host = run_example(t, include_str!("../../examples/multipath.yaml"), "multipath").await;
    let claims = t.list(IP_CLAIM).await;
    let names: Vec<_> = claims.iter().map(Json::name).collect();
    assert_eq!(names, ["multipath-0-iscsi-a", "multipath-0-iscsi-b"]);

    let (meta_data, network_data) =
        (t.secret("m-metadata", "metaData").await, t.secret("m-networkdata", "networkData").await);
    assert_ne!(meta_data["iscsi-a"], meta_data["iscsi-b"]);
    for (number, (claim, key)) in claims.iter().zip(["iscsi-a", "iscsi-b"]).enumerate() {
        let address = &t.address_of(IP_CLAIM, claim.name()).await;
        assert_eq!(meta_data[key], address["spec"]["address"]);
        assert_eq!(network_data["networks"][number]["ip_address"], meta_data[key]);
        // The numbered names do not say whose they are, but the labels do.
        for object in [claim, address] {
            let labels = ["ferrule.io/machine", "ferrule.io/host"].map(|key| object.label(key));
            assert_eq!(labels, [Some("m"), Some(&*host)]);
        }
    }
}

async fn one_template_gives_each_bonded_host_its_fixed_address(t: &T) {
    let host = run_example(t, include_str!("../../examples/bonded.yaml"), "bonded").await;
    t.add_machine("other", using("bonded")).await;
    t.running("other").await;
    // The replacement on the same host gets the same address, without any reuse delay.
    t.patch(IP_POOL, "public", json!({"spec": {"reuseDelaySeconds": 3600}})).await;
    t.remove(MACHINE, "m").await;
    t.add_machine("replacement", using("bonded")).await;
    t.running("replacement").await;
    assert_eq!(t.host_of("replacement").await, host);

    for (machine, data) in [("replacement", "bonded-0"), ("other", "bonded-1")] {
        let host = t.host_of(machine).await;
        let (address, mac) =
            if host == "rack1-a" { ("192.0.2.21", "a0") } else { ("192.0.2.22", "b0") };
        let rendered = t.secret(&format!("{machine}-networkdata"), "networkData").await;
        assert_eq!(rendered.text("/networks/0/ip_address"), address);
        assert_eq!(rendered.text("/links/0/ethernet_mac_address"), format!("00:00:5e:00:53:{mac}"));
        assert_eq!(rendered.at("/links/0/bond_miimon"), 100);
        let claim = t.get(IP_CLAIM, &format!("{host}-public")).await;
        assert_eq!(claim.label("infrastructure.cluster.x-k8s.io/data-name"), Some(data));
        assert_eq!(claim.label("infrastructure.cluster.x-k8s.io/pool-name"), Some("public"));
    }
    // A claim that has only just been made is waited for, not reported as a failure.
    let failed =
        |write: &&Write| write.is(DATA) && write.body.at("/status/errorMessage").is_string();
    assert_eq!(t.writes().iter().filter(failed).count(), 0);
}

async fn data_names_what_it_waits_for(t: &T) {
    t.add_cluster("c", json!({})).await;
    t.add_hosts(1).await;
    // By name, or the machine would let go of a host that does not fit.
    t.add_machine("m", t.on("h0")).await;
    t.condition(DATA_CLAIM, "m", "Ready", "TemplateNotFound", "Metal3DataTemplate t").await;

    let source = json!({"fromPoolAnnotation": {"object": "baremetalhost", "annotation": "example.com/pool"}});
    let networks = json!({"networks": {"ipv4": [network("lan", source)]}});
    t.apply(template("t").with(json!({"spec": {"networkData": networks}}))).await;
    t.condition(DATA, "t-0", "Ready", "RenderFailed", "annotation example.com/pool not found")
        .await;
    t.annotate(HOST, "h0", "example.com/pool", "p").await;
    t.condition(DATA, "t-0", "Ready", "AllocationFailed", "IPPool p does not exist").await;

    t.apply(pool("p").with(json!({"spec": {"excluded": ["192.0.2.0/24"]}}))).await;
    let message = "IP Allocation for p failed : Exhausted IP Pools (IPClaim t-0-p)";
    t.wait_eq(DATA, "t-0", "/status/errorMessage", message).await;
    t.condition(METAL3_MACHINE, "m", "Metal3DataReady", "", message).await;
    t.stays_quiet().await;

    t.patch(IP_POOL, "p", json!({"spec": {"excluded": null}})).await;
    t.running("m").await;
    let data = t.get(DATA, "t-0").await;
    assert!(
        data.at("/status/ready") == true && data.at("/status/errorMessage").is_null(),
        "{data}"
    );
}

async fn exactly_the_pools_used_are_claimed_and_all_are_released(t: &T) {
    t.site(1).await;
    t.apply(pool("rack").with(json!({"spec": {"dnsServers": ["192.0.2.53", "192.0.2.54"]}}))).await;
    t.apply(pool("dns").with(json!({"spec": {"dnsServers": ["192.0.2.53", "192.0.2.54"]}}))).await;
    t.annotate(HOST, "h0", "example.com/pool", "rack").await;
    let annotation = json!({"object": "baremetalhost", "annotation": "example.com/pool"});
    let gateway = json!({"fromPoolAnnotation": annotation, "fromIPPool": "outranked"});
    let dhcp = network("dhcp", json!({"routes": [{"network": "0.0.0.0", "gateway": gateway}]}));
    let spec = json!({
        "metaData": {"dnsServersFromPool": [{"key": "dns", "name": "dns"}]},
        "networkData": {"networks": {"ipv4": null, "ipv4DHCP": [dhcp]}},
    });
    t.apply(template("u").with(json!({"spec": spec}))).await;
    t.add_machine("m", using("u")).await;
    t.running("m").await;
    assert_eq!(t.names(IP_CLAIM).await, ["u-0-dns", "u-0-rack"]);
    assert_eq!(t.secret("m-metadata", "metaData").await["dns"], "192.0.2.53,192.0.2.54");
    let rendered = t.secret("m-networkdata", "networkData").await;
    assert_eq!(rendered.text("/networks/0/routes/0/gateway"), "192.0.2.1");

    // The release needs neither the annotation nor the template.
    t.annotate(HOST, "h0", "example.com/pool", None).await;
    t.remove_by_force(DATA_TEMPLATE, "u").await;
    t.delete(MACHINE, "m").await;
    t.nothing_is_left().await;
}

async fn output_that_would_break_cloud_init_is_refused_or_mended(t: &T) {
    t.site(1).await;
    let lan = |id| network(id, json!({"fromPoolRef": {"name": "p"}}));
    let networks = json!({"ipv4": null, "ipv6": [lan("v6")]});
    t.apply(template("bad").with(json!({"spec": {"networkData": {"networks": networks}}}))).await;
    t.add_machine("refused", using("bad")).await;
    t.condition(DATA, "bad-0", "Ready", "RenderFailed", "spec.networkData.networks.ipv6[0]").await;
    assert_eq!(t.get(SECRET, "refused-networkdata").await, Value::Null);

    let link = json!({"type": "phy", "id": "eno1", "macAddress": {"string": "00-00-5e-00-53-07"}, "name": "eth0"});
    t.add_host("h7", json!({})).await;
    t.apply(
        template("odd").with(json!({"spec": {"networkData": {"links": {"ethernets": [link]}}}})),
    )
    .await;
    t.add_machine("mended", using("odd")).await;
    let rendered = t.secret("mended-networkdata", "networkData").await;
    assert_eq!(rendered.text("/links/0/ethernet_mac_address"), "00:00:5e:00:53:07");
}

async fn event(t: &T, reason: &str, mentions: &str) {
    let is_it =
        |event: &Value| event["reason"] == reason && event.text("/message").contains(mentions);
    t.wait_all(EVENT, |events| events.iter().any(is_it)).await;
}

async fn an_event_says_that_the_bootstrap_data_replaces_user_data(t: &T) {
    t.site(1).await;
    t.apply(secret("mine", "value", "#cloud-config")).await;
    t.add_machine("m", json!({"spec": {"userData": {"name": "mine"}}})).await;
    t.wait_eq(HOST, "h0", "/spec/userData/name", "m-bootstrap").await;
    event(t, "UserDataOverridden", "m-bootstrap").await;
}

async fn long_and_ambiguous_names_still_work(t: &T) {
    t.site(3).await;
    let on = |name: &str, pool: &str| {
        let ipv4 = [network("lan", json!({"fromPoolRef": {"name": pool}}))];
        template(name).with(json!({"spec": {"networkData": {"networks": {"ipv4": ipv4}}}}))
    };
    let (long_template, long_pool, long_infra) =
        ("t".repeat(253), "p".repeat(253), "m".repeat(250));
    // `a-0` and `0-b` join to the same text as `a-0-0` and `b`.
    for (machine, infra, template, pool_name, address) in [
        ("m0", "m0", "a", "0-b", "192.0.2.20"),
        ("m1", "m1", "a-0", "b", "192.0.2.30"),
        ("m2", &long_infra, &long_template, &long_pool, "192.0.2.40"),
    ] {
        let ranges = json!([{"start": address, "end": address}]);
        t.apply(pool(pool_name).with(json!({"spec": {"pools": ranges}}))).await;
        t.apply(on(template, pool_name)).await;
        t.apply(metal3_machine(infra).with(using(template))).await;
        let infrastructure = json!({"spec": {"infrastructureRef": {"name": infra}}});
        t.apply(self::machine(machine).with(infrastructure)).await;
        let host = t.host_is(&t.host_of(infra).await, "provisioned").await;
        let rendered = t.secret(host.text("/spec/networkData/name"), "networkData").await;
        assert_eq!(rendered.text("/networks/0/ip_address"), address);
    }
    assert_eq!(t.get(IP_CLAIM, "a-0-0-b").await.text("/spec/pool/name"), "0-b");
    t.delete(CLUSTER, "c").await;
    t.nothing_is_left().await;
}

pub async fn a_template_serves_more_claims_than_its_status_shows(t: &T) {
    const CLAIMS: u64 = 520;
    t.apply(object(DATA_TEMPLATE, "t").with(json!({"spec": {}}))).await;
    let claim =
        |name: &str| object(DATA_CLAIM, name).with(json!({"spec": {"template": {"name": "t"}}}));
    let claims = stream::iter(0..CLAIMS).map(|number| claim(&format!("c{number}")));
    claims.for_each_concurrent(8, |claim| t.apply(claim)).await;
    // One object is cheaper to poll than the list.
    t.exists(DATA, &format!("t-{}", CLAIMS - 1)).await;
    t.wait(DATA_TEMPLATE, "t", |it| it.items("/status/indexes").len() == 512).await;
    let data = t.wait_all(DATA, |all| all.len() as u64 == CLAIMS).await;
    let mut indexes: Vec<_> =
        data.iter().map(|it| it.at("/spec/index").as_u64().unwrap_or(0)).collect();
    indexes.sort_unstable();
    assert_eq!(indexes, (0..CLAIMS).collect::<Vec<_>>());

    // An index that the status does not show is freed and taken again like any other.
    t.remove(DATA_CLAIM, t.get(DATA, "t-515").await.text("/spec/claim/name")).await;
    t.apply(claim("late")).await;
    t.wait_eq(DATA_CLAIM, "late", "/status/renderedData/name", "t-515").await;
}
