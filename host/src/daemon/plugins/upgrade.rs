//! Takes a new spec through every check, and then names it in the status.

use std::sync::Arc;

use super::{
    dry_run::Summary,
    leader::Leader,
    loader::Loader,
    not_ready::{NotReady, Reason, RetryBackoff},
    object::PluginObject,
    permissions::demand,
    revision::{Revision, Wanted},
    runner::Runner,
    status::Status,
};
use crate::{
    cluster::{Informers, View, install_crds},
    daemon::serving::Serving,
    model::{self, Settings},
    preview::Preview,
};

pub(super) struct Upgrade {
    leader: Arc<Leader>,
    name: Arc<str>,
    /// The generation that is being tried.
    generation: Option<i64>,
    candidate: Loader,
    /// Of the preview, or of the CRDs.
    backoff: RetryBackoff,
    /// The revision whose CRDs the cluster is known to have.
    installed: Option<Arc<Revision>>,
}

impl Upgrade {
    pub fn new(leader: Arc<Leader>, name: Arc<str>) -> Self {
        let (candidate, backoff) = Default::default();
        Self { leader, name, generation: None, candidate, backoff, installed: None }
    }

    /// The spec is what runs.
    pub fn forget(&mut self) {
        if self.generation.take().is_some() {
            (self.candidate, self.backoff) = Default::default();
        }
    }

    pub async fn attempt(
        &mut self,
        plugin: &PluginObject,
        runner: &mut Runner,
        status: &mut Status,
    ) -> Result<(), NotReady> {
        let leader = self.leader.clone();
        let context = &leader.context;
        let next = runner.during(self.load(plugin)).await?;
        context.informers.check_account(&next.spec).await?;
        let settings = context.informers.settings(&next.spec).await?;
        let informers = Informers::new(&context.daemon.cache, next.scope.clone());
        informers.check_room(&next.plugin.manifest)?;

        // What the running version lacks too is no reason to prefer that one.
        let mut missing = next.permissions.missing(&leader.client, &leader.client_of(&next), false).await?;
        let lacking_anyway = runner.missing().await?;
        missing.retain(|missing| !lacking_anyway.contains(missing));
        status.set_missing(&[missing.clone(), lacking_anyway].concat());
        demand(&missing)?;

        let digest = &next.applied.digest;
        let is_new_code = plugin.status.applied().is_some_and(|applied| applied.digest != *digest);
        if plugin.controls.previews() && is_new_code && !plugin.controls.approves(digest) {
            let generation = plugin.object.generation.unwrap_or_default();
            let is_current = |done: &Summary| done.digest == digest.to_string() && done.generation == generation;
            let summary = match status.preview.clone().filter(is_current) {
                Some(done) => done,
                None => {
                    let dry_run = self.dry_run(&next, informers, settings, runner.serving());
                    runner.during(dry_run).await?.about(digest.to_string(), &next.plugin.manifest.version, generation)
                }
            };
            status.preview.insert(summary).verdict()?;
        }
        self.install_crds(&next).await?;

        // Stored before it serves, so that no later leader goes back to the version before.
        let mut moved_on = status.clone();
        moved_on.set_applied(&next.applied, &next.plugin.manifest.version);
        leader.registry.offer(&self.name, next);
        leader.store_status(&plugin.object, &moved_on).await?;
        *status = moved_on;
        Ok(())
    }

    /// Makes the next [`Self::install_crds`] look at the cluster again.
    pub fn forget_crds(&mut self) {
        self.installed = None;
    }

    pub async fn install_crds(&mut self, revision: &Arc<Revision>) -> Result<(), NotReady> {
        let is_installed = self.installed.as_ref().is_some_and(|installed| Arc::ptr_eq(installed, revision));
        if revision.spec.installs_crds() && !is_installed {
            self.backoff.check()?;
            self.installed = None;
            let (cache, client) = (&self.leader.context.daemon.cache, self.leader.client_of(revision));
            if let Err(fault) = install_crds(cache, &client, &revision.plugin.manifest).await {
                return Err(self.backoff.note(match fault.reason {
                    model::Reason::Forbidden | model::Reason::Unavailable => fault.into(),
                    _ => Reason::CrdRefused.because(fault),
                }));
            }
        }
        self.installed = Some(revision.clone());
        Ok(())
    }

    async fn load(&mut self, plugin: &PluginObject) -> Result<Arc<Revision>, NotReady> {
        if std::mem::replace(&mut self.generation, plugin.object.generation) != plugin.object.generation {
            // Any edit but an approval looks at the registry again.
            let approved = self.candidate.loaded.take().filter(|held| plugin.controls.approves(&held.applied.digest));
            (self.candidate, self.backoff) = Default::default();
            self.candidate.loaded = approved;
        }
        let spec = &plugin.wanted;
        let same_image = plugin.status.applied().filter(|applied| applied.spec["image"] == spec["image"]);
        let is_known = same_image
            .as_ref()
            .is_some_and(|applied| ["verify", "pullSecret"].iter().all(|field| applied.spec[field] == spec[field]));
        let digest = same_image.as_ref().map(|applied| &applied.digest);
        self.candidate.load(&self.leader.context, Wanted { name: &self.name, spec, digest, is_known }).await
    }

    async fn dry_run(
        &mut self,
        next: &Revision,
        informers: Arc<Informers>,
        settings: Settings,
        running: Option<Arc<Serving>>,
    ) -> Result<Summary, NotReady> {
        self.backoff.check()?;
        informers.watch_declared(&next.plugin.manifest, running.as_ref().map(|old| &*old.view.informers))?;
        let view = View::over(informers, self.leader.client_of(next));
        let new = Preview::over(view.into(), next.plugin.clone(), settings, next.egress.clone());
        let old = running
            .map(|old| Preview::over(old.view.clone(), old.plugin.clone(), old.settings.clone(), old.egress.clone()));
        Summary::of(&self.leader.context.daemon.sandbox, new.into(), old.map(Arc::new)).await.map_err(|error| {
            let unfinished = error.context(format!("cannot finish the preview of {}", next.applied.digest));
            self.backoff.note(Reason::Unavailable.because(unfinished))
        })
    }
}
