//! Pools whose provider keeps records of its own.
//!
//! The scenarios share one sandbox. Each has pools of its own, and those that leave the reconciler
//! running take place at the same time.

mod backend;
mod faults;
mod switching;

use std::fs::{self, File};
use std::process::Child;
use std::sync::LazyLock;

use self::backend::{Backend, Fault};
use ferrule_harness::*;

tests! {
    no_lease_is_leaked_or_doubled => own()
        .arg(&A.flag("a", ",timeout=2s,batch=2"))
        .arg(&B.flag("b", ",timeout=2s"))
        .arg(&B.flag("alias", ""))
        .arg(&A.flag("patient", ",timeout=10m")),
    a_provider_is_told_what_else_uses_its_network => own().arg(&A.flag("a", "")),
    a_replaced_default_is_told_to_release_its_leases => own(),
}

const RECONCILER: &str = "ferrule-reconciler";
const PROVIDER: &str = "ferrule.io/provider";

static A: LazyLock<Backend> = LazyLock::new(Backend::start);
static B: LazyLock<Backend> = LazyLock::new(Backend::start);

async fn no_lease_is_leaked_or_doubled(t: &T) {
    tokio::join!(
        Box::pin(machines_outlive_a_switch_and_an_outage_and_leave_nothing(t)),
        Box::pin(an_unknown_provider_is_named(t)),
        Box::pin(faults::all(t)),
        Box::pin(switching::all(t)),
    );
    t.stays_quiet().await;
    check_compares_leases_with_addresses(t).await;
    faults::a_crash_between_the_call_and_the_write_loses_nothing(t).await;
    Box::pin(switching::the_default_changes_and_a_provider_goes_for_good(t)).await;
}

async fn a_provider_is_told_what_else_uses_its_network(t: &T) {
    t.apply(ferrule_harness::pool("near").with(ending_at(100))).await;
    t.lease(ip_claim("near", "near").with(annotated("ipAddress", "192.0.2.100"))).await;
    let endpoint = json!({"spec": {"controlPlaneEndpoint": {"host": "192.0.2.101"}}});
    t.apply(metal3_cluster("c").with(endpoint)).await;
    let spec = json!({"spec": {"separateNetwork": null, "dnsServers": ["192.0.2.102"]}});
    t.apply(pool_on("shared", "a").with(spec)).await;
    assert_eq!(t.lease(ip_claim("shared", "shared")).await, "192.0.2.103");

    A.fail("shared", Fault::Lie(|answer| faults::first(answer).address = "192.0.2.101".into()));
    t.apply(ip_claim("misled", "shared")).await;
    t.condition(IP_CLAIM, "misled", "Ready", "AllocationFailed", "a control-plane endpoint").await;

    // A provider may supply the prefix length, so its lack shows only in an answer.
    A.fail("bare", Fault::Lie(|answer| faults::first(answer).prefix = 0));
    t.apply(pool_on("bare", "a").with(ending_at(199))).await;
    t.apply(ip_claim("bare", "bare")).await;
    t.condition(IP_POOL, "bare", "Ready", "InvalidConfiguration", "spec.pools[0].prefix").await;
    A.fail("bare", Fault::None);
    t.address_of(IP_CLAIM, "bare").await;
}

async fn a_replaced_default_is_told_to_release_its_leases(t: &T) {
    t.skip_admission().await;
    t.server(RECONCILER).stop();
    let (old, new) = (Backend::start(), Backend::start());
    let start = |flags: &[String]| StandIn::start(t, "name=a,", flags);
    let stand_in = start(&[old.flag("default", "")]);
    t.apply(pool("p")).await;
    for claim in ["a", "b", "c"] {
        t.lease(ip_claim(claim, "p")).await;
    }
    drop(stand_in);

    // The claim goes, but the lease is not forgotten while nothing says how to reach its server.
    let stand_in = start(&[new.flag("default", "")]);
    new.holds("p", &[100, 101, 102]).await;
    t.remove(IP_CLAIM, "a").await;
    t.condition(IP_POOL, "p", "AddressesClaimed", "ReleaseFailed", "--ipam-provider").await;
    assert!(old.state().releases.is_empty(), "no flag names it");
    drop(stand_in);

    let stand_in = start(&[new.flag("default", ""), old.flag("former", "")]);
    t.remove(IP_CLAIM, "b").await;
    old.holds("p", &[102]).await;
    new.holds("p", &[102]).await;
    drop(stand_in);

    let stand_in = start(&[new.flag("default", "")]);
    t.remove(IP_CLAIM, "c").await;
    let gone = "ferrule.io/servers-gone";
    t.condition(IP_POOL, "p", "AddressesClaimed", "ReleaseFailed", gone).await;
    let pool = t.get(IP_POOL, "p").await;
    let (_, id) = pool.condition("AddressesClaimed").text("/message").rsplit_once('=').unwrap();
    t.annotate(IP_POOL, "p", gone, id).await;
    new.holds("p", &[]).await;

    // A server that has only moved has the leases already, so its old URL is owed nothing.
    t.lease(ip_claim("d", "p")).await;
    drop(stand_in);
    let moved = Backend::start();
    moved.state().leases.clone_from(&new.state().leases);
    let digest = |it: &Value| it.annotation("ferrule.io/provider-digest").map(str::to_owned);
    let before = t.address_of(IP_CLAIM, "d").await;
    let stand_in = start(&[moved.flag("default", "")]);
    t.wait(IP_ADDRESS, before.name(), |it| digest(it) != digest(&before)).await;
    t.remove(IP_CLAIM, "d").await;
    assert!(t.names(IP_ADDRESS).await.is_empty() && moved.held("p").is_empty());
    drop(stand_in);
    t.server(RECONCILER).resume();
}

/// The scenarios' pools have the same addresses, and nothing to do with each other.
fn pool(name: &str) -> Value {
    ferrule_harness::pool(name).with(json!({"spec": {"separateNetwork": true}}))
}

/// A pool with no ranges.
fn pool_on(name: &str, provider: &str) -> Value {
    let spec = json!({"namePrefix": name, "provider": {"name": provider}, "separateNetwork": true});
    with_spec(IP_POOL, name, spec)
}

async fn switch(t: &T, pool: &str, provider: &str) {
    t.patch(IP_POOL, pool, json!({"spec": {"provider": {"name": provider}}})).await;
}

/// Waits until a pool has `count` addresses, all of which record `provider`, and is ready.
async fn all_record(t: &T, pool: &str, provider: &str, count: usize) {
    eventually(&format!("{count} addresses of {pool} to record {provider}"), async || {
        let mut all = [t.list(IP_ADDRESS).await, t.list(CAPI_IP_ADDRESS).await].concat();
        all.retain(|it| it.name().starts_with(&format!("{pool}-192")));
        let found: Vec<_> = all.iter().map(|it| it.annotation(PROVIDER)).collect();
        if found == vec![Some(provider); count] { Ok(()) } else { Err(format!("{found:?}")) }
    })
    .await;
    t.condition(IP_POOL, pool, "Ready", "Ready", "").await;
}

/// The arguments of the sandbox's reconciler.
fn command_line(t: &T) -> Vec<String> {
    let pid = t.server(RECONCILER).pid().as_raw_nonzero();
    let line = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap();
    line.split_terminator('\0').skip(1).map(str::to_owned).collect()
}

/// A reconciler with further flags, which stands in while the sandbox's own is frozen.
struct StandIn(Child);

impl StandIn {
    /// It leaves out the flags that contain `without`.
    fn start(t: &T, without: &str, flags: &[String]) -> Self {
        let log = t.sandbox.dir().join("ferrule-reconciler.log");
        let mut command = ferrule();
        command
            .args(command_line(t).iter().filter(|flag| !flag.contains(without)))
            .args(["--health-addr=127.0.0.1:0", "--webhook-port=0", "--leader-elect=false"])
            .args(flags)
            .stderr(File::options().append(true).open(log).unwrap());
        Self(command.spawn().unwrap())
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = (self.0.kill(), self.0.wait());
    }
}

async fn machines_outlive_a_switch_and_an_outage_and_leave_nothing(t: &T) {
    let endpoint =
        json!({"controlPlaneEndpoint": null, "controlPlaneEndpointFromPool": {"name": "p"}});
    t.apply(pool("p")).await;
    t.add_cluster("c", json!({"spec": endpoint})).await;
    t.apply(template("t")).await;
    t.add_hosts(2).await;
    t.add_machine("old", json!({})).await;
    t.running("old").await;
    let host = t.host_of("old").await;
    let before = t.get(HOST, &host).await["spec"].clone();

    let provider = json!({"name": "patient", "parameters": {"vrf": "blue"}});
    t.patch(IP_POOL, "p", json!({"spec": {"provider": provider, "pools": null}})).await;
    all_record(t, "p", "patient", 2).await;
    assert_eq!(A.held("p"), [10, 11]);
    t.add_machine("new", json!({})).await;
    t.running("new").await;
    assert!(t.secret_text("new-networkdata", "networkData").await.contains("192.0.2.100"));
    let call =
        A.state().allocations.iter().rfind(|it| it.pool.as_ref().unwrap().name == "p").cloned();
    let (pool, request) = call.map(|it| (it.pool.unwrap(), it.requests[0].clone())).unwrap();
    assert_eq!(pool.provider_parameters["vrf"], "blue");
    assert_eq!((&*request.machine_name, request.host_name), ("new", t.host_of("new").await));

    // A successor has its predecessor's claim name, but a late release of the old key misses it.
    t.remove(MACHINE, "new").await;
    A.holds("p", &[10, 11]).await;
    t.add_machine("next", json!({})).await;
    t.running("next").await;
    let successor = A.requests("p").pop().unwrap();
    assert_eq!((&successor.claim_name, &*successor.machine_name), (&request.claim_name, "next"));
    assert_ne!(successor.lease_key, request.lease_key);
    let released: Vec<_> = A.state().releases.iter().flat_map(|it| it.releases.clone()).collect();
    assert!(
        released.iter().any(|it| it.lease_key == request.lease_key && it.machine_name == "new")
    );
    assert!(released.iter().all(|it| it.lease_key != successor.lease_key));

    // One pool's call hangs, and another's fail. The same provider's other pools go on.
    A.fail("stuck", Fault::Hang);
    t.apply(pool_on("stuck", "patient")).await;
    t.apply(ip_claim("stuck", "stuck")).await;
    A.fail("p", Fault::Down);
    t.apply(ip_claim("p-late", "p")).await;
    t.condition(IP_POOL, "p", "Ready", "ServiceUnavailable", "the patient ipam service").await;
    t.apply(pool_on("free", "patient")).await;
    assert_eq!(t.lease(ip_claim("free", "free")).await, "192.0.2.100");
    t.running("old").await;
    assert_eq!(t.get(HOST, &host).await["spec"], before);
    A.fail("p", Fault::None);
    A.fail("stuck", Fault::None);
    t.remove(IP_CLAIM, "p-late").await;

    // Another's record is left alone.
    A.add("p", "printer", "192.0.2.50");
    tokio::join!(t.remove(MACHINE, "old"), t.remove(MACHINE, "next"));
    t.remove(CLUSTER, "c").await;
    A.holds("p", &[50]).await;
    A.remove("p", "printer");
}

async fn an_unknown_provider_is_named(t: &T) {
    t.apply(pool_on("typo", "bb")).await;
    t.apply(ip_claim("typo-1", "typo")).await;
    t.apply(capi_claim("typo-2", "typo")).await;
    t.condition(IP_POOL, "typo", "Ready", "UnknownProvider", "named bb").await;
    t.condition(IP_CLAIM, "typo-1", "Ready", "AllocationFailed", "named bb").await;
    t.remove(IP_CLAIM, "typo-1").await;
    switch(t, "typo", "b").await;
    assert_eq!(t.address_of(CAPI_IP_CLAIM, "typo-2").await.annotation(PROVIDER), Some("b"));
    t.wait_eq(IP_POOL, "typo", "/status/free", "99").await;
    assert!(A.requests("typo").is_empty());
}

/// The rules that `ferrule check` finds broken, each with its object's name, and its standard error.
async fn check(t: &T, flags: &[String]) -> (Vec<String>, String) {
    let mut command = ferrule();
    command.args(["check", "-o", "json", "--kubeconfig"]).arg(t.sandbox.kubeconfig()).args(flags);
    let output = tokio::process::Command::from(command).output().await.unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    let found: Vec<Value> = serde_json::from_slice(&output.stdout).expect(&errors);
    let found = found.iter().filter(|it| it["severity"] == "Error");
    let found: Vec<_> =
        found.map(|it| format!("{} {}", it.text("/rule"), it.text("/objects/0/name"))).collect();
    assert_eq!(output.status.success(), found.is_empty(), "{errors}");
    (found, errors)
}

async fn check_compares_leases_with_addresses(t: &T) {
    let flags = [A.flag("a", ""), B.flag("b", ""), B.flag("alias", "")];
    let (found, errors) = check(t, &flags).await;
    assert!(found.is_empty(), "the scenarios so far have left {found:?}");
    assert!(errors.contains("patient"), "{errors}");

    let address = t.address_of(CAPI_IP_CLAIM, "typo-2").await;
    B.remove("typo", address.annotation(LEASE).unwrap());
    A.add("typo", "leaked", "192.0.2.7");
    A.fail("lost", Fault::Down);
    let expected =
        ["AddressWithoutLease typo-192-0-2-100", "LeaseWithoutClaim typo", "LeasesUnread lost"];
    assert_eq!(check(t, &flags).await.0, expected);

    A.fail("lost", Fault::None);
    t.annotate(CAPI_IP_ADDRESS, address.name(), "ferrule.io/provider-digest", None).await;
    B.holds("typo", &[100]).await;
    A.remove("typo", "leaked");
    eventually("the remedies to work", async || check(t, &flags).await.0.pop().map_or(Ok(()), Err))
        .await;
}
