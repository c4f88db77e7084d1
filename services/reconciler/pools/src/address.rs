//! Metal3's and Cluster API's kinds of IP claim and address, behind one type each.

use std::{fmt, net::IpAddr, sync::Arc};

use ferrule_api::{
    ObjectReference,
    capi::{self, IPAddressClaim, IPAddressClaimSpec, IPPoolRef, NameRef},
    ipam::{self, DEFAULT_PROVIDER, IPClaim, IPClaimSpec, IPPool},
    names::{annotation, condition_type::READY, finalizer, label},
};
use ferrule_common::{ConditionValue, condition};
use ferrule_controller::{Edit, Index, Meta, View, Write};
use ferrule_wire::ipam::address as parse;
use jiff::Timestamp;
use kube::core::ObjectMeta;

use crate::providers_asked::ProvidersAsked;

/// The API group of a claim or an address: `ipam.metal3.io` or `ipam.cluster.x-k8s.io`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Flavor {
    /// Metal3's IPClaim and IPAddress.
    Metal3,
    /// Cluster API's IPAddressClaim and IPAddress.
    Capi,
}

/// Declares an enum over the two flavors of a kind, with what they have in common.
macro_rules! either {
    ($name:ident, $metal3:ty, $capi:ty, $metal3_finalizer:expr, $capi_finalizer:expr) => {
        /// A cached object of either API group: an IP claim in `Claim`, an IPAddress in `Address`.
        #[derive(Clone, Debug)]
        pub enum $name {
            /// The `ipam.metal3.io` object.
            Metal3(Arc<$metal3>),
            /// The `ipam.cluster.x-k8s.io` object.
            Capi(Arc<$capi>),
        }

        impl Meta for $name {
            fn object_meta(&self) -> &ObjectMeta {
                match self {
                    Self::Metal3(object) => &object.metadata,
                    Self::Capi(object) => &object.metadata,
                }
            }
        }

        impl $name {
            /// The cached object of this flavor and name, in the pass's namespace.
            pub fn get(view: View<'_>, flavor: Flavor, name: &str) -> Option<Self> {
                match flavor {
                    Flavor::Metal3 => view.get(name).map(Self::Metal3),
                    Flavor::Capi => view.get(name).map(Self::Capi),
                }
            }

            /// The objects of both flavors that have this index value, Metal3's first.
            pub fn find(view: View<'_>, index: Index, value: &str) -> Vec<Self> {
                let metal3 = view.find(index, value).into_iter().map(Self::Metal3);
                metal3.chain(view.find(index, value).into_iter().map(Self::Capi)).collect()
            }

            /// The API group that the object belongs to.
            pub fn flavor(&self) -> Flavor {
                match self {
                    Self::Metal3(_) => Flavor::Metal3,
                    Self::Capi(_) => Flavor::Capi,
                }
            }

            /// The finalizer that the pool controller puts on the object.
            pub fn pool_finalizer(&self) -> &'static str {
                match self {
                    Self::Metal3(_) => $metal3_finalizer,
                    Self::Capi(_) => $capi_finalizer,
                }
            }

            /// The key under which the IPAM provider knows the lease. CAPM3's objects have none.
            pub fn lease_key(&self) -> Option<&str> {
                self.annotation(annotation::LEASE).filter(|key| !key.is_empty())
            }

            /// Whether the object was created but nothing relies on it yet. See
            /// [`annotation::UNUSED`].
            pub fn is_unused(&self) -> bool {
                self.has_annotation(annotation::UNUSED)
            }

            /// A patch of the object's metadata, or `None` if `edit` changes nothing.
            pub fn patch(
                &self,
                purpose: &'static str,
                edit: impl FnOnce(&mut ObjectMeta),
            ) -> Option<Write> {
                match self {
                    Self::Metal3(it) => Write::patch(purpose, &**it, |it| edit(&mut it.metadata)),
                    Self::Capi(it) => Write::patch(purpose, &**it, |it| edit(&mut it.metadata)),
                }
            }

            /// The write that deletes the object, or `None` if it is already being deleted.
            pub fn delete(&self, purpose: &'static str) -> Option<Write> {
                match self {
                    Self::Metal3(it) => Write::delete(purpose, &**it),
                    Self::Capi(it) => Write::delete(purpose, &**it),
                }
            }
        }
    };
}

either!(Claim, IPClaim, IPAddressClaim, finalizer::IP_CLAIM, finalizer::CAPI_IP_ADDRESS_CLAIM);
either!(
    Address,
    ipam::IPAddress,
    capi::IPAddress,
    finalizer::IP_ADDRESS,
    finalizer::CAPI_IP_ADDRESS
);

/// A random lease key. Unlike a claim's name, it is never used twice.
pub fn new_lease_key() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// The flavor of claim to create for `pool`: Metal3's for an IPPool, and otherwise Cluster API's.
pub fn flavor_for(pool: &IPPoolRef) -> Flavor {
    if pool.is_ip_pool() { Flavor::Metal3 } else { Flavor::Capi }
}

impl Claim {
    /// Creates a claim on `pool`. A claim on an IPPool starts with the pool's finalizer and
    /// `lease_key`, which saves a write. `found` is that IPPool, if it exists.
    pub fn create(
        mut metadata: ObjectMeta,
        pool: &IPPoolRef,
        found: Option<&IPPool>,
        lease_key: Option<&str>,
    ) -> Write {
        const PURPOSE: &str = "claim an address";

        if flavor_for(pool) == Flavor::Capi {
            let cluster_name =
                metadata.labels.as_ref().and_then(|all| all.get(label::CLUSTER_NAME));
            let spec =
                IPAddressClaimSpec { cluster_name: cluster_name.cloned(), pool_ref: pool.clone() };
            return Write::create(PURPOSE, &IPAddressClaim { metadata, spec, status: None });
        }
        metadata.add_finalizer(finalizer::IP_CLAIM);
        if let Some(key) = lease_key {
            metadata.set_annotation(annotation::LEASE, key);
            // Record that no provider has been asked, or the release would wait for the default
            // provider, which this claim may never use.
            if found.is_none_or(|pool| pool.spec.provider_name() != DEFAULT_PROVIDER) {
                ProvidersAsked::default().write(&mut metadata);
            }
        }
        let namespace = metadata.namespace.as_deref().unwrap_or_default();
        let spec = IPClaimSpec { pool: ObjectReference::new(namespace, &pool.name) };
        Write::create(PURPOSE, &IPClaim { metadata, spec, status: None })
    }

    /// The pool from which the claim asks for an address.
    pub fn pool(&self) -> IPPoolRef {
        match self {
            Self::Metal3(claim) => IPPoolRef::ip_pool(&claim.spec.pool.name),
            Self::Capi(claim) => claim.spec.pool_ref.clone(),
        }
    }

    /// The name of the claim's Cluster, from its spec or else its label.
    pub fn cluster_name(&self) -> Option<&str> {
        match self {
            Self::Metal3(_) => None,
            Self::Capi(claim) => claim.spec.cluster_name.as_deref(),
        }
        .or_else(|| self.label(label::CLUSTER_NAME))
    }

    /// Whether the claim is named after a host, rather than after a Metal3Data or by a person.
    pub fn is_host_named(&self) -> bool {
        self.label(label::POOL_NAME).is_some()
    }

    /// The name of the IPAddress in the claim's status.
    pub fn bound_to(&self) -> Option<&str> {
        match self {
            Self::Metal3(claim) => Some(&claim.status.as_ref()?.address.as_ref()?.name),
            Self::Capi(claim) => Some(&claim.status.as_ref()?.address_ref.as_ref()?.name),
        }
    }

    /// The address recorded in the claim's annotation, which survives a move or restore.
    pub fn remembered(&self) -> Option<IpAddr> {
        parse(self.annotation(annotation::ADDRESS)?)
    }

    /// Whether the claim has never had an address, so that no host can be using one.
    pub fn is_new(&self) -> bool {
        self.bound_to().is_none() && self.remembered().is_none()
    }

    /// The claim's IPAddress, if each names the other and it has not been released.
    pub fn address(&self, view: View<'_>) -> Option<Address> {
        let address = Address::get(view, self.flavor(), self.bound_to()?)?;
        (address.claim_name() == self.name() && !address.is_released()).then_some(address)
    }

    /// The error that the claim's status reports, if any.
    pub fn error(&self) -> Option<&str> {
        let status = match self {
            Self::Metal3(claim) => return claim.status.as_ref()?.error_message.as_deref(),
            Self::Capi(claim) => claim.status.as_ref()?,
        };
        if let Some(ready) = condition::find(&status.conditions, READY) {
            let cause = if ready.message.is_empty() { &ready.reason } else { &ready.message };
            return (ready.status == "False").then_some(cause);
        }
        // A provider that still writes v1beta1 has its conditions converted into this field.
        let older = &status.deprecated.as_ref()?.v1beta1.as_ref()?.conditions;
        let ready = older.iter().find(|it| it.type_ == READY && it.status == "False")?;
        ready.message.as_deref().or(ready.reason.as_deref())
    }

    /// The next write that releases the claim: first its deletion, then the removal of its
    /// creator's `finalizer`.
    pub fn release(&self, finalizer: &str) -> Option<Write> {
        const PURPOSE: &str = "release the IP claim";
        // Delete first: without its finalizer, a live claim might not be found again.
        self.delete(PURPOSE)
            .or_else(|| self.patch(PURPOSE, |meta| meta.remove_finalizer(finalizer)))
    }

    /// A message that says why a released claim still exists.
    pub fn departure(&self) -> String {
        let others = self.foreign_finalizers(self.pool_finalizer());
        match self.error() {
            _ if !others.is_empty() => {
                format!("waiting for {self} to lose the finalizers {}", others.join(", "))
            }
            Some(error) => format!("waiting for {self} to go: {error}"),
            None => format!("waiting for {self} to be released by pool {}", self.pool().name),
        }
    }

    /// Writes the `Ready` condition, and the address if one is given. A failure never unbinds a
    /// claim.
    pub fn report(
        &self,
        address: Option<&Address>,
        condition: &ConditionValue,
        now: Timestamp,
    ) -> Option<Write> {
        const PURPOSE: &str = "update the claim's status";
        match self {
            Self::Metal3(claim) => Write::status(PURPOSE, &**claim, |claim| {
                let status = claim.status.get_or_insert_default();
                if let Some(address) = address.filter(|it| self.bound_to() != Some(it.name())) {
                    status.address =
                        Some(ObjectReference::new(address.namespace(), address.name()));
                }
                status.error_message = (!condition.holds).then(|| condition.message.clone());
                condition.set(READY, &mut status.conditions, &claim.metadata, now);
            }),
            Self::Capi(claim) => Write::status(PURPOSE, &**claim, |claim| {
                let status = claim.status.get_or_insert_default();
                if let Some(address) = address {
                    status.address_ref = Some(NameRef { name: address.name().to_owned() });
                }
                condition.set(READY, &mut status.conditions, &claim.metadata, now);
            }),
        }
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.flavor().claim_kind(), self.name())
    }
}

impl Flavor {
    /// The opposite flavor.
    #[must_use]
    pub fn other(self) -> Self {
        match self {
            Self::Metal3 => Self::Capi,
            Self::Capi => Self::Metal3,
        }
    }

    /// The Kubernetes kind of this flavor's claims.
    pub fn claim_kind(self) -> &'static str {
        match self {
            Self::Metal3 => "IPClaim",
            Self::Capi => "IPAddressClaim",
        }
    }
}

impl Address {
    /// The IP address as the spec spells it.
    pub fn text(&self) -> &str {
        match self {
            Self::Metal3(address) => &address.spec.address,
            Self::Capi(address) => &address.spec.address,
        }
    }

    /// The parsed IP address, or `None` if the spec's is invalid.
    pub fn ip(&self) -> Option<IpAddr> {
        parse(self.text())
    }

    /// The name of the claim in the spec, which may no longer exist.
    pub fn claim_name(&self) -> &str {
        match self {
            Self::Metal3(address) => &address.spec.claim.name,
            Self::Capi(address) => &address.spec.claim_ref.name,
        }
    }

    /// The name of the pool that the address was allocated from.
    pub fn pool_name(&self) -> &str {
        match self {
            Self::Metal3(address) => &address.spec.pool.name,
            Self::Capi(address) => &address.spec.pool_ref.name,
        }
    }

    /// Like [`Self::pool_name`], but `None` if that pool is of another kind than IPPool.
    pub fn ip_pool(&self) -> Option<&str> {
        match self {
            Self::Metal3(address) => Some(&address.spec.pool.name),
            Self::Capi(address) => crate::ip_pool(&address.spec.pool_ref),
        }
    }

    /// Whether an ownerRef has `owner`'s UID. An earlier object of the same name does not count.
    pub fn is_owned_by(&self, owner: &impl Meta) -> bool {
        self.owners().iter().any(|it| it.uid == owner.uid())
    }

    /// When a released address may be used again.
    pub fn reusable_after(&self) -> Option<Timestamp> {
        self.annotation(annotation::REUSABLE_AFTER)?.parse().ok()
    }

    /// Whether its claim has released it, and the IPAddress is kept only to delay reuse.
    pub fn is_released(&self) -> bool {
        self.has_annotation(annotation::REUSABLE_AFTER)
    }

    /// Who has the address, for a message.
    pub fn holder(&self) -> String {
        match self.annotation(annotation::REUSABLE_AFTER) {
            Some(time) => format!("held back from reuse until {time}"),
            None => format!("held by {} {}", self.flavor().claim_kind(), self.claim_name()),
        }
    }
}
