use std::{collections::HashSet, path::PathBuf};

use anyhow::Result;
use clap::{Args, ValueHint};
use tokio::signal::unix::{SignalKind, signal};

use super::{cluster::ClusterArgs, egress::EgressArgs, sandbox::SandboxArgs, settings};
use crate::{author::component_path, daemon};

/// Serve plugins on a cluster until stopped
///
/// Installs their CRDs, and loads a plugin again when its file changes. If the new version is bad,
/// the old one goes on. Stopping deletes nothing.
#[derive(Args)]
#[command(after_help = "Examples:
  peapod run plugins/greeting plugins/website
  peapod run --context staging --namespace shop website.wasm
  peapod run --allow-http https://git.example.com git-repository.wasm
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
    egress: EgressArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

impl Run {
    pub async fn run(self) -> Result<()> {
        let mut named = HashSet::new();
        let options = daemon::Options {
            files: self
                .plugins
                .iter()
                .map(|plugin| component_path(plugin))
                .filter(|file| named.insert(file.clone()))
                .collect(),
            namespace: self.cluster.namespace.clone(),
            egress: self.egress.start()?,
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

        tokio::select! {
            client = self.cluster.connect() => daemon::run(client?, self.sandbox.start()?, options, shutdown).await,
            () = &mut shutdown => Ok(()),
        }
    }
}
