//! Custom resource definitions, made from Rust types.

use std::marker::PhantomData;

use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::{Kind, NoStatus, schema};

/// A kind that the plugin defines.
///
/// Doc comments become descriptions, `#[serde(default)]` becomes a default, and schemars'
/// attributes, such as `range`, `length` and `regex`, become validation. For CEL, see [`rule`].
pub struct Crd<Spec, Status = NoStatus> {
    pub(crate) definition: Definition,
    types: PhantomData<(Spec, Status)>,
}

pub(crate) struct Definition {
    pub kind: Kind,
    scope: &'static str,
    plural: Option<&'static str>,
    short_names: Vec<&'static str>,
    columns: Vec<(&'static str, &'static str)>,
    verbatim: Option<&'static str>,
    /// Functions, because only `describe` needs the schemas.
    schemas: [fn() -> Result<Value, String>; 2],
}

impl<Spec: JsonSchema, Status: JsonSchema> Crd<Spec, Status> {
    /// A namespaced kind, such as `Crd::new("example.com/v1", "Website")`.
    pub fn new(api_version: &'static str, kind: &'static str) -> Self {
        Self::of(Kind::new(api_version, kind))
    }

    /// The same, from a constant that the plugin also reads with.
    pub fn of(kind: Kind) -> Self {
        let schemas = [schema::of::<Spec>, schema::of::<Status>];
        let definition = Definition {
            kind,
            scope: "Namespaced",
            plural: None,
            short_names: Vec::new(),
            columns: Vec::new(),
            verbatim: None,
            schemas,
        };
        Self { definition, types: PhantomData }
    }

    pub fn cluster_scoped(mut self) -> Self {
        self.definition.scope = "Cluster";
        self
    }

    /// For a plural that the rules of English spelling get wrong.
    pub fn plural(mut self, plural: &'static str) -> Self {
        self.definition.plural = Some(plural);
        self
    }

    pub fn short_name(mut self, name: &'static str) -> Self {
        self.definition.short_names.push(name);
        self
    }

    /// A column for `kubectl get`, such as `.column("URL", ".status.url")`. The host adds Ready, Status and Age.
    pub fn column(mut self, name: &'static str, json_path: &'static str) -> Self {
        self.definition.columns.push((name, json_path));
        self
    }

    /// Ships this whole CustomResourceDefinition, as JSON, in place of one made from the types and the other settings.
    pub fn verbatim(mut self, json: &'static str) -> Self {
        self.definition.verbatim = Some(json);
        self
    }
}

/// A CEL rule on a type or a field, which the API server checks on every write.
///
/// ```
/// # use peapod_sdk::prelude::*;
/// #[derive(Deserialize, JsonSchema)]
/// #[schemars(transform = rule("self.min <= self.max", "min must not exceed max"))]
/// struct Range {
///     min: u32,
///     max: u32,
/// }
/// ```
pub fn rule(rule: &'static str, message: &'static str) -> impl FnMut(&mut Schema) + Clone {
    move |schema: &mut Schema| {
        if let Value::Array(rules) = schema.ensure_object().entry("x-kubernetes-validations").or_insert(json!([])) {
            rules.push(json!({"rule": rule, "message": message}));
        }
    }
}

impl Definition {
    pub fn manifest(&self) -> Result<Value, String> {
        let kind = self.kind.name;
        if let Some(json) = self.verbatim {
            return serde_json::from_str(json).map_err(|cause| format!("the CRD of {kind} is not JSON: {cause}"));
        }
        let (group, version) = self
            .kind
            .api_version
            .split_once('/')
            .ok_or_else(|| format!("{kind} needs a group, as in example.com/v1"))?;
        let [mut spec, status] = [self.schemas[0]()?, self.schemas[1]()?];
        let mut root = json!({"type": "object", "description": spec["description"]});
        if spec["required"].is_null() && spec["oneOf"].is_null() && spec["x-kubernetes-validations"].is_null() {
            // Otherwise an object with no spec would get none of the defaults within it.
            spec["default"] = json!({});
        } else {
            root["required"] = json!(["spec"]);
        }
        root["properties"] = json!({"spec": spec, "status": status});

        let column =
            |(name, path): &(&str, &str)| json!({"name": name, "jsonPath": path, "type": column_type(&root, path)});
        let columns: Vec<Value> = self.columns.iter().map(column).collect();
        let plural = self.plural.map_or_else(|| plural(kind), str::to_owned);
        Ok(json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group,
                "scope": self.scope,
                "names": {"kind": kind, "plural": plural, "shortNames": listed(&self.short_names)},
                "versions": [{
                    "name": version,
                    "served": true,
                    "storage": true,
                    "subresources": {"status": {}},
                    "schema": {"openAPIV3Schema": root},
                    "additionalPrinterColumns": listed(&columns),
                }],
            },
        }))
    }
}

/// The server drops an empty list, and the host would then take the CRD for changed.
fn listed<T>(items: &[T]) -> Option<&[T]> {
    (!items.is_empty()).then_some(items)
}

fn column_type<'a>(root: &'a Value, path: &str) -> &'a str {
    let field = path.split('.').skip(1).fold(root, |schema, name| &schema["properties"][name]);
    match field["type"].as_str() {
        _ if field["format"] == "date-time" => "date",
        Some(scalar @ ("integer" | "number" | "boolean")) => scalar,
        _ => "string",
    }
}

fn plural(kind: &str) -> String {
    let word = kind.to_ascii_lowercase();
    match word.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|ending| word.ends_with(ending)) => word + "es",
        _ => word + "s",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn plurals_follow_english_spelling() {
        assert_eq!(
            ["Site", "Policy", "Gateway", "Class", "Mesh"].map(super::plural),
            ["sites", "policies", "gateways", "classes", "meshes"]
        );
    }
}
