//! Names objects after their subject, and finds where others refer to them.

use std::collections::BTreeSet;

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
        let first = names().next().unwrap_or_default();
        let mut beginnings = std::iter::once(first).chain(first.rmatch_indices('-').map(|(end, _)| &first[..end]));
        let common = beginnings.find(|stem| names().all(|name| after(stem, name).is_some()));
        let mut stems = example.into_iter().chain(labelled).chain(common);
        let stem = stems.find(|stem| is_dns_name(stem) && names().any(|name| after(stem, name).is_some()));
        Self { stem: stem.map(str::to_owned), known }
    }

    /// What follows the subject's name in the new name of one of the objects.
    pub fn suffix(&self, kind: &str, name: &str) -> Option<String> {
        self.known.contains(&(name.into(), kind.into())).then(|| self.suffix_of(name))
    }

    /// The same for a label's value, so that two subjects do not select each other's Pods.
    pub fn label_suffix(&self, value: &str) -> Option<String> {
        (self.stem.as_deref() == Some(value) || self.has(value)).then(|| self.suffix_of(value))
    }

    fn suffix_of(&self, name: &str) -> String {
        let Some(stem) = &self.stem else { return format!("-{name}") };
        match after(stem, name) {
            Some(suffix) => suffix.into(),
            None if self.has(&format!("{stem}-{name}")) => format!("-other-{name}"),
            None => format!("-{name}"),
        }
    }

    fn has(&self, name: &str) -> bool {
        self.known.range((name.to_owned(), String::new())..).next().is_some_and(|(found, _)| found == name)
    }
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
    matches!(
        path,
        ["data" | "binaryData", _] | [.., "annotations", _] | [.., "value" | "args" | "command" | "resourceNames"]
    )
}
