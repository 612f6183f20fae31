//! One spec with one digest: pulled, verified, compiled, and ready to serve.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use super::{
    Context,
    not_ready::{NotReady, Reason, RetryBackoff},
    permissions::Permissions,
    spec::Spec,
};
use crate::{
    cluster::{Feeds, Scope},
    egress::Egress,
    model::{Manifest, Resource, json::fingerprint, rbac::Deployment},
    oci::{Credentials, Digest, Passing, Pull, Unverified},
    sandbox::Plugin,
};

pub struct Revision {
    pub applied_spec: Value,
    pub digest: Digest,
    pub spec: Spec,
    pub plugin: Arc<Plugin>,
    pub scope: Scope,
    pub egress: Arc<Egress>,
    pub permissions: Permissions,
}

/// What to load.
pub struct Order<'a> {
    pub name: &'a str,
    pub applied_spec: &'a Value,
    /// What the image has been resolved to already.
    pub digest: Option<&'a Digest>,
    /// Whether that digest has been pulled and verified with these very credentials and keys.
    pub is_known: bool,
}

/// Remembers the result of a load, and paces retries.
#[derive(Default)]
pub struct Loader {
    pub loaded: Option<Arc<Revision>>,
    /// A fingerprint of what was last tried.
    tried: u64,
    backoff: RetryBackoff,
}

impl Loader {
    pub async fn fill(&mut self, context: &Context, order: Order<'_>) -> Result<Arc<Revision>, NotReady> {
        let fits = |revision: &&Arc<Revision>| {
            revision.applied_spec == *order.applied_spec && order.digest.is_none_or(|digest| *digest == revision.digest)
        };
        if let Some(revision) = self.loaded.as_ref().filter(fits) {
            return Ok(revision.clone());
        }
        let spec = Spec::parse(order.applied_spec)?;
        // What ran before may still be on disk, and then needs none.
        let credentials = context.informers.credentials(&spec).await;
        let lacking = credentials.as_ref().err().cloned();
        let credentials = if order.is_known { credentials.unwrap_or(Credentials::Anonymous) } else { credentials? };
        let inputs = fingerprint(&(order.applied_spec, order.digest.map(Digest::hex), &credentials));
        if std::mem::replace(&mut self.tried, inputs) != inputs {
            self.backoff = RetryBackoff::default();
        }
        self.backoff.check()?;
        let mut asked_to_wait = Duration::ZERO;
        let loaded = load(context, &order, spec, &credentials, &mut asked_to_wait).await;
        let revision =
            Arc::new(loaded.map_err(|problem| self.backoff.note(lacking.unwrap_or(problem), asked_to_wait))?);
        self.loaded = Some(revision.clone());
        Ok(revision)
    }
}

impl Revision {
    pub fn open_feeds(&self, context: &Context, before: Option<&Feeds>) -> Arc<Feeds> {
        Feeds::open(&context.daemon.cache, &self.plugin.manifest, self.scope.clone(), before)
    }
}

async fn load(
    context: &Context,
    order: &Order<'_>,
    spec: Spec,
    credentials: &Credentials,
    asked_to_wait: &mut Duration,
) -> Result<Revision, NotReady> {
    let (image, keys, limits) = (spec.image()?, spec.keys()?, spec.limits(context.options.limits)?);
    let (user, cache_bytes, egress) = (context.informers.user_of(&spec)?, spec.cache_bytes()?, spec.egress()?.into());
    let image = order.digest.map_or(image.clone(), |digest| image.pinned(digest));

    let turn = context.loads[usize::from(order.is_known)].acquire().await;
    let pull = Pull {
        image: &image,
        credentials,
        keys: if order.is_known { &[] } else { &keys },
        insist: !order.is_known,
        progress: None,
    };
    let artifact = context.options.registries.pull(pull).await.map_err(|error| {
        *asked_to_wait = error.downcast_ref::<Passing>().map_or(Duration::ZERO, |passing| passing.retry_after);
        let reason = if error.is::<Unverified>() { Reason::VerificationFailed } else { Reason::PullFailed };
        reason.because(error.context(format!("cannot pull {image}")))
    })?;
    let plugin = context.daemon.sandbox.load(artifact.wasm, limits).await;
    let plugin = plugin.map_err(|error| Reason::LoadFailed.because(error.context(format!("cannot load {image}"))))?;
    drop(turn);

    // Children and finalizers go by the manifest's name, and only the object's is sure to be unique.
    let manifest = &plugin.manifest;
    if manifest.name != order.name {
        let advice = format!("name the Plugin {}, or correct spec.image", manifest.name);
        return Err(Reason::InvalidSpec.because(format!("{image} is the plugin {}: {advice}", manifest.name)));
    }
    let (resources, namespaces) = (resources(context, manifest).await?, spec.namespaces());
    let deployment =
        Deployment { manifest, resources: &resources, namespaces: &namespaces, installs_crds: spec.installs_crds() };
    let permissions = Permissions::new(deployment.needs(), spec.service_account_name.clone());
    let cluster_scoped =
        resources.into_iter().filter(|resource| !resource.namespaced).map(|resource| resource.kind).collect();
    let scope = Scope { client: context.informers.leader.acting_as(&user), namespaces, cluster_scoped, cache_bytes };
    Ok(Revision {
        applied_spec: order.applied_spec.clone(),
        digest: artifact.digest,
        spec,
        plugin: plugin.into(),
        scope,
        egress,
        permissions,
    })
}

/// How the cluster serves each declared kind, or will once the plugin's CRDs are in.
async fn resources(context: &Context, manifest: &Manifest) -> Result<Vec<Resource>, NotReady> {
    let (own, mut resources) = (manifest.own_resources(), Vec::new());
    for kind in manifest.kinds() {
        let live = match context.daemon.client.discover(kind).await {
            Ok(live) => live.map(Arc::unwrap_or_clone),
            // A broken extension server stops only the calls that need it.
            Err(failure) if failure.code == Some(503) => None,
            Err(failure) => return Err(failure.fault(format_args!("look up {kind}")).into()),
        };
        // The plugin's word on a kind's scope counts only until the cluster has one.
        resources.extend(live.or_else(|| own.iter().find(|own| own.kind == *kind).cloned()));
    }
    Ok(resources)
}
