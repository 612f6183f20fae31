//! Tells the leader that this replica answers webhooks, and which versions it has loaded.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::context::Context;
use crate::{daemon::admin::Admin, model::text::one_line};

/// It never returns. A replica that is not ready gets no requests, so no upgrade waits for it.
pub(super) async fn announce(Context { replicas, staged, .. }: &Context, admin: &Admin) {
    while !admin.is_ready() {
        sleep(Duration::from_millis(100)).await;
    }
    // This clears away the Leases of replicas that were killed.
    let _ = replicas.living().await;
    let (mut staged, mut has_warned) = (staged.subscribe(), false);
    loop {
        let loaded = staged.borrow_and_update().clone();
        let failure = replicas.renew(&loaded).await.err();
        if let Some(error) = failure.as_ref().filter(|_| !has_warned) {
            tracing::warn!("{}", one_line(&error.fault("renew this replica's Lease").message));
        }
        has_warned = failure.is_some();
        let _ = timeout(replicas.duration / 3, staged.changed()).await;
    }
}
