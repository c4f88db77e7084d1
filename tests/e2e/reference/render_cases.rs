//! Each reference template, rendered by the cluster. The test plays Cluster API and BMO.

use std::{fs, path::Path};

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    every_case_renders_as_expected => own().bare(),
}

async fn every_case_renders_as_expected(t: &T) {
    let entries = fs::read_dir(crate::reference_path("cases/render")).unwrap();
    let cases: Vec<_> = entries.map(|it| it.unwrap().path()).filter(|it| it.is_dir()).collect();
    assert!(!cases.is_empty());
    let outcomes = join_all(cases.iter().map(|case| check(t, case))).await;
    let failures: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

async fn check(t: &T, case: &Path) -> Result<(), String> {
    let input = fs::read_to_string(case.join("input.yaml")).unwrap();
    let objects = ferrule_sandbox::parse_manifest("input.yaml", &input).unwrap();
    let expected = expected_case::expected(case);
    let infra = only(&objects, METAL3_MACHINE);
    // The namespace's name is part of what is rendered.
    let t = t.in_namespace(infra.text("/metadata/namespace")).await;
    set_up(&t, &objects).await;

    let data = format!("{}-0", only(&objects, DATA_TEMPLATE).name());
    // A claim may reach its pool a moment before the pool is ready, so only a refusal is final.
    let error = eventually("the data or a refusal", async || {
        let (data, machine) = (t.get(DATA, &data).await, t.get(METAL3_MACHINE, infra.name()).await);
        let said = machine.condition("Metal3DataReady").text("/message");
        if data.at("/status/ready") == true || data.condition("Ready")["reason"] == "RenderFailed" {
            Ok(data.text("/status/errorMessage").to_owned())
        } else if said.contains("does not fit") {
            Ok(said.to_owned())
        } else {
            Err(machine["status"].clone())
        }
    });
    let error = error.await;
    let mut documents = json!({});
    for key in ["metaData", "networkData"] {
        let name = format!("{}-{}", infra.name(), key.to_lowercase());
        let exists = t.get(SECRET, &name).await.is_object();
        documents[key] = if exists { t.secret(&name, key).await } else { Value::Null };
    }
    t.finish().await;

    let agrees = match expected["error_mentions"].as_str() {
        Some(text) => {
            error.contains(text) && documents == json!({"metaData": null, "networkData": null})
        }
        None => documents == expected,
    };
    let failure = || format!("{}: expected {expected}, got {documents} {error}", case.display());
    agrees.then_some(()).ok_or_else(failure)
}

fn only(objects: &[Value], kind: Kind) -> &Value {
    objects.iter().find(|object| object["kind"] == kind.name).unwrap()
}

/// Stores the case's objects, and the provisioned Cluster that it leaves out.
async fn set_up(t: &T, objects: &[Value]) {
    let (machine, host) = (only(objects, MACHINE), only(objects, HOST));
    let name = machine.text("/spec/clusterName");
    t.apply(cluster(name)).await;
    t.apply(metal3_cluster(name).with(owned_by(&t.get(CLUSTER, name).await))).await;
    let provisioned = json!({"initialization": {"infrastructureProvisioned": true}});
    t.patch_status(CLUSTER, name, provisioned).await;

    for object in objects.iter().filter(|object| object["kind"] != METAL3_MACHINE.name) {
        store(t, object.clone()).await;
    }
    t.patch_status(HOST, host.name(), host["status"].clone()).await;
    let owner = t.get(MACHINE, machine.name()).await;
    store(t, only(objects, METAL3_MACHINE).clone().with(owned_by(&owner))).await;
}

fn owned_by(owner: &Value) -> Value {
    json!({"metadata": {"ownerReferences": [owner.as_owner()]}})
}

async fn store(t: &T, object: Value) {
    let mut object = object.with(json!({"metadata": {"uid": null}, "status": null}));
    // Cluster API's conversion webhook is not there to do this.
    if object["kind"] == MACHINE.name {
        let infra = reference(METAL3_MACHINE, object.text("/spec/infrastructureRef/name"));
        object["apiVersion"] = MACHINE.api_version.into();
        object["spec"]["infrastructureRef"] = infra;
    }
    t.apply(object).await;
}
