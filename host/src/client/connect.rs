//! Logs in to the cluster and checks that it answers.

use anyhow::{Result, anyhow, bail};
use http::{HeaderValue, header::USER_AGENT};
use serde_json::Value;

use super::{
    error::ErrorKind,
    kubeconfig::{self, Connection},
    login::{Login, build},
    transport::Client,
};

pub async fn connect(connection: &Connection) -> Result<Client> {
    let (mut config, origin) = kubeconfig::load(connection).await?;
    // kube's own retries last for minutes, unseen by the queue's backoff.
    config.default_retry = false;
    config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("peapod/", env!("CARGO_PKG_VERSION")))));
    let server = config.cluster_url.to_string();
    let unusable = |message: &str| anyhow!("cannot use the credentials for {server}: {message}");
    let kube = build(config.clone()).await.map_err(|error| unusable(&error.message))?;
    let client = Client::new(Login::new(kube, config, origin), connection.deadline);
    let Err(error) = client.read::<Value>("/version".into()).await else { return Ok(client) };
    match error.kind {
        ErrorKind::Unauthorized if error.code.is_none() => Err(unusable(&error.message)),
        ErrorKind::Unauthorized => bail!("the cluster at {server} does not accept these credentials: log in again"),
        ErrorKind::Certificate => bail!("cannot connect to the cluster at {server}: {}", error.message),
        _ => bail!(
            "cannot reach the cluster at {server}: {}; check that it is running, or choose another with --context",
            error.message
        ),
    }
}
