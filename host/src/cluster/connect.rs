//! Finds the cluster and checks that it answers.

use std::{env, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use http::{HeaderValue, header::USER_AGENT};
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use super::Client;

/// Which cluster to use. With nothing set: `$KUBECONFIG`, `~/.kube/config`, then the pod's account.
#[derive(Clone, Debug)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub deadline: Duration,
}

pub async fn connect(connection: &Connection) -> Result<Client> {
    let mut config = config(connection).await?;
    // kube's own retries last for minutes, unseen by the queue's backoff.
    config.default_retry = false;
    config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("peapod/", env!("CARGO_PKG_VERSION")))));
    let (server, is_impersonating) = (config.cluster_url.to_string(), config.auth_info.impersonate.is_some());
    let client = kube::Client::try_from(config).with_context(|| format!("cannot use the credentials for {server}"))?;
    let client = Client::new(client, is_impersonating, connection.deadline);
    match client.ping().await {
        Ok(()) => Ok(client),
        Err(failure) if failure.code == Some(401) => {
            bail!("the cluster at {server} does not accept these credentials: log in again")
        }
        Err(failure) => bail!(
            "cannot reach the cluster at {server}: {}; check that it is running, or choose another with --context",
            failure.message
        ),
    }
}

async fn config(connection: &Connection) -> Result<Config> {
    let has_default = env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty())
        || env::home_dir().is_some_and(|home| home.join(".kube/config").exists());
    let file = match &connection.kubeconfig {
        Some(path) => Kubeconfig::read_from(path),
        // A broken kubeconfig must not fall back to the pod's own cluster.
        None if has_default || connection.context.is_some() => Kubeconfig::read(),
        None => {
            let advice = "there is no kubeconfig, and this is not a pod: set KUBECONFIG or pass --kubeconfig";
            return Config::incluster().map_err(|error| anyhow!("{advice} ({error})"));
        }
    };
    // The lines after the first quote the file, and with it perhaps a token.
    let file = file.map_err(|error| {
        anyhow!("cannot read the kubeconfig: {}", error.to_string().lines().next().unwrap_or_default())
    })?;
    let contexts: Vec<&str> = file.contexts.iter().map(|context| context.name.as_str()).collect();
    let advice = format!("choose one of its contexts with --context: {}", contexts.join(", "));
    let options = KubeConfigOptions { context: connection.context.clone(), ..KubeConfigOptions::default() };
    Config::from_custom_kubeconfig(file, &options)
        .await
        .map_err(|error| anyhow!("cannot use the kubeconfig: {error}; {advice}"))
}
