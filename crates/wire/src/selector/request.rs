//! What one machine asks for.

use std::collections::BTreeSet;

use ferrule_api::{
    capi::Machine,
    names::{self, label},
    v1beta2::{
        HardwareSelector, HostSelector, Metal3DataTemplateSpec, Metal3Machine, SpreadPolicy,
    },
};
use ferrule_proto::selector::v1 as proto;
use kube::ResourceExt;

/// A machine that needs a host.
pub struct Subject<'a> {
    /// The machine.
    pub metal3_machine: &'a Metal3Machine,
    /// Its owner.
    pub machine: &'a Machine,
    /// The value of the reuse label on the hosts that it may take. Empty for none.
    pub reuse_group: String,
    /// Its data template, if it has one and that exists.
    pub data_template: Option<&'a Metal3DataTemplateSpec>,
}

/// The machine's request.
pub fn request(subject: Subject<'_>) -> proto::HostRequest {
    let Subject { metal3_machine, machine, reuse_group, data_template } = subject;
    let spec = &metal3_machine.spec;
    let placement = spec.placement.as_ref();
    let domain = machine.spec.failure_domain.as_ref().or(spec.failure_domain.as_ref());
    let tenant =
        metal3_machine.shared_namespace().and(metal3_machine.metadata.namespace.as_deref());
    let reuse_group = match tenant.filter(|_| !reuse_group.is_empty()) {
        Some(tenant) => names::tenant_group(tenant, &reuse_group),
        None => reuse_group,
    };
    proto::HostRequest {
        machine_name: of_tenant(tenant, &metal3_machine.name_any()),
        selector: Some(selector(spec.host_selector.as_ref())),
        failure_domain: text(domain),
        reuse_group,
        cluster_name: of_tenant(tenant, cluster_name(machine)),
        control_plane: machine.labels().contains_key(label::CONTROL_PLANE),
        strict_failure_domain: placement.is_some_and(|it| it.strict_failure_domain),
        spread: placement.and_then(|it| it.spread.as_ref()).map(|spread| proto::Spread {
            group: of_tenant(tenant, &spread_group(machine)),
            host_label: spread.host_label.clone(),
            required: spread.policy == Some(SpreadPolicy::Required),
        }),
        interface_names: data_template.map(interface_names).unwrap_or_default(),
        unfit_hosts: String::new(),
    }
}

/// A name as a call has it. `tenant` is its namespace, unless that is the hosts' own.
pub(super) fn of_tenant(tenant: Option<&str>, name: &str) -> String {
    tenant.map_or_else(|| name.to_owned(), |tenant| format!("{tenant}/{name}"))
}

fn cluster_name(machine: &Machine) -> &str {
    machine.labels().get(label::CLUSTER_NAME).unwrap_or(&machine.spec.cluster_name)
}

/// The machine's control plane or MachineDeployment. A cluster's other machines are one group.
pub(super) fn spread_group(machine: &Machine) -> String {
    let (cluster, labels) = (cluster_name(machine), machine.labels());
    match labels.get(label::DEPLOYMENT_NAME) {
        _ if labels.contains_key(label::CONTROL_PLANE) => format!("{cluster}/control-plane"),
        Some(name) => format!("{cluster}/deployment/{name}"),
        None => format!("{cluster}/other"),
    }
}

/// The NICs without which the template cannot be rendered.
fn interface_names(template: &Metal3DataTemplateSpec) -> Vec<String> {
    let keys = template.meta_data.iter().flat_map(|it| &it.from_host_interfaces);
    let in_keys = keys.filter(|key| !key.from_boot_mac).filter_map(|key| key.interface.as_ref());
    let addresses = template.network_data.iter().flat_map(|data| {
        (data.links.ethernets.iter().map(|link| &link.mac_address))
            .chain(data.links.bonds.iter().map(|link| &link.mac_address))
            .chain(data.links.vlans.iter().map(|link| &link.mac_address))
    });
    let in_links =
        addresses.filter(|it| it.string.is_none()).filter_map(|it| it.from_host_interface.as_ref());
    in_keys.chain(in_links).collect::<BTreeSet<_>>().into_iter().cloned().collect()
}

/// A machine's `spec.hostSelector`, as the user wrote it. None matches every host.
pub fn selector(selector: Option<&HostSelector>) -> proto::Selector {
    let Some(selector) = selector else { return proto::Selector::default() };
    let expressions = selector.match_expressions.iter().map(|it| proto::LabelRequirement {
        key: it.key.clone(),
        operator: it.operator.clone(),
        values: it.values.clone(),
    });
    proto::Selector {
        match_labels: selector.match_labels.clone(),
        match_expressions: expressions.collect(),
        names: selector.names.clone(),
        hardware: selector.hardware.as_ref().map(hardware),
    }
}

fn hardware(selector: &HardwareSelector) -> proto::HardwareSelector {
    let disks = selector.disks.iter().map(|it| proto::DiskSelector {
        count: number(it.count),
        min_size: text(it.min_size.as_ref()),
        r#type: text(it.type_.as_ref()),
    });
    let nics = selector.nics.iter().map(|it| proto::NicSelector {
        count: number(it.count),
        min_speed_gbps: number(it.min_speed_gbps),
        switch_name: text(it.switch_name.as_ref()),
    });
    proto::HardwareSelector {
        architecture: text(selector.architecture.as_ref()),
        min_cpus: number(selector.min_cpus),
        min_memory: text(selector.min_memory.as_ref()),
        cpu_flags: selector.cpu_flags.clone(),
        vendor: text(selector.vendor.as_ref()),
        disks: disks.collect(),
        nics: nics.collect(),
    }
}

fn text(value: Option<&impl ToString>) -> String {
    value.map(ToString::to_string).unwrap_or_default()
}

pub(super) fn number(value: Option<i32>) -> u32 {
    value.and_then(|value| value.try_into().ok()).unwrap_or(0)
}
