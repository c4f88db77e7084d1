//! Asks host-selector for the hosts of OpenShift's Machines.

mod wanted;

use std::{collections::HashMap, ops::Deref};

use ferrule_api::{openshift::Machine, v1beta2::SpreadPolicy};
use ferrule_proto::selector::v1::{HostRequest, SelectRequest, Spread};
use kube::ResourceExt;

pub use self::wanted::Wanted;
use crate::selector::{self, Candidate};

/// The request for one Machine's host.
pub fn request(machine: &Machine, wanted: &Wanted) -> HostRequest {
    HostRequest {
        machine_name: machine.name_any(),
        selector: Some(selector::selector(Some(&wanted.selector))),
        control_plane: machine.role() == Some("master"),
        spread: wanted.spread.as_ref().map(|spread| Spread {
            group: group_of(machine),
            host_label: spread.host_label.clone(),
            required: spread.policy == Some(SpreadPolicy::Required),
        }),
        ..HostRequest::default()
    }
}

/// The call that places `requests`. A MachineSet never rolls, so no Machine has the leeway of a surge.
///
/// `machines` gives all of the namespace's, and is called only for a spread.
pub fn select<'a, M: Deref<Target = Machine>>(
    requests: Vec<HostRequest>,
    hosts: impl IntoIterator<Item = Candidate<'a>>,
    machines: impl FnOnce() -> Vec<M>,
) -> SelectRequest {
    let mut call = selector::select(requests, hosts, [], |_| None);
    if call.groups.is_empty() {
        return call;
    }
    let held: HashMap<_, _> = (call.hosts.iter())
        .filter_map(|host| Some((&host.consumer.as_ref()?.name, &host.name)))
        .collect();
    let mut members = machines();
    members.retain(|it| it.metadata.deletion_timestamp.is_none());
    members.sort_by_key(|it| it.creation_timestamp());
    for group in &mut call.groups {
        let own = members.iter().filter(|it| group_of(it) == group.name);
        let hosts = own.filter_map(|it| held.get(it.metadata.name.as_ref()?));
        group.host_names = hosts.map(|&name| name.clone()).collect();
    }
    call
}

/// Its MachineSet's name. Machines without one are grouped by their role.
fn group_of(machine: &Machine) -> String {
    let role = || format!("role/{}", machine.role().unwrap_or_default());
    machine.set_name().map_or_else(role, str::to_owned)
}
