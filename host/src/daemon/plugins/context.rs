//! What a replica has for as long as it runs, whether or not it leads.

use std::{sync::Arc, time::Duration};

use tokio::sync::Semaphore;

use super::host_informers::HostInformers;
use crate::{daemon::shared::Daemon, oci::Registries, sandbox::Limits};

/// Each holds a whole component in memory until it has been compiled.
const LOADS_AT_ONCE: usize = 4;

pub struct Options {
    /// By default that of the host's own account, or else the context's.
    pub namespace: Option<String>,
    pub shard: Option<String>,
    pub lease_duration: Duration,
    pub registries: Registries,
    /// For Plugins that set none.
    pub limits: Limits,
}

pub(super) struct Context {
    pub daemon: Arc<Daemon>,
    pub options: Options,
    pub informers: HostInformers,
    pub new_loads: Semaphore,
    /// Counted apart, so that a registry that hangs cannot hold up what is on disk.
    pub known_loads: Semaphore,
}

impl Context {
    pub fn new(daemon: Arc<Daemon>, options: Options, informers: HostInformers) -> Arc<Self> {
        let [new_loads, known_loads] = [LOADS_AT_ONCE; 2].map(Semaphore::new);
        Arc::new(Self { daemon, options, informers, new_loads, known_loads })
    }
}
