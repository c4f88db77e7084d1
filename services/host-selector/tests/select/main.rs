//! Host selection, through the library's entry point and the real program.
#![cfg(test)]

mod fixture;
mod labels;
mod placement;
mod properties;
mod reuse;
mod server;
