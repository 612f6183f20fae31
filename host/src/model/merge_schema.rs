//! What a schema says about merging at one place in an object: which lists have keys, and which maps are atomic.

use std::collections::HashSet;

use serde_json::Value;

use super::{Kind, built_in};

const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";
/// For custom kinds whose CRD is not at hand.
const USUAL_KEYS: [&str; 6] = ["mountPath", "containerPort", "port", "name", "type", "uid"];

#[derive(Clone, Copy, Default)]
pub(crate) struct MergeSchema<'a> {
    /// `None` if nothing is known.
    node: Option<&'a Value>,
    is_root: bool,
}

/// What tells the items of a list apart.
#[derive(Clone)]
pub(crate) struct ListKeys<'a> {
    /// Each with its default. A set of values has none.
    keys: Vec<(&'a str, &'a Value)>,
}

impl<'a> MergeSchema<'a> {
    /// `custom` is the kind's schema in its CRD, if that is at hand.
    pub fn of(kind: &Kind, custom: Option<&'a Value>) -> Self {
        Self { node: custom.or_else(|| built_in::schema_of(kind)), is_root: true }
    }

    pub fn of_object(object: &Value) -> Self {
        let [api_version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
        Self::of(&Kind::new(api_version, kind), None)
    }

    pub fn member(self, name: &str) -> Self {
        if self.is_root && name == "metadata" {
            return Self { node: built_in::schema(OBJECT_META), is_root: false };
        }
        self.inner(|node| node["properties"].get(name).unwrap_or(&node["additionalProperties"]))
    }

    pub fn items(self) -> Self {
        self.inner(|node| &node["items"])
    }

    pub fn is_known(self) -> bool {
        self.node.is_some()
    }

    pub fn is_atomic_map(self) -> bool {
        self.node.is_some_and(|node| node["x-kubernetes-map-type"] == "atomic")
    }

    /// `None` if the list is replaced whole, or these items cannot be told apart.
    pub fn list_keys(self, items: &[Value]) -> Option<ListKeys<'a>> {
        let tells_apart = |keys: &ListKeys<'_>| {
            let mut seen = HashSet::new();
            items.iter().map(|item| keys.of(item)).all(|key| !key.iter().all(|part| part.is_null()) && seen.insert(key))
        };
        let Some(node) = self.node else {
            return USUAL_KEYS.into_iter().map(|name| ListKeys { keys: vec![(name, &Value::Null)] }).find(tells_apart);
        };
        let names = node["x-kubernetes-list-map-keys"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let default = |name| self.items().member(name).node.map_or(&Value::Null, |key| &key["default"]);
        let is_merged = matches!(node["x-kubernetes-list-type"].as_str(), Some("map" | "set"));
        is_merged.then(|| ListKeys { keys: names.map(|name| (name, default(name))).collect() }).filter(tells_apart)
    }

    fn inner(self, select: impl FnOnce(&'a Value) -> &'a Value) -> Self {
        let resolve = |node: &'a Value| node["$ref"].as_str().and_then(built_in::schema).unwrap_or(node);
        Self { node: self.node.map(select).map(resolve), is_root: false }
    }
}

impl<'a> ListKeys<'a> {
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.keys.iter().map(|(name, _)| *name)
    }

    /// An item's values for the keys, or else the item itself.
    pub fn of<'b>(&self, item: &'b Value) -> Vec<&'b Value>
    where
        'a: 'b,
    {
        if self.keys.is_empty() {
            return vec![item];
        }
        self.keys.iter().map(|(name, default)| item.get(name).unwrap_or(default)).collect()
    }
}
