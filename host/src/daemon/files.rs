//! Keeps the plugins that are named on the command line in step with their files.

use std::{
    collections::HashMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::{sync::Barrier, time::sleep};
use tracing::{error, info, warn};

use super::{Daemon, board::Serving};
use crate::{
    author::read_component,
    cluster::{Feeds, install_crds},
    model::{Backoff, Fault, Reason, text::one_line},
};

/// Polling, unlike notification, also sees a swapped link, as in a mounted ConfigMap.
const POLL: Duration = Duration::from_secs(1);
/// A file must hold still for this long, so that half of a copy is not loaded.
const SETTLE: Duration = Duration::from_millis(200);
const RETRY: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_secs(60) };

/// Which file each plugin's name belongs to.
type Claims = Mutex<HashMap<String, PathBuf>>;

/// Returns only if every plugin fails its first load.
pub async fn supervise(daemon: Arc<Daemon>) {
    let (claims, first_loads) = (Claims::default(), Barrier::new(daemon.options.files.len() + 1));
    let files = daemon.options.files.iter().map(|path| PluginFile {
        daemon: &daemon,
        claims: &claims,
        path,
        name: None,
        trouble: None,
    });
    let none_started = async {
        first_loads.wait().await;
        if claims.lock().is_empty() {
            return;
        }
        for name in daemon.options.settings.keys().filter(|name| !claims.lock().contains_key(*name)) {
            warn!("--settings names the plugin {name}, which is not running: check the spelling");
        }
        std::future::pending().await
    };
    tokio::select! {
        _ = join_all(files.map(|file| file.follow(&first_loads))) => {}
        () = none_started => {}
    }
}

struct PluginFile<'a> {
    daemon: &'a Daemon,
    claims: &'a Claims,
    path: &'a Path,
    /// The plugin that is in service from this file.
    name: Option<String>,
    trouble: Option<Trouble>,
}

struct Trouble {
    message: String,
    failures: u32,
    /// Set if the cause lies in the cluster, and so can pass with no change to the file.
    retry_at: Option<Instant>,
}

impl PluginFile<'_> {
    async fn follow(mut self, first_loads: &Barrier) {
        let mut loaded = stamp(self.path);
        self.attempt().await;
        let keep_up = async {
            loop {
                sleep(POLL).await;
                let seen = stamp(self.path);
                if seen != loaded {
                    sleep(SETTLE).await;
                    if stamp(self.path) != seen {
                        continue;
                    }
                    (loaded, self.trouble) = (seen, None);
                } else if self
                    .trouble
                    .as_ref()
                    .and_then(|trouble| trouble.retry_at)
                    .is_none_or(|at| at > Instant::now())
                {
                    continue;
                }
                self.attempt().await;
            }
        };
        tokio::join!(first_loads.wait(), keep_up);
    }

    async fn attempt(&mut self) {
        let before = self.trouble.take();
        let Err(error) = self.load().await else { return };
        let message = one_line(&format!("{error:#}"));
        if before.as_ref().is_none_or(|before| before.message != message) {
            let meanwhile = self.name.as_ref().map(|name| format!("; the version of {name} that was running goes on"));
            error!("cannot load {}: {message}{}", self.path.display(), meanwhile.unwrap_or_default());
        }
        let failures = before.map_or(0, |before| before.failures).saturating_add(1);
        let may_pass = error.downcast_ref::<Fault>().is_some_and(|fault| fault.reason != Reason::Rejected);
        self.trouble =
            Some(Trouble { message, failures, retry_at: may_pass.then(|| Instant::now() + RETRY.after(failures)) });
    }

    async fn load(&mut self) -> Result<()> {
        let Daemon { options, sandbox, cache, board, .. } = self.daemon;
        let plugin = sandbox.load(read_component(self.path).await?, options.limits).await?;
        let name = plugin.manifest.name.clone();
        let holder = self.claims.lock().entry(name.clone()).or_insert_with(|| self.path.into()).clone();
        if holder != self.path {
            bail!("the plugin {name} already runs from {}: give one of them another name", holder.display());
        }
        let before = board.serving(&name);
        if before.as_ref().is_some_and(|before| before.plugin.digest == plugin.digest) {
            return Ok(());
        }
        if options.install_crds
            && let Err(fault) = install_crds(cache, &plugin.manifest).await
        {
            self.claims.lock().retain(|claimed, _| *claimed != name || before.is_some());
            return Err(fault.into());
        }

        if let Some(renamed) = self.name.replace(name.clone()).filter(|old| *old != name) {
            board.serve(&renamed, None);
            self.claims.lock().remove(&renamed);
        }
        info!(
            plugin = name,
            version = plugin.manifest.version,
            digest = plugin.digest,
            "serving {}",
            self.path.display()
        );

        let feeds = Feeds::open(cache, &plugin.manifest, before.as_ref().map(|before| &*before.feeds));
        board.serve(&name, Some(Arc::new(Serving { plugin: plugin.into(), feeds })));
        Ok(())
    }
}

/// Changes whenever the file's content may have.
fn stamp(path: &Path) -> Option<(u64, u64, i64, i64)> {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}
