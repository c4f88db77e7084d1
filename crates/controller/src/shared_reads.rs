//! Lets passes that read the same object at the same time share one request.
//!
//! A deletion reads several CRDs past the cache, in each pass. Those are large, and a burst would
//! read some fifteen for each machine.

use std::{collections::HashMap, hash::Hash, pin::pin, sync::Arc};

use parking_lot::Mutex;

use crate::fair::Lanes;

/// The answer to the next read of an object, once there is one. `None` if it failed.
type Next<V> = Arc<tokio::sync::OnceCell<Option<V>>>;

/// A caller shares only a read that begins after it has asked. So the answer is as fresh as its own
/// would be.
pub(crate) struct SharedReads<K, V> {
    next: Mutex<HashMap<K, Next<V>>>,
    reading: Lanes,
}

impl<K, V> Default for SharedReads<K, V> {
    fn default() -> Self {
        Self { next: Mutex::default(), reading: Lanes::new(1) }
    }
}

impl<K: Clone + Eq + Hash, V: Clone> SharedReads<K, V> {
    /// Callers gather while the first of them waits for the read in flight and for its `turn`, and
    /// that one then reads. If it is cancelled, another takes over. If it fails, each reads for itself.
    pub async fn read<T, E>(
        &self,
        key: K,
        turn: impl Future<Output = T>,
        read: impl Future<Output = Result<V, E>>,
    ) -> Result<V, E> {
        let next = self.next.lock().entry(key.clone()).or_default().clone();
        let mut own = pin!(async {
            let _turn = turn.await;
            self.close(&key, &next);
            read.await
        });
        let mut failure = None;
        let for_all = async {
            let _alone = self.reading.enter(&key).await;
            own.as_mut().await.map_err(|error| failure = Some(error)).ok()
        };
        match (next.get_or_init(|| for_all).await, failure) {
            (Some(answer), _) => Ok(answer.clone()),
            (None, Some(error)) => Err(error),
            (None, None) => own.await,
        }
    }

    /// Makes later callers wait for another read.
    fn close(&self, key: &K, this: &Next<V>) {
        let mut next = self.next.lock();
        if next.get(key).is_some_and(|open| Arc::ptr_eq(open, this)) {
            next.remove(key);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;

    /// A turn takes 10 ms, and a read 10 more. Its answer is the time at which it began.
    #[tokio::test(start_paused = true)]
    async fn nobody_gets_an_answer_from_before_they_asked_or_anothers_failure() {
        let (reads, start, step) =
            (SharedReads::default(), Instant::now(), Duration::from_millis(10));
        let ask = async |(at, key, fails)| {
            sleep(Duration::from_millis(at)).await;
            let read = async {
                let began = start.elapsed().as_millis();
                sleep(step).await;
                if fails { Err(()) } else { Ok(began) }
            };
            reads.read(key, async { sleep(step).await }, read).await
        };
        let asked = [0, 5, 15, 28].map(|at| ask((at, 'a', false)));
        let failing = [(6, 'b', true), (7, 'b', false)].map(ask);
        let (answers, after_a_failure) = tokio::join!(join_all(asked), join_all(failing));
        assert_eq!(answers, [Ok(10), Ok(10), Ok(30), Ok(30)]);
        assert_eq!(after_a_failure, [Err(()), Ok(36)]);
        assert!(reads.next.lock().is_empty());
    }
}
