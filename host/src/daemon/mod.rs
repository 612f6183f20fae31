//! Serves plugins until it is told to stop. Wakes are delayed, never dropped.
//!
//! [`files`] and [`plugins`] are the two sources of what to serve. Both put it on the same scheduler.

mod admin;
pub mod files;
mod flight;
pub mod heap;
mod metrics;
mod outside;
pub mod plugins;
mod queue;
mod rate_limiter;
mod read_index;
mod results;
mod scheduler;
mod scrape;
mod worker;

use std::{pin::pin, sync::Arc, time::Duration};

use tokio::{sync::watch, task::JoinSet};

pub use self::{admin::Admin, flight::FlightRecorder};
use self::{metrics::Metrics, scheduler::Scheduler};
use crate::{
    cluster::{Cache, Client},
    sandbox::Sandbox,
};

/// How long writes in progress may take once the host is told to stop.
const GRACE: Duration = Duration::from_secs(10);
const TRIM_EVERY: Duration = Duration::from_secs(5);

/// What lasts as long as the process.
pub struct Host {
    pub client: Client,
    pub sandbox: Arc<Sandbox>,
    pub admin: Arc<Admin>,
    pub flight_recorder: Option<Arc<FlightRecorder>>,
}

/// What lasts for one term: a host that loses its lease forgets all of this, as a restart would.
struct Daemon {
    client: Client,
    sandbox: Arc<Sandbox>,
    flight_recorder: Option<Arc<FlightRecorder>>,
    cache: Arc<Cache>,
    scheduler: Arc<Scheduler>,
    metrics: Metrics,
    stop: watch::Sender<bool>,
}

/// The scheduler and the watches hold each other, and would otherwise outlive the term.
impl Drop for Daemon {
    fn drop(&mut self) {
        self.scheduler
            .all_serving()
            .iter()
            .for_each(|serving| self.scheduler.serve(&serving.plugin.manifest.name, None));
    }
}

impl Daemon {
    fn start(host: &Host) -> Arc<Self> {
        let scheduler = Arc::new(Scheduler::default());
        let daemon = Arc::new(Self {
            client: host.client.clone(),
            sandbox: host.sandbox.clone(),
            flight_recorder: host.flight_recorder.clone(),
            cache: Cache::new(host.client.clone(), scheduler.clone()),
            scheduler,
            metrics: Metrics::default(),
            stop: watch::Sender::new(false),
        });
        host.admin.show(&daemon);
        daemon
    }

    /// Gives subjects their turns until `end`, and then says whether all writes in progress were finished.
    async fn dispatch(self: &Arc<Self>, end: impl Future<Output = ()>) -> bool {
        // A task of its own, since waking the main thread for each turn costs as much as a call.
        let mut task = JoinSet::new();
        task.spawn(self.clone().give_turns());
        let mut turns = pin!(task.join_all());
        tokio::select! {
            () = end => {}
            () = self.keep_trim() => {}
            _ = &mut turns => return false,
        }
        tracing::info!("stopping");
        self.stop.send_replace(true);
        let drained = tokio::time::timeout(GRACE, turns).await.is_ok();
        if !drained {
            tracing::warn!("some writes did not finish within {GRACE:?}; the next start makes them again");
        }
        drained
    }

    async fn give_turns(self: Arc<Self>) {
        let (mut workers, mut stopping) = (JoinSet::new(), pin!(self.stopping()));
        loop {
            tokio::select! {
                biased;
                () = &mut stopping => break,
                Some(_) = workers.join_next() => {}
                turn = self.scheduler.next() => drop(workers.spawn(Box::pin(worker::work(self.clone(), turn)))),
            }
        }
        workers.join_all().await;
    }

    /// Never returns.
    async fn keep_trim(&self) {
        loop {
            tokio::time::sleep(TRIM_EVERY).await;
            self.sandbox.sweep_idle_code();
            heap::trim();
        }
    }

    async fn stopping(&self) {
        let _ = self.stop.subscribe().wait_for(|stop| *stop).await;
    }
}
