//! Finds the cluster and the credentials, as kubectl does.

use std::{env, fs, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::Value;

use crate::model::json::Members;

/// Which cluster to use. With nothing set: `$KUBECONFIG`, `~/.kube/config`, then the pod's account.
#[derive(Clone, Debug)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub deadline: Duration,
}

/// Where a configuration came from. It names the context, so a later `kubectl config use-context` changes nothing.
pub(super) enum Origin {
    Pod,
    Files(Vec<PathBuf>, KubeConfigOptions),
}

impl Origin {
    pub async fn reload(&self) -> Option<Config> {
        match self {
            Self::Pod => Config::incluster().ok(),
            Self::Files(paths, options) => choose(read_all(paths).ok()?, options).await.ok(),
        }
    }
}

pub(super) async fn load(connection: &Connection) -> Result<(Config, Origin)> {
    let paths = paths(connection)?;
    if paths.is_empty() {
        let advice = "there is no kubeconfig, and this is not a pod: set KUBECONFIG or pass --kubeconfig";
        return Ok((Config::incluster().map_err(|error| anyhow!("{advice} ({error})"))?, Origin::Pod));
    }
    let file = read_all(&paths).context("cannot read the kubeconfig")?;
    let context = connection.context.clone().or(file.current_context.clone());
    let chosen = file.contexts.iter().find(|named| Some(&named.name) == context.as_ref());
    let user = chosen.and_then(|named| named.context.as_ref()?.user.clone());
    let options = KubeConfigOptions { context, user, cluster: None };
    Ok((choose(file, &options).await?, Origin::Files(paths, options)))
}

/// Empty if the pod's account is to be used. A kubeconfig that was asked for never falls back to that.
fn paths(connection: &Connection) -> Result<Vec<PathBuf>> {
    if let Some(path) = &connection.kubeconfig {
        return Ok(vec![path.clone()]);
    }
    if let Some(list) = env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        let paths = Vec::from_iter(env::split_paths(&list).filter(|path| path.exists()));
        ensure!(!paths.is_empty(), "cannot read the kubeconfig: KUBECONFIG names no file that exists ({list:?})");
        return Ok(paths);
    }
    let usual = env::home_dir().map(|home| home.join(".kube/config"));
    Ok(Vec::from_iter(usual.filter(|path| path.exists() || connection.context.is_some())))
}

fn read_all(paths: &[PathBuf]) -> Result<Kubeconfig> {
    let mut merged = Kubeconfig::default();
    for path in paths {
        // The lines after the first quote the file, and with it perhaps a token.
        let file = Kubeconfig::read_from(path)
            .map_err(|error| anyhow!("{}", error.to_string().lines().next().unwrap_or_default()))?;
        merged = merged.merge(normalise(file)?)?;
    }
    Ok(merged)
}

async fn choose(file: Kubeconfig, options: &KubeConfigOptions) -> Result<Config> {
    let contexts = Vec::from_iter(file.contexts.iter().map(|context| context.name.as_str())).join(", ");
    let mut config = Config::from_custom_kubeconfig(file, options).await.map_err(|error| {
        anyhow!("cannot use the kubeconfig: {error}; choose one of its contexts with --context: {contexts}")
    })?;
    let user = &mut config.auth_info;
    // kube would send the file's last newline along. It is read again whenever the server refuses the token.
    if let Some(token) = user.token_file.as_ref().and_then(|path| fs::read_to_string(path).ok()) {
        user.token = Some(token.trim().to_owned().into());
    }
    if let Some(oidc) = user.auth_provider.as_mut().filter(|provider| provider.name == "oidc") {
        oidc.config.entry("client-secret".into()).or_default();
    }
    Ok(config)
}

/// Rewrites what people save and kube does not accept.
fn normalise(file: Kubeconfig) -> Result<Kubeconfig> {
    let mut file: Members = serde_json::from_value(serde_json::to_value(file)?)?;
    file.retain(|_, value| value != "");
    for (list, entry) in [("clusters", "cluster"), ("users", "user"), ("contexts", "context")] {
        let entries = file.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        entries.filter_map(|named| named.get_mut(entry)?.as_object_mut()).for_each(normalise_entry);
    }
    serde_json::from_value(file.into()).map_err(|_| anyhow!("a context names no cluster"))
}

fn normalise_entry(entry: &mut Members) {
    entry.retain(|name, value| value != "" || name == "cluster");
    for (name, value) in entry {
        match value {
            Value::String(base64) if name.ends_with("-data") => base64.retain(|c| !c.is_whitespace()),
            // Plain HTTP would show the credentials to anyone on the way.
            Value::String(url) if name == "server" && !url.contains("://") => url.insert_str(0, "https://"),
            _ => {}
        }
    }
}
