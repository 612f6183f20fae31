//! The ScrapeConfig and Monitor kinds.

use std::collections::BTreeMap;

use peapod_sdk::prelude::*;

/// One Prometheus configuration, gathered from Monitors into the ConfigMap of the same name.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScrapeConfig {
    /// The Monitors to use. The default is all.
    #[serde(default)]
    pub monitor_selector: Selector,
    /// The namespaces to take them from; `{}` means all. The default is only this one.
    pub namespace_selector: Option<Selector>,
    /// For Monitors that set no interval.
    #[serde(default = "thirty")]
    #[schemars(range(min = 1))]
    pub interval_seconds: u16,
    /// For experts: merged into the top level of the configuration, as for `remote_write`. It is not checked.
    pub overrides: Option<BTreeMap<String, Value>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Totals {
    /// How many Monitors are in the configuration.
    pub accepted: usize,
    /// How many were left out. Each one's status says why.
    pub rejected: usize,
}

/// Something for Prometheus to scrape.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule("has(self.targets) != has(self.pods)", "give either targets or pods"))]
pub struct Monitor {
    /// Fixed addresses, each as host:port.
    pub targets: Option<Vec<String>>,
    /// Pods in the Monitor's namespace.
    pub pods: Option<Pods>,
    /// Where the metrics are.
    #[serde(default = "metrics")]
    pub path: String,
    /// Whether to use HTTPS.
    #[serde(default)]
    pub tls: bool,
    #[schemars(range(min = 1))]
    pub interval_seconds: Option<u16>,
    /// At most the interval.
    #[schemars(range(min = 1))]
    pub timeout_seconds: Option<u16>,
    /// Added to every series. `namespace` is always the Monitor's.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pods {
    pub match_labels: BTreeMap<String, String>,
    /// The name of a container's port.
    pub port: String,
}

#[derive(Serialize, JsonSchema)]
pub struct MonitorStatus {
    /// The verdict of each ScrapeConfig that selects this Monitor, by namespace/name.
    pub configs: Option<BTreeMap<String, Verdict>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    pub accepted: bool,
    /// Why not.
    pub message: Option<String>,
    pub observed_generation: Option<i64>,
}

fn thirty() -> u16 {
    30
}

fn metrics() -> String {
    "/metrics".into()
}
