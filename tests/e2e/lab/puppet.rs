//! Plugins made from the puppet guest, each with a manifest and a kind of its own.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Lab, built, with};

const SLOT: &[u8] = br#"{"name":"puppet","#;

pub struct Puppet {
    pub name: String,
    pub file: PathBuf,
    pub manifest: Value,
}

impl Puppet {
    /// `controller` is merged into the one controller of the manifest.
    pub fn new(lab: &Lab, suffix: &str, controller: Value) -> Self {
        Self::at(&lab.file(""), format!("{}-{suffix}", lab.name), controller)
    }

    pub fn at(folder: &Path, name: String, controller: Value) -> Self {
        let group = format!("{name}.test");
        let anything = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let status =
            json!({"type": "object", "properties": {"seen": {"type": "string"}, "count": {"type": "integer"}}});
        let schema = json!({"type": "object", "properties": {"spec": anything, "status": status}});
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("puppets.{group}")},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": "Puppet", "plural": "puppets"},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
            },
        });
        let main =
            with(json!({"name": "main", "for": {"apiVersion": format!("{group}/v1"), "kind": "Puppet"}}), controller);
        let manifest = json!({"name": name, "version": "1", "crds": [crd], "controllers": [main]});
        Self { file: folder.join(format!("{name}.wasm")), name, manifest }.edited(|_| {})
    }

    /// Writes the file again, with a changed manifest.
    pub fn edited(mut self, edit: impl FnOnce(&mut Value)) -> Self {
        edit(&mut self.manifest);
        std::fs::write(&self.file, Self::describing(&self.manifest.to_string())).unwrap();
        self
    }

    /// A component whose `describe` returns this text.
    pub fn describing(manifest: &str) -> Vec<u8> {
        let mut wasm = std::fs::read(built("tests/guests/puppet")).unwrap();
        let start = wasm.windows(SLOT.len()).position(|window| window == SLOT).unwrap();
        let padded = format!("{manifest:<8192}");
        wasm[start..start + padded.len()].copy_from_slice(padded.as_bytes());
        wasm
    }

    /// A component that has its steps built in, as a real plugin has its logic.
    pub fn scripted(manifest: &Value, steps: &Value) -> Vec<u8> {
        Self::describing(&format!("{manifest}\n{steps}"))
    }

    pub fn kind(&self) -> Value {
        json!({"apiVersion": format!("{}.test/v1", self.name), "kind": "Puppet"})
    }

    pub fn subject(&self, name: &str, steps: Value) -> Value {
        with(self.kind(), json!({"metadata": {"name": name}, "spec": {"steps": steps}}))
    }
}
