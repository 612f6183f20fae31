//! The rules that make a CRD's schema "structural", which the API server would otherwise be the first to apply.

use serde_json::Value;

use super::crd;

const FORBIDDEN: [&str; 6] = ["$ref", "$defs", "definitions", "dependencies", "patternProperties", "prefixItems"];
const NOT_IN_ALTERNATIVES: [&str; 5] = ["type", "description", "default", "nullable", "additionalProperties"];

pub fn check(definition: &Value) -> Result<(), String> {
    let checked = crd::versions(definition).try_for_each(|(resource, schema)| node(schema, &resource.kind.name));
    checked.map_err(|cause| format!("the API server would refuse the CRD {}: {cause}", crd::name(definition)))
}

fn node(schema: &Value, path: &str) -> Result<(), String> {
    let is_set = |keyword: &str| schema.get(keyword).is_some_and(|value| !value.is_null() && *value != false);
    let is_flexible = is_set("x-kubernetes-int-or-string");
    let problem = match FORBIDDEN.into_iter().find(|keyword| is_set(keyword)) {
        Some(keyword) => Some(format!("uses {keyword}; write the schema out in its place")),
        None if !schema["type"].is_string() && !is_flexible && !is_set("x-kubernetes-preserve-unknown-fields") => {
            Some("needs one type, or x-kubernetes-preserve-unknown-fields".into())
        }
        None if schema["type"] == "array" && !schema["items"].is_object() => {
            Some("is an array, and needs one schema under items".into())
        }
        None if is_set("uniqueItems") => Some("uses uniqueItems; use x-kubernetes-list-type: set".into()),
        None if schema["additionalProperties"].is_object() && is_set("properties") => {
            Some("has both properties and additionalProperties; keep one".into())
        }
        None if is_flexible => None,
        None => {
            misplaced(schema).map(|keyword| format!("sets {keyword} within anyOf, oneOf or allOf; move it outside"))
        }
    };
    if let Some(problem) = problem {
        return Err(format!("{path} {problem}"));
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        node(property, &format!("{path}.{name}"))?;
    }
    let mut inner = [&schema["items"], &schema["additionalProperties"]].into_iter().filter(|inner| inner.is_object());
    inner.try_for_each(|inner| node(inner, &format!("{path}[*]")))
}

fn misplaced(schema: &Value) -> Option<&'static str> {
    let mut alternatives =
        ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    alternatives.find_map(|alternative| NOT_IN_ALTERNATIVES.into_iter().find(|keyword| !alternative[keyword].is_null()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_flaw_is_named_with_its_path() {
        let flaws = [
            (json!({}), "K.spec[*] needs one type"),
            (json!({"$ref": "#/x"}), "K.spec[*] uses $ref"),
            (json!({"type": "array"}), "K.spec[*] is an array"),
            (json!({"type": "string", "anyOf": [{"type": "string"}]}), "K.spec[*] sets type within"),
        ];
        let within =
            |inner: &Value| json!({"type": "object", "properties": {"spec": {"type": "array", "items": inner}}});
        for (flawed, message) in flaws {
            assert!(node(&within(&flawed), "K").unwrap_err().starts_with(message), "{flawed}");
        }
        let port = json!({"x-kubernetes-int-or-string": true, "anyOf": [{"type": "integer"}, {"type": "string"}]});
        assert_eq!(node(&within(&port), "K"), Ok(()));
    }
}
