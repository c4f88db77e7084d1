//! End-to-end tests: the real `ferrule sandbox`, driven from outside through its API server.
//!
//! A test is an `async fn(t: &T)` and its name in its file's `tests!` list. `tests/harness` has the rest.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a panic is how a test fails"
)]
#![allow(clippy::wildcard_imports, reason = "the harness is a prelude")]

mod admission;
mod advice;
mod bad_input;
mod bursts;
mod capi_ipam;
mod clusters;
mod commands;
mod data;
mod data_release;
mod deletion;
mod deploy;
mod explain;
mod external_ipam;
mod hand_back;
mod hosts;
mod inventory;
mod limits;
mod maintenance;
mod manifests;
mod mixed_hardware;
mod netbox;
mod networks;
mod nodes;
mod openshift;
mod other_systems;
mod pause;
mod placement;
mod pools;
mod pools_release;
mod pools_sharing;
mod protection;
mod provisioning;
mod reapply;
mod remediation;
mod reuse;
mod running;
mod sandbox;
mod sharing;
mod takeover;
mod telemetry;
mod tutorial;
mod versions;

fn main() -> std::process::ExitCode {
    ferrule_harness::run([
        admission::tests(),
        advice::tests(),
        advice::check::tests(),
        advice::cluster::tests(),
        advice::data::tests(),
        advice::deletion::tests(),
        advice::hosts::tests(),
        advice::nodes::tests(),
        bad_input::tests(),
        bursts::tests(),
        capi_ipam::tests(),
        clusters::tests(),
        commands::tests(),
        data::tests(),
        data_release::tests(),
        deletion::tests(),
        deletion::brakes::tests(),
        deletion::cleaning::tests(),
        deletion::crds::tests(),
        deletion::kept_disks::tests(),
        deletion::still_running::tests(),
        deploy::tests(),
        deploy::programs::tests(),
        explain::tests(),
        explain::all_clears::tests(),
        explain::commands::tests(),
        external_ipam::tests(),
        hand_back::tests(),
        hosts::tests(),
        hosts::conflicts::tests(),
        hosts::failures::tests(),
        hosts::passed_over::tests(),
        hosts::spec::tests(),
        inventory::tests(),
        limits::tests(),
        maintenance::tests(),
        manifests::tests(),
        mixed_hardware::tests(),
        netbox::tests(),
        networks::tests(),
        nodes::tests(),
        nodes::workload::tests(),
        openshift::tests(),
        openshift::commands::tests(),
        openshift::deletion::tests(),
        openshift::remediation::tests(),
        other_systems::tests(),
        pause::tests(),
        placement::tests(),
        pools::tests(),
        pools_release::tests(),
        placement::commands::tests(),
        placement::spread::tests(),
        pools_sharing::tests(),
        protection::tests(),
        provisioning::tests(),
        reapply::tests(),
        remediation::tests(),
        reuse::tests(),
        running::tests(),
        sandbox::tests(),
        sharing::tests(),
        sharing::commands::tests(),
        sharing::guards::tests(),
        sharing::isolation::tests(),
        sharing::pools::tests(),
        takeover::tests(),
        telemetry::tests(),
        tutorial::tests(),
        versions::tests(),
        // One line for each file.
    ])
}
