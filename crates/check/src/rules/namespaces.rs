//! No reference crosses a namespace, but between a shared host and its machine.

use ferrule_api::{ObjectRef, ObjectReference, names::annotation, v1beta2::Metal3Machine};
use kube::Resource;

use super::Report;
use crate::{
    ObjectId, Rule,
    index::{Index, host_of, owner_of, tenant_of},
    metadata::key,
};

pub(super) fn check(index: &Index, report: &mut Report) {
    machines(index, report);
    for host in &index.all.hosts {
        let spec = &host.spec;
        // What other consumers write on a host is their own affair.
        let Some(consumer) = spec.consumer_ref.as_ref().filter(|it| it.is::<Metal3Machine>())
        else {
            continue;
        };
        let fields = [
            ("spec.consumerRef", full(Some(consumer)).filter(|_| tenant_of(host).is_none())),
            ("spec.userData", short(spec.user_data.as_ref())),
            ("spec.metaData", short(spec.meta_data.as_ref())),
            ("spec.networkData", short(spec.network_data.as_ref())),
        ];
        stay_inside(host, &fields, report);
    }
    for claim in &index.all.data_claims {
        let rendered = claim.status.as_ref().and_then(|status| status.rendered_data.as_ref());
        let fields = [
            ("spec.template", short(claim.spec.template.as_ref())),
            ("status.renderedData", short(rendered)),
        ];
        stay_inside(claim, &fields, report);
    }
    for data in &index.all.data {
        let fields = [
            ("spec.template", short(data.spec.template.as_ref())),
            ("spec.claim", short(data.spec.claim.as_ref())),
            ("spec.metaData", short(data.spec.meta_data.as_ref())),
            ("spec.networkData", short(data.spec.network_data.as_ref())),
        ];
        stay_inside(data, &fields, report);
    }
    for claim in &index.all.ip_claims {
        let address = claim.status.as_ref().and_then(|status| status.address.as_ref());
        let fields =
            [("spec.pool", full(Some(&claim.spec.pool))), ("status.address", full(address))];
        stay_inside(claim, &fields, report);
    }
    for address in &index.all.ip_addresses {
        let spec = &address.spec;
        let fields =
            [("spec.pool", full(Some(&spec.pool))), ("spec.claim", full(Some(&spec.claim)))];
        stay_inside(address, &fields, report);
    }
}

fn machines(index: &Index, report: &mut Report) {
    for machine in &index.all.machines {
        let spec = &machine.spec;
        let fields = [
            (
                annotation::HOST,
                host_of(machine).map(|it| it.0).filter(|it| Some(*it) != owner_of(machine)),
            ),
            ("spec.dataTemplate", short(spec.data_template.as_ref())),
            ("spec.userData", short(spec.user_data.as_ref())),
            ("spec.metaData", short(spec.meta_data.as_ref())),
            ("spec.networkData", short(spec.network_data.as_ref())),
        ];
        stay_inside(machine, &fields, report);
        let Some(status) = &machine.status else { continue };
        let fields = [
            ("status.renderedData", short(status.rendered_data.as_ref())),
            ("status.userData", short(status.user_data.as_ref())),
            ("status.metaData", short(status.meta_data.as_ref())),
            ("status.networkData", short(status.network_data.as_ref())),
        ];
        stay_inside(machine, &fields, report);
    }
}

fn short(reference: Option<&ObjectRef>) -> Option<&str> {
    reference?.namespace.as_deref()
}

fn full(reference: Option<&ObjectReference>) -> Option<&str> {
    reference?.namespace.as_deref()
}

/// `fields` pairs each reference's path with the namespace that it gives, if any.
fn stay_inside<K>(object: &K, fields: &[(&str, Option<&str>)], report: &mut Report)
where
    K: Resource<DynamicType = ()>,
{
    for (path, namespace) in fields {
        if let Some(other) = namespace.filter(|other| *other != key(object.meta()).0) {
            let message = format!("{path} points into namespace {other}");
            report.add(Rule::CrossNamespaceReference, [ObjectId::of(object)], message);
        }
    }
}
