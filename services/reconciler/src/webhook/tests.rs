//! The server, through a real TLS connection on loopback.
