//! What the reconcilers of Plugins share for one term of the lease.

use std::sync::{Arc, Once};

use tokio_util::sync::CancellationToken;

use super::{
    context::Context,
    not_ready::{NotReady, Reason},
    registry::Registry,
    revision::Revision,
    status::Status,
};
use crate::{
    client::{Api, ApiError, Client, Request, Write},
    cluster::{Election, Installer, Regarding, create_event},
    model::{Object, Part, Severity, json::without_paths, marks, text::one_line, webhooks::Endpoint},
};

pub(super) struct Leader {
    pub context: Arc<Context>,
    pub registry: Arc<Registry>,
    pub election: Election,
    /// Acts as the host, and only within the term.
    pub client: Client,
    /// Cancelled when the term ends.
    pub cancellation: CancellationToken,
    outdated_crd: Once,
}

impl Leader {
    pub fn new(context: Arc<Context>, registry: Arc<Registry>, election: Election) -> Arc<Self> {
        let client = context.daemon.client.within(&election.term);
        Arc::new(Self {
            context,
            registry,
            election,
            client,
            cancellation: CancellationToken::new(),
            outdated_crd: Once::new(),
        })
    }

    /// Acts as the plugin's account, and only within the term.
    pub fn client_of(&self, revision: &Revision) -> Client {
        revision.scope.client.within(&self.election.term)
    }

    /// Where this host serves the version's webhooks. Any will do for a version that has none.
    pub fn endpoint(&self, revision: &Revision) -> Result<Endpoint, NotReady> {
        let cure = "set webhooks.enabled in the chart, or pass --webhook-listen";
        match &self.context.daemon.webhooks {
            _ if !revision.plugin.manifest.has_webhooks() => Ok(Endpoint::default()),
            None => {
                Err(Reason::WebhooksDisabled.because(format!("it has webhooks, and this host serves none: {cure}")))
            }
            Some(webhooks) => webhooks.endpoint().ok_or_else(|| {
                Reason::DependencyMissing.because("the host has no certificate for its webhooks yet: see its log")
            }),
        }
    }

    pub fn installer<'a>(
        &'a self,
        revision: &'a Revision,
        client: &'a Client,
        endpoint: &'a Endpoint,
    ) -> Installer<'a> {
        Installer { cache: &self.context.daemon.cache, client, manifest: &revision.plugin.manifest, endpoint }
    }

    /// Writes only what differs, and only while `plugin` has this spec and this shard. An Event tells of a new reason.
    pub async fn store_status(&self, plugin: &Object, status: &Status) -> Result<(), NotReady> {
        let informers = &self.context.informers;
        let target = informers.target(&plugin.key.name);
        let newest = informers.in_any_shard(&plugin.key.name).filter(|newest| edition(newest) == edition(plugin));
        let newest = newest.ok_or_else(|| Reason::Unavailable.because("the Plugin has changed"))?;
        let members = status.members();
        if members == newest.status() {
            return Ok(());
        }
        let write = Write::by("peapod").to(Part::Status);
        let mut written = self.client.write(&target, Request::ReplaceStatus(&newest, &members), write).await;
        // `helm upgrade` leaves the Plugin CRD as it was, and so without the fields of a later release.
        let unknown = written.as_ref().err().map(ApiError::unknown_status_fields).unwrap_or_default();
        if !unknown.is_empty() {
            self.outdated_crd.call_once(|| {
                let cure = "apply the chart's crds/ with `kubectl apply --server-side`";
                tracing::warn!("the Plugin CRD lacks status.{}: {cure}", unknown[0]);
            });
            let known = without_paths(&members, &unknown);
            written = self.client.write(&target, Request::ReplaceStatus(&newest, &known), write).await;
        }
        informers.learn(&written.map_err(|error| error.fault(format_args!("update the status of {target}")))?);

        let before = Status::of(&newest).event();
        if let Some(event) = status.event().filter(|event| before.as_ref() != Some(event)) {
            match event.severity {
                Severity::Normal => tracing::info!("{}", one_line(&event.note)),
                Severity::Warning => tracing::warn!("{}", one_line(&event.note)),
            }
            let regarding = Regarding { target: &target, uid: &plugin.uid, reporter: "host", actor: "host" };
            let _ = create_event(&self.client, &regarding, &event, false).await;
        }
        Ok(())
    }
}

fn edition(plugin: &Object) -> (&str, Option<i64>, Option<&str>) {
    (&plugin.uid, plugin.generation, plugin.labels.get(marks::SHARD))
}
