//! A server and a channel, over real TLS on loopback.
#![cfg(test)]

mod calls;
mod fixture;
mod replicas;
mod tls;
