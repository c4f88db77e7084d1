//! Getting a host, and its image.

use super::*;

tests! {
    no_host_is_to_be_had,
    a_host_that_was_asked_for_by_name,
    a_reserved_host_that_is_not_ready,
    a_running_machines_host_is_lost,
    a_second_host_names_the_machine,
    a_host_that_is_not_provisioned,
    a_machine_is_made_again_over_a_host_that_still_has_its_system,
    a_running_machines_host_is_off_or_in_error,
    a_host_is_in_maintenance,
    the_image_is_suspected,
}

async fn no_host_is_to_be_had(t: &T) {
    t.one_running().await;
    t.label(HOST, "h0", "role", "worker").await;
    let selector = |label: Value| spec(json!({"hostSelector": {"matchLabels": label}}));
    t.add_machine("n", selector(json!({"rol": "wroker"}))).await;
    let correct = t.patch(METAL3_MACHINE, "n", selector(json!({"rol": null, "role": "worker"})));
    let cause = "1 host: 1 lacks label rol=wroker (the nearest is role=worker)";
    t.heed("n", cause, Action::CorrectSelector, correct).await;
    let add = async {
        t.add_free_host("h1", json!({})).await;
        t.refuse_writes_to(HOST, "h1").await;
        t.label(HOST, "h1", "role", "worker").await;
    };
    t.heed("n", "1 host: 1 claimed", Action::AddHost, add).await;
    t.heed("n", "refused a claim", Action::AllowWrite, t.allow_writes_to(HOST, "h1")).await;
    t.running("n").await;
}

async fn a_host_that_was_asked_for_by_name(t: &T) {
    t.one_running().await;
    t.add_free_host("sick", annotated(UNHEALTHY, "")).await;
    let cases = [("h9", "does not exist"), ("h0", "held by"), ("sick", "is marked unhealthy")];
    for (number, (host, cause)) in cases.into_iter().enumerate() {
        let name = format!("n{number}");
        t.add_host(&format!("h{}", number + 1), json!({})).await;
        t.add_machine(&name, t.on(host)).await;
        t.follow(&name, cause, Action::ForgetHost, &[]).await;
        t.running(&name).await;
    }
    t.add_machine("o", t.on("sick")).await;
    t.heed("o", "unhealthy", Action::MendCause, t.annotate(HOST, "sick", UNHEALTHY, None)).await;
    t.running("o").await;
}

async fn a_reserved_host_that_is_not_ready(t: &T) {
    t.site(1).await;
    let group = crate::reuse::deployment(t, "w", true).await;
    let cluster = json!({"apiVersion": CLUSTER.api_version, "kind": "Cluster", "name": "c"});
    let reserved = labelled("infrastructure.cluster.x-k8s.io/node-reuse", "md-w")
        .with(spec(json!({"consumerRef": cluster})))
        .with(annotated(SIM_HOLD, "inspecting"));
    t.add_host("h1", reserved).await;
    t.host_is("h1", "inspecting").await;
    t.add_machine_with("m", group, no_template()).await;
    t.follow("m", "reuse host h1", Action::EndReservation, &[("HOST", "h1")]).await;
    t.running("m").await;

    // The host is free for any machine.
    t.annotate(HOST, "h1", SIM_HOLD, None).await;
    t.add_machine("stranger", json!({})).await;
    t.running("stranger").await;
}

async fn a_running_machines_host_is_lost(t: &T) {
    t.one_running().await;
    let backup = t.get(HOST, "h0").await;
    t.remove(HOST, "h0").await;
    let saved = annotated("baremetalhost.metal3.io/status", &backup["status"].to_string());
    t.heed("m", "h0 does not exist", Action::RestoreHost, t.move_in(vec![backup.with(saved)]))
        .await;
    t.running("m").await;
    t.still_runs("h0", "m").await;

    t.remove(HOST, "h0").await;
    t.add_hosts(1).await;
    t.follow("m", "no longer names this machine", Action::ReplaceMachine, &[]).await;
    t.nothing_is_left().await;
}

async fn a_second_host_names_the_machine(t: &T) {
    t.one_running().await;
    let deployed = spec(json!({"online": true, "image": {"url": IMAGE_URL}}));
    t.add_host("h1", t.held_by("m").with(deployed).with(annotated(SIM_KUBELET, "off"))).await;
    t.follow("m", "h1 also names", Action::ClearSecondHost, &[("HOST", "h1")]).await;
    t.running("m").await;
    t.still_runs("h0", "m").await;
}

async fn a_host_that_is_not_provisioned(t: &T) {
    t.site(1).await;
    t.apply(machine_template("w", json!({}))).await;
    t.annotate(HOST, "h0", SIM_HOLD, "available").await;
    t.add_machine("m", cloned_from("w")).await;
    t.told("m", "it is available", Action::Wait).await;
    t.annotate(HOST, "h0", HOST_PAUSED, "mine").await;
    t.annotate(HOST, "h0", HOST_DETACHED, "").await;
    t.annotate(HOST, "h0", SIM_FAIL, "the image gave 404").await;
    t.annotate(HOST, "h0", SIM_HOLD, None).await;
    t.follow("m", "paused or detached", Action::ResumeHost, &[]).await;

    let (url, checksum) = ("https://images.example.com/right.qcow2", "0123");
    t.follow("m", "404", Action::CorrectImage, &[("URL", url), ("CHECKSUM", checksum)]).await;
    t.wait_eq(HOST, "h0", "/spec/image/url", url).await;
    t.heed("m", "404", Action::MendHost, t.annotate(HOST, "h0", SIM_FAIL, None)).await;
    t.running("m").await;
    assert_eq!(t.get(HOST, "h0").await.text("/status/provisioning/image/url"), url);
    let template = t.get(METAL3_MACHINE_TEMPLATE, "w").await;
    assert_eq!(template.text("/spec/template/spec/image/url"), url);
}

async fn a_machine_is_made_again_over_a_host_that_still_has_its_system(t: &T) {
    t.one_running().await;
    t.annotate(HOST, "h0", SIM_HOLD, "provisioned").await;
    t.delete(MACHINE, "m").await;
    t.wait_eq(HOST, "h0", "/spec/image", Value::Null).await;
    t.remove_by_force(METAL3_MACHINE, "m").await;
    t.gone(MACHINE, "m").await;
    t.add_machine("m", json!({})).await;
    let go_on = t.annotate(HOST, "h0", SIM_HOLD, None);
    t.heed("m", "h0 to lose its earlier system first; it is provisioned", Action::Wait, go_on)
        .await;
    t.running("m").await;
}

async fn a_running_machines_host_is_off_or_in_error(t: &T) {
    let is_well = async || {
        eventually("the machine to be well", async || {
            let said = t.ferrule("explain m").await.success();
            if said.contains("m is ready") { Ok(()) } else { Err(said) }
        })
        .await;
    };
    t.one_running().await;
    t.patch(HOST, "h0", spec(json!({"online": false}))).await;
    t.follow("m", "h0 is powered off", Action::SwitchOn, &[]).await;
    is_well().await;

    t.patch_status(HOST, "h0", json!({"errorMessage": "the BMC is silent"})).await;
    let mend = t.patch_status(HOST, "h0", json!({"errorMessage": ""}));
    t.heed("m", "the BMC is silent", Action::MendHost, mend).await;
    is_well().await;
}

async fn a_host_is_in_maintenance(t: &T) {
    t.site(1).await;
    t.annotate(HOST, "h0", MAINTENANCE, "new DIMM").await;
    t.add_machine("m", t.on("h0")).await;
    t.follow("m", "no image while it is in maintenance", Action::Uncordon, &[]).await;
    t.running("m").await;

    t.patch(HOST, "h0", spec(json!({"online": false})).with(annotated(MAINTENANCE, "fan"))).await;
    t.follow("m", "in maintenance (fan), and is powered off", Action::Uncordon, &[]).await;
    assert_eq!(
        t.wait_eq(HOST, "h0", "/status/poweredOn", true).await.annotation(MAINTENANCE),
        None
    );
}

async fn the_image_is_suspected(t: &T) {
    t.site(3).await;
    t.add_machine("m", spec(json!({"image": {"url": BROKEN_IMAGE_URL}}))).await;
    t.told("m", "the image is suspected", Action::TrustImage).await;
    let hosts = t.list(HOST).await;
    let other = hosts.iter().find(|it| it.annotation(UNHEALTHY).is_some()).unwrap().name();
    let second = t.host_of("m").await;
    t.follow("m", &format!("so did host {other}"), Action::TrustImage, &[("HOST", other)]).await;

    let blanks = [("URL", IMAGE_URL), ("CHECKSUM", "0123")];
    t.follow("m", &format!("so did host {second}"), Action::CorrectImage, &blanks).await;
    t.running("m").await;
}
