//! Feeds a [`Store`] from a watch.

use std::{pin::pin, sync::Arc};

use futures::{Stream, StreamExt};
use kube::{
    Api, Resource,
    runtime::watcher::{self, Event},
};
use tokio::time::sleep;
use tracing::{info, warn};

use crate::{
    error::root_cause,
    key::{Key, Kind},
    raw::Raw,
    requeue::Backoff,
    store::{Cached, Store},
};

/// How often a watch is renewed, and so how long a hung watch can go unnoticed. A shorter time
/// costs CPU for every idle workload cluster.
const TIMEOUT_SECONDS: u32 = 290;

/// Watches `api` and updates `store`. Yields `Ok` after each complete list, and each error as it
/// occurs. The caller must back off after an error.
pub fn feed<K: Cached, const PARTIAL: bool>(
    api: Api<Raw<PARTIAL>>,
    store: Arc<Store<K>>,
) -> impl Stream<Item = Result<(), watcher::Error>> + Send {
    let mut config = watcher::Config::default().timeout(TIMEOUT_SECONDS);
    config.bookmarks = store.options().bookmarks;
    config.label_selector = store.options().label.map(str::to_owned);
    let (mut listed, mut unreadable) = (Vec::new(), Vec::new());
    watcher::watcher(api, config).filter_map(move |event| {
        let mut outcome = None;
        match event {
            Ok(Event::Init) => {
                (listed, unreadable) = (Vec::new(), Vec::new());
                store.list_began();
            }
            Ok(Event::InitApply(object)) => match read(&store, &object) {
                Some(object) => listed.push(object),
                None => unreadable.push(Key::of(object.meta())),
            },
            Ok(Event::InitDone) => {
                store.list_ended(std::mem::take(&mut listed), &unreadable);
                outcome = Some(Ok(()));
            }
            // Most events echo this process's own writes, which are cached already.
            Ok(Event::Apply(object)) if store.has_seen(object.meta()) => {}
            Ok(Event::Apply(object)) => {
                if let Some(object) = read(&store, &object) {
                    store.watched(object);
                }
            }
            Ok(Event::Delete(object)) => store.watched_deletion(object.meta()),
            // 410 Gone is routine: the resourceVersion has expired, and the next poll lists again.
            Err(watcher::Error::WatchError(status)) if status.code == 410 => {}
            Err(error) => outcome = Some(Err(error)),
        }
        std::future::ready(outcome)
    })
}

fn read<K: Cached, const PARTIAL: bool>(store: &Store<K>, object: &Raw<PARTIAL>) -> Option<K> {
    let report = |error: &serde_json::Error| {
        warn!(kind = %Kind::of::<K>(), object = %Key::of(object.meta()), %error, "skipping an unreadable object");
    };
    store.parse(object).inspect_err(report).ok()
}

/// Keeps `store` current for ever. A missing CRD is logged once, and watched as soon as it is
/// installed.
pub async fn keep_watching<K: Cached, const PARTIAL: bool>(
    api: Api<Raw<PARTIAL>>,
    store: Arc<Store<K>>,
) {
    let (resource, version) = (Kind::of::<K>().resource(), K::version(&()));
    let mut outcomes = pin!(feed(api, store.clone()));
    let (mut backoff, mut reported) = (Backoff::default(), None);
    while let Some(outcome) = outcomes.next().await {
        let cause = match outcome {
            Ok(()) => {
                backoff = Backoff::default();
                if reported.take().is_some() {
                    info!(resource, "watching");
                }
                continue;
            }
            Err(
                watcher::Error::InitialListFailed(kube::Error::Api(status))
                | watcher::Error::WatchStartFailed(kube::Error::Api(status))
                | watcher::Error::WatchError(status),
            ) if status.code == 404 => {
                store.mark_missing();
                format!("the CRD {resource} is not installed, or does not serve {version}")
            }
            Err(error) => root_cause(&error),
        };
        if reported.as_ref() != Some(&cause) {
            warn!(resource, cause, "cannot watch; will retry");
            reported = Some(cause);
        }
        sleep(backoff.next_pause()).await;
    }
}
