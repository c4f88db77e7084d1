//! Two reconcilers, each for one cluster, that compete for one set of hosts, one template and one pool.

use std::collections::HashSet;
use std::time::Instant;

use crate::audit;
use crate::rig::Rig;
use crate::table::Table;
use crate::{Size, site};
use ferrule_harness::*;

/// Each names its cluster too.
const SHARDS: [&str; 2] = ["c", "d"];

pub async fn run(Size { machines, .. }: Size, table: &mut Table) {
    let mut rig = Rig::with(own().arg("--watch-filter=c")).await;
    let second = Replica::start(&rig.t, "second-shard", &["--watch-filter=d"]);
    second.logs("serving machines").await;
    let of = |shard| labelled("cluster.x-k8s.io/watch-filter", shard);
    rig.create(site::cluster_with(machines).map(|it| it.with(of("c")))).await;
    rig.create([metal3_cluster("d"), cluster("d")].map(|it| it.with(of("d")))).await;
    rig.create((0..machines).flat_map(site::server)).await;
    rig.until(machines, HOST, site::is_available).await;

    let (first, started) = (rig.audit.settled().await, Instant::now());
    let pairs = (0..machines).zip(SHARDS.into_iter().cycle()).flat_map(|(number, shard)| {
        let [metal3_machine, machine] = site::machine_pair(number);
        [metal3_machine.with(of(shard)), machine.with(json!({"spec": {"clusterName": shard}}))]
    });
    rig.provision(machines, pairs).await;
    let (seconds, last) = (started.elapsed().as_secs_f64(), rig.audit.settled().await);
    assert!(second.has_logged("give the host its image"), "the second shard did nothing");

    let own = || rig.audit.entries()[first..last].iter().filter(|it| it.is_the_providers());
    table.remark(format!("writes per machine: {}", audit::summary(own(), machines)));
    // By what the Nodes booted with, beside what `check` reads in the management cluster.
    let nodes = NODE.api(&rig.t.client, "").list(&<_>::default()).await.unwrap();
    let distinct = |of: fn(&Value) -> Option<String>| {
        nodes.iter().filter_map(|node| of(&node.data)).collect::<HashSet<_>>().len()
    };
    let hosts = distinct(|node| Some(node.text("/spec/providerID").rsplit_once('/')?.0.into()));
    let addresses = distinct(|node| {
        let internal = node.items("/status/addresses").iter().find(|it| it["type"] == "InternalIP");
        Some(internal?.text("/address").into())
    });
    table.count(
        &format!("{machines} machines in two shards, on as many hosts and addresses"),
        "no host or address is doubled",
        format!(
            "{hosts} hosts and {addresses} addresses, in {seconds:.0} s and {:.1} writes each",
            own().count() as f64 / machines as f64
        ),
        hosts == machines && addresses == machines,
    );
    rig.check(0).await;
}
