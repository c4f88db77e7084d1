//! Metal3DataTemplates.

use std::sync::{Arc, LazyLock};

use ferrule_api::{
    ipam::IPPool,
    json_schema, v1beta1,
    v1beta2::{Metal3DataTemplate, Networks},
};
use ferrule_proto::MAX_TEMPLATE_BYTES;
use kube::Resource;
use serde_json::{Value, json};

use super::Rules;
use crate::Fault;

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let (version, kind) = (Metal3DataTemplate::api_version(&()), Metal3DataTemplate::kind(&()));
    json_schema(&version, &kind).unwrap_or_default()
});

impl Rules for Metal3DataTemplate {
    fn faults(&self) -> Vec<Fault> {
        if serde_json::to_vec(&self.spec).is_ok_and(|json| json.len() > MAX_TEMPLATE_BYTES) {
            let detail = format!("may not be larger than {MAX_TEMPLATE_BYTES} bytes");
            return vec![Fault::forbidden("spec", &detail)];
        }
        let interfaces = self.spec.meta_data.iter().flat_map(|data| &data.from_host_interfaces);
        let interfaces = interfaces.enumerate().filter_map(|(index, entry)| {
            let field = format!("spec.metaData.fromHostInterfaces[{index}].interface");
            match (&entry.interface, entry.from_boot_mac) {
                (None, false) => Some(Fault::required(field, "set it or fromBootMAC")),
                (Some(_), true) => Some(Fault::forbidden(field, "set it or fromBootMAC, not both")),
                _ => None,
            }
        });
        let networks = self.spec.network_data.iter().flat_map(|data| poolless(&data.networks));
        interfaces.chain(networks).collect()
    }

    fn warnings(&self, _: &[Arc<IPPool>]) -> Vec<String> {
        let warning = "spec.clusterName is deprecated and has no effect";
        Vec::from_iter(self.spec.cluster_name.as_ref().map(|_| warning.to_owned()))
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<Fault> {
        let (new, old) = (canonical(self), canonical(old));
        let sections = ["metaData", "networkData"].into_iter();
        let changed = sections.filter(|section| new["spec"][section] != old["spec"][section]);
        let detail = "cannot be modified after creation; make a new template";
        changed.map(|section| Fault::forbidden(format!("spec.{section}"), detail)).collect()
    }
}

fn poolless(networks: &Networks) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (family, networks) in [("ipv4", &networks.ipv4), ("ipv6", &networks.ipv6)] {
        for (index, network) in networks.iter().enumerate() {
            let annotation = network.from_pool_annotation.as_ref();
            if network.from_pool_ref.is_none()
                && network.ip_address_from_ip_pool.is_none()
                && annotation.is_none_or(|it| it.object.as_str().is_empty())
            {
                faults.push(Fault::required(
                    format!("spec.networkData.networks.{family}[{index}]"),
                    "set fromPoolRef.name, ipAddressFromIPPool or fromPoolAnnotation.object",
                ));
            }
        }
    }
    faults
}

/// The one spelling of a template: the way through v1beta1 orders bond parameters, writing drops
/// empty values, and the schema gives the defaults.
fn canonical(template: &Metal3DataTemplate) -> Value {
    let bare = Metal3DataTemplate::new("", template.spec.clone());
    let mut json = json!(Metal3DataTemplate::from(v1beta1::Metal3DataTemplate::from(bare)));
    fill(&mut json, &SCHEMA);
    json
}

fn fill(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, &schema["items"])),
        Value::Object(fields) => {
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(field) = fields.get_mut(key) {
                    fill(field, property);
                } else if let Some(default) = property.get("default") {
                    fields.insert(key.clone(), default.clone());
                }
            }
        }
        _ => {}
    }
}
