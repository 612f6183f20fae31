//! Parses a spec of awkward types and hands it back in status, so a test sees both ends of the schema.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::{
    api::core::v1::ConfigMap,
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta, util::intstr::IntOrString},
};
use peapod_sdk::prelude::*;

/// Every shape.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = rule("self.low <= self.high", "low must not exceed high"))]
struct Shapes {
    /// The lower bound.
    #[serde(default)]
    low: u8,
    #[serde(default = "ten")]
    high: u64,
    plain: Option<Plain>,
    external: Option<External>,
    internal: Option<Internal>,
    adjacent: Option<Adjacent>,
    untagged: Option<Untagged>,
    mixed: Option<Mixed>,
    #[serde(flatten)]
    flattened: Option<External>,
    set: Option<BTreeSet<String>>,
    numbered: Option<BTreeMap<u8, String>>,
    pair: Option<(String, bool)>,
    port: Option<IntOrString>,
    quantity: Option<Quantity>,
    selector: Option<Selector>,
    anything: Option<Value>,
    /// `panic`, or text that is parsed as a number.
    action: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
enum Plain {
    /// Documented.
    Red,
    Green,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum External {
    Disk { size: u32 },
    Url(String),
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type")]
enum Internal {
    Tcp { port: u16 },
    Http { port: u16, path: String },
    Off,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", content = "value")]
enum Adjacent {
    Count(u32),
    Names(Vec<String>),
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Untagged {
    Named { name: String },
    Numbered { number: u32 },
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
enum Mixed {
    Auto,
    Fixed(u32),
}

#[derive(Serialize, JsonSchema)]
struct Status {
    echo: Shapes,
}

fn ten() -> u64 {
    10
}

fn reconcile(cx: &Context<Shapes, Status>) -> Result {
    if let Some(action) = &cx.spec.action {
        assert_ne!(action, "panic", "asked to");
        action.parse::<u8>()?;
    }
    let metadata = ObjectMeta { name: Some(cx.name().into()), ..ObjectMeta::default() };
    cx.ensure(ConfigMap { metadata, data: Some([("typed".into(), "yes".into())].into()), ..ConfigMap::default() });
    cx.set_status(Status { echo: cx.spec.clone() });
    Ok(())
}

plugin!(Controller::new(Crd::new("shapes.test/v1", "Shape").column("High", ".spec.high"), reconcile).owns(CONFIG_MAP));
