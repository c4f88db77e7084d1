//! `automatedCleaningMode: disabled` keeps the disks, wherever and whenever it was set.

use futures::future::join_all;

use ferrule_harness::*;

tests! {
    a_held_deletion_does_not_turn_cleaning_back_on,
    the_end_of_a_pause_does_not_turn_cleaning_back_on,
    a_template_does_not_turn_a_machines_cleaning_back_on,
    a_deletion_does_not_overtake_the_templates_edit,
    a_host_keeps_its_own_setting_from_one_machine_to_the_next,
    a_persons_setting_outlasts_a_like_one_from_the_template,
    a_template_that_is_deleted_during_a_hold_still_keeps_the_disks,
    cleaning_comes_back_where_ferrule_turned_it_off,
}

const MODE: &str = "/spec/automatedCleaningMode";

fn mode(mode: &str) -> Value {
    json!({"spec": {"automatedCleaningMode": mode}})
}

/// Machine `m` of the template `workers`, which has this mode, running on `h0`.
async fn running_with(t: &T, initial: &str) {
    t.site(1).await;
    t.apply(machine_template("workers", json!({"template": mode(initial)}))).await;
    t.add_machine("m", cloned_from("workers").with(mode(initial))).await;
    t.running("m").await;
    t.wait_eq(HOST, "h0", MODE, initial).await;
}

async fn set_template(t: &T, to: &str) {
    t.patch(METAL3_MACHINE_TEMPLATE, "workers", json!({"spec": {"template": mode(to)}})).await;
}

/// Requires that every host had cleaning disabled from the write that took its image on.
async fn no_disk_was_cleaned(t: &T) {
    t.nothing_is_left().await;
    for host in t.list(HOST).await {
        assert_eq!(host.at(MODE), "disabled", "{}", host.name());
        let writes = t.writes_to(HOST, host.name());
        let takes_image = |it: &Write| it.body["spec"].get("image") == Some(&Value::Null);
        let mut later = writes.iter().skip(writes.iter().position(takes_image).unwrap() + 1);
        assert!(later.all(|it| it.body.at(MODE).is_null()), "{writes:#?}");
    }
}

async fn a_held_deletion_does_not_turn_cleaning_back_on(t: &T) {
    let limit = |limit: Value| json!({"spec": {"maxConcurrentDeprovisions": limit}});
    running_with(t, "metadata").await;
    t.patch(METAL3_CLUSTER, "c", limit(json!(0))).await;
    t.settled().await;
    t.delete(MACHINE, "m").await;
    t.blocked("m", "DeprovisionLimitReached", "").await;
    t.patch(HOST, "h0", mode("disabled")).await;
    t.patch(METAL3_CLUSTER, "c", limit(Value::Null)).await;
    no_disk_was_cleaned(t).await;
}

/// The Metal3Machine learns of the deletion only after the pause, and is live for a moment.
async fn the_end_of_a_pause_does_not_turn_cleaning_back_on(t: &T) {
    running_with(t, "metadata").await;
    t.pause(true).await;
    t.wait(HOST, "h0", |host| host.annotation(HOST_PAUSED).is_some()).await;
    t.delete(MACHINE, "m").await;
    t.patch(HOST, "h0", mode("disabled")).await;
    t.pause(false).await;
    no_disk_was_cleaned(t).await;
}

async fn a_template_does_not_turn_a_machines_cleaning_back_on(t: &T) {
    running_with(t, "metadata").await;
    t.patch(METAL3_MACHINE, "m", mode("disabled")).await;
    t.settled().await;
    t.delete(MACHINE, "m").await;
    no_disk_was_cleaned(t).await;
}

/// The template is paused, so that nothing copies its edit in time.
async fn a_deletion_does_not_overtake_the_templates_edit(t: &T) {
    let names: Vec<_> = (0..5).map(|number| format!("m{number}")).collect();
    t.site(names.len()).await;
    t.apply(machine_template("workers", json!({"template": mode("metadata")}))).await;
    join_all(names.iter().map(async |name| {
        let patch = no_template().with(cloned_from("workers")).with(mode("metadata"));
        t.add_machine(name, patch).await;
        t.running(name).await;
    }))
    .await;
    t.annotate(METAL3_MACHINE_TEMPLATE, "workers", PAUSED, "").await;
    set_template(t, "disabled").await;
    join_all(names.iter().map(|name| t.delete(MACHINE, name))).await;
    no_disk_was_cleaned(t).await;
}

async fn a_host_keeps_its_own_setting_from_one_machine_to_the_next(t: &T) {
    t.site(1).await;
    t.patch(HOST, "h0", mode("disabled")).await;
    for (name, wish) in [("first", "disabled"), ("second", "metadata")] {
        t.add_machine(name, mode(wish)).await;
        let machine = t.running(name).await;
        let remark = machine.condition("AssociateBareMetalHost").text("/message");
        assert_eq!(remark.contains("will not be cleaned"), wish == "metadata", "{remark}");
        t.delete(MACHINE, name).await;
        no_disk_was_cleaned(t).await;
    }
}

async fn a_persons_setting_outlasts_a_like_one_from_the_template(t: &T) {
    running_with(t, "metadata").await;
    t.patch(HOST, "h0", mode("disabled")).await;
    for to in ["disabled", "metadata"] {
        t.settled().await;
        set_template(t, to).await;
        t.wait_eq(METAL3_MACHINE, "m", MODE, to).await;
    }
    t.settled().await;
    t.delete(MACHINE, "m").await;
    no_disk_was_cleaned(t).await;
}

async fn a_template_that_is_deleted_during_a_hold_still_keeps_the_disks(t: &T) {
    running_with(t, "metadata").await;
    t.annotate(HOST, "h0", HOST_PAUSED, "mine").await;
    t.delete(MACHINE, "m").await;
    t.blocked("m", "DeletionHeld", "").await;
    set_template(t, "disabled").await;
    t.settled().await;
    t.remove(METAL3_MACHINE_TEMPLATE, "workers").await;
    t.annotate(HOST, "h0", HOST_PAUSED, None).await;
    no_disk_was_cleaned(t).await;
}

async fn cleaning_comes_back_where_ferrule_turned_it_off(t: &T) {
    running_with(t, "disabled").await;
    for to in ["metadata", "disabled"] {
        t.settled().await;
        set_template(t, to).await;
        t.wait_eq(HOST, "h0", MODE, to).await;
    }
    t.delete(MACHINE, "m").await;
    no_disk_was_cleaned(t).await;

    t.add_machine("next", mode("metadata")).await;
    t.running("next").await;
    assert_eq!(t.get(HOST, "h0").await.at(MODE), "metadata");
}
