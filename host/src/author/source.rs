//! What a `PLUGIN` argument names.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow};

use super::{component_path, read_component};
use crate::oci::{Credentials, Image, Progress, PublicKey, Pull, Registries, is_registry};

#[derive(Clone, PartialEq, Eq)]
pub enum Source {
    File(PathBuf),
    Registry(Image),
}

/// Reads sources as the user who runs the command.
pub struct Fetcher {
    pub registries: Registries,
    pub keys: Vec<PublicKey>,
}

impl Source {
    /// What exists on disk wins, and a missing `.wasm` file is never looked for in a registry.
    pub fn named(plugin: &Path) -> Result<Self> {
        let is_reference = |text: &&str| {
            let in_registry =
                text.split_once('/').is_some_and(|(first, _)| is_registry(first) && !Path::new(first).exists());
            text.contains("://") || (in_registry && !text.ends_with(".wasm"))
        };
        match plugin.to_str().filter(is_reference) {
            Some(reference) => reference.parse().map(Self::Registry).map_err(|cause| anyhow!(cause)),
            None => Ok(Self::File(component_path(plugin))),
        }
    }
}

impl Fetcher {
    /// The component and, if it is from a registry, its reference with the digest.
    pub async fn fetch(&self, source: &Source, progress: Option<&Progress>) -> Result<(Vec<u8>, Option<Image>)> {
        match source {
            Source::File(_) if !self.keys.is_empty() => Err(anyhow!("a file has no signature: leave out --verify-key")),
            Source::File(path) => Ok((read_component(path).await?, None)),
            Source::Registry(image) => {
                let pull = Pull { image, credentials: &Credentials::Docker, keys: &self.keys, insist: false, progress };
                let artifact = self.registries.pull(pull).await?;
                Ok((artifact.wasm, Some(image.pinned(&artifact.digest))))
            }
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Registry(image) => image.fmt(f),
        }
    }
}
