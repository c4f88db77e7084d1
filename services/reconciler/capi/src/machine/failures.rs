//! Gives up on a host that will not provision, unless the image is the likelier cause.

use ferrule_api::bmo::BareMetalHost;
use ferrule_controller::{Meta, Plan};
use ferrule_hosts::failures;
use jiff::Timestamp;

use super::{boot, claim, observed::Observed, stage::Wait};

/// For a host that has its image and is not provisioned. `Ok` means that the machine keeps waiting
/// for it.
pub fn decide(
    observed: &Observed,
    host: &BareMetalHost,
    plan: &mut Plan,
    now: Timestamp,
) -> Result<(), Wait> {
    if observed.has_run() || plan.add(failures::update(host, &boot::spec(observed))) {
        return Ok(());
    }
    let Some(error) = observed.hopeless_host().and_then(failures::error) else { return Ok(()) };
    let name = host.name();
    if let Some(other) = observed.failed_with_image.first() {
        return Err(Wait::ImageSuspected(format!(
            "the image is suspected, so no other host is tried: host {name} fails with it, and so did host {}; the error is: {error}",
            other.name()
        )));
    }
    // If the host may not be deprovisioned now, the machine goes on reporting its error.
    if let Ok(Some(write)) =
        observed.binding.give_up(&boot::teardown(observed), observed.limit_use())
    {
        let why = format!("it failed to provision {} times: {error}", failures::count(host));
        plan.add([write, claim::passed_over(&observed.metal3_machine, host, &why, now)]);
    }
    Ok(())
}

/// For a host that has just been provisioned: the image works, so the hosts that failed with it are
/// to blame themselves.
pub fn clear_image(observed: &Observed, host: &BareMetalHost, plan: &mut Plan) {
    for marked in &observed.failed_with_image {
        plan.add(failures::clear_image(marked, host));
    }
}
