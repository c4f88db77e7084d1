//! Many machines at once, in one cluster, on one template and one pool.

use std::ops::Range;
use std::time::Instant;

use crate::audit::{self, Entry};
use crate::rig::Rig;
use crate::table::Table;
use crate::usage::{SERVERS, STORE, Usage};
use crate::{Size, floor, reactions, site};
use ferrule_harness::*;

/// What it took for all machines to be ready.
struct Burst {
    seconds: f64,
    cpu: Usage,
    store_cpu: Usage,
    /// Its part of the audit log, until everything had settled.
    writes: Range<usize>,
}

/// Returns the seconds until all machines were ready.
pub async fn run(size: Size, table: &mut Table) -> f64 {
    let (mut rig, machines) = (Rig::start().await, size.machines);
    let burst = burst(&mut rig, machines, size.samples, table).await;

    let (cpu, server) = (burst.cpu.of(SERVERS[0]), burst.store_cpu.of(STORE[0]));
    table.cost(
        "The reconciler's CPU in that run",
        "at most an eighth of the API server's",
        format!("1/{:.1}: {cpu:.1} s to its {server:.0} s", server / cpu),
        cpu <= server / 8.0,
    );
    count_writes(&rig, &burst, machines, table);
    peak_memory(&rig, machines, ("100 MiB", 100.0), table);

    // The reactions delete machines, and their Secrets with them.
    let secrets = rig.t.list(SECRET).await;
    reactions::run(&mut rig, size, table).await;
    restart(&mut rig, table).await;
    rig.check(SERVERS.len()).await;

    let floor = floor::measure(&rig, burst.writes, &secrets).await;
    table.cost(
        &format!("{machines} machines, all ready"),
        "at most 1.2 times the floor",
        floor.beside(burst.seconds),
        burst.seconds <= 1.2 * floor.seconds,
    );
    burst.seconds
}

/// The part of [`run`] that times nothing.
pub async fn run_counts(Size { machines, .. }: Size, table: &mut Table) {
    let mut rig = Rig::start().await;
    let burst = burst(&mut rig, machines, 0, table).await;
    count_writes(&rig, &burst, machines, table);
    restart(&mut rig, table).await;
    rig.check(SERVERS.len()).await;
}

/// Ten times the machines that took `usual` seconds.
pub async fn run_large(size: Size, usual: f64, table: &mut Table) {
    let (mut rig, machines) = (Rig::start().await, 10 * size.machines);
    let Burst { seconds, .. } = burst(&mut rig, machines, 0, table).await;
    table.cost(
        &format!("{machines} machines on one template and one pool"),
        "at most 11 times as long",
        format!("{:.1} times: {seconds:.0} s", seconds / usual),
        seconds <= 11.0 * usual,
    );
    peak_memory(&rig, machines, ("400 MiB", 400.0), table);
    rig.check(0).await;
}

/// Provisions `machines`, and leaves the pool with `spare` addresses.
async fn burst(rig: &mut Rig, machines: usize, spare: usize, table: &Table) -> Burst {
    rig.prepare(machines, machines + spare).await;
    let first = rig.audit.settled().await;

    let sandbox = &*rig.t.sandbox;
    let (cpu, store_cpu) = (Usage::cpu(sandbox, &SERVERS), Usage::cpu(sandbox, &STORE));
    let started = Instant::now();
    rig.provision(machines, (0..machines).flat_map(site::machine_pair)).await;
    let burst = Burst {
        seconds: started.elapsed().as_secs_f64(),
        cpu: Usage::cpu(sandbox, &SERVERS).since(&cpu),
        store_cpu: Usage::cpu(sandbox, &STORE).since(&store_cpu),
        writes: first..rig.audit.settled().await,
    };
    table.remark(format!("{machines} machines were ready in {:.1} s", burst.seconds));
    table.remark(format!("CPU seconds: {}, {}", burst.cpu, burst.store_cpu));
    let writes = rig.audit.entries()[burst.writes.clone()].iter();
    let (own, others): (Vec<&Entry>, Vec<_>) = writes.partition(|it| it.is_the_providers());
    table.remark(format!("Ferrule's writes per machine: {}", audit::summary(own, machines)));
    table.remark(format!("the others': {}", audit::summary(others, machines)));
    if table.judges_costs() {
        table.remark(format!("etcd holds {:.0} MiB", rig.stored_mebibytes().await));
    }
    burst
}

fn count_writes(rig: &Rig, burst: &Burst, machines: usize, table: &mut Table) {
    let own = rig.audit.entries()[burst.writes.clone()].iter().filter(|it| it.is_the_providers());
    let (events, writes): (Vec<&Entry>, Vec<_>) = own.partition(|it| it.is(EVENT));
    let [writes_each, events_each] = [&writes, &events].map(|it| it.len() as f64 / machines as f64);
    // The target is missed, so the small run under `cargo test` only guards against a rise.
    let (target, most) = if table.judges_costs() {
        ("at most 16, and 3 Events", 16.0)
    } else {
        ("at most 22, and 3 Events", 22.0)
    };
    let is_met = writes_each <= most && events_each <= 3.0;
    let detail =
        if is_met { String::new() } else { format!(" ({})", audit::summary(writes, machines)) };
    table.count(
        "Writes per machine, conflicts included",
        target,
        format!("{writes_each:.1}, and {events_each:.1} Events{detail}"),
        is_met,
    );
}

fn peak_memory(
    rig: &Rig,
    machines: usize,
    (target, limit): (&'static str, f64),
    table: &mut Table,
) {
    let memory = Usage::peak_memory(&rig.t.sandbox);
    table.remark(format!("MiB: {memory}"));
    let measure = format!("Peak memory of the four servers at {machines} machines");
    table.cost(&measure, target, format!("{:.0} MiB", memory.total()), memory.total() <= limit);
}

/// Kills all four servers. No object can change without an entry in the audit log.
async fn restart(rig: &mut Rig, table: &mut Table) {
    let (before, started) = (rig.audit.settled().await, Instant::now());
    let lines = rig.t.log().len();
    for server in SERVERS {
        rig.t.server(server).kill().await;
    }
    eventually("the reconciler to be back", async || {
        let log = rig.t.log().split_off(lines);
        let is_back = log.iter().any(|line| line.contains("watching Nodes"));
        is_back.then_some(()).ok_or_else(|| log.join("\n"))
    })
    .await;
    table.remark(format!("back at work in {:.1} s", started.elapsed().as_secs_f64()));
    rig.audit.settled().await;
    let writes = &rig.audit.entries()[before..];
    table.count(
        "Restart with those machines settled",
        "no object changes",
        format!("{} writes but the Lease's {}", writes.len(), audit::summary(writes, 1))
            .trim_end()
            .into(),
        writes.is_empty(),
    );
}
