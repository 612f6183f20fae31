//! The type of a value, as told by examples or by a schema.

use std::collections::BTreeMap;

use serde_json::Value;

/// Fields that are maps by convention, whatever keys an example happens to have.
const MAPS: [&str; 6] = ["annotations", "labels", "limits", "matchLabels", "nodeSelector", "requests"];

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// Nothing speaks for any type, as in an empty list.
    Unknown,
    Any,
    Text,
    Integer,
    Number,
    Boolean,
    List(Box<Shape>),
    Map(Box<Shape>),
    Record(Fields),
}

pub type Fields = BTreeMap<String, Field>;

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub shape: Shape,
    pub optional: bool,
}

impl Shape {
    /// The narrowest shape that fits every example.
    pub fn of(examples: &[&Value]) -> Self {
        let all = |is: fn(&Value) -> bool| examples.iter().all(|example| is(example));
        match () {
            () if examples.is_empty() => Self::Unknown,
            () if all(Value::is_string) => Self::Text,
            () if all(Value::is_i64) => Self::Integer,
            () if all(Value::is_number) => Self::Number,
            () if all(Value::is_boolean) => Self::Boolean,
            () if all(Value::is_array) => {
                let items: Vec<_> = examples.iter().filter_map(|list| list.as_array()).flatten().collect();
                Self::List(Self::of(&items).into())
            }
            () if all(Value::is_object) => Self::record_of(examples).unwrap_or_else(|| Self::map_of(examples)),
            () => Self::Any,
        }
    }

    fn record_of(examples: &[&Value]) -> Option<Self> {
        let mut members = BTreeMap::<&str, Vec<&Value>>::new();
        for (name, member) in examples.iter().filter_map(|object| object.as_object()).flatten() {
            members.entry(name).or_default().extend(Some(member).filter(|member| !member.is_null()));
        }
        let field = |(name, values): (&&str, &Vec<&Value>)| {
            let is_map = MAPS.contains(name) && values.iter().all(|value| value.is_object());
            let shape = if is_map { Self::map_of(values) } else { Self::of(values) };
            (name.to_string(), Field { shape, optional: values.len() < examples.len() })
        };
        let is_record = !members.is_empty() && members.keys().all(|name| is_field_name(name));
        is_record.then(|| Self::Record(members.iter().map(field).collect()))
    }

    fn map_of(examples: &[&Value]) -> Self {
        let values: Vec<_> =
            examples.iter().filter_map(|object| object.as_object()).flat_map(|members| members.values()).collect();
        Self::Map(Self::of(&values).into())
    }

    pub fn of_schema(schema: &Value) -> Self {
        let inner =
            |schema: &Value| Box::new(if schema["nullable"] == true { Self::Any } else { Self::of_schema(schema) });
        let properties = schema["properties"].as_object().filter(|properties| !properties.is_empty());
        match (schema["type"].as_str().unwrap_or_default(), properties) {
            ("string", _) => Self::Text,
            ("integer", _) => Self::Integer,
            ("number", _) => Self::Number,
            ("boolean", _) => Self::Boolean,
            ("array", _) => Self::List(inner(&schema["items"])),
            ("object", Some(properties)) if properties.keys().all(|name| is_field_name(name)) => {
                let required: std::collections::BTreeSet<_> = required(schema).collect();
                let field = |(name, property): (&String, &Value)| {
                    let optional = !required.contains(name.as_str()) || property["nullable"] == true;
                    (name.clone(), Field { shape: Self::of_schema(property), optional })
                };
                Self::Record(properties.iter().map(field).collect())
            }
            ("object", _) => Self::Map(inner(&schema["additionalProperties"])),
            _ => Self::Any,
        }
    }

    /// None, unless it is a record.
    pub fn into_fields(self) -> Fields {
        if let Self::Record(fields) = self { fields } else { Fields::new() }
    }
}

pub fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Whether every language can make an identifier of it. Other keys, such as `example.com/tier`, mark a map.
pub fn is_field_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Shape::*, *};

    #[test]
    fn examples_widen_a_shape_until_all_fit() {
        let example = json!({
            "ports": [{"port": 80, "weight": 1}, {"port": "http", "weight": 0.5, "name": "a"}],
            "labels": {"app": "a"}, "files": {"a.txt": "a"}, "later": null, "none": [],
        });
        let field = |shape, optional| Field { shape, optional };
        let record =
            |fields: Vec<(&str, Field)>| Record(fields.into_iter().map(|(name, field)| (name.into(), field)).collect());
        let port =
            record(vec![("port", field(Any, false)), ("weight", field(Number, false)), ("name", field(Text, true))]);
        let expected = record(vec![
            ("ports", field(List(port.into()), false)),
            ("labels", field(Map(Text.into()), false)),
            ("files", field(Map(Text.into()), false)),
            ("later", field(Unknown, true)),
            ("none", field(List(Unknown.into()), false)),
        ]);
        assert_eq!(Shape::of(&[&example]), expected);
    }
}
