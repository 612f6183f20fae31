//! The host's own objects: the Plugins, and what they name in its namespace. No plugin reads this cache.

use std::{sync::Arc, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;
use tokio::sync::watch;

use super::{
    ACCOUNT_PREFIX,
    not_ready::{NotReady, Reason},
    spec::{Named, SettingsSource, Spec},
};
use crate::{
    cluster::{Cache, Client, Feeds, Filter, Listener, Scope, Term},
    model::{Delta, Key, Kind, Object, Resource, Settings, Target, marks},
    oci::Credentials,
};

pub struct HostInformers {
    pub feeds: Feeds,
    plugins: Arc<Resource>,
    changes: Arc<Changes>,
    namespace: String,
    user: String,
    shard: Option<String>,
    /// Acts as the host, and only within the term.
    pub leader: Client,
}

struct Changes(watch::Sender<()>);

impl HostInformers {
    pub fn open(client: Client, term: &Arc<Term>, namespace: &str, user: &str, shard: Option<String>) -> Self {
        let changes = Arc::new(Changes(watch::Sender::new(())));
        let feeds =
            Feeds::new(&Cache::new(client.clone(), changes.clone()), Scope::of_user(client.clone(), Some(namespace)));
        let plugins =
            Resource { namespaced: false, ..Resource::guess(&Kind::new("peapod.dev/v1alpha1", "Plugin")) }.into();
        Self {
            feeds,
            plugins,
            changes,
            namespace: namespace.into(),
            user: user.into(),
            shard,
            leader: client.within(term),
        }
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.0.subscribe()
    }

    pub fn stir(&self) {
        self.changes.0.send_replace(());
    }

    /// Waits for the first list of Plugins. The watch logs why there is none.
    pub async fn listed(&self) {
        while !matches!(self.feeds.list(&self.plugins.kind).await, Ok(Some(_))) {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    /// The shard's Plugins, as last seen.
    pub fn plugins(&self) -> Vec<Arc<Object>> {
        self.feeds.peek(&self.plugins.kind).into_iter().filter(|plugin| self.serves(plugin)).collect()
    }

    pub fn plugin(&self, name: &str) -> Option<Arc<Object>> {
        self.anywhere(name).filter(|plugin| self.serves(plugin))
    }

    /// In whatever shard.
    pub fn anywhere(&self, name: &str) -> Option<Arc<Object>> {
        self.feeds.peek_at(&self.plugins.kind, &Key::new(None, name))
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
                Err(problem) if *optional && problem.reason == Reason::DependencyMissing => continue,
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

    fn serves(&self, plugin: &Object) -> bool {
        !plugin.terminating
            && plugin.labels.get(marks::SHARD).filter(|shard| !shard.is_empty()) == self.shard.as_deref()
    }

    async fn require(&self, kind: &str, name: &str) -> Result<Value, NotReady> {
        let target = Target {
            resource: Resource::guess(&Kind::new("v1", kind)).into(),
            key: Key::new(Some(&self.namespace), name),
        };
        let missing =
            || Reason::DependencyMissing.because(format!("{target} does not exist: create it, or correct the spec"));
        self.feeds.read(&target, |_| true).await?.map(|object| object.value()).ok_or_else(missing)
    }
}

fn decode(value: &Value) -> Option<Vec<u8>> {
    STANDARD.decode(value.as_str()?).ok()
}

impl Listener for Changes {
    fn changed(&self, _: &Kind, _: Filter, Delta { before, after, .. }: &Delta) {
        fn gist(object: &Object) -> Option<impl PartialEq> {
            let status = object.status();
            let applied = (status.get("digest").cloned(), status.get("appliedSpec").cloned());
            Some((&object.uid, object.generation?, object.terminating, object.labels.get(marks::SHARD), applied))
        }
        // One Plugin's counts are no reason to wake every reconciler.
        let [before, after] = [before, after].map(|object| object.as_deref().and_then(gist));
        if before.is_none() || before != after {
            self.0.send_replace(());
        }
    }

    fn availability_changed(&self, _: &Kind) {
        self.0.send_replace(());
    }
}
