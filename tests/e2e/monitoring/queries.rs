//! Every query of the dashboards and alerts.

use std::{fs, path::PathBuf};

use ferrule_harness::*;

use crate::prometheus::{Prometheus, promtool};

tests! {
    every_query_gets_data_from_a_sandbox => own();
    standalone:
    the_alerts_pass_their_own_tests,
    the_operator_gets_the_same_alerts,
}

const MANUAL: &str = include_str!("../../../docs/how-to/monitor.md");

fn path(file: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../../deploy/components", file].iter().collect()
}

fn read(file: &str) -> String {
    fs::read_to_string(path(file)).unwrap()
}

fn alerts() -> Vec<Value> {
    let file: Value = serde_saphyr::from_str(&read("monitoring/alerts.yaml")).unwrap();
    file.items("/groups").iter().flat_map(|group| group.items("/rules")).cloned().collect()
}

/// The title and PromQL of each query of a panel or a variable, as Grafana would fill it in.
fn dashboard_queries(namespace: &str) -> Vec<(String, String)> {
    let mut queries = Vec::new();
    for file in fs::read_dir(path("monitoring/dashboards")).unwrap() {
        let board: Value =
            serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap();
        let is_promql = |it: &&Value| it["datasource"]["type"] == "prometheus";
        for variable in board.items("/templating/list").iter().filter(is_promql) {
            let call = variable.text("/query").strip_prefix("label_values(").unwrap();
            let (series, label) = call.trim_end_matches(')').rsplit_once(", ").unwrap();
            let query = format!("count by ({label}) ({series}) unless on ({label}) vector(1)");
            queries.push((format!("variable {label}"), query));
        }
        for panel in board.items("/panels") {
            let is_known = is_promql(&panel) || panel["datasource"]["type"] == "tempo";
            assert!(is_known || panel["type"] == "row" && panel["panels"].is_null(), "{panel}");
            let targets = panel.items("/targets").iter().filter(|_| is_promql(&panel));
            queries
                .extend(targets.map(|it| (panel.text("/title").into(), it.text("/expr").into())));
        }
    }
    let values = [
        ("$namespace", namespace),
        ("$pool", ".+"),
        ("$__rate_interval", "1m"),
        ("$__range", "1h"),
    ];
    for (_, query) in &mut queries {
        *query =
            values.iter().fold(query.clone(), |query, (name, value)| query.replace(name, value));
        assert!(!query.contains('$'), "{query}");
    }
    queries
}

async fn every_query_gets_data_from_a_sandbox(t: &T) {
    let prometheus = Prometheus::start(&t.sandbox);
    let mut queries = dashboard_queries(&t.ns);
    t.site(3).await;
    t.apply(pool("p").with(ending_at(11))).await;
    t.add_machine("first", json!({})).await;
    t.running("first").await;
    // A rate needs a series to grow after it was first seen, so all happens twice.
    prometheus.scraped().await;
    t.add_machine("second", json!({})).await;
    t.running("second").await;
    t.add_machine("no-address", json!({})).await;
    t.blocked("no-address", "WaitingForMetal3Data", "xhausted").await;
    t.add_machine_with("no-bootstrap", annotated(SIM_HOLD, "bootstrap"), json!({})).await;
    t.blocked("no-bootstrap", "WaitingForBootstrapData", "").await;
    t.annotate(HOST, &t.host_of("first").await, "ferrule.io/protected", "").await;
    t.delete(METAL3_MACHINE, "first").await;

    for (title, value) in [
        ("Ready", "1"),
        ("On their way", "2"),
        ("Deleting", "1"),
        ("Free hosts", "0"),
        ("Addresses in use", "2"),
        ("Fullest pools", "1"),
        ("Exhausted", "1"),
        ("Leaders", "1"),
        ("Versions", "4"),
    ] {
        prometheus.shows(&queries.iter().find(|it| it.0 == title).unwrap().1, value).await;
    }
    let alerts = alerts();
    let expression = |name| alerts.iter().find(|it| it["alert"] == name).unwrap().text("/expr");
    for name in ["FerruleServiceDown", "FerruleCallsFailing", "FerruleMachineStuck"] {
        prometheus.shows(&format!("absent({})", expression(name)), "1").await;
    }

    t.server("ferrule-host-selector")
        .down_during(async {
            t.add_machine("no-host", json!({})).await;
            for name in ["FerruleServiceDown", "FerruleCallsFailing"] {
                prometheus.shows(&format!("count({})", expression(name)), "1").await;
            }
        })
        .await;
    let api_version = "coordination.k8s.io/v1";
    let lease = Kind { name: "Lease", api_version, plural: "leases", namespaced: true };
    let taken = json!({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 600}});
    t.in_namespace("ferrule-system").await.patch(lease, "ferrule", taken).await;
    prometheus.shows(expression("FerruleNoLeader"), "0").await;
    prometheus.scraped().await;

    for alert in &alerts {
        // No test can wait for half an hour. Each side of an `or` in that alert must have data.
        let (name, query) = (alert.text("/alert"), alert.text("/expr"));
        let sooner = query.replace("> 1800", "> 0").replace("> 7200", "> 0");
        queries.extend(sooner.split("\nor\n").map(|part| (name.to_owned(), part.to_owned())));
    }
    assert!(queries.len() > 40, "{queries:?}");
    let mut empty = Vec::new();
    for (title, query) in &queries {
        if !prometheus.had_data(query).await {
            empty.push(format!("{title}: {query}"));
        }
    }
    assert!(empty.is_empty(), "no data for {empty:#?}");
    assert!(!prometheus.had_data(r#"ferrule_machines{stage="misspelt"}"#).await);
}

async fn the_alerts_pass_their_own_tests() {
    let file = "monitoring/alerts.test.yaml";
    let outcome = promtool(&["test", "rules", path(file).to_str().unwrap()]).await;
    outcome.unwrap_or_else(|report| panic!("{report}"));
    for alert in alerts() {
        let name = alert.text("/alert");
        assert!(read(file).contains(&format!("alertname: {name}\n")), "{name} has no test");
        assert!(MANUAL.contains(&format!("`{name}`")), "{name} is not in the manual");
    }
}

async fn the_operator_gets_the_same_alerts() {
    let file = "prometheus-operator/prometheus-rule.yaml";
    let (found, alerts) = (read(file), read("monitoring/alerts.yaml"));
    let head = found.split_once("\nspec:\n").unwrap().0;
    let lines = alerts.lines().map(|line| format!("  {line}").trim_end().to_owned() + "\n");
    let wanted = format!("{head}\nspec:\n{}", lines.collect::<String>());
    if std::env::var_os("FERRULE_WRITE_RULES").is_some() {
        fs::write(path(file), wanted).unwrap();
    } else {
        assert!(
            found == wanted,
            "{file} is out of date: its first line says how to write it again"
        );
    }
}
