//! Feeds a [`Store`] from a watch.

use std::{fmt::Debug, pin::pin, sync::Arc};

use futures::{Stream, StreamExt};
use kube::{
    Api, Resource,
    runtime::watcher::{self, Event},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::sleep;
use tracing::{info, warn};

use super::{Backoff, Cached, Key, Kind, Store, store::parse, writer::root_cause};

/// Watches `api` into `store`. Yields `Ok` after each complete list, and each error as it occurs:
/// the caller pauses before it polls again.
///
/// `W` is a type that any object parses as, so that one bad object cannot stop the watch.
pub fn feed<W, K>(
    api: Api<W>,
    store: Arc<Store<K>>,
    timeout_seconds: u32,
) -> impl Stream<Item = Result<(), watcher::Error>> + Send
where
    W: Resource + Clone + Serialize + DeserializeOwned + Debug + Send + 'static,
    K: Cached,
{
    let mut config = watcher::Config::default().timeout(timeout_seconds);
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
            Ok(Event::Apply(object)) => read(&object).into_iter().for_each(|it| store.watched(it)),
            Ok(Event::Delete(object)) => store.watched_deletion(object.meta()),
            // An expired watch is routine: the next poll lists afresh.
            Err(watcher::Error::WatchError(status)) if status.code == 410 => {}
            Err(error) => outcome = Some(Err(error)),
        }
        std::future::ready(outcome)
    })
}

fn read<K: Cached>(object: &(impl Resource + Serialize)) -> Option<K> {
    let parsed = serde_json::to_value(object).and_then(|json| parse(&json));
    let report = |error: &serde_json::Error| {
        warn!(kind = %Kind::of::<K>(), object = %Key::of(object.meta()), %error, "skipping an unreadable object");
    };
    parsed.inspect_err(report).ok()
}

/// Feeds `store` for ever. A kind that is not installed is reported once, and picked up when it is.
pub async fn keep_watching<W, K>(api: Api<W>, store: Arc<Store<K>>)
where
    W: Resource + Clone + Serialize + DeserializeOwned + Debug + Send + 'static,
    K: Cached,
{
    const TIMEOUT_SECONDS: u32 = 290;

    let (resource, version) = (Kind::of::<K>().resource(), K::version(&()));
    let mut outcomes = pin!(feed(api, store.clone(), TIMEOUT_SECONDS));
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
