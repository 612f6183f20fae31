//! Takes a new spec through every check, and then names it in the status.

use std::{sync::Arc, time::Duration};

use super::{
    Site,
    permissions::demand,
    problem::{Problem, Reason, Setback},
    rehearsal::Summary,
    revision::{Order, Revision, Slot},
    service::Service,
    spec::essence,
    status::Status,
};
use crate::{
    cluster::install_crds,
    model::{self, Object, Settings},
    preview::Preview,
};

pub struct Upgrade {
    site: Arc<Site>,
    name: Arc<str>,
    /// The generation that is being tried.
    generation: Option<i64>,
    next: Slot,
    /// Of the preview, or of the CRDs.
    setback: Setback,
    /// The revision whose CRDs the cluster is known to have.
    installed: Option<Arc<Revision>>,
}

impl Upgrade {
    pub fn new(site: Arc<Site>, name: Arc<str>) -> Self {
        Self { site, name, generation: None, next: Slot::default(), setback: Setback::default(), installed: None }
    }

    /// The spec is what runs.
    pub fn forget(&mut self) {
        if self.generation.take().is_some() {
            (self.next, self.setback) = Default::default();
        }
    }

    pub async fn attempt(
        &mut self,
        plugin: &Object,
        service: &mut Service,
        status: &mut Status,
    ) -> Result<Arc<Revision>, Problem> {
        let (site, spec, applied) = (self.site.clone(), plugin.value()["spec"].take(), status.applied());
        let is_approved = |revision: &Revision| spec["approvedDigest"] == revision.digest.to_string();
        if std::mem::replace(&mut self.generation, plugin.generation) != plugin.generation {
            // Any edit but an approval looks at the registry again.
            let approved = self.next.loaded.take().filter(|held| is_approved(held));
            (self.next, self.setback) = Default::default();
            self.next.loaded = approved;
        }
        let same_image = applied.as_ref().filter(|(applied, _)| applied["image"] == spec["image"]);
        let order = Order {
            name: &self.name,
            essence: &essence(&spec),
            digest: same_image.map(|(_, digest)| digest),
            is_known: same_image
                .is_some_and(|(applied, _)| ["verify", "pullSecret"].iter().all(|field| applied[field] == spec[field])),
        };
        let next = service.during(self.next.fill(&site, order)).await?;
        site.home.check_account(&next.spec).await?;
        let settings = site.home.settings(&next.spec).await?;

        // What the running version lacks too is no reason to prefer that one.
        let mut missing = next.permissions.missing(&site.home.leader, &next.scope.client, false).await?;
        let lacking_anyway = service.missing().await?;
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
                None => service.during(self.rehearse(&next, settings)).await?.about(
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
        service.offer(next.clone());
        moved_on.store(&site.home, plugin).await?;
        *status = moved_on;
        Ok(next)
    }

    pub fn doubt_crds(&mut self) {
        self.installed = None;
    }

    pub async fn install_crds(&mut self, revision: &Arc<Revision>) -> Result<(), Problem> {
        if revision.spec.installs_crds()
            && !self.installed.as_ref().is_some_and(|installed| Arc::ptr_eq(installed, revision))
        {
            self.setback.check()?;
            self.installed = None;
            let installed =
                install_crds(&self.site.daemon.cache, &revision.scope.client, &revision.plugin.manifest).await;
            let problem = installed.map_err(|fault| match fault.reason {
                model::Reason::Forbidden | model::Reason::Unavailable => fault.into(),
                _ => Reason::CrdRefused.because(fault),
            });
            problem.map_err(|problem| self.setback.note(problem, Duration::ZERO))?;
        }
        self.installed = Some(revision.clone());
        Ok(())
    }

    async fn rehearse(&mut self, next: &Revision, settings: Settings) -> Result<Summary, Problem> {
        self.setback.check()?;
        let serving = self.site.daemon.board.serving(&self.name);
        let feeds = next.open_feeds(&self.site, serving.as_ref().map(|serving| &*serving.feeds));
        let new = Preview::over(feeds, next.plugin.clone(), settings, next.egress.clone());
        let old = serving
            .map(|old| Preview::over(old.feeds.clone(), old.plugin.clone(), old.settings.clone(), old.egress.clone()));
        Summary::of(&self.site.daemon.sandbox, new.into(), old.map(Arc::new)).await.map_err(|error| {
            let unfinished =
                Reason::Unavailable.because(error.context(format!("cannot finish the preview of {}", next.digest)));
            self.setback.note(unfinished, Duration::ZERO)
        })
    }
}
