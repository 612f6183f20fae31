//! The WebApp kind.

use std::collections::BTreeMap;

use peapod_sdk::prelude::*;

states! {
    pub enum Phase {
        Migrating => [Deploying, Ready, Failed, BackingUp],
        Deploying => [Migrating, Ready, Failed, BackingUp],
        Ready => [Migrating, Deploying, Failed, BackingUp],
        Failed => [Migrating, Deploying, Ready, BackingUp],
        BackingUp => [],
    }
}

/// A web application whose database is migrated before each new version serves.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebApp {
    /// The image, without a tag.
    pub image: String,
    /// The image's tag.
    #[schemars(regex(pattern = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$"))]
    pub version: String,
    /// The command that migrates the database. It runs once for each version.
    #[schemars(length(min = 1))]
    pub migrate: Option<Vec<String>>,
    /// A command that must succeed before the WebApp can be deleted.
    #[schemars(length(min = 1))]
    pub backup: Option<Vec<String>>,
    /// How many Pods serve.
    #[serde(default = "one")]
    pub replicas: u16,
    /// The port that the application listens on.
    #[serde(default = "http_alt")]
    #[schemars(range(min = 1))]
    pub port: u16,
    /// Environment variables for the application and its Jobs.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// For experts: merged into the spec of every Pod. The container is named `app`.
    pub pod_override: Option<BTreeMap<String, Value>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Status {
    /// The last version that was rolled out completely.
    pub version: String,
}

fn one() -> u16 {
    1
}

fn http_alt() -> u16 {
    8080
}
