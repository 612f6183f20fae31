//! Serves a cluster's `Plugin` objects, as the leader of one shard or as its standby.
//!
//! A Plugin's status says what is to run, and every replica keeps that loaded in its registry. Only the leader reconciles
//! Plugins: it moves the status on when a new spec has passed every check, so the last good version outlives any restart.

mod authority;
mod context;
mod dry_run;
mod guard;
mod host_informers;
mod leader;
mod loader;
mod not_ready;
mod object;
mod permissions;
mod presence;
mod reconciler;
mod registration;
mod registry;
mod replica;
mod revision;
mod router;
mod runner;
mod spec;
mod status;
mod tasks;
mod upgrade;

pub(crate) use self::replica::serve;
pub use self::{context::Options, replica::run};
