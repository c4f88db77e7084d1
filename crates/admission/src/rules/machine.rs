//! Metal3Machines and their templates.

use std::sync::Arc;

use ferrule_api::{
    bmo,
    ipam::IPPool,
    v1beta2::{DiskFormat, Image, Metal3Machine, Metal3MachineSpec, Metal3MachineTemplate},
};
use ferrule_proto::selector::v1::{SelectRequest, select_result::Outcome};
use kube::core::ObjectMeta;

use super::{Rules, disks, optional_references};
use crate::Fault;

const TEMPLATE_SPEC: &str = "spec.template.spec";

/// What keeps a machine from being provisioned. The reconciler asks again at use, since an object
/// may have been stored without admission.
pub fn machine_faults(machine: &Metal3Machine) -> Vec<Fault> {
    faults(&machine.metadata, &machine.spec, "spec")
}

impl Rules for Metal3Machine {
    fn faults(&self) -> Vec<Fault> {
        machine_faults(self)
    }

    fn warnings(&self, _: &[Arc<IPPool>]) -> Vec<String> {
        warnings(&self.metadata, &self.spec, "spec")
    }

    fn forbidden_changes(&self, old: &Self) -> Vec<Fault> {
        let has_host = bmo::named_host(&old.metadata).is_some() || old.spec.provider_id.is_some();
        // A machine that names a foreign host without this field has got none, and may add it.
        let is_unserved = old.shared_namespace().is_none()
            && old.spec.provider_id.is_none()
            && bmo::local_host(&old.metadata).is_none();
        let is_moved =
            has_host && !is_unserved && self.shared_namespace() != old.shared_namespace();
        let detail = "cannot be modified while the machine names a host";
        Vec::from_iter(is_moved.then(|| Fault::forbidden("spec.hostSelector.inNamespace", detail)))
    }
}

impl Rules for Metal3MachineTemplate {
    fn faults(&self) -> Vec<Fault> {
        faults(&self.metadata, &self.spec.template.spec, TEMPLATE_SPEC)
    }

    fn warnings(&self, _: &[Arc<IPPool>]) -> Vec<String> {
        warnings(&self.metadata, &self.spec.template.spec, TEMPLATE_SPEC)
    }
}

fn faults(holder: &ObjectMeta, spec: &Metal3MachineSpec, at: &str) -> Vec<Fault> {
    let mut faults = match (&spec.custom_deploy, &spec.image) {
        (Some(_), _) => Vec::new(),
        (None, Some(image)) => image_faults(image, at),
        (None, None) => {
            vec![Fault::required(format!("{at}.image.url"), "set it or customDeploy.method")]
        }
    };
    let references = [
        ("dataTemplate", &spec.data_template),
        ("userData", &spec.user_data),
        ("metaData", &spec.meta_data),
        ("networkData", &spec.network_data),
    ];
    faults.extend(optional_references(holder, at, references));
    faults.extend(disks::faults(spec, at));
    if is_tenant(holder, spec) && spec.keeps_disks_within_group() {
        let detail =
            "cannot be used with hostSelector.inNamespace: the hosts' owner decides on cleaning";
        faults.push(Fault::forbidden(format!("{at}.keepDisks"), detail));
    }
    faults
}

fn is_tenant(holder: &ObjectMeta, spec: &Metal3MachineSpec) -> bool {
    spec.shared_namespace(holder.namespace.as_deref().unwrap_or_default()).is_some()
}

fn image_faults(image: &Image, at: &str) -> Vec<Fault> {
    let field = |name| format!("{at}.image.{name}");
    let checksum = image.checksum.as_deref().unwrap_or_default();
    let mut faults = Vec::new();
    // A URL can hold a password, and these messages reach conditions: none repeats the value.
    if !is_absolute(&image.url) {
        faults.push(Fault::unreadable(field("url"), "must be an absolute URI or path"));
    }
    if image.url.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("oci://")) {
        let set =
            [("checksum", !checksum.is_empty()), ("checksumType", image.checksum_type.is_some())];
        for (name, _) in set.into_iter().filter(|(_, is_set)| *is_set) {
            faults.push(Fault::forbidden(field(name), "must be empty for an OCI image"));
        }
    } else if image.disk_format != Some(DiskFormat::LiveIso) {
        let is_url = checksum.starts_with("http://") || checksum.starts_with("https://");
        if checksum.is_empty() {
            let detail = "only an OCI image or a live ISO goes without";
            faults.push(Fault::required(field("checksum"), detail));
        } else if is_url && !is_absolute(checksum) {
            faults.push(Fault::unreadable(field("checksum"), "is not a valid URL"));
        }
    }
    faults
}

/// As lenient as the API server's `uri` format, which takes a space in a path. A stricter URL
/// parser would refuse images that work.
fn is_absolute(url: &str) -> bool {
    if url.contains(|c: char| c.is_ascii_control()) {
        return false;
    }
    let Some((scheme, rest)) = url.split_once(':').filter(|_| !url.starts_with('/')) else {
        return url.starts_with('/');
    };
    let is_scheme = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    let authority = rest.strip_prefix("//").and_then(|rest| rest.split(['/', '?', '#']).next());
    is_scheme && authority.is_none_or(is_authority)
}

fn is_authority(authority: &str) -> bool {
    let host = authority.rsplit('@').next().unwrap_or_default();
    let after_address = match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']').map(|(_, rest)| rest),
        None => Some(host),
    };
    let has_valid_port = after_address.is_some_and(|rest| {
        rest.rsplit_once(':').is_none_or(|(_, port)| port.bytes().all(|c| c.is_ascii_digit()))
    });
    has_valid_port && !authority.contains([' ', '{', '}', '\\', '^', '`', '|'])
}

fn warnings(holder: &ObjectMeta, spec: &Metal3MachineSpec, at: &str) -> Vec<String> {
    let mut warnings = Vec::from_iter(
        selector_fault(spec)
            .map(|fault| format!("{}; no host will be chosen", fault.replacen("spec", at, 1))),
    );
    if let (Some(deploy), Some(image)) = (&spec.custom_deploy, &spec.image)
        && deploy.method != ferrule_api::names::INSTALLIMAGE
    {
        warnings.push(format!("{at}.image is set beside customDeploy: the host gets both"));
        warnings.extend(image_faults(image, at).iter().map(Fault::to_string));
    }
    if is_tenant(holder, spec) && spec.disables_cleaning() {
        warnings.push(format!(
            "{at}.automatedCleaningMode is ignored on a shared host: its disks are wiped unless its owner says otherwise"
        ));
    }
    if spec.keeps_disks_within_group() && spec.disables_cleaning() {
        warnings.push(format!(
            "{at}.automatedCleaningMode is disabled, so despite keepDisks the host is not cleaned for another group"
        ));
    }
    warnings
}

/// Asks for a host among none, so that the judge is the one that selection has.
fn selector_fault(spec: &Metal3MachineSpec) -> Option<String> {
    let request = ferrule_wire::selector::request(ferrule_wire::selector::Subject {
        metal3_machine: &Metal3Machine::new("machine", spec.clone()),
        machine: &ferrule_api::capi::Machine::default(),
        reuse_group: String::new(),
        data_template: None,
    });
    let request = SelectRequest { requests: vec![request], ..SelectRequest::default() };
    match ferrule_host_selector::select(&request).ok()?.results.pop()?.outcome? {
        Outcome::InvalidSelector(invalid) => {
            Some(ferrule_wire::selector::explain_invalid(&invalid))
        }
        _ => None,
    }
}
