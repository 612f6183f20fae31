//! Peapod runs many small Kubernetes operators, compiled to WebAssembly, in one process.
//!
//! Imports run one way; `docs/architecture.md` gives the order.
//! The library serves the `peapod` binary and its tests, and what it exports stays as it is:
//! new items are `pub(crate)`, and the files named `compat` keep the old ones working.

pub mod author;
pub mod cli;
mod client;
pub mod cluster;
pub mod daemon;
pub mod egress;
pub mod engine;
pub mod execute;
pub mod fixture;
mod memory;
pub mod model;
pub mod oci;
pub mod preview;
pub mod sandbox;
