//! Peapod runs many small Kubernetes operators, compiled to WebAssembly, in one process.
//!
//! Imports run one way: `cli → daemon → {cluster, egress, author} → engine → sandbox → model`.
//! The library serves the `peapod` binary and its tests, and its Rust API is not stable.

pub mod author;
pub mod cli;
pub mod cluster;
pub mod daemon;
pub mod egress;
pub mod engine;
pub mod model;
pub mod sandbox;
