use super::power::HOLD_POWER;
use super::*;
use crate::kind::{HARDWARE_DATA, HOST, SECRET};
use crate::sim::HOLD;
use crate::sim::world::World;

const NONE: [&str; 0] = [];

fn new_host(patch: &Value) -> World {
    let mut world = World::default();
    world.put(
        HOST,
        "h",
        &json!({"spec": {"online": false, "bootMACAddress": "00:00:5E:00:53:01"}}),
    );
    world.put(HOST, "h", patch);
    world
}

fn image() -> Value {
    json!({"spec": {"online": true, "image": {"url": "http://192.0.2.1/a"}}})
}

fn running() -> World {
    let mut world = new_host(&image());
    assert_eq!(world.settle(&Bmo).last().unwrap(), "provisioned");
    world
}

fn status(world: &World) -> &Value {
    &world.read(HOST, "h")["status"]
}

/// Sets or removes an annotation, and returns the states that follow.
fn annotate(world: &mut World, key: &str, value: Option<&str>) -> Vec<String> {
    world.annotate(HOST, "h", key, value);
    world.settle(&Bmo)
}

#[test]
fn a_new_host_is_inspected_and_recorded() {
    let mut world = new_host(&json!({}));
    assert_eq!(world.settle(&Bmo), ["registering", "inspecting", "available"]);
    let hardware = &status(&world)["hardware"];
    assert_eq!(hardware["hostname"], "h.ns");
    assert_eq!(
        [hardware.text("/nics/0/mac"), hardware.text("/nics/1/mac")],
        ["00:00:5e:00:53:01", "02:00:5e:00:53:01"]
    );
    assert_eq!(world.read(HARDWARE_DATA, "h")["spec"]["hardware"], *hardware);
}

#[test]
fn hardware_comes_from_the_annotation_once_that_parses() {
    let mut world = new_host(&json!({}));
    assert_eq!(
        annotate(&mut world, "inspect.metal3.io/hardwaredetails", Some("{")),
        ["registering", "inspecting"]
    );
    assert_eq!(status(&world)["errorType"], INSPECTION_ERROR);
    assert_eq!(
        annotate(&mut world, "inspect.metal3.io/hardwaredetails", Some(r#"{"hostname":"x"}"#)),
        ["available"]
    );
    assert_eq!(
        (&status(&world)["hardware"], status(&world).text("/errorMessage")),
        (&json!({"hostname": "x"}), "")
    );
}

#[test]
fn what_the_user_wrote_in_the_status_stays() {
    let mut world = new_host(&json!({"status": {"hardware": {"hostname": "mine"}}}));
    world.settle(&Bmo);
    assert_eq!(status(&world)["hardware"], json!({"hostname": "mine"}));

    let mut world = new_host(&json!({"status": {"errorMessage": "no BMC"}}));
    assert_eq!(world.settle(&Bmo), ["registering"]);
    assert_eq!(status(&world)["errorMessage"], "no BMC");
}

#[test]
fn a_moved_host_gets_its_saved_status_back_once_unpaused() {
    let mut world = new_host(&image());
    world.put(HARDWARE_DATA, "h", &json!({"spec": {"hardware": {"hostname": "moved"}}}));
    world.annotate(
        HOST,
        "h",
        SAVED_STATUS,
        Some(r#"{"poweredOn":true,"provisioning":{"state":"provisioned"}}"#),
    );
    assert_eq!(annotate(&mut world, PAUSED, Some("")), NONE);
    assert_eq!(annotate(&mut world, PAUSED, None), ["provisioned"]);
    assert_eq!(status(&world)["hardware"]["hostname"], "moved");
    assert_eq!(world.read(HOST, "h").annotation(SAVED_STATUS), None);
}

#[test]
fn provisioning_needs_power_and_its_secrets() {
    let mut world =
        new_host(&json!({"spec": {"customDeploy": {"method": "m"}, "userData": {"name": "boot"}}}));
    assert_eq!(world.settle(&Bmo).last().unwrap(), "available");
    world.put(HOST, "h", &json!({"spec": {"online": true}}));
    assert_eq!(world.settle(&Bmo), ["provisioning"]);
    assert_eq!(status(&world)["errorMessage"], "the userData Secret ns/boot does not exist");
    world.put(SECRET, "boot", &json!({}));
    assert_eq!(world.settle(&Bmo), ["provisioned"]);
    assert_eq!(
        (status(&world).text("/errorMessage"), status(&world).flag("/poweredOn")),
        ("", true)
    );
}

#[test]
fn a_changed_or_removed_image_deprovisions() {
    let mut world = running();
    world.put(HOST, "h", &json!({"spec": {"image": {"url": "http://192.0.2.1/b"}}}));
    assert_eq!(world.settle(&Bmo), ["deprovisioning", "available", "provisioning", "provisioned"]);
    world.put(HOST, "h", &json!({"spec": {"image": null, "online": false}}));
    assert_eq!(world.settle(&Bmo), ["deprovisioning", "available"]);
    assert_eq!(status(&world)["poweredOn"], false);
}

#[test]
fn a_host_can_be_held_and_made_to_fail() {
    let mut world = new_host(&image());
    assert_eq!(
        annotate(&mut world, HOLD, Some("deprovisioning, inspecting")),
        ["registering", "inspecting"]
    );
    world.annotate(HOST, "h", FAIL, Some("404"));
    assert_eq!(annotate(&mut world, HOLD, None), ["available", "provisioning"]);
    assert_eq!(status(&world)["errorMessage"], "404");
    world.put(HOST, "h", &json!({"spec": {"image": null}}));
    assert_eq!(world.settle(&Bmo), ["deprovisioning", "available"]);
    assert_eq!(status(&world)["errorMessage"], "");
}

#[test]
fn a_broken_host_is_tried_five_times() {
    let mut world = new_host(&image());
    let states = annotate(&mut world, broken::HOST, Some("no disk"));
    assert_eq!(states.iter().filter(|state| *state == "provisioning").count(), 5);
    assert_eq!(
        (status(&world).text("/errorMessage"), &status(&world)["provisioningFailCount"]),
        ("no disk", &json!(5))
    );
    world.put(HOST, "h", &json!({"spec": {"image": null}}));
    assert_eq!(world.settle(&Bmo), ["deprovisioning", "available"]);
    assert_eq!(status(&world)["provisioningFailCount"], 0);
}

#[test]
fn an_available_host_is_inspected_again_on_request() {
    let mut world = new_host(&json!({}));
    world.settle(&Bmo);
    assert_eq!(annotate(&mut world, INSPECT, Some("disabled")), NONE);
    assert_eq!(annotate(&mut world, INSPECT, Some("")), ["inspecting", "available"]);
    assert_eq!(world.read(HOST, "h").annotation(INSPECT), None);
}

#[test]
fn a_detached_host_is_left_alone() {
    let mut world = running();
    world.put(HOST, "h", &json!({"spec": {"image": null}}));
    assert_eq!(annotate(&mut world, DETACHED, Some("")), NONE);
    assert_eq!(status(&world)["operationalStatus"], "detached");
    assert_eq!(annotate(&mut world, DETACHED, None), ["deprovisioning", "available"]);
    assert_eq!(status(&world)["operationalStatus"], "OK");
}

#[test]
fn an_externally_provisioned_host_is_never_available() {
    let mut world = new_host(&json!({"spec": {"externallyProvisioned": true}}));
    assert_eq!(world.settle(&Bmo), ["registering", "inspecting", "externally provisioned"]);
}

#[test]
fn a_suffixed_reboot_keeps_the_host_off_until_the_last_is_removed() {
    let mut world = running();
    for (key, value, on) in
        [("a", Some(""), false), ("b", Some(""), false), ("a", None, false), ("b", None, true)]
    {
        annotate(&mut world, &format!("reboot.metal3.io/{key}"), value);
        assert_eq!(status(&world)["poweredOn"], on, "after {key} = {value:?}");
    }
}

#[test]
fn a_bare_reboot_powers_off_and_removes_itself() {
    let mut world = running();
    world.annotate(HOST, "h", "reboot.metal3.io", Some(""));
    let host = world.read(HOST, "h");
    assert_eq!(Bmo.decide(host, &world.view()), host.patch_status(json!({"poweredOn": false})));
    world.settle(&Bmo);
    assert_eq!(
        (world.read(HOST, "h").annotation("reboot.metal3.io"), status(&world).flag("/poweredOn")),
        (None, true)
    );
}

#[test]
fn only_a_forced_reboot_counts_before_the_host_runs() {
    for (request, last) in [("{}", "available"), (r#"{"force":true}"#, "inspecting")] {
        let mut world = new_host(&json!({"spec": {"online": true}}));
        assert_eq!(annotate(&mut world, "reboot.metal3.io/x", Some(request)).last().unwrap(), last);
        assert_eq!(status(&world)["poweredOn"], last == "available");
    }
}

#[test]
fn power_stays_on_when_it_is_held_or_cannot_be_switched_off() {
    let held = json!({"metadata": {"annotations": {HOLD_POWER: ""}}});
    for (patch, bare) in [(held, Some("")), (json!({"spec": {"disablePowerOff": true}}), None)] {
        let mut world = running();
        world.put(HOST, "h", &patch);
        annotate(&mut world, "reboot.metal3.io", Some(""));
        annotate(&mut world, "reboot.metal3.io/x", Some(""));
        let host = world.read(HOST, "h");
        assert!(host.flag("/status/poweredOn"));
        assert_eq!(
            (host.annotation("reboot.metal3.io"), host.annotation("reboot.metal3.io/x")),
            (bare, Some(""))
        );
    }
}
