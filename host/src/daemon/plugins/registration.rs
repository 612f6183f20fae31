//! On the leader, sees to it that the API server can reach a version's webhooks, and that its conversions stay served.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    leader::Leader,
    not_ready::{NotReady, Reason},
    revision::Revision,
    status::Status,
};
use crate::{
    client::{Api, Client, Collection, Request, Write, metadata_patch},
    cluster::webhooks::check_registration,
    model::{
        Object, crd, marks,
        webhooks::{Endpoint, Registration},
    },
};

const RECHECK: Duration = Duration::from_secs(30);

/// What was last found in order, and when.
#[derive(Default)]
pub(super) struct Registered(Option<(Arc<Revision>, Endpoint, Instant)>);

impl Registered {
    pub async fn check(&mut self, leader: &Leader, revision: &Arc<Revision>) -> Result<(), NotReady> {
        let manifest = &revision.plugin.manifest;
        let Some(webhooks) = leader.context.daemon.webhooks.as_ref().filter(|_| manifest.has_webhooks()) else {
            return leader.endpoint(revision).map(drop);
        };
        let endpoint = leader.endpoint(revision)?;
        if self
            .0
            .as_ref()
            .is_some_and(|it| Arc::ptr_eq(&it.0, revision) && it.1 == endpoint && it.2.elapsed() < RECHECK)
        {
            return Ok(());
        }
        let unregistered = |what: String, flags: &str| {
            Reason::WebhooksNotRegistered.because(format!("{what}: apply what `peapod manifests{flags}` prints"))
        };
        if revision.spec.installs_crds() {
            leader.installer(revision, &leader.client_of(revision), &endpoint).redirect(|_| true).await?;
        }
        for hub in manifest.hubs.iter().filter(|_| !revision.spec.installs_crds()) {
            let given = read_crd(&leader.client, &hub.crd).await?.map(|live| Endpoint::of_crd(&live, &manifest.name));
            if given.is_some_and(|given| given.is_none_or(|(given, _)| !endpoint.is_reached_by(&given))) {
                return Err(unregistered(format!("the CRD {} does not have this host convert", hub.crd), " -o crds"));
            }
        }
        let registration = Registration {
            manifest,
            resources: &revision.resources,
            namespaces: &revision.scope.namespaces,
            host_namespace: &webhooks.host_namespace,
            endpoint: &endpoint,
            name: Registration::name_for(&manifest.name),
        };
        if let Some(flaw) = check_registration(&leader.client, &registration).await? {
            return Err(unregistered(flaw, ""));
        }
        self.0 = Some((revision.clone(), endpoint, Instant::now()));
        Ok(())
    }
}

pub(super) fn is_held(plugin: &Object) -> bool {
    plugin.metadata().finalizers.iter().any(|finalizer| finalizer == marks::CONVERSION)
}

/// Adds or lifts the finalizer that keeps a Plugin while its kinds need it.
pub(super) async fn hold(leader: &Leader, name: &str, is_needed: bool) -> Result<(), NotReady> {
    let informers = &leader.context.informers;
    let Some(plugin) = informers.in_any_shard(name).filter(|plugin| is_held(plugin) != is_needed) else {
        return Ok(());
    };
    let mut finalizers = plugin.metadata().finalizers;
    finalizers.retain(|finalizer| finalizer != marks::CONVERSION);
    finalizers.extend(is_needed.then(|| marks::CONVERSION.into()));
    let (target, patch) = (informers.target(name), metadata_patch(&plugin, json!({"finalizers": finalizers})));
    let written = leader.client.write(&target, Request::Merge(&patch), Write::by("peapod")).await;
    let written = written.map_err(|error| error.fault(format_args!("update the finalizers of {target}")))?;
    if !written.terminating {
        informers.learn(&written);
    }
    Ok(())
}

/// Lets a deleted Plugin go, unless there may be objects that only it can convert.
pub(super) async fn release(leader: &Leader, plugin: &Object) -> Result<(), NotReady> {
    let name = &*plugin.key.name;
    // The plugin's account may list its kinds everywhere, and the host's perhaps not.
    let loaded = leader.registry.get(name).await.ok().flatten();
    let lister = loaded.map_or_else(|| leader.client.clone(), |loaded| leader.client_of(&loaded.revision));
    for crd in Status::of(plugin).webhooks.map(|webhooks| webhooks.converts).unwrap_or_default() {
        let Some(live) = read_crd(&leader.client, &crd).await? else { continue };
        if Endpoint::of_crd(&live, name).is_some() && may_have_objects(&lister, &live).await {
            return Err(Reason::DeletionBlocked.because(format!(
                "any objects of {crd} cannot be read without this plugin, which goes on converting them: \
                 delete that CRD and so its objects or, to install the plugin again, remove the finalizer {}",
                marks::CONVERSION
            )));
        }
    }
    hold(leader, name, false).await
}

async fn read_crd(client: &Client, name: &str) -> Result<Option<Value>, NotReady> {
    let target = crd::named(name);
    let live = client.get(&target).await.map_err(|error| error.fault(format_args!("read {target}")))?;
    Ok(live.map(|live| live.value()))
}

/// The right to list them may have been deleted along with the Plugin.
async fn may_have_objects(client: &Client, definition: &Value) -> bool {
    let Some((resource, _)) = crd::versions_that_are(definition, "served").next() else { return true };
    let all = Collection { client, resource: &resource.into(), namespace: None, selector: "", has_bodies: false };
    !all.page(None).await.is_ok_and(|page| page.objects.is_empty() && page.next.is_none())
}
