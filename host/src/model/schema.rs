//! What the API server does with a CRD's schema, for when there is none. CEL rules and formats are not checked.

use serde_json::Value;

pub fn fill_defaults(schema: &Value, value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|name, member| {
                !member.is_null() || member_schema(schema, name).is_none_or(|schema| schema["nullable"] == true)
            });
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                if let Some(default) = property.get("default") {
                    members.entry(name).or_insert_with(|| default.clone());
                }
            }
            members.iter_mut().for_each(|(name, member)| {
                member_schema(schema, name).into_iter().for_each(|schema| fill_defaults(schema, member))
            });
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_defaults(&schema["items"], item)),
        _ => {}
    }
}

/// Checks a whole object. An error begins with the field's path.
pub fn check(schema: &Value, object: &Value) -> Result<(), String> {
    let own = object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| !["apiVersion", "kind", "metadata"].contains(&name.as_str()));
    check_at(schema, &own.map(|(name, member)| (name.clone(), member.clone())).collect(), true)
        .map_err(|error| error.trim_start_matches('.').to_owned())
}

fn member_schema<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema["properties"].get(name).or(schema.get("additionalProperties"))
}

/// Within `oneOf` and its kin, a schema only adds demands and need not list every field.
fn check_at(schema: &Value, value: &Value, strict: bool) -> Result<(), String> {
    if value.is_null() && schema["nullable"] == true {
        return Ok(());
    }
    check_alone(schema, value).map_err(|cause| format!(" {cause}"))?;
    if let Value::Object(members) = value {
        for (name, member) in members {
            match member_schema(schema, name) {
                Some(schema) => check_at(schema, member, strict).map_err(|error| format!(".{name}{error}"))?,
                None if strict
                    && schema["type"] == "object"
                    && schema["x-kubernetes-preserve-unknown-fields"] != true =>
                {
                    return Err(format!(".{name} is not in the schema"));
                }
                None => {}
            }
        }
        if let Some(name) =
            list(&schema["required"]).iter().filter_map(Value::as_str).find(|name| !members.contains_key(*name))
        {
            return Err(format!(".{name} is required"));
        }
    }
    for (index, item) in list(value).iter().enumerate() {
        check_at(&schema["items"], item, strict).map_err(|error| format!("[{index}]{error}"))?;
    }
    list(&schema["allOf"]).iter().try_for_each(|part| check_at(part, value, false))?;
    let fitting = |keyword: &str| {
        Some(schema.get(keyword)?.as_array()?.iter().filter(|part| check_at(part, value, false).is_ok()).count())
    };
    match (fitting("oneOf"), fitting("anyOf")) {
        (Some(0 | 2..), _) => Err(" must fit exactly one of the schema's alternatives".into()),
        (_, Some(0)) => Err(" must fit one of the schema's alternatives".into()),
        _ => Ok(()),
    }
}

fn check_alone(schema: &Value, value: &Value) -> Result<(), String> {
    let is_integer = value.is_i64() || value.is_u64();
    let (wanted, fits) = match schema["type"].as_str() {
        Some("object") => ("an object", value.is_object()),
        Some("array") => ("a list", value.is_array()),
        Some("string") => ("text", value.is_string()),
        Some("integer") => ("an integer", is_integer),
        Some("number") => ("a number", value.is_number()),
        Some("boolean") => ("true or false", value.is_boolean()),
        _ => ("an integer or text", schema["x-kubernetes-int-or-string"] != true || is_integer || value.is_string()),
    };
    if !fits {
        return Err(format!("must be {wanted}"));
    }
    if schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
        return Err(format!("must be one of {}", schema["enum"]));
    }
    if let (Some(text), Some(pattern)) = (value.as_str(), schema["pattern"].as_str())
        && regex_lite::Regex::new(pattern).is_ok_and(|pattern| !pattern.is_match(text))
    {
        return Err(format!("must match {pattern}"));
    }
    let (measure, [least, most], unit) = match value {
        Value::Number(number) => (number.as_f64().unwrap_or_default(), ["minimum", "maximum"], ""),
        Value::String(text) => (text.chars().count() as f64, ["minLength", "maxLength"], " characters"),
        Value::Array(items) => (items.len() as f64, ["minItems", "maxItems"], " items"),
        Value::Object(members) => (members.len() as f64, ["minProperties", "maxProperties"], " members"),
        _ => return Ok(()),
    };
    for (keyword, exclusive, sign, words) in [
        (least, "exclusiveMinimum", -1.0, ["at least", "more than"]),
        (most, "exclusiveMaximum", 1.0, ["at most", "less than"]),
    ] {
        let exclusive = schema[exclusive] == true;
        if let Some(bound) =
            schema[keyword].as_f64().filter(|bound| (measure - bound) * sign > 0.0 || (exclusive && measure == *bound))
        {
            return Err(format!("must be {} {bound}{unit}", words[usize::from(exclusive)]));
        }
    }
    Ok(())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn defaults_are_filled_in_and_a_misfit_is_named_by_its_path() {
        let port = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string", "pattern": "^[a-z]+$"}, "port": {"type": "integer", "default": 80, "maximum": 99}}});
        let schema = json!({"type": "object", "properties": {"ports": {"type": "array", "items": port}}});
        let mut object = json!({"kind": "Any", "ports": [{"name": "a", "port": null}]});
        fill_defaults(&schema, &mut object);
        assert_eq!((&object["ports"][0]["port"], check(&schema, &object)), (&json!(80), Ok(())));
        for (item, error) in [
            (json!({}), "ports[0].name is required"),
            (json!({"name": "A"}), "ports[0].name must match ^[a-z]+$"),
            (json!({"name": "a", "port": 100}), "ports[0].port must be at most 99"),
            (json!({"name": "a", "port": "80"}), "ports[0].port must be an integer"),
            (json!({"name": "a", "prot": 1}), "ports[0].prot is not in the schema"),
        ] {
            assert_eq!(check(&schema, &json!({"ports": [item]})), Err(error.into()));
        }
    }
}
