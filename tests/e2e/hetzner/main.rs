//! The Hetzner driver, with only its own rights, against a mock Robot and a real `sshd`.
//!
//! It needs `FERRULE_SSHD` unless the system has sshd, and `FERRULE_CLOUD_INIT`.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a panic is how a test fails"
)]
#![allow(clippy::wildcard_imports, reason = "the harness is a prelude")]

mod account;
mod crashes;
mod installs;
mod life;
mod rescue;
mod site;

fn main() -> std::process::ExitCode {
    ferrule_harness::run([
        account::tests(),
        crashes::tests(),
        installs::tests(),
        life::tests(),
        rescue::tests(),
    ])
}
