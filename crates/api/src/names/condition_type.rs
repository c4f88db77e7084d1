//! The types of conditions.

words! {
    /// Those that the reconciler writes.
    ALL:
    READY = "Ready",
    PAUSED = "Paused",
    ASSOCIATE_BARE_METAL_HOST = "AssociateBareMetalHost",
    METAL3_DATA_READY = "Metal3DataReady",
    ASSOCIATE_METAL3_MACHINE_META_DATA = "AssociateMetal3MachineMetaData",
    SECRETS_FOUND = "SecretsFound",
    ASSOCIATE_BMH = "AssociateBMH",
    KUBERNETES_NODE_READY = "KubernetesNodeReady",
    BAREMETAL_INFRASTRUCTURE_READY = "BaremetalInfrastructureReady",
    LABEL_SYNC_READY = "LabelSyncReady",
    REMEDIATING = "Remediating",
    OWNER_REMEDIATED = "OwnerRemediated",
    HEALTH_CHECK_SUCCEEDED = "HealthCheckSucceeded",
    ADDRESSES_AVAILABLE = "AddressesAvailable",
    ADDRESSES_CLAIMED = "AddressesClaimed",
    ADDRESSES_EXCLUSIVE = "AddressesExclusive",
    ADDRESSES_RESTORED = "AddressesRestored",
}

words! {
    /// Those of Cluster API's Machine that Ferrule reads.
    OF_MACHINE:
    BOOTSTRAP_CONFIG_READY = "BootstrapConfigReady",
    NODE_READY = "NodeReady",
    DELETING = "Deleting",
}
