//! Lifts a plugin's finalizers wherever they are, without the plugin.

use std::{collections::HashSet, sync::Arc};

use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{
    Client,
    client::{JSON, collection, escape},
};
use crate::execute::{ATTEMPTS, Failure, Reply, Request, Server, Write, metadata_patch};
use crate::model::{Fault, Key, Object, Resource, Target, marks};

const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// An object that the plugin held.
pub struct Released {
    pub target: Target,
    /// It was waiting to be deleted.
    pub terminating: bool,
}

#[derive(Deserialize)]
struct Groups {
    groups: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    versions: Vec<GroupVersion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GroupVersion {
    group_version: String,
}

#[derive(Deserialize)]
struct Page {
    metadata: PageMetadata,
    items: Option<Vec<Box<RawValue>>>,
}

#[derive(Deserialize)]
struct PageMetadata {
    #[serde(default, rename = "continue")]
    next: String,
}

/// Searches every kind, and tells of each object and each failure. One broken kind does not stop the rest.
pub async fn release(
    client: &Client,
    plugin: &str,
    namespace: Option<&str>,
    dry_run: bool,
    mut tell: impl FnMut(Result<Released, Fault>),
) {
    let search = Search { client, plugin, namespace, write: Write { dry_run, ..Write::by("peapod") } };
    let groups = match client.read::<Groups>("/apis".into(), JSON).await {
        Ok(Groups { groups }) => groups,
        Err(failure) => return tell(Err(failure.fault("list the cluster's kinds"))),
    };
    let versions = groups.into_iter().flat_map(|group| group.versions).map(|version| version.group_version);
    let mut searched = HashSet::new();
    for api_version in ["v1".to_owned()].into_iter().chain(versions) {
        let resources = client.resources(&api_version).await.unwrap_or_else(|failure| {
            tell(Err(failure.fault(format_args!("list the kinds of {api_version}"))));
            Vec::new()
        });
        for resource in resources.into_iter().filter(|resource| resource.namespaced || namespace.is_none()) {
            let kind = resource.kind.clone();
            // Events are many, and nothing holds them.
            if &*kind.name != "Event"
                && searched.insert((kind.group().to_owned(), kind.name.clone()))
                && let Err(failure) = search.kind(resource.into(), &mut tell).await
            {
                tell(Err(failure.fault(format_args!("search {kind}"))));
            }
        }
    }
}

struct Search<'a> {
    client: &'a Client,
    plugin: &'a str,
    namespace: Option<&'a str>,
    write: Write<'a>,
}

impl Search<'_> {
    async fn kind(&self, resource: Arc<Resource>, tell: &mut impl FnMut(Result<Released, Fault>)) -> Reply<()> {
        let everywhere = Target { resource: resource.clone(), key: Key::new(self.namespace, "") };
        let mut next = String::new();
        loop {
            let url = format!("{}?limit=500&continue={}", collection(&everywhere), escape(&next));
            let page: Page = match self.client.read(url, METADATA_ONLY).await {
                // Its CRD was deleted a moment ago.
                Err(failure) if failure.is_not_found() => return Ok(()),
                page => page?,
            };
            for item in page.items.into_iter().flatten() {
                let object = Arc::new(Object::parse(&resource.kind, item.get()).map_err(Failure::unanswered)?);
                let (target, terminating) =
                    (Target { resource: resource.clone(), key: object.key.clone() }, object.terminating);
                match self.lift(&target, object).await {
                    Ok(false) => {}
                    Ok(true) => tell(Ok(Released { target, terminating })),
                    Err(failure) => tell(Err(failure.fault(format_args!("release {target}")))),
                }
            }
            next = page.metadata.next;
            if next.is_empty() {
                return Ok(());
            }
        }
    }

    /// Whether the plugin held the object. Journals stay, in case the plugin comes back.
    async fn lift(&self, target: &Target, mut object: Arc<Object>) -> Reply<bool> {
        for _ in 0..ATTEMPTS {
            let (held, others): (Vec<_>, Vec<_>) =
                object.metadata().finalizers.into_iter().partition(|name| marks::is_finalizer_of(self.plugin, name));
            if held.is_empty() {
                return Ok(false);
            }
            match self
                .client
                .write(target, Request::Merge(&metadata_patch(&object, json!({"finalizers": others}))), self.write)
                .await
            {
                Err(failure) if failure.is_conflict() || failure.is_not_found() => match self.client.get(target).await?
                {
                    Some(newer) => object = newer,
                    None => return Ok(false),
                },
                reply => return reply.map(|_| true),
            }
        }
        Err(Failure::unanswered("it keeps changing; run the command again"))
    }
}
