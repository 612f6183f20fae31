//! As tutorials teach: every event brings a reconcile, and every reconcile applies everything.

use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{
    Api, Client,
    api::PatchParams,
    runtime::{Controller, controller::Action, watcher::Config},
};
use kube_rs_peer::{MANAGER, Status, Widget, apply, retry};

async fn reconcile(widget: Arc<Widget>, client: Arc<Client>) -> kube::Result<Action> {
    apply(&client, &widget.config_map(), PatchParams::apply(MANAGER).force()).await?;
    apply(&client, &widget.secret(), PatchParams::apply(MANAGER).force()).await?;
    Status::ready(&*widget, &widget.spec.message).write(&client, &*widget).await?;
    Ok(Action::await_change())
}

#[tokio::main]
async fn main() -> kube::Result<()> {
    let client = Client::try_default().await?;
    Controller::new(Api::<Widget>::all(client.clone()), Config::default())
        .owns(Api::<ConfigMap>::all(client.clone()), Config::default())
        .owns(Api::<Secret>::all(client.clone()), Config::default())
        .run(reconcile, retry, Arc::new(client))
        .for_each(|_| async {})
        .await;
    Ok(())
}
