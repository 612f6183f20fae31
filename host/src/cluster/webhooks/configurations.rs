//! A plugin's webhook configurations. Whoever can write one can do anything, so a host that serves Plugins only checks them.

use serde_json::{Value, json};

use crate::{
    client::{Api, ApiResult, Client, ErrorKind, Request, Write, metadata_patch, optional},
    model::{
        Fault, Object, Reason, Target,
        json::agrees,
        schema::list,
        webhooks::{Endpoint, Registration, Stage},
    },
};

const MANAGER: &str = "peapod";

/// For a host that acts as the kubeconfig's user.
pub async fn register(client: &Client, registration: &Registration<'_>) -> Result<(), Fault> {
    for (stage, configuration) in registration.configurations() {
        let target = Registration::target(&registration.name, stage);
        let written = match &configuration {
            Some(body) => {
                client.write(&target, Request::Apply { body, force: true }, Write::by(MANAGER)).await.map(drop)
            }
            None => delete(client, &target).await,
        };
        written.map_err(|error| error.fault(format_args!("register {target}")))?;
    }
    Ok(())
}

pub async fn unregister(client: &Client, name: &str) -> Result<(), Fault> {
    for target in [Stage::Mutate, Stage::Validate].map(|stage| Registration::target(name, stage)) {
        delete(client, &target).await.map_err(|error| error.fault(format_args!("delete {target}")))?;
    }
    Ok(())
}

async fn delete(client: &Client, target: &Target) -> ApiResult<()> {
    if let Some(live) = client.get(target).await? {
        optional(
            client.write(target, Request::Delete { uid: &live.uid, grace_seconds: None }, Write::by(MANAGER)).await,
        )?;
    }
    Ok(())
}

/// Says what keeps the API server from calling every webhook here. It fills the authority in, if it has been allowed to.
pub async fn check_registration(client: &Client, registration: &Registration<'_>) -> Result<Option<String>, Fault> {
    for (stage, wanted) in registration.configurations() {
        let (Some(wanted), target) = (wanted, Registration::target(&registration.name, stage)) else { continue };
        let live = client.get(&target).await.map_err(|error| error.fault(format_args!("read {target}")))?;
        let Some(live) = live else { return Ok(Some(format!("{target} does not exist"))) };
        let mut webhooks = live.value()["webhooks"].take();
        let mut lacks_authority = false;
        for wanted in list(&wanted["webhooks"]) {
            let found = webhooks.as_array_mut().into_iter().flatten().find(|live| live["name"] == wanted["name"]);
            let Some(found) = found.filter(|found| leads_here(wanted, found)) else {
                return Ok(Some(format!("{target} lacks the webhook {} as this host serves it", wanted["name"])));
            };
            if Endpoint::parse(&found["clientConfig"])
                .is_none_or(|(given, _)| !registration.endpoint.is_reached_by(&given))
            {
                found["clientConfig"]["caBundle"] = wanted["clientConfig"]["caBundle"].clone();
                lacks_authority = true;
            }
        }
        if lacks_authority && !inject(client, &target, &live, webhooks).await? {
            return Ok(Some(format!("{target} lacks this host's certificate authority")));
        }
    }
    Ok(None)
}

/// Selectors, timeouts and the failure policy are the administrator's to change.
fn leads_here(wanted: &Value, live: &Value) -> bool {
    let place =
        |webhook: &Value| Endpoint::parse(&webhook["clientConfig"]).map(|(endpoint, path)| (endpoint.address, path));
    place(wanted) == place(live) && agrees(&wanted["rules"], &live["rules"])
}

/// False if RBAC does not grant it.
async fn inject(client: &Client, target: &Target, live: &Object, webhooks: Value) -> Result<bool, Fault> {
    let mut patch = metadata_patch(live, json!({}));
    patch["webhooks"] = webhooks;
    match client.write(target, Request::Merge(&patch), Write::by(MANAGER)).await {
        Ok(_) => tracing::info!("put the certificate authority into {target}"),
        Err(error) if error.kind == ErrorKind::NotGranted => return Ok(false),
        Err(error) => return Err(Reason::Unavailable.because(error.fault(format_args!("update {target}")).message)),
    }
    Ok(true)
}
