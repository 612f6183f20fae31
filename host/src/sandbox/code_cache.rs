//! Compiled code on disk, by digest. Mapped files are shared, and their pages can be given back.
//!
//! The code runs unchecked, so the folder must be one that no other user can write to.
//! The cache is only an aid: whatever goes wrong with it, the plugin is compiled again.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::{
        fd::AsRawFd,
        unix::fs::{DirBuilderExt, MetadataExt},
    },
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use wasmtime::{Engine, component::Component};

use super::{
    explain,
    residence::{Code, Residents},
};
use crate::model::json::fingerprint;

const KEPT_UNUSED_FOR: Duration = Duration::from_secs(14 * 24 * 3600);

pub struct CodeCache {
    engine: Engine,
    folder: Option<PathBuf>,
    /// Tells apart code for other versions, settings and processors.
    flavour: u64,
    pub residents: Residents,
}

impl CodeCache {
    pub fn new(engine: &Engine, root: Option<PathBuf>) -> Self {
        let folder = root.map(|root| root.join("compiled")).filter(|folder| {
            let prepared = prepare(folder);
            prepared
                .inspect_err(|error| tracing::warn!("not caching compiled code in {}: {error}", folder.display()))
                .is_ok()
        });
        let flavour = fingerprint(&engine.precompile_compatibility_hash());
        Self { engine: engine.clone(), folder, flavour, residents: Residents::default() }
    }

    #[expect(unsafe_code, reason = "wasmtime cannot verify machine code")]
    pub fn get(&self, digest: &str) -> Option<Arc<Code>> {
        let file = File::open(self.path(digest)?).ok()?;
        if !is_private(&file.metadata().ok()?) {
            return None;
        }
        let _ = file.set_modified(SystemTime::now());
        // The very file that was checked: whoever can write to a folder above could swap what its name leads to.
        let path = format!("/dev/fd/{}", file.as_raw_fd());
        // SAFETY: only this user can write to the file, and `store` never changes one in place.
        unsafe { Some(self.residents.admit(Component::deserialize_file(&self.engine, path).ok()?)) }
    }

    /// `code` must be the output of this program's own compiler.
    #[expect(unsafe_code, reason = "wasmtime cannot verify machine code")]
    pub fn insert(&self, digest: &str, code: &[u8]) -> Result<Arc<Code>> {
        if let Some(path) = self.path(digest)
            && let Err(error) = store(&path, code)
        {
            tracing::warn!("cannot cache compiled code as {}: {error}", path.display());
        }
        // SAFETY: the caller had these bytes from `precompile_component`, through a private pipe.
        let uncached = || unsafe { Component::deserialize(&self.engine, code) }.map(Code::new).map_err(explain);
        self.get(digest).map_or_else(uncached, Ok)
    }

    fn path(&self, digest: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{digest}-{:016x}.cwasm", self.flavour)))
    }
}

fn prepare(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    if !is_private(&fs::metadata(folder)?) {
        return Err(io::Error::other("other users can write to it; choose a private folder with --cache-dir"));
    }
    sweep(folder, "cwasm")
}

fn is_private(metadata: &fs::Metadata) -> bool {
    const GROUP_OR_OTHERS_WRITE: u32 = 0o022;
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & GROUP_OR_OTHERS_WRITE == 0
}

/// Removes the files of one type that have long gone unused.
pub fn sweep(folder: &Path, extension: &str) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        let unused_for = entry.metadata().and_then(|metadata| metadata.modified()).map(|used| used.elapsed());
        if entry.path().extension() == Some(extension.as_ref())
            && matches!(unused_for, Ok(Ok(age)) if age > KEPT_UNUSED_FOR)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

fn store(path: &Path, code: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    sweep(folder, "cwasm")?;
    let mut file = tempfile::NamedTempFile::with_suffix_in(".cwasm", folder)?;
    file.write_all(code)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
