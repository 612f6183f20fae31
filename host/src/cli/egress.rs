//! The options that let plugins use HTTP.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use reqwest::Certificate;

use super::{input, sandbox::parse_duration};
use crate::egress::{Allowance, Egress};

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
pub struct EgressArgs {
    /// Let plugins, or the one named, send requests to this scheme, host and port
    #[arg(long, value_name = "[NAME=]ORIGIN")]
    allow_http: Vec<Allowance>,
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "FILE")]
    http_ca: Vec<PathBuf>,
    /// The time that one request may take, its reply included
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "30s")]
    http_timeout: Duration,
}

impl EgressArgs {
    pub fn start(&self) -> Result<Egress> {
        let mut roots = Vec::new();
        for path in &self.http_ca {
            roots.extend(
                certificates(path).with_context(|| format!("cannot read the certificates in {}", path.display()))?,
            );
        }
        Egress::new(self.allow_http.clone(), roots, self.http_timeout)
    }
}

fn certificates(path: &Path) -> Result<Vec<Certificate>> {
    let certificates = Certificate::from_pem_bundle(input::read(path)?.as_bytes())?;
    ensure!(!certificates.is_empty(), "it has no BEGIN CERTIFICATE block: convert it to PEM");
    Ok(certificates)
}
