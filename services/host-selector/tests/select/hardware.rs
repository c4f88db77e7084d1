//! Selection by name and by hardware, and what a selector's hosts are sure to have.

use ferrule_proto::selector::v1::{
    Capacity, Disk, DiskSelector, Hardware, HardwareSelector, Host, HostRequest, MeasureRequest,
    Nic, NicSelector, Selector, measure_result::Outcome,
};

use crate::fixture::{With, held, host, machine, naming, select, sized};

fn server() -> Hardware {
    let disk = |gigabytes: u64, kind: &str| Disk {
        size_bytes: gigabytes * 1_000_000_000,
        r#type: kind.into(),
    };
    let nic = |speed_gbps, switch: &str| Nic { speed_gbps, switch_name: switch.into() };
    Hardware {
        architecture: "x86_64".into(),
        cpus: 32,
        memory_bytes: 128 << 30,
        cpu_flags: vec!["avx2".into()],
        cpu_flags_known: true,
        vendor: "Dell Inc.".into(),
        disks: vec![disk(4000, "NVME"), disk(480, "SSD"), disk(4000, "HDD")],
        nics: vec![nic(25, "tor-1"), nic(25, "tor-2"), nic(1, "oob")],
        ..Hardware::default()
    }
}

fn asking(edit: impl FnOnce(&mut HardwareSelector)) -> HostRequest {
    let mut selector = Selector::default();
    edit(selector.hardware.get_or_insert_default());
    HostRequest { selector: Some(selector), ..machine("m") }
}

fn disks(entries: &[(u32, &str, &str)]) -> HostRequest {
    let entry = |&(count, size, kind): &(u32, &str, &str)| DiskSelector {
        count,
        min_size: size.into(),
        r#type: kind.into(),
    };
    asking(|it| it.disks = entries.iter().map(entry).collect())
}

fn nics(entries: &[(u32, u32, &str)]) -> HostRequest {
    let entry = |&(count, min_speed_gbps, switch): &(u32, u32, &str)| NicSelector {
        count,
        min_speed_gbps,
        switch_name: switch.into(),
    };
    asking(|it| it.nics = entries.iter().map(entry).collect())
}

fn verdict(machine: &HostRequest, hardware: Option<Hardware>) -> String {
    select(std::slice::from_ref(machine), &[Host { hardware, ..host("h") }]).remove(0)
}

#[test]
fn each_fact_is_tested_at_its_bound_and_a_host_that_lacks_it_does_not_match() {
    let architecture = |name: &str| asking(|it| it.architecture = name.into());
    let memory = |least: &str| asking(|it| it.min_memory = least.into());
    let flag = |name: &str| asking(|it| it.cpu_flags = vec![name.into()]);
    let vendor = |name: &str| asking(|it| it.vendor = name.into());
    for (met, unmet, detail) in [
        (architecture("x86_64"), architecture("aarch64"), "the architecture aarch64"),
        (architecture("amd64"), architecture("arm64"), "the architecture arm64"),
        (asking(|it| it.min_cpus = 32), asking(|it| it.min_cpus = 33), "at least 33 CPUs"),
        (memory("128Gi"), memory("131073Mi"), "at least 131073Mi of memory"),
        (memory("0.125Ti"), memory("0.1251Ti"), "at least 0.1251Ti of memory"),
        (memory("137G"), memory("138e9"), "at least 138e9 of memory"),
        (memory("137438953472"), memory("137438953472.1"), "at least 137438953472.1 of memory"),
        (flag("avx2"), flag("avx"), "the CPU flag avx"),
        (vendor("dell"), vendor("HPE"), "the vendor HPE"),
        (disks(&[(2, "4T", "")]), disks(&[(3, "481G", "")]), "3 disks of at least 481G"),
        (disks(&[(0, "", "SSD")]), disks(&[(2, "", "SSD")]), "2 SSD disks"),
        (
            disks(&[(1, "1T", ""), (1, "", "NVME")]),
            disks(&[(2, "1T", ""), (1, "", "NVME")]),
            "2 disks of at least 1T and 1 NVME disk",
        ),
        (nics(&[(2, 25, "")]), nics(&[(3, 10, "")]), "3 NICs of at least 10 Gbps"),
        (
            nics(&[(1, 25, ""), (1, 0, "tor-1")]),
            nics(&[(0, 25, "oob")]),
            "1 NIC of at least 25 Gbps on switch oob",
        ),
    ] {
        assert_eq!(verdict(&met, Some(server())), "h", "{met:?}");
        assert_eq!(verdict(&unmet, Some(server())), format!("1 HardwareMismatch {detail}"));
        for blank in [None, Some(Hardware::default())] {
            assert_eq!(verdict(&unmet, blank), format!("1 HardwareUnknown {detail}"));
        }
    }
}

#[test]
fn a_device_that_lacks_a_fact_does_not_count_and_the_rejection_says_so() {
    let mut hardware = server();
    hardware.nics[1] = Nic::default();
    for (machine, expected) in [
        (nics(&[(3, 0, "")]), "h"),
        (nics(&[(2, 25, "")]), "1 HardwareUnknown 2 NICs of at least 25 Gbps"),
        (nics(&[(1, 0, "tor-2")]), "1 HardwareUnknown 1 NIC on switch tor-2"),
        (nics(&[(3, 25, "")]), "1 HardwareMismatch 3 NICs of at least 25 Gbps"),
    ] {
        assert_eq!(verdict(&machine, Some(hardware.clone())), expected);
    }
}

#[test]
fn a_bad_value_fails_its_own_machine_alone() {
    let texts =
        ["128GB", "128 Gi", "128gi", "128m", "-1", "Gi", ".", "1.2.3", "16Ei", "1e99", "1e"];
    let memory = texts.map(|text| (asking(|it| it.min_memory = text.into()), "min_memory"));
    for (bad, field) in memory.into_iter().chain([
        (disks(&[(1, "", ""), (1, "big", "")]), "disks[1].min_size"),
        (disks(&[(1, "", "tape")]), "disks[0].type"),
        (nics(&[(1, 0, ""); 9]), "nics"),
    ]) {
        let got = select(&[bad, machine("next")], &[host("h")]);
        assert_eq!(got, [format!("invalid hardware.{field}"), "h".into()]);
    }
}

#[test]
fn names_limit_the_hosts_and_the_rejection_tells_of_the_named_ones() {
    let hosts = [host("a"), held("b", <_>::default()), host("c").label("k", "v"), host("d")];
    let pick = |names, machine| select(&[naming(names, machine)], &hosts).remove(0);
    assert_eq!(pick(&["b", "d", "d", "gone"], machine("m")), "d");
    assert_eq!(pick(&["a", "c"], machine("m").label("k", "v")), "c");
    assert_eq!(pick(&["b", "b", "gone"], machine("m")), "3 NotNamed, 1 Claimed");
}

#[test]
fn capacity_is_the_least_of_the_matching_hosts_free_or_not() {
    let of = |name, gibibytes, cpus, architecture: &str| {
        let mut host = sized(name, gibibytes);
        let hardware = host.hardware.as_mut().unwrap();
        (hardware.cpus, hardware.architecture) = (cpus, architecture.into());
        host
    };
    let hosts = vec![
        Host { consumer: Some(<_>::default()), ..of("claimed", 64, 32, "x86_64") },
        of("free", 128, 16, "amd64"),
        Host { deleting: true, ..of("going", 1, 1, "s390x") },
        host("uninspected"),
        of("arm", 256, 80, "aarch64"),
    ];
    let measure = |machine: HostRequest| {
        let selectors = vec![machine.selector.unwrap_or_default()];
        let request = MeasureRequest { selectors, hosts: hosts.clone() };
        ferrule_host_selector::measure(&request).results.remove(0).outcome.unwrap()
    };
    let least = |count, cpus, gibibytes: u64, architecture: &str| {
        let (memory_bytes, architecture) = (gibibytes << 30, architecture.into());
        Outcome::Capacity(Capacity { cpus, memory_bytes, architecture, host_count: Some(count) })
    };
    let named = naming(&["claimed", "free", "going", "uninspected"], machine("m"));
    assert_eq!(measure(named), least(3, 16, 64, "amd64"));
    assert_eq!(measure(asking(|it| it.min_cpus = 64)), least(1, 80, 256, "arm64"));
    assert_eq!(measure(machine("m")), least(4, 16, 64, ""));
    assert_eq!(measure(asking(|it| it.min_cpus = 99)), least(0, 0, 0, ""));
    let invalid = measure(asking(|it| it.min_memory = "much".into()));
    assert!(matches!(invalid, Outcome::InvalidSelector(_)));
}
