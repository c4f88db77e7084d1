//! What to do about each cause. docs/troubleshooting.md says the same at more length.

use ferrule_api::names::annotation;

use super::Origin;
use crate::{
    blocker::{Blocker, StepKind},
    chain::{Chain, IpClaim},
    objects::Meta,
};

const SERVICES: [&str; 3] = ["host-selector", "ipam", "data-renderer"];
const REFUSED: &str =
    "Find out why the API server refuses this: RBAC, a webhook or a policy. It is being retried.";
const UNKNOWN: &str = "Read the Metal3Machine's conditions, and the reconciler's log.";

pub(super) struct Case<'a> {
    pub chain: &'a Chain<'a>,
    pub blocker: &'a Blocker,
    pub origin: Option<&'a Origin>,
    pub claim: Option<&'a IpClaim<'a>>,
    pub is_stopped: bool,
}

impl Case<'_> {
    pub fn advice(&self) -> String {
        let is_anothers = matches!(
            &*self.blocker.reason,
            "MachineDeleting" | "HeldByFinalizer" | "NoMetal3Machine"
        );
        let service = SERVICES.iter().find(|name| self.says(&format!("the {name} service ")));
        if self.is_stopped && !is_anothers {
            "Start the reconciler. Until then nothing moves, and the cause may be out of date."
                .into()
        } else if let Some(service) = service {
            format!("Check that ferrule-{service} runs and that the reconciler can reach it.")
        } else {
            match self.blocker.step {
                StepKind::Cluster => self.cluster(),
                StepKind::Machine => self.machine(),
                StepKind::Bootstrap => self.bootstrap(),
                StepKind::Host => self.host(),
                StepKind::Data => self.data(),
                StepKind::Address => self.address(),
                StepKind::Image => self.image(),
                StepKind::Node => self.node(),
                StepKind::Remediation => self.remediation(),
            }
        }
    }

    fn says(&self, text: &str) -> bool {
        self.blocker.message.contains(text)
    }

    fn origin_reason(&self) -> &str {
        self.origin.map_or("", |origin| &origin.reason)
    }

    fn host_name(&self) -> &str {
        self.chain.host_name().unwrap_or("its host")
    }

    /// The annotation by which the baremetal operator leaves the host alone.
    fn host_hold(&self) -> Option<&'static str> {
        let host = self.chain.host()?;
        let holds = [annotation::HOST_DETACHED, annotation::HOST_PAUSED];
        holds.into_iter().find(|key| host.annotation(key).is_some())
    }

    fn cluster(&self) -> String {
        match &*self.blocker.reason {
            "Paused" => "Unless a move is under way, set the Cluster's spec.paused to false.",
            _ if self.says("is being deleted") => "Nothing: the machine goes with its cluster.",
            _ if self.says("does not exist") => "Create it, or correct the name that refers to it.",
            "WaitingforMetal3Cluster" => {
                "Point the Cluster's infrastructureRef at a Metal3Cluster."
            }
            _ if self.chain.cluster_name().is_none() => "Set the Machine's spec.clusterName.",
            _ if self.origin.is_some() => {
                "Mend the Metal3Cluster. It needs a controlPlaneEndpoint, given or from a pool."
            }
            _ => "Check that Cluster API's controller runs: it marks the Cluster as provisioned.",
        }
        .into()
    }

    fn machine(&self) -> String {
        match &*self.blocker.reason {
            "Paused" => return format!("Remove its annotation {}.", annotation::PAUSED),
            "NotReconciled" => {
                "Check that the reconciler runs, and that its --namespace and --watch-filter take in this machine. Among hundreds of new machines, it may only be busy."
            }
            "NoMetal3Machine" => "Create it, or correct the Machine's infrastructureRef.",
            "InvalidConfiguration" => "Correct that field, in the Metal3MachineTemplate too.",
            "HeldByFinalizer" => "Ferrule has finished. Check the controller that set the finalizer.",
            "MachineDeleting" => {
                "Cluster API first drains the Node and waits for deletion hooks. Look for a Pod or a hook that holds it."
            }
            "WaitingForMetal3MachineOwnerRef" if self.says("does not exist") => {
                "Restore the Machine. Deleting the Metal3Machine instead would wipe any host that it has."
            }
            "WaitingForMetal3MachineOwnerRef" => {
                "Check that a Machine names it in infrastructureRef, and that Cluster API's controller runs."
            }
            _ => UNKNOWN,
        }
        .into()
    }

    fn bootstrap(&self) -> String {
        match self.chain.machine.map(|it| it.spec.bootstrap.config_ref.as_ref()) {
            Some(None) => {
                "Set the Machine's bootstrap.configRef or bootstrap.dataSecretName.".into()
            }
            config => {
                let config = (config.flatten())
                    .map_or("the bootstrap config".into(), |it| format!("{} {}", it.kind, it.name));
                format!(
                    "Read the conditions of {config}. A worker gets its data only once the control plane is up."
                )
            }
        }
    }

    fn host(&self) -> String {
        let (host, key) = (self.host_name(), annotation::HOST);
        match &*self.blocker.reason {
            "AssociateBareMetalHostFailed" if self.says("no hosts in the namespace") => {
                format!("Add a BareMetalHost to namespace {}.", self.chain.namespace)
            }
            "WaitingForMetal3Data" => {
                "Correct the template, or give a host what it names. `ferrule render` tries it offline."
                    .into()
            }
            "AssociateBareMetalHostFailed" if self.says("refused a claim") => {
                "Mend what the API server refuses about that host, or add another.".into()
            }
            "AssociateBareMetalHostFailed" if self.says("no host is available") => {
                "Add, free or mend a host, or ask for less in spec.hostSelector.".into()
            }
            "AssociateBareMetalHostFailed" if self.says("named in the annotation") => {
                format!("Make {host} available, or remove the annotation to let any host do.")
            }
            "AssociateBareMetalHostFailed" if self.blocker.message.starts_with("spec.") => {
                "Correct that field, in the Metal3MachineTemplate too.".into()
            }
            "WaitingForReusedHost" => {
                "Wait for that host, or end its reservation by removing its node-reuse label.".into()
            }
            "WaitingForHost" => "Wait: this takes a moment.".into(),
            "HostNotFound" => format!(
                "Restore {host}. Remove the annotation {key} only if that server is off for good."
            ),
            "HostConflict" => format!(
                "Find out which server really runs this machine, then make its consumerRef and the annotation {key} agree."
            ),
            "HostProtected" => {
                format!("To have {host} wiped, remove its annotation {}.", annotation::PROTECTED)
            }
            "DeprovisionLimitReached" => {
                "Wait for its turn, or raise the Metal3Cluster's maxConcurrentDeprovisions.".into()
            }
            "DeletionHeld" if self.says("CRD is being removed") => format!(
                "To leave {host} running, remove the finalizer. To have it wiped, annotate the Metal3Machine {}=true.",
                annotation::DELETION_CONFIRMED
            ),
            "DeletionHeld" if self.says("also names this machine") => {
                "Find out what that second host runs before you clear either.".into()
            }
            "DeletionHeld" if self.says("disablePowerOff") => {
                format!("To have {host} switched off, unset its disablePowerOff.")
            }
            "HostDetached" | "DeletionHeld" | "Deleting" => match self.host_hold() {
                Some(key) => format!("To have {host} wiped, remove its annotation {key}."),
                None if self.blocker.fault => mend(host),
                None => "Wait for the baremetal operator. Cleaning disks can take an hour.".into(),
            },
            "AssociateBareMetalHostFailed"
            | "BareMetalHostPauseAnnotationRemoveFailed"
            | "DeletionFailed" => REFUSED.into(),
            _ => UNKNOWN.into(),
        }
    }

    fn data(&self) -> String {
        match (&*self.blocker.reason, self.origin_reason()) {
            ("AssociateMetal3MachineMetaDataFailed" | "DisassociateM3MetaDataFailed", _)
            | (_, "WriteFailed") => REFUSED,
            ("Deleting", _) => "Wait. If this lasts, check what set that object's other finalizers.",
            (_, "TemplateNotFound") => "Create the template, or correct spec.dataTemplate.",
            (_, "RenderFailed") => {
                "Correct the template, or give the host what it names. `ferrule render` tries it offline."
            }
            _ if self.blocker.fault => "Mend or remove the object that the cause names.",
            _ => "Wait. If this lasts, check that neither the template nor its data is paused.",
        }
        .into()
    }

    fn address(&self) -> String {
        let Some(claim) = self.claim else { return UNKNOWN.into() };
        let pool = format!("{} {}", claim.pool.kind, claim.pool.name);
        if claim.deleted.is_some() {
            format!("Check that {pool} is not paused, and what set the claim's other finalizers.")
        } else if !claim.pool.is_ip_pool() {
            format!("Check {pool}, and the IPAM provider that serves it.")
        } else if self.says("no IPAM provider named") {
            format!("Give the reconciler that --ipam-provider, or correct spec.provider of {pool}.")
        } else if self.says(" service ") {
            format!("Check that the IPAM provider of {pool} runs and can reach its own records.")
        } else if self.origin_reason() == "PoolExhausted" {
            format!("Add a range to {pool}, or free one of its addresses.")
        } else if self.says(&format!("{pool} does not exist")) {
            format!("Create {pool}, or correct its name in the template.")
        } else if self.says("which is paused") {
            format!("Unpause {pool}, or the Cluster that it belongs to.")
        } else if self.blocker.fault {
            format!("Mend {pool}, or what it depends on. The claim is then served by itself.")
        } else {
            format!("Wait. If this lasts, read the conditions of {pool}.")
        }
    }

    fn image(&self) -> String {
        let host = self.host_name();
        match (&*self.blocker.reason, self.host_hold()) {
            ("CreateError", _) => REFUSED.into(),
            (_, Some(key)) => format!("Remove the annotation {key} from {host}."),
            ("HostError", _) => mend(host),
            _ if self.says("is being deleted") => "Delete the Machine, to have it replaced.".into(),
            _ => "Wait for the baremetal operator. If this lasts, read its log and the server's console."
                .into(),
        }
    }

    fn node(&self) -> String {
        let cluster = self.chain.cluster_name().unwrap_or("<cluster>");
        match &*self.blocker.reason {
            "WorkloadClusterUnavailable" => format!(
                "Check the Secret {cluster}-kubeconfig, and that the reconciler can reach the API server that it names."
            ),
            "NodeConflict" => "Delete the Node that is left over, in the workload cluster.".into(),
            "UpdateError" => REFUSED.into(),
            _ if self.says("from the cloud provider") => {
                "Check that the cloud provider runs, or unset the Metal3Cluster's cloudProviderEnabled."
                    .into()
            }
            _ => format!(
                "On {}, check that cloud-init finished, and that the kubelet joined with that label.",
                self.host_name()
            ),
        }
    }

    fn remediation(&self) -> String {
        match &*self.blocker.reason {
            "WaitingForPowerOff" | "WaitingForPowerOn" => {
                "Wait. If the power does not change, check the host's BMC."
            }
            "RetriesExhausted" => {
                "Wait for the Machine to be replaced. Once the server is mended, remove its annotation capm3.metal3.io/unhealthy."
            }
            "HostOffline" => "Set the host's spec.online to true, and delete the remediation.",
            "NoStrategy" => "Set strategy.type to Reboot, in the Metal3RemediationTemplate too.",
            "Paused" => "Unpause the remediation or its Cluster. A host that is held off stays off.",
            "WriteFailed" => REFUSED,
            _ if self.blocker.fault => "Mend the link that the cause names, or delete the remediation.",
            _ => "Wait: each attempt ends by itself, after timeoutSeconds at most.",
        }
        .into()
    }
}

fn mend(host: &str) -> String {
    format!("Mend what {host} reports. The baremetal operator tries again by itself.")
}
