//! The real CAPM3 and its IP address manager, in a sandbox that has nothing of Ferrule.
//!
//! Each has its release's own CRDs, webhooks and rights. `tests/bench/run` builds the programs and
//! renders their manifests, into the folder that `FERRULE_PROGRAMS` names.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Child;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::api::PostParams;

use crate::rig::Rig;
use ferrule_harness::*;

pub const PROGRAMS: [&str; 2] = ["cluster-api-provider-metal3", "ip-address-manager"];

/// For each of [`PROGRAMS`], the flags that lift its rate limits and run 100 reconciles at a time.
pub const TUNED: [&str; 2] = [
    "--kube-api-qps=100000 --kube-api-burst=100000 \
     --clustercache-client-qps=100000 --clustercache-client-burst=100000 \
     --metal3machine-concurrency=100 --metal3data-concurrency=100 --metal3datatemplate-concurrency=100 \
     --metal3cluster-concurrency=100 --metal3labelsync-concurrency=100 \
     --metal3machinetemplate-concurrency=100 --metal3remediation-concurrency=100",
    "--kube-api-qps=100000 --kube-api-burst=100000 --ippool-concurrency=100",
];
pub const AS_SHIPPED: [&str; 2] = ["", ""];

/// A running program, until this is dropped.
pub struct Program(Child);

pub async fn start(flags: [&str; 2]) -> (Rig, Vec<Program>) {
    let interfaces = fs::read_to_string("/proc/self/net/route").unwrap();
    assert_eq!(
        interfaces.lines().count(),
        1,
        "CAPM3's webhooks listen on every interface: use tests/bench/run, which leaves it only loopback"
    );
    let manifests = PROGRAMS.map(|name| {
        let text = fs::read_to_string(folder().join(name).with_extension("yaml")).unwrap();
        ferrule_sandbox::parse_manifest(name, &text).unwrap()
    });
    // The garbage collector has to know them from its start.
    let crds = manifests.iter().flatten().filter(|it| Kind::of(it) == Some(CRD));
    let rig = Rig::with(own().without_ferrule(crds.cloned().collect())).await;
    let mut programs = Vec::new();
    for ((name, manifest), flags) in PROGRAMS.into_iter().zip(manifests).zip(flags) {
        programs.push(install(&rig.t, name, manifest, flags).await);
    }
    // The API server takes a moment to use new webhooks, and holds back a changed CRD's creations.
    tokio::time::sleep(std::time::Duration::from_secs(6)).await;
    (rig, programs)
}

fn folder() -> PathBuf {
    std::env::var_os("FERRULE_PROGRAMS").expect("use tests/bench/run, which builds CAPM3").into()
}

async fn install(t: &T, name: &str, manifest: Vec<Value>, flags: &str) -> Program {
    let home = t.sandbox.dir().join(name);
    fs::create_dir(&home).unwrap();
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    fs::write(home.join("tls.crt"), identity.cert.pem()).unwrap();
    fs::write(home.join("tls.key"), identity.signing_key.serialize_pem()).unwrap();
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [port, health] = listeners.map(|it| it.local_addr().unwrap().port());

    let account = manifest.iter().find(|it| Kind::of(it) == Some(SERVICE_ACCOUNT)).unwrap().clone();
    // What the sandbox does not know is of no use in it: Deployments, Services and certificates.
    for mut object in manifest.into_iter().filter(|it| Kind::of(it).is_some()) {
        redirect_webhooks(&mut object, port, &identity.cert.pem());
        ferrule_sandbox::apply(&t.client, "", &object).await.unwrap();
    }
    fs::write(home.join("kubeconfig"), kubeconfig(t, &account).await.to_string()).unwrap();

    let mut command = tethered(&folder().join(name));
    command.env_clear().env("KUBECONFIG", home.join("kubeconfig"));
    command.arg(format!("--webhook-port={port}")).arg("--webhook-cert-dir").arg(&home);
    command.arg(format!("--health-addr=127.0.0.1:{health}")).arg("--diagnostics-address=0");
    command
        .args(flags.split_whitespace())
        .stderr(File::create(home.with_extension("log")).unwrap());
    let program = Program(command.spawn().unwrap());
    fs::write(home.with_extension("pid"), program.0.id().to_string()).unwrap();
    eventually(&format!("{name} to listen"), async || {
        tokio::net::TcpStream::connect(("127.0.0.1", port)).await
    })
    .await;
    program
}

/// Points the admission or conversion webhooks that `object` configures at a port on loopback.
fn redirect_webhooks(object: &mut Value, port: u16, certificate: &str) {
    let webhooks = if Kind::of(object) == Some(CRD) {
        Vec::from_iter(object.pointer_mut("/spec/conversion/webhook"))
    } else {
        object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten().collect()
    };
    for webhook in webhooks {
        let url = format!("https://127.0.0.1:{port}{}", webhook.text("/clientConfig/service/path"));
        webhook["clientConfig"] =
            json!({"url": url, "caBundle": BASE64_STANDARD.encode(certificate)});
    }
}

/// The sandbox's kubeconfig, with a token of this service account.
async fn kubeconfig(t: &T, account: &Value) -> Value {
    let accounts = SERVICE_ACCOUNT.api(&t.client, account.text("/metadata/namespace"));
    let request = json!({"spec": {"expirationSeconds": 86400}});
    let granted: Value = accounts
        .create_subresource("token", account.name(), &PostParams::default(), &request)
        .await
        .unwrap();
    let text = fs::read_to_string(t.sandbox.kubeconfig()).unwrap();
    let mut file = ferrule_sandbox::parse_manifest("the kubeconfig", &text).unwrap().remove(0);
    file["users"][0]["user"] = json!({"token": granted["status"]["token"]});
    file
}

impl Drop for Program {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = (self.0.kill(), self.0.wait());
    }
}
