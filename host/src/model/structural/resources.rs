//! The rules for the schema of a whole object: the root, or an embedded resource.

use serde_json::Value;

use super::{alternatives, first_of, is_set, keywords::MAP_TYPE, says_only};
use crate::model::schema::{EMBEDDED, IMPLICIT, INT_OR_STRING, PRESERVE, members};

/// The server checks a write to the status against that part of the schema alone, which these would undermine.
const NOT_WITH_STATUS: [&str; 12] = [
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "default",
    "definitions",
    "enum",
    "maxProperties",
    "minProperties",
    EMBEDDED,
    INT_OR_STRING,
    MAP_TYPE,
];

pub fn check_root(schema: &Value, has_status: bool) -> Result<(), String> {
    first_of([
        (is_set(schema, "type") && schema["type"] != "object", "is the root, and needs type: object"),
        (is_set(schema, "nullable"), "is the root, so it cannot be nullable"),
    ])?;
    check_resource(schema)?;
    let is_written = |keyword: &&str| !matches!(schema[keyword], Value::Null | Value::Bool(false));
    if let Some(keyword) = NOT_WITH_STATUS.into_iter().find(is_written).filter(|_| has_status) {
        return Err(format!(" has a status, so its root cannot set {keyword}; move it to spec"));
    }
    let fields = &schema["properties"];
    if let Some(name) = IMPLICIT.into_iter().find(|name| has_default(&fields[name])) {
        return Err(format!(".{name} cannot have a default; remove it"));
    }
    let is_name = |(name, _): (&String, _)| name == "name" || name == "generateName";
    if !says_only(&fields["metadata"], &["type", "properties"])
        || !members(&fields["metadata"]["properties"]).all(is_name)
    {
        return Err(".metadata may only limit name and generateName; remove the rest, even a description".into());
    }
    alternatives::check_declared(schema)
}

pub fn check_embedded(schema: &Value) -> Result<(), String> {
    first_of([
        (schema["type"] != "object", "embeds a resource, and needs type: object"),
        (
            !is_set(schema, "properties") && !is_set(schema, PRESERVE),
            "embeds a resource, and needs properties or x-kubernetes-preserve-unknown-fields",
        ),
    ])?;
    check_resource(schema)
}

fn check_resource(schema: &Value) -> Result<(), String> {
    first_of([(is_set(schema, "additionalProperties"), "is a whole object, so it cannot have additionalProperties")])?;
    for (name, wanted) in IMPLICIT.into_iter().zip(["string", "string", "object"]) {
        if schema["properties"].get(name).is_some_and(|field| field["type"] != wanted) {
            return Err(format!(".{name} needs type: {wanted}"));
        }
    }
    Ok(())
}

fn has_default(schema: &Value) -> bool {
    is_set(schema, "default") || members(&schema["properties"]).any(|(_, property)| has_default(property))
}
