//! How the API server reaches the host.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::Hub;

/// Of the default shard's Service, and of the Secret and the ConfigMap that hold the authority.
pub const SHARED_NAME: &str = "peapod-webhooks";

#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub address: Address,
    /// In PEM. It is absent from manifests that leave it to the host.
    pub authority: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Service {
        namespace: String,
        name: String,
    },
    /// `https://` and a host, with no path.
    Url(String),
}

impl Address {
    pub fn of_shard(namespace: &str, shard: Option<&str>) -> Self {
        let name = shard.map_or_else(|| SHARED_NAME.into(), |shard| format!("{SHARED_NAME}-{shard}"));
        Self::Service { namespace: namespace.into(), name }
    }

    pub fn parse_url(text: &str) -> Result<Self, &'static str> {
        let text = text.trim_end_matches('/');
        let host = text.strip_prefix("https://").and_then(|rest| rest.parse::<http::uri::Authority>().ok());
        match host.filter(|host| !host.as_str().contains('@')) {
            Some(_) => Ok(Self::Url(text.into())),
            None => Err("write https://, a host and a port, such as https://host.docker.internal:9443"),
        }
    }

    /// The name that the certificate must have.
    pub fn host(&self) -> String {
        match self {
            Self::Service { namespace, name } => format!("{name}.{namespace}.svc"),
            Self::Url(url) => url.parse::<http::Uri>().map_or_else(
                |_| String::new(),
                |url| url.host().unwrap_or_default().trim_matches(['[', ']']).to_owned(),
            ),
        }
    }
}

/// Where the chart puts it.
impl Default for Endpoint {
    fn default() -> Self {
        Self { address: Address::of_shard("peapod-system", None), authority: None }
    }
}

impl Endpoint {
    /// What a `clientConfig` names, with its path.
    pub fn parse(config: &Value) -> Option<(Self, String)> {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let (address, path) = match (config["url"].as_str(), &config["service"]) {
            (Some(url), _) => {
                let url: http::Uri = url.parse().ok()?;
                (Address::Url(format!("https://{}", url.authority()?)), url.path().to_owned())
            }
            (None, service) => {
                let (namespace, name) = (text(&service["namespace"])?, text(&service["name"])?);
                (Address::Service { namespace, name }, text(&service["path"])?)
            }
        };
        let bundle = config["caBundle"].as_str().and_then(|bundle| STANDARD.decode(bundle).ok());
        Some((Self { address, authority: bundle.and_then(|bundle| String::from_utf8(bundle).ok()) }, path))
    }

    /// The same for a CRD that this plugin converts.
    pub fn of_crd(definition: &Value, plugin: &str) -> Option<(Self, String)> {
        let is_own = |path: &str| path.split('/').take(3).eq(["", "convert", plugin]);
        Self::parse(&definition["spec"]["conversion"]["webhook"]["clientConfig"]).filter(|(_, path)| is_own(path))
    }

    /// Whether a client that was given `other` gets through to this. Its bundle may hold more authorities.
    pub fn is_reached_by(&self, other: &Self) -> bool {
        let squeezed = |pem: &Option<String>| String::from_iter(pem.iter().flat_map(|pem| pem.split_whitespace()));
        self.address == other.address && squeezed(&other.authority).contains(&squeezed(&self.authority))
    }

    pub fn client_config(&self, path: &str) -> Value {
        let mut config = match &self.address {
            Address::Service { namespace, name } => {
                json!({"service": {"namespace": namespace, "name": name, "port": 443, "path": path}})
            }
            Address::Url(url) => json!({"url": format!("{url}{path}")}),
        };
        self.authority.iter().for_each(|authority| config["caBundle"] = STANDARD.encode(authority).into());
        config
    }

    /// A CRD's `spec.conversion`.
    pub fn conversion(&self, plugin: &str, hub: &Hub) -> Value {
        let config = self.client_config(&format!("/convert/{plugin}/{}", hub.digest));
        json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": config}})
    }
}
