//! Fault tests: the real reconciler, behind proxies that fail, while a watcher checks every change.
//!
//! The sandbox's own reconciler only answers webhooks here. Each test starts its own: see [`rig`].
//! `FERRULE_SEED` repeats a run's choices, and `FERRULE_FAULTS=long` makes the runs long.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a panic is how a test fails"
)]
#![allow(clippy::wildcard_imports, reason = "the harness is a prelude")]

mod api_proxy;
mod disks;
mod etcd;
mod rig;
mod service_proxy;
mod watcher;

mod addresses;
mod crashes;
mod late;
mod mix;
mod openshift;
mod restore;
mod tenants;
mod week;

use std::sync::LazyLock;

use ferrule_harness::{Setup, own};

static SEED: LazyLock<u64> = LazyLock::new(|| {
    std::env::var("FERRULE_SEED").map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap())
});

fn main() -> std::process::ExitCode {
    eprintln!("FERRULE_SEED={}", *SEED);
    ferrule_harness::run_in(
        sandbox,
        [
            addresses::tests(),
            crashes::tests(),
            late::tests(),
            mix::tests(),
            openshift::tests(),
            restore::tests(),
            tenants::tests(),
            week::tests(),
        ],
    )
}

/// Its own reconciler only answers the webhooks: the tests start the ones that they disturb.
fn sandbox() -> Setup {
    own().arg("--namespace=unused")
}

/// The size of a run: the first, or with `FERRULE_FAULTS=long` the second.
fn size<N>(short: N, long: N) -> N {
    if std::env::var("FERRULE_FAULTS").is_ok_and(|length| length == "long") { long } else { short }
}

fn random() -> fastrand::Rng {
    fastrand::Rng::with_seed(*SEED)
}
