//! Manifests that other projects have published for CAPM3, applied as they are.

use std::{collections::BTreeSet, fs, path::Path};

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    every_case_applies_twice_passes_a_dry_run_and_provisions,
}

/// It has v1beta1's field names under v1beta2.
const MISNAMED: &str = "rancher-rke2";

async fn every_case_applies_twice_passes_a_dry_run_and_provisions(t: &T) {
    let entries = fs::read_dir(crate::reference_path("cases/field")).unwrap();
    let files = entries.map(|entry| entry.unwrap().path());
    let cases: Vec<_> = files.filter(|file| file.extension() == Some("yaml".as_ref())).collect();
    assert!(cases.iter().any(|case| case.file_stem() == Some(MISNAMED.as_ref())));
    join_all(cases.iter().map(|case| check(t, case))).await;
}

async fn check(t: &T, case: &Path) {
    let name = case.file_stem().unwrap().to_str().unwrap();
    let t = t.in_namespace(name).await;
    let objects = ferrule_sandbox::parse_manifest(name, &fs::read_to_string(case).unwrap());
    let local = |object: Value| object.with(json!({"metadata": {"namespace": null}}));
    let mut objects: Vec<_> = objects.unwrap().into_iter().map(local).collect();
    if name == MISNAMED {
        rename_as_told(&t, case, &mut objects).await;
    }

    t.neighbour().await.applies_once(&objects).await;
    for object in &objects {
        t.post(object, &[STRICT, DRY_RUN]).await.accepted();
        let first = t.post(object, &[STRICT]).await;
        for reply in [
            t.merge(object, &[STRICT, DRY_RUN]).await,
            t.merge(object, &[STRICT]).await,
            // A list that is replaced as a whole has to be taken from its first manager.
            t.server_apply(object, &[STRICT, "force=true"]).await,
            t.server_apply(object, &[STRICT]).await,
        ] {
            assert_eq!(reply.accepted()["spec"], first.accepted()["spec"], "{name}");
        }
    }

    let of = |kind: Kind| objects.iter().filter(move |object| object["kind"] == kind.name);
    let cluster_name = of(METAL3_CLUSTER).next().unwrap().name();
    t.apply(cluster(cluster_name)).await;
    let nics: BTreeSet<_> = of(DATA_TEMPLATE).flat_map(interfaces).collect();
    let templates: Vec<_> = of(METAL3_MACHINE_TEMPLATE).collect();
    assert!(!templates.is_empty(), "{name}");
    let machines = templates.iter().enumerate();
    join_all(machines.map(|(number, it)| provision(&t, cluster_name, it, number, &nics))).await;
    t.finish().await;
}

/// Sees each object with old names refused, and replaces those that `ferrule render` reports.
async fn rename_as_told(t: &T, case: &Path, objects: &mut [Value]) {
    let mut render = tokio::process::Command::from(ferrule());
    let output = render.args(["render", "-f"]).arg(case).output().await.unwrap();
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && report.contains("in v1beta2 it is"), "{report}");
    for object in objects {
        let subject = format!(" {} {}: ", object.text("/kind"), object.name());
        for (_, line) in report.lines().filter_map(|line| line.split_once(&subject)) {
            let (path, advice) = line.split_once(": unknown field; in v1beta2 it is ").unwrap();
            let refusal = t.post(object, &[STRICT]).await;
            assert!(refusal.code == 400 && refusal.message().contains(path), "{refusal:?}");

            let (parent, old) = path.rsplit_once('.').unwrap();
            let parent = object.pointer_mut(&format!("/{}", parent.replace('.', "/"))).unwrap();
            let value = parent.as_object_mut().unwrap().remove(old).unwrap();
            match advice.strip_suffix(", which means the opposite") {
                Some(new) => parent[new] = json!(value == false),
                None => parent[advice] = value,
            }
        }
    }
}

/// The NICs that a data template expects a host to have.
fn interfaces(template: &Value) -> impl Iterator<Item = &str> {
    let ethernets = template.items("/spec/networkData/links/ethernets").iter();
    ethernets.filter_map(|link| link.at("/macAddress/fromHostInterface").as_str())
}

/// Clones a machine from `template`, in its version, and gives it a host that it selects.
async fn provision(t: &T, cluster: &str, template: &Value, number: usize, nics: &BTreeSet<&str>) {
    let (name, spec) = (template.name(), template.at("/spec/template/spec"));
    let nic = |(index, nic)| json!({"name": nic, "mac": format!("00:00:5e:00:53:{number}{index}")});
    let nics: Vec<_> = nics.iter().enumerate().map(nic).collect();
    let hardware = json!({"hostname": format!("h{number}.{}", t.ns), "nics": nics}).to_string();
    let host = annotated("inspect.metal3.io/hardwaredetails", &hardware)
        .with(json!({"metadata": {"labels": spec.at("/hostSelector/matchLabels")}}));
    t.add_host(&format!("h{number}"), host).await;

    let clone = with_spec(METAL3_MACHINE, name, spec.clone());
    t.apply(clone.with(json!({"apiVersion": template["apiVersion"]}))).await;
    t.apply(machine(name).with(json!({"spec": {"clusterName": cluster}}))).await;
    t.running(name).await;

    let host = t.get(HOST, &t.host_of(name).await).await;
    assert_eq!(host.at("/spec/image/url"), spec.at("/image/url"));
    let format = [spec.text("/image/format"), spec.text("/image/diskFormat")].concat();
    assert_eq!(host.text("/spec/image/format"), format);
    let data = t.get(DATA_TEMPLATE, spec.text("/dataTemplate/name")).await;
    for section in ["metaData", "networkData"] {
        assert_eq!(host["spec"][section].is_object(), data["spec"][section].is_object(), "{name}");
    }
}
