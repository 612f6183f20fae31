//! Talks to one repository. oci-client would neither cap a reply, nor show its `Retry-After`, nor keep a password from other hosts.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use reqwest::{
    Certificate, Client, Method, RequestBuilder, Response, StatusCode, Url,
    header::{LINK, LOCATION, RETRY_AFTER, WWW_AUTHENTICATE},
    redirect::Policy,
};
use serde_json::Value;

use super::{
    Credentials, Image, Progress, Routes,
    credentials::Login,
    layout::MAX_DOCUMENT_BYTES,
    request::Request,
    retry::UntrustedRegistry,
    retry::{Passing, parse_retry_after, retrying},
    routes::is_loopback,
};
use crate::{
    egress::client_builder,
    model::text::{cut, size},
};

const SILENCE: Duration = Duration::from_secs(30);
const REDIRECTS: usize = 5;
const PAGES: usize = 10;

pub struct Remote {
    pub image: Image,
    /// What a token is asked for.
    actions: &'static str,
    credentials: Credentials,
    routes: Routes,
    http: Client,
    is_plain: Mutex<bool>,
    auth: Mutex<Option<Auth>>,
}

#[derive(Clone)]
enum Auth {
    Basic(Login),
    Bearer(String),
}

impl Remote {
    pub fn new(mut image: Image, actions: &'static str, credentials: &Credentials, routes: &Routes) -> Result<Self> {
        if image.registry == "docker.io" && !image.repository.contains('/') {
            image.repository.insert_str(0, "library/");
        }
        let roots = Certificate::from_pem_bundle(routes.authorities.join("\n").as_bytes())?;
        let http = client_builder(roots).redirect(Policy::none());
        // An upload hears nothing for as long as it lasts.
        let http = if actions == "pull" { http.read_timeout(SILENCE) } else { http };
        let is_local = is_loopback(&image.registry);
        let http = if is_local { http.no_proxy() } else { http };
        Ok(Self {
            http: http.build().context("cannot set up TLS; are the system's CA certificates installed?")?,
            is_plain: Mutex::new(is_local || routes.is_plain(&image.registry)),
            auth: Mutex::default(),
            credentials: credentials.clone(),
            routes: routes.clone(),
            image,
            actions,
        })
    }

    /// Settled by the first request.
    fn is_plain(&self) -> bool {
        *self.is_plain.lock()
    }

    fn host(&self) -> &str {
        if self.image.registry == "docker.io" { "registry-1.docker.io" } else { &self.image.registry }
    }

    /// `path` lies under the repository. `None` means "not found".
    pub async fn get(&self, path: &str, limit: usize, progress: Option<&Progress>) -> Result<Option<Vec<u8>>> {
        retrying(|| async {
            let Some(reply) = self.request(Request::new(Method::GET, self.url(path)?)).await? else { return Ok(None) };
            self.body(reply, limit, progress).await.map(Some)
        })
        .await
    }

    /// A document, with those that follow it by `Link`.
    pub async fn pages(&self, path: &str) -> Result<Vec<Vec<u8>>> {
        retrying(|| async {
            let (mut pages, mut next) = (Vec::new(), Some(self.url(path)?));
            while let Some(url) = next.take().filter(|_| pages.len() < PAGES)
                && let Some(reply) = self.request(Request::new(Method::GET, url)).await?
            {
                let link =
                    reply.headers().get(LINK).and_then(|link| link.to_str().ok()?.strip_prefix('<')?.split_once('>'));
                next = link
                    .filter(|(_, relation)| relation.contains("next"))
                    .and_then(|(url, _)| reply.url().join(url).ok());
                next = next.filter(|next| next.origin() == reply.url().origin());
                pages.push(self.body(reply, MAX_DOCUMENT_BYTES, None).await?);
            }
            Ok(pages)
        })
        .await
    }

    pub fn location(&self, reply: &Response) -> Result<Option<Url>> {
        let (registry, location) = (&self.image.registry, reply.headers().get(LOCATION));
        let Some(next) = location.and_then(|location| reply.url().join(location.to_str().ok()?).ok()) else {
            return Ok(None);
        };
        ensure!(
            self.routes.may_follow(registry, &next),
            "{registry} redirects to plain HTTP, at {}: name that host with --plain-http",
            next.origin().ascii_serialization()
        );
        Ok(Some(next))
    }

    fn refusal(&self, status: StatusCode, body: &[u8], retry_after: Duration) -> anyhow::Error {
        let (registry, errors) = (&self.image.registry, serde_json::from_slice::<Value>(body).unwrap_or_default());
        let detail = errors["errors"][0]["message"].as_str().map(|message| format!(" ({})", cut(message, 200)));
        let message = format!("{registry} answered {status}{}", detail.unwrap_or_default());
        match status.as_u16() {
            401 | 403 => anyhow!("{message}: {}", self.credentials.advice(registry)),
            408 | 429 | 500 | 502..=504 => Passing { message, retry_after }.into(),
            _ => anyhow!(message),
        }
    }

    /// `None` means "not found".
    pub async fn request(&self, mut request: Request<'_>) -> Result<Option<Response>> {
        let mut reply = self.send(&request).await;
        // A registry on loopback may have TLS too, and then it makes no sense of plain HTTP.
        let is_puzzled = reply.as_ref().map_or(true, |reply| reply.status() == StatusCode::BAD_REQUEST);
        if is_puzzled && request.content.is_none() && self.is_plain() && !self.routes.is_plain(&self.image.registry) {
            *self.is_plain.lock() = false;
            let mut secure = request.clone();
            let _ = secure.url.set_scheme("https");
            match self.send(&secure).await {
                Err(error) if !error.is::<UntrustedRegistry>() => *self.is_plain.lock() = true,
                answer => (request, reply) = (secure, answer),
            }
        }
        let mut reply = reply?;
        // A host that a redirect led to has no claim on the password.
        if reply.status() == StatusCode::UNAUTHORIZED && reply.url().origin() == self.url("")?.origin() {
            let challenges = reply.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|header| header.to_str().ok());
            let challenges = Vec::from_iter(challenges).join(", ");
            let auth = self.meet(&challenges).await?;
            *self.auth.lock() = auth;
            reply = self.send(&request).await?;
        }
        if reply.status() == StatusCode::NOT_FOUND { Ok(None) } else { self.accepted(reply).await.map(Some) }
    }

    pub fn url(&self, path: &str) -> Result<Url> {
        let scheme = if self.is_plain() { "http" } else { "https" };
        Ok(format!("{scheme}://{}/v2/{}/{path}", self.host(), self.image.repository).parse()?)
    }

    async fn send(&self, request: &Request<'_>) -> Result<Response> {
        let auth = self.auth.lock().clone();
        self.follow(request.clone(), auth, &self.url("")?).await
    }

    /// The credential goes only to the origin of `home`. reqwest would send it along again from the second redirect on.
    async fn follow(&self, mut request: Request<'_>, auth: Option<Auth>, home: &Url) -> Result<Response> {
        for _ in 0..=REDIRECTS {
            let auth = auth.clone().filter(|_| request.url.origin() == home.origin());
            let reply = self.exchange(request.build(&self.http), auth).await?;
            match reply.status().is_redirection().then(|| self.location(&reply)).transpose()?.flatten() {
                Some(next) => request.url = next,
                None => return Ok(reply),
            }
        }
        bail!("{} redirects more than {REDIRECTS} times", self.image.registry)
    }

    async fn exchange(&self, request: RequestBuilder, auth: Option<Auth>) -> Result<Response> {
        let request = match auth {
            Some(Auth::Basic(Login { user, password })) => request.basic_auth(user, Some(password)),
            Some(Auth::Bearer(token)) => request.bearer_auth(token),
            None => request,
        };
        request.send().await.map_err(|error| Passing::unanswered(&self.image.registry, error))
    }

    async fn meet(&self, challenge: &str) -> Result<Option<Auth>> {
        let (registry, challenges) = (&self.image.registry, http_auth::parse_challenges(challenge).unwrap_or_default());
        let login = self.credentials.login(&self.image).await?;
        let Some(bearer) = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(login.map(Auth::Basic));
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
        let scope = format!("repository:{}:{}", self.image.repository, self.actions);
        let mut asked =
            Vec::from_iter(parameter("scope").filter(|named| *named != scope).map(|named| ("scope", named)));
        asked.insert(0, ("scope", scope));
        asked.extend(parameter("service").map(|service| ("service", service)));
        let reply = match login {
            Some(Login { user, password }) if user == Login::TOKEN_USER => {
                // This form takes one scope.
                asked.dedup_by_key(|(name, _)| *name);
                asked.extend([
                    ("grant_type", "refresh_token".into()),
                    ("client_id", "peapod".into()),
                    ("refresh_token", password),
                ]);
                self.exchange(self.http.post(realm).form(&asked), None).await?
            }
            login => {
                realm.query_pairs_mut().extend_pairs(asked);
                self.follow(Request::new(Method::GET, realm.clone()), login.map(Auth::Basic), &realm).await?
            }
        };
        let body = self.body(self.accepted(reply).await?, MAX_DOCUMENT_BYTES, None).await?;
        let grant: Value = serde_json::from_slice(&body).unwrap_or_default();
        match grant["token"].as_str().or(grant["access_token"].as_str()) {
            Some(token) => Ok(Some(Auth::Bearer(token.into()))),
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
