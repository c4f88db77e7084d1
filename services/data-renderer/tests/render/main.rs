//! The renderer's behaviour, seen through the messages of its contract.
#![cfg(test)]

mod fixture;
mod leases;
mod meta_data;
mod network_data;
mod nic_match;
mod refusals;
mod requests;
mod unworkable;
mod yaml;
