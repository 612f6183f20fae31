//! Pulled manifests and components on disk, by digest, so that a restart needs no registry.
//!
//! Each is checked as it is read. The cache is only an aid: whatever goes wrong with it, the thing is pulled again.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use tokio::task::spawn_blocking;

use super::Digest;
use crate::sandbox::sweep;

const EXTENSION: &str = "blob";

pub struct BlobCache(pub Option<PathBuf>);

impl BlobCache {
    /// A file of more than `limit` bytes cannot be the right one, and is not read.
    pub async fn get(&self, digest: &Digest, limit: usize) -> Option<Vec<u8>> {
        self.touch(digest);
        let (path, digest) = (self.path(digest)?, digest.clone());
        let read = move || {
            fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= limit as u64)?;
            fs::read(path).ok().filter(|bytes| Digest::of(bytes) == digest)
        };
        spawn_blocking(read).await.ok()?
    }

    pub async fn put(&self, digest: &Digest, bytes: Vec<u8>) -> anyhow::Result<Vec<u8>> {
        let Some(path) = self.path(digest) else { return Ok(bytes) };
        let store = move || {
            if let Err(error) = store(&path, &bytes) {
                tracing::warn!("cannot keep a pulled artifact as {}: {error}", path.display());
            }
            bytes
        };
        Ok(spawn_blocking(store).await?)
    }

    /// Marks it as in use.
    pub fn touch(&self, digest: &Digest) {
        let _ = self.path(digest).map(|path| File::open(path)?.set_modified(SystemTime::now()));
    }

    fn path(&self, digest: &Digest) -> Option<PathBuf> {
        Some(self.0.as_ref()?.join(digest.hex()).with_extension(EXTENSION))
    }
}

fn store(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    sweep(folder, EXTENSION)?;
    let mut file = tempfile::NamedTempFile::with_suffix_in(format!(".{EXTENSION}"), folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
