use std::{collections::HashSet, path::PathBuf};

use anyhow::Result;
use clap::{Args, ValueHint};

use super::{
    cluster::ClusterArgs,
    egress::EgressArgs,
    interrupted,
    sandbox::SandboxArgs,
    settings::{SettingsArgs, StandInArgs},
};
use crate::{
    author::component_path,
    daemon::{self, FlightRecorder},
};

/// Serve plugins on a cluster until stopped
///
/// Installs their CRDs, and loads a plugin again when its file changes. If the new version is bad,
/// the old one goes on. Stopping deletes nothing.
#[derive(Args)]
#[command(after_help = "Examples:
  peapod run plugins/greeting plugins/website
  peapod run --context staging --namespace shop website.wasm
  peapod run --allow-http https://git.example.com git-repository.wasm
  peapod run --settings website=settings.yaml --log-format json website.wasm")]
pub struct Run {
    /// A .wasm file, or a built project's folder
    #[arg(value_name = "PLUGIN", required = true, value_hint = ValueHint::AnyPath)]
    plugins: Vec<PathBuf>,
    /// Save each kind of failed call in this folder, as a fixture that reproduces it
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    record_failures: Option<PathBuf>,
    /// Leave CRDs alone, for a cluster where something else installs them
    #[arg(long)]
    skip_crds: bool,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    stand_ins: StandInArgs,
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
            settings: self.settings.read_all()?,
            flight_recorder: self
                .record_failures
                .map(|folder| FlightRecorder::new(folder, self.stand_ins.chosen()))
                .transpose()?,
            install_crds: !self.skip_crds,
        };
        let mut shutdown = std::pin::pin!(interrupted()?);
        tokio::select! {
            client = self.cluster.connect() => daemon::run(client?, self.sandbox.start()?, options, shutdown).await,
            () = &mut shutdown => Ok(()),
        }
    }
}
