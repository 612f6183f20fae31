//! Serves plugins until it is told to stop. Wakes are delayed, never dropped.

mod board;
mod files;
mod flight;
mod outside;
mod pace;
mod queue;
mod wakes;
mod worker;

use std::{collections::HashMap, path::PathBuf, pin::pin, sync::Arc, time::Duration};

use anyhow::{Result, bail};
use tokio::{sync::watch, task::JoinSet};

use self::board::Board;
pub use self::flight::FlightRecorder;
use crate::{
    cluster::{Cache, Client},
    egress::Egress,
    model::Settings,
    sandbox::{Limits, Sandbox},
};

/// How long writes in progress may take once the host is told to stop.
const GRACE: Duration = Duration::from_secs(10);

pub struct Options {
    /// The plugins' files.
    pub files: Vec<PathBuf>,
    pub namespace: Option<String>,
    pub limits: Limits,
    /// By the plugin's name.
    pub settings: HashMap<String, Settings>,
    pub flight_recorder: Option<Arc<FlightRecorder>>,
    pub install_crds: bool,
    pub egress: Egress,
}

struct Daemon {
    options: Options,
    sandbox: Arc<Sandbox>,
    cache: Arc<Cache>,
    board: Arc<Board>,
    stop: watch::Sender<bool>,
}

impl Daemon {
    async fn stopping(&self) {
        let _ = self.stop.subscribe().wait_for(|stop| *stop).await;
    }
}

/// Fails only if not one plugin can be started.
pub async fn run(
    client: Client,
    sandbox: Arc<Sandbox>,
    options: Options,
    shutdown: impl Future<Output = ()>,
) -> Result<()> {
    let board = Arc::new(Board::default());
    let cache = Cache::new(client, options.namespace.as_deref().map(Arc::from), board.clone());
    let daemon = Arc::new(Daemon { options, sandbox, cache, board, stop: watch::Sender::new(false) });

    let mut supervisor = JoinSet::new();
    supervisor.spawn(files::supervise(daemon.clone()));
    let mut workers = JoinSet::new();
    let mut shutdown = pin!(shutdown);
    loop {
        tokio::select! {
            biased;
            () = &mut shutdown => break,
            _ = supervisor.join_next() => bail!("no plugin could be started"),
            Some(_) = workers.join_next() => {}
            turn = daemon.board.next() => drop(workers.spawn(worker::work(daemon.clone(), turn))),
        }
    }

    tracing::info!("stopping");
    supervisor.abort_all();
    daemon.stop.send_replace(true);
    if tokio::time::timeout(GRACE, workers.join_all()).await.is_err() {
        tracing::warn!("some writes did not finish within {GRACE:?}; the next start makes them again");
    }
    Ok(())
}
