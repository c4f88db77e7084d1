//! Host selection, through the library's entry point and the real program.
#![cfg(test)]

mod batch;
mod fixture;
mod hardware;
mod labels;
mod model;
mod placement;
mod properties;
mod reuse;
mod rolling;
mod server;
mod spread;
