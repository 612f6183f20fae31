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

use crate::{
    author::{component_path, read_component},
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
    /// Where compiled code is kept [default: ~/.cache/peapod]
    #[arg(long, env = "PEAPOD_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
}

impl SandboxArgs {
    pub fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits { time: self.call_timeout.unwrap_or(default.time), memory: self.memory_limit.unwrap_or(default.memory) }
    }

    pub fn start(&self) -> Result<Arc<Sandbox>> {
        let guests = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(threads(8))
            .thread_name("guest")
            .enable_time()
            .build()?;
        // They last as long as the process, and a runtime cannot be dropped from within another.
        let guests = Box::leak(Box::new(guests)).handle().clone();
        Sandbox::new(own_binary()?, self.cache_dir.clone().or_else(default_cache), guests)
    }

    /// Loads the plugin that a `PLUGIN` argument names.
    pub async fn load(&self, plugin: &Path) -> Result<Plugin> {
        self.load_into(&self.start()?, plugin).await
    }

    pub async fn load_into(&self, sandbox: &Arc<Sandbox>, plugin: &Path) -> Result<Plugin> {
        let path = component_path(plugin);
        let load = async { sandbox.load(read_component(&path).await?, self.limits()).await };
        load.await.with_context(|| format!("cannot load {}", path.display()))
    }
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

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = text.parse::<jiff::SignedDuration>().ok().and_then(|duration| Duration::try_from(duration).ok());
    let sensible = Duration::from_millis(1)..=Duration::from_secs(3600);
    duration
        .filter(|duration| sensible.contains(duration))
        .ok_or_else(|| "write a time such as 500ms or 5s, up to 1h".into())
}

fn parse_size(text: &str) -> Result<usize, String> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit: Option<usize> = match unit.strip_suffix('B').unwrap_or(unit) {
        "Mi" => Some(1 << 20),
        "Gi" => Some(1 << 30),
        _ => None,
    };
    let bytes = unit.zip(number.parse::<usize>().ok()).and_then(|(unit, number)| number.checked_mul(unit));
    bytes
        .filter(|bytes| (1..=4 << 30).contains(&(*bytes as u64)))
        .ok_or_else(|| "write a size such as 64Mi or 1Gi, up to 4Gi".into())
}
