//! How soon one machine moves, beside a settled fleet. The times are the audit log's.

use std::time::Duration;

use tokio::time::sleep;

use crate::audit::{self, Entry};
use crate::rig::Rig;
use crate::table::Table;
use crate::{Size, site};
use ferrule_harness::*;

/// Before each sample, so that it runs into no summary of the one before.
const PAUSE: Duration = Duration::from_secs(2);

/// Needs every host to be taken, and `size.samples` addresses to be free.
pub async fn run(rig: &mut Rig, size: Size, table: &mut Table) {
    let mut numbers = size.machines..;
    let mut samples = Vec::new();
    for number in numbers.by_ref().take(size.samples) {
        let (cause, effect) = bootstrap_to_image(rig, number).await;
        samples.push((seconds(rig, cause, effect) * 1000.0, cause..=effect));
    }
    samples.sort_by(|one, other| one.0.total_cmp(&other.0));
    let (slowest, (median, writes)) =
        (samples[size.samples - 1].0, samples.swap_remove(size.samples / 2));
    table.remark(format!("the median's writes: {}", audit::timeline(&rig.audit.entries()[writes])));
    table.cost(
        "One machine, from bootstrap data to image on its host, beside those",
        "median 250 ms",
        format!("{median:.0} ms; the slowest of {} took {slowest:.0} ms", size.samples),
        median <= 250.0,
    );

    // Now neither a host nor an address is free.
    let (mut leavers, rounds) = ((0..).map(site::machine_name), size.samples.div_ceil(3));
    let (mut host, mut address) = (0.0_f64, 0.0_f64);
    for (number, leaver) in numbers.by_ref().zip(&mut leavers).take(rounds) {
        host = host.max(freed_host(rig, number, &leaver).await);
    }
    rig.create(site::server(numbers.start)).await;
    for (number, leaver) in numbers.zip(leavers).take(rounds) {
        address = address.max(freed_address(rig, number, &leaver).await);
    }
    table.cost(
        "A freed host or address taken by a waiting machine",
        "within 1 s",
        format!(
            "{:.0} ms and {:.0} ms, the slowest of {rounds} each",
            host * 1000.0,
            address * 1000.0
        ),
        host.max(address) <= 1.0,
    );
}

/// Returns where the two are in the audit log.
async fn bootstrap_to_image(rig: &mut Rig, number: usize) -> (usize, usize) {
    let name = site::machine_name(number);
    rig.create(site::server(number)).await;
    rig.create([metal3_machine(&name), machine(&name).with(annotated(SIM_HOLD, "bootstrap"))])
        .await;
    rig.t.blocked(&name, "WaitingForBootstrapData", "").await;
    sleep(PAUSE).await;

    let start = rig.audit.mark();
    let bootstrap = json!({"spec": {"bootstrap": {"dataSecretName": site::BOOTSTRAP}}});
    rig.t.patch(MACHINE, &name, bootstrap).await;
    let has_image = |it: &Entry| it.is(HOST) && it.body().at("/spec/image").is_object();
    let effect = rig.audit.find(start, has_image).await;
    let cause = rig.audit.find(start, |it| it.is(MACHINE)).await;
    rig.t.running(&name).await;
    (cause, effect)
}

/// From the write that lets go of the host to the one that claims it.
async fn freed_host(rig: &mut Rig, number: usize, leaver: &str) -> f64 {
    let start = replace(rig, number, (NO_HOST, "no host is available"), leaver).await;
    let consumer =
        |it: &Entry| it.body().pointer("/spec/consumerRef").filter(|_| it.is(HOST)).cloned();
    let cause = rig.audit.find(start, |it| consumer(it) == Some(Value::Null)).await;
    let effect = rig.audit.find(start, |it| consumer(it).is_some_and(|it| it.is_object())).await;
    seconds(rig, cause, effect)
}

/// From the first write that removes the IPAddress to the one that binds the waiting claim.
async fn freed_address(rig: &mut Rig, number: usize, leaver: &str) -> f64 {
    let start = replace(rig, number, ("WaitingForMetal3Data", "Exhausted"), leaver).await;
    let is_binding = |it: &Entry| it.is(IP_CLAIM) && it.body().at("/status/address").is_object();
    let cause = rig.audit.find(start, |it| it.is(IP_ADDRESS)).await;
    let effect = rig.audit.find(start, is_binding).await;
    seconds(rig, cause, effect)
}

/// Adds a machine, sees it wait for this reason, and deletes another so that it can run. Returns
/// where the deletion is in the audit log.
async fn replace(rig: &mut Rig, number: usize, wait: (&str, &str), leaver: &str) -> usize {
    let name = site::machine_name(number);
    rig.create(site::machine_pair(number)).await;
    rig.t.blocked(&name, wait.0, wait.1).await;
    sleep(PAUSE).await;
    let start = rig.audit.mark();
    rig.t.delete(MACHINE, leaver).await;
    rig.t.running(&name).await;
    rig.t.gone(MACHINE, leaver).await;
    start
}

fn seconds(rig: &Rig, cause: usize, effect: usize) -> f64 {
    let entries = rig.audit.entries();
    entries[effect].seconds_after(&entries[cause])
}
