//! What to do about each finding. tests/e2e/advice follows every one.

use crate::Rule;

impl Rule {
    /// What to do. If that wipes a host, it says so.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::LostWithCapm3 => {
                "See docs/how-to/migrate.md, under Switching back. Removing a protection or a limit lets a blocked deletion go on, which wipes its host."
            }
            Self::ImageWithoutPair => {
                "If this host runs the machine's Node, name it in the machine's annotation metal3.io/BareMetalHost, and on OpenShift in its spec.providerID. If not, remove its spec.image and spec.customDeploy, which wipes it."
            }
            Self::AddressHeldTwice => {
                "Move what uses one of the two claims to another address, and delete that claim. If it is a machine's, delete that Machine, which wipes its host."
            }
            Self::AddressInTwoPools => {
                "If the networks are apart, set separateNetwork on a pool. If not, delete the Machine of one claim, which wipes its host."
            }
            Self::ReservedAddressHeld => {
                "If it is meant, preallocate the address to the claim. If not, delete the claim's Machine, which wipes its host."
            }
            Self::AddressStillInUse | Self::HostMayStillRun => {
                "Switch the released host off: set its spec.disablePowerOff and spec.online to false."
            }
            Self::ReleasedWhileRunning => {
                "Pause the pool, restore the objects from a backup, and unpause it. Without a backup, delete the Machine, which wipes the host."
            }
            Self::SharedAddressNotHeld => {
                "Share the pool with the claim's namespace again, and the address is taken back if it is free. If it is not, delete the claim's Machine, which wipes its host."
            }
            Self::SharedHostExposed => {
                "Remove that field from the host. If it named a Secret, take that Secret's content for known to the tenant."
            }
            Self::PolicyInvalid => "Correct the expression.",
            Self::MissingFinalizer => {
                "Unpause the object and its Cluster, and the reconciler adds it."
            }
            Self::CrossNamespaceReference => {
                "Copy the target into the object's namespace, and remove the namespace from the reference."
            }
            Self::Unreadable => "Correct or remove the field that the message names.",
            Self::BrokenPair => "Follow `ferrule explain` for the machine.",
            Self::OrphanHost => {
                "Restore the Machine and its Metal3Machine, if it had one, or annotate the host ferrule.io/protected to keep it running without. To free it instead, which wipes it, remove its spec.image, spec.customDeploy and Secrets, and once it is available its spec.consumerRef."
            }
            Self::HostKept => {
                "Nothing, while it is to run. To free it, which wipes it, remove its annotation ferrule.io/protected and go on as for OrphanHost."
            }
            Self::HostOwnedByMachine => "Nothing: Ferrule removes the ownerRef.",
            Self::LeftoverOnHost => "Remove that annotation.",
            Self::DuplicateAddress => "Delete the one that no claim is bound to.",
            Self::OrphanAddress => {
                "Delete it, once you know that no host uses it. A move can leave one that is in use."
            }
            Self::DanglingData => {
                "Delete it, once you know that no host uses its addresses. Of two that answer one claim, keep the one in the claim's status."
            }
            Self::AddressWithoutLease => {
                "Unless the pool is switching providers, remove the address's annotation ferrule.io/provider-digest, so that its lease is asked for again."
            }
            Self::LeaseWithoutClaim => {
                "Delete it in the provider, once you know that no host uses it. A move or a restore can leave one that is in use."
            }
            Self::LeasesUnread => "Start the provider, or correct its URL and certificates.",
            Self::TwoControllers => "Scale the Deployments of CAPM3 and its IPAM to 0 at once.",
            Self::UpstreamRunning => {
                "Scale the Deployments of CAPM3 and its IPAM to 0 before Ferrule starts."
            }
            Self::CapbmLeading => {
                "If Ferrule is to act, have its reconciler run, and restart the Pod of machine-api-controllers."
            }
            Self::UpstreamWebhook => "Delete it when you stop CAPM3 and its IPAM.",
            Self::PoolLeftBehind => "Label the pool clusterctl.cluster.x-k8s.io/move-hierarchy.",
        }
    }
}
