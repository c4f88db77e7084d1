//! Workload clusters that hang or refuse, and kubeconfigs that change or cannot be trusted.

use k8s_openapi::api::core::v1::ServiceAccount;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use ferrule_harness::*;

tests! {
    a_hanging_cluster_delays_only_its_own_machines_and_no_deletion,
    a_refusing_cluster_is_named_in_the_condition_and_one_event,
    a_missing_or_rotated_kubeconfig_is_picked_up,
    a_kubeconfig_that_would_run_a_program_or_read_a_file_is_refused,
    the_kubeconfig_says_whom_to_trust_and_who_asks,
    a_cluster_behind_a_proxy_is_reached_through_it,
}

const UNAVAILABLE: &str = "WorkloadClusterUnavailable";
const BOOT: &str = "AssociateMetal3MachineMetaData";

async fn a_hanging_cluster_delays_only_its_own_machines_and_no_deletion(t: &T) {
    let mut gate = t.gate("c").await;
    gate.hang().await;
    t.site(3).await;
    t.add_cluster("healthy", json!({})).await;
    for name in ["h0", "h1"] {
        t.add_machine(name, t.on(name)).await;
        t.host_is(name, "provisioned").await;
    }
    t.add_machine_with("other", json!({"spec": {"clusterName": "healthy"}}), json!({})).await;
    t.running("other").await;

    t.delete(MACHINE, "h1").await;
    t.gone(MACHINE, "h1").await;
    assert_eq!(t.names(DATA_CLAIM).await, ["h0", "other"]);
    t.blocked("h0", UNAVAILABLE, &format!("{}: no answer", gate.address)).await;
    gate.pass().await;
    t.running("h0").await;
}

async fn a_refusing_cluster_is_named_in_the_condition_and_one_event(t: &T) {
    let mut gate = t.gate("c").await;
    gate.refuse().await;
    t.site(1).await;
    t.add_machine("m", json!({})).await;
    let cause = format!("{}: Connection refused", gate.address);
    t.blocked("m", UNAVAILABLE, &cause).await;
    t.stays_quiet().await;
    assert!(matches!(&t.events_for(UNAVAILABLE).await[..], [event] if event.contains(&cause)));

    gate.pass().await;
    let joined = t.running("m").await;
    // A machine that has joined stays ready, and keeps its addresses.
    gate.refuse().await;
    t.condition(METAL3_MACHINE, "m", BOOT, "AssociateMetal3MachineMetaDataSuccess", &cause).await;
    assert_eq!(t.running("m").await.at("/status/addresses"), joined.at("/status/addresses"));
}

async fn a_missing_or_rotated_kubeconfig_is_picked_up(t: &T) {
    t.apply(cluster("c").with(annotated(SIM_HOLD, "kubeconfig"))).await;
    t.apply(metal3_cluster("c")).await;
    t.add_hosts(2).await;
    t.add_machine("m", no_template()).await;
    t.blocked("m", UNAVAILABLE, "Secret c-kubeconfig: it does not exist").await;
    let mut gate = t.gate("c").await;
    t.running("m").await;

    // The old connection still works, so only the Secret's change can have brought this about.
    t.apply(kubeconfig_secret("c", "hunter2")).await;
    t.condition(METAL3_MACHINE, "m", BOOT, "", "it is not a kubeconfig").await;
    gate.hang().await;
    t.apply(kubeconfig_secret("c", &t.workload_kubeconfig())).await;
    t.add_machine("next", no_template()).await;
    t.running("next").await;
    assert!(!t.log().iter().any(|line| line.contains("hunter2")));
}

async fn a_kubeconfig_that_would_run_a_program_or_read_a_file_is_refused(t: &T) {
    let folder = tempfile::tempdir().unwrap();
    let (marker, file) = (folder.path().join("ran"), folder.path().join("file"));
    std::fs::write(&file, "example").unwrap();
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [marker]});
    let provider = json!({"name": "gcp", "config": {"cmd-path": "touch", "cmd-args": marker}});

    let good: Value = serde_saphyr::from_str(&t.workload_kubeconfig()).unwrap();
    t.apply(kubeconfig_secret("c", "")).await;
    t.site(1).await;
    t.add_machine("m", no_template()).await;
    for (entry, field, value) in [
        ("/users/0/user", "exec", exec),
        ("/users/0/user", "auth-provider", provider),
        ("/users/0/user", "tokenFile", json!(file)),
        ("/users/0/user", "client-key", json!(file)),
        ("/clusters/0/cluster", "certificate-authority", json!(file)),
    ] {
        let mut kubeconfig = good.clone();
        kubeconfig.pointer_mut(entry).unwrap()[field] = value;
        t.apply(kubeconfig_secret("c", &kubeconfig.to_string())).await;
        t.blocked("m", UNAVAILABLE, &format!("refused, because `{field}`")).await;
    }
    assert!(!marker.exists());

    t.apply(kubeconfig_secret("c", &good.to_string())).await;
    t.running("m").await;
}

async fn the_kubeconfig_says_whom_to_trust_and_who_asks(t: &T) {
    t.apply(object(SERVICE_ACCOUNT, "guest")).await;
    let accounts = kube::Api::<ServiceAccount>::namespaced(t.client.clone(), &t.ns);
    let issued = accounts.create_token_request("guest", &<_>::default(), &<_>::default()).await;
    let token = issued.unwrap().status.unwrap().token;

    let good: Value = serde_saphyr::from_str(&t.workload_kubeconfig()).unwrap();
    let no_authority = good.at("/users/0/user/client-certificate-data");
    let bearer = json!({"token": token, "client-certificate-data": null, "client-key-data": null});
    t.apply(kubeconfig_secret("c", "")).await;
    t.site(1).await;
    t.add_machine("m", no_template()).await;
    let (user, cluster) = ("/users/0/user", "/clusters/0/cluster");
    let apply = async |entry, patch| {
        let mut kubeconfig = good.clone();
        let entry = kubeconfig.pointer_mut(entry).unwrap();
        *entry = entry.take().with(patch);
        t.apply(kubeconfig_secret("c", &kubeconfig.to_string())).await;
    };
    for (entry, patch, cause) in [
        (cluster, json!({"certificate-authority-data": no_authority}), "UnknownIssuer"),
        (cluster, json!({"tls-server-name": "other.example"}), "not valid for name"),
        (user, json!({"as": "nobody"}), "\"nobody\" cannot list"),
        (user, bearer, ":guest\" cannot list"),
    ] {
        apply(entry, patch).await;
        t.blocked("m", UNAVAILABLE, cause).await;
    }
    apply(cluster, json!({"tls-server-name": "localhost"})).await;
    t.running("m").await;
}

async fn a_cluster_behind_a_proxy_is_reached_through_it(t: &T) {
    let mut gate = t.gate("c").await;
    gate.refuse().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (upstream, expected) = (gate.upstream, format!("CONNECT {} ", gate.address));
    let mut kubeconfig: Value =
        serde_saphyr::from_str(&t.secret_text("c-kubeconfig", "value").await).unwrap();
    kubeconfig["clusters"][0]["cluster"]["proxy-url"] =
        format!("http://{}", listener.local_addr().unwrap()).into();
    t.apply(kubeconfig_secret("c", &kubeconfig.to_string())).await;

    let proxy = async {
        let mut tunnels = JoinSet::new();
        loop {
            let (mut client, mut head) =
                (BufReader::new(listener.accept().await.unwrap().0), String::new());
            while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await.unwrap() > 0 {}
            assert!(head.is_empty() || head.starts_with(&expected), "{head}");
            tunnels.spawn(async move {
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                copy_bidirectional(&mut client, &mut TcpStream::connect(upstream).await?).await
            });
        }
    };
    t.site(1).await;
    t.add_machine("m", no_template()).await;
    tokio::select! {
        () = proxy => {}
        _ = t.running("m") => {}
    }
}
