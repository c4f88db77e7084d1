use serde_json::json;

use crate::fixture::{host, lines, machine, object, on, pool, run, template};

#[test]
fn every_meta_data_field_reaches_the_renderer() {
    let sources = "
        strings: [{key: text, value: 'on'}],
        objectNames: [{key: name, object: metal3machine}],
        indexes: [{key: index, offset: 7, step: 2, prefix: '<', suffix: '>'}],
        namespaces: [{key: namespace}],
        ipAddressesFromPool: [{key: address, name: p}],
        prefixesFromPool: [{key: prefix, name: p}],
        gatewaysFromPool: [{key: gateway, name: p}],
        dnsServersFromPool: [{key: dns, name: p}],
        fromHostInterfaces: [{key: mac, fromBootMAC: true}],
        fromLabels: [{key: label, object: baremetalhost, label: a}],
        fromAnnotations: [{key: annotation, object: baremetalhost, annotation: a}]";
    let second = "h2, labels: {a: labelled}, annotations: {a: annotated}";
    let booting =
        |metadata| object("BareMetalHost", metadata, "spec: {bootMACAddress: '02:00:00:00:00:01'}");
    let pool = pool("gateway: 192.0.2.1, dnsServers: [192.0.2.2, 192.0.2.3]");
    let outcome = run(&[
        template(sources),
        pool,
        machine("a"),
        on("b", "h2"),
        booting("h1"),
        booting(second),
    ]);
    let expected = json!({
        "text": "on", "name": "b", "index": "<9>", "namespace": "default", "address": "192.0.2.11",
        "prefix": "24", "gateway": "192.0.2.1", "dns": "192.0.2.2,192.0.2.3",
        "mac": "02:00:00:00:00:01", "label": "labelled", "annotation": "annotated",
        "providerid": "default/h2/b",
    });
    assert_eq!(outcome.previews[1].meta_data.as_ref().unwrap().value, expected);
}

#[test]
fn a_v1beta1_template_renders_with_its_parameter_map_and_annotations() {
    let template = "---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3DataTemplate
metadata: {name: t}
spec:
  clusterName: c
  networkData:
    links:
      ethernets:
      - {id: e, name: up0, type: tap, macAddress: &mac {fromAnnotation: {object: baremetalhost, annotation: mac}}}
      bonds:
      - {id: b, macAddress: *mac, bondMode: broadcast, bondLinks: [e], parameters: {miimon: 1, queue_id: 0.5, updelay: '1'}}
    networks:
      ipv4:
      - {id: fixed, link: b, fromPoolAnnotation: {object: baremetalhost, annotation: pool, slot: s}}
      ipv6DHCP: [{id: leased, link: b}]
      ipv6SLAAC:
      - {id: auto, link: b, routes: [{network: '64::', prefix: 16, gateway: {string: 'fe80::1'}, services: {dnsFromIPPool: p}}]}
";
    let host = host("h, annotations: {mac: 02-00-00-00-00-01, pool: p}");
    let pool = pool("dnsServers: [192.0.2.2], preAllocations: {t-0-p-s: 192.0.2.13}");
    let outcome = run(&[template.into(), pool, machine("a"), host]);
    let mac = "02:00:00:00:00:01";
    let expected = json!({
        "links": [
            {"type": "bond", "id": "b", "mtu": 1500, "ethernet_mac_address": mac,
             "bond_mode": "broadcast", "bond_xmit_hash_policy": "", "bond_links": ["e"],
             "bond_miimon": 1, "bond_queue_id": 0.5, "bond_updelay": "1"},
            {"type": "tap", "id": "e", "name": "up0", "mtu": 1500, "ethernet_mac_address": mac},
        ],
        "networks": [
            {"type": "ipv4", "id": "fixed", "link": "b", "ip_address": "192.0.2.13",
             "netmask": "255.255.255.0", "routes": [], "dns_nameservers": ["192.0.2.2"]},
            {"type": "ipv6_dhcp", "id": "leased", "link": "b", "routes": []},
            {"type": "ipv6_slaac", "id": "auto", "link": "b", "routes": [
                {"network": "64::", "netmask": "ffff::", "gateway": "fe80::1",
                 "services": [{"type": "dns", "address": "192.0.2.2"}]}]},
        ],
        "services": [],
    });
    assert_eq!(outcome.previews[0].network_data.as_ref().unwrap().value, expected);
}

#[test]
fn a_machine_with_secrets_of_its_own_gets_no_documents_and_a_warning() {
    let own = machine("a").replace("dataTemplate: {name: t}", "networkData: {name: mine}");
    let outcome = run(&[own, host("h")]);
    assert!(outcome.previews[0].meta_data.is_none() && outcome.previews[0].network_data.is_none());
    assert!(lines(&outcome.warnings)[0].contains("spec.networkData: the host gets Secret mine"));
}
