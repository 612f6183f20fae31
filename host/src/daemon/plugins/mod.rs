//! Serves a cluster's `Plugin` objects, as the leader of one shard or as its standby.
//!
//! A Plugin's status says what is to run. The leader moves it on to a new spec only when that has passed every
//! check, and both leader and standby then follow it, so the last good version outlives any restart.

mod dry_run;
mod host_informers;
mod not_ready;
mod permissions;
mod reconciler;
mod revision;
mod runner;
mod spec;
mod status;
mod upgrade;

use std::{
    collections::{HashMap, HashSet},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::{sync::Semaphore, task::JoinSet};
use tracing::{Instrument, info, warn};

use self::{host_informers::HostInformers, reconciler::Reconciler};
use super::{Admin, Daemon, Host};
use crate::{cluster::Election, oci::Registries, sandbox::Limits};

const ACCOUNT_PREFIX: &str = "system:serviceaccount:";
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

/// What the keepers of one term share.
struct Context {
    daemon: Arc<Daemon>,
    options: Arc<Options>,
    informers: HostInformers,
    election: Election,
    admin: Arc<Admin>,
    /// The Plugins that this host could not take over yet.
    cold: Mutex<HashSet<Arc<str>>>,
    /// For new versions and for known ones, so that a registry that hangs cannot hold up what is on disk.
    loads: [Semaphore; 2],
}

pub async fn run(host: Host, options: Options, shutdown: impl Future<Output = ()>) -> Result<()> {
    let (user, options, mut shutdown) = (host.client.user().await?, Arc::new(options), pin!(shutdown));
    let own = user.strip_prefix(ACCOUNT_PREFIX).and_then(|account| account.split(':').next());
    let namespace = options.namespace.as_deref().or(own).unwrap_or(host.client.default_namespace());
    let lease = options.shard.as_ref().map_or_else(|| "peapod".into(), |shard| format!("peapod-shard-{shard}"));
    loop {
        let election = Election::new(host.client.clone(), namespace, &lease, options.lease_duration);
        let context = Arc::new(Context {
            daemon: Daemon::start(&host),
            options: options.clone(),
            informers: HostInformers::open(
                host.client.clone(),
                &election.term,
                namespace,
                &user,
                options.shard.clone(),
            ),
            election,
            admin: host.admin.clone(),
            cold: Mutex::default(),
            loads: [LOADS_AT_ONCE; 2].map(Semaphore::new),
        });
        let end = async {
            tokio::select! {
                () = &mut shutdown => {}
                () = context.supervise() => {}
            }
        };
        tokio::select! {
            drained = context.daemon.dispatch(end) => return context.leave(drained).await,
            () = context.lead() => warn!("lost the lease, and so stands by again"),
        }
        if *context.daemon.stop.borrow() {
            return Ok(());
        }
    }
}

impl Context {
    /// A standby is ready only when it could take over, so that a rollout stops short of a registry that is down.
    fn count_as_warm(&self, plugin: &str) {
        let mut cold = self.cold.lock();
        cold.remove(plugin);
        if cold.is_empty() {
            self.admin.set_ready();
        }
    }

    /// Returns when the lease has been won and lost.
    async fn lead(&self) {
        let show = |leads| *self.daemon.metrics.leadership.lock() = Some((self.election.lease.key.name.clone(), leads));
        show(false);
        // A host that cannot see the Plugins would only keep a better one out.
        self.informers.listed().await;
        self.election.win().await;
        [&self.daemon.cache, self.informers.feeds.cache()].iter().for_each(|cache| cache.doubt());
        info!("leading, by {}", self.election.lease);
        show(true);
        self.admin.set_ready();
        self.informers.stir();
        self.election.hold().await;
    }

    /// A write that is still under way could land after the next leader's, so then the lease is left to run out.
    async fn leave(&self, drained: bool) -> Result<()> {
        let led = self.election.term.is_running();
        self.election.term.end();
        if led && drained {
            match tokio::time::timeout(Duration::from_secs(5), self.election.resign()).await {
                Ok(Ok(())) => info!("handed the lease over"),
                _ => warn!("cannot hand the lease over, so the standby waits for it to run out"),
            }
        }
        Ok(())
    }

    /// Gives each of the shard's Plugins one reconciler at a time. It never returns.
    async fn supervise(self: &Arc<Self>) {
        self.informers.listed().await;
        self.cold.lock().extend(self.informers.plugins().iter().map(|plugin| plugin.key.name.clone()));
        if self.cold.lock().is_empty() {
            self.admin.set_ready();
        }
        let (mut changes, mut keepers, mut kept) = (self.informers.changes(), JoinSet::new(), HashMap::new());
        loop {
            for plugin in self.informers.plugins() {
                kept.entry(plugin.key.name.clone()).or_insert_with(|| {
                    let span = tracing::error_span!("plugin", plugin = &*plugin.key.name);
                    keepers.spawn(Reconciler::new(self.clone(), &plugin).keep().instrument(span)).id()
                });
            }
            tokio::select! {
                _ = changes.changed() => {}
                Some(ended) = keepers.join_next_with_id() => {
                    if ended.is_err() {
                        tokio::time::sleep(Duration::from_secs(1)).await;
                    }
                    let ended = ended.map_or_else(|error| error.id(), |(id, ())| id);
                    kept.retain(|_, reconciler| *reconciler != ended);
                }
            }
        }
    }
}
