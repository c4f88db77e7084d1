//! Pairs a batch of machines with hosts.

use std::collections::{HashMap, HashSet};

use ferrule_proto::selector::v1::{
    AwaitedHost, Host, HostRequest, NoHost, Placement, SelectRequest, SelectResponse, SelectResult,
    select_result::Outcome,
};
use ferrule_service::InvalidArgument;

use crate::{
    fleet::{Fleet, Tier},
    rejection,
    selector::Selector,
};

/// Gives each machine a host, or says why it gets none. No host is given out twice.
///
/// A machine takes a ready host that is kept for its reuse group; or else waits for such a host
/// that is nearly ready and that no other machine waits for; or else takes any eligible host. At
/// each of these steps, the machines that can stay in their failure domain choose first.
///
/// The cost grows with the number of hosts times the number of distinct selectors.
pub fn select(request: &SelectRequest) -> Result<SelectResponse, InvalidArgument> {
    let SelectRequest { requests: machines, hosts } = request;
    check_names("requests", "machine_name", machines.iter().map(|m| &m.machine_name))?;
    check_names("hosts", "name", hosts.iter().map(|host| &host.name))?;

    let selectors: Vec<_> = machines.iter().map(|m| Selector::parse(m.selector.as_ref())).collect();
    let mut fleet = Fleet::new(hosts);
    let mut picks = vec![None; machines.len()];
    for tier in [Tier::Reserved, Tier::Awaited, Tier::Open] {
        for in_domain in [true, false] {
            for ((machine, selector), pick) in machines.iter().zip(&selectors).zip(&mut picks) {
                let (Ok(selector), None) = (selector, &pick) else { continue };
                if in_domain && machine.failure_domain.is_empty() {
                    continue;
                }
                let domain = in_domain.then_some(machine.failure_domain.as_str());
                *pick = fleet.take(machine, selector, tier, domain).map(|host| (tier, host));
            }
        }
    }

    // Counted last, so that the counts still hold once the batch's hosts are claimed.
    let total_hosts = u32::try_from(hosts.len()).unwrap_or(u32::MAX);
    let mut counted = HashMap::new();
    let results = machines.iter().zip(&selectors).zip(picks).map(|((machine, selector), pick)| {
        let outcome = match (selector, pick) {
            (Err(invalid), _) => Outcome::InvalidSelector(invalid.clone()),
            (_, Some((Tier::Awaited, host))) => Outcome::NoHost(NoHost {
                total_hosts,
                rejections: Vec::new(),
                awaited_host: Some(AwaitedHost {
                    name: host.name.clone(),
                    state: host.state.clone(),
                }),
            }),
            (_, Some((tier, host))) => Outcome::Placement(placement(machine, tier, host)),
            (Ok(selector), None) => {
                let rejections =
                    counted.entry(selector).or_insert_with(|| rejection::count(&fleet, selector));
                let rejections = rejections.clone();
                Outcome::NoHost(NoHost { total_hosts, rejections, awaited_host: None })
            }
        };
        SelectResult { outcome: Some(outcome) }
    });
    Ok(SelectResponse { results: results.collect() })
}

fn placement(machine: &HostRequest, tier: Tier, host: &Host) -> Placement {
    Placement {
        host_name: host.name.clone(),
        reused: tier == Tier::Reserved,
        outside_failure_domain: !machine.failure_domain.is_empty()
            && machine.failure_domain != host.failure_domain,
        failure_domain: host.failure_domain.clone(),
    }
}

/// A repeated name would let one host go to two machines, or one machine take two hosts.
fn check_names<'a>(
    list: &str,
    field: &str,
    names: impl Iterator<Item = &'a String>,
) -> Result<(), InvalidArgument> {
    let mut seen = HashSet::new();
    for (index, name) in names.enumerate() {
        let problem = if name.is_empty() {
            "is required".to_owned()
        } else if !seen.insert(name) {
            format!("{name:?} appears twice")
        } else {
            continue;
        };
        return Err(InvalidArgument::new(format!("{list}[{index}].{field}"), problem));
    }
    Ok(())
}
