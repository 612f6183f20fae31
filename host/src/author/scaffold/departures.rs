//! Where a child cannot be planned as its manifest was written. Each departure has a note.

use serde_json::Value;

use crate::model::{
    ChildOptions, Kind, Prune, Update,
    json::{drop_nulls, patch_between},
};

/// What the server sets. Its absence surprises no one.
const UNREMARKABLE: [&str; 8] = [
    "metadata.creationTimestamp",
    "metadata.generation",
    "metadata.managedFields",
    "metadata.resourceVersion",
    "metadata.selfLink",
    "metadata.uid",
    "spec.template.metadata.creationTimestamp",
    "status",
];

/// Says what `written` lacks of `given`, and never a value.
pub fn left_out(given: &Value, written: &Value) -> Option<String> {
    fn paths(patch: &Value, given: &Value, path: &str) -> Vec<String> {
        let inner = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
        match patch.as_object() {
            _ if given.is_null() || UNREMARKABLE.contains(&path) => Vec::new(),
            Some(members) => {
                members.iter().flat_map(|(name, patch)| paths(patch, &given[name], &inner(name))).collect()
            }
            None if patch.is_null() => vec![path.into()],
            None => vec![format!("parts of {path}")],
        }
    }
    let mut given = given.clone();
    if let Some(members) = given.as_object_mut() {
        drop_nulls(members);
    }
    let paths = paths(&patch_between(&given, written), &given, "");
    (!paths.is_empty()).then(|| format!("is planned without {}, which the cluster or its tools set", paths.join(", ")))
}

/// Changes what works when it is applied once, but not when it is kept in place. `all` are the manifests.
pub fn adapt(kind: &Kind, object: &mut Value, all: &[Value], notes: &mut Vec<String>) -> ChildOptions {
    let mut options = ChildOptions::default();
    let annotation = |name: &str| object["metadata"]["annotations"][name].as_str().map(str::to_owned);
    let (hooks, policy) = (annotation("helm.sh/hook"), annotation("helm.sh/resource-policy"));
    let is_autoscaled = all.iter().map(|other| &other["spec"]["scaleTargetRef"]).any(|target| {
        target["name"] == object["metadata"]["name"] && target["kind"].as_str().unwrap_or("Deployment") == &*kind.name
    });
    let mut remove = |name: &str| object.get_mut("spec").and_then(Value::as_object_mut)?.remove(name);

    if kind.is("batch", "Job") && remove("ttlSecondsAfterFinished").is_some() {
        notes.push("loses spec.ttlSecondsAfterFinished, since a planned Job that is deleted runs again".into());
    }
    if is_autoscaled && remove("replicas").is_some() {
        notes.push("loses spec.replicas, which is its autoscaler's to set".into());
    }
    let runs = kind.is("batch", "Job") || kind.is("", "Pod");
    if let Some(hooks) = &hooks {
        let (update, when) = match (runs, hooks.contains("upgrade")) {
            (true, true) => (Update::Recreate, "runs again only when its plan changes"),
            (true, false) => (Update::Never, "runs once"),
            (false, _) => (Update::InPlace, "stays"),
        };
        options.update = update;
        notes.push(format!("was a Helm hook: it is now made along with the other children, and {when}"));
    }
    if policy.is_some_and(|policy| policy.trim().eq_ignore_ascii_case("keep")) {
        options.prune = Some(Prune::Keep);
    }
    if kind.is_secret() {
        options.update = Update::Never;
    }
    options
}
