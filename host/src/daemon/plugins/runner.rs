//! Keeps the revision that a Plugin's status names loaded and, on the leader, in service.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{
    Context,
    not_ready::{NotReady, Reason},
    revision::{Loader, Order, Revision},
    status::Status,
};
use crate::{
    cluster::Feeds,
    daemon::scheduler::Serving,
    model::{crd, text::one_line},
    oci::Digest,
};

/// A plugin that is never idle has its counts published after this long.
const SETTLES_WITHIN: Duration = Duration::from_secs(60);

type Applied = (Value, Digest);

pub struct Runner {
    context: Arc<Context>,
    name: Arc<str>,
    loader: Loader,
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

impl Runner {
    pub fn new(context: Arc<Context>, name: Arc<str>) -> Self {
        Self { context, name, loader: Loader::default(), offered: None, state: State::Stopped }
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

    pub async fn run(&mut self, applied: &Applied) -> Result<Arc<Revision>, NotReady> {
        let revision = self.load(applied).await?;
        if let Err(problem) = self.context.informers.check_account(&revision.spec).await {
            if problem.reason == Reason::DependencyMissing {
                self.withdraw().await;
            }
            return Err(problem);
        }
        let settings = self.context.informers.settings(&revision.spec).await?;
        if !matches!(&self.state, State::Serving { revision: same, serving, .. } if Arc::ptr_eq(same, &revision) && serving.settings == settings)
        {
            let (plugin, egress) = (revision.plugin.clone(), revision.egress.clone());
            tracing::info!(digest = revision.digest.to_string(), "serving {} {}", self.name, plugin.manifest.version);
            let serving = Arc::new(Serving { plugin, feeds: self.feeds(&revision), settings, egress });
            self.context.daemon.scheduler.serve(&self.name, Some(serving.clone()));
            self.state = State::Serving { revision: revision.clone(), serving, settling_since: Some(Instant::now()) };
        }
        Ok(revision)
    }

    /// Keeps the revision in service in step with its account and its settings while slow `work` goes on.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let Some(applied) = self.revision().map(|revision| (revision.applied_spec.clone(), revision.digest.clone()))
        else {
            return work.await;
        };
        let mut changes = self.context.informers.changes();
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
        let scheduler = &self.context.daemon.scheduler;
        self.state = State::Stopped;
        if scheduler.serving(&self.name).is_some() {
            scheduler.serve(&self.name, None);
        }
        while !scheduler.is_idle(&self.name) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// The permissions that the revision in service lacks. Its subjects try again as soon as they are granted.
    pub async fn missing(&mut self) -> Result<Vec<String>, NotReady> {
        let State::Serving { revision, serving, .. } = &self.state else { return Ok(Vec::new()) };
        let (scheduler, permissions) = (&self.context.daemon.scheduler, &revision.permissions);
        let (lacked, fails) = (
            permissions.lacked_any(),
            scheduler.counts_by_controller(&self.name).values().any(|counts| counts.forbidden > 0),
        );
        let missing = permissions.missing(&self.context.informers.leader, &revision.scope.client, fails).await?;
        if lacked && fails && missing.is_empty() {
            scheduler.serve(&self.name, Some(serving.clone()));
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

    pub fn health(&self) -> Result<(), NotReady> {
        let State::Serving { serving, .. } = &self.state else { return Ok(()) };
        Ok(serving.feeds.health().unwrap_or(Ok(()))?)
    }

    /// Says whether the counts are whole. Until then the last ones stay, so that a takeover rewrites nothing.
    pub fn count(&mut self, status: &mut Status) -> bool {
        let State::Serving { serving, settling_since, .. } = &mut self.state else { return true };
        let scheduler = &self.context.daemon.scheduler;
        settling_since.take_if(|since| {
            (serving.feeds.health().is_some() && scheduler.is_idle(&self.name)) || since.elapsed() > SETTLES_WITHIN
        });
        if settling_since.is_none() {
            status.set_counts(&serving.plugin.manifest, &scheduler.counts_by_controller(&self.name));
        }
        settling_since.is_none()
    }

    async fn load(&mut self, (applied_spec, digest): &Applied) -> Result<Arc<Revision>, NotReady> {
        if let Some(offered) =
            self.offered.take_if(|offered| offered.applied_spec == *applied_spec && offered.digest == *digest)
        {
            self.loader.loaded = Some(offered);
        }
        self.context.options.registries.keep(digest).await;
        self.loader
            .fill(&self.context, Order { name: &self.name, applied_spec, digest: Some(digest), is_known: true })
            .await
    }

    /// The new watches are opened before the old ones are let go, so those that both use never close.
    fn feeds(&self, revision: &Arc<Revision>) -> Arc<Feeds> {
        let (before, feeds) = match &self.state {
            State::Stopped | State::Cold => return revision.open_feeds(&self.context, None),
            State::Warm(before, feeds) => (before, feeds),
            State::Serving { revision: before, serving, .. } => (before, &serving.feeds),
        };
        if Arc::ptr_eq(before, revision) { feeds.clone() } else { revision.open_feeds(&self.context, Some(feeds)) }
    }
}
