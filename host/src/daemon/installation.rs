//! Brings the cluster in line with a plugin that is named on the command line: its CRDs, and its webhook configurations.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Result, anyhow, bail};

use super::{shared::Daemon, webhooks::Handler};
use crate::{
    cluster::{
        Guard, Installer,
        webhooks::{register, unregister},
    },
    model::{
        Fault, Lock, Manifest, Reason,
        text::one_line,
        webhooks::{Address, Endpoint, Registration},
    },
};

pub struct Installation<'a> {
    pub daemon: &'a Daemon,
    /// Empty for all.
    pub namespaces: Vec<Arc<str>>,
    pub installs_crds: bool,
    /// Whether CRDs are installed whatever becomes of stored objects.
    pub forces_crds: bool,
    /// The plugins that may have webhook configurations.
    pub registered: Lock<HashSet<String>>,
}

impl Installation<'_> {
    pub async fn install(&self, handler: Handler) -> Result<()> {
        let (plugin, client, endpoint) = (handler.plugin.clone(), &self.daemon.client, self.endpoint());
        let manifest = &plugin.manifest;
        match &self.daemon.webhooks {
            Some(webhooks) => {
                webhooks.routes.set_pending(&manifest.name, Some(Handler { admits: false, ..handler.clone() }))
            }
            None if manifest.has_webhooks() => {
                bail!("it has webhooks, and this host serves none: pass --webhook-listen, such as 127.0.0.1:9443")
            }
            None => {}
        }
        let installer = self.installer(manifest, &endpoint);
        if self.installs_crds && !manifest.hubs.is_empty() {
            let is_ours = |address: &Address| self.forces_crds || matches!(address, Address::Url(_));
            if let Some(name) = installer.redirect(is_ours).await? {
                bail!(
                    "a host in the cluster converts {name}, and would lose it to this one: pass --skip-crds or --force-crds"
                );
            }
        }
        if self.installs_crds && !self.forces_crds {
            let guard = Guard { client, plugin: &plugin, namespaces: &self.namespaces, is_new_code: true };
            if let Some(harm) = guard.harm().await?.summary() {
                let cure = "add an API version that converts them, edit them, or pass --force-crds";
                let version = &manifest.version;
                return Err(anyhow!(
                    Reason::Forbidden.because(format!("version {version} is held back {harm}: {cure}"))
                ));
            }
        }
        self.daemon.webhooks.iter().for_each(|it| it.routes.set_pending(&manifest.name, Some(handler.clone())));
        self.register(manifest, &endpoint).await?;
        if self.installs_crds {
            installer.install().await?;
        }
        Ok(())
    }

    /// For CRDs that someone has deleted.
    pub async fn restore(&self, manifest: &Manifest) -> Result<(), Fault> {
        self.installer(manifest, &self.endpoint()).install().await
    }

    /// Admission would refuse every write once this host has gone. Conversion stays, since the objects need it.
    pub async fn unregister(&self) {
        let registered = std::mem::take(&mut *self.registered.lock());
        for plugin in registered {
            match unregister(&self.daemon.client, &configuration_name(&plugin)).await {
                Ok(()) => {
                    tracing::warn!("until {plugin} runs again, writes skip its webhooks, and nothing is converted")
                }
                Err(fault) => tracing::warn!("{}; delete it yourself", one_line(&fault.message)),
            }
        }
    }

    async fn register(&self, manifest: &Manifest, endpoint: &Endpoint) -> Result<(), Fault> {
        let Some(webhooks) = &self.daemon.webhooks else { return Ok(()) };
        if !manifest.has_webhooks() && !self.registered.lock().contains(&manifest.name) {
            return Ok(());
        }
        self.registered.lock().insert(manifest.name.clone());
        let (client, mut resources) = (&self.daemon.client, manifest.own_resources());
        for kind in manifest.webhooks.iter().map(|webhook| webhook.kind()) {
            let served = client.resource(kind).await.map_err(|error| error.fault(format_args!("look up {kind}")))?;
            resources.extend(served.map(Arc::unwrap_or_clone));
        }
        let (namespaces, host_namespace, name) =
            (&self.namespaces, &webhooks.host_namespace, configuration_name(&manifest.name));
        register(client, &Registration { manifest, resources: &resources, namespaces, host_namespace, endpoint, name })
            .await
    }

    fn installer<'a>(&'a self, manifest: &'a Manifest, endpoint: &'a Endpoint) -> Installer<'a> {
        let Daemon { cache, client, .. } = self.daemon;
        Installer { cache, client, manifest, endpoint }
    }

    fn endpoint(&self) -> Endpoint {
        self.daemon.webhooks.as_ref().and_then(|webhooks| webhooks.endpoint()).unwrap_or_default()
    }
}

/// Not that of a Plugin's, which this host must neither change nor delete.
fn configuration_name(plugin: &str) -> String {
    format!("{plugin}.run.peapod.dev")
}
