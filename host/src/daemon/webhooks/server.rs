//! HTTPS, and the limits on a request. The API server speaks HTTP/1.1 to webhooks, with a connection for each request at once.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{
    HeaderValue, Method, Request, Response, StatusCode,
    header::{CONNECTION, CONTENT_TYPE},
};
use http_body_util::{BodyExt, Limited};
use hyper::{
    body::{Body, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::Handle,
    task::AbortHandle,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tracing::Instrument;

use super::{
    metrics::Answer,
    reviews::{self, Failure, Reviewed},
    routes::{Route, UNKNOWN},
    state::Webhooks,
};
use crate::{
    memory::Shares,
    model::{
        json::fingerprint,
        text::{cut, one_line, size},
        webhooks::{Address, Stage},
    },
};

/// One more closes the oldest.
const CONNECTIONS: usize = 1024;
const HANDSHAKE: Duration = Duration::from_secs(10);
/// Longer than the API server's 90 s, so that it is never the host that closes a connection which is about to be used.
const IDLE: Duration = Duration::from_secs(120);
/// An object and its old version, at the most that etcd can be made to hold.
const BODY_BYTES: usize = 8 << 20;
const SMALL_BODY_BYTES: usize = 64 << 10;
/// For a body to arrive.
const BODY: Duration = Duration::from_secs(3);
/// What a body takes once it is parsed and copied, for each byte.
const BODY_WEIGHT: usize = 16;
/// Each is a little less than the API server waits, so that its client learns the reason.
const CONVERSION: Duration = Duration::from_secs(28);
const ADMISSION: Duration = Duration::from_secs(9);

#[derive(Clone, Copy)]
enum Function<'a> {
    Convert { digest: Option<&'a str> },
    Admit(Stage, &'a str),
    ManagedFields,
}

pub(crate) struct WebhookOptions {
    pub listener: std::net::TcpListener,
    pub threads: Handle,
    /// Where the API server finds the listener, if not in the usual place.
    pub url: Option<Address>,
    /// The administrator's certificate, in place of the host's own authority.
    pub secret: Option<String>,
}

impl Webhooks {
    /// It accepts no connection until it has a certificate.
    pub fn start(
        options: WebhookOptions,
        usual: Address,
        host_namespace: &str,
        shares: Shares,
    ) -> anyhow::Result<Arc<Self>> {
        let webhooks = Self::new(options.url.unwrap_or(usual), host_namespace, shares)?;
        tracing::info!("serving webhooks on {}", options.listener.local_addr()?);
        options.listener.set_nonblocking(true)?;
        let _within = options.threads.enter();
        tokio::spawn(accept(webhooks.clone(), options.listener.try_into()?));
        Ok(webhooks)
    }
}

async fn accept(webhooks: Arc<Webhooks>, listener: TcpListener) {
    let mut open: Vec<AbortHandle> = Vec::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        open.retain(|connection| !connection.is_finished());
        if open.len() == CONNECTIONS {
            open.remove(0).abort();
        }
        open.push(tokio::spawn(converse(webhooks.clone(), stream)).abort_handle());
    }
}

async fn converse(webhooks: Arc<Webhooks>, stream: TcpStream) -> Option<()> {
    let (_, config) = webhooks.credentials.lock().clone()?;
    stream.set_nodelay(true).ok()?;
    let stream = timeout(HANDSHAKE, TlsAcceptor::from(config).accept(stream)).await.ok()?.ok()?;
    let webhooks = &webhooks;
    let service = service_fn(|request| async move { Ok::<_, Infallible>(Box::pin(answer(webhooks, request)).await) });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(64 << 10);
    builder.serve_connection(TokioIo::new(stream), service).await.ok()
}

async fn answer(webhooks: &Webhooks, request: Request<Incoming>) -> Response<String> {
    let (_in_flight, began) = (webhooks.in_flight.clone(), Instant::now());
    let (head, body) = request.into_parts();
    let (code, text) = match parse(head.uri.path()).filter(|_| head.method == Method::POST) {
        None => (StatusCode::NOT_FOUND, "POST to /convert/PLUGIN, /mutate/PLUGIN/NAME or /validate/PLUGIN/NAME".into()),
        Some((plugin, function)) => {
            let route = webhooks.routes.get(plugin);
            let span = tracing::error_span!("plugin", plugin = cut(plugin, 63));
            let result = match &route {
                Some(route) => review(webhooks, route, function, body).instrument(span.clone()).await,
                None => Err((StatusCode::SERVICE_UNAVAILABLE, not_loaded(plugin))),
            };
            span.in_scope(|| conclude(webhooks, route.as_ref(), function, result, began))
        }
    };
    let mut response = Response::new(text);
    *response.status_mut() = code;
    let content = if code.is_success() { "application/json" } else { "text/plain; charset=utf-8" };
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content));
    if webhooks.draining.is_cancelled() {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

fn parse(path: &str) -> Option<(&str, Function<'_>)> {
    Some(match Vec::from_iter(path.splitn(5, '/'))[..] {
        ["", "convert", plugin] => (plugin, Function::Convert { digest: None }),
        ["", "convert", plugin, digest] => (plugin, Function::Convert { digest: Some(digest) }),
        ["", "mutate", plugin, name] => (plugin, Function::Admit(Stage::Mutate, name)),
        ["", "validate", plugin, name] => (plugin, Function::Admit(Stage::Validate, name)),
        ["", "managed-fields", plugin] => (plugin, Function::ManagedFields),
        _ => return None,
    })
}

fn not_loaded(plugin: &str) -> String {
    let cure = "look at its Plugin or, if that has been deleted, delete its webhook configurations too";
    format!("Peapod has not loaded the plugin {}: {cure}", cut(plugin, 63))
}

async fn review(
    webhooks: &Webhooks,
    route: &Route,
    function: Function<'_>,
    body: Incoming,
) -> Result<Reviewed, Failure> {
    let (limit, deadline) = match function {
        Function::Convert { .. } => (&route.shared.conversions, CONVERSION),
        _ => (&route.shared.admissions, ADMISSION),
    };
    let busy =
        |_| (StatusCode::TOO_MANY_REQUESTS, "too many requests are waiting for the plugin: try again".to_owned());
    let _place = limit.requests.try_acquire().map_err(busy)?;
    let reviewed = async {
        let bytes = body.size_hint().upper().map_or(BODY_BYTES, |bytes| bytes.try_into().unwrap_or(usize::MAX));
        if bytes > BODY_BYTES {
            return Err(too_large());
        }
        let is_small = bytes <= SMALL_BODY_BYTES;
        let room = if is_small { None } else { limit.large_bodies.take_briefly(bytes * BODY_WEIGHT).await };
        let body = timeout(BODY, Limited::new(body, BODY_BYTES).collect()).await.ok().and_then(Result::ok);
        let body: Bytes = body.ok_or_else(too_large)?.to_bytes();
        let _room = if is_small { limit.small_bodies.take_briefly(bytes * BODY_WEIGHT).await } else { room };
        match function {
            Function::Convert { digest } => reviews::conversion(route, digest, &body).await,
            Function::Admit(stage, name) => {
                reviews::admission(route, stage, name, &webhooks.host_namespace, &body).await
            }
            Function::ManagedFields => reviews::managed_fields(route, &body),
        }
    };
    let late = || (StatusCode::GATEWAY_TIMEOUT, format!("the plugin gave no answer within {deadline:?}"));
    timeout(deadline, reviewed).await.unwrap_or_else(|_| Err(late()))
}

fn too_large() -> Failure {
    (StatusCode::PAYLOAD_TOO_LARGE, format!("the request is incomplete, or larger than {}", size(BODY_BYTES)))
}

/// Counts the answer, and logs a failure unless it is the same as the last.
fn conclude(
    webhooks: &Webhooks,
    route: Option<&Route>,
    function: Function<'_>,
    result: Result<Reviewed, Failure>,
    began: Instant,
) -> (StatusCode, String) {
    let label = match (route, function) {
        (Some(_), Function::Convert { .. }) => "convert".into(),
        (Some(_), Function::ManagedFields) => "managed-fields".into(),
        (Some(route), Function::Admit(stage, name)) if route.knows(stage, name) => {
            format!("{}/{name}", stage.function())
        }
        _ => UNKNOWN.into(),
    };
    let (answer, failure) = match &result {
        Ok(reviewed) => (reviewed.answer, reviewed.failure.as_ref()),
        Err((StatusCode::TOO_MANY_REQUESTS, message)) => (Answer::Throttled, Some(message)),
        Err((_, message)) => (Answer::Failed, Some(message)),
    };
    let shared = route.map_or(&webhooks.routes.stray, |route| &route.shared);
    shared.metrics.record(&label, answer, began.elapsed());
    if let Some(message) = failure.filter(|it| shared.logged.lock().replace(fingerprint(it)) != Some(fingerprint(it))) {
        tracing::warn!("{label} failed: {}", one_line(message));
    }
    result.map_or_else(|failure| failure, |reviewed| (StatusCode::OK, reviewed.review.to_string()))
}
