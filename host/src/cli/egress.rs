//! The options that let plugins use HTTP.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use clap::Args;

use super::input;
use crate::{
    egress::{Allowance, Egress, certificates},
    model::text::parse_duration,
};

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
                input::read(path)
                    .and_then(|pem| certificates(&pem))
                    .with_context(|| format!("cannot read the certificates in {}", path.display()))?,
            );
        }
        Egress::new(self.allow_http.clone(), roots, self.http_timeout)
    }
}
