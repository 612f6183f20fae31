//! The host's own objects: the Plugins, and what they name in its namespace. No plugin reads this cache.

use std::{sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;
use tokio::sync::watch;

use super::{
    not_ready::{NotReady, Reason},
    object::is_held,
    spec::{Named, SettingsSource, Spec},
    status::{Applied, Status},
};
use crate::{
    client::{Api, Client},
    cluster::{Cache, Event, Filter, Informers, Scope, View},
    memory::Shares,
    model::{Delta, Key, Kind, Object, Resource, Settings, Target, marks},
    oci::Credentials,
};

pub(super) const ACCOUNT_PREFIX: &str = "system:serviceaccount:";

pub(super) struct HostInformers {
    cache: Arc<Cache>,
    view: View,
    plugins: Arc<Resource>,
    changes: watch::Sender<()>,
    namespace: String,
    user: String,
    shard: Option<String>,
}

impl HostInformers {
    pub fn start(client: Client, namespace: &str, user: &str, shard: Option<String>) -> Self {
        let (cache, mut events) = Cache::start(client.clone(), usize::MAX, Shares::UNLIMITED);
        let changes = watch::Sender::new(());
        let changed = changes.clone();
        client.spawn(async move {
            while let Some(Event { deltas, availability_changed, .. }) = events.recv().await {
                if availability_changed || deltas.iter().any(matters) {
                    changed.send_replace(());
                }
            }
        });
        let view = View::of(Informers::new(&cache, Scope::of_user(client, Some(namespace))));
        let plugins = Resource { namespaced: false, ..Resource::guess(&Kind::new("peapod.dev/v1alpha1", "Plugin")) };
        Self { cache, view, plugins: plugins.into(), changes, namespace: namespace.into(), user: user.into(), shard }
    }

    /// Tells of each change that a Plugin could depend on.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Returns when this Plugin has another spec, or has left the shard.
    pub async fn edited(&self, plugin: &Object) {
        self.changed(plugin, |now| now.terminating).await;
    }

    /// The same for a Plugin that is [`Self::wanted`], and also when its status names another version.
    pub async fn edited_or_applied(&self, plugin: &Object) {
        self.changed(plugin, |now| !now.is_same_version(plugin) && versions(now) != versions(plugin)).await;
    }

    async fn changed(&self, plugin: &Object, differs: impl Fn(&Object) -> bool) {
        let is_same = |now: Arc<Object>| now.uid == plugin.uid && now.generation == plugin.generation && !differs(&now);
        let mut changes = self.changes();
        while self.wanted(&plugin.key.name).is_some_and(is_same) && changes.changed().await.is_ok() {}
    }

    /// Waits for the first list of Plugins. The informer logs why there is none.
    pub async fn listed(&self) {
        while !matches!(self.view.list(&self.plugins.kind).await, Ok(Some(_))) {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    pub fn relist(&self) {
        self.cache.relist();
    }

    /// Takes in a Plugin that was written, or read past the cache.
    pub fn learn(&self, plugin: &Arc<Object>) {
        self.view.learn(&self.plugins.kind, plugin, true);
    }

    /// The shard's Plugins, as last seen, with those that are being deleted.
    pub fn plugins(&self) -> Vec<Arc<Object>> {
        let mut plugins = self.view.informers.objects(&self.plugins.kind, Filter::Everything);
        plugins.retain(|plugin| self.is_in_shard(plugin));
        plugins
    }

    /// `None` if it is in another shard, or is being deleted.
    pub fn plugin(&self, name: &str) -> Option<Arc<Object>> {
        self.in_any_shard(name).filter(|plugin| self.is_in_shard(plugin) && !plugin.terminating)
    }

    /// Like [`Self::plugin`], but one that is being deleted counts for as long as it must go on converting.
    pub fn wanted(&self, name: &str) -> Option<Arc<Object>> {
        self.in_any_shard(name).filter(|plugin| self.is_in_shard(plugin) && (!plugin.terminating || is_held(plugin)))
    }

    /// One of this shard that is being deleted, and that a finalizer holds.
    pub fn terminating(&self, name: &str) -> Option<Arc<Object>> {
        self.in_any_shard(name).filter(|plugin| self.is_in_shard(plugin) && plugin.terminating)
    }

    pub fn in_any_shard(&self, name: &str) -> Option<Arc<Object>> {
        self.view.informers.object(&self.plugins.kind, &Key::new(None, name))
    }

    pub fn target(&self, name: &str) -> Target {
        Target { resource: self.plugins.clone(), key: Key::new(None, name) }
    }

    /// The user that a plugin acts as.
    pub fn user_of(&self, spec: &Spec) -> Result<String, NotReady> {
        let user = format!("{ACCOUNT_PREFIX}{}:{}", self.namespace, spec.service_account_name);
        if user == self.user {
            return Err(Reason::InvalidSpec
                .because("spec.serviceAccountName: that is the host's own account; give the plugin another"));
        }
        Ok(user)
    }

    /// The server would impersonate an account that does not exist.
    pub async fn check_account(&self, spec: &Spec) -> Result<(), NotReady> {
        self.require("ServiceAccount", &spec.service_account_name).await.map(drop)
    }

    pub async fn credentials(&self, spec: &Spec) -> Result<Credentials, NotReady> {
        let Some(name) = &spec.pull_secret else { return Ok(Credentials::Anonymous) };
        let advice = "make it with `kubectl create secret docker-registry`";
        let config = decode(&self.require("Secret", name).await?["data"][".dockerconfigjson"]);
        let unusable =
            || Reason::DependencyMissing.because(format!("the Secret {name} has no .dockerconfigjson: {advice}"));
        config.map(Credentials::Secret).ok_or_else(unusable)
    }

    pub async fn settings(&self, spec: &Spec) -> Result<Settings, NotReady> {
        let mut settings = Settings { open: spec.settings.clone(), ..Settings::default() };
        for source in &spec.settings_from {
            let (kind, Named { name, optional }) = match source {
                SettingsSource::SecretRef(named) => ("Secret", named),
                SettingsSource::ConfigMapRef(named) => ("ConfigMap", named),
            };
            let object = match self.require(kind, name).await {
                Err(not_ready) if *optional && not_ready.reason == Reason::DependencyMissing => continue,
                object => object?,
            };
            for (key, value) in object["data"].as_object().into_iter().flatten() {
                if kind == "Secret" {
                    let unusable = || {
                        Reason::DependencyMissing.because(format!(
                            "the key {key} of the Secret {name} is not text: move it to another Secret"
                        ))
                    };
                    let text = decode(value).and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(unusable)?;
                    settings.secret.insert(key.clone(), text.into());
                } else {
                    settings.secret.remove(key);
                    settings.open.insert(key.clone(), value.clone());
                }
            }
        }
        Ok(settings)
    }

    pub fn is_in_shard(&self, plugin: &Object) -> bool {
        plugin.labels.get(marks::SHARD).filter(|shard| !shard.is_empty()) == self.shard.as_deref()
    }

    pub fn in_namespace(&self, kind: &str, name: &str) -> Target {
        Target { resource: Resource::guess(&Kind::new("v1", kind)).into(), key: Key::new(Some(&self.namespace), name) }
    }

    pub async fn require(&self, kind: &str, name: &str) -> Result<Value, NotReady> {
        let target = self.in_namespace(kind, name);
        let missing =
            || Reason::DependencyMissing.because(format!("{target} does not exist: create it, or correct the spec"));
        self.view.read(&target, |_| true).await?.map(|object| object.value()).ok_or_else(missing)
    }
}

pub(super) fn decode(value: &Value) -> Option<Vec<u8>> {
    STANDARD.decode(value.as_str()?).ok()
}

/// Those that every replica is to have loaded.
fn versions(plugin: &Object) -> ([Option<Applied>; 2], bool) {
    let status = Status::of(plugin);
    ([status.applied(), status.pending()], status.is_pending_accepted())
}

/// One Plugin's counts and conditions are no reason to wake every reconciler.
fn matters(Delta { before, after, .. }: &Delta) -> bool {
    fn inputs(object: &Object) -> Option<impl PartialEq> {
        let deletion = object.terminating.then(|| is_held(object));
        Some((&object.uid, object.generation?, deletion, object.labels.get(marks::SHARD), versions(object)))
    }
    let [before, after] = [before, after].map(|object| object.as_deref().and_then(inputs));
    before.is_none() || before != after
}
