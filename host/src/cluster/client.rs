//! Single requests to the API server, for objects of any kind.

use std::{collections::HashMap, fmt::Display, sync::Arc, time::Duration};

use async_trait::async_trait;
use http::{
    Method,
    header::{ACCEPT, CONTENT_TYPE},
};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::runtime::Handle;

use super::{Term, Turns, access::Reviews, transport::BULK_AT_ONCE};
use crate::{
    engine::Part,
    execute::{Failure, Reply, Request, Server, Write, found},
    model::{Kind, Object, Resource, Target, json},
};

pub const JSON: &str = "application/json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(Clone)]
pub struct Client {
    pub(super) kube: kube::Client,
    /// Connections are pooled, so one opened on a guest's thread could later carry a watch.
    pub(super) threads: Handle,
    /// The kubeconfig itself names another user to act as.
    pub(super) is_impersonating: bool,
    pub(super) acting_as: Option<Arc<str>>,
    pub(super) reviews: Arc<Reviews>,
    /// For one request. A watch's deadlines follow from it.
    pub(super) deadline: Duration,
    term: Option<Arc<Term>>,
    pub(super) turns: Arc<Turns>,
    pub(super) requests: Arc<Mutex<Requests>>,
}

/// How many requests were made, by method and by the status of the answer.
pub type Requests = HashMap<(Method, Option<u16>), u64>;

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
    pub(super) fn new(kube: kube::Client, is_impersonating: bool, deadline: Duration) -> Self {
        Self {
            kube,
            deadline,
            threads: Handle::current(),
            is_impersonating,
            acting_as: None,
            reviews: Arc::default(),
            term: None,
            turns: Turns::new(BULK_AT_ONCE).into(),
            requests: Arc::default(),
        }
    }

    /// A client that sends nothing outside this term.
    pub fn within(&self, term: &Arc<Term>) -> Self {
        Self { term: Some(term.clone()), ..self.clone() }
    }

    pub fn acting_as(&self, user: &str) -> Self {
        Self { acting_as: Some(user.into()), reviews: Arc::default(), ..self.clone() }
    }

    pub fn check_term(&self) -> Reply<()> {
        if self.term.as_ref().is_none_or(|term| term.is_running()) {
            Ok(())
        } else {
            Err(Failure::unanswered("this host is not the leader"))
        }
    }

    pub fn requests(&self) -> Requests {
        self.requests.lock().clone()
    }

    pub(super) async fn ping(&self) -> Reply<()> {
        self.read::<Value>("/version".into(), JSON).await.map(drop)
    }

    /// Asks about one group alone, so that a broken one stops only its own users.
    pub async fn discover(&self, kind: &Kind) -> Reply<Option<Arc<Resource>>> {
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
        json::parse(&self.text(url, accept).await?).map_err(Failure::unanswered)
    }

    pub(super) async fn text(&self, url: String, accept: &'static str) -> Reply<String> {
        self.turns.take(self.exchange(http::Request::get(url).header(ACCEPT, accept), String::new())).await
    }

    /// Asks the server a question, for which `question` is an object that is not stored.
    pub(super) async fn review(&self, url: &str, question: &Value) -> Reply<Value> {
        let request = http::Request::post(url).header(CONTENT_TYPE, JSON);
        let reply = self.turns.take(self.exchange(request, question.to_string())).await?;
        json::parse(&reply).map_err(Failure::unanswered)
    }

    /// Fails with a conflict unless `body` has the stored version.
    pub(super) async fn replace(&self, target: &Target, body: &Value) -> Reply {
        self.object(target, Method::PUT, path(target), JSON, body.to_string()).await
    }

    pub fn default_namespace(&self) -> &str {
        self.kube.default_namespace()
    }

    async fn object(&self, target: &Target, method: Method, url: String, content: &'static str, body: String) -> Reply {
        let text =
            self.exchange(http::Request::builder().method(method).uri(url).header(CONTENT_TYPE, content), body).await?;
        Object::parse(target.kind(), &text).map(Arc::new).map_err(Failure::unreadable)
    }
}

#[async_trait]
impl Server for Client {
    async fn get(&self, target: &Target) -> Reply<Option<Arc<Object>>> {
        found(self.object(target, Method::GET, path(target), JSON, String::new()).await)
    }

    async fn write(&self, target: &Target, request: Request<'_>, write: Write<'_>) -> Reply {
        let dry_run = if write.dry_run { "&dryRun=All" } else { "" };
        // With a timeout, the server gives up when the host does.
        let (manager, timeout) = (escape(write.manager), self.deadline.as_millis());
        // An apply refuses unknown fields anyway. `Strict` would parse it a second time, for duplicates that it cannot have.
        let validation = if matches!(request, Request::Apply { .. }) { "Ignore" } else { "Strict" };
        let query = format!("?fieldManager={manager}&fieldValidation={validation}&timeout={timeout}ms{dry_run}");
        let url = format!("{}{}{query}", path(target), if write.part == Part::Status { "/status" } else { "" });
        let (method, url, content, body) = match request {
            Request::Create(body) => (Method::POST, collection(target) + &query, JSON, body.to_string()),
            Request::Apply { body, force } => (
                Method::PATCH,
                format!("{url}&force={force}"),
                "application/apply-patch+yaml",
                json::to_yaml_safe(body),
            ),
            Request::Merge(patch) => (Method::PATCH, url, "application/merge-patch+json", patch.to_string()),
            Request::ReplaceStatus(object, status) => {
                (Method::PUT, url, JSON, object.with_status(status).map_err(Failure::unanswered)?)
            }
            Request::Delete { uid, grace_seconds } => {
                // With no policy, a Job would leave its Pods behind. With a body, the server ignores the query.
                let dry_run = write.dry_run.then_some(["All"]);
                let options = json!({"preconditions": {"uid": uid}, "propagationPolicy": "Background", "gracePeriodSeconds": grace_seconds, "dryRun": dry_run});
                (Method::DELETE, url, JSON, options.to_string())
            }
        };
        self.object(target, method, url, content, body).await
    }

    fn deadline(&self) -> Duration {
        self.deadline
    }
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
