//! The adapter's program against a stand-in for NetBox, or under `tests/netbox/run` the real one.

#![allow(clippy::panic, clippy::unwrap_used, reason = "a panic is how a test fails")]

mod access;
mod faults;
mod fixture;
mod leases;
mod restart;
mod traps;
