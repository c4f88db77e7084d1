//! An owner of hosts and its tenants, each a user with rights in its own namespace only.

use kube::{api::ListParams, config::Kubeconfig};

use super::*;

pub const NOT_SHARED: &str = "is not shared with";

/// A HostDeployPolicy with this `hostClaimNamespaces`.
pub fn policy(name: &str, allowed: Value) -> Value {
    with_spec(HOST_POLICY, name, Value::from_iter([("hostClaimNamespaces", allowed)]))
}

/// A patch for a Metal3Machine that takes its host from this namespace.
pub fn hosts_of(owner: &str) -> Value {
    json!({"spec": {"hostSelector": {"inNamespace": owner}}})
}

/// A tenant's pool, which draws on the pool `p` of this namespace.
pub fn pool_from(name: &str, owner: &str) -> Value {
    let spec = json!({"namePrefix": name, "sharedFrom": {"namespace": owner, "name": "p"}});
    with_spec(IP_POOL, name, spec)
}

/// Two tenants with cluster `c`, template `t` and pool `p`, which is the owner's.
pub struct Parties {
    pub owner: T,
    pub a: T,
    pub b: T,
}

impl Parties {
    /// The test's namespace owns this many hosts and a pool, and shares both with the two tenants.
    pub async fn start(t: &T, hosts: usize) -> Self {
        let [a, b] = t.tenant_names();
        let (owner, a, b) = tokio::join!(t.confined(&t.ns), t.confined(&a), t.confined(&b));
        owner.apply(policy("teams", json!({"names": t.tenant_names()}))).await;
        owner.apply(pool("p").with(json!({"spec": {"sharedWith": t.tenant_names()}}))).await;
        for tenant in [&a, &b] {
            tenant.add_cluster("c", json!({})).await;
            tenant.apply(pool_from("p", &t.ns)).await;
            tenant.apply(template("t")).await;
        }
        owner.add_hosts(hosts).await;
        Self { owner, a, b }
    }

    /// A patch for a Metal3Machine that takes any of the owner's hosts.
    pub fn any(&self) -> Value {
        hosts_of(&self.owner.ns)
    }

    /// A patch for a Metal3Machine that names one of them.
    pub fn on(&self, host: &str) -> Value {
        self.any().with(self.owner.on(host))
    }

    /// Deletes every machine, and waits until nothing of any is left in the three namespaces.
    pub async fn retire_all(&self) {
        for tenant in [&self.a, &self.b] {
            for machine in tenant.names(MACHINE).await {
                tenant.try_delete(MACHINE, &machine, &[]).await;
            }
        }
        for party in [&self.a, &self.b, &self.owner] {
            party.holds_nothing().await;
        }
    }
}

impl T {
    pub fn tenant_names(&self) -> [String; 2] {
        ["a", "b"].map(|it| format!("{}-{it}", self.ns))
    }

    /// A user who may do anything in this namespace, and nothing outside it.
    pub async fn confined(&self, namespace: &str) -> Self {
        let (mut t, user) = (self.in_namespace(namespace).await, format!("user-of-{namespace}"));
        let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]);
        t.apply(object(ROLE, "all").with(json!({"rules": rules}))).await;
        let subjects = json!([{"kind": "User", "name": user}]);
        let binding = json!({"roleRef": reference(ROLE, "all"), "subjects": subjects});
        t.apply(object(ROLE_BINDING, "all").with(binding)).await;

        let admin = std::fs::read_to_string(self.sandbox.kubeconfig()).unwrap();
        let mut config: Value = serde_saphyr::from_str(&admin).unwrap();
        config["users"][0]["user"]["as"] = json!(user);
        t.kubeconfig = self.sandbox.dir().join(".ferrule-state").join(user);
        std::fs::write(&t.kubeconfig, config.to_string()).unwrap();
        t.client = Sandbox::connect(Kubeconfig::read_from(&t.kubeconfig).unwrap()).await;
        eventually("the binding to take effect", async || t.try_list(HOST).await).await;
        let elsewhere = HOST.api(&t.client, "default").list(&ListParams::default()).await;
        assert!(matches!(elsewhere, Err(kube::Error::Api(it)) if it.code == 403));
        t
    }

    /// The address that a machine's networkData has, once it runs.
    pub async fn runs_at(&self, machine: &str) -> String {
        self.running(machine).await;
        let data = self.secret(&format!("{machine}-networkdata"), "networkData").await;
        data.text("/networks/0/ip_address").to_owned()
    }
}
