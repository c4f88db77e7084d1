//! The reconciler's webhooks: the shipped configurations, pointed at loopback. And the policy that
//! protects hosts.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Client;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use crate::folder::Layout;
use crate::kind::{IP_CLAIM, Kind, METAL3_CLUSTER};
use crate::pki::{Authority, LOOPBACK};
use crate::process::free_port;
use crate::{Error, apply, parse_manifest, probe};

/// A namespace with this label is passed by the admission webhooks and the policy. Conversion still applies.
pub const SKIP_ADMISSION: &str = "ferrule.io/sim-skip-admission";

const CONFIGURATIONS: [&str; 2] = [
    include_str!("../../../deploy/webhooks/mutating.yaml"),
    include_str!("../../../deploy/webhooks/validating.yaml"),
];

const POLICY: [&str; 2] = [
    include_str!("../../../deploy/webhooks/host-policy.yaml"),
    include_str!("../../../deploy/webhooks/host-policy-binding.yaml"),
];

/// Call it first: an API server looks for new policies only once a second.
pub async fn protect_hosts(client: &Client) -> Result<(), Error> {
    for mut object in parse_manifest("the policy", &POLICY.join("---\n"))? {
        if let Some(constraints) = object.pointer_mut("/spec/matchConstraints") {
            constraints["namespaceSelector"] = unless_skipped();
        }
        apply(client, "", &object).await?;
    }
    Ok(())
}

fn unless_skipped() -> Value {
    json!({"matchExpressions": [{"key": SKIP_ADMISSION, "operator": "DoesNotExist"}]})
}

/// Where the webhooks will listen. The CRDs name that before the reconciler starts.
pub struct Webhooks {
    port: u16,
    /// Keeps other sandboxes off the port until then.
    reservation: Option<TcpListener>,
    certificates: PathBuf,
    ca_bundle: String,
}

impl Webhooks {
    pub fn reserve(layout: &Layout) -> Result<Self, Error> {
        let identity = Authority::new("webhooks")?.program("ferrule-webhook", LOOPBACK)?;
        identity.write(layout, "tls")?;
        let port = free_port().map_err(Error::NoPort)?;
        Ok(Self {
            port,
            reservation: TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok(),
            certificates: layout.state(),
            ca_bundle: BASE64_STANDARD.encode(identity.ca),
        })
    }

    /// Frees the port, and returns the flags that make the reconciler take it.
    pub fn hand_over(&mut self) -> [std::ffi::OsString; 4] {
        self.reservation = None;
        [
            "--webhook-host=127.0.0.1".into(),
            format!("--webhook-port={}", self.port).into(),
            "--webhook-cert-dir".into(),
            self.certificates.clone().into(),
        ]
    }

    /// Ferrule's CRDs, converting here.
    pub fn crds(&self) -> Vec<Value> {
        let mut crds: Vec<Value> = ferrule_api::crds().iter().map(|crd| json!(crd)).collect();
        let webhooks =
            crds.iter_mut().filter_map(|crd| crd.pointer_mut("/spec/conversion/webhook"));
        webhooks.for_each(|webhook| self.redirect(webhook));
        crds
    }

    /// Installs the configurations, and waits until the API server calls all three sorts of webhook.
    pub async fn enable(&self, client: &Client) -> Result<(), Error> {
        for mut configuration in parse_manifest("the webhooks", &CONFIGURATIONS.join("---\n"))? {
            for webhook in configuration["webhooks"].as_array_mut().into_iter().flatten() {
                self.redirect(webhook);
                webhook["namespaceSelector"] = unless_skipped();
                if webhook["failurePolicy"] == "Fail" {
                    // The longest there is, for a small machine that is busy with other work.
                    webhook["timeoutSeconds"] = json!(30);
                }
            }
            apply(client, "", &configuration).await?;
        }
        if probe::until(|| answer(client)).await { Ok(()) } else { Err(Error::NoWebhooks) }
    }

    fn redirect(&self, webhook: &mut Value) {
        let path = webhook["clientConfig"]["service"]["path"].as_str().unwrap_or_default();
        let url = format!("https://127.0.0.1:{}{path}", self.port);
        webhook["clientConfig"] = json!({"url": url, "caBundle": self.ca_bundle});
    }
}

/// Whether dry runs show a default, a conversion and a refusal.
async fn answer(client: &Client) -> bool {
    let try_out = async |kind: Kind, spec: Value| {
        let object = json!({
            "apiVersion": kind.api_version,
            "kind": kind.name,
            "metadata": {"name": "probe"},
            "spec": spec,
        });
        let params = PatchParams::apply("sandbox").dry_run();
        kind.api(client, "default").patch("probe", &params, &Patch::Apply(object)).await
    };
    // Only a conversion to the stored version and back sets the opposite of the default.
    let cluster = try_out(METAL3_CLUSTER.v1beta1(), json!({})).await;
    let claim = try_out(IP_CLAIM, json!({"pool": {}})).await;
    cluster.is_ok_and(|cluster| cluster.data["spec"]["noCloudProvider"] == true)
        && matches!(claim, Err(kube::Error::Api(status)) if status.is_invalid())
}
