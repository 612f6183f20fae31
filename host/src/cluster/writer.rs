//! Makes one decision's writes, each to a permitted target, and keeps the cache and a record in step.

use std::{fmt, sync::Arc};

use serde_json::Value;

use super::{
    Cache, Stamp,
    client::{Reply, Write, found},
};
use crate::{
    engine::Permitted,
    model::{Object, Target},
};

/// Something that a write really changed.
#[derive(Clone, Debug)]
pub struct Change {
    pub action: Action,
    pub target: Target,
    pub stamp: Stamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Created,
    Updated,
    Deleted,
    Reported,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = match self.action {
            Action::Created => "created",
            Action::Updated => "updated",
            Action::Deleted => "deleted",
            Action::Reported => "updated the status of",
        };
        write!(f, "{verb} {}", self.target)
    }
}

pub struct Writer<'a> {
    cache: &'a Cache,
    write: Write<'a>,
    pub changes: Vec<Change>,
}

impl<'a> Writer<'a> {
    pub fn new(cache: &'a Cache, manager: &'a str) -> Self {
        Self { cache, write: Write::by(manager), changes: Vec::new() }
    }

    /// Reads past the cache, and shows it the result: a stranger's change must not pass for the echo of a later write.
    pub async fn get(&self, target: &Permitted<Target>) -> Reply<Option<Arc<Object>>> {
        let live = self.cache.client.get(target).await?;
        live.iter().for_each(|live| self.cache.learn(target.kind(), live, true));
        Ok(live)
    }

    /// Fails with a conflict if the name is taken.
    pub async fn create(&mut self, target: &Permitted<Target>, body: &Value) -> Reply {
        // No stored object has this version, and an apply that creates ignores it.
        let body = with_metadata(body, "resourceVersion", "1");
        let created = self.cache.client.apply(target, &body, true, self.write).await?;
        Ok(self.record(Action::Created, target, None, created))
    }

    /// Whether the server would accept `body` as a new object, once the name is free.
    pub async fn rehearse_create(&self, target: &Permitted<Target>, body: &Value) -> Reply<()> {
        match self.cache.client.create(target, body, self.write.dry()).await {
            // The name is checked last, after validation and admission.
            Err(failure) if failure.code != Some(409) => Err(failure),
            _ => Ok(()),
        }
    }

    /// Never creates, and never reaches a successor of `live`.
    pub async fn apply(&mut self, target: &Permitted<Target>, body: &Value, live: &Object) -> Reply {
        let applied = self.cache.client.apply(target, &with_metadata(body, "uid", &live.uid), true, self.write).await?;
        Ok(self.record(Action::Updated, target, Some(live), applied))
    }

    pub async fn merge(&mut self, target: &Permitted<Target>, patch: &Value, live: &Object) -> Reply {
        let merged = self.cache.client.merge(target, patch, self.write).await?;
        Ok(self.record(Action::Updated, target, Some(live), merged))
    }

    pub async fn replace_status(&mut self, target: &Permitted<Target>, object: String, live: &Object) -> Reply {
        let replaced = self.cache.client.replace_status(target, object, self.write).await?;
        Ok(self.record(Action::Reported, target, Some(live), replaced))
    }

    /// Returns the object if it lingers. One that is gone already, or was replaced, counts as deleted.
    pub async fn delete(&mut self, target: &Permitted<Target>, live: &Arc<Object>) -> Reply<Option<Arc<Object>>> {
        let reply = match found(self.cache.client.delete(target, &live.uid).await) {
            Err(failure) if failure.is_conflict() => None,
            reply => reply?,
        };
        let Some(reply) = reply else { return Ok(None) };
        if reply.terminating && !is_gone(&reply) {
            return Ok(Some(self.record(Action::Deleted, target, Some(live), reply)));
        }
        self.note(Action::Deleted, target, live, false);
        Ok(None)
    }

    fn record(&mut self, action: Action, target: &Target, before: Option<&Object>, after: Arc<Object>) -> Arc<Object> {
        if before.is_some_and(|before| before.is_same_version(&after)) {
            self.cache.learn(target.kind(), &after, true);
        } else {
            self.note(action, target, &after, true);
        }
        after
    }

    fn note(&mut self, action: Action, target: &Target, object: &Arc<Object>, exists: bool) {
        self.cache.learn(target.kind(), object, exists);
        self.changes.push(Change { action, target: target.clone(), stamp: Stamp::of(object, exists) });
    }
}

/// Some kinds answer a deletion with the object's last state.
fn is_gone(object: &Object) -> bool {
    let metadata = object.metadata();
    object.terminating && metadata.finalizers.is_empty() && metadata.deletion_grace_period_seconds == Some(0)
}

fn with_metadata(body: &Value, field: &str, value: &str) -> Value {
    let mut body = body.clone();
    body["metadata"][field] = value.into();
    body
}
