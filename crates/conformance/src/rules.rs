//! The rules, in the order in which they run.

mod allocation;
mod books;
mod mistakes;
mod release;
mod wishes;

use futures::future::LocalBoxFuture;

use crate::{halt::Step, session::Session};

#[derive(Clone, Copy)]
pub struct Rule {
    pub name: &'static str,
    pub says: &'static str,
    /// Earlier rules that must hold for this one to mean anything.
    pub needs: &'static [&'static str],
    /// A stateless server cannot break it.
    pub needs_records: bool,
    pub test: fn(&Session) -> LocalBoxFuture<'_, Step>,
}

macro_rules! rule {
    ($name:literal, $test:path, [$($need:literal),*], $says:literal) => {
        Rule {
            name: $name,
            says: $says,
            needs: &[$($need),*],
            needs_records: false,
            test: |session| Box::pin($test(session)),
        }
    };
}

const fn of_records(rule: Rule) -> Rule {
    Rule { needs_records: true, ..rule }
}

#[rustfmt::skip]
pub const ALL: &[Rule] = &[
    rule!("allocate", allocation::allocate, [],
        "each request gets a well-formed lease, in order"),
    rule!("unique", allocation::unique, ["allocate"],
        "no address is leased twice"),
    rule!("idempotence", allocation::idempotence, ["allocate"],
        "a repeated call gets the same leases"),
    of_records(rule!("known-key", allocation::known_key, ["idempotence"],
        "a known key gets its lease, whatever else is asked")),
    rule!("duplicate-key", allocation::duplicate_key, ["allocate"],
        "a key that is twice in a batch is served once"),
    rule!("concurrency", allocation::concurrency, ["unique"],
        "parallel calls get different addresses"),
    rule!("concurrent-repeat", allocation::concurrent_repeat, ["idempotence"],
        "parallel calls with one key get one address"),
    rule!("list", books::list, ["allocate"],
        "List gives the pool's leases and no others"),
    rule!("usage", books::usage, ["unique"],
        "the counts add up, and follow the leases"),
    rule!("release", release::release, ["allocate"],
        "a release frees the address and the key"),
    rule!("release-repeat", release::repeat, ["allocate"],
        "releasing a key that holds nothing succeeds"),
    of_records(rule!("release-by-key", release::by_key, ["list"],
        "a claim's name, an address or a similar key releases nothing")),
    of_records(rule!("pool-scope", release::pool_scope, ["list", "unique"],
        "the same key in another pool is another lease")),
    rule!("bare-pool", release::bare_pool, ["list", "release"],
        "List and Release need only the pool's namespace and name"),
    rule!("requested", wishes::requested, ["release"],
        "a request for a free address gets that address"),
    rule!("refusals", wishes::refusals, ["requested", "unique"],
        "a taken, malformed or foreign address is refused, by itself"),
    rule!("in-use", wishes::in_use, ["release"],
        "an address that the caller holds is not leased"),
    rule!("excluded", wishes::excluded, ["release"],
        "an excluded address is not leased"),
    rule!("preallocation", wishes::preallocation, ["release"],
        "a preallocated address goes to its claim alone"),
    rule!("exhaustion", books::exhaustion, ["unique", "release"],
        "a full pool says so, and serves again after a release"),
    rule!("invalid-pool", mistakes::invalid_pool, [],
        "a fault in the pool is a result that names its field"),
    rule!("bad-requests", mistakes::bad_requests, [],
        "a call with no pool or no key is INVALID_ARGUMENT"),
];
