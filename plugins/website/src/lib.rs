//! Serves a static site with nginx.

mod api;
mod children;
#[cfg(test)]
mod tests;

use peapod_sdk::prelude::*;

use self::api::{Status, Website};

type Site = Context<Website, Status>;

plugin!(
    Controller::new(
        Crd::new("examples.peapod.dev/v1", "Website")
            .column("URL", ".status.url")
            .column("Available", ".status.availableReplicas"),
        reconcile,
    )
    .owns(CONFIG_MAP)
    .owns(SECRET)
    .owns(DEPLOYMENT)
    .owns(SERVICE)
    .owns(INGRESS)
    .reads(CONFIG_MAP)
);

fn reconcile(cx: &Site) -> Result {
    cx.ensure(children::content(cx, &files(cx)?));
    cx.ensure(children::server_config(cx));
    cx.ensure_with(children::password(cx), Update::Never);
    // Not `?`: the plan is whole, so an Ingress that was switched off must go even while Pods are down.
    cx.ready_if(cx.ensure_ready(children::deployment(cx)));
    cx.ensure(children::service(cx));
    if let Some(ingress) = &cx.spec.ingress {
        cx.ensure(children::ingress(cx, ingress));
    }

    let available = cx.child(DEPLOYMENT, cx.name()).and_then(|live| live["status"]["availableReplicas"].as_u64());
    cx.set_status(Status { url: url(cx), available_replicas: available.unwrap_or(0) });
    Ok(())
}

/// The site's files, in the shape of a ConfigMap.
fn files(cx: &Site) -> Result<Value> {
    match &cx.spec.content_from {
        Some(name) => cx.get(CONFIG_MAP, name).map(Value::from).or_wait(format!("ConfigMap {name} does not exist yet")),
        None => Ok(json!({"data": {"index.html": cx.spec.content}})),
    }
}

fn url(cx: &Site) -> String {
    match &cx.spec.ingress {
        Some(ingress) if ingress.tls_secret.is_some() => format!("https://{}", ingress.host),
        Some(ingress) => format!("http://{}", ingress.host),
        None => format!("http://{}.{}.svc", cx.name(), cx.subject.namespace().unwrap_or_default()),
    }
}
