//! The watches that all plugins share: at most two for a kind and a namespace, however many plugins use it.

use std::{
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::AbortHandle;

use super::{Client, Filter, bodies::Bodies, watch::Watch};
use crate::{
    execute::Server,
    model::{Delta, Fault, Kind, Object, Target, crd},
};

/// Hears of what changes in the cache. It must be quick, and must not read the cache.
pub trait Listener: Send + Sync {
    fn changed(&self, kind: &Kind, filter: Filter, delta: &Delta);
    /// The kind began or ceased to be served or readable.
    fn availability_changed(&self, kind: &Kind);
}

pub struct Cache {
    /// The host's own.
    client: Client,
    listener: Arc<dyn Listener>,
    feeds: Mutex<HashMap<Kind, Vec<Weak<Informer>>>>,
    bodies: Mutex<Bodies>,
}

/// A running watch. It stops when the last plugin that uses it lets go.
pub struct Informer {
    watch: Arc<Watch>,
    task: AbortHandle,
}

impl Deref for Informer {
    type Target = Watch;

    fn deref(&self) -> &Watch {
        &self.watch
    }
}

impl Drop for Informer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Cache {
    pub fn new(client: Client, listener: Arc<dyn Listener>) -> Arc<Self> {
        Arc::new(Self { client, listener, feeds: Mutex::default(), bodies: Mutex::default() })
    }

    pub(super) fn feed(&self, kind: &Kind, filter: Filter, namespace: Option<Arc<str>>) -> Arc<Informer> {
        let mut feeds = self.feeds.lock();
        let feeds = feeds.entry(kind.clone()).or_default();
        feeds.retain(|feed| feed.strong_count() > 0);
        if let Some(feed) =
            feeds.iter().filter_map(Weak::upgrade).find(|feed| feed.filter == filter && feed.namespace == namespace)
        {
            return feed;
        }
        let watch = Arc::new(Watch::new(kind.clone(), filter, namespace, self.listener.clone()));
        let (running, client) = (watch.clone(), self.client.clone());
        let task = self.client.threads.spawn(async move { running.run(&client).await }).abort_handle();
        let feed = Arc::new(Informer { watch, task });
        feeds.push(Arc::downgrade(&feed));
        feed
    }

    /// Lists every kind again, for a host that takes over: a watch that lags would hide the last leader's writes.
    pub fn doubt(&self) {
        self.feeds.lock().values().flatten().filter_map(Weak::upgrade).for_each(|feed| feed.doubt());
    }

    pub(super) fn redefined(&self, definition: &Value) {
        let feeds = self.feeds.lock();
        let affected = feeds.iter().filter(|(kind, _)| crd::defines(definition, kind)).flat_map(|(_, feeds)| feeds);
        affected.filter_map(Weak::upgrade).for_each(|feed| feed.redefined());
    }

    /// The whole of an object of which the watch carries only the metadata. `reader` must be allowed to see it.
    pub(super) async fn body(
        &self,
        reader: &Client,
        target: &Target,
        header: &Object,
    ) -> Result<Option<Arc<Object>>, Fault> {
        let whole = self.running(target.kind()).into_iter().filter(|feed| feed.has_bodies());
        let child = whole.filter_map(|feed| feed.peek().get(&target.key)).find(|child| child.is_same_version(header));
        if let Some(body) = child.or_else(|| self.bodies.lock().get(header)) {
            return Ok(Some(body));
        }
        let body = reader.get(target).await.map_err(|failure| failure.fault(format_args!("read {target}")))?;
        body.iter().for_each(|body| self.bodies.lock().insert(body.clone()));
        Ok(body)
    }

    /// Shows the result of a write, or of a live read, to every reader at once.
    pub(super) fn learn(&self, kind: &Kind, object: &Arc<Object>, exists: bool) {
        self.running(kind).iter().for_each(|feed| feed.wrote(object, exists));
    }

    fn running(&self, kind: &Kind) -> Vec<Arc<Informer>> {
        self.feeds.lock().get(kind).into_iter().flatten().filter_map(Weak::upgrade).collect()
    }
}
