//! Edits that would give an address in use a second job, or put it outside its pool.
//!
//! Who holds what is not in the request. [`AddressEdit::of`] finds the few requests for which it
//! has to be read, and [`AddressEdit::faults`] judges them by it.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
    sync::Arc,
    time::Duration,
};

use ferrule_api::{
    ipam::IPPool,
    names::{self, ENDPOINT_SUFFIX, finalizer, label},
    v1beta2::Metal3Cluster,
};
use ferrule_ipam::Extent;
use ferrule_wire::ipam as wire;
use kube::{Resource, ResourceExt};

use crate::{
    Fault, Request,
    review::{is_exempt, is_topology_trial, read},
    rules::{extent, parse},
};

/// How long the API server waits for the verdict on such an edit: the longest that it can.
pub(crate) const TIMEOUT_SECONDS: u64 = 30;

/// A claim that has an address of an IPPool, by an IPAddress or by its own memory.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Holder {
    /// The address.
    pub address: IpAddr,
    /// The pool's name.
    pub pool: String,
    /// `IPClaim` or `IPAddressClaim`.
    pub kind: &'static str,
    /// The claim's name.
    pub claim: String,
    /// The Cluster that the claim belongs to.
    pub cluster: Option<String>,
    /// Who made the claim.
    pub claimant: Claimant,
}

/// Who made a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claimant {
    /// Ferrule, for a machine or an endpoint. A claim that is missing may be such a one.
    Ferrule,
    /// Someone else, who may have meant to reserve the address.
    Other {
        /// What its annotation asks for.
        requested: Option<IpAddr>,
    },
}

/// What a request changes that an address in use may stand in the way of.
#[derive(Debug)]
pub struct AddressEdit {
    subject: Subject,
    /// The jobs that addresses did not have before, each with its field.
    jobs: Vec<(IpAddr, String, Job)>,
}

#[derive(Debug)]
enum Subject {
    /// With the ranges before and after, if they lose an address.
    Pool {
        pool: Box<IPPool>,
        shrunk: Option<[Extent; 2]>,
    },
    Cluster {
        cluster: Box<Metal3Cluster>,
        is_new: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Job {
    Gateway,
    DnsServer,
    Endpoint,
    PreallocatedTo(String),
}

impl AddressEdit {
    /// How long reading the holders may take.
    pub const DEADLINE: Duration = Duration::from_secs(TIMEOUT_SECONDS - 5);

    /// `None` if no holder could matter to the request.
    pub fn of(request: &Request<'_>) -> Option<Self> {
        if request.old.is_some_and(|old| is_exempt(request.object, old))
            || is_topology_trial(request)
        {
            return None;
        }
        match request.object["kind"].as_str()? {
            // A new pool changes nothing for a holder, and a restored one must be let in.
            "IPPool" => {
                let read = |it| read(it, &IPPool::api_version(&())).ok();
                Self::of_pool(read(request.object)?, &read(request.old?)?)
            }
            "Metal3Cluster" => {
                let read = |it| read(it, &Metal3Cluster::api_version(&())).ok();
                Self::of_cluster(read(request.object)?, request.old.and_then(read).as_ref())
            }
            _ => None,
        }
    }

    fn of_pool(pool: IPPool, old: &IPPool) -> Option<Self> {
        let had: HashSet<_> = jobs(old).into_iter().map(|(ip, _, job)| (ip, job)).collect();
        let mut jobs = jobs(&pool);
        jobs.retain(|(ip, _, job)| !had.contains(&(*ip, job.clone())));

        let both = Extent::of(&[wire::pool(old).ranges, wire::pool(&pool).ranges].concat());
        let now = extent(&pool);
        let shrinks = both.size() > now.size() && !pool.spec.leaves_ranges_to_provider();
        let shrunk = shrinks.then(|| [extent(old), now]);
        (shrinks || !jobs.is_empty())
            .then(|| Self { subject: Subject::Pool { pool: pool.into(), shrunk }, jobs })
    }

    fn of_cluster(cluster: Metal3Cluster, old: Option<&Metal3Cluster>) -> Option<Self> {
        let endpoint =
            |it: &Metal3Cluster| parse(it.spec.control_plane_endpoint.as_ref()?.host.as_deref()?);
        let address = endpoint(&cluster)?;
        let is_as_before = match old {
            Some(old) => endpoint(old) == Some(address),
            // It is being moved or restored.
            None => cluster.finalizers().iter().any(|it| it == finalizer::CLUSTER),
        };
        (!is_as_before).then(|| Self {
            subject: Subject::Cluster { cluster: cluster.into(), is_new: old.is_none() },
            jobs: vec![(address, "spec.controlPlaneEndpoint.host".into(), Job::Endpoint)],
        })
    }

    /// Whether one of the namespace's `pools` can have given out an address that the edit touches.
    pub fn reaches(&self, pools: &[Arc<IPPool>]) -> bool {
        let may_have = |pool: &&IPPool| {
            let (extent, given) = (extent(pool), pool.status.iter().flat_map(|it| &it.indexes));
            let given: HashSet<_> = given.filter_map(|(_, text)| parse(text)).collect();
            let mut addresses = self.jobs.iter().map(|(address, ..)| address);
            pool.spec.leaves_ranges_to_provider()
                || addresses.any(|it| extent.contains(*it) || given.contains(it))
        };
        matches!(self.subject, Subject::Pool { shrunk: Some(_), .. })
            || self.network(pools).values().any(may_have)
    }

    /// What is wrong with the edit, given the namespace's `pools` and who holds their addresses.
    pub fn faults(&self, pools: &[Arc<IPPool>], holders: &[Holder]) -> Vec<Fault> {
        let network = self.network(pools);
        let mut by_address: HashMap<_, Vec<_>> = HashMap::new();
        for holder in holders {
            if let Some(pool) = network.get(holder.pool.as_str()) {
                by_address.entry(holder.address).or_default().push((holder, *pool));
            }
        }
        let taken = self.jobs.iter().filter_map(|(address, field, job)| {
            let mut holders = by_address.get(address)?.iter();
            let (holder, _) = holders.find(|(holder, pool)| !self.suits(job, holder, pool))?;
            let Holder { kind, claim, pool, claimant, .. } = holder;
            let way_on = match (claimant, job) {
                (Claimant::Ferrule, _) | (_, Job::PreallocatedTo(_)) => "",
                _ => "; if that claim reserves it for this use, preallocate it to the claim",
            };
            let detail = format!("is in use by {kind} {claim} of IPPool {pool}{way_on}");
            Some(Fault::invalid(field, address.to_string(), &detail))
        });
        let mut faults: Vec<_> = taken.collect();

        if let Subject::Pool { pool, shrunk: Some([before, now]) } = &self.subject {
            let name = pool.name_any();
            for Holder { address, claim, .. } in holders.iter().filter(|it| it.pool == name) {
                if before.contains(*address) && !now.contains(*address) {
                    let detail = format!(
                        "{address} of claim {claim:?} is in use but out of bounds of the pools given"
                    );
                    faults.push(Fault::forbidden("spec.pools", &detail));
                }
            }
        }
        faults
    }

    /// The pools whose addresses are on the subject's network, by name.
    fn network<'a>(&'a self, pools: &'a [Arc<IPPool>]) -> HashMap<&'a str, &'a IPPool> {
        let own = match &self.subject {
            Subject::Pool { pool, .. } => Some(&**pool),
            Subject::Cluster { .. } => None,
        };
        let is_near = |other: &&IPPool| match own {
            Some(own) => own.spec.shares_network_with(&other.spec),
            None => !other.spec.separate_network,
        };
        let others = pools.iter().map(Arc::as_ref).filter(is_near);
        let named = |pool: &'a IPPool| Some((pool.metadata.name.as_deref()?, pool));
        // The edited pool takes the place of the stored one.
        others.chain(own).filter_map(named).collect()
    }

    /// Whether the holder has its address for this very job.
    fn suits(&self, job: &Job, holder: &Holder, pool: &IPPool) -> bool {
        if let Job::PreallocatedTo(claim) = job {
            return *claim == holder.claim;
        }
        if let Claimant::Other { requested } = holder.claimant {
            let preallocated =
                pool.spec.pre_allocations.get(&holder.claim).and_then(|it| parse(it));
            return [requested, preallocated].contains(&Some(holder.address));
        }
        let Subject::Cluster { cluster, is_new } = &self.subject else { return false };
        let name = cluster.name_any();
        let own_claim = names::ip_claim(&format!("{name}{ENDPOINT_SUFFIX}"), &holder.pool, None);
        // Its machines are there before it only in a restore. One of them may be the endpoint.
        let own_cluster = cluster.labels().get(label::CLUSTER_NAME).unwrap_or(&name);
        holder.claim == own_claim || (*is_new && holder.cluster.as_ref() == Some(own_cluster))
    }
}

/// Each address that a pool gives a job, with its field.
fn jobs(pool: &IPPool) -> Vec<(IpAddr, String, Job)> {
    let (spec, mut jobs) = (&pool.spec, Vec::new());
    let mut add = |text: &str, field, job| jobs.extend(parse(text).map(|ip| (ip, field, job)));
    let ranges = spec.pools.iter().enumerate();
    let ranges = ranges.map(|(at, it)| (format!("spec.pools[{at}]"), &it.gateway, &it.dns_servers));
    let whole = ("spec".to_owned(), &spec.gateway, &spec.dns_servers);
    for (path, gateway, dns_servers) in [whole].into_iter().chain(ranges) {
        add(gateway.as_deref().unwrap_or_default(), format!("{path}.gateway"), Job::Gateway);
        for (at, server) in dns_servers.iter().enumerate() {
            add(server, format!("{path}.dnsServers[{at}]"), Job::DnsServer);
        }
    }
    for (claim, text) in &spec.pre_allocations {
        add(text, format!("spec.preAllocations[{claim:?}]"), Job::PreallocatedTo(claim.clone()));
    }
    jobs
}
