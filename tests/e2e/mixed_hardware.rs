//! One template on unlike servers, as docs/how-to/mixed-hardware.md has it.

use ferrule_harness::*;

tests! {
    the_manuals_templates_suit_two_kinds_of_server,
}

const MANUAL: &str = include_str!("../../docs/how-to/mixed-hardware.md");

/// With a slow NIC to boot from, and fast ones of these names.
fn server(number: u8, fast: &[&str]) -> Value {
    let mac = |port: usize| format!("02:00:00:00:0{number}:0{port}");
    let boot = json!({"name": "eno1", "mac": mac(9), "pxe": true, "speedGbps": 1});
    // Inspection lists them in no useful order.
    let fast = fast
        .iter()
        .enumerate()
        .rev()
        .map(|(port, name)| json!({"name": name, "mac": mac(port), "speedGbps": 25}));
    let details = json!({"hostname": format!("mixed-{number}"), "nics": fast.chain([boot]).collect::<Vec<_>>()});
    annotated("inspect.metal3.io/hardwaredetails", &details.to_string())
}

async fn the_manuals_templates_suit_two_kinds_of_server(t: &T) {
    t.site(0).await;
    t.apply(
        pool("nodes")
            .with(json!({"spec": {"pools": [{"start": "192.0.2.100", "end": "192.0.2.109"}]}})),
    )
    .await;
    for block in MANUAL.split("```yaml\n").skip(1) {
        t.apply_yaml(block.split("```").next().unwrap()).await;
    }
    let spec = t.get(METAL3_MACHINE_TEMPLATE, "workers").await.at("/spec/template/spec").clone();
    t.add_deployment("c", "w", for_machines(spec.clone())).await;
    let own = json!({"wwn": "0x5000c500a0"});
    t.add_host("h0", server(0, &["ens1f0", "ens1f1"])).await;
    t.add_host(
        "h1",
        server(1, &["enp65s0f0np0", "enp65s0f1np1"])
            .with(json!({"spec": {"rootDeviceHints": own}})),
    )
    .await;
    t.add_host("h2", server(2, &["ens1f0"])).await;

    for machine in ["a", "b"] {
        let name = t.run_member("w", machine).await;
        let (host, data) = (
            t.get(HOST, &name).await,
            t.secret(&format!("{machine}-networkdata"), "networkData").await,
        );
        let macs: Vec<_> =
            data.items("/links").iter().map(|it| it.text("/ethernet_mac_address")).collect();
        assert_eq!(macs, [0, 0, 1].map(|port| format!("02:00:00:00:0{}:0{port}", &name[1..])));
        let hints = if name == "h1" { &own } else { &spec["rootDeviceHints"] };
        assert_eq!(
            (&host["spec"]["rootDeviceHints"], &host["spec"]["raid"]),
            (hints, &spec["raid"])
        );
        // They came in the same write as the image.
        let writes = t.writes_to(HOST, &name);
        assert!(writes.iter().all(|it| it.body.at("/spec/raid").is_null() == it.body.at("/spec/image").is_null()));
    }
    t.add_member("w", "c").await;
    t.blocked(
        "c",
        NO_HOST,
        "no match has the index 1, counted from 0; on host h2 they are ens1f0 (",
    )
    .await;

    for machine in ["c", "a", "b"] {
        t.retire(machine).await;
    }
    for (name, hints) in [("h0", &Value::Null), ("h1", &own)] {
        let host = t.get(HOST, name).await;
        assert_eq!(
            (&host["spec"]["rootDeviceHints"], &host["spec"]["raid"]),
            (hints, &Value::Null)
        );
        assert_eq!(host.annotation("ferrule.io/copied-layout"), None);
    }
}
