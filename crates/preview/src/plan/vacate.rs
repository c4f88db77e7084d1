//! Changes a site as the replacement of machines would, so that a plan can be made for what follows.

use std::collections::HashSet;

use ferrule_api::{bmo::HostState, names::annotation, v1beta2::Metal3Machine};
use kube::{Resource, ResourceExt};

use super::Site;

impl Site {
    /// As if these Metal3Machines and their Machines were gone. Their hosts stay as they are.
    pub(super) fn remove_machines(&mut self, names: &HashSet<String>) {
        self.free_addresses(names);
        self.objects.machines.retain(|it| !names.contains(&it.spec.infrastructure_ref.name));
        self.objects.metal3_machines.retain(|it| !names.contains(&it.name_any()));
    }

    /// As if these Metal3Machines had been replaced by machines that still wait for a host.
    pub(super) fn renew_machines(&mut self, names: &HashSet<String>) {
        self.free_addresses(names);
        self.objects.machines.retain(|it| {
            if names.contains(&it.spec.infrastructure_ref.name) {
                it.metadata.deletion_timestamp = None;
            }
            true
        });
        self.objects.metal3_machines.retain(|it| {
            if names.contains(&it.name_any()) {
                it.metadata.deletion_timestamp = None;
                it.annotations_mut().remove(annotation::HOST);
            }
            true
        });
        self.objects.hosts.retain(|it| {
            if it.consumer::<Metal3Machine>().is_some_and(|name| names.contains(name)) {
                it.spec.consumer_ref = None;
            }
            true
        });
    }

    /// As if these were the only hosts, and had been deprovisioned and released.
    pub(super) fn release_only(&mut self, hosts: &HashSet<String>) {
        self.objects.hosts.retain(|it| {
            (it.spec.consumer_ref, it.spec.image, it.spec.custom_deploy) = (None, None, None);
            it.annotations_mut().remove(annotation::KEPT_DISKS);
            it.status.get_or_insert_default().provisioning.state = HostState::Available;
            hosts.contains(&it.name_any())
        });
    }

    /// A host that cannot be switched off may keep its machine's.
    fn free_addresses(&mut self, machines: &HashSet<String>) {
        let all = &mut self.objects;
        let keepers = all.hosts.iter().filter(|it| it.spec.disable_power_off);
        let kept: HashSet<_> = keepers.filter_map(|it| it.consumer::<Metal3Machine>()).collect();
        let is_freed = |name: &String| machines.contains(name) && !kept.contains(&**name);
        let data = all
            .data
            .iter()
            .filter(|it| it.spec.claim.as_ref().is_some_and(|it| is_freed(&it.name)));
        let data: HashSet<_> = data.map(|it| it.name_any()).collect();
        let claims =
            all.claims.iter().map(|it| it.meta()).chain(all.capi_claims.iter().map(|it| it.meta()));
        let claims = claims
            .filter(|it| it.owner_references.iter().flatten().any(|it| data.contains(&it.name)));
        let claims: HashSet<_> = claims.filter_map(|it| it.name.clone()).collect();
        all.claims.retain(|it| !claims.contains(&it.name_any()));
        all.capi_claims.retain(|it| !claims.contains(&it.name_any()));
        all.addresses.retain(|it| !claims.contains(&it.spec.claim.name));
        all.capi_addresses.retain(|it| !claims.contains(&it.spec.claim_ref.name));
        all.pools.retain(|pool| {
            if let Some(status) = &mut pool.status {
                status.indexes.retain(|claim, _| !claims.contains(claim));
            }
            true
        });
    }
}
