//! Which host a machine gets: by hardware, by name, and as one of a batch.

pub mod commands;
mod site;
pub mod spread;

use self::site::*;
use ferrule_harness::*;

tests! {
    hosts_are_chosen_by_name_and_by_hardware,
    a_waiting_machine_shows_the_error_of_a_free_host,
    a_burst_is_placed_as_a_whole,
    a_scarce_host_goes_to_the_control_plane_and_then_the_longest_waiting,
    a_host_without_the_templates_nic_is_left_to_another,
    a_template_publishes_the_least_of_its_hosts,
}

async fn hosts_are_chosen_by_name_and_by_hardware(t: &T) {
    let large = json!({
        "cpu": {"arch": "aarch64", "count": 80, "flags": ["fp", "sve"]},
        "ramMebibytes": 262_144,
        "systemVendor": {"manufacturer": "Supermicro"},
        "storage": [{"name": "/dev/nvme0n1", "type": "NVME", "sizeBytes": 2_000_000_000_000_u64}],
        "nics": [{"name": "eno1", "speedGbps": 25, "lldp": {"switchSystemName": "tor-1"}}],
    });
    t.add_cluster("c", json!({})).await;
    t.add_sized_hosts(&[("a1", 1), ("a2", 2)]).await;
    t.add_host("a3", annotated(DETAILS, &large.to_string())).await;
    t.add_host("a4", annotated("inspect.metal3.io", "disabled")).await;
    t.host_is("a3", "available").await;
    t.host_is("a4", "available").await;

    let hardware = json!({
        "architecture": "arm64", "minCPUs": 80, "minMemory": "256Gi", "cpuFlags": ["sve"],
        "vendor": "supermicro", "disks": [{"count": 1, "minSize": "2T", "type": "NVME"}],
        "nics": [{"count": 1, "minSpeedGbps": 25, "switchName": "tor-1"}],
    });
    t.add_machine("bad", selecting(json!({"hardware": {"minMemory": "128GB"}}))).await;
    t.add_machine("named", selecting(json!({"names": ["a2", "gone"]}))).await;
    t.add_machine("large", selecting(json!({"hardware": hardware}))).await;
    assert_eq!([t.host_of("named").await, t.host_of("large").await], ["a2", "a3"]);
    t.waits("bad", r#"spec.hostSelector.hardware.minMemory: "128GB" is not a quantity"#).await;

    t.add_machine("more", selecting(json!({"hardware": {"minCPUs": 64}}))).await;
    let why = "4 hosts: 1 claimed, 2 do not have at least 64 CPUs, \
               1 lacks the inspection data to show at least 64 CPUs";
    t.waits("more", why).await;
    t.running("named").await;
    t.running("large").await;
    t.stays_quiet().await;

    // The host keeps a status without hardware, as after a move.
    let data =
        object(HARDWARE_DATA, "a4").with(json!({"spec": {"hardware": {"cpu": {"count": 64}}}}));
    t.apply(data).await;
    assert_eq!(t.host_of("more").await, "a4");
}

async fn a_waiting_machine_shows_the_error_of_a_free_host(t: &T) {
    t.add_cluster("c", json!({})).await;
    t.add_hosts(2).await;
    for host in ["h1", "h0"] {
        t.patch_status(HOST, host, json!({"errorMessage": format!("no BMC on {host}")})).await;
    }
    t.add_machine("m", no_template()).await;
    t.waits("m", "2 hosts: 2 in error; host h0 reports: no BMC on h0").await;
}

async fn a_burst_is_placed_as_a_whole(t: &T) {
    t.add_cluster("c", json!({"spec": {"controlPlaneEndpoint": null}})).await;
    t.add_sized_hosts(&[("a1", 1), ("a2", 2), ("a3", 3)]).await;
    // Served one by one, each would take the only host that is left for the next.
    let machines = [("m1", &["a1", "a2", "a3"][..]), ("m2", &["a1", "a2"]), ("m3", &["a1"])];
    for (name, hosts) in machines {
        t.add_machine_with(name, bootstrapped(), selecting(json!({"names": hosts}))).await;
    }
    t.open_cluster(&["m1", "m2", "m3"]).await;
    assert_eq!(t.hosts_of(&["m1", "m2", "m3"]).await, ["a3", "a2", "a1"]);
}

async fn a_scarce_host_goes_to_the_control_plane_and_then_the_longest_waiting(t: &T) {
    t.add_cluster("c", json!({})).await;
    t.add_machine("z-old", no_template()).await;
    t.waits("z-old", "there are no hosts").await;
    // Age is kept in whole seconds.
    t.settled().await;
    t.add_machine("a-new", no_template()).await;
    t.add_machine_with("cp", labelled(CONTROL_PLANE, ""), no_template()).await;
    t.waits("a-new", "there are no hosts").await;
    t.waits("cp", "there are no hosts").await;

    for (host, machine) in [("a1", "cp"), ("a2", "z-old")] {
        t.add_sized_hosts(&[(host, 1)]).await;
        assert_eq!(t.host_of(machine).await, host);
    }
    t.waits("a-new", "2 hosts: 2 claimed").await;
}

async fn a_host_without_the_templates_nic_is_left_to_another(t: &T) {
    t.site(1).await;
    let small =
        json!({"ramMebibytes": 1024, "nics": [{"name": "eth0", "mac": "00:00:5e:00:53:01"}]});
    t.add_host("h1", annotated(DETAILS, &small.to_string())).await;
    t.host_is("h1", "available").await;

    for (machine, patch, host) in [("first", json!({}), "h0"), ("second", no_template(), "h1")] {
        t.add_machine(machine, patch).await;
        assert_eq!(t.host_of(machine).await, host);
    }
}

async fn a_template_publishes_the_least_of_its_hosts(t: &T) {
    let published = async |cpu: &str, memory: &str| {
        let capacity = json!({"cpu": cpu, "memory": memory});
        t.wait_eq(METAL3_MACHINE_TEMPLATE, "w", "/status/capacity", capacity).await
    };
    t.add_cluster("c", json!({})).await;
    t.add_sized_hosts(&[("a1", 2), ("a2", 4), ("b1", 1)]).await;
    t.apply(template_with("w", selecting(json!({"matchLabels": {"rack": "a"}})))).await;
    let node_info = json!({"architecture": "amd64", "operatingSystem": "linux"});
    assert_eq!(published("8", "32Gi").await["status"]["nodeInfo"], node_info);

    t.add_machine("m", selecting(json!({"names": ["a1"]}))).await;
    t.running("m").await;
    t.stays_quiet().await;
    let writes =
        t.writes().into_iter().filter(|it| it.is(METAL3_MACHINE_TEMPLATE) && it.succeeded());
    assert_eq!(writes.count(), 1, "a claim changes no capacity");

    t.label(HOST, "a1", "rack", "c").await;
    published("16", "64Gi").await;
    t.delete(HOST, "a2").await;
    let is_blank =
        |it: &Value| it["status"]["capacity"].is_null() && it["status"]["nodeInfo"].is_null();
    t.wait(METAL3_MACHINE_TEMPLATE, "w", is_blank).await;
}
