//! What one cluster's burst means for a machine elsewhere, and for one of its own that is stuck.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::sleep;

use crate::audit::Entry;
use crate::rig::Rig;
use crate::table::Table;
use crate::{Size, site};
use ferrule_harness::*;

const ELSEWHERE: &str = "elsewhere";
/// Between two machines elsewhere.
const PAUSE: Duration = Duration::from_secs(4);
/// Hosts for more of those than a burst has time for.
const SPARE: usize = 60;

pub async fn run(Size { machines, .. }: Size, table: &mut Table) {
    let mut rig = Rig::start().await;
    let (other, numbers) = (rig.t.in_namespace(ELSEWHERE).await, machines..machines + SPARE);
    let servers = numbers.clone().flat_map(|number| site::server_in(ELSEWHERE, number));
    let objects = site::cluster_with(SPARE).into_iter().chain(servers);
    rig.create(objects.map(|it| it.with(site::within(ELSEWHERE)))).await;
    rig.prepare(machines, machines).await;
    let first = rig.audit.settled().await;

    let is_over = Cell::new(false);
    let burst = async {
        let objects = (0..machines).flat_map(site::machine_pair);
        tokio::join!(rig.create(objects), rig.until(machines, HOST, has_run));
        is_over.set(true);
    };
    let newcomers = async {
        for number in numbers {
            sleep(PAUSE).await;
            if is_over.get() {
                break;
            }
            add_owned(&other, site::machine_pair(number)).await;
        }
    };
    let stuck = async {
        sleep(PAUSE).await;
        let owner = machine("stuck").with(annotated(SIM_HOLD, "bootstrap"));
        add_owned(&rig.t, [metal3_machine("stuck"), owner]).await;
    };
    tokio::join!(burst, newcomers, stuck);
    rig.audit.settled().await;
    rig.t.blocked("stuck", "WaitingForBootstrapData", "").await;
    judge(&rig.audit.entries()[first..], machines, table);
    rig.check(0).await;
}

fn has_run(host: &Value) -> bool {
    host.text("/metadata/namespace") != ELSEWHERE
        && host.text("/status/provisioning/state") == "provisioned"
}

/// Creates the Metal3Machine with its owner set, as the simulated Cluster API has one queue for all.
async fn add_owned(t: &T, [metal3_machine, machine]: [Value; 2]) {
    let name = machine.name().to_owned();
    t.apply(machine).await;
    let owned = json!({"metadata": {"ownerReferences": [t.get(MACHINE, &name).await.as_owner()]}});
    t.apply(metal3_machine.with(owned).with(labelled(CLUSTER_LABEL, "c"))).await;
}

fn judge(entries: &[Entry], machines: usize, table: &mut Table) {
    let first =
        |is_it: &dyn Fn(&Entry) -> bool| entries.iter().find(|it| it.succeeded() && is_it(it));
    let creation =
        |name: &str| first(&|it| it.is(METAL3_MACHINE) && it.object_ref.name == name).unwrap();
    let on_hosts = entries.iter().filter(|it| it.is(HOST) && it.object_ref.namespace == ELSEWHERE);
    let seconds = on_hosts.filter(|it| it.succeeded()).filter_map(|claim| {
        let created = creation(claim.body().at("/spec/consumerRef/name").as_str()?);
        let is_its_image = |it: &Entry| {
            it.object_ref.name == claim.object_ref.name && it.body().at("/spec/image").is_object()
        };
        Some(first(&is_its_image).unwrap().seconds_after(created))
    });
    let mut seconds: Vec<_> = seconds.collect();
    table.remark(format!("seconds to the image: {seconds:.1?}"));
    seconds.sort_by(f64::total_cmp);
    let (count, slowest) = (seconds.len(), seconds[seconds.len() - 1]);
    table.cost(
        &format!("A new machine in another namespace, during the {machines}"),
        "has its image within 2 s",
        format!(
            "{slowest:.1} s, the slowest of {count}; the median is {:.1} s",
            seconds[count / 2]
        ),
        slowest <= 2.0,
    );

    let written = |subresource: &str| {
        first(&|it| {
            let target = &it.object_ref;
            it.is_the_providers() && target.name == "stuck" && target.subresource == subresource
        })
        .unwrap()
    };
    let (finalizer, report) = (written(""), written("status"));
    let seconds = report.seconds_after(finalizer);
    table.remark(format!("it was {:.1} s old by then", report.seconds_after(creation("stuck"))));
    table.cost(
        "A machine among them that has no bootstrap data says so",
        "after 10 s, and a second to write it",
        format!("{seconds:.1} s after it got its finalizer"),
        seconds <= 11.0,
    );
}
