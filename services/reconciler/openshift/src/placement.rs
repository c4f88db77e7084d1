//! Tells host placement what a Machine needs, and which Machines it is spread with.

use std::{collections::HashMap, convert::Infallible, sync::Arc};

use ferrule_api::{
    openshift::{Machine, MachineSet},
    v1beta2::SpreadPolicy,
};
use ferrule_common::{ServiceError, index::ALL};
use ferrule_controller::{Cache, Key, Meta, View};
use ferrule_hosts::placement::{FrontEnd, Hardware, Request};
use ferrule_proto::selector::v1::{HostRequest, SelectRequest, Spread};
use ferrule_service::trace::Parent;
use ferrule_wire::{selector as wire, selector::Candidate};

use crate::{observed::Observed, wanted::Wanted};

pub struct Machines;

impl FrontEnd for Machines {
    type Consumer = Machine;
    type Template = Infallible;

    fn trace(_: &Cache, _: &Key) -> Option<Parent> {
        None
    }

    fn call(
        &self,
        view: View<'_>,
        requests: Vec<HostRequest>,
        hosts: Vec<Candidate<'_>>,
    ) -> SelectRequest {
        let mut call = wire::select(requests, hosts, [], |_| None);
        let held: HashMap<_, _> = (call.hosts.iter())
            .filter_map(|host| Some((&*host.consumer.as_ref()?.name, &host.name)))
            .collect();
        for group in &mut call.groups {
            let mut members = view.find::<Machine>(ALL, "");
            members.retain(|it| held.contains_key(it.name()) && group_of(it) == group.name);
            members.sort_by_key(|it| it.created());
            let (leavers, members): (Vec<_>, Vec<Arc<_>>) =
                members.into_iter().partition(|it| it.is_deleting());
            group.host_names = members.iter().map(|it| held[it.name()].clone()).collect();
            // A Machine on its way out is about to free a host, and its successor had better wait.
            let set = view.get::<MachineSet>(&group.name).filter(|_| leavers.is_empty());
            group.desired_size = set.and_then(|it| it.spec.replicas?.try_into().ok()).unwrap_or(0);
        }
        call
    }

    /// A Machine has no template that a host could fail to fit.
    async fn faults(
        &self,
        pairs: &[(&Infallible, Hardware)],
    ) -> Result<Vec<Option<String>>, ServiceError> {
        Ok(vec![None; pairs.len()])
    }
}

/// Its MachineSet's name. Machines without one are grouped by their role.
fn group_of(machine: &Machine) -> String {
    let role = || format!("role/{}", Observed::role(machine).unwrap_or_default());
    machine.owner::<MachineSet>().map_or_else(role, |it| it.name.clone())
}

pub fn request(machine: &Machine, wanted: &Wanted) -> Request<Infallible> {
    let wanted = HostRequest {
        machine_name: machine.name().to_owned(),
        selector: Some(wire::selector(Some(&wanted.selector))),
        control_plane: Observed::role(machine) == Some("master"),
        spread: wanted.spread.as_ref().map(|spread| Spread {
            group: group_of(machine),
            host_label: spread.host_label.clone(),
            required: spread.policy == Some(SpreadPolicy::Required),
        }),
        ..HostRequest::default()
    };
    Request {
        namespace: machine.namespace().into(),
        wanted,
        template: None,
        since: machine.created(),
    }
}
