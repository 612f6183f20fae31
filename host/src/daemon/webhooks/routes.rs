//! Which code answers for each plugin.

use std::{collections::HashMap, sync::Arc};

use prometheus::Registry;
use tokio::sync::Semaphore;

use super::metrics::Metrics;
use crate::{
    cluster::View,
    memory::{Quota, Shares},
    model::{Kind, Lock, Settings, webhooks::Stage},
    sandbox::Plugin,
};

/// Of one plugin's conversions, and of its admissions: those that run, and those that wait for an instance.
const REQUESTS_AT_ONCE: usize = 256;
/// The same in bytes, unless the host's memory limit leaves less.
const BYTES_AT_ONCE: usize = 128 << 20;
pub const UNKNOWN: &str = "unknown";

/// One version of a plugin.
#[derive(Clone)]
pub struct Handler {
    pub plugin: Arc<Plugin>,
    pub view: Arc<View>,
    /// Or why they cannot be had, which stops only admission.
    pub settings: Result<Arc<Settings>, String>,
    /// A version that may yet be held back only converts.
    pub admits: bool,
}

#[derive(Clone)]
pub struct Route {
    current: Option<Arc<Handler>>,
    /// The version whose CRDs are about to be installed.
    pending: Option<Arc<Handler>>,
    /// For what the API server still asks by the CRD before.
    previous: Option<Arc<Plugin>>,
    pub shared: Arc<Shared>,
}

/// What outlasts a version.
pub struct Shared {
    pub conversions: Limit,
    pub admissions: Limit,
    pub metrics: Metrics,
    /// A fingerprint of the failure that was logged last.
    pub logged: Lock<Option<u64>>,
}

pub struct Limit {
    pub requests: Semaphore,
    /// Apart, so that a large body which is slow to come holds up no ordinary one.
    pub small_bodies: Quota,
    pub large_bodies: Quota,
}

pub struct Routes {
    by_plugin: Lock<HashMap<String, Route>>,
    /// For requests that name no plugin which is loaded.
    pub stray: Arc<Shared>,
    shares: Shares,
}

impl Shared {
    fn new(plugin: &str, shares: Shares) -> prometheus::Result<Arc<Self>> {
        let bytes = if shares.webhooks > 0 { BYTES_AT_ONCE.min(shares.webhooks / 8) } else { BYTES_AT_ONCE };
        let limit = || Limit {
            requests: Semaphore::new(REQUESTS_AT_ONCE),
            small_bodies: Quota::new(bytes),
            large_bodies: Quota::new(bytes),
        };
        let metrics = Metrics::new(plugin)?;
        Ok(Arc::new(Self { conversions: limit(), admissions: limit(), metrics, logged: Lock::default() }))
    }
}

impl Routes {
    pub(super) fn new(shares: Shares) -> prometheus::Result<Self> {
        let stray = Shared::new("", shares)?;
        stray.metrics.expect(UNKNOWN);
        Ok(Self { by_plugin: Lock::default(), stray, shares })
    }

    pub fn set_current(&self, name: &str, handler: Option<Handler>) {
        self.change(name, handler, |route, handler| {
            let before = std::mem::replace(&mut route.current, handler).map(|before| before.plugin.clone());
            let is_replaced =
                |before: &Arc<Plugin>| route.current.as_ref().is_none_or(|now| now.plugin.digest != before.digest);
            route.previous =
                before.filter(|before| !before.manifest.hubs.is_empty()).filter(is_replaced).or(route.previous.take());
        });
    }

    pub fn set_pending(&self, name: &str, handler: Option<Handler>) {
        self.change(name, handler, |route, handler| route.pending = handler);
    }

    pub fn remove(&self, name: &str) {
        // Dropped outside the lock.
        let _route = self.by_plugin.lock().remove(name);
    }

    pub(super) fn get(&self, name: &str) -> Option<Route> {
        self.by_plugin.lock().get(name).cloned()
    }

    pub fn register(&self, registry: &Registry) -> prometheus::Result<()> {
        let all = Vec::from_iter(self.by_plugin.lock().values().map(|route| route.shared.clone()));
        all.iter().chain([&self.stray]).try_for_each(|shared| shared.metrics.register(registry))
    }

    /// Only one task changes a plugin's route.
    fn change(&self, name: &str, handler: Option<Handler>, change: impl FnOnce(&mut Route, Option<Arc<Handler>>)) {
        let blank = |shared| Route { current: None, pending: None, previous: None, shared };
        let Some(mut route) = self.get(name).or_else(|| Shared::new(name, self.shares).ok().map(blank)) else { return };
        handler.iter().flat_map(Handler::labels).for_each(|label| route.shared.metrics.expect(&label));
        change(&mut route, handler.map(Arc::new));
        let _before = self.by_plugin.lock().insert(name.into(), route);
    }
}

impl Handler {
    /// Of its metrics.
    fn labels(&self) -> Vec<String> {
        let manifest = &self.plugin.manifest;
        let admissions = manifest.webhooks.iter().flat_map(|webhook| {
            webhook.stages().iter().map(|stage| format!("{}/{}", stage.function(), webhook.name()))
        });
        admissions.chain((!manifest.hubs.is_empty()).then(|| "convert".into())).collect()
    }

    /// The index of a webhook that has this function.
    pub fn webhook(&self, stage: Stage, name: &str) -> Option<usize> {
        self.plugin
            .manifest
            .webhooks
            .iter()
            .position(|webhook| webhook.name() == name && webhook.stages().contains(&stage))
    }
}

impl Route {
    /// The version whose schemas have this digest, or else the first that knows the kind.
    pub fn converter(&self, kind: &Kind, digest: Option<&str>) -> Option<&Arc<Plugin>> {
        let all = || self.handlers().map(|handler| &handler.plugin).chain(&self.previous);
        let exact = all().find(|plugin| plugin.manifest.hub(kind).is_some_and(|hub| Some(&*hub.digest) == digest));
        exact.or_else(|| {
            all().find(|plugin| plugin.manifest.hub(kind).is_some_and(|hub| hub.schema(&kind.api_version).is_some()))
        })
    }

    /// The version in service, unless the request is in a version of a kind that only the pending one has.
    pub fn admitter(&self, kind: &Kind) -> Option<&Arc<Handler>> {
        self.handlers()
            .find(|handler| handler.admits && handler.plugin.manifest.has_version(kind))
            .or(self.current.as_ref())
    }

    pub fn knows(&self, stage: Stage, name: &str) -> bool {
        self.handlers().any(|handler| handler.webhook(stage, name).is_some())
    }

    fn handlers(&self) -> impl Iterator<Item = &Arc<Handler>> {
        self.current.iter().chain(&self.pending)
    }
}
