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
#[schemars(transform = rule("has(self.targets) != has(self.service)", "give either targets or service"))]
pub struct Monitor {
    /// Fixed addresses, each as host:port.
    #[schemars(length(max = 200), inner(length(max = 300)))]
    pub targets: Option<Vec<String>>,
    /// A Service in the Monitor's namespace. If it is headless, each of its Pods is scraped.
    pub service: Option<Service>,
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
    #[schemars(extend("maxProperties" = 50))]
    pub labels: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Service {
    #[schemars(regex(pattern = "^[a-z0-9-]{1,63}$"))]
    pub name: String,
    #[schemars(range(min = 1))]
    pub port: u16,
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
