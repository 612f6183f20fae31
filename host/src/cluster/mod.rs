//! Everything that talks to the API server. No other module uses `kube`.
//!
//! Every request has a deadline. An unsynced cache is never taken for an empty one, and every
//! write goes into the cache at once, so that a subject's next call sees it.

mod access;
mod bodies;
mod budget;
mod cache;
mod claim;
mod client;
mod collection;
mod connect;
mod crds;
mod events;
mod feeds;
mod follow;
mod lease;
mod outage;
mod release;
mod search;
mod transport;
mod turns;
mod watch;
mod world;

pub use cache::{Cache, Listener};
pub use claim::Claim;
pub use client::Client;
pub use connect::{Connection, connect};
pub use crds::{install_crds, install_missing_crds};
pub use events::{EventMemory, Regarding, publish, record};
pub use feeds::{Feeds, Scope};
pub use lease::{Election, Term};
pub use release::{Released, release};
pub use search::Search;
pub use turns::Turns;
pub use watch::Filter;
pub use world::LiveWorld;
