//! Plugin projects on disk: building them, and reading what was built.

mod cargo;
mod component;
mod language;
pub mod scaffold;
mod source;

use std::{
    fs::File,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use tokio::io::AsyncReadExt;

pub use self::{
    language::{Language, build},
    source::{Fetcher, Source},
};
use crate::{model::text::size, sandbox::Limits};

/// Where a project's component is written.
pub const COMPONENT_FILE: &str = "plugin.wasm";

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

/// Replaces a file in one step, so that a running host never sees half of it.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    // A link stays a link, and a private file private.
    let target = path.canonicalize().unwrap_or_else(|_| path.into());
    let partial = target.with_extension(format!("{}.partial", std::process::id()));
    let replace = || {
        let mut file = File::create(&partial)?;
        if let Ok(earlier) = target.metadata() {
            file.set_permissions(earlier.permissions())?;
        }
        file.write_all(bytes)?;
        std::fs::rename(&partial, &target)
    };
    replace()
        .inspect_err(|_| drop(std::fs::remove_file(&partial)))
        .with_context(|| format!("cannot write {}", path.display()))
}
