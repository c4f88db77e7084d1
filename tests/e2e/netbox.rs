//! Pools that NetBox backs. It is a stand-in, or under `tests/netbox/run` the real server.

use std::net::TcpListener;
use std::sync::LazyLock;
use std::time::Duration;

use ferrule_ipam_netbox::{Connection, NetBoxArgs};
use ferrule_netbox_testkit::{FIELD, Fault, Method, NetBox, Proxy, Vrf};
use ferrule_proto::ipam::v1::{LeaseRelease, Pool, ReleaseRequest, ipam_client::IpamClient};
use ferrule_service::{CancellationToken, Channel, Server, ServerArgs, TlsArgs};
use tokio::net::TcpStream;

use ferrule_harness::*;

tests! {
    netbox_backs_a_site => own().arg(&provider());
    standalone: the_built_in_server_passes_conformance
}

const PROVIDER: &str = "ferrule.io/provider";

/// The sandbox must know the adapter's port before the test starts the adapter.
static PORT: LazyLock<TcpListener> = LazyLock::new(|| TcpListener::bind("127.0.0.1:0").unwrap());

fn url() -> String {
    format!("http://{}", PORT.local_addr().unwrap())
}

fn provider() -> String {
    format!("--ipam-provider=name=netbox,url={},plaintext=true", url())
}

fn plaintext() -> TlsArgs {
    TlsArgs { plaintext: true, ..TlsArgs::default() }
}

/// Runs the `ferrule` command, and returns whether it succeeded and all that it printed.
async fn command(args: &[&str]) -> (bool, String) {
    let output = tokio::process::Command::from(ferrule()).args(args).output().await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// One sandbox for all, each in its own namespace and VRF.
async fn netbox_backs_a_site(t: &T) {
    let netbox = NetBox::start().await;
    let proxy = Proxy::start(&netbox).await;
    start_adapter(t, &netbox, &proxy).await;
    let (moving, claims) = (t.neighbour().await, t.in_namespace("netbox-claims").await);
    tokio::join!(
        a_machine_has_its_address_in_network_data_and_in_netbox_until_it_is_deleted(t, &netbox),
        a_pool_in_use_moves_to_netbox_with_its_machines_untouched(&moving, &netbox),
    );
    // These disturb every call to NetBox, so they run alone.
    a_late_release_spares_the_successor_and_foreign_records(&claims, &netbox, &proxy).await;
    moving.finish().await;
    claims.finish().await;
}

async fn start_adapter(t: &T, netbox: &NetBox, proxy: &Proxy) {
    let netbox_token_file = t.sandbox.dir().join("netbox-token");
    std::fs::write(&netbox_token_file, &netbox.token).unwrap();
    let args = NetBoxArgs {
        connection: Connection {
            netbox_url: proxy.url.clone(),
            netbox_token_file,
            netbox_ca: None,
            netbox_allow_http: false,
        },
        lease_field: FIELD.into(),
        settle: Duration::from_mins(2),
        allow: Vec::new(),
    };
    let server = Server::bind(&ServerArgs::new(([127, 0, 0, 1], 0).into(), plaintext())).unwrap();
    let address = server.local_addr();
    let service = ferrule_ipam_netbox::server(&args).await.unwrap();
    tokio::spawn(server.serve(service, CancellationToken::new()));
    PORT.set_nonblocking(true).unwrap();
    let port = tokio::net::TcpListener::from_std(PORT.try_clone().unwrap()).unwrap();
    tokio::spawn(async move {
        while let Ok((mut outer, _)) = port.accept().await {
            tokio::spawn(async move {
                let mut inner = TcpStream::connect(address).await?;
                tokio::io::copy_bidirectional(&mut outer, &mut inner).await
            });
        }
    });
}

/// Pool `p`, with no ranges, on 192.0.2.0/24 in a new VRF.
async fn netbox_pool(t: &T, netbox: &NetBox) -> Vrf {
    let vrf = netbox.vrf(true, &["192.0.2.0/24"]).await;
    let provider =
        json!({"name": "netbox", "parameters": {"prefix": "192.0.2.0/24", "vrf": vrf.name}});
    let spec = json!({"namePrefix": "p", "gateway": "192.0.2.1", "provider": provider});
    t.apply(object(IP_POOL, "p").with(json!({"spec": spec}))).await;
    vrf
}

/// The network in a machine's networkData, as its host has it.
async fn network_of(t: &T, machine: &str) -> Value {
    let host = t.get(HOST, &t.host_of(machine).await).await;
    t.secret(host.text("/spec/networkData/name"), "networkData").await["networks"][0].clone()
}

/// `ferrule check`, which also compares the provider's leases with the claims.
async fn check_passes(t: &T) {
    let (kubeconfig, provider) = (t.sandbox.kubeconfig(), provider());
    let args = ["check", "--kubeconfig", kubeconfig.to_str().unwrap(), "-n", &t.ns, &provider];
    eventually("ferrule check to pass", async || match command(&args).await {
        (true, report) if !report.contains("IPAM provider netbox") => Ok(()),
        (_, report) => Err(report),
    })
    .await;
}

async fn a_machine_has_its_address_in_network_data_and_in_netbox_until_it_is_deleted(
    t: &T,
    netbox: &NetBox,
) {
    let vrf = netbox_pool(t, netbox).await;
    netbox.add(&vrf, "192.0.2.2/24").await;
    t.add_cluster("c", json!({})).await;
    t.apply(template("t")).await;
    t.add_hosts(1).await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;

    let network = network_of(t, "m").await;
    assert_eq!(
        [network.text("/ip_address"), network.text("/netmask")],
        ["192.0.2.3", "255.255.255.0"]
    );
    let (claim, record) = (t.list(IP_CLAIM).await.remove(0), netbox.records(&vrf).await.remove(1));
    assert_eq!(record["address"], "192.0.2.3/24");
    assert_eq!(
        record["custom_fields"][FIELD],
        format!("{}/p/{}", t.ns, claim.annotation(LEASE).unwrap())
    );
    assert_eq!(
        record["description"],
        format!("Ferrule: machine m, host h0, claim {}", claim.name())
    );
    t.wait_eq(IP_POOL, "p", "/status/free", "251").await;
    check_passes(t).await;

    t.delete(MACHINE, "m").await;
    t.nothing_is_left().await;
    assert_eq!(netbox.addresses(&vrf).await, ["192.0.2.2/24"]);
    check_passes(t).await;
}

async fn a_pool_in_use_moves_to_netbox_with_its_machines_untouched(t: &T, netbox: &NetBox) {
    t.site(3).await;
    for name in ["m0", "m1"] {
        t.add_machine(name, json!({})).await;
        t.running(name).await;
    }
    let machine_writes = || {
        let kinds = [HOST, METAL3_MACHINE, DATA, SECRET, NODE];
        t.writes().iter().filter(|write| kinds.iter().any(|&kind| write.is(kind))).count()
    };
    let before = eventually("the machines to settle", async || {
        let before = machine_writes();
        tokio::time::sleep(Duration::from_secs(1)).await;
        (before == machine_writes()).then_some(before).ok_or("more writes")
    });
    let before = before.await;

    // Someone has written one of the addresses down by hand, and that holds the pool.
    let vrf = netbox.vrf(true, &["192.0.2.0/24"]).await;
    let by_hand = netbox.add(&vrf, "192.0.2.11/24").await;
    let provider = json!({"name": "netbox", "parameters": {"vrf": vrf.name}});
    t.patch(IP_POOL, "p", json!({"spec": {"provider": provider}})).await;
    t.condition(IP_POOL, "p", "Ready", "RegistrationRefused", &format!("record {by_hand}")).await;
    t.apply(ip_claim("waiting", "p")).await;
    t.wait(IP_CLAIM, "waiting", |claim| claim.condition("Ready")["status"] == "False").await;
    assert_eq!(netbox.addresses(&vrf).await, ["192.0.2.11/24", "192.0.2.10/24"]);

    netbox.call(Method::DELETE, &format!("ipam/ip-addresses/{by_hand}/"), None).await;
    assert_eq!(t.address_of(IP_CLAIM, "waiting").await.text("/spec/address"), "192.0.2.12");
    assert_eq!(netbox.addresses(&vrf).await, ["192.0.2.10/24", "192.0.2.11/24", "192.0.2.12/24"]);
    t.wait_all(IP_ADDRESS, |all| all.iter().all(|it| it.annotation(PROVIDER) == Some("netbox")))
        .await;
    assert_eq!(machine_writes(), before);
    assert_eq!(network_of(t, "m0").await["ip_address"], "192.0.2.10");
    assert_eq!(network_of(t, "m1").await["ip_address"], "192.0.2.11");
    check_passes(t).await;

    // An address that the built-in server gave out is released in NetBox.
    t.remove(MACHINE, "m0").await;
    t.gone(IP_ADDRESS, "p-192-0-2-10").await;
    assert_eq!(netbox.addresses(&vrf).await, ["192.0.2.11/24", "192.0.2.12/24"]);
}

async fn a_late_release_spares_the_successor_and_foreign_records(
    t: &T,
    netbox: &NetBox,
    proxy: &Proxy,
) {
    let vrf = netbox_pool(t, netbox).await;
    proxy.once(Method::POST, Fault::LoseReply);
    assert_eq!(t.lease(ip_claim("a", "p")).await, "192.0.2.2");
    assert_eq!(netbox.addresses(&vrf).await, ["192.0.2.2/24"]);
    let old_key = t.get(IP_CLAIM, "a").await.annotation(LEASE).unwrap().to_owned();

    proxy.always(Method::DELETE, Fault::Answer(503, String::new()));
    t.delete(IP_CLAIM, "a").await;
    t.condition(IP_CLAIM, "a", "Ready", "ReleaseFailed", "").await;
    proxy.mend();
    t.gone(IP_CLAIM, "a").await;
    t.gone(IP_ADDRESS, "p-192-0-2-2").await;

    // The successor has the name and the address, and the old release arrives once more.
    assert_eq!(t.lease(ip_claim("a", "p")).await, "192.0.2.2");
    let successor = netbox.records(&vrf).await;
    let late = LeaseRelease {
        lease_key: old_key,
        claim_name: "a".into(),
        address: "192.0.2.2".into(),
        ..LeaseRelease::default()
    };
    let pool = Some(Pool { namespace: t.ns.clone(), name: "p".into(), ..Pool::default() });
    let mut client = IpamClient::new(Channel::new(&url(), &plaintext()).unwrap());
    let answer = client.release(ReleaseRequest { pool, releases: vec![late] }).await.unwrap();
    assert_eq!(answer.get_ref().results[0].failure, None);
    assert_eq!(netbox.records(&vrf).await, successor);

    // A person replaces the record with one of their own, which then outlasts the claim.
    netbox.call(Method::DELETE, &format!("ipam/ip-addresses/{}/", successor[0]["id"]), None).await;
    let theirs = netbox.add(&vrf, "192.0.2.2/24").await;
    t.remove(IP_CLAIM, "a").await;
    assert_eq!(netbox.records(&vrf).await[0]["id"], theirs);
    check_passes(t).await;
}

async fn the_built_in_server_passes_conformance() {
    use tokio::io::{AsyncBufReadExt, BufReader};

    let mut server = tokio::process::Command::from(ferrule());
    server.args(["serve", "ipam", "--plaintext", "--listen=127.0.0.1:0", "--log-format=json"]);
    server.env("RUST_LOG", "info").stderr(std::process::Stdio::piped()).kill_on_drop(true);
    let mut server = server.spawn().unwrap();
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
    let serving: Value = serde_json::from_str(&log.next_line().await.unwrap().unwrap()).unwrap();
    let endpoint = format!("--endpoint=http://{}", serving.text("/address"));
    let conformance = async |pool: &[&str]| {
        command(&[&["ipam", "conformance", "--plaintext", &endpoint], pool].concat()).await
    };

    let ipv6 = ["--range=2001:db8::10-2001:db8::2f", "--prefix=64", "--dns-server=2001:db8::53"];
    for pool in [&[][..], &ipv6] {
        let (passed, output) = conformance(pool).await;
        let lines: Vec<_> = output.lines().collect();
        let rules = lines.iter().filter_map(|line| line.split_whitespace().nth(1));
        assert!(
            passed && rules.take(lines.len() - 1).eq(ferrule_conformance::rule_names()),
            "{output}"
        );
        assert!(output.ends_with("failed: 0, skipped: 3. Leases left behind: 0.\n"), "{output}");
    }
    let (passed, output) = conformance(&["--range=nonsense"]).await;
    assert!(!passed && output.contains("refuses the pool: ranges[0].subnet"), "{output}");
    server.kill().await.unwrap();
    let (passed, output) = conformance(&[]).await;
    assert!(!passed && output.contains("connection refused"), "{output}");
}
