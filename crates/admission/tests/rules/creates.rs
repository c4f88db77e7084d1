use std::sync::Arc;

use super::*;

/// Each case is a spec and the fields to blame.
fn check(kind: &str, cases: &[(&str, &str)]) {
    for (spec, fields) in cases {
        assert_eq!(blamed(&object(kind, spec), None), *fields, "{kind} {spec}");
    }
}

#[test]
fn an_image_needs_a_checksum_unless_it_is_oci_or_a_live_iso() {
    let cases = [
        ("", "image.url"),
        ("image: {checksum: a}", "image.url"),
        ("customDeploy: {method: ''}", "image.url"),
        ("customDeploy: {method: m}", ""),
        ("customDeploy: {method: m}, image: {url: relative}", ""),
        ("image: {url: 'http://h/i', checksum: a}", ""),
        ("image: {url: 'http://h/i', checksum: ''}", "image.checksum"),
        ("image: {url: 'http://h/i', diskFormat: live-iso}", ""),
        ("image: {url: 'http://h/i', checksum: 'https://h:port/'}", "image.checksum"),
        ("image: {url: 'oci://h/i:1'}", ""),
        (
            "image: {url: 'Oci://h/i', checksum: a, checksumType: md5}",
            "image.checksum image.checksumType",
        ),
        ("image: {url: 'éééé'}", "image.url image.checksum"),
    ];
    check("Metal3Machine", &cases);
    let live = older(&object("Metal3Machine", "image: {url: /i, format: live-iso}"));
    assert_eq!(blamed(&live, None), "");
}

#[test]
fn an_image_url_is_an_absolute_uri_or_path() {
    let blame = |url: &str| {
        blamed(&object("Metal3Machine", &format!("image: {{url: {url:?}, checksum: a}}")), None)
    };
    for url in ["/a:b", "file:///i", "http://u:p@h:80/an image?x:y", "http://[2001:db8::1]:80/i"] {
        assert_eq!(blame(url), "", "{url}");
    }
    for url in
        ["i.raw", "192.0.2.1:80/i", "://h", "http://a b/", "http://[::1/i", "http://${H}/", "/i\n"]
    {
        assert_eq!(blame(url), "image.url", "{url}");
    }
}

#[test]
fn a_reference_names_an_object_in_its_own_namespace() {
    let deploy = "customDeploy: {method: m}";
    for field in ["dataTemplate", "userData", "metaData", "networkData"] {
        for (reference, part) in [
            ("{}", ""),
            ("{name: a, namespace: ''}", ""),
            ("{name: a, namespace: ns}", ""),
            ("{name: a, namespace: other}", ".namespace"),
            ("{namespace: ns}", ".name"),
        ] {
            let spec = format!("{deploy}, {field}: {reference}");
            let blame =
                |at| if part.is_empty() { String::new() } else { format!("{at}{field}{part}") };
            check("Metal3Machine", &[(&spec, &blame(""))]);
            let template = format!("template: {{spec: {{{spec}}}}}");
            check("Metal3MachineTemplate", &[(&template, &blame("template.spec."))]);
        }
    }
    check("Metal3DataClaim", &[("", "template.name"), ("template: {name: t}", "")]);
    check("IPClaim", &[("pool: {namespace: other}", "pool.name pool.namespace")]);
    check("IPAddress", &[("", "pool.name claim.name address")]);
}

#[test]
fn clusters_and_their_templates_need_no_endpoint() {
    check("Metal3Cluster", &[("", ""), ("controlPlaneEndpoint: {port: 443}", "")]);
    check("Metal3ClusterTemplate", &[("template: {spec: {}}", "")]);
}

#[test]
fn a_template_names_one_source_for_each_mac_and_a_pool_for_each_static_network() {
    let macs = "{interface: a}, {fromBootMAC: true}, {fromBootMAC: false}, {interface: a, fromBootMAC: true}";
    let networks = "{fromPoolRef: {name: p}}, {ipAddressFromIPPool: p}, \
                    {fromPoolAnnotation: {object: machine}}, {fromPoolRef: {kind: IPPool}}";
    check(
        "Metal3DataTemplate",
        &[
            ("", ""),
            (
                &format!("metaData: {{fromHostInterfaces: [{macs}]}}"),
                "metaData.fromHostInterfaces[2].interface metaData.fromHostInterfaces[3].interface",
            ),
            (
                &format!(
                    "networkData: {{networks: {{ipv4: [{networks}], ipv6: [{{}}], ipv4DHCP: [{{}}]}}}}"
                ),
                "networkData.networks.ipv4[3] networkData.networks.ipv6[0]",
            ),
        ],
    );
}

#[test]
fn data_is_named_for_its_template_and_index() {
    let long = "t".repeat(253);
    for (name, spec, fields) in [
        ("t-3", "index: 3, template: {name: t}", ""),
        ("t-0", "index: 3, template: {name: t}", "metadata.name"),
        ("t--1", "index: -1, template: {name: t}", "index"),
        ("any", "template: {name: t}", ""),
        (&ferrule_api::names::data(&long, 3), &format!("index: 3, template: {{name: {long}}}"), ""),
    ] {
        let data = with(&object("Metal3Data", spec), &format!("metadata: {{name: {name}}}"));
        assert_eq!(blamed(&data, None), fields, "{name}");
    }
}

#[test]
fn a_strategy_reboots_at_least_once_for_at_least_100_seconds() {
    check(
        "Metal3Remediation",
        &[
            ("", ""),
            ("strategy: {}", "strategy.type"),
            ("strategy: {type: Reboot, timeoutSeconds: 100}", ""),
            (
                "strategy: {type: Wipe, timeoutSeconds: 99, retryLimit: -1}",
                "strategy.type strategy.timeoutSeconds strategy.retryLimit",
            ),
        ],
    );
    let spec = "template: {spec: {strategy: {type: Reboot, timeout: 1m}}}";
    let template = older(&object("Metal3RemediationTemplate", spec));
    assert_eq!(blamed(&template, None), "template.spec.strategy.timeout");
}

#[test]
fn a_pool_has_readable_ranges_that_hold_its_preallocations() {
    let random = "allocationStrategy: random";
    check(
        "IPPool",
        &[
            ("", ""),
            (
                "pools: [{}, {start: 192.0.2.2}, {start: 192.0.2.2, end: 192.0.2.1}]",
                "pools[0].start pools[2].end",
            ),
            (
                "gateway: a, dnsServers: [192.0.2.1, b], excluded: [192.0.2.1, c], preAllocations: {d: e}",
                r#"gateway dnsServers[1] excluded[1] preAllocations["d"]"#,
            ),
            ("pools: [{start: 192.0.2.2, dnsServers: [a]}]", "pools[0].dnsServers[0]"),
            ("prefix: 64, pools: [{subnet: 192.0.2.0/24}]", "prefix"),
            (
                "pools: [{subnet: '2001:db8::/64'}], \
             preAllocations: {a: '2001:db8::5', b: '2001:DB8::05', c: '2001:db8:1::', d: '2001:db8::ffff:0:0:1'}",
                r#"preAllocations["b"] preAllocations["c"]"#,
            ),
            (&format!("{random}, pools: [{{start: '2001:db8::'}}]"), "pools[0].end"),
            (
                &format!(
                    "{random}, pools: [{{subnet: '2001:db8::/65'}}, {{subnet: '2001:db8:1::/64'}}]"
                ),
                "pools[1]",
            ),
        ],
    );
}

#[test]
fn a_pool_is_warned_of_others_that_offer_its_addresses_or_have_its_prefix() {
    let pool = |spec| object("IPPool", spec);
    let own = pool("namePrefix: x, prefix: 24, pools: [{start: 192.0.2.10, end: 192.0.2.19}]");
    for (name, other, warning) in [
        ("q", "pools: [{start: 192.0.2.20}]", None),
        ("q", "pools: [{start: 192.0.2.19}]", Some("overlaps IPPool q from 192.0.2.19:")),
        ("q", "pools: [{subnet: 192.0.2.0/24}]", Some("overlaps IPPool q from 192.0.2.10:")),
        ("q", "pools: [{subnet: 192.0.2.0/24}], excluded: [192.0.2.0/27]", None),
        ("q", "namePrefix: x, pools: [{start: 192.0.2.12}]", Some("with the same namePrefix")),
        ("q", "separateNetwork: true, pools: [{start: 192.0.2.12}]", None),
        (
            "q",
            "separateNetwork: true, namePrefix: x, pools: [{start: 192.0.2.12}]",
            Some("names will clash"),
        ),
        ("q", "namePrefix: x", Some("namePrefix is also that of IPPool q")),
        ("x", "namePrefix: x, pools: [{start: 192.0.2.12}]", None),
    ] {
        let stored = with(&pool(other), &format!("metadata: {{name: {name}}}"));
        let pools = [Arc::new(serde_json::from_value(stored).unwrap())];
        let verdict = validate(&Request { object: &own, old: None, dry_run: false, pools: &pools });
        assert_eq!(
            (verdict.faults.len(), verdict.warnings.len()),
            (0, warning.iter().len()),
            "{other}"
        );
        assert!(verdict.warnings.concat().contains(warning.unwrap_or_default()), "{verdict:?}");
    }
}

#[test]
fn a_bad_selector_and_an_image_beside_a_custom_deploy_only_warn() {
    let spec = "template: {spec: {customDeploy: {method: m}, image: {url: /i}, \
                hostSelector: {matchExpressions: [{key: k, operator: gt, values: [many]}]}}}";
    let Verdict { faults, warnings } = judge(&object("Metal3MachineTemplate", spec), None);
    let fields: Vec<_> = warnings.iter().map(|it| it.split([':', ' ']).next().unwrap()).collect();
    let expected = ["hostSelector.matchExpressions[0].values", "image", "image.checksum"];
    assert_eq!(fields, expected.map(|field| format!("spec.template.spec.{field}")));
    assert_eq!(faults, []);
}

#[test]
fn what_cannot_be_read_is_refused_at_its_field() {
    check("Metal3Data", &[("index: 4294967296", "index")]);
    check("Metal3Machine", &[("image: 7", "image")]);
    check("Secret", &[("", "kind")]);
    let damaged = "metadata: {annotations: {cluster.x-k8s.io/conversion-data: '{'}}";
    assert_eq!(
        blamed(&with(&older(&object("Metal3Cluster", "")), damaged), None),
        "metadata.annotations"
    );
}

#[test]
fn a_refusal_is_an_invalid_status_with_a_cause_for_each_fault() {
    let refusal =
        |spec| judge(&object("IPClaim", spec), None).refusal("ipam.metal3.io", "IPClaim", "x");
    assert_eq!(refusal("pool: {name: p}"), None);
    let status = refusal("pool: {namespace: other}").unwrap();
    assert_eq!((status.code, status.reason.as_str()), (422, "Invalid"));
    assert_eq!(
        status.message,
        "IPClaim.ipam.metal3.io \"x\" is invalid: [spec.pool.name: Required value: cannot be empty, \
         spec.pool.namespace: Invalid value: \"other\": must be empty or the object's own namespace, \"ns\"]"
    );
    let reasons: Vec<_> = status.details.unwrap().causes.into_iter().map(|it| it.reason).collect();
    assert_eq!(reasons, ["FieldValueRequired", "FieldValueInvalid"]);
}
