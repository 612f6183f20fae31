//! Plugins' HTTP requests. They go only to origins that the administrator listed, and follow no redirect.

mod allowance;

use std::{error::Error, time::Duration};

use anyhow::{Context, Result, ensure};
use reqwest::{Certificate, Client, ClientBuilder, Method, Url, redirect::Policy};
use tokio::{runtime::Handle, task::JoinSet};

pub use self::allowance::Allowance;
use crate::model::{
    http::{Failure, Request, Response},
    text::size,
};

const AGENT: &str = concat!("peapod/", env!("CARGO_PKG_VERSION"));
pub const DEFAULT_DEADLINE: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 8 << 20;

/// These could steer a request to another site behind an allowed address, or split it in two.
const HOSTS_OWN_HEADERS: [&str; 6] =
    ["connection", "content-length", "host", "proxy-authorization", "transfer-encoding", "upgrade"];

pub struct Egress {
    allowed: Vec<Allowance>,
    /// Absent if nothing is allowed, so that such a host needs no certificates.
    client: Option<Client>,
    deadline: Duration,
    /// The guests' own threads do no I/O.
    threads: Handle,
}

impl Egress {
    /// `roots` are trusted beside the system's.
    pub fn new(allowed: Vec<Allowance>, roots: Vec<Certificate>, deadline: Duration) -> Result<Self> {
        let build =
            || client_builder(roots).redirect(Policy::none()).connect_timeout(deadline / 2).timeout(deadline).build();
        let client = (!allowed.is_empty())
            .then(build)
            .transpose()
            .context("cannot set up TLS; are the system's CA certificates installed?")?;
        Ok(Self { allowed, client, deadline, threads: Handle::current() })
    }

    /// For one request.
    pub(crate) fn timeout(&self) -> Duration {
        self.deadline
    }

    /// No failure quotes more of the URL than its origin: the rest may hold a token.
    pub async fn send(&self, plugin: &str, request: Request) -> Result<Response, Failure> {
        let url =
            Url::parse(&request.url).map_err(|error| Failure::NotSent(format!("the URL is not valid: {error}")))?;
        let origin = url.origin().ascii_serialization();
        let allowed = self.allowed.iter().any(|allowance| allowance.covers(plugin, &url));
        let Some(client) = self.client.as_ref().filter(|_| allowed) else {
            return Err(Failure::Denied(format!(
                "{plugin} may not reach {origin}: start the host with --allow-http {origin}, or add it to http.allow in the Plugin"
            )));
        };
        let request = prepare(client, url, request)
            .map_err(|cause| Failure::NotSent(format!("cannot send to {origin}: {cause}")))?;

        let mut exchange = JoinSet::new();
        exchange.spawn_on(receive(request), &self.threads);
        let error = match exchange.join_next().await {
            Some(Ok(Ok(Some(response)))) => return Ok(response),
            Some(Ok(Ok(None))) => {
                return Err(Failure::Unknown(format!(
                    "the reply from {origin} is larger than the limit of {}",
                    size(MAX_BODY_BYTES)
                )));
            }
            Some(Ok(Err(error))) => error.without_url(),
            _ => return Err(Failure::Unknown("the host is stopping".into())),
        };
        let cause =
            std::iter::successors(Some(&error as &dyn Error), |error| (*error).source()).last().unwrap_or(&error);
        Err(if error.is_connect() || error.is_builder() {
            Failure::NotSent(format!("cannot send to {origin}: {cause}"))
        } else if error.is_timeout() {
            Failure::Unknown(format!("{origin} did not answer within {:?}", self.deadline))
        } else {
            Failure::Unknown(format!("no whole answer from {origin}: {cause}"))
        })
    }
}

/// `roots` are trusted beside the system's.
pub fn client_builder(roots: Vec<Certificate>) -> ClientBuilder {
    #[expect(deprecated, reason = "ring lacks post-quantum ciphers, but kube uses it and it needs no CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().user_agent(AGENT).tls_certs_merge(roots)
}

pub fn certificates(pem: &str) -> Result<Vec<Certificate>> {
    let certificates = Certificate::from_pem_bundle(pem.trim_start_matches('\u{feff}').as_bytes())?;
    ensure!(!certificates.is_empty(), "it has no BEGIN CERTIFICATE block: convert it to PEM");
    Ok(certificates)
}

fn prepare(client: &Client, url: Url, request: Request) -> Result<reqwest::RequestBuilder, String> {
    let method = request
        .method
        .parse::<Method>()
        .ok()
        .filter(|method| method != Method::CONNECT)
        .ok_or("the method is not valid")?;
    if request.body.len() > MAX_BODY_BYTES {
        return Err(format!("the body is larger than the limit of {}", size(MAX_BODY_BYTES)));
    }
    if request.headers.len() > 100 {
        return Err("there are more than the limit of 100 headers".into());
    }
    let mut builder = client.request(method, url).body(request.body);
    for (name, value) in request.headers {
        if HOSTS_OWN_HEADERS.iter().any(|own| name.eq_ignore_ascii_case(own)) {
            return Err(format!("only the host may set the header {name}"));
        }
        builder = builder.header(name, value);
    }
    Ok(builder)
}

/// `None` if the reply is too large.
async fn receive(request: reqwest::RequestBuilder) -> reqwest::Result<Option<Response>> {
    let mut reply = request.send().await?;
    let headers = reply
        .headers()
        .iter()
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()));
    let mut response = Response { status: reply.status().as_u16(), headers: headers.collect(), body: Vec::new() };
    while let Some(chunk) = reply.chunk().await? {
        if response.body.len() + chunk.len() > MAX_BODY_BYTES {
            return Ok(None);
        }
        response.body.extend_from_slice(&chunk);
    }
    Ok(Some(response))
}
