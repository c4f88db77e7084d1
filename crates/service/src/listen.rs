//! Listening sockets.

use std::{
    io,
    net::{self, AddrParseError, Ipv4Addr, Ipv6Addr, SocketAddr},
};

use tokio::net::TcpListener;

use crate::Error;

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
    let bind = || {
        let listener = net::TcpListener::bind(address).or_else(|error| {
            if address.ip() != Ipv6Addr::UNSPECIFIED || error.kind() == io::ErrorKind::AddrInUse {
                return Err(error);
            }
            net::TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port()))
        })?;
        listener.set_nonblocking(true)?;
        let bound = listener.local_addr()?;
        Ok((TcpListener::from_std(listener)?, bound))
    };
    bind().map_err(|source| Error::Listen { address, source })
}
