//! Everything that talks to the API server. No other module uses `kube`.
//!
//! Every request has a deadline. An unsynced cache is never taken for an empty one, and every
//! write goes into the cache at once, so that a subject's next call sees it.

mod amendments;
mod bodies;
mod cache;
mod children;
mod client;
mod connect;
mod crds;
mod drift;
mod events;
mod execute;
mod failure;
mod feeds;
mod finalizers;
mod release;
mod status;
mod store;
mod unparsed;
mod watch;
mod writer;

pub use cache::{Cache, Listener};
pub use client::Client;
pub use connect::{Connection, connect};
pub use crds::install_crds;
pub use execute::{Executed, Memory, execute};
pub use feeds::{Feeds, LiveWorld};
pub use finalizers::store_journal;
pub use release::{Released, release};
pub use store::{Delta, Stamp};
pub use watch::Filter;
pub use writer::{Action, Change};
