//! Carries decisions out on a [`Server`]. The daemon, `diff` and `test` differ only in the server.

mod amendments;
mod children;
mod drift;
mod failure;
mod finalizers;
mod in_flight;
mod refusals;
mod run;
mod server;
mod status;
mod writer;

pub use failure::Failure;
pub use finalizers::store_journal;
pub use run::{Executed, Memory, execute};
pub use server::{Reply, Request, Server, Write, found, is_gone, metadata_patch};
pub use writer::{ATTEMPTS, Action, Change, create_only};
