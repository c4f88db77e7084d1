//! Pairs a batch of machines with hosts.

mod draft;
mod matching;
mod spread;
mod tally;

use std::collections::HashMap;

use ferrule_proto::selector::v1::{
    AwaitedHost, Host, HostRequest, NoHost, Placement, SelectRequest, SelectResponse, SelectResult,
    select_result::Outcome,
};
use ferrule_service::InvalidArgument;

use self::draft::Draft;
use crate::{
    batch::{self, Batch},
    host,
    pools::Pools,
    rejection::Rejections,
};

/// Gives each machine a host, or says why it gets none. No host is given out twice.
///
/// As many machines as possible get one: control planes first, then in the order of the request.
/// Within that, a machine prefers, in this order, a host that has its NICs; one kept for its reuse
/// group, which it waits for if need be; its failure domain; its spread; and the smallest host.
/// Required spread comes before all of these, and may leave the number placed short of the largest.
///
/// The cost grows with the number of hosts that each distinct selector has to be tried on: those
/// that have a name or a label that it lists, or else all.
pub fn select(request: &SelectRequest) -> Result<SelectResponse, InvalidArgument> {
    let fleet = batch::fleet(request)?;
    let mut pools = Pools::new(&fleet);
    let batch = Batch::new(request, &mut pools);
    let mut draft = Draft::admit(&batch, &mut pools);
    let hosts = draft.settle(&mut pools);

    let total_hosts = u32::try_from(fleet.len()).unwrap_or(u32::MAX);
    let mut rejections = Rejections::new(&fleet, hosts.iter().flatten().copied());
    let mut results = vec![SelectResult::default(); request.requests.len()];
    for (position, invalid) in &batch.invalid {
        results[*position].outcome = Some(Outcome::InvalidSelector(invalid.clone()));
    }
    for (machine, host) in batch.machines.iter().zip(hosts) {
        results[machine.position].outcome = Some(match host.map(|id| fleet.host(id)) {
            Some(host) if host::is_ready(host) => {
                Outcome::Placement(placement(machine.request, host))
            }
            Some(Host { name, state, .. }) => Outcome::NoHost(NoHost {
                total_hosts,
                rejections: Vec::new(),
                awaited_host: Some(AwaitedHost { name: name.clone(), state: state.clone() }),
            }),
            None => Outcome::NoHost(NoHost {
                total_hosts,
                rejections: rejections
                    .of(machine, &mut pools, |pools| draft.spreader.needed(pools, machine)),
                awaited_host: None,
            }),
        });
    }
    Ok(SelectResponse { results })
}

/// The hosts that each machine of a call could get, if it were alone and had no spread.
#[derive(Debug, Default)]
pub struct Choices {
    /// Each holds positions in the call's hosts. Like machines share one.
    pub lists: Vec<Vec<usize>>,
    /// By request, its position in `lists`. One that makes no sense has none.
    pub list_of: Vec<Option<usize>>,
}

/// What [`select`] chooses from, for a caller that has to try hosts out.
pub fn choices(request: &SelectRequest) -> Result<Choices, InvalidArgument> {
    let fleet = batch::fleet(request)?;
    let mut pools = Pools::new(&fleet);
    let batch = Batch::new(request, &mut pools);
    let mut choices = Choices { lists: Vec::new(), list_of: vec![None; request.requests.len()] };
    let mut known = HashMap::new();
    for machine in &batch.machines {
        let Some(pool) = machine.eligible else { continue };
        choices.list_of[machine.position] = Some(*known.entry(pool).or_insert_with(|| {
            let ready = pools[pool].iter().filter(|&&id| host::is_ready(fleet.host(id)));
            choices.lists.push(ready.map(|&id| fleet.position(id)).collect());
            choices.lists.len() - 1
        }));
    }
    Ok(choices)
}

fn placement(machine: &HostRequest, host: &Host) -> Placement {
    let missing = machine.interface_names.iter().filter(|name| !host::has_interface(host, name));
    Placement {
        host_name: host.name.clone(),
        reused: !host.reuse_group.is_empty(),
        outside_failure_domain: !machine.failure_domain.is_empty()
            && machine.failure_domain != host.failure_domain,
        failure_domain: host.failure_domain.clone(),
        missing_interface_names: missing.cloned().collect(),
    }
}
