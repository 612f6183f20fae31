//! Installs a plugin's CRDs. They get no owner and are never deleted, so their objects outlive the plugin.

use std::time::Duration;

use serde_json::Value;

use super::{cache::Cache, informers::Informers};
use crate::{
    client::{Api, ApiError, Client, ErrorKind, Request, Write},
    model::{Fault, Kind, Manifest, Reason, Target, crd, marks},
};

const SERVED_WITHIN: Duration = Duration::from_secs(30);

/// Changes none of the CRDs unless the server would accept them all.
pub async fn install_crds(cache: &Cache, client: &Client, manifest: &Manifest) -> Result<(), Fault> {
    let manager = marks::crd_manager(&manifest.name);
    let write = Write::by(&manager);
    let definitions = manifest.completed_crds();

    let mut outdated = Vec::new();
    for definition in &definitions {
        let target = crd::target(definition);
        let live = client.get(&target).await.map_err(|error| refused(&target, &error))?;
        let installer = live.as_ref().and_then(|live| live.labels.get(marks::PLUGIN));
        if let Some(other) = installer.filter(|installer| *installer != manifest.name) {
            let advice = format!(
                "leave it out of this plugin, or hand it over by setting its label {} to {}",
                marks::PLUGIN,
                manifest.name
            );
            return Err(Reason::NotOwned.because(format!("{target} was installed by the plugin {other}: {advice}")));
        }
        // One that came from elsewhere, such as a chart, is never overruled.
        let force = installer.is_some();
        if !live.is_some_and(|live| live.is_untouched(&manager, definition)) {
            client
                .write(&target, Request::Apply { body: definition, force }, write.dry())
                .await
                .map_err(|error| refused(&target, &error))?;
            outdated.push((target, definition, force));
        }
    }
    for (target, definition, force) in outdated {
        client
            .write(&target, Request::Apply { body: definition, force }, write)
            .await
            .map_err(|error| refused(&target, &error))?;
        tracing::info!("installed {target}");
        cache.redefined(definition);
    }
    for definition in &definitions {
        await_served(client, &crd::target(definition), definition).await?;
    }
    Ok(())
}

/// Whether a kind that one of the plugin's own CRDs defines is not served.
pub(crate) fn has_lost_a_crd(informers: &Informers, manifest: &Manifest) -> bool {
    informers.unserved().iter().any(|kind| manifest.defines(kind))
}

/// For tests on a cluster that is someone's own: a CRD that is there already is never changed.
pub async fn install_missing_crds(client: &Client, manifest: &Manifest) -> Result<(), Fault> {
    let manager = marks::crd_manager(&manifest.name);
    for definition in manifest.completed_crds() {
        let target = crd::target(&definition);
        if client.get(&target).await.map_err(|error| refused(&target, &error))?.is_none() {
            let request = Request::Apply { body: &definition, force: false };
            client.write(&target, request, Write::by(&manager)).await.map_err(|error| refused(&target, &error))?;
            tracing::info!("installed {target}");
            await_served(client, &target, &definition).await?;
        }
    }
    Ok(())
}

fn refused(target: &Target, error: &ApiError) -> Fault {
    let fault = error.fault(format_args!("install {target}"));
    match error.kind {
        ErrorKind::NotGranted | ErrorKind::Forbidden => fault.reason.because(format!(
            "{fault}, or install `peapod inspect --crds` yourself and pass --skip-crds (crds: skip in a Plugin)"
        )),
        ErrorKind::Conflict | ErrorKind::FieldConflict => Reason::NotOwned.because(format!(
            "{fault}; update it with the tool that installed it, and pass --skip-crds (crds: skip in a Plugin)"
        )),
        ErrorKind::Invalid if error.code == Some(422) => {
            Reason::Rejected.because(format!("cannot install {target}: {}; correct the plugin's CRD", error.message))
        }
        _ => fault,
    }
}

async fn await_served(client: &Client, target: &Target, definition: &Value) -> Result<(), Fault> {
    let spec = &definition["spec"];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let versions = spec["versions"].as_array().into_iter().flatten().filter(|version| version["served"] == true);
    let kinds: Vec<Kind> = versions
        .map(|version| {
            Kind::new(&format!("{}/{}", text(&spec["group"]), text(&version["name"])), &text(&spec["names"]["kind"]))
        })
        .collect();
    let served = async {
        for kind in &kinds {
            while !matches!(client.resource(kind).await, Ok(Some(_))) {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    };
    let advice = "look for a clash of names in its status";
    tokio::time::timeout(SERVED_WITHIN, served)
        .await
        .map_err(|_| Reason::NotServed.because(format!("{target} is still not served: {advice}")))
}
