//! Every "To do" of `ferrule explain` and `ferrule check`, followed to the letter.
//!
//! A remedy's commands are run as they are printed, by the real kubectl. One without commands is
//! done by the test.

pub mod check;
pub mod cluster;
pub mod data;
pub mod deletion;
pub mod hosts;
pub mod nodes;

use ferrule_explain::Action;

use ferrule_harness::*;

tests! {
    ten_typical_mistakes_are_undone_by_the_commands_own_advice;
    standalone:
    every_action_is_followed,
}

/// Follows the advice of `ferrule explain`.
pub trait Advised {
    /// Waits until `explain` names the cause and offers the action, and returns that remedy.
    async fn told(&self, machine: &str, cause: &str, action: Action) -> Value;
    /// Runs the remedy's commands, with `blanks` filled in.
    async fn follow(&self, machine: &str, cause: &str, action: Action, blanks: &[(&str, &str)]);
    /// For a remedy that no command can do.
    async fn heed(&self, machine: &str, cause: &str, action: Action, deed: impl Future);
    async fn wiping_only_as_told(&self, remedy: &Value, deed: impl Future);
    /// Adds the available host `name`.
    async fn add_free_host(&self, name: &str, patch: Value);
}

impl Advised for T {
    async fn told(&self, machine: &str, cause: &str, action: Action) -> Value {
        eventually(&format!("{machine} to be told of {cause:?} and {action:?}"), async || {
            let said = self.ferrule(&format!("explain {machine} -o json")).await.json();
            let remedy = said.items("/remedies").iter().find(|it| it["action"] == json!(action));
            let is_it = said.text("/blocker/message").contains(cause);
            remedy.filter(|_| is_it).cloned().ok_or(said)
        })
        .await
    }

    async fn follow(&self, machine: &str, cause: &str, action: Action, blanks: &[(&str, &str)]) {
        let remedy = self.told(machine, cause, action).await;
        let printed = self.ferrule(&format!("explain {machine}")).await.success();
        assert!(!remedy.items("/commands").is_empty(), "{remedy}");
        self.wiping_only_as_told(&remedy, async {
            for command in remedy.items("/commands").iter().map(|it| it.text("")) {
                assert!(printed.contains(command), "{printed}");
                let fill = |line: String, (blank, text): &(&str, &str)| line.replace(blank, text);
                self.shell(&blanks.iter().fold(command.to_owned(), fill), "").await.success();
            }
        })
        .await;
    }

    async fn heed(&self, machine: &str, cause: &str, action: Action, deed: impl Future) {
        let remedy = self.told(machine, cause, action).await;
        assert_eq!(remedy["commands"], json!([]));
        self.wiping_only_as_told(&remedy, deed).await;
    }

    async fn wiping_only_as_told(&self, remedy: &Value, deed: impl Future) {
        let mut running = self.list(HOST).await;
        running.retain(|host| host.text("/status/provisioning/state") == "provisioned");
        let system = |host: &Value| json!([host["spec"]["image"], host["spec"]["customDeploy"]]);
        running.retain(|host| system(host) != json!([null, null]));
        Box::pin(deed).await;
        if remedy["wipes"] == true {
            assert!(remedy.text("/text").contains("This wipes"), "{remedy}");
        } else if !running.is_empty() {
            self.settled().await;
            for host in running {
                let now = self.get(HOST, host.name()).await;
                assert_eq!(system(&now), system(&host), "{remedy}");
            }
        }
    }

    async fn add_free_host(&self, name: &str, patch: Value) {
        self.add_host(name, patch).await;
        self.host_is(name, "available").await;
    }
}

fn spec(spec: Value) -> Value {
    Value::from_iter([("spec", spec)])
}

fn using(template: &str) -> Value {
    spec(json!({"dataTemplate": {"name": template}}))
}

/// The data template `t`, but for its NIC and its pool.
fn template_for(name: &str, nic: &str, pool: &str) -> Value {
    let mut template = template(name);
    let network = &mut template["spec"]["networkData"];
    network["links"]["ethernets"][0]["macAddress"]["fromHostInterface"] = json!(nic);
    network["networks"]["ipv4"][0]["fromPoolRef"]["name"] = json!(pool);
    template
}

/// A Machine's patch for bootstrap data that the user has made.
fn booting_from(secret: &str) -> Value {
    spec(json!({"bootstrap": {"configRef": null, "dataSecretName": secret}}))
}

/// One machine of a new site, whose owner gets everything wrong.
async fn ten_typical_mistakes_are_undone_by_the_commands_own_advice(t: &T) {
    t.add_cluster("c", spec(json!({"controlPlaneEndpoint": null}))).await;
    t.apply(secret("join", "value", "#cloud-config")).await;
    t.apply(template_for("v1", "eth0", "p")).await;
    let selector = |role| spec(json!({"hostSelector": {"matchLabels": {"role": role}}}));
    let mistaken = using("v0").with(selector("wroker")).with(annotated(PAUSED, ""));
    t.add_machine_with("m", booting_from("joni"), mistaken).await;

    t.follow("m", "is paused", Action::Unpause, &[]).await;
    t.follow("m", "infrastructure", Action::SetEndpoint, &[("ADDRESS", "192.0.2.2")]).await;
    let worker = labelled("role", "worker").with(annotated(SIM_HOLD, "available"));
    t.heed("m", "no hosts", Action::AddHost, t.add_free_host("h0", worker)).await;
    let correct = t.patch(METAL3_MACHINE, "m", selector("worker"));
    t.heed("m", "the nearest is role=worker", Action::CorrectSelector, correct).await;
    t.follow("m", "v0 does not exist", Action::UseOtherTemplate, &[("NAME", "v1")]).await;
    t.apply(template_for("v2", "eno1", "lan")).await;
    t.follow("m", "eth0", Action::UseOtherTemplate, &[("NAME", "v2")]).await;
    let only = json!([{"start": "192.0.2.10", "end": "192.0.2.10", "prefix": 24}]);
    let full =
        spec(json!({"prefix": null, "pools": only, "preAllocations": {"other": "192.0.2.10"}}));
    t.heed("m", "lan does not exist", Action::CreatePool, t.apply(pool("lan").with(full))).await;
    let range = [("FIRST", "192.0.2.50"), ("LAST", "192.0.2.59")];
    t.follow("m", "Exhausted", Action::AddRange, &range).await;
    t.follow("m", "Secret joni", Action::CorrectSecretName, &[("NAME", "join")]).await;
    t.wait_eq(HOST, "h0", "/spec/userData/name", "join").await;
    // As when the host's manifest is applied again.
    t.patch(HOST, "h0", spec(json!({"online": false}))).await;
    t.annotate(HOST, "h0", SIM_HOLD, None).await;
    t.follow("m", "online: false", Action::SwitchOn, &[]).await;

    t.running("m").await;
    let said = t.ferrule("explain m").await.success();
    assert!(said.contains("m is ready") && !said.contains(['!', '✗', '·']), "{said}");
}

async fn every_action_is_followed() {
    let sources = [
        include_str!("advice.rs"),
        include_str!("advice/check.rs"),
        include_str!("advice/cluster.rs"),
        include_str!("advice/data.rs"),
        include_str!("advice/deletion.rs"),
        include_str!("advice/hosts.rs"),
        include_str!("advice/nodes.rs"),
    ];
    let words = sources.iter().flat_map(|text| text.split("Action::").skip(1));
    let followed: Vec<_> = words.filter_map(|it| it.split([',', ')']).next()).collect();
    let mut untried = Action::ALL.to_vec();
    untried.retain(|action| !followed.contains(&format!("{action:?}").as_str()));
    assert_eq!(untried, []);
}
