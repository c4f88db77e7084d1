//! What a pool holds, in its own metadata, so that a restored pool knows what is yet to come.
//!
//! An address is listed before it is bound, so no backup of the pool lacks one that was in use. A
//! list that was written under another UID has come through a restore or a move. What is on it and
//! has not arrived is awaited, until it does or a person gives it up.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    time::Duration,
};

use ferrule_api::ipam::IPPool;
use jiff::Timestamp;
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};

use super::{
    ledger::Ledger,
    nearby::{self, Reach},
};
use crate::{
    address::Address,
    cache::View,
    condition::{Verdict, some_of},
    engine::Write,
    meta::{Edit, Meta},
};

pub const HELD: &str = "ferrule.io/held";
pub const AWAITED: &str = "ferrule.io/awaited";
pub const WAITING: &str = "WaitingForRestore";

/// An object's annotations may have 256 KiB together. Past either limit, addresses are only counted.
const MAX_ADDRESSES: usize = 500;
const MAX_NAME_BYTES: usize = 20 << 10;
const MAX_POOLS: usize = 64;
/// A large pool is costly to write, so its writes are this far apart for each address, up to a limit.
const REST_EACH: Duration = Duration::from_micros(150);
const MAX_REST: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inventory {
    /// Each with the name of its claim.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub addresses: BTreeMap<IpAddr, String>,
    /// How many addresses the pool has in all, if they are too many to list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    /// The control-plane endpoints in its ranges.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub endpoints: BTreeSet<IpAddr>,
    /// The pools that overlap it. Each has an inventory of its own.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pools: BTreeSet<String>,
}

/// An annotation's value.
#[derive(Serialize, Deserialize)]
struct Note {
    /// A pool that was copied under another name has none of the original's claims.
    pool: String,
    uid: String,
    /// When it was written, in milliseconds.
    #[serde(default)]
    time: i64,
    #[serde(flatten)]
    inventory: Inventory,
}

impl Note {
    fn read(pool: &IPPool, key: &str) -> Option<Self> {
        serde_json::from_str(pool.annotation(key)?).ok().filter(|it: &Self| it.pool == pool.name())
    }
}

impl Inventory {
    /// What this very pool has written that it holds.
    pub fn held(pool: &IPPool) -> Option<Self> {
        Some(Note::read(pool, HELD).filter(|note| note.uid == pool.uid())?.inventory)
    }

    /// What the pool awaits by its annotations. Some of it may have arrived since.
    pub fn awaited(pool: &IPPool) -> Self {
        let mut all = Note::read(pool, AWAITED).map(|note| note.inventory).unwrap_or_default();
        if let Some(earlier) = Note::read(pool, HELD).filter(|note| note.uid != pool.uid()) {
            all.addresses.extend(earlier.inventory.addresses);
            all.endpoints.extend(earlier.inventory.endpoints);
            all.pools.extend(earlier.inventory.pools);
            all.count = all.count.max(earlier.inventory.count);
        }
        all
    }

    /// What the ledger's pool awaits and has not got.
    pub fn missing(view: View<'_>, ledger: &Ledger) -> Self {
        let Some(pool) = ledger.pool.as_deref() else { return Self::default() };
        let mut missing = Self::awaited(pool);
        if missing != Self::default() {
            let present: BTreeSet<_> = holdings(ledger).filter_map(|(ip, _)| ip()).collect();
            missing.addresses.retain(|ip, _| !present.contains(ip));
            missing.count = missing.count.filter(|&count| count > holdings(ledger).count());
            for (ip, _) in Reach::of(pool, missing.endpoints.clone()).endpoints(view) {
                missing.endpoints.remove(&ip);
            }
            missing.pools.retain(|name| view.get::<IPPool>(name).is_none());
        }
        missing
    }

    /// What the ledger shows.
    pub fn take(view: View<'_>, ledger: &Ledger, pool: &IPPool) -> Self {
        let (own, reach) = (nearby::extent(pool), Reach::of(pool, []));
        let neighbours = reach.neighbours(view, pool);
        let overlapping =
            neighbours.iter().filter(|it| own.first_shared(&nearby::extent(it)).is_some());
        let pools = overlapping.take(MAX_POOLS).map(|it| it.name().to_owned()).collect();
        let listed = holdings(ledger).filter_map(|(ip, claim)| Some((ip()?, claim.to_owned())));
        let addresses = listed.take(MAX_ADDRESSES + 1).collect();
        let endpoints = reach.endpoints(view).into_iter().map(|(ip, _)| ip);
        let endpoints = endpoints.filter(|&ip| own.contains(ip)).take(MAX_ADDRESSES).collect();
        Self { addresses, count: None, endpoints, pools }.bounded(holdings(ledger).count())
    }

    /// `total` is the count that stands in for the list.
    fn bounded(self, total: usize) -> Self {
        let bytes: usize = self.addresses.values().map(String::len).sum();
        if total <= MAX_ADDRESSES && bytes <= MAX_NAME_BYTES || self.addresses.is_empty() {
            return self;
        }
        Self { addresses: BTreeMap::new(), count: self.count.max(Some(total)), ..self }
    }

    /// Why a claim that has never had an address has to wait, if it does. One that has the name of
    /// an awaited address's claim may be that claim, made again.
    pub fn holds_up(&self, pool: &str, claim: &str) -> Option<Verdict> {
        let own = self.addresses.iter().find(|(_, name)| *name == claim);
        let what = self.obstacle().or(own.map(|(ip, _)| format!("the IPAddress of {ip}")))?;
        Some(waiting(pool, &what))
    }

    /// What the pool cannot serve any claim without.
    pub fn obstacle(&self) -> Option<String> {
        let pools = || format!("IPPool {}", some_of(self.pools.iter().map(String::as_str)));
        let count = self.count.map(|count| format!("all of its {count} addresses"));
        count.or_else(|| (!self.pools.is_empty()).then(pools))
    }

    /// The pool's condition, of what is [`missing`](Self::missing).
    pub fn verdict(&self, pool: &str) -> Verdict {
        let held = self.addresses.iter().map(|(ip, claim)| format!("{ip} of {claim}"));
        let endpoints = self.endpoints.iter().map(|ip| format!("{ip} of a cluster's endpoint"));
        let each: Vec<_> = held.chain(endpoints).collect();
        let listed = || format!("the address {}", some_of(each.iter().map(String::as_str)));
        match self.obstacle().or_else(|| (!each.is_empty()).then(listed)) {
            Some(what) => waiting(pool, &what),
            None => Verdict::yes("NothingAwaited"),
        }
    }

    /// How long to wait before `self` is written.
    pub fn rest(&self, pool: &IPPool, now: Timestamp) -> Option<Duration> {
        let last = Note::read(pool, HELD).filter(|note| note.inventory != *self)?;
        let size = self.count.unwrap_or(self.addresses.len());
        let passed = u64::try_from(now.as_millisecond().checked_sub(last.time)?).ok()?;
        let rest = REST_EACH.saturating_mul(size.try_into().unwrap_or(u32::MAX)).min(MAX_REST);
        rest.checked_sub(Duration::from_millis(passed))
    }

    /// Brings both annotations up to date.
    pub fn write(self, ledger: &Ledger, pool: &IPPool, now: Timestamp) -> Option<Write> {
        let total = self.count.unwrap_or(self.addresses.len()) + ledger.missing.addresses.len();
        let missing = ledger.missing.clone().bounded(total);
        Write::patch("list the pool's addresses", pool, |edited| {
            self.put(HELD, pool, &mut edited.metadata, now);
            missing.put(AWAITED, pool, &mut edited.metadata, now);
        })
    }

    fn put(self, key: &str, pool: &IPPool, meta: &mut ObjectMeta, now: Timestamp) {
        if self == Self::default() {
            meta.remove_annotation(key);
        } else if Note::read(pool, key)
            .is_none_or(|it| it.uid != pool.uid() || it.inventory != self)
        {
            let (name, uid, time) = (pool.name().into(), pool.uid().into(), now.as_millisecond());
            let note = Note { pool: name, uid, time, inventory: self };
            meta.set_annotation(key, &serde_json::json!(note).to_string());
        }
    }
}

pub fn waiting(pool: &str, what: &str) -> Verdict {
    let message = format!(
        "IPPool {pool} was restored or moved, and waits for {what} to follow; if that will not \
         happen, make sure that no host uses what is missing, and remove the pool's annotation \
         {AWAITED}"
    );
    Verdict::no(WAITING, message)
}

/// Each address that a host may be using or is about to, with its claim's name. It is read only on
/// demand, as most of a large pool's are just counted.
fn holdings(ledger: &Ledger) -> impl Iterator<Item = (impl Fn() -> Option<IpAddr>, &str)> {
    let held = ledger.accounts.iter().flat_map(|account| &account.addresses);
    let loose = ledger.loose.iter().chain(&ledger.frozen);
    let stored = held.chain(loose.filter(|it| !it.is_unused() && !it.is_released()));
    let lost = (ledger.accounts.iter())
        .filter_map(|it| Some((None, Some(ledger.lost_address(it)?), it.claim.name())));
    let all = stored.map(|it| (Some(it), None, it.claim_name())).chain(lost);
    all.map(|(stored, lost, claim)| (move || stored.and_then(Address::ip).or(lost), claim))
}
