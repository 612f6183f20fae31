//! The cluster as one call sees it. The cache is shared, so nothing leaves it that the plugin's own account may not read.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};

use super::{
    informers::{Filter, InformerSet},
    view::View,
};
use crate::{
    engine::{Permitted, Query, Read, World},
    memory,
    model::{Fault, Kind, Object, OwnerId, Reason, Resource, Target, rbac::Access, text::size},
};

const FETCHES_AT_ONCE: usize = 8;
const MAX_FETCHED_BYTES: usize = 64 << 20;

pub struct LiveWorld<F> {
    pub feeds: Arc<View>,
    /// Hears of each read before it is answered.
    pub on_read: F,
}

#[async_trait]
impl<F: Fn(&Read) + Send + Sync> World for LiveWorld<F> {
    fn namespaces(&self) -> &[Arc<str>] {
        self.feeds.namespaces()
    }

    fn track(&self, read: &Read) {
        (self.on_read)(read);
    }

    async fn resource(&self, kind: &Kind) -> Result<Option<Arc<Resource>>, Fault> {
        self.feeds.informers.watch_children(kind)?.resource().await
    }

    async fn get(&self, target: &Permitted<Target>) -> Result<Option<Arc<Object>>, Fault> {
        if !self.feeds.informers.has(target.kind(), Filter::Everything) {
            self.feeds.may_get(&target.resource, &target.key).await?;
            if let Some(informer) = self.feeds.informers.watch_children(target.kind())?.covering(&target.key)
                && let Some(child) = informer.read(|store| store.get(&target.key)).await?
            {
                return Ok(Some(child));
            }
        }
        self.feeds.read(target, |_| true).await
    }

    async fn header(&self, target: &Permitted<Target>) -> Result<Option<Arc<Object>>, Fault> {
        self.feeds.read(target, |_| false).await
    }

    async fn select(&self, query: &Permitted<Query>) -> Result<Vec<Arc<Object>>, Fault> {
        let set = self.feeds.informers.watch(&query.kind, Filter::Everything)?;
        let resource = set.resource().await?.ok_or_else(|| Fault::not_served(&query.kind))?;
        let matches = |object: &&Arc<Object>| query.selector.matches(&object.labels);
        let mut found = Vec::new();
        for informer in set.distinct(&resource) {
            let namespace =
                query.namespace.clone().or(informer.source.namespace.clone()).filter(|_| resource.namespaced);
            if informer.source.namespace.is_none() || !resource.namespaced || informer.source.namespace == namespace {
                self.feeds.client().authorize(|| Access::to("list", &resource, namespace.clone(), None)).await?;
                informer
                    .read(|store| found.extend(store.within(namespace.as_deref()).filter(matches).cloned()))
                    .await?;
            }
        }
        if query.kind.is_bulky() { bodies(&self.feeds, resource, query, found).await } else { Ok(found) }
    }

    async fn labelled(&self, kind: &Permitted<Kind>, owner: &OwnerId) -> Result<Vec<Arc<Object>>, Fault> {
        let mut marked = marked(&self.feeds, self.feeds.informers.watch_children(kind)?, kind, owner).await?;
        marked.retain(|object| object.owner_label() == Some(owner));
        Ok(marked)
    }

    async fn amended(&self, kind: &Permitted<Kind>, owner: &OwnerId) -> Result<Vec<Arc<Object>>, Fault> {
        marked(&self.feeds, self.feeds.informers.watch(kind, Filter::Everything)?, kind, owner).await
    }
}

/// Checked one by one, so that losing the rights in one namespace stops only the subjects that reach into it.
async fn marked(view: &View, set: InformerSet, kind: &Kind, owner: &OwnerId) -> Result<Vec<Arc<Object>>, Fault> {
    let resource = set.resource().await?.ok_or_else(|| Fault::not_served(kind))?;
    let mut marked = Vec::new();
    for informer in set.distinct(&resource) {
        marked.extend(informer.read(|store| store.marked(owner)).await?);
    }
    for object in &marked {
        view.may_get(&resource, &object.key).await?;
    }
    Ok(marked)
}

async fn bodies(
    view: &View,
    resource: Arc<Resource>,
    query: &Query,
    headers: Vec<Arc<Object>>,
) -> Result<Vec<Arc<Object>>, Fault> {
    let fetch = |header: Arc<Object>| {
        let target = Target { resource: resource.clone(), key: header.key.clone() };
        async move { view.body(&target, &header).await }
    };
    let mut fetches =
        futures::stream::iter(headers.into_iter().map(fetch).collect::<Vec<_>>()).buffered(FETCHES_AT_ONCE);
    let (mut bodies, mut bytes) = (Vec::new(), 0);
    while let Some(body) = fetches.try_next().await? {
        // A body can be newer than the metadata that matched.
        if let Some(body) = body.filter(|body| query.selector.matches(&body.labels)) {
            memory::charge(body.json().len()).await?;
            bytes += body.json().len();
            bodies.push(body);
        }
        if bytes > MAX_FETCHED_BYTES {
            let (kind, limit) = (&query.kind.name, size(MAX_FETCHED_BYTES));
            return Err(Reason::LimitExceeded
                .because(format!("a select of {kind}s exceeded the limit of {limit}: narrow the selector")));
        }
    }
    Ok(bodies)
}
