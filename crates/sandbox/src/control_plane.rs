//! The real etcd, API server and controller manager.

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::{Client, config::Kubeconfig};
use serde_json::json;

use crate::{
    Error,
    folder::{KUBECONFIG_HEADER, Layout},
    kind,
    pki::{ADMINS, Authority, Identity, LOOPBACK, new_key},
    probe::Handshake,
    process::{Command, Supervisor},
    programs::{API_SERVER, CONTROLLER_MANAGER, ETCD},
    tools::Tools,
};

/// A running API server, and the authority that makes its users.
pub struct ControlPlane {
    authority: Authority,
    port: u16,
    admin: Client,
}

impl ControlPlane {
    /// Starts etcd and the API server.
    pub async fn start(
        supervisor: &Supervisor,
        layout: &Layout,
        tools: &Tools,
    ) -> Result<Self, Error> {
        // With an authority of its own, etcd takes no certificate of an API user.
        let storage = Authority::new("etcd")?.program(ETCD, LOOPBACK)?;
        let handshake = Handshake::new(&storage)?;
        let storage = storage.write(layout, ETCD)?;
        let etcd = |port| {
            Command::new(&tools.etcd)
                .flag("data-dir", layout.state().join("etcd"))
                .flag("listen-client-urls", format!("https://127.0.0.1:{port}"))
                .flag("advertise-client-urls", format!("https://127.0.0.1:{port}"))
                .flag("cert-file", &storage.cert)
                .flag("key-file", &storage.key)
                .flag("trusted-ca-file", &storage.ca)
                // It has no peers, but insists on listening for them.
                .flag("listen-peer-urls", "https://127.0.0.1:0")
                .flag("peer-cert-file", &storage.cert)
                .flag("peer-key-file", &storage.key)
                .flag("peer-trusted-ca-file", &storage.ca)
                .args([
                    "--client-cert-auth",
                    "--peer-client-cert-auth",
                    "--enable-grpc-gateway=false",
                ])
                .args([
                    "--unsafe-no-fsync",
                    "--heartbeat-interval=50",
                    "--election-timeout=250",
                    "--logger=zap",
                ])
        };
        let etcd_port = supervisor.listen(ETCD, etcd, |port| handshake.succeeds(port)).await?;

        let authority = Authority::new("Kubernetes")?;
        let serving = authority.program(API_SERVER, LOOPBACK)?.write(layout, API_SERVER)?;
        let tokens = new_key()?;
        let token_key = layout.write_state("tokens.key", &tokens.serialize_pem())?;
        let token_public_key = layout.write_state("tokens.pub", &tokens.public_key_pem())?;
        let audit_policy =
            layout.write_state("audit-policy.yaml", include_str!("audit-policy.yaml"))?;
        let api_server = |port: u16| {
            Command::new(&tools.api_server)
                .flag("etcd-servers", format!("https://127.0.0.1:{etcd_port}"))
                .flag("etcd-certfile", &storage.cert)
                .flag("etcd-keyfile", &storage.key)
                .flag("etcd-cafile", &storage.ca)
                .flag("bind-address", "127.0.0.1")
                .flag("secure-port", port.to_string())
                .flag("advertise-address", "127.0.0.1")
                .flag("endpoint-reconciler-type", "none")
                .flag("service-cluster-ip-range", "10.96.0.0/24")
                // Or a webhook that names a Service would be dialled at its cluster IP, off loopback.
                .flag("enable-aggregator-routing", "true")
                .flag("tls-cert-file", &serving.cert)
                .flag("tls-private-key-file", &serving.key)
                .flag("client-ca-file", &serving.ca)
                .flag("anonymous-auth", "false")
                .flag("authorization-mode", "RBAC")
                .flag("service-account-issuer", "https://kubernetes.default.svc")
                .flag("service-account-signing-key-file", &token_key)
                .flag("service-account-key-file", &token_public_key)
                // No controller here would make a Pod's service account, or lift a new Node's taint.
                .flag("disable-admission-plugins", "ServiceAccount,TaintNodesByCondition")
                .flag("enable-priority-and-fairness", "false")
                .flag("audit-policy-file", &audit_policy)
                .flag("audit-log-path", layout.audit_log())
                // In megabytes: the log is never rotated away under a reader.
                .flag("audit-log-maxsize", "1000000")
        };
        let user = authority.user("sandbox", ADMINS)?;
        let (user, handshake) = (&user, &Handshake::new(&user)?);
        let ready = |port| async move {
            handshake.readyz(port).await && has_default_namespace(port, user).await
        };
        let port = supervisor.listen(API_SERVER, api_server, ready).await?;
        Ok(Self { admin: client(port, user).await?, authority, port })
    }

    /// Starts garbage collection and namespace deletion, and sees the former work.
    ///
    /// Call it after the CRDs are served: the collector looks for new kinds only every 30 seconds.
    pub async fn start_collector(
        &self,
        supervisor: &Supervisor,
        layout: &Layout,
        tools: &Tools,
        counts_quotas: bool,
    ) -> Result<(), Error> {
        let kubeconfig = self.kubeconfig("system:kube-controller-manager", ADMINS)?;
        let command = Command::new(&tools.controller_manager)
            .flag(
                "kubeconfig",
                layout.write_state("kube-controller-manager.kubeconfig", &kubeconfig)?,
            )
            .flag(
                "controllers",
                format!(
                    "garbagecollector,namespace{}",
                    if counts_quotas { ",resourcequota" } else { "" }
                ),
            )
            .args([
                "--leader-elect=false",
                "--secure-port=0",
                "--kube-api-qps=1000",
                "--kube-api-burst=2000",
            ]);
        let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "0"});
        let metadata = json!({"name": "garbage", "ownerReferences": [owner]});
        crate::apply(
            &self.admin,
            "default",
            &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}),
        )
        .await?;
        let config_maps = kind::CONFIG_MAP.api(&self.admin, "default");
        let collected = || async { matches!(config_maps.get_opt("garbage").await, Ok(None)) };
        supervisor.start(CONTROLLER_MANAGER, command, collected).await
    }

    /// The sandbox's own client.
    pub fn admin(&self) -> Client {
        self.admin.clone()
    }

    /// A new client for an administrator called `user`.
    pub async fn client(&self, user: &str) -> Result<Client, Error> {
        client(self.port, &self.authority.user(user, ADMINS)?).await
    }

    /// A self-contained kubeconfig.
    pub fn kubeconfig(&self, user: &str, group: &str) -> Result<String, Error> {
        Ok(kubeconfig(self.port, &self.authority.user(user, group)?))
    }
}

/// `/readyz` does not wait for it.
async fn has_default_namespace(port: u16, user: &Identity) -> bool {
    let Ok(client) = client(port, user).await else { return false };
    kind::NAMESPACE.api(&client, "").get("default").await.is_ok()
}

async fn client(port: u16, user: &Identity) -> Result<Client, Error> {
    let file = Kubeconfig::from_yaml(&kubeconfig(port, user)).map_err(Error::client)?;
    let config = ferrule_api::kubeconfig::load(file).await.map_err(Error::client)?;
    Client::try_from(config).map_err(Error::client)
}

fn kubeconfig(port: u16, user: &Identity) -> String {
    kubeconfig_for(&format!("https://127.0.0.1:{port}"), user)
}

/// A self-contained kubeconfig for the URL `server`.
pub fn kubeconfig_for(server: &str, user: &Identity) -> String {
    let [cert, key, ca] = [&user.cert, &user.key, &user.ca].map(|pem| BASE64_STANDARD.encode(pem));
    format!(
        "{KUBECONFIG_HEADER}\
apiVersion: v1
kind: Config
current-context: sandbox
contexts:
- name: sandbox
  context:
    cluster: sandbox
    user: sandbox
clusters:
- name: sandbox
  cluster:
    server: {server}
    certificate-authority-data: {ca}
users:
- name: sandbox
  user:
    client-certificate-data: {cert}
    client-key-data: {key}
"
    )
}
