//! What a `PLUGIN` argument names: a file, a project's folder, or a reference.

use std::{
    fmt,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail, ensure};
use tokio::io::AsyncReadExt;

use super::{Credentials, Image, Progress, PublicKey, Pull, Registries, is_registry};
use crate::{model::text::size, sandbox::Limits};

/// Where a project's component is written.
pub const COMPONENT_FILE: &str = "plugin.wasm";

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

/// The component that a `PLUGIN` argument names: the file itself, or the one in a project's folder.
pub fn component_path(plugin: &Path) -> PathBuf {
    if plugin.is_dir() { plugin.join(COMPONENT_FILE) } else { plugin.to_owned() }
}

pub async fn read_component(path: &Path) -> Result<Vec<u8>> {
    let metadata = match tokio::fs::metadata(path).await {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("there is no such file: check the path, or run `peapod build`")
        }
        metadata => metadata?,
    };
    ensure!(metadata.is_file(), "it is not a regular file");
    let limit = Limits::COMPONENT_BYTES as u64;
    ensure!(metadata.len() <= limit, "it is larger than the limit of {}", size(Limits::COMPONENT_BYTES));
    let mut wasm = Vec::with_capacity(metadata.len() as usize);
    tokio::fs::File::open(path).await?.take(limit + 1).read_to_end(&mut wasm).await?;
    Ok(wasm)
}
