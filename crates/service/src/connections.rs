//! A bound on a port's connections that idle ones cannot turn against its callers.
//!
//! A port that stopped accepting at its limit would be shut by whoever filled it. So it always
//! accepts, and closes the connection that has waited longest. Those that have carried a request
//! are counted apart, so no number of silent ones displaces them.

use std::{
    collections::BTreeMap,
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    task::{Context, Poll},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{TcpListener, TcpStream},
    time::sleep,
};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

/// A listening socket that keeps at most `limit` connections that have carried a request, and as
/// many that have not.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    open: Arc<Mutex<Open>>,
}

/// Connections by the turn at which they were accepted, or last used.
#[derive(Debug, Default)]
struct Open {
    limit: usize,
    turn: u64,
    unused: BTreeMap<u64, CancellationToken>,
    used: BTreeMap<u64, CancellationToken>,
}

impl Open {
    fn add(&mut self, close: CancellationToken, is_used: bool) -> u64 {
        self.turn += 1;
        let queue = if is_used { &mut self.used } else { &mut self.unused };
        queue.insert(self.turn, close);
        if queue.len() > self.limit
            && let Some((_, oldest)) = queue.pop_first()
        {
            oldest.cancel();
        }
        self.turn
    }

    fn remove(&mut self, turn: u64) -> Option<CancellationToken> {
        self.unused.remove(&turn).or_else(|| self.used.remove(&turn))
    }
}

impl Listener {
    /// Bounds the connections of `socket`.
    pub fn new(socket: TcpListener, limit: usize) -> Self {
        Self { socket, open: Arc::new(Mutex::new(Open { limit, ..Open::default() })) }
    }

    /// The next connection.
    pub async fn accept(&self) -> Connection {
        let stream = loop {
            match self.socket.accept().await {
                Ok((stream, _)) if stream.set_nodelay(true).is_ok() => break stream,
                // Its peer has gone already.
                Ok(_) => {}
                // Out of file descriptors, most likely: connections have to end first.
                Err(error) => {
                    tracing::debug!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        };
        let close = CancellationToken::new();
        let turn = Arc::new(self.open.lock().add(close.clone(), false).into());
        let usage = Usage { open: self.open.clone(), turn };
        Connection { stream, usage, closed: Box::pin(close.cancelled_owned()) }
    }
}

/// How a server tells its [`Listener`] that a connection is worth keeping.
#[derive(Clone, Debug)]
pub struct Usage {
    open: Arc<Mutex<Open>>,
    /// Changed only under the lock on `open`.
    turn: Arc<AtomicU64>,
}

impl Usage {
    /// The connection has brought a request.
    pub fn record(&self) {
        let mut open = self.open.lock();
        if let Some(close) = open.remove(self.turn.load(Ordering::Relaxed)) {
            self.turn.store(open.add(close, true), Ordering::Relaxed);
        }
    }
}

/// A connection whose reads and writes fail once it has had to make room for another.
#[derive(Debug)]
pub struct Connection {
    stream: TcpStream,
    usage: Usage,
    closed: Pin<Box<WaitForCancellationFutureOwned>>,
}

impl Connection {
    /// A handle that outlasts wrapping the connection in TLS.
    pub fn usage(&self) -> Usage {
        self.usage.clone()
    }

    fn stream(&mut self, context: &mut Context<'_>) -> io::Result<Pin<&mut TcpStream>> {
        match self.closed.as_mut().poll(context) {
            Poll::Pending => Ok(Pin::new(&mut self.stream)),
            Poll::Ready(()) => {
                Err(io::Error::new(io::ErrorKind::ConnectionAborted, "too many connections"))
            }
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let mut open = self.usage.open.lock();
        open.remove(self.usage.turn.load(Ordering::Relaxed));
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.stream(context)?.poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.stream(context)?.poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.stream(context)?.poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::io::AsyncReadExt;

    use super::*;

    /// Both ends of each.
    async fn connect(listener: &Listener, count: usize) -> Vec<(Connection, TcpStream)> {
        let mut pairs = Vec::new();
        for _ in 0..count {
            let peer = TcpStream::connect(listener.socket.local_addr().unwrap()).await.unwrap();
            pairs.push((listener.accept().await, peer));
        }
        pairs
    }

    fn are_open(pairs: &mut [(Connection, TcpStream)]) -> Vec<bool> {
        pairs.iter_mut().map(|(it, _)| it.read(&mut [0]).now_or_never().is_none()).collect()
    }

    #[tokio::test]
    async fn a_connection_makes_room_only_for_its_like_and_the_longest_idle_goes_first() {
        let listener = Listener::new(TcpListener::bind("127.0.0.1:0").await.unwrap(), 2);
        let mut used = connect(&listener, 2).await;
        for index in [0, 1, 0] {
            used[index].0.usage().record();
        }
        let mut silent = connect(&listener, 4).await;
        assert_eq!(are_open(&mut used), [true, true]);
        assert_eq!(are_open(&mut silent), [false, false, true, true]);

        silent[0].0.usage().record();
        assert_eq!(are_open(&mut used), [true, true]);
        silent[2].0.usage().record();
        assert_eq!(are_open(&mut used), [true, false]);

        // One that has ended frees its place.
        silent.remove(2);
        silent[2].0.usage().record();
        assert_eq!(are_open(&mut used), [true, false]);
    }
}
