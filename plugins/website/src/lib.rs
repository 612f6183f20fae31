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
    cx.ensure(children::deployment(cx));
    cx.ensure(children::service(cx));
    if let Some(ingress) = &cx.spec.ingress {
        cx.ensure(children::ingress(cx, ingress));
    }

    let deployment = cx.child(DEPLOYMENT, cx.name());
    let count = |field: &str| deployment.as_ref().and_then(|live| live["status"][field].as_u64()).unwrap_or(0);
    let (wanted, available) = (u64::from(cx.spec.replicas), count("availableReplicas"));
    cx.set_status(Status { url: url(cx), available_replicas: available });

    let current = deployment.as_ref().is_some_and(|live| children::runs_current_spec(cx, live));
    if !current || [available, count("updatedReplicas"), count("replicas")] != [wanted; 3] {
        // Not `waiting`: the plan is whole, so an Ingress that was switched off must go even while Pods are down.
        cx.set_condition("Ready", false, "RollingOut", format!("{available} of {wanted} Pods are available"));
        cx.set_condition("Reconciling", true, "RollingOut", "The Deployment is rolling out");
    }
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
