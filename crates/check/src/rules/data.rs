//! Nothing in the chain from machine to IP claim outlives the link above it.

use std::collections::HashSet;

use ferrule_api::v1beta2::{Metal3Cluster, Metal3Data, Metal3Machine};

use super::{Report, shared};
use crate::{
    ObjectId, Rule,
    index::{Index, machine_of},
    metadata::{Key, key, owner},
};

pub(super) fn check(index: &Index, report: &mut Report) {
    let mut dangling = |object, kind: &str, missing: Option<Key>| {
        if let Some((_, name)) = missing {
            let message = format!("it was made for {kind} {name}, which does not exist");
            report.add(Rule::DanglingData, [object], message);
        }
    };
    // These keep the addresses of a host that runs without its machine, which is the host's finding.
    let running = index.all.hosts.iter().filter(|host| host.has_deployment());
    let orphaned = running.filter_map(machine_of).filter(|it| !index.machines.contains_key(it));
    let in_use: HashSet<_> = orphaned.collect();
    for claim in &index.all.data_claims {
        let machine = owner::<Metal3Machine>(&claim.metadata).filter(|it| !in_use.contains(it));
        let missing = machine.filter(|machine| !index.machines.contains_key(machine));
        dangling(ObjectId::of(claim), "Metal3Machine", missing);
    }
    for data in &index.all.data {
        let claim = claim_of(data).filter(|it| !in_use.contains(it));
        let missing = claim.filter(|claim| !index.data_claims.contains_key(claim));
        dangling(ObjectId::of(data), "Metal3DataClaim", missing);
    }
    for claim in index.claims.values() {
        let missing = owner::<Metal3Data>(claim.meta).filter(|it| !index.data.contains_key(it));
        dangling(claim.id.clone(), "Metal3Data", missing);
        let missing =
            owner::<Metal3Cluster>(claim.meta).filter(|it| !index.clusters.contains_key(it));
        dangling(claim.id.clone(), "Metal3Cluster", missing);
    }

    let answers =
        index.all.data.iter().filter_map(|data| Some((claim_of(data)?, ObjectId::of(data))));
    for ((_, claim), objects) in shared(answers) {
        report.add(Rule::DanglingData, objects, format!("each answers Metal3DataClaim {claim}"));
    }
}

fn claim_of(data: &Metal3Data) -> Option<Key<'_>> {
    Some((key(&data.metadata).0, &data.spec.claim.as_ref()?.name))
}
