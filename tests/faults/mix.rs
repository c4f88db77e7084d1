//! Machines come and go at random, under every fault at once.

use std::time::Duration;

use fastrand::Rng;
use kube::api::DeleteParams;
use tokio::time::sleep;

use crate::api_proxy::Fault;
use crate::rig::Rig;
use crate::service_proxy::{Mood, SERVICES};
use crate::{random, sandbox, size};
use ferrule_harness::*;

tests! {
    a_random_mix_ends_with_every_machine_ready_or_gone => sandbox(),
}

async fn a_random_mix_ends_with_every_machine_ready_or_gone(t: &T) {
    let (rig, mut random) = (Rig::start(t).await, random());
    let (hosts, steps) = size((8, 80), (50, 1200));
    t.site(hosts).await;
    let mut machines = Vec::new();
    let run = async {
        for step in 0..steps {
            match random.usize(..10) {
                0..4 if machines.len() < hosts => {
                    machines.push(format!("m{step}"));
                    t.add_machine(&format!("m{step}"), json!({})).await;
                }
                0..6 if !machines.is_empty() && random.bool() => {
                    let machine = machines.swap_remove(random.usize(..machines.len()));
                    delete(t, &machine, random.bool()).await;
                }
                6 => t.pause(random.u8(..4) == 0).await,
                _ => disturb(&rig, &mut random).await,
            }
            if step % size(80, 400) == 60 {
                restart_the_api_server(t).await;
            }
            sleep(Duration::from_millis(random.u64(..300))).await;
        }
        rig.heal();
        t.pause(false).await;
        rig.exactly_these_run(&machines).await;
        rig.finish().await;
    };
    rig.crashing(run).await;
    eprintln!("{steps} steps, {} crashes, {} writes", rig.restarts.get(), t.writes().len());
}

/// Both objects, as Cluster API may not have linked them yet.
pub async fn delete(t: &T, machine: &str, in_foreground: bool) {
    let params =
        if in_foreground { DeleteParams::foreground() } else { DeleteParams::background() };
    for kind in [MACHINE, METAL3_MACHINE] {
        match kind.api(&t.client, &t.ns).delete(machine, &params).await {
            Err(kube::Error::Api(status)) if status.is_not_found() => {}
            outcome => drop(outcome.unwrap()),
        }
    }
}

pub async fn disturb(rig: &Rig<'_>, random: &mut Rng) {
    let service = random.usize(..SERVICES.len());
    match random.usize(..10) {
        0 => rig.heal(),
        1 => rig.api.expire_watches(),
        2 => rig.api.script().lag = Duration::from_millis(random.u64(..2000)),
        3 => rig.t.server(&format!("ferrule-{}", SERVICES[service])).kill().await,
        4..7 => {
            let mood =
                random.choice([Mood::Hung, Mood::Lying, Mood::Honest, Mood::Honest, Mood::Honest]);
            rig.services.moods[service].send_replace(mood.unwrap());
        }
        _ => {
            let mut random = random.fork();
            rig.api.script().on_write = Box::new(move || match random.usize(..100) {
                0 => Some(Fault::Crash { is_answered: random.bool() }),
                1..6 => Some(Fault::LoseReply),
                6..9 => {
                    Some(Fault::LandLate(Duration::from_millis(random.u64(..size(1500, 20_000)))))
                }
                9..18 => random.choice([409, 429, 500]).map(Fault::Refuse),
                _ => None,
            });
        }
    }
}

async fn restart_the_api_server(t: &T) {
    t.server("kube-apiserver").kill().await;
    eventually("the API server and its webhooks", async || t.try_apply(template("t")).await).await;
}
