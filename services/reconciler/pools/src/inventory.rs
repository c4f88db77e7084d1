//! A list of what a pool holds, kept in its annotations, so that a restored pool knows which
//! objects have yet to arrive.
//!
//! An address is listed before it is bound, so every backup of the pool lists the addresses then in
//! use. A list that was written under another UID has come through a restore or a move. The pool
//! waits for each entry on it until the entry arrives or a person removes the annotation.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    time::Duration,
};

use ferrule_api::{
    ipam::IPPool,
    names::{
        annotation::{AWAITED, HELD},
        reason,
    },
};
use ferrule_common::{ConditionValue, some_of};
use ferrule_controller::{Edit, Meta, Write};
use jiff::Timestamp;
use kube::core::ObjectMeta;
use serde::{Deserialize, Serialize};

/// An object's annotations are limited to 256 KiB in total. Past either of these two limits, the
/// inventory stores only a count of the addresses.
pub const MAX_ADDRESSES: usize = 500;
const MAX_NAME_BYTES: usize = 20 << 10;
/// A large pool is costly to write, so inventory writes are spaced by this much per address, up to
/// `MAX_DELAY`.
const DELAY_EACH: Duration = Duration::from_micros(150);
const MAX_DELAY: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inventory {
    /// Each address, with the name of its claim.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub addresses: BTreeMap<IpAddr, String>,
    /// How many addresses the pool has in all, if they are too many to list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<usize>,
    /// The control-plane endpoints in the pool's ranges.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub endpoints: BTreeSet<IpAddr>,
    /// The pools that overlap this one. Each has an inventory of its own.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub pools: BTreeSet<String>,
}

/// The JSON value of an inventory annotation.
#[derive(Serialize, Deserialize)]
struct Stored {
    /// The pool's name. A copy under another name has none of the claims, so it ignores the list.
    pool: String,
    uid: String,
    /// When the annotation was written, in Unix milliseconds.
    #[serde(default)]
    time: i64,
    #[serde(flatten)]
    inventory: Inventory,
}

impl Stored {
    fn read(pool: &IPPool, key: &str) -> Option<Self> {
        serde_json::from_str(pool.annotation(key)?).ok().filter(|it: &Self| it.pool == pool.name())
    }
}

impl Inventory {
    /// The inventory that the pool wrote under its current UID.
    pub fn held(pool: &IPPool) -> Option<Self> {
        Some(Stored::read(pool, HELD).filter(|stored| stored.uid == pool.uid())?.inventory)
    }

    /// What the pool is waiting for, according to its annotations. Some may have arrived since.
    pub fn awaited(pool: &IPPool) -> Self {
        let mut all =
            Stored::read(pool, AWAITED).map(|stored| stored.inventory).unwrap_or_default();
        if let Some(earlier) = Stored::read(pool, HELD).filter(|stored| stored.uid != pool.uid()) {
            all.addresses.extend(earlier.inventory.addresses);
            all.endpoints.extend(earlier.inventory.endpoints);
            all.pools.extend(earlier.inventory.pools);
            all.count = all.count.max(earlier.inventory.count);
        }
        all
    }

    /// Replaces the list of addresses with the count `total` if the list is too large to store.
    pub fn bounded(self, total: usize) -> Self {
        let bytes: usize = self.addresses.values().map(String::len).sum();
        if total <= MAX_ADDRESSES && bytes <= MAX_NAME_BYTES || self.addresses.is_empty() {
            return self;
        }
        Self { addresses: BTreeMap::new(), count: self.count.max(Some(total)), ..self }
    }

    /// Why a claim that has never had an address must wait for the restore, if it must. A claim
    /// with the same name as an awaited address's claim may be that claim, recreated.
    pub fn holds_up(&self, pool: &str, claim: &str) -> Option<ConditionValue> {
        let own = self.addresses.iter().find(|(_, name)| *name == claim);
        let what = self.obstacle().or(own.map(|(ip, _)| format!("the IPAddress of {ip}")))?;
        Some(waiting(pool, &what))
    }

    /// What is missing that blocks every claim: addresses known only by count, or an overlapping
    /// pool.
    pub fn obstacle(&self) -> Option<String> {
        let pools = || format!("IPPool {}", some_of(self.pools.iter().map(String::as_str)));
        let count = self.count.map(|count| format!("all of its {count} addresses"));
        count.or_else(|| (!self.pools.is_empty()).then(pools))
    }

    /// The pool's `AddressesRestored` condition, where `self` is what is missing.
    pub fn condition(&self, pool: &str) -> ConditionValue {
        let held = self.addresses.iter().map(|(ip, claim)| format!("{ip} of {claim}"));
        let endpoints = self.endpoints.iter().map(|ip| format!("{ip} of a cluster's endpoint"));
        let each: Vec<_> = held.chain(endpoints).collect();
        let listed = || format!("the address {}", some_of(each.iter().map(String::as_str)));
        match self.obstacle().or_else(|| (!each.is_empty()).then(listed)) {
            Some(what) => waiting(pool, &what),
            None => ConditionValue::yes(reason::NOTHING_AWAITED),
        }
    }

    /// How long to wait before writing this inventory, to space out writes to a large pool.
    pub fn delay(&self, pool: &IPPool, now: Timestamp) -> Option<Duration> {
        let last = Stored::read(pool, HELD).filter(|stored| stored.inventory != *self)?;
        let size = self.count.unwrap_or(self.addresses.len());
        let passed = u64::try_from(now.as_millisecond().checked_sub(last.time)?).ok()?;
        let delay = DELAY_EACH.saturating_mul(size.try_into().unwrap_or(u32::MAX)).min(MAX_DELAY);
        delay.checked_sub(Duration::from_millis(passed))
    }

    /// Updates both annotations: what the pool holds, and what it is still `missing`.
    pub fn write(self, missing: &Self, pool: &IPPool, now: Timestamp) -> Option<Write> {
        let total = self.count.unwrap_or(self.addresses.len()) + missing.addresses.len();
        let missing = missing.clone().bounded(total);
        Write::patch("list the pool's addresses", pool, |edited| {
            self.put(HELD, pool, &mut edited.metadata, now);
            missing.put(AWAITED, pool, &mut edited.metadata, now);
        })
    }

    fn put(self, key: &str, pool: &IPPool, meta: &mut ObjectMeta, now: Timestamp) {
        if self == Self::default() {
            meta.remove_annotation(key);
        } else if Stored::read(pool, key)
            .is_none_or(|it| it.uid != pool.uid() || it.inventory != self)
        {
            let (name, uid, time) = (pool.name().into(), pool.uid().into(), now.as_millisecond());
            let stored = Stored { pool: name, uid, time, inventory: self };
            meta.set_annotation(key, &serde_json::json!(stored).to_string());
        }
    }
}

pub fn waiting(pool: &str, what: &str) -> ConditionValue {
    let message = format!(
        "IPPool {pool} was restored or moved, and waits for {what} to follow; if that will not \
         happen, make sure that no host uses what is missing, and remove the pool's annotation \
         {AWAITED}"
    );
    ConditionValue::no(reason::WAITING_FOR_RESTORE, message)
}
