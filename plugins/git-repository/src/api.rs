//! The Repository kind.

use std::collections::BTreeSet;

use peapod_sdk::prelude::*;

/// A repository on a Gitea server.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Repository {
    /// The server's address, such as https://git.example.com. The host must allow its origin.
    #[schemars(length(max = 2000), regex(pattern = r"^https?://[^?#@]+$"), transform = rule("self == oldSelf", "server cannot change"))]
    pub server: String,
    /// The organisation, or the token's own user.
    #[schemars(length(max = 100), regex(pattern = r"^[A-Za-z0-9][A-Za-z0-9_.-]*$"), transform = rule("self == oldSelf", "owner cannot change"))]
    pub owner: String,
    /// The repository's name, if not this object's. Changing it renames the repository.
    #[schemars(length(max = 100), regex(pattern = r"^[A-Za-z0-9_.-]+$"))]
    pub name: Option<String>,
    /// A Secret in this namespace with an access token under the key `token`.
    #[serde(default = "default_secret")]
    pub token_secret: String,
    #[serde(default)]
    #[schemars(length(max = 2048))]
    pub description: String,
    #[serde(default = "yes")]
    pub private: bool,
    /// Any webhook to one of these URLs is replaced by the one given here. Those to other URLs are left alone.
    #[serde(default)]
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["url"]))]
    pub webhooks: Vec<Webhook>,
    /// Whether to take over a repository of this name that exists already.
    #[serde(default)]
    pub adopt: bool,
    /// What happens to the repository when this object is deleted.
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
    /// How often to look for changes that were made on the server.
    #[serde(default = "five_minutes")]
    #[schemars(range(min = 1))]
    pub interval_seconds: u32,
}

#[derive(Deserialize, JsonSchema)]
pub struct Webhook {
    /// Where events are posted.
    #[schemars(length(max = 1000), regex(pattern = r"^https?://\S+$"))]
    pub url: String,
    #[serde(default = "pushes")]
    #[schemars(length(min = 1))]
    pub events: BTreeSet<Event>,
    /// A Secret in this namespace whose key `secret` signs the events.
    pub secret: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Create,
    Delete,
    Fork,
    Issues,
    PullRequest,
    Push,
    Release,
    Wiki,
}

#[derive(Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Keep,
    Delete,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// The repository's id on the server.
    pub id: u64,
    pub clone_url: String,
}

fn default_secret() -> String {
    "gitea".into()
}

fn yes() -> bool {
    true
}

fn five_minutes() -> u32 {
    300
}

fn pushes() -> BTreeSet<Event> {
    [Event::Push].into()
}
