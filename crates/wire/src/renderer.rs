//! Requests to the data-renderer service, and its answers in words.

mod meta_data;
mod network_data;

use std::collections::{BTreeMap, BTreeSet};

use ferrule_api::{
    ObjectRef,
    bmo::{BareMetalHost, HardwareData},
    capi::Machine,
    names::{self, annotation},
    v1beta2::{Metal3DataTemplateSpec, Metal3Machine, SourceObject},
};
use ferrule_proto::renderer::v1::{
    Endpoint, Facts, Finding, Item, Lookup, Nic, Object, ObjectKind, Template,
};
use kube::{ResourceExt, core::ObjectMeta};

/// The machine that a template is rendered for.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    /// The Metal3Machine's owner.
    pub machine: &'a Machine,
    /// The Metal3Machine.
    pub metal3_machine: &'a Metal3Machine,
    /// Its host.
    pub host: &'a BareMetalHost,
    /// The host's HardwareData, which is read if the host's status lists no NICs.
    pub hardware_data: Option<&'a HardwareData>,
    /// The index of its Metal3Data.
    pub index: i32,
    /// Its cluster's API endpoint, if known.
    pub endpoint: Option<&'a ferrule_api::Endpoint>,
    /// The pools on which its Metal3Data already holds an IPClaim. A metaData entry keeps to such
    /// a pool even if it gives another kind, which CAPM3 ignored.
    pub claimed_ip_pools: &'a [String],
}

/// A template and the facts that it reads, for both of the service's calls.
///
/// Only the labels and annotations that the template names are sent: others may be huge, or hold
/// a Secret's content.
pub fn item(spec: &Metal3DataTemplateSpec, subject: Subject<'_>) -> Item {
    let mut named = Named::default();
    let template = Template {
        meta_data: spec.meta_data.as_ref().map(|part| meta_data::convert(part, &mut named)),
        network_data: (spec.network_data.as_ref())
            .map(|part| network_data::convert(part, &mut named)),
    };
    Item { template: Some(template), facts: Some(facts(subject, &named)) }
}

/// Faults or warnings on one line, each with its field's path in the template.
pub fn explain(findings: &[Finding]) -> String {
    let lines: Vec<_> = findings.iter().map(|f| format!("{}: {}", f.path, f.message)).collect();
    lines.join("; ")
}

fn facts(subject: Subject<'_>, named: &Named<'_>) -> Facts {
    let Subject { machine, metal3_machine, host, .. } = subject;
    let nics = host.hardware(subject.hardware_data).map_or(&[][..], |hardware| &hardware.nics);
    let is_own = |secret: &Option<ObjectRef>, rendered: fn(&str) -> String| {
        secret.as_ref().is_some_and(|secret| secret.name != rendered(&metal3_machine.name_any()))
    };
    let mut of_host = named.of(&host.metadata);
    if host.metadata.namespace.is_some()
        && host.metadata.namespace != metal3_machine.metadata.namespace
    {
        of_host.annotations.retain(|key, _| !is_private(key));
    }
    Facts {
        namespace: host.namespace().or(metal3_machine.namespace()).unwrap_or_default(),
        index: subject.index.try_into().unwrap_or(0),
        machine: Some(named.of(&machine.metadata)),
        metal3_machine: Some(named.of(&metal3_machine.metadata)),
        host: Some(of_host),
        boot_mac_address: text(host.spec.boot_mac_address.as_ref()),
        nics: each(nics, |nic| Nic {
            name: nic.name.clone(),
            mac_address: nic.mac.clone(),
            pxe: nic.pxe,
            model: nic.model.clone(),
            speed_gbps: nic.speed_gbps.try_into().unwrap_or(0),
            switch_name: nic.lldp.switch_system_name.clone(),
            switch_port: nic.lldp.port_id.clone(),
        }),
        control_plane_endpoint: subject.endpoint.map(|endpoint| Endpoint {
            host: text(endpoint.host.as_ref()),
            port: endpoint.port.and_then(|port| port.try_into().ok()).unwrap_or(0),
        }),
        claimed_ip_pools: subject.claimed_ip_pools.to_vec(),
        is_provisioned: false,
        has_own_meta_data: is_own(&metal3_machine.spec.meta_data, names::meta_data_secret),
        has_own_network_data: is_own(&metal3_machine.spec.network_data, names::network_data_secret),
    }
}

/// Whether a host's annotation is kept from a tenant. These repeat its spec or status, with its BMC's
/// address and Secret, or tell of other tenants.
fn is_private(key: &str) -> bool {
    key == annotation::HOST_STATUS || key.starts_with("ferrule.io/") || key.contains("last-applied")
}

/// The label and annotation keys that a template names. They are sent from all three objects, so
/// that a refusal can say when one is on the wrong object.
#[derive(Default)]
struct Named<'a> {
    labels: BTreeSet<&'a str>,
    annotations: BTreeSet<&'a str>,
}

impl<'a> Named<'a> {
    fn label(&mut self, object: &SourceObject, key: &'a str) -> Lookup {
        self.labels.insert(key);
        Lookup { object: object_kind(object).into(), name: key.to_owned() }
    }

    fn annotation(&mut self, object: &SourceObject, key: &'a str) -> Lookup {
        self.annotations.insert(key);
        Lookup { object: object_kind(object).into(), name: key.to_owned() }
    }

    fn of(&self, metadata: &ObjectMeta) -> Object {
        let only = |all: &Option<BTreeMap<String, String>>, keys: &BTreeSet<&str>| {
            let wanted = all.iter().flatten().filter(|(key, _)| keys.contains(key.as_str()));
            wanted.map(|(key, value)| (key.clone(), value.clone())).collect()
        };
        Object {
            name: text(metadata.name.as_ref()),
            labels: only(&metadata.labels, &self.labels),
            annotations: only(&metadata.annotations, &self.annotations),
        }
    }
}

fn object_kind(object: &SourceObject) -> ObjectKind {
    match object {
        SourceObject::Machine => ObjectKind::Machine,
        SourceObject::Metal3Machine => ObjectKind::Metal3Machine,
        SourceObject::BareMetalHost => ObjectKind::Host,
        SourceObject::Other(_) => ObjectKind::Unspecified,
    }
}

fn text(field: Option<&String>) -> String {
    field.cloned().unwrap_or_default()
}

fn each<'a, T, U>(entries: &'a [T], convert: impl FnMut(&'a T) -> U) -> Vec<U> {
    entries.iter().map(convert).collect()
}

#[cfg(test)]
mod tests {
    use ferrule_proto::renderer::v1::value::Kind;
    use serde_json::{Value, from_value, json};

    use super::*;

    fn item_for(spec: Value, host: Value, hardware_data: Value) -> Item {
        let subject = Subject {
            machine: &Machine::default(),
            metal3_machine: &Metal3Machine::default(),
            host: &from_value(host).unwrap(),
            hardware_data: Some(&from_value(hardware_data).unwrap()),
            index: 0,
            endpoint: None,
            claimed_ip_pools: &[],
        };
        item(&from_value(spec).unwrap(), subject)
    }

    #[test]
    fn only_what_the_template_names_is_sent() {
        let read = |key| json!({"object": "baremetalhost", "annotation": key});
        let spec = json!({
            "metaData": {
                "fromLabels": [{"object": "baremetalhost", "label": "a"}],
                "fromAnnotations": [read("b")],
            },
            "networkData": {
                "links": {"vlans": [{"macAddress": {"fromAnnotation": read("c")}}]},
                "networks": {
                    "ipv6": [{"fromPoolAnnotation": read("d")}],
                    "ipv4DHCP": [{"routes": [{"gateway": {"fromPoolAnnotation": read("e")}}]}],
                },
            },
        });
        let all = json!({"a": "", "b": "", "c": "", "d": "", "e": "", "f": ""});
        let host = json!({"metadata": {"labels": all, "annotations": all}});
        let host = item_for(spec, host, json!({})).facts.unwrap().host.unwrap();
        assert_eq!(host.labels.keys().collect::<Vec<_>>(), ["a"]);
        assert_eq!(host.annotations.keys().collect::<Vec<_>>(), ["b", "c", "d", "e"]);
    }

    #[test]
    fn hardware_data_stands_in_for_a_status_without_nics() {
        let hardware = |name| json!({"hardware": {"nics": [{"name": name}]}});
        for (status, expected) in
            [(hardware("own"), "own"), (json!({"hardware": {}}), "data"), (Value::Null, "data")]
        {
            let (host, data) = (json!({"status": status}), json!({"spec": hardware("data")}));
            assert_eq!(item_for(json!({}), host, data).facts.unwrap().nics[0].name, expected);
        }
    }

    #[test]
    fn a_parameter_too_deep_for_a_message_is_cut_off() {
        let deep = (0..100).fold(json!(1), |inner, _| json!([inner]));
        let spec =
            json!({"networkData": {"links": {"bonds": [{"parameters": [{"value": deep}]}]}}});
        let template = item_for(spec, json!({}), json!({})).template.unwrap();
        let bond = &template.network_data.unwrap().bonds[0];
        let mut kind = &bond.parameters[0].value.as_ref().unwrap().kind;
        let mut depth = 0;
        while let Some(Kind::List(list)) = kind {
            (kind, depth) = (&list.values[0].kind, depth + 1);
        }
        assert_eq!((kind, depth), (&None, 16));
    }
}
