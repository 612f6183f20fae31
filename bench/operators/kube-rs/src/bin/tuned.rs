//! As an expert would: only edits and drift bring a reconcile, and only a difference brings a write.

use std::{future::ready, sync::Arc};

use futures::{Stream, StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{
    Api, Client, ResourceExt,
    runtime::{
        Controller, WatchStreamExt, controller,
        controller::Action,
        predicates,
        reflector::{ObjectRef, Store, store},
        watcher::{self, Event, watcher},
    },
};
use kube_rs_peer::{MANAGED_BY, MANAGER, Namespaced, Status, Widget, apply, quickly, retry};

struct Context {
    client: Client,
    config_maps: Store<ConfigMap>,
    secrets: Store<Secret>,
}

trait Child: Namespaced + Send + Sync + 'static {
    fn wanted(widget: &Widget) -> Self;
    fn has_data_of(&self, other: &Self) -> bool;

    fn equals(&self, other: &Self) -> bool {
        self.has_data_of(other) && self.owner_references() == other.owner_references()
    }
}

impl Child for ConfigMap {
    fn wanted(widget: &Widget) -> Self {
        widget.config_map()
    }

    fn has_data_of(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

impl Child for Secret {
    fn wanted(widget: &Widget) -> Self {
        widget.secret()
    }

    fn has_data_of(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

async fn ensure<K: Child>(client: &Client, cache: &Store<K>, widget: &Widget) -> kube::Result<()> {
    let (wanted, _) = (K::wanted(widget), cache.wait_until_ready().await);
    match cache.get(&ObjectRef::from_obj(&wanted)) {
        Some(live) if live.equals(&wanted) => Ok(()),
        _ => apply(client, &wanted, quickly()).await,
    }
}

async fn reconcile(widget: Arc<Widget>, cx: Arc<Context>) -> kube::Result<Action> {
    ensure(&cx.client, &cx.config_maps, &widget).await?;
    ensure(&cx.client, &cx.secrets, &widget).await?;
    let status = Status::ready(&*widget, &widget.spec.message);
    if widget.status.as_ref() != Some(&status) {
        status.write(&cx.client, &*widget).await?;
    }
    Ok(Action::await_change())
}

/// A cache of this operator's children of one kind, and those of them that are deleted or drift.
fn follow<K: Child>(
    client: &Client,
    widgets: Store<Widget>,
) -> (Store<K>, impl Stream<Item = watcher::Result<K>> + Send + use<K>) {
    let has_drifted = move |child: &K| {
        let owner = ObjectRef::new(&child.name_any()).within(&child.namespace().unwrap_or_default());
        widgets.get(&owner).is_some_and(|widget| !child.equals(&K::wanted(&widget)))
    };
    let (cache, writer) = store();
    let own = watcher::Config::default().labels(&format!("{MANAGED_BY}={MANAGER}"));
    let events = watcher(Api::<K>::all(client.clone()), own).default_backoff();
    let cached = events.modify(|child| child.meta_mut().managed_fields = None).reflect(writer);
    let telling = cached.try_filter(move |event| match event {
        Event::Apply(child) | Event::InitApply(child) => ready(has_drifted(child)),
        _ => ready(true),
    });
    (cache, telling.touched_objects())
}

#[tokio::main]
async fn main() -> kube::Result<()> {
    let client = Client::try_default().await?;
    let (widgets, writer) = store();
    let edits = watcher(Api::<Widget>::all(client.clone()), watcher::Config::default())
        .default_backoff()
        .modify(|widget| widget.metadata.managed_fields = None)
        .reflect(writer)
        .applied_objects()
        .predicate_filter(predicates::generation, Default::default());
    let (config_maps, config_map_drift) = follow(&client, widgets.clone());
    let (secrets, secret_drift) = follow(&client, widgets.clone());
    Controller::for_stream(edits, widgets)
        .owns_stream(config_map_drift)
        .owns_stream(secret_drift)
        .with_config(controller::Config::default().concurrency(16))
        .run(reconcile, retry, Arc::new(Context { client, config_maps, secrets }))
        .for_each(|_| async {})
        .await;
    Ok(())
}
