//! Clears the way for a CRD that drops a version.
//!
//! `managedFields` name the version that each manager wrote in. Once that has gone, the server fails every apply to the
//! object, and erases all its managers on any other write.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::time::sleep;

use super::{apply::amend, objects::Objects};
use crate::{
    client::{Client, ErrorKind, Managed},
    model::{Fault, Kind, Manifest, Reason, Target, crd, marks, rbac::Access, webhooks::Endpoint},
};

/// For the writes that were under way when the version stopped being served.
const SETTLE: Duration = Duration::from_secs(2);

/// Stops serving the versions that `manifest` lacks, and moves their managers to one that stays.
pub(super) async fn retire(client: &Client, manifest: &Manifest, target: &Target, live: &Value) -> Result<(), Fault> {
    let kinds = crd::versions(live).map(|(resource, _)| resource.kind);
    let dropped = Vec::from_iter(kinds.filter(|kind| !manifest.has_version(kind)));
    let mut staying = Vec::from_iter(crd::versions_that_are(live, "served").map(|(resource, _)| resource));
    staying.retain(|resource| manifest.has_version(&resource.kind));
    let heir = staying.into_iter().max_by_key(|resource| crd::has_stored(live, resource.kind.version()));
    let Some((first, heir)) = dropped.first().zip(heir.map(Arc::new)) else { return Ok(()) };

    let objects = Objects { client, resource: &heir, namespaces: &[] };
    let needed = ["list", "patch"].map(|verb| Access::to(verb, &heir, None, None));
    if let Some(lacking) = client.lacks(&needed).await?.first() {
        let message =
            format!("to retire {first}, the plugin's account must {lacking}: grant list and patch for this upgrade");
        // A plugin that never converted was never asked for these rights.
        if Endpoint::of_crd(live, &manifest.name).is_none() {
            tracing::warn!("{message}, or objects that were written in that version may lose their managedFields");
            return Ok(());
        }
        return Err(Reason::Forbidden.because(message));
    }
    let manager = marks::crd_manager(&manifest.name);
    let unserved = amend(client, target, &manager, |definition| {
        let versions = definition.pointer_mut("/spec/versions").and_then(Value::as_array_mut).into_iter().flatten();
        let is_dropped = |version: &&mut Value| dropped.iter().any(|kind| version["name"] == kind.version());
        versions.filter(is_dropped).for_each(|version| version["served"] = false.into());
    });
    unserved.await.map_err(|error| error.fault(format_args!("stop serving {first}")))?;
    tracing::info!("moving the field managers of {} to {}", heir.kind.name, heir.kind.version());
    sleep(SETTLE).await;

    // Until a whole pass finds none, since a patch gives way to anyone else's write.
    let failed = |fault: Fault| {
        Reason::Unavailable.because(format!("{first} is no longer served, but cannot be removed yet: {fault}"))
    };
    while move_managers(&objects, &dropped, &manager).await.map_err(failed)? {}
    Ok(())
}

/// Returns whether another pass is needed.
async fn move_managers(objects: &Objects<'_>, dropped: &[Kind], manager: &str) -> Result<bool, Fault> {
    let is_dropped = |api_version: &str| dropped.iter().any(|kind| *kind.api_version == *api_version);
    let (kind, mut next, mut result) = (&objects.resource.kind, None, Ok(false));
    loop {
        let page = match objects.everywhere().managed_page(next).await {
            Err(error) if error.kind == ErrorKind::Expired => return result.and(Ok(true)),
            page => page.map_err(|error| error.fault(format_args!("list {kind}")))?,
        };
        for Managed { object, fields } in page.objects {
            let Some(moved) = fields.moved(is_dropped, &kind.api_version, &object.value()) else { continue };
            let patched = objects.patch_metadata(&object, json!({"managedFields": moved}), manager).await;
            result = result.and(
                patched.map(|()| true).map_err(|error| error.fault(format_args!("patch {} {}", kind.name, object.key))),
            );
            if result.as_ref().is_err_and(|fault| fault.reason == Reason::Unavailable) {
                return result;
            }
        }
        let Some(following) = page.next else { return result };
        next = Some(following);
    }
}
