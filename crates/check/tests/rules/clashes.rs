//! A claim's address that something else on its network has too.

use ferrule_api::names::{annotation, label};
use ferrule_check::{Rule::*, Snapshot};
use kube::ResourceExt;
use serde_json::json;

use crate::{
    case,
    fleet::{annotate, parse, wipe},
};

/// The first machine's, in another spelling.
const HELD: &str = "2001:DB8::0A:0";

/// Moves the endpoint's claim to a pool `q`, and gives it the first machine's address there.
fn second_pool(s: &mut Snapshot) {
    s.pools.push(s.pools[0].clone());
    s.pools[1].metadata.name = Some("q".into());
    s.capi_claims[0].spec.pool_ref.name = "q".into();
    s.capi_addresses[0].spec.pool_ref.name = "q".into();
    s.capi_addresses[0].spec.address = HELD.into();
}

#[test]
fn pools_of_one_network_share_no_address() {
    case("two pools", &[AddressInTwoPools], second_pool);
    for separate in 0..2 {
        case("one is separate", &[], |s| {
            second_pool(s);
            s.pools[separate].spec.separate_network = true;
        });
    }
    case("not bound yet", &[], |s| {
        second_pool(s);
        s.capi_claims[0].status = None;
    });
}

#[test]
fn a_gateway_or_dns_server_is_held_only_on_request() {
    for spec in [
        json!({"gateway": HELD}),
        json!({"dnsServers": ["192.0.2.53", HELD]}),
        json!({"pools": [{"gateway": HELD}, {"gateway": HELD}]}),
        json!({"pools": [{"dnsServers": [HELD]}]}),
    ] {
        case("held", &[ReservedAddressHeld], |s| s.pools[0].spec = parse(spec.clone()));
        case("requested", &[], |s| {
            s.pools[0].spec = parse(spec.clone());
            annotate(&mut s.ip_claims[0], annotation::REQUESTED_ADDRESS, "2001:db8::a:0");
        });
        for (claim, expected) in [("t-0-p", &[][..]), ("another", &[ReservedAddressHeld])] {
            case("preallocated", expected, |s| {
                s.pools[0].spec = parse(spec.clone());
                s.pools[0].spec.pre_allocations.insert(claim.into(), HELD.into());
            });
        }
    }
}

#[test]
fn an_endpoint_is_held_only_for_its_cluster() {
    let set = |s: &mut Snapshot, host| {
        s.clusters[0].spec.control_plane_endpoint = parse(json!({"host": host}));
    };
    case("by its own claim", &[], |s| set(s, "2001:db8::1"));
    case("by a machine", &[ReservedAddressHeld], |s| set(s, HELD));
    case("by another cluster", &[ReservedAddressHeld], |s| {
        set(s, "2001:db8::1");
        s.clusters.push(s.clusters[0].clone());
        s.clusters[1].metadata.name = Some("d".into());
    });
    case("by a user's claim", &[], |s| {
        set(s, "2001:db8::1");
        s.capi_claims[0].metadata.owner_references = None;
    });
    case("by a machine that asked", &[], |s| {
        set(s, HELD);
        annotate(&mut s.ip_claims[0], annotation::REQUESTED_ADDRESS, HELD);
    });
    case("on a separate network", &[], |s| {
        set(s, HELD);
        s.pools[0].spec.separate_network = true;
    });
}

#[test]
fn a_host_that_still_runs_keeps_its_addresses() {
    let runs = |s: &mut Snapshot, holder: &str| {
        annotate(&mut s.hosts[1], annotation::STILL_RUNNING, &format!("192.0.2.9,{HELD}"));
        s.ip_claims[0].labels_mut().insert(label::HOST.into(), holder.into());
    };
    case("given to another host", &[AddressStillInUse], |s| runs(s, "h0"));
    case("taken over on the same host", &[], |s| runs(s, "h1"));
    case("kept on a separate network", &[], |s| {
        runs(s, "h0");
        second_pool(s);
        s.pools[1].spec.separate_network = true;
    });
}

#[test]
fn a_host_that_was_released_without_a_note_may_still_run() {
    let released = |s: &mut Snapshot| {
        wipe(s, "available");
        let host = &mut s.hosts[0];
        host.spec.disable_power_off = true;
        host.spec.automated_cleaning_mode = parse(json!("disabled"));
        let status = host.status.as_mut().unwrap();
        status.powered_on = true;
        status.operation_history.deprovision.start = parse(json!("2030-01-01T00:00:00Z"));
    };
    case("released", &[HostMayStillRun], released);
    let harmless: [fn(&mut Snapshot); 5] = [
        |s| annotate(&mut s.hosts[0], annotation::STILL_RUNNING, ""),
        |s| s.hosts[0].spec.disable_power_off = false,
        |s| s.hosts[0].spec.automated_cleaning_mode = None,
        |s| s.hosts[0].status.as_mut().unwrap().powered_on = false,
        |s| s.hosts[0].status.as_mut().unwrap().operation_history.deprovision.start = None,
    ];
    for edit in harmless {
        case("harmless", &[], |s| {
            released(s);
            edit(s);
        });
    }
}
