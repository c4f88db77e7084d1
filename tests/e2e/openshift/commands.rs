//! `ferrule status`, `explain`, `plan`, `hosts` and `check` on OpenShift. No flag names the front end.

use ferrule_explain::Action;

use super::*;
use crate::advice::{Advised, check::Checked};

tests! {
    a_plan_comes_true_and_every_command_shows_the_fleet => own().openshift(),
    the_advice_for_each_wait_is_followed => own().openshift(),
    the_findings_of_check_are_mended_by_its_advice => own().openshift(),
}

async fn a_plan_comes_true_and_every_command_shows_the_fleet(t: &T) {
    for (number, rack) in ["a", "a", "b", "c"].into_iter().enumerate() {
        add_host(t, number, labelled("rack", rack)).await;
        t.host_is(&format!("h{number}"), "available").await;
    }
    let spread = annotated(PLACEMENT, "spread: {hostLabel: rack, policy: Required}");
    t.apply(machine_set("w", 1, spread)).await;
    running(t, "w-0").await;
    let cordoned = t.ferrule("hosts cordon h3 --reason DIMM").await.success();
    assert!(cordoned.contains("is in maintenance"), "{cordoned}");

    let asked = t.ferrule("plan w --count 3 -o json").await;
    let plan = asked.json();
    assert_eq!((asked.code, &plan["group"]), (Some(1), &json!({"machineSet": "w"})), "{plan}");
    let planned: Vec<_> = plan.items("/hosts").iter().map(|it| it.text("/name")).collect();
    assert_eq!((planned.len(), &plan["waiting"][0]["count"]), (1, &json!(2)), "{plan}");
    // The same from the cluster's objects as files.
    let objects = t.kubectl("get machinesets,machines,baremetalhosts -o yaml", "").await.success();
    let mut offline = ferrule();
    offline.args(["plan", "w", "--count=3", "-ojson", "-f-"]);
    assert_eq!(Exit::of(offline.into(), &objects).await.json(), plan);
    for (arguments, cause) in [
        (
            "plan ww",
            "there is no MachineSet ww in namespace openshift-machine-api; did you mean w?",
        ),
        ("plan w --rollout", "has no rollouts"),
        ("explain w-9", "did you mean openshift-machine-api/w-0?"),
        ("status --front-end cluster-api", "does not serve metal3machines"),
        ("check --capm3", "not for OpenShift"),
        ("hosts evacuate h0", "cannot be asked to replace"),
    ] {
        let said = t.ferrule(arguments).await;
        assert!(said.code == Some(1) && said.errors.contains(cause), "{arguments}: {said:?}");
    }

    t.patch(SET, "w", spec(json!({"replicas": 4}))).await;
    let is_settled = |it: &Value| {
        let ready = it.condition("Ready");
        ready["status"] == "True" || ready["reason"] == "InsufficientResources"
    };
    t.wait_all(MACHINE, |all| all.len() == 4 && all.iter().all(is_settled)).await;
    t.settled().await;
    let status = t.ferrule("status -o json -A").await.json();
    let (cluster, waiting) = (status.at("/clusters/0"), status.items("/waiting"));
    assert_eq!((cluster.text("/name"), &cluster["message"]), ("c", &Value::Null));
    assert_eq!([&cluster["machines"]["ready"], &cluster["machines"]["host"]], [2, 2], "{status}");
    let foretold = format!("no host is available: {}", plan.text("/waiting/0/reason"));
    assert_eq!(waiting[0].text("/blocker/message"), foretold);
    assert_eq!((waiting.len(), &status["warnings"]), (2, &json!([])));
    assert_eq!(status.at("/hosts/0/unavailableByCause"), &json!({"in maintenance": 1}));

    let hosts = t.ferrule("hosts -o json").await.json();
    let host = hosts.items("/hosts").iter().find(|it| it["name"] == planned[0]).unwrap();
    assert_eq!((host.text("/cluster"), &host["reason"]), ("c", &Value::Null), "{host}");
    let (machine, address) = (host.text("/machine"), host.text("/addresses/0"));
    for subject in [machine, planned[0], address] {
        let said = t.ferrule(&format!("explain {subject}")).await.success();
        assert!(said.contains(&format!("/{machine} is ready")), "{said}");
        assert!(said.matches('✓').count() == 4 && !said.contains(['!', '?']), "{said}");
    }
    let checked = t.ferrule("check -A").await.success();
    assert!(checked.contains("machines: 4, hosts: 4") && checked.contains("Every invariant holds"));

    let metrics = t.metrics("ferrule-reconciler");
    for series in [
        r#"machines{stage="ready"} 2"#,
        r#"machines{stage="host"} 2"#,
        r#"hosts{state="claimed"} 2"#,
    ] {
        assert!(metrics.contains(series), "{metrics}");
    }
}

async fn the_advice_for_each_wait_is_followed(t: &T) {
    let typo = provider(
        json!({"image": {"ulr": "u"}, "hostSelector": {"matchLabels": {"role": "wroker"}}}),
    );
    t.apply(machine("m").with(typo).with(annotated(HOST_ANNOTATION, "h9"))).await;
    let correct = t.patch(MACHINE, "m", provider(json!({"image": {"ulr": null}})));
    t.heed("m", "image.ulr", Action::CorrectField, correct).await;
    t.follow("m", "does not exist", Action::ForgetHost, &[]).await;
    let worker = labelled("role", "worker").with(annotated(SIM_KUBELET, "off"));
    t.heed("m", "no hosts", Action::AddHost, add_host(t, 0, worker)).await;
    let correct = t.patch(MACHINE, "m", provider(json!({"hostSelector": null})));
    t.heed("m", "the nearest is role=worker", Action::CorrectSelector, correct).await;
    t.heed("m", "no Node", Action::CheckKubelet, t.annotate(HOST, "h0", SIM_KUBELET, None)).await;
    let id = running(t, "m").await["spec"]["providerID"].clone();

    t.patch(HOST, "h0", spec(json!({"online": false}))).await;
    t.follow("m", "online: false", Action::SwitchOn, &[]).await;
    let node_is = async |ready: &str| {
        t.patch_status(NODE, "n0", json!({"conditions": [{"type": "Ready", "status": ready}]}))
            .await
    };
    node_is("False").await;
    t.heed("m", "n0 is not ready", Action::CheckKubelet, node_is("True")).await;
    t.annotate(HOST, "h0", "ferrule.io/maintenance", "").await;
    t.annotate(MACHINE, "m", "host.metal3.io/external-remediation", "").await;
    t.follow("m", "not power-cycled", Action::Uncordon, &[]).await;
    t.wait(MACHINE, "m", |it| it.annotation("host.metal3.io/external-remediation").is_none()).await;

    let restored = format!("baremetalhost:///{}/h0/of-a-backup", t.ns);
    t.patch(MACHINE, "m", spec(json!({"providerID": restored}))).await;
    t.follow("m", "another UID", Action::CorrectField, &[]).await;
    assert_eq!(running(t, "m").await["spec"]["providerID"], id);

    let hooks = |hooks: Value| spec(Value::from_iter([("lifecycleHooks", hooks)]));
    t.patch(MACHINE, "m", hooks(json!({"preDrain": [{"name": "one", "owner": "backup"}]}))).await;
    t.annotate(HOST, "h0", "ferrule.io/protected", "").await;
    t.annotate(HOST, "h0", "baremetalhost.metal3.io/paused", "").await;
    t.delete(MACHINE, "m").await;
    t.heed("m", "one of backup", Action::FinishDrain, t.patch(MACHINE, "m", hooks(Value::Null)))
        .await;
    // As OpenShift's own provider leaves it: the image is gone, and the system still runs.
    let deploy = t.get(HOST, "h0").await["spec"]["customDeploy"].clone();
    t.patch(HOST, "h0", spec(json!({"customDeploy": null}))).await;
    assert_eq!(t.told("m", "is paused", Action::ResumeHost).await["wipes"], true);
    t.patch(HOST, "h0", spec(json!({"customDeploy": deploy}))).await;
    t.follow("m", "is paused", Action::ResumeHost, &[]).await;
    t.follow("m", "protected", Action::Unprotect, &[]).await;
    t.gone(MACHINE, "m").await;

    t.remove(HOST, "h0").await;
    run_on(t, 1, json!({})).await;
    t.remove(HOST, "h1").await;
    t.follow("h1", "is gone", Action::ReplaceMachine, &[]).await;
    t.gone(MACHINE, "h1").await;

    run_on(t, 2, json!({})).await;
    t.annotate(HOST, "h2", "ferrule.io/protected", "").await;
    t.delete(MACHINE, "h2").await;
    t.follow("h2", "protected", Action::KeepHost, &[]).await;
    t.gone(MACHINE, "h2").await;
    t.settled().await;
    assert!(t.host_is("h2", "provisioned").await.at("/spec/customDeploy").is_object());
    assert_eq!(t.findings(Rule::HostKept).await.len(), 1);
    t.tolerate(Rule::HostKept);
}

async fn the_findings_of_check_are_mended_by_its_advice(t: &T) {
    let first = run_on(t, 0, json!({})).await;
    add_host(t, 1, json!({})).await;
    let reconciler = t.server("ferrule-reconciler");
    reconciler.stop();

    t.patch(MACHINE, "h0", finalized_by(&[])).await;
    assert_eq!(t.findings(Rule::MissingFinalizer).await.len(), 1);
    t.patch(MACHINE, "h0", finalized_by(&[FINALIZER])).await;

    let consumer = t.get(HOST, "h0").await["spec"]["consumerRef"].clone();
    let deploy = |method: Value| spec(Value::from_iter([("customDeploy", method)]));
    t.patch(HOST, "h1", spec(json!({"consumerRef": consumer}))).await;
    assert_eq!(t.findings(Rule::BrokenPair).await.len(), 1);
    t.patch(HOST, "h1", deploy(json!({"method": "install_coreos"}))).await;
    t.mend(Rule::ImageWithoutPair, "If not, remove", t.patch(HOST, "h1", deploy(Value::Null)))
        .await;
    t.patch(HOST, "h1", spec(json!({"consumerRef": {"name": "gone"}}))).await;
    let free = t.patch(HOST, "h1", spec(json!({"consumerRef": null})));
    t.mend(Rule::OrphanHost, "To free it instead", free).await;

    let held_off = "reboot.metal3.io/capbm-requested-power-off";
    t.annotate(HOST, "h1", held_off, "").await;
    t.mend(Rule::LeftoverOnHost, "Remove that", t.annotate(HOST, "h1", held_off, None)).await;

    // No controller has seen this, so the Machine still says that it runs.
    t.patch(HOST, "h0", spec(json!({"consumerRef": {"name": "other"}}))).await;
    let said = t.ferrule("explain h0").await.success();
    assert!(said.contains("is stuck") && said.contains("no longer names"), "{said}");
    t.patch(HOST, "h0", spec(json!({"consumerRef": {"name": first.name()}}))).await;

    // It has failed under OpenShift's own provider, and still keeps others from the host that it names.
    t.apply(machine("failed").with(annotated(HOST_ANNOTATION, "h1"))).await;
    t.patch_status(MACHINE, "failed", json!({"phase": "Failed", "errorMessage": "no instance"}))
        .await;
    t.apply(machine_set("w", 0, json!({}))).await;
    t.host_is("h1", "available").await;
    assert_eq!(t.ferrule("plan w").await.code, Some(1));
    assert!(t.ferrule("hosts").await.success().contains("named by Machine failed"));
    t.follow("failed", "no instance", Action::ReplaceMachine, &[]).await;

    let lease = "controller-leader-election-capbm";
    let ours = t.get(LEADER_LEASE, lease).await["spec"]["holderIdentity"].clone();
    let held_by = async |holder: Value| {
        t.patch(LEADER_LEASE, lease, spec(json!({"holderIdentity": holder}))).await
    };
    held_by(json!("machine-api-controllers-1")).await;
    for command in ["status", "explain h0", "hosts"] {
        let said = t.ferrule(command).await.success();
        assert!(said.contains("machine-api-controllers-1 holds the Lease"), "{said}");
    }
    t.mend(Rule::CapbmLeading, "restart the Pod", held_by(ours)).await;
    reconciler.kill().await;
}
