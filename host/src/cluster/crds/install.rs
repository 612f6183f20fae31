//! Installs a plugin's CRDs. They get no owner and are never deleted, so their objects outlive the plugin.

use std::time::Duration;

use serde_json::Value;

use super::{
    apply::{amend, refused},
    retirement::retire,
};
use crate::{
    client::{Api, Client, Request, Write},
    cluster::{cache::Cache, informers::Informers},
    model::{
        Fault, Kind, Manifest, Reason, Target, crd, marks,
        webhooks::{Address, Endpoint},
    },
};

const SERVED_WITHIN: Duration = Duration::from_secs(30);

pub(crate) struct Installer<'a> {
    pub cache: &'a Cache,
    pub client: &'a Client,
    pub manifest: &'a Manifest,
    /// Where the kinds that the plugin converts are to be converted.
    pub endpoint: &'a Endpoint,
}

/// Changes none of the CRDs unless the server would accept them all.
pub async fn install_crds(cache: &Cache, client: &Client, manifest: &Manifest) -> Result<(), Fault> {
    Installer { cache, client, manifest, endpoint: &Endpoint::default() }.install().await
}

impl Installer<'_> {
    /// Changes none of the CRDs unless the server would accept them all.
    pub async fn install(&self) -> Result<(), Fault> {
        let Self { cache, client, manifest, endpoint } = *self;
        let manager = marks::crd_manager(&manifest.name);
        let write = Write::by(&manager);
        let definitions = manifest.crds_for(endpoint);

        let mut outdated = Vec::new();
        for definition in &definitions {
            let target = crd::target(definition);
            let live = client.get(&target).await.map_err(|error| refused(&target, &error))?;
            let installer = live.as_ref().and_then(|live| live.labels.get(marks::PLUGIN));
            if let Some(other) = installer.filter(|installer| *installer != manifest.name) {
                let advice = format!(
                    "leave it out of this plugin, or hand it over by setting its label {} to {}",
                    marks::PLUGIN,
                    manifest.name
                );
                return Err(Reason::NotOwned.because(format!("{target} was installed by the plugin {other}: {advice}")));
            }
            // One that came from elsewhere, such as a chart, is never overruled.
            let force = installer.is_some();
            if !live.as_ref().is_some_and(|live| live.is_untouched(&manager, definition)) {
                client
                    .write(&target, Request::Apply { body: definition, force }, write.dry())
                    .await
                    .map_err(|error| refused(&target, &error))?;
                outdated.push((target, definition, force, live));
            }
        }
        for (target, definition, force, live) in outdated {
            if let Some(live) = live {
                retire(client, manifest, &target, &live.value()).await?;
            }
            client
                .write(&target, Request::Apply { body: definition, force }, write)
                .await
                .map_err(|error| refused(&target, &error))?;
            tracing::info!("installed {target}");
            cache.redefined(definition);
        }
        for definition in &definitions {
            await_served(client, &crd::target(definition), definition).await?;
        }
        Ok(())
    }

    /// Has the CRDs that the plugin converts already call this host, and changes nothing else. Until then, their objects
    /// may not be readable. Returns the name of one that it may not change.
    pub async fn redirect(&self, may_change: impl Fn(&Address) -> bool) -> Result<Option<String>, Fault> {
        let (manifest, manager) = (self.manifest, marks::crd_manager(&self.manifest.name));
        for target in manifest.crds.iter().map(crd::target) {
            let live = self.client.get(&target).await.map_err(|error| refused(&target, &error))?;
            let given = live.and_then(|live| Endpoint::of_crd(&live.value(), &manifest.name));
            let Some((given, path)) = given.filter(|(given, _)| !self.endpoint.is_reached_by(given)) else { continue };
            if !may_change(&given.address) {
                return Ok(Some(target.key.name.to_string()));
            }
            let redirected = amend(self.client, &target, &manager, |definition| {
                definition["spec"]["conversion"]["webhook"]["clientConfig"] = self.endpoint.client_config(&path);
            });
            redirected.await.map_err(|error| refused(&target, &error))?;
        }
        Ok(None)
    }
}

/// Whether a kind that one of the plugin's own CRDs defines is not served.
pub(crate) fn has_lost_a_crd(informers: &Informers, manifest: &Manifest) -> bool {
    informers.unserved().iter().any(|kind| manifest.defines(kind))
}

/// For tests on a cluster that is someone's own: a CRD that is there already is never changed.
pub async fn install_missing_crds(client: &Client, manifest: &Manifest) -> Result<(), Fault> {
    let manager = marks::crd_manager(&manifest.name);
    for definition in manifest.completed_crds() {
        let target = crd::target(&definition);
        if client.get(&target).await.map_err(|error| refused(&target, &error))?.is_none() {
            let request = Request::Apply { body: &definition, force: false };
            client.write(&target, request, Write::by(&manager)).await.map_err(|error| refused(&target, &error))?;
            tracing::info!("installed {target}");
            await_served(client, &target, &definition).await?;
        }
    }
    Ok(())
}

async fn await_served(client: &Client, target: &Target, definition: &Value) -> Result<(), Fault> {
    let kinds: Vec<Kind> = crd::versions_that_are(definition, "served").map(|(resource, _)| resource.kind).collect();
    let served = async {
        for kind in &kinds {
            while !matches!(client.resource(kind).await, Ok(Some(_))) {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    };
    let advice = "look for a clash of names in its status";
    tokio::time::timeout(SERVED_WITHIN, served)
        .await
        .map_err(|_| Reason::NotServed.because(format!("{target} is still not served: {advice}")))
}
