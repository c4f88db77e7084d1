//! Many clusters of one machine, each with its own namespace, template, pool and API server.

use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::rig::Rig;
use crate::table::Table;
use crate::usage::{SERVERS, Usage};
use crate::{Size, audit, kubelets, site};
use ferrule_harness::*;

pub async fn run(Size { clusters, idle, .. }: Size, table: &mut Table) {
    let mut rig = Rig::start().await;
    let namespace = |number| format!("tenant-{number:04}");
    let each = |objects: fn(usize) -> Vec<Value>| {
        (0..clusters).flat_map(move |number| {
            let home = site::within(&namespace(number));
            objects(number).into_iter().map(move |object| object.with(home.clone()))
        })
    };
    rig.create((0..clusters).map(|number| object(NAMESPACE, &namespace(number)))).await;
    rig.create(each(|number| [&site::cluster_with(8)[..], &site::server(number)].concat())).await;
    rig.until(clusters, HOST, site::is_available).await;
    rig.provision(clusters, each(|number| site::machine_pair(number).into())).await;
    let nodes = kubelets::nodes(&rig).await;
    kubelets::report(&rig, &nodes, Duration::ZERO).await;
    let before = rig.audit.settled().await;
    let converted = caught_up(&rig, table).await;

    let sandbox = &*rig.t.sandbox;
    let (cpu, lines, started) = (Usage::cpu(sandbox, &SERVERS), rig.t.log().len(), Instant::now());
    kubelets::report(&rig, &nodes, idle).await;
    let cpu = Usage::cpu(sandbox, &SERVERS).since(&cpu);
    let millicores = 1000.0 * cpu.total() / started.elapsed().as_secs_f64();
    let (memory, lines) = (Usage::memory(sandbox), rig.t.log().split_off(lines));
    let conversions = rig.conversions().await - converted;
    rig.audit.mark();
    let (writes, reports): (Vec<_>, Vec<_>) =
        rig.audit.entries()[before..].iter().partition(|it| it.is_the_providers());
    assert_eq!(reports.len(), clusters, "{}", audit::summary(reports.clone(), 1));
    table.remark(format!("{conversions} conversions; CPU seconds: {cpu}; MiB: {memory}"));
    table.count(
        &format!("{clusters} one-machine clusters, settled"),
        "no writes but the Lease's",
        format!(
            "{} writes, {} log lines {}",
            writes.len(),
            lines.len(),
            audit::summary(writes.clone(), 1)
        )
        .trim_end()
        .into(),
        writes.is_empty() && lines.is_empty(),
    );
    table.cost(
        "The four servers meanwhile",
        "5 millicores, 90 MiB",
        format!("{millicores:.1} millicores, {:.0} MiB", memory.total()),
        millicores <= 5.0 && memory.total() <= 90.0,
    );
    rig.check(0).await;
}

/// The API server's v1beta1 caches have each write converted, one at a time, and so lag behind a
/// burst. Waits until they ask for no more, and returns the count of conversions.
async fn caught_up(rig: &Rig, table: &Table) -> f64 {
    let first = rig.conversions().await;
    assert!(first > 0.0, "the API server does not count its conversions");
    let last = eventually("the conversions to end", async || {
        let before = rig.conversions().await;
        sleep(Duration::from_secs(1)).await;
        let after = rig.conversions().await;
        if after <= before { Ok(after) } else { Err(format!("{} a second", after - before)) }
    });
    let last = last.await;
    table.remark(format!("{} conversions came after the last write", last - first));
    last
}
