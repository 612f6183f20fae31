//! Keeps a replica's certificate in step with the Secret that it comes from, and publishes the authority.

use std::time::Duration;

use anyhow::{Context as _, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{context::Context, host_informers::decode, not_ready::Reason};
use crate::{
    client::{Api, CREATE_ONLY, Request, Write},
    daemon::webhooks::{Authority, Webhooks, server_config},
    model::{text::one_line, webhooks::SHARED_NAME},
};

const RETRY: Duration = Duration::from_secs(1);

struct Follower<'a> {
    context: &'a Context,
    webhooks: &'a Webhooks,
    /// The administrator's Secret.
    supplied: Option<&'a str>,
    /// The data of the Secret that is in use.
    data: Value,
}

/// It never returns. Whatever goes wrong, the last good certificate stays in use.
pub(super) async fn follow(context: &Context, webhooks: &Webhooks, supplied: Option<&str>) {
    let (mut follower, mut logged) = (Follower { context, webhooks, supplied, data: Value::Null }, None);
    let mut changes = context.informers.changes();
    loop {
        let updated = follower.update().await;
        let failure = updated.as_ref().err().map(|error| one_line(&format!("{error:#}")));
        if let Some(message) = failure.as_ref().filter(|_| failure != logged) {
            tracing::warn!("cannot set up the webhooks' certificate: {message}");
        }
        if updated.is_ok_and(|is_settled| is_settled) {
            let _ = changes.changed().await;
        } else {
            sleep(RETRY).await;
        }
        logged = failure;
    }
}

impl Follower<'_> {
    /// Returns whether it found all in order.
    async fn update(&mut self) -> Result<bool> {
        let (informers, name) = (&self.context.informers, self.supplied.unwrap_or(SHARED_NAME));
        let data = match informers.require("Secret", name).await {
            Err(missing) if missing.reason == Reason::DependencyMissing && self.supplied.is_none() => {
                return self.create().await.map(|()| false);
            }
            secret => secret.map_err(|not_ready| anyhow::anyhow!(not_ready.message))?["data"].take(),
        };
        let text = |key: &str| {
            let text =
                decode(&data[key]).and_then(|bytes| String::from_utf8(bytes).ok()).filter(|text| !text.is_empty());
            text.with_context(|| format!("the Secret {name} has no {key}: add it, in PEM"))
        };
        let authority = text("ca.crt")?;
        if data != self.data {
            let config = match self.supplied {
                Some(_) => server_config(&text("tls.crt")?, &text("tls.key")?),
                None => Authority { certificate: authority.clone(), key: text("ca.key")? }
                    .issue(&self.webhooks.address.host()),
            };
            self.webhooks.set_credentials(authority.clone(), config.with_context(|| format!("the Secret {name}"))?);
            self.data = data;
        }
        let published = informers.require("ConfigMap", SHARED_NAME).await.ok();
        let is_published = published.as_ref().is_some_and(|published| published["data"]["ca.crt"] == authority);
        // Replicas differ while a rollout changes the Secret, and must not overwrite one another.
        if !is_published && (published.is_none() || self.context.daemon.metrics.is_leading()) {
            self.apply("ConfigMap", json!({"ca.crt": authority}), None).await?;
        }
        Ok(is_published)
    }

    /// One that was deleted is put back as it was, so that the configurations which trust it go on working.
    async fn create(&self) -> Result<()> {
        let mut data = self.data.clone();
        if data.is_null() {
            let Authority { certificate, key } = Authority::generate()?;
            data = json!({"ca.crt": STANDARD.encode(certificate), "ca.key": STANDARD.encode(key)});
        }
        self.apply("Secret", data, Some(CREATE_ONLY)).await
    }

    /// An apply, since RBAC can limit that to one name. If another replica was first, the watch will show what it wrote.
    async fn apply(&self, kind: &str, data: Value, version: Option<&str>) -> Result<()> {
        let target = self.context.informers.in_namespace(kind, SHARED_NAME);
        let mut body = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": SHARED_NAME}, "data": data});
        version.iter().for_each(|version| body["metadata"]["resourceVersion"] = (*version).into());
        match self
            .context
            .daemon
            .client
            .write(&target, Request::Apply { body: &body, force: true }, Write::by("peapod"))
            .await
        {
            Err(error) if !error.is_conflict() => Err(error.fault(format_args!("write {target}")).into()),
            _ => Ok(()),
        }
    }
}
