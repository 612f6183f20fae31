//! Plugins in OCI registries.
//!
//! Nothing from a registry is used before its digest and any signature are checked, and no error quotes a credential.

mod blob_cache;
mod credentials;
mod image;
mod layout;
mod push;
mod remote;
mod request;
mod retry;
mod routes;
mod signature;
pub(crate) mod source;

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, anyhow, ensure};

use self::{
    blob_cache::BlobCache,
    layout::{Listing, MAX_DOCUMENT_BYTES},
    remote::Remote,
};
pub use self::{
    credentials::Credentials,
    image::{Digest, Image, is_registry},
    retry::Passing,
    routes::{Mirror, Routes},
    signature::{PublicKey, Unverified},
};
use crate::sandbox::Plugin;

/// Hears how many bytes have moved, and of how many.
pub type Progress = Arc<dyn Fn(usize, usize) + Send + Sync>;

pub struct Registries {
    routes: Routes,
    blobs: BlobCache,
}

pub struct Pull<'a> {
    pub image: &'a Image,
    pub credentials: &'a Credentials,
    /// If there are any, one of them must have signed the artifact.
    pub keys: &'a [PublicKey],
    /// Asks the registry even for what is on disk, to learn whether the next host could pull it too.
    pub insist: bool,
    pub progress: Option<&'a Progress>,
}

pub struct Artifact {
    /// Of the manifest, as in a reference.
    pub digest: Digest,
    pub wasm: Vec<u8>,
}

impl Registries {
    pub fn new(routes: Routes, cache: Option<PathBuf>) -> Self {
        Self { routes, blobs: BlobCache(cache.map(|cache| cache.join("pulled"))) }
    }

    pub async fn pull(&self, pull: Pull<'_>) -> Result<Artifact> {
        if let Some(digest) = pull.image.digest.clone().filter(|_| pull.keys.is_empty() && !pull.insist)
            && let Some(layer) = self.cached_layer(&digest).await
            && let Some(wasm) = self.blobs.get(&layer).await
        {
            return Ok(Artifact { digest, wasm });
        }
        let mut failure: Option<anyhow::Error> = None;
        for source in self.routes.sources(pull.image) {
            let remote = Remote::new(source, "pull", pull.credentials, &self.routes)?;
            match (self.in_time(self.pull_from(&remote, &pull)).await, failure) {
                (Ok(artifact), _) => return Ok(artifact),
                (Err(error), None) => failure = Some(error),
                (Err(error), Some(earlier)) => {
                    failure = Some(error.context(format!("after a mirror failed ({earlier:#})")))
                }
            }
        }
        Err(failure.unwrap_or_else(|| anyhow!("there is no registry to ask")))
    }

    /// `wasm` is what `plugin` was loaded from. Mirrors play no part.
    pub async fn push(&self, image: &Image, plugin: &Plugin, wasm: Vec<u8>, progress: &Progress) -> Result<Digest> {
        ensure!(image.digest.is_none(), "the digest follows from the plugin: give only a tag");
        let ((config, manifest), remote) =
            (layout::describe(plugin), Remote::new(image.clone(), "pull,push", &Credentials::Docker, &self.routes)?);
        let digest = Digest::of(manifest.as_bytes());
        self.in_time(push::push(&remote, [config.into(), wasm.into()], manifest.into(), progress)).await?;
        Ok(digest)
    }

    /// Keeps an artifact that is still running from being swept off the disk.
    pub async fn keep(&self, digest: &Digest) {
        self.cached_layer(digest).await.iter().for_each(|layer| self.blobs.touch(layer));
    }

    async fn pull_from(&self, remote: &Remote, pull: &Pull<'_>) -> Result<Artifact> {
        let Image { registry, digest: pinned, .. } = &remote.image;
        let wrong_bytes = || format!("{registry} sent bytes that do not match their digest: push the plugin again");
        let name = pinned.as_ref().map_or_else(|| remote.image.tag_or_latest().into(), Digest::to_string);
        let manifest = remote.get(&format!("manifests/{name}"), MAX_DOCUMENT_BYTES, None).await?;
        let manifest = manifest
            .with_context(|| format!("{registry} has no such artifact as {name}: check the name and the tag"))?;
        let (digest, listing) = (Digest::of(&manifest), Listing::parse(&manifest));
        ensure!(pinned.as_ref().is_none_or(|pinned| *pinned == digest), wrong_bytes());
        let listing = listing?;
        let layer = listing.component()?;
        if !pull.keys.is_empty() {
            signature::verify(remote, &digest, pull.keys).await?;
        }
        self.blobs.put(&digest, manifest).await?;
        if let Some(wasm) = self.blobs.get(&layer.digest).await {
            return Ok(Artifact { digest, wasm });
        }
        let wasm = remote.get(&format!("blobs/{}", layer.digest), layer.size, pull.progress).await?;
        let wasm = wasm.with_context(|| format!("{registry} has lost its component: push the plugin again"))?;
        ensure!(Digest::of(&wasm) == layer.digest, wrong_bytes());
        Ok(Artifact { digest, wasm: self.blobs.put(&layer.digest, wasm).await? })
    }

    async fn cached_layer(&self, digest: &Digest) -> Option<Digest> {
        Some(Listing::parse(&self.blobs.get(digest).await?).ok()?.component().ok()?.digest.clone())
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let deadline = self.routes.deadline;
        let late = |_| anyhow!("the registry was not done within {deadline:?}: check it, or raise --registry-timeout");
        tokio::time::timeout(deadline, work).await.map_err(late)?
    }
}
