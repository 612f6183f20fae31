//! Finds a registry's user and password. They are looked up anew for each pull, so that they can rotate.

use std::{env, io::ErrorKind, path::PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use docker_credential::{CredentialRetrievalError as Error, DockerCredential};
use serde_json::{Value, json};

use super::Image;
use crate::model::yaml;

#[derive(Clone, Hash)]
pub enum Credentials {
    Anonymous,
    /// The user's own Docker configuration, with the helpers that it names.
    Docker,
    /// A pull Secret's configuration. It can name no helper, or it could run programs in the host's pod.
    Secret(Vec<u8>),
}

#[derive(Clone)]
pub(super) struct Login {
    pub user: String,
    pub password: String,
}

impl Login {
    /// Docker's name for the user of a password that is really a refresh token.
    pub const TOKEN_USER: &str = "<token>";
}

impl Credentials {
    pub(super) async fn login(&self, image: &Image) -> Result<Option<Login>> {
        let mut config = match self {
            Self::Anonymous => return Ok(None),
            Self::Secret(bytes) => json!({"auths": parse(bytes).context("cannot use the pull Secret")?.get("auths")}),
            Self::Docker => {
                let Some(path) = docker_file() else { return Ok(None) };
                match tokio::fs::read(&path).await {
                    Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                    read => read.map_err(Into::into).and_then(|bytes| parse(&bytes)),
                }
                .with_context(|| format!("cannot read {}", path.display()))?
            }
        };
        let (registry, entry) = (image.registry.as_str(), closest_entry(&config["auths"], image));
        if config.is_object() {
            config["auths"] = entry.map(|entry| json!({registry: entry})).into();
        }
        let aliases =
            if registry == "docker.io" { &["https://index.docker.io/v1/", "index.docker.io"][..] } else { &[] };
        let servers: Vec<String> = aliases.iter().chain([&registry]).map(|server| server.to_string()).collect();
        tokio::task::spawn_blocking(move || {
            servers.iter().find_map(|server| look_up(&config, server).transpose()).transpose()
        })
        .await?
    }

    /// What to do about a refusal.
    pub(super) fn advice(&self, registry: &str) -> String {
        match self {
            Self::Anonymous => "check the name, or set spec.pullSecret".into(),
            Self::Docker => format!("check the name, and log in with `docker login {registry}` or `oras login`"),
            Self::Secret(_) => format!("check the name, and the pull Secret's entry for {registry}"),
        }
    }
}

fn docker_file() -> Option<PathBuf> {
    let chosen = env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(chosen.or_else(|| Some(env::home_dir()?.join(".docker")))?.join("config.json"))
}

/// No error quotes the text, which holds passwords.
fn parse(bytes: &[u8]) -> Result<Value> {
    let text = yaml::decode(bytes).map_err(|cause| anyhow!(cause))?;
    serde_json::from_str(if text.trim().is_empty() { "{}" } else { &text })
        .map_err(|error| anyhow!("it is not valid JSON at line {}: log in again to rewrite it", error.line()))
}

/// As the kubelet chooses: a host's name may be a pattern, and the longest path that fits wins.
fn closest_entry(auths: &Value, image: &Image) -> Option<Value> {
    let fit = |key: &str| {
        let place = key.split_once("://").map_or(key, |(_, place)| place).trim_end_matches('/');
        let (host, path) = place.split_once('/').unwrap_or((place, ""));
        let path = if ["v1", "v2"].contains(&path) { "" } else { path };
        let host = if ["index.docker.io", "registry-1.docker.io"].contains(&host) { "docker.io" } else { host };
        let is_host = fits_host(host, &image.registry);
        let is_under = path.is_empty() || format!("{}/", image.repository).starts_with(&format!("{path}/"));
        // Docker ignores the path of a URL, but keeps other things than passwords under longer ones.
        let closeness = if is_under { path.len() } else { usize::MAX - path.len() };
        (is_host && (is_under || key.contains("://"))).then_some((
            is_under,
            closeness,
            host.replace(['*', '?'], "").len(),
        ))
    };
    let entries = auths.as_object()?.iter().filter_map(|(key, entry)| Some((fit(key)?, entry.as_object()?)));
    let (_, entry) = entries.max_by_key(|(fit, _)| *fit)?;
    Some(entry.iter().filter(|(_, value)| *value != "").map(|(name, value)| (name, value.clone())).collect())
}

/// `*` stands for any text and `?` for one character, within one part of the name. The port must be the same.
fn fits_host(pattern: &str, host: &str) -> bool {
    let pattern = regex_lite::escape(pattern).replace(r"\*", "[^.:]*").replace(r"\?", "[^.:]");
    regex_lite::Regex::new(&format!("(?i)^{pattern}$")).is_ok_and(|pattern| pattern.is_match(host))
}

fn look_up(config: &Value, server: &str) -> Result<Option<Login>> {
    match docker_credential::get_credential_from_reader(config.to_string().as_bytes(), server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(Some(Login { user, password })),
        Ok(DockerCredential::IdentityToken(password)) => Ok(Some(Login { user: Login::TOKEN_USER.into(), password })),
        Err(Error::NoCredentialConfigured) => Ok(None),
        Err(Error::HelperFailure { stdout, .. }) if stdout.contains("not found") => Ok(None),
        Err(Error::HelperFailure { helper, .. }) => {
            bail!("the credential helper {helper} failed for {server}: run it by hand to see why")
        }
        Err(Error::HelperCommunicationError | Error::MalformedHelperResponse) => {
            bail!("the credential helper for {server} gave no usable answer: check that it is installed and on PATH")
        }
        Err(_) => bail!("the credentials for {server} are malformed: log in again to rewrite them"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_pull_secret_gives_only_its_own_entries_and_runs_no_helper() {
        let config = json!({"auths": {"https://a.io:5000": {"auth": "dTpwOnE="}}, "credsStore": "missing"});
        let secret = Credentials::Secret(format!("\u{feff}{config}\r\n").into());
        let login = secret.login(&"a.io:5000/p".parse().unwrap()).await.unwrap().unwrap();
        assert_eq!((&*login.user, &*login.password), ("u", "p:q"));
        assert!(secret.login(&"a.io/p".parse().unwrap()).await.unwrap().is_none());
    }

    #[test]
    fn a_wildcard_stays_within_one_part_of_a_name() {
        let fits = |host| ["*-docker.pkg.dev", "europe-*.*.dev", "*.dev", "*.pkg.*"].map(|key| fits_host(key, host));
        assert_eq!(fits("Europe-west1-docker.pkg.dev"), [true, true, false, true]);
        assert_eq!(fits("us-docker.pkg.dev:5000"), [false; 4]);
        assert_eq!(fits("evil.test.us-docker.pkg.dev"), [false; 4]);
    }

    #[tokio::test]
    async fn the_closest_entry_is_used_and_empty_fields_are_not() {
        let keys = [
            "*r.a.io",
            "r.a.io",
            "r.a.io/team",
            "https://r.a.io/team/deep",
            "https://index.docker.io/v1/",
            "https://index.docker.io/v1/refresh-token",
        ];
        let entry = |key| (key, json!({"username": key, "password": "p", "auth": "", "identitytoken": ""}));
        let secret = Credentials::Secret(json!({"auths": Value::from_iter(keys.map(entry))}).to_string().into());
        let images = ["other.a.io/p", "r.a.io/teams", "r.a.io/team/p", "r.a.io/team/deep/p", "docker.io/p"];
        for (image, key) in images.into_iter().zip(keys) {
            assert_eq!(secret.login(&image.parse().unwrap()).await.unwrap().unwrap().user, key);
        }
        assert!(secret.login(&"x.y.a.io/p".parse().unwrap()).await.unwrap().is_none());
    }
}
