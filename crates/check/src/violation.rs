//! What the checker reports.

use std::fmt;

use kube::{Resource, ResourceExt, api::DynamicObject};
use serde::{Serialize, ser::SerializeStruct};

macro_rules! rules {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// One way in which the objects can be wrong.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        #[non_exhaustive]
        pub enum Rule { $($(#[$doc])* $name,)* }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

rules! {
    /// CAPM3 would drop a field, or not honour an annotation or a provider.
    LostWithCapm3,
    /// A host has an image for a machine that does not name it.
    ImageWithoutPair,
    /// Two claims are bound to one address of a pool.
    AddressHeldTwice,
    /// Claims of two pools on one network are bound to one address.
    AddressInTwoPools,
    /// A claim that did not ask for it holds a gateway's, DNS server's or endpoint's address.
    ReservedAddressHeld,
    /// Another host has been given an address with which a released host still runs.
    AddressStillInUse,
    /// A host still runs, but an address or the data that it was given is no longer held.
    ReleasedWhileRunning,
    /// A tenant's claim is bound to an address that the shared pool does not hold for it.
    SharedAddressNotHeld,
    /// A shared host gives its tenant a Secret of its owner's, or would pass the tenant's data on.
    SharedHostExposed,
    /// An object has had side effects, and lacks the finalizer that would undo them.
    MissingFinalizer,
    /// A reference leaves its namespace.
    CrossNamespaceReference,
    /// An object cannot be parsed, so the other rules have not seen it.
    Unreadable,
    /// A host and a machine disagree on whether they are a pair.
    BrokenPair,
    /// A host names a machine that does not exist.
    OrphanHost,
    /// A machine owns a host, which garbage collection would delete with it.
    HostOwnedByMachine,
    /// A host keeps an annotation of a machine or remediation that is over.
    LeftoverOnHost,
    /// Two IPAddress objects stand for one address of a pool.
    DuplicateAddress,
    /// An IPAddress has no claim and is not a hold-down.
    OrphanAddress,
    /// A Metal3DataClaim, Metal3Data or IP claim has outlived what it was made for.
    DanglingData,
    /// A pool's provider has no lease on one of its addresses, or has another key's.
    AddressWithoutLease,
    /// A provider has a lease whose key no claim or IPAddress of the pool has.
    LeaseWithoutClaim,
    /// A provider did not list the leases of a pool that uses it.
    LeasesUnread,
    /// CAPM3 or its IPAM is running beside Ferrule.
    TwoControllers,
    /// CAPM3 or its IPAM is running, and Ferrule is not.
    UpstreamRunning,
    /// OpenShift's own provider holds the Lease that Ferrule needs.
    CapbmLeading,
    /// A webhook configuration of CAPM3 or its IPAM is installed.
    UpstreamWebhook,
    /// `clusterctl move` would not take a pool.
    PoolLeftBehind,
    /// A free host may have booted its old system, whose addresses nothing holds.
    HostMayStillRun,
    /// A protected host runs on without its machine.
    HostKept,
    /// A HostDeployPolicy cannot be used, and allows nobody.
    PolicyInvalid,
}

/// How much a breach matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Severity {
    /// Something is broken or leaked.
    Error,
    /// Nothing is known to be broken, but it needs a look, or a takeover or a move has to allow for it.
    Warning,
}

/// When a rule must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Holds {
    /// At every instant, even in the middle of work or after a crash.
    Always,
    /// Once no work is under way. Until then, a breach may be a step between two writes.
    OnceSettled,
}

impl Rule {
    /// How much a breach matters.
    pub fn severity(self) -> Severity {
        match self {
            Self::HostOwnedByMachine
            | Self::UpstreamRunning
            | Self::CapbmLeading
            | Self::UpstreamWebhook
            | Self::HostMayStillRun
            | Self::HostKept
            | Self::PolicyInvalid
            | Self::PoolLeftBehind => Severity::Warning,
            _ => Severity::Error,
        }
    }

    /// When the rule must hold.
    pub fn holds(self) -> Holds {
        match self {
            Self::ImageWithoutPair
            | Self::LostWithCapm3
            | Self::AddressHeldTwice
            | Self::AddressInTwoPools
            | Self::ReservedAddressHeld
            | Self::AddressStillInUse
            | Self::HostMayStillRun
            | Self::HostKept
            | Self::ReleasedWhileRunning
            | Self::MissingFinalizer
            | Self::CrossNamespaceReference
            | Self::Unreadable
            | Self::LeasesUnread
            | Self::TwoControllers
            | Self::UpstreamRunning
            | Self::CapbmLeading
            | Self::UpstreamWebhook
            | Self::SharedAddressNotHeld
            | Self::SharedHostExposed
            | Self::PolicyInvalid
            | Self::PoolLeftBehind => Holds::Always,
            Self::BrokenPair
            | Self::OrphanHost
            | Self::HostOwnedByMachine
            | Self::LeftoverOnHost
            | Self::DuplicateAddress
            | Self::OrphanAddress
            | Self::AddressWithoutLease
            | Self::LeaseWithoutClaim
            | Self::DanglingData => Holds::OnceSettled,
        }
    }
}

/// Names an object in a report.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ObjectId {
    /// Its API group, which tells the two IPAddress kinds apart.
    pub group: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

impl ObjectId {
    pub(crate) fn new<K: Resource<DynamicType = ()>>(namespace: &str, name: &str) -> Self {
        Self {
            group: K::group(&()).into_owned(),
            kind: K::kind(&()).into_owned(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }

    pub(crate) fn of<K: Resource<DynamicType = ()>>(object: &K) -> Self {
        let (namespace, name) = crate::metadata::key(object.meta());
        Self::new::<K>(namespace, name)
    }

    pub(crate) fn of_dynamic(object: &DynamicObject) -> Self {
        let types = object.types.clone().unwrap_or_default();
        Self {
            group: types.api_version.split_once('/').map_or("", |(group, _)| group).to_owned(),
            kind: types.kind,
            namespace: object.namespace().unwrap_or_default(),
            name: object.name_any(),
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        if self.kind == "IPAddress" {
            write!(f, ".{}", self.group)?;
        }
        match &*self.namespace {
            "" => write!(f, " {}", self.name),
            namespace => write!(f, " {namespace}/{}", self.name),
        }
    }
}

/// One breach of a rule. As JSON it has the keys `rule`, `severity`, `holds`, `objects`,
/// `message` and `advice`, and `field` if there is one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Violation {
    /// The rule.
    pub rule: Rule,
    /// The objects that are involved.
    pub objects: Vec<ObjectId>,
    /// The field that is concerned, where the rule is about one.
    pub field: Option<String>,
    /// What is wrong with them.
    pub message: String,
}

impl Violation {
    pub(crate) fn new(
        rule: Rule,
        objects: impl Into<Vec<ObjectId>>,
        message: impl Into<String>,
    ) -> Self {
        Self { rule, objects: objects.into(), field: None, message: message.into() }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let objects: Vec<_> = self.objects.iter().map(ToString::to_string).collect();
        write!(f, "{:?}: {}: ", self.rule, objects.join(", "))?;
        self.field.iter().try_for_each(|field| write!(f, "{field}: "))?;
        f.write_str(&self.message)
    }
}

impl Serialize for Violation {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields =
            serializer.serialize_struct("Violation", 6 + usize::from(self.field.is_some()))?;
        fields.serialize_field("rule", &self.rule)?;
        fields.serialize_field("severity", &self.rule.severity())?;
        fields.serialize_field("holds", &self.rule.holds())?;
        fields.serialize_field("objects", &self.objects)?;
        if let Some(field) = &self.field {
            fields.serialize_field("field", field)?;
        }
        fields.serialize_field("message", &self.message)?;
        fields.serialize_field("advice", self.rule.remedy())?;
        fields.end()
    }
}
