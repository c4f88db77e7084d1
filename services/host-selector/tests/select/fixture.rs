//! Short ways to write hosts and machines, and to read results.

use ferrule_proto::selector::v1::{
    Consumer, ConsumerKind, Host, HostRequest, SelectRequest, Selector, select_result::Outcome,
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

pub fn in_state(state: &str, host: Host) -> Host {
    Host { state: state.into(), ..host }
}

pub fn outcomes(machines: &[HostRequest], hosts: &[Host]) -> Vec<Outcome> {
    let request = SelectRequest { requests: machines.to_vec(), hosts: hosts.to_vec() };
    let results = ferrule_host_selector::select(&request).unwrap().results;
    results.into_iter().map(|result| result.outcome.unwrap()).collect()
}

/// Each outcome as a line of text.
pub fn select(machines: &[HostRequest], hosts: &[Host]) -> Vec<String> {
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
    outcomes(machines, hosts).into_iter().map(line).collect()
}
