//! Address allocation, through the library's entry points and the real program.
#![cfg(test)]

mod claims;
mod fixture;
mod model;
mod properties;
mod ranges;
mod scale;
mod server;
