//! One plugin's view of the cache.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;

use super::{Cache, Filter, cache::Feed};
use crate::{
    engine::{Case, Outside, Permitted, Query, Read, World},
    model::{Fault, Key, Kind, Manifest, Object, Owner, OwnerId, Reason, Resource, Target, text::size},
    sandbox::Plugin,
};

const FETCHES_AT_ONCE: usize = 8;
const MAX_FETCHED_BYTES: usize = 64 << 20;

/// The watches that a plugin keeps open.
pub struct Feeds {
    cache: Arc<Cache>,
    children: HashMap<Kind, Arc<Feed>>,
    /// A kind that is only owned joins when the plugin first looks beyond the children.
    everything: Mutex<HashMap<Kind, Arc<Feed>>>,
}

impl Feeds {
    /// Opens what the manifest needs, and keeps what it can still use of the version before.
    pub fn open(cache: &Arc<Cache>, manifest: &Manifest, before: Option<&Self>) -> Arc<Self> {
        let (mut children, mut everything) = (HashMap::new(), HashMap::new());
        for controller in &manifest.controllers {
            let read =
                controller.reads.iter().chain(&controller.amends).chain(&controller.removes).map(|grant| &grant.kind);
            let owned = controller.owns.iter().map(|grant| &grant.kind);
            let joined =
                owned.clone().filter(|kind| before.is_some_and(|before| before.everything.lock().contains_key(kind)));
            for kind in read.chain(joined).chain([&controller.subjects.kind]) {
                everything.insert(kind.clone(), cache.feed(kind, Filter::Everything));
            }
            children.extend(owned.map(|kind| (kind.clone(), cache.feed(kind, Filter::Children))));
        }
        Arc::new(Self { cache: cache.clone(), children, everything: Mutex::new(everything) })
    }

    /// The objects of a kind that the cache holds now. The listener hears of any others.
    pub fn keys(&self, kind: &Kind) -> Vec<Key> {
        self.everything(kind).peek().within(None).map(|object| object.key.clone()).collect()
    }

    /// Waits for the first list. `None` if the kind is not served.
    pub async fn list(&self, kind: &Kind) -> Result<Option<(Arc<Resource>, Vec<Key>)>, Fault> {
        let feed = self.everything(kind);
        let Some(resource) = feed.resource().await? else { return Ok(None) };
        feed.read(|_| ()).await?;
        Ok(Some((resource, self.keys(kind))))
    }

    /// `None` if the subject does not exist.
    pub async fn case(
        &self,
        plugin: &Arc<Plugin>,
        controller: usize,
        subject: Target,
        world: Arc<dyn World>,
        outside: Arc<dyn Outside>,
    ) -> Result<Option<Case>, Fault> {
        let declared = &plugin.manifest.controllers[controller];
        let owner = Owner::new(&plugin.manifest.name, &declared.name, subject);
        let subject =
            self.get(&owner.subject, |header| declared.subjects.matches(header) || owner.holds(header)).await?;
        Ok(subject.map(|subject| Case { plugin: plugin.clone(), controller, owner, subject, world, outside }))
    }

    pub async fn target(&self, kind: &Kind, key: &Key) -> Result<Option<Target>, Fault> {
        Ok(self.everything(kind).resource().await?.map(|resource| Target { resource, key: key.clone() }))
    }

    /// Fetches a Secret's or a ConfigMap's body only if its metadata shows that to be needed.
    async fn get(
        &self,
        target: &Target,
        needs_body: impl FnOnce(&Object) -> bool,
    ) -> Result<Option<Arc<Object>>, Fault> {
        let feed = self.everything(target.kind());
        match feed.read(|store| store.get(&target.key)).await? {
            Some(header) if !feed.has_bodies() && needs_body(&header) => self.cache.body(target, &header).await,
            enough => Ok(enough),
        }
    }

    fn everything(&self, kind: &Kind) -> Arc<Feed> {
        self.everything.lock().entry(kind.clone()).or_insert_with(|| self.cache.feed(kind, Filter::Everything)).clone()
    }

    fn children(&self, kind: &Kind) -> Arc<Feed> {
        self.children.get(kind).cloned().unwrap_or_else(|| self.everything(kind))
    }
}

/// The cluster as one call sees it.
pub struct LiveWorld<F> {
    pub feeds: Arc<Feeds>,
    pub on_read: F,
}

#[async_trait]
impl<F: Fn(&Read) + Send + Sync> World for LiveWorld<F> {
    fn namespace(&self) -> Option<&str> {
        self.feeds.cache.namespace.as_deref()
    }

    fn track(&self, read: &Read) {
        (self.on_read)(read);
    }

    async fn resource(&self, kind: &Kind) -> Result<Option<Arc<Resource>>, Fault> {
        self.feeds.children(kind).resource().await
    }

    async fn get(&self, target: &Permitted<Target>) -> Result<Option<Arc<Object>>, Fault> {
        if !self.feeds.everything.lock().contains_key(target.kind())
            && let Some(child) = self.feeds.children(target.kind()).read(|store| store.get(&target.key)).await?
        {
            return Ok(Some(child));
        }
        self.feeds.get(target, |_| true).await
    }

    async fn header(&self, target: &Permitted<Target>) -> Result<Option<Arc<Object>>, Fault> {
        self.feeds.get(target, |_| false).await
    }

    async fn select(&self, query: &Permitted<Query>) -> Result<Vec<Arc<Object>>, Fault> {
        let feed = self.feeds.everything(&query.kind);
        let matches = |object: &&Arc<Object>| query.selector.matches(&object.labels);
        let found: Vec<_> =
            feed.read(|store| store.within(query.namespace.as_deref()).filter(matches).cloned().collect()).await?;
        let Some(resource) = feed.resource().await?.filter(|_| !feed.has_bodies()) else { return Ok(found) };

        let fetch = |header: Arc<Object>| {
            let target = Target { resource: resource.clone(), key: header.key.clone() };
            async move { self.feeds.cache.body(&target, &header).await }
        };
        let mut fetches =
            futures::stream::iter(found.into_iter().map(fetch).collect::<Vec<_>>()).buffered(FETCHES_AT_ONCE);
        let (mut bodies, mut bytes) = (Vec::new(), 0);
        while let Some(body) = fetches.try_next().await? {
            // A body can be newer than the metadata that matched.
            bodies.extend(body.filter(|body| matches(&body)).inspect(|body| bytes += body.json().len()));
            if bytes > MAX_FETCHED_BYTES {
                let (kind, limit) = (&query.kind.name, size(MAX_FETCHED_BYTES));
                return Err(Reason::LimitExceeded
                    .because(format!("a select of {kind}s exceeded the limit of {limit}: narrow the selector")));
            }
        }
        Ok(bodies)
    }

    async fn labelled(&self, kind: &Permitted<Kind>, owner: &OwnerId) -> Result<Vec<Arc<Object>>, Fault> {
        self.feeds
            .children(kind)
            .read(|store| {
                store.marked(owner).into_iter().filter(|object| object.owner_label() == Some(owner)).collect()
            })
            .await
    }

    async fn amended(&self, kind: &Permitted<Kind>, owner: &OwnerId) -> Result<Vec<Arc<Object>>, Fault> {
        self.feeds.everything(kind).read(|store| store.marked(owner)).await
    }
}
