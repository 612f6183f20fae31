//! The replicas of a shard that answer webhooks. Each keeps a Lease, which names the versions that it has loaded.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::{
    client::{Api, ApiResult, Client, Collection, Request, Write, optional},
    cluster::lease::{holder, identity, micro_time, swap},
    model::{Key, Kind, Object, Resource, Target, marks},
};

const MANAGER: &str = "peapod";

pub(crate) struct Replicas {
    client: Client,
    own: Target,
    identity: String,
    /// Empty for the default one.
    shard: String,
    pub duration: Duration,
}

impl Replicas {
    pub fn new(client: Client, namespace: &str, shard: Option<&str>, duration: Duration) -> Self {
        let resource = Resource::guess(&Kind::new("coordination.k8s.io/v1", "Lease")).into();
        let key = Key::new(Some(namespace), &format!("peapod-replica-{:016x}", rand::random::<u64>()));
        Self {
            client,
            own: Target { resource, key },
            identity: identity(),
            shard: shard.unwrap_or_default().into(),
            duration,
        }
    }

    /// `loaded` has a digest for each plugin's name.
    pub async fn renew(&self, loaded: &BTreeMap<String, String>) -> ApiResult<()> {
        let live = self.client.get(&self.own).await?;
        let lease = json!({
            "apiVersion": *self.own.kind().api_version,
            "kind": "Lease",
            "metadata": {
                "name": *self.own.key.name,
                "resourceVersion": live.as_ref().map(|live| &live.version.0),
                "labels": {marks::SHARD: self.shard},
                "annotations": {marks::LOADED: json!(loaded).to_string()},
            },
            "spec": {"holderIdentity": self.identity, "leaseDurationSeconds": self.duration.as_secs(), "renewTime": micro_time()},
        });
        swap(&self.client, &self.own, &lease).await.map(drop)
    }

    pub async fn leave(&self) -> ApiResult<()> {
        match self.client.get(&self.own).await? {
            Some(own) => self.delete(&own).await,
            None => Ok(()),
        }
    }

    /// The replicas that have yet to load this version.
    pub async fn lacking(&self, plugin: &str, digest: &str) -> ApiResult<Vec<String>> {
        let has_loaded = |lease: &Object| {
            let loaded = lease.metadata().annotations.remove(marks::LOADED).unwrap_or_default();
            loaded.parse::<serde_json::Value>().is_ok_and(|loaded| loaded[plugin] == digest)
        };
        Ok(self.living().await?.iter().filter(|lease| !has_loaded(lease)).map(|lease| holder(lease)).collect())
    }

    /// It deletes the Leases of the dead. A wrong clock can only shorten a wait, or lengthen it.
    pub async fn living(&self) -> ApiResult<Vec<Arc<Object>>> {
        let (namespace, selector) = (self.own.key.namespace.as_deref(), &format!("{}={}", marks::SHARD, self.shard));
        let leases =
            Collection { client: &self.client, resource: &self.own.resource, namespace, selector, has_bodies: true };
        let mut living = Vec::new();
        for lease in leases.page(None).await?.objects {
            match lease.metadata().annotations.contains_key(marks::LOADED) {
                true if has_run_out(&lease) => self.delete(&lease).await?,
                true => living.push(lease),
                false => {}
            }
        }
        Ok(living)
    }

    async fn delete(&self, lease: &Object) -> ApiResult<()> {
        let target = Target { key: lease.key.clone(), ..self.own.clone() };
        let request = Request::Delete { uid: &lease.uid, grace_seconds: None };
        optional(self.client.write(&target, request, Write::by(MANAGER)).await).map(drop)
    }
}

fn has_run_out(lease: &Object) -> bool {
    let spec = lease.value()["spec"].take();
    let lasts = SignedDuration::from_secs(spec["leaseDurationSeconds"].as_i64().unwrap_or_default());
    let renewed = spec["renewTime"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
    renewed.is_none_or(|renewed| Timestamp::now().duration_since(renewed) > lasts)
}
