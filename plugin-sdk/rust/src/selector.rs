//! Label selectors.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Object, Result, stalled};

/// Chooses objects by their labels. An empty selector chooses all.
// It has the shape of Kubernetes' own, so that it can be a field of a spec.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Selector {
    /// Labels that must have these values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    match_labels: BTreeMap<String, String>,
    /// Further requirements, all of which must hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
struct Requirement {
    key: String,
    operator: Operator,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Selector {
    pub fn all() -> Self {
        Self::default()
    }

    /// Also requires a label to have this value.
    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.match_expressions.push(Requirement {
            key: key.into(),
            operator: Operator::In,
            values: vec![value.into()],
        });
        self
    }

    /// Also requires a label, with any value.
    pub fn having(mut self, key: &str) -> Self {
        self.match_expressions.push(Requirement { key: key.into(), operator: Operator::Exists, values: Vec::new() });
        self
    }

    pub fn matches(&self, object: &Object) -> bool {
        self.requirements().all(|(key, operator, values)| {
            let label = object.label(key);
            let listed = values.iter().any(|value| Some(value.as_str()) == label);
            match operator {
                Operator::In => listed,
                Operator::NotIn => !listed,
                Operator::Exists => label.is_some(),
                Operator::DoesNotExist => label.is_none(),
            }
        })
    }

    /// The selector as kubectl writes it. Text that could change its meaning stalls instead.
    pub(crate) fn text(&self) -> Result<String> {
        let plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
        let term = |(key, operator, values): (&str, Operator, &[String])| {
            let needs_values = matches!(operator, Operator::In | Operator::NotIn);
            if key.is_empty()
                || !plain(key)
                || !values.iter().all(|value| plain(value))
                || needs_values == values.is_empty()
            {
                return stalled(format!(
                    "the selector for the label \"{key}\" is not valid: check its key and its values"
                ));
            }
            Ok(match operator {
                Operator::In => format!("{key} in ({})", values.join(",")),
                Operator::NotIn => format!("{key} notin ({})", values.join(",")),
                Operator::Exists => key.to_owned(),
                Operator::DoesNotExist => format!("!{key}"),
            })
        };
        Ok(self.requirements().map(term).collect::<Result<Vec<_>>>()?.join(","))
    }

    fn requirements(&self) -> impl Iterator<Item = (&str, Operator, &[String])> {
        let labels =
            self.match_labels.iter().map(|(key, value)| (key.as_str(), Operator::In, std::slice::from_ref(value)));
        labels
            .chain(self.match_expressions.iter().map(|term| (term.key.as_str(), term.operator, term.values.as_slice())))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_users_value_cannot_add_a_term() {
        assert_eq!(Selector::all().with("a", "b").having("c").text(), Ok("a in (b),c".into()));
        assert!(Selector::all().with("a", "b),!c,d in (e").text().is_err());
        let no_values: Selector =
            serde_json::from_value(json!({"matchExpressions": [{"key": "a", "operator": "In"}]})).unwrap();
        assert!(no_values.text().is_err());
    }
}
