//! Runs a plugin over a real cluster without changing anything, for `record`, `diff` and previewed upgrades.

mod diff;
mod dry_run;

use std::{sync::Arc, time::Duration};

use anyhow::{Result, bail};
use async_trait::async_trait;
use tokio::sync::Notify;

pub use self::{diff::Previewed, dry_run::Difference};
use crate::{
    cluster::{Cache, Client, Feeds, Filter, Listener, LiveWorld, Scope, Search},
    egress::Egress,
    engine::{Case, Outside, Permitted, Read, decide},
    fixture::{Capture, Recorder},
    model::{
        Delta, Fault, Kind, Object, Owner, Reason, Settings, Target, http, json::object_at, marks, text::one_line,
    },
    sandbox::Plugin,
};

pub struct Preview {
    pub plugin: Arc<Plugin>,
    feeds: Arc<Feeds>,
    outside: Arc<ReadOnly>,
    changes: Arc<Changes>,
    namespace: Option<String>,
}

/// A subject, and the index of its controller.
pub type Subject = (usize, Target);

impl Preview {
    /// `namespace` chooses the subjects. It confines the reads too, unless the plugin reaches beyond it.
    pub fn new(
        client: Client,
        plugin: Arc<Plugin>,
        namespace: Option<String>,
        settings: Settings,
        egress: Egress,
    ) -> Self {
        let (manifest, changes) = (&plugin.manifest, Arc::new(Changes::default()));
        let roams =
            manifest.controllers.iter().flat_map(|controller| controller.grants()).any(|grant| grant.any_namespace);
        let (cache, scope) = (
            Cache::new(client.clone(), changes.clone()),
            Scope::of_user(client, namespace.as_deref().filter(|_| !roams)),
        );
        let feeds = Feeds::open(&cache, manifest, scope, None);
        Self { changes, namespace, ..Self::over(feeds, plugin, settings, egress.into()) }
    }

    /// On watches that are open already.
    pub fn over(feeds: Arc<Feeds>, plugin: Arc<Plugin>, settings: Settings, egress: Arc<Egress>) -> Self {
        let outside = Arc::new(ReadOnly {
            plugin: plugin.manifest.name.clone(),
            settings,
            egress,
            client: feeds.client().clone(),
        });
        Self { plugin, feeds, outside, changes: Arc::default(), namespace: None }
    }

    /// Every object of the controllers' kinds, or of the one kind that is named as kubectl would name it.
    pub async fn candidates(&self, kind: Option<&str>) -> Result<Vec<Subject>> {
        let (mut subjects, mut known) = (Vec::new(), kind.is_none());
        for (index, controller) in self.plugin.manifest.controllers.iter().enumerate() {
            let own = &controller.subjects.kind;
            let listed = self.feeds.list(own).await?;
            let names = [Some(&*own.name), listed.as_ref().map(|(resource, _)| resource.plural.as_str())];
            let spellings =
                names.into_iter().flatten().flat_map(|name| [name.to_owned(), format!("{name}.{}", own.group())]);
            if kind.is_some_and(|kind| !spellings.into_iter().any(|spelling| spelling.eq_ignore_ascii_case(kind))) {
                continue;
            }
            known = true;
            let Some((resource, keys)) = listed else { continue };
            let chosen = keys
                .into_iter()
                .filter(|key| self.namespace.is_none() || key.namespace.as_deref() == self.namespace.as_deref());
            subjects.extend(chosen.map(|key| (index, Target { resource: resource.clone(), key })));
        }
        if !known {
            let kinds: Vec<&str> =
                self.plugin.manifest.controllers.iter().map(|controller| &*controller.subjects.kind.name).collect();
            bail!("{} has no controller for that kind: choose one of {}", self.plugin.manifest.name, kinds.join(", "));
        }
        Ok(subjects)
    }

    /// The children of kinds or controllers that this version has dropped. Kinds that cannot be listed are left out.
    pub async fn abandoned(&self) -> Vec<Target> {
        let search =
            Search { client: self.feeds.client(), namespace: self.namespace.as_deref(), selector: marks::OWNER };
        let findings = search.find(|target, object| self.plugin.manifest.abandons(target.kind(), object)).await;
        findings.faults.iter().for_each(|fault| tracing::debug!("{}", one_line(&fault.message)));
        findings.objects.into_iter().map(|(target, _)| target).collect()
    }

    /// `None` if the object has gone, or is not the controller's business.
    pub async fn capture(&self, subject: &Subject) -> Result<Option<Capture>> {
        let Some(mut case) = self.case(subject).await? else { return Ok(None) };
        let recorder = Recorder::attach(&mut case);
        match decide(hold(case)?).await {
            Some(decision) => match &decision.report.verdict {
                Err(fault) if !fault.is_reproducible() => Err(fault.clone().into()),
                _ => Ok(Some(recorder.finish(Some(&decision)))),
            },
            None => Ok(None),
        }
    }

    pub async fn exists(&self, subject: &Subject) -> Result<bool> {
        Ok(self.case(subject).await?.is_some_and(|case| !case.subject.terminating))
    }

    /// Waits until something that the plugin could read has changed, and the changes that follow from it are in.
    pub async fn next_change(&self) {
        self.changes.0.notified().await;
        tokio::time::sleep(Duration::from_millis(300)).await;
    }

    async fn case(&self, (controller, target): &Subject) -> Result<Option<Case>, Fault> {
        let world = Arc::new(LiveWorld { feeds: self.feeds.clone(), on_read: |_: &Read| {} });
        self.feeds.case(&self.plugin, *controller, target.clone(), world, self.outside.clone()).await
    }
}

/// The subject as it would be once the daemon had stored its finalizer.
fn hold(case: Case) -> Result<Case> {
    let controller = case.controller();
    if !controller.finalizer
        || case.subject.terminating
        || case.owner.holds(&case.subject)
        || !controller.subjects.matches(&case.subject)
    {
        return Ok(case);
    }
    let finalizers = [case.subject.metadata().finalizers, vec![case.owner.holder.clone()]].concat();
    let subject = case
        .subject
        .edited(case.owner.subject.kind(), |subject| subject["metadata"]["finalizers"] = finalizers.into())?;
    Ok(Case { subject: subject.into(), ..case })
}

#[derive(Default)]
struct Changes(Notify);

impl Listener for Changes {
    fn changed(&self, _: &Kind, _: Filter, _: &Delta) {
        self.0.notify_one();
    }

    fn availability_changed(&self, _: &Kind) {
        self.0.notify_one();
    }
}

struct ReadOnly {
    plugin: String,
    settings: Settings,
    egress: Arc<Egress>,
    client: Client,
}

#[async_trait]
impl Outside for ReadOnly {
    fn settings(&self) -> &Settings {
        &self.settings
    }

    async fn send(&self, request: http::Request) -> Result<http::Response, http::Failure> {
        if !request.is_read() {
            return Err(http::Failure::NotSent("a preview sends only GET and HEAD".into()));
        }
        self.client.check_term().map_err(|failure| http::Failure::NotSent(failure.message))?;
        self.egress.send(&self.plugin, request).await
    }

    async fn store_journal(
        &self,
        owner: &Owner,
        target: &Permitted<Target>,
        subject: &Object,
        journal: Option<String>,
    ) -> Result<Arc<Object>, Fault> {
        let note = |subject: &mut serde_json::Value| {
            let Some(subject) = subject.as_object_mut() else { return };
            let annotations = object_at(object_at(subject, "metadata"), "annotations");
            annotations.remove(&owner.holder);
            annotations.extend(journal.map(|journal| (owner.holder.clone(), journal.into())));
        };
        subject
            .edited(target.kind(), note)
            .map(Arc::new)
            .map_err(|error| Reason::InvalidPlan.because(error.to_string()))
    }
}
