//! The options of every command that loads a plugin.

use std::{
    env,
    num::NonZero,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use clap::Args;
use tokio::runtime::{Builder, Handle};

use super::registry::{RegistryArgs, progress};
use crate::{
    author::{Fetcher, Source},
    memory::Shares,
    model::text::{parse_duration, parse_size},
    oci::Image,
    sandbox::{Limits, Plugin, Sandbox},
};

#[derive(Args)]
#[command(next_help_heading = "Sandbox")]
pub struct SandboxArgs {
    /// The time that one call of a plugin may take [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    call_timeout: Option<Duration>,
    /// The memory that one call of a plugin may use [default: 64Mi]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory_limit: Option<usize>,
    /// Where pulled plugins and compiled code are kept [default: ~/.cache/peapod]
    #[arg(long, env = "PEAPOD_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
}

/// The same, for a command whose plugin may be a reference.
#[derive(Args)]
pub struct LoadArgs {
    #[command(flatten)]
    pub sandbox: SandboxArgs,
    #[command(flatten)]
    registry: RegistryArgs,
}

impl SandboxArgs {
    pub fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits { time: self.call_timeout.unwrap_or(default.time), memory: self.memory_limit.unwrap_or(default.memory) }
    }

    pub fn start(&self) -> Result<Arc<Sandbox>> {
        self.start_within(Shares::UNLIMITED)
    }

    pub fn start_within(&self, shares: Shares) -> Result<Arc<Sandbox>> {
        Sandbox::within(shares, own_binary()?, self.cache(), runtime("guest", 8)?)
    }

    fn cache(&self) -> Option<PathBuf> {
        self.cache_dir.clone().or_else(default_cache)
    }
}

impl LoadArgs {
    pub fn fetcher(&self) -> Result<Fetcher> {
        self.registry.fetcher(self.sandbox.cache())
    }

    /// Loads the plugin that a `PLUGIN` argument names.
    pub async fn load(&self, plugin: &Path) -> Result<Plugin> {
        Ok(self.load_into(&self.sandbox.start()?, &Source::named(plugin)?).await?.0)
    }

    /// A plugin from a registry comes with its reference, pinned to the digest.
    pub async fn load_into(&self, sandbox: &Arc<Sandbox>, source: &Source) -> Result<(Plugin, Option<Image>)> {
        let load = async {
            let (wasm, image) = self.fetcher()?.fetch(source, Some(&progress())).await?;
            anyhow::Ok((sandbox.load(wasm, self.sandbox.limits()).await?, image))
        };
        load.await.with_context(|| format!("cannot load {source}"))
    }
}

/// It lasts as long as the process, since a runtime cannot be dropped from within another.
pub fn runtime(name: &str, most_threads: usize) -> Result<Handle> {
    let runtime =
        Builder::new_multi_thread().worker_threads(threads(most_threads)).thread_name(name).enable_all().build()?;
    Ok(Box::leak(Box::new(runtime)).handle().clone())
}

/// One for each core, up to a number beyond which threads only cost memory.
pub fn threads(most: usize) -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get).min(most)
}

/// The link in `/proc` still leads to this very version after the file has been replaced.
fn own_binary() -> Result<PathBuf> {
    let running = Path::new("/proc/self/exe");
    if running.exists() { Ok(running.into()) } else { env::current_exe().context("cannot find the peapod binary") }
}

fn default_cache() -> Option<PathBuf> {
    let xdg = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(xdg.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("peapod"))
}
