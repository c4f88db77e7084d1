//! The preview's behaviour, from manifests to documents.
#![cfg(test)]

mod addresses;
mod fixture;
mod hosts;
mod mistakes;
mod plan;
mod sites;
mod syntax;
mod templates;
