//! A made-up mixed fleet, and a batch of machines from ten templates. Both come from a fixed seed.

use ferrule_proto::selector::v1::{
    Consumer, ConsumerKind, Disk, DiskSelector, Hardware, HardwareSelector, Host, HostRequest, Nic,
    NicSelector, SelectRequest, Selector, Spread,
};

pub const RACK: &str = "topology.example.com/rack";
const GPU: &str = "hardware.example.com/gpu";
const HOSTS_PER_RACK: usize = 40;
const TEMPLATES: usize = 10;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        usize::try_from((mixed ^ mixed >> 31) % bound as u64).unwrap()
    }
}

/// Ten hosts for each machine, of which this share is already claimed.
pub fn request(machines: usize, claimed_percent: usize) -> SelectRequest {
    let mut random = Random(1);
    let hosts = (0..machines * 10).map(|number| host(number, claimed_percent, &mut random));
    SelectRequest {
        hosts: hosts.collect(),
        requests: (0..machines).map(machine).collect(),
        ..SelectRequest::default()
    }
}

fn host(number: usize, claimed_percent: usize, random: &mut Random) -> Host {
    let model = random.below(1000);
    let (architecture, cpus, gibibytes, (disks, kind), gbps) = match model {
        0..420 => ("x86_64", 16, 64, (2, "SSD"), 10),
        420..680 => ("x86_64", 32, 256, (2, "NVME"), 25),
        680..780 => ("x86_64", 32, 128, (12, "HDD"), 25),
        780..880 => ("aarch64", 80, 256, (2, "NVME"), 25),
        880..978 => ("x86_64", 128, 1024, (4, "NVME"), 100),
        _ => ("x86_64", 96, 1536, (4, "NVME"), 100),
    };
    let rack = number / HOSTS_PER_RACK;
    let disk = Disk { size_bytes: 2_000_000_000_000, r#type: kind.into() };
    let has_avx512 = architecture == "x86_64" && cpus > 16;
    let hardware = Hardware {
        memory_bytes: gibibytes << 30,
        cpus,
        storage_bytes: disk.size_bytes * disks as u64,
        architecture: architecture.into(),
        cpu_flags: has_avx512.then(|| "avx512f".into()).into_iter().collect(),
        cpu_flags_known: true,
        vendor: ["Dell Inc.", "Supermicro"][random.below(2)].into(),
        disks: vec![disk; disks],
        nics: vec![Nic { speed_gbps: gbps, switch_name: format!("tor-{rack}") }; 2],
        interface_names: (random.below(50) > 0).then(|| "eno1".into()).into_iter().collect(),
    };
    let gpu = (model >= 978).then(|| (GPU.into(), "true".into()));
    let consumer = (random.below(100) < claimed_percent)
        .then(|| Consumer { kind: ConsumerKind::Machine.into(), name: format!("old-{number}") });
    Host {
        name: format!("server-{number:06}"),
        labels: [(RACK.into(), format!("rack-{rack}"))].into_iter().chain(gpu).collect(),
        state: if consumer.is_some() { "provisioned" } else { "available" }.into(),
        has_image: consumer.is_some(),
        consumer,
        failure_domain: format!("hall-{}", rack % 3),
        hardware: Some(hardware),
        ..Host::default()
    }
}

fn machine(number: usize) -> HostRequest {
    let template = number % TEMPLATES;
    let (mut selector, mut hardware) = (Selector::default(), HardwareSelector::default());
    let disks =
        |count, kind: &str| DiskSelector { count, min_size: "1T".into(), r#type: kind.into() };
    match template {
        0 => hardware.min_cpus = 16,
        1 => {}
        2 => hardware.architecture = "amd64".into(),
        3 => hardware.min_memory = "256Gi".into(),
        4 => hardware.cpu_flags = vec!["avx512f".into()],
        5 => hardware.disks = vec![disks(8, "HDD")],
        6 => {
            hardware.nics =
                vec![NicSelector { count: 2, min_speed_gbps: 100, ..Default::default() }]
        }
        7 => hardware.architecture = "arm64".into(),
        8 => (hardware.vendor, hardware.disks) = ("dell".into(), vec![disks(2, "NVME")]),
        _ => selector.match_labels = [(GPU.into(), "true".into())].into(),
    }
    let group = format!("md-{template}");
    HostRequest {
        machine_name: format!("{group}-{number:05}"),
        selector: Some(Selector { hardware: Some(hardware), ..selector }),
        failure_domain: if template == 2 { format!("hall-{}", number % 3) } else { String::new() },
        cluster_name: "bench".into(),
        control_plane: template == 0,
        spread: Some(Spread {
            group: group.clone(),
            host_label: RACK.into(),
            required: template == 0,
        }),
        reuse_group: group,
        interface_names: vec!["eno1".into()],
        ..HostRequest::default()
    }
}

/// The rule of each template once more, so that neither side is judged by the selector's own code.
pub fn suits(number: usize, host: &Host) -> bool {
    let hardware = host.hardware.as_ref().unwrap();
    let kind = hardware.disks[0].r#type.as_str();
    host.consumer.is_none()
        && match number % TEMPLATES {
            0 | 1 => true,
            2 => hardware.architecture == "x86_64",
            3 => hardware.memory_bytes >= 256 << 30,
            4 => !hardware.cpu_flags.is_empty(),
            5 => kind == "HDD",
            6 => hardware.nics[0].speed_gbps == 100,
            7 => hardware.architecture == "aarch64",
            8 => hardware.vendor == "Dell Inc." && kind == "NVME",
            _ => host.labels.contains_key(GPU),
        }
}

/// Each machine in turn takes any free host that suits it, in its failure domain if there is one.
pub fn random_pick<'a>(request: &'a SelectRequest, random: &mut Random) -> Vec<Option<&'a Host>> {
    let suiting = |template| {
        (0..request.hosts.len()).filter(|&it| suits(template, &request.hosts[it])).collect()
    };
    let mut free: Vec<Vec<usize>> = (0..TEMPLATES).map(suiting).collect();
    let mut taken = vec![false; request.hosts.len()];
    let picks = request.requests.iter().enumerate().map(|(number, machine)| {
        let free = &mut free[number % TEMPLATES];
        free.retain(|&host| !taken[host]);
        let is_near = |&host: &usize| request.hosts[host].failure_domain == machine.failure_domain;
        let near: Vec<_> = match machine.failure_domain.as_str() {
            "" => Vec::new(),
            _ => free.iter().copied().filter(is_near).collect(),
        };
        let choice = [&near, &*free].into_iter().find(|hosts| !hosts.is_empty())?;
        let host = choice[random.below(choice.len())];
        taken[host] = true;
        Some(&request.hosts[host])
    });
    picks.collect()
}
