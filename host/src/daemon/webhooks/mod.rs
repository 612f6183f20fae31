//! Answers the API server's calls for conversion and admission, on threads of its own.
//!
//! It needs only loaded code: no lease, no queue and, for conversion, no watch. Otherwise a host that lists a kind which
//! it converts would never start.

mod certificates;
mod metrics;
mod reviews;
mod routes;
mod server;

use std::{
    net::TcpListener,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use rustls::ServerConfig;
use tokio::{runtime::Handle, time::sleep};
use tokio_util::sync::CancellationToken;

pub(super) use self::{
    certificates::{Authority, server_config},
    routes::{Handler, Routes},
};
use crate::{
    memory::Shares,
    model::{
        Lock,
        webhooks::{Address, Endpoint},
    },
};

/// For how long after a pod is told to stop its Service may still send it connections.
const LEAVES_SERVICE_WITHIN: Duration = Duration::from_secs(5);
const LAST_ANSWERS_WITHIN: Duration = Duration::from_secs(5);

pub(crate) struct WebhookOptions {
    pub listener: TcpListener,
    pub threads: Handle,
    /// Where the API server finds the listener, if not in the usual place.
    pub url: Option<Address>,
    /// The administrator's certificate, in place of the host's own authority.
    pub secret: Option<String>,
}

pub(super) struct Webhooks {
    pub routes: Routes,
    pub address: Address,
    pub host_namespace: String,
    /// The authority in PEM, and the certificate that it has signed.
    credentials: Lock<Option<(String, Arc<ServerConfig>)>>,
    /// From then on, each answer closes its connection.
    draining: CancellationToken,
    /// Each request holds a clone.
    in_flight: Arc<()>,
}

impl Webhooks {
    /// It accepts no connection until it has a certificate.
    pub fn start(options: WebhookOptions, usual: Address, host_namespace: &str, shares: Shares) -> Result<Arc<Self>> {
        let webhooks = Arc::new(Self {
            routes: Routes::new(shares)?,
            address: options.url.unwrap_or(usual),
            host_namespace: host_namespace.into(),
            credentials: Lock::default(),
            draining: CancellationToken::new(),
            in_flight: Arc::default(),
        });
        tracing::info!("serving webhooks on {}", options.listener.local_addr()?);
        options.listener.set_nonblocking(true)?;
        let _within = options.threads.enter();
        tokio::spawn(server::accept(webhooks.clone(), options.listener.try_into()?));
        Ok(webhooks)
    }

    pub fn set_credentials(&self, authority: String, config: ServerConfig) {
        *self.credentials.lock() = Some((authority, config.into()));
    }

    /// `None` until there is a certificate.
    pub fn endpoint(&self) -> Option<Endpoint> {
        let (authority, _) = self.credentials.lock().clone()?;
        Some(Endpoint { address: self.address.clone(), authority: Some(authority) })
    }

    /// Moves clients on to other replicas. The future ends when the last has had its answer.
    pub fn drain(self: &Arc<Self>) -> impl Future<Output = ()> + use<> {
        self.draining.cancel();
        let (webhooks, since) = (self.clone(), Instant::now());
        async move {
            sleep(LEAVES_SERVICE_WITHIN.saturating_sub(since.elapsed())).await;
            let since = Instant::now();
            while Arc::strong_count(&webhooks.in_flight) > 1 && since.elapsed() < LAST_ANSWERS_WITHIN {
                sleep(Duration::from_millis(10)).await;
            }
        }
    }
}
