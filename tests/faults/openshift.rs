//! Crashes of the OpenShift front end. The sandbox's own reconciler is frozen.

use ferrule_harness::{
    openshift::{add_host, machine, pod, running},
    *,
};

use crate::api_proxy::Fault;
use crate::rig::Rig;
use crate::{random, size};

tests! {
    a_crash_at_the_kth_write_of_a_machines_life => own().openshift(),
}

const MACHINE: Kind = OPENSHIFT_MACHINE;
const ASKED: &str = "host.metal3.io/external-remediation";

/// The long run tries each k in turn, until no part of a Machine's life has a k-th write.
async fn a_crash_at_the_kth_write_of_a_machines_life(t: &T) {
    t.server("ferrule-reconciler").stop();
    let (rig, mut random) = (Rig::start(t).await, random());
    tokio::join!(add_host(t, 0, json!({})), add_host(t, 1, json!({})));
    let some = vec![(random.usize(1..5), true), (random.usize(3..9), false)];
    let every = (1..100).flat_map(|k| [(k, true), (k, false)]).collect();
    for (k, is_answered) in size(some, every) {
        let restarts = rig.restarts.get();
        rig.crashing(life(t, || rig.at_write(k, Fault::Crash { is_answered }))).await;
        assert_eq!(rig.watcher.breaches(t).await, [""; 0]);
        assert!(!rig.reconciler.borrow().has_logged("panicked"));
        if rig.restarts.get() == restarts {
            assert!(k > 8, "no crash at write {k}");
            eprintln!("crashed {restarts} times, at each write up to {}", k - 1);
            break;
        }
    }
    t.server("ferrule-reconciler").resume();
}

/// Provisioning, both kinds of remediation, and a deletion with a drain. `arm` comes before each.
async fn life(t: &T, arm: impl Fn()) {
    arm();
    t.apply(machine("m")).await;
    let made = running(t, "m").await;
    let node = made.text("/status/nodeRef/name");
    let is_claimed = |host: &&Value| host.at("/spec/consumerRef").is_object();
    t.wait_all(HOST, |all| all.iter().filter(is_claimed).count() == 1).await;
    t.label(NODE, node, "example.com/team", "db").await;
    let is_back = async |old: Value| {
        t.wait(NODE, node, |it| it.uid() != old.uid() && it.label("example.com/team").is_some())
            .await;
        running(t, "m").await;
    };

    let old = t.get(NODE, node).await;
    arm();
    t.annotate(MACHINE, "m", ASKED, "").await;
    is_back(old).await;
    t.wait_eq(MACHINE, "m", "/metadata/annotations", made["metadata"]["annotations"].clone()).await;

    let (old, kind) = (t.get(NODE, node).await, REMEDIATION.v1beta1());
    let owned = json!({"metadata": {"ownerReferences": [made.as_owner()]}});
    arm();
    t.apply(with_spec(kind, "m", json!({"strategy": {"type": "Reboot"}})).with(owned)).await;
    is_back(old).await;
    t.remove(kind, "m").await;

    t.apply(pod("plain", node, 0)).await;
    arm();
    t.remove(MACHINE, "m").await;
    assert_eq!((t.names(POD).await, t.names(NODE).await), (vec![], vec![]));
    for host in t.list(HOST).await {
        let left = ["consumerRef", "customDeploy", "userData"].map(|it| &host["spec"][it]);
        assert!(left.iter().all(|it| it.is_null()), "{host}");
        assert!(
            !host["metadata"]["annotations"].to_string().contains("reboot.metal3.io"),
            "{host}"
        );
    }
}
