//! The CNCF layout of a WebAssembly artifact.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Digest;
use crate::{
    model::{json, text::size},
    sandbox::{Limits, Plugin},
};

pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const ACCEPTED: [&str; 4] = [
    MANIFEST,
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];
/// For all that is not the component itself.
pub const MAX_DOCUMENT_BYTES: usize = 4 << 20;

const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";
const TITLE: &str = "org.opencontainers.image.title";

/// A manifest, which has layers, or an index, which has manifests.
#[derive(Default, Deserialize)]
pub struct Listing {
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Value>>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: Digest,
    pub size: usize,
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
}

impl Listing {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        json::parse(&String::from_utf8_lossy(bytes)).map_err(|cause| anyhow!("its manifest is not valid: {cause}"))
    }

    pub fn layers(&self) -> &[Descriptor] {
        self.layers.as_deref().unwrap_or_default()
    }

    /// An index is shared with other tools, so an entry that cannot be used does not spoil the rest.
    pub fn manifests(&self) -> impl Iterator<Item = Descriptor> {
        self.manifests.iter().flatten().filter_map(|entry| Descriptor::deserialize(entry).ok())
    }

    /// A tool that was told no media type still gives the file's name.
    pub fn component(&self) -> Result<&Descriptor> {
        let is_wasm = |layer: &&Descriptor| {
            layer.media_type == LAYER || layer.annotations.get(TITLE).is_some_and(|title| title.ends_with(".wasm"))
        };
        let [layer] = self.layers().iter().filter(is_wasm).collect::<Vec<_>>()[..] else {
            bail!("it is not a plugin, which has exactly one layer of the type {LAYER}: publish it with `peapod push`");
        };
        ensure!(
            layer.size <= Limits::COMPONENT_BYTES,
            "it is larger than the limit of {}",
            size(Limits::COMPONENT_BYTES)
        );
        Ok(layer)
    }
}

/// The config and the manifest. They follow from the component alone, so the same bytes give the same digest.
pub fn describe(plugin: &Plugin) -> (String, String) {
    let config = json!({
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [plugin.digest],
        "component": {"imports": plugin.imports, "exports": plugin.exports},
    })
    .to_string();
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": {"mediaType": CONFIG, "digest": Digest::of(config.as_bytes()).to_string(), "size": config.len()},
        "layers": [{"mediaType": LAYER, "digest": plugin.digest, "size": plugin.bytes, "annotations": {TITLE: "plugin.wasm"}}],
        "annotations": {TITLE: plugin.manifest.name, "org.opencontainers.image.version": plugin.manifest.version},
    });
    (config, manifest.to_string())
}
