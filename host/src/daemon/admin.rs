//! Answers `/healthz`, `/readyz` and `/metrics`.

use std::{
    convert::Infallible,
    net::SocketAddr,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result};
use http::{Response, StatusCode, header::CONTENT_TYPE};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpListener, task::AbortHandle};

use super::{scrape::scrape, shared::Daemon};
use crate::model::Lock;

/// One more closes the oldest, so that idle connections cannot keep the kubelet's probes out.
const CONNECTIONS: usize = 128;
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Admin {
    ready: AtomicBool,
    daemon: Lock<Weak<Daemon>>,
}

impl Admin {
    pub async fn listen(self: &Arc<Self>, address: SocketAddr) -> Result<()> {
        let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        tracing::info!("listening on {}", listener.local_addr()?);
        tokio::spawn(self.clone().accept(listener));
        Ok(())
    }

    /// For good, since taking a pod out of its Service cures nothing that can go wrong later.
    pub(super) fn set_ready(&self) {
        self.ready.store(true, Relaxed);
    }

    pub(super) fn is_ready(&self) -> bool {
        let webhooks = self.daemon.lock().upgrade().and_then(|daemon| daemon.webhooks.clone());
        self.ready.load(Relaxed) && webhooks.is_none_or(|webhooks| webhooks.endpoint().is_some())
    }

    pub(super) fn show(&self, daemon: &Arc<Daemon>) {
        *self.daemon.lock() = Arc::downgrade(daemon);
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        let mut open: Vec<AbortHandle> = Vec::new();
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            open.retain(|connection| !connection.is_finished());
            if open.len() == CONNECTIONS {
                open.remove(0).abort();
            }
            let admin = self.clone();
            let service =
                service_fn(move |request| std::future::ready(Ok::<_, Infallible>(admin.answer(request.uri().path()))));
            let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
            open.push(tokio::spawn(tokio::time::timeout(PATIENCE, connection)).abort_handle());
        }
    }

    fn answer(&self, path: &str) -> Response<String> {
        let daemon = self.daemon.lock().upgrade();
        let (status, body) = match path {
            // Every reconcile takes this lock of the scheduler's, so a host that hangs there fails its probe.
            "/healthz" => (
                StatusCode::OK,
                format!("ok: {} plugins\n", daemon.map_or(0, |daemon| daemon.scheduler.all_serving().len())),
            ),
            "/readyz" if self.is_ready() => (StatusCode::OK, "ok\n".into()),
            "/readyz" => (StatusCode::SERVICE_UNAVAILABLE, "starting\n".into()),
            "/metrics" => match scrape(daemon.as_deref()) {
                Ok(metrics) => (StatusCode::OK, metrics),
                Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")),
            },
            _ => (StatusCode::NOT_FOUND, "try /healthz, /readyz or /metrics\n".into()),
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, http::HeaderValue::from_static(prometheus::TEXT_FORMAT));
        response
    }
}
