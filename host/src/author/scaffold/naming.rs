//! Names objects after their subject, and finds where others refer to them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::model::text::is_dns_name;

/// Labels that usually hold the name of an installation.
const INSTANCE_LABELS: [&str; 3] = ["app.kubernetes.io/instance", "release", "app"];

pub struct Names {
    /// The part of the names that stands for the subject.
    pub stem: Option<String>,
    /// Each name with a kind that has it.
    known: BTreeSet<(String, String)>,
}

impl Names {
    pub fn of(objects: &[Value], example: Option<&str>) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let known: BTreeSet<_> =
            objects.iter().map(|object| (text(&object["metadata"]["name"]), text(&object["kind"]))).collect();
        let names = || known.iter().map(|(name, _)| name.as_str());
        let labelled = INSTANCE_LABELS
            .iter()
            .filter_map(|key| objects.iter().find_map(|object| object["metadata"]["labels"][key].as_str()));
        let share = |stem: &str| names().filter(|name| after(stem, name).is_some()).count();
        // Of equals the last wins, which is the first of the labels.
        let guesses = commonest_beginning(names()).into_iter().chain(labelled.rev());
        let guess = guesses.filter(|stem| is_dns_name(stem)).max_by_key(|stem| share(stem));
        let stem = example.filter(|stem| is_dns_name(stem) && share(stem) > 0).or(guess.filter(|stem| share(stem) > 0));
        Self { stem: stem.map(str::to_owned), known }
    }

    /// What follows the subject's name in that of one of the objects. `None` for any other name, and for a fixed one.
    pub fn suffix(&self, kind: &str, name: &str) -> Option<String> {
        self.suffix_of(name).filter(|_| self.known.contains(&(name.into(), kind.into())))
    }

    /// The same for an object of any kind.
    pub fn any_suffix(&self, name: &str) -> Option<String> {
        self.suffix_of(name).filter(|_| self.has(name))
    }

    /// The same for a label's value, so that two subjects do not select each other's Pods.
    pub fn label_suffix(&self, value: &str) -> Option<String> {
        self.suffix_of(value).filter(|suffix| suffix.is_empty() || self.has(value))
    }

    fn suffix_of(&self, name: &str) -> Option<String> {
        after(self.stem.as_deref()?, name).map(str::to_owned)
    }

    fn has(&self, name: &str) -> bool {
        self.known.range((name.to_owned(), String::new())..).next().is_some_and(|(found, _)| found == name)
    }
}

/// The longest of those that the most names share.
fn commonest_beginning<'a>(names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut counts = BTreeMap::<_, usize>::new();
    for name in names {
        let beginnings = name.match_indices('-').map(|(end, _)| &name[..end]).chain([name]);
        beginnings.filter(|stem| is_dns_name(stem)).for_each(|stem| *counts.entry(stem).or_default() += 1);
    }
    counts.into_iter().max_by_key(|(stem, count)| (*count, stem.len())).map(|(stem, _)| stem)
}

fn after<'a>(stem: &str, name: &'a str) -> Option<&'a str> {
    name.strip_prefix(stem).filter(|rest| rest.is_empty() || rest.starts_with('-'))
}

/// The kind of object that the text at `path` names. `parent` holds the text.
pub fn referred_kind<'a>(path: &[&str], parent: &'a Value) -> Option<&'a str> {
    Some(match path {
        [.., "name"] if parent["kind"].is_string() => return parent["kind"].as_str(),
        [.., "configMap" | "configMapRef" | "configMapKeyRef", "name"] => "ConfigMap",
        [.., "secret" | "secretRef" | "secretKeyRef" | "imagePullSecrets" | "secrets", "name"] | [.., "secretName"] => {
            "Secret"
        }
        [.., "service" | "backendRefs", "name"] | [.., "serviceName" | "subdomain"] => "Service",
        [.., "parentRefs", "name"] => "Gateway",
        [.., "serviceAccountName" | "serviceAccount"] => "ServiceAccount",
        [.., "claimName"] => "PersistentVolumeClaim",
        [.., "volumeName"] => "PersistentVolume",
        [.., "ingressClassName"] => "IngressClass",
        [.., "priorityClassName"] => "PriorityClass",
        [.., "storageClassName"] => "StorageClass",
        _ => return None,
    })
}

/// Whether the text at `path` is a label of one of the objects or their Pods, or selects by one.
pub fn is_label(path: &[&str]) -> bool {
    let is_foreign = path.iter().any(|step| ["namespaceSelector", "nodeAffinity"].contains(step));
    !is_foreign && matches!(path, [.., "labels" | "matchLabels" | "selector", _] | [.., "matchExpressions", "values"])
}

/// Whether the text at `path` means something only to a program.
pub fn is_free_text(path: &[&str]) -> bool {
    matches!(path, ["data" | "binaryData", _] | [.., "annotations", _] | [.., "value" | "args" | "command"])
}
