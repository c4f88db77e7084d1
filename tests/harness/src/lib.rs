//! What the end-to-end, fault and benchmark suites build on. `use ferrule_harness::*;` brings in all of it.
//!
//! ```text
//! tests! {
//!     a_machine_runs,                                   // a namespace in the shared sandbox
//!     it_survives_a_crash => own(),                     // a sandbox to itself
//!     fast_track_works => own().env("CAPM3_FAST_TRACK", "true");
//!     standalone: the_demo_runs                         // no sandbox, and no argument
//! }
//!
//! async fn a_machine_runs(t: &T) {
//!     t.site(1).await;                                  // cluster "c", pool "p", template "t", host "h0"
//!     t.add_machine("m", json!({})).await;              // Machine and Metal3Machine "m"
//!     t.running("m").await;
//!     t.wait_eq(HOST, "h0", "/spec/consumerRef/name", "m").await;
//! }
//! ```
//!
//! | File | Has |
//! |---|---|
//! | `fixtures` | objects to start from, and the usual set-ups |
//! | `addresses` | IP claims and their addresses; moving objects |
//! | `objects` | reading and writing |
//! | `requests` | creates, patches and dry runs, with their causes and warnings |
//! | `kubectl` | the real `kubectl` and `ferrule`, as a user runs them |
//! | `waits` | waiting for a field, a condition or a deletion |
//! | `records` | the audit log and the reconciler's log |
//! | `quiet` | waiting for the reconciler to settle, and to stay quiet |
//! | `process` | sandboxes and their servers' processes |
//! | `replica` | further reconcilers |
//! | `machines` | shorthands for machines and hosts, and writes that the API server refuses |
//! | `groups` | MachineDeployments, whose MachineSet the test plays |
//! | `sharing` | an owner and its tenants, each with rights in its own namespace only |
//! | `openshift` | OpenShift's Machines, imported by name |
//! | `collector` | an OTLP server that keeps the spans that it gets |
//! | `gate` | a workload cluster that hangs or refuses |
//!
//! Every test ends with the invariants of `ferrule check`. A failure shows the namespace's objects and
//! the reconciler's log, and keeps the sandbox's folder.
//!
//! `FERRULE_E2E_CRDS=DIR` passes `--crds DIR` to every sandbox. `FERRULE_E2E_TIMEOUT` is how many
//! seconds a wait may take. `FERRULE` names the program to test, in place of the one that is built here.

#![allow(
    clippy::expect_used,
    clippy::missing_panics_doc,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a panic is how a test fails"
)]
#![allow(missing_docs, reason = "a helper has a comment where its name does not say enough")]
#![allow(
    clippy::return_self_not_must_use,
    clippy::wildcard_imports,
    reason = "only tests use this"
)]

mod addresses;
pub mod collector;
mod context;
pub mod expected_case;
mod fixtures;
mod gate;
mod groups;
mod kubectl;
mod machines;
mod objects;
pub mod openshift;
mod process;
mod program;
mod quiet;
mod records;
mod replica;
mod requests;
mod runner;
mod runtime;
mod sharing;
mod waits;

pub use {
    addresses::*,
    context::T,
    ferrule_check::Rule,
    ferrule_sandbox::kind::*,
    fixtures::*,
    gate::Gate,
    groups::*,
    kube::api::PropagationPolicy::{Background, Foreground, Orphan},
    kubectl::Exit,
    machines::*,
    objects::Json,
    process::{Process, Sandbox, Setup, ferrule, is_alive, own, tethered},
    program::{FERRULE, scratch},
    records::Write,
    replica::Replica,
    requests::{DRY_RUN, Reply, STRICT, kind_of, with_spec},
    runner::{Body, Test, run, run_in},
    runtime::RUNTIME,
    serde_json::{Value, json},
    sharing::*,
    waits::eventually,
};

/// Lists a file's tests, as shown at the top of this module.
#[macro_export]
macro_rules! tests {
    ($($name:ident $(=> $setup:expr)?),* $(,)? $(; standalone: $($alone:ident),* $(,)?)?) => {
        pub fn tests() -> Vec<Test> {
            let test = |name, body| Test::new(module_path!(), name, body);
            vec![
                $(test(stringify!($name), Body::InSandbox(None $(.or(Some($setup)))?, |t| Box::pin($name(t)))),)*
                $($(test(stringify!($alone), Body::Standalone(|| Box::pin($alone()))),)*)?
            ]
        }
    };
}
