use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueHint};

use super::{
    print,
    registry::{RegistryArgs, progress},
};
use crate::{
    author::{Source, component_path, write_atomically},
    oci::Image,
};

/// Save a plugin from a registry, and print its reference with the digest
#[derive(Args)]
#[command(after_help = "Examples:
  peapod pull registry.example.com/ops/website:1.0.0 -o website.wasm
  peapod pull registry.example.com/ops/website:1.0.0 -o website.wasm --verify-key cosign.pub")]
pub struct Pull {
    /// REGISTRY/NAME[:TAG][@DIGEST]
    #[arg(value_name = "REF")]
    image: Image,
    /// The file to write, or a folder for plugin.wasm
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::AnyPath)]
    output: PathBuf,
    #[command(flatten)]
    registry: RegistryArgs,
}

impl Pull {
    pub async fn run(self) -> Result<()> {
        let (fetcher, source) = (self.registry.fetcher(None)?, Source::Registry(self.image.clone()));
        let (wasm, pinned) =
            fetcher.fetch(&source, Some(&progress())).await.with_context(|| format!("cannot pull {source}"))?;
        write_atomically(&component_path(&self.output), &wasm)?;
        print(&pinned.unwrap_or(self.image).to_string())
    }
}
