//! A reconciler for the test's namespace, with a proxy on each side of it and a watcher beside it.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use tokio::task::JoinSet;

use crate::api_proxy::{ApiProxy, Fault, HeldUp, Script};
use crate::service_proxy::{Mood, ServiceProxies};
use crate::watcher::Watcher;
use ferrule_harness::*;

pub struct Rig<'t> {
    pub t: &'t T,
    pub api: Arc<ApiProxy>,
    pub services: ServiceProxies,
    pub watcher: Watcher,
    pub reconciler: RefCell<Replica>,
    pub restarts: Cell<usize>,
    flags: Vec<String>,
    _tasks: JoinSet<()>,
}

impl<'t> Rig<'t> {
    /// With no leader election, so that a restart need not wait for a Lease.
    pub async fn start(t: &'t T) -> Self {
        Self::with(t, &["--leader-elect=false"]).await
    }

    pub async fn with(t: &'t T, extra: &[&str]) -> Self {
        let (watcher, mut tasks) = (Watcher::start(t).await, JoinSet::new());
        let api = ApiProxy::start(t, &mut tasks).await;
        let services = ServiceProxies::start(t, &mut tasks);
        let kubeconfig = t.sandbox.dir().join(format!("{}.kubeconfig", t.ns));
        std::fs::write(&kubeconfig, &api.kubeconfig).unwrap();
        t.apply(kubeconfig_secret("c", &api.kubeconfig)).await;

        let mut flags =
            vec![format!("--kubeconfig={}", kubeconfig.display()), format!("--namespace={}", t.ns)];
        flags.extend(services.flags.iter().cloned().chain(extra.iter().map(|&flag| flag.into())));
        let reconciler = RefCell::new(Replica::start(t, &t.ns, &flags));
        Self { t, api, services, watcher, reconciler, restarts: Cell::new(0), flags, _tasks: tasks }
    }

    /// Waits until the reconciler that runs now has logged `text`.
    pub fn logs(&self, text: &'static str) -> impl Future<Output = ()> + use<> {
        self.reconciler.borrow().logs(text)
    }

    /// Lets `k - 1` writes pass, and gives the next one `fault`.
    pub fn at_write(&self, k: usize, fault: Fault) {
        let mut count = 0;
        self.api.script().on_write = Box::new(move || {
            count += 1;
            (count == k).then_some(fault)
        });
    }

    /// Kills the reconciler, and starts another.
    pub fn restart(&self) {
        let mut reconciler = self.reconciler.borrow_mut();
        reconciler.kill();
        self.api.script().is_cut_off = false;
        *reconciler = Replica::start(self.t, &self.t.ns, &self.flags);
        self.restarts.set(self.restarts.get() + 1);
    }

    /// Restarts the reconciler, and holds up its next write that has `text`.
    pub async fn retry(&self, text: &'static str) -> HeldUp {
        let write = self.api.hold_up(text);
        self.restart();
        write.await
    }

    /// Runs `work`, and restarts the reconciler whenever a fault calls for its crash.
    pub async fn crashing(&self, work: impl Future<Output = ()>) {
        let supervise = async {
            loop {
                self.api.crashed.notified().await;
                // Time to read an answer, and to try the next write.
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
                self.restart();
            }
        };
        tokio::select! {
            () = work => {}
            () = supervise => {}
        }
    }

    /// Ends every fault. A crash that is due still happens.
    pub fn heal(&self) {
        let mut script = self.api.script();
        *script = Script { is_cut_off: script.is_cut_off, ..Script::default() };
        self.api.stalled.send_replace(false);
        for mood in &self.services.moods {
            mood.send_replace(Mood::Honest);
        }
    }

    /// Waits until these machines run, and requires that each has a host and an address, and that
    /// nothing else is held.
    pub async fn exactly_these_run(&self, machines: &[String]) {
        let (t, mut addresses) = (self.t, Vec::new());
        for machine in machines {
            t.running(machine).await;
            let data = t.secret(&format!("{machine}-networkdata"), "networkData").await;
            addresses.push(data.text("/networks/0/ip_address").to_owned());
        }
        addresses.sort();
        let stored = |all: &[Value]| {
            let mut stored: Vec<_> = all.iter().map(|it| it.text("/spec/address")).collect();
            stored.sort_unstable();
            stored == addresses
        };
        t.wait_all(IP_ADDRESS, stored).await;
        for kind in [METAL3_MACHINE, DATA_CLAIM, DATA, IP_CLAIM] {
            t.wait_all(kind, |all| all.len() == machines.len()).await;
        }
        let claimed =
            |all: &[Value]| all.iter().filter(|it| it.at("/spec/consumerRef").is_object()).count();
        t.wait_all(HOST, |all| claimed(all) == machines.len()).await;
    }

    /// Deletes every machine, and requires that nothing is left and nothing was ever wrong.
    pub async fn finish(&self) {
        for machine in self.t.names(MACHINE).await {
            self.t.delete(MACHINE, &machine).await;
        }
        self.t.nothing_is_left().await;
        assert_eq!(self.watcher.breaches(self.t).await, [""; 0]);
        assert!(!self.reconciler.borrow().has_logged("panicked"));
    }
}

/// Machines `m0`, `m1` and so on.
pub async fn add_machines(t: &T, count: usize) -> Vec<String> {
    let names: Vec<_> = (0..count).map(|number| format!("m{number}")).collect();
    futures::future::join_all(names.iter().map(|name| t.add_machine(name, json!({})))).await;
    names
}
