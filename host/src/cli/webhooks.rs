//! The options with which `run` serves webhooks.

use std::net::{SocketAddr, TcpListener};

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::{manifests::parse_name, sandbox::runtime};
use crate::{daemon::WebhookOptions, model::webhooks::Address};

#[derive(Args)]
#[command(next_help_heading = "Webhooks")]
pub struct WebhookArgs {
    /// Answer the API server's calls for conversion and admission on this address and port
    #[arg(long, value_name = "ADDR")]
    webhook_listen: Option<SocketAddr>,
    /// Where the API server reaches that [default: https://ADDR, or with no PLUGIN the Service peapod-webhooks]
    #[arg(long, value_name = "URL", value_parser = Address::parse_url, requires = "webhook_listen")]
    webhook_url: Option<Address>,
    /// With no PLUGIN: a Secret with tls.crt, tls.key and ca.crt [default: the host makes its own authority]
    #[arg(long, value_name = "NAME", value_parser = parse_name, requires = "webhook_listen", conflicts_with = "plugins")]
    webhook_secret: Option<String>,
}

impl WebhookArgs {
    pub fn listen(self, has_service: bool) -> Result<Option<WebhookOptions>> {
        let Self { webhook_listen: Some(address), webhook_url: url, webhook_secret: secret } = self else {
            return Ok(None);
        };
        ensure!(
            has_service || url.is_some() || !address.ip().is_unspecified(),
            "the API server cannot call {address}: say how it reaches this machine with --webhook-url"
        );
        let listener = TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        Ok(Some(WebhookOptions { listener, threads: runtime("webhook", 4)?, url, secret }))
    }
}
