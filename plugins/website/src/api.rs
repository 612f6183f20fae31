//! The Website kind.

use peapod_sdk::prelude::*;

/// A static site, served by nginx.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Website {
    /// The HTML of the front page.
    #[serde(default = "default_content")]
    pub content: String,
    /// A ConfigMap in this namespace whose keys are the site's files. It overrides `content`.
    #[schemars(length(min = 1, max = 253), regex(pattern = r"^[a-z0-9.-]+$"))]
    pub content_from: Option<String>,
    /// Whether visitors must log in, with the generated password in the Secret `<name>-password`.
    #[serde(default)]
    pub private: bool,
    /// How many Pods serve the site.
    #[serde(default = "default_replicas")]
    pub replicas: u16,
    /// An nginx image that runs as a user other than root.
    #[serde(default = "default_image")]
    pub image: String,
    /// Publishes the site outside the cluster.
    pub ingress: Option<Ingress>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ingress {
    /// The site's domain name.
    #[schemars(length(max = 253), transform = rule("self.contains('.')", "host must be a full domain name"))]
    pub host: String,
    /// The IngressClass, if not the cluster's default.
    pub class_name: Option<String>,
    /// A Secret with a certificate for the host. With one, the site uses HTTPS.
    pub tls_secret: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// Where the site is served.
    pub url: String,
    /// How many Pods are serving it.
    pub available_replicas: u64,
}

fn default_content() -> String {
    "<h1>It works</h1>".into()
}

fn default_replicas() -> u16 {
    1
}

fn default_image() -> String {
    "nginxinc/nginx-unprivileged:1.28-alpine".into()
}
