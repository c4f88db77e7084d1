//! The renderer's behaviour, seen through the messages of its contract.
#![cfg(test)]

mod fixture;
mod leases;
mod meta_data;
mod network_data;
mod refusals;
mod requests;
mod unworkable;
mod yaml;
