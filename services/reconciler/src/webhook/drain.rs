//! Closes the API servers' connections at shutdown without losing a review.
//!
//! An API server keeps using a connection after the pod has left its Service, and does not retry a
//! review that fails. So each connection must be closed by a response, before the process exits.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use http::{HeaderValue, Response, header::CONNECTION};
use tokio::{sync::watch, time::timeout};

/// After this long without a review, the remaining connections count as unused.
const QUIET: Duration = Duration::from_millis(200);
/// The longest that draining takes, for a replica that still gets new connections.
const LIMIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Traffic {
    is_closing: AtomicBool,
    in_flight: watch::Sender<usize>,
}

/// Counts one review as in flight until it is dropped, even if the caller disconnects.
struct InFlight<'a>(&'a watch::Sender<usize>);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

impl Traffic {
    pub async fn track<B>(&self, answer: impl Future<Output = Response<B>>) -> Response<B> {
        self.in_flight.send_modify(|count| *count += 1);
        let _counted = InFlight(&self.in_flight);
        let mut response = answer.await;
        if self.is_closing.load(Ordering::Relaxed) {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }

    /// Adds `Connection: close` to every response from now on, and waits until reviews stop coming.
    pub async fn drain(&self) {
        self.is_closing.store(true, Ordering::Relaxed);
        let mut count = self.in_flight.subscribe();
        let quiet =
            async { while timeout(QUIET, count.changed()).await.is_ok() || *count.borrow() > 0 {} };
        let _ = timeout(LIMIT, quiet).await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    async fn closes(traffic: &Traffic, takes: Duration) -> bool {
        let answer = async {
            sleep(takes).await;
            Response::new(())
        };
        traffic.track(answer).await.headers().contains_key(CONNECTION)
    }

    async fn time_to_drain(traffic: &Traffic) -> Duration {
        let start = Instant::now();
        traffic.drain().await;
        start.elapsed()
    }

    #[tokio::test(start_paused = true)]
    async fn a_review_in_flight_is_awaited_and_closes_its_connection() {
        let (traffic, second) = (Traffic::default(), Duration::from_millis(1100));
        assert!(!closes(&traffic, second).await);
        let outcome = tokio::join!(closes(&traffic, second), time_to_drain(&traffic));
        assert_eq!(outcome, (true, second + QUIET));
    }

    #[tokio::test(start_paused = true)]
    async fn neither_a_caller_that_left_nor_one_that_hangs_keeps_the_process() {
        let traffic = Traffic::default();
        timeout(QUIET, closes(&traffic, LIMIT)).await.unwrap_err();
        assert_eq!(time_to_drain(&traffic).await, QUIET);
        let (_, took) = tokio::join!(closes(&traffic, LIMIT * 2), time_to_drain(&traffic));
        assert_eq!(took, LIMIT);
    }
}
