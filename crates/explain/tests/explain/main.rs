//! The reports, from objects that no sandbox is needed for. tests/e2e/explain.rs has the real ones.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod fixture;
mod machines;
mod names;
mod status;
