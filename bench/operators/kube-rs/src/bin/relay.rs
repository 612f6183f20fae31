//! Passes a message on to the next operator of a ring. It does not watch what it writes, which spares it work.

use std::sync::Arc;

use futures::StreamExt;
use kube::{
    Api, Client, CustomResource,
    runtime::{Controller, WatchStreamExt, controller::Action, predicates, reflector::store, watcher},
};
use kube_rs_peer::{Status, apply, child_of, quickly, retry};
use serde::{Deserialize, Serialize};

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize)]
#[kube(group = "self0000.bench.test", version = "v1", kind = "Relay", namespaced)]
#[kube(status = "Status", schema = "disabled")]
struct Spec {
    message: String,
    hops: u32,
}

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize)]
#[kube(group = "next0000.bench.test", version = "v1", kind = "Relay", root = "Next", namespaced)]
#[kube(schema = "disabled")]
struct NextSpec {
    message: String,
    hops: u32,
}

async fn reconcile(relay: Arc<Relay>, client: Arc<Client>) -> kube::Result<Action> {
    if let Some(hops) = relay.spec.hops.checked_sub(1) {
        let spec = NextSpec { message: relay.spec.message.clone(), hops };
        apply(&client, &Next { metadata: child_of(&*relay), spec }, quickly()).await?;
    }
    Status::ready(&*relay, &relay.spec.message).write(&client, &*relay).await?;
    Ok(Action::await_change())
}

#[tokio::main]
async fn main() -> kube::Result<()> {
    let client = Client::try_default().await?;
    let (relays, writer) = store();
    let edits = watcher(Api::<Relay>::all(client.clone()), watcher::Config::default())
        .default_backoff()
        .reflect(writer)
        .applied_objects()
        .predicate_filter(predicates::generation, Default::default());
    Controller::for_stream(edits, relays).run(reconcile, retry, Arc::new(client)).for_each(|_| async {}).await;
    Ok(())
}
