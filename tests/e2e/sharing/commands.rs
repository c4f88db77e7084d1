//! What the commands show each party.

use super::*;

tests! {
    each_party_is_told_what_it_may_know => own().sharing();
    standalone:
    the_demo_shows_two_teams_on_one_pool,
    the_examples_render_offline,
}

#[track_caller]
fn has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} in {text}");
}

async fn each_party_is_told_what_it_may_know(t: &T) {
    let all @ Parties { owner, a, b } = &Parties::start(t, 4).await;
    owner.patch(IP_POOL, "p", ending_at(12)).await;
    let mut hosts = Vec::new();
    for tenant in [a, b] {
        tenant.add_deployment("c", "w", for_machines(all.any()["spec"].take())).await;
        hosts.push(tenant.run_member("w", "m").await);
    }
    let as_admin = async |line: &str| t.ferrule(&format!("{line} -n {}", a.ns)).await;

    let listed = owner.ferrule("hosts -o json").await.json();
    let row = listed.items("/hosts").iter().find(|it| it["name"] == hosts[0]).unwrap();
    assert_eq!(
        json!([row["tenant"], row["machine"], row["cluster"], row["reason"]]),
        json!([a.ns, "m", "c", null])
    );
    has(&owner.ferrule("hosts").await.success(), &["TENANT", &a.ns, &b.ns]);
    has(&t.ferrule("hosts").await.success(), &["192.0.2.10", "192.0.2.11"]);
    has(&owner.ferrule(&format!("explain {}", hosts[1])).await.success(), &["Tenant", &b.ns]);
    has(
        &owner.ferrule("explain 192.0.2.11").await.success(),
        &[&format!("for namespace {}", b.ns)],
    );

    let told = a.ferrule("explain m").await.success();
    has(
        &told,
        &[
            "m is ready",
            &format!("from namespace {}", t.ns),
            "192.0.2.10",
            "you may not read namespace",
        ],
    );
    assert!(!told.contains(['✗', '·']) && !told.contains("198.51.100"), "{told}");
    let told = as_admin("explain m").await.success();
    assert!(told.contains("m-bootstrap") && !told.contains(['!', '✗', '·']), "{told}");
    has(&a.ferrule("status").await.success(), &["you may not read namespace"]);
    for party in [owner, a] {
        let checked = party.ferrule("check").await;
        has(&checked.errors, &["what is shared with namespace"]);
        checked.success();
    }
    assert_eq!(
        t.ferrule("check -A").await.success().lines().last(),
        Some("Every invariant holds.")
    );
    has(&t.ferrule("check --capm3 -A").await.output, &["inNamespace", "sharedFrom", "claimed-as"]);

    has(
        &a.ferrule("plan w").await.errors,
        &["you may not list baremetalhosts", "its owner can run"],
    );
    let plan = as_admin("plan w --count 3 -o json").await.json();
    assert_eq!(plan.items("/hosts").len(), 1, "{plan}");
    assert!(!hosts.iter().any(|it| plan.at("/hosts/0/name") == it), "{plan}");
    has(&plan["waiting"].to_string(), &["Exhausted", "4 claimed"]);
    let rollout = as_admin("plan w --rollout -o json").await.json();
    assert_eq!(
        json!([rollout.at("/hosts/0/name"), rollout.at("/hosts/0/disks"), rollout.at("/hosts/1")]),
        json!([hosts[0], "wiped", null])
    );

    owner.patch(HOST, &hosts[0], spec(json!({"online": false}))).await;
    owner.wait_eq(HOST, &hosts[0], "/status/poweredOn", false).await;
    has(&as_admin("status").await.success(), &["is powered off"]);
    has(
        &as_admin("explain m").await.success(),
        &["Ask the owner", &format!("-n {} patch baremetalhost/", t.ns)],
    );

    has(&t.ferrule(&format!("hosts evacuate {}", hosts[1])).await.success(), &["would go to host"]);
    b.gone(MACHINE, "m").await;
    a.running("m").await;
    owner.remove(HOST_POLICY, "teams").await;
    has(&as_admin("plan w").await.output, &["0 of 1", NOT_SHARED]);
}

async fn run(arguments: &str) -> Exit {
    let mut command = tokio::process::Command::from(ferrule());
    command.args(arguments.split(' ')).current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    Exit::of(command, "").await
}

async fn the_demo_shows_two_teams_on_one_pool() {
    let shown = run("demo --shared-hosts").await.success();
    let rows: Vec<_> = shown.lines().filter(|it| it.starts_with("server-")).collect();
    for team in ["team-a", "team-b"] {
        assert_eq!(
            rows.iter().filter(|it| it.contains(team) && it.contains("192.0.2.1")).count(),
            2,
            "{shown}"
        );
    }
    has(&shown, &["Nothing is left"]);
}

async fn the_examples_render_offline() {
    let placed = |text: &str, namespace: &str| {
        let objects = ferrule_sandbox::parse_manifest(namespace, text).unwrap().into_iter();
        objects.map(|it| it.with(json!({"metadata": {"namespace": namespace}}))).collect::<Vec<_>>()
    };
    let team = include_str!("../../../examples/shared-hosts/team.yaml");
    let hardware = placed(include_str!("../../../examples/shared-hosts/hardware.yaml"), "hardware");
    let file = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    let all =
        [hardware, placed(team, "team-a"), placed(team, "team-b"), placed(team, "team-c")].concat();
    std::fs::write(&file, json!(all).to_string()).unwrap();

    let rendered = run(&format!("render -o json -f {}", file.path().display())).await;
    has(&rendered.errors, &["is not shared with namespace team-c"]);
    let previews = rendered.json();
    for fact in ["/host", "/networkData/networks/0/ip_address"] {
        let each: std::collections::BTreeSet<_> =
            previews.items("").iter().map(|it| it.text(fact)).collect();
        assert_eq!(each.len(), 4, "{previews}");
    }
    assert!(previews.text("/0/metaData/providerid").starts_with("hardware/server-"), "{previews}");
}
