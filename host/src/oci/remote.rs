//! Reads from one repository. oci-client would neither cap a reply nor show its `Retry-After`.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use reqwest::{
    Certificate, Client, Method, RequestBuilder, Response, StatusCode, Url,
    header::{ACCEPT, LOCATION, RETRY_AFTER, WWW_AUTHENTICATE},
    redirect::Policy,
};
use serde_json::Value;

use super::{
    Credentials, Image, Progress, Routes,
    credentials::Login,
    layout::{ACCEPTED, MAX_DOCUMENT_BYTES},
    retry::{Passing, parse_retry_after, retrying},
    routes::is_loopback,
};
use crate::{
    egress::client_builder,
    model::text::{cut, size},
};

const SILENCE: Duration = Duration::from_secs(30);
const REDIRECTS: usize = 5;

pub struct Remote {
    pub image: Image,
    pub credentials: Credentials,
    pub routes: Routes,
    http: Client,
    is_plain: Mutex<bool>,
    pass: Mutex<Option<Pass>>,
}

#[derive(Clone)]
enum Pass {
    Basic(Login),
    Bearer(String),
}

impl Remote {
    pub fn new(mut image: Image, credentials: &Credentials, routes: &Routes) -> Result<Self> {
        if image.registry == "docker.io" && !image.repository.contains('/') {
            image.repository.insert_str(0, "library/");
        }
        let roots = Certificate::from_pem_bundle(routes.authorities.join("\n").as_bytes())?;
        let http = client_builder(roots).redirect(Policy::none()).read_timeout(SILENCE);
        let is_local = is_loopback(&image.registry);
        let http = if is_local { http.no_proxy() } else { http };
        Ok(Self {
            http: http.build().context("cannot set up TLS; are the system's CA certificates installed?")?,
            is_plain: Mutex::new(is_local || routes.is_plain(&image.registry)),
            pass: Mutex::default(),
            credentials: credentials.clone(),
            routes: routes.clone(),
            image,
        })
    }

    /// Settled by the first request.
    pub fn is_plain(&self) -> bool {
        *self.is_plain.lock()
    }

    pub fn host(&self) -> &str {
        if self.image.registry == "docker.io" { "registry-1.docker.io" } else { &self.image.registry }
    }

    /// `path` lies under the repository. `None` means "not found".
    pub async fn get(&self, path: &str, limit: usize, progress: Option<&Progress>) -> Result<Option<Vec<u8>>> {
        retrying(|| async {
            let Some(reply) = self.request(Method::GET, path).await? else { return Ok(None) };
            self.body(reply, limit, progress).await.map(Some)
        })
        .await
    }

    pub async fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.request(Method::HEAD, path).await?.is_some())
    }

    pub fn refusal(&self, status: StatusCode, body: &[u8], retry_after: Duration) -> anyhow::Error {
        let (registry, errors) = (&self.image.registry, serde_json::from_slice::<Value>(body).unwrap_or_default());
        let detail = errors["errors"][0]["message"].as_str().map(|message| format!(" ({})", cut(message, 200)));
        let message = format!("{registry} answered {status}{}", detail.unwrap_or_default());
        match status.as_u16() {
            401 | 403 => anyhow!("{message}: {}", self.credentials.advice(registry)),
            408 | 429 | 500 | 502..=504 => Passing { message, retry_after }.into(),
            _ => anyhow!(message),
        }
    }

    async fn request(&self, method: Method, path: &str) -> Result<Option<Response>> {
        let mut reply = self.send(&method, path).await;
        // A registry on loopback may have TLS too, and then it makes no sense of plain HTTP.
        let is_puzzled = reply.as_ref().map_or(true, |reply| reply.status() == StatusCode::BAD_REQUEST);
        if is_puzzled && self.is_plain() && !self.routes.is_plain(&self.image.registry) {
            *self.is_plain.lock() = false;
            match self.send(&method, path).await {
                Err(error) if !error.to_string().contains("certificate") => *self.is_plain.lock() = true,
                secure => reply = secure,
            }
        }
        let mut reply = reply?;
        // A host that a redirect led to has no claim on the password.
        if reply.status() == StatusCode::UNAUTHORIZED && reply.url().origin() == self.url(path)?.origin() {
            let challenge = reply.headers().get(WWW_AUTHENTICATE).and_then(|header| header.to_str().ok());
            let pass = self.meet(challenge.unwrap_or_default()).await?;
            *self.pass.lock() = pass;
            reply = self.send(&method, path).await?;
        }
        if reply.status() == StatusCode::NOT_FOUND { Ok(None) } else { self.accepted(reply).await.map(Some) }
    }

    fn url(&self, path: &str) -> Result<Url> {
        let scheme = if self.is_plain() { "http" } else { "https" };
        Ok(format!("{scheme}://{}/v2/{}/{path}", self.host(), self.image.repository).parse()?)
    }

    async fn send(&self, method: &Method, path: &str) -> Result<Response> {
        let pass = self.pass.lock().clone();
        self.follow(method, self.url(path)?, pass).await
    }

    /// reqwest would send the pass along again from the second redirect on.
    async fn follow(&self, method: &Method, mut url: Url, pass: Option<Pass>) -> Result<Response> {
        let (registry, origin) = (&self.image.registry, url.origin());
        for _ in 0..=REDIRECTS {
            let request = self.http.request(method.clone(), url.clone()).header(ACCEPT, ACCEPTED.join(", "));
            let reply = self.exchange(request, pass.clone().filter(|_| url.origin() == origin)).await?;
            let location = reply.headers().get(LOCATION).filter(|_| reply.status().is_redirection());
            let Some(next) = location.and_then(|location| url.join(location.to_str().ok()?).ok()) else {
                return Ok(reply);
            };
            ensure!(
                self.routes.may_follow(registry, &next),
                "{registry} redirects to plain HTTP, at {}: name that host with --plain-http",
                next.origin().ascii_serialization()
            );
            url = next;
        }
        bail!("{registry} redirects more than {REDIRECTS} times")
    }

    async fn exchange(&self, request: RequestBuilder, pass: Option<Pass>) -> Result<Response> {
        let request = match pass {
            Some(Pass::Basic(Login { user, password })) => request.basic_auth(user, Some(password)),
            Some(Pass::Bearer(token)) => request.bearer_auth(token),
            None => request,
        };
        request.send().await.map_err(|error| Passing::unanswered(&self.image.registry, error))
    }

    async fn meet(&self, challenge: &str) -> Result<Option<Pass>> {
        let (registry, challenges) = (&self.image.registry, http_auth::parse_challenges(challenge).unwrap_or_default());
        let login = self.credentials.login(registry).await?;
        let Some(bearer) = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(login.map(Pass::Basic));
        };
        let parameter = |name: &str| {
            bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
        };
        let realm = parameter("realm").and_then(|realm| Url::parse(&realm).ok());
        let mut realm =
            realm.with_context(|| format!("{registry} asks for a token and does not say where to get one"))?;
        ensure!(
            self.routes.may_follow(registry, &realm),
            "{registry} gives out tokens over plain HTTP, at {}: name that host with --plain-http",
            realm.origin().ascii_serialization()
        );
        let mut asked = vec![("scope", format!("repository:{}:pull", self.image.repository))];
        asked.extend(parameter("service").map(|service| ("service", service)));
        let reply = match login {
            Some(Login { user, password }) if user == Login::TOKEN_USER => {
                asked.extend([
                    ("grant_type", "refresh_token".into()),
                    ("client_id", "peapod".into()),
                    ("refresh_token", password),
                ]);
                self.exchange(self.http.post(realm).form(&asked), None).await?
            }
            login => {
                realm.query_pairs_mut().extend_pairs(asked);
                self.follow(&Method::GET, realm, login.map(Pass::Basic)).await?
            }
        };
        let body = self.body(self.accepted(reply).await?, MAX_DOCUMENT_BYTES, None).await?;
        let grant: Value = serde_json::from_slice(&body).unwrap_or_default();
        match grant["token"].as_str().or(grant["access_token"].as_str()) {
            Some(token) => Ok(Some(Pass::Bearer(token.into()))),
            None => bail!("the token service of {registry} sent no token"),
        }
    }

    async fn accepted(&self, reply: Response) -> Result<Response> {
        let status = reply.status();
        if status.is_success() {
            return Ok(reply);
        }
        let header = reply.headers().get(RETRY_AFTER).and_then(|header| header.to_str().ok());
        let retry_after = parse_retry_after(header.unwrap_or_default(), jiff::Timestamp::now());
        Err(self.refusal(status, &self.body(reply, MAX_DOCUMENT_BYTES, None).await.unwrap_or_default(), retry_after))
    }

    async fn body(&self, mut reply: Response, limit: usize, progress: Option<&Progress>) -> Result<Vec<u8>> {
        let (registry, mut body) = (&self.image.registry, Vec::new());
        while let Some(chunk) = reply.chunk().await.map_err(|error| Passing::unanswered(registry, error))? {
            ensure!(body.len() + chunk.len() <= limit, "{registry} sent more than the limit of {}", size(limit));
            body.extend_from_slice(&chunk);
            progress.iter().for_each(|progress| progress(body.len(), limit));
        }
        Ok(body)
    }
}
