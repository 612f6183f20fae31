//! Keeps the revision that a Plugin's status names loaded and, on the leader, in service.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{
    Site,
    problem::{Problem, Reason},
    revision::{Order, Revision, Slot},
    status::Status,
};
use crate::{
    cluster::Feeds,
    daemon::board::Serving,
    model::{crd, text::one_line},
    oci::Digest,
};

/// A plugin that is never idle has its counts published after this long.
const SETTLES_WITHIN: Duration = Duration::from_secs(60);

type Applied = (Value, Digest);

pub struct Service {
    site: Arc<Site>,
    name: Arc<str>,
    slot: Slot,
    /// A revision that the status is about to name.
    offered: Option<Arc<Revision>>,
    state: State,
}

enum State {
    Stopped,
    /// On a standby that cannot load it.
    Cold,
    /// On a standby, with its watches open.
    Warm(Arc<Revision>, Arc<Feeds>),
    Serving {
        revision: Arc<Revision>,
        serving: Arc<Serving>,
        /// Until every subject has had a first turn.
        settling_since: Option<Instant>,
    },
}

impl Service {
    pub fn new(site: Arc<Site>, name: Arc<str>) -> Self {
        Self { site, name, slot: Slot::default(), offered: None, state: State::Stopped }
    }

    /// The one that is in service.
    pub fn revision(&self) -> Option<&Arc<Revision>> {
        if let State::Serving { revision, .. } = &self.state { Some(revision) } else { None }
    }

    pub fn offer(&mut self, revision: Arc<Revision>) {
        self.offered = Some(revision);
    }

    /// Says whether this host could take the plugin over.
    pub async fn warm(&mut self, applied: Option<Applied>) -> bool {
        let Some(applied) = applied else {
            self.withdraw().await;
            return true;
        };
        match self.load(&applied).await {
            Ok(revision) => self.state = State::Warm(revision.clone(), self.feeds(&revision)),
            Err(_) if matches!(self.state, State::Cold) => {}
            Err(problem) => {
                tracing::warn!("could not take over: {}", one_line(&problem.message));
                self.state = State::Cold;
            }
        }
        matches!(self.state, State::Warm(..))
    }

    pub async fn run(&mut self, applied: &Applied) -> Result<Arc<Revision>, Problem> {
        let revision = self.load(applied).await?;
        if let Err(problem) = self.site.home.check_account(&revision.spec).await {
            if problem.reason == Reason::DependencyMissing {
                self.withdraw().await;
            }
            return Err(problem);
        }
        let settings = self.site.home.settings(&revision.spec).await?;
        if !matches!(&self.state, State::Serving { revision: same, serving, .. } if Arc::ptr_eq(same, &revision) && serving.settings == settings)
        {
            let (plugin, egress) = (revision.plugin.clone(), revision.egress.clone());
            tracing::info!(digest = revision.digest.to_string(), "serving {} {}", self.name, plugin.manifest.version);
            let serving = Arc::new(Serving { plugin, feeds: self.feeds(&revision), settings, egress });
            self.site.daemon.board.serve(&self.name, Some(serving.clone()));
            self.state = State::Serving { revision: revision.clone(), serving, settling_since: Some(Instant::now()) };
        }
        Ok(revision)
    }

    /// Keeps the revision in service in step with its account and its settings while slow `work` goes on.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let Some(applied) = self.revision().map(|revision| (revision.essence.clone(), revision.digest.clone())) else {
            return work.await;
        };
        let mut changes = self.site.home.changes();
        let follow = async {
            loop {
                let _ = self.run(&applied).await;
                let _ = changes.changed().await;
            }
        };
        tokio::select! {
            done = work => done,
            never = follow => never,
        }
    }

    /// Returns when the last turn has ended.
    pub async fn withdraw(&mut self) {
        let board = &self.site.daemon.board;
        self.state = State::Stopped;
        if board.serving(&self.name).is_some() {
            board.serve(&self.name, None);
        }
        while !board.is_idle(&self.name) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// The permissions that the revision in service lacks. Its subjects try again as soon as they are granted.
    pub async fn missing(&mut self) -> Result<Vec<String>, Problem> {
        let State::Serving { revision, serving, .. } = &self.state else { return Ok(Vec::new()) };
        let (board, permissions) = (&self.site.daemon.board, &revision.permissions);
        let (lacked, fails) =
            (permissions.lacked_any(), board.tallies(&self.name).values().any(|tally| tally.forbidden > 0));
        let missing = permissions.missing(&self.site.home.leader, &revision.scope.client, fails).await?;
        if lacked && fails && missing.is_empty() {
            board.serve(&self.name, Some(serving.clone()));
        }
        Ok(missing)
    }

    pub fn has_lost_a_crd(&self) -> bool {
        let State::Serving { serving, .. } = &self.state else { return false };
        serving
            .feeds
            .unserved()
            .iter()
            .any(|kind| serving.plugin.manifest.crds.iter().any(|definition| crd::defines(definition, kind)))
    }

    pub fn health(&self) -> Result<(), Problem> {
        let State::Serving { serving, .. } = &self.state else { return Ok(()) };
        Ok(serving.feeds.health().unwrap_or(Ok(()))?)
    }

    /// Says whether the counts are whole. Until then the last ones stay, so that a takeover rewrites nothing.
    pub fn count(&mut self, status: &mut Status) -> bool {
        let State::Serving { serving, settling_since, .. } = &mut self.state else { return true };
        let board = &self.site.daemon.board;
        settling_since.take_if(|since| {
            (serving.feeds.health().is_some() && board.is_idle(&self.name)) || since.elapsed() > SETTLES_WITHIN
        });
        if settling_since.is_none() {
            status.set_counts(&serving.plugin.manifest, &board.tallies(&self.name));
        }
        settling_since.is_none()
    }

    async fn load(&mut self, (essence, digest): &Applied) -> Result<Arc<Revision>, Problem> {
        if let Some(offered) = self.offered.take_if(|offered| offered.essence == *essence && offered.digest == *digest)
        {
            self.slot.loaded = Some(offered);
        }
        self.site.options.registries.keep(digest).await;
        self.slot.fill(&self.site, Order { name: &self.name, essence, digest: Some(digest), is_known: true }).await
    }

    /// The new watches are opened before the old ones are let go, so those that both use never close.
    fn feeds(&self, revision: &Arc<Revision>) -> Arc<Feeds> {
        let (before, feeds) = match &self.state {
            State::Stopped | State::Cold => return revision.open_feeds(&self.site, None),
            State::Warm(before, feeds) => (before, feeds),
            State::Serving { revision: before, serving, .. } => (before, &serving.feeds),
        };
        if Arc::ptr_eq(before, revision) { feeds.clone() } else { revision.open_feeds(&self.site, Some(feeds)) }
    }
}
