//! Reads a request: who goes first, and which hosts each machine may have at all.

use std::collections::HashMap;

use ferrule_proto::selector::v1::{
    Host, HostRequest, InvalidSelector, SelectRequest, Spread, SpreadGroup,
};
use ferrule_service::InvalidArgument;

use crate::{
    fleet::{Fleet, HostId},
    host,
    pools::{PoolId, Pools, Wish},
    selector::{self, Selector},
};

/// A position in [`Batch::machines`].
pub type MachineId = usize;

pub struct Batch<'a> {
    /// Those whose request makes sense, in the order in which they get a host that is scarce.
    pub machines: Vec<Machine<'a>>,
    /// The others, by their position in the request.
    pub invalid: Vec<(usize, InvalidSelector)>,
    pub groups: HashMap<&'a str, &'a SpreadGroup>,
}

pub struct Machine<'a> {
    /// Where it stands in the request.
    pub position: usize,
    pub request: &'a HostRequest,
    /// The hosts that it matches and fits, whatever their state. Like machines have the same pool.
    pub matching: PoolId,
    /// Those that it may be given, or wait for.
    pub eligible: Option<PoolId>,
}

impl<'a> Machine<'a> {
    pub fn strict_domain(&self) -> Option<&'a str> {
        let HostRequest { failure_domain, strict_failure_domain, .. } = self.request;
        (*strict_failure_domain && !failure_domain.is_empty()).then_some(failure_domain)
    }

    pub fn required_spread(&self) -> Option<&'a Spread> {
        self.request.spread.as_ref().filter(|spread| spread.required)
    }
}

/// Checks the names in a request, and ranks its hosts.
pub fn fleet(request: &SelectRequest) -> Result<Fleet<'_>, InvalidArgument> {
    positions("requests", "machine_name", request.requests.iter().map(|it| &it.machine_name))?;
    positions("groups", "name", request.groups.iter().map(|it| &it.name))?;
    positions("unfit_hosts", "name", request.unfit_hosts.iter().map(|it| &it.name))?;
    let hosts = positions("hosts", "name", request.hosts.iter().map(|it| &it.name))?;
    Ok(Fleet::new(&request.hosts, hosts))
}

/// A repeated name would let one host go to two machines, or one machine take two hosts.
fn positions<'a>(
    list: &str,
    field: &str,
    names: impl ExactSizeIterator<Item = &'a String>,
) -> Result<HashMap<&'a str, usize>, InvalidArgument> {
    let mut positions = HashMap::with_capacity(names.len());
    for (index, name) in names.enumerate() {
        let problem = if name.is_empty() {
            "is required".to_owned()
        } else if positions.insert(name.as_str(), index).is_some() {
            format!("{name:?} appears twice")
        } else {
            continue;
        };
        return Err(InvalidArgument::new(format!("{list}[{index}].{field}"), problem));
    }
    Ok(positions)
}

impl<'a> Batch<'a> {
    pub fn new(request: &'a SelectRequest, pools: &mut Pools<'a>) -> Self {
        let (mut selectors, mut valid, mut invalid) = (HashMap::new(), Vec::new(), Vec::new());
        for (position, machine) in request.requests.iter().enumerate() {
            match parse(machine) {
                Ok(selector) => {
                    let next = selectors.len();
                    valid.push((position, machine, *selectors.entry(selector).or_insert(next)));
                }
                Err(fault) => invalid.push((position, fault)),
            }
        }
        valid.sort_by_key(|(_, machine, _)| !machine.control_plane);

        let matching = matching(&selectors, pools);
        let (mut stock, mut fitting) = (Stock::new(pools.fleet), HashMap::new());
        let unfit: HashMap<_, _> =
            request.unfit_hosts.iter().map(|it| (&it.name, &it.host_names)).collect();
        let private = request.hosts.iter().filter(|it| it.holds_owners_data);
        let private: Vec<_> = private.map(|it| it.name.clone()).collect();
        let mut shared = HashMap::new();
        let machines = valid.into_iter().map(|(position, request, selector)| {
            let mut matching = matching[selector];
            if is_tenant(request) {
                let known = shared.entry(matching);
                matching = *known.or_insert_with(|| pools.without(matching, &private));
            }
            if let Some(names) = unfit.get(&request.unfit_hosts) {
                let known = fitting.entry((matching, &request.unfit_hosts));
                matching = *known.or_insert_with(|| pools.without(matching, names));
            }
            let eligible = stock.eligible(request, matching, pools);
            let mut machine = Machine { position, request, matching, eligible: Some(eligible) };
            if let Some(domain) = machine.strict_domain() {
                machine.eligible = pools.narrow(eligible, Wish::Domain(domain));
            }
            machine
        });
        let groups = request.groups.iter().map(|group| (group.name.as_str(), group)).collect();
        Self { machines: machines.collect(), invalid, groups }
    }
}

/// Whether the machine is of another namespace than the hosts.
pub fn is_tenant(machine: &HostRequest) -> bool {
    machine.machine_name.contains('/')
}

fn parse(machine: &HostRequest) -> Result<Selector<'_>, InvalidSelector> {
    match machine.spread.as_ref().map(|spread| &spread.host_label) {
        Some(key) if !selector::is_label_key(key) => Err(InvalidSelector {
            field: "spread.host_label".into(),
            message: format!("{key:?} is not a valid label key"),
        }),
        _ => Selector::parse(machine.selector.as_ref()),
    }
}

/// The pool of each selector, by its number.
fn matching(selectors: &HashMap<Selector<'_>, usize>, pools: &mut Pools<'_>) -> Vec<PoolId> {
    let fleet = pools.fleet;
    let mut found = vec![Vec::new(); selectors.len()];
    let mut open = Vec::new();
    for (selector, &number) in selectors {
        match selector.shortlist(fleet) {
            Some(mut hosts) => {
                hosts.retain(|&id| selector.matches(fleet.host(id)));
                found[number] = hosts;
            }
            None => open.push((selector, number)),
        }
    }
    // Host by host, so that each is fetched from memory once.
    for (id, host) in fleet.iter() {
        for (_, number) in open.iter().filter(|(selector, _)| selector.matches(host)) {
            found[*number].push(id);
        }
    }
    let add = |mut hosts: Vec<HostId>| {
        hosts.sort_unstable();
        pools.add(hosts)
    };
    found.into_iter().map(add).collect()
}

/// The hosts that nobody holds and nothing ails.
struct Stock<'a> {
    /// By host: it is ready, and kept for no group.
    open: Vec<bool>,
    /// By reuse group: those that are ready, or will be.
    reserved: HashMap<&'a str, Vec<HostId>>,
    /// By matching pool, reuse group and cluster.
    known: HashMap<(PoolId, &'a str, &'a str), PoolId>,
}

impl<'a> Stock<'a> {
    fn new(fleet: &Fleet<'a>) -> Self {
        let (mut open, mut reserved) = (vec![false; fleet.len()], HashMap::<_, Vec<_>>::new());
        let is_sound = |host: &Host| !host::is_claimed(host) && host::fault(host).is_none();
        for (id, host) in fleet.iter().filter(|(_, host)| is_sound(host)) {
            if host.reuse_group.is_empty() {
                open[id] = host::is_ready(host);
            } else if host::is_ready(host) || host::is_becoming_ready(host) {
                reserved.entry(host::reuse_group(&host.reuse_group)).or_default().push(id);
            }
        }
        Self { open, reserved, known: HashMap::new() }
    }

    fn eligible(&mut self, machine: &'a HostRequest, of: PoolId, pools: &mut Pools<'a>) -> PoolId {
        let group = host::reuse_group(&machine.reuse_group);
        // Groups for which nothing is kept all share one pool.
        let (group, cluster, reserved) = match self.reserved.get(group) {
            Some(hosts) => (group, machine.cluster_name.as_str(), hosts.as_slice()),
            None => ("", "", [].as_slice()),
        };
        *self.known.entry((of, group, cluster)).or_insert_with(|| {
            let is_ours = |&id: &HostId| {
                pools.contains(of, id)
                    && host::is_reserved_for(pools.fleet.host(id), group, cluster)
            };
            let open = pools[of].iter().copied().filter(|&id| self.open[id]);
            let mut hosts: Vec<_> = open.chain(reserved.iter().copied().filter(is_ours)).collect();
            hosts.sort_unstable();
            pools.add(hosts)
        })
    }
}
