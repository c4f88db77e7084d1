//! Many of OpenShift's Machines at once.

use std::time::Instant;

use crate::audit;
use crate::rig::Rig;
use crate::table::Table;
use crate::{Size, floor, site};
use ferrule_harness::*;

pub async fn run(Size { machines, .. }: Size, table: &mut Table) {
    let mut rig = Rig::with(own().openshift()).await;
    rig.create([secret("worker-user-data-managed", "userData", "{}")]).await;
    rig.create((0..machines).flat_map(|number| site::server_in(&rig.t.ns, number))).await;
    rig.until(machines, HOST, site::is_available).await;
    let (first, started) = (rig.audit.settled().await, Instant::now());

    let is_running = |it: &Value| it.text("/status/phase") == "Running";
    tokio::join!(
        rig.create((0..machines).map(|number| openshift::machine(&site::machine_name(number)))),
        rig.until(machines, OPENSHIFT_MACHINE, is_running),
    );
    let (seconds, last) = (started.elapsed().as_secs_f64(), rig.audit.settled().await);
    let own: Vec<_> =
        rig.audit.entries()[first..last].iter().filter(|it| it.is_the_providers()).collect();
    let each = own.len() as f64 / machines as f64;
    table.count(
        "Writes per OpenShift Machine, conflicts included",
        "at most 11",
        format!("{each:.1}: {}", audit::summary(own, machines)),
        each <= 11.0,
    );

    let lines = rig.t.log().len();
    rig.t.server("ferrule-reconciler").kill().await;
    eventually("the reconciler to be back", async || {
        let is_back = rig.t.log()[lines..].iter().any(|line| line.contains("serving machines"));
        is_back.then_some(()).ok_or("not yet")
    })
    .await;
    let writes = rig.audit.settled().await - last;
    let measured = format!("{writes} writes but the Lease's");
    table.count("Those Machines settled, through a restart", "no writes", measured, writes == 0);
    rig.check(1).await;

    if table.judges_costs() {
        let floor = floor::without_the_reconciler(&rig, first..last).await;
        table.cost(
            &format!("{machines} OpenShift Machines, all running"),
            "at most 1.3 times the floor",
            format!("{:.2} times: {seconds:.1} s, to {floor:.1} s", seconds / floor),
            seconds <= 1.3 * floor,
        );
    }
}
