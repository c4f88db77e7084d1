//! Listening sockets.

use std::{
    io,
    net::{AddrParseError, Ipv4Addr, Ipv6Addr, SocketAddr},
};

use tokio::net::{TcpListener, TcpSocket};

use crate::Error;

/// Connections that the kernel holds for us. With the usual 128, a burst makes the next caller
/// wait a second or more to be heard.
const BACKLOG: u32 = 4096;

/// Reads an address as Go programs do: `:9440` is every interface, in both families.
pub fn listen_address(text: &str) -> Result<SocketAddr, AddrParseError> {
    match text.rsplit_once(':') {
        Some(("", port)) => format!("[::]:{port}").parse(),
        Some(("localhost", port)) => format!("127.0.0.1:{port}").parse(),
        _ => text.parse(),
    }
}

/// Listens on `address`, and returns the real one. On a kernel without IPv6, `[::]` is taken to
/// mean every IPv4 interface. Call this inside a runtime.
pub fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr), Error> {
    let open = || {
        let listener = bind(address).or_else(|error| {
            if address.ip() != Ipv6Addr::UNSPECIFIED || error.kind() == io::ErrorKind::AddrInUse {
                return Err(error);
            }
            bind((Ipv4Addr::UNSPECIFIED, address.port()).into())
        })?;
        let bound = listener.local_addr()?;
        Ok((listener, bound))
    };
    open().map_err(|source| Error::Listen { address, source })
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
