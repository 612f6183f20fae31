//! The one task that receives informers' events, starts reconciles and takes their results.

use std::{pin::pin, sync::Arc, time::Duration};

use tokio::{
    task::JoinSet,
    time::{sleep, sleep_until, timeout},
};

use super::{shared::Daemon, worker};
use crate::{cluster::Events, memory::heap};

/// How long writes in progress may take once the host is told to stop.
const GRACE: Duration = Duration::from_secs(10);
const TRIM_EVERY: Duration = Duration::from_secs(5);

/// Reconciles until `end`, and then says whether all writes in progress were finished.
pub async fn run(daemon: &Arc<Daemon>, events: Events, end: impl Future<Output = ()>) -> bool {
    // A task of its own, since waking the main thread for each reconcile costs as much as a call.
    let mut task = JoinSet::new();
    task.spawn(dispatch(daemon.clone(), events));
    let mut dispatcher = pin!(task.join_all());
    tokio::select! {
        () = end => {}
        () = trim_memory(daemon) => {}
        _ = &mut dispatcher => return false,
    }
    tracing::info!("stopping");
    daemon.shutdown.cancel();
    let drained = timeout(GRACE, dispatcher).await.is_ok();
    if !drained {
        tracing::warn!("some writes did not finish within {GRACE:?}; the next start makes them again");
    }
    drained
}

async fn dispatch(daemon: Arc<Daemon>, mut events: Events) {
    let scheduler = &daemon.scheduler;
    let mut workers = JoinSet::new();
    let mut shutdown = pin!(daemon.shutdown.cancelled());
    loop {
        let timer = scheduler.next_timer();
        let finished = tokio::select! {
            biased;
            () = &mut shutdown => break,
            Some(finished) = workers.join_next() => finished.ok(),
            Some(event) = events.recv() => {
                scheduler.route(&event);
                None
            }
            () = scheduler.enqueued.notified() => None,
            () = async { if let Some(at) = timer { sleep_until(at.into()).await } }, if timer.is_some() => None,
        };
        // Before `finish`: the events of a reconcile's own writes are in the channel by now, and must count as its own.
        let waiting = events.len();
        std::iter::from_fn(|| events.try_recv().ok()).take(waiting).for_each(|event| scheduler.route(&event));
        if let Some(finished) = finished {
            scheduler.finish(finished);
        }
        while let Some(started) = scheduler.start() {
            workers.spawn(Box::pin(worker::run(daemon.clone(), started)));
        }
    }
    while workers.join_next().await.is_some() {}
}

/// Never returns.
async fn trim_memory(daemon: &Daemon) {
    loop {
        sleep(TRIM_EVERY).await;
        daemon.sandbox.sweep_idle_code();
        heap::trim();
    }
}
