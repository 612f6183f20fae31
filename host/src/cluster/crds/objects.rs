//! All the objects of one kind, for the work that a change of its CRD calls for.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use crate::{
    client::{Api, ApiError, ApiResult, Client, Collection, ErrorKind, Request, Write, metadata_patch},
    model::{Object, Resource, Target},
};

/// One write at a time and no more than a hundred a second, so that the server and every watcher of the kind keep up.
const PACE: Duration = Duration::from_millis(10);

pub(super) struct Objects<'a> {
    pub client: &'a Client,
    pub resource: &'a Arc<Resource>,
    /// Where to look if the client may not look everywhere.
    pub namespaces: &'a [Arc<str>],
}

impl<'a> Objects<'a> {
    pub fn everywhere(&self) -> Collection<'a> {
        Collection { client: self.client, resource: self.resource, namespace: None, selector: "", has_bodies: true }
    }

    pub async fn collections(&self) -> ApiResult<Vec<Collection<'a>>> {
        let all = self.everywhere();
        if self.namespaces.is_empty() || !self.resource.namespaced {
            return Ok(vec![all]);
        }
        match all.version().await {
            Err(error) if error.kind == ErrorKind::NotGranted => {
                Ok(self.namespaces.iter().map(|name| Collection { namespace: Some(name), ..all }).collect())
            }
            listed => listed.map(|_| vec![all]),
        }
    }

    /// Patches this version of an object. If someone else has written or deleted it since, nothing happens.
    pub async fn patch_metadata(&self, object: &Object, metadata: Value, manager: &str) -> ApiResult<()> {
        let next = Instant::now() + PACE;
        let target = Target { resource: self.resource.clone(), key: object.key.clone() };
        let written =
            self.client.write(&target, Request::Merge(&metadata_patch(object, metadata)), Write::by(manager)).await;
        sleep_until(next).await;
        // A server that does not serve the version yet answers "not found" too, and names no object.
        let is_gone =
            |error: &ApiError| error.is_not_found() && error.message.contains(&format!("{:?}", object.key.name));
        written.map(drop).or_else(|error| if error.is_conflict() || is_gone(&error) { Ok(()) } else { Err(error) })
    }
}
