//! Puppets whose kind has a schema, and perhaps two versions.

use serde_json::{Value, json};

use super::{Puppet, kind, named, with};

impl Puppet {
    /// The CRD's versions, each with the properties of its spec. The last is stored, and is the controller's.
    pub fn with_versions(self, version: &str, specs: &[(&str, Value)]) -> Self {
        let last = specs[specs.len() - 1].0;
        let entry = |(name, properties): &(&str, Value)| {
            let schema =
                json!({"type": "object", "properties": {"spec": {"type": "object", "properties": properties}}});
            json!({"name": name, "served": true, "storage": *name == last, "schema": {"openAPIV3Schema": schema}})
        };
        let own = self.kind_in(last);
        self.edited(|manifest| {
            manifest["version"] = version.into();
            manifest["crds"][0]["spec"]["versions"] = specs.iter().map(entry).collect();
            manifest["controllers"][0]["for"] = own;
            manifest["hubs"] = json!([]);
        })
    }

    /// Makes v2 the hub, with the new name of each field that v1 has under another.
    pub fn converting(mut self, renames: &[(&str, &str)]) -> Self {
        self.manifest["hubs"] = json!([with(self.manifest["hubs"][0].clone(), self.kind_in("v2"))]);
        let [v1, v2] = ["v1", "v2"].map(|version| format!("{}.test/{version}", self.name));
        let names = json!({v2: Value::from_iter(renames.iter().copied()), v1: Value::from_iter(renames.iter().map(|(old, new)| (*new, *old)))});
        std::fs::write(&self.file, Self::describing(&format!("{}\n[]\n{names}", self.manifest))).unwrap();
        self
    }

    pub fn kind_in(&self, version: &str) -> Value {
        with(kind("Puppet"), json!({"apiVersion": format!("{}.test/{version}", self.name)}))
    }

    pub fn object_in(&self, version: &str, name: &str, spec: Value) -> Value {
        with(self.kind_in(version), json!({"metadata": {"name": name}, "spec": spec}))
    }

    pub fn crd(&self) -> Value {
        named("CustomResourceDefinition", &format!("puppets.{}.test", self.name))
    }
}

/// Properties that are all text.
pub fn texts(names: &[&str]) -> Value {
    names.iter().map(|name| (*name, json!({"type": "string"}))).collect()
}

/// Gives an object the steps that a puppet's `validate` or `mutate` is to take.
pub fn judged(object: Value, function: &str, steps: Value) -> Value {
    with(object, json!({"metadata": {"annotations": {format!("puppet/{function}"): steps.to_string()}}}))
}
