//! What each CRD needs beyond its types: short names and `kubectl get` columns.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceColumnDefinition as Column;
use kube::{Resource, core::ApiResource};
use schemars::JsonSchema;
use serde_json::Value;

use super::structural;
use crate::{ipam, v1beta1, v1beta2};

pub(super) struct Definition {
    pub stored: Version,
    pub older: Option<Version>,
    pub category: &'static str,
    /// Separated by spaces.
    pub short_names: &'static str,
}

pub(super) struct Version {
    pub resource: ApiResource,
    pub schema: fn() -> Value,
    pub columns: Vec<Column>,
}

const CLUSTER: &str = r".metadata.labels.cluster\.x-k8s\.io/cluster-name";
const MACHINE: &str = r".metadata.labels.ferrule\.io/machine";
const READY: &str = r#".status.conditions[?(@.type=="Ready")].status"#;
const REASON: &str = r#".status.conditions[?(@.type=="Ready")].reason"#;
const MESSAGE: &str = r#".status.conditions[?(@.type=="Ready")].message"#;
const PROVISIONED: &str = ".status.initialization.provisioned";

/// Where v1beta1 keeps the status of clusters and machines.
const OLDER_STATUS: [(&str, &str); 2] =
    [(PROVISIONED, ".status.ready"), (".status.conditions", ".status.v1beta2.conditions")];

pub(super) fn catalog() -> Vec<Definition> {
    [machine_kinds(), data_kinds(), ipam_kinds()].into_iter().flatten().collect()
}

fn machine_kinds() -> Vec<Definition> {
    vec![
        Definition::new::<v1beta2::Metal3Cluster>(
            "m3c m3cluster m3clusters metal3c metal3cluster",
            [
                text("Cluster", CLUSTER),
                text("Provisioned", PROVISIONED),
                text("Endpoint", ".spec.controlPlaneEndpoint.host"),
                text("Port", ".spec.controlPlaneEndpoint.port"),
                text("Reason", REASON),
                wide("Message", MESSAGE),
            ],
        )
        .older::<v1beta1::Metal3Cluster>(&OLDER_STATUS),
        Definition::new::<v1beta2::Metal3ClusterTemplate>("m3ct", [])
            .older::<v1beta1::Metal3ClusterTemplate>(&[]),
        Definition::new::<v1beta2::Metal3Machine>(
            "m3m m3machine m3machines metal3m metal3machine",
            [
                text("Cluster", CLUSTER),
                text("Host", r".metadata.annotations.metal3\.io/BareMetalHost"),
                text("Provisioned", PROVISIONED),
                text("Ready", READY),
                text("ProviderID", ".spec.providerID"),
                wide("Address", ".status.addresses[0].address"),
                wide("Message", MESSAGE),
            ],
        )
        .older::<v1beta1::Metal3Machine>(&OLDER_STATUS),
        Definition::new::<v1beta2::Metal3MachineTemplate>(
            "m3mt m3machinetemplate m3machinetemplates metal3mt metal3machinetemplate",
            [
                text("Node reuse", ".spec.nodeReuse"),
                text("Data template", ".spec.template.spec.dataTemplate.name"),
                wide("CPU", ".status.capacity.cpu"),
                wide("Memory", ".status.capacity.memory"),
                wide("Image", ".spec.template.spec.image.url"),
            ],
        )
        .older::<v1beta1::Metal3MachineTemplate>(&[]),
        Definition::new::<v1beta2::Metal3Remediation>(
            "m3r m3remediation",
            [
                text("Strategy", ".spec.strategy.type"),
                text("Phase", ".status.phase"),
                text("Retry count", ".status.retryCount"),
                text("Retry limit", ".spec.strategy.retryLimit"),
                date("Last remediated", ".status.lastRemediated"),
            ],
        )
        .older::<v1beta1::Metal3Remediation>(&[]),
        Definition::new::<v1beta2::Metal3RemediationTemplate>(
            "m3rt m3remediationtemplate m3remediationtemplates metal3rt metal3remediationtemplate",
            [
                text("Strategy", ".spec.template.spec.strategy.type"),
                text("Retry limit", ".spec.template.spec.strategy.retryLimit"),
                text("Timeout", ".spec.template.spec.strategy.timeoutSeconds"),
            ],
        )
        .older::<v1beta1::Metal3RemediationTemplate>(&[(".timeoutSeconds", ".timeout")]),
    ]
}

fn data_kinds() -> Vec<Definition> {
    vec![
        Definition::new::<v1beta2::Metal3DataTemplate>(
            "m3dt m3datatemplate m3datatemplates metal3dt metal3datatemplate",
            [text("Cluster", CLUSTER), text("Ready", READY), wide("Message", MESSAGE)],
        )
        .older::<v1beta1::Metal3DataTemplate>(&[]),
        Definition::new::<v1beta2::Metal3DataClaim>(
            "m3dc m3dataclaim m3dataclaims metal3dc metal3dataclaim",
            [
                text("Template", ".spec.template.name"),
                text("Data", ".status.renderedData.name"),
                text("Reason", REASON),
                wide("Message", MESSAGE),
            ],
        )
        .older::<v1beta1::Metal3DataClaim>(&[]),
        Definition::new::<v1beta2::Metal3Data>(
            "m3d m3data m3datas metal3d metal3data",
            [
                text("Claim", ".spec.claim.name"),
                text("Index", ".spec.index"),
                text("Ready", ".status.ready"),
                text("Reason", REASON),
                wide("Message", MESSAGE),
            ],
        )
        .older::<v1beta1::Metal3Data>(&[]),
    ]
}

fn ipam_kinds() -> Vec<Definition> {
    vec![
        Definition::new::<ipam::IPPool>(
            "ipp ippool m3ipp m3ippool m3ippools metal3ipp metal3ippool metal3ippools",
            [
                text("Cluster", CLUSTER),
                wide("Provider", ".spec.provider.name"),
                text("Total", ".status.total"),
                text("Used", ".status.used"),
                text("Free", ".status.free"),
                text("Ready", READY),
                wide("Message", MESSAGE),
            ],
        ),
        Definition::new::<ipam::IPClaim>(
            "ipc ipclaim m3ipc m3ipclaim m3ipclaims metal3ipc metal3ipclaim metal3ipclaims",
            [
                text("Pool", ".spec.pool.name"),
                text("Address", ".status.address.name"),
                text("Machine", MACHINE),
                text("Reason", REASON),
                wide("Message", MESSAGE),
            ],
        ),
        Definition {
            category: "metal3",
            ..Definition::new::<ipam::IPAddress>(
                "ipa ipaddress m3ipa m3ipaddress m3ipaddresses metal3ipa metal3ipaddress \
                 metal3ipaddresses",
                [
                    text("Address", ".spec.address"),
                    text("Pool", ".spec.pool.name"),
                    text("Claim", ".spec.claim.name"),
                    text("Machine", MACHINE),
                    wide("Reusable after", r".metadata.annotations.ferrule\.io/reusable-after"),
                ],
            )
        },
    ]
}

impl Definition {
    fn new<K: Resource<DynamicType = ()> + JsonSchema>(
        short_names: &'static str,
        columns: impl IntoIterator<Item = Column>,
    ) -> Self {
        let age = date("Age", ".metadata.creationTimestamp");
        let mut columns: Vec<_> = columns.into_iter().chain([age]).collect();
        columns.sort_by_key(|column| column.priority);
        Self { stored: version::<K>(columns), older: None, category: "cluster-api", short_names }
    }

    /// The older version has the same columns, with the `moved` parts of their paths replaced.
    fn older<K: Resource<DynamicType = ()> + JsonSchema>(self, moved: &[(&str, &str)]) -> Self {
        let mut columns = self.stored.columns.clone();
        for column in &mut columns {
            for (stored, older) in moved {
                column.json_path = column.json_path.replace(stored, older);
            }
        }
        Self { older: Some(version::<K>(columns)), ..self }
    }
}

fn version<K: Resource<DynamicType = ()> + JsonSchema>(columns: Vec<Column>) -> Version {
    Version { resource: ApiResource::erase::<K>(&()), schema: structural::of::<K>, columns }
}

fn text(name: &str, path: &str) -> Column {
    Column {
        name: name.into(),
        json_path: path.into(),
        type_: "string".into(),
        ..Column::default()
    }
}

fn date(name: &str, path: &str) -> Column {
    Column { type_: "date".into(), ..text(name, path) }
}

/// A column that only `-o wide` shows.
fn wide(name: &str, path: &str) -> Column {
    Column { priority: Some(1), ..text(name, path) }
}
