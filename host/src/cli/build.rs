use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueHint};

use super::{print, sandbox::SandboxArgs};
use crate::{author, model::structural};

/// Compile a plugin's project to DIR/plugin.wasm, and check the result
///
/// Rust, Python, TypeScript and Go are recognised, and the project's dependencies are installed if they are missing.
#[derive(Args)]
#[command(after_help = "Examples:
  peapod build                     the project in this folder
  peapod build plugins/website     a running `peapod run plugins/website` reloads it")]
pub struct Build {
    /// The project's folder
    #[arg(default_value = ".", value_hint = ValueHint::DirPath)]
    dir: PathBuf,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

impl Build {
    pub async fn run(self) -> Result<()> {
        let build = async {
            let component = author::build(&self.dir)?;
            let plugin = self.sandbox.start()?.load(component.clone(), self.sandbox.limits()).await?;
            plugin.manifest.completed_crds().iter().try_for_each(structural::check).map_err(anyhow::Error::msg)?;
            anyhow::Ok((component, plugin))
        };
        let (component, plugin) = build.await.with_context(|| format!("cannot build {}", self.dir.display()))?;
        let path = self.dir.join(author::COMPONENT_FILE);
        author::write_atomically(&path, &component)?;
        let (name, version) = (&plugin.manifest.name, &plugin.manifest.version);
        print(&format!("built {name} {version}: {} ({} KB)", path.display(), plugin.bytes.div_ceil(1000)))
    }
}
