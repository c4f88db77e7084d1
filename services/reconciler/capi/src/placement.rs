//! Tells host placement what a Metal3Machine needs, and which machines are in its spread group.

use std::{collections::BTreeSet, sync::Arc};

use ferrule_api::{
    capi::{Cluster, Machine, MachineDeployment},
    names::{self, label},
    v1beta2::Metal3Machine,
};
use ferrule_common::ServiceError;
use ferrule_controller::{Cache, Key, Meta, View};
use ferrule_hosts::placement::{FrontEnd, Hardware, Request};
use ferrule_proto::selector::v1::{HostRequest, SelectRequest};
use ferrule_service::trace::Parent;
use ferrule_wire::{
    selector as wire,
    selector::{Candidate, Member, Subject},
};

use crate::{
    fit::{self, Template},
    index,
    owners::{self, Owners},
    renderer::Renderer,
    reuse::Group,
    telemetry,
};

pub struct MachinePlacement {
    pub renderer: Renderer,
}

impl FrontEnd for MachinePlacement {
    type Consumer = Metal3Machine;
    type Template = Template;

    fn trace(cache: &Cache, machine: &Key) -> Option<Parent> {
        telemetry::of_machine(cache, machine)
    }

    fn call(
        &self,
        view: View<'_>,
        requests: Vec<HostRequest>,
        hosts: Vec<Candidate<'_>>,
    ) -> SelectRequest {
        call(view, requests, hosts)
    }

    async fn faults(
        &self,
        pairs: &[(&Template, Hardware)],
    ) -> Result<Vec<Option<String>>, ServiceError> {
        fit::faults(&self.renderer, pairs).await
    }
}

pub fn request(
    view: View<'_>,
    metal3_machine: &Arc<Metal3Machine>,
    owners: &Owners,
) -> Request<Template> {
    let machine: Arc<Machine> = owners.machine.clone().unwrap_or_default();
    let template = Template::observe(view, metal3_machine, owners);
    let wanted = wire::request(Subject {
        metal3_machine,
        machine: &machine,
        reuse_group: Group::of(view, &machine).as_ref().map(Group::label).unwrap_or_default(),
        data_template: template.as_ref().map(|it| it.trial().template),
    });
    let own = metal3_machine.namespace();
    let namespace = metal3_machine.shared_namespace().unwrap_or(own);
    let wanted = HostRequest {
        cluster_name: names::qualified(
            namespace,
            own,
            owners.cluster_name.as_deref().unwrap_or(""),
        ),
        unfit_hosts: template.as_ref().map(|it| it.id.clone()).unwrap_or_default(),
        ..wanted
    };
    Request { namespace: namespace.into(), wanted, template, since: metal3_machine.created() }
}

fn call(view: View<'_>, requests: Vec<HostRequest>, hosts: Vec<Candidate<'_>>) -> SelectRequest {
    let spreading = requests.iter().filter(|it| it.spread.is_some());
    let clusters: BTreeSet<_> = spreading.map(|it| &it.cluster_name).collect();
    let clusters = clusters.into_iter().map(|name| Key::resolve(view.namespace(), name));
    let machines: Vec<Arc<Machine>> =
        clusters.flat_map(|it| view.within(&it.namespace).find(index::CLUSTER, &it.name)).collect();
    let members = machines.iter().filter_map(|machine| {
        let reference = &machine.spec.infrastructure_ref;
        let tenant = Some(machine.namespace()).filter(|it| *it != view.namespace());
        let view = view.within(machine.namespace());
        let own = reference.is::<Metal3Machine>().then(|| view.get(&reference.name))?;
        let is_deleting = own.is_some_and(|it: Arc<Metal3Machine>| it.is_deleting());
        Some(Member { name: &reference.name, tenant, machine, is_deleting })
    });
    wire::select(requests, hosts, members, |it| desired_size(view.within(it.namespace()), it))
}

/// The replicas of the machine's control plane or MachineDeployment.
fn desired_size(view: View<'_>, machine: &Machine) -> Option<i32> {
    if machine.label(label::CONTROL_PLANE).is_some() {
        let cluster = view.get::<Cluster>(owners::cluster_of_machine(machine)?)?;
        return cluster.status.as_ref()?.control_plane.desired_replicas;
    }
    match Group::of(view, machine)? {
        Group::Deployment(name) => view.get::<MachineDeployment>(&name)?.spec.replicas,
        Group::ControlPlane(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use ferrule_proto::selector::v1::Spread;
    use serde_json::json;

    use super::*;
    use crate::fixture::{self, CAPI, merged, parsed};

    #[test]
    fn the_hosts_of_a_groups_machines_count_towards_its_spread() {
        let machine = |name| {
            let reference = json!({"apiGroup": ferrule_api::v1beta2::GROUP, "kind": "Metal3Machine", "name": name});
            let spec = json!({"spec": {"clusterName": "c", "infrastructureRef": reference}});
            merged(fixture::object(CAPI, "Machine", name), &spec)
        };
        let hosts = [("h1", "b"), ("h2", "a"), ("h3", "elsewhere")];
        let hosts =
            hosts.map(|(name, machine)| parsed(fixture::claimed_host(name, machine), &json!({})));
        let hosts = hosts.iter().map(|host| Candidate {
            view: wire::host(host),
            host,
            hardware_data: None,
        });
        let spread = Spread { group: "c/other".into(), host_label: "rack".into(), required: true };
        let request = HostRequest {
            cluster_name: "c".into(),
            spread: Some(spread),
            ..HostRequest::default()
        };
        let (world, pass) =
            (fixture::world(["a", "b", "new"].map(machine)), fixture::pass("hosts"));

        let call = call(world.view(&pass), vec![request], hosts.collect());

        assert_eq!(call.groups[0].host_names, ["h2", "h1"]);
    }
}
