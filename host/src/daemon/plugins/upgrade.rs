//! Takes a new spec through every check, and then names it in the status.

use std::{sync::Arc, time::Duration};

use super::{
    Context,
    dry_run::Summary,
    not_ready::{NotReady, Reason, RetryBackoff},
    permissions::demand,
    revision::{Loader, Order, Revision},
    runner::Runner,
    spec::applied_spec,
    status::Status,
};
use crate::{
    cluster::install_crds,
    model::{self, Object, Settings},
    preview::Preview,
};

pub struct Upgrade {
    context: Arc<Context>,
    name: Arc<str>,
    /// The generation that is being tried.
    generation: Option<i64>,
    next: Loader,
    /// Of the preview, or of the CRDs.
    backoff: RetryBackoff,
    /// The revision whose CRDs the cluster is known to have.
    installed: Option<Arc<Revision>>,
}

impl Upgrade {
    pub fn new(context: Arc<Context>, name: Arc<str>) -> Self {
        Self {
            context,
            name,
            generation: None,
            next: Loader::default(),
            backoff: RetryBackoff::default(),
            installed: None,
        }
    }

    /// The spec is what runs.
    pub fn forget(&mut self) {
        if self.generation.take().is_some() {
            (self.next, self.backoff) = Default::default();
        }
    }

    pub async fn attempt(
        &mut self,
        plugin: &Object,
        runner: &mut Runner,
        status: &mut Status,
    ) -> Result<Arc<Revision>, NotReady> {
        let (context, spec, applied) = (self.context.clone(), plugin.value()["spec"].take(), status.applied());
        let is_approved = |revision: &Revision| spec["approvedDigest"] == revision.digest.to_string();
        if std::mem::replace(&mut self.generation, plugin.generation) != plugin.generation {
            // Any edit but an approval looks at the registry again.
            let approved = self.next.loaded.take().filter(|held| is_approved(held));
            (self.next, self.backoff) = Default::default();
            self.next.loaded = approved;
        }
        let same_image = applied.as_ref().filter(|(applied, _)| applied["image"] == spec["image"]);
        let order = Order {
            name: &self.name,
            applied_spec: &applied_spec(&spec),
            digest: same_image.map(|(_, digest)| digest),
            is_known: same_image
                .is_some_and(|(applied, _)| ["verify", "pullSecret"].iter().all(|field| applied[field] == spec[field])),
        };
        let next = runner.during(self.next.fill(&context, order)).await?;
        context.informers.check_account(&next.spec).await?;
        let settings = context.informers.settings(&next.spec).await?;

        // What the running version lacks too is no reason to prefer that one.
        let mut missing = next.permissions.missing(&context.informers.leader, &next.scope.client, false).await?;
        let lacking_anyway = runner.missing().await?;
        missing.retain(|missing| !lacking_anyway.contains(missing));
        status.set_missing(&[missing.clone(), lacking_anyway].concat());
        demand(&missing)?;

        if spec["upgrade"] == "preview"
            && applied.is_some_and(|(_, digest)| digest != next.digest)
            && !is_approved(&next)
        {
            let (digest, generation) = (next.digest.to_string(), plugin.generation.unwrap_or_default());
            let summary = match status.preview().filter(|done| done.digest == digest && done.generation == generation) {
                Some(done) => done,
                None => runner.during(self.dry_run(&next, settings)).await?.about(
                    digest,
                    &next.plugin.manifest.version,
                    generation,
                ),
            };
            status.set_preview(&summary);
            summary.verdict()?;
        }
        self.install_crds(&next).await?;
        // Stored before it serves, so that no later leader goes back to the version before.
        let mut moved_on = status.clone();
        moved_on.apply(&next);
        runner.offer(next.clone());
        moved_on.store(&context.informers, plugin).await?;
        *status = moved_on;
        Ok(next)
    }

    pub fn doubt_crds(&mut self) {
        self.installed = None;
    }

    pub async fn install_crds(&mut self, revision: &Arc<Revision>) -> Result<(), NotReady> {
        if revision.spec.installs_crds()
            && !self.installed.as_ref().is_some_and(|installed| Arc::ptr_eq(installed, revision))
        {
            self.backoff.check()?;
            self.installed = None;
            let installed =
                install_crds(&self.context.daemon.cache, &revision.scope.client, &revision.plugin.manifest).await;
            let problem = installed.map_err(|fault| match fault.reason {
                model::Reason::Forbidden | model::Reason::Unavailable => fault.into(),
                _ => Reason::CrdRefused.because(fault),
            });
            problem.map_err(|problem| self.backoff.note(problem, Duration::ZERO))?;
        }
        self.installed = Some(revision.clone());
        Ok(())
    }

    async fn dry_run(&mut self, next: &Revision, settings: Settings) -> Result<Summary, NotReady> {
        self.backoff.check()?;
        let serving = self.context.daemon.scheduler.serving(&self.name);
        let feeds = next.open_feeds(&self.context, serving.as_ref().map(|serving| &*serving.feeds));
        let new = Preview::over(feeds, next.plugin.clone(), settings, next.egress.clone());
        let old = serving
            .map(|old| Preview::over(old.feeds.clone(), old.plugin.clone(), old.settings.clone(), old.egress.clone()));
        Summary::of(&self.context.daemon.sandbox, new.into(), old.map(Arc::new)).await.map_err(|error| {
            let unfinished =
                Reason::Unavailable.because(error.context(format!("cannot finish the preview of {}", next.digest)));
            self.backoff.note(unfinished, Duration::ZERO)
        })
    }
}
