//! The cluster as one plugin's account sees it: reads come from its informers, and writes go to the server.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;

use super::informers::{Filter, Informers};
use crate::{
    client::{Api, ApiResult, Cached, Client, Managed, Request, Write},
    engine::{Case, Outside, World},
    model::{Fault, Key, Kind, Object, Owner, Resource, Target, rbac::Access},
    sandbox::Plugin,
};

pub struct View {
    pub(crate) informers: Arc<Informers>,
    client: Client,
}

impl View {
    /// `client` is that of the informers' scope, perhaps bound to a term.
    pub(crate) fn over(informers: Arc<Informers>, client: Client) -> Self {
        Self { informers, client }
    }

    pub(crate) fn of(informers: Arc<Informers>) -> Self {
        Self { client: informers.scope.client.clone(), informers }
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Empty for all.
    pub(crate) fn namespaces(&self) -> &[Arc<str>] {
        &self.informers.scope.namespaces
    }

    /// Waits for the first list. `None` if the kind is not served.
    pub async fn list(&self, kind: &Kind) -> Result<Option<(Arc<Resource>, Vec<Key>)>, Fault> {
        let set = self.informers.watch(kind, Filter::Everything)?;
        let Some(resource) = set.resource().await? else { return Ok(None) };
        let mut keys = Vec::new();
        for informer in set.distinct(&resource) {
            informer.read(|store| keys.extend(store.within(None).map(|object| object.key.clone()))).await?;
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
        let Some((owner, subject)) = self.subject(plugin, controller, subject).await? else { return Ok(None) };
        Ok(Some(Case { plugin: plugin.clone(), controller, owner, subject, world, outside }))
    }

    /// `None` if it does not exist.
    pub(crate) async fn subject(
        &self,
        plugin: &Plugin,
        controller: usize,
        target: Target,
    ) -> Result<Option<(Owner, Arc<Object>)>, Fault> {
        let declared = &plugin.manifest.controllers[controller];
        let owner = Owner::new(&plugin.manifest.name, &declared.name, target);
        let is_its_business = |header: &Object| declared.subjects.matches(header) || owner.holds(header);
        Ok(self.read(&owner.subject, is_its_business).await?.map(|subject| (owner, subject)))
    }

    /// `None` if the kind is not served, or the key lies outside the scope.
    pub async fn target(&self, kind: &Kind, key: &Key) -> Result<Option<Target>, Fault> {
        let set = self.informers.watch(kind, Filter::Everything)?;
        let Some(informer) = set.covering(key) else { return Ok(None) };
        Ok(informer.resource().await?.map(|resource| Target { resource, key: key.clone() }))
    }

    /// Fetches a Secret's or a ConfigMap's body only if its metadata shows that to be needed.
    pub async fn read(
        &self,
        target: &Target,
        needs_body: impl FnOnce(&Object) -> bool,
    ) -> Result<Option<Arc<Object>>, Fault> {
        self.may_get(&target.resource, &target.key).await?;
        let set = self.informers.watch(target.kind(), Filter::Everything)?;
        let Some(informer) = set.covering(&target.key) else { return Ok(None) };
        match informer.read(|store| store.get(&target.key)).await? {
            Some(header) if informer.source.metadata_only && needs_body(&header) => self.body(target, &header).await,
            enough => Ok(enough),
        }
    }

    pub(super) async fn body(&self, target: &Target, header: &Object) -> Result<Option<Arc<Object>>, Fault> {
        self.informers.cache.body(&self.client, target, header).await
    }

    pub(super) async fn may_get(&self, resource: &Resource, key: &Key) -> Result<(), Fault> {
        self.client.authorize(|| Access::to("get", resource, key.namespace.clone(), Some(key.name.clone()))).await
    }
}

#[async_trait]
impl Api for View {
    async fn get(&self, target: &Target) -> ApiResult<Option<Arc<Object>>> {
        self.client.get(target).await
    }

    async fn get_managed(&self, target: &Target) -> ApiResult<Option<Managed>> {
        self.client.get_managed(target).await
    }

    async fn write(&self, target: &Target, request: Request<'_>, write: Write<'_>) -> ApiResult {
        self.client.write(target, request, write).await
    }

    fn learn(&self, kind: &Kind, object: &Arc<Object>, exists: bool) {
        self.informers.cache.learn(kind, object, exists);
    }

    fn cached(&self, target: &Target) -> Cached {
        self.informers.cached(target.kind(), &target.key)
    }

    fn check_active(&self) -> ApiResult<()> {
        self.client.check_active()
    }

    fn check_namespace(&self, target: &Target) -> ApiResult<()> {
        self.client.check_namespace(target)
    }

    fn timeout(&self) -> Duration {
        self.client.timeout()
    }
}
