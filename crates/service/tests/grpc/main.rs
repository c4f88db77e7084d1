//! A server and a channel, over real TLS on loopback.
#![cfg(test)]

mod calls;
mod connections;
mod fixture;
mod replicas;
mod tls;
