//! Keeps a client's credentials current. As kubectl does, it logs in again when they run out or the server refuses them.
//!
//! kube renews only tokens that state an expiry. For all else its client is built again, from the kubeconfig as it is now.

use std::{
    error::Error,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use kube::Config;
use kube::client::AuthError;
use tokio::{
    sync::Mutex,
    task::spawn_blocking,
    time::{Instant, timeout},
};

use super::{
    error::{ApiError, ApiResult, ErrorKind},
    kubeconfig::Origin,
    tls,
};
use crate::model::{
    Backoff, Lock,
    text::{cut, one_line},
};

/// Between logins that do not help. A login program may be slow, or open a browser.
const RETRY: Backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(60) };
const LOGIN_TIMEOUT: Duration = Duration::from_secs(300);

pub(super) struct Login {
    pub default_namespace: String,
    /// The kubeconfig itself names another user to act as.
    pub is_impersonating: bool,
    current: Lock<Arc<Session>>,
    /// Held while logging in, so that many refused requests cause one login.
    renewal: Arc<Mutex<Renewal>>,
}

struct Session {
    kube: kube::Client,
    /// The server has accepted these credentials at least once.
    has_worked: AtomicBool,
}

struct Renewal {
    origin: Origin,
    config: Config,
    failures: u32,
    not_before: Instant,
}

impl Login {
    pub fn new(kube: kube::Client, config: Config, origin: Origin) -> Arc<Self> {
        Arc::new(Self {
            default_namespace: config.default_namespace.clone(),
            is_impersonating: config.auth_info.impersonate.is_some(),
            current: Lock::new(Session::new(kube)),
            renewal: Mutex::new(Renewal { origin, config, failures: 0, not_before: Instant::now() + RETRY.first })
                .into(),
        })
    }

    /// Makes a request, and makes it once more if it was refused and there are new credentials.
    pub async fn with<T, F: Future<Output = ApiResult<T>>>(
        self: &Arc<Self>,
        request: impl Fn(kube::Client) -> F,
    ) -> ApiResult<T> {
        let mut session = self.current.lock().clone();
        if session.kube.valid_until().is_some_and(|expiry| expiry <= jiff::Timestamp::now()) {
            session = self.replace(&session).await.unwrap_or(session);
        }
        let mut result = request(session.kube.clone()).await;
        if result.as_ref().is_err_and(|error| error.kind == ErrorKind::Unauthorized)
            && let Some(next) = self.replace(&session).await
        {
            session = next;
            result = request(session.kube.clone()).await;
        }
        if result.is_ok() {
            session.has_worked.store(true, Relaxed);
        }
        result
    }

    async fn replace(self: &Arc<Self>, stale: &Arc<Session>) -> Option<Arc<Session>> {
        let mut renewal = self.renewal.clone().lock_owned().await;
        let current = self.current.lock().clone();
        if !Arc::ptr_eq(&current, stale) {
            return Some(current);
        }
        // In a task of its own, because a login may outlast the request that caused it.
        let login = self.clone();
        let replace = async move {
            let next = Session::new(renewal.log_in(current.has_worked.swap(false, Relaxed)).await?);
            *login.current.lock() = next.clone();
            Some(next)
        };
        tokio::spawn(replace).await.ok()?
    }
}

impl Session {
    fn new(kube: kube::Client) -> Arc<Self> {
        Arc::new(Self { kube, has_worked: false.into() })
    }
}

impl Renewal {
    async fn log_in(&mut self, last_one_worked: bool) -> Option<kube::Client> {
        if last_one_worked {
            self.failures = 0;
        }
        if Instant::now() < self.not_before {
            return None;
        }
        let provider = self.config.auth_info.auth_provider.clone().filter(|provider| provider.name == "oidc");
        if let Some(now) = self.origin.reload().await.filter(|now| is_same_destination(now, &self.config)) {
            self.config.auth_info = now.auth_info;
        }
        // The client in use may hold a newer refresh token than the file does.
        let keeps_client = provider
            .zip(self.config.auth_info.auth_provider.as_ref())
            .is_some_and(|(before, now)| before.config == now.config);
        let built = if keeps_client { None } else { Some(build(self.config.clone()).await) };
        self.failures = self.failures.saturating_add(1);
        self.not_before = Instant::now() + RETRY.after(self.failures);
        built?.inspect_err(|error| tracing::warn!("cannot log in again: {}", one_line(&error.message))).ok()
    }
}

/// A server must never get credentials that were meant for another.
fn is_same_destination(a: &Config, b: &Config) -> bool {
    (&a.cluster_url, &a.proxy_url, &a.tls_server_name) == (&b.cluster_url, &b.proxy_url, &b.tls_server_name)
        && a.root_cert == b.root_cert
        && a.auth_info.impersonate == b.auth_info.impersonate
}

/// Runs any login program.
pub(super) async fn build(config: Config) -> ApiResult<kube::Client> {
    let built = timeout(LOGIN_TIMEOUT, spawn_blocking(|| kube::Client::try_from(config).map_err(explain))).await;
    let late = |_| ApiError::unanswered(format_args!("the login program did not end within {LOGIN_TIMEOUT:?}"));
    built.map_err(late)?.map_err(ApiError::unanswered)?
}

/// An error of kube's, in words that quote no credential.
pub(super) fn explain(error: kube::Error) -> ApiError {
    let login_error = match &error {
        kube::Error::Auth(first_login) => Some(first_login),
        kube::Error::Service(refresh) => refresh.downcast_ref(),
        _ => None,
    };
    if let Some(error) = login_error {
        let message = match error {
            AuthError::AuthExecRun { cmd, out } => {
                let said = cut(String::from_utf8_lossy(&out.stderr).trim(), 500);
                format!("the login program {cmd} failed ({}) {said}", out.status).trim_end().to_owned()
            }
            AuthError::AuthExecStart(error) => format!("cannot start the login program: {error}"),
            AuthError::AuthExecParse(_) => "the login program printed no ExecCredential".to_owned(),
            error => error.to_string(),
        };
        return ApiError { kind: ErrorKind::Unauthorized, ..ApiError::unanswered(message) };
    }
    if let Some(advice) = tls::advice(&error) {
        return ApiError { kind: ErrorKind::Certificate, ..ApiError::unanswered(advice) };
    }
    // The outer layers only name the library that passed the error on.
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    ApiError::unanswered(causes.last().unwrap_or(&error))
}
