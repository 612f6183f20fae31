//! The options of every command that may use a registry.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::input;
use crate::{
    author::Fetcher,
    egress::certificates,
    model::text::parse_duration,
    oci::{Mirror, Progress, Registries, Routes, is_registry},
};

#[derive(Args)]
#[command(next_help_heading = "Registries")]
pub struct RegistryArgs {
    /// Pull only what cosign has signed with this public key, or with one of several
    #[arg(long, value_name = "FILE")]
    verify_key: Vec<PathBuf>,
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "FILE")]
    registry_ca: Vec<PathBuf>,
    /// A registry that has no TLS. One on loopback need not be named
    #[arg(long, value_name = "HOST[:PORT]", value_parser = parse_registry)]
    plain_http: Vec<String>,
    /// Pull from a mirror first
    #[arg(long, value_name = "HOST=MIRROR[/PREFIX]")]
    registry_mirror: Vec<Mirror>,
    /// The time that one push or pull may take
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "5m")]
    registry_timeout: Duration,
}

impl RegistryArgs {
    pub fn fetcher(&self, cache: Option<PathBuf>) -> Result<Fetcher> {
        let authority = |path: &PathBuf| {
            let pem = input::read(path).and_then(|pem| certificates(&pem).map(|_| pem));
            pem.with_context(|| format!("cannot read the certificates in {}", path.display()))
        };
        let key = |path: &PathBuf| {
            let key = input::read(path).and_then(|pem| pem.parse().map_err(|cause: &str| anyhow!(cause)));
            key.with_context(|| format!("cannot read the key in {}", path.display()))
        };
        let routes = Routes {
            authorities: self.registry_ca.iter().map(authority).collect::<Result<_>>()?,
            plain_http: self.plain_http.clone(),
            mirrors: self.registry_mirror.clone(),
            deadline: self.registry_timeout,
        };
        Ok(Fetcher {
            registries: Registries::new(routes, cache),
            keys: self.verify_key.iter().map(key).collect::<Result<_>>()?,
        })
    }
}

/// A bar on standard error, if that is a terminal. It shows from the first byte until it is dropped.
pub fn progress() -> Progress {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    Arc::new(move |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    })
}

fn parse_registry(text: &str) -> Result<String, &'static str> {
    is_registry(text)
        .then(|| text.to_ascii_lowercase())
        .ok_or("write a host and any port, with no scheme, as in registry.example.com:5000")
}
