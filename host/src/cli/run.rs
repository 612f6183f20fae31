use std::{collections::HashSet, path::PathBuf};

use anyhow::Result;
use clap::{Args, ValueHint};
use tokio::signal::unix::{SignalKind, signal};

use super::{sandbox::SandboxArgs, settings};
use crate::{
    author::component_path,
    cluster::{Connection, connect},
    daemon,
    model::text::is_dns_label,
};

/// Serve plugins on a cluster until stopped
///
/// Installs their CRDs, and loads a plugin again when its file changes. If the new version is bad,
/// the old one goes on. Stopping deletes nothing.
#[derive(Args)]
#[command(after_help = "Examples:
  peapod run plugins/greeting plugins/website
  peapod run --context staging --namespace shop website.wasm
  peapod run --settings website=settings.json --log-format json website.wasm")]
pub struct Run {
    /// A .wasm file, or a built project's folder
    #[arg(value_name = "PLUGIN", required = true, value_hint = ValueHint::AnyPath)]
    plugins: Vec<PathBuf>,
    /// A JSON file of settings for the plugin of this name
    #[arg(long, value_name = "NAME=FILE", value_parser = settings::parse_flag)]
    settings: Vec<(String, PathBuf)>,
    /// Leave CRDs alone, for a cluster where something else installs them
    #[arg(long)]
    skip_crds: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
struct ClusterArgs {
    /// [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// A context of the kubeconfig [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Watch and write only this namespace [default: all]
    #[arg(short, long, value_name = "NAME", value_parser = parse_namespace)]
    namespace: Option<String>,
}

impl Run {
    pub async fn run(self) -> Result<()> {
        let ClusterArgs { kubeconfig, context, namespace } = self.cluster;
        let mut named = HashSet::new();
        let options = daemon::Options {
            files: self
                .plugins
                .iter()
                .map(|plugin| component_path(plugin))
                .filter(|file| named.insert(file.clone()))
                .collect(),
            namespace,
            limits: self.sandbox.limits(),
            settings: settings::read_all(&self.settings)?,
            install_crds: !self.skip_crds,
        };
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let mut shutdown = std::pin::pin!(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        });
        let connection = Connection { kubeconfig, context };
        tokio::select! {
            client = connect(&connection) => daemon::run(client?, self.sandbox.start()?, options, shutdown).await,
            () = &mut shutdown => Ok(()),
        }
    }
}

fn parse_namespace(text: &str) -> Result<String, &'static str> {
    is_dns_label(text)
        .then(|| text.to_owned())
        .ok_or("a namespace's name has only lower-case letters, digits and hyphens")
}
