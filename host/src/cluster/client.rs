//! Single requests to the API server, for objects of any kind.

use std::{fmt::Display, sync::Arc, time::Duration};

use http::{
    Method, Request,
    header::{ACCEPT, CONTENT_TYPE},
    request::Builder,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::failure::Failure;
use crate::{
    engine::Part,
    model::{Kind, Object, Resource, Target, json},
};

pub const DEADLINE: Duration = Duration::from_secs(30);

pub const JSON: &str = "application/json";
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
    pub part: Part,
}

impl<'a> Write<'a> {
    pub fn by(manager: &'a str) -> Self {
        Self { manager, dry_run: false, part: Part::Main }
    }

    pub fn dry(self) -> Self {
        Self { dry_run: true, ..self }
    }

    pub fn to(self, part: Part) -> Self {
        Self { part, ..self }
    }

    /// What follows an object's path.
    fn query(self) -> String {
        let dry_run = if self.dry_run { "&dryRun=All" } else { "" };
        let part = if self.part == Part::Status { "/status" } else { "" };
        format!("{part}?fieldManager={}&fieldValidation=Strict{dry_run}", escape(self.manager))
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
    #[serde(default)]
    verbs: Vec<String>,
}

impl Client {
    pub(super) fn new(kube: kube::Client) -> Self {
        Self { kube, threads: Handle::current() }
    }

    pub(super) async fn ping(&self) -> Reply<()> {
        self.read::<Value>("/version".into(), JSON).await.map(drop)
    }

    /// Asks about one group alone, so that a broken one stops only its own users.
    pub(super) async fn discover(&self, kind: &Kind) -> Reply<Option<Arc<Resource>>> {
        Ok(self.resources(&kind.api_version).await?.into_iter().find(|resource| resource.kind == *kind).map(Arc::new))
    }

    /// The kinds of one version of a group that can be listed.
    pub(super) async fn resources(&self, api_version: &str) -> Reply<Vec<Resource>> {
        let Some(Discovered { resources }) = found(self.read(root(api_version), JSON).await)? else {
            return Ok(Vec::new());
        };
        let listable = resources
            .iter()
            .filter(|resource| !resource.name.contains('/') && resource.verbs.iter().any(|verb| verb == "list"));
        let describe = |DiscoveredResource { name, kind, namespaced, .. }: &DiscoveredResource| {
            let status = format!("{name}/status");
            let has_status = resources.iter().any(|other| other.name == status);
            Resource { kind: Kind::new(api_version, kind), plural: name.clone(), namespaced: *namespaced, has_status }
        };
        Ok(listable.map(describe).collect())
    }

    /// A reply that is not an object, in the form that `accept` asks for.
    pub(super) async fn read<T: DeserializeOwned>(&self, url: String, accept: &'static str) -> Reply<T> {
        json::parse(&self.exchange(Request::get(url).header(ACCEPT, accept), String::new()).await?)
            .map_err(Failure::unanswered)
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

    /// Lists in `metadata` replace the stored ones, so it is meant for exactly the version `live`.
    pub(super) async fn edit_metadata(
        &self,
        target: &Target,
        live: &Object,
        mut metadata: Value,
        write: Write<'_>,
    ) -> Reply {
        metadata["uid"] = (*live.uid).into();
        metadata["resourceVersion"] = (*live.version.0).into();
        self.merge(target, &json!({"metadata": metadata}), write).await
    }

    /// Unlike an apply to the status, this honours the uid and the version in `object`.
    pub(super) async fn replace_status(&self, target: &Target, object: String, write: Write<'_>) -> Reply {
        self.object(target, Method::PUT, path(target) + &write.to(Part::Status).query(), JSON, object).await
    }

    /// Deletes the object with this uid. The reply is the object, or a `Status`, which has no version.
    pub(super) async fn delete(&self, target: &Target, uid: &str, grace_seconds: Option<u32>) -> Reply {
        // With no policy, a Job would leave its Pods behind.
        let options = json!({"preconditions": {"uid": uid}, "propagationPolicy": "Background", "gracePeriodSeconds": grace_seconds});
        self.object(target, Method::DELETE, path(target), JSON, options.to_string()).await
    }

    async fn object(&self, target: &Target, method: Method, url: String, content: &'static str, body: String) -> Reply {
        let text =
            self.exchange(Request::builder().method(method).uri(url).header(CONTENT_TYPE, content), body).await?;
        let unreadable = |error: serde_json::Error| {
            Failure::unanswered(format_args!("the reply is not an object ({:?} error)", error.classify()))
        };
        Object::parse(target.kind(), &text).map(Arc::new).map_err(unreadable)
    }

    async fn exchange(&self, request: Builder, body: String) -> Reply<String> {
        let (request, kube) = (request.body(body.into_bytes()).map_err(Failure::unanswered)?, self.kube.clone());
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

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

pub fn escape(text: &str) -> impl Display {
    utf8_percent_encode(text, ESCAPED)
}

pub fn collection(target: &Target) -> String {
    let namespace = target.key.namespace.as_deref().map(|namespace| format!("/namespaces/{}", escape(namespace)));
    format!("{}{}/{}", root(&target.kind().api_version), namespace.unwrap_or_default(), target.resource.plural)
}

fn path(target: &Target) -> String {
    format!("{}/{}", collection(target), escape(&target.key.name))
}
