//! What the plain and the tuned form share.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Secret},
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
    jiff::Timestamp,
};
use kube::{
    Api, Client, CustomResource, Resource, ResourceExt,
    api::{ObjectMeta, Patch, PatchParams},
    core::{NamespaceResourceScope, object::HasStatus},
    runtime::controller::Action,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

pub const MANAGER: &str = "self0000.bench.test";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize)]
#[kube(group = "self0000.bench.test", version = "v1", kind = "Widget", namespaced)]
#[kube(status = "Status", schema = "disabled")]
pub struct WidgetSpec {
    pub message: String,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    message: String,
    observed_generation: Option<i64>,
    conditions: Vec<Condition>,
}

pub trait Namespaced:
    Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + std::fmt::Debug + DeserializeOwned + Serialize
{
}

impl<K> Namespaced for K where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + std::fmt::Debug
        + DeserializeOwned
        + Serialize
{
}

impl Widget {
    pub fn config_map(&self) -> ConfigMap {
        let data = BTreeMap::from([("message".into(), self.spec.message.clone())]);
        ConfigMap { metadata: child_of(self), data: Some(data), ..ConfigMap::default() }
    }

    pub fn secret(&self) -> Secret {
        let data = BTreeMap::from([("message".into(), ByteString(self.spec.message.clone().into()))]);
        Secret { metadata: child_of(self), data: Some(data), ..Secret::default() }
    }
}

impl Status {
    pub fn ready(subject: &(impl Resource + HasStatus<Status = Self>), message: &str) -> Self {
        let since = subject.status().and_then(|status| status.conditions.first());
        let observed_generation = subject.meta().generation;
        let ready = Condition {
            type_: "Ready".into(),
            status: "True".into(),
            reason: "Reconciled".into(),
            message: String::new(),
            observed_generation,
            last_transition_time: since.map_or(Time(Timestamp::now()), |ready| ready.last_transition_time.clone()),
        };
        Self { message: message.into(), observed_generation, conditions: vec![ready] }
    }

    pub async fn write(&self, client: &Client, subject: &impl Namespaced) -> kube::Result<()> {
        let patch = Patch::Merge(json!({"status": self}));
        api(client, subject).patch_status(&subject.name_any(), &PatchParams::default(), &patch).await.map(drop)
    }
}

pub fn child_of(owner: &impl Namespaced) -> ObjectMeta {
    ObjectMeta {
        name: Some(owner.name_any()),
        namespace: owner.namespace(),
        labels: Some(BTreeMap::from([(MANAGED_BY.into(), MANAGER.into())])),
        owner_references: Some(Vec::from_iter(owner.controller_owner_ref(&()))),
        ..ObjectMeta::default()
    }
}

/// Spares the server a second parse of each apply, as Peapod does.
pub fn quickly() -> PatchParams {
    PatchParams::apply(MANAGER).force().validation_ignore()
}

pub async fn apply(client: &Client, child: &impl Namespaced, params: PatchParams) -> kube::Result<()> {
    api(client, child).patch(&child.name_any(), &params, &Patch::Apply(child)).await.map(drop)
}

pub fn retry<K, Context>(_: Arc<K>, error: &kube::Error, _: Arc<Context>) -> Action {
    eprintln!("{error}");
    Action::requeue(Duration::from_secs(1))
}

fn api<K: Namespaced>(client: &Client, object: &K) -> Api<K> {
    Api::namespaced(client.clone(), &object.namespace().unwrap_or_default())
}
