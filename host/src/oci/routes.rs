//! Where and how registries are reached.

use std::{net::IpAddr, str::FromStr, time::Duration};

use reqwest::Url;

use super::{
    Image,
    image::{is_registry, is_repository},
};

#[derive(Clone)]
pub struct Routes {
    /// In PEM, trusted beside the system's.
    pub authorities: Vec<String>,
    /// Registries, with any port, that have no TLS.
    pub plain_http: Vec<String>,
    pub mirrors: Vec<Mirror>,
    /// For one push or one pull from one registry, retries included.
    pub deadline: Duration,
}

/// Written `REGISTRY=MIRROR[/PREFIX]`.
#[derive(Clone)]
pub struct Mirror {
    of: String,
    registry: String,
    prefix: String,
}

impl Routes {
    /// The mirrors in order, and then the registry itself.
    pub(super) fn sources(&self, image: &Image) -> Vec<Image> {
        let mirrored = self.mirrors.iter().filter(|mirror| mirror.of == image.registry).map(|mirror| Image {
            registry: mirror.registry.clone(),
            repository: format!("{}{}", mirror.prefix, image.repository),
            ..image.clone()
        });
        mirrored.chain([image.clone()]).collect()
    }

    pub(super) fn is_plain(&self, registry: &str) -> bool {
        self.plain_http.iter().any(|plain| plain == registry)
    }

    /// Whether `registry` may send a request on to this URL, as a redirect or for a token.
    pub(super) fn may_follow(&self, registry: &str, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let host = url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
        url.scheme() == "https" || self.is_plain(&host) || (is_loopback(registry) && is_loopback(&host))
    }
}

pub(super) fn is_loopback(registry: &str) -> bool {
    let url = Url::parse(&format!("http://{registry}")).ok();
    let host = url.as_ref().and_then(Url::host_str).unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl FromStr for Mirror {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let advice = "write two registries with no scheme, as in registry.example.com=mirror.example.com/cache";
        let text = text.to_ascii_lowercase();
        let (of, mirror) = text.split_once('=').ok_or(advice)?;
        let (registry, prefix) = mirror.split_once('/').unwrap_or((mirror, ""));
        if !is_registry(of) || !is_registry(registry) || !(prefix.is_empty() || is_repository(prefix)) {
            return Err(advice);
        }
        let prefix = if prefix.is_empty() { String::new() } else { format!("{prefix}/") };
        Ok(Self { of: of.into(), registry: registry.into(), prefix })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_stays_on_loopback_and_the_named_registries() {
        let routes = Routes {
            authorities: Vec::new(),
            plain_http: vec!["lab.test:5000".into()],
            mirrors: Vec::new(),
            deadline: Duration::ZERO,
        };
        for (registry, url, followed) in [
            ("a.test", "https://b.test/blob", true),
            ("a.test", "http://a.test/token", false),
            ("a.test", "http://127.0.0.1/", false),
            ("a.test", "http://lab.test:5000/", true),
            ("lab.test:5000", "http://lab.test/", false),
            ("[::1]:5000", "http://localhost:3000/", true),
            ("127.0.0.1.test", "http://127.0.0.1.test/", false),
        ] {
            assert_eq!(routes.may_follow(registry, &url.parse().unwrap()), followed, "{registry} {url}");
        }
    }
}
