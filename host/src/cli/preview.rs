//! The options that `record` and `diff` share.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use clap::{Args, ValueHint};
use indicatif::{ProgressBar, ProgressFinish};

use super::{cluster::ClusterArgs, egress::EgressArgs, sandbox::LoadArgs, settings::SettingsArgs};
use crate::{cluster::Client, preview::Preview};

#[derive(Args)]
pub struct PreviewArgs {
    /// A .wasm file, a built project's folder, or a reference
    #[arg(index = 1, value_hint = ValueHint::AnyPath)]
    plugin: PathBuf,
    #[command(flatten)]
    settings: SettingsArgs,
    #[command(flatten)]
    pub cluster: ClusterArgs,
    #[command(flatten)]
    egress: EgressArgs,
    #[command(flatten)]
    loader: LoadArgs,
}

impl PreviewArgs {
    pub async fn start(&self, client: Client, namespace: Option<String>) -> Result<Preview> {
        let plugin = Arc::new(self.loader.load(&self.plugin).await?);
        let settings = self.settings.read_for(&plugin.manifest.name)?;
        Ok(Preview::new(client, plugin, namespace, settings, self.egress.start()?))
    }
}

/// On standard error, and only if that is a terminal.
pub fn progress(subjects: usize) -> ProgressBar {
    ProgressBar::new(subjects as u64).with_finish(ProgressFinish::AndClear)
}
