//! Looks after one Plugin: decides which revision is to run, and reports on it.
//!
//! A step may be dropped at any await, when the Plugin changes. The next one works everything out again.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;

use super::{
    Context,
    not_ready::{NotReady, Reason},
    permissions::demand,
    runner::Runner,
    spec::applied_spec,
    status::Status,
    upgrade::Upgrade,
};
use crate::{
    cluster::Claim,
    execute::{Failure, Server},
    model::{Object, marks, text::one_line},
};

const PAUSE: Duration = Duration::from_secs(5);
const SHORT_PAUSE: Duration = Duration::from_millis(500);

pub struct Reconciler {
    context: Arc<Context>,
    name: Arc<str>,
    uid: Box<str>,
    claim: Claim,
    has_claim: bool,
    runner: Runner,
    upgrade: Upgrade,
}

impl Reconciler {
    pub fn new(context: Arc<Context>, plugin: &Object) -> Self {
        let (name, uid) = (plugin.key.name.clone(), plugin.uid.clone());
        let (claim, runner) = (Claim::on(&name, &context.election), Runner::new(context.clone(), name.clone()));
        Self {
            upgrade: Upgrade::new(context.clone(), name.clone()),
            context,
            name,
            uid,
            claim,
            has_claim: false,
            runner,
        }
    }

    /// Returns when the Plugin has left this shard, and all its work has ended.
    pub async fn keep(mut self) {
        let (context, name) = (self.context.clone(), self.name.clone());
        let mut changes = context.informers.changes();
        while let Some(plugin) = context.informers.plugin(&name).filter(|plugin| plugin.uid == self.uid) {
            let mut edits = changes.clone();
            let is_same = |now: Arc<Object>| (&now.uid, now.generation) == (&plugin.uid, plugin.generation);
            // Not `wait_for`: it looks under the channel's lock, which the watch asks for while it holds the cache's.
            let edited = async {
                while context.informers.plugin(&name).is_some_and(is_same) && edits.changed().await.is_ok() {}
            };
            let pause = tokio::select! {
                pause = self.step(&plugin) => pause,
                () = edited => continue,
            };
            let _ = timeout(pause, changes.changed()).await;
        }
        self.leave().await;
    }

    async fn leave(&mut self) {
        let Context { informers, election, daemon, .. } = &*self.context;
        self.runner.withdraw().await;
        self.context.count_as_warm(&self.name);
        let moved = || {
            informers
                .anywhere(&self.name)
                .filter(|plugin| plugin.uid == self.uid && informers.plugin(&self.name).is_none())
        };
        let unserved = Reason::WaitingForShard
            .because(format!("no host of the shard in its label {} has taken it: check the label", marks::SHARD));
        if self.has_claim {
            tracing::info!("no longer serving {}", self.name);
            if let Some(plugin) = moved() {
                let mut status = Status::of(&plugin);
                let reason = status.conclude(plugin.generation, &Err(unserved), false);
                daemon.metrics.readiness.lock().insert(self.name.to_string(), reason);
                let _ = status.store(informers, &plugin).await;
            }
        }
        while election.term.is_running() && self.claim.release(&informers.leader, election).await.is_err() {
            tokio::time::sleep(PAUSE).await;
        }
        // If no shard takes it, only this host can raise the alert.
        while self.has_claim && moved().is_some_and(|plugin| Status::of(&plugin).has_reason(Reason::WaitingForShard)) {
            tokio::time::sleep(SHORT_PAUSE).await;
        }
        daemon.metrics.readiness.lock().remove(&*self.name);
    }

    /// Returns how long the next step can wait.
    async fn step(&mut self, plugin: &Object) -> Duration {
        let mut status = Status::of(plugin);
        if !self.context.election.term.is_running() {
            if self.runner.warm(status.applied().filter(|_| plugin.value()["spec"]["suspend"] != true)).await {
                self.context.count_as_warm(&self.name);
            }
            return PAUSE;
        }
        let verdict = match self.has_claim {
            true => self.converge(plugin, &mut status).await,
            false => match self.take_claim().await {
                Ok(()) => return Duration::ZERO,
                problem => problem,
            },
        };
        let is_settled = self.runner.count(&mut status);
        let reason = status.conclude(plugin.generation, &verdict, self.runner.revision().is_some());
        self.context.daemon.metrics.readiness.lock().insert(self.name.to_string(), reason);
        if let Err(problem) = status.store(&self.context.informers, plugin).await {
            match problem.reason {
                Reason::Unavailable => tracing::debug!("{}", one_line(&problem.message)),
                _ => tracing::warn!("{}", one_line(&problem.message)),
            }
        }
        if is_settled && self.has_claim { PAUSE } else { SHORT_PAUSE }
    }

    async fn take_claim(&mut self) -> Result<(), NotReady> {
        let Context { informers, election, .. } = &*self.context;
        let failed = |failure: Failure| failure.fault(format_args!("claim {}", self.name));
        if let Some(other) = self.claim.take(&informers.leader, election).await.map_err(failed)? {
            return Err(Reason::WaitingForShard.because(format!("{other}, of another shard, has yet to let go of it")));
        }
        // The cache may not show the last leader's last word yet.
        let target = informers.target(&self.name);
        let live = informers.leader.get(&target).await.map_err(failed)?;
        let live = live.ok_or_else(|| Reason::Unavailable.because("it has been deleted"))?;
        informers.feeds.learn(target.kind(), &live, true);
        self.has_claim = true;
        Ok(())
    }

    async fn converge(&mut self, plugin: &Object, status: &mut Status) -> Result<(), NotReady> {
        let spec = plugin.value()["spec"].take();
        let (applied, wanted) = (status.applied(), applied_spec(&spec));
        let is_outdated = applied.as_ref().is_some_and(|(applied, _)| *applied != wanted);
        status.set_missing(&[]);
        if spec["suspend"] == true {
            self.runner.withdraw().await;
            // So that a version that is no longer trusted can be replaced without running again.
            let staged =
                if is_outdated { self.upgrade.attempt(plugin, &mut self.runner, status).await.err() } else { None };
            let trouble = staged.map(|problem| format!(", and the new spec cannot take over: {}", problem.message));
            return Err(Reason::Suspended.because(format!("spec.suspend is set{}", trouble.unwrap_or_default())));
        }
        let revision = match applied {
            Some(applied) if !is_outdated => self.runner.run(&applied).await?,
            applied => {
                if let Some(applied) = applied {
                    let _ = self.runner.run(&applied).await;
                }
                status.set_missing(&self.runner.missing().await?);
                let next = self.upgrade.attempt(plugin, &mut self.runner, status).await?;
                self.runner.run(&(wanted, next.digest.clone())).await?
            }
        };
        self.upgrade.forget();
        let missing = self.runner.missing().await?;
        status.set_missing(&missing);
        demand(&missing)?;
        if self.runner.has_lost_a_crd() {
            self.upgrade.doubt_crds();
        }
        self.upgrade.install_crds(&revision).await?;
        self.runner.health()
    }
}
