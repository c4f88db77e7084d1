//! Which disks are written and wiped.

use std::fs;

use ferrule_harness::*;
use ferrule_sandbox::hetzner::Network;

use crate::site::*;

tests! {
    a_finished_install_is_not_provisioned_until_it_has_been_rebooted,
    no_disk_is_touched_for_an_order_that_is_wrong,
    a_mirror_gets_its_layout_and_is_kept_while_cleaning_is_disabled,
    an_install_that_fails_is_counted_and_one_that_is_withdrawn_is_stopped,
}

async fn no_disk_is_touched_for_an_order_that_is_wrong(t: &T) {
    let site = Site::start(t, 1, &[]).await;
    site.enroll(FIRST).await;
    let image = |patch: Value| spec(json!({"image": site.image().with(patch)}));
    let elsewhere = json!({"userData": {"name": "join", "namespace": "default"}});
    t.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "l"}, "data": {"layout": "DRIVE2 /dev/nvme1n1"}})).await;
    let clean = json!({"spec": {"userData": null, "image": null}});
    for (patch, words) in [
        (
            image(json!({"url": "https://images.example.com/node.qcow2"})),
            "installimage writes no disk image",
        ),
        (spec(json!({"rootDeviceHints": {"wwn": "eui.1"}})), "must match one disk, not 0"),
        (spec(elsewhere), "must be in the host's namespace"),
        (annotated("ferrule.io/hetzner-layout", "l"), "ConfigMap l: line 1"),
    ] {
        t.patch(HOST, FIRST, clean.clone()).await;
        t.host_is(FIRST, "available").await;
        site.deploy(patch).await;
        site.reports(FIRST, words).await;
    }
    site.release().await;
    assert_eq!((site.resets().len(), site.disks()), (1, ["old", "old"]));
}

async fn a_mirror_gets_its_layout_and_is_kept_while_cleaning_is_disabled(t: &T) {
    let site = Site::start(t, 1, &[]).await;
    site.enroll(FIRST).await;
    let layout = json!({"layout": "part /boot ext4 1G\r\nPART / xfs all\r\n"});
    t.apply(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "l"}, "data": layout}),
    )
    .await;
    fs::write(site.file("stock.tar.gz"), "").unwrap();
    let stock = json!({"url": site.file("stock.tar.gz"), "checksum": ""});
    let raid = json!({"softwareRAIDVolumes": [{"level": "1"}]});
    let wanted = json!({"raid": raid, "automatedCleaningMode": "disabled"});
    site.deploy(
        spec(wanted)
            .with(spec(json!({"image": stock})))
            .with(annotated("ferrule.io/hetzner-layout", "l")),
    )
    .await;
    t.host_is(FIRST, "provisioned").await;
    let disk = site.mock.robot().servers[0].disk(1);
    let config = fs::read_to_string(disk.join("config")).unwrap();
    assert!(
        config.contains("SWRAIDLEVEL 1\n")
            && config.contains("PART /boot ext4 1G\nPART / xfs all\n"),
        "{config}"
    );
    let settings = fs::read_to_string(disk.join("etc/cloud/cloud.cfg.d/99-ferrule.cfg")).unwrap();
    assert!(settings.contains("network: {config: disabled}"), "{settings}");

    eventually("its reboot", async || {
        (!site.mock.robot().servers[0].is_in_rescue).then_some(()).ok_or("rescue")
    })
    .await;
    site.release().await;
    assert_eq!(site.disks(), ["config", "config"]);
    // As the reconciler has kept disks cleaned.
    let due = annotated("ferrule.io/cleaning-due", "").with(annotated("inspect.metal3.io", ""));
    t.patch(HOST, FIRST, due.with(spec(json!({"automatedCleaningMode": "metadata"})))).await;
    eventually("the wipe", async || (site.disks() == ["nothing"; 2]).then_some(()).ok_or("data"))
        .await;
}

async fn an_install_that_fails_is_counted_and_one_that_is_withdrawn_is_stopped(t: &T) {
    let site = Site::start(t, 1, &[]).await;
    site.enroll(FIRST).await;
    site.deploy(spec(json!({"image": {"checksum": "a".repeat(64)}}))).await;
    let host = site.reports(FIRST, "the image does not match its checksum").await;
    assert_eq!(host.text("/status/errorType"), "provisioning error");
    assert_eq!((site.disks(), site.installs()), (["old", "old"], 0));
    // Nothing was written, so there is nothing to clean.
    site.release().await;
    assert_eq!(site.disks(), ["old", "old"]);

    fs::write(site.file("fail"), "").unwrap();
    site.deploy(json!({})).await;
    site.reports(FIRST, "An error occurred while installing").await;
    t.wait(HOST, FIRST, |it| it["status"]["errorCount"].as_u64() >= Some(2)).await;

    fs::write(site.file("hold"), "").unwrap();
    fs::remove_file(site.file("fail")).unwrap();
    let before = site.installs();
    eventually("the next install", async || (site.installs() > before).then_some(()).ok_or("none"))
        .await;
    site.release().await;
    fs::remove_file(site.file("hold")).unwrap();
    site.linger().await;
    // No system has run, so the other disk has nothing of a machine's.
    assert_eq!(site.disks(), ["nothing", "old"]);
}

async fn a_finished_install_is_not_provisioned_until_it_has_been_rebooted(t: &T) {
    let site = Site::start(t, 1, &["--boot-timeout=1s", "--ssh-timeout=2s"]).await;
    site.enroll(FIRST).await;
    site.mock.robot().hook = Box::new(|step| !step.starts_with("before POST /server"));
    site.deploy(json!({})).await;
    site.reports(FIRST, "no usable answer to POST /server").await;
    site.mock.robot().servers[0].network = Network::Silent;
    let host = site.reports(FIRST, "does not answer from this Pod").await;
    assert_eq!(host.text("/status/provisioning/state"), "provisioning");
    site.mock.robot().hook = Box::new(|_| true);
    site.mock.robot().servers[0].network = Network::Open;
    t.host_is(FIRST, "provisioned").await;
    assert_eq!((site.resets().len(), site.installs()), (1, 1));
}
