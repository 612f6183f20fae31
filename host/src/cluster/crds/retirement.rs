//! Clears the way for a CRD that drops a version.
//!
//! `managedFields` name the version that each manager wrote in. Once that has gone, the server fails every apply to the
//! object, and erases all its managers on any other write.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::time::sleep;

use super::{amend, objects::Objects};
use crate::{
    client::{ApiResult, Client, ErrorKind, Managed},
    model::{Manifest, Target, crd, marks, webhooks::Endpoint},
};

/// For the writes that were under way when the version stopped being served.
const SETTLE: Duration = Duration::from_secs(2);

/// Stops serving the versions that `manifest` lacks, and moves their managers to one that stays.
pub(super) async fn retire(
    client: &Client,
    manifest: &Manifest,
    namespaces: &[Arc<str>],
    target: &Target,
    live: &Value,
) -> ApiResult<()> {
    let kinds = crd::versions(live).map(|(resource, _)| resource.kind);
    let dropped = Vec::from_iter(kinds.filter(|kind| !manifest.has_version(kind)));
    let mut staying = Vec::from_iter(crd::versions_that_are(live, "served").map(|(resource, _)| resource));
    staying.retain(|resource| manifest.has_version(&resource.kind));
    let heir = staying.into_iter().max_by_key(|resource| crd::has_stored(live, resource.kind.version()));
    let is_needed = !dropped.is_empty() && Endpoint::of_crd(live, &manifest.name).is_some();
    let Some(heir) = heir.filter(|_| is_needed).map(Arc::new) else { return Ok(()) };

    let manager = marks::crd_manager(&manifest.name);
    amend(client, target, &manager, |definition| {
        let versions = definition.pointer_mut("/spec/versions").and_then(Value::as_array_mut).into_iter().flatten();
        let is_dropped = |version: &&mut Value| dropped.iter().any(|kind| version["name"] == kind.version());
        versions.filter(is_dropped).for_each(|version| version["served"] = false.into());
    })
    .await?;
    tracing::info!("moving the field managers of {} to {}", heir.kind.name, heir.kind.version());
    sleep(SETTLE).await;

    let objects = Objects { client, resource: &heir, namespaces };
    let is_dropped = |api_version: &str| dropped.iter().any(|kind| *kind.api_version == *api_version);
    for collection in objects.collections().await? {
        // Until a whole pass finds none, since a patch gives way to anyone else's write.
        let (mut next, mut has_found_any) = (None, false);
        loop {
            let page = match collection.managed_page(next).await {
                Err(error) if error.kind == ErrorKind::Expired => {
                    next = None;
                    continue;
                }
                page => page?,
            };
            for Managed { object, fields } in page.objects {
                if let Some(moved) = fields.moved(is_dropped, &heir.kind.api_version, &object.value()) {
                    objects.patch_metadata(&object, json!({"managedFields": moved}), &manager).await?;
                    has_found_any = true;
                }
            }
            next = page.next;
            if next.is_none() && !std::mem::take(&mut has_found_any) {
                break;
            }
        }
    }
    Ok(())
}
