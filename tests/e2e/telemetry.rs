//! Traces, logs and metrics. The sandboxes export to a [`Collector`].

use std::fs;
use std::time::Duration;

use ferrule_api::progress::TraceId;
use tokio::time::sleep;

use ferrule_harness::collector::{Collector, Socket, Span};
use ferrule_harness::*;

tests! {
    every_machine_has_its_trace_and_no_secret_leaks => own()
        .arg("--log-format=json")
        .env("RUST_LOG", "info,ferrule=debug")
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", ALL_TRACES.url())
        .env("OTEL_BSP_SCHEDULE_DELAY", "100"),
    a_ratio_keeps_some_traces_and_each_of_them_whole => own()
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", SOME_TRACES.url())
        .env("OTEL_BSP_SCHEDULE_DELAY", "100")
        .env("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
        .env("OTEL_TRACES_SAMPLER_ARG", "0.5"),
    a_tenants_trace_has_the_calls_that_are_made_for_the_owner => own()
        .sharing()
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", TENANT_TRACES.url())
        .env("OTEL_BSP_SCHEDULE_DELAY", "100"),
    an_openshift_machine_has_the_same_traces => own()
        .openshift()
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", OPENSHIFT_TRACES.url())
        .env("OTEL_BSP_SCHEDULE_DELAY", "100"),
}

static ALL_TRACES: Socket = Socket::new();
static SOME_TRACES: Socket = Socket::new();
static OPENSHIFT_TRACES: Socket = Socket::new();
static TENANT_TRACES: Socket = Socket::new();

const SERVERS: [&str; 4] =
    ["ferrule-reconciler", "ferrule-host-selector", "ferrule-ipam", "ferrule-data-renderer"];
const SELECT: &str = "ferrule-host-selector: ferrule.selector.v1.HostSelector/Select";
const CALLS: [&str; 4] = [
    SELECT,
    "ferrule-ipam: ferrule.ipam.v1.Ipam/Allocate",
    "ferrule-data-renderer: ferrule.renderer.v1.DataRenderer/Requirements",
    "ferrule-data-renderer: ferrule.renderer.v1.DataRenderer/Render",
];
const HOLD: Duration = Duration::from_secs(2);

async fn every_machine_has_its_trace_and_no_secret_leaks(t: &T) {
    // A collector that never answers holds nothing up.
    t.one_running().await;
    let collector = Collector::start(&ALL_TRACES);

    a_batch_shows_in_the_trace_of_each_machine(t, &collector).await;
    a_trace_survives_a_restart(t, &collector).await;
    remediation_and_deletion_have_their_own_traces(t, &collector).await;
    the_servers_count_their_work(t);
    no_secret_is_in_a_span_or_a_log(t, &collector).await;

    t.settled().await;
    let sent = collector.spans().len();
    t.label(METAL3_MACHINE, "a", "example.com/touched", "yes").await;
    t.label(HOST, "h0", "example.com/touched", "yes").await;
    t.stays_quiet().await;
    assert_eq!(collector.spans().len(), sent, "{:#?}", &collector.spans()[sent..]);
}

async fn a_ratio_keeps_some_traces_and_each_of_them_whole(t: &T) {
    // All or none are kept by chance once in eight million runs.
    const MACHINES: usize = 24;
    let collector = Collector::start(&SOME_TRACES);
    t.site(MACHINES).await;
    let names: Vec<_> = (0..MACHINES).map(|number| format!("m{number}")).collect();
    for name in &names {
        t.add_machine(name, json!({})).await;
    }
    for name in &names {
        t.running(name).await;
    }
    t.stays_quiet().await;

    let (spans, mut kept) = (collector.spans(), 0);
    for name in &names {
        let id = trace_id(t, name).await;
        if spans.iter().any(|span| span.trace == id) {
            root(&collector.trace(&id, &[&CALLS[..], &["provision machine"]].concat()).await);
            kept += 1;
        }
    }
    assert!((1..MACHINES).contains(&kept), "kept {kept} of {MACHINES} traces");
}

async fn a_tenants_trace_has_the_calls_that_are_made_for_the_owner(t: &T) {
    let collector = Collector::start(&TENANT_TRACES);
    let all @ Parties { a, b, .. } = &Parties::start(t, 2).await;
    tokio::join!(a.add_machine("m", all.any()), b.add_machine("m", all.any()));
    for tenant in [a, b] {
        tenant.running("m").await;
        let id = trace_id(tenant, "m").await;
        root(&collector.trace(&id, &[&CALLS[..], &["provision machine"]].concat()).await);
    }
}

async fn an_openshift_machine_has_the_same_traces(t: &T) {
    let (collector, kind) = (Collector::start(&OPENSHIFT_TRACES), REMEDIATION.v1beta1());
    let trace = async |name: &str| {
        t.ferrule("explain m -o json").await.json()["traces"][name].text("").to_owned()
    };
    t.apply(openshift::machine("m")).await;
    let provisioning = trace("provisioning").await;
    let spans = collector.trace(&provisioning, &["blocked"]).await;
    assert!(spans.iter().any(|it| it.error.as_ref().is_some_and(|it| it.contains("no hosts"))));
    openshift::add_host(t, 0, json!({})).await;
    let machine = openshift::running(t, "m").await;
    let wanted = [
        SELECT,
        "patch BareMetalHost",
        "wait for host",
        "wait for provisioning",
        "provision machine",
    ];
    let spans = collector.trace(&provisioning, &wanted).await;
    let whole = root(&spans);
    assert_eq!((&whole.error, &*whole.attributes["ferrule.cluster"]), (&None, "c"));

    let owned = json!({"metadata": {"ownerReferences": [machine.as_owner()]}});
    t.apply(with_spec(kind, "m", json!({"strategy": {"type": "Reboot"}})).with(owned)).await;
    t.wait_eq(kind, "m", "/status/phase", "Waiting").await;
    let remediation = trace("remediation").await;
    t.remove(kind, "m").await;
    root(&collector.trace(&remediation, &["delete Node", "remediate machine"]).await);

    openshift::running(t, "m").await;
    t.annotate(HOST, "h0", SIM_HOLD, "deprovisioning").await;
    t.delete(OPENSHIFT_MACHINE, "m").await;
    t.host_is("h0", "deprovisioning").await;
    let deletion = trace("deletion").await;
    t.annotate(HOST, "h0", SIM_HOLD, None).await;
    let wanted = ["wait for drain", "wait for deprovisioning", "delete machine"];
    root(&collector.trace(&deletion, &wanted).await);
}

async fn trace_id(t: &T, machine: &str) -> String {
    t.get(METAL3_MACHINE, machine).await.uid().replace('-', "")
}

/// Requires that the spans are one tree, with each server's span under the call that it answers.
fn root(spans: &[Span]) -> &Span {
    let roots: Vec<_> = spans.iter().filter(|span| span.parent.is_empty()).collect();
    let [root] = roots[..] else { panic!("{roots:#?}") };
    for span in spans.iter().filter(|span| span.id != root.id) {
        if span.service == root.service {
            assert_eq!(span.parent, root.id, "{span:#?}");
        } else {
            let call = spans.iter().find(|it| it.id == span.parent).expect("the client's span");
            assert_eq!((&call.name, &call.service), (&span.name, &root.service));
            assert_eq!(span.attributes["rpc.system.name"], "grpc");
            assert_eq!(span.attributes["rpc.response.status_code"], "OK");
        }
        assert!(root.start <= span.start && span.start <= span.end, "{root:#?} {span:#?}");
    }
    root
}

fn named<'a>(spans: &'a [Span], name: &str) -> &'a Span {
    spans.iter().filter(|span| span.name == name).max_by_key(|span| span.length()).unwrap()
}

async fn a_batch_shows_in_the_trace_of_each_machine(t: &T, collector: &Collector) {
    for name in ["a", "b"] {
        t.add_machine(name, json!({})).await;
        // A machine that is stuck says so in its trace, before anything has ended.
        let spans = collector.trace(&trace_id(t, name).await, &["blocked"]).await;
        let cause = named(&spans, "blocked").error.clone().unwrap();
        assert_eq!(cause, "no host is available: 1 host: 1 claimed");
    }
    sleep(HOLD).await;
    for host in ["h1", "h2", "h3"] {
        t.add_host(host, json!({})).await;
    }

    let mut batches = Vec::new();
    for name in ["a", "b"] {
        t.running(name).await;
        let steps = ["provision machine", "wait for address", "wait for provisioning"];
        let writes = [
            "patch BareMetalHost",
            "create Metal3Data",
            "create IPAddress",
            "create Secret",
            "patch Node",
        ];
        let id = trace_id(t, name).await;
        let spans = collector.trace(&id, &[&CALLS[..], &steps, &writes].concat()).await;
        assert_eq!(root(&spans).attributes["ferrule.machine"], name);
        assert_eq!(root(&spans).attributes["k8s.namespace.name"], t.ns);
        let wait = named(&spans, "wait for host");
        assert!(wait.length() >= HOLD && wait.error.is_some(), "{wait:#?}");
        assert_eq!(spans.iter().filter(|span| span.name == "create IPAddress").count(), 1);

        let shared = |it: &&Span| {
            it.service == SERVERS[1] && it.attributes.contains_key("ferrule.batch.size")
        };
        batches.push(spans.iter().filter(shared).map(|it| it.id.clone()).collect::<Vec<_>>());
        let mut lines =
            t.log().into_iter().map(|line| serde_json::from_str::<Value>(&line).unwrap());
        assert!(lines.any(|line| line["trace_id"] == id && line["kind"] == "IPAddress"));
    }
    assert!(batches[0].iter().any(|call| batches[1].contains(call)), "{batches:?}");
}

async fn a_trace_survives_a_restart(t: &T, collector: &Collector) {
    t.annotate(HOST, &free_host(t).await, SIM_HOLD, "provisioning").await;
    t.add_machine("c", json!({})).await;
    t.blocked("c", "WaitingForHostProvisioning", "").await;
    let id = trace_id(t, "c").await;
    collector.trace(&id, &["wait for data"]).await;
    sleep(HOLD).await;

    t.server(SERVERS[0]).kill().await;
    let resumed = std::time::UNIX_EPOCH.elapsed().unwrap();
    t.annotate(HOST, &t.host_of("c").await, SIM_HOLD, None).await;
    t.running("c").await;

    let spans = collector.trace(&id, &[&CALLS[..], &["provision machine"]].concat()).await;
    assert_eq!(root(&spans).error, None);
    let wait = named(&spans, "wait for provisioning");
    assert!(wait.start + HOLD <= resumed && resumed <= wait.end, "{wait:#?} {resumed:?}");
}

async fn free_host(t: &T) -> String {
    let hosts = t.list(HOST).await;
    hosts.iter().find(|host| host.at("/spec/consumerRef").is_null()).unwrap().name().to_owned()
}

async fn remediation_and_deletion_have_their_own_traces(t: &T, collector: &Collector) {
    t.apply(remediation(&t.get(MACHINE, "b").await)).await;
    let id = t.get(REMEDIATION, "b").await.uid().replace('-', "");
    collector.trace(&id, &["patch BareMetalHost", "WaitingForPowerOff"]).await;
    t.delete(REMEDIATION, "b").await;
    assert_eq!(
        root(&collector.trace(&id, &["remediate machine"]).await).attributes["ferrule.machine"],
        "b"
    );

    let id = TraceId::of_deletion(t.get(METAL3_MACHINE, "c").await.uid()).to_string();
    t.delete(MACHINE, "c").await;
    let release = "ferrule-ipam: ferrule.ipam.v1.Ipam/Release";
    let spans = collector.trace(&id, &["wait for deprovisioning", release, "delete machine"]).await;
    assert_eq!(root(&spans).error, None);
    t.wait_eq(IP_POOL, "p", "/status/used", "3").await;
}

fn the_servers_count_their_work(t: &T) {
    let scrape = |server: &str| t.metrics(server);
    let page = scrape(SERVERS[0]);
    for line in [
        "ferrule_leader 1",
        r#"ferrule_machines{stage="ready"} 3"#,
        r#"ferrule_hosts{state="claimed"} 3"#,
        r#"ferrule_hosts{state="free"} 1"#,
        r#"ferrule_pool_addresses{pool="p",state="free"} 87"#,
        r#"ferrule_machine_stage_duration_seconds_count{stage="deleting"} 1"#,
        r#"ferrule_queue_depth{controller="pool"} "#,
        r#"ferrule_api_writes_total{kind="BareMetalHost",verb="patch",result="ok"} "#,
    ] {
        assert!(page.contains(line), "no {line} in {page}");
    }
    let render = r#"{service="ferrule.renderer.v1.DataRenderer",method="Render",code="OK"} "#;
    assert!(
        scrape(SERVERS[3]).contains(&format!("ferrule_grpc_server_duration_seconds_count{render}"))
    );
}

async fn no_secret_is_in_a_span_or_a_log(t: &T, collector: &Collector) {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let read = |server| fs::read_to_string(t.sandbox.dir().join(format!("{server}.log"))).unwrap();
    let seen = collector.text() + &SERVERS.map(read).concat();
    let secrets = t.list(SECRET).await;
    let values = secrets.iter().flat_map(|it| it["data"].as_object().unwrap().values());
    let mut sought = 0;
    for encoded in values.map(|value| value.as_str().unwrap()) {
        let plain = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
        // By line, as a quotation would escape the line breaks. A short one might be a name.
        for text in plain.lines().map(str::trim).chain([encoded]).filter(|it| it.len() >= 12) {
            assert!(!seen.contains(text), "{text}");
            sought += 1;
        }
    }
    assert!(sought > 30, "{sought}");
}
