//! `ferrule hosts`, and `ferrule explain` of a host or an address.

use ferrule_harness::*;

use crate::explain::viewer::{Viewer, refusal};

tests! {
    hosts_are_listed_with_who_has_them_or_why_nobody_can,
    explain_takes_a_host_or_an_address,
}

async fn hosts_are_listed_with_who_has_them_or_why_nobody_can(t: &T) {
    let v = Viewer::in_namespace(t).await;
    t.one_running().await;
    t.label(HOST, "h0", "example.com/rack", "a").await;
    let hidden = json!({"spec": {"bmc": {"address": "ipmi://root:hunter2@198.51.100.1"}}});
    t.add_host("h1", hidden.with(labelled("ferrule.io/rack", "b"))).await;
    t.add_host("h2", annotated(MAINTENANCE, "=cmd|' /c calc'!A1;+1")).await;
    t.add_host("h3", annotated(UNHEALTHY, "no disk")).await;
    t.add_host("h4", labelled(REUSE_LABEL, "mine")).await;
    t.add_host("h5", annotated(SIM_HOLD, "inspecting")).await;
    t.add_host("h6", json!({"spec": {"consumerRef": {"kind": "Rival", "name": "r"}}})).await;
    for host in ["h1", "h2", "h3", "h4", "h6"] {
        t.host_is(host, "available").await;
    }
    t.host_is("h5", "inspecting").await;

    let words = |text: &str| {
        text.lines()
            .map(|it| it.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        words(&v.text(&["hosts"]).await),
        [
            "NAME STATE POWER RACK HARDWARE MACHINE CLUSTER ADDRESS NOTE",
            "h0 provisioned on a 16 CPUs, 64Gi m c 192.0.2.10",
            "h1 available off b 16 CPUs, 64Gi",
            "h2 available off 16 CPUs, 64Gi in maintenance: =cmd|' /c calc'!A1;+1",
            "h3 available off 16 CPUs, 64Gi marked unhealthy: no disk",
            "h4 available off 16 CPUs, 64Gi reserved for mine",
            "h5 inspecting off inspecting",
            "h6 available off 16 CPUs, 64Gi held by Rival r",
        ]
    );
    let listed = v.json(&["hosts"]).await;
    let availability: Vec<_> =
        listed.items("/hosts").iter().map(|it| it.text("/availability")).collect();
    assert_eq!(
        availability,
        ["claimed", "free", "unavailable", "unavailable", "reserved", "unavailable", "claimed"]
    );

    let wide = words(&v.text(&["hosts", "-o", "wide", "-l", "ferrule.io/rack in (b,c)"]).await);
    assert_eq!(
        wide[1..],
        [format!(
            "{} h1 available off b 16 CPUs, 64Gi ipmi://198.51.100.1 00:00:5e:00:53:01",
            t.ns
        )]
    );
    let csv = v.text(&["hosts", "-o", "csv"]).await;
    assert!(csv.starts_with("namespace,name,state,") && csv.lines().count() == 8, "{csv}");
    assert!(csv.contains("A1;'+1") && !csv.contains("hunter2"), "{csv}");

    assert_eq!(v.text(&["hosts", "-l", "rack=none"]).await, "No hosts.\n");
    assert!(
        refusal(v.command(&["hosts", "-l", "a b"])).await.contains("unable to parse requirement")
    );
    assert_eq!(t.ferrule("hosts -n prdo").await.errors, "error: there is no namespace prdo\n");
}

async fn explain_takes_a_host_or_an_address(t: &T) {
    let v = Viewer::in_namespace(t).await;
    t.one_running().await;
    t.add_host("h1", annotated(MAINTENANCE, "new DIMM")).await;
    t.host_is("h1", "available").await;
    t.settled().await;

    let machine = v.json(&["explain", "m"]).await;
    for subject in ["h0", "host/h0", "192.0.2.10", "192.0.2.10/24", "198.51.100.0"] {
        let said = v.json(&["explain", subject]).await;
        assert_eq!((said.text("/host/name"), &said["machine"]), ("h0", &machine), "{subject}");
    }
    let ns = &t.ns;
    for (subject, expected) in [
        ("h0", format!("Host {ns}/h0 belongs to machine m\n")),
        ("h0", format!("\n{ns}/m is ready\n")),
        ("h1", format!("Host {ns}/h1 cannot be chosen\n  Note      in maintenance: new DIMM\n")),
        (
            "192.0.2.10",
            format!("IPAddress {ns}/p-192-0-2-10: from pool p, held by IPClaim t-0-p\n"),
        ),
        ("192.0.2.1", format!("Address 192.0.2.1\n  IPPool {ns}/p: a gateway\n")),
        ("192.0.2.2", format!("Metal3Cluster {ns}/c: its control-plane endpoint\n")),
        ("198.51.100.1", format!("BareMetalHost {ns}/h1: its BMC\n")),
    ] {
        let said = v.text(&["explain", subject]).await;
        assert!(said.contains(&expected), "{said}");
    }
    let unused = refusal(v.command(&["explain", "192.0.2.77"])).await;
    assert_eq!(unused, "error: no pool, cluster, machine or host has 192.0.2.77\n");
}
