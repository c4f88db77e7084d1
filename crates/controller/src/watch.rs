//! Feeds a [`Store`] from a watch.

use std::{pin::pin, sync::Arc};

use futures::{Stream, StreamExt};
use kube::{
    Api, Resource,
    runtime::watcher::{self, Event},
};
use tokio::time::sleep;
use tracing::{info, warn};

use super::{Backoff, Cached, Key, Kind, Raw, Store, writer::root_cause};

/// How often a watch is renewed, which is also how long one that has begun to hang looks healthy.
/// A shorter time costs CPU for every idle workload cluster.
const TIMEOUT_SECONDS: u32 = 290;

/// Watches `api` into `store`. Yields `Ok` after each complete list, and each error as it occurs:
/// the caller pauses before it polls again.
pub fn feed<K: Cached, const PARTIAL: bool>(
    api: Api<Raw<PARTIAL>>,
    store: Arc<Store<K>>,
) -> impl Stream<Item = Result<(), watcher::Error>> + Send {
    let mut config = watcher::Config::default().timeout(TIMEOUT_SECONDS);
    config.bookmarks = K::BOOKMARKS;
    config.label_selector = K::LABEL.map(str::to_owned);
    let (mut listed, mut unreadable) = (Vec::new(), Vec::new());
    watcher::watcher(api, config).filter_map(move |event| {
        let mut outcome = None;
        match event {
            Ok(Event::Init) => {
                (listed, unreadable) = (Vec::new(), Vec::new());
                store.list_began();
            }
            Ok(Event::InitApply(object)) => match read(&object) {
                Some(object) => listed.push(object),
                None => unreadable.push(Key::of(object.meta())),
            },
            Ok(Event::InitDone) => {
                store.list_ended(std::mem::take(&mut listed), &unreadable);
                outcome = Some(Ok(()));
            }
            // Most events are of this process's own writes.
            Ok(Event::Apply(object)) if store.has_seen(object.meta()) => {}
            Ok(Event::Apply(object)) => read(&object).into_iter().for_each(|it| store.watched(it)),
            Ok(Event::Delete(object)) => store.watched_deletion(object.meta()),
            // An expired watch is routine: the next poll lists afresh.
            Err(watcher::Error::WatchError(status)) if status.code == 410 => {}
            Err(error) => outcome = Some(Err(error)),
        }
        std::future::ready(outcome)
    })
}

fn read<K: Cached, const PARTIAL: bool>(object: &Raw<PARTIAL>) -> Option<K> {
    let report = |error: &serde_json::Error| {
        warn!(kind = %Kind::of::<K>(), object = %Key::of(object.meta()), %error, "skipping an unreadable object");
    };
    object.parse().inspect_err(report).ok()
}

/// Feeds `store` for ever. A kind that is not installed is reported once, and picked up when it is.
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
        sleep(backoff.next()).await;
    }
}
