//! Ferrule beside CAPM3: the same machines, from the same driver, each on a new control plane.

use std::fmt::Write as _;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::time::sleep;

use crate::audit::{self, QUIET};
use crate::rig::Rig;
use crate::table::Table;
use crate::usage::{SERVERS, STORE, Usage};
use crate::{Size, capm3, chart, site};
use ferrule_harness::*;

/// What one provider took.
struct Outcome {
    name: &'static str,
    seconds: f64,
    cpu: f64,
    api_server_cpu: f64,
    mebibytes: f64,
    writes_each: f64,
    deletion: Option<Deletion>,
}

/// CAPM3 lets a Machine go before it has freed the address, and Ferrule does not.
#[derive(Clone, Copy)]
struct Deletion {
    /// Until the last Machine had gone.
    machines: f64,
    /// Until the last address that was freed had gone too.
    addresses: f64,
    never_freed: usize,
}

/// Over twice the period of CAPM3's polls.
const LAST_CHANCE: Duration = Duration::from_secs(65);

pub async fn run(Size { compared: machines, .. }: Size, table: &mut Table) {
    let mut rig = Rig::start().await;
    let ferrule = measure(&mut rig, "Ferrule", &SERVERS, Usage::peak_memory, machines, table).await;
    let ferrule = Outcome { deletion: Some(delete(&mut rig, machines, table).await), ..ferrule };
    rig.check(0).await;
    drop(rig);
    let peer = async |name, flags| {
        let (mut rig, _programs) = capm3::start(flags).await;
        let memory = |sandbox: &Sandbox| Usage::peak_memory_of(sandbox, &capm3::PROGRAMS);
        let mut outcome = measure(&mut rig, name, &capm3::PROGRAMS, memory, machines, table).await;
        if flags == capm3::TUNED {
            outcome.deletion = Some(delete(&mut rig, machines, table).await);
        }
        outcome
    };
    let tuned = peer("CAPM3, tuned", capm3::TUNED).await;
    let shipped = peer("CAPM3, as shipped", capm3::AS_SHIPPED).await;

    let all = [&shipped, &tuned, &ferrule];
    println!("{}", comparison(machines, &all));
    let path = scratch().join("peers.svg");
    let title = format!("Seconds until {machines} machines are ready, on simulated hardware");
    std::fs::write(&path, chart::bars(&title, &all.map(|it| (it.name, it.seconds)))).unwrap();
    table.remark(format!("the chart is {}", path.display()));

    let mut judge = |measure: &str, target, times: f64, peer: &Outcome, of: fn(&Outcome) -> f64| {
        let (own, theirs) = (of(&ferrule), of(peer));
        let measured = format!("{:.1} times: {own:.1} to {theirs:.1}", theirs / own);
        table.cost(
            &format!("{measure}, against {}", peer.name),
            target,
            measured,
            own * times <= theirs,
        );
    };
    let ready = format!("Seconds until {machines} machines are ready");
    judge(&ready, "15 times faster", 15.0, &shipped, |it| it.seconds);
    judge(&ready, "7 times faster", 7.0, &tuned, |it| it.seconds);
    judge("The provider's CPU seconds", "a twelfth", 12.0, &tuned, |it| it.cpu);
    judge("The provider's peak MiB", "a third", 3.0, &tuned, |it| it.mebibytes);
    judge("The API server's CPU seconds", "a sixth", 6.0, &tuned, |it| it.api_server_cpu);
    let deletion = "Seconds to delete them and free their addresses";
    judge(deletion, "5 times faster", 5.0, &tuned, |it| it.deletion.unwrap().addresses);
}

async fn measure(
    rig: &mut Rig,
    name: &'static str,
    programs: &[&'static str],
    peak_memory: fn(&Sandbox) -> Usage,
    machines: usize,
    table: &Table,
) -> Outcome {
    rig.prepare(machines, machines).await;
    // CAPM3 goes by this condition, which the simulated Cluster API does not write.
    let ready = json!({"type": "InfrastructureReady", "status": "True", "lastTransitionTime": Timestamp::now().to_string()});
    rig.t
        .patch_status(CLUSTER, "c", json!({"deprecated": {"v1beta1": {"conditions": [ready]}}}))
        .await;
    sleep(QUIET).await;
    let sandbox = rig.t.sandbox.clone();
    let (cpu, store_cpu) = (Usage::cpu(&sandbox, programs), Usage::cpu(&sandbox, &STORE));
    let (first, started) = (rig.audit.mark(), Instant::now());
    rig.provision(machines, (0..machines).flat_map(site::machine_pair)).await;
    let seconds = started.elapsed().as_secs_f64();
    let cpu = Usage::cpu(&sandbox, programs).since(&cpu);
    let store_cpu = Usage::cpu(&sandbox, &STORE).since(&store_cpu);
    let memory = peak_memory(&sandbox);
    table.remark(format!("{name}: {seconds:.1} s; CPU seconds: {cpu}, {store_cpu}; MiB: {memory}"));
    let writes_each = count_writes(rig, first, machines, table).await;

    let (cpu, api_server_cpu, mebibytes) = (cpu.total(), store_cpu.of(STORE[0]), memory.total());
    Outcome { name, seconds, cpu, api_server_cpu, mebibytes, writes_each, deletion: None }
}

async fn delete(rig: &mut Rig, count: usize, table: &Table) -> Deletion {
    let (reads, store_cpu) = (rig.reads().await, Usage::cpu(&rig.t.sandbox, &STORE));
    let (first, started) = (rig.audit.mark(), Instant::now());
    rig.delete_machines(count).await;
    let machines = started.elapsed();
    let (mut left, mut freed) = (rig.t.names(IP_ADDRESS).await.len(), machines);
    while left > 0 && started.elapsed() < freed + LAST_CHANCE {
        sleep(Duration::from_secs(1)).await;
        let now = rig.t.names(IP_ADDRESS).await.len();
        if now < left {
            (left, freed) = (now, started.elapsed());
        }
    }
    let store_cpu = Usage::cpu(&rig.t.sandbox, &STORE).since(&store_cpu);
    table.remark(format!(
        "deleted in {machines:.1?}; all but {left} addresses freed in {freed:.1?}; CPU seconds: {store_cpu}"
    ));
    let reads = rig.reads().await.into_iter().filter_map(|(resource, after)| {
        let each = (after - reads.get(&resource).unwrap_or(&0.0)) / count as f64;
        (each >= 0.05).then(|| format!("{resource} {each:.1}"))
    });
    table.remark(format!(
        "all clients' reads per machine: {}",
        reads.collect::<Vec<_>>().join(", ")
    ));
    count_writes(rig, first, count, table).await;
    Deletion { machines: machines.as_secs_f64(), addresses: freed.as_secs_f64(), never_freed: left }
}

/// The provider's writes for each machine from `first` on, with those of the next few seconds.
async fn count_writes(rig: &mut Rig, first: usize, machines: usize, table: &Table) -> f64 {
    sleep(QUIET).await;
    rig.audit.mark();
    let (own, others): (Vec<_>, Vec<_>) =
        rig.audit.entries()[first..].iter().partition(|it| it.is_the_providers());
    let each = own.len() as f64 / machines as f64;
    table.remark(format!("{each:.1} writes per machine: {}", audit::summary(own, machines)));
    table.remark(format!("the others': {}", audit::summary(others, machines)));
    each
}

fn comparison(machines: usize, all: &[&Outcome]) -> String {
    let mut text = format!(
        "| {machines} machines | Seconds | Own CPU seconds | API server's CPU seconds | Peak MiB \
         | Writes each | Seconds to delete | With their addresses |\n|---|--:|--:|--:|--:|--:|--:|--:|\n"
    );
    for it in all {
        let Outcome { name, seconds, cpu, api_server_cpu, mebibytes, writes_each, .. } = it;
        let deletion =
            it.deletion.map_or("|".into(), |Deletion { machines, addresses, never_freed }| {
                let leak = if never_freed > 0 {
                    format!(", but for {never_freed}")
                } else {
                    String::new()
                };
                format!("{machines:.1} | {addresses:.1}{leak}")
            });
        writeln!(
            text,
            "| {name} | {seconds:.1} | {cpu:.1} | {api_server_cpu:.1} | {mebibytes:.0} \
             | {writes_each:.1} | {deletion} |"
        )
        .unwrap();
    }
    text
}
