//! The watches that all plugins share: at most two for a kind, however many plugins use it.

use std::{
    collections::HashMap,
    ops::Deref,
    sync::{Arc, Weak},
};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::AbortHandle;

use super::{Client, Filter, bodies::Bodies, watch::Watch};
use crate::execute::{Reply, Request, Server, Write};
use crate::model::{Delta, Fault, Kind, Object, Target, crd};

/// Hears of what changes in the cache. It must be quick, and must not read the cache.
pub trait Listener: Send + Sync {
    fn changed(&self, kind: &Kind, filter: Filter, delta: &Delta);
    /// The kind began or ceased to be served or readable.
    fn availability_changed(&self, kind: &Kind);
}

pub struct Cache {
    pub(super) client: Client,
    pub(super) namespace: Option<Arc<str>>,
    listener: Arc<dyn Listener>,
    feeds: Mutex<HashMap<(Kind, Filter), Weak<Feed>>>,
    bodies: Mutex<Bodies>,
}

/// A running watch. It stops when the last plugin that uses it lets go.
pub struct Feed {
    watch: Arc<Watch>,
    task: AbortHandle,
}

impl Deref for Feed {
    type Target = Watch;

    fn deref(&self) -> &Watch {
        &self.watch
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Cache {
    pub fn new(client: Client, namespace: Option<Arc<str>>, listener: Arc<dyn Listener>) -> Arc<Self> {
        Arc::new(Self { client, namespace, listener, feeds: Mutex::default(), bodies: Mutex::default() })
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub(super) fn feed(&self, kind: &Kind, filter: Filter) -> Arc<Feed> {
        let mut feeds = self.feeds.lock();
        if let Some(feed) = feeds.get(&(kind.clone(), filter)).and_then(Weak::upgrade) {
            return feed;
        }
        let watch = Arc::new(Watch::new(kind.clone(), filter, self.listener.clone()));
        let (running, client, namespace) = (watch.clone(), self.client.clone(), self.namespace.clone());
        let task =
            self.client.threads.spawn(async move { running.run(&client, namespace.as_deref()).await }).abort_handle();
        let feed = Arc::new(Feed { watch, task });
        feeds.retain(|_, feed| feed.strong_count() > 0);
        feeds.insert((kind.clone(), filter), Arc::downgrade(&feed));
        feed
    }

    pub fn redefined(&self, definition: &Value) {
        let feeds: Vec<_> = self
            .feeds
            .lock()
            .iter()
            .filter(|((kind, _), _)| crd::defines(definition, kind))
            .filter_map(|(_, feed)| feed.upgrade())
            .collect();
        feeds.iter().for_each(|feed| feed.redefined());
    }

    /// The whole of an object of which the watch carries only the metadata.
    pub(super) async fn body(&self, target: &Target, header: &Object) -> Result<Option<Arc<Object>>, Fault> {
        let child = self.running(target.kind(), Filter::Children).and_then(|feed| feed.peek().get(&target.key));
        if let Some(body) =
            child.filter(|child| child.is_same_version(header)).or_else(|| self.bodies.lock().get(header))
        {
            return Ok(Some(body));
        }
        let body = self.client.get(target).await.map_err(|failure| failure.fault(format_args!("read {target}")))?;
        body.iter().for_each(|body| self.bodies.lock().insert(body.clone()));
        Ok(body)
    }

    fn running(&self, kind: &Kind, filter: Filter) -> Option<Arc<Feed>> {
        self.feeds.lock().get(&(kind.clone(), filter))?.upgrade()
    }
}

#[async_trait]
impl Server for Cache {
    async fn get(&self, target: &Target) -> Reply<Option<Arc<Object>>> {
        self.client.get(target).await
    }

    async fn write(&self, target: &Target, request: Request<'_>, write: Write<'_>) -> Reply {
        self.client.write(target, request, write).await
    }

    /// Shows the result of a write, or of a live read, to every reader at once.
    fn learn(&self, kind: &Kind, object: &Arc<Object>, exists: bool) {
        for feed in [Filter::Children, Filter::Everything].into_iter().filter_map(|filter| self.running(kind, filter)) {
            feed.wrote(object, exists);
        }
    }
}
