use anyhow::{Result, ensure};
use clap::Args;

use super::{cluster::ClusterArgs, print};
use crate::{
    cluster::{Released, release},
    model::text::{is_dns_label, one_line},
};

/// Lift the finalizers of a plugin that no longer runs
///
/// Its clean-up is skipped: children without an owner reference, amendments and outside resources stay.
/// Objects that were waiting to be deleted go at once. Stop the plugin first, or it holds them again.
#[derive(Args)]
#[command(after_help = "Examples:
  peapod release webapp --dry-run
  peapod release webapp --namespace shop")]
pub struct Release {
    /// The plugin's name, as `peapod inspect` shows it
    #[arg(value_parser = parse_name)]
    name: String,
    /// Only list the objects that it holds
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

impl Release {
    pub async fn run(self) -> Result<()> {
        let client = self.cluster.connect().await?;
        let (mut released, mut failures) = (0, 0);
        let verb = if self.dry_run { "would release" } else { "released" };
        let tell = |result| match result {
            Ok(Released { target, terminating }) => {
                released += 1;
                let fate = if terminating { ", which was being deleted" } else { "" };
                let _ = print(&one_line(&format!("{verb} {target}{fate}")));
            }
            Err(fault) => {
                failures += 1;
                tracing::error!("{}", one_line(&format!("{fault}")));
            }
        };
        release(&client, &self.name, self.cluster.namespace.as_deref(), self.dry_run, tell).await;
        ensure!(failures == 0, "{} may still hold objects: see the errors above", self.name);
        if released == 0 { print(&format!("{} holds no finalizers", self.name)) } else { Ok(()) }
    }
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    is_dns_label(text).then(|| text.to_owned()).ok_or("give the plugin's name, not its file")
}
