//! What two runs of the same steps must agree on.

use std::collections::BTreeMap;

use super::{Lab, Value, text};

pub type Snapshot = BTreeMap<String, Value>;

/// Members that tell of an object's history, or that the server draws at random.
const INCIDENTAL: [&str; 11] = [
    "uid",
    "resourceVersion",
    "creationTimestamp",
    "generation",
    "managedFields",
    "observedGeneration",
    "lastTransitionTime",
    "clusterIP",
    "clusterIPs",
    "deployment.kubernetes.io/revision",
    "peapod.dev/linked",
];

impl Lab {
    pub fn snapshot(&self, kinds: &[Value]) -> Snapshot {
        let describe = |mut object: Value| {
            let (metadata, status) = (&object["metadata"], &object["status"]);
            let key = format!("{} {}/{}", text(&object["kind"]), text(&metadata["namespace"]), text(&metadata["name"]));
            let is_behind = status.get("observedGeneration").is_some_and(|seen| *seen != metadata["generation"]);
            object["isBehind"] = is_behind.into();
            forget(&mut object, &|name| INCIDENTAL.contains(&name));
            (key, object)
        };
        let objects = kinds.iter().flat_map(|kind| self.list(kind));
        objects.filter(|object| object["metadata"]["name"] != "kube-root-ca.crt").map(describe).collect()
    }
}

/// Drops the chosen members at every depth, and the objects that are then empty.
pub fn forget(value: &mut Value, chosen: &impl Fn(&str) -> bool) {
    match value {
        Value::Object(members) => members.retain(|name, value| {
            forget(value, chosen);
            !chosen(name) && !value.as_object().is_some_and(|members| members.is_empty())
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| forget(item, chosen)),
        _ => {}
    }
}

/// Waits until the two are equal, and otherwise shows how they differ.
#[track_caller]
pub fn await_equal(mut both: impl FnMut() -> [Snapshot; 2]) {
    super::eventually("the state is that of the clean run", || {
        let [clean, disturbed] = both().map(|snapshot| serde_json::to_string_pretty(&snapshot).unwrap());
        let difference =
            || similar::TextDiff::from_lines(&clean, &disturbed).unified_diff().context_radius(12).to_string();
        if clean == disturbed { Ok(()) } else { Err(difference()) }
    })
}
