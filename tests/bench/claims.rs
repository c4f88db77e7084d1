//! A flood of IPClaims on one pool.

use std::time::Instant;

use crate::rig::Rig;
use crate::table::Table;
use crate::usage::Usage;
use crate::{Size, floor, site};
use ferrule_harness::*;

pub async fn run(Size { claims, .. }: Size, table: &mut Table) {
    let mut rig = Rig::start().await;
    rig.create([site::pool_of(claims)]).await;
    let (first, started) = (rig.audit.settled().await, Instant::now());
    // With names this long, etcd would refuse a status that listed them all.
    let objects = (0..claims).map(|number| ip_claim(&format!("claim-{number:034}"), "p"));
    let is_bound = |claim: &Value| claim.at("/status/address").is_object();
    tokio::join!(rig.create(objects), rig.until(claims, IP_CLAIM, is_bound));
    let seconds = started.elapsed().as_secs_f64();
    rig.t.wait_eq(IP_POOL, "p", "/status/used", claims.to_string()).await;
    let last = rig.audit.settled().await;

    // The status has to follow a change even now.
    rig.t.patch(IP_POOL, "p", site::pool_of(claims + 7)).await;
    let pool = rig.t.wait_eq(IP_POOL, "p", "/status/free", "7").await;
    rig.audit.mark();
    let summaries = rig.audit.entries().iter().filter(|it| it.is(IP_POOL) && it.is_the_providers());
    let refused = summaries.filter(|it| !it.succeeded() && !it.lost_a_race()).count();
    table.remark(format!("peak MiB: {}", Usage::peak_memory(&rig.t.sandbox)));
    table.count(
        &format!("{claims} claims on one pool"),
        "all served; the pool's status stays writable",
        format!(
            "all served in {seconds:.0} s; {refused} refused writes to the pool, which has {} KiB",
            pool.to_string().len() >> 10
        ),
        refused == 0,
    );
    rig.check(0).await;

    if table.judges_costs() {
        let floor = floor::measure(&rig, first..last, &[]).await;
        let is_met = seconds <= 1.3 * floor.seconds;
        table.cost("Their time", "at most 1.3 times the floor", floor.beside(seconds), is_met);
    }
}
