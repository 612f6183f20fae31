//! Leader election on a Lease. No host trusts another's clock: each times what it sees with its own.
//!
//! Of a lease's 15 parts, a leader renews every 2 and stops acting after 10 without success. A standby looks
//! once in each part and takes over after 13 with no change, which is within the lease's time of the last renewal.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::{
    client::{Api, ApiResult, Client, Request, Term, Write},
    model::{Key, Kind, Object, Resource, Target, Version, text::one_line},
};

const PARTS: u32 = 15;
const RENEW_EVERY: u32 = 2;
const ACT_FOR: u32 = 10;
const TAKE_AFTER: u32 = 13;
const _: () = assert!(ACT_FOR < TAKE_AFTER && TAKE_AFTER + 2 <= PARTS);

/// One host's bid for one term.
pub struct Election {
    pub term: Arc<Term>,
    pub lease: Target,
    pub(super) identity: String,
    client: Client,
    duration: Duration,
}

/// The last version of someone else's Lease that this host saw, and since when.
#[derive(Default)]
pub(super) struct ObservedLease(Option<(Option<Version>, Instant)>);

impl ObservedLease {
    /// A Lease that vanishes under its holder is waited out like any other.
    pub fn is_free(&mut self, lease: Option<&Object>, usual: Duration) -> bool {
        let version = lease.map(|lease| lease.version.clone());
        let spec = lease.map(|lease| lease.value()["spec"].take());
        let is_vacant = lease.map_or(self.0.is_none(), |lease| holder(lease).is_empty());
        let since = self.0.take().filter(|(seen, _)| *seen == version).map_or_else(Instant::now, |(_, since)| since);
        self.0 = Some((version, since));
        let duration = spec.and_then(|spec| spec["leaseDurationSeconds"].as_u64()).map_or(usual, Duration::from_secs);
        is_vacant || since.elapsed() >= duration / PARTS * TAKE_AFTER
    }
}

pub(super) fn holder(lease: &Object) -> String {
    lease.value()["spec"]["holderIdentity"].as_str().unwrap_or_default().to_owned()
}

impl Election {
    pub fn new(client: Client, namespace: &str, name: &str, duration: Duration) -> Self {
        let resource = Resource::guess(&Kind::new("coordination.k8s.io/v1", "Lease")).into();
        Self {
            term: Arc::default(),
            lease: Target { resource, key: Key::new(Some(namespace), name) },
            identity: identity(),
            client,
            duration,
        }
    }

    /// Returns when the term has begun.
    pub async fn win(&self) {
        let (mut observed, mut logged) = (ObservedLease::default(), String::new());
        loop {
            let bid = async {
                let lease = self.client.get(&self.lease).await?;
                let holder = lease.as_deref().map(holder);
                if observed.is_free(lease.as_deref(), self.duration) || holder.as_ref() == Some(&self.identity) {
                    return self.store(lease.as_deref()).await.map(|_| None);
                }
                Ok(Some(holder.unwrap_or_default()))
            };
            let news = match timeout(self.part(ACT_FOR / 2), bid).await {
                Ok(Ok(None)) => return,
                Ok(Ok(Some(leader))) => format!("standing by: {leader} leads"),
                Ok(Err(error)) if error.is_conflict() => logged.clone(),
                Ok(Err(error)) => error.fault(format_args!("take {}", self.lease)).message,
                Err(_) => format!("cannot take {}: the server is slow to answer", self.lease),
            };
            if news != logged {
                tracing::info!("{}", one_line(&news));
            }
            logged = news;
            sleep(self.part(1)).await;
        }
    }

    /// Returns when the term is over.
    pub async fn hold(&self) {
        let mut known = None;
        while let Some(deadline) = self.term.deadline() {
            let renew = async {
                sleep(self.part(if known.is_some() { RENEW_EVERY } else { 1 })).await;
                timeout(self.part(ACT_FOR / 2), self.renew(known.take())).await.ok()?.ok()?
            };
            known = timeout_at(deadline, renew).await.ok().flatten();
        }
    }

    /// Lets a standby take over at once. Nothing of this term may still be on its way to the server.
    pub(crate) async fn step_down(&self) -> ApiResult<()> {
        self.term.end();
        while let Some(lease) = self.client.get(&self.lease).await?.filter(|lease| holder(lease) == self.identity) {
            let mut vacant = lease.value();
            vacant["spec"]["holderIdentity"] = Value::Null;
            match self.client.replace(&self.lease, &vacant).await {
                // The last renewal may have landed just now.
                Err(error) if error.is_conflict() => {}
                reply => return reply.map(drop),
            }
        }
        Ok(())
    }

    pub(super) fn duration(&self) -> Duration {
        self.duration
    }

    async fn renew(&self, known: Option<Arc<Object>>) -> ApiResult<Option<Arc<Object>>> {
        let lease = if known.is_some() { known } else { self.client.get(&self.lease).await? };
        if lease.as_deref().is_some_and(|lease| holder(lease) != self.identity) {
            self.term.end();
            return Ok(None);
        }
        self.store(lease.as_deref()).await.map(Some)
    }

    /// The term is counted from before the request, so it ends before anyone who saw the result could take over.
    async fn store(&self, before: Option<&Object>) -> ApiResult {
        let sent = Instant::now();
        let now = micro_time();
        let mut lease = before.map_or_else(|| blank(&self.lease), Object::value);
        let spec = &mut lease["spec"];
        if spec["holderIdentity"] != self.identity {
            spec["leaseTransitions"] =
                spec["leaseTransitions"].as_u64().map_or(0, |count| (count + 1) % (1 << 31)).into();
            spec["acquireTime"] = now.clone().into();
        }
        spec["holderIdentity"] = self.identity.clone().into();
        spec["leaseDurationSeconds"] = self.duration.as_secs().into();
        spec["renewTime"] = now.into();
        let stored = swap(&self.client, &self.lease, &lease).await?;
        self.term.extend(sent + self.part(ACT_FOR));
        Ok(stored)
    }

    fn part(&self, count: u32) -> Duration {
        self.duration / PARTS * count
    }
}

/// The pod's name, and something that no other has.
pub(super) fn identity() -> String {
    let machine = std::env::var("HOSTNAME").unwrap_or_else(|_| "peapod".into());
    format!("{machine}_{:016x}", rand::random::<u64>())
}

/// The time, as a Lease holds it.
pub(super) fn micro_time() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6fZ").to_string()
}

pub(super) fn blank(lease: &Target) -> Value {
    json!({"apiVersion": *lease.kind().api_version, "kind": "Lease", "metadata": {"name": *lease.key.name}})
}

/// Fails with a conflict if someone else has written since `lease` was read, or found missing.
pub(super) async fn swap(client: &Client, target: &Target, lease: &Value) -> ApiResult {
    match lease["metadata"]["resourceVersion"].is_null() {
        true => client.write(target, Request::Create(lease), Write::by("peapod")).await,
        false => client.replace(target, lease).await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_that_is_deleted_under_its_holder_is_not_free_at_once() {
        let held = r#"{"metadata": {"resourceVersion": "1"}, "spec": {"holderIdentity": "other"}}"#;
        let (held, hour) = (Object::parse(&Kind::new("v1", "Lease"), held).unwrap(), Duration::from_secs(3600));
        assert!(ObservedLease::default().is_free(None, hour));
        let mut observed = ObservedLease::default();
        assert!(!observed.is_free(Some(&held), hour) && !observed.is_free(None, hour) && !observed.is_free(None, hour));
    }
}
