//! Two tenants with the same names, on one owner's hosts and pool.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::sleep;

use crate::api_proxy::Fault;
use crate::mix::{delete, disturb};
use crate::rig::Rig;
use crate::{random, sandbox, size};
use ferrule_harness::*;

tests! {
    a_crash_after_every_write_of_two_tenants_that_race_for_a_host => sandbox().with_policies(),
    a_random_mix_of_two_tenants_ends_with_every_machine_ready_or_gone => sandbox().with_policies(),
    a_copy_or_a_proxy_that_is_created_late_is_withdrawn => sandbox().with_policies(),
}

async fn rig(t: &T) -> Rig<'_> {
    t.apply_yaml(include_str!("../../deploy/components/shared-hosts/rbac.yaml")).await;
    Rig::with(t, &["--leader-elect=false", "--namespace=", "--shared-hosts"]).await
}

/// Requires that each machine runs on a host that has its own tenant's data, and that the owner holds
/// nothing else.
async fn exactly_these_run(owner: &T, machines: &[(&T, String)]) {
    for (tenant, name) in machines {
        let address = tenant.runs_at(name).await;
        let host = owner.get(HOST, &tenant.host_of(name).await).await;
        assert_eq!(host.text("/spec/consumerRef/namespace"), tenant.ns);
        let given = owner.secret(host.text("/spec/networkData/name"), "networkData").await;
        assert_eq!(given.text("/networks/0/ip_address"), address);
    }
    for kind in [IP_CLAIM, IP_ADDRESS] {
        owner.wait_all(kind, |all| all.len() == machines.len()).await;
    }
    let copies =
        |all: &[Value]| all.iter().filter(|it| it.label("ferrule.io/copy-of").is_some()).count();
    owner.wait_all(SECRET, |all| copies(all) == 3 * machines.len()).await;
}

/// Each reconciler lives for one write, so the crash comes at every write of every path.
async fn a_crash_after_every_write_of_two_tenants_that_race_for_a_host(t: &T) {
    let (rig, mut random) = (rig(t).await, random());
    let all @ Parties { owner, a, b } = &Parties::start(t, 1).await;
    for tenant in [a, b] {
        tenant.wait_eq(METAL3_CLUSTER, "c", "/status/initialization/provisioned", true).await;
    }
    for is_answered in size(vec![random.bool()], vec![true, false]) {
        rig.api.script().on_write = Box::new(move || Some(Fault::Crash { is_answered }));
        rig.crashing(async {
            join_all([a, b].map(|it| it.add_machine("m", all.any()))).await;
            let host = owner.wait(HOST, "h0", |it| it.at("/spec/consumerRef").is_object()).await;
            let is_first = host.text("/spec/consumerRef/namespace") == a.ns;
            for tenant in if is_first { [a, b] } else { [b, a] } {
                owner.wait_all(IP_CLAIM, |all| all.len() == 1).await;
                owner.wait_all(IP_ADDRESS, |all| all.len() == 1).await;
                owner.host_is("h0", "provisioned").await;
                exactly_these_run(owner, &[(tenant, "m".into())]).await;
                tenant.retire("m").await;
            }
            all.retire_all().await;
            rig.heal();
            // A crash may still be due.
            sleep(Duration::from_millis(200)).await;
        })
        .await;
    }
    eprintln!("{} crashes", rig.restarts.get());
    assert!(rig.restarts.get() > 50);
    rig.finish().await;
}

async fn a_random_mix_of_two_tenants_ends_with_every_machine_ready_or_gone(t: &T) {
    let (rig, mut random) = (rig(t).await, random());
    let (hosts, steps) = size((6, 70), (30, 900));
    let all @ Parties { owner, a, b } = &Parties::start(t, hosts).await;
    let (mut machines, mut counts) = (Vec::new(), [0; 2]);
    let run = async {
        for _ in 0..steps {
            let which = random.usize(..2);
            let tenant = [a, b][which];
            match random.usize(..10) {
                0..4 if machines.len() < hosts => {
                    let name = format!("m{}", counts[which]);
                    counts[which] += 1;
                    tenant.add_machine(&name, all.any()).await;
                    machines.push((tenant, name));
                }
                0..6 if !machines.is_empty() && random.bool() => {
                    let (tenant, name) = machines.swap_remove(random.usize(..machines.len()));
                    delete(tenant, &name, random.bool()).await;
                }
                6 => tenant.pause(random.u8(..4) == 0).await,
                _ => disturb(&rig, &mut random).await,
            }
            sleep(Duration::from_millis(random.u64(..300))).await;
        }
        rig.heal();
        join_all([a, b].map(|it| it.pause(false))).await;
        exactly_these_run(owner, &machines).await;
        all.retire_all().await;
        rig.finish().await;
    };
    rig.crashing(run).await;
    eprintln!("{steps} steps, {} crashes", rig.restarts.get());
}

async fn a_copy_or_a_proxy_that_is_created_late_is_withdrawn(t: &T) {
    let rig = rig(t).await;
    let all @ Parties { owner, a, .. } = &Parties::start(t, 1).await;
    for text in ["ferrule.io/copy-of", "ferrule.io/claimed-for"] {
        let write = rig.api.hold_up(text);
        a.add_machine("m", all.any()).await;
        let late = write.await;
        rig.restart();
        exactly_these_run(owner, &[(a, "m".into())]).await;
        all.retire_all().await;

        assert_eq!(rig.api.land(late).await, 201);
        owner.holds_nothing().await;
    }
    rig.finish().await;
}
