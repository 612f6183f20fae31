//! Works out what a server-side apply would make of an object.
//!
//! A dry run cannot show what an apply would do once fields have changed hands, but it can judge this result.
//! No schema is needed: `managedFields` show which lists are keyed, and by what.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    field_set::{FieldSet, item_step},
    json::Members,
    managed_fields::ManagedFields,
    quantity,
};

pub(crate) struct Merged {
    pub object: Value,
    /// What the object would still have besides the plan, outside its metadata and status.
    pub additions: Vec<Addition>,
}

pub(crate) struct Addition {
    /// The steps of a [`FieldSet`].
    pub path: Vec<String>,
    /// It is a planned item whose key someone has changed: it stands in that one's place, and has its other fields.
    pub is_rekeyed: bool,
}

/// What the applying manager and all others hold at one place.
#[derive(Clone, Copy)]
struct Held<'a> {
    ours: &'a FieldSet,
    theirs: &'a FieldSet,
}

#[derive(Default)]
struct Merger {
    path: Vec<String>,
    additions: Vec<Addition>,
}

pub(crate) fn merge(live: &Value, fields: &ManagedFields, manager: &str, plan: &Value) -> Merged {
    let ours = fields.held_by(|entry| entry.is_apply_of(manager));
    let theirs = fields.held_by(|entry| !entry.is_apply_of(manager));
    let mut merger = Merger::default();
    let object = merger.planned(live, plan, Held { ours: &ours, theirs: &theirs });
    merger.additions.retain(|addition| !matches!(addition.path[0].as_str(), "f:metadata" | "f:status"));
    Merged { object, additions: merger.additions }
}

impl<'a> Held<'a> {
    fn child(self, step: &str) -> Self {
        Self { ours: self.ours.child(step), theirs: self.theirs.child(step) }
    }

    fn list_keys(self) -> Option<Vec<String>> {
        self.ours.list_keys().or_else(|| self.theirs.list_keys())
    }

    /// Whether it is held whole, as a label selector is.
    fn is_atomic(self) -> bool {
        (self.ours.is_member || self.theirs.is_member) && self.ours.steps().chain(self.theirs.steps()).next().is_none()
    }
}

impl Merger {
    fn planned(&mut self, live: &Value, plan: &Value, held: Held<'_>) -> Value {
        match (live, plan, held.list_keys()) {
            (Value::Object(live), Value::Object(plan), _) if !held.is_atomic() || !held.ours.is_member => {
                self.members(live, plan, held).into()
            }
            (Value::Object(live), Value::Object(plan), _) if plan.is_empty() => self.members(live, plan, held).into(),
            (Value::Array(live), Value::Array(plan), Some(keys)) => self.items(live, plan, &keys, held).into(),
            _ => plan.clone(),
        }
    }

    fn members(&mut self, live: &Members, plan: &Members, held: Held<'_>) -> Members {
        let mut merged = plan.clone();
        for (name, value) in live {
            let step = format!("f:{name}");
            let held = held.child(&step);
            self.path.push(step);
            let kept = match (plan.get(name), value, held.list_keys()) {
                (Some(planned), ..) => Some(self.planned(value, planned, held)),
                _ if !held.ours.is_empty() && held.theirs.is_empty() => None,
                (_, Value::Array(items), Some(keys)) => Some(self.items(items, &[], &keys, held).into()),
                _ => Some(self.addition(value, held, false)),
            };
            self.path.pop();
            merged.extend(kept.map(|kept| (name.clone(), kept)));
        }
        merged
    }

    /// Others' items keep their places, and planned ones fill the rest in the plan's order.
    fn items(&mut self, live: &[Value], plan: &[Value], keys: &[String], held: Held<'_>) -> Vec<Value> {
        let counterparts = counterparts(live, plan, keys, held);
        let mut is_missing = vec![true; plan.len()];
        counterparts.iter().flatten().for_each(|index| is_missing[*index] = false);
        let (mut planned, mut places) = (plan.to_vec(), Vec::new());
        // The index of the planned item that belongs at this place.
        let mut expected = 0;
        for (item, counterpart) in live.iter().zip(counterparts) {
            let step = item_step(item, keys);
            let held = held.child(&step);
            self.path.push(step);
            match counterpart {
                Some(index) => {
                    planned[index] = self.planned(item, &plan[index], held);
                    places.push(None);
                    expected = index + 1;
                }
                None if held.ours.is_member && !held.theirs.is_member => {}
                None => {
                    let is_in_its_place = held.theirs.is_member && is_missing.get(expected) == Some(&true);
                    let is_rekeyed = is_in_its_place && is_alike(&plan[expected], item, keys, live.len() == plan.len());
                    expected += usize::from(is_rekeyed);
                    places.push(Some(self.addition(item, held, is_rekeyed)));
                }
            }
            self.path.pop();
        }
        let mut planned = planned.into_iter();
        let merged = Vec::from_iter(places.into_iter().filter_map(|place| place.or_else(|| planned.next())));
        merged.into_iter().chain(planned).collect()
    }

    fn addition(&mut self, value: &Value, held: Held<'_>, is_rekeyed: bool) -> Value {
        self.additions.push(Addition { path: self.path.clone(), is_rekeyed });
        match value {
            // It may still have fields that only the applying manager held.
            Value::Object(members) if !held.ours.is_empty() => {
                Self::default().members(members, &Members::new(), held).into()
            }
            _ => value.clone(),
        }
    }
}

/// For each live item, the index of the planned one with its key.
///
/// A planned item may leave a key to its default, such as a port's protocol. The default is not known here,
/// so such an item matches only one that the applying manager holds.
fn counterparts(live: &[Value], plan: &[Value], keys: &[String], held: Held<'_>) -> Vec<Option<usize>> {
    let mut planned: HashMap<_, _> =
        plan.iter().enumerate().map(|(index, item)| (item_step(item, keys), index)).collect();
    let exact = Vec::from_iter(live.iter().map(|item| planned.remove(&item_step(item, keys))));
    let defaulted = |(item, exact): (&Value, Option<usize>)| {
        if exact.is_some() || !held.ours.child(&item_step(item, keys)).is_member {
            return exact;
        }
        let without = |name: &String| Vec::from_iter(keys.iter().filter(|other| *other != name).cloned());
        keys.iter().find_map(|name| planned.remove(&item_step(item, &without(name))))
    };
    live.iter().zip(exact).map(defaulted).collect()
}

/// An item that has only its key is like any other, so it counts only if its list has no further addition.
fn is_alike(planned: &Value, live: &Value, keys: &[String], is_only_addition: bool) -> bool {
    let Some(members) = planned.as_object() else { return false };
    let mut rest = members.iter().filter(|(name, _)| !keys.contains(name)).peekable();
    (rest.peek().is_some() || is_only_addition) && rest.all(|(name, value)| resembles(value, &live[name]))
}

/// The server leaves out empty values and respells quantities, and others may have added to a list.
fn resembles(planned: &Value, live: &Value) -> bool {
    match planned {
        Value::Object(members) => members.iter().all(|(name, value)| resembles(value, &live[name])),
        Value::Array(items) => {
            let mut rest = live.as_array().into_iter().flatten();
            items.iter().all(|item| rest.any(|live| resembles(item, live)))
        }
        _ if live.is_null() => planned == "" || planned == 0 || planned == false,
        _ => planned == live || quantity::of(planned).is_some_and(|amount| Some(amount) == quantity::of(live)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const HTTP: &str = r#"k:{"port":80,"protocol":"TCP"}"#;
    const OTHER: &str = r#"k:{"port":8080,"protocol":"TCP"}"#;

    /// The merged spec, and the additions, with a mark on those that are rekeyed.
    fn merged(live: Value, [ours, theirs]: [Value; 2], plan: Value) -> (Value, Vec<String>) {
        let entry = |name, fields| json!({"manager": name, "operation": "Apply", "fieldsV1": {"f:spec": fields}});
        let fields = serde_json::from_value(json!([entry("ours", ours), entry("theirs", theirs)])).unwrap();
        let Merged { object, additions } = merge(&json!({"spec": live}), &fields, "ours", &json!({"spec": plan}));
        let name = |addition: &Addition| addition.path[1..].join(" ") + if addition.is_rekeyed { " !" } else { "" };
        (object["spec"].clone(), additions.iter().map(name).collect())
    }

    #[test]
    fn a_field_goes_only_if_the_plan_drops_it_and_no_one_else_holds_it() {
        let live = json!({"dropped": 1, "shared": 1, "theirs": 1, "default": 1, "kept": 1});
        let held = [json!({"f:dropped": {}, "f:shared": {}, "f:kept": {}}), json!({"f:shared": {}, "f:theirs": {}})];
        let (spec, mut additions) = merged(live, held, json!({"kept": 2}));
        additions.sort();
        assert_eq!(spec, json!({"shared": 1, "theirs": 1, "default": 1, "kept": 2}));
        assert_eq!(additions, ["f:default", "f:shared", "f:theirs"]);
    }

    #[test]
    fn an_item_with_another_key_is_an_addition_and_is_rekeyed_only_in_a_missing_ones_place() {
        let port = |number: u16, name: &str| json!({"port": number, "protocol": "TCP", "name": name});
        let (plan, item) = (json!({"ports": [{"port": 80, "name": "http"}]}), json!({".": {}, "f:name": {}}));
        let theirs = json!({"f:ports": {OTHER: item}});
        let cases = [
            (json!([port(8080, "http")]), json!({"f:type": {}}), format!("f:ports {OTHER} !")),
            (json!([port(8080, "metrics")]), json!({"f:type": {}}), format!("f:ports {OTHER}")),
            (
                json!([port(8080, "http"), port(80, "http")]),
                json!({"f:ports": {HTTP: item}}),
                format!("f:ports {OTHER}"),
            ),
        ];
        for (ports, ours, expected) in cases {
            let (spec, additions) = merged(json!({"ports": ports}), [ours, theirs.clone()], plan.clone());
            assert_eq!((spec["ports"].as_array().unwrap().len(), &additions[0]), (2, &expected));
        }
    }
}
