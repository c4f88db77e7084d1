//! What would be lost by going back to CAPM3.

mod cleaning;
mod fields;

use ferrule_api::{ipam::IPPool, names::annotation};
use kube::{Client, Resource, api::DynamicObject};

use crate::{
    ObjectId, ReadError, Rule, Snapshot, Violation, metadata::annotation_of, pool_records,
    snapshot::Reader,
};

/// The annotations that have an effect under Ferrule, by kind, and what CAPM3 would do instead.
/// The other `ferrule.io/` annotations only describe their object.
const ANNOTATIONS: &[(&str, &str, &str)] = &[
    (
        "BareMetalHost",
        annotation::PROTECTED,
        "CAPM3 would deprovision this host when its machine is deleted",
    ),
    (
        "BareMetalHost",
        annotation::STILL_RUNNING,
        "CAPM3 would not know that this host still runs with these addresses",
    ),
    (
        "BareMetalHost",
        "ferrule.io/displaced",
        "CAPM3 would not put your own data references back when it releases this host",
    ),
    ("BareMetalHost", annotation::MAINTENANCE, "CAPM3 would choose and power-cycle this host"),
    ("BareMetalHost", annotation::CLAIMED_AS, "CAPM3 would never release this shared host"),
    ("IPClaim", annotation::CLAIMED_FOR, "CAPM3 would not release this claim with its tenant's"),
    ("BareMetalHost", annotation::KEPT_DISKS, UNCLEANED),
    ("BareMetalHost", annotation::CLEANING_DUE, UNCLEANED),
    (
        "BareMetalHost",
        annotation::COPIED_LAYOUT,
        "CAPM3 would leave a machine's rootDeviceHints and raid on this host for the next",
    ),
    ("IPClaim", annotation::KEPT_FOR_HOST, KEPT),
    ("IPAddressClaim", annotation::KEPT_FOR_HOST, KEPT),
    (
        "IPAddress",
        annotation::REUSABLE_AFTER,
        "CAPM3 would not free this resting address when its time is up",
    ),
    (
        "IPPool",
        "ferrule.io/awaited",
        "CAPM3 would hand out the addresses that a restore has yet to bring",
    ),
    (
        "Metal3Machine",
        "ferrule.io/held-by-crd",
        "CAPM3 would deprovision this machine's host at once",
    ),
];

const UNCLEANED: &str = "CAPM3 could give this host to another cluster without cleaning its disks";
const KEPT: &str = "CAPM3 would not release this claim when its host stops running";

/// Lists the objects of the kinds that have fields of Ferrule's own, as they are served.
pub async fn read(
    client: Client,
    namespace: Option<&str>,
) -> Result<Vec<DynamicObject>, ReadError> {
    let (mut reader, mut objects) = (Reader::new(client, namespace), Vec::new());
    for kind in fields::kinds() {
        match reader.untyped(kind.resource).await {
            // Then it has no objects to lose anything.
            Err(ReadError::NotServed(_)) => {}
            listed => objects.extend(listed?),
        }
    }
    Ok(objects)
}

/// Each field of `objects`, and each annotation and lease of `snapshot`, that only Ferrule honours.
pub fn check(snapshot: &Snapshot, objects: &[DynamicObject]) -> Vec<Violation> {
    let (kinds, mut losses) = (fields::kinds(), cleaning::losses(snapshot, objects));
    for object in objects {
        let id = ObjectId::of_dynamic(object);
        for kind in kinds.iter().filter(|kind| kind.resource.kind == id.kind) {
            losses
                .extend(kind.set_in(&object.data).map(|(field, why)| loss(id.clone(), field, why)));
        }
    }
    losses.extend(annotations(&snapshot.hosts));
    losses.extend(annotations(&snapshot.pools));
    losses.extend(annotations(&snapshot.machines));
    losses.extend(annotations(&snapshot.ip_claims));
    losses.extend(annotations(&snapshot.capi_claims));
    losses.extend(annotations(&snapshot.ip_addresses));
    losses.extend(annotations(&snapshot.capi_addresses));
    for pool in pool_records(snapshot) {
        losses.extend(pool.record_keepers().map(|provider| {
            let id = ObjectId::new::<IPPool>(pool.namespace, pool.name);
            let why = format!(
                "CAPM3 would neither record nor release leases with the provider {provider}"
            );
            loss(id, "spec.provider".into(), &why)
        }));
    }
    losses.sort();
    losses
}

fn annotations<K: Resource<DynamicType = ()>>(objects: &[K]) -> impl Iterator<Item = Violation> {
    let of_kind = ANNOTATIONS.iter().filter(|(kind, ..)| *kind == K::kind(&()));
    of_kind.flat_map(move |(_, key, why)| {
        let annotated = objects.iter().filter(|it| annotation_of(it.meta(), key).is_some());
        annotated.map(move |it| loss(ObjectId::of(it), format!("metadata.annotations[{key}]"), why))
    })
}

fn loss(object: ObjectId, field: String, why: &str) -> Violation {
    Violation { field: Some(field), ..Violation::new(Rule::LostWithCapm3, [object], why) }
}
