//! Looks after one Plugin: decides which revision is to run, and reports on it.
//!
//! A step may be dropped at any await, when the Plugin changes. The next one works everything out again.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tokio::time::timeout;

use super::{
    Site,
    permissions::demand,
    problem::{Problem, Reason},
    rehearsal::Summary,
    revision::{Order, Revision, Slot},
    service::Service,
    spec::essence,
    status::Status,
};
use crate::{
    cluster::{Claim, install_crds},
    execute::Server,
    model::{self, Object, Settings, text::one_line},
    preview::Preview,
};

const PAUSE: Duration = Duration::from_secs(5);
const SHORT_PAUSE: Duration = Duration::from_millis(500);

pub struct Keeper {
    site: Arc<Site>,
    name: Arc<str>,
    uid: Box<str>,
    claim: Claim,
    has_claim: bool,
    service: Service,
    /// What the spec asks for while that is not what runs, and the generation that asked.
    next: (Option<i64>, Slot),
    /// The revision whose CRDs have been seen to.
    installed: Option<Arc<Revision>>,
}

impl Keeper {
    pub fn new(site: Arc<Site>, plugin: &Object) -> Self {
        let (name, uid) = (plugin.key.name.clone(), plugin.uid.clone());
        let (claim, service) = (Claim::on(&name, &site.election), Service::new(site.clone(), name.clone()));
        Self { site, name, uid, claim, has_claim: false, service, next: Default::default(), installed: None }
    }

    /// Returns when the Plugin has left this shard, and all its work has ended.
    pub async fn keep(mut self) {
        let (site, name) = (self.site.clone(), self.name.clone());
        let mut changes = site.home.changes();
        while let Some(plugin) = site.home.plugin(&name).filter(|plugin| plugin.uid == self.uid) {
            let mut edits = changes.clone();
            let edited = edits.wait_for(|()| {
                site.home.plugin(&name).is_none_or(|now| (&now.uid, now.generation) != (&plugin.uid, plugin.generation))
            });
            let pause = tokio::select! {
                pause = self.step(&plugin) => pause,
                () = async { drop(edited.await) } => continue,
            };
            let _ = timeout(pause, changes.changed()).await;
        }
        self.service.withdraw().await;
        site.daemon.meters.readiness.lock().remove(&*name);
        if self.has_claim {
            tracing::info!("no longer serving {name}");
        }
        while site.election.term.is_running() && self.claim.release(&site.home.leader, &site.election).await.is_err() {
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Returns how long the next step can wait.
    async fn step(&mut self, plugin: &Object) -> Duration {
        let mut status = Status::of(plugin);
        if !self.site.election.term.is_running() {
            self.service.warm(status.applied().filter(|_| plugin.value()["spec"]["suspend"] != true)).await;
            return PAUSE;
        }
        let verdict = match self.has_claim {
            true => self.converge(plugin, &mut status).await,
            false => match self.take_claim().await {
                Ok(()) => return Duration::ZERO,
                problem => problem,
            },
        };
        let is_settled = self.service.count(&mut status);
        let reason = status.conclude(plugin.generation, &verdict, self.service.revision().is_some());
        self.site.daemon.meters.readiness.lock().insert(self.name.to_string(), reason);
        if let Err(problem) = status.store(&self.site.home, plugin).await {
            match problem.reason {
                Reason::Unavailable => tracing::debug!("{}", one_line(&problem.message)),
                _ => tracing::warn!("{}", one_line(&problem.message)),
            }
        }
        if is_settled && self.has_claim { PAUSE } else { SHORT_PAUSE }
    }

    async fn take_claim(&mut self) -> Result<(), Problem> {
        let Site { home, election, .. } = &*self.site;
        let failed = |failure: crate::execute::Failure| failure.fault(format_args!("claim {}", self.name));
        if let Some(other) = self.claim.take(&home.leader, election).await.map_err(failed)? {
            return Err(Reason::WaitingForShard.because(format!("{other}, of another shard, has yet to let go of it")));
        }
        // The cache may not show the last leader's last word yet.
        let target = home.target(&self.name);
        home.leader
            .get(&target)
            .await
            .map_err(failed)?
            .iter()
            .for_each(|live| home.feeds.learn(target.kind(), live, true));
        self.has_claim = true;
        Ok(())
    }

    async fn converge(&mut self, plugin: &Object, status: &mut Status) -> Result<(), Problem> {
        let spec = plugin.value()["spec"].take();
        status.set_missing(&[]);
        if spec["suspend"] == true {
            self.service.withdraw().await;
            return Err(Reason::Suspended.because("spec.suspend is set"));
        }
        let applied = status.applied();
        let running = match &applied {
            Some(applied) => Some(self.service.run(applied).await),
            None => None,
        };
        let revision = match running.filter(|_| applied.as_ref().is_some_and(|(applied, _)| *applied == essence(&spec)))
        {
            Some(running) => running?,
            None => self.upgrade(plugin, &spec, status).await?,
        };
        self.next.1 = Slot::Empty;
        let missing = self.service.missing().await?;
        status.set_missing(&missing);
        demand(&missing)?;
        self.install_crds(&revision).await?;
        self.service.health()
    }

    async fn upgrade(&mut self, plugin: &Object, spec: &Value, status: &mut Status) -> Result<Arc<Revision>, Problem> {
        let (site, applied) = (self.site.clone(), status.applied());
        let is_approved = |revision: &Revision| spec["approvedDigest"] == revision.digest.to_string();
        // Any edit but an approval looks at the registry again.
        if self.next.0 != plugin.generation && !self.next.1.loaded().is_some_and(|held| is_approved(held)) {
            self.next = (plugin.generation, Slot::Empty);
        }
        let same_image = applied.as_ref().filter(|(applied, _)| applied["image"] == spec["image"]);
        let order = Order {
            name: &self.name,
            essence: &essence(spec),
            digest: same_image.map(|(_, digest)| digest),
            is_verified: same_image.is_some_and(|(applied, _)| applied["verify"] == spec["verify"]),
        };
        let next = self.next.1.fill(&site, order).await?;
        site.home.check_account(&next.spec).await?;
        let settings = site.home.settings(&next.spec).await?;

        // What the running version lacks too is no reason to prefer that one.
        let mut missing = next.permissions.missing(&site.home.leader, &next.scope.client, true).await?;
        status.set_missing(&missing);
        let lacking_anyway = self.service.missing().await?;
        missing.retain(|missing| !lacking_anyway.contains(missing));
        demand(&missing)?;

        if spec["upgrade"] == "preview"
            && applied.is_some_and(|(_, digest)| digest != next.digest)
            && !is_approved(&next)
        {
            let (digest, generation) = (next.digest.to_string(), plugin.generation.unwrap_or_default());
            let summary = match status.preview().filter(|done| done.digest == digest && done.generation == generation) {
                Some(done) => done,
                None => self.rehearse(&next, settings).await?.about(digest, &next.plugin.manifest.version, generation),
            };
            status.set_preview(&summary);
            summary.verdict()?;
        }
        self.install_crds(&next).await?;
        // Stored first, so that no later leader goes back to the version before.
        let mut moved_on = status.clone();
        moved_on.apply(&next);
        self.service.offer(next.clone());
        moved_on.store(&site.home, plugin).await?;
        *status = moved_on;
        self.service.run(&(next.essence.clone(), next.digest.clone())).await
    }

    async fn rehearse(&self, next: &Revision, settings: Settings) -> Result<Summary, Problem> {
        let serving = self.site.daemon.board.serving(&self.name);
        let feeds = next.open_feeds(&self.site, serving.as_ref().map(|serving| &*serving.feeds));
        let new = Preview::over(feeds, next.plugin.clone(), settings, next.egress.clone());
        let old = serving
            .map(|old| Preview::over(old.feeds.clone(), old.plugin.clone(), old.settings.clone(), old.egress.clone()));
        Summary::of(&self.site.daemon.sandbox, new.into(), old.map(Arc::new)).await
    }

    async fn install_crds(&mut self, revision: &Arc<Revision>) -> Result<(), Problem> {
        if revision.spec.installs_crds()
            && !self.installed.as_ref().is_some_and(|installed| Arc::ptr_eq(installed, revision))
        {
            let installed =
                install_crds(&self.site.daemon.cache, &revision.scope.client, &revision.plugin.manifest).await;
            installed.map_err(|fault| match fault.reason {
                model::Reason::Forbidden | model::Reason::Unavailable => fault.into(),
                _ => Reason::CrdRefused.because(fault),
            })?;
        }
        self.installed = Some(revision.clone());
        Ok(())
    }
}
