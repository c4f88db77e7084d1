//! A Metal3Data's IP claims: one for each pool and slot that its template uses.

use ferrule_api::{
    bmo::BareMetalHost,
    capi::IPPoolRef,
    ipam::IPPool,
    names::{self, annotation, finalizer, label, phrase::POOL_PAUSED, reason},
    v1beta2::Metal3Data,
};
use ferrule_common::{ClusterPause, Pause};
use ferrule_controller::{Edit, Meta, Plan, View, Write, metadata};
use ferrule_pools::{Address, Claim};
use ferrule_proto::renderer::v1::{Lease, PoolRef};
use kube::core::ObjectMeta;

use super::{Stop, observed::Observed};
use crate::still_running;

/// Whether an IP claim is labelled for another machine, or has been taken over by a host.
pub fn is_anothers(observed: &Observed, claim: &Claim) -> bool {
    let machine = claim.label(label::MACHINE);
    machine.is_some_and(|name| name != names::label_value(&observed.machine_name))
        || still_running::keeper(claim).is_some()
}

/// Whether the data may use a claim that has the right name. While a host runs on the data, a claim
/// that a restore has left with an old ownerRef is still its own.
pub fn is_ours(observed: &Observed, claim: &Claim) -> bool {
    let is_running = observed.running.is_some();
    !is_anothers(observed, claim)
        && match claim.owner::<Metal3Data>() {
            Some(owner) => {
                owner.uid == observed.data.uid() || is_running && owner.name == observed.data.name()
            }
            None => {
                claim.owners().iter().all(|it| it.controller != Some(true))
                    && (is_running || !claim.is_deleting())
            }
        }
}

pub fn adopt(observed: &Observed, plan: &mut Plan) {
    for claim in observed.claims.iter().filter(|claim| is_ours(observed, claim)) {
        plan.add(adoption(observed, claim));
    }
}

fn adoption(observed: &Observed, claim: &Claim) -> Option<Write> {
    claim.patch("adopt the IP claim", |meta| {
        meta.add_finalizer(finalizer::DATA);
        if !observed.data.is_deleting() {
            meta.set_owner(metadata::controlled_by(&*observed.data));
        }
    })
}

/// Releases every claim that was made for the data, whatever the template says now.
pub fn release(observed: &Observed, plan: &mut Plan) -> Result<(), Stop> {
    let mut waits = Vec::new();
    for claim in observed.claims.iter().filter(|claim| !is_anothers(observed, claim)) {
        if let Some(host) = observed.left_on.get(claim.uid()) {
            plan.add(claim.patch("leave the IP claim to the host", |meta| {
                describe(observed, host, meta);
                still_running::keep(meta, host);
            }));
            continue;
        }
        plan.add(claim.release(finalizer::DATA));
        waits.push(claim.departure());
    }
    if waits.is_empty() { Ok(()) } else { Err(Stop::Waiting(reason::DELETING, waits.join("; "))) }
}

/// Labels and annotates a claim with the machine, host and Metal3Data that it is for.
fn describe(observed: &Observed, host: &BareMetalHost, claim: &mut ObjectMeta) {
    claim.set_label(label::MACHINE, &names::label_value(&observed.machine_name));
    claim.set_label(label::HOST, &names::label_value(host.name()));
    claim.set_annotation(annotation::MACHINE, &observed.machine_name);
    claim.set_annotation(annotation::DATA, observed.data.name());
}

fn name_after_host(data: &Metal3Data, pool: &IPPoolRef, claim: &mut ObjectMeta) {
    claim.set_label(label::DATA_NAME, &names::label_value(data.name()));
    claim.set_label(label::POOL_NAME, &names::label_value(&pool.name));
}

/// Finds or creates the IP claims that a Metal3Data needs.
pub struct Wants<'a> {
    pub observed: &'a Observed,
    pub host: &'a BareMetalHost,
    /// New IPClaims are named after the host, so that a pool can preallocate to it.
    pub host_named: bool,
}

impl Wants<'_> {
    /// Claims from every pool in one pass. An error is reported in preference to a wait.
    pub fn gather(
        &self,
        view: View<'_>,
        pools: &[PoolRef],
        new_key: impl Fn() -> String,
        plan: &mut Plan,
    ) -> Result<Vec<Lease>, Stop> {
        let (mut leases, mut stops) = (Vec::new(), Vec::new());
        for pool in pools {
            match self.lease(view, pool, &new_key, plan) {
                Ok(lease) => leases.push(lease),
                Err(stop) => stops.push(stop),
            }
        }
        stops
            .into_iter()
            .min_by_key(|stop| !matches!(stop, Stop::Failed(..)))
            .map_or(Ok(leases), Err)
    }

    fn lease(
        &self,
        view: View<'_>,
        wanted: &PoolRef,
        new_key: &impl Fn() -> String,
        plan: &mut Plan,
    ) -> Result<Lease, Stop> {
        let observed = self.observed;
        let pool = IPPoolRef {
            api_group: wanted.api_group.clone(),
            kind: wanted.kind.clone(),
            name: wanted.name.clone(),
        };
        let slot = Some(&*wanted.slot).filter(|slot| !slot.is_empty());
        let get = |name: &str| Claim::get(view, ferrule_pools::flavor_for(&pool), name);
        let fits =
            |claim: &Claim| claim.pool() == pool && claim.annotation(annotation::SLOT) == slot;
        let names = |maker: &str| {
            [
                names::ip_claim(maker, &pool.name, slot),
                names::ip_claim_unambiguous(maker, &pool.name, slot),
            ]
        };
        let (by_data, by_host) = (names(observed.data.name()), names(self.host.name()));
        let host_named = self.host_named && pool.is_ip_pool();

        // Look under both naming schemes, as the flag may have changed. But use a host-named claim
        // that a user created only if the flag asks for such names.
        let was_made_for_data =
            |claim: &Claim| observed.claims.iter().any(|it| it.uid() == claim.uid());
        let candidates = (by_data.iter().filter_map(|name| get(name))).chain(
            by_host
                .iter()
                .filter_map(|name| get(name))
                .filter(|it| host_named || was_made_for_data(it)),
        );
        if let Some(claim) = candidates.filter(fits).find(|claim| is_ours(observed, claim)) {
            return self.use_claim(view, &claim, wanted, plan);
        }

        // The plain name can be another pool's: `a-0` + `1-b` reads the same as `a-0-1` + `b`.
        let [plain, unambiguous] = if host_named { by_host } else { by_data };
        let name = if get(&plain).is_some_and(|claim| !fits(&claim)) { unambiguous } else { plain };
        match get(&name) {
            Some(kept) if fits(&kept) && still_running::is_inheritable(&kept, self.host) => {
                plan.add(self.take_over(&kept));
                return Err(Stop::Silent);
            }
            Some(earlier) => return Err(self.wait_out(view, &earlier, plan)),
            None => {}
        }
        // Without a lease key, the claim takes back the IPAddress that still names it, which the
        // running host uses.
        let key = observed.running.is_none().then(new_key);
        plan.add([self.create(view, &name, &pool, slot, host_named, key.as_deref())]);
        Err(Stop::Waiting(
            reason::WAITING_FOR_ADDRESS,
            format!("waiting for an address from {} {}", pool.kind, pool.name),
        ))
    }

    /// Takes over a claim that the host has kept. Its address is safe to reuse on that same host.
    fn take_over(&self, kept: &Claim) -> Option<Write> {
        let data = &*self.observed.data;
        kept.patch("take over the host's IP claim", |meta| {
            meta.labels.clone_from(&data.metadata.labels);
            if kept.is_host_named() {
                name_after_host(data, &kept.pool(), meta);
            }
            describe(self.observed, self.host, meta);
            meta.remove_annotation(annotation::KEPT_FOR_HOST);
            meta.owner_references = Some(vec![metadata::controlled_by(data)]);
        })
    }

    /// Waits for an earlier machine's claim to be deleted, as it has the name that is needed.
    fn wait_out(&self, view: View<'_>, earlier: &Claim, plan: &mut Plan) -> Stop {
        let has_owner = earlier.owner::<Metal3Data>().is_some_and(|owner| {
            view.get::<Metal3Data>(&owner.name).is_some_and(|data| data.uid() == owner.uid)
        });
        // CAPM3 leaves such claims behind. One that names another machine is released separately,
        // once that machine's host is idle.
        let is_stranded =
            earlier.is_deleting() && !has_owner && !is_anothers(self.observed, earlier);
        if is_stranded && self.observed.running.is_none() {
            plan.add(earlier.release(finalizer::DATA));
        }
        Stop::Waiting(
            reason::WAITING_FOR_ADDRESS,
            format!("waiting for {earlier}, of an earlier machine, to go"),
        )
    }

    fn create(
        &self,
        view: View<'_>,
        name: &str,
        pool: &IPPoolRef,
        slot: Option<&str>,
        host_named: bool,
        key: Option<&str>,
    ) -> Write {
        let data = &*self.observed.data;
        let mut metadata =
            metadata::child_of(data, name, [metadata::controlled_by(data)], &[finalizer::DATA]);
        describe(self.observed, self.host, &mut metadata);
        if let Some(slot) = slot {
            metadata.set_annotation(annotation::SLOT, slot);
        }
        if host_named {
            name_after_host(data, pool, &mut metadata);
        }
        let found = pool.is_ip_pool().then(|| view.get(&pool.name)).flatten();
        Claim::create(metadata, pool, found.as_deref(), key)
    }

    fn use_claim(
        &self,
        view: View<'_>,
        claim: &Claim,
        wanted: &PoolRef,
        plan: &mut Plan,
    ) -> Result<Lease, Stop> {
        let pool = &wanted.name;
        // The claim must have the data's finalizer before its address is rendered.
        if plan.add(adoption(self.observed, claim)) {
            return Err(Stop::Silent);
        }
        if let Some(address) = claim.address(view) {
            return Ok(lease(wanted, &address));
        }
        // A deleted claim gets no address, so release it to make way for a new one.
        if claim.is_deleting() && self.observed.running.is_none() {
            plan.add(claim.release(finalizer::DATA));
            return Err(Stop::Waiting(reason::WAITING_FOR_ADDRESS, claim.departure()));
        }
        if let Some(error) = claim.error() {
            return Err(Stop::Failed(
                reason::ALLOCATION_FAILED,
                format!("IP Allocation for {pool} failed : {error} ({claim})"),
            ));
        }
        let is_paused = claim.pool().is_ip_pool() && is_pool_paused(view, pool);
        let remark = if is_paused { &format!(", {POOL_PAUSED}") } else { "" };
        Err(Stop::Waiting(
            reason::WAITING_FOR_ADDRESS,
            format!("{claim} is waiting for an address from {} {pool}{remark}", wanted.kind),
        ))
    }
}

fn is_pool_paused(view: View<'_>, name: &str) -> bool {
    view.get::<IPPool>(name).is_some_and(|pool| {
        pool.is_paused() || view.is_cluster_paused(pool.spec.cluster_name.as_deref())
    })
}

fn lease(pool: &PoolRef, address: &Address) -> Lease {
    let (prefix, gateway, dns_servers) = match address {
        Address::Metal3(it) => (it.spec.prefix, &it.spec.gateway, it.spec.dns_servers.clone()),
        Address::Capi(it) => (it.spec.prefix.into(), &it.spec.gateway, Vec::new()),
    };
    Lease {
        pool: Some(pool.clone()),
        address: address.text().to_owned(),
        // A prefix that does not fit must stay invalid, so that the renderer refuses it.
        prefix: prefix.try_into().unwrap_or(u32::MAX),
        gateway: gateway.clone().unwrap_or_default(),
        dns_servers,
    }
}
