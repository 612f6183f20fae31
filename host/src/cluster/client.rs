//! Single requests to the API server, for objects of any kind.

use std::{sync::Arc, time::Duration};

use http::{Method, Request, header::CONTENT_TYPE};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::failure::Failure;
use crate::model::{Kind, Object, Resource, Target, json};

pub const DEADLINE: Duration = Duration::from_secs(30);

const JSON: &str = "application/json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub type Reply<T = Arc<Object>> = Result<T, Failure>;

#[derive(Clone)]
pub struct Client {
    pub(super) kube: kube::Client,
    /// Connections are pooled, so one opened on a guest's thread could later carry a watch.
    pub(super) threads: Handle,
}

/// How a write is made.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub manager: &'a str,
    pub dry_run: bool,
}

impl<'a> Write<'a> {
    pub fn by(manager: &'a str) -> Self {
        Self { manager, dry_run: false }
    }

    pub fn dry(self) -> Self {
        Self { dry_run: true, ..self }
    }

    fn query(self) -> String {
        let dry_run = if self.dry_run { "&dryRun=All" } else { "" };
        format!("?fieldManager={}&fieldValidation=Strict{dry_run}", utf8_percent_encode(self.manager, ESCAPED))
    }
}

#[derive(Deserialize)]
struct Discovered {
    resources: Vec<DiscoveredResource>,
}

#[derive(Deserialize)]
struct DiscoveredResource {
    name: String,
    kind: String,
    namespaced: bool,
}

impl Client {
    pub(super) fn new(kube: kube::Client) -> Self {
        Self { kube, threads: Handle::current() }
    }

    pub(super) async fn ping(&self) -> Reply<()> {
        self.send(Method::GET, "/version".into(), JSON, String::new()).await.map(drop)
    }

    /// Asks about one group alone, so that a broken one stops only its own users.
    pub(super) async fn discover(&self, kind: &Kind) -> Reply<Option<Arc<Resource>>> {
        let Some(text) = found(self.send(Method::GET, root(kind), JSON, String::new()).await)? else { return Ok(None) };
        let Discovered { resources } = json::parse(&text).map_err(Failure::unanswered)?;
        let resource = resources.iter().find(|resource| resource.kind == *kind.name && !resource.name.contains('/'));
        Ok(resource.map(|DiscoveredResource { name, namespaced, .. }| {
            let has_status = resources.iter().any(|other| other.name == format!("{name}/status"));
            Arc::new(Resource { kind: kind.clone(), plural: name.clone(), namespaced: *namespaced, has_status })
        }))
    }

    pub(super) async fn get(&self, target: &Target) -> Reply<Option<Arc<Object>>> {
        found(self.object(target, Method::GET, path(target), JSON, String::new()).await)
    }

    pub(super) async fn create(&self, target: &Target, body: &Value, write: Write<'_>) -> Reply {
        self.object(target, Method::POST, collection(target) + &write.query(), JSON, body.to_string()).await
    }

    pub(super) async fn apply(&self, target: &Target, body: &Value, force: bool, write: Write<'_>) -> Reply {
        let url = format!("{}{}&force={force}", path(target), write.query());
        self.object(target, Method::PATCH, url, "application/apply-patch+yaml", json::to_yaml_safe(body)).await
    }

    pub(super) async fn merge(&self, target: &Target, patch: &Value, write: Write<'_>) -> Reply {
        self.object(
            target,
            Method::PATCH,
            path(target) + &write.query(),
            "application/merge-patch+json",
            patch.to_string(),
        )
        .await
    }

    /// Unlike an apply to the status, this honours the uid and the version in `object`.
    pub(super) async fn replace_status(&self, target: &Target, object: String, write: Write<'_>) -> Reply {
        self.object(target, Method::PUT, format!("{}/status{}", path(target), write.query()), JSON, object).await
    }

    /// Deletes the object with this uid. The reply is the object, or a `Status`, which has no version.
    pub(super) async fn delete(&self, target: &Target, uid: &str) -> Reply {
        // With no policy, a Job would leave its Pods behind.
        let options = json!({"preconditions": {"uid": uid}, "propagationPolicy": "Background"});
        self.object(target, Method::DELETE, path(target), JSON, options.to_string()).await
    }

    async fn object(&self, target: &Target, method: Method, url: String, content: &'static str, body: String) -> Reply {
        let text = self.send(method, url, content, body).await?;
        let unreadable = |error: serde_json::Error| {
            Failure::unanswered(format_args!("the reply is not an object ({:?} error)", error.classify()))
        };
        Object::parse(target.kind(), &text).map(Arc::new).map_err(unreadable)
    }

    async fn send(&self, method: Method, url: String, content: &'static str, body: String) -> Reply<String> {
        let request = Request::builder().method(method).uri(url).header(CONTENT_TYPE, content).body(body.into_bytes());
        let (request, kube) = (request.map_err(Failure::unanswered)?, self.kube.clone());
        let exchange =
            self.threads.spawn(async move { tokio::time::timeout(DEADLINE, kube.request_text(request)).await });
        let reply = exchange.await.map_err(Failure::unanswered)?;
        Ok(reply.map_err(|_| Failure::unanswered(format_args!("no answer within {DEADLINE:?}")))??)
    }
}

/// Turns "not found" into `None`.
pub fn found<T>(reply: Reply<T>) -> Reply<Option<T>> {
    reply.map(Some).or_else(|failure| if failure.is_not_found() { Ok(None) } else { Err(failure) })
}

fn root(kind: &Kind) -> String {
    format!("/{}/{}", if kind.group().is_empty() { "api" } else { "apis" }, kind.api_version)
}

fn collection(target: &Target) -> String {
    let namespace = target
        .key
        .namespace
        .as_deref()
        .map(|namespace| format!("/namespaces/{}", utf8_percent_encode(namespace, ESCAPED)));
    format!("{}{}/{}", root(target.kind()), namespace.unwrap_or_default(), target.resource.plural)
}

fn path(target: &Target) -> String {
    format!("{}/{}", collection(target), utf8_percent_encode(&target.key.name, ESCAPED))
}
