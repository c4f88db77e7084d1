//! The other namespaces in which something may answer on an address of a pool's ranges.

use std::collections::BTreeSet;

use ferrule_api::{
    ipam::IPPool,
    names::{annotation, label},
};
use ferrule_common::is_sharing;
use ferrule_controller::{Meta, View};

use crate::{address::Claim, index};

#[derive(Default)]
pub struct Linked {
    /// Those that draw on the pool. Their control-plane endpoints are on its network.
    pub tenants: Vec<String>,
    /// Those whose hosts use its addresses.
    pub owners: Vec<String>,
}

impl Linked {
    pub fn observe(view: View<'_>, pool: Option<&IPPool>, claims: &[Claim]) -> Self {
        let Some(pool) = pool.filter(|_| is_sharing(view.cache)) else { return Self::default() };
        let served = claims
            .iter()
            .filter_map(|it| it.annotation(annotation::CLAIMED_FOR)?.split('/').next());
        let named: BTreeSet<_> =
            pool.spec.shared_with.iter().map(String::as_str).chain(served).collect();
        // To name a namespace is not enough, or any pool could find out another's endpoints.
        let draws_on_it = |tenant: &&str| {
            let theirs = view.within(tenant).find::<IPPool>(index::ALL, "");
            let mut sources = theirs.iter().filter_map(|it| it.spec.shared_from.as_ref());
            sources.any(|it| it.namespace == pool.namespace() && it.name == pool.name())
        };
        let owners: BTreeSet<_> =
            claims.iter().filter_map(|it| it.label(label::HOST_NAMESPACE)).collect();
        Self {
            tenants: named.into_iter().filter(draws_on_it).map(str::to_owned).collect(),
            owners: owners.into_iter().map(str::to_owned).collect(),
        }
    }
}
