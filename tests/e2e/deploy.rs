//! What `deploy/` installs. No pod runs here: `tests/pods` does that.

mod kustomize;
mod lifecycle;
pub mod programs;
mod promises;

use std::{fs, path::Path, process::Stdio};

use ferrule_proto::selector::v1::{SelectRequest, host_selector_client::HostSelectorClient};
use ferrule_service::{Channel, TlsArgs};

use self::{
    kustomize::{CRDS, Checkout, Rendered},
    lifecycle::the_records_outlast_delete_install_prune_and_uninstall,
};
use ferrule_harness::*;

tests! {
    an_uninstall_wipes_nothing_and_every_overlay_applies => own(),
    // It takes the reconciler's rights away, and one that loses its Lease restarts its webhooks.
    the_records_outlast_delete_install_prune_and_uninstall => own().arg("--leader-elect=false");
    standalone:
    every_overlay_keeps_the_promises,
    openshift_gets_two_servers_and_no_crd_webhook_or_fixed_user,
    the_shipped_arguments_and_certificates_let_only_the_reconciler_call,
}

const HOME: &str = "ferrule-system";

async fn an_uninstall_wipes_nothing_and_every_overlay_applies(t: &T) {
    let checkout = Checkout::new().await;
    let kubectl = async |args: &[&str]| checkout.kubectl(&t.sandbox.kubeconfig(), args).await;
    t.site(1).await;
    t.add_machine("m", json!({})).await;
    t.running("m").await;
    add_stand_ins(t).await;
    let before = t.get(HOST, "h0").await;

    // The worst way: with the CRDs, and under a reconciler that lives through it. Once it has its
    // rights back, and the CRDs that have already gone, it lets every object go.
    for folder in ["deploy", CRDS] {
        kubectl(&["delete", "--wait=false", "--ignore-not-found", "-k", folder]).await;
    }
    t.gone(NAMESPACE, HOME).await;
    kubectl(&["apply", "-k", "deploy/rbac"]).await;
    let apply = ["apply", "--warnings-as-errors", "--validate=strict"];
    let apply_all = async |items: Vec<&Value>| {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        fs::write(checkout.path().join("list.json"), list.to_string()).unwrap();
        kubectl(&[&apply[..], &["-f", "list.json"]].concat()).await;
    };
    let shipped = checkout.render(CRDS).await.objects;
    eventually("the old CRDs to go", async || {
        let crds = t.list(CRD).await;
        let is_gone = |crd: &&Value| crds.iter().all(|it| it.name() != crd.name());
        let gone: Vec<_> = shipped.iter().filter(is_gone).collect();
        if !gone.is_empty() {
            apply_all(gone).await;
        }
        crds.iter().find(|it| it.is_deleting()).map_or(Ok(()), |it| Err(it.name().to_owned()))
    })
    .await;

    for folder in [CRDS, "deploy"] {
        kubectl(&[&apply[..], &["-k", folder]].concat()).await;
    }
    assert!(t.names(METAL3_MACHINE).await.is_empty());
    t.settled().await;
    let after = t.get(HOST, "h0").await;
    assert_eq!(after["spec"], before["spec"]);
    assert_eq!(after.text("/status/provisioning/state"), "provisioned");

    let home = t.in_namespace(HOME).await;
    for rendered in checkout.render_all().await {
        apply_all(rendered.objects.iter().collect()).await;
        pods_are_admitted(&home, &rendered).await;
    }
    t.tolerate(Rule::OrphanHost);
}

/// The other projects' kinds that the overlays use. `tests/interop` has cert-manager's real schemas.
async fn add_stand_ins(t: &T) {
    for (group, kinds) in [
        ("cert-manager.io", ["Issuer", "Certificate"]),
        ("monitoring.coreos.com", ["PodMonitor", "PrometheusRule"]),
    ] {
        for kind in kinds {
            let crd = stand_in(group, kind);
            t.apply(crd.clone()).await;
            t.condition(CRD, crd.name(), "Established", "", "").await;
        }
    }
}

fn stand_in(group: &str, kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let spec = json!({
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": open}}],
    });
    with_spec(CRD, &format!("{plural}.{group}"), spec)
}

/// Pod Security only warns of a Deployment. It is the Pod that it refuses.
async fn pods_are_admitted(home: &T, rendered: &Rendered) {
    for deployment in rendered.all("Deployment") {
        let pod = with_spec(POD, deployment.name(), deployment.at("/spec/template/spec").clone());
        home.post(&pod, &[STRICT, DRY_RUN]).await.accepted();
        // The `baseline` level would allow this one.
        let lax = pod.with(json!({"spec": {"securityContext": {"seccompProfile": null}}}));
        let reply = home.post(&lax, &[DRY_RUN]).await;
        assert!(reply.message().contains("violates PodSecurity \"restricted"), "{reply:?}");
    }
}

async fn every_overlay_keeps_the_promises() {
    for rendered in Checkout::new().await.render_all().await {
        let broken = promises::broken(&rendered);
        assert!(broken.is_empty(), "{}: {broken:#?}", rendered.folder);
    }
}

async fn openshift_gets_two_servers_and_no_crd_webhook_or_fixed_user() {
    let rendered = Checkout::new().await.render("deploy/openshift").await;
    let names = |kind| rendered.all(kind).map(Json::name).collect::<Vec<_>>();
    assert_eq!(names("Deployment"), ["ferrule-host-selector", "ferrule-reconciler"]);
    assert_eq!(names("Secret"), ["ferrule-host-selector-tls", "ferrule-reconciler-tls"]);
    for kind in ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"] {
        assert_eq!(names(kind), ["ferrule-openshift"], "{kind}");
    }
    let text = json!(rendered.objects).to_string().to_lowercase();
    for word in ["customresourcedefinition", "webhook", "runasuser", "fsgroup"] {
        assert!(!text.contains(word), "{word}");
    }
    assert!(rendered.args("ferrule-reconciler").contains(&"--front-end=openshift"));
}

async fn the_shipped_arguments_and_certificates_let_only_the_reconciler_call() {
    let overlay = "deploy/overlays/own-certificates";
    let (ours, theirs) = (Checkout::new().await, Checkout::new().await);
    let (rendered, foreign) = (ours.render(overlay).await, theirs.render(overlay).await);
    let mount = |checkout: &Checkout, rendered: &Rendered, server: &str| {
        let root = checkout.path().join(server);
        rendered.mount_secrets(server, &root);
        root
    };

    let root = mount(&ours, &rendered, "ferrule-host-selector");
    let args = rendered.args("ferrule-host-selector").into_iter().map(|arg| {
        match arg.split_once('=').unwrap() {
            (flag, value) if value.starts_with("[::]:") => format!("{flag}=127.0.0.1:0"),
            (flag, path) => format!("{flag}={}{path}", root.display()),
        }
    });
    // A test can resolve no Service's name, so the certificate has to have another.
    ours.reissue_for_loopback(&root.join("etc/ferrule/grpc"));
    let log = root.join("log");
    let mut command = tokio::process::Command::from(ferrule());
    command.args(["serve", "host-selector", "--log-format=json"]).args(args).kill_on_drop(true);
    command.env_remove("RUST_LOG").stdout(Stdio::null()).stderr(fs::File::create(&log).unwrap());
    let _server = command.spawn().unwrap();
    let url = eventually("the server to listen", async || {
        let text = fs::read_to_string(&log).unwrap();
        let mut lines = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let line = lines.find(|line| line["message"] == "serving" && line["tls"] == true);
        line.map(|line| format!("https://{}", line.text("/address"))).ok_or(text.clone())
    })
    .await;

    let call = async |caller: &Path| {
        let tls = TlsArgs {
            tls_cert: Some(caller.join("etc/ferrule/grpc/tls.crt")),
            tls_key: Some(caller.join("etc/ferrule/grpc/tls.key")),
            tls_ca: Some(root.join("etc/ferrule/grpc/ca.crt")),
            ..TlsArgs::default()
        };
        let mut client = HostSelectorClient::new(Channel::new(&url, &tls).unwrap());
        client.select(SelectRequest::default()).await
    };
    let reconciler = mount(&ours, &rendered, "ferrule-reconciler");
    call(&reconciler).await.unwrap();
    call(&mount(&ours, &rendered, "ferrule-ipam")).await.unwrap_err();
    call(&mount(&theirs, &foreign, "ferrule-reconciler")).await.unwrap_err();
    call(&reconciler).await.unwrap();
}
