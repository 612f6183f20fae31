//! How the API server changes an object before it checks and stores it.

use serde_json::Value;

use super::{EMBEDDED, member_schema, members, metadata, numbers};

/// No stored object is larger. Defaults within defaults could otherwise double at each level.
const MOST_BYTES: usize = 3 << 20;

/// Also drops the nulls that the schema does not allow, and writes `1.0` as `1`.
pub fn fill_defaults(schema: &Value, value: &mut Value) {
    if let Some(given) = value.get_mut("metadata") {
        metadata::tidy(given, false);
    }
    Filler { room: MOST_BYTES }.fill(schema, value, false);
}

struct Filler {
    room: usize,
}

impl Filler {
    /// What comes from a default keeps its nulls, and loses the fields that metadata does not have.
    fn fill(&mut self, schema: &Value, value: &mut Value, mut is_default: bool) {
        if value.is_null()
            && schema["nullable"] != true
            && let Some(default) = self.default(schema)
        {
            (*value, is_default) = (default, true);
        }
        match value {
            Value::Object(given) => {
                given.retain(|name, member| {
                    is_default || !member.is_null() || member_schema(schema, name).is_none_or(has_use_for_null)
                });
                for (name, member) in given.iter_mut() {
                    self.fill(member_schema(schema, name).unwrap_or(&Value::Null), member, is_default);
                }
                for (name, property) in members(&schema["properties"]) {
                    if !given.contains_key(name)
                        && let Some(mut default) = self.default(property)
                    {
                        self.fill(property, &mut default, true);
                        given.insert(name.clone(), default);
                    }
                }
                if let Some(given) = given.get_mut("metadata").filter(|_| schema[EMBEDDED] == true) {
                    metadata::tidy(given, is_default);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill(&schema["items"], item, is_default)),
            _ => {
                if let Some(integer) = numbers::integer(value) {
                    *value = integer.into();
                }
            }
        }
    }

    fn default(&mut self, schema: &Value) -> Option<Value> {
        let default = schema.get("default").filter(|default| !default.is_null() && self.room > 0)?;
        self.room = self.room.saturating_sub(default.to_string().len());
        Some(default.clone())
    }
}

fn has_use_for_null(schema: &Value) -> bool {
    schema["nullable"] == true || !schema["default"].is_null()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn defaults_that_double_at_each_level_stop_growing() {
        let padding = "x".repeat(1000);
        let double = |inner| json!({"properties": {"a": {"default": [{"b": padding}, {}], "items": inner}}});
        let mut object = json!({});
        fill_defaults(&(0..40).fold(json!({}), |inner, _| double(inner)), &mut object);
        assert!((MOST_BYTES..2 * MOST_BYTES).contains(&object.to_string().len()));
    }
}
