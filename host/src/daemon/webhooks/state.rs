//! What the webhook server answers with: routes and a certificate.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use rustls::ServerConfig;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::routes::Routes;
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

pub struct Webhooks {
    pub routes: Routes,
    pub address: Address,
    pub host_namespace: String,
    /// The authority in PEM, and the certificate that it has signed.
    pub(super) credentials: Lock<Option<(String, Arc<ServerConfig>)>>,
    /// From then on, each answer closes its connection.
    pub(super) draining: CancellationToken,
    /// Each request holds a clone.
    pub(super) in_flight: Arc<()>,
}

impl Webhooks {
    pub(super) fn new(address: Address, host_namespace: &str, shares: Shares) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            routes: Routes::new(shares)?,
            address,
            host_namespace: host_namespace.into(),
            credentials: Lock::default(),
            draining: CancellationToken::new(),
            in_flight: Arc::default(),
        }))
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
