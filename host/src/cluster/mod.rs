//! Everything that talks to the API server. No other module uses `kube`.
//!
//! Every request has a deadline. An unsynced cache is never taken for an empty one, and every
//! write goes into the cache at once, so that a subject's next call sees it.

mod bodies;
mod cache;
mod client;
mod connect;
mod crds;
mod events;
mod feeds;
mod release;
mod unparsed;
mod watch;

pub use cache::{Cache, Listener};
pub use client::Client;
pub use connect::{Connection, connect};
pub use crds::{install_crds, install_missing_crds};
pub use events::{EventMemory, publish};
pub use feeds::{Feeds, LiveWorld};
pub use release::{Released, release};
pub use watch::Filter;
