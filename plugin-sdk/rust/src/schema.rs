//! Rewrites a JSON Schema as the "structural" one that Kubernetes demands: one type for each node,
//! and alternatives merged. Of a field that two variants constrain differently, only the type is kept.
//!
//! kube has such a rewriter too, but it would add k8s-openapi to every plugin's build.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

type Node = Map<String, Value>;

const ANYTHING: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const COPIED: [&str; 14] = [
    "default",
    "description",
    "enum",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
    "required",
];
/// The server warns of formats that it does not know, such as schemars' `uint16`.
const FORMATS: [&str; 14] = [
    "byte",
    "cidr",
    "date",
    "date-time",
    "double",
    "email",
    "float",
    "hostname",
    "int32",
    "int64",
    "ipv4",
    "ipv6",
    "uri",
    "uuid",
];

pub fn of<T: JsonSchema>() -> Result<Value, String> {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    let schema = T::json_schema(&mut settings.into_generator());
    let cannot = |cause: String| format!("{} cannot become a CRD: {cause}", T::schema_name());
    let mut root = rewrite(schema.as_value()).map_err(cannot)?;
    match root.entry("type").or_insert("object".into()).as_str() {
        Some("object") => Ok(root.into()),
        _ => Err(cannot("it must be a struct".into())),
    }
}

fn rewrite(schema: &Value) -> Result<Node, String> {
    if let Some(reference) = schema["$ref"].as_str() {
        let name = reference.rsplit('/').next().unwrap_or_default();
        return Err(format!(r#"{name} contains itself; mark the inner field #[schemars(with = "serde_json::Value")]"#));
    }
    let mut node = constraints(schema);
    let types: Vec<&Value> = listed(&schema["type"]).iter().filter(|name| *name != "null").collect();
    match types.as_slice() {
        [only] => drop(node.insert("type".into(), (*only).clone())),
        [a, b] if (*a == "integer" && *b == "string") || (*a == "string" && *b == "integer") => {
            drop(node.insert(INT_OR_STRING.into(), true.into()))
        }
        _ => {}
    }
    rewrite_members(schema, &mut node)?;
    if schema["type"] == "array" || types.first().is_some_and(|name| *name == "array") {
        rewrite_items(schema, &mut node)?;
    }
    for part in listed(&schema["allOf"]) {
        absorb(&mut node, rewrite(part)?);
    }
    for keyword in ["oneOf", "anyOf"] {
        let variants = listed(&schema[keyword]).iter().filter(|variant| variant["type"] != "null");
        // An optional flattened enum has the empty schema for `None`.
        let optional_part =
            |variant: &Value| node.contains_key("type") && variant.as_object().is_some_and(Node::is_empty);
        let variants = variants
            .map(|variant| if optional_part(variant) { rewrite(&json!({"type": "object"})) } else { rewrite(variant) });
        let variants: Vec<Node> = variants.collect::<Result<_, _>>()?;
        if variants.is_empty() {
            continue;
        }
        let (rules, merged) = (variants.iter().map(rules).max(), either(variants, keyword == "oneOf"));
        if rules > Some(self::rules(&merged)) {
            return Err("a CEL rule inside an enum's variant would be lost; put it on the enum instead".into());
        }
        absorb(&mut node, merged);
    }
    if !node.contains_key("type") && !node.contains_key(INT_OR_STRING) {
        node.insert(ANYTHING.into(), true.into());
    }
    Ok(node)
}

/// The keywords that carry over without looking inside the value.
fn constraints(schema: &Value) -> Node {
    let mut node = Node::new();
    for (keyword, value) in schema.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let known_format = keyword == "format" && FORMATS.iter().any(|format| value == format);
        if COPIED.contains(&keyword.as_str()) || keyword.starts_with("x-kubernetes-") || known_format {
            node.insert(keyword.clone(), without_nulls(value));
        }
    }
    if schema["format"] == "uint32" {
        node.entry("maximum").or_insert(u32::MAX.into());
    }
    if let Some(only) = schema.get("const") {
        node.insert("enum".into(), json!([only]));
    }
    for (exclusive, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(limit) = schema.get(exclusive) {
            node.insert(bound.into(), limit.clone());
            node.insert(exclusive.into(), true.into());
        }
    }
    node
}

fn rewrite_members(schema: &Value, node: &mut Node) -> Result<(), String> {
    let mut properties = Node::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        properties.insert(name.clone(), rewrite(property)?.into());
    }
    let patterned = schema["patternProperties"].as_object().and_then(|patterns| patterns.values().next());
    match patterned.or(schema.get("additionalProperties")).or(schema.get("unevaluatedProperties")) {
        None | Some(Value::Bool(false)) => {}
        Some(values) if values.is_object() && properties.is_empty() => {
            drop(node.insert("additionalProperties".into(), rewrite(values)?.into()))
        }
        Some(_) => drop(node.insert(ANYTHING.into(), true.into())),
    }
    if !properties.is_empty() {
        node.insert("properties".into(), properties.into());
    }
    Ok(())
}

fn rewrite_items(schema: &Value, node: &mut Node) -> Result<(), String> {
    let items = match listed(&schema["prefixItems"]) {
        [] => rewrite(&schema["items"])?,
        tuple => either(tuple.iter().map(rewrite).collect::<Result<_, _>>()?, false),
    };
    let scalar = items.get("type").is_some_and(|name| name != "object" && name != "array");
    if schema["uniqueItems"] == true && scalar {
        node.entry("x-kubernetes-list-type").or_insert("set".into());
    }
    node.insert("items".into(), items.into());
    Ok(())
}

/// How many nodes at or below this one have CEL rules.
fn rules(node: &Node) -> usize {
    usize::from(node.contains_key("x-kubernetes-validations"))
        + node.values().filter_map(Value::as_object).map(rules).sum::<usize>()
}

/// One node that admits every variant.
fn either(mut variants: Vec<Node>, exclusive: bool) -> Node {
    variants.dedup();
    if variants.len() == 1 {
        return variants.remove(0);
    }
    let all = |types: &[&str]| variants.iter().all(|variant| types.iter().any(|name| field(variant, "type") == name));
    let mut node = Node::new();
    if all(&["object"]) {
        return either_object(&variants, exclusive);
    }
    match ["string", "integer", "number", "boolean"].into_iter().find(|scalar| all(&[scalar])) {
        Some(scalar) => node.insert("type".into(), scalar.into()),
        None => node.insert(if all(&["string", "integer"]) { INT_OR_STRING } else { ANYTHING }.into(), true.into()),
    };
    if node.contains_key("type") && variants.iter().all(|variant| variant.contains_key("enum")) {
        node.insert(
            "enum".into(),
            variants.iter().flat_map(|variant| listed(field(variant, "enum"))).cloned().collect(),
        );
    }
    node
}

fn either_object(variants: &[Node], exclusive: bool) -> Node {
    let members = || variants.iter().filter_map(|variant| field(variant, "properties").as_object()).flatten();
    let mut properties = Node::new();
    for (name, _) in members() {
        let same_name = members().filter(|(other, _)| *other == name).filter_map(|(_, property)| property.as_object());
        let mut merged = either(same_name.cloned().collect(), false);
        // A default would add one variant's field to the others.
        merged.remove("default");
        properties.insert(name.clone(), merged.into());
    }
    let everywhere = |name: &&Value| variants.iter().all(|variant| listed(field(variant, "required")).contains(name));
    let required: Vec<&Value> =
        variants.iter().take(1).flat_map(|first| listed(field(first, "required"))).filter(everywhere).collect();
    let open =
        variants.iter().any(|variant| variant.contains_key(ANYTHING) || variant.contains_key("additionalProperties"));
    let node = json!({
        "type": "object",
        "properties": (!properties.is_empty()).then_some(properties),
        "required": (!required.is_empty()).then_some(required),
        "oneOf": exclusive.then(|| variants.iter().map(signature).collect::<Vec<_>>()),
        ANYTHING: open.then_some(true),
    });
    without_nulls(&node).as_object().cloned().unwrap_or_default()
}

/// What tells a variant from the others: the fields that it needs, and the value of its tag.
fn signature(variant: &Node) -> Value {
    let mut signature = json!({"required": variant.get("required")});
    for (name, property) in field(variant, "properties").as_object().into_iter().flatten() {
        if listed(&property["enum"]).len() == 1 {
            signature["properties"][name] = json!({"enum": property["enum"]});
        }
    }
    signature
}

/// Adds a part that must hold too, as a flattened field does.
fn absorb(node: &mut Node, part: Node) {
    for (keyword, value) in part {
        match (node.get_mut(&keyword), value) {
            (Some(Value::Object(properties)), Value::Object(more)) if keyword == "properties" => {
                properties.extend(more)
            }
            (Some(Value::Array(list)), Value::Array(more)) if keyword != "oneOf" && keyword != "enum" => {
                list.extend(more)
            }
            (Some(_), _) => {}
            (None, value) => drop(node.insert(keyword, value)),
        }
    }
}

/// The server treats a null field as a missing one, which is what serde makes of `None` too.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(members) => members
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name.clone(), without_nulls(value)))
            .collect::<Node>()
            .into(),
        Value::Array(items) => items.iter().filter(|item| !item.is_null()).map(without_nulls).collect(),
        scalar => scalar.clone(),
    }
}

fn field<'a>(node: &'a Node, keyword: &str) -> &'a Value {
    node.get(keyword).unwrap_or(&Value::Null)
}

/// A list, a lone value as a list of one, or nothing.
fn listed(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        lone => std::slice::from_ref(lone),
    }
}

#[cfg(test)]
mod tests {
    use schemars::JsonSchema;

    #[test]
    fn a_rule_that_would_be_lost_is_refused() {
        #[derive(JsonSchema)]
        #[serde(untagged)]
        #[expect(dead_code)]
        enum Either {
            #[schemars(transform = crate::rule("self.a > 0", "positive"))]
            A {
                a: u8,
            },
            B {
                b: u8,
            },
        }
        assert!(super::of::<Either>().unwrap_err().contains("would be lost"));
    }

    #[test]
    fn a_type_that_contains_itself_is_refused_by_name() {
        #[derive(JsonSchema)]
        struct Tree {
            _branches: Vec<Tree>,
        }
        #[derive(JsonSchema)]
        struct Forest {
            _tree: Tree,
        }
        assert!(super::of::<Forest>().unwrap_err().starts_with("Forest cannot become a CRD: Tree contains itself"));
        assert!(super::of::<Tree>().unwrap_err().starts_with("Tree cannot become a CRD: Tree contains itself"));
    }
}
