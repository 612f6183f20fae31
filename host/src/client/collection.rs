//! Lists and watches the objects of one kind, as text.
//!
//! kube's watcher would hide versions, `Retry-After` and the way a stream ended, and reopen a broken one with no pause.

use std::{sync::Arc, time::Duration};

use http::header::ACCEPT;
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    api::Managed,
    error::{ApiError, ApiResult, Status},
    path::{JSON, Path},
    transport::Client,
};
use crate::model::{Kind, Object, Resource, Version, managed_fields::ManagedFields};

const PAGE_SIZE: usize = 250;
/// Each of these can have 1 MiB.
const BULKY_PAGE_SIZE: usize = 50;
/// A page is held whole before any budget sees it. A larger one is asked for again, with fewer objects.
const PAGE_BYTES: usize = 4 << 20;
const HEADERS: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const HEADER: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";

type Parser<T> = fn(&Kind, &RawValue) -> ApiResult<T>;

#[derive(Clone, Copy)]
pub(crate) struct Collection<'a> {
    pub client: &'a Client,
    pub resource: &'a Arc<Resource>,
    pub namespace: Option<&'a str>,
    pub selector: &'a str,
    pub has_bodies: bool,
}

pub(crate) struct Page<T = Arc<Object>> {
    pub objects: Vec<T>,
    /// The same on every page of one list.
    pub version: Version,
    pub next: Option<Next>,
}

pub(crate) struct Next {
    token: String,
    /// How many objects like the last page's would fill half of a page.
    fitting: usize,
}

pub(crate) enum WatchEvent {
    Stored(Arc<Object>),
    Deleted(Arc<Object>),
    Bookmark(Version),
}

pub(crate) struct WatchStream {
    kind: Kind,
    body: Body,
    unread: Vec<u8>,
    /// Where in `unread` the next line begins, and how far it is known not to end.
    line: std::ops::Range<usize>,
}

#[derive(Deserialize)]
struct List<'a> {
    metadata: ListMetadata,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListMetadata {
    resource_version: Box<str>,
    r#continue: String,
}

#[derive(Deserialize)]
struct Line<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

impl Collection<'_> {
    /// The first page, or the one that `next` of the page before names.
    pub async fn page(&self, next: Option<Next>) -> ApiResult<Page> {
        self.page_of(next, parse).await
    }

    /// The same, with each object's `managedFields` in full.
    pub async fn managed_page(&self, next: Option<Next>) -> ApiResult<Page<Managed>> {
        self.page_of(next, |kind, item| {
            Ok(Managed {
                object: parse(kind, item)?,
                fields: ManagedFields::of(item.get()).map_err(ApiError::unreadable)?,
            })
        })
        .await
    }

    async fn page_of<T>(&self, next: Option<Next>, parse: Parser<T>) -> ApiResult<Page<T>> {
        let is_bulky = self.has_bodies && self.resource.kind.is_bulky();
        let Next { token, fitting } = next.unwrap_or(Next { token: String::new(), fitting: PAGE_SIZE });
        self.list(fitting.clamp(1, if is_bulky { BULKY_PAGE_SIZE } else { PAGE_SIZE }), &token, parse).await
    }

    /// The version that the server's storage has reached.
    pub async fn version(&self) -> ApiResult<Version> {
        Ok(Self { selector: "", has_bodies: false, ..*self }.list(1, "", parse).await?.version)
    }

    /// The server ends the stream after `lifetime`, in whole seconds.
    pub async fn watch(&self, after: &Version, lifetime: Duration) -> ApiResult<WatchStream> {
        let path = self.path().param("watch", true).param("allowWatchBookmarks", true);
        let path = path.param("resourceVersion", &after.0).param("timeoutSeconds", lifetime.as_secs());
        let request =
            http::Request::get(path.into_string()).header(ACCEPT, if self.has_bodies { JSON } else { HEADER });
        let body = self.client.stream(request).await?;
        Ok(WatchStream { kind: self.resource.kind.clone(), body, unread: Vec::new(), line: 0..0 })
    }

    async fn list<T>(&self, mut limit: usize, token: &str, parse: Parser<T>) -> ApiResult<Page<T>> {
        let accept = if self.has_bodies { JSON } else { HEADERS };
        let text = loop {
            let path = self.path().param("limit", limit).param("continue", token).into_string();
            // This also ends it for a server that does not page.
            if limit == 1 {
                break self.client.text(path, accept).await?;
            }
            match self.client.text_up_to::<PAGE_BYTES>(path, accept).await? {
                Some(text) => break text,
                None => limit = limit.div_ceil(5),
            }
        };
        let List { metadata, items } = serde_json::from_str(&text).map_err(ApiError::unreadable)?;
        let objects = items.into_iter().flatten().map(|item| parse(&self.resource.kind, item));
        let objects = objects.collect::<ApiResult<Vec<_>>>()?;
        let next = Next { token: metadata.r#continue, fitting: objects.len().max(1) * PAGE_BYTES / 2 / text.len() };
        let next = Some(next).filter(|next| !next.token.is_empty());
        Ok(Page { objects, version: Version(metadata.resource_version), next })
    }

    fn path(&self) -> Path {
        let namespace = self.namespace.filter(|_| self.resource.namespaced);
        Path::collection(self.resource, namespace).param("labelSelector", self.selector)
    }
}

impl WatchStream {
    /// `None` once the stream has ended, whoever ended it. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<ApiResult<WatchEvent>> {
        loop {
            if let Some(length) = self.unread[self.line.end..].iter().position(|byte| *byte == b'\n') {
                let (start, end) = (self.line.start, self.line.end + length + 1);
                self.line = end..end;
                return Some(event(&self.kind, &self.unread[start..end]));
            }
            // Into a new buffer, so that an idle watch does not keep the room of its largest object.
            if self.line.start > 0 {
                self.unread = self.unread[self.line.start..].to_vec();
            }
            self.line = 0..self.unread.len();
            let frame = self.body.frame().await?.ok()?;
            if let Some(data) = frame.data_ref() {
                self.unread.extend_from_slice(data);
            }
        }
    }
}

fn event(kind: &Kind, line: &[u8]) -> ApiResult<WatchEvent> {
    let Line { r#type, object } = serde_json::from_slice(line).map_err(ApiError::unreadable)?;
    match r#type {
        "ERROR" => Err(serde_json::from_str::<Status>(object.get()).map_or_else(ApiError::unreadable, ApiError::from)),
        "BOOKMARK" => Ok(WatchEvent::Bookmark(parse(kind, object)?.version.clone())),
        "DELETED" => parse(kind, object).map(WatchEvent::Deleted),
        _ => parse(kind, object).map(WatchEvent::Stored),
    }
}

fn parse(kind: &Kind, object: &RawValue) -> ApiResult {
    Object::parse(kind, object.get()).map(Arc::new).map_err(ApiError::unreadable)
}
