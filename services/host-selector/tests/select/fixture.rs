//! Short ways to write hosts and machines, and to read results.

use ferrule_proto::selector::v1::{
    Consumer, ConsumerKind, Hardware, Host, HostRequest, SelectRequest, Selector, Spread,
    SpreadGroup, select_result::Outcome,
};

/// A host that any machine may take.
pub fn host(name: &str) -> Host {
    Host { name: name.into(), state: "available".into(), ..Host::default() }
}

/// A ready host that the cluster `c` keeps for a group.
pub fn reserved(name: &str, group: &str) -> Host {
    Host { reuse_group: group.into(), ..held(name, ConsumerKind::Cluster) }
}

pub fn held(name: &str, kind: ConsumerKind) -> Host {
    Host { consumer: Some(Consumer { kind: kind.into(), name: "c".into() }), ..host(name) }
}

pub fn machine(name: &str) -> HostRequest {
    HostRequest { machine_name: name.into(), cluster_name: "c".into(), ..HostRequest::default() }
}

pub fn member(name: &str, group: &str) -> HostRequest {
    HostRequest { reuse_group: group.into(), ..machine(name) }
}

/// What a host has and a machine asks for.
pub trait With {
    fn domain(self, domain: &str) -> Self;
    fn label(self, key: &str, value: &str) -> Self;
}

impl With for Host {
    fn domain(self, domain: &str) -> Self {
        Self { failure_domain: domain.into(), ..self }
    }

    fn label(mut self, key: &str, value: &str) -> Self {
        self.labels.insert(key.into(), value.into());
        self
    }
}

impl With for HostRequest {
    fn domain(self, domain: &str) -> Self {
        Self { failure_domain: domain.into(), ..self }
    }

    fn label(mut self, key: &str, value: &str) -> Self {
        let selector = self.selector.get_or_insert_with(Selector::default);
        selector.match_labels.insert(key.into(), value.into());
        self
    }
}

/// A host with this much memory, and four times as many CPUs.
pub fn sized(name: &str, gibibytes: u32) -> Host {
    let memory_bytes = u64::from(gibibytes) << 30;
    let hardware = Hardware { memory_bytes, cpus: gibibytes * 4, ..Hardware::default() };
    Host { hardware: Some(hardware), ..host(name) }
}

/// The machine, limited to these hosts.
pub fn naming(names: &[&str], mut machine: HostRequest) -> HostRequest {
    machine.selector.get_or_insert_default().names =
        names.iter().map(ToString::to_string).collect();
    machine
}

/// A machine of the group `g`, which spreads over the label `rack`.
pub fn spreading(name: &str, required: bool) -> HostRequest {
    let spread = Spread { group: "g".into(), host_label: "rack".into(), required };
    HostRequest { spread: Some(spread), ..machine(name) }
}

pub fn group(host_names: &[impl ToString], desired_size: u32) -> [SpreadGroup; 1] {
    let host_names = host_names.iter().map(ToString::to_string).collect();
    [SpreadGroup { name: "g".into(), host_names, desired_size }]
}

pub fn in_state(state: &str, host: Host) -> Host {
    Host { state: state.into(), ..host }
}

pub fn outcomes(machines: &[HostRequest], hosts: &[Host]) -> Vec<Outcome> {
    outcomes_among(machines, hosts, &[])
}

pub fn outcomes_among(
    machines: &[HostRequest],
    hosts: &[Host],
    groups: &[SpreadGroup],
) -> Vec<Outcome> {
    let (requests, hosts, groups) = (machines.to_vec(), hosts.to_vec(), groups.to_vec());
    let request = SelectRequest { requests, hosts, groups, ..SelectRequest::default() };
    let results = ferrule_host_selector::select(&request).unwrap().results;
    results.into_iter().map(|result| result.outcome.unwrap()).collect()
}

/// Each outcome as a line of text.
pub fn select(machines: &[HostRequest], hosts: &[Host]) -> Vec<String> {
    select_among(machines, hosts, &[])
}

pub fn select_among(
    machines: &[HostRequest],
    hosts: &[Host],
    groups: &[SpreadGroup],
) -> Vec<String> {
    let line = |outcome| match outcome {
        Outcome::Placement(placed) => {
            let reused = if placed.reused { " reused" } else { "" };
            let outside = if placed.outside_failure_domain { " outside" } else { "" };
            format!("{}{reused}{outside}", placed.host_name)
        }
        Outcome::NoHost(none) => {
            let awaited = none.awaited_host.iter().map(|h| format!("await {} {}", h.name, h.state));
            let counts = none.rejections.iter().map(|rejection| {
                let line =
                    format!("{} {:?} {}", rejection.count, rejection.reason(), rejection.detail);
                line.trim_end().to_owned()
            });
            awaited.chain(counts).collect::<Vec<_>>().join(", ")
        }
        Outcome::InvalidSelector(invalid) => format!("invalid {}", invalid.field),
    };
    outcomes_among(machines, hosts, groups).into_iter().map(line).collect()
}
