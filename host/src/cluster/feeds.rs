//! One plugin's view of the cache, and its way to the server.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Cache, Client, Filter, budget::Budget, cache::Informer};
use crate::{
    engine::{Case, Outside, World},
    execute::{Reply, Request, Server, Write},
    model::{Fault, Key, Kind, Manifest, Object, Owner, Resource, Target, rbac::Access},
    sandbox::Plugin,
};

/// Who a plugin is, and how far it sees.
#[derive(Clone)]
pub struct Scope {
    pub client: Client,
    /// Sorted, and empty for all.
    pub namespaces: Vec<Arc<str>>,
    /// Kinds that need only one watch, however many namespaces there are.
    pub cluster_scoped: HashSet<Kind>,
    pub cache_bytes: usize,
}

/// The watches that a plugin keeps open.
pub struct Feeds {
    pub(super) cache: Arc<Cache>,
    pub(super) scope: Scope,
    budget: Arc<Budget>,
    /// A kind that is only owned gains `Everything` when the plugin first looks beyond the children.
    open: Mutex<HashMap<(Kind, Filter), InformerSet>>,
}

/// The watches of one kind: one for the cluster, or one for each namespace. It is never empty.
#[derive(Clone)]
pub(super) struct InformerSet(Arc<[Arc<Informer>]>);

impl Scope {
    /// For a host that acts as the kubeconfig's user.
    pub fn of_user(client: Client, namespace: Option<&str>) -> Self {
        Self {
            client,
            namespaces: namespace.into_iter().map(Arc::from).collect(),
            cluster_scoped: HashSet::new(),
            cache_bytes: usize::MAX,
        }
    }
}

impl Feeds {
    /// Opens watches as they are asked for.
    pub fn new(cache: &Arc<Cache>, scope: Scope) -> Self {
        Self { cache: cache.clone(), budget: Budget::new(scope.cache_bytes), scope, open: Mutex::default() }
    }

    /// Opens what the manifest needs, and keeps what it can still use of the version before.
    pub fn open(cache: &Arc<Cache>, manifest: &Manifest, scope: Scope, before: Option<&Self>) -> Arc<Self> {
        let feeds = Self::new(cache, scope);
        for controller in &manifest.controllers {
            let read =
                controller.reads.iter().chain(&controller.amends).chain(&controller.removes).map(|grant| &grant.kind);
            let owned = controller.owns.iter().map(|grant| &grant.kind);
            let joined = owned.clone().filter(|kind| before.is_some_and(|before| before.has(kind, Filter::Everything)));
            read.chain(joined).chain([&controller.subjects.kind]).for_each(|kind| drop(feeds.everything(kind)));
            owned.for_each(|kind| drop(feeds.spread(kind, Filter::Children)));
        }
        Arc::new(feeds)
    }

    pub fn client(&self) -> &Client {
        &self.scope.client
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// The bytes that the plugin is charged for, and its limit.
    pub fn bytes(&self) -> (usize, usize) {
        (self.budget.used(), self.budget.limit)
    }

    /// `None` while a first list is under way, and then any watch's trouble.
    pub fn health(&self) -> Option<Result<(), Fault>> {
        let healths: Option<Vec<_>> =
            self.open.lock().values().flat_map(|spread| spread.0.iter()).map(|feed| feed.health()).collect();
        Some(healths?.into_iter().filter_map(Result::err).min_by_key(|fault| fault.message.clone()).map_or(Ok(()), Err))
    }

    pub fn unserved(&self) -> Vec<Kind> {
        self.open
            .lock()
            .iter()
            .filter(|(_, spread)| spread.0[0].is_unserved())
            .map(|((kind, _), _)| kind.clone())
            .collect()
    }

    /// The objects of a kind that the cache holds now. The listener hears of any others.
    pub fn peek(&self, kind: &Kind) -> Vec<Arc<Object>> {
        self.everything(kind).peek()
    }

    /// Likewise the children of a kind that the plugin owns, whoever's they are.
    pub fn peek_children(&self, kind: &Kind) -> Vec<Arc<Object>> {
        self.children(kind).peek()
    }

    pub fn peek_at(&self, kind: &Kind, key: &Key) -> Option<Arc<Object>> {
        self.everything(kind).covering(key.namespace.as_ref())?.peek().get(key)
    }

    /// Waits for the first list. `None` if the kind is not served.
    pub async fn list(&self, kind: &Kind) -> Result<Option<(Arc<Resource>, Vec<Key>)>, Fault> {
        let spread = self.everything(kind);
        let Some(resource) = spread.resource().await? else { return Ok(None) };
        let mut keys = Vec::new();
        for feed in spread.distinct(&resource) {
            feed.read(|store| keys.extend(store.within(None).map(|object| object.key.clone()))).await?;
        }
        Ok(Some((resource, keys)))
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
            self.read(&owner.subject, |header| declared.subjects.matches(header) || owner.holds(header)).await?;
        Ok(subject.map(|subject| Case { plugin: plugin.clone(), controller, owner, subject, world, outside }))
    }

    /// `None` if the kind is not served, or the key lies outside the scope.
    pub async fn target(&self, kind: &Kind, key: &Key) -> Result<Option<Target>, Fault> {
        let spread = self.everything(kind);
        let Some(feed) = spread.covering(key.namespace.as_ref()) else { return Ok(None) };
        Ok(feed.resource().await?.map(|resource| Target { resource, key: key.clone() }))
    }

    /// Fetches a Secret's or a ConfigMap's body only if its metadata shows that to be needed.
    pub async fn read(
        &self,
        target: &Target,
        needs_body: impl FnOnce(&Object) -> bool,
    ) -> Result<Option<Arc<Object>>, Fault> {
        self.may_get(&target.resource, &target.key).await?;
        let spread = self.everything(target.kind());
        let Some(feed) = spread.covering(target.key.namespace.as_ref()) else { return Ok(None) };
        match feed.read(|store| store.get(&target.key)).await? {
            Some(header) if !feed.has_bodies() && needs_body(&header) => {
                self.cache.body(self.client(), target, &header).await
            }
            enough => Ok(enough),
        }
    }

    pub(super) async fn may_get(&self, resource: &Resource, key: &Key) -> Result<(), Fault> {
        self.client().authorize(|| Access::to("get", resource, key.namespace.clone(), Some(key.name.clone()))).await
    }

    pub(super) fn has(&self, kind: &Kind, filter: Filter) -> bool {
        self.open.lock().contains_key(&(kind.clone(), filter))
    }

    pub(super) fn everything(&self, kind: &Kind) -> InformerSet {
        self.spread(kind, Filter::Everything)
    }

    pub(super) fn children(&self, kind: &Kind) -> InformerSet {
        self.spread(kind, if self.has(kind, Filter::Children) { Filter::Children } else { Filter::Everything })
    }

    fn spread(&self, kind: &Kind, filter: Filter) -> InformerSet {
        let join = |namespace| {
            let feed = self.cache.feed(kind, filter, namespace);
            self.budget.charge(&feed.meter);
            feed.joined();
            feed
        };
        let open = || match self.scope.namespaces.is_empty() || self.scope.cluster_scoped.contains(kind) {
            true => InformerSet([join(None)].into()),
            false => InformerSet(self.scope.namespaces.iter().cloned().map(Some).map(join).collect()),
        };
        self.open.lock().entry((kind.clone(), filter)).or_insert_with(open).clone()
    }
}

impl InformerSet {
    pub async fn resource(&self) -> Result<Option<Arc<Resource>>, Fault> {
        self.0[0].resource().await
    }

    fn peek(&self) -> Vec<Arc<Object>> {
        self.0.iter().flat_map(|feed| Vec::from_iter(feed.peek().within(None).cloned())).collect()
    }

    /// The watch that would carry an object of this namespace.
    pub fn covering(&self, namespace: Option<&Arc<str>>) -> Option<&Informer> {
        let covers =
            |feed: &&Arc<Informer>| feed.namespace.as_ref().zip(namespace).is_none_or(|(own, asked)| own == asked);
        self.0.iter().find(covers).map(|feed| &**feed)
    }

    /// Watches that carry each object once, in the order of their keys. A kind may have turned out to have no namespaces.
    pub fn distinct(&self, resource: &Resource) -> &[Arc<Informer>] {
        if resource.namespaced { &self.0 } else { &self.0[..1] }
    }
}

#[async_trait]
impl Server for Feeds {
    async fn get(&self, target: &Target) -> Reply<Option<Arc<Object>>> {
        self.client().get(target).await
    }

    async fn write(&self, target: &Target, request: Request<'_>, write: Write<'_>) -> Reply {
        self.client().write(target, request, write).await
    }

    fn learn(&self, kind: &Kind, object: &Arc<Object>, exists: bool) {
        self.cache.learn(kind, object, exists);
    }

    fn deadline(&self) -> Duration {
        self.client().deadline
    }
}
